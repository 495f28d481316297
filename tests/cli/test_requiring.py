"""What CGDIST_REQUIRE names cannot be skipped."""

import os
import subprocess

import pytest
from support import BUILD, ROOT, SKIPPED, succeed


def status(*words, required):
    env = {**os.environ, "CGDIST_REQUIRE": required, "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(words, env=env, capture_output=True, timeout=300, check=False).returncode


@pytest.mark.parametrize(
    ("required", "expected"), [("", SKIPPED), ("gpu,root", SKIPPED), ("slurm", 1), ("gpu,slurm,root", 1), ("slrum", 1)]
)
def test_something_missing(required, expected):
    assert status(ROOT / "tests" / "missing", "slurm", "needs Slurm", required=required) == expected


@pytest.mark.parametrize(("required", "expected"), [("", SKIPPED), ("python", SKIPPED), ("gpu", 1), ("cuda-aware", 1)])
def test_a_hidden_gpu(required, expected):
    assert status(BUILD / "tests" / "need-gpu", required=required) == expected
    assert status(ROOT / "tests" / "sanitize-gpu", "memcheck", BUILD, required=required) == expected


@pytest.mark.parametrize(
    ("why", "required", "expected"),
    [
        ("rank 0 has no GPU: initialization error", "", 1),
        ("GPU 0 failed while creating a stream: out of memory", "", 1),
        ("this MPI library has no CUDA support", "gpu", SKIPPED),
        ("this MPI library has no CUDA support", "gpu,cuda-aware", 1),
    ],
)
def test_a_gpu_that_is_there(why, required, expected, tmp_path):
    (tmp_path / "ask.c").write_text(
        '#include "require.h"\nint main(int n, char **v) { return exit_without_gpu(v[1]); }'
    )
    succeed("cc", "-I", ROOT / "tests", "ask.c", "-o", "ask")
    assert status("./ask", why, required=required) == expected
