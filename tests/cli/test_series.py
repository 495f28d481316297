"""Several files as one array."""

import os
import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from labelled import assert_all, assert_holds, assert_refusals, read, write
from support import assert_same, call, load, need_module, random, refused, result, run, save, tifffile_module
from test_effort import effort
from test_selections import CALENDARS, LAT, LON, any_index


@pytest.mark.parametrize(
    ("ranks", "device", "memory"), [(1, "cpu", 0), (2, "gpu", 8192), (3, "cpu", 4096), (4, "cpu", 0), (5, "gpu", 0)]
)
def test_a_series_is_its_files_in_the_order_of_their_dates(ranks, device, memory):
    """Each file has units, a layout and an order of axes and points of its own."""
    cftime, rng, cases = need_module("cftime"), np.random.default_rng(ranks), []
    for calendar in CALENDARS if ranks == 1 else CALENDARS[ranks : ranks + 1]:
        days, first = np.cumsum(rng.integers(1, 200, 40)) / 4, "days since 1999-12-01"
        values, dates = random((40, 7, 12), "f4"), cftime.num2date(days, first, calendar)
        for name, steps in zip(rng.permutation(7), np.split(np.arange(40), [1, 7, 8, 20, 22, 31]), strict=True):
            units = f"hours since {rng.integers(1500, 2100)}-03-01" if steps[0] else first
            lat = np.arange(7)[:: rng.choice([1, -1]) if steps[0] else 1]
            lon = np.roll(np.arange(12), rng.integers(12) if steps[0] else 0)
            axes = [("time", cftime.date2num(dates[steps], units, calendar)), ("lat", LAT[lat]), ("lon", LON[lon])]
            order = rng.permutation(3) if steps[0] else np.arange(3)
            part, about = values[np.ix_(steps, lat, lon)].transpose(order), {"units": units, "calendar": calendar}
            chunks = tuple(int(rng.integers(1, length + 1)) for length in part.shape) if name % 2 else None
            write(f"{calendar}_{name}.h5", part, about={"time": about}, chunks=chunks, **dict(axes[i] for i in order))
        cases.append((("copy", f"{calendar}_*.h5:t"), values, {"time": days, "lat": LAT, "lon": LON}))
        for _ in range(4):
            keys, texts = zip(*(any_index(rng, length) for length in values.shape), strict=True)
            cases.append((("copy", f"{calendar}_?.h5[{','.join(texts)}]"), values[keys], None))
    assert_all(cases, ranks=ranks, device=device, memory=memory)


def test_which_axis_is_joined_and_in_what_order():
    a = random((12, 4))
    for i, name in enumerate([2, 10, 11]):
        rows = slice(4 * i, 4 * i + 4)
        save(f"bare{name}.h5", a[rows])
        np.save(f"array{name}.npy", a[rows])
        save(f"scalar0{name}.h5", a[i, 0])
        write(f"record{name}.h5", a[rows].T, unlimited="n", x=np.arange(4), n=np.arange(12)[rows])
        write(f"falling{20 - name}.h5", a[rows], depth=-np.arange(12)[rows], x=np.arange(4))
    cases = {
        "bare*.h5": (a, {}),
        "bare1[0-1].h5:a": (a[4:], {}),
        "bare2*.h5": (a[:4], {}),
        "array*": (a, {}),
        "scalar*.h5:a": (a[:3, 0], {}),
        "record*.h5": (a.T, {"x": np.arange(4), "n": np.arange(12)}),
        "falling*.h5": (a, {"depth": -np.arange(12), "x": np.arange(4)}),
        "bare{run}.h5": (a.reshape(3, 4, 4), {"run": [2, 10, 11]}),
        "bare{run}.h5[run=10..11, 1=0]": (a[4::4], {"run": [10, 11]}),
    }
    assert_all([(("copy", name), *expected) for name, expected in cases.items()], ranks=2)


def test_members_in_folders_are_joined_and_then_stacked():
    a = random((2, 6, 3))
    for member, name in enumerate(["r2i1", "r10i1"]):
        Path(name).mkdir()
        for steps in ([0, 1], [2, 3, 4, 5]):
            write(f"{name}/t_{name}_{steps[0]}.h5", a[member, steps], time=np.add(steps, member), x=[1, 2, 3])
    assert_all([(("copy", "{member}/t_{member}_*.h5[member=::-1]"), a[::-1], None)])


