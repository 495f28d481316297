"""Seeded files of random types, layouts and attributes, against what h5py and netCDF4 read. The serial check shares
cgdist's reader, so only such a comparison can see a fault in it. CGDIST_FUZZ_ROUNDS sets the number of files."""

import os
import warnings

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t
from labelled import assert_all
from support import need_netcdf

ROUNDS = int(os.environ.get("CGDIST_FUZZ_ROUNDS", "60"))
CLASSIC = ["i1", "i2", "i4", "f4", "f8"]
ALL = [*CLASSIC, "u1", "u2", "u4", "i8", "u8"]
KINDS = {
    "NETCDF3_CLASSIC": CLASSIC,
    "NETCDF3_64BIT_OFFSET": CLASSIC,
    "NETCDF3_64BIT_DATA": ALL,
    "NETCDF4_CLASSIC": CLASSIC,
    "NETCDF4": ALL,
}
FILTERS = [
    {},
    {"compression": "gzip"},
    {"compression": "gzip", "shuffle": True},
    {"compression": "lzf", "shuffle": True},
    {"compression": "gzip", "fletcher32": True},
    {"shuffle": True},
]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def values_of(rng, dtype, shape, bits=50):
    """Over the whole range of the type, as far as `bits` reach."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return (rng.standard_normal(shape) * 100).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(max(limits.min, -(2**bits)), min(limits.max, 2**bits - 1), shape, endpoint=True).astype(dtype)


def working_type(dtype):
    kind, size = dtype.kind, dtype.itemsize
    return ("f4" if size <= 4 else "f8") if kind == "f" else "i4" if size + (kind == "u") <= 4 else "i8"


def shape_of(rng):
    return tuple(int(n) for n in rng.integers(1, 12, rng.integers(1, 4)))


def chunks_of(rng, shape):
    return tuple(int(rng.integers(1, n + 1)) for n in shape)


def partly_written(rng, file, name, dtype, shape):
    values = values_of(rng, dtype, shape, 63)
    options = pick(rng, [{}, {"external": [(f"{name}.raw", 3, h5py.h5f.UNLIMITED)]}, None, None])
    if options is None:
        options = {"chunks": chunks_of(rng, shape), "fillvalue": 7, **pick(rng, FILTERS)}
    rows = shape[0] if "external" in options else rng.integers(1, shape[0] + 1)
    file.create_dataset("a", shape, dtype, **options)[:rows] = values[:rows]


def of_reduced_precision(rng, file, _, dtype, shape):
    """h5py has the fault of its HDF5 here, so this gives the values that were written."""
    dtype = np.dtype(dtype.str.replace("f", "i"))
    kind, creation = h5t.py_create(dtype).copy(), h5p.create(h5p.DATASET_CREATE)
    bits = int(rng.integers(3, 8 * dtype.itemsize))
    kind.set_precision(bits)
    kind.set_offset(pick(rng, [0, 0, 8 * dtype.itemsize - bits]))
    if rng.random() < 0.5:
        creation.set_chunk(chunks_of(rng, shape))
        creation.set_filter(h5py.h5z.FILTER_NBIT, 1)
    values = values_of(rng, dtype, shape, bits - 1)
    wider = values.astype("g" if dtype.itemsize == 8 else "i8")
    h5d.create(file.id, b"a", kind, h5s.create_simple(shape), dcpl=creation).write(h5s.ALL, h5s.ALL, wider)
    return values


def of_virtual_sources(rng, file, name, dtype, shape):
    layout = h5py.VirtualLayout((3, *shape), dtype)
    for i in range(3):
        values = rng.integers(0, 128, shape).astype(pick(rng, "<>") + pick(rng, ALL))
        with h5py.File(f"{name}.{i}", "w") as source:
            source.create_dataset("a", data=values, chunks=chunks_of(rng, shape), **pick(rng, FILTERS))
        layout[i] = h5py.VirtualSource(f"{name}.{i}", "a", shape)
    file.create_virtual_dataset("a", layout)


@pytest.mark.parametrize("ranks", [1, 3])
def test_against_h5py(ranks):
    rng, cases = np.random.default_rng(ranks), []
    for i in range(2 * ROUNDS):
        name, dtype = f"{i}.h5", np.dtype(pick(rng, "<>") + pick(rng, [*ALL, "f2"]))
        make = pick(rng, [partly_written, partly_written, of_reduced_precision, of_virtual_sources])
        if make is of_virtual_sources and dtype.itemsize == 2 and dtype.kind == "f":
            continue
        with h5py.File(name, "w", userblock_size=pick(rng, [0, 512])) as file:
            values = make(rng, file, name, dtype, shape_of(rng))
        with h5py.File(name) as file:
            values = file["a"][...] if values is None else values
        cases.append((("copy", name), values.astype(working_type(values.dtype)), None))
    assert_all(cases, ranks=ranks)


def attributes_for(rng, values):
    """Each in the variable's own type, and with a value that occurs."""
    some = np.sort(rng.choice(values.ravel(), 4))
    limits = pick(rng, [{}, {}, {"valid_range": some[[0, 3]]}, {"valid_min": some[0]}, {"valid_max": some[3]}])
    missing = pick(rng, [{}, {}, {"missing_value": some[1]}, {"missing_value": some[1:3]}])
    packing = pick(rng, [{}, {}, {"scale_factor": 0.01}, {"scale_factor": -0.3, "add_offset": 273.15}])
    return {**limits, **missing, **packing}


