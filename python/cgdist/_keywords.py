"""From keywords to the words of a command line. The program's table of options says what there is."""

from __future__ import annotations

import difflib
import functools
import numbers
import os
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _core
from ._errors import ArgumentError

DTYPES: dict[str, np.dtype[Any]] = {
    "f32": np.dtype("f4"),
    "f64": np.dtype("f8"),
    "i32": np.dtype("i4"),
    "i64": np.dtype("i8"),
}
OF_CONTEXTS = ("device", "transport", "memory", "verbose")
_OWN_HELP = {
    "output": "a file for the result, as FILE or FILE:/DATASET",
    "flux_out": "a file for -k grad u at the cells, as /flux0, /flux1...; or True, for arrays in the result's `fluxes`",
    "checkpoint": "resume from FILE if it exists, and save to it now and then",
}

Function = TypeVar("Function", bound=Callable[..., Any])


class Option(NamedTuple):
    flag: str
    value: str | None  # as the help shows it; None for a switch
    help: str
    repeats: bool  # or else several values go in one word, with commas
    takes_array: bool


@functools.cache
def options_of(command: str) -> dict[str, Option]:
    options = {}
    for name, value, text, accumulates in _core.options(command):
        repeats, takes_array = accumulates and "," not in (value or ""), bool(re.search(r"\bA\b", value or ""))
        if name not in ("json", "help", "version"):
            options[name.replace("-", "_")] = Option("--" + name, value, text, repeats, takes_array)
    return options


def documented(command: str) -> Callable[[Function], Function]:
    """Adds a command's keywords to a function's docstring."""

    def add_keywords(function: Function) -> Function:
        first, _, rest = (function.__doc__ or "").partition("\n")
        lines = [first, *textwrap.dedent(rest).rstrip().splitlines(), "", "Keywords", "--------"]
        for name, option in options_of(command).items():
            text = _OWN_HELP.get(name, option.help)
            if name not in OF_CONTEXTS:
                lines += [f"{name} : {option.value or 'bool'}", textwrap.indent(textwrap.fill(text, 96), "    ")]
        function.__doc__ = "\n".join(lines)
        return function

    return add_keywords


def dtype_name(dtype: Any) -> str:
    """cgdist's name for a type, which may be given as that, or as NumPy's."""
    if isinstance(dtype, str) and dtype in DTYPES:
        return dtype
    try:
        return list(DTYPES)[list(DTYPES.values()).index(np.dtype(dtype))]
    except (TypeError, ValueError):
        raise ArgumentError(f"dtype is float32, float64, int32 or int64, not {dtype!r}") from None


def plain_text(value: Any) -> str | None:
    """A name or a number as one word, which reads back exactly; None for anything else."""
    if type(value) in (str, int, float):  # the usual cases, without the abstract classes' slow tests
        return str(value)
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Integral | np.bool_):
        return str(int(value))
    return repr(float(value)) if isinstance(value, numbers.Real) else None


def _items(name: str, option: Option, value: Any, lend: Callable[[Any], str]) -> list[str]:
    def text(item: Any) -> str:
        word = plain_text(item)
        if isinstance(item, (bool, np.bool_)) or (word is None and not option.takes_array):
            raise ArgumentError(f"{name} takes {option.value}, not {item!r}")
        return lend(item) if word is None else word

    if isinstance(value, (str, int, float)):
        return [text(value)]
    if isinstance(value, Mapping):
        return [f"{plain_text(key) or key}={text(item)}" for key, item in value.items()]
    if option.takes_array or not isinstance(value, Iterable):
        return [text(value)]
    return [text(item) for item in value]


def flag_words(command: str, keywords: Mapping[str, Any], lend: Callable[[Any], str], what: str) -> list[str]:
    """None leaves a keyword out. `lend` gives the word that stands for an array."""
    known, words = options_of(command), []
    for name, value in keywords.items():
        option = known.get(name)
        if value is None and (option or name == "out"):  # NumPy's functions pass that to methods
            continue
        if option is None:
            near = difflib.get_close_matches(name, known, 1)
            hint = f"did you mean {near[0]!r}?" if near else "it has " + ", ".join(known)
            raise ArgumentError(f"{what} has no keyword {name!r}; {hint}")
        if option.value is None:
            if not isinstance(value, int | np.bool_):
                raise ArgumentError(f"{name} is True or False, not {value!r}")
            words += [option.flag] if value else []
            continue
        items = [dtype_name(value)] if name == "dtype" else _items(name, option, value, lend)
        words += [f"{option.flag}={item}" for item in (items if option.repeats else [",".join(items)])]
        if not items and not (option.repeats and "=" in option.value):  # else it would mean the default
            raise ArgumentError(f"{name} takes {option.value}, and is empty")
    return words
