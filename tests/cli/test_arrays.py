"""Arithmetic, products, reductions and diff, against NumPy and exact arithmetic."""

import math
import statistics
from fractions import Fraction

import numpy as np
import pytest
from support import assert_same, call, need_gpu, random, refused, result, run, save

OPERATORS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}


def seeded_case(seed):
    """An array of random shape and type, which may hold NaN, infinities and fill values; and what it stands for."""
    rng = np.random.default_rng(seed)
    dtype = ["f8", "f4", "i4", "i8", "f2", "u2"][seed % 6]
    stored = random(tuple(rng.integers(1, 9, rng.integers(1, 5))), dtype, seed)
    for special in (np.nan, np.inf, -np.inf, -0.0) if stored.dtype.kind == "f" else ():
        stored[rng.random(stored.shape) < 0.02] = special
    meant = stored.astype({"f2": "f4", "u2": "i4"}.get(dtype, dtype))
    if seed % 5 == 0:
        stored[rng.random(stored.shape) < 0.3] = 77
        meant = np.where(stored == 77, np.nan, meant).astype(meant.dtype if meant.dtype.kind == "f" else "f8")
    save("a.h5", stored, {"_FillValue": stored.dtype.type(77)} if seed % 5 == 0 else None)
    return meant, {"ranks": [1, 1, 3, 1, 5, 1, 2][seed % 7], "strict": seed % 2 == 1}


def reference(op, values):
    x = [v for v in np.ravel(values).tolist() if not math.isnan(v)]
    infinite = [v for v in x if math.isinf(v)]
    total = sum(infinite) if infinite else math.fsum(x)
    if op in ("sum", "count") or not x:
        return {"sum": total, "count": len(x)}.get(op, math.nan)
    return {
        "min": lambda: min(x),
        "max": lambda: max(x),
        "mean": lambda: total / len(x),
        "norm2": lambda: math.hypot(*x),
        "std": lambda: math.nan if infinite else statistics.pstdev(x),
    }[op]()


@pytest.mark.parametrize("seed", range(16))
def test_arithmetic_agrees_with_numpy(seed):
    a, where = seeded_case(seed)
    b = random(a.shape, ["f4", "i4", "f8"][seed % 3], seed + 100)
    op = list(OPERATORS)[seed % 4]
    integers = a.dtype.kind == b.dtype.kind == "i"
    dtype = "f8" if integers and op == "div" else a.dtype if a.dtype == b.dtype else "i8" if integers else "f8"
    with np.errstate(all="ignore"):
        expected = OPERATORS[op](a.astype(dtype), b.astype(dtype))
    assert_same(result(op, "a.h5", save("b.h5", b), "--memory", "2K", **where), expected)


