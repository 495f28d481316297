"""The functions against the program, and what they do with mistakes."""

import gc
import math
import os
import signal
import threading
import time
import warnings
from pathlib import Path

import cgdist
import numpy as np
import pytest
from support import assert_same, load, random, run, save
from test_arrays import resident

FACES = {"all": "neumann:0", "0lo": "dirichlet:1", "0hi": "robin:2,0.5"}
FLAGS = ["--bc", "all=neumann:0", "--bc", "0lo=dirichlet:1", "--bc", "0hi=robin:2,0.5"]


def inputs():
    k = np.exp(random((12, 9, 10), seed=2))
    k[3:6, 2:5] = k[0, 0] = 0
    arrays = {"u": random((12, 9, 10)) + 273, "f": random((12, 9, 10), "f4", 1), "k": k, "labels": (k > 1).astype("i4")}
    return arrays | {"p": random((17, 23), "f4"), "m": random((23, 6))}


# Each is a call, and the same as the program's words.
CASES = [
    (lambda x: cgdist.jacobi(x["p"], iters=30, omega=0.8), "jacobi p.h5 --iters 30 --omega 0.8"),
    (lambda x: cgdist.gauss_seidel(x["u"], rhs=x["f"], iters=5), "gauss-seidel u.h5 --rhs f.h5 --iters 5"),
    (lambda x: cgdist.solve(x["u"], rhs=x["f"], spacing=(1, 2, 0.1)), "solve u.h5 --rhs f.h5 --spacing 1,2,0.1"),
    (lambda x: cgdist.solve(x["u"], coef=x["k"], bc=FACES), "solve u.h5 --coef k.h5 " + " ".join(FLAGS)),
    (
        lambda x: cgdist.solve(0, coef=x["k"], grid="cell", bc=FACES),
        "solve 0 --coef k.h5 --grid cell " + " ".join(FLAGS),
    ),
    (
        lambda x: cgdist.solve(x["u"], coef_along={1: x["k"], 2: 3}, absorb=0.5, fixed=x["labels"]),
        "solve u.h5 --coef-along 1=k.h5 --coef-along 2=3 --absorb 0.5 --fixed labels.h5",
    ),
    (
        lambda x: cgdist.heat(x["u"], dt=0.3, steps=3, every=2, coef=x["k"]),
        "heat u.h5 --dt 0.3 --steps 3 --every 2 --coef k.h5",
    ),
    (lambda x: cgdist.heat(x["u"], dt=0.3, steps=2, capacity=x["u"]), "heat u.h5 --dt 0.3 --steps 2 --capacity u.h5"),
    (
        lambda x: cgdist.conductivity(x["labels"], phase={0: 1, 1: 0.1}, axis=0, field=True)["field"],
        "conductivity labels.h5 --phase 0=1,1=0.1 --axis 0",
    ),
    (lambda x: x["p"] @ x["m"], "matmul p.h5 m.h5"),
    (lambda x: (cgdist.exp(x["f"]) * x["k"]).compute(), "calc exp(a)*b a=f.h5 b=k.h5"),
    (lambda x: cgdist.div(1, x["u"], dtype=np.float32), "div 1 u.h5 --dtype f32"),
    (lambda x: x["u"].std(axis=[0, -1], weights=x["k"]), "reduce u.h5 --op std --axis 0,2 --weights k.h5"),
    (lambda x: x["u"].percentile(97.5, by=x["labels"]), "reduce u.h5 --op p97.5 --by labels.h5"),
]


def figures(report):
    return {
        key: value
        for key, value in report.items()
        if key not in ("device", "transport", "output", "seconds", "plan", "check", "ranks")
    }


@pytest.mark.parametrize(("call", "words"), CASES, ids=[words for _, words in CASES])
def test_results_and_reports_are_the_programs(call, words):
    arrays = inputs()
    files = {name: cgdist.open(save(f"{name}.h5", values)) for name, values in arrays.items()}
    report = run(*words.split(), "-o", "out.h5")
    for place in cgdist.asarray, resident, None:
        result = call({name: place(values) for name, values in arrays.items()} if place else files)
        assert_same(np.asarray(result), load("out.h5"))
        assert result.report.keys() == report.keys()
        assert figures(result.report) == figures(report)
    assert {path.name for path in Path().iterdir()} == {"out.h5", *(f"{name}.h5" for name in arrays)}


