"""heat against closed forms, and against the documented scheme with direct solves."""

import shutil
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.ndimage
from equations import random_problem, stepped
from support import ROOT, assert_same, call, command, load, random, ranks_of, refused, run, save, wait_for

INSULATED = ["--grid", "cell", "--bc", "all=neumann:0"]
METHODS = ["multigrid", "transform"]


def heat(*args, dt, steps, **keywords):
    report = run("heat", *args, "--dt", dt, "--steps", steps, "-o", "out.h5", "-O", **keywords)
    assert report["check"]["passed"]
    return load("out.h5"), report


@pytest.mark.parametrize("seed", range(12))
def test_against_the_scheme(seed):
    constant = seed >= 9
    p, dt = random_problem(seed, constant), [0.01, 1, 300][seed % 3]
    capacity = 3.0 if constant or seed % 2 else np.exp(random(p.u.shape))
    p.f = random(p.u.shape, seed=1)  # also where nothing is anchored
    words = [*p.words(), "--capacity", capacity if np.isscalar(capacity) else save("c.h5", capacity)]
    words += ["--every", 2, "--rtol", 1e-12, "--flux-out", "q.h5", "--compress", int(seed % 4 == 0)]
    u, report = heat(*words, dt=dt, steps=5, ranks=3 if seed % 4 == 0 else 1)
    np.testing.assert_allclose(u, stepped(p.assemble(), capacity, dt, 5)[[0, 2, 4, 5]], rtol=1e-9, atol=1e-8)
    assert (report["method"], report["time"], report["steps"]) == (METHODS[constant], 5 * dt, 5)
    with h5py.File("out.h5") as file:
        assert_same(file["result"].dims[0][0][()], dt * np.array([0.0, 2, 4, 5]))
        assert file["result"].dims[0][0].name == "/time"
        attributes = file["result"].attrs
        assert (attributes["iterations"], attributes["converged"]) == (report["iterations"], 1)


@pytest.mark.parametrize("method", METHODS)
def test_second_order_in_time(method):
    """A wave of the grid's own, which a source drives against absorption, has a closed form with no error in space."""
    wave = np.outer(*[np.sin(np.pi * np.arange(n + 1) / n) for n in (16, 8)])
    rate = (4 * 16**2 * np.sin(np.pi / 32) ** 2 + 0.25 * 4 * 8**2 * np.sin(np.pi / 16) ** 2 + 3) / 2
    words = [save("u.h5", wave), "--rhs", save("f.h5", -5 * wave), "--absorb", 3, "--capacity", 2, "--method", method]
    words += ["--spacing", "0.0625,0.125", "--coef-along", "1=0.25"]
    exact = (1 + 2.5 / rate) * np.exp(-0.1 * rate) - 2.5 / rate
    errors = [abs(heat(*words, dt=0.1 / n, steps=n)[0] - exact * wave).max() for n in (20, 40, 80)]
    assert np.divide(errors[:-1], errors[1:]) == pytest.approx(4, rel=0.05) and errors[-1] < 1e-4


def test_second_order_from_a_jump():
    """A slab whose face is raised to 1, by its Fourier series, with the step and the spacing halved together."""
    errors = []
    for n in (20, 40):
        x, waves = np.linspace(0, 1, n + 1)[:, None], np.pi * (np.arange(50) + 0.5)
        exact = 1 - (2 / waves * np.sin(waves * x) * np.exp(-0.2 * waves**2)).sum(axis=1, keepdims=True)
        words = ["--spacing", 1 / n, "--bc", "all=neumann:0", "--bc", "0lo=dirichlet:1"]
        u, report = heat(save("u.h5", np.zeros((n + 1, 2))), *words, dt=0.2 / n, steps=n)
        errors.append([abs(u - exact).max(), report["flux"]["0lo"] * n + 2 * np.exp(-0.2 * waves**2).sum()])
    assert np.divide(*errors) == pytest.approx(4, rel=0.1)


def test_a_decay_stays_accurate_as_it_fades():
    wave = np.outer(*[np.sin(np.pi * np.arange(33) / 32)] * 2)
    wave[[0, -1]] = wave[:, [0, -1]] = 0
    exact, rough = (heat(save("u.h5", wave), "--method", method, dt=5, steps=400)[0] for method in METHODS[::-1])
    assert exact.max() < 1e-16
    np.testing.assert_allclose(rough, exact, rtol=1e-3)


