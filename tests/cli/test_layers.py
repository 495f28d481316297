"""Dependencies run one way."""

import re

import pytest
from support import ROOT

DRIVERS = {"base", "kernels", "mpi", "io", "check", "ops"}
MAY_INCLUDE = {
    "src/base": {"base"},
    "kernels": {"base", "kernels"},
    "mpi": {"base", "mpi"},
    "io": {"base", "mpi", "io"},
    "src/check": {"base", "check"},
    "src/ops": DRIVERS,
    "src/solver": DRIVERS | {"solver"},
    "src/bench": DRIVERS | {"solver", "bench"},
    "src/cli": {"base", "cli"},
}
HOMES = {
    r"\bcuda[A-Z]|<cu(da|blas|b/)": "kernels/cuda",
    r"\bH5[A-Z]+[a-z_]+\w*\(|<hdf5": "io",
    r"\bMPIX?_[A-Z][a-z_]+\(": "mpi",
}


@pytest.mark.parametrize("layer", MAY_INCLUDE)
def test_a_layer_reaches_only_down(layer):
    files = [path for path in (ROOT / layer).rglob("*") if path.is_file()]
    assert files
    for path in files:
        code = re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(), flags=re.DOTALL)
        assert set(re.findall(r'#include "(\w+)/', code)) <= MAY_INCLUDE[layer], path
        for pattern, home in HOMES.items():
            assert path.is_relative_to(ROOT / home) or not re.search(pattern, code), path
