"""cgdist away from its checkout: from the package, from a clone, and inside another project."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support import BUILD, ROOT, execute, load, missing, succeed

pytestmark = pytest.mark.large


def main_job(program):
    succeed(program, "gen", "plate", "--shape", "33,33", "-o", "in.h5", "--device", "cpu")
    succeed("mpirun", "-np", 4, program, "jacobi", "in.h5", "--device", "cpu")
    assert load("in.jacobi.h5")[16, 16] == pytest.approx(0.25, abs=1e-4)


def run_example(program):
    lines = sorted(succeed("mpirun", "-np", 3, program, CUDA_VISIBLE_DEVICES="").splitlines())
    assert [line.split(" after")[0] for line in lines] == [
        "hot side 100: centre 25.000000",
        "hot side 200: centre 50.000000",
    ]


def build(source, folder, *flags):
    succeed("cmake", "-S", source, "-B", folder, *flags)
    succeed("cmake", "--build", folder, "--parallel", len(os.sched_getaffinity(0)))


def use_installation(prefix):
    main_job(prefix / "bin" / "cgdist")
    examples = prefix / "share" / "cgdist" / "examples"
    build(examples, "by-cmake", f"-DCMAKE_PREFIX_PATH={prefix}")
    run_example("by-cmake/heat")
    flags = succeed("pkg-config", "--cflags", "--libs", "cgdist", PKG_CONFIG_PATH=next(prefix.rglob("pkgconfig")))
    succeed("cc", examples / "heat.c", "-o", "heat", *flags.split())
    run_example("./heat")
    exported = {
        line.split()[-1]
        for line in succeed("nm", "-D", "--defined-only", next(prefix.rglob("libcgdist.so.1"))).splitlines()
    }
    assert exported == set(
        re.findall(r"^CGDIST_API [^(]*?(\w+)\(", (prefix / "include" / "cgdist.h").read_text(), re.MULTILINE)
    )
    assert r"\-\-checkpoint\-every" in (prefix / "share" / "man" / "man1" / "cgdist.1").read_text()
    assert os.access(prefix / "share" / "cgdist" / "jobs" / "long-solve.sbatch", os.X_OK)
    assert str(ROOT) not in succeed("ldd", prefix / "bin" / "cgdist")


def test_the_package():
    mpi = re.search(r"libmpi\w*\.so\S* => (\S+)", succeed("ldd", BUILD / "cgdist"))[1]
    if not (shutil.which("dpkg-shlibdeps") and shutil.which("file") and mpi.startswith(("/lib", "/usr/lib"))):
        missing("debian", "needs Debian's tools, and a build on Debian's libraries")
    succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", Path("made").resolve())
    package = next(Path("made").glob("cgdist_*.deb"))
    assert "libhdf5" in succeed("dpkg-deb", "--field", package, "Depends")
    succeed("dpkg-deb", "--extract", package, "root")
    use_installation(Path("root/usr").resolve())


def test_from_a_git_url():
    """One build serves twice: FetchContent clones and builds the project, and that build is then installed."""
    shutil.copytree(ROOT, "origin", ignore=shutil.ignore_patterns(".*", "build*"))
    for words in (
        ["init", "-b", "main"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "all"],
    ):
        succeed("git", "-C", "origin", *words)
    url = Path("origin").resolve().as_uri()
    without = ["-DCGDIST_CUDA=OFF", "-DCMAKE_DISABLE_FIND_PACKAGE_TIFF=ON", "-DCGDIST_NETCDF=OFF"]
    succeed("cmake", "-S", ROOT / "examples", "-B", "fetched", f"-DCGDIST_GIT={url}", *without)
    assert "-O3" in next(Path("fetched").rglob("cgdist_cpu.dir/flags.make")).read_text()
    build(ROOT / "examples", "fetched", "-DCMAKE_BUILD_TYPE=Debug")  # which compiles several times as fast
    run_example("fetched/heat")
    succeed("cmake", "--install", "fetched", "--prefix", Path("prefix").resolve())
    shutil.rmtree("fetched")
    shutil.rmtree("origin")
    use_installation(Path("prefix").resolve())
    Path("a.tif").write_bytes(b"II*\0")
    done = execute(["prefix/bin/cgdist", "info", "a.tif"])
    assert done.returncode == 2 and "built without libtiff" in done.stderr
    Path("a.nc").write_bytes(b"CDF\1" + bytes(28))
    done = execute(["prefix/bin/cgdist", "reduce", "a.nc"])
    assert done.returncode == 2 and "built without netCDF-C" in done.stderr
    done = execute(["prefix/bin/cgdist", "gen", "ones", "--shape", "2", "-o", "b.nc"])
    assert done.returncode == 0 and "plain HDF5" in done.stderr
