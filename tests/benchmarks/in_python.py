"""Whole Python calls on arrays that lie on the GPU, beside the kernels' rates; tiny calls; and memory over many calls.

    PYTHONPATH=build/python python3 tests/benchmarks/in_python.py [cupy|torch|numpy]... [--scale X] [--phases] [--bench]

A call's time is the median by the wall clock, from the library's array to the library's array, with the check off and
with its default. The yardstick is the same call's `seconds.compute`, which is what `cgdist bench` reports for the
solvers; --bench prints that command's own rows as well.
"""

import argparse
import functools
import importlib
import math
import time
from pathlib import Path

import cgdist


class Library:
    def __init__(self, name):
        self.name, self.module = name, importlib.import_module(name)

    def random(self, shape):
        if self.name == "torch":
            return self.module.rand(shape, dtype=self.module.float64, device="cuda")
        return self.module.random.random(shape)

    def take(self, result):
        return self.module.from_dlpack(result) if isinstance(result, cgdist.Array) else result

    def device_bytes_free(self):
        if self.name == "numpy":
            return 0
        return (self.module.cuda.mem_get_info if self.name == "torch" else self.module.cuda.runtime.memGetInfo)()[0]


def timed(lib, call, rounds):
    """The median time, and the `seconds` of that call's report. The first call is left out."""
    runs = []
    for _ in range(1 + rounds):
        start = time.perf_counter()
        result = call()
        lib.take(result)
        wall = time.perf_counter() - start
        runs.append((wall, (result if isinstance(result, dict) else result.report)["seconds"]))
        del result
    return sorted(runs[1:], key=lambda run: run[0])[rounds // 2]


def large_calls(lib, scale):
    """Each has a name, its array, the work for each element, the unit of its rate, and how many rounds to take."""
    n, m, edge = int(16384 * scale), int(8192 * scale), int(512 * scale)
    faces = {"all": "neumann:0", "0lo": "dirichlet:1", "0hi": "dirichlet:0"}
    x = lib.random((2 * n, 2 * n))
    yield "sum", x, 8e-9, "GB/s", 5, lambda **o: cgdist.reduce(x, "sum", **o)
    x = lib.random((n, n))
    yield "sum", x, 8e-9, "GB/s", 9, lambda **o: cgdist.reduce(x, "sum", **o)
    yield "sum, axis 0", x, 8e-9, "GB/s", 5, lambda **o: cgdist.asarray(x).sum(0, **o)
    yield "sum, axis 1", x, 8e-9, "GB/s", 5, lambda **o: cgdist.asarray(x).sum(1, **o)
    yield "2 * a + 1", x, 16e-9, "GB/s", 9, lambda **o: (2 * cgdist.asarray(x) + 1).compute(**o)
    yield "jacobi, 1000", x, 1e-6, "Gcell/s", 3, lambda **o: cgdist.jacobi(x, iters=1000, **o)
    x = lib.random((m, m))
    yield "a @ a", x, 2e-12 * m, "TFLOP/s", 3, lambda **o: cgdist.matmul(x, x, **o)
    yield "a @ a, sliced", x, 2e-12 * m, "TFLOP/s", 3, lambda **o: cgdist.matmul(x, x, kernel="sliced", **o)
    yield "solve", x, 1e-6, "Munknown/s", 3, lambda **o: cgdist.solve(0, rhs=x, **o)
    x = lib.random((edge,) * 3)
    yield "solve", x, 1e-6, "Munknown/s", 3, lambda **o: cgdist.solve(0, rhs=x, **o)
    x += 0.1
    yield "solve, k", x, 1e-6, "Munknown/s", 1, lambda **o: cgdist.solve(0, coef=x, grid="cell", bc=faces, **o)
    x = lib.random((edge // 2,) * 3)
    yield "heat, 20", x, 20e-6, "Munknown/s", 3, lambda **o: cgdist.heat(x, dt=300, steps=20, **o)


def tiny_calls(lib):
    x = lib.random((16, 16))
    a = cgdist.asarray(x)
    return {
        "a.sum()": a.sum,
        "(a + 1).compute()": (lambda: (a + 1).compute()),
        "a @ a": lambda: a @ a,
        "jacobi(a, iters=1)": lambda: cgdist.jacobi(a, iters=1),
        "from_dlpack(asarray(x) + 1)": lambda: lib.take(cgdist.asarray(x) + 1),
    }


def host_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def measure_large(lib, scale, phases):
    print(f"{lib.name}: ms with the check off, its rate, the share of it that is compute; ms with the default check")
    for name, x, work, unit, rounds, call in large_calls(lib, scale):
        wall, seconds = timed(lib, functools.partial(call, check="off", quiet=True), rounds)
        checked, _ = timed(lib, functools.partial(call, quiet=True), 1)
        size, rate = "x".join(map(str, x.shape)), work * math.prod(x.shape) / wall
        share = seconds["compute"] / wall
        print(f"  {name:13} {size:12} {1e3 * wall:9.3f} {rate:9.1f} {unit:10} {share:6.1%} {1e3 * checked:9.3f}")
        if phases:
            print("   ", *(f"{phase} {1e3 * time:.3f}" for phase, time in seconds.items()))


def measure_tiny(lib):
    cgdist.get_context().defaults["check"] = "off"
    calls = tiny_calls(lib)
    for call in [*calls.values()] * 100:
        call()
    before = host_bytes(), lib.device_bytes_free()
    for name, call in calls.items():
        start = time.perf_counter()
        for _ in range(2000):
            call()
        print(f"  {name:28} 16x16 {(time.perf_counter() - start) / 2:7.3f} ms")
    host, device = host_bytes() - before[0], before[1] - lib.device_bytes_free()
    print(f"  over those 10,000 calls: host {host:+} bytes, device {device:+}")
    cgdist.get_context().defaults.clear()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", default=["cupy", "torch"])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--bench", action="store_true")
    parser.add_argument("--phases", action="store_true", help="show each report's seconds too")
    options = parser.parse_args()
    print(cgdist.devices()["devices"][0]["name"])
    for name in options.libraries:
        measure_large(Library(name), options.scale, options.phases)
        measure_tiny(Library(name))
    for row in (
        cgdist.bench("reduce", "matmul", "jacobi", "solve", scale=options.scale)["results"] if options.bench else ()
    ):
        print(f"bench: {row['name']:10} {row['work']:60} {row['rate']:9.1f} {row['unit']}")


if __name__ == "__main__":
    main()