def test_single_images_are_stacked_and_stacks_are_joined():
    tifffile, a = tifffile_module(), random((12, 5, 6), "u2")
    for i in range(12):
        tifffile.imwrite(f"page{i}.tif", a[i])
    for i in range(2):
        tifffile.imwrite(f"stack{i}.tif", a[6 * i : 6 * i + 6])
    assert_all([(("copy", name), a.astype("i4"), {}) for name in ["page*.tif", "stack*.tif"]])


def test_each_file_is_decoded_by_its_own_attributes():
    write("a0.h5", np.array([1, -9], "i2"), {"scale_factor": 0.5, "_FillValue": np.int16(-9)}, time=[0, 1])
    write("a1.h5", np.array([1, -9], "i2"), {"scale_factor": 2.0, "add_offset": 1.0}, time=[2, 3])
    write("a2.h5", np.array([0.25], "f4"), time=[3.5])
    call("mul", "a*.h5", 1, "-o", "out.h5")
    assert_holds("out.h5", np.array([0.5, np.nan, 3, -17, 0.25]), time=[0, 1, 2, 3, 3.5])


def test_netcdf_files_give_what_xarray_gives():
    netcdf, xarray = need_module("netCDF4"), need_module("xarray")
    for year in (2000, 2001, 2002):
        with netcdf.Dataset(f"tas_{year}.nc", "w") as file:
            for name, length in [("time", None), ("x", 3), ("nv", 2)]:
                file.createDimension(name, length)
            time = file.createVariable("time", "f8", ("time",))
            time.setncatts({"units": f"days since {year}-01-01", "calendar": "noleap", "bounds": "time_bnds"})
            time[:] = 15 + 30 * np.arange(12)
            file.createVariable("time_bnds", "f8", ("time", "nv"))[:] = time[:][:, None] + [-15, 15]
            tas = file.createVariable("tas", "i4", ("time", "x"))
            tas[:] = random((12, 3), "i4", year)
            tas[-1] = np.ma.masked if year == 2002 else 0
    expected = xarray.concat([xarray.load_dataset(name) for name in sorted(Path().glob("tas_*"))], "time")
    call("mul", "tas_*.nc:tas[time=2000-06..2002-03]", 1, "-o", "out.nc")
    actual, expected = xarray.load_dataset("out.nc"), expected.sel(time=slice("2000-06", "2002-03"))
    assert_same(actual.result.values, expected.tas.values)
    assert (actual.time.values == expected.time.values).all()
    assert (actual.time_bnds.values == expected.time_bnds.values).all()
    assert run("reduce", "tas_*.nc")["missing"] == 3  # the default fill, in the last file alone


def test_files_that_do_not_belong_together_are_named():
    def second(kind, length=7, attrs=None, about=None, **axes):
        write(f"{kind}1.h5", np.ones((2, 7)), time=[0, 1], lat=LAT)
        write(f"{kind}2.h5", np.ones((2, length)), attrs, about, **{"time": [2, 3], "lat": LAT, **axes})
        return ("copy", f"{kind}*.h5:t"), f"{kind}1.h5", f"{kind}2.h5"

    cases = [
        (*second("overlap", time=[1, 2]), "overlap in time", "2000-01-02", "{name}"),
        (*second("turned", time=[3, 2]), "falls"),
        (*second("calendar", about={"time": {"calendar": "360_day"}}), "calendars differ", "360_day"),
        (*second("units", attrs={"units": "K"}), "units", "none and K"),
        (*second("clock", about={"time": {"units": "s"}}), "units of time"),
        (*second("grid", lat=LAT + 1), "different points", "-90 against -89", "--align position"),
        (*second("shuffled", lat=np.roll(LAT, 1)), "another order"),
        (*second("short", 1, lat=[0]), "2x7", "2x1"),
        (second("broken")[0], "broken2.h5"),
        (second("lacking")[0], "lacking2.h5", "no such dataset"),
        (("copy", "labels?.h5"), "labels1.h5", "labels2.h5", "overlap in city"),
        (("copy", "none*.h5:t"), "none*.h5", "matches"),
        (("copy", "grid{1,2}.h5"), "braces hold the name"),
        (("copy", "~/none*.h5"), "$HOME"),
        (("copy", "grid1.h5[lat=[0,2]]"), "no lists"),
        (("copy", "{a}rid{b}.h5"), "two names"),
        (("copy", "grid{lat}.h5"), "has a dimension lat already"),
    ]
    for i in (1, 2):
        write(f"labels{i}.h5", np.ones(2), city=np.array([b"Oslo", b"Lima"]))
    os.truncate("broken2.h5", 900)
    save("lacking2.h5", [1])
    assert_refusals(cases, ranks=2)
    call("mul", "grid*.h5", 1, "--align", "position", "-o", "out.h5")
    np.testing.assert_array_equal(read("out.h5")[1]["lat"], LAT)


