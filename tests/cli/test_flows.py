"""Flows, the bound on their error, and its part in converging."""

import json
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.ndimage
import scipy.sparse
import scipy.sparse.linalg
from support import assert_same, call, command, execute, load, random, refused, result, run, save
from test_solvers import bcs, solve

ACROSS = ["--grid", "cell", *bcs("all=neumann:0", "0lo=dirichlet:1", "0hi=dirichlet:0")]


def smooth(shape, seed=0):
    field = scipy.ndimage.gaussian_filter(random(shape, seed=seed), 1.5)
    return field / field.std()


def grains(shape, contrast):
    return np.where(smooth(shape) > 0.7, contrast, 1.0)


def layers(shape, contrast):
    k = np.ones(shape)
    k[3::5] = contrast
    return k


def true_flow(k, h):
    """By a direct solve, refined with exact residuals. The energy is the flow, with an error of second order."""
    number, held = np.arange(k.size).reshape(k.shape), [k.size, k.size + 1]
    ends = [(number[end].ravel(), np.full(k[0].size, held[end]), 2 * k[end].ravel() / h[0] ** 2) for end in (0, -1)]
    for axis in range(k.ndim):
        a, b = np.delete(number, -1, axis).ravel(), np.delete(number, 0, axis).ravel()
        ends.append((a, b, 2 / (1 / k.ravel()[a] + 1 / k.ravel()[b]) / h[axis] ** 2))
    a, b, c = map(np.concatenate, zip(*ends))
    links = scipy.sparse.csr_matrix((np.r_[c, c], (np.r_[a, b], np.r_[b, a])))
    matrix = scipy.sparse.diags(links @ np.ones(k.size + 2)) - links
    factors = scipy.sparse.linalg.splu(matrix.tocsc()[:-2, :-2])
    u = np.r_[np.zeros(k.size, np.longdouble), 1, 0]
    for _ in range(12):
        flow, r = c * (u[b] - u[a]), np.zeros_like(u)
        np.add.at(r, a, flow)
        np.add.at(r, b, -flow)
        u[:-2] += factors.solve(r[:-2].astype(float))
    return float((c * (u[b] - u[a]) ** 2).sum() * np.prod(h))


def judge(k, *flags, method="solve", h=None, status=None, ranks=1):
    """The bound must hold whatever the exit, and exit 0 must mean good flows. Gives the report and the message."""
    h = h or (1,) * k.ndim
    words = [method, 0, "--coef", save("k.h5", k), *ACROSS, "--spacing", ",".join(map(str, h)), *flags, "-O", "--json"]
    done = execute(command(*words, ranks=ranks))
    assert done.returncode in ((0, 3) if status is None else (status,)), done.stderr
    report, expected = json.loads(done.stdout), true_flow(k, h)
    error = max(abs(report["flux"]["0hi"] - expected), abs(report["flux"]["0lo"] + expected))
    assert error <= report["flux_error"] + 1e-12 * expected
    if "--iters" not in flags:
        assert report["converged"] == (done.returncode == 0)
    if report["converged"]:
        assert report["flux_error"] <= (1e-4 if method == "solve" else 1e-3) * expected * 1.001
    return report, done.stderr


@pytest.mark.parametrize(
    ("k", "h"),
    [
        (grains((14, 15, 16), 1e6), None),
        (grains((48, 40), 1e-6), (1e-3, 4e-3)),
        (layers((64, 20), 1e-8), None),
        (np.exp(3 * smooth((12, 13, 14))), (30, 20, 0.5)),
    ],
)
def test_hard_media_converge_to_the_true_flow(k, h):
    judge(k, h=h, status=0, ranks=k.ndim - 1)


@pytest.mark.parametrize("method", ["solve", "gauss-seidel", "jacobi"])
@pytest.mark.parametrize("contrast", [1e6, 1e9, 1e12, 1e-6, 1e-12])
@pytest.mark.parametrize("medium", [layers, grains])
def test_at_any_contrast_the_flow_is_good_or_the_exit_is_3(medium, contrast, method):
    judge(
        medium((20, 14), contrast), "--max-iter", 200 if method == "solve" else 6000, "--check", "sample", method=method
    )


