"""Whole Python calls on arrays that lie on the GPU, beside the kernels' rates; tiny calls; and memory over many calls.

    PYTHONPATH=build/python python3 tests/benchmarks/in_python.py [cupy|torch|numpy]... [--scale X] [--bench]

A call's time is the median by the wall clock, from the library's array to the library's array, with the check off and
with its default. The yardstick is the same call's `seconds.compute`, which is what `cgdist bench` reports for the
solvers; --bench prints that command's own rows as well.
"""

import argparse
import importlib
import statistics
import time
from pathlib import Path

import cgdist


class Library:
    def __init__(self, name):
        self.name, self.module = name, importlib.import_module(name)

    def random(self, shape, dtype="float64"):
        if self.name == "torch":
            return self.module.rand(shape, dtype=getattr(self.module, dtype), device="cuda")
        return self.module.random.random(shape).astype(dtype)

    def take(self, result):
        return self.module.from_dlpack(result) if isinstance(result, cgdist.Array) else result

    def device_bytes_free(self):
        if self.name == "numpy":
            return 0
        return (self.module.cuda.mem_get_info if self.name == "torch" else self.module.cuda.runtime.memGetInfo)()[0]


def timed(lib, call, rounds):
    """The medians of the call's time, and of its report's compute time."""
    walls, computes = [], []
    for _ in range(1 + rounds):
        start = time.perf_counter()
        result = call()
        lib.take(result)
        walls.append(time.perf_counter() - start)
        computes.append((result if isinstance(result, dict) else result.report)["seconds"]["compute"])
        del result
    return statistics.median(walls[1:]), statistics.median(computes[1:])


def large_calls(lib, scale):
    n, m, edge = int(16384 * scale), int(8192 * scale), int(512 * scale)
    faces = {"all": "neumann:0", "0lo": "dirichlet:1", "0hi": "dirichlet:0"}
    x = lib.random((n, n))
    yield "sum", x.shape, 8e-9 * n * n, "GB/s", 9, lambda **o: cgdist.reduce(x, "sum", **o)
    yield "sum, axis 0", x.shape, 8e-9 * n * n, "GB/s", 3, lambda **o: cgdist.asarray(x).sum(0, **o)
    yield "sum, axis 1", x.shape, 8e-9 * n * n, "GB/s", 3, lambda **o: cgdist.asarray(x).sum(1, **o)
    yield "2 * a + 1", x.shape, 16e-9 * n * n, "GB/s", 9, lambda **o: (2 * cgdist.asarray(x) + 1).compute(**o)
    yield "jacobi, 1000", x.shape, 1e-6 * n * n, "Gcell/s", 2, lambda **o: cgdist.jacobi(x, iters=1000, **o)
    x = lib.random((m, m))
    yield "a @ a", x.shape, 2e-12 * m**3, "TFLOP/s", 3, lambda **o: cgdist.matmul(x, x, **o)
    yield "a @ a.T", x.shape, 2e-12 * m**3, "TFLOP/s", 3, lambda **o: cgdist.matmul(x, x, trans_b=True, **o)
    yield "solve", x.shape, 1e-6 * m * m, "Munknown/s", 2, lambda **o: cgdist.solve(0, rhs=x, **o)
    x = lib.random((edge,) * 3)
    yield "solve", x.shape, 1e-6 * edge**3, "Munknown/s", 3, lambda **o: cgdist.solve(0, rhs=x, **o)
    x += 0.1
    yield (
        "solve, k",
        x.shape,
        1e-6 * edge**3,
        "Munknown/s",
        1,
        lambda **o: cgdist.solve(0, coef=x, grid="cell", bc=faces, **o),
    )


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


def measure(lib, scale):
    print(f"{lib.name}: ms with the check off, its rate, the share of it that is compute; ms with the default check")
    for name, shape, work, unit, rounds, call in large_calls(lib, scale):
        wall, compute = timed(lib, lambda call=call: call(check="off", quiet=True), rounds)
        checked, _ = timed(lib, lambda call=call: call(quiet=True), 1)
        size = "x".join(map(str, shape))
        print(
            f"  {name:13} {size:12} {1e3 * wall:9.3f} {work / wall:9.1f} {unit:10} {compute / wall:4.0%} {1e3 * checked:9.3f}",
            flush=True,
        )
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
    print(
        f"  over those 10,000 calls: host {host_bytes() - before[0]:+} bytes, device {before[1] - lib.device_bytes_free():+}"
    )
    cgdist.get_context().defaults.clear()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", default=["cupy", "torch"])
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--bench", action="store_true")
    options = parser.parse_args()
    print(cgdist.devices()["devices"][0]["name"])
    for name in options.libraries:
        measure(Library(name), options.scale)
    for row in (
        cgdist.bench("reduce", "matmul", "jacobi", "solve", scale=options.scale)["results"] if options.bench else ()
    ):
        print(f"bench: {row['name']:10} {row['work']:60} {row['rate']:9.1f} {row['unit']}")


if __name__ == "__main__":
    main()
