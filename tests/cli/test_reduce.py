"""reduce against exact fractions, NumPy, xarray and cftime: axes, weights, groups and quantiles."""

import math
import warnings
from fractions import Fraction

import h5py
import numpy as np
import pytest
from support import assert_same, call, load, need_module, preloading, random, refused, result, run, save
from test_effort import effort

OPS = ["sum", "min", "max", "mean", "count", "std", "var", "norm2", "median", "p0", "p30", "p99.9", "p100"]
CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
PARTS = ["month", "season", "dayofyear", "hour", "year", "yearmonth", "date"]


def reference(op, values, weights=None, ddof=0, min_count=0, propagate=False):
    """One result. Sums are exact, and then rounded as docs/reduce.md says."""
    valid = ~np.isnan(values)
    x, n = values[valid], int(valid.sum())
    if n < min_count or (propagate and n < values.size and op != "count"):
        return np.nan
    if op == "count":
        return values.size if propagate else n
    if n == 0:
        return 0 if op == "sum" else np.nan
    if op in ("min", "max"):
        return getattr(x, op)()
    if op == "median" or op[0] == "p":
        return np.median(x.astype("f8")) if op == "median" else np.percentile(x.astype("f8"), float(op[1:]))
    w = [1] * n if weights is None else [Fraction(v) for v in weights[valid].tolist()]
    total, first, second = (sum(a * Fraction(v) ** power for a, v in zip(w, x.tolist())) for power in range(3))
    if op in ("sum", "norm2"):
        return float(first) if op == "sum" else math.sqrt(second)
    if total == 0 or (op != "mean" and n <= ddof):
        return np.nan
    if op == "mean":
        return float(first) / float(total)
    spread = float(total * second - first * first)
    if op == "std" and not ddof:
        return math.sqrt(spread) / float(total)
    variance = spread / (float(total) * (float(total) - ddof))
    return variance if op == "var" else math.sqrt(variance)


def reduced(op, a, axes, weights=None, labels=None, **rules):
    """With `labels`, which are broadcast as the weights are, the groups stand where the first axis stood."""
    kept = [axis for axis in range(a.ndim) if axis not in axes]

    def columns(x):
        return np.broadcast_to(x, a.shape).transpose(*kept, *axes).reshape(-1, math.prod(a.shape[i] for i in axes))

    groups = [0] if labels is None else np.unique(labels[~np.isnan(labels)])
    out = [
        [reference(op, x[label == g], None if weights is None else w[label == g], **rules) for g in groups]
        for x, w, label in zip(*(columns(0 if x is None else x) for x in (a, weights, labels)))
    ]
    out = np.array(out, "f8").reshape(*(a.shape[axis] for axis in kept), len(groups))
    return out[..., 0] if labels is None else np.moveaxis(out, -1, min(axes))


def type_of(op, dtype, weighted, min_count):
    whole = np.dtype(dtype).kind == "i"
    kind = (
        dtype if op in ("min", "max") else "i8" if op == "count" or (op == "sum" and whole and not weighted) else "f8"
    )
    return np.dtype("f8" if min_count and kind[0] == "i" else kind)


def part_of(shape, axes):
    return [length if axis in axes else 1 for axis, length in enumerate(shape)]


