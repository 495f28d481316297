"""Several hosts, many ranks, and the job scripts under a real Slurm."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from support import (
    PROGRAM,
    ROOT,
    STRICT,
    a_rank_each,
    assert_same,
    command,
    execute,
    load,
    missing,
    preloading,
    random,
    result,
    save,
    succeed,
    wait_for,
)

pytestmark = pytest.mark.large
IN_SANDBOX = "SLURM_SANDBOX" in os.environ
needs_slurm = pytest.mark.skipif(not IN_SANDBOX, reason="test_under_slurm runs it")


def test_two_hosts():
    launch = [ROOT / "tests" / "two-hosts", "-n", 5, "--map-by", "node"]
    rows = json.loads(succeed(*launch, *command("devices", "--json")))["devices"]
    assert [(r["host"], r["node_rank"]) for r in rows] == [
        ("alpha", 0),
        ("beta", 0),
        ("alpha", 1),
        ("beta", 1),
        ("alpha", 2),
    ]
    save("u.h5", random((70, 90)))
    Path("private").mkdir()
    for words, output in [
        (["solve", "u.h5", "--bc", "0=periodic"], "shared.h5"),
        (["matmul", "u.h5", "u.h5", "--trans-b"], "private/out.h5"),
    ]:
        succeed(*launch, *command(*words, "-o", output), PRIVATE=Path("private").resolve())
        assert_same(load(output), result(*words))


ALPHA_HAS_NFS = """
#include <dlfcn.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
static int on_alpha(void) { struct utsname host; uname(&host); return host.nodename[0] == 'a'; }
int fstatfs(int file, struct statfs *system) { system->f_type = on_alpha() ? NFS_SUPER_MAGIC : 1; return 0; }
long pwrite(long a, long b, long c, long d) {
    if (!on_alpha())
        abort();
    return ((long (*)(long, long, long, long))dlsym(RTLD_NEXT, "pwrite"))(a, b, c, d);
}
"""


def test_only_one_host_writes_if_any_has_the_file_through_nfs():
    a = random((70, 90))
    shim = [f"{name}={value}" for name, value in preloading(ALPHA_HAS_NFS).items()]
    launch = [ROOT / "tests" / "two-hosts", "-n", 2, "--map-by", "node", "env", *shim]
    succeed(*launch, *command("add", save("a.h5", a), 1, "-o", "out.h5"))
    assert_same(load("out.h5"), a + 1)


def test_ranks_with_unequal_numbers_of_threads():
    """Beta's one rank has twice the cores of each of alpha's two, and the array is several tiles."""
    launch = [ROOT / "tests" / "two-hosts", "-n", 3, "--map-by", "node"]
    if len({row["threads"] for row in json.loads(succeed(*launch, *command("devices", "--json")))["devices"]}) == 1:
        missing("two-cores", "needs two cores")
    save("a.h5", random((3000, 1000)))
    for words in ("reduce a.h5 --op sum --axis 0", "add a.h5 1 --compress 1"):
        succeed(*launch, *command(*words.split(), "-o", "uneven.h5", "-O"))
        assert_same(load("uneven.h5"), result(*words.split()))


def test_ranks_that_see_different_files_under_one_name():
    for folder, chunks in [("one", (5, 8)), ("two", (10, 8))]:
        Path(folder).mkdir()
        save(f"{folder}/a.h5", random((10, 8)), chunks=chunks)
    done = execute(a_rank_each(["-wdir", folder, *command("reduce", "a.h5")] for folder in ("one", "two")))
    assert done.returncode == 2 and "not the same on all ranks" in done.stderr


def test_64_ranks():
    words = ["jacobi", save("u.h5", random((150, 40))), "--iters", 40]
    assert_same(result(*words, ranks=64), result(*words))


@pytest.mark.skipif(IN_SANDBOX, reason="already there")
def test_under_slurm():
    report = succeed(
        ROOT / "tests" / "slurm-sandbox",
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--basetemp",
        "inner",
        __file__,
        "-k",
        "in_slurm",
    )
    assert "skipped" not in report


def submit(script, *words, flags=(), program=STRICT, **env):
    """Gives the job's number and its log."""
    job = succeed("sbatch", "--parsable", *flags, ROOT / "jobs" / script, *words, CGDIST=program, **env).strip()
    return job, Path(f"slurm-{job}.out")


