"""The chart of docs/performance.md."""

import sys
from collections.abc import Mapping
from pathlib import Path

from tools import packages
from tools.environments import python_packages

# They differ in shape too, for those who cannot tell the colours apart.
_MARKS = {"delta": ("o", "#0072b2"), "iceberg": ("s", "#009e73"), "hudi": ("^", "#d55e00")}


def draw_chart(shares: Mapping[str, Mapping[str, float]], file: Path) -> None:
    """`shares` has, for each row and format, the result as a multiple of its goal."""
    sys.path.append(str(python_packages("charts", packages.CHARTS)))
    import matplotlib
    import matplotlib.figure

    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "lakelet", "font.size": 9})
    figure = matplotlib.figure.Figure(figsize=(9, 1 + 0.24 * len(shares)), layout="constrained")
    axes = figure.subplots()
    for name, (shape, colour) in _MARKS.items():
        points = {place: row[name] for place, row in enumerate(shares.values()) if name in row}
        axes.scatter(list(points.values()), list(points), marker=shape, color=colour, alpha=0.8, label=name.title())
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_xlabel("Result as a multiple of its goal: right of the line is better")
    axes.set_yticks(range(len(shares)), list(shares))
    axes.set_ylim(len(shares) - 0.5, -0.5)
    axes.grid(color="#dddddd")
    axes.set_axisbelow(True)
    figure.legend(loc="outside upper right", ncols=len(_MARKS), frameon=False)
    figure.savefig(file, metadata={"Date": None, "Creator": None})