@pytest.mark.parametrize(
    ("solver", "keywords"), [(cgdist.solve, {}), (cgdist.jacobi, {"iters": 9}), (cgdist.heat, {"dt": 1, "steps": 2})]
)
def test_fluxes_in_memory_are_those_of_the_file(solver, keywords):
    k = resident(inputs()["k"][:, 1:2])
    u = solver(0, coef=k, grid="cell", bc=FACES, flux_out=True, **keywords)
    assert not list(Path().iterdir())
    stored = solver(0, coef=k, grid="cell", bc=FACES, flux_out="q.h5", output="u.h5", **keywords)
    assert list(u.fluxes) == [0, 2] and stored.fluxes is None
    for axis, flux in u.fluxes.items():
        assert flux.__dlpack_device__() == u.__dlpack_device__()
        assert_same(np.asarray(flux), load("q.h5", f"flux{axis}"))
    assert_same(np.asarray(stored.slab), np.asarray(u))
    assert stored.report["flux"] == u.report["flux"]


@pytest.mark.parametrize("check", ["off", "sample", "full"])
def test_whole_array_reductions_are_exact_python_numbers(check):
    x = random(100_003) * 10.0 ** random(100_003, "i4").clip(-30, 30)
    assert resident(x).sum(check=check) == math.fsum(x)
    assert resident(x)[1:].sum(check=check) == math.fsum(x[1:])
    assert resident(np.full(5, 2**62)).sum(check=check) == 5 * 2**62
    assert math.isnan(cgdist.asarray([1, np.nan]).max(missing="propagate", check=check))
    assert np.mean(cgdist.asarray([1.0, 2.0])) == 1.5


@pytest.mark.parametrize("check", ["off", "sample"])
@pytest.mark.parametrize("shape", [(9, 21, 7), (70_001, 3, 11)])
def test_reductions_in_place_have_the_bits_of_those_from_files(check, shape):
    x = random(shape, "f4")
    a, stored = resident(x), cgdist.open(save("x.h5", x))
    weights, labels = abs(random(shape[1:])), random(shape[0], "i4").reshape(-1, 1, 1) % 3
    for how in {"axis": 0}, {"axis": (0, 2), "weights": weights}, {"axis": 1, "by": labels}:
        for view in (lambda y: y), (lambda y: y[::-1]):
            expected = view(stored).std(check="off", **how)
            assert_same(np.asarray(view(a).std(check=check, **how)), np.asarray(expected))


def test_several_results_come_by_name():
    x = random((5, 4))
    stats = cgdist.reduce(x, ["p50", "max", "min"], axis=0)
    for name, expected in {"min": x.min(0), "max": x.max(0), "p50": np.median(x, 0)}.items():
        np.testing.assert_allclose(stats[name], expected)
    both = cgdist.calc("low = x < 0; twice = x * 2", x=x)
    assert_same(np.asarray(both["twice"]), x * 2)
    assert_same(np.asarray(both["low"]), (x < 0).astype("i4"))


