"""The package beside others in one process, and as pip installs it."""

import importlib.util
import os
import shutil
import sys
import tarfile
from pathlib import Path

import cgdist
import pytest
from support import BUILD, ROOT, execute, missing, succeed

from scripts import run_script

pytestmark = pytest.mark.once


def python_with(*modules):
    """That of scripts/setup, which has the wheels from PyPI."""
    python = BUILD / "venv" / "bin" / "python"
    if not python.exists() or execute([python, "-c", f"import {', '.join(modules)}"]).returncode:
        missing("python", f"needs {' and '.join(modules)} in {python.parents[1]}, from scripts/setup test")
    return python


@pytest.mark.parametrize("wheels", [True, False], ids=["wheels", "shared HDF5"])
@pytest.mark.parametrize("early", [True, False], ids=["before", "after"])
def test_h5py_and_netcdf4_work_beside_us(wheels, early):
    if not wheels and not importlib.util.find_spec("netCDF4"):
        missing("python", "needs the module netCDF4")
    run_script(
        f"""
        {"import h5py, netCDF4" if early else ""}
        import cgdist, numpy
        cgdist.set_context(cgdist.Context(device="cpu"))
        assert cgdist.ones((50, 40)).save("ours.nc", compress=1).sum() == 2000
        import h5py, netCDF4
        with netCDF4.Dataset("ours.nc") as file:
            assert file["result"][:].sum() == 2000
        with h5py.File("theirs.h5", "w") as file:
            data = file.create_dataset("a", data=numpy.ones((50, 40)), compression="lzf", fletcher32=True)
            assert data.id.get_storage_size() < 4000, "LZF no longer compresses"
        assert cgdist.open("theirs.h5").sum() == 2000
        with netCDF4.Dataset("theirs.nc", "w") as file:
            file.createDimension("x", 3)
            file.createVariable("v", "f4", ("x",))[:] = [1, 2, 3]
        assert (cgdist.open("theirs.nc") * 2).save("twice.nc").sum() == 12
        """,
        python=python_with("h5py", "netCDF4") if wheels else sys.executable,
    )


def test_children_get_the_environment_that_we_had():
    run_script(
        """
        import subprocess, cgdist
        def environment():
            return sorted(subprocess.check_output(["env", "-0"]).split(b"\\0"))
        before = environment()
        cgdist.Context(device="cpu")
        assert environment() == before, set(environment()) ^ set(before)
        """,
        env={"SLURM_STEP_ID": "0", "SLURM_NODELIST": "here", "OMPI_MCA_btl": "self,vader"},
    )


def test_numbers_keep_their_point_in_any_locale():
    if not shutil.which("localedef") or not Path("/usr/share/i18n/locales/de_DE").exists():
        missing("debian", "needs the package locales")
    succeed("localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./de_DE")
    run_script(
        """
        import locale, cgdist
        locale.setlocale(locale.LC_ALL, "de_DE")
        assert locale.str(0.5) == "0,5"
        cgdist.set_context(cgdist.Context(device="cpu"))
        assert (cgdist.ones(3) * 0.25).sum() == 0.75
        assert cgdist.jacobi(cgdist.ones((3, 3)), omega=0.5, iters=1).report["omega"] == 0.5
        assert locale.str(0.5) == "0,5"
        """,
        env={"LOCPATH": os.getcwd()},
    )


def test_pip_installs_the_module_and_the_program_from_an_sdist():
    python, here = python_with("scikit_build_core", "numpy"), Path.cwd()
    make = f"import os, scikit_build_core.build as b; os.chdir({str(ROOT)!r}); b.build_sdist({str(here)!r})"
    succeed(python, "-c", make)
    sdist = here / f"cgdist-{cgdist.__version__}.tar.gz"
    with tarfile.open(sdist) as archive:
        assert not [name for name in archive.getnames() if "/build" in name]
    install = [
        python,
        "-m",
        "pip",
        "install",
        "--no-build-isolation",
        "--no-deps",
        "--no-cache-dir",
        "--target=site",
        sdist,
    ]
    quick = {"SKBUILD_CMAKE_BUILD_TYPE": "None", "CFLAGS": "-O0", "PYTHONPATH": "", "CMAKE_ARGS": "-DCGDIST_CUDA=OFF"}
    without = execute([*map(str, install)], quick | {"CMAKE_ARGS": "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"})
    assert without.returncode and "sudo apt install" in without.stderr
    succeed(*install, **quick)
    succeed("site/bin/cgdist", "gen", "ones", "--shape", "3,4", "-o", "a.h5", PYTHONPATH=here / "site")
    done = run_script(
        """
        import cgdist
        assert cgdist.open("a.h5").sum() == 12
        print(*(line.split()[-1] for line in open("/proc/self/maps") if "cgdist.so" in line or "_core.abi3" in line))
        """,
        python=python,
        env={"PYTHONPATH": str(here / "site"), "LD_LIBRARY_PATH": ""},
    )
    assert {Path(name).parent for name in done.stdout.split()} == {here / "site" / "cgdist"}
