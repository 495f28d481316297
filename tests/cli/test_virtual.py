"""Virtual datasets, where HDF5 would give fill values or wrapped ones without a word."""

import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t
from labelled import assert_all, assert_refusals
from support import PROGRAM, assert_same, call, load, preloading, random, refused, result, run, save, succeed
from test_reading import virtual

ENDLESS = h5s.UNLIMITED


def selection(columns, start, count, stride, block):
    space = h5s.create_simple((0, columns), (ENDLESS, columns))
    space.select_hyperslab(start, count, stride, block)
    return space


def growing(name, columns, mappings):
    creation = h5p.create(h5p.DATASET_CREATE)
    for place, file, taken in mappings:
        creation.set_virtual(selection(columns, *place), file.encode(), b"a", taken)
    with h5py.File(name, "w") as file:
        h5d.create(file.id, b"a", h5t.NATIVE_DOUBLE, h5s.create_simple((0, columns), (ENDLESS, columns)), dcpl=creation)
    return ("copy", name)


def all_rows():
    return selection(4, (0, 0), (1, 1), (1, 1), (ENDLESS, 4))


def series(name, parts):
    """A numbered file for each two rows; None is missing."""
    for i, part in enumerate(parts):
        if part is not None:
            save(f"{name}{i}.h5", part, compression="gzip")
    place = (0, 0), (ENDLESS, 1), (2, 1), (2, 4)
    return growing(f"{name}.h5", 4, [(place, name + "%b.h5", h5s.create_simple((2, 4)))])


def abreast(name, parts):
    places = [((0, 4 * i), (1, 1), (1, 1), (ENDLESS, 4)) for i in range(2)]
    return growing(f"{name}.h5", 8, [(places[i], save(f"{name}{i}.h5", parts[i]), all_rows()) for i in range(2)])


def by_turns(name, parts):
    places = [((i, 0), (ENDLESS, 1), (2, 1), (1, 4)) for i in range(2)]
    return growing(f"{name}.h5", 4, [(places[i], save(f"{name}{i}.h5", parts[i]), all_rows()) for i in range(2)])


def record_shape(name):
    with h5py.File(name, "r+") as file:
        assert file["a"].shape[0] > 0


def test_mappings_that_grow():
    a, wide = random((6, 4)), random((5, 8))
    assert_all(
        [
            (series("a", np.split(a, 3)), a, None),
            (abreast("b", np.hsplit(wide, 2)), wide, None),
            (by_turns("c", [a[0:5:2], a[1:5:2]]), a[:5], None),
        ],
        ranks=2,
    )
    layout = h5py.VirtualLayout((4, 4), "f8")
    layout[:] = h5py.VirtualSource("b.h5", "a", (5, 8))[:4, 2:6]
    with h5py.File("part.h5", "w") as file:
        file.create_virtual_dataset("a", layout)
    refused("reduce", "part.h5", says=["b.h5", "has grown"])
    record_shape("b.h5")
    assert_same(result("mul", "part.h5", 1), wide[:4, 2:6])
    cases = [
        (series("f", [a[:2], a[:1]]), "f1.h5", "shape"),
        (series("g", [a[:2], None, None, a[:2]]), "g1.h5", "missing"),
        (series("h", [a[:2], a[:2]]), "cannot"),  # newer versions of HDF5 refuse it themselves
        (abreast("i", [a, a[:, :2]]), "i1.h5", "shape"),
        (abreast("j", [a[:3], a]), "j0.h5", "shorter"),
        (by_turns("k", [a[:3], a[:1]]), "k1.h5", "shorter"),
        (("copy", virtual("l.h5", ["j.h5"], (6, 8))), "j0.h5", "shorter"),
    ]
    Path("h1.h5").write_bytes(Path("h1.h5").read_bytes()[:900])
    record_shape("j.h5")
    assert_refusals(cases)


