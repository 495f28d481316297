"""The program's commands as functions.

An input is an array, a number where the command takes one, or a name such as "a.nc:tas". Results stay in memory unless
`output` is given. With `dry_run=True` a function returns its report.
"""

from __future__ import annotations

import operator
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from . import _core
from ._array import Array, asarray, multiply
from ._calls import call, context_for
from ._context import Context
from ._errors import ArgumentError
from ._keywords import DTYPES, documented, dtype_name, options_of

Report = dict[str, Any]
Name = str | os.PathLike[str]
Shape = int | Iterable[int]

_PATTERNS = ("zeros", "ones", "random", "plate")


def open(
    name: Name,
    *,
    raw: bool = False,
    fill_value: float | None = None,
    align: str | None = None,
    context: Context | None = None,
) -> Array:
    """The array FILE or FILE:DATASET, several files such as "tas_*.nc:tas", or a selection. Nothing is read yet.

    >>> _ = cgdist.random((4, 6)).save("r.h5")
    >>> cgdist.open("r.h5")[::2].shape
    (2, 6)
    """
    if not isinstance(name, str | os.PathLike):
        raise ArgumentError(
            f"open takes one name, not a {type(name).__name__}; concat joins several, and asarray takes arrays"
        )
    array = call("open", [name], {"raw": raw, "fill_value": fill_value, "align": align, "context": context}).arrays[0]
    if named := re.search(r":(?:[^:]*/)?([^:/]+)$", os.fspath(name).partition("[")[0]):
        array.name = named[1]
    return array


def gen(pattern: str, shape: Shape, *, seed: int = 0, dtype: Any = "f64", context: Context | None = None) -> Array:
    """An array of "zeros", "ones", "random" or "plate" (1 in the first row). Its values are made when they are needed.

    >>> cgdist.gen("plate", (3, 2)).sum()
    2.0
    """
    if pattern not in _PATTERNS or not 0 <= operator.index(seed) < 2**63:
        raise ArgumentError(f"gen takes one of {', '.join(_PATTERNS)}, and a seed from 0 up")
    lengths = tuple(map(operator.index, shape if isinstance(shape, Iterable) else (shape,)))
    context = context_for((), {"context": context})
    kind = 1 + list(DTYPES).index(dtype_name(dtype))
    return Array._of(context, _core.generate(context._handle, _PATTERNS.index(pattern), seed, kind, lengths))


def zeros(shape: Shape, dtype: Any = "f64", *, context: Context | None = None) -> Array:
    """`gen("zeros", shape)`."""
    return gen("zeros", shape, dtype=dtype, context=context)


def ones(shape: Shape, dtype: Any = "f64", *, context: Context | None = None) -> Array:
    """`gen("ones", shape)`."""
    return gen("ones", shape, dtype=dtype, context=context)


def random(shape: Shape, dtype: Any = "f64", *, seed: int = 0, context: Context | None = None) -> Array:
    """`gen("random", shape)`: uniform in [0, 1), from the seed and the index alone."""
    return gen("random", shape, seed=seed, dtype=dtype, context=context)


def _joined(arrays: Iterable[Any], axis: int | str | None, align: str, stacks: bool) -> Array:
    given = list(arrays)
    if not given or align not in ("auto", "position"):
        raise ArgumentError("this takes one or more arrays, and an align of 'auto' or 'position'")
    context = context_for(given, {})
    members = [(open if isinstance(x, str | os.PathLike) else asarray)(x, context=context)._operand() for x in given]
    text = None if axis is None else str(axis)
    handle = _core.join(context._handle, tuple(x._handle for x in members), text, stacks, align == "position")
    joined = Array._of(context, handle)
    joined._producers = tuple(producer for x in members for producer in x._producers)
    joined._in_memory = all(x._in_memory for x in members)
    joined._read_only = any(x._read_only for x in members)
    return joined


