"""The functions of `calc`, element by element. They are lazy, as the operators are."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._array import Array
from ._expressions import apply


def _of_one(name: str, meaning: str) -> Callable[[Any], Array]:
    def function(x: Any, /) -> Array:
        return apply(name + "({})", (x,), truth=name == "isnan")

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{meaning}, for each element of an array. It is lazy."
    return function


def _of_two(name: str, meaning: str) -> Callable[[Any, Any], Array]:
    def function(x: Any, y: Any, /) -> Array:
        return apply(name + "({}, {})", (x, y))

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"{meaning}, for each pair of elements; either may be a number. It is lazy."
    return function


abs = _of_one("abs", "The magnitude")
sqrt = _of_one("sqrt", "The square root")
exp = _of_one("exp", "The exponential")
log = _of_one("log", "The natural logarithm")
log10 = _of_one("log10", "The logarithm to the base 10")
sin = _of_one("sin", "The sine, of radians")
cos = _of_one("cos", "The cosine, of radians")
tan = _of_one("tan", "The tangent, of radians")
floor = _of_one("floor", "The whole number below")
ceil = _of_one("ceil", "The whole number above")
round = _of_one("round", "The nearest whole number, or the even one of two")
isnan = _of_one("isnan", "Whether it is NaN")
atan2 = _of_two("atan2", "The angle whose tangent is the first over the second")
hypot = _of_two("hypot", "The root of the sum of the squares")
minimum = _of_two("min", "The lesser, or NaN if either is")
maximum = _of_two("max", "The greater, or NaN if either is")


def where(condition: Any, x: Any, y: Any, /) -> Array:
    """`x` where the condition holds, and else `y`. It is lazy.

    >>> a = cgdist.asarray([-1.0, 4.0])
    >>> numpy.asarray(cgdist.where(a > 0, cgdist.sqrt(a), 0))
    array([0., 2.])
    """
    return apply("where({}, {}, {})", (condition, x, y))
