"""netCDF inputs mean what netCDF shows."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from labelled import assert_all, assert_refusals, batch
from support import CORPUS, assert_same, call, load, missing, need_netcdf, random, refused, run
from test_netcdf_writing import climate, opened, variable

CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
MORE = CORPUS / "more.tsv"


def new(name, kind="NETCDF4", **dimensions):
    file = need_netcdf().Dataset(name, "w", format=kind)
    for dimension, length in dimensions.items():
        file.createDimension(dimension, length)
    return file


def listed(name):
    return {row["name"]: row for row in run("info", name)["datasets"]}


@pytest.mark.large
@pytest.mark.parametrize("ranks", [1, 3])
def test_corpus(ranks):
    if not MORE.exists():
        missing("corpus", "needs the corpus of public files")
    need_netcdf()
    for row in csv.DictReader(MORE.read_text().splitlines(), delimiter="\t"):
        report = run("reduce", f"{CORPUS / row['file']}:{row['dataset']}", ranks=ranks)
        assert ("x".join(map(str, report["shape"])), report["count"]) == (row["shape"], int(row["count"]))
        assert report["sum"] == pytest.approx(float(row["sum"]), rel=1e-6), row


@pytest.mark.parametrize("kind", CLASSIC)
def test_netcdf3_keeps_its_metadata(kind):
    need_netcdf()
    climate("in.nc", kind=kind)
    call("add", "in.nc", 0, "-o", "out.nc", ranks=2)
    before, after = opened("in.nc"), opened("out.nc")
    assert after.result.equals(before.tas) and after.time_bnds.equals(before.time_bnds)
    assert (after.result.units, after.title, after.run.dtype) == ("K", "Wärme", "i2")
    assert after.encoding["unlimited_dims"] == {"time"}


def test_a_series_of_all_kinds():
    need_netcdf()
    values = np.concatenate([climate(f"{9 - i}.nc", 3 * i, kind) for i, kind in enumerate([*CLASSIC, "NETCDF4"])])
    assert_all([(("copy", "*.nc[time=2000-02..2000-11]"), values[1:11], None)], ranks=2)


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_info_and_the_only_array(kind):
    with new("a.nc", kind, y=2, x=3, letters=4) as file:
        file.coordinates = "area"
        for name in ("lat", "area"):
            variable(file, name, ("y", "x"), 1)
        variable(file, "x", "x", [1, 2, 3])
        variable(file, "code", ("y", "letters"), b"a", "S1")
        variable(file, "crs", "y", 0, "i4")
        variable(file, "t", ("y", "x"), 5, units="K", coordinates="lat", grid_mapping="crs")
    rows = listed("a.nc")
    assert set(rows) == {"/lat", "/area", "/x", "/code", "/crs", "/t"}
    assert (rows["/t"]["dimensions"], rows["/t"]["units"], rows["/x"]["units"]) == (["y", "x"], "K", None)
    assert [name for name, row in rows.items() if row["usable"] and not row["coordinate"]] == ["/t"]
    assert "; (y, x) in K" in call("info", "a.nc:t").stdout
    assert listed("a.nc:t[0]")["a.nc:/t[0]"]["dimensions"] == ["x"]
    assert run("reduce", "a.nc")["sum"] == 30
    assert_refusals([(("copy", "a.nc:y"), "variable"), (("copy", "a.nc:code"), "text")])
    refused("gen", "ones", "--shape", 2, "-o", "a.nc", "-O", says="other datasets")


@pytest.mark.parametrize("columns", [1, 3, 1100, 9000])
def test_records_between_those_of_others(columns):
    """Narrow records are read many at a time, and wide ones singly. The coordinate is too large to be held."""
    rows = 150_000 // columns
    narrow, wide = random((rows, columns), "i2"), random((rows, columns))
    with new("a.nc", CLASSIC[0], time=None, x=columns) as file:
        variable(file, "narrow", ("time", "x"), narrow, "i2")
        variable(file, "time", "time", np.arange(rows))
        variable(file, "wide", ("time", "x"), wide)
    axes = {"time": np.arange(rows)}
    cases = [("a.nc:narrow", narrow.astype("i4")), ("a.nc:wide", wide), ("a.nc:wide[:, -1]", wide[:, -1])]
    batch([("copy", name, f"{i}.h5") for i, (name, _) in enumerate(cases)], ranks=3, memory=1 << 20)
    for i, (_, values) in enumerate(cases):
        assert_same(load(f"{i}.h5"), values)
        assert (load(f"{i}.h5", "time") == axes["time"]).all()


@pytest.mark.parametrize("kind", CLASSIC)
def test_netcdf3_that_is_cut_short_or_damaged(kind):
    need_netcdf()
    climate("whole.nc", kind=kind)
    whole, rng = Path("whole.nc").read_bytes(), np.random.default_rng(0)
    sizes = [*range(4, len(whole), 29), len(whole) - 1]
    for size in sizes:
        Path(f"{size}.nc").write_bytes(whole[:size])
    assert_refusals([(("copy", f"{size}.nc:tas"), "truncated") for size in sizes])
    rounds = int(os.environ.get("CGDIST_FUZZ_ROUNDS", "150"))
    for i in range(rounds):
        damaged = bytearray(whole)
        damaged[rng.integers(4, len(whole) - 400) | 3 * (i % 2)] = rng.choice([0, 1, 2, 7, 127, 255])
        Path(f"d{i}.nc").write_bytes(damaged)
    outcomes = batch([("copy", f"d{i}.nc:tas", f"o{i}.h5") for i in range(rounds)])
    assert {outcome.status for outcome in outcomes} == {0, 2}


def test_netcdf3_written_as_a_stream_and_under_a_name_like_a_url():
    need_netcdf()
    values = climate("in.nc", kind=CLASSIC[0])
    whole = Path("in.nc").read_bytes()
    Path("stream.nc").write_bytes(whole[:4] + b"\xff" * 4 + whole[8:])
    Path("file:/x").mkdir(parents=True)
    shutil.copy("in.nc", "file:/x/a.nc#mode=bytes")
    assert_all([(("copy", name), values, None) for name in ("stream.nc", "file://x/a.nc#mode=bytes")])


def test_variables_named_like_dimensions():
    depth = np.arange(10.0, 16).reshape(2, 3)
    with new("a.nc", time=2, depth=3, x=2) as file:
        variable(file, "depth", ("time", "depth"), depth)
        variable(file, "x", ("x", "depth"), -depth)
    rows = listed("a.nc")
    assert {name: row["dimensions"] for name, row in rows.items()} == {
        "/depth": ["time", "depth"],
        "/x": ["x", "depth"],
    }
    assert_all(
        [(("copy", name), depth, None) for name in ("a.nc:depth", "a.nc")] + [(("copy", "a.nc:x"), -depth, None)]
    )
    with need_netcdf().Dataset("a.nc", "a") as file:
        variable(file, "t", ("time", "depth"), 1, coordinates="depth")
    for _ in range(2):
        call("add", "a.nc", 1, "-o", "out.nc", "-O")
    with need_netcdf().Dataset("out.nc") as file:
        assert file["result"].dimensions == ("time", "depth")
        assert (file[file["result"].coordinates][...] == depth).all()


def test_variables_that_are_short_of_records():
    with new("a.nc", time=None, x=2) as file:
        variable(file, "time", "time", [0, 1, 2])
        group = file.createGroup("g")
        group.createVariable("long", "f8", ("time", "x"))[:4] = 1
        file.createVariable("byte", "i1", ("time", "x"))[:1] = 2
        file.createVariable("none", "f4", ("time", "x"))
        file.createVariable("zipped", "i2", ("x", "time"), zlib=True, fill_value=-1, chunksizes=(2, 3))[:, :2] = 3
    lacking = np.full((4, 2), np.nan)
    cases = {
        "byte": np.where(np.arange(4)[:, None] < 1, 2, lacking),
        "none": lacking.astype("f4"),
        "zipped": np.where(np.arange(4) < 2, 3, lacking.T),
        "time": [0, 1, 2, np.nan],
    }
    assert_all([(("copy", f"a.nc:{name}"), values, None) for name, values in cases.items()], ranks=3)
    call("add", "a.nc:g/long", "a.nc:byte", "-o", "out.nc")
    with need_netcdf().Dataset("out.nc") as file:
        assert file["time"][:].tolist() == [0, 1, 2, None] and file["result"][:].sum() == 6
    assert run("reduce", "a.nc:zipped", "--raw")["sum"] == 8
