"""Everyday reductions of gzip netCDF with default flags, beside CDO and NumPy. peers.py runs it.

Each figure is the best of five whole processes, taken in turns, from a warm page cache.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import h5py
import numpy as np
from chunks import PEER, cost

JOBS = {
    "time mean": ("--axis time", "timmean"),
    "climatology": ("--by time.month", "ymonmean"),
    "area mean": ("--axis lat,lon --weights coslat", "fldmean"),
}
SHORT_AXES = [("f8", (4_000_000, 3), 1), ("f4", (3, 2000, 2000), 0), ("u1", (3, 2000, 2000), 0)]
SHORT_OPS = {
    "sum": "a.sum({0}, dtype='i8' if a.dtype == 'u1' else 'f8')",
    "max": "a.max({0})",
    "std": "a.std({0}, dtype='f8')",
    "norm2": "np.linalg.norm(a.astype('f8', copy=False), axis={0})",
}


def make_years(shuffle, years=5):
    """Daily temperatures on a grid of one degree, with noise in every bit, and missing over a tenth of it."""
    import netCDF4

    rng = np.random.default_rng(0)
    points = {"time": np.arange(365.0), "lat": np.arange(-89.5, 90), "lon": np.arange(0.5, 360)}
    units = {"time": "days since 2000-01-01", "lat": "degrees_north", "lon": "degrees_east"}
    day, lat, lon = np.ix_(*points.values())
    field = 250 + 50 * np.cos(np.deg2rad(lat)) + 10 * np.sin(np.deg2rad(lat)) * np.cos(day / 58) + 0 * lon
    missing = np.broadcast_to((abs(lat) < 36) & (lon < 90), field.shape)
    for year in range(years):
        with netCDF4.Dataset(f"tas_{year}.nc", "w") as file:
            for name, values in points.items():
                file.createDimension(name, None if name == "time" else len(values))
                file.createVariable(name, "f8", name)[:] = values + (365 * year if name == "time" else 0)
                file[name].units = units[name]
            file["time"].calendar = "noleap"
            tas = file.createVariable(
                "tas", "f4", tuple(points), zlib=True, complevel=1, shuffle=shuffle, fill_value=1e20
            )
            tas[:] = np.ma.array(field + rng.standard_normal(field.shape), mask=missing)
    return [f"tas_{year}.nc" for year in range(years)]


def seconds(words, cores):
    """The wall time and the CPU time."""
    Path("out.nc").unlink(missing_ok=True)
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    start = time.perf_counter()
    with subprocess.Popen(["taskset", "-c", ",".join(map(str, allowed)), *words], stdout=subprocess.DEVNULL) as run:
        _, status, usage = os.wait4(run.pid, 0)
    assert status == 0, words
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime


def beside_cdo(program, repeats=5):
    print(f"{'seconds (of CPU)':26} {'CDO':13} {'one core':13} {'two cores':13} {'two ranks':13}")
    for shuffle in (True, False):
        names = make_years(shuffle)
        for job, (flags, operator) in JOBS.items():
            ours = [
                program,
                "reduce",
                "tas_*.nc:tas",
                "--op",
                "mean",
                *flags.split(),
                "-o",
                "out.nc",
                "--device",
                "cpu",
            ]
            sides = [
                (["cdo", "-s", operator, "-cat", "[", *names, "]", "out.nc"], 1),
                (ours, 1),
                (ours, 2),
                (["mpirun", "-np", "2", *ours], 2),
            ]
            best = np.min([[seconds(*side) for side in sides] for _ in range(repeats)], axis=0)
            figures = "".join(f" {wall:5.2f} ({cpu:5.2f})" for wall, cpu in best)
            print(
                f"{job + ', ' + 'shuffle+' * shuffle + 'gzip':26}{figures}   x{best[0, 0] / best[1, 0]:.2f}", flush=True
            )


def short_axes(program):
    """A result for every three values, where rounding each exactly costs most. In CPU seconds, on one thread."""
    for dtype, shape, axis in SHORT_AXES:
        with h5py.File("a.h5", "w") as file:
            file["a"] = (255 * np.random.default_rng(0).random(shape)).astype(dtype)
        for op, peer in SHORT_OPS.items():
            ours = cost([program, *f"reduce a.h5 --op {op} --axis {axis} -o out.h5 --device cpu".split()], 3)[0]
            theirs = cost([sys.executable, "-c", PEER, peer.format(axis)], 3)[0]
            print(f"{op:5} {dtype} {shape!s:16} {ours:5.2f} s, h5py + NumPy {theirs:5.2f} s   x{theirs / ours:.2f}")
