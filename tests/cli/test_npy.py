"""NumPy's .npy files give the array that NumPy shows."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from support import assert_reads_as, assert_same, random, refused, result, run

TYPES = ["?", "i1", "u1", "<i2", ">u2", ">i4", "<u4", ">i8", "<u8", "<f2", ">f2", ">f4", "<f4", "<f8", ">f8", "g"]


def saved(values, name="a.npy"):
    np.save(name, values)
    return name


def with_header(text, values=b"", version=1):
    length = len(text).to_bytes(2 if version == 1 else 4, "little")
    Path("a.npy").write_bytes(b"\x93NUMPY" + bytes([version, 0]) + length + text.encode() + values)
    return "a.npy"


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", TYPES)
def test_types_and_orders(dtype, order):
    values = random((7, 5, 9)) > 0 if dtype == "?" else random((7, 5, 9), dtype)
    assert_reads_as(saved(np.asarray(values, order=order)), values)


@pytest.mark.parametrize(("ranks", "memory"), [(1, "1G"), (3, "1G"), (3, "100K")])
@pytest.mark.parametrize(
    "shape",
    [(), (5,), (1, 7, 1), (3, 70001), (70001, 3), (1301, 517), (37, 1, 61, 130), (2, 3, 2, 3, 2, 3, 2)],
    ids=str,
)
def test_shapes_in_fortran_order(shape, ranks, memory):
    values = np.asarray(random(shape), order="F")
    assert_reads_as(saved(values), values, "--memory", memory, ranks=ranks)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_versions(version):
    values = random((300, 1001), "f4")
    with Path("no extension").open("wb") as file:
        np.lib.format.write_array(file, values, (version, 0))
    assert_reads_as("no extension", values, ranks=version)


@pytest.mark.parametrize(
    "text",
    [
        "{'descr': '<i2', 'fortran_order': False, 'shape': (2L, 3L), }\n",
        '{"shape":(2,3,),"fortran_order":False,"descr":"=i2"}',
        "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3)}" + " " * 70000,
    ],
    ids=["python-2", "reordered", "padded"],
)
def test_headers_of_other_writers(text):
    values = np.arange(6, dtype="<i2").reshape(2, 3)
    assert_reads_as(with_header(text, values.tobytes(), version=2), values)


def test_true_is_one_whatever_its_byte():
    """Pillow's 1-bit images become such arrays."""
    assert run("reduce", saved(np.array([0, 1, 255, 2], "u1").view("?")))["sum"] == 3


def test_fortran_order_is_not_column_major():
    a = np.asfortranarray(random((40, 30), "i4"))
    assert_same(result("matmul", saved(a), saved(a.T, "b.npy"), ranks=3), a.astype("i8") @ a.T)
    (row,) = run("info", "a.npy")["datasets"]
    assert (row["shape"], row["column_major"], row["layout"]) == ([40, 30], False, ".npy in Fortran order")


@pytest.mark.parametrize("order", "CF")
def test_a_value_that_does_not_fit_is_named_by_numpys_index(order):
    values = np.zeros((40, 50, 6), "u8", order)
    values[31, 7, 2] = 2**63
    refused("reduce", saved(values), says=["[31, 7, 2]", "does not fit i64"], ranks=3)


@pytest.mark.parametrize(
    ("values", "says"),
    [
        (np.array([{}, 1], object), "pickled"),
        (np.zeros(3, [(f"field {i}", "f8") for i in range(2000)]), "structured"),
        (np.zeros(3, "c8"), "complex"),
        (np.array(["a", "b"]), "text"),
        (np.zeros(3, "M8[s]"), "dates"),
        (np.zeros((0, 3)), "empty"),
    ],
)
def test_what_is_not_plain_numbers(values, says):
    refused("reduce", saved(values), says=says)
    refused("info", "a.npy", says=says)


def test_archives_and_pickles():
    np.savez("a.npz", a=[1, 2])
    refused("reduce", "a.npz", says=[".npz", "numpy.save"])
    Path("a.npy").write_bytes(pickle.dumps(np.zeros(3)))
    refused("reduce", "a.npy", says="pickle")


@pytest.mark.parametrize("size", [7, 60, 128, 207])
def test_truncated(size):
    with Path(saved(np.arange(10.0))).open("r+b") as file:
        file.truncate(size)
    refused("reduce", "a.npy", says="truncated", ranks=3 if size == 207 else 1)


@pytest.mark.parametrize(
    ("shape", "version", "says"),
    [
        (f"({2**40}, {2**40})", 1, "limit"),
        (f"({10**30},)", 1, "limit"),
        (str((1,) * 33), 1, "32 axes"),
        ("(-1,)", 1, "damaged"),
        ("(1,)", 4, "version"),
    ],
)
def test_bad_headers(shape, version, says):
    text = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}"
    refused("reduce", with_header(text, bytes(8), version), says=says)
