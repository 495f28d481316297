"""Connected regions: anchoring, means, and exact values where nothing drives a flow."""

import json
import math

import numpy as np
import pytest
from scipy import ndimage
from support import assert_same, call, load, random, refused, save

ACROSS = ["--grid", "cell", "--bc", "all=neumann:0", "--bc", "0lo=dirichlet:0.3", "--bc", "0hi=dirichlet:-7"]
METHODS = ["solve", "gauss-seidel", "jacobi"]


def solve(*args, **keywords):
    """Gives the field, the report and the messages."""
    done = call(*args, "-o", "out.h5", "-O", "--json", "--check", "full", **keywords)
    return load("out.h5"), json.loads(done.stdout), done.stderr


def pores(shape, share, seed=0):
    return (np.random.default_rng(seed).random(shape) < share).astype("u1")


@pytest.mark.parametrize(("method", "ranks"), zip(METHODS, [3, 1, 2], strict=True))
def test_a_sample_that_does_not_percolate_has_no_flow_at_all(method, ranks):
    k, guess = pores((14, 9, 37), 0.5), random((14, 9, 37))
    k[6] = 0
    u, report, said = solve(method, save("u.h5", guess), "--coef", save("k.h5", k), *ACROSS, ranks=ranks)
    region, count = ndimage.label(k)
    low, high = (np.setdiff1d(region[end], 0) for end in (0, -1))
    assert_same(u, np.where(np.isin(region, low), 0.3, np.where(np.isin(region, high), -7, guess)))
    assert set(report["flux"].values()) == {0} and report["converged"] and report["iterations"] == 0
    assert report["unanchored_regions"] == count - len(low) - len(high)
    assert "note: nothing connects the faces" in said


@pytest.mark.parametrize("method", METHODS)
def test_the_inside_of_a_cage_takes_its_value_while_the_outside_is_solved(method):
    guess, cage = random((15, 14)), np.zeros((15, 14))
    cage[3:12, 3:11] = 1
    guess[cage == 1] = 0.1
    cage[4:11, 4:10] = 0
    guess[4:11, 4:10] = 5
    words = [method, save("u.h5", guess), "--fixed", save("m.h5", cage)]
    u, report, said = solve(*words, ranks=2)
    assert (u[3:12, 3:11] == 0.1).all() and report["iterations"] > 0 and "connects" not in said
    if method != "solve":
        assert (solve(*words, "--iters", 3)[0][4:11, 4:10] != 0.1).any()


@pytest.mark.parametrize("method", METHODS)
def test_a_plain_problem_with_one_boundary_value_takes_it(method):
    guess = np.full((9, 8, 7), 0.1)
    guess[1:-1, 1:-1, 1:-1], guess[0, 0, 0] = random((7, 6, 5)), 9  # a corner touches no free cell
    u, report, _ = solve(method, save("u.h5", guess), "--rhs", save("f.h5", 0 * guess))
    assert (u.flat[1:] == 0.1).all() and report["residual"] == 0


def test_a_channel_that_winds_across_every_seam_is_one_region():
    k = np.zeros((21, 41))
    k[1:-1, ::2] = k[-2, 1::4] = k[1, 3::4] = k[0, 0] = 1
    u, report, _ = solve("solve", save("u.h5", 0 * k), "--coef", save("k.h5", k), *ACROSS, ranks=5)
    assert report["unanchored_regions"] == 0 and (u[k > 0] == 0.3).all()


@pytest.mark.parametrize(("share", "ranks", "strict"), [(0.3, 1, False), (0.45, 3, True)])
def test_each_region_loses_its_exact_mean(share, ranks, strict):
    """Values from all over the range make the sums wide enough to be taken in batches."""
    rng = np.random.default_rng(1)
    k = pores((11, 9, 70), share)
    guess = rng.standard_normal(k.shape) * 2.0 ** rng.choice([-1070, -1030, -60, 0, 1, 53, 300], k.shape)
    guess[..., 1::2] = np.where(rng.random(k.shape)[..., 1::2] < 0.5, -guess[..., ::2], guess[..., 1::2])
    words = ["jacobi", save("u.h5", guess), "--coef", save("k.h5", k), "--bc", "all=neumann:0", "--iters", 0]
    u, report, said = solve(*words, ranks=ranks, strict=strict)
    region, count = ndimage.label(k)
    means = [math.fsum(guess[region == r]) / (region == r).sum() for r in range(1, count + 1)]
    assert_same(u, guess - np.array([0, *means])[region])
    assert report["unanchored_regions"] == count
    assert f"shifts from {-max(means):.8g} to {-min(means):.8g}" in said


def test_the_shift_is_told_and_a_region_with_no_source_is_zero():
    guess, f = np.full((6, 7), 2.5), np.zeros((6, 7))
    f[0, 0], f[3, 3] = 1, -1
    words = ["jacobi", save("u.h5", guess), "--bc", "all=periodic"]
    assert "a shift of -2.5" in solve(*words, "--rhs", save("f.h5", f), "--iters", 4, ranks=2)[2]
    u, report, said = solve(*words)
    assert (u == 0).all() and report["iterations"] == 0 and "exactly 0" in said


def test_a_refusal_names_the_first_cell_of_its_region():
    k, f = np.ones((12, 9)), np.zeros((12, 9))
    k[:, 4], f[10, 7], f[9, 7] = 0, 3, -1
    words = ["solve", save("u.h5", 0 * k), "--coef", save("k.h5", k), "--rhs", save("f.h5", f), "--bc", "all=neumann:0"]
    refused(*words, ranks=3, says=["[0, 5]", "the net is 0.5 of"])
    refused(*words, "--bc", "1lo=dirichlet:1", ranks=3, says=["[0, 5]", "sealed in"])
