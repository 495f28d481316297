"""Dimensions, coordinates and attributes, to and from xarray. The library holds them as a CF file does."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._memory import ELEMENTS, Values

_TEXT = len(ELEMENTS)


def _encoded(text: Any) -> bytes:
    return text if isinstance(text, bytes) else str(text).encode(errors="surrogateescape")


def decoded(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _pack(values: Values) -> tuple[int, Any]:
    name = {"b1": "i1", "f2": "f4"}.get(values.dtype.str[1:], values.dtype.str[1:])
    if name in ELEMENTS:
        return ELEMENTS.index(name), values.astype(name).tobytes()
    return _TEXT, [_encoded(text) for text in values.flat]


def _unpack(element: int, data: Any) -> Values:
    if element == _TEXT:
        return np.array([decoded(text) for text in data])
    return np.frombuffer(bytearray(data), ELEMENTS[element])


def _pack_attributes(attributes: Mapping[Any, Any]) -> list[Any]:
    packed = []
    for name, value in attributes.items():
        values = np.asarray(value)
        wide = {"f": "f8", "i": "i8", "u": "i8", "b": "i8"}.get(values.dtype.kind)
        if values.size and value is not None:
            packed.append((_encoded(name), _pack(values.astype(wide) if wide else values)))
    return packed


def unpack_attributes(packed: list[Any]) -> dict[str, Any]:
    arrays = {decoded(name): _unpack(*values) for name, values in packed}
    return {name: values.item() if values.size == 1 else values for name, values in arrays.items()}


def from_xarray(source: Any) -> tuple[list[bytes], list[Any], list[Any]]:
    """A DataArray's labels, as `_core.label` takes them."""
    from xarray.conventions import encode_cf_variable

    coordinates = []
    for name, coordinate in source.coords.items():
        stored = encode_cf_variable(coordinate.variable, name=name)
        along = tuple(source.dims.index(dim) for dim in stored.dims)
        attributes = {key: value for key, value in stored.attrs.items() if key != "bounds"}
        coordinates.append((_encoded(name), along, _pack(np.asarray(stored.values)), _pack_attributes(attributes)))
    return [_encoded(dim) for dim in source.dims], coordinates, _pack_attributes(source.attrs)


def to_xarray(handle: object, values: Values, dims: tuple[str | None, ...], name: str | None) -> Any:
    import xarray

    names = [dim or f"dim_{axis}" for axis, dim in enumerate(dims)]
    coordinates, attributes = _core.labels(handle)
    stored = {
        decoded(label): xarray.Variable(
            [names[axis] for axis in along],
            _unpack(*data).reshape([values.shape[axis] for axis in along]),
            unpack_attributes(own),
        )
        for label, along, data, own in coordinates
    }
    coords = xarray.decode_cf(xarray.Dataset(coords=stored), decode_timedelta=False).coords
    return xarray.DataArray(values, coords, names, name, unpack_attributes(attributes))
