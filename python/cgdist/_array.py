"""The array."""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from . import _calls, _core, _expressions, _labels, _memory, _selections
from ._context import Context, get_context
from ._errors import ArgumentError
from ._keywords import DTYPES
from ._memory import HOST, Memory, Slab, Values
from ._operators import is_array, logical, operator

Axis = int | str | Iterable[int | str] | None

_SHOWN = 1000  # a repr has the values of an array of at most so many
_HANDED_DOWN = ("check", "quiet", "align")  # a call's keywords that hold for the expressions that it needs too


def _reduction(op: str, meaning: str) -> Callable[..., Any]:
    def method(self: Array, axis: Axis = None, **keywords: Any) -> Any:
        return self._reduced(op, axis, keywords)

    method.__name__, method.__qualname__ = op, f"Array.{op}"
    method.__doc__ = f"{meaning} A number, or with `axis` or `by` an array. The keywords are those of `cgdist.reduce`."
    return method


def _handed_down(keywords: Mapping[str, Any] | None) -> dict[str, Any]:
    return {name: keywords[name] for name in _HANDED_DOWN if name in keywords} if keywords else {}


class Array:
    """An array in files, in host or GPU memory, or still to be worked out. cgdist never changes one.

    `cgdist.open`, `asarray`, `from_slab` and the operations make them. Operators and selections are lazy: an expression
    is worked out in one pass when its values are first needed, and is then kept. One of files is not kept by the
    operations that read it, but streams through them.

    >>> a = cgdist.asarray([[1.0, 2.0], [3.0, 4.0]])
    >>> numpy.asarray(a @ a.T - 1)
    array([[ 4., 10.],
           [10., 24.]])
    >>> (2 * a[:, 0]).sum()
    8.0
    """

    __array_priority__ = 1000  # so that `ndarray + Array` is ours too
    __hash__ = None  # type: ignore[assignment]

    context: Context
    shape: tuple[int, ...]
    name: str | None = None  # for xarray
    fluxes: dict[int, Array] | None = None  # -k grad u by axis, of a solver that was given flux_out=True

    _handle: object = None  # the library's array, or None until an expression is worked out
    _form = ""
    _operands: tuple[Array | str, ...] = ()
    _weight = 1  # at least the expression's steps and inputs
    _truth = False  # the values are those of a comparison
    _dtype: np.dtype[Any] | None = None
    _dims: tuple[str | None, ...] | None = None
    _file: bytes | None = None
    _report = b""
    _all: Slab | None = None  # once it has been asked for
    _transposed: Array | None = None  # a matrix of which this is the transpose
    # These three are the same on all ranks, so that all take the same way.
    _in_memory = False  # as are all the inputs of an expression
    _has_rows = False  # each rank's rows lie together in its memory
    _replicated = False  # each rank has all of it
    # Of borrowed memory.
    _producers: tuple[Any, ...] = ()  # the GPU arrays that it belongs to
    _read_only = False

    def __init__(self) -> None:
        raise ArgumentError("arrays come from cgdist.asarray, cgdist.open and the operations")

    @classmethod
    def _of(cls, context: Context, handle: object) -> Array:
        self = object.__new__(cls)
        self.context, self._handle = context, handle
        dtype, self.shape, self._file = _core.describe(handle)
        self._dtype = DTYPES[dtype]
        return self

    @classmethod
    def _lazy(cls, context: Context, form: str, operands: tuple[Array | str, ...], truth: bool) -> Array:
        self = object.__new__(cls)
        self.context, self._form, self._operands, self._truth = context, form, operands, truth
        return self

    def _view(self, make: Callable[[object], object]) -> Array:
        if self._handle is None:
            return _expressions.viewed(self, lambda array: array._view(make))
        view = Array._of(self.context, make(self._handle))
        view.name, view._truth, view._replicated = self.name, self._truth, self._replicated
        view._producers, view._read_only, view._in_memory = self._producers, self._read_only, self._in_memory
        return view

    def _copy(self, keywords: dict[str, Any], on_device: bool = True) -> Any:
        if self._handle is None:
            copy = _expressions.evaluate(self, keywords, on_device=on_device).array()
        else:
            copy = _calls.call("copy", [self, 0], keywords, on_device=on_device).array()
        if isinstance(copy, Array):
            copy.name, copy._truth = self.name, self._truth and "dtype" not in keywords
        return copy

    def _become(self, other: Array) -> None:
        self.__dict__ = dict(other.__dict__)

    def _computed(self, keywords: Mapping[str, Any] | None = None) -> Array:
        if self._handle is None:
            self._become(self._copy(_handed_down(keywords)))
        return self

    def _operand(self, keywords: Mapping[str, Any] | None = None) -> Array:
        """The array for another operation to read. An expression of files may be too large to keep."""
        if self._handle is None and not self._in_memory:
            return _expressions.streamed(self, _handed_down(keywords))
        return self._computed(keywords)

    @property
    def dtype(self) -> np.dtype[Any]:
        """float32, float64, int32 or int64."""
        if self._dtype is None:
            _expressions.plan(self)
        assert self._dtype is not None
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dims(self) -> tuple[str | None, ...]:
        """The axes' names, with None for one that has none."""
        if self._dims is None and self._handle is None:
            self._dims = _expressions.dims_of(self)
        elif self._dims is None:
            self._dims = tuple(_labels.decoded(name) if name else None for name in _core.dimensions(self._handle))
        return self._dims

    @property
    def attrs(self) -> dict[str, Any]:
        """A copy of the descriptive attributes, such as `units`."""
        return _labels.unpack_attributes(_core.labels(self._operand()._handle)[1])

    @property
    def coords(self) -> Any:
        """The coordinates, as xarray's. Of an array in files, no values are read."""
        return _labels.to_xarray(self._operand()._handle, np.broadcast_to(0, self.shape), self.dims, None).coords

    @property
    def report(self) -> dict[str, Any]:
        """What the operation that made this array did, with the keys of the program's JSON; or empty."""
        return json.loads(self._report or b"{}")  # type: ignore[no-any-return]

    def __repr__(self) -> str:
        lengths = ", ".join(f"{dim}: {n}" if dim else str(n) for dim, n in zip(self.dims, self.shape))
        head = f"<cgdist.Array ({lengths}) {self.dtype}"
        part = None if self._handle is None else self._exported(slab=True)
        if part is None:
            return head + (f" in {os.fsdecode(self._file)}>" if self._file else ", lazy>")
        if self.context.ranks > 1:
            return f"{head} on {part._place}, over {self.context.ranks} ranks>"
        return f"{head} on {part._place}>" + (f"\n{np.asarray(self)}" if self.size <= _SHOWN else "")

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[row] for row in range(len(self)))

    def __reduce__(self) -> Any:
        raise TypeError("a cgdist.Array cannot be pickled; save it, or take numpy.asarray of it")

    # Selections

    def __getitem__(self, index: Any) -> Array:
        """A view, by integers, slices and `...`."""
        return self._select(_selections.by_position(index))

    def isel(self, **indices: int | slice) -> Array:
        """A view, by the indices along named axes: `t.isel(time=slice(0, 12))`."""
        return self._select(_selections.by_name(indices))

    def sel(self, **values: Any) -> Array:
        """A view, by coordinates: `t.sel(lat=slice(35, 70), time="2000")`.

        Both ends of a slice are included, and a date covers its whole period. A single value that picks one point drops
        its axis.
        """
        part = self._select(_selections.by_value(values))
        single = {dim for dim, value in values.items() if not isinstance(value, slice)}
        return (
            part[tuple(0 if dim in single and n == 1 else slice(None) for dim, n in zip(part.dims, part.shape))]
            if single
            else part
        )

    def _select(self, selection: str) -> Array:
        return self._view(lambda handle: _core.select(handle, selection)) if selection else self

    def transpose(self, *axes: Any) -> Array:
        """A view with its axes in this order, by number or name; or reversed."""
        order = _selections.axis_order(axes, self.dims)
        view = self._view(lambda handle: _core.transpose(handle, order))
        view._transposed = self if order == (1, 0) and self._handle is not None else None
        return view

    @property
    def T(self) -> Array:
        """The view with the axes reversed."""
        return self.transpose()

    # Arithmetic

    __add__, __radd__ = operator("{} + {}"), operator("{} + {}", swapped=True)
    __sub__, __rsub__ = operator("{} - {}"), operator("{} - {}", swapped=True)
    __mul__, __rmul__ = operator("{} * {}"), operator("{} * {}", swapped=True)
    __truediv__, __rtruediv__ = operator("{} / {}"), operator("{} / {}", swapped=True)
    __mod__, __rmod__ = operator("{} % {}"), operator("{} % {}", swapped=True)
    __pow__, __rpow__ = operator("{} ** {}"), operator("{} ** {}", swapped=True)
    __lt__, __le__ = operator("{} < {}", truth=True), operator("{} <= {}", truth=True)
    __gt__, __ge__ = operator("{} > {}", truth=True), operator("{} >= {}", truth=True)
    __eq__ = operator("{} == {}", truth=True)  # type: ignore[assignment]
    __ne__ = operator("{} != {}", truth=True)  # type: ignore[assignment]
    __and__ = __rand__ = logical("{} and {}")
    __or__ = __ror__ = logical("{} or {}")
    __xor__ = __rxor__ = logical("{} != {}")
    __invert__ = logical("not {}")

    def __neg__(self) -> Array:
        return _expressions.apply("-{}", (self,))

    def __pos__(self) -> Array:
        return self

    def __abs__(self) -> Array:
        return _expressions.apply("abs({})", (self,))

    def __matmul__(self, other: Any) -> Array:
        if not is_array(other):
            return NotImplemented
        return multiply(self, other, {})  # type: ignore[no-any-return]

    def __rmatmul__(self, other: Any) -> Array:
        if not is_array(other):
            return NotImplemented
        return multiply(other, self, {})  # type: ignore[no-any-return]

    # Reductions

    sum = _reduction("sum", "The exact sum, rounded once.")
    min = _reduction("min", "The least value.")
    max = _reduction("max", "The greatest value.")
    mean = _reduction("mean", "The exact mean, rounded once.")
    count = _reduction("count", "How many values are not NaN.")
    std = _reduction("std", "The standard deviation.")
    var = _reduction("var", "The variance.")
    norm2 = _reduction("norm2", "The root of the sum of squares.")
    median = _reduction("median", "The median.")

    def percentile(self, percent: float, axis: Axis = None, **keywords: Any) -> Any:
        """An exact percentile, interpolated as NumPy's default. It takes what `mean` does."""
        return self._reduced("p" + np.format_float_positional(float(percent), trim="-"), axis, keywords)

    def _reduced(self, op: str, axis: Axis, keywords: dict[str, Any]) -> Any:
        outcome = _calls.call("reduce", [self], {"op": op, "axis": axis, **keywords})
        if not outcome.arrays:
            return outcome.report if keywords.get("dry_run") else outcome.report[op]
        outcome.arrays[0].name = self.name
        return outcome.arrays[0]

    # Values

    def compute(self, **keywords: Any) -> Array:
        """The array in memory, on the GPU if there is one with room. It takes `check` and `dtype`."""
        if keywords.keys() <= set(_HANDED_DOWN) and self._computed(keywords)._has_rows:
            return self
        return self._copy(keywords)  # type: ignore[no-any-return]

    def astype(self, dtype: Any) -> Array:
        """A copy in another type. A value that the type cannot hold is an error."""
        return self._operand()._copy({"dtype": dtype})  # type: ignore[no-any-return]

    def save(self, output: str | os.PathLike[str], **keywords: Any) -> Any:
        """Streams the values to FILE or FILE:/DATASET, and gives the array there. A name that ends in .nc is netCDF.

        It takes `overwrite`, `compress`, `attr`, `dtype`, `check` and `dry_run`.

        >>> (cgdist.ones((2, 3)) * 2).save("twos.h5", attr={"units": "m"})
        <cgdist.Array (2, 3) float64 in twos.h5>
        """
        return self._copy({"output": output, **keywords})

    def to_xarray(self) -> Any:
        """A DataArray on the host, with the dimensions, coordinates and attributes."""
        here = self._computed()
        return _labels.to_xarray(here._handle, np.asarray(here), here.dims, self.name)

    def item(self) -> Any:
        """The one value, as a Python number."""
        if self.size != 1:
            raise ArgumentError(f"an array of the shape {self.shape} is not one number; see min, max and sum")
        return np.asarray(self).item()

    def __bool__(self) -> bool:
        return bool(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def _exported(self, *, slab: bool) -> Slab | None:
        found = _core.export(self._handle, slab)
        return None if found is None else Slab(Memory(*found[0]), self.context, self._read_only, found[1])

    def _whole(self) -> Slab | None:
        """All of the values where they lie, if every rank has them."""
        if self._all is None and self._handle is not None and (self.context.ranks == 1 or self._replicated):
            self._all = self._exported(slab=False)
        return self._all

    def _own_rows(self) -> Slab:
        if not self._has_rows:
            report, fluxes = self._report, self.fluxes
            self._become(self._copy({}))
            self._report, self.fluxes = report, fluxes
        wait_for_producers([self])
        part = self._exported(slab=True)
        assert part is not None
        return part

    @property
    def slab(self) -> Any:
        """This rank's rows: a NumPy array if they are on the host, and else a `Slab` that CuPy or PyTorch takes."""
        part = self._own_rows()
        return part if part.on_gpu else part._numpy()

    @property
    def first_row(self) -> int:
        """Where `slab` starts, along the first axis that is longer than 1."""
        return self._own_rows().first_row

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Values:
        """The whole array, on every rank. Values that are on the host already are shared."""
        source = self._computed() if self.context.gpu is None else self
        if not source._has_rows and source._whole() is None and copy is not False:
            source = source._copy({}, on_device=False)
        part = source._whole()
        if part is not None and not part.on_gpu:
            values = part._numpy()
            if copy is False and np.dtype(dtype or values.dtype) != values.dtype:
                raise ValueError("another type needs a copy")
            return values.astype(dtype or values.dtype, copy=bool(copy) and source is self)
        if copy is False:
            raise ValueError("the values are not all in this rank's host memory, so NumPy can only have a copy")
        source = source.compute()  # a view on the GPU is put in order there
        values = self.context._together(lambda: np.empty(self.shape, source.dtype))
        wait_for_producers([source])
        _core.gather(source._handle, _memory.address_of(values), False)
        return values.astype(dtype or values.dtype, copy=False)

    def __dlpack_device__(self) -> tuple[int, int]:
        part = self._computed()._whole()
        if part is None and self.context.ranks == 1:
            part = self._own_rows()
        return HOST if part is None else part.__dlpack_device__()

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """Shares the values where they lie. An array that is spread over ranks is gathered on the host."""
        device = self.__dlpack_device__()
        target = device if dl_device is None else tuple(dl_device)
        part = self._whole()
        # Some consumers abort on a stride that is not positive.
        if (
            part is not None
            and target == device
            and not copy
            and all(step > 0 or n == 1 for n, step in zip(self.shape, part._memory.strides))
        ):
            wait_for_producers([self])
            return part._capsule(stream, max_version, False)
        if copy is False or target not in (device, HOST):
            raise BufferError(f"the array cannot be on DLPack's device {target}" + " without a copy" * (copy is False))
        if target == HOST:
            part = Slab(_memory.describe(np.array(self, order="C"), self.context)[0], self.context, False)
        elif (part := self._copy({})._whole()) is None or not part.on_gpu:
            raise BufferError("the array needs a copy, which one GPU cannot be given; take its slab")
        return part._capsule(stream, max_version, True)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.context.gpu is None or self.context.ranks > 1 or self.__dlpack_device__() == HOST:
            raise AttributeError("the values are not on one GPU")
        wait_for_producers([self])
        return (self._whole() or self._own_rows()).__cuda_array_interface__


def wait_for_producers(arrays: Iterable[Array]) -> None:
    """The owner of borrowed GPU memory may have queued more work on it since. One array of each library is enough to
    have our stream wait for that library's current one."""
    for producer, context in {type(x): (x, array.context) for array in arrays for x in array._producers}.values():
        _memory.handshake(producer, context._stream)


def multiply(a: Any, b: Any, keywords: dict[str, Any]) -> Any:
    """The product takes a transpose as a flag, with which a file is read in its own order."""
    factors = []
    for flag, factor in (("trans_a", a), ("trans_b", b)):
        if isinstance(factor, Array) and factor._transposed is not None:
            factor, keywords = factor._transposed, {**keywords, flag: not keywords.get(flag)}
        factors.append(factor)
    return _calls.call("matmul", factors, keywords).array()


def _borrowed(values: Any, context: Context | None, slab: bool) -> Array:
    context = context or get_context()
    xarray = sys.modules.get("xarray")
    labelled = values if xarray and isinstance(values, xarray.DataArray) else None
    if labelled is not None and slab:
        raise ArgumentError("from_slab takes plain arrays, since one rank's coordinates say nothing of the others'")
    values = values if labelled is None else labelled.data
    memory, read_only = context._together(lambda: _memory.describe(values, context))
    handle, copied = _core.borrow(context._handle, memory, slab)
    if labelled is not None:
        handle = _core.label(handle, *context._together(lambda: _labels.from_xarray(labelled)))
    array = Array._of(context, handle)
    array._has_rows = array._in_memory = True
    array._replicated, array._truth = not slab, _memory.ELEMENTS[memory.element] == "b1"
    if labelled is None:
        array._dims = (None,) * array.ndim
    elif labelled.name is not None:
        array.name = str(labelled.name)
    if not copied:
        # What is read-only, as all of JAX's is, cannot be written to later.
        array._read_only, array._producers = read_only, (values,) if memory.gpu >= 0 and not read_only else ()
    return array


def asarray(values: Any, *, context: Context | None = None) -> Array:
    """An array of NumPy, CuPy, PyTorch, JAX or xarray, or a list, as a cgdist array. Every rank passes the same values.

    Memory in C order and of a working type is shared and kept alive, so later changes to it show. Any other is copied,
    where it lies. Masked cells become NaN.

    >>> x = numpy.arange(4.0)
    >>> numpy.shares_memory(x, numpy.asarray(cgdist.asarray(x)))
    True
    """
    if not isinstance(values, Array):
        return _borrowed(values, context, False)
    if context is not None and values.context is not context:
        raise ArgumentError("the arrays belong to different contexts; numpy.asarray takes values across")
    return values


def from_slab(rows: Any, *, context: Context | None = None) -> Array:
    """The array whose rows are the ranks' own, in the order of the ranks. Each may have any number of them.

    >>> rank = cgdist.get_context().rank
    >>> cgdist.from_slab(numpy.full((2, 3), rank)).slab.shape
    (2, 3)
    """
    return _borrowed(rows, context, True)
