"""TIFF stacks give the array that tifffile shows. What tifffile cannot write by itself, tiffcp or this file does."""

import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from support import CORPUS, assert_reads_as, call, missing, preloading, random, refused, run, succeed, tifffile_module

SHAPE = (5, 37, 53)
LAYOUTS = {
    "plain": {},
    "strips": {"compression": "zlib", "rowsperstrip": 8},
    "tiles": {"tile": (16, 32)},
}


@pytest.fixture(name="tifffile", autouse=True)
def _tifffile():
    return tifffile_module()


def written(values, name="a.tif", **options):
    tifffile_module().imwrite(name, values, **{"photometric": "minisblack", **options})
    return name


def recoded(name, *flags):
    if not shutil.which("tiffcp"):
        missing("libtiff", "needs tiffcp")
    succeed("tiffcp", *flags, name, "recoded.tif")
    return "recoded.tif"


def by_hand(strips, tags, name="a.tif", order="<", rest=b""):
    """One directory, after its strips and `rest`. All tags are LONG, or text."""
    data, offsets = bytearray(8), []
    for strip in strips:
        offsets.append(len(data))
        data += strip
    data += rest
    entries = b""
    tags = {262: 1, 273: offsets, 279: [len(strip) for strip in strips], **tags}
    for tag, value in sorted(tags.items()):
        text = isinstance(value, str)
        raw = value.encode() + b"\0" if text else np.array(value, order + "u4").tobytes()
        entries += struct.pack(order + "HHI", tag, 2 if text else 4, len(raw) // (1 if text else 4))
        entries += raw if len(raw) == 4 else struct.pack(order + "I", len(data))
        data += raw
    data[:8] = (b"II" if order == "<" else b"MM") + struct.pack(order + "HI", 42, len(data))
    Path(name).write_bytes(data + struct.pack(order + "H", len(tags)) + entries + bytes(4))
    return name


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "<u2", ">i2", ">u4", "<i4", ">u8", "<i8", ">f2", "<f4", ">f8"])
def test_types_and_layouts(dtype, layout, tifffile):
    values = random(SHAPE) > 0 if dtype == "?" else random(SHAPE, dtype)
    options = {} if dtype == "?" and layout == "strips" else LAYOUTS[layout]
    name = written(values, byteorder=">" if ">" in dtype else "<", bigtiff="i" in dtype, **options)
    assert_reads_as(name, tifffile.imread(name))


@pytest.mark.parametrize(("ranks", "memory"), [(1, "1G"), (3, "1G"), (3, "100K")])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(701, 503), (2, 301, 700), (900, 9, 11)], ids=str)
def test_ranks_and_memory(shape, layout, ranks, memory):
    values = random(shape, "u2")
    assert_reads_as(written(values, **LAYOUTS[layout]), values, "--memory", memory, ranks=ranks)


@pytest.mark.parametrize(
    ("dtype", "flags"),
    [
        ("u1", "-c lzw"),
        ("u2", "-c lzw:2 -B -r 3"),
        ("f4", "-c zip:3 -t -w 16 -l 16"),
        ("i2", "-c packbits -8"),
        ("u2", "-c lzma"),
        ("u1", "-c none -f lsb2msb"),
        ("?", "-c g4"),
    ],
)
def test_compressions(dtype, flags):
    values = random(SHAPE) > 0 if dtype == "?" else random(SHAPE, dtype)
    assert_reads_as(recoded(written(values), *flags.split()), values, ranks=3)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("bits", [2, 4, 7, 12, 24, 31, 40, 63])
def test_packed_depths(bits, signed, order):
    low = -(2 ** (bits - 1)) * signed
    values = np.random.default_rng(bits).integers(low, low + 2**bits - 1, (5, 7), endpoint=True)
    values[0, :2] = low, low + 2**bits - 1
    digits = values[..., None] >> np.arange(bits - 1, -1, -1) & 1
    rows = np.packbits(digits.reshape(5, -1).astype("u1"), axis=1)
    tags = {256: 7, 257: 5, 258: bits, 278: 3, 339: 1 + signed}
    size = min(size for size in (1, 2, 4, 8) if 8 * size >= bits)
    name = by_hand([rows[:3].tobytes(), rows[3:].tobytes()], tags, order=order)
    if (bits, order) == (24, "<"):
        refused("reduce", name, says=["24-bit", "opposite orders"])
    else:
        assert_reads_as(name, values.astype(f"{'ui'[signed]}{size}"))


