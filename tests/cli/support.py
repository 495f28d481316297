"""Running the program, and making and reading small files."""

import functools
import importlib.util
import json
import os
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CGDIST_BUILD", ROOT / "build"))
PROGRAM = BUILD / "cgdist"
STRICT = BUILD / "tests" / "cgdist-strict"
CORPUS = Path(os.environ.get("CGDIST_CORPUS", ROOT.parent / "shared" / "corpus"))
SKIPPED = 77


def command(*args, ranks=1, device="cpu", strict=False):
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    choice = ["--device", device] if device and not strict else []
    return [*launcher, str(STRICT if strict else PROGRAM), *map(str, args), *choice]


def execute(words, env=None, timeout=300, **popen):
    done = subprocess.run(
        words,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
        **popen,
    )
    if done.returncode == SKIPPED:
        pytest.skip(done.stdout)
    return done


def succeed(*words, **env):
    """Runs any program, and gives its stdout."""
    done = execute([str(word) for word in words], {key: str(value) for key, value in env.items()})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def preloading(source):
    """Compiles C, and gives the environment that puts its functions in place of the libraries'."""
    Path("shim.c").write_text(source)
    succeed("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "shim.c", "-o", "shim.so")
    return {"LD_PRELOAD": str(Path("shim.so").resolve()), "ASAN_OPTIONS": "verify_asan_link_order=0:detect_leaks=0"}


def a_rank_each(commands):
    """One mpirun whose ranks each have words of their own."""
    return ["mpirun", *[word for words in commands for word in (":", "-n", "1", *words)][1:]]


def call(*args, status=0, env=None, timeout=300, preexec_fn=None, **where):
    done = execute(command(*args, **where), env, timeout, preexec_fn=preexec_fn)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run(*args, **keywords):
    """Gives the JSON report."""
    return json.loads(call(*args, "--json", **keywords).stdout)


def refused(*args, says, **keywords):
    """Exit 2 with one message that holds all of `says`, nothing on stdout, and the folder as it was."""
    before = snapshot()
    done = call(*args, status=2, **keywords)
    messages = [line for line in done.stderr.splitlines() if line.startswith("cgdist: ")]
    assert len(messages) == 1, done.stderr
    for words in [says] if isinstance(says, str) else says:
        assert words in messages[0]
    assert done.stdout == ""
    assert snapshot() == before
    return messages[0]


def snapshot():
    return {p: (p.stat().st_ino, p.stat().st_size, p.stat().st_mtime_ns) for p in Path().rglob("*") if p.is_file()}


def save(name, values, attrs=None, dataset="a", **options):
    with h5py.File(name, "w") as file:
        file.create_dataset(dataset, data=values, **options).attrs.update(attrs or {})
    return name


def load(name, dataset="result"):
    with h5py.File(name) as file:
        return file[dataset][()]


def result(*args, **keywords):
    """Gives the array that a command writes."""
    call(*args, "-o", "out.h5", "-O", **keywords)
    return load("out.h5")


def assert_same(actual, expected):
    """The same type, shape and bits, with all NaNs alike."""
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(actual, expected)
    assert ((np.signbit(actual) == np.signbit(expected)) | np.isnan(expected)).all()


def assert_reads_as(name, values, *flags, **where):
    """A file gives these values, in the working type that docs/files.md has for theirs."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    working = ("f4" if size <= 4 else "f8") if kind == "f" else "i4" if size + (kind == "u") <= 4 else "i8"
    assert_same(result("mul", name, 1, *flags, **where), values.astype(working))


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return value


def ranks_of(launcher):
    """The process numbers of a running mpirun's ranks, which MPICH starts through a proxy."""

    def leaves(pid):
        tasks = Path(f"/proc/{pid}/task").iterdir()
        children = [int(child) for task in tasks for child in (task / "children").read_text().split()]
        return [leaf for child in children for leaf in leaves(child) or [child]]

    return leaves(launcher.pid)


def missing(name, why):
    """Skips the test, or fails it if CGDIST_REQUIRE lists `name`."""
    pytest.fail(execute([ROOT / "tests" / "missing", name, why]).stdout)


def need_module(name):
    if not importlib.util.find_spec(name):
        missing("python", f"needs the module {name}")
    return importlib.import_module(name)


@functools.cache
def tifffile_module():
    """For tests in which cgdist reads TIFF."""
    if "libtiff" not in succeed("ldd", PROGRAM):
        missing("libtiff", "needs a build with libtiff")
    return need_module("tifffile")


@functools.cache
def need_netcdf():
    """For tests in which cgdist reads netCDF-3 or writes netCDF-4."""
    if b"built without netCDF-C" in (BUILD / "libcgdist.so").read_bytes():
        missing("netcdf", "needs a build with netCDF-C")
    return need_module("netCDF4")


@functools.cache
def _try_gpu(transport):
    words = [BUILD / "tests" / "need-gpu", transport]
    return subprocess.run(words, capture_output=True, text=True, timeout=300, check=False)


def need_gpu(transport="staged"):
    done = _try_gpu(transport)
    if done.returncode == SKIPPED:
        pytest.skip(done.stdout)
    assert done.returncode == 0, done.stdout + done.stderr


def random(shape, dtype="f8", seed=0):
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return rng.standard_normal(shape).astype(dtype)
    return rng.integers(max(np.iinfo(dtype).min, -1000), min(np.iinfo(dtype).max, 1000), shape).astype(dtype)
