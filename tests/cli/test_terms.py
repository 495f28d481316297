"""--absorb and --coef-along."""

import numpy as np
import pytest
from equations import random_problem
from support import load, refused, run, save


def solve(*args, method="solve", **keywords):
    report = run(method, *args, "-o", "out.h5", "-O", **keywords)
    assert report["check"]["passed"]
    return load("out.h5"), report


@pytest.mark.parametrize("seed", range(18))
def test_against_a_direct_solve(seed):
    p = random_problem(seed)
    method, *flags = [["solve"], ["gauss-seidel", "--omega", "auto"], ["jacobi", "--omega", 0.9]][max(seed - 15, 0)]
    u, _ = solve(*p.words(), "--rtol", 1e-12, *flags, method=method, ranks=3 if seed % 5 == 0 else 1)
    np.testing.assert_allclose(u, p.solution(), rtol=0, atol=1e-7)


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


def test_bad_terms_are_refused():
    save("u.h5", np.ones((5, 1, 6)))
    save("minus.h5", -np.eye(5, 6)[:, None])
    for words, says in {
        "--absorb -1": "not negative",
        "--absorb nan": "finite",
        "--absorb minus.h5": "minus.h5",
        "--coef-along 0=minus.h5": "not negative",
        "--coef-along 0=-2": "must be 0, or positive",
        "--coef-along 1=2": "length 1",
        "--coef-along 2": "AXIS=",
        "--coef-along 0=0 --coef-along=-1=0": "every axis",
        "--absorb u.h5 --method transform": "--absorb is an array",
        "--coef-along 0=u.h5 --method transform": "--coef-along is an array",
    }.items():
        refused("solve", "u.h5", *words.split(), says=says)
