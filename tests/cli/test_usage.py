"""Words, reports and exit codes."""

import json
import re
import shlex
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import a_rank_each, call, command, execute, load, need_gpu, random, refused, run, save, snapshot

COMMANDS = "jacobi gauss-seidel solve add sub mul div matmul reduce diff plot gen info devices bench".split()


@pytest.mark.parametrize("name", COMMANDS)
def test_the_example_in_each_help_runs(name):
    for file in ("a.h5", "b.h5", "plate.h5"):
        save(file, np.random.default_rng(0).random((12, 12)))
    save("rock.h5", np.eye(12, dtype="u1"))
    example = call(name, "--help").stdout.split("example:")[1]
    call(*shlex.split(example.replace("0.25", "0.01"))[1:])


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("jacoby a.h5", "did you mean jacobi"),
        ("jacobi a.h5 --iter 3", "did you mean --iters"),
        ("jacobi a.h5 --max_iter 3", "did you mean --max-iter"),
        ("jacobi a.h5 -iters 3", "did you mean --iters"),
        ("add a.h5 a.h5 --iters 3", "does not apply to add"),
        ("solve a.h5 --omega 1", "does not apply to solve"),
        ("jacobi a.h5 --iters", "needs a value"),
        ("jacobi a.h5 --iters 1.5", "whole number"),
        ("jacobi a.h5 --iters -1", "whole number"),
        ("jacobi a.h5 --iters 3 --rtol 1e-3", "cannot go with"),
        ("jacobi a.h5 --omega 1.1", "--omega"),
        ("jacobi a.h5 --omega auto", "--omega"),
        ("gauss-seidel a.h5 --omega 2", "--omega"),
        ("jacobi a.h5 --rtol 0,1", "--rtol"),
        ("jacobi a.h5 --dtype i32", "fractions"),
        ("add a.h5", "needs A B"),
        ("add a.h5 a.h5 a.h5", "too many"),
        ("add a.h5 1 --dtype F64", "did you mean f64"),
        ("add a.h5 1 --compress 10", "--compress"),
        ("add a.h5 1 --memory lots", "--memory"),
        ("add a.h5 1 --memory 8", "raise --memory"),
        ("add a.h5 1 --transport cuda-aware", "cuda-aware is not possible"),
        ("reduce a.h5 --op sum,meen", "did you mean mean"),
        ("reduce a.h5 --op sum --axis 2", "no axis 2"),
        ("reduce a.h5 -o x.h5", "--axis"),
        ("gen ones --shape 3,0 -o x.h5", "--shape"),
        ("gen ones --shape 3", "needs --shape and -o"),
        ("gen random --shape 3 --dtype i32 -o x.h5", "f32 or f64"),
        ("gen ones --shape 99999999,99999999 -o x.h5", "2^48"),
        ("bench ad", "did you mean add"),
    ],
)
def test_bad_usage(words, says):
    save("a.h5", random((5, 5)))
    refused(*words.split(), "--json", says=says)


def test_all_ranks_speak_with_one_voice():
    refused("jacobi", "absent.h5", ranks=4, says="absent.h5")
    refused("jacobi", "--bogus", ranks=3, says="--bogus")
    assert call("--version", ranks=3, device=None).stdout.count("cgdist") == 1


def test_the_report_has_its_keys():
    save("in.put.h5", random((1, 6, 7), "f4"))
    report = run("jacobi", "in.put.h5", "--iters=3", ranks=2)
    expected = {
        "command": "jacobi",
        "ranks": 2,
        "device": "cpu",
        "transport": None,
        "shape": [1, 6, 7],
        "dtype": "f32",
        "output": "in.put.jacobi.h5",
        "check": {"mode": "full", "passed": True},
        "iterations": 3,
        "converged": False,
        "stop_reason": "iters",
        "resumed_from": 0,
    }
    assert {key: report[key] for key in expected} == expected
    assert set(report["seconds"]) == {"read", "compute", "exchange", "write", "check", "total"}
    assert set(report["flux"]) == {"1lo", "1hi", "2lo", "2hi", "fixed"}
    with h5py.File("in.put.jacobi.h5") as file:
        attrs = file["result"].attrs
        assert (attrs["iterations"], attrs["stop_reason"], attrs["residual"]) == (3, "iters", report["residual"])
        assert attrs["cgdist_version"] in call("--version", device=None).stdout


def test_names_stay_text():
    name, dataset = 'it\'s "a": $(b) é\n\x1b[0m%s.h5', "g/x: y\t"
    save(name, np.ones(3), dataset=dataset)
    assert run("info", name)["datasets"][0]["name"] == "/" + dataset
    assert run("add", f"{name}:{dataset}", "-2", "-o", "a:b.h5:/c:d/e")["output"] == "a:b.h5:/c:d/e"
    with h5py.File("a:b.h5") as file:
        assert list(file["c:d/e"]) == [-1, -1, -1]
        assert shlex.split(file["c:d/e"].attrs["cgdist_command"])[2] == f"{name}:{dataset}"
    assert r"\n\x1b[0m%s" in refused("reduce", name + ":nothing", says="no such dataset")


def test_without_a_gpu_it_says_so():
    save("a.h5", np.ones(3))
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    done = call("reduce", "a.h5", "--json", device=None, env=hidden)
    assert json.loads(done.stdout)["device"] == "cpu"
    assert "runs on the CPU" in done.stderr
    refused("reduce", "a.h5", device="gpu", env=hidden, says="has no GPU")


