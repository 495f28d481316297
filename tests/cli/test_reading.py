"""Files as people have them."""

import csv
import fcntl
import math
import os
import resource
import shutil
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import (
    CORPUS,
    assert_same,
    call,
    command,
    execute,
    load,
    missing,
    preloading,
    random,
    refused,
    result,
    run,
    save,
)

MANIFEST = CORPUS / "manifest.tsv"
ROWS = list(csv.DictReader(MANIFEST.read_text().splitlines(), delimiter="\t")) if MANIFEST.exists() else []
CAUSES = {
    "char": "text",
    "MATLAB_empty": "empty",
    "compound": "compound",
    "references": "reference",
    "dangling": "dangling",
    "NULL": "null",
    "external raw": "external storage",
}


def read(name, *flags, **where):
    """An array as cgdist sees it."""
    return result("mul", name, 1, *flags, **where)


@pytest.mark.large
@pytest.mark.parametrize("ranks", [1, 4])
@pytest.mark.parametrize(
    "row",
    ROWS or [None],
    ids=lambda row: row and row["file"] + row["dataset"],
)
def test_corpus(row, ranks):
    if not row:
        missing("corpus", "needs the corpus of public files")
    name = f"{CORPUS / row['file']}:{row['dataset']}"
    if row["expect"] == "error":
        refused("reduce", name, ranks=ranks, says=next(cause for key, cause in CAUSES.items() if key in row["special"]))
    elif row["expect"] == "plugin" and execute(command("reduce", name)).returncode:
        refused("reduce", name, ranks=ranks, says=["blosc", "HDF5_PLUGIN_PATH"])
    else:
        report = run("reduce", name, ranks=ranks)
        assert report["count"] == int(row["count"])
        for key in ("sum", "min", "max"):
            assert report[key] == pytest.approx(float(row[key]), rel=1e-6 * (row["expect"] == "close"), abs=0)


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", "<i2", ">u2", ">i4", "<u4", ">i8", ">u8", "<f2", ">f2", ">f4", ">f8", "g"]
)
@pytest.mark.parametrize(
    "options", [{}, {"chunks": (4, 5), "shuffle": True, "compression": "gzip"}, {"fletcher32": True}]
)
def test_types_and_byte_orders(dtype, options):
    a = random((13, 11), "i4") > 0 if dtype == "?" else random((13, 11), dtype)
    size = a.dtype.itemsize
    working = ("f4" if size <= 4 else "f8") if a.dtype.kind == "f" else "i4" if size < 4 or dtype == ">i4" else "i8"
    assert_same(read(save("a.h5", a, **options), "--memory", "2K"), a.astype(working))


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "lzf"},
        {"compression": "lzf", "shuffle": True, "fletcher32": True},
        {"compression": "szip"},
        {"scaleoffset": 0},
        {"compression": "gzip", "chunks": (101, 67)},
        {"chunks": (101, 1)},
        {"chunks": (500, 500), "maxshape": (None, None), "compression": "gzip"},
    ],
)
def test_filters_and_chunks(options):
    a = random((101, 67), "i4") // 300
    with h5py.File("a.h5", "w", userblock_size=1024, libver=("v110", "v110")) as file:
        file.create_dataset("a", data=a, **options)
    assert_same(read("a.h5", "--memory", "16K", ranks=2), a)


@pytest.mark.parametrize("ranks", [3, 7])
def test_chunks_that_straddle_ranks_are_read_and_written_back(ranks):
    a = random((101, 67))
    assert_same(read(save("a.h5", a, chunks=(16, 20), compression="gzip"), "--compress", 5, ranks=ranks), a)
    with h5py.File("out.h5") as file:
        assert (file["result"].compression, file["result"].compression_opts, file["result"].shuffle) == (
            "gzip",
            5,
            True,
        )


@pytest.mark.parametrize("options", [{}, {"compression": "lzf"}, {"compression": 1, "shuffle": True}])
def test_chunks_of_whole_rows(options):
    """These go straight to their place. LZF leaves the noisy ones as they are, and the last is cut short."""
    a = random((53, 6, 7))
    a[:20] = a[:20].round()
    for ranks in (1, 2):
        assert_same(read(save("a.h5", a, chunks=(5, 6, 7), **options), ranks=ranks), a)


def test_large_chunks_are_reduced_one_by_one_on_one_thread():
    a = random((600, 700))
    save("a.h5", a, chunks=(256, 256), compression=1)
    report = run("reduce", "a.h5", env={"OMP_NUM_THREADS": "1"})
    assert (report["plan"]["steps"], report["sum"], report["max"]) == (9, math.fsum(a.flat), a.max())


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("count", [39, 41, 4000])
def test_a_chunk_that_decompresses_to_the_wrong_size(count, shuffle):
    with h5py.File(save("a.h5", np.ones(80), chunks=(40,), compression=1, shuffle=shuffle), "r+") as file:
        file["a"].id.write_direct_chunk((40,), zlib.compress(bytes(8 * count)))
    refused("reduce", "a.h5", says="damaged")