@pytest.mark.parametrize("dt", [1e-12, 1e-3, 1, 1e4, 1e9, 1e15, 1e30, 1e200])
def test_each_insulated_body_keeps_its_heat(dt):
    shape = (21, 18, 20)
    u, c = 300 + random(shape), np.exp(random(shape, seed=1))
    k = np.exp(2 * random(shape, seed=2)) * (random(shape, seed=3) > 0.3)
    save("u.h5", u)
    bodies, count = scipy.ndimage.label(k)
    v, _ = heat("u.h5", *INSULATED, "--coef", save("k.h5", k), "--capacity", save("c.h5", c), dt=dt, steps=4)
    before, after, mass = (np.bincount(bodies.ravel(), (c * x).ravel()) for x in (u, v, 1))
    np.testing.assert_allclose(after, before, rtol=1e-13)
    assert count > 100
    if dt >= 1e15:
        np.testing.assert_allclose(v[k > 0], (before / mass)[bodies][k > 0], rtol=0, atol=1e-7)
    for method in METHODS:
        v, _ = heat("u.h5", *INSULATED, "--method", method, "--rhs", 1 / dt, dt=dt, steps=4)
        assert v.mean() == pytest.approx(u.mean() + 4, rel=1e-14) and (dt < 1e9 or np.ptp(v) < 1e-8)


@pytest.mark.parametrize(("dt", "steps"), [(20, 300), (1e12, 3)])
def test_a_long_run_ends_at_the_steady_state(dt, steps):
    k = save("k.h5", np.exp(random((24, 31))))
    words = [20, "--coef", k, "--rhs", 0.1, *INSULATED, "--bc", "0lo=dirichlet:80", "--bc", "1hi=robin:2,20"]
    steady = run("solve", *words, "--rtol", 1e-12, "-o", "steady.h5")
    u, report = heat(*words, dt=dt, steps=steps)
    np.testing.assert_allclose(u, load("steady.h5"), rtol=1e-9)
    assert report["flux"] == pytest.approx(steady["flux"], rel=1e-8) and report["converged"]


def test_a_jump_hardly_overshoots():
    """The middle of a quenched cube is the worst place: its slowest wave starts at twice the jump."""
    save("u.h5", np.ones((15, 15, 15)))
    words = ["u.h5", "--grid", "cell", "--bc", "all=dirichlet:0", "--every", 1]
    runs = [heat(*words, dt=dt, steps=12)[0] for dt in (0.01, 1, 4, 8, 12, 16, 24, 40, 100, 1e6)]
    assert -0.025 < np.min(runs) < 0 and np.max(runs) < 1.025


def test_one_hierarchy_and_steps_that_are_cheaper_than_a_solve():
    k = save("k.h5", np.exp(random((32, 32, 32))))
    words = [0, "--coef", k, "--rhs", 0.01, *INSULATED, "--bc", "0lo=dirichlet:1", "--check", "sample"]
    steady = run("solve", *words, "-o", "steady.h5")["iterations"]
    for dt in (0.1, 30, 1e5):
        first, ten = (heat(*words, dt=dt, steps=steps)[1]["iterations"] for steps in (1, 10))
        assert (ten - first) / 9 < 0.8 * steady
    said = call("heat", *words, "--dt", 30, "--steps", 4, "-o", "out.h5", "-O", "-v").stderr
    assert said.count("multigrid level 1:") == 1


def test_snapshots_take_no_memory_and_keep_the_dimensions():
    with h5py.File("u.h5", "w") as file:
        u = file.create_dataset("u", data=random((1, 30, 40)))
        u.attrs["units"] = "K"
        for axis, name in enumerate(["time", "y", "x"]):
            file.create_dataset(name, data=np.arange(u.shape[axis]) + 5.0).make_scale(name)
            u.dims[axis].attach_scale(file[name])
    words = ["heat", "u.h5:u", "--dt", 0.5, "--coef-along", "x=2", "--dtype", "f32"]
    call(*words, "--steps", 200, "--every", 1, "--memory", "400K", "-o", "all.nc")
    call(*words, "--steps", 77, "-o", "one.h5")
    assert_same(load("all.nc")[77], load("one.h5"))
    with h5py.File("all.nc") as file:
        assert [file["result"].dims[axis][0].name for axis in (0, 2, 3)] == ["/time", "/y", "/x"]
        assert file["time"][-1] == 100 and file["result"].attrs["units"] in ("K", b"K")


