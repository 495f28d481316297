"""Ranks that share a GPU take turns on it, whether or not their slabs have rows between the two edges."""

import numpy as np
import pytest
from support import assert_same, need_gpu, random, result, save

FACES = ["--bc", "all=neumann:0.25", "--bc", "0lo=robin:1,0.5", "--spacing", "0.5,0.3"]
PROBLEMS = {
    "plain": ((400, 9), ["jacobi"]),
    "thin slabs with f": ((20, 5, 7), ["jacobi", "--rhs", "k.h5"]),
    "with k and a mask": ((200, 9), ["gauss-seidel", *FACES, "--coef", "k.h5", "--fixed", "mask.h5"]),
    "periodic": ((400, 9), ["jacobi", "--bc", "0=periodic"]),
}


@pytest.mark.parametrize("strict", [True, False], ids=["strict", "gpu"])
@pytest.mark.parametrize("problem", PROBLEMS)
def test_turns_give_the_bits_of_one_rank(problem, strict):
    if not strict:
        need_gpu()
    shape, (method, *flags) = PROBLEMS[problem]
    save("k.h5", np.exp(random(shape, seed=1)))
    save("mask.h5", (random(shape, seed=2) > 2).astype(np.int32))
    words = method, save("u.h5", random(shape)), *flags, "--iters", 131, "--check", "sample"
    assert_same(result(*words, ranks=3, device="gpu", strict=strict), result(*words))
