"""Indices and coordinate values as the text of a selection."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ._errors import ArgumentError
from ._keywords import plain_text


def _integer(value: Any) -> str:
    try:
        if not isinstance(value, bool | np.bool_):
            return str(max(-(2**62), min(operator.index(value), 2**62)))
    except TypeError:
        pass
    raise ArgumentError(f"an index is an integer, a slice or ..., not {value!r}; `sel` takes coordinates")


def _index(index: Any) -> str:
    if isinstance(index, slice):
        return ":".join("" if part is None else _integer(part) for part in (index.start, index.stop, index.step))
    return "..." if index is Ellipsis else _integer(index)


def _value(value: Any) -> str:
    text = "" if value is None else value.isoformat() if hasattr(value, "isoformat") else plain_text(value)
    if isinstance(value, np.datetime64):
        text = str(value if np.datetime_data(value.dtype)[0] in list("YMDhms") else value.astype("M8[s]"))
    if text is None or "," in text or ".." in text:
        raise ArgumentError(f"a coordinate's value is a number or a date, or a slice of two, not {value!r}")
    return text


def _range(value: Any) -> str:
    if isinstance(value, slice) and value.step is not None:
        raise ArgumentError("a slice of coordinates has no step; `isel` takes one")
    ends = (value.start, value.stop) if isinstance(value, slice) else (value, value)
    return "..".join(map(_value, ends))


def by_position(index: Any) -> str:
    return ", ".join(map(_index, index if isinstance(index, tuple) else (index,)))


def by_name(indices: Mapping[str, Any]) -> str:
    return ", ".join(f"{dim}={_index(index)}" for dim, index in indices.items())


def by_value(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{dim}={_range(value)}" for dim, value in values.items())


def axis_order(axes: tuple[Any, ...], dims: tuple[str | None, ...]) -> tuple[int, ...]:
    """The order that the arguments of `transpose` stand for."""
    if len(axes) == 1 and not isinstance(axes[0], str) and isinstance(axes[0], Iterable | None):
        axes = tuple(axes[0] or ())
    places: dict[Any, int] = {dim: axis for axis, dim in enumerate(dims) if dim}
    places |= {axis - turn: axis for axis in range(len(dims)) for turn in (0, len(dims))}
    order = tuple(places.get(axis, -1) for axis in axes) or tuple(reversed(range(len(dims))))
    if sorted(order) != list(range(len(dims))):
        raise ArgumentError(f"transpose needs each of the {len(dims)} axes once, not {axes}")
    return order