@pytest.mark.parametrize("seed", range(60))
def test_random_reductions_are_exact(seed):
    rng = np.random.default_rng(seed)
    shape = [int(n) for n in rng.choice([2, 3, 5, 7, 20], rng.integers(1, 5))]
    shape[int(rng.integers(len(shape)))] = int(rng.choice([2, 37, 150]) if math.prod(shape) < 150 else 3)
    dtype = ["f4", "f8", "i4", "i8", "f8"][seed % 5]
    a = random(shape, dtype, seed)
    if dtype[0] == "f":
        a *= 2.0 ** rng.integers(-120, 120, shape) if seed % 15 == 4 else 1  # too wide for the records
        a += 1000 * (seed % 2)
        a[rng.random(shape) < rng.choice([0, 0.02, 0.6])] = np.nan
    chunks = tuple(int(rng.integers(1, n + 1)) for n in shape) if seed % 2 else None
    save("a.h5", a, chunks=chunks, compression="gzip" if chunks else None)
    axes = sorted(int(axis) for axis in rng.choice(len(shape), rng.integers(1, len(shape) + 1), replace=False))
    flags = [word for axis in axes for word in ("--axis", axis - len(shape) * (seed % 2))]
    rules = {"min_count": int(rng.choice([0, 0, 3])), "propagate": seed % 7 == 0}
    ops = OPS if seed % 4 < 2 else [op for op in OPS if op not in ("std", "var", "norm2")][: 5 + 5 * (seed % 8 == 2)]
    if seed % 3 == 1:
        weights = rng.random(part_of(shape, np.flatnonzero(rng.random(len(shape)) < 0.6)))
        rules["weights"] = weights * (rng.random(weights.shape) < 0.9)
        flags += ["--weights", save("w.h5", rules["weights"])]
        ops = [op for op in ops if op in OPS[:7]]
    elif "var" in ops:
        rules["ddof"] = int(rng.integers(3))
        flags += ["--ddof", rules["ddof"]]
    if rng.random() < 0.5:
        labels = rng.choice([-7, 0, 3, 2**40, np.nan], part_of(shape, rng.choice(axes, 2)))
        labels.flat[0] = 3
        rules["labels"] = labels
        flags += ["--by", save("g.h5", labels)]
    flags += ["--min-count", rules["min_count"], "--missing", "propagate" if rules["propagate"] else "skip"]
    flags += ["--memory", rng.choice(["1G", "40K", "200K"]), "--check", rng.choice(["full", "sample"])]
    flags += ["--compress", 1] * (seed % 11 == 3)
    report = run("reduce", "a.h5", "--op", ",".join(ops), *flags, "-o", "out.h5", ranks=1 + seed // 2 % 5)
    assert report["check"]["passed"] and report["plan"]["memory"] <= report["plan"]["limit"]
    for op in ops:
        actual = load("out.h5", op)
        assert actual.dtype == type_of(op, dtype, "weights" in rules, rules["min_count"])
        np.testing.assert_array_equal(actual, reduced(op, a, axes, **rules), err_msg=op)
    if "labels" in rules:
        np.testing.assert_array_equal(load("out.h5", "group"), np.unique(labels[~np.isnan(labels)]))


@pytest.mark.parametrize(("dtype", "memory", "ranks"), [("f4", "1G", 1), ("f4", "64K", 3), ("f8", "300K", 2),
                                                        ("i4", "8K", 1), ("i8", "100K", 4)])  # fmt: skip
def test_quantiles_of_a_whole_array_are_exact_in_any_memory(dtype, memory, ranks):
    a = random((30, 1001), dtype)
    if dtype[0] == "f":
        a[::7, ::3] = np.nan
    ops = ["sum", "count", "median", "p0", "p12.5", "p99.99"]
    for check in ("full", "sample"):
        report = run(
            "reduce", save("a.h5", a), "--op", ",".join(ops), "--memory", memory, "--check", check, ranks=ranks
        )
        assert [report[op] for op in ops] == [reference(op, a.ravel()) for op in ops]
        assert report["missing"] == np.isnan(a).sum() and report["shape"] == [30, 1001]
        assert report["plan"]["memory"] <= report["plan"]["limit"]


def test_an_integer_sum_beside_a_median_has_all_its_digits():
    report = run("reduce", save("a.h5", np.full(5, 2**62 + 1)), "--op", "sum,median", ranks=2)
    assert (report["sum"], report["median"]) == (5 * (2**62 + 1), 2.0**62)


def test_infinities_and_extremes():
    big, inf, nan = np.finfo("f8").max, np.inf, np.nan
    rows = [[1, inf, 3, inf], [-inf, inf, -inf, inf], [big, big, big / 2, big / 2], [-big, -big, big, big], [-0.0] * 4]
    call("reduce", save("a.h5", np.array(rows)), "--op", "mean,var,median,p50,p0", "--axis", 1, "-o", "all.h5")
    assert_same(load("all.h5", "mean"), [inf, nan, 0.75 * big, 0, 0])
    assert_same(load("all.h5", "var"), [nan, nan, inf, inf, 0])
    for op in ("median", "p50"):
        assert_same(load("all.h5", op), [inf, nan, 0.75 * big, 0, 0])
    assert_same(load("all.h5", "p0"), [1, -inf, big / 2, -big, 0])
    weights = save("w.h5", np.array([1e-300, 0, 1e-300, 0]))
    assert_same(result("reduce", "a.h5", "--op", "mean", "--axis", 1, "--weights", weights)[[0, 1, 3]], [nan, nan, 0])


@pytest.mark.parametrize(("scale", "weight"), [(2.0**500, 2.0**900), (2.0**-500, 2.0**-1000), (1, 2.0**-1074)])
def test_weighted_products_neither_overflow_nor_underflow(scale, weight):
    a, w = random(50), np.random.default_rng(1).integers(1, 2**40, 50).astype("f8")
    report = run("reduce", save("a.h5", a * scale), "--weights", save("w.h5", w * weight), "--op", "mean,std,var")
    for op, power in {"mean": 1, "std": 1, "var": 2}.items():
        assert report[op] == reference(op, a, w) * scale**power


def climate(name, calendar="standard", steps=200, hours=101.0, seed=0):
    """A netCDF file whose times cross the reform of 1582, and the array as xarray reads it."""
    netcdf, xarray = need_module("netCDF4"), need_module("xarray")
    with netcdf.Dataset(name, "w") as file:
        points = {"time": np.arange(steps) * hours, "lat": np.linspace(90, -90, 5), "lon": np.arange(4) * 90.0}
        units = {"time": "hours since 1581-11-27 03:00", "lat": "degrees_north", "lon": "degrees_east"}
        for dimension, values in points.items():
            file.createDimension(dimension, None if dimension == "time" else len(values))
            file.createVariable(dimension, "f8", dimension)[:] = values
            file[dimension].units = units[dimension]
        file["time"].calendar = calendar
        values = 280 + 10 * random((steps, 5, 4), "f4", seed)
        values[np.random.default_rng(seed).random(values.shape) < 0.1] = np.nan
        tas = file.createVariable("tas", "f4", tuple(points), zlib=True, fill_value=1e20)
        tas[:] = np.ma.masked_invalid(values)
        tas.setncatts({"units": "m s-1", "cell_methods": "time: point", "standard_name": "wind_speed"})
    with xarray.open_dataset(name, use_cftime=True) as data:
        return data.tas.load().astype("f8")


def opened(name, **keywords):
    with need_module("xarray").open_dataset(name, **keywords) as data:
        return data.load()


@pytest.mark.parametrize("calendar", CALENDARS)
@pytest.mark.parametrize("part", PARTS)
def test_parts_of_dates_match_cftime(calendar, part):
    case = CALENDARS.index(calendar) + PARTS.index(part)
    tas = climate("a.nc", calendar, hours=7.0 if part == "date" and case % 2 else 101.0, seed=case)
    period = {"year": 1, "yearmonth": 2, "date": 3}.get(part)

    def label(t):
        if period:
            return int("".join(f"{n:02}" for n in (t.year, t.month, t.day)[:period]))
        return t.month % 12 // 3 + 1 if part == "season" else getattr(t, part.replace("year", "yr"))

    labels = tas.time.copy(data=[label(t) for t in tas.time.values]).rename("label")
    flags = "--op", "mean,max,median", "--by", f"time.{part}", "--memory", "1G" if case % 3 else "30K"
    call("reduce", "a.nc", *flags, "-o", "out.nc", ranks=1 + case % 5)
    out = opened("out.nc", use_cftime=True)
    dimension = "time" if period else part
    for op, method in {"mean": "mean", "max": "maximum", "median": "median"}.items():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            np.testing.assert_allclose(out[op], getattr(tas.groupby(labels), op)(), rtol=1e-14)
        assert out[op].dims == (dimension, "lat", "lon") and out[op].cell_methods == f"time: point time: {method}"
    points = out[dimension].values
    assert [label(t) if period else t for t in points] == sorted(set(labels.values))
    if period:
        assert points[0].calendar == tas.time.values[0].calendar
        for t, (start, end) in zip(points, out[out.time.attrs["bounds"]].values):
            tick = (t - start) / 10**6
            assert label(start) == label(t) == label(end - tick) and label(start - tick) < label(t) < label(end)
            assert (start.hour, start.minute, end.hour, end.minute) == (0, 0, 0, 0)


@pytest.mark.parametrize("ranks", [1, 4])
def test_area_weights_match_xarray(ranks):
    tas = climate("a.nc")
    flags = "--op", "sum,mean,std,var,count", "--axis", "lon,lat", "-o", "out.nc", "-O"
    area = (1 + tas.lon) * (91 + tas.lat)  # stored the other way round, and with the latitude reversed
    area.isel(lat=slice(None, None, -1)).rename("area").assign_attrs(units="m2").to_netcdf("area.nc")
    for name, weights in {"coslat": np.cos(np.deg2rad(tas.lat)), "area.nc": area}.items():
        call("reduce", "a.nc", *flags, "--weights", name, ranks=ranks)
        out = opened("out.nc", use_cftime=True)
        for op in ("sum", "mean", "std", "var"):
            np.testing.assert_allclose(out[op], getattr(tas.weighted(weights), op)(["lat", "lon"]), rtol=1e-12)
        np.testing.assert_array_equal(out.time, tas.time)
        assert out["sum"].units == ("m s-1" if name == "coslat" else "(m s-1) (m2)")
        assert (out["mean"].units, out["std"].units, out["var"].units) == ("m s-1", "m s-1", "(m s-1)^2")
        assert "units" not in out["count"].attrs and "standard_name" not in out["var"].attrs
        assert out["var"].cell_methods == "time: point lat: lon: variance" and "lat" not in out.coords


def test_one_op_writes_result_and_ops_accumulate():
    a = random((4, 6))
    call("reduce", save("a.h5", a), "--op", "max", "--op", "max", "--axis", "0", "--axis", "-2", "-o", "one.h5")
    call("reduce", "a.h5", "--op", "max", "--op", "p5", "--axis", "0", "-o", "two.h5")
    with h5py.File("one.h5") as one, h5py.File("two.h5") as two:
        assert (list(one), list(two)) == (["result"], ["max", "p5"])
        assert_same(one["result"][()], a.max(axis=0))


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--weights negative.h5 --op mean", ["negative.h5", "-1", "[0, 0, 2]"]),
        ("--weights holes.h5 --op mean --axis time", ["holes.h5", "no weight", "a.nc"]),
        ("--weights holes.h5 --op mean --check off", ["holes.h5", "no weight"]),
        ("--weights long.h5 --op mean", ["long.h5"]),
        ("--weights coslat --op std --ddof 1", ["--ddof", "--weights"]),
        ("--weights coslat --op mean,median", ["--weights", "median"]),
        ("--weights coslat --op max", ["--weights"]),
        ("--op mean --ddof 1", ["--ddof", "std"]),
        ("--op p101", ["p101", "100"]),
        ("--op pN", ["p95"]),
        ("--min-count -1", ["--min-count"]),
        ("--axis depth", ["depth", "lat"]),
        ("--by halves.h5", ["halves.h5", "0.5", "whole"]),
        ("--by nothing.h5", ["nothing.h5", "missing"]),
        ("--by time.week", ["time.week", "dayofyear"]),
        ("--by lat.month", ["lat"]),
        ("--by labels.h5 -o labels.h5 -O", ["labels.h5"]),
        ("--weights labels.h5 --op sum --axis 0 -o labels.h5 -O", ["labels.h5"]),
    ],
)
def test_bad_input_is_refused(flags, says):
    climate("a.nc", steps=9)
    arrays = {"negative": [1, 1, -1, 1], "holes": [1, np.nan, 1, 1], "long": [1] * 7, "halves": [0, 0.5, 1, 1]}
    for name, values in {**arrays, "nothing": [np.nan] * 4, "labels": [1, 1, 2, 2]}.items():
        save(f"{name}.h5", np.array(values))
    refused("reduce", "a.nc", *flags.split(), says=says, ranks=1 + len(flags) % 2)


