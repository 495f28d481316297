"""What makes the array's methods for Python's operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import _array, _expressions
from ._errors import ArgumentError

if TYPE_CHECKING:
    from ._array import Array


def is_array(value: Any) -> bool:
    return hasattr(value, "__dlpack__") or hasattr(value, "__array__") or isinstance(value, list | tuple)


def operator(form: str, *, swapped: bool = False, truth: bool = False) -> Callable[[Array, Any], Array]:
    def method(self: Array, other: Any) -> Array:
        if not (is_array(other) or _expressions.is_number(other)):
            return NotImplemented  # type: ignore[no-any-return]
        return _expressions.apply(form, (other, self) if swapped else (self, other), truth=truth)

    return method


def logical(form: str) -> Callable[..., Array]:
    def method(self: Array, *other: Any) -> Array:
        operands = [self, *(_array.asarray(x, context=self.context) for x in other)]
        if not all(x._truth for x in operands):
            raise ArgumentError("&, |, ^ and ~ take comparisons or bools, not numbers")
        return _expressions.apply(form, operands, truth=True)

    return method
