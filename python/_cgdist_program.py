"""Starts the `cgdist` program that lies in the package. It stands outside that, so as not to wait for NumPy."""

import importlib.util
import os
import sys


def main() -> None:
    package = importlib.util.find_spec("cgdist")
    folders = package.submodule_search_locations if package else None
    for program in (os.path.join(folder, "cgdist") for folder in folders or ()):
        if os.path.isfile(program):
            os.execv(program, ["cgdist", *sys.argv[1:]])
    sys.exit("cgdist: the program is missing from the Python package; install that again")