def test_coslat_needs_a_latitude():
    refused("reduce", save("a.h5", random((3, 4))), "--weights", "coslat", says=["a.h5", "latitude", "array"])


def test_a_missing_cell_needs_no_weight():
    a, weights = save("a.h5", np.array([1, np.nan, 4])), save("w.h5", np.array([2, np.nan, 1]))
    assert run("reduce", a, "--weights", weights, "--op", "mean")["mean"] == 2


@pytest.mark.parametrize(
    ("kind", "flags", "most"),
    [
        ("plain", "--op mean,std,max --axis 0 --check sample", 1),
        ("plain", "--op sum --check sample", 1),
        ("plain", "--op median --axis 0 --check sample", 1),
        ("plain", "--op mean --axis 0 --check full", 4),
        ("infinite", "--op mean --axis 0 --check off", 1),
        ("wide", "--op mean --axis 0 --check full --memory 200K", 4),
        ("plain", "--op median --axis 0 --memory 100K", 4),
        ("plain", "--op p90 --memory 100K", 4),
    ],
)
def test_each_chunk_is_decoded_a_bounded_number_of_times(kind, flags, most):
    a = random((8, 150, 200))
    a[0, :, 0] *= np.inf if kind == "infinite" else 1
    a *= 2.0 ** (100 * np.arange(8)[:, None, None]) if kind == "wide" else 1
    _, decodes, _ = effort("reduce", save("a.h5", a, chunks=(1, 150, 200), compression="gzip"), *flags.split())
    assert len(decodes) == 8 and max(decodes) <= most


@pytest.mark.parametrize("flags", ["--axis 0", "--axis 0,1,2", "--by g.h5", "--axis 1,2"])
def test_ranks_share_the_chunks(flags):
    save("a.h5", random((60, 20, 30)), chunks=(1, 20, 30), compression="gzip")
    save("g.h5", (np.arange(60) % 2).reshape(60, 1, 1))
    words = "reduce", "a.h5", "--op", "mean", *flags.split(), "--check", "sample"
    assert effort(*words, ranks=3)[1] == [1] * 60


FLIPPER = r"""
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
long pwrite(int file, const void *data, unsigned long bytes, long at) {
    char copy[56];
    if (bytes == sizeof copy)
        data = memcpy(copy, data, bytes), copy[0] ^= 1;
    return ((long (*)(int, const void *, unsigned long, long))dlsym(RTLD_NEXT, "pwrite"))(file, data, bytes, at);
}
"""


@pytest.mark.parametrize("length", [3, 200_000])
def test_a_sample_reads_the_output_back(length):
    words = "reduce", save("a.h5", random((length, 7), "f4")), "--op", "sum", "--axis", 0, "--check", "sample"
    assert "serial check" in call(*words, env=preloading(FLIPPER), status=5).stderr