def state_of(job):
    return dict(re.findall(r"(JobState|Restarts|ExitCode)=(\S+)", succeed("scontrol", "show", "job", job)))


def finished(job, log):
    wait_for(lambda: state_of(job)["JobState"] in ("COMPLETED", "FAILED"))
    assert state_of(job)["ExitCode"] == "0:0", log.read_text()
    return log.read_text()


@needs_slurm
def test_the_simple_scripts_in_slurm():
    name = save("it's a $file.h5", random((40, 30)))
    expected = result("solve", name)
    for script, flags, ranks in [
        ("one-gpu.sbatch", [], 1),
        ("one-node.sbatch", [], 4),
        ("multi-node.sbatch", ["--nodes=1"], 4),
    ]:
        log = finished(*submit(script, "solve", name, "-o", "a b.h5", "-O", flags=flags))
        assert f"on {ranks} rank" in log and "GPU" in log
        assert_same(load("a b.h5"), expected)


@needs_slurm
def test_binding_in_slurm():
    for flag in ("--gpus-per-node=4", "--gpus-per-task=1"):
        rows = json.loads(succeed("srun", "--mpi=pmix", "--ntasks=4", flag, STRICT, "devices", "--json"))["devices"]
        assert sorted(row["bus_id"] for row in rows) == ["gpu0", "gpu1", "gpu2", "gpu3"]


@needs_slurm
def test_a_launcher_without_pmix_in_slurm():
    done = execute(["srun", "--mpi=none", "--ntasks=2", *command("gen", "ones", "--shape", 3, "-o", "x.h5")])
    assert done.returncode == 2 and "--mpi=pmix" in done.stderr and not list(Path().iterdir())


@needs_slurm
@pytest.mark.parametrize("interface", ["none", "pmix"])
def test_a_terminal_in_slurm(interface):
    """Only task 0 has the terminal. It runs cgdist as an interactive shell would, alone and through a launcher."""
    lone, both = (shlex.join(command("gen", "ones", "--shape", 3, "-o", name)) for name in ("lone.h5", "both.h5"))
    script = f"test -t 0 || exit 0; set -m; {lone} && srun --overlap --mpi=pmix -n 2 {both} >report; exit $?"
    srun = shlex.join(["srun", f"--mpi={interface}", "-n", "2", "--overlap", "--pty", "bash", "-c", script])
    succeed("timeout", 60, "script", "--quiet", "--return", "--command", srun, "terminal")
    assert load("lone.h5").tolist() == [1, 1, 1] and "on 2 ranks" in Path("report").read_text()


@needs_slurm
def test_the_scaling_table_in_slurm():
    log = finished(*submit("scaling.sbatch", "jacobi", "--iters", 5, flags=["--ntasks-per-node=3"], SHAPE="40,30"))
    rows = [line.split()[:3] for line in log.splitlines() if line.startswith(("strong", "weak"))]
    assert rows == [["strong", n, "40,30"] for n in "123"] + [["weak", str(n), f"{40 * n},30"] for n in (1, 2, 3)]


@needs_slurm
def test_a_job_requeued_twice_in_slurm():
    words = ["jacobi", save("u.h5", random((800, 800))), "--iters", 30000]
    job, log = submit(
        "long-solve.sbatch",
        *words,
        "--device",
        "cpu",
        "--checkpoint-every",
        0,
        "-v",
        "-o",
        "job.h5",
        flags=["--ntasks-per-node=2"],
        program=PROGRAM,
    )
    for restarts in (1, 2):
        wait_for(
            lambda restarts=restarts: log.exists()
            and "saved to" in "".join(log.read_text().split("transport:")[restarts:])
        )
        succeed("scancel", "--signal=USR1", job)
        wait_for(lambda restarts=restarts: state_of(job)["Restarts"] == str(restarts))
    assert "resumed from" in finished(job, log)
    assert_same(load("job.h5"), result(*words))
    assert not list(Path().glob("*checkpoint*"))
