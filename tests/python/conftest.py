"""CGDIST_TEST_DEVICE says what these run on: cpu (the default), strict or gpu."""

import os
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("CGDIST_BUILD", HERE.parents[1] / "build"))
DEVICE = os.environ.setdefault("CGDIST_TEST_DEVICE", "cpu")
PACKAGE = BUILD / ("tests/python" if DEVICE == "strict" else "python")
sys.path[:0] = [str(PACKAGE), str(HERE.parent / "cli")]
os.environ["PYTHONPATH"] = os.pathsep.join([str(PACKAGE), str(HERE), str(HERE.parent / "cli")])
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
pytest.register_assert_rewrite("support")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU, and CuPy, PyTorch or JAX")
    config.addinivalue_line("markers", "once: does not depend on the device, so it runs only with the CPU's tests")


@pytest.fixture(scope="session", autouse=True)
def context():
    import cgdist
    from support import need_gpu

    if DEVICE == "gpu":
        need_gpu()
    cgdist.set_context(cgdist.Context(device="cpu" if DEVICE == "cpu" else "gpu"))
    return cgdist.get_context()


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
