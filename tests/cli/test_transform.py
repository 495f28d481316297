"""The direct method: against SciPy for each kind of face, where it is refused, and where auto takes it."""

import itertools

import numpy as np
import pytest
import scipy.fft
from support import assert_same, call, load, random, refused, run, save
from test_solvers import bcs, direct, solve

DIRICHLET, NEUMANN, PERIODIC, ROBIN = ("dirichlet", 0.75), ("neumann", 0.5), ("periodic",), ("robin", 0.3, -1)
ENDS = [*itertools.product([DIRICHLET, NEUMANN], repeat=2), (PERIODIC, PERIODIC)]
SPLIT_ENDS = [*ENDS, (ROBIN, DIRICHLET), (NEUMANN, ROBIN)]


def transform(*args, **keywords):
    u, report = solve(*args, "--method", "transform", **keywords)
    assert report["method"] == "transform"
    return u, report


def agree_with_scipy(shape, ends, cells, **where):
    faces = {(axis, end): pair[end] for axis, pair in enumerate(ends) for end in (0, -1)}
    flags = [
        f"{axis}{'hi' if end else 'lo'}={kind}:{','.join(map(str, values))}".rstrip(":")
        for (axis, end), (kind, *values) in faces.items()
    ]
    u, f, h = random(shape), random(shape, seed=1), np.array([0.5, 1.25, 0.75][: len(shape)])
    held = np.zeros(shape)
    singular = all(face in (NEUMANN, PERIODIC) for face in faces.values())
    if singular:  # a uniform sink takes what flows in, and SciPy holds one cell
        volume = np.ones(shape)
        for axis, pair in enumerate(ends):
            if pair[0] == NEUMANN:
                f -= 2 * NEUMANN[1] / (h[axis] * (shape[axis] - (not cells)))
                volume[(slice(None),) * axis + ([0, -1],)] *= 1 if cells else 0.5
        f -= np.average(random(shape, seed=1), weights=volume)
        held.flat[0] = 1
    expected, _ = direct(u, f, np.ones(shape), held, faces, h, cells)
    words = [save("u.h5", u), "--rhs", save("f.h5", f), "--spacing", ",".join(map(str, h)), *bcs(*flags)]
    actual, report = transform(*words, "--grid", "cell" if cells else "node", "--rtol", 1e-12, **where)
    np.testing.assert_allclose(actual, expected - singular * expected.mean(), rtol=0, atol=1e-10)
    assert report["iterations"] <= 1 and report["converged"] and report["check"] == {"mode": "full", "passed": True}


