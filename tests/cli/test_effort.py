"""How much work a run does, by count: chunks decoded and writes made, for any shape of chunk."""

import json
import resource
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, call, load, preloading, random, refused, save

# Logs a hash of each stream that is inflated, by either library, and each write to an output.
COUNTER = r"""
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
typedef long call(long, long, long, long, long, long);
long readlink(const char *, char *, long);
static void note(const char *log, const unsigned char *bytes, long count) {
    unsigned long hash = 0;
    for (long i = 0; i < count; i++)
        hash = hash * 1000003 + bytes[i];
    FILE *out = fopen(log, "a");
    fprintf(out, "%lx\n", hash);
    fclose(out);
}
#define WRAP(name, before) long name(long a, long b, long c, long d, long e, long f) { \
    before; return ((call *)dlsym(RTLD_NEXT, #name))(a, b, c, d, e, f); }
static int is_output(long file) {
    char link[64], path[4096] = "";
    sprintf(link, "/proc/self/fd/%d", (int)file);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/.cgdist-");
}
WRAP(libdeflate_zlib_decompress, note("decoded", (void *)b, c))
WRAP(uncompress, note("decoded", (void *)c, d))
WRAP(pwrite, if (is_output(a)) note("written", 0, 0))
"""


ONE_THREAD = {"OMP_NUM_THREADS": "1"}  # on which the size of tiles and the chunks that are kept depend


def effort(*words, env=None, **keywords):
    """Gives the report, how often each chunk was decoded, and the number of writes."""
    logs = Path("decoded"), Path("written")
    for log in logs:
        log.write_text("")
    Path("scratch").mkdir(exist_ok=True)
    done = call(*words, "--json", env={**preloading(COUNTER), "TMPDIR": "scratch", **(env or {})}, **keywords)
    assert not list(Path("scratch").glob("cgdist*"))
    decoded, written = (log.read_text().split() for log in logs)
    return json.loads(done.stdout), list(Counter(decoded).values()), len(written)


def whole_numbers(shape, dtype="f4", seed=0):
    return (random(shape, "i4", seed) // 100).astype(dtype)


@pytest.mark.parametrize(
    ("shape", "chunks", "memory", "most_decodes", "most_writes"),
    [
        ((200_000, 4), (200_000, 1), "1G", 2, 10),
        ((200_000, 4), (200_000, 1), "1M", 2, 30),
        ((20_000, 60), (20_000, 1), "2M", 2, 30),
        ((500, 40, 90), (500, 4, 3), "16M", 2, 2100),
        ((500, 40, 90), (500, 4, 3), "1M", 2, 2100),
        ((4, 600, 600), (1, 600, 600), "200K", 2, 200),
        ((4, 600, 600), (2, 600, 300), "200K", 4, 400),
    ],
)
def test_arithmetic_and_its_full_check(shape, chunks, memory, most_decodes, most_writes):
    a = whole_numbers(shape)
    save("a.h5", a, chunks=chunks, compression=1)
    report, decodes, writes = effort("add", "a.h5", 1, "-o", "o.h5", "--memory", memory, env=ONE_THREAD)
    assert report["check"] == {"mode": "full", "passed": True}
    assert_same(load("o.h5"), a + 1)
    assert 1 <= max(decodes) <= most_decodes and 1 <= writes <= most_writes


def crossed(dtype="f4"):
    a, b = whole_numbers((600, 500), dtype), whole_numbers((600, 500), dtype, 1)
    save("rows.h5", a, chunks=(7, 500), compression=1)
    save("columns.h5", b, chunks=(600, 7), compression=1, shuffle=True)
    return a, b


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("sub rows.h5 columns.h5", lambda a, b: a - b),
        ("sub rows.h5 columns.h5 --compress 1", lambda a, b: a - b),
        ("matmul rows.h5 columns.h5 --trans-b", lambda a, b: a @ b.T),
        ("matmul columns.h5 columns.h5 --trans-a", lambda _, b: b.T @ b),
        ("matmul columns.h5 rows.h5 --trans-a --check sample", lambda a, b: b.T @ a),
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "i2"])
def test_chunks_that_cross(words, expected, dtype):
    a, b = crossed(dtype)
    decodes = effort(*words.split(), "-o", "o.h5", "--memory", "300K")[1]
    assert (load("o.h5") == expected(a.astype("f8"), b.astype("f8"))).all()
    assert len(decodes) >= 72 and max(decodes) <= 4


def test_chunks_that_cross_on_several_ranks_and_without_an_output():
    a, b = crossed()
    report, decodes, _ = effort("diff", "rows.h5", "columns.h5", "--memory", "300K", status=1, ranks=3)
    assert report["differing"] == (a != b).sum() and max(decodes) <= 3 * 4
    assert max(effort("plot", "columns.h5", "--memory", "30K")[1]) <= 2


def test_without_room_to_spill_chunks_are_decoded_again():
    a, b = crossed()
    words = ["diff", "rows.h5", "columns.h5", "--memory", "1M"]
    small_files = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))}
    for how in ({"env": {"TMPDIR": "absent"}}, {"env": {"PMIX_MCA_gds": "hash"}, **small_files}):
        report, decodes, _ = effort(*words, status=1, **how)
        assert report["differing"] == (a != b).sum() and max(decodes) > 4


def test_a_value_that_does_not_fit_is_named_in_a_spilled_chunk():
    a = np.ones((5000, 3))
    a[4321, 1] = 0.5
    save("a.h5", a, chunks=(5000, 1), compression=1)
    refused("add", "a.h5", 1, "--dtype", "i32", "--memory", "8K", says=["0.5", "4321, 1"])


def test_a_product_with_its_own_transpose_reads_once():
    a = whole_numbers((70_000, 12), "f8")
    save("a.h5", a, chunks=(3000, 12), compression=1)
    words = ["matmul", "a.h5", "a.h5", "--trans-a", "-o", "o.h5", "-O", "--check"]
    assert effort(*words, "off")[1] == [1] * 24
    assert_same(load("o.h5"), a.T @ a)
    assert effort(*words, "sample")[1] == [2] * 24
    assert max(effort(*words, "full")[1]) <= 4


@pytest.mark.parametrize(("chunks", "count", "again"), [((20, 20), 1000, 6), ((400, 5), 200, 4), ((20, 1000), 20, 2)])
def test_a_sample_decodes_few_chunks_again(chunks, count, again):
    save("a.h5", random((400, 1000), "f4"), chunks=chunks, compression=1)
    report, decodes, _ = effort("add", "a.h5", 1, "--check", "sample", env=ONE_THREAD)
    assert report["check"]["passed"] and len(decodes) == count and count < sum(decodes) <= count + again