def test_a_change_of_sign_and_byte_order():
    pairs = [(f">{a}{size}", f"{order}{b}{size}") for a, b in ("ui", "iu") for size in (2, 4, 8) for order in "<>"]
    fitting, unfit = [], []
    for i, (stored, declared) in enumerate(pairs):
        for kind, cases, value in (("a", fitting, 300), ("b", unfit, np.iinfo(stored).max if "u" in stored else -1)):
            source = save(f"{kind}{i}.h5", np.array([value, 5], stored))
            cases.append(("copy", virtual(f"v{kind}{i}.h5", [source], (2,), declared)))
    types = ["i4" if declared[1:] in ("i2", "u2", "i4") else "i8" for _, declared in pairs]
    assert_all([(job, np.array([[300, 5]], dtype), None) for job, dtype in zip(fitting, types, strict=True)])
    assert_refusals([(job, "declared type") for job in unfit])


def test_prefixes_mean_what_they_do_to_hdf5():
    for folder in ("d/a", "d/b"):
        Path(folder).mkdir(parents=True)
    save("d/a/0.h5", np.ones((4, 3)))
    save("d/b/1.h5", np.ones((4, 3)))
    both, one = virtual("d/both.h5", ["0.h5", "1.h5"]), virtual("d/one.h5", ["0.h5"])
    assert run("reduce", both, env={"HDF5_VDS_PREFIX": "d/a:d/b"})["sum"] == 24
    assert run("reduce", one, env={"HDF5_VDS_PREFIX": "${ORIGIN}/a"})["sum"] == 12
    for prefixes in ("${ORIGIN}/a:${ORIGIN}/b", "d/a:${ORIGIN}/b"):
        refused("reduce", both, env={"HDF5_VDS_PREFIX": prefixes}, says="lone prefix")


def test_the_inputs_share_the_limit_on_open_files():
    for name in "abc":
        first = save(f"{name}0.h5", np.ones((4, 3)))
        virtual(f"{name}.h5", [first] + [shutil.copy(first, f"{name}{i}.h5") for i in range(1, 60)])
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))}
    words = ["jacobi", "a.h5", "--rhs", "b.h5", "--iters", 1, "--coef"]
    refused(*words, "c.h5", says="ulimit -n", **limit)
    call(*words, "a.h5", **limit)


@pytest.mark.large
def test_memory_does_not_grow_with_the_sources():
    """For all of 480 MiB, for a line through it, and for one through a plain dataset that HDF5 decodes."""
    frames = np.ones((3, 1024, 1024), "f4")
    save("0.h5", frames, chunks=(1, 1024, 1024), compression="lzf")
    virtual("v.h5", ["0.h5"] + [shutil.copy("0.h5", f"{i}.h5") for i in range(1, 40)], frames.shape, "f4")
    peak = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); print(r.getrusage(-1).ru_maxrss)"
    )
    save(
        "long.h5",
        np.broadcast_to(frames[0], (100, 1024, 1024)),
        chunks=(1, 1024, 1024),
        compression="lzf",
        fletcher32=True,
    )
    for name in ("v.h5", "v.h5[:, :, 0, 0]", "long.h5[:, 0, 0]"):
        words = [PROGRAM, "reduce", name, "--memory", "16M", "--check", "off", "--device", "cpu"]
        assert int(succeed("python3", "-c", peak, *words).split()[-1]) < 300 << 10
    assert_same(result("mul", "v.h5[:, :, 5, 5]", 1), np.ones((40, 3), "f4"))


@pytest.mark.large
def test_tall_chunks_side_by_side_are_decoded_a_few_times():
    """A row of the chunks is more than HDF5's caches hold."""
    layout, columns = h5py.VirtualLayout((512, 4, 6000), "f8"), np.arange(24000.0).reshape(4, 6000)
    for i in range(4):
        save(f"{i}.h5", np.broadcast_to(columns[i], (512, 1, 6000)), chunks=(512, 1, 100), compression=1)
        layout[:, i : i + 1] = h5py.VirtualSource(f"{i}.h5", "a", (512, 1, 6000))
    with h5py.File("v.h5", "w") as file:
        file.create_virtual_dataset("a", layout)
    env = preloading(
        "#include <dlfcn.h>\n#include <unistd.h>\nint inflateEnd(void *s) "
        '{ write(2, "@", 1); return ((int (*)(void *))dlsym(RTLD_NEXT, "inflateEnd"))(s); }'
    )
    done = call("add", "v.h5", 0, "-o", "out.h5", "--memory", "8M", "--check", "off", env=env)
    assert (load("out.h5") == columns).all()
    assert 240 <= done.stderr.count("@") <= 4 * 240