def test_the_default_check_counts_decompression():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("plain", (4000, 4000), "f8", chunks=True, shuffle=True)
        file.create_dataset("gzip", (4000, 4000), "f8", compression="gzip")
        file.create_dataset("small", (2000, 2000), "f8", compression="gzip")
    modes = [run("reduce", f"a.h5:{name}")["check"]["mode"] for name in ("plain", "gzip", "small")]
    assert modes == ["full", "sample", "full"]


def test_values_that_were_never_written():
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        file.create_dataset("part", (9, 9), "i2", chunks=(2, 2), compression="gzip", fillvalue=3)[4, 4] = 103
        file.create_dataset("none", (9, 9), "f4", fillvalue=2)
        file["all"] = np.arange(5.0)
        file["scalar"] = 7.5
    assert [run("reduce", f"a.h5:{name}")["sum"] for name in ("part", "none", "all", "scalar")] == [343, 162, 10, 7.5]


@pytest.mark.parametrize(
    ("stored", "attrs", "expected"),
    [
        (
            np.array([-1, -2, 3], "i2"),
            {"_Unsigned": "true", "_FillValue": np.int16(-1), "scale_factor": np.float32(0.5)},
            [np.nan, 32767, 1.5],
        ),
        (
            np.array([0, -5, -6], "i2"),
            {"_Unsigned": np.bytes_("True"), "valid_range": np.array([1, -6], "i2")},
            [np.nan, np.nan, 65530],
        ),
        (
            np.array([1, 2, 3], "u1"),
            {"missing_value": np.array([1, 3, -254]), "add_offset": [10.0]},
            [np.nan, 12, np.nan],
        ),
        (np.array([1, 1e20], "f4"), {"missing_value": 1e20}, np.array([1, np.nan], "f4")),
        (np.array([1, 5, 9], "f8"), {"valid_min": 2, "valid_max": 5.0}, [np.nan, 5, np.nan]),
        (np.array([2**62, 2**62 + 1]), {"_FillValue": 2**62 + 1}, [2.0**62, np.nan]),
        (np.array([10, 500], "i2"), {"scale_factor": 0.5, "valid_range": [0.0, 100.0]}, [5, np.nan]),
        (np.array([1, -9999], "i4"), {"missing_value": "-9999"}, [1, np.nan]),
        (np.array([1, 9.969209968386869e36], "f4"), {"_Netcdf4Dimid": 0}, np.array([1, np.nan], "f4")),
        (np.array([1, -32767], "i2"), {"_Netcdf4Dimid": 0}, [1, np.nan]),
        (np.array([1, 2], "i2"), {"_Netcdf4Dimid": 0}, np.array([1, 2], "i4")),
        (np.array([1, -127], "i1"), {"_Netcdf4Dimid": 0}, np.array([1, -127], "i4")),
        (np.array([1, -32767], "i2"), {}, np.array([1, -32767], "i4")),
    ],
)
def test_cf_attributes(stored, attrs, expected):
    assert_same(read(save("a.h5", stored, attrs)), expected)
    assert (read("a.h5", "--raw") == stored).all()


def test_an_attribute_that_makes_no_sense_is_not_passed_over():
    refused("reduce", save("a.h5", [1, 2], {"scale_factor": "half"}), says=["scale_factor", "--raw"])


def test_the_only_array_is_taken_and_several_are_listed():
    with h5py.File("a.h5", "w") as file:
        file["g/data"] = np.ones((2, 2))
        file["x"], file["x_bounds"], file["label"], file["step"] = [0, 1], np.zeros((2, 2)), ["a", "b"], 4
        file["x"].make_scale()
        file["x"].attrs["bounds"] = "x_bounds"
        file["alias"], file["broken"], file["g/up"] = h5py.SoftLink("/g/data"), h5py.SoftLink("/no"), file["/"]
    assert run("reduce", "a.h5")["sum"] == 4
    listed = {row["name"]: row for row in run("info", "a.h5")["datasets"]}
    assert (
        "text" in listed["/label"]["reason"] and not listed["/broken"]["usable"] and listed["/x_bounds"]["coordinate"]
    )
    with h5py.File("a.h5", "a") as file:
        file["result"] = [1, 2, 3]
    refused("reduce", "a.h5", says=["/g/data", "/result"])
    refused("reduce", "a.h5:g", says="group")