@pytest.mark.parametrize("method", ["solve", "gauss-seidel", "jacobi"])
def test_the_bound_holds_far_from_convergence(method):
    report, _ = judge(grains((9, 8, 7), 50), "--iters", 2, method=method, h=(0.01, 0.02, 0.03), status=0)
    assert not report["converged"]


def test_rounding_that_hides_the_flow_is_precision():
    report, message = judge(layers((20, 14), 1e-13), status=3)
    assert report["stop_reason"] == "precision" and report["residual"] <= 1e-8
    assert "flows may be off by" in message and "lower the contrast" in message


def test_sweeps_go_on_until_the_flows_are_good_unless_they_are_f32():
    k = layers((12, 6), 1e-4)
    report, _ = judge(k, "--omega", 1.9, method="gauss-seidel", status=0)
    assert report["residual"] < 1e-7
    report, message = judge(layers((12, 6), 1e8), "--max-iter", 4800, method="jacobi", status=3)
    assert report["stop_reason"] == "max-iter" and report["residual"] <= 1e-6
    assert message.count("warning: at this contrast") == 1 and "use cgdist solve" in message
    report = run("jacobi", 0, "--coef", "k.h5", *ACROSS, "--dtype", "f32", "-O")
    assert report["converged"] and report["flux_error"] > abs(report["flux"]["0lo"])


def test_the_bound_covers_rounding_where_the_residual_is_zero():
    u = save("u.h5", np.indices((5, 4))[0] * 1.0)
    report = solve(u, "--coef", save("k.h5", np.full((5, 4), 0.1)), "--iters", 0)[1]
    assert report["residual"] == 0
    assert 0 < abs(Fraction(report["flux"]["0lo"]) - 3 * Fraction(0.1)) <= report["flux_error"] < 1e-13


def test_the_serial_check_catches_a_wrong_bound():
    words = ["solve", 0, "--coef", save("k.h5", grains((9, 9), 10)), *ACROSS, "--iters", 2]
    assert "flux_error" in call(*words, strict=True, env={"CGDIST_STRICT_CORRUPT": "0,1"}, status=5).stderr


def test_the_bound_is_in_the_summary_and_the_output():
    words = ["solve", 0, "--coef", save("k.h5", grains((9, 9), 10)), *ACROSS, "-O"]
    bound, text = run(*words)["flux_error"], call(*words).stdout
    assert f"flux error: at most {bound:.3g}\n" in text and "the arithmetic, not convergence" in text
    with h5py.File("k.solve.h5") as file:
        assert file["result"].attrs["flux_error"] == bound > 0
    assert "an estimate" in call(*words, *bcs("1=periodic")).stdout
    assert run(*words, "--dry-run")["flux_error"] is None


@pytest.mark.parametrize("dtype", ["f64", "f32"])
def test_an_offset_costs_the_flows_no_digits(dtype):
    k, reports = save("k.h5", grains((30, 20), 1e6)), []
    for low in (0, 2**40):
        faces = bcs("all=neumann:0", f"0lo=dirichlet:{low + 1}", f"0hi=robin:3,{low}")
        reports.append(solve(low, "--coef", k, "--grid", "cell", *faces, "--dtype", dtype)[1])
    for key in ("iterations", "flux", "flux_error"):
        assert reports[0][key] == reports[1][key]


@pytest.mark.parametrize(
    "values", [300 + random((12, 11)), random((12, 11)) ** 9, -np.eye(12, 11), np.eye(12, 11) / 10]
)
def test_cells_that_are_not_free_keep_their_bits(values):
    k, fixed = np.ones(values.shape), np.zeros(values.shape)
    k[4:9, 4:9], k[6, 6], fixed[2, 2:5] = 0, 1, 1
    u = np.where((k == 0) | (np.indices(k.shape) == 6).all(axis=0), 1e-30, values)
    u[1, 1] = 1e-30
    words = ["solve", save("u.h5", u), "--coef", save("k.h5", k), "--fixed", save("m.h5", fixed)]
    kept = np.pad(fixed[1:-1, 1:-1] != 0, 1, constant_values=True)
    kept[4:9, 4:9] = True
    assert_same(result(*words, ranks=2)[kept], u[kept])
    assert_same(result(*words, "--iters", 0), u)


