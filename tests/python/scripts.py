"""Running a script in a process of its own."""

import os
import sys
import textwrap
from pathlib import Path

from support import execute

DEVICE = "cpu" if os.environ["CGDIST_TEST_DEVICE"] == "cpu" else "gpu"


def run_script(text, *, python=sys.executable, ranks=1, status=0, env=None):
    Path("script.py").write_text(textwrap.dedent(text))
    done = execute([*(["mpirun", "-n", str(ranks)] if ranks > 1 else []), str(python), "script.py"], env, timeout=200)
    assert (done.returncode == 0) == (status == 0), done.stdout + done.stderr
    return done