@pytest.mark.parametrize(
    ("values", "attrs", "says"),
    [
        (np.array([b"a"]), {}, "text"),
        (np.ones(2, complex), {}, "complex"),
        (np.zeros(2, "i4,f8"), {}, "compound"),
        (np.zeros((0, 3)), {}, "empty"),
        (h5py.Empty("f4"), {}, "null"),
        (np.empty(2, h5py.ref_dtype), {}, "reference"),
        (np.array([104, 105], "u2"), {"MATLAB_class": np.bytes_("char")}, "text"),
        (np.array([0, 3], "u8"), {"MATLAB_class": np.bytes_("double"), "MATLAB_empty": 1}, "empty"),
        (np.array([1, 2], "u4"), {"MATLAB_class": np.bytes_("datetime")}, "datetime"),
    ],
)
def test_what_is_not_numbers(values, attrs, says):
    refused("reduce", save("a.h5", values, attrs), says=says)


@pytest.mark.parametrize(
    ("start", "says"),
    [
        (b"MATLAB 5.0 MAT-file\0", ["MATLAB v5", "-v7.3"]),
        (b"\xef\xbb\xbfa;b\r\n1;2\r\n", ["CSV", "h5py"]),
        (b"", "empty"),
        (b"\0\1\2", "not an HDF5"),
    ],
)
def test_other_formats_are_named(start, says):
    Path("a.h5").write_bytes(start)
    refused("reduce", "a.h5", says=says)


def test_truncated_and_locked_files():
    save("a.h5", random((100, 100)))
    with Path("a.h5").open("r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        refused("reduce", "a.h5", says="locked")
        file.truncate(40000)
    refused("reduce", "a.h5", says="truncated")


def test_an_array_of_a_newer_format_is_not_passed_over():
    with h5py.File("a.h5", "w") as file:
        file["old"], file["new"], file["link"] = [1.0, 2.0], [3.0, 4.0], h5py.SoftLink("/version")
        layout = bytes([3, 1]) + file["new"].id.get_offset().to_bytes(8, "little")
    Path("a.h5").write_bytes(Path("a.h5").read_bytes().replace(layout, bytes([99]) + layout[1:]))
    for name in ("a.h5", "a.h5:new"):
        refused("reduce", name, says=["/new", "newer format"])
    refused("reduce", "a.h5:link", says="dangling")
    assert run("reduce", "a.h5:old")["sum"] == 3
    assert "newer format" in call("info", "a.h5").stdout


def test_a_read_only_folder_on_a_file_system_without_locks():
    env = preloading("#include <errno.h>\nint flock(int f, int o) { errno = ENOLCK; return -1; }\n")
    Path("in").mkdir()
    save("in/a.h5", [1, 2])
    Path("in").chmod(0o555)
    assert read("in/a.h5", env=env).tolist() == [1, 2]


@pytest.mark.parametrize("options", [{"fletcher32": True}, {"compression": "gzip"}])
def test_a_bad_chunk_in_one_slab(options):
    save("a.h5", random((40, 50)), chunks=(10, 50), **options)
    with h5py.File("a.h5") as file:
        offset = file["a"].id.get_chunk_info(2).byte_offset
    with Path("a.h5").open("r+b") as file:
        file.seek(offset + 500)
        file.write(b"oops")
    refused("add", "a.h5", 1, ranks=4, says=["rank 2", "checksum"])


def test_a_missing_filter_is_named_only_when_needed():
    for skipped in (1, 0):
        with h5py.File("a.h5", "w") as file:
            dataset = file.create_dataset("a", (4,), "i1", chunks=(4,), compression=32123, allow_unknown_filter=True)
            dataset.id.write_direct_chunk((0,), bytes([1, 2, 3, 4]), skipped)
        if skipped:
            assert run("reduce", "a.h5")["sum"] == 10
    refused("reduce", "a.h5", says=["32123", "HDF5_PLUGIN_PATH"])


def virtual(name, sources, shape=(4, 3), dtype="f8"):
    layout = h5py.VirtualLayout((len(sources), *shape), dtype)
    for i, source in enumerate(sources):
        layout[i] = h5py.VirtualSource(source, "a", shape)
    with h5py.File(name, "w") as file:
        file.create_virtual_dataset("a", layout)
    return name


def test_virtual_datasets():
    Path("in").mkdir()
    a = random((2, 4, 3))
    for i in range(2):
        save(f"in/{i}.h5", a[i], compression="lzf")
    assert_same(read(virtual("in/v.h5", ["0.h5", "1.h5"]), ranks=3), a)
    refused("add", "in/v.h5", 1, "-o", "in/1.h5:/a", "-O", says="input")
    refused("reduce", virtual("in/narrow.h5", ["0.h5"], dtype="i1"), says="declared type")
    save("in/1.h5", a[1, :2])
    refused("reduce", "in/v.h5", says=["1.h5", "shape"])
    save("in/1.h5", a[1], dataset="other")
    refused("reduce", "in/v.h5", says=["1.h5", "missing"])
    Path("in/1.h5").unlink()
    refused("reduce", virtual("in/outer.h5", ["v.h5"], (2, 4, 3)), says=["1.h5", "missing"])


def test_more_virtual_sources_than_open_files():
    names = [save(f"{i}.h5", np.full((4, 3), i)) for i in range(150)]
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    report = run(
        "reduce", virtual("v.h5", names), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (100, hard))
    )
    assert report["sum"] == 12 * sum(range(150))


