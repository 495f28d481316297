"""Outputs: what they keep, what they may replace, and what a failure leaves."""

import resource
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import call, command, execute, load, missing, need_module, preloading, random, refused, run, save, wait_for


def with_coordinates(name="a.h5", units="K"):
    with h5py.File(name, "w") as file:
        file["t"] = random((3, 4, 5))
        file["t"].attrs["units"] = units
        for axis, (scale, values) in enumerate({"time": [10, 20, 30], "lat": [0.5, 1.5, 2.5, 3.5]}.items()):
            file[scale] = values
            file[scale].attrs["units"] = f"{scale} units"
            file[scale].make_scale(scale)
            file["t"].dims[axis].attach_scale(file[scale])
    return name


@pytest.mark.parametrize(
    ("words", "units", "scales"),
    [
        ("add a.h5 a.h5", "K", ["time", "lat"]),
        ("sub a.h5 metres.h5", None, ["time", "lat"]),
        ("mul a.h5 a.h5", None, ["time", "lat"]),
        ("solve a.h5 --compress 2", "K", ["time", "lat"]),
        ("reduce a.h5 --op mean --axis 0", "K", ["lat"]),
        ("reduce a.h5 --op count --axis 1", None, ["time"]),
    ],
)
def test_units_and_coordinates_are_kept_where_they_apply(words, units, scales):
    with_coordinates()
    with_coordinates("metres.h5", "m")
    for _ in range(2):
        call(*words.split(), "-o", "out.h5", "-O")
    with h5py.File("out.h5") as file:
        assert file["result"].attrs.get("units") == units
        for axis, scale in enumerate(scales):
            kept = file["result"].dims[axis][0]
            assert (kept[()] == load("a.h5", scale)).all() and kept.attrs["units"] == f"{scale} units"
    assert run("reduce", "out.h5")["count"] == load("out.h5").size


def test_netcdf_in_and_out():
    need_module("netCDF4")
    xarray = need_module("xarray")
    values = np.round(random((3, 4, 5)), 2)
    values[1, 2, 3] = np.nan
    source = xarray.DataArray(
        values,
        {"time": np.arange(3).astype("datetime64[D]").astype("datetime64[ns]"), "station": list("abcd")},
        ("time", "station", "level"),
        "t",
        {"units": "K"},
    )
    source.to_dataset().to_netcdf(
        "a.nc",
        unlimited_dims=["time"],
        encoding={"t": {"dtype": "i2", "scale_factor": 0.01, "_FillValue": -999, "zlib": True}},
    )
    call("add", "a.nc", 1, "-o", "sum.nc", ranks=2)
    call("reduce", "a.nc", "--op", "mean", "--axis", 0, "-o", "mean.nc")
    xarray.testing.assert_allclose(xarray.load_dataarray("sum.nc", engine="netcdf4"), source + 1)
    xarray.testing.assert_allclose(xarray.load_dataarray("mean.nc", engine="netcdf4"), source.mean("time"))


def test_what_may_be_replaced():
    save("a.h5", [1, 2])
    call("add", "a.h5", 1)
    refused("add", "a.h5", 2, says=["a.add.h5", "-O"])
    Path("a.add.h5").chmod(0o600)
    call("add", "a.h5", 2, "-O")
    assert load("a.add.h5").tolist() == [3, 4] and Path("a.add.h5").stat().st_mode & 0o777 == 0o600
    refused("add", "a.h5", 1, "-O", "-o", save("other.h5", [5]), says="other datasets")
    refused("plot", save("b.h5", np.eye(3)), "-O", "-o", "a.add.h5", says="other datasets")
    Path("soft.h5").symlink_to("a.add.h5")
    Path("hard.h5").hardlink_to("a.add.h5")
    for name in ("a.add.h5", "./soft.h5", "hard.h5"):
        refused("add", "a.add.h5", 1, "-O", "-o", name, says="input")
    refused("add", "a.h5", 1, "-O", "-o", ".", says="folder")
    refused("add", "a.h5", 1, "-o", "no/such.h5", says="no/such.h5")


def temporaries():
    return list(Path().glob(".cgdist-*"))