@pytest.mark.parametrize("cells", [False, True])
@pytest.mark.parametrize("case", range(14))
def test_each_kind_of_face_agrees_with_a_direct_solve(case, cells):
    """Each kind comes on each axis with an odd length and an even one. One pass must do: more would hide a fault."""
    shape = (9 + case // 7, 6 + case // 5, 11 + case // 5)
    agree_with_scipy(shape, [SPLIT_ENDS[case % 7], ENDS[case % 5], ENDS[(2 * case + 1) % 5]], cells)


@pytest.mark.parametrize("cells", [False, True])
@pytest.mark.parametrize(("first", "last"), [(3, 3), (4, 4), (3, 4), (4, 3)])
def test_singular_problems(first, last, cells):
    agree_with_scipy((14, 9 + first), [ENDS[first], ENDS[last]], cells, ranks=3 if cells and first == last else 1)


@pytest.mark.parametrize("length", [2, 3])
@pytest.mark.parametrize("kind", range(7))
def test_the_shortest_axes(kind, length):
    agree_with_scipy((length, 5 - length, length), [SPLIT_ENDS[kind], ENDS[(kind + 1) % 5], ENDS[kind % 5]], False)


@pytest.mark.parametrize("shape", [(6, 4400), (4, 4400, 3)])
def test_an_axis_that_needs_several_panels(shape):
    f, inner = random(shape), (slice(1, -1),) * len(shape)
    waves = np.meshgrid(*(4 * np.sin(np.pi / 2 * np.arange(1, n - 1) / (n - 1)) ** 2 for n in shape), indexing="ij")
    expected = scipy.fft.idstn(scipy.fft.dstn(f[inner], 1) / sum(waves), 1)
    u, report = transform(save("u.h5", 0 * f), "--rhs", save("f.h5", f), "--rtol", 1e-13)
    np.testing.assert_allclose(u[inner], expected, rtol=0, atol=1e-13)
    assert report["iterations"] == 1


def test_memory_has_no_square_of_a_length_and_falls_with_the_ranks():
    words = ["solve", save("u.h5", np.zeros((12, 100_000), "u1")), "--method", "transform", "--dry-run"]
    refusals = [refused(*words, "--memory", "1M", ranks=ranks, says="needs") for ranks in (1, 4)]
    mebibytes = [float(text.split("needs ")[1].split(" MiB")[0]) for text in refusals]
    assert mebibytes[1] < mebibytes[0] < 100


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_very_small_and_very_large_fields(scale):
    u, report = transform(save("z.h5", np.zeros((33, 33))), *bcs(f"0lo=dirichlet:{scale}"))
    assert u[16, 16] / scale == pytest.approx(0.25, abs=1e-13) and report["iterations"] == 1


def test_a_weakly_grounded_chain_keeps_its_digits():
    """The links along axis 1 are 1e-18 of the others, and are all that anchors the field."""
    u, _ = transform(save("z.h5", np.zeros((9, 11))), "--spacing", "1,1e9", *bcs("0=neumann:0", "1hi=dirichlet:10"))
    np.testing.assert_allclose(u, np.tile(np.arange(11), (9, 1)), rtol=0, atol=1e-13)


def test_passes_refine_and_end_at_the_rounding_floor():
    words = [save("u.h5", 1e9 * np.pad(random((30, 40)), 1)), "--rhs", 1]
    assert transform(*words, "--rtol", 1e-12)[1]["iterations"] == 2
    assert transform(*words, "--max-iter", 1, "--rtol", 1e-12, status=3)[1]["stop_reason"] == "max-iter"
    assert transform(*words, "--iters", 5)[1]["iterations"] == 5
    report = transform(*words, "--rtol", 1e-30, status=3)[1]
    assert report["stop_reason"] == "precision" and report["iterations"] < 6 and report["residual"] < 1e-12


def test_a_checkpoint_resumes_with_the_same_bits():
    words = [save("u.h5", 1e9 * np.pad(random((30, 40)), 1)), "--rhs", 1, "--rtol", 1e-12]
    expected = transform(*words)[0]
    transform(*words, "--checkpoint", "c.h5", "--max-iter", 1, status=3)
    actual, report = transform(*words, "--checkpoint", "c.h5", ranks=2)
    assert report["resumed_from"] == 1
    assert_same(actual, expected)


def test_a_spoilt_product_is_never_called_converged():
    words = [save("u.h5", np.zeros((9, 9))), "--rhs", 1]
    spoilt = {"strict": True, "env": {"CGDIST_STRICT_CORRUPT": "0,4"}}
    assert not transform(*words, status=3, **spoilt)[1]["converged"]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("solve u.h5 --method transform --coef u.h5", "constant k"),
        ("solve u.h5 --method transform --fixed u.h5", "--fixed"),
        ("solve u.h5 --method transform --bc 2hi=robin:1,0", "only on axis 1, but 2hi"),
        ("solve u.h5 --method fft", "--method"),
        ("jacobi u.h5 --method transform", "--method"),
    ],
)
def test_refusals(words, says):
    save("u.h5", np.ones((1, 7, 8)))
    refused(*words.split(), says=says)


@pytest.mark.parametrize(
    ("shape", "flags", "method"),
    [
        ((40, 50), "", "transform"),
        ((40, 50), "--bc 0=robin:1,0 --bc 1=robin:0,5 --spacing 1,3", "transform"),
        ((40, 50), "--method multigrid", "multigrid"),
        ((40, 50), "--iters 3", "multigrid"),
        ((40, 50), "--max-iter 1000", "multigrid"),
        ((40, 50), "--checkpoint c.h5", "multigrid"),
        ((40, 50), "--coef u.h5", "multigrid"),
        ((40, 50), "--fixed u.h5", "multigrid"),
        ((40, 50), "--bc 1=robin:1,0", "multigrid"),
        ((4, 30_000), "", "multigrid"),
        ((300_000, 4), "", "multigrid"),
    ],
)
def test_what_auto_chooses(shape, flags, method):
    assert run("solve", save("u.h5", np.ones(shape, "u1")), *flags.split(), "--dry-run")["method"] == method


def test_the_summary_names_the_method():
    assert "by transform" in call("solve", save("u.h5", np.zeros((9, 9))), "--rhs", 1).stdout
    assert load("u.solve.h5")[4, 4] > 0
