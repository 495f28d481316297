"""One call of one of the program's commands."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _array, _core
from ._context import Context, get_context
from ._errors import ArgumentError, CheckFailed, Error, NotConverged, tell
from ._keywords import flag_words, plain_text

_DIFFERENT, _NOT_CONVERGED, _CHECK_FAILED = 1, 3, 5
# Copying and opening are no commands of the program's, and borrow the flags of one that has those they need.
_STAND_INS = {"copy": ("add", 1), "open": ("plot", 2)}


class Outcome:
    def __init__(self, status: int, text: str, report: bytes, arrays: list[_array.Array]) -> None:
        self._status, self._text, self._json, self.arrays = status, text, report, arrays
        for array in arrays:
            array._report = report
            array._has_rows = array._in_memory = array._file is None

    @property
    def report(self) -> dict[str, Any]:
        return json.loads(self._json or b"{}")  # type: ignore[no-any-return]

    def give(self, result: Any) -> Any:
        """What the call returns, unless it has not converged."""
        if self._status == _NOT_CONVERGED:
            raise NotConverged(self._text, result, self.report)
        return result

    def array(self) -> Any:
        """The one result; a dry run has only its report."""
        return self.give(self.arrays[0] if self.arrays else self.report)


def context_for(values: Sequence[Any], keywords: dict[str, Any]) -> Context:
    """The one that the keywords name, or that of the first of our arrays. Takes its keywords out."""
    context = keywords.pop("context", None)
    for value in (*values, *keywords.values()) if context is None else ():
        for item in value.values() if type(value) is dict else (value,):
            if isinstance(item, _array.Array):
                return item.context._variant(keywords)
    if context is not None and not isinstance(context, Context):
        raise ArgumentError(f"context is a cgdist.Context, not {context!r}")
    return (context or get_context())._variant(keywords)


def call(
    what: str,
    operands: Sequence[Any],
    keywords: Mapping[str, Any],
    *,
    inputs: Mapping[str, Any] | None = None,
    results: int = 1,
    calc_flags: int = 0,
    on_device: bool = True,
    silent: bool = False,
) -> Outcome:
    """Operands and `inputs`, which follow them as NAME=ARRAY, are names, numbers or arrays."""
    command, how = _STAND_INS.get(what, (what, 0))
    keywords, inputs = dict(keywords), inputs or {}
    context = context_for([*operands, *inputs.values()], keywords)
    given: dict[int, tuple[str, Any]] = {}

    def word(value: Any) -> str:
        text = None if type(value) is _array.Array else plain_text(value)
        return given.setdefault(id(value), (f"<array {len(given)}>", value))[0] if text is None else text

    def spell() -> tuple[bytes, ...]:
        flags = flag_words(command, context._with_defaults(command, keywords), word, what)
        words = [command, *flags, "--", *map(word, operands), *(f"{name}={word(x)}" for name, x in inputs.items())]
        if given and (keywords.get("raw") or keywords.get("fill_value") is not None):
            raise ArgumentError("raw and fill_value are for files that a call opens itself; give them to cgdist.open")
        if "\0" in "".join(words):
            raise ArgumentError("a name or a text has a zero byte in it")
        return tuple(map(os.fsencode, words))

    words = context._together(spell)
    arrays = {name: _array.asarray(value, context=context)._operand(keywords) for name, value in given.values()}
    # Another library's array has just been waited for, as it was borrowed.
    _array.wait_for_producers(arrays[name] for name, value in given.values() if type(value) is _array.Array)
    lent = tuple((name, array._handle) for name, array in arrays.items())
    status, text, report, handles = _core.run(
        context._handle, words, lent, how, results, calc_flags, on_device, None if silent else tell
    )
    if status not in (0, _DIFFERENT, _NOT_CONVERGED):
        raise (CheckFailed if status == _CHECK_FAILED else Error)(text)
    return Outcome(status, text, report, [_array.Array._of(context, handle) for handle in handles])
