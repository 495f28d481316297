#!/usr/bin/env python3
"""picture.py [OUTPUT]: draws the table "Beside other tools" of docs/performance.md, as docs/benchmarks.svg."""

import sys
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[2] / "docs"
COLOURS = {"H100": "#1b6ca8", "CPU": "#d98324"}


def rows():
    """The work, the device, the peer, and how many times as fast cgdist is."""
    section = (DOCS / "performance.md").read_text().split("## Beside other tools\n")[1].split("\n## ")[0]
    table = [line.strip("|").replace("`", "").split("|") for line in section.splitlines() if line.startswith("|")]
    return [[cells[i].strip() for i in (0, 1, 3, 5)] for cells in table[2:]]


def draw(output):
    work, devices, peers, ratios = zip(*rows(), strict=True)
    figure = Figure(figsize=(9, 0.3 * len(work) + 0.9), layout="constrained")
    axes = figure.subplots()
    for device, colour in COLOURS.items():
        mine = [i for i, name in enumerate(devices) if name == device]
        axes.barh(mine, [float(ratios[i]) - 1 for i in mine], left=1, color=colour, label=device)
    for i, (peer, ratio) in enumerate(zip(peers, ratios, strict=True)):
        axes.text(1.04 * max(float(ratio), 1), i, f"{ratio} times {peer}", verticalalignment="center")
    ticks = [1, 2, 5, 10, 20, 50]
    axes.set(
        xscale="log", xlim=(0.7, 100), ylim=(len(work) - 0.4, -0.6), xlabel="cgdist's speed, over the other tool's"
    )
    axes.set_xticks(ticks, [str(tick) for tick in ticks])
    axes.set_yticks(range(len(work)), work)
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    # Text stays text, and the file changes only when the table does.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "cgdist"}):
        figure.savefig(output, metadata={"Date": None})


if __name__ == "__main__":
    draw(sys.argv[1] if len(sys.argv) > 1 else DOCS / "benchmarks.svg")
