"""Inputs that meet by the names of their axes, by NumPy's rule and by their coordinates."""

import numpy as np
import pytest
from labelled import assert_all, assert_holds, assert_refusals, batch, write
from support import assert_same, call, need_module, random, result, run, save
from test_selections import LAT, LON

GRID = {"time": np.arange(3.0), "lev": np.array([850.0, 500, 200]), "lat": LAT, "lon": LON}


@pytest.mark.parametrize(
    ("ranks", "device", "memory"), [(1, "cpu", 0), (2, "cpu", 8192), (3, "gpu", 0), (4, "cpu", 0), (5, "gpu", 16384)]
)
def test_names_and_points_meet_as_in_xarray_and_bare_shapes_as_in_numpy(ranks, device, memory):
    xarray, rng, cases = need_module("xarray"), np.random.default_rng(ranks), []
    for i in range(25 if ranks == 1 else 6):
        dims = rng.permutation(list(GRID))[: rng.integers(1, 5)].tolist()
        pair = []
        for own in dims, rng.permutation(dims)[: rng.integers(1, len(dims) + 1)].tolist():
            axes = {dim: np.roll(GRID[dim], rng.integers(12) * (dim == "lon"))[:: rng.choice([1, -1])] for dim in own}
            values = random([len(points) for points in axes.values()], seed=2 * i + len(pair))
            stored = {dim: points.astype(rng.choice(["f4", "f8"])) for dim, points in axes.items()}
            pair.append((write(f"{i}_{len(pair)}.h5", values, **stored), xarray.DataArray(values, axes, own)))
        (first, a), (second, b) = pair[:: rng.choice([1, -1])]
        lead = a if a.ndim >= b.ndim else b
        expected = (a.reindex_like(lead) - b.reindex_like(lead)).transpose(*lead.dims)
        cases.append((("sub", first, second), expected.values, {dim: lead[dim].values for dim in lead.dims}))
        shape = rng.integers(2, 9, rng.integers(1, 5))
        a, b = (random(np.where(rng.random(len(shape)) < 0.3, 1, shape)[cut:], seed=cut) for cut in rng.permutation(2))
        if a.ndim and b.ndim:
            cases.append((("sub", save(f"{i}_a.h5", a), save(f"{i}_b.h5", b)), a - b, {}))
    assert_all(
        [(("held", *job) if i % 4 == 3 else job, *rest) for i, (job, *rest) in enumerate(cases)],
        ranks=ranks,
        device=device,
        memory=memory,
    )


def test_what_is_said_of_the_points():
    a, lat = random((7, 12)), LAT + 0.1
    write("a.h5", a, lat=lat, lon=LON)
    write("early.h5", a, time=np.arange(7), lon=LON)
    others = {
        write("rounded.h5", a, lat=lat.astype("f4"), lon=LON): "",
        write("renamed.h5", a, y=lat, x=LON): "",
        write("flipped.h5", a[::-1], lat=lat[::-1], lon=LON): "note: lat of flipped.h5:/t is reversed",
        write("latitude.h5", a[::-1], latitude=lat[::-1], lon=LON): "note: latitude of latitude.h5:/t is reversed",
        write("rolled.h5", np.roll(a, 6, 1), lat=lat, lon=LON - 180): "note: lon of rolled.h5:/t is rotated",
        write("turned.h5", a.T, lon=LON, lat=lat): "",
        write("moved.h5", a, lat=LAT, lon=LON): "warning: lat of a.h5:/t and lat of moved.h5:/t have different points "
        "(at index 0, -89.9 against -90)",
    }
    write("late.h5", a, time=np.arange(7) + 365, lon=LON)
    outcomes = batch([*(("diff", "a.h5", name) for name in others), ("diff", "early.h5", "late.h5")], ranks=2)
    for outcome, says in zip(outcomes, [*others.values(), ""], strict=True):
        assert (outcome.status, outcome.said[: len(says)], outcome.said.count("\n")) == (0, says, bool(says))


def test_what_cannot_be_lined_up_is_refused():
    write("a.h5", np.ones((7, 7)), lat=LAT, x=np.arange(7))
    write("shuffled.h5", np.ones(7), lat=np.roll(LAT, 2))
    write("strange.h5", np.ones(7), lev=np.arange(7) + 0.5)
    write("short.h5", np.ones(6), lat=LAT[:6])
    save("bare.h5", np.ones((3, 7)))
    says = {
        "shuffled.h5": ("another order", "--align position"),
        "strange.h5": ("would pair x", "with lev", "--align position"),
        "short.h5": ("7x7 (lat, x)", "6 (lat)", "Select a part"),
        "bare.h5": ("7x7", "3x7"),
    }
    assert_refusals([(("sub", "a.h5", name), "a.h5", name, *words) for name, words in says.items()], ranks=3)


def test_position_leaves_only_numpys_rule():
    a, b = random((7, 7)), random(7, seed=1)
    write("a.h5", a, lat=LAT, x=np.arange(7))
    write("b.h5", b, lat=LAT[::-1])
    assert call("sub", "a.h5", "b.h5", "--align", "position", "-o", "out.h5").stderr == ""
    assert_holds("out.h5", a - b, lat=LAT, x=np.arange(7))
    assert_same(result("sub", "a.h5", "b.h5"), a - b[::-1, None])


def test_an_axis_of_length_one_takes_the_other_inputs_coordinate():
    a, b = random((1, 12)), random((7, 1))
    names = write("a.h5", a, lat=[5.0], lon=LON), write("b.h5", b, lat=LAT, lon=[0.0])
    assert_all([(("sub", *names), a - b, {"lat": LAT, "lon": LON})])


def test_diff_does_not_broadcast():
    save("a.h5", np.ones((3, 4)))
    for other in [np.ones(4), np.ones((1, 4)), np.ones((1, 3, 4))]:
        assert run("diff", "a.h5", save("b.h5", other), status=1)["same_shape"] is False


def test_a_solvers_inputs_are_lined_up():
    u, k, f = random((7, 12)), np.exp(random((7, 12), seed=1)), random(7, seed=2)
    flags = "--rhs", save("f.h5", np.tile(f[:, None], 12)), "--coef", save("k.h5", k)
    expected = result("solve", write("u.h5", u, lat=LAT, lon=LON), *flags)
    write("f.h5", f[::-1], lat=LAT[::-1])
    write("k.h5", np.roll(k, 6, 1).T, lon=LON - 180, lat=LAT)
    assert_same(result("solve", "u.h5", *flags, ranks=3, strict=True), expected)
