"""Dependencies run one way, from file to file and from layer to layer."""

import json
from pathlib import Path

import pytest
from layers import BELOW, faults
from support import BUILD, ROOT, succeed


def test_the_project():
    assert [layer for layer in BELOW if not (ROOT / layer).is_dir()] == []
    assert faults(ROOT, BUILD) == []


def faults_of(files):
    root, entries = Path.cwd(), []
    for name, code in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(code)
    for name in filter(lambda name: name.endswith(".c"), files):
        words = ["cc", "-Isrc", "-c", name, "-o", name + ".o"]
        succeed(*words)
        entries.append({"directory": str(root), "file": str(root / name), "command": " ".join(words)})
    (root / "compile_commands.json").write_text(json.dumps(entries))
    return faults(root, root)


def calls(caller, callee):
    return f"void {callee}(void); void {caller}(void) {{ {callee}(); }}"


SOUND = {"src/base/a.c": calls("a", "getpid_or_so"), "src/ops/b.c": calls("cgdist_b", "a")}


def test_a_circle_of_calls_in_one_folder_with_no_include():
    circle = {f"src/ops/{name}.c": calls(name, callee) for name, callee in ("xy", "yz", "zx")}
    (fault,) = faults_of(SOUND | circle)
    assert fault.startswith("a circle: ")
    assert all(f"src/ops/{name}.c ({callee}) -> src/ops/{callee}.c" in fault for name, callee in ("xy", "yz", "zx"))


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"src/cli/main.c": calls("run", "cgdist_b")}, None),
        ({"src/base/x.h": '#include "base/y.h"', "src/base/y.h": '#include "x.h"'}, "a circle"),
        ({"src/array/x.c": calls("x", "cgdist_b")}, "src/array/x.c may not use src/ops/b.c (cgdist_b)"),
        ({"src/check/x.h": '#include "kernels/y.h"', "kernels/y.h": ""}, "src/check/x.h may not use kernels/y.h"),
        ({"src/cli/main.c": calls("run", "y"), "mpi/y.c": calls("y", "a")}, "src/cli/main.c may not use mpi/y.c"),
        ({"src/ops/x.c": "extern int H5T_NATIVE_INT_g; int *x = &H5T_NATIVE_INT_g;"}, "uses HDF5"),
        ({"io/read/x.c": calls("x", "MPI_Barrier")}, "uses MPI"),
        ({"src/grid/x.cu": "int x = cudaDeviceSynchronize();"}, "uses CUDA"),
        ({"src/other/x.h": ""}, "is in no layer"),
    ],
)
def test_what_is_found(files, says):
    found = faults_of(SOUND | files)
    assert len(found) == bool(says) and all(says in fault for fault in found)
