"""Parts of arrays, by index against NumPy, by coordinate against xarray, and by date against cftime."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from labelled import assert_all, assert_holds, assert_refusals, batch, write
from support import assert_same, call, load, need_module, random, refused, result, run, save
from test_effort import effort

CALENDARS = ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day"]
LAT, LON = np.linspace(-90, 90, 7), np.arange(0, 360, 30.0)


def any_index(rng, length):
    """Gives an index or a slice, and its text."""
    if rng.random() < 0.25:
        index = int(rng.integers(-length, length))
        return index, str(index)
    step = None if rng.random() < 0.4 else int(rng.choice([-7, -3, -2, -1, -1, 1, 2, 2, 3, 5, 40]))
    ends = sorted(rng.integers(-1, length + 3, 2).tolist(), reverse=(step or 1) < 0)
    ends = [None if rng.random() < 0.4 else end - length * (rng.random() < 0.3) for end in ends]
    return slice(*ends, step), ":".join("" if part is None else str(part) for part in (*ends, step))


@pytest.mark.parametrize(
    ("ranks", "device", "memory"), [(1, "cpu", 0), (2, "gpu", 0), (3, "cpu", 4096), (4, "gpu", 8192), (5, "cpu", 0)]
)
def test_indices_are_pythons(ranks, device, memory):
    rng, cases = np.random.default_rng(ranks), []
    for file in range(12 if ranks == 1 else 4):
        shape = tuple(rng.integers(1, 14, file % 4 + 1).tolist())
        values = random(shape, rng.choice(["f4", "f8", "i4", "i8"]), file)
        axes = {"abcd"[i]: 100.5 + np.arange(length) for i, length in enumerate(shape)}
        chunks = tuple(int(rng.integers(1, length + 1)) for length in shape) if rng.random() < 0.6 else None
        name = write(f"{file}.h5", values, chunks=chunks, **axes)
        for _ in range(20 if ranks == 1 else 8):
            keys, texts = zip(*(any_index(rng, length) for length in shape), strict=True)
            placed = int(rng.integers(len(shape) + 1))
            named = rng.permutation([f"{axis}={text}" for axis, text in zip(axes, texts, strict=True)][placed:])
            left = {a: points[key] for (a, points), key in zip(axes.items(), keys, strict=True) if type(key) is slice}
            job = ("copy", f"{name}:t[{', '.join([*texts[:placed], *named])}]")
            cases.append((("held", *job) if rng.random() < 0.3 else job, values[keys], left))
    assert_all(cases, ranks=ranks, device=device, memory=memory)


def test_selections_that_take_many_blocks():
    values = random((40, 150, 170), "f4")
    np.save("fortran.npy", np.asfortranarray(values))
    names = [save("plain.h5", values), save("chunked.h5", values, chunks=(7, 64, 50)), "fortran.npy"]
    keys = {"::-1, ::-1, ::-1": np.s_[::-1, ::-1, ::-1], "1::3, 5:-5, ::2": np.s_[1::3, 5:-5, ::2]}
    keys |= {"..., 9": np.s_[..., 9], "::-9, ::70, 3::60": np.s_[::-9, ::70, 3::60], "3:][::2, 1": np.s_[3::2, 1]}
    assert_all([(("copy", f"{name}[{text}]"), values[key], {}) for name in names for text, key in keys.items()])


def test_ranges_of_values_are_xarrays():
    xarray, rng, cases = need_module("xarray"), np.random.default_rng(0), []
    for file in range(6):
        tenths = np.sort(rng.choice(np.arange(-40, 40), 15, replace=False))[:: 1 if file % 2 else -1]
        kind = ["f4", "f8", "i2"][file % 3]
        points = (tenths if kind == "i2" else tenths / 10).astype(kind)
        whole = xarray.DataArray(random((3, 15), seed=file), dims=("y", "x"), coords={"x": tenths})
        name = write(f"{file}.h5", whole.values, y=[0, 1, 2], x=points)
        for _ in range(12):
            ends = [int(rng.choice(tenths) + rng.integers(2)) for _ in range(2)]
            part = whole.sel(x=slice(*sorted(ends, reverse=not file % 2)))
            text = "..".join(str(end if kind == "i2" else end / 10) for end in ends)
            axes = {"y": [0, 1, 2], "x": points[np.isin(tenths, part.x)]}
            cases.append((("copy", f"{name}[x={text}]"), part.values, axes))
    assert_all(cases, ranks=2)


def test_a_packed_coordinate_is_found_by_its_unpacked_values():
    write("a.h5", np.arange(9.0), about={"x": {"scale_factor": np.float32(0.1)}}, x=np.arange(9, dtype="i2"))
    expected = {"0.3..0.7": np.arange(3.0, 8), "0.34..0.66": np.arange(4.0, 7)}
    assert_all([(("copy", f"a.h5[x={text}]"), values, None) for text, values in expected.items()])


def test_longitudes_run_eastward_and_wrap():
    rng, cases = np.random.default_rng(1), []
    for file, lon in enumerate([LON, LON - 180, LON[::-1], np.append(LON, 360), LON[2:7], (LON + 0.1).astype("f4")]):
        values = np.cos(np.radians(lon % 360)) + lon % 360
        name = write(f"{file}.h5", values, lon=lon)
        for west, east in [(-20, 40), (0, 360), (-180, 180), (350, 10), *rng.integers(-24, 25, (8, 2)) * 15]:
            span = east - west if east >= west else (east - west) % 360
            eastward, first = np.unique((lon.astype("f8") - west) % 360, return_index=True)
            chosen = first[eastward <= span][:: -1 if file == 2 else 1]
            points = lon[chosen] - 360 * np.floor((lon[chosen].astype("f8") - west) / 360)
            cases.append((("copy", f"{name}[lon={west}..{east}]"), values[chosen], {"lon": points.astype(lon.dtype)}))
    assert_all(cases)


@pytest.mark.parametrize("ranks", [1, 3])
def test_dates_cover_their_periods_in_every_calendar(ranks):
    cftime, rng, cases = need_module("cftime"), np.random.default_rng(ranks), []
    for calendar in CALENDARS:
        units = f"{rng.choice(['hours', 'days'])} since {rng.choice(['1582-01-01', '1899-06-03 06:00', '1999-12-01'])}"
        times = np.cumsum(rng.integers(1, 60, 200)) / 4 * (24 if units.startswith("hours") else 1)
        stamps = [date.isoformat() for date in cftime.num2date(times, units, calendar)]
        about = {"time": {"units": units, "calendar": calendar}}
        name = write(f"{calendar}.h5", np.arange(200.0), about=about, time=times)
        for _ in range(15 if ranks == 1 else 3):
            first, last = (stamps[i][: rng.choice([4, 7, 10, 13, 16])] for i in np.sort(rng.integers(0, 200, 2)))
            chosen = np.flatnonzero([first <= stamp and stamp[: len(last)] <= last for stamp in stamps])
            cases.append((("copy", f"{name}[time={first}..{last}]"), chosen * 1.0, {"time": times[chosen]}))
    assert_all(cases, ranks=ranks)


def globe(name="a.h5"):
    values = random((4, 7, 12))
    write(name, values, about={"time": {"calendar": "noleap"}}, time=[0, 31, 59, 90], lat=LAT, lon=LON)
    return values


def test_bad_selections_name_the_input_and_the_remedy():
    globe()
    save("bare.h5", np.ones((3, 4)))
    says = {
        "a.h5[lat=91..95]": ("a.h5", "selects nothing", "from -90 to 90"),
        "a.h5[time=1990..1991]": ("selects nothing", "from 2000-01-01", "to 2000-04-01"),
        "a.h5[lat=35:70]": ("selects nothing", "DIM=X..Y"),
        "a.h5[4]": ("time has 4 entries",),
        "a.h5[time=2000-02-29..2000-03]": ("'2000-02-29'", "noleap"),
        "a.h5[time=2000-13..2001]": ("'2000-13'", "no date"),
        "a.h5[height=0]": ("no dimension named 'height'", "(time, lat, lon)"),
        "a.h5[lat=35.5]": ("whole number", "lat=35.5..70"),
        "a.h5[lat=north..5]": ("'north'",),
        "a.h5[0, 0, 0, 0]": ("more indices",),
        "a.h5[0, time=1]": ("time twice",),
        "a.h5[::0]": ("step cannot be 0",),
        "a.h5[10..20]": ("needs its dimension",),
        "a.h5[]": ("cannot read",),
        "a.h5[0,": ("quote",),
        "a.h5:t[0,": ("quote",),
        "a.h5:u[0]": ("a.h5:/u", "no such dataset"),
        "absent.h5[0]": ("absent.h5",),
        "bare.h5[0=1..2]": ("no numeric coordinate", "by index"),
        "a.h5" + "[:]" * 9: ("more than 8",),
    }
    assert_refusals([(("copy", name), *words) for name, words in says.items()], ranks=2)


def test_an_index_that_is_also_a_value_gets_a_warning():
    write("a.h5", np.arange(4.0), level=[3, 2, 1, 0])
    write("b.h5", np.arange(4.0), level=[0, 1, 2, 3])
    jobs = [("copy", name, f"{i}.h5") for i, name in enumerate(["a.h5[level=1]", "a.h5[1]", "b.h5[level=1]"])]
    warned, placed, agreeing = batch(jobs)
    assert "warning: level=1 is an index" in warned.said
    assert "level=1..1" in warned.said
    assert (placed.said, agreeing.said, load("0.h5")) == ("", "", 1)


def test_what_exists_under_the_name_wins():
    save("a.h5", np.arange(3.0))
    save("a.h5[0]", np.ones(2))
    save("b*.h5", np.zeros(2))
    save("bb.h5", np.ones(2))
    with h5py.File("c.h5", "w") as file:
        file["t"], file["t[0]"] = np.arange(3.0), np.full(2, 7.0)
    expected = {"a.h5[0]": [1, 1], "a.h5[1]": 1, "a.h5[0][0]": 1, "b*.h5": [0, 0], "c.h5:t[0]": [7, 7], "c.h5:t[2]": 2}
    assert_all([(("copy", name), np.array(values, "f8"), {}) for name, values in expected.items()])


def test_only_the_selected_values_need_to_fit_the_type():
    save("a.h5", np.array([1, 0.5, 2, np.nan, 3]))
    assert_same(result("add", "a.h5[::2]", 0, "--dtype", "i32"), np.array([1, 2, 3], "i4"))


def test_every_command_takes_a_selection():
    values = globe()
    plane = values[1, ::-1, 2:9]
    name, saved = "a.h5:t[time=1, lat=::-1, lon=60..240]", save("plane.h5", plane)
    for words in [("matmul", "?", "?"), ("solve", "?"), ("jacobi", 0, "--rhs", "?", "--iters", 3)]:
        expected = result(*(saved if word == "?" else word for word in words))
        assert_same(result(*(name if word == "?" else word for word in words), strict=True), expected)
    assert run("diff", name, saved)["differing"] == 0
    assert run("reduce", name)["max"] == plane.max()
    assert run("info", name)["datasets"][0]["shape"] == [7, 7]
    call("mul", name, 1)
    assert_holds("a.mul.h5", plane, lat=LAT[::-1], lon=LON[2:9])


def test_a_view_protects_its_file():
    globe()
    Path("link.h5").symlink_to("a.h5")
    refused("add", "link.h5[0]", 1, "-o", "a.h5:/t", "-O", says=["a.h5", "input"])


def test_a_small_selection_of_a_huge_file_costs_only_its_chunks():
    values = random((4, 200, 200), "f4")
    with h5py.File("huge.h5", "w") as file:
        data = file.create_dataset("t", (100000, 400, 400), "f4", chunks=(1, 50, 50), compression="gzip")
        data[70000:70004, :200, :200] = values
    for text, key, chunks in [
        ("70001, 60:90, 40:60", np.s_[1, 60:90, 40:60], 2),
        ("70003:69999:-3, 10:200:150, 199:0:-198", np.s_[::-3, 10::150, :0:-198], 8),
    ]:
        _, decodes, _ = effort("mul", f"huge.h5[{text}]", 1, "-o", "out.h5", "-O", "--check", "off")
        assert decodes == [1] * chunks
        assert_same(load("out.h5"), values[key])
