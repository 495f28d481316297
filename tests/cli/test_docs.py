"""The docs' `console` examples run as shown, and print what they show. `...` stands for anything."""

import os
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest
from media import smooth_noise
from support import BUILD, ROOT, call, execute, need_module, succeed, tifffile_module

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_examples(page):
    env = {"PATH": f"{BUILD}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}
    # Python's folder must not lead the PATH: it may hold the mpirun of another MPI.
    python = f'python3() {{ {shlex.quote(sys.executable)} "$@"; }}; '
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            words, shown = re.match(
                r"(python3 - <<EOF\n.*?\nEOF|(?:[^\n]*\\\n)*[^\n]*)\n(.*)", step, re.DOTALL
            ).groups()
            done = execute(["bash", "-c", python + words], env)
            assert done.returncode == 0, words + done.stderr
            for line in shown.splitlines():
                assert re.search("^" + re.escape(line).replace(r"\.\.\.", ".*") + "$", done.stdout, re.MULTILINE), (
                    done.stdout
                )


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES[1:] if "```console" in page.read_text() and page.stem != "recipes"],  # see test_recipes.py
    ids=lambda page: page.name,
)
def test_examples(page):
    run_examples(page)


def test_the_readme_runs_on_the_files_that_it_names():
    xarray = need_module("xarray")
    need_module("netCDF4")
    tifffile_module().imwrite("rock.tif", np.where(smooth_noise((24, 24, 24)) > 0, 255, 0).astype("u1"))
    for year in (2000, 2001):
        axes = {
            "time": ("time", 15 + 30.0 * np.arange(12), {"units": f"days since {year}-01-01"}),
            "lat": ("lat", np.arange(-85.0, 90, 10), {"units": "degrees_north"}),
            "lon": ("lon", np.arange(0.0, 360, 20), {"units": "degrees_east"}),
        }
        xarray.DataArray(np.full((12, 18, 18), year, "f4"), axes, list(axes), "tas").to_netcdf(f"tas_{year}.nc")
    run_examples(ROOT / "README.md")
    assert np.array_equal(xarray.load_dataset("europe.nc").result, np.full((12, 4, 4), 2000.5))


def test_the_picture_shows_the_table():
    need_module("matplotlib")
    succeed(sys.executable, ROOT / "tests" / "benchmarks" / "picture.py", "drawn.svg")

    def labels(path):
        return re.findall(r">([^<>]+)</text>", path.read_text())

    assert labels(Path("drawn.svg")) == labels(ROOT / "docs" / "benchmarks.svg") != []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_every_option_is_in_the_manual():
    text = "".join(page.read_text() for page in PAGES)
    for name in re.findall(r"^  ([a-z-]+) ", call("--help", device=None).stdout.split("example")[0], re.MULTILINE):
        for option in re.findall(r"--[a-z-]+", call(name, "--help").stdout):
            assert option in text, option
