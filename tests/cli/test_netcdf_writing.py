"""Outputs as netCDF's users meet them: in netCDF-C, xarray, CDO and NCO."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import (
    assert_same,
    call,
    load,
    missing,
    need_module,
    need_netcdf,
    preloading,
    random,
    refused,
    run,
    save,
    succeed,
)

FORMATS = ["out.nc", "out.h5"]


@pytest.fixture(autouse=True)
def _netcdf():
    need_netcdf()


def tool(name, *words):
    if not shutil.which(name):
        missing("netcdf", f"needs {name}")
    return succeed(name, *words)


def variable(file, name, dimensions, values, kind="f8", fill=None, **attrs):
    made = file.createVariable(name, kind, dimensions, fill_value=fill)
    made.setncatts(attrs)
    made[...] = values


def climate(name="in.nc", first=0, kind="NETCDF4"):
    """Three months of a 360-day year on a latitude and longitude grid, with a missing cell."""
    values = random((3, 4, 6), "f4", first)
    values[1, 2, 3] = np.nan
    days = 30.0 * np.arange(first, first + 3)
    with need_module("netCDF4").Dataset(name, "w", format=kind) as file:
        for dimension, length in {"time": None, "lat": 4, "lon": 6, "nv": 2}.items():
            file.createDimension(dimension, length)
        file.setncatts({"title": "Wärme", "history": "made", "Conventions": "CF-1.8", "run": np.int16(7)})
        variable(file, "time", "time", days + 15, units="days since 2000-01-01", calendar="360_day", bounds="time_bnds")
        variable(file, "time_bnds", ("time", "nv"), np.stack([days, days + 30], 1))
        variable(file, "lat", "lat", [-60, -20, 20, 60], "f4", units="degrees_north")
        variable(file, "lon", "lon", np.arange(0, 360, 60), "f4", units="degrees_east")
        variable(file, "height", (), 2, units="m", standard_name="height")
        attrs = {
            "units": "K",
            "standard_name": "air_temperature",
            "cell_methods": "time: point",
            "coordinates": "height",
        }
        variable(file, "tas", ("time", "lat", "lon"), np.ma.masked_invalid(values), "f4", -999, **attrs)
    return values


def opened(name):
    return need_module("xarray").load_dataset(name, engine="netcdf4", decode_coords="all")


@pytest.mark.parametrize(("compress", "ranks"), [(0, 3), (3, 2)])
def test_cdo_and_nco_average_edit_and_join(compress, ranks):
    values = np.concatenate([climate("a.nc"), climate("b.nc", 3)]) * 2
    for name in "ab":
        call("mul", f"{name}.nc", 2, "-o", f"{name}2.nc", "--compress", compress, ranks=ranks)
    tool("ncatted", "-a", "note,result,o,c,edited", "a2.nc")
    tool("ncrename", "-v", "result,t", "a2.nc")
    tool("ncrename", "-v", "result,t", "b2.nc")
    tool("cdo", "-s", "mergetime", "b2.nc", "a2.nc", "cdo.nc")
    tool("ncrcat", "a2.nc", "b2.nc", "nco.nc")
    tool("ncrcat", "--rec_apn", "b2.nc", "a2.nc")
    for name in ("cdo.nc", "nco.nc", "a2.nc"):
        assert_same(opened(name).t.values, values)
        assert [date.month for date in opened(name).time.values] == [1, 2, 3, 4, 5, 6]
    assert opened("nco.nc").t.note == "edited"
    tool("cdo", "-s", "timmean", "a2.nc", "cdo-mean.nc")
    tool("ncatted", "-a", "_FillValue,t,m,f,1e20", "a2.nc")  # its arithmetic cannot take NaN as the fill value
    tool("ncra", "a2.nc", "nco-mean.nc")
    for name in ("cdo-mean.nc", "nco-mean.nc"):
        np.testing.assert_allclose(opened(name).t[0], np.nanmean(values, 0), atol=1e-6)
    assert "lonlat" in tool("cdo", "-s", "griddes", "b2.nc")


@pytest.mark.parametrize("output", FORMATS)
def test_what_an_output_keeps(output):
    climate()
    before = opened("in.nc")
    for _ in range(2):
        call("add", "in.nc", 0, "-o", output, "-O")
    after = opened(output)
    assert after.result.equals(before.tas) and after.time_bnds.equals(before.time_bnds)
    assert (after.result.units, after.lat.units, after.height.units) == ("K", "degrees_north", "m")
    assert (after.title, after.run, after.run.dtype) == ("Wärme", 7, "i2")
    assert after.history.split("\n") == [after.result.cgdist_command, "made"]
    call("reduce", "in.nc", "--op", "mean", "--axis", 0, "-o", "mean-" + output)
    mean = opened("mean-" + output)
    assert set(mean.variables) == {"result", "lat", "lon", "height"}
    assert (mean.result.cell_methods, mean.result.standard_name) == ("time: point time: mean", "air_temperature")
    call("mul", "in.nc", "in.nc", "-o", output, "-O")
    assert not {"units", "standard_name"} & set(opened(output).result.attrs)


def test_the_types_of_attributes():
    climate()
    for output in FORMATS:
        call("jacobi", save("u.h5", np.eye(4), {"units": "K"}), "--iters", 1, "-o", output)
        with h5py.File(output) as file:
            attrs = file["result"].attrs
            assert isinstance(attrs["units"], np.bytes_ if output == "out.nc" else str)
            assert isinstance(attrs["stop_reason"], str) and attrs["iterations"].dtype == "i8"
            assert np.isnan(attrs.get("_FillValue", 0)) == (output == "out.nc")
        assert run("reduce", output)["count"] == 16
    with need_module("netCDF4").Dataset("out.nc", "a") as file:
        file["result"][0] = 5
    assert load("out.nc")[0].tolist() == [5] * 4


@pytest.mark.parametrize("output", FORMATS)
@pytest.mark.parametrize("side", [5, 400])
def test_a_projection_with_its_coordinates(output, side):
    """The larger coordinates are not held in memory."""
    lat = random((side, side + 1))
    with need_module("netCDF4").Dataset("in.nc", "w") as file:
        for dimension, length in {"site": 2, "y": side, "x": side + 1, "letters": 4}.items():
            file.createDimension(dimension, length)
        variable(file, "x", "x", np.arange(side + 1), "i2", -1, standard_name="projection_x_coordinate")
        variable(file, "lat", ("y", "x"), lat)
        variable(file, "lon", ("x", "y"), lat.T + 1)
        variable(file, "site", "site", np.array(["Köln", "Bonn"], object), str)
        variable(file, "code", ("site", "letters"), np.array([list("abcd"), list("ef\0\0")], "S1"), "S1")
        variable(file, "crs", (), b"c", "S1", grid_mapping_name="lambert", standard_parallel=[25.0, 60.0])
        variable(file, "t", ("site", "y", "x"), 1, "i4", coordinates="lat lon code crs absent", grid_mapping="crs")
    for _ in range(2):
        call("mul", "in.nc", 1, "-o", output, "-O", ranks=2)
    after = opened(output)
    assert after.result.dims == ("site", "y", "x") and after.result.encoding["grid_mapping"] == "crs"
    assert set(after.variables) == {"result", "site", "code", "x", "lat", "lon", "crs"}
    assert after.crs.standard_parallel.tolist() == [25, 60] and (after.result == 1).all()
    assert (after.lat == lat).all() and (after.lon == lat.T + 1).all()
    assert after.site.values.tolist() == ["Köln", "Bonn"] and after.code.values.tolist() == [b"abcd", b"ef"]
    call("reduce", output, "--op", "sum", "--axis", 2, "-o", "sum-" + output)
    assert set(opened("sum-" + output).variables) == {"result", "site", "code"}


@pytest.mark.parametrize(("shape", "unlimited"), [((7, 301, 203), 0), ((3, 200_003), 0), ((50, 9001), 1)])
def test_records_in_many_chunks_from_all_ranks(shape, unlimited):
    values = random(shape)
    with need_module("netCDF4").Dataset("in.nc", "w") as file:
        for axis, length in enumerate(shape):
            file.createDimension(f"d{axis}", None if axis == unlimited else length)
        file.createVariable("a", "f8", list(file.dimensions), chunksizes=shape)[...] = values
    call("mul", "in.nc", 1, "-o", "out.nc", "--memory", "700K", ranks=3)
    with need_module("netCDF4").Dataset("out.nc") as file:
        assert_same(file["result"][...].data, values)
        assert [d.isunlimited() for d in file.dimensions.values()] == [a == unlimited for a in range(len(shape))]
        assert np.prod(file["result"].chunking()) < values.size


def test_arrays_that_netcdf_did_not_make():
    with h5py.File("a.h5", "w") as file:
        file["a"], file["name"] = random((3, 4), "i8"), np.array([b"one", b"two", b"three"])
        file["a"].attrs.update({"units": "m", "#odd name": 1})
        file["name"].make_scale()
        file["a"].dims[0].attach_scale(file["name"])
    call("matmul", "a.h5", "a.h5", "--trans-b", "-o", "out.nc:/in/a group/name")
    after = need_module("xarray").load_dataarray("out.nc", engine="netcdf4", group="in/a group")
    assert (after == load("a.h5", "a") @ load("a.h5", "a").T).all() and len(set(after.dims)) == 2
    assert all(after[dimension].values.tolist() == ["one", "two", "three"] for dimension in after.dims)
    call("reduce", save("b.h5", [1.0, 2.0]), "--op", "sum", "--axis", 0, "-o", "one.nc")
    assert opened("one.nc").result == 3
    refused("add", "b.h5", 1, "-o", "bad.nc:/#1", says=["#1", ".h5"])


def test_dates_keep_their_calendar_and_differences_are_durations():
    climate()
    call("add", "in.nc:time", 30, "-o", "later.nc")
    assert str(opened("later.nc").result.values[1])[:10] == "2000-03-16"
    call("sub", "later.nc", "in.nc:time", "-o", "gap.nc")
    assert (opened("gap.nc").result == np.timedelta64(30, "D")).all()


@pytest.mark.parametrize("output", FORMATS)
def test_attr(output):
    climate()
    text = 'a "b" = ü\n$(c)'
    call("sub", "in.nc", 273.15, "-o", output, "--attr", "units=F", "--attr", f"note={text}", "--attr", "units=degC")
    assert (opened(output).result.units, opened(output).result.note) == ("degC", text)
    for bad, says in {"units": "NAME=TEXT", "=K": "NAME=TEXT", "scale_factor=2": "cannot set"}.items():
        refused("add", "in.nc", 1, "--attr", bad, says=says)


def test_only_the_coordinates_of_what_is_replaced_may_go_with_it():
    climate()
    call("add", "in.nc", 1, "-o", "out.nc")
    with need_module("netCDF4").Dataset("out.nc", "a") as file:
        file.createDimension("depth", 2)
        variable(file, "depth", "depth", [1, 2])
    refused("add", "in.nc", 1, "-o", "out.nc", "-O", says=["other datasets", "/depth"])


def test_odd_places():
    """A name that netCDF-C would take for a URL or change, and a file system without locks."""
    values = climate()
    folder = Path("[log]file:") / "a\\b#mode=nczarr"
    folder.mkdir(parents=True)
    call("mul", "in.nc", 1, "-o", f"{folder}/out.nc:/result")
    assert_same(load(folder / "out.nc"), values)
    env = preloading("#include <errno.h>\nint flock(int f, int o) { errno = ENOLCK; return -1; }\n")
    call("mul", "in.nc", 1, "-o", "out.nc", env=env)
    assert_same(opened("out.nc").result.values, values)