def add_variable(rng, file, name, kind):
    """It may be short of records, and so hold the fill value."""
    dimensions = ["time"] * (rng.random() < 0.6) + [d for d in "zyx" if rng.random() < 0.6] or ["x"]
    shape = [len(file.dimensions[d]) or int(rng.integers(1, 9)) for d in dimensions]
    shape[0] = int(rng.integers(1, 9)) if dimensions[0] == "time" else shape[0]
    values = values_of(rng, pick(rng, KINDS[kind]), shape)
    options = {"fill_value": values.flat[0] if values.itemsize == 1 or rng.random() < 0.4 else None}
    if kind.startswith("NETCDF4") and rng.random() < 0.6:
        options |= {"zlib": rng.random() < 0.6, "fletcher32": rng.random() < 0.3, "chunksizes": chunks_of(rng, shape)}
    variable = file.createVariable(name, values.dtype, dimensions, **options)
    variable.set_auto_maskandscale(False)
    variable.setncatts(attributes_for(rng, values))
    variable[: shape[0]] = values


def as_netcdf4_reads(variable):
    variable.set_auto_scale(False)
    stored, attributes = variable[...], set(variable.ncattrs())
    if "scale_factor" in attributes:
        values = stored.astype("f8") * variable.scale_factor + getattr(variable, "add_offset", -0.0)
    elif stored.dtype.kind != "f" and (attributes or np.ma.is_masked(stored)):
        values = stored.astype("f8")
    else:
        values = stored.astype(working_type(stored.dtype))
    return np.ma.filled(values, np.nan) if values.dtype.kind == "f" else np.ma.getdata(values)


@pytest.mark.parametrize("ranks", [1, 3])
def test_against_netcdf4(ranks):
    netcdf, rng, cases = need_netcdf(), np.random.default_rng(ranks), []
    for i in range(ROUNDS):
        kind, names = list(KINDS)[i % len(KINDS)], "abcd"[: rng.integers(1, 5)]
        with netcdf.Dataset(f"{i}.nc", "w", format=kind) as file:
            for dimension in ("time", "z", "y", "x"):
                file.createDimension(dimension, None if dimension == "time" else rng.integers(1, 8))
            for name in names:
                add_variable(rng, file, name, kind)
        with netcdf.Dataset(f"{i}.nc") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            cases += [(("copy", f"{i}.nc:{name}"), as_netcdf4_reads(file[name]), None) for name in names]
    assert_all(cases, ranks=ranks)