def test_strips_out_of_order():
    tags = {256: 3, 257: 2, 258: 8, 278: 1, 273: [11, 8]}
    assert_reads_as(by_hand([b"\4\5\6", b"\1\2\3"], tags), np.array([[1, 2, 3], [4, 5, 6]], "u1"))


@pytest.mark.parametrize(
    "options", [{"photometric": "miniswhite"}, {"photometric": "palette", "colormap": random((3, 256), "u2")}]
)
def test_labels_are_the_stored_numbers(options, tifffile):
    assert_reads_as(written(random(SHAPE, "u1"), **options), tifffile.imread("a.tif"))


def test_pages_stored_in_different_ways_among_thumbnails(tifffile):
    values = random(SHAPE, "u2")
    with tifffile.TiffWriter("a.tif") as file:
        for page, options in zip(values, [*LAYOUTS.values(), {"compression": "zlib"}, {"subifds": 1}]):
            file.write(np.zeros((8, 8, 3), "u1"), subfiletype=1, metadata=None)
            file.write(page, metadata=None, **options)
        file.write(values[-1, ::2, ::2], subfiletype=1, metadata=None)
    assert_reads_as("a.tif", values, ranks=3)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"metadata": {"note": '"}', "source": {"shape": [99, 99, 99]}}},
    ],
    ids=["imagej-channels", "imagej-slices", "tifffile"],
)
@pytest.mark.parametrize("one_directory", [False, True])
def test_stacks_that_count_their_pages(options, one_directory, tifffile):
    values = random(SHAPE, "u2")
    written(values, truncate=one_directory, byteorder=">", **options)
    with tifffile.TiffFile("a.tif") as file:
        assert len(file.pages) == (1 if one_directory else 5)
    assert_reads_as("a.tif", values, ranks=3)


def test_a_metamorph_stack():
    values = random((3, 4, 5), "u1")
    name = by_hand([values[0].tobytes()], {256: 5, 257: 4, 258: 8, 33629: [0, 0, 0]}, rest=values[1:].tobytes())
    assert_reads_as(name, values)


@pytest.mark.large
def test_an_imagej_stack_over_4_gib(tifffile):
    """The file is a hole, but for two cells."""
    stack = tifffile.memmap("a.tif", shape=(1100, 1000, 1000), dtype="f4", imagej=True, truncate=True)
    stack[0, 0, 1], stack[1099, 999, 998] = 3, 4
    stack.flush()
    report = run("reduce", "a.tif", "--op", "sum,count", "--check", "sample", ranks=3)
    assert (report["sum"], report["count"]) == (7, stack.size)
    Path("a.tif").unlink()


COUNT_STRIPS = """
#include <dlfcn.h>
#include <unistd.h>
long TIFFReadEncodedStrip(void *tiff, unsigned strip, void *to, long size) {
    long (*real)(void *, unsigned, void *, long) = dlsym(RTLD_NEXT, "TIFFReadEncodedStrip");
    return write(2, "@", 1) < 0 ? -1 : real(tiff, strip, to, size);
}
"""