@pytest.mark.parametrize("seed", range(21))
def test_reductions_agree_with_fsum(seed):
    a, where = seeded_case(seed)
    ops = ["sum", "min", "max", "mean", "count", "std", "norm2"]
    report = run("reduce", "a.h5", "--op", ",".join(ops), **where)
    assert report["missing"] == np.isnan(a).sum()
    for op in ops:
        np.testing.assert_allclose(float(report[op]), reference(op, a), rtol=5e-16 * (op in ("std", "norm2")))
    op, axis = ops[seed // 3], seed % a.ndim
    actual = result("reduce", "a.h5", "--op", op, "--axis", axis, **where)
    expected = np.apply_along_axis(lambda line: float(reference(op, line)), axis, a)
    np.testing.assert_allclose(actual, expected, rtol=5e-16 * (op in ("std", "norm2")))
    assert actual.dtype == (
        a.dtype if op in ("min", "max") else "i8" if op == "count" or (op == "sum" and a.dtype.kind == "i") else "f8"
    )


@pytest.mark.parametrize("ranks", [1, 2, 3, 5, 7])
def test_known_answers(ranks):
    def of(values):
        return run("reduce", save("a.h5", values), ranks=ranks)

    assert of(np.ones(72120))["sum"] == 72120
    assert of(np.full((3, 3), -5.0))["max"] == -5
    assert of([1e308, 1, -1e308])["sum"] == 1
    assert of(np.arange(20200101, 20200106, dtype="i4"))["sum"] == 101000515


@pytest.mark.large
@pytest.mark.parametrize("ranks", [1, 2, 3, 5, 7])
def test_many_f32_ones_have_mean_one(ranks):
    call("gen", "ones", "--shape", 2**25, "--dtype", "f32", "-o", "a.h5", "--compress", 1, "--check", "off")
    assert run("reduce", "a.h5", "--check", "sample", ranks=ranks)["mean"] == 1


def test_corners_of_reduce():
    assert run("reduce", save("a.h5", np.full(5, 2**63 - 1)))["sum"] == 5 * (2**63 - 1)
    refused("reduce", "a.h5", "--op", "sum", "--axis", 0, says="--dtype")
    assert run("reduce", save("a.h5", 1e12 + np.arange(3.0)), "--op", "std")["std"] == pytest.approx(
        math.sqrt(2 / 3), rel=1e-15
    )
    report = run("reduce", save("a.h5", [np.nan] * 3))
    assert [report[key] for key in ("sum", "count", "min", "mean", "missing")] == [0, 0, "nan", "nan", 3]
    report = run("reduce", save("a.h5", [1, np.nan]), "--missing", "propagate")
    assert [report[key] for key in ("sum", "count", "max")] == ["nan", 2, "nan"]
    report = run("reduce", save("a.h5", np.tile([0.0, -0.0], 5000)))
    assert (math.copysign(1, report["min"]), math.copysign(1, report["max"])) == (-1, 1)


def test_an_axis_mean_over_uneven_slabs_with_missing_cells():
    a = random((11, 5, 3)) + 1e9
    a[random(a.shape, seed=1) > 0.5] = np.nan
    a[:, 2, 1] = np.nan
    save("a.h5", a)
    words = ["reduce", "a.h5", "--op", "mean", "--axis", 0]
    assert_same(result(*words, "--memory", "4K", ranks=4), np.apply_along_axis(lambda x: reference("mean", x), 0, a))
    assert_same(np.isnan(result(*words, "--missing", "propagate")), np.isnan(a).any(axis=0))


@pytest.mark.parametrize(
    ("values", "words", "expected"),
    [
        (np.array([200], "u1"), ["add", "a.h5", "b.h5"], np.array([300], "i4")),
        (np.array([3], "i4"), ["mul", "a.h5", "2.0"], np.array([6], "i4")),
        (np.array([3], "i4"), ["mul", "a.h5", "0.5"], np.array([1.5])),
        (np.array([3], "i4"), ["add", "a.h5", "3000000000"], np.array([3000000003.0])),
        (np.array([3], "i4"), ["div", "a.h5", "2"], np.array([1.5])),
        (np.array([2], "i8"), ["add", "a.h5", str(2**53 + 1)], np.array([2**53 + 3])),
        (np.array([1], "f4"), ["add", "a.h5", "0.1"], np.array([1], "f4") + np.float32(0.1)),
        (np.array([2**31 - 1], "i4"), ["add", "a.h5", "1", "--dtype", "i64"], np.array([2**31])),
        (np.array([2**64 - 1], "u8"), ["sub", "a.h5", "0", "--dtype", "f64"], np.array([2.0**64])),
        (np.array([4.0]), ["add", "a.h5", "1", "--dtype", "i32"], np.array([5], "i4")),
    ],
)
def test_types_meet_as_documented(values, words, expected):
    save("a.h5", values)
    save("b.h5", np.array([100], "u1"))
    assert_same(result(*words), expected)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.array([0, 2**31 - 1], "i4"), "add a.h5 1"),
        (np.array([0, -(2**63)]), "mul a.h5 -1"),
        (np.array([0, 2**63], "u8"), "reduce a.h5"),
        (np.array([0, 2**31]), "add a.h5 0 --dtype i32"),
        (np.array([0, 0.5]), "add a.h5 0 --dtype i64"),
        (np.array([0, np.nan]), "reduce a.h5 --dtype i32"),
        (np.array([0, 1e39]), "add a.h5 0 --dtype f32"),
        (np.array([0, 1], "f4"), "add a.h5 1e39"),
        (np.full((2, 2), 2**62), "matmul a.h5 a.h5"),
    ],
)
def test_nothing_wraps(values, words):
    save("a.h5", values)
    refused(*words.split(), says="--dtype")


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--trans-a", "--kernel", "blas"],
        ["--trans-b", "--memory", "24K"],
        ["--trans-b", "--kernel", "sliced", "--memory", "96K"],
        ["--trans-a", "--trans-b", "--compress", "1", "--memory", "64K"],
    ],
)
def test_products_agree_with_numpy(dtype, flags):
    a, b = random((37, 130), dtype), random((130, 51), dtype, 1)
    save("a.h5", a.T if "--trans-a" in flags else a)
    save("b.h5", b.T if "--trans-b" in flags else b)
    actual = result("matmul", "a.h5", "b.h5", *flags, ranks=3 if dtype in ("f8", "i4") else 1, strict=dtype == "f8")
    assert actual.dtype == (dtype if dtype[0] == "f" else "i8")
    np.testing.assert_allclose(
        actual, a.astype("f8") @ b.astype("f8"), rtol=0, atol={"f4": 1e-4, "f8": 1e-12}.get(dtype, 0)
    )