def test_external_storage_and_links():
    a = random((6, 5))
    save("a.h5", a, external=[("1.raw", 16, 100), ("2.raw", 0, h5py.h5f.UNLIMITED)])
    with h5py.File("link.h5", "w", userblock_size=512) as file:
        file["b"] = h5py.ExternalLink(save("b.h5", a), "a")
    Path("in").mkdir()
    for name in ("a.h5", "1.raw", "2.raw", "link.h5", "b.h5"):
        shutil.move(name, "in")
    assert_same(result("add", "in/a.h5", "in/a.h5", ranks=2), 2 * a)
    assert_same(read("in/link.h5"), a)
    refused("add", "in/link.h5", 1, "-o", "in/b.h5:/a", "-O", says="input")
    refused("add", "in/a.h5", 1, "-o", "in/2.raw", "-O", says="input")
    os.truncate("in/2.raw", 139)
    refused("reduce", "in/a.h5", says="too short")


def test_absurd_files_are_refused_quickly():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("huge", (2**30, 2**30), "i1", chunks=(64, 64))
        file.create_dataset("hollow", (2**20, 2**20), "i1", chunks=(64, 64))
        file["loop"] = h5py.SoftLink("/loop")
        file.create_group("/".join("g" * 200))
    refused("reduce", "a.h5:huge", says="2^48", timeout=60)
    refused("reduce", "a.h5:hollow", says="stores only", timeout=60)
    refused("reduce", "a.h5:loop", says="loop", timeout=60)
    refused("info", "a.h5", says="deep", timeout=60)


def test_a_virtual_dataset_that_is_its_own_source():
    layout = h5py.VirtualLayout((4,), "f8")
    layout[:] = h5py.VirtualSource("./v.h5", "a", (4,))
    with h5py.File("made.h5", "w") as file:
        file.create_virtual_dataset("a", layout)
    refused("reduce", shutil.move("made.h5", "v.h5"), says="loop", timeout=60)


def test_column_major_files():
    a, b = random((4, 4), "i4"), random((4, 4), "i4", 1)
    save("a.mat", a.T, {"MATLAB_class": np.bytes_("int32")})
    with h5py.File("b.jld2", "w", userblock_size=512) as file:
        file["b"] = b.T
    with Path("b.jld2").open("r+b") as file:
        file.write(b"HDF5-based Julia Data Format, version 0.1.1\0")
    refused("matmul", "b.jld2", "b.jld2", says="--order")
    assert (result("matmul", "a.mat", "b.jld2", "--order", "row") == a.T @ b.T).all()
    assert (result("matmul", "a.mat", "b.jld2", "--order", "column", "--trans-a").T == a.T @ b).all()
    call("add", "a.mat", "b.jld2", "-o", "sum.h5")
    refused("matmul", "sum.h5", "sum.h5", says="column-major")
    refused("add", "sum.h5", save("c.h5", a), says="--order")
    assert (result("add", "sum.h5", "c.h5", "--order", "row") == load("sum.h5") + a).all()


@pytest.mark.large
def test_a_large_hollow_dataset_streams_in_little_memory():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", (46341, 46341), "i1", fillvalue=1)
    limit = 512 * 2**20
    report = run(
        "reduce",
        "a.h5",
        env={"OMP_NUM_THREADS": "2"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)),
    )
    assert report["sum"] == 2147488281


@pytest.mark.large
def test_a_slab_over_2_gib():
    shape = (2, 2**27 + 9)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("a", shape, "f8")[1, -3:] = [1, 2, 3]
    try:
        call("add", "a.h5", 1, "-o", "out.h5")
        with h5py.File("out.h5") as file:
            assert file["result"][1, -4:].tolist() == [1, 2, 3, 4]
        assert run("reduce", "out.h5")["sum"] == math.prod(shape) + 6
    finally:
        Path("out.h5").unlink(missing_ok=True)
