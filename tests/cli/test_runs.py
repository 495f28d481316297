"""Runs in hard places: limits, odd file systems, and other processes at work on the same files."""

import os
import re
import resource
import signal
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import (
    assert_same,
    call,
    command,
    execute,
    load,
    missing,
    preloading,
    random,
    refused,
    result,
    run,
    save,
    snapshot,
)

PAUSE = """
#include <dlfcn.h>
#include <signal.h>
long hook(long, long, long, long) __asm__("%(function)s");
long hook(long a, long b, long c, long d) {
    static int calls;
    if ((%(when)s) && ++calls == %(call)d)
        raise(SIGSTOP);
    return ((long (*)(long, long, long, long))dlsym(RTLD_NEXT, "%(function)s"))(a, b, c, d);
}
"""
NO_LINKS = """
#include <errno.h>
int link(const char *a, const char *b) { errno = EPERM; return -1; }
int renameat2(int a, const char *b, int c, const char *d, unsigned flags) { errno = EINVAL; return -1; }
"""


def interrupted(words, meanwhile, function="fsync", when="1", nth=1, shim=""):
    """Stops a run at a call of the C library, does something meanwhile, and gives the exit code and stderr."""
    env = {**os.environ, **preloading(PAUSE % {"function": function, "when": when, "call": nth} + shim)}
    with subprocess.Popen(command(*words.split()), env=env, stderr=subprocess.PIPE, text=True) as process:
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1]), process.stderr.read()
        try:
            meanwhile()
        finally:
            process.send_signal(signal.SIGCONT)
        log = process.communicate(timeout=120)[1]
    assert not list(Path().glob(".cgdist-*"))
    return process.returncode, log


def limit(kind, size):
    return {
        "preexec_fn": lambda: resource.setrlimit(kind, (size, size)),
        "env": {"PMIX_MCA_gds": "hash"},
        "timeout": 60,
    }


@pytest.mark.parametrize("shim", ["", NO_LINKS], ids=["usual", "no links"])
def test_two_runs_that_replace_one_file_lose_no_dataset(shim):
    save("a.h5", [1, 2])
    status, log = interrupted("add a.h5 1 -O -o o.h5:/a", lambda: call("add", "a.h5", 2, "-o", "o.h5:/b"), shim=shim)
    assert status == 2 and "during the run" in log and "/b" in log
    assert load("o.h5", "b").tolist() == [3, 4]
    again = lambda: call("add", "a.h5", 3, "-O", "-o", "o.h5:/b")  # noqa: E731
    assert interrupted("add a.h5 4 -O -o o.h5:/b", again, shim=shim)[0] == 0
    assert load("o.h5", "b").tolist() == [5, 6]


def test_a_picture_replaces_no_array_that_appears_meanwhile():
    save("a.h5", np.eye(3))
    assert interrupted("plot a.h5 -O -o o", lambda: save("o", [7]))[0] == 2
    assert load("o", "a").tolist() == [7]


def test_a_file_system_without_hard_links():
    call("add", save("a.h5", [1, 2]), 1, "-o", "o.h5", env=preloading(NO_LINKS))
    assert load("o.h5").tolist() == [2, 3]
    status, log = interrupted("add a.h5 1 -o p.h5", lambda: Path("p.h5").write_text("mine"), shim=NO_LINKS)
    assert status == 2 and "appeared" in log and Path("p.h5").read_text() == "mine"


def virtual(name, source, shape):
    layout = h5py.VirtualLayout(shape, "f8")
    layout[:] = h5py.VirtualSource(source, "a", shape)
    with h5py.File(name, "w") as file:
        file.create_virtual_dataset("a", layout)
    return name


def test_a_file_system_without_locks():
    save("source.h5", [1.0, 2.0])
    with h5py.File("link.h5", "w") as file:
        file["a"] = h5py.ExternalLink("source.h5", "a")
    env = preloading("#include <errno.h>\nint flock(int file, int how) { errno = ENOLCK; return -1; }")
    for name in ("source.h5", "link.h5", virtual("virtual.h5", "source.h5", (2,))):
        call("add", name, 1, "-o", "o.h5", "-O", env=env)
        assert load("o.h5").tolist() == [2, 3]


