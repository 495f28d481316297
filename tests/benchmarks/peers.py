#!/usr/bin/env python3
"""Times cgdist beside what people would use otherwise, in the same run.

    peers.py [--program PATH] [--folder DIR] GROUP...

gpu     whole commands on 16384 x 16384 f64 files, beside an h5py + CuPy script that also syncs its output
solvers the compute time that ordinary solver commands report on a GPU, each in a new process
rocks   conductivity of 512^3 pores on a GPU, beside TauFactor's loop at its default tolerance
media   solve on hard media of 96^3 on the CPU, beside PyAMG's Ruge-Stuben with CG, set-up included on both sides
cycles  the iterations that solve takes on those media as they grow, which are the same on any device
cpu     Jacobi beside NumPy and a plain OpenMP loop, the exact sum beside NumPy's, solve beside PyAMG, and start-up
stream  time and memory as the input grows
gzip    the whole reduce command on compressed input, beside an h5py script, on one core
flat    dark and flat-field correction of detector frames, beside an h5py script that also syncs its output, on one core
chunks  streamed commands beside h5py and NumPy, over shapes of arrays and of chunks, at 40 and 400 MB
climate a time mean, a climatology and an area mean of gzip netCDF files, beside CDO
files   time and memory of a mean over 5 to 5,000 files, and of a small selection of one large file
short   reductions along an axis of length 3, beside h5py and NumPy
"""

import argparse
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
from chunks import cost, grid
from climate import beside_cdo, short_axes
from series import series

HERE = Path(__file__).resolve().parent
PEER = """
import os, sys, cupy, h5py
op, *names = sys.argv[1:]
x = [cupy.asarray(h5py.File(name)["result"][()]) for name in names]
if op == "reduce":
    print(x[0].sum(), x[0].min(), x[0].max())
else:
    with h5py.File("out.h5", "w") as file:
        file["result"] = (x[0] + x[1] if op == "add" else x[0] @ x[1]).get()
    os.fsync(os.open("out.h5", os.O_RDONLY))
"""
FLAT_FIELD = """
import os, h5py
with h5py.File("scan.h5") as scan, h5py.File("out.h5", "w") as file:
    p, d, w = scan["p"], scan["d"][()], scan["w"][()]
    out, span = file.create_dataset("result", p.shape, "f4"), w - d
    for i in range(len(p)):
        out[i] = (p[i] - d) / span
os.fsync(os.open("out.h5", os.O_RDONLY))
"""


def whole(*words, repeats=3):
    """The median wall time of a process, from a warm page cache and with no earlier output."""
    times = []
    for _ in range(repeats):
        Path("out.h5").unlink(missing_ok=True)
        times.append(timed(lambda: subprocess.run([str(w) for w in words], check=True, capture_output=True)))
    return statistics.median(times)


def timed(work, clock=time.perf_counter):
    start = clock()
    work()
    return clock() - start


def report(*words):
    return json.loads(subprocess.check_output([PROGRAM, *map(str, words), "--json", "-q"]))


def compute(*words, repeats=3):
    return statistics.median(report(*words)["seconds"]["compute"] for _ in range(repeats))


def generate(name, shape, *flags, pattern="random"):
    report("gen", pattern, "--shape", shape, "-o", name, "-O", *flags)
    return name


def show(what, ours, peer, theirs):
    print(f"{what:36} {ours:8.3f} s   {peer:20} {theirs:8.3f} s   x{theirs / ours:.2f}", flush=True)


def gpu():
    a, b = (generate(f"{seed}.h5", "16384,16384", "--seed", seed) for seed in (1, 2))
    for op, names in [("reduce", [a]), ("add", [a, b]), ("matmul", [a, b])]:
        ours = whole(PROGRAM, op, *names, "--device", "gpu", *([] if op == "reduce" else ["-o", "out.h5"]))
        show(f"{op}, whole process", ours, "h5py + CuPy", whole(sys.executable, "-c", PEER, op, *names))


