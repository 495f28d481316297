"""Stopping and going on."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import (
    ROOT,
    assert_same,
    call,
    command,
    load,
    need_gpu,
    random,
    ranks_of,
    refused,
    result,
    run,
    save,
    wait_for,
)

CHECKPOINT = ["--checkpoint", "c.h5"]


@pytest.mark.parametrize("first", [{"ranks": 4}, {"ranks": 2, "strict": True}, {"device": "gpu"}])
@pytest.mark.parametrize(
    "words",
    [
        "jacobi u.h5 --rhs 1",
        "gauss-seidel u.h5 --omega 1.5 --bc 0=neumann:0",
        "solve u.h5 --rhs u.h5 --method multigrid",
        "solve 0 --coef k.h5 --bc 0lo=dirichlet:301 --bc 0hi=robin:1,300 --bc 1=neumann:0",
    ],
)
def test_resuming_elsewhere_gives_the_bits_of_an_unbroken_run(words, first):
    if "device" in first:
        need_gpu()
    save("u.h5", random((37, 29)))
    save("k.h5", np.exp(random((37, 29))) * (random((37, 29), seed=1) > -1))
    whole = run(*words.split(), "-o", "whole.h5")
    call(*words.split(), *CHECKPOINT, "--max-iter", 5, status=3, **first)
    report = run(*words.split(), *CHECKPOINT, "-O", ranks=3)
    assert (report["resumed_from"], report["iterations"], report["residual"]) == (
        5,
        whole["iterations"],
        whole["residual"],
    )
    assert_same(load(report["output"]), load("whole.h5"))
    assert not Path("c.h5").exists()


def test_a_checkpoint_that_does_not_fit_is_left_alone():
    u = random((9, 9))
    call("jacobi", save("u.h5", u), *CHECKPOINT, "--max-iter", 5, "-o", "first.h5", status=3)
    u[4, 4] += 1
    for words in (
        "jacobi u.h5 --rhs 1",
        "jacobi u.h5 --omega 0.9",
        "jacobi u.h5 --dtype f32",
        "jacobi u.h5 --bc 0=neumann:0",
        "gauss-seidel u.h5",
        f"jacobi {save('v.h5', u)}",
    ):
        refused(*words.split(), *CHECKPOINT, says=["c.h5", "another problem"])
    refused("jacobi", "u.h5", *CHECKPOINT, "--iters", 4, says="already past")
    refused("jacobi", "u.h5", "--checkpoint", "u.h5", says="input")
    refused("jacobi", "u.h5", "--checkpoint", "first.h5", says="first.h5")
    refused("jacobi", "u.h5", "--checkpoint", "x.h5", "-o", "./x.h5", says="same file")
    shutil.copy("c.h5", "good.h5")
    changes = [
        (lambda d: d.write_direct(np.ones(1), None, np.s_[0, 3, 0, 3:4]), "checksum"),
        (lambda d: d.attrs.modify("counters", [6, 0]), "checksum"),
        (lambda d: d.attrs.modify("cgdist_checkpoint_format", 4), "newer format"),
    ]
    for change, says in changes:
        with h5py.File(shutil.copy("good.h5", "c.h5"), "a") as file:
            change(file["state"])
        refused("jacobi", "u.h5", *CHECKPOINT, ranks=2, says=says)
    os.truncate("c.h5", 1500)
    refused("jacobi", "u.h5", *CHECKPOINT, says="truncated")
    assert run("jacobi", shutil.move("u.h5", "moved.h5"), "--checkpoint", "good.h5", "--iters", 7)["resumed_from"] == 5


@pytest.mark.parametrize("method", ["jacobi", "solve"])
def test_format_1_still_resumes(method):
    """The files were written by release 1.0.0, from these words with --max-iter 2. They must never be made again."""
    call("gen", "plate", "--shape", "9,7", "-o", "u.h5")
    words = [method, "u.h5", "--rhs", 2, "--spacing", 0.5, "--bc", "1hi=robin:1,3"]
    shutil.copy(ROOT / "tests" / "data" / f"checkpoint-1-{method}.h5", "c.h5")
    assert run(*words, *CHECKPOINT, "-o", "resumed.h5")["resumed_from"] == 2
    np.testing.assert_allclose(load("resumed.h5"), result(*words), rtol=1e-6)


def test_format_2_still_resumes():
    """The file was written from these words with --max-iter 2. It must never be made again."""
    words = ["solve", 300, "--coef", save("k.h5", 1 + np.arange(63).reshape(9, 7) % 5), "--bc", "0lo=dirichlet:301"]
    with h5py.File(shutil.copy(ROOT / "tests" / "data" / "checkpoint-2-solve.h5", "c.h5")) as file:
        state = file["state"]
        assert state.attrs["cgdist_checkpoint_format"] == 2 and state.shape == (2, 9, 1, 7)
        assert state[0, 0, 0, 3] + state.attrs["scalars"][4] == 301 and abs(state[0]).max() < 1
    assert run(*words, *CHECKPOINT, "-o", "resumed.h5")["resumed_from"] == 2
    np.testing.assert_allclose(load("resumed.h5"), result(*words), rtol=0, atol=1e-7)


def start(*words, ranks):
    return subprocess.Popen(
        command(*words, ranks=ranks),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    )


def saved_iteration():
    if not Path("c.h5").exists():
        return 0
    with h5py.File("c.h5", locking=False) as file:
        return int(file["state"].attrs["counters"][0])


ENDLESS = ["jacobi", "u.h5", *CHECKPOINT, "--checkpoint-every", 0, "--iters", 10**12]


def finish_and_compare():
    words = ["jacobi", "u.h5", "--iters", saved_iteration() + 3, "--check", "off"]
    assert_same(result(*words, *CHECKPOINT), result(*words))


def test_a_signal_to_one_rank_stops_all():
    save("u.h5", random((300, 300)))
    job = start(*ENDLESS, "--json", ranks=3)
    wait_for(saved_iteration)
    os.kill(ranks_of(job)[-1], signal.SIGUSR1)
    report = json.loads(job.communicate(timeout=120)[0])
    assert (job.returncode, report["stop_reason"], report["output"], report["iterations"]) == (
        4,
        "signal",
        None,
        saved_iteration(),
    )
    finish_and_compare()


@pytest.mark.large
def test_a_rank_killed_at_random_moments():
    rng = np.random.default_rng(0)
    save("u.h5", random((1200, 900)))
    for _ in range(20):
        before = saved_iteration()
        job = start(*ENDLESS, ranks=2)
        wait_for(lambda before=before: saved_iteration() > before)
        time.sleep(rng.uniform(0, 0.2))
        os.kill(ranks_of(job)[rng.integers(2)], signal.SIGKILL)
        job.communicate(timeout=60)
        assert job.returncode != 0
    finish_and_compare()
