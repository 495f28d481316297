"""--absorb, --coef-along, --flux-out and fixed_flux."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from equations import random_problem
from labelled import write
from support import assert_same, call, load, random, refused, run, save


def solve(*args, method="solve", **keywords):
    report = run(method, *args, "-o", "out.h5", "-O", **keywords)
    assert report["check"]["passed"]
    return load("out.h5"), report


@pytest.mark.parametrize("seed", range(18))
def test_against_a_direct_solve(seed):
    p = random_problem(seed)
    method, *flags = [["solve"], ["gauss-seidel", "--omega", "auto"], ["jacobi", "--omega", 0.9]][max(seed - 15, 0)]
    words = [*p.words(), "--rtol", 1e-12, "--flux-out", "q.h5", *flags]
    u, report = solve(*words, method=method, ranks=3 if seed % 5 == 0 else 1)
    np.testing.assert_allclose(u, p.solution(), rtol=0, atol=1e-7)
    u = np.where(p.loose().reshape(u.shape), 0, u)  # nothing flows where nothing is anchored
    into = (p.links @ u.ravel() - p.links.sum(axis=1).A1 * u.ravel()).reshape(u.shape)
    values = [] if p.fixed is None else np.unique(p.fixed)[1:]
    assert report["fixed_flux"] == [
        {"value": value, "flux": pytest.approx(into[p.fixed == value].sum(), abs=1e-9)} for value in values
    ]
    for axis in range(u.ndim):
        onward = p.onward[axis] * (u - np.roll(u, -1, axis)) * p.width(axis) / p.volume
        mean = (onward + np.roll(onward, 1, axis)) / 2
        inner = (slice(None),) * axis + (slice(None) if p.faces[axis][0] == ("periodic",) else slice(1, -1),)
        np.testing.assert_allclose(load("q.h5", f"flux{axis}")[inner], mean[inner], rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_the_transform_takes_constant_terms(seed):
    p = random_problem(seed, constant=True)
    u, report = solve(*p.words())
    assert (report["method"], report["iterations"]) == ("transform", 1)
    np.testing.assert_allclose(u, p.solution(), rtol=0, atol=1e-11)


def test_a_fin_is_second_order():
    errors = []
    for n in (33, 65):
        words = ["--absorb", 9, "--spacing", 1 / (n - 1), "--bc", "all=neumann:0", "--bc", "0lo=dirichlet:1"]
        u, report = solve(save("u.h5", np.zeros((n, 2))), *words)
        errors.append([u[-1, 0] - 1 / np.cosh(3), report["flux"]["0lo"] * (n - 1) + 3 * np.tanh(3)])
    assert np.divide(*errors) == pytest.approx(4, rel=0.01)


@pytest.mark.parametrize("grid", ["node", "cell"])
def test_a_uniform_flux_is_uniform_up_to_every_kind_of_face(grid):
    save("u.h5", np.zeros((6, 1, 9)))
    words = ["u.h5", "--grid", grid, "--coef", 4, "--spacing", "0.5,2", "--bc", "all=neumann:0", "--flux-out", "q.h5"]
    for last, flags in [("dirichlet:300", ["--compress", 1]), ("robin:2,300", ["--dtype", "f32", "--check", "sample"])]:
        solve(*words, "--bc", "2lo=neumann:3", "--bc", f"2hi={last}", "--rtol", 1e-12, *flags, ranks=2)
        with h5py.File("q.h5") as file:
            assert list(file) == ["flux0", "flux2"]
            np.testing.assert_allclose([file["flux0"], file["flux2"][()] - 3], 0, atol=1e-9)


def test_the_flux_of_sweeps_in_f32_and_of_walls():
    u = np.add.outer(2 * np.arange(7), -np.arange(9)).astype("f4")
    solve(save("u.h5", u), "--iters", 2, "--flux-out", "q.h5:/q", method="jacobi")
    assert_same(load("q.h5", "q/flux0"), np.full_like(u, -2))
    assert_same(load("q.h5", "q/flux1"), np.full_like(u, 1))


def test_the_flux_file_is_guarded_as_any_output():
    words = ["solve", save("u.h5", random((5, 6))), "-o", "v.h5", "--flux-out"]
    refused(*words, "u.h5", "-O", says="input")
    refused(*words, "./v.h5", says="same file")
    refused(*words, "c.h5", "--checkpoint", "c.h5", says="same file")
    refused(*words, save("old.h5", [1]), says=["old.h5", "another name with --flux-out"])
    refused(*words, "q.h5", "--rhs", save("nan.h5", np.full((5, 6), np.nan)), says="NaN")
    call(*words, "q.h5", "--dry-run")
    assert not Path("q.h5").exists()


def test_up_to_256_electrodes_are_listed():
    save("u.h5", random((40, 40)))
    for count, ranks in [(1, 1), (256, 3), (257, 3)]:
        labels = np.zeros(1600)
        labels[: 6 * count : 6] = np.arange(count)[::-1] - 7.5
        _, report = solve("u.h5", "--fixed", save("m.h5", labels.reshape(40, 40)), ranks=ranks)
        if count > 256:
            assert report["fixed_flux"] is None
        else:
            assert [each["value"] for each in report["fixed_flux"]] == list(np.arange(count) - 7.5)
            assert sum(each["flux"] for each in report["fixed_flux"]) == pytest.approx(report["flux"]["fixed"])


@pytest.mark.parametrize("axis", range(3))
def test_the_multigrid_is_as_quick_with_an_axis_cut(axis):
    shape = np.roll((12, 64, 64), axis)
    words = [0, "--rhs", save("f.h5", random(shape)), "--coef", save("k.h5", np.exp(random(shape, seed=1)))]
    whole = solve(*words)[1]["iterations"]
    for k in (0, 1e-6, save("none.h5", np.zeros(shape))):
        assert solve(*words, "--coef-along", f"{axis}={k}")[1]["iterations"] <= 1.5 * whole


@pytest.mark.parametrize("words", ["solve", "heat --dt 1 --steps 1", "conductivity --axis 0"])
def test_coordinates_that_do_not_set_the_spacing_get_one_note(words):
    def said(name, *flags, **where):
        return call(*words.split(), name, *flags, "-o", "out.h5", "-O", **where).stderr

    k = np.ones((4, 1, 5))
    write("ground.h5", k, about={"z": {"units": "m"}}, z=-2 * np.arange(4), y=[7], x=0.5 * np.arange(5))
    assert said("ground.h5", ranks=2).count("mean steps are 2 m along z, 0.5 along x") == 1
    assert said("ground.h5", "--spacing", "1,1") == ""
    assert said(write("pixels.h5", k, z=np.arange(4), y=[7], x=np.arange(5))) == ""
    assert said(write("map.h5", k, lat=2 * np.arange(4), y=[7], lon=np.arange(5))) == ""


def test_bad_terms_are_refused():
    save("u.h5", np.ones((5, 1, 6)))
    save("gaps.h5", np.full((5, 1, 6), np.nan))
    save("series.h5", np.ones((3, 5, 2, 6)))
    save("minus.h5", -np.eye(5, 6)[:, None])
    for words, says in {
        "--absorb -1": "not negative",
        "--absorb nan": "finite",
        "--absorb minus.h5": "minus.h5",
        "--coef-along 0=minus.h5": "not negative",
        "--coef gaps.h5": "where(isnan(k), 0, k)",
        "--coef-along 0=-2": "must be 0, or positive",
        "--coef-along 1=2": "length 1",
        "--rhs series.h5": "series.h5:/a has the shape 3x5x2x6",
        "--coef-along 2": "AXIS=",
        "--coef-along 0=0 --coef-along=-1=0": "every axis",
        "--absorb u.h5 --method transform": "--absorb is an array",
        "--coef-along 0=u.h5 --method transform": "--coef-along is an array",
    }.items():
        refused("solve", "u.h5", *words.split(), says=says)