def start(*words, **where):
    return subprocess.Popen(command(*words, **where), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("flags", [["--every", 70, "--coef", "k.h5"], []], ids=METHODS)
def test_a_signal_and_other_ranks_change_no_bit(flags):
    save("k.h5", np.exp(random((12, 9))) * (random((12, 9), seed=1) > -0.5))
    words = ["heat", save("u.h5", random((12, 9))), *INSULATED, "--dt", 0.01, "--steps", 1500, *flags]
    whole = run(*words, "-o", "whole.h5")
    words += ["--checkpoint", "c.h5", "-o", "out.h5"]
    with start(*words, "--checkpoint-every", 0, ranks=2) as running:
        wait_for(Path("c.h5").exists)
        subprocess.run(["kill", f"-{signal.SIGUSR1.value}", str(ranks_of(running)[-1])], check=True)
        assert running.wait(timeout=120) == 4
    assert sorted(path.name for path in Path().iterdir()) == ["c.h5", "k.h5", "u.h5", "whole.h5"]
    refused(*words, "--capacity", 2, says="another problem")
    report = run(*words, strict=True)
    assert report["resumed_from"] > 0 and not Path("c.h5").exists()
    assert (report["iterations"], report["flux_error"]) == (whole["iterations"], whole["flux_error"])
    assert_same(load("out.h5"), load("whole.h5"))


def kept_problem():
    k = save("k.h5", 1 + np.arange(63).reshape(9, 7) % 5)
    return ["heat", 300, "--coef", k, "--bc", "0lo=dirichlet:301", "--dt", 0.25, "--every", 2]


def test_a_step_that_fails_is_marked_and_can_be_done_again():
    words = [*kept_problem(), "--steps", 5, "--checkpoint", "c.h5", "-o", "out.h5", "-O"]
    report = run(*words, "--max-iter", 1, status=3, ranks=2)
    assert (report["converged"], report["stop_reason"], report["steps"]) == (False, "max-iter", 5)
    with h5py.File("out.h5") as file:
        assert file["result"].attrs["converged"] == 0
    call(*words)
    call(*kept_problem(), "--steps", 5, "-o", "whole.h5")
    assert_same(load("out.h5"), load("whole.h5"))


def test_format_3_still_resumes():
    """The file was written from these words, on a signal. It must never be made again."""
    with h5py.File(shutil.copy(ROOT / "tests" / "data" / "checkpoint-3-heat.h5", "c.h5")) as file:
        state = file["state"]
        step = int(state.attrs["counters"][0]) - 1
        assert state.attrs["cgdist_checkpoint_format"] == 3 and state.shape == (3 + step // 2, 9, 1, 7) and step >= 2
    words = [*kept_problem(), "--steps", step + 3]
    refused(*kept_problem(), "--steps", step, "--checkpoint", "c.h5", says="past the step")
    assert run(*words, "--checkpoint", "c.h5", "-o", "out.h5", ranks=2)["resumed_from"] == step
    call(*words, "-o", "whole.h5")
    np.testing.assert_allclose(load("out.h5"), load("whole.h5"), rtol=0, atol=1e-7)


def test_bad_steps_are_refused():
    save("u.h5", np.ones((5, 6)))
    save("c.h5", 1 - np.eye(5, 6))
    for words, says in {
        "--steps 3": "needs --dt",
        "--dt 0 --steps 3": "--dt must be positive",
        "--dt inf --steps 3": "--dt",
        "--dt 1e-320 --steps 3": "range",
        "--dt 1 --steps 0": "--steps",
        "--dt 1 --steps 2.5": "--steps",
        "--dt 1 --steps 3 --every 0": "--every",
        "--dt 1 --steps 3 --capacity 0": "--capacity must be positive",
        "--dt 1 --steps 3 --capacity c.h5": "has 0 at [0, 0]",
        "--dt 1 --steps 3 --absorb -1": "not negative",
        "--dt 1 --steps 3 --capacity u.h5 --method transform": "--capacity is an array",
        "--dt 1e300 --steps 3 --rhs 1e300 --bc all=neumann:0": "overflowed",
        "--dt 1e30 --steps 3 --rhs 1e30 --bc all=neumann:0 --dtype f32 --every 1": "f32",
        "--dt 1 --steps 1000000000000000 --every 1": "snapshots",
    }.items():
        refused("heat", "u.h5", *words.split(), says=says)
    plan = run("heat", "u.h5", "--dt", 1, "--steps", 5, "--every", 2, "--dry-run")
    assert (plan["shape"], plan["steps"]) == ([4, 5, 6], None) and not Path("u.heat.h5").exists()