def concat(arrays: Iterable[Any], axis: int | str | None = None, *, align: str = "auto") -> Array:
    """A view of arrays or files end to end, by the rules for a pattern: by default along time, or else axis 0.

    >>> cgdist.concat([numpy.zeros((2, 3)), numpy.ones((1, 3))]).shape
    (3, 3)
    """
    return _joined(arrays, axis, align, False)


def stack(arrays: Iterable[Any], name: str | None = None, *, align: str = "auto") -> Array:
    """A view of arrays along a new first axis.

    >>> cgdist.stack([numpy.zeros(3), numpy.ones(3)], "member").dims
    ('member', None)
    """
    return _joined(arrays, name, align, True)


@documented("calc")
def calc(expression: str, inputs: Mapping[str, Any] | None = None, /, **keywords: Any) -> Any:
    """Works out an expression now, in one pass. Several assignments give a dict of arrays.

    Keywords that are not listed below name the inputs, and so do the keys of `inputs`.

    >>> numpy.asarray(cgdist.calc("hypot(u, v)", u=[3.0], v=[4.0]))
    array([5.])
    """
    named = dict(inputs or {})
    named |= {name: keywords.pop(name) for name in list(keywords) if name not in (*options_of("calc"), "context")}
    names = re.findall(r"(?:^|;)\s*(\w+)\s*=(?!=)", expression)
    outcome = call("calc", [expression], keywords, inputs=named, results=max(len(names), 1))
    for name, array in zip(names, outcome.arrays):
        array.name = name
    return dict(zip(names, outcome.arrays)) if len(outcome.arrays) > 1 else outcome.array()


@documented("add")
def add(a: Any, b: Any, /, **keywords: Any) -> Any:
    """a + b, worked out now."""
    return call("add", [a, b], keywords).array()


@documented("sub")
def sub(a: Any, b: Any, /, **keywords: Any) -> Any:
    """a - b, worked out now."""
    return call("sub", [a, b], keywords).array()


@documented("mul")
def mul(a: Any, b: Any, /, **keywords: Any) -> Any:
    """a * b, worked out now."""
    return call("mul", [a, b], keywords).array()


@documented("div")
def div(a: Any, b: Any, /, **keywords: Any) -> Any:
    """a / b, worked out now."""
    return call("div", [a, b], keywords).array()


@documented("matmul")
def matmul(a: Any, b: Any, /, **keywords: Any) -> Any:
    """The product of two matrices, as `a @ b`.

    >>> x = numpy.ones((5, 2))
    >>> cgdist.matmul(x, x, trans_a=True).max()
    5.0
    """
    return multiply(a, b, keywords)


@documented("reduce")
def reduce(a: Any, /, op: str | Iterable[str] | None = None, **keywords: Any) -> Any:
    """Several reductions in one pass. Of the whole array, it gives the report, which has each under its op's name.
    With `axis` or `by`, it gives an array for one op, and a dict of arrays for several.

    >>> cgdist.reduce([1, 2, 6], ["mean", "max"])["mean"]
    3.0
    >>> sorted(cgdist.reduce(numpy.eye(3), ["min", "p50"], axis=0))
    ['min', 'p50']
    """
    op = op if op is None or isinstance(op, str) else ",".join(op)
    outcome = call("reduce", [a], {"op": op, **keywords})
    if len(outcome.arrays) < 2:
        return outcome.array()
    asked = [name.strip() for name in (op or "sum,min,max,mean,count").split(",")]
    return dict(zip((key for key in outcome.report if key in asked), outcome.arrays, strict=True))


@documented("diff")
def diff(a: Any, b: Any, /, **keywords: Any) -> Report:
    """Compares two arrays, and gives the report. They are equal if `differing` is 0; other shapes make that None.

    >>> cgdist.diff([1.0, 2.0], [1.0, 2.5], atol=0.1)["differing"]
    1
    """
    return call("diff", [a, b], keywords, results=0).report


@documented("plot")
def plot(a: Any, output: Name, **keywords: Any) -> Report:
    """Draws an array to a PNG file.

    >>> cgdist.plot(numpy.eye(8), "eye.png", range=(0, 1))["range"]
    [0.0, 1.0]
    """
    return call("plot", [a], {"output": os.fspath(output), **keywords}, results=0).report