def test_not_converging_raises_with_the_result():
    with (
        pytest.raises(cgdist.NotConverged, match="`max_iter`") as caught,
        pytest.warns(cgdist.Warning, match="`max_iter`"),
    ):
        cgdist.jacobi(random((40, 40)), max_iter=3, flux_out=True)
    assert list(caught.value.result.fluxes) == [0, 1]
    assert caught.value.result.report["iterations"] == 3
    assert_same(np.asarray(caught.value.result), np.asarray(cgdist.jacobi(random((40, 40)), iters=3)))
    assert cgdist.conductivity(np.eye(4) > 0, phase={True: 1}, axis=0)["axes"][0]["tortuosity"] == math.inf


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda a: cgdist.jacobi(a, itres=3), "did you mean 'iters'"),
        (lambda a: cgdist.jacobi(a, iters=-1), "`iters` needs a whole number"),
        (lambda a: cgdist.jacobi(a, iters=object()), "iters takes N"),
        (lambda a: cgdist.jacobi(a, checkpoint=True), "checkpoint takes FILE, not True"),
        (lambda a: a.sum(dim=0), "no keyword 'dim'; it has .*axis"),
        (lambda a: cgdist.jacobi(a, rhs=np.ones(5)), "5"),
        (lambda a: cgdist.jacobi(a / 0 * 0), r"NaN .* at \[0, 0\]"),
        (lambda a: cgdist.solve(0, coef=a - 2), r"-1 at \[0, 0\]"),
        (lambda a: cgdist.solve(0), "needs an array"),
        (lambda a: a @ a, "`trans_a` and `trans_b`"),
        (lambda a: a.sum(axis=2), "axis"),
        (lambda a: a.sum(axis=()), "empty"),
        (lambda a: a.sum(dtype=complex), "float32"),
        (lambda a: a.sum(fill_value=1), "cgdist.open"),
        (lambda a: a.save("a.h5").save("a.h5"), "a.h5"),
        (lambda a: [a.save("--b.h5"), a.save("--b.h5")], "^--b.h5 exists; give `overwrite` to replace it"),
        (lambda a: a.save("a\0b"), "zero byte"),
        (lambda a: cgdist.open("absent.h5"), "absent.h5"),
        (lambda a: a + cgdist.Context(device="cpu").asarray([1.0]), "different contexts"),
        (lambda a: cgdist.Context(device="tpu"), "`device`"),
        (lambda a: cgdist.Context(gpu=31), "GPU 31"),
        (lambda a: cgdist.Context(5), "mpi4py"),
    ],
)
def test_mistakes_raise_and_name_no_flags(call, says):
    a = resident(np.ones((4, 6)))
    with pytest.raises(cgdist.Error, match=says) as caught:
        call(a)
    assert " --" not in str(caught.value)
    assert a.sum() == 24


def test_keywords_reach_files_and_contexts():
    save("a.h5", np.array([1.0, -9, 5]))
    assert cgdist.open("a.h5", fill_value=-9).mean() == cgdist.reduce(Path("a.h5"), "mean", fill_value=-9)["mean"] == 3
    assert cgdist.add("a.h5", 1, output="b.h5", dry_run=True)["dry_run"] and not Path("b.h5").exists()
    assert cgdist.open("a.h5").save("b.h5", attr={"units": "a, b=c"}, compress=1).attrs["units"] == "a, b=c"
    assert f"{cgdist.concat(['a.h5', Path('a.h5'), [2.0]])[-2]:.1f}" == "5.0"
    assert cgdist.add([1.0], 1, device="cpu", memory="1M").report["plan"]["limit"] == 2**20
    with cgdist.Context(device="cpu", check="off"):
        assert (cgdist.ones(3) + 1).compute().report["check"]["mode"] == "off"


def test_a_warning_that_is_an_error_stops_the_call():
    with warnings.catch_warnings(), pytest.raises(cgdist.Warning):
        warnings.simplefilter("error")
        cgdist.jacobi(random((40, 40)), max_iter=300, output="u.h5")
    assert not list(Path().iterdir())


def test_ctrl_c_stops_a_call_while_other_threads_run():
    a = cgdist.asarray(random((64, 64)))
    garbage = [a + 1, (a + 1).compute()]

    def interrupt():
        time.sleep(0.2)
        garbage.clear()  # which must wait for the library
        os.kill(os.getpid(), signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start with it ignored
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        cgdist.jacobi(a, iters=10**14, output="u.h5")
    assert not garbage and not list(Path().iterdir())
    assert a.count() == 64 * 64


def test_threads_take_turns():
    sums = {}

    def work(n):
        sums[n] = [(cgdist.asarray(np.full(1000, n)) * 2).sum() for _ in range(20)]

    threads = [threading.Thread(target=work, args=(n,)) for n in range(4)]
    for step in threading.Thread.start, threading.Thread.join:
        for thread in threads:
            step(thread)
    assert sums == {n: [2000 * n] * 20 for n in range(4)}


@pytest.mark.once
def test_many_calls_leave_memory_flat():
    def pages_after(rounds):
        for _ in range(rounds):
            a = cgdist.asarray(np.ones((4, 4)))
            np.from_dlpack(cgdist.jacobi(a @ a.T + 1, iters=1, check="off")[1:])
            with pytest.raises(cgdist.Error):
                a.sum(axis=5)
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1])

    before = pages_after(200)
    assert pages_after(2000) - before < 100