def start_long_write(*flags, ranks=1, wrapper=()):
    words = command("gen", "random", "--shape", "3000,3000", "--memory", "1K", "-o", "out.h5", *flags, ranks=ranks)
    process = subprocess.Popen(
        [*wrapper, *words], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    wait_for(lambda: any(path.stat().st_size for path in temporaries()))
    return process


@pytest.mark.parametrize(
    ("number", "ranks"), [(signal.SIGTERM, 1), (signal.SIGINT, 1), (signal.SIGKILL, 1), (signal.SIGTERM, 3)]
)
def test_a_signal_leaves_the_earlier_output_whole(number, ranks, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_odls_base_sigkill_timeout", "1")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    save("out.h5", [7], dataset="result")
    process = start_long_write("-O", "--shape", "30000,3000", ranks=ranks)
    process.send_signal(number)
    process.communicate()
    assert process.returncode != 0 and load("out.h5").tolist() == [7]
    assert len(temporaries()) == (number == signal.SIGKILL)


def test_a_file_that_appears_meanwhile_is_not_replaced():
    process = start_long_write("--check", "off")
    process.send_signal(signal.SIGSTOP)
    Path("out.h5").write_text("mine")
    process.send_signal(signal.SIGUSR1)
    process.send_signal(signal.SIGCONT)
    log = process.communicate()[1]
    assert process.returncode == 2 and "appeared" in log and "no --checkpoint" in log
    assert Path("out.h5").read_text() == "mine" and not temporaries()


THIEF = """
#include <dlfcn.h>
#include <signal.h>
static void swallow(int number) {}
int MPI_Init_thread(int *argc, char ***argv, int wanted, int *given) {
    signal(SIGUSR1, swallow), signal(SIGHUP, SIG_DFL), signal(SIGTERM, SIG_DFL);
    return ((__typeof__(&MPI_Init_thread))dlsym(RTLD_NEXT, "MPI_Init_thread"))(argc, argv, wanted, given);
}
"""


@pytest.mark.large
def test_signals_that_are_taken_while_mpi_starts_are_taken_back(monkeypatch):
    for name, value in preloading(THIEF).items():
        monkeypatch.setenv(name, value)
    process = start_long_write("--shape", "30000,3000", wrapper=["nohup"])
    process.send_signal(signal.SIGHUP)
    process.send_signal(signal.SIGUSR1)
    assert any("no --checkpoint" in line for line in process.stderr)
    process.terminate()
    assert process.wait() == -signal.SIGTERM and not temporaries()


@pytest.mark.parametrize("flags", [[], ["--compress", 1]])
@pytest.mark.parametrize("limit", [1000, 3000, 100_000, 722_100])
def test_a_file_size_limit(flags, limit):
    save("out.h5", [7], dataset="result")
    save("a.h5", np.random.default_rng(0).integers(-(2**63), 2**63 - 1, (300, 300)))
    refused(
        "mul",
        "a.h5",
        1,
        "-o",
        "out.h5",
        "-O",
        *flags,
        says=["out.h5", "too large"],
        env={"PMIX_MCA_gds": "hash", "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )


@pytest.mark.parametrize("flags", [[], ["--compress", 1]])
def test_a_full_disk(flags):
    Path("disk").mkdir()
    script = (
        'mount -t tmpfs -o size=300k none disk || exit; echo old >disk/out.h5; "$@"; echo $?; ls -A disk; cat disk/*'
    )
    if execute(["unshare", "--mount", "mount", "-t", "tmpfs", "none", "disk"]).returncode:
        missing("root", "needs the right to mount a small disk")
    words = command("gen", "random", "--shape", "300,300", "-o", "disk/out.h5", "-O", *flags, ranks=3)
    done = execute(["unshare", "--mount", "sh", "-c", script, "sh", *words])
    assert done.stdout.split() == ["2", "out.h5", "old"]
    assert done.stderr.count("cgdist: ") == 1 and "No space left" in done.stderr


def test_a_report_that_cannot_be_printed_is_a_failure():
    with Path("/dev/full").open("w") as full:
        assert subprocess.run(command("reduce", save("a.h5", [1])), stdout=full, check=False).returncode == 2
