"""matmul --kernel sliced, against exact arithmetic. tests/kernels has many more kinds of data."""

from fractions import Fraction

import numpy as np
import pytest
from support import assert_same, call, load, need_gpu, random, refused, result, run, save

SLICED = ("matmul", "a.h5", "b.h5", "--kernel", "sliced")
exact = np.vectorize(lambda x: Fraction(float(x)), otypes=[object])


def hard_factors(dtype):
    """Rows that are ordinary, skewed, cancelling, subnormal, nearly so, and zero; and columns to match."""
    a, b = random((6, 240), dtype), random((240, 5), dtype, 1)
    b[120:] = -b[:120]
    a[1] *= np.exp(6 * random(240, dtype, 2))
    a[2, 120:] = a[2, :120] * (1 + 8 * np.finfo(dtype).eps)
    a[3] *= np.finfo(dtype).tiny / 64
    a[4] *= np.sqrt(np.finfo(dtype).tiny)
    a[5] = 0
    b[:, 1] /= np.abs(a[1])
    b[:, 2] *= np.sqrt(np.finfo(dtype).tiny) / 256
    return a, b


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_hard_rows_keep_the_bound_however_they_are_cut(dtype):
    a, b = hard_factors(dtype)
    save("a.h5", a)
    save("b.h5", b)
    actual, info = result(*SLICED), np.finfo(dtype)
    bound = len(b) * (exact(info.eps) * (abs(exact(a)) @ abs(exact(b))) + exact(info.smallest_subnormal))
    assert (abs(exact(actual) - exact(a) @ exact(b)) <= bound).all()
    assert (actual != result("matmul", "a.h5", "b.h5")).any()
    save("a.h5", a.T)
    save("b.h5", b.T)
    report = run(*SLICED, "--trans-a", "--trans-b", "--memory", "16K", "-o", "cut.h5", ranks=4, strict=True)
    assert report["plan"]["steps"] > 2
    assert_same(load("cut.h5"), actual)


@pytest.mark.parametrize("memory", ["32K", "1G"])
def test_what_is_not_finite_is_as_in_the_tiled_product(memory):
    """Only the last rank needs a pass for these."""
    a, b = random((9, 100)), random((100, 7), seed=1)
    a[6, 3], a[7, 99], a[8], b[99, 2] = np.nan, np.inf, 1.5e308, 0
    tiled = result("matmul", save("a.h5", a), save("b.h5", b))
    actual = result(*SLICED, "--memory", memory, ranks=3)
    assert_same(actual[6:], tiled[6:])
    np.testing.assert_allclose(actual[:6], tiled[:6], rtol=0, atol=1e-12)


def test_kept_factors_are_sliced_in_parts():
    a, b = random((300, 700), "f4"), random((700, 270), "f4", 1)
    save("a.h5", a)
    save("b.h5", b)
    whole = result(*SLICED)
    np.testing.assert_allclose(whole, a.astype("f8") @ b, rtol=0, atol=3e-5)
    assert_same(result(*SLICED, "--memory", "12M", "--check", "off", strict=True), whole)


def test_large_integer_products_are_sliced_unasked():
    a, b = random((130, 140), "i4") * 1000, random((140, 129), "i4", 1) * 1000
    log = call("matmul", save("a.h5", a), save("b.h5", b), "-o", "c.h5", "-v").stderr
    assert "sliced matmul" in log
    assert_same(load("c.h5"), a.astype("i8") @ b)
    # The sum ends at 0, but overflows on the way.
    a, b = a.astype("i8"), np.ones_like(b)
    a[77], a[77, :4] = 0, [2**62, 2**62, -(2**62), -(2**62)]
    refused("matmul", save("a.h5", a), save("b.h5", b), "-o", "d.h5", says="overflows")


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4"])
def test_a_gpu_gives_the_bits_of_a_cpu(dtype):
    need_gpu()
    a, b = (random((6, 240), dtype), random((240, 5), dtype, 1)) if dtype == "i4" else hard_factors(dtype)
    save("a.h5", np.tile(a, (50, 3)))
    save("b.h5", np.tile(b, (3, 41)))
    assert_same(result(*SLICED, ranks=2, device="gpu"), result(*SLICED))