@pytest.mark.parametrize(
    "words",
    [
        "reduce",
        "reduce --memory 1M",
        "add 1",
        "add 1 --memory 1M",
        "reduce --op mean --axis 0",
        "reduce --op max --axis 2 --memory 2M",
    ],
)
@pytest.mark.parametrize("rows", [20, 600])
def test_a_strip_is_decoded_a_bounded_number_of_times(words, rows):
    name, *rest = words.split()
    written(random((6, 600, 500), "u1"), compression="zlib", rowsperstrip=rows)
    done = call(name, "a.tif", *rest, "--check", "off", env=preloading(COUNT_STRIPS))
    assert 1 <= done.stderr.count("@") / (6 * 600 // rows) <= 2


@pytest.mark.parametrize(
    ("values", "options", "says"),
    [
        (np.zeros((4, 9, 9, 3), "u1"), {"photometric": "rgb"}, "colour"),
        (np.zeros((3, 9, 9), "u1"), {"photometric": "rgb", "planarconfig": "separate"}, "colour"),
        (np.zeros((9, 9, 2), "u1"), {"extrasamples": ["unassalpha"]}, "colour"),
        (np.zeros((4, 2, 9, 9), "u1"), {"imagej": True}, ["colour", "2 channels"]),
        (np.zeros((9, 9), "c8"), {}, "complex"),
        (np.zeros((16, 16, 16), "u1"), {"volumetric": True}, "volume in one page"),
        (np.zeros((9, 9), "u1"), {"subfiletype": 1}, "only thumbnails"),
    ],
)
def test_what_is_no_grey_stack(values, options, says):
    refused("reduce", written(values, **options), says=says)
    refused("info", "a.tif", says=says)


@pytest.mark.parametrize(("odd", "says"), [(np.zeros((9, 8), "u1"), "9x8 u8"), (np.zeros((9, 9), "i1"), "9x9 i8")])
def test_ragged(odd, says):
    written(np.zeros((2, 9, 9), "u1"))
    refused("reduce", written(odd, append=True), says=["ragged", "page 2", says], ranks=3)


@pytest.mark.parametrize(
    ("tags", "says"),
    [
        ({259: 34712}, "compression 34712"),
        ({258: 24, 339: 3}, "floats of 24 bits"),
        ({273: 0}, "not written"),
        ({270: "ImageJ=1.53\nimages=900\n"}, ["truncated", "of its 900 pages"]),
        ({256: 2**20, 257: 2**20, 259: 8}, "limit of 4 GiB"),
    ],
)
def test_what_cannot_be_read(tags, says):
    refused("reduce", by_hand([bytes(12)], {256: 2, 257: 2, 258: 8, **tags}), says=says)


def test_a_predictor_that_libtiff_would_ignore():
    refused("reduce", by_hand([b"\3\1\1\1\1"], {256: 4, 257: 1, 258: 8, 259: 32773, 317: 2}), says="predictor")


@pytest.mark.parametrize("kind", ["directories last", "directories first", "tiffcp", "one directory"])
def test_a_truncated_stack_is_never_a_shorter_one(kind):
    values = random((3, 9, 10), "u2")
    options = {"directories first": {"compression": "zlib"}, "one directory": {"imagej": True, "truncate": True}}
    name = written(values, **options.get(kind, {}), **({} if kind == "one directory" else {"metadata": None}))
    whole = Path(recoded(name, "-c", "lzw") if kind == "tiffcp" else name).read_bytes()
    for size in [4, *range(9, len(whole) - 24, len(whole) // 17)]:
        Path("cut.tif").write_bytes(whole[:size])
        refused("reduce", "cut.tif", says="truncated")


@pytest.mark.parametrize("order", "<>")
def test_cut_within_the_link_to_the_next_page(order):
    path = Path(by_hand([b"\1"], {256: 1, 257: 1, 258: 8}, order=order))
    path.write_bytes(path.read_bytes()[:-2])
    refused("reduce", path, says="truncated")


def test_pages_in_a_loop():
    path = Path(by_hand([b"\1"], {256: 1, 257: 1, 258: 8}))
    path.write_bytes(path.read_bytes()[:-4] + path.read_bytes()[4:8])
    refused("reduce", path, says="damaged")


def test_a_damaged_strip(tifffile):
    with tifffile.TiffFile(written(random(SHAPE, "u2"), **LAYOUTS["strips"])) as file:
        place = file.pages[3].dataoffsets[2] + 100
    with Path("a.tif").open("r+b") as file:
        file.seek(place)
        file.write(b"spoilt")
    refused("add", "a.tif", 1, says=["[3, 16, 0]", "damaged"], ranks=3)


def test_info():
    written(random(SHAPE, "u2"), byteorder=">", compression="zlib", tile=(16, 32))
    (row,) = run("info", "a.tif")["datasets"]
    assert (row["shape"], row["type"], row["dtype"], row["usable"]) == (list(SHAPE), "u16 big-endian", "i32", True)
    assert row["layout"] == "TIFF pages in tiles of 16x32" and "Deflate" in row["filters"]


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_real_electrode(ranks):
    if not (CORPUS / "electrode.tiff").exists():
        missing("corpus", "needs the corpus of public files")
    report = run("reduce", CORPUS / "electrode.tiff", ranks=ranks)
    assert (report["shape"], report["sum"], report["max"]) == ([256, 256, 256], 997815000, 170)
