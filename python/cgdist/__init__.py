"""Arithmetic, exact reductions and Poisson solvers on arrays in files, in NumPy, or on the GPU.

Keywords are the flags of the `cgdist` program, and reports have the keys of its JSON. The bits are the program's too,
on any number of ranks. Under mpirun every rank runs the script, and makes the same calls.

>>> a = cgdist.asarray(numpy.arange(6.0).reshape(2, 3))
>>> numpy.asarray(cgdist.sqrt(a * a).mean(axis=0))
array([1.5, 2.5, 3.5])
"""

from . import _core
from ._array import Array, asarray, from_slab
from ._context import Context, get_context, set_context
from ._errors import ArgumentError, CheckFailed, Error, NotConverged, Warning
from ._functions import (
    abs,
    atan2,
    ceil,
    cos,
    exp,
    floor,
    hypot,
    isnan,
    log,
    log10,
    maximum,
    minimum,
    round,
    sin,
    sqrt,
    tan,
    where,
)
from ._memory import Slab
from ._operations import (
    add,
    bench,
    calc,
    concat,
    conductivity,
    devices,
    diff,
    div,
    gauss_seidel,
    gen,
    heat,
    info,
    jacobi,
    matmul,
    mul,
    ones,
    open,
    plot,
    random,
    reduce,
    solve,
    stack,
    sub,
    zeros,
)

__version__ = _core.version
from_dlpack = asarray

# fmt: off
__all__ = [
    "Array", "Slab", "Context", "get_context", "set_context",
    "Error", "ArgumentError", "CheckFailed", "NotConverged", "Warning",
    "open", "asarray", "from_dlpack", "from_slab", "gen", "zeros", "ones", "random", "concat", "stack",
    "abs", "sqrt", "exp", "log", "log10", "sin", "cos", "tan", "atan2", "hypot", "minimum", "maximum",
    "floor", "ceil", "round", "isnan", "where",
    "calc", "add", "sub", "mul", "div", "matmul", "reduce", "diff", "plot",
    "jacobi", "gauss_seidel", "solve", "heat", "conductivity", "info", "devices", "bench",
]
# fmt: on