def _solved(command: str, u: Any, keywords: dict[str, Any]) -> Any:
    flux_out = keywords.get("flux_out")
    in_memory = isinstance(flux_out, bool) and keywords.pop("flux_out")
    outcome = call(command, [u], keywords, results=4 if in_memory else 1)
    if fluxes := outcome.arrays[1:]:
        outcome.arrays[0].fluxes = dict(zip((axis for axis, n in enumerate(fluxes[0].shape) if n > 1), fluxes))
    return outcome.array()


@documented("jacobi")
def jacobi(u: Any, /, **keywords: Any) -> Any:
    """Jacobi sweeps for -div(k grad u) = f. `u` holds the boundary values and the first guess.

    >>> cgdist.jacobi(cgdist.gen("plate", (9, 9)), iters=100).report["iterations"]
    100
    """
    return _solved("jacobi", u, keywords)


@documented("gauss-seidel")
def gauss_seidel(u: Any, /, **keywords: Any) -> Any:
    """The same problem as `jacobi`, by red-black Gauss-Seidel or SOR.

    >>> cgdist.gauss_seidel(cgdist.gen("plate", (9, 9)), omega="auto").report["converged"]
    True
    """
    return _solved("gauss-seidel", u, keywords)


@documented("solve")
def solve(u: Any, /, **keywords: Any) -> Any:
    """Solves -div(k grad u) = f by multigrid or a direct transform. The result's `report` has the flows.

    `u` may be a number if another input is an array. Raises `NotConverged` if the tolerance is not met.

    >>> faces = {"all": "neumann:0", "0lo": "dirichlet:1", "0hi": "dirichlet:0"}
    >>> u = cgdist.solve(0, coef=numpy.full((8, 4), 3.0), grid="cell", bc=faces, flux_out=True)
    >>> round(u.report["flux"]["0hi"], 6), round(u.fluxes[0].mean(), 6)
    (1.5, 0.375)
    """
    return _solved("solve", u, keywords)


@documented("heat")
def heat(u: Any, /, **keywords: Any) -> Any:
    """Steps c du/dt = div(k grad u) - sigma u + f from `u`. It needs `dt` and `steps`.

    >>> cgdist.heat(cgdist.gen("plate", (9, 9)), dt=0.5, steps=4, every=2).shape
    (3, 9, 9)
    """
    return _solved("heat", u, keywords)


@documented("conductivity")
def conductivity(image: Any, /, *, field: bool = False, **keywords: Any) -> Report:
    """The effective conductivity and tortuosity of an image of k, or of labels. It gives the report.

    With `field=True` and one axis, the report also has the potential, under "field".

    >>> round(cgdist.conductivity(numpy.zeros((6, 6), "uint8"), phase={0: 2}, axis=0)["axes"][0]["k_eff"], 6)
    2.0
    """
    outcome = call("conductivity", [image], keywords, results=int(field))
    return outcome.give(outcome.report | dict(zip(["field"], outcome.arrays)))  # type: ignore[no-any-return]


def info(name: Name, /, *, raw: bool = False, context: Context | None = None) -> Report:
    """A file's datasets, and whether each can be used. Rank 0 gets the list.

    >>> _ = cgdist.zeros(3).save("z.h5")
    >>> cgdist.info("z.h5")["datasets"][0]["shape"]
    [3]
    """
    return call("info", [os.fspath(name)], {"raw": raw, "context": context}, results=0).report


def devices(*, context: Context | None = None) -> Report:
    """Each rank's host, GPU, limits and transport.

    >>> cgdist.devices()["ranks"]
    1
    """
    return call("devices", [], {"context": context}, results=0).report


def bench(*names: str, scale: float | None = None, context: Context | None = None) -> Report:
    """Checks and times the kernels, or the groups that are named. Rank 0 gets the results."""
    return call("bench", names, {"scale": scale, "context": context}, results=0).report