def test_verbose_shows_launches_and_phases():
    save("a.h5", random((40, 40)))
    log = call("jacobi", "a.h5", "--iters", 20, "-v", ranks=2).stderr
    assert "launch of fused sweeps" in log and "transport:" in log
    assert re.search(r"exchange +[0-9.]+ +[0-9.]+", log)


def test_quiet_prints_only_answers():
    save("a.h5", np.ones(3))
    assert call("add", "a.h5", 1, "-q").stdout == ""
    assert call("reduce", "a.h5", "--op", "sum", "-q").stdout.split() == ["sum", "3"]


@pytest.mark.parametrize(
    "words",
    [
        "jacobi a.h5",
        "solve a.h5 --checkpoint c.h5",
        "add a.h5 1",
        "matmul a.h5 a.h5",
        "reduce a.h5",
        "reduce a.h5 --op max --axis 0",
        "plot a.h5",
        "gen ones --shape 9 -o x.h5",
    ],
)
def test_a_dry_run_touches_nothing(words):
    save("a.h5", random((50, 50)))
    before = snapshot()
    report = run(*words.split(), "--dry-run")
    assert 0 < report["plan"]["memory"] <= report["plan"]["limit"]
    assert snapshot() == before


def test_a_solver_that_cannot_fit_says_how_many_ranks_would_do():
    save("a.h5", random((600, 400)))
    words = ["jacobi", "a.h5", "--iters", 3, "--memory", "1M"]
    ranks = int(re.search(r"(\d+) ranks would do", refused(*words, says="--memory"))[1])
    refused(*words, ranks=ranks - 1, says=f"{ranks} ranks would do")
    assert run(*words, ranks=ranks)["plan"]["memory"] <= 2**20


def test_gen():
    call("gen", "plate", "--shape", "1,3,2", "-o", "p.h5")
    assert load("p.h5").tolist() == [[[1, 1], [0, 0], [0, 0]]]
    call("gen", "random", "--shape", "300x200", "--seed", 5, "-o", "a.h5", "--memory", "4K")
    call("gen", "random", "--shape", "60000", "--seed", 5, "-o", "b.h5", ranks=3)
    call("gen", "random", "--shape", "60000", "-o", "c.h5", "--dtype", "f32")
    a, b, c = load("a.h5"), load("b.h5"), load("c.h5")
    assert (a.ravel() == b).all() and c.dtype == "f4" and abs(np.corrcoef(b, c)[0, 1]) < 0.02
    assert 0 <= a.min() and a.max() < 1 and abs(a.mean() - 0.5) < 0.01


def test_lone_runs_share_no_session_folder(monkeypatch):
    """They would race to make and remove it. Here no folder can be made, so a run that needs one always fails."""
    if ") 4." not in execute(["mpirun", "--version"]).stdout:
        pytest.skip("needs Open MPI 4; later ones give each lone run a folder of its own")
    Path("a-file").touch()
    monkeypatch.delenv("OMPI_MCA_orte_tmpdir_base")
    assert run("reduce", save("a.h5", [1, 2]), env={"TMPDIR": str(Path("a-file").resolve())})["sum"] == 3


def test_a_launcher_that_does_not_match_is_refused():
    words = ["gen", "ones", "--shape", 3, "-o", "x.h5"]
    refused(*words, env={"PMI_SIZE": "4"}, says=["4 tasks", "one rank"])
    call(*words, env={"SLURM_NTASKS": "4"})


def test_an_injected_failure_or_a_corrupted_cell_leaves_no_output():
    save("a.h5", random((40, 30)))
    words = ["jacobi", "a.h5", "--iters", 12, "--check", "full"]
    refused(*words, ranks=3, strict=True, env={"CGDIST_STRICT_FAIL": "2,25"}, says=["rank 2", "injected"])
    before = snapshot()
    report = run(*words, ranks=3, strict=True, env={"CGDIST_STRICT_CORRUPT": "1,2"}, status=5)
    assert report["check"] == {"mode": "full", "passed": False} and report["output"] is None
    assert snapshot() == before


def test_gpus_are_shared_out_and_waste_is_noticed():
    rows = run("devices", ranks=3, strict=True, env={"CUDA_VISIBLE_DEVICES": "4,6"})["devices"]
    assert [(r["node_rank"], r["bus_id"], r["ranks_on_gpu"]) for r in rows] == [
        (0, "gpu4", 2),
        (1, "gpu6", 1),
        (2, "gpu4", 2),
    ]

    def log_with(*visible):
        ranks = [["env", f"CUDA_VISIBLE_DEVICES={v}", *command("devices", "-v", strict=True)] for v in visible]
        return execute(a_rank_each(ranks), {"CGDIST_STRICT_AWARE": "1"}).stderr

    assert "another on its node is idle" in log_with("0", "0", "1,2")
    assert "1 of 2 ranks have no GPU" in log_with("0", "")
    assert "staged, since ranks on one node see different GPUs" in log_with("0", "1")
    assert "staged, since ranks share a GPU" in log_with("0", "0")
    assert "ms cuda-aware and" in log_with("0,1", "0,1")


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_bench_checks_and_times_every_kernel(device):
    if device == "gpu":
        need_gpu()
    rows = run("bench", "--scale", 0.03, device=device)["results"]
    assert {row["name"] for row in rows} == {
        "add",
        "calc",
        "reduce",
        "axis",
        "mean",
        "matmul",
        "jacobi",
        "gauss-seidel",
        "solve",
        "heat",
        "scaling",
    }
    assert all(row["rate"] > 0 for row in rows)
