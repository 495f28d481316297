"""The docs' `console` examples run as shown, and print what they show. `...` stands for anything."""

import os
import re
import sys
from pathlib import Path

import pytest
from support import BUILD, ROOT, call, execute

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_examples(page):
    env = {"PATH": f"{BUILD}:{Path(sys.executable).parent}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": ""}
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            words, shown = re.match(
                r"(python3 - <<EOF\n.*?\nEOF|(?:[^\n]*\\\n)*[^\n]*)\n(.*)", step, re.DOTALL
            ).groups()
            done = execute(["bash", "-c", words], env)
            assert done.returncode == 0, words + done.stderr
            for line in shown.splitlines():
                assert re.search("^" + re.escape(line).replace(r"\.\.\.", ".*") + "$", done.stdout, re.MULTILINE), (
                    done.stdout
                )


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```console" in page.read_text() and page.stem != "recipes"],  # see test_recipes.py
    ids=lambda page: page.name,
)
def test_examples(page):
    run_examples(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_every_option_is_in_the_manual():
    text = "".join(page.read_text() for page in PAGES)
    for name in re.findall(r"^  ([a-z-]+) ", call("--help", device=None).stdout.split("example")[0], re.MULTILINE):
        for option in re.findall(r"--[a-z-]+", call(name, "--help").stdout):
            assert option in text, option
