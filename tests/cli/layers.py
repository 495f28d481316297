"""Which file uses which, by includes and by the symbols of the object files. `layers.py BUILD` prints what is amiss."""

import graphlib
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

# From the bottom up. Each layer may use itself, the layers that it names, and all that those may use.
BELOW = {
    "src/base": [],
    "src/check": ["src/base"],  # no more, so that the serial check shares no fault with the real path
    "src/metadata": ["src/base"],
    "kernels": ["src/base"],
    "mpi": ["kernels"],
    "io": ["mpi", "src/metadata"],
    "io/read": ["io"],
    "io/write": ["io/read"],
    "src/runtime": ["io/write"],
    "src/array": ["src/runtime"],
    "src/stream": ["src/array", "src/check"],
    "src/ops": ["src/stream"],
    "src/plot": ["src/stream"],
    "src/grid": ["src/array"],
    "src/solver": ["src/grid", "src/ops"],
    "src/bench": ["src/solver"],
    "src/cli": ["src/base"],  # and the public functions, like any other program
}
PUBLIC_HEADER = "src/cgdist.h"

# For each library: its folder, its symbols, and its traces in code, which may not have been compiled here.
LIBRARIES = {
    "CUDA": ("kernels/cuda", r"_*cuda|cu[A-Z]|cublas", r"\bcuda[A-Z]|<cu(da|blas|b/)"),
    "HDF5": ("io", r"H5", r"\bH5[A-Z]+[a-z_]+\w*\(|<hdf5"),
    "MPI": ("mpi", r"P?MPIX?_|ompi_", r"\bMPIX?_[A-Z][a-z_]+\("),
    "netCDF-C": ("io", r"nc_", r"<netcdf"),
    "libtiff": ("io/read", r"_?TIFF", r"<tiff"),
}


def layer_of(file):
    return max((layer for layer in BELOW if file.startswith(layer + "/")), key=len, default=None)


def may_use(layer):
    return {layer}.union(*map(may_use, BELOW[layer]))


def read_sources(root):
    paths = [path for top in ("src", "kernels", "mpi", "io") for path in sorted((root / top).rglob("*"))]
    return {
        str(path.relative_to(root)): re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(), flags=re.DOTALL)
        for path in paths
        if path.suffix in (".c", ".h", ".inc", ".cu", ".cuh")
    }


def read_symbols(root, build, sources):
    """Gives the file that defines each symbol, and the symbols that each file needs."""
    homes, needs = {}, {}
    files = {root / file: file for file in sources}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if file := files.get(Path(entry["file"]).resolve()):
            words = shlex.split(entry["command"])
            nm = ["nm", "--extern-only", "--portability", words[words.index("-o") + 1]]
            for line in subprocess.check_output(nm, cwd=entry["directory"], text=True).splitlines():
                symbol, kind = line.split()[:2]
                if kind == "U":
                    needs.setdefault(file, set()).add(symbol)
                elif kind not in "uVvWw":  # weak: C++'s inline functions, and stand-ins for the C library's
                    homes[symbol] = file
    assert needs, f"{build} has no object files of {root}"
    return homes, needs


def find_uses(sources, homes, needs):
    """Gives, for each file, the files that it uses and one reason for each."""
    uses = {file: {} for file in sources}
    for file, code in sources.items():
        for name in re.findall(r'#\s*include "([^"]+)"', code):
            places = [str(Path(file).parent / name), name, f"src/{name}"]
            uses[file][next((place for place in places if place in sources), name)] = "#include"
        for symbol in sorted(needs.get(file, ()), key=lambda symbol: (not symbol.startswith("cgdist_"), symbol)):
            if homes.get(symbol, file) != file:
                uses[file][homes[symbol]] = symbol  # the last one stays, which is a private one if any is
    return uses


def circles(uses):
    remaining = {file: set(used) for file, used in uses.items()}
    while True:
        try:
            graphlib.TopologicalSorter(remaining).prepare()
            return
        except graphlib.CycleError as error:
            circle = error.args[1][::-1]
        steps = [f"{file} ({uses[file][used]})" for file, used in zip(circle, circle[1:])]
        yield "a circle: " + " -> ".join([*steps, circle[0]])
        remaining[circle[0]].remove(circle[1])


def reaches_up(uses):
    for file in sorted(uses.keys() - {PUBLIC_HEADER}):
        layer = layer_of(file)
        if not layer:
            yield f"{file} is in no layer"
            continue
        for used, reason in uses[file].items():
            public = used == PUBLIC_HEADER or (layer == "src/cli" and reason.startswith("cgdist_"))
            if not public and layer_of(used) not in may_use(layer):
                yield f"{file} may not use {used} ({reason})"


def strays(sources, needs):
    for library, (home, symbols, traces) in LIBRARIES.items():
        for file, code in sources.items():
            used = re.search(traces, code) or any(re.match(symbols, symbol) for symbol in needs.get(file, ()))
            if used and not file.startswith(home + "/"):
                yield f"{file} uses {library}, which belongs in {home}"


def faults(root, build):
    sources = read_sources(root)
    homes, needs = read_symbols(root, build, sources)
    uses = find_uses(sources, homes, needs)
    return [*circles(uses), *reaches_up(uses), *strays(sources, needs)]


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path.cwd(), Path(sys.argv[1]))) or 0)
