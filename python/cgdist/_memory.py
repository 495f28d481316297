"""Other libraries' arrays as plain descriptions of memory, and ours as theirs."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._context import Context
from ._errors import ArgumentError

# In the order of cgdist_element, with DLPack's code for each: signed, unsigned, float, bfloat and bool.
ELEMENTS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", "B2", "b1"]
_KINDS = [({"i": 0, "u": 1, "f": 2, "B": 4, "b": 6}[name[0]], 8 * int(name[1])) for name in ELEMENTS]

HOST = (1, 0)  # as DLPack names devices
_CUDA, _PINNED, _MANAGED = 2, 3, 13
_READ_ONLY, _COPIED = 1, 2  # and its flags
_LEGACY_STREAM = 1

Values = np.ndarray[Any, Any]


class Memory(NamedTuple):
    address: int
    gpu: int  # -1 for the host
    element: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements; none for C order
    owner: object  # keeps it alive


def describe(values: Any, context: Context) -> tuple[Memory, bool]:
    """Where an array's values lie, and whether they are read-only. The context's stream waits for those on a GPU."""
    if isinstance(values, np.ndarray) or not hasattr(values, "__dlpack__"):
        return _of_numpy(values)
    try:
        on_gpu, index = _device_of(values, context)
        capsule = handshake(values, context._stream if on_gpu else None)
        address, (code, bits, lanes), shape, strides, flags = _core.from_dlpack(capsule)
    except ArgumentError:
        raise
    except (BufferError, RuntimeError, TypeError, ValueError) as problem:
        raise ArgumentError(f"the {type(values).__name__} cannot be shared: {problem}") from problem
    if lanes != 1 or (code, bits) not in _KINDS or ELEMENTS[_KINDS.index((code, bits))] == "u8":
        dtype = getattr(values, "dtype", f"DLPack's type {code}")
        raise ArgumentError(f"cgdist takes floats, bools and integers that int64 holds, not {dtype}")
    memory = Memory(address, index if on_gpu else -1, _KINDS.index((code, bits)), shape, strides, capsule)
    return memory, bool(flags & _READ_ONLY) or type(values).__module__.startswith("jax")


def _device_of(values: Any, context: Context) -> tuple[bool, int]:
    kind, index = values.__dlpack_device__()
    if kind not in (HOST[0], _CUDA, _PINNED, _MANAGED):
        raise ArgumentError(f"cgdist takes arrays on the host or an NVIDIA GPU, not on DLPack's device {kind}")
    on_gpu = kind in (_CUDA, _MANAGED)
    if on_gpu and context.gpu is None:
        raise ArgumentError(f"the array is on GPU {index}, but this context is on the CPU; see Context(device='gpu')")
    if on_gpu and index != context.gpu:
        raise ArgumentError(
            f"the array is on GPU {index}, but this context has GPU {context.gpu}; see Context(gpu={index})"
        )
    return on_gpu, index


def handshake(producer: Any, stream: int | None) -> object:
    """A producer's capsule. In making it, it has `stream` wait for its own current one."""
    try:
        return producer.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:
        return producer.__dlpack__(stream=stream)


def _of_numpy(values: Any) -> tuple[Memory, bool]:
    if hasattr(values, "mask") and isinstance(values, np.ma.MaskedArray) and values.mask.any():
        values = np.where(values.mask, np.nan, values.data)
    try:
        x = np.asarray(values)
    except (TypeError, ValueError) as problem:
        raise ArgumentError(f"the {type(values).__name__} is not an array: {problem}") from problem
    name = x.dtype.str[1:]
    if name not in ELEMENTS:
        raise ArgumentError(
            f"cgdist takes arrays of floats, integers or bools, not a {type(values).__name__} of {x.dtype}"
        )
    if name == "u8" and x.size and int(x.max()) >= 2**63:
        raise ArgumentError(f"the value {x.max()} does not fit int64; convert the array to float64")
    if name == "u8" or not (x.dtype.isnative and x.flags.aligned):
        x = x.astype(name := name.replace("u8", "i8"), order="C")
    strides = tuple(step // x.itemsize for step in x.strides)
    return Memory(address_of(x), -1, ELEMENTS.index(name), x.shape, strides, x), not x.flags.writeable


def address_of(values: Values) -> int:
    return values.__array_interface__["data"][0]  # type: ignore[no-any-return]


class Slab:
    """Values in one rank's memory, for NumPy, CuPy, PyTorch or JAX to take. Nothing about it is collective."""

    def __init__(self, memory: Memory, context: Context, read_only: bool, first_row: int = 0) -> None:
        self._memory, self._context, self._read_only = memory, context, read_only
        self.shape, self.first_row, self.on_gpu = memory.shape, first_row, memory.gpu >= 0
        self.dtype: np.dtype[Any] = np.dtype(ELEMENTS[memory.element])

    def __repr__(self) -> str:
        return f"<cgdist.Slab {self.shape} {self.dtype} on {self._place}>"

    @property
    def _place(self) -> str:
        return f"GPU {self._memory.gpu}" if self.on_gpu else "the host"

    def __len__(self) -> int:
        return self.shape[0]

    def _interface(self, on_gpu: bool) -> dict[str, Any]:
        if on_gpu != self.on_gpu:
            raise AttributeError(f"the values are on {self._place}")
        strides = tuple(step * self.dtype.itemsize for step in self._memory.strides)
        data = (self._memory.address, self._read_only)
        return {"version": 3, "shape": self.shape, "typestr": self.dtype.str, "data": data, "strides": strides}

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._interface(False)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._interface(True) | {"stream": self._context._stream}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Values:
        """NumPy comes here only for values on a GPU."""
        if copy is False:
            raise ValueError("the values are on a GPU, so NumPy can only have a copy")
        values = np.empty(self.shape, self.dtype)
        _core.gather(self._memory.owner, address_of(values), True)
        return values.astype(dtype or self.dtype, copy=False)

    def _numpy(self) -> Values:
        return np.asarray(self) if math.prod(self.shape) else np.empty(self.shape, self.dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (_CUDA, self._memory.gpu) if self.on_gpu else HOST

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a slab is shared where it lies; copy it afterwards")
        return self._capsule(stream, max_version, False)

    def _capsule(self, stream: int | None, max_version: tuple[int, int] | None, copied: bool) -> object:
        m = self._memory
        if self.on_gpu and stream != -1:
            _core.make_stream_wait(self._context._handle, stream or _LEGACY_STREAM)
        versioned = max_version is not None and max_version[0] >= 1
        flags = _READ_ONLY * self._read_only | _COPIED * copied
        device = self.__dlpack_device__()
        return _core.to_dlpack(m.address, device, _KINDS[m.element], m.shape, m.strides, m.owner, versioned, flags)