def rewrite(name, keep_time=False):
    """Changes a value in the middle, in place, as rsync --inplace does."""
    before = Path(name).stat()
    with Path(name).open("r+b") as file:
        file.seek(before.st_size // 2 // 8 * 8)
        file.write(np.float64(7).tobytes())
    if keep_time:
        os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


AT_SECOND_TILE = {"function": "pread", "when": "c >= 8000", "nth": 2}


@pytest.mark.parametrize(
    ("words", "changed"),
    [
        ("reduce a.h5 --check off", "a.h5"),
        ("reduce a.npy --check full", "a.npy"),
        ("reduce a.h5 --axis 0 --op sum -o o", "a.h5"),
        ("add a.npy virtual.h5 --check sample -o o", "a.h5"),
        ("add external.h5 1 -o o", "raw"),
        ("matmul a.h5 a.npy -o o", "a.npy"),
        ("diff a.h5 a.npy", "a.npy"),
        ("plot a.h5 -o o", "a.h5"),
        ("jacobi a.h5 --rhs a.npy --iters 1 -o o --memory 1G", "a.npy"),
    ],
)
def test_an_input_that_changes_while_it_is_read(words, changed):
    a = np.ones((200, 200))
    np.save("a.npy", a)
    virtual("virtual.h5", save("a.h5", a), a.shape)
    save("external.h5", a, external=[("raw", 0, a.nbytes)])
    words += "" if "--memory" in words else " --memory 200K"
    status, log = interrupted(words, lambda: rewrite(changed, keep_time="matmul" in words), **AT_SECOND_TILE)
    assert status == 2 and f"{changed} has changed" in log and not Path("o").exists()


@pytest.mark.parametrize("meanwhile", ["rm a.h5", "mv b.h5 a.h5", "ln a.h5 c.h5", "chmod 400 a.h5"])
def test_an_open_input_may_lose_or_gain_a_name(meanwhile):
    a = random((200, 200))
    save("a.h5", a), save("b.h5", -a)
    assert interrupted("add a.h5 1 -o o.h5 --memory 200K", lambda: execute(meanwhile.split()), **AT_SECOND_TILE)[0] == 0
    assert_same(load("o.h5"), a + 1)


def test_a_solver_keeps_its_result_if_an_input_changes_after_loading():
    words = ["jacobi", save("u.h5", random((30, 30))), "--iters", "200"]
    expected = result(*words)
    saving = " ".join([*words, "--checkpoint c.h5 --checkpoint-every 0 -o o.h5"])
    status, log = interrupted(saving, lambda: rewrite("u.h5"))
    assert status == 0 and "is not checked" in log
    assert_same(load("o.h5"), expected)


def test_reduced_precision_in_an_older_format():
    """HDF5 1.14.4 and later take a type with so many unused bits for damage, unless they are told not to."""
    narrow = h5py.h5t.STD_I32LE.copy()
    narrow.set_precision(5)
    with h5py.File("a.h5", "w") as file:
        h5py.Dataset(h5py.h5d.create(file.id, b"a", narrow, h5py.h5s.create_simple((3,))))[:] = [-3, 1, 9]
    assert run("reduce", "a.h5")["sum"] == 7


def test_a_folder_that_cannot_be_synced_keeps_the_output():
    shim = """
    #include <errno.h>
    #include <sys/stat.h>
    int fsync(int file) { struct stat s; fstat(file, &s); errno = EIO; return S_ISDIR(s.st_mode) ? -1 : 0; }
    """
    assert "may not outlast" in call("add", save("a.h5", [1]), 1, "-o", "o.h5", env=preloading(shim)).stderr
    assert load("o.h5").tolist() == [2]


@pytest.mark.parametrize("streams", [">/dev/full", ">&-", "<&- >&- 2>&-"])
def test_a_lost_report_does_not_fail_a_run_that_wrote_its_output(streams):
    a = random((40, 30))
    words = command("add", save("a.h5", a), 1, "-o", "o.h5", "--json", "-v")
    done = execute(["sh", "-c", f'"$@" {streams}', "sh", *words])
    assert done.returncode == 0 and ("2>" in streams or "warning: cannot print the report" in done.stderr)
    assert_same(load("o.h5"), a + 1)
    assert execute(["sh", "-c", f'"$@" {streams}', "sh", *command("reduce", "a.h5")]).returncode == 2


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_a_solver_refuses_at_once_an_output_that_has_no_room(flags):
    words = ["jacobi", save("u.h5", random((300, 300))), "--iters", 10**14, *flags]
    refused(*words, says=["u.jacobi.h5", "ulimit -f"], **limit(resource.RLIMIT_FSIZE, 100_000))


def test_a_solver_warns_of_a_compressed_output_that_may_not_fit():
    words = ["jacobi", save("u.h5", np.ones((300, 300))), "--iters", 1, "--compress", 1, "-o", "o.h5"]
    assert "only if it compresses" in call(*words, **limit(resource.RLIMIT_FSIZE, 100_000)).stderr
    assert (load("o.h5") == 1).all()


def test_a_solver_holds_the_room_for_its_output():
    Path("disk").mkdir()
    if execute(["unshare", "--mount", "mount", "-t", "tmpfs", "none", "disk"]).returncode:
        missing("root", "needs the right to mount a small disk")
    shim = """
    #include <dlfcn.h>
    #include <stdlib.h>
    long pread(long a, long b, long bytes, long d) {
        static int calls;
        if (bytes > 100000 && !calls++ && system("LD_PRELOAD= cat /dev/zero >disk/filler 2>&-") == 0)
            abort();
        return ((long (*)(long, long, long, long))dlsym(RTLD_NEXT, "pread"))(a, b, bytes, d);
    }
    """
    words = ["jacobi", save("u.h5", random((300, 300))), "--iters", 3]
    script = 'mount -t tmpfs -o size=2m none disk && "$@" -o disk/o.h5 && test -s disk/filler && cp disk/o.h5 .'
    done = execute(["unshare", "--mount", "sh", "-c", script, "sh", *command(*words)], preloading(shim))
    assert done.returncode == 0, done.stderr
    assert_same(load("o.h5"), result(*words))


@pytest.mark.parametrize(("flags", "status"), [("--iters 40 --checkpoint-every 0", 0), ("--max-iter 40", 3)])
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_checkpoint_that_cannot_be_saved_costs_no_result(flags, status, ranks):
    shim = """
    #include <dlfcn.h>
    #include <errno.h>
    #include <stdio.h>
    #include <string.h>
    long readlink(const char *, char *, long);
    long pwrite(int file, long b, long bytes, long d) {
        char link[64], path[4096] = "";
        sprintf(link, "/proc/self/fd/%d", file);
        if (bytes > 3000 && readlink(link, path, 4095) > 0 && strstr(path, "/full/"))
            return errno = EDQUOT, -1;
        return ((long (*)(long, long, long, long))dlsym(RTLD_NEXT, "pwrite"))(file, b, bytes, d);
    }
    """
    Path("full").mkdir()
    words = ["jacobi", save("u.h5", random((60, 60))), *flags.split()]
    done = call(*words, "--checkpoint", "full/c.h5", "-o", "o.h5", status=status, ranks=ranks, env=preloading(shim))
    assert "no checkpoint was saved" in done.stderr and "quota" in done.stderr and not list(Path("full").iterdir())
    assert_same(load("o.h5"), result(*words[:4], status=status))


@pytest.mark.parametrize(("flags", "status"), [("--iters 40", 0), ("--max-iter 40", 3)])
def test_the_checkpoint_of_another_problem_is_left_alone(flags, status):
    save("a.h5", random((60, 60))), save("b.h5", random((60, 60), seed=1))
    other = ["jacobi", "b.h5", "--checkpoint", "c.h5", "-O", "--max-iter"]
    words = f"jacobi a.h5 {flags} --checkpoint c.h5 --checkpoint-every 0"
    assert interrupted(words, lambda: call(*other, 5, status=3))[0] == status
    assert run(*other, 9, status=3)["resumed_from"] == 5


@pytest.mark.large
def test_blas_under_a_memory_limit_ends():
    a = np.round(10 * random((300, 300)))
    words = command("matmul", save("a.h5", a), "a.h5", "--kernel", "blas", "--memory", "20M", "-o", "o.h5", "-O")
    outcomes = set()
    for mib in (300, 360, 420, 500, 700):
        done = execute(words, **limit(resource.RLIMIT_AS, mib << 20))
        outcomes.add(done.returncode)
        assert (load("o.h5") == a @ a).all() if done.returncode == 0 else "cgdist: " in done.stderr
    assert 0 in outcomes and outcomes <= {0, 2}


def test_a_lone_run_in_the_shell_of_an_srun():
    step = {"SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "0", "SLURM_PTY_PORT": "1", "SLURM_TASK_PID": "1"}
    words = ["gen", "ones", "--shape", 4, "-o", "o.h5"]
    refused(*words, says="4 tasks", env={**step, "SLURM_PROCID": "1"})
    before = snapshot()
    as_the_task = execute(["sh", "-c", 'SLURM_TASK_PID=$$ exec "$@"', "sh", *command(*words)], step)
    assert as_the_task.returncode == 2 and snapshot() == before
    call(*words, env=step)
    assert load("o.h5").tolist() == [1, 1, 1, 1]


def test_idle_threads_soon_sleep_unless_told_otherwise(monkeypatch):
    def spins(**env):
        shown = call("devices", env={"OMP_DISPLAY_ENV": "verbose", **env}).stderr
        return int(re.search(r"GOMP_SPINCOUNT = '(\d+)'", shown)[1])

    monkeypatch.delenv("OMP_WAIT_POLICY", raising=False)
    assert (spins(), spins(GOMP_SPINCOUNT="77"), spins(OMP_WAIT_POLICY="passive")) == (1000, 77, 0)
