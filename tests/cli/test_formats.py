"""Every command takes every format alike."""

import os
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import assert_reads_as, assert_same, call, load, random, refused, run, save, tifffile_module


@pytest.fixture(params=["a.npy", "a.tif"])
def name(request):
    """The file's array is in a.h5 too."""
    values = random((33, 47), "u1") // 2 + 1
    save("a.h5", values)
    if request.param == "a.npy":
        np.save("a.npy", np.asfortranarray(values))
    else:
        tifffile_module().imwrite("a.tif", values, compression="zlib", rowsperstrip=5)
    return request.param


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize(
    "words",
    [
        "div A A",
        "matmul A A --trans-a",
        "reduce A --op std --axis 0",
        "jacobi A --rhs A --iters 3",
        "gauss-seidel A --fixed A --iters 3",
        "solve A --coef A",
        "plot A",
    ],
)
def test_the_result_and_its_default_name_are_those_of_hdf5(name, words, ranks):
    output = Path(f"a.{words.split()[0]}.{'png' if 'plot' in words else 'h5'}")
    outputs = []
    for source in ("a.h5", name):
        call(*words.replace("A", source).split(), ranks=ranks)
        outputs.append(np.fromfile(output, "u1") if "plot" in words else load(output))
        output.unlink()
    assert_same(*outputs)


def test_formats_mix(name):
    assert run("diff", name, "a.h5")["differing"] == 0


def test_the_name_that_info_gives_opens_the_array(name):
    (row,) = run("info", name)["datasets"]
    assert run("reduce", f"{name}:{row['name']}")["shape"] == row["shape"] == [33, 47]
    refused("reduce", f"{name}:x", says="one array")
    refused("info", f"{name}:x", says="one array")


def test_an_input_is_never_replaced(name):
    os.link(name, "other.h5")
    for output in (name, "other.h5"):
        refused("add", "a.h5", name, "-o", output, "-O", says="never replaced")
    refused("plot", name, "-o", name, "-O", says="never replaced")
    refused("jacobi", "a.h5", "--rhs", name, "--checkpoint", name, says=name)


def test_content_tells_and_not_the_name(name):
    Path(name).rename("scan.h5")
    assert_reads_as("scan.h5", load("a.h5", "a"))


@pytest.mark.parametrize("start", [b"II*\0", b"\x93NUMPY"])
def test_hdf5_behind_a_user_block_that_looks_like_another_format(start):
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        file["a"] = [1, 2]
    with Path("a.h5").open("r+b") as file:
        file.write(start)
    assert run("reduce", "a.h5")["sum"] == 3