@pytest.mark.parametrize("shape", [(21, 21), (9, 9, 9)])
@pytest.mark.parametrize("faces", [[], bcs("0=dirichlet:0", "1lo=dirichlet:0")])
def test_a_symmetric_problem_has_symmetric_flows(shape, faces):
    report = solve(0, "--rhs", save("f.h5", np.ones(shape)), "--spacing", 1 / (shape[0] - 1), *faces, "--rtol", 1e-12)[
        1
    ]
    assert report["flux"].pop("fixed") == 0
    assert list(report["flux"].values()) == pytest.approx([0.5 / len(shape)] * 2 * len(shape), rel=1e-10)


@pytest.mark.parametrize("method", ["solve", "gauss-seidel"])
@pytest.mark.parametrize("faces", [[], bcs("0lo=robin:2,1", "1hi=neumann:0.5"), [*ACROSS, *bcs("0hi=robin:2,3")]])
def test_numbers_are_arrays_full_of_them(method, faces):
    f = random((9, 12))
    words = ["--rhs", save("f.h5", f), "--spacing", 0.5, "--rtol", 1e-12, *faces]
    u, report = solve(save("u.h5", np.full(f.shape, -1.5)), "--coef", save("k.h5", 0 * f + 7), *words, method=method)
    short = run(method, -1.5, "--coef", 7, *words, ranks=2)
    np.testing.assert_allclose(load(f"f.{method}.h5"), u, rtol=0, atol=1e-10)
    assert short["flux"] == pytest.approx(report["flux"], abs=1e-9)


def test_bad_numbers():
    u = save("u.h5", np.ones((5, 5)))
    refused("solve", 0, "--rhs", 1, "--coef", 2, says="to give the shape")
    refused("solve", 0, "--coef", u, "--rhs", save("f.h5", np.ones((5, 6))), says="shapes that line up")
    for k in (0, -1, 1e101):
        refused("solve", u, "--coef", k, says="positive and finite")
    call("jacobi", u, "--rhs", 1, "--coef", 2, "--checkpoint", "c.h5", "--max-iter", 1, status=3)
    refused("jacobi", u, "--rhs", 2, "--coef", 4, "--checkpoint", "c.h5", "-O", says="another problem")
    assert Path("c.h5").exists()


@pytest.mark.parametrize(
    ("faces", "says"),
    [
        (["0lo=dirichlet:1", "all=dirichlet:0"], "--bc number 1, for 0lo,"),
        (["0lo=dirichlet:1", "1=neumann:0", "1lo=dirichlet:1", "1hi=robin:1,1"], "--bc number 2, for 1,"),
        (["all=dirichlet:0", "0=dirichlet:1", "1lo=neumann:0"], None),
        (["0lo=dirichlet:1", "0=dirichlet:1"], None),
    ],
)
def test_a_bc_that_is_wholly_undone_warns(faces, says):
    message = call("solve", save("u.h5", random((5, 5))), *bcs(*faces)).stderr
    assert message.count("warning") == bool(says) and (says or "") in message


@pytest.mark.parametrize(
    ("case", "says"), [("thick", None), ("void", "9 of the fixed"), ("wrapped", "1 group of fixed")]
)
def test_fixed_cells_that_touch_nothing_warn(case, says):
    k, volts = np.ones((14, 14)), np.zeros((14, 14))
    k[0, 0], volts[2:5, 2:5], volts[8:11, 8:11] = 0, 1, 2
    if case != "thick":
        k[7:12, 7:12] = 0
        k[8:11, 8:11] = case == "wrapped"
    message = call("solve", save("v.h5", volts), "--fixed", "v.h5", "--coef", save("k.h5", k), ranks=3).stderr
    assert message.count("warning") == bool(says) and (says or "") in message
