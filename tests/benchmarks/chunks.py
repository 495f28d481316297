"""Streamed commands with default flags beside h5py and NumPy, over shapes of arrays and of chunks. peers.py runs it.

Each figure is the least CPU time of a whole process, so a busy machine changes it little. Both sides have one thread
and sync their output.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np

PEER = """
import os, sys, h5py, numpy as np
a = h5py.File("a.h5")["a"][()]
out = eval(sys.argv[1])
if np.ndim(out):
    with h5py.File("out.h5", "w") as file:
        file["result"] = out
    os.fsync(os.open("out.h5", os.O_RDONLY))
"""
COMMANDS = {
    "add": ("add a.h5 1 -o out.h5", "a + 1"),
    "reduce": ("reduce a.h5", "float(a.sum(dtype='f8') + a.min() + a.max())"),
    "diff": ("diff a.h5 a.h5", "abs(a - h5py.File('a.h5')['a'][()]).max()"),
    "mean 0": ("reduce a.h5 --op mean --axis 0 -o out.h5", "a.mean(0, dtype='f8')"),
    "std -1": ("reduce a.h5 --op std --axis -1 -o out.h5", "a.std(-1, dtype='f8')"),
    "AtA": ("matmul a.h5 a.h5 --trans-a -o out.h5", "a.T @ a"),
}
# The usual shape, of about 40 MB in f32; the axis that grows tenfold; the chunks, which are compressed.
LAYOUTS = {
    "contiguous": ((3000, 3400), 0, None),
    "squares": ((3000, 3400), 0, (300, 340)),
    "frames": ((10, 1000, 1000), 0, (1, 1000, 1000)),
    "time series": ((1000, 100, 100), 1, (1000, 10, 10)),
    "table by rows": ((500_000, 20), 0, (10_000, 20)),
    "table by columns": ((500_000, 20), 1, (500_000, 1)),
}


def cost(words, repeats):
    """The CPU seconds and the peak MiB of a process.

    GNU time, which must be installed, starts it, since a child inherits its parent's peak.
    """
    env = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    seconds = []
    for _ in range(repeats):
        Path("out.h5").unlink(missing_ok=True)
        with subprocess.Popen(["time", "-f", "%M", "-o", "peak", *words], env=env, stdout=subprocess.DEVNULL) as run:
            _, status, usage = os.wait4(run.pid, 0)
        assert status == 0, words
        seconds.append(usage.ru_utime + usage.ru_stime)
    return min(seconds), int(Path("peak").read_text()) / 1024


def make_input(shape, axis, chunks, times):
    """A noisy field to two decimals, repeated along one axis."""
    values = (280 + np.random.default_rng(0).standard_normal(shape, "f4")).round(2)
    with h5py.File("a.h5", "w") as file:
        whole = [length * times if a == axis else length for a, length in enumerate(shape)]
        a = file.create_dataset("a", whole, "f4", chunks=chunks, compression=chunks and 1, shuffle=bool(chunks))
        for i in range(times):
            a[(slice(None),) * axis + (slice(i * shape[axis], (i + 1) * shape[axis]),)] = values


def grid(program, commands=COMMANDS, layouts=LAYOUTS, sizes=(1, 10)):
    print(f"{'layout':17} {'MB':>4} {'command':8} {'cgdist':>8} {'peer':>8} {'slower':>7} {'MiB':>5} {'sample':>7}")
    for layout in layouts:
        shape, axis, chunks = LAYOUTS[layout]
        for times in sizes:
            make_input(shape, axis, chunks, times)
            repeats = 3 if times == 1 else 1
            for name in commands:
                if name == "AtA" and "table" not in layout:
                    continue
                ours = [program, *COMMANDS[name][0].split(), "--device", "cpu"]
                seconds, peak = cost(ours, repeats)
                theirs = cost([sys.executable, "-c", PEER, COMMANDS[name][1]], repeats)[0]
                print(
                    f"{layout:17} {4e-6 * np.prod(shape) * times:4.0f} {name:8} {seconds:7.2f}s {theirs:7.2f}s"
                    f" {seconds / theirs:6.2f}x {peak:5.0f} {sample_share(ours):7.1%}",
                    flush=True,
                )


def sample_share(words):
    """What --check sample adds, by the run's own clock."""
    Path("out.h5").unlink(missing_ok=True)
    env = {**os.environ, "OMP_NUM_THREADS": "1"}
    seconds = json.loads(subprocess.check_output([*words, "--check", "sample", "--json"], env=env))["seconds"]
    return seconds["check"] / (seconds["total"] - seconds["check"])
