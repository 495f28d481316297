"""Pictures: heat maps and lines, with and without coordinates."""

import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from labelled import write
from support import call, random, refused, run, save

LAT, LON = np.linspace(-60, 60, 5), np.arange(0, 360, 12.0)


def pixels(name):
    """Decodes an 8-bit RGB PNG."""
    data, at, packed = Path(name).read_bytes(), 8, b""
    width = int.from_bytes(data[16:20], "big")
    while at < len(data):
        length = int.from_bytes(data[at : at + 4], "big")
        packed += data[at + 8 : at + 8 + length] if data[at + 4 : at + 8] == b"IDAT" else b""
        at += length + 12
    lines, above = [], [0] * (3 * width + 3)
    for kind, *stored in np.frombuffer(zlib.decompress(packed), "u1").reshape(-1, 3 * width + 1).tolist():
        line = [0, 0, 0]
        for i, byte in enumerate(stored):
            a, b, c = line[i], above[i + 3], above[i]
            guess = (
                min((a, b, c), key=lambda x, p=a + b - c: abs(p - x)) if kind == 4 else (0, a, b, (a + b) // 2)[kind]
            )
            line.append((byte + guess) % 256)
        lines.append((above := line)[3:])
    return np.array(lines).reshape(-1, width, 3)


def test_a_plot_is_lighter_where_values_are_higher_and_marks_missing_cells():
    a = np.tile(np.linspace(0, 1, 2000), (300, 1))
    a[200:] = np.nan
    report = run("plot", save("a.h5", a))
    picture = pixels("a.plot.png")
    assert picture.shape == (report["height"], report["width"], 3) and report["range"] == pytest.approx(
        [0, 1], abs=1e-3
    )
    lightness = picture[50, 70:690:40] @ [0.2126, 0.7152, 0.0722]
    assert (np.diff(lightness) > 0).all()
    missing = picture[120, 70:690]
    assert (missing == missing[:, :1]).all() and len(np.unique(missing)) == 2
    call("plot", "a.h5", "-o", "b.png", "--memory", "3K", ranks=3)
    assert Path("b.png").read_bytes() == Path("a.plot.png").read_bytes()


def test_a_plot_takes_the_slice_that_is_asked_for():
    a = random((1, 5, 6, 7))
    save("a.h5", a)
    for flags, plane in [([], a[0, 2]), (["--slice", "3=6"], a[0, :, :, 6])]:
        assert run("plot", "a.h5", "-O", *flags, ranks=2)["range"] == [plane.min(), plane.max()]
    refused("plot", "a.h5", "--slice", "1=5", says="outside")
    refused("plot", "a.h5", "--range", "1,0", says="--range")
    refused("plot", save("b.h5", np.ones((2, 2, 2, 2))), says=["b.h5", "2x2x2x2", "select a part"])


def drawn(name, *flags, **where):
    call("plot", name, "-Oo", "out.png", *flags, **where)
    return Path("out.png").read_bytes()


def framed(name, *flags):
    """Gives the pixels within the frame, and the places of the ticks along its bottom, from 0 to 1."""
    drawn(name, *flags)
    picture = pixels("out.png")
    black = picture.sum(2) == 0
    top, bottom = np.flatnonzero(black.sum(1) > 640)[[0, -1]]
    left = np.flatnonzero(np.convolve(black[top], np.ones(642), "valid") == 642)[-1]
    inside = picture[top + 1 : bottom, left + 1 : left + 641]
    return inside, np.flatnonzero(black[bottom + 2, left + 1 : left + 641]) / 639


def test_north_is_up_however_the_map_is_stored():
    a = LAT[:, None] + LON / 100
    inside, ticks = framed(write("a.h5", a, lat=LAT, lon=LON))
    assert (np.diff(inside[5::21, 300] @ [0.2126, 0.7152, 0.0722]) < 0).all()
    assert ticks == pytest.approx((np.arange(0, 360, 60) + 6) / 360, abs=0.002)
    expected = drawn("a.h5")
    assert drawn(write("b.h5", a[::-1], lat=LAT[::-1], lon=LON), "--memory", "3K", ranks=2) == expected
    assert drawn(write("c.h5", a.T, lon=LON, lat=LAT)) == expected


def test_a_projected_or_curvilinear_grid_is_turned_and_an_image_is_not():
    a, axes = LAT[:, None] + LON / 100, {"y": LAT + 100, "x": LON}
    write("projected.h5", a, about={"y": {"standard_name": "projection_y_coordinate"}}, **axes)
    with h5py.File(write("curved.h5", a, {"coordinates": "nav_lat"}, **axes), "a") as file:
        file.create_dataset("nav_lat", data=a).attrs["units"] = "degrees_north"
        for place, axis in enumerate(axes):
            file["nav_lat"].dims[place].attach_scale(file[axis])
    for name, turned in [("projected.h5", True), ("curved.h5:t", True), (write("image.h5", a, **axes), False)]:
        inside, _ = framed(name)
        assert (inside[0, 0].sum() > inside[-1, 0].sum()) == turned, name


def test_the_indices_of_a_flipped_map_count_down():
    def labels(order):
        with h5py.File(save("a.h5", np.ones((15, 30)), {"coordinates": "lat"}), "a") as file:
            file["lat"] = np.tile(np.arange(15.0)[::order, None], 30)
        drawn("a.h5:a")
        margin = pixels("out.png")[38:358, :44]
        return margin[:14].tolist(), margin[-14:].tolist()

    top, bottom = labels(-1)
    assert top != bottom
    assert labels(1) == (bottom, top)


def test_the_title_has_the_name_and_the_place_of_the_slice():
    a, axes = np.tile(random((5, 30)), (2, 1, 1)), {"time": [0, 31], "lat": LAT, "lon": LON}
    write("a.h5", a, {"long_name": "snow"}, **axes)
    write("b.h5", a, {"long_name": "é" * 200, "units": "°C"}, **axes)
    last = drawn("a.h5", "--slice", "time=-1")
    assert last == drawn("a.h5[1]")
    assert len({last, drawn("a.h5[0]"), drawn("b.h5[1]")}) == 3
    refused("plot", "a.h5", "--slice", "depth=0", says=["'depth'", "(time, lat, lon)"])


def test_a_line_keeps_its_spikes_and_its_gaps():
    a = np.zeros(64000)
    a[16050], a[32000:48000] = 1, np.nan
    assert run("plot", save("a.h5", a))["range"] == [0, 1]
    line = (framed("a.h5")[0] != 255).any(2)
    assert np.flatnonzero(line[0]) == pytest.approx([160, 161], abs=1)
    assert line[-1, :318].all() and line[-1, 482:-1].all() and not line[:, 322:477].any()
    assert drawn("a.h5", "--memory", "3K", ranks=3) == Path("a.plot.png").read_bytes()
    assert not (framed("a.h5", "--range", "2,3")[0] != 255).any()


def test_a_line_lies_along_its_coordinate_with_ticks_at_round_dates():
    days = np.array([0, 10, 20, 1000, 1080])
    inside, ticks = framed(write("a.h5", days * 1.0, about={"time": {"calendar": "360_day"}}, time=days))
    rows, columns = np.nonzero((inside != 255).any(2))
    assert np.abs(columns / 639 - (1 - rows / 359)).max() < 0.01
    assert ticks == pytest.approx([0, 1 / 3, 2 / 3, 1], abs=0.002)


@pytest.mark.parametrize("points", [[5, 5, 5], [1, np.nan, 3], [3, 1, 2], [-1e308, 0, 1e308], [0, 5e-324, 1e-323]])
@pytest.mark.parametrize("axis", ["x", "time"])
def test_odd_coordinates_and_values_are_drawn(points, axis):
    report = run("plot", write("a.h5", np.array(points, "f8"), **{axis: np.array(points, "f8")}))
    assert report["range"] == [np.nanmin(points), np.nanmax(points)]


def test_a_name_that_promises_another_format_gets_a_warning():
    save("a.h5", random((4, 5)))
    assert "a.pdf will be a PNG" in call("plot", "a.h5", "-o", "a.pdf").stderr
    assert call("plot", "a.h5", "-o", "a.png").stderr == ""