def test_a_series_protects_every_file_and_feeds_every_command():
    a = random((8, 8))
    for i in range(8):
        save(f"a{i}.h5", a[i : i + 1], dataset="result")
    save("whole.h5", a)
    refused("add", "a?.h5[0]", 1, "-o", "a6.h5", "-O", says=["a6.h5", "never replaced"])
    for words in [("matmul", "?", "?"), ("solve", "?")]:
        expected = result(*(word.replace("?", "whole.h5") for word in words))
        assert_same(result(*(word.replace("?", "a?.h5") for word in words), strict=True, ranks=2), expected)
    assert run("plot", "a?.h5")["range"] == [a.min(), a.max()]


def test_an_earlier_result_among_the_files_gets_a_warning():
    for i in range(2):
        save(f"a{i}.h5", np.ones(3))
    assert call("add", "a*.h5", 1).stderr == ""
    assert "a0.add.h5:/result" in call("reduce", "a*.h5").stderr


@pytest.mark.parametrize("pattern", ["?_?.h5", "{run}_?.h5"])
def test_chunks_that_keep_coming_back_are_spilled_though_their_files_are_closed(pattern):
    a = random((6, 3, 2, 20, 50), "f4")
    for run_, part in np.ndindex(6, 3):
        save(f"{run_}_{part}.h5", a[run_, part].astype("f8" if part else "f4"), chunks=(1, 20, 50), compression="gzip")
    words = "reduce", pattern, "--op", "median", "--axis", 0, "-o", "out.h5", "--memory", "16K"
    report, decodes, _ = effort(*words)
    assert report["plan"]["steps"] > 8
    assert (len(decodes), max(decodes) <= 4) == (36, True)
    joined = a.astype("f8").reshape((6, 6, 20, 50) if "{" in pattern else (36, 20, 50))
    np.testing.assert_allclose(load("out.h5"), np.median(joined, 0), rtol=1e-14)


def test_files_of_one_chunk_are_decoded_side_by_side():
    a = random((11, 30, 40), "f4")
    for i in range(11):
        save(f"a{i}.h5", a[i], chunks=(30, 40), compression=None if i == 5 else "gzip")
    assert_same(result("mul", "a{run}.h5[:, 1:]", 1), a[:, 1:])
    with h5py.File("a8.h5") as file, Path("a8.h5").open("r+b") as stored:
        os.pwrite(stored.fileno(), b"damage", file["a"].id.get_chunk_info(0).byte_offset + 100)
    refused("mul", "a{run}.h5", 1, says=["a8.h5", "damaged"])


@pytest.mark.large
def test_ten_thousand_files_need_few_descriptors():
    write("model.h5", np.ones((1, 7)), time=[0.0], lat=LAT)
    with h5py.File("model.h5") as file:
        places = [file[name].id.get_offset() for name in ("t", "time")]
    for i in range(10000):
        with Path(shutil.copyfile("model.h5", f"step{i:05}.h5")).open("r+b") as file:
            for place in places:
                os.pwrite(file.fileno(), np.float64(i).tobytes(), place)
    call(
        "mul",
        "step*.h5:t",
        1,
        "-o",
        "all.h5",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    assert_holds("all.h5", np.c_[np.arange(10000), np.ones((10000, 6))], time=np.arange(10000), lat=LAT)