def solvers():
    common = ["-o", "out.h5", "-O", "--device", "gpu"]
    for dtype in ("f64", "f32"):
        seconds = compute("jacobi", generate("a.h5", "16384,16384", "--dtype", dtype), "--iters", 1000, *common)
        print(f"Jacobi 16384^2 {dtype}, 1000 sweeps: {16384**2 / seconds / 1e6:.0f} Gcell/s", flush=True)
    for shape in ("2049,2049", "8192,8192", "512,512,512"):
        done = report("solve", generate("a.h5", shape, pattern="zeros"), "--rhs", 1, *common)
        print(f"solve {shape}, f = 1: {done['iterations']} iterations, {done['seconds']['compute']:.4f} s", flush=True)


def hard_media():
    sys.path.append(str(HERE.parent / "cli"))
    return importlib.import_module("media")


def rocks():
    import taufactor

    noise = hard_media().smooth_noise((512,) * 3)
    for porosity in (0.5, 0.2):
        np.save("rock.npy", image := (noise < np.quantile(noise[::4], porosity)).astype("u1"))
        done = report("conductivity", "rock.npy", "--axis", 0, "--device", "gpu")
        peer = taufactor.Solver(image)
        theirs = timed(lambda p=peer: p.solve(verbose=False))
        show(f"pores {porosity:.0%}", done["seconds"]["compute"], "TauFactor's loop", theirs)
        print(f"  tortuosity {done['axes'][0]['tortuosity']:.5f} and {peer.tau}, after {peer.iter} of its iterations")


def media():
    import pyamg

    module = hard_media()
    for name, make in module.MEDIA.items():
        np.save("k.npy", k := make((96,) * 3))
        links, inlet, outlet = module.flow_system(k)
        matrix = module.matrix_of(links, inlet, outlet)
        # This thread's time leaves out the spinning of OpenBLAS's others.
        theirs = timed(
            lambda m=matrix, b=inlet: pyamg.ruge_stuben_solver(m).solve(b, tol=1e-8, accel="cg"), time.thread_time
        )
        words = ["solve", "0", "--coef", "k.npy", *module.THROUGH, "-O", "--device", "cpu", "--check", "off"]
        show(f"{name}, compute", compute(*words), "PyAMG", theirs)
        show("  whole command, one core", cost([PROGRAM, *words, "-q"], 3)[0], "PyAMG", theirs)


def cycles():
    module, shapes = hard_media(), [(48,) * 3, (96,) * 3, (192,) * 3, (1000,) * 2]
    print(f"{'':16}", *(f"{shape[0]:4}^{len(shape)}" for shape in shapes))
    for name, make in module.MEDIA.items():
        counts = []
        for shape in shapes:
            np.save("k.npy", make(shape))
            counts.append(report("solve", 0, "--coef", "k.npy", *module.THROUGH, "-O", "--check", "off")["iterations"])
        print(f"{name:16}", *(f"{count:6}" for count in counts), flush=True)


def cpu():
    import pyamg

    on_cpu, sweeps = ["--device", "cpu"], 480
    ours = compute("jacobi", generate("a.h5", "4096,4096"), "--iters", sweeps, "-O", *on_cpu)
    u = h5py.File("a.h5")["result"][()]

    def sweep():
        u[1:-1, 1:-1] = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])

    show(
        f"Jacobi 4096^2, {sweeps} sweeps",
        ours,
        "NumPy slicing",
        sweeps * statistics.median(timed(sweep) for _ in range(9)),
    )
    subprocess.run(["cc", "-O3", "-march=native", "-fopenmp", HERE / "plain_jacobi.c", "-o", "plain"], check=True)
    show(
        f"Jacobi 4096^2, {sweeps} sweeps",
        ours,
        "plain OpenMP loop",
        float(subprocess.check_output(["./plain"]).split()[0]) * sweeps,
    )
    show(
        "exact sum 4096^2",
        compute("reduce", "a.h5", *on_cpu),
        "NumPy sum",
        statistics.median(timed(u.sum) for _ in range(9)),
    )
    for n, dims in [(1025, 2), (129, 3)]:
        matrix = pyamg.gallery.poisson((n - 2,) * dims, format="csr")
        theirs = timed(lambda m=matrix: pyamg.ruge_stuben_solver(m).solve(np.ones(m.shape[0]), tol=1e-8, accel="cg"))
        ours = compute("solve", generate("z.h5", ",".join([str(n)] * dims), pattern="zeros"), "--rhs", 1, "-O", *on_cpu)
        show(f"Poisson {n}^{dims} to 1e-8", ours, "PyAMG", theirs)
    tiny = whole(PROGRAM, "jacobi", generate("tiny.h5", "9,9"), "-o", "out.h5", *on_cpu, repeats=9)
    print(f"a lone run on a tiny file: {tiny:.3f} s")