@pytest.mark.parametrize("shape", [(1, 9, 40), (40, 9, 1), (1, 9, 1), (2, 1, 2)])
def test_thin_products_are_written_whole(shape):
    a, b = random(shape[:2], "i4"), random(shape[1:], "i4")
    assert_same(result("matmul", save("a.h5", a), save("b.h5", b), "--compress", 1, ranks=3), a.astype("i8") @ b)


def test_the_tiled_product_is_a_chain_of_fmas():
    a, b = random((3, 300)), random((300, 2), seed=1)
    expected = np.zeros((3, 2))
    for i, j, k in np.ndindex(3, 2, 300):
        expected[i, j] = Fraction(a[i, k]) * Fraction(b[k, j]) + Fraction(expected[i, j])
    for isa in ({}, {"CGDIST_CPU_ISA": "base"}):
        assert_same(result("matmul", save("a.h5", a), save("b.h5", b), env=isa), expected)


def test_shapes_must_match():
    save("a.h5", random((3, 4)))
    save("b.h5", random((4, 3)))
    refused("add", "a.h5", "b.h5", says=["3x4", "4x3"])
    refused("matmul", "a.h5", "a.h5", says="do not match")
    refused("matmul", save("c.h5", random((1, 3, 3))), "a.h5", says="two matrices")
    refused("solve", "a.h5", "--coef", "b.h5", says=["3x4", "4x3"])
    assert run("diff", "a.h5", "b.h5", status=1)["differing"] is None


def test_diff():
    a = np.array([[1, np.nan, np.inf], [-0.0, 10, 100]])
    b = a + [[0, 0, 0], [0, 3, 4]]
    save("a.h5", a)
    assert run("diff", "a.h5", "a.h5")["max_at"] is None
    report = run("diff", "a.h5", save("b.h5", b), ranks=3, status=1)
    assert [report[key] for key in ("differing", "max_abs", "max_at", "norm2")] == [2, 4, [1, 2], 5]
    assert run("diff", "a.h5", "b.h5", "--rtol", 0.1, status=1)["differing"] == 1
    call("diff", "a.h5", "b.h5", "--atol", 4)
    b[0] = [np.nan, 1, -np.inf]
    assert run("diff", "a.h5", save("b.h5", b), "--atol", 1e300, status=1)["differing"] == 3
    report = run("diff", save("a.h5", [2**62, -(2**63)]), save("b.h5", [2**62 + 1, 2**63 - 1]), status=1)
    assert (report["differing"], report["max_abs"]) == (2, 2.0**64)


@pytest.mark.parametrize(("ranks", "transport"), [(1, "staged"), (4, "staged"), (4, "cuda-aware"), (4, "auto")])
@pytest.mark.parametrize(
    "words",
    [
        "jacobi a.h5 --iters 40 --rhs a.h5",
        "add a.h5 a.h5 --compress 1 --memory 1M",
        "matmul a.h5 a.h5 --trans-b --memory 2M",
        "matmul a.h5 a.h5 --trans-a --kernel sliced --memory 8M",
    ],
)
def test_gpu_files_equal_cpu_files(words, ranks, transport):
    need_gpu(transport)
    save("a.h5", random((301, 517)))
    assert_same(result(*words.split(), "--transport", transport, ranks=ranks, device="gpu"), result(*words.split()))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_cublas_stays_within_the_bound(dtype):
    need_gpu()
    a = random((301, 517), dtype)
    actual = result("matmul", save("a.h5", a), "a.h5", "--trans-a", "--kernel", "blas", "--memory", "2M", device="gpu")
    np.testing.assert_allclose(actual, a.T.astype("f8") @ a, atol=301 * 400 * np.finfo(dtype).eps)