def peak_memory(*words):
    process = subprocess.Popen([PROGRAM, *words, "-q"], stdout=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        peak = max([peak, *(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))])
        time.sleep(0.002)
    return peak / 1024


def stream():
    for rows in (4000, 12000, 40000):
        name = generate("a.h5", f"{rows},8000")
        for words in (["reduce", name], ["add", name, "1", "-o", "out.h5", "-O"]):
            words += ["--device", "cpu", "--check", "sample"]
            print(
                f"{words[0]:6} {rows * 64e-3:5.0f} MB: {whole(PROGRAM, *words):6.2f} s, {peak_memory(*words):4.0f} MiB",
                flush=True,
            )


def gzip():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    y, x = np.ogrid[:8000, :8000]
    smooth = 280 + 20 * np.sin(x / 300) * np.cos(y / 200)
    noisy = smooth + np.random.default_rng(0).standard_normal(smooth.shape)
    peer = "import h5py; print(h5py.File('z.h5')['a'][()].sum(dtype='f8'))"
    for kind, values in {
        "smooth f64": smooth.round(2),
        "noisy f64": noisy.round(2),
        "noisy f32": noisy.astype("f4"),
    }.items():
        for shuffle in (False, True):
            with h5py.File("z.h5", "w") as file:
                file.create_dataset("a", data=values[:6000], chunks=(400, 400), compression=1, shuffle=shuffle)
            sides = [PROGRAM, "reduce", "z.h5", "--device", "cpu"], [sys.executable, "-c", peer]
            ours, theirs = np.min([[whole(*words, repeats=1) for words in sides] for _ in range(9)], axis=0)
            show(f"reduce, {kind}, {'shuffle+' * shuffle}gzip", ours, "h5py + NumPy", theirs)


def flat():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    rng = np.random.default_rng(0)
    frames = rng.poisson(2000, (4, 2048, 2048)).astype("u2")
    words = ["calc", "(p-d)/(w-d)", *[f"{name}=scan.h5:{name}" for name in "pdw"], "--dtype", "f32", "-o", "out.h5"]
    packed = {"chunks": (1, 2048, 2048), "compression": 1, "shuffle": True}
    for count, layout in [(16, {}), (48, {}), (48, packed)]:
        with h5py.File("scan.h5", "w") as file:
            file.create_dataset("p", data=np.tile(frames, (count // 4, 1, 1)), **layout)
            file["d"], file["w"] = (rng.normal(mean, 5, frames.shape[1:]).astype("f4") for mean in (100, 4000))
        sides = [PROGRAM, *words, "--device", "cpu"], [sys.executable, "-c", FLAT_FIELD]
        ours, theirs = np.min([[whole(*side, repeats=1) for side in sides] for _ in range(5)], axis=0)
        show(f"{count} frames of 2048^2 u16, {'gzip' if layout else 'plain'}", ours, "h5py + NumPy", theirs)


def chunks():
    grid(PROGRAM)


def climate():
    beside_cdo(PROGRAM)


def files():
    series(PROGRAM)


def short():
    short_axes(PROGRAM)


if __name__ == "__main__":
    listed = gpu, solvers, rocks, media, cycles, cpu, stream, gzip, flat, chunks, climate, files, short
    groups = {group.__name__: group for group in listed}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("groups", nargs="+", choices=groups)
    parser.add_argument("--program", type=Path, default=HERE.parents[1] / "build" / "cgdist")
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()))
    arguments = parser.parse_args()
    PROGRAM, folder = str(arguments.program.resolve()), arguments.folder.resolve()
    for group in arguments.groups:
        with tempfile.TemporaryDirectory(dir=folder) as work:
            os.chdir(work)
            groups[group]()
