"""One picture of a run: every case of every row, with each row's mean and target."""

import statistics

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from bench.report import by_row

WIN, LOSS = "#2a6fb0", "#c8452d"


def save(measurements, path):
    """Draw the speed-ups on a logarithmic axis, losses in red, and write them to `path`."""
    rows = by_row(measurements)
    figure = Figure(figsize=(10, 1.4 + 0.45 * len(rows)), layout="constrained")
    axes = figure.subplots()
    rng = np.random.default_rng(0)
    marks = {}
    for line, (row, found) in enumerate(rows.items()):
        ratios = np.array([measurement.ratio for measurement in found])
        heights = line + rng.uniform(-0.25, 0.25, len(ratios))
        colors = np.where(ratios < 1, LOSS, WIN)
        marks["one case"] = axes.scatter(ratios, heights, 14, colors, alpha=0.5, linewidths=0)
        mean = statistics.geometric_mean(ratios)
        marks["geometric mean"] = axes.scatter(mean, line, 45, "black", marker="D", zorder=3)
        if row.mean:
            marks["target for the mean"] = axes.scatter(row.mean, line, 400, "black", marker="|")
    axes.axvline(1, color="grey", linewidth=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}x"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    labels = [f"{row.work}\nagainst {row.against}".replace("`", "") for row in rows]
    axes.set_yticks(range(len(rows)), labels, fontsize=8)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel("Speed-up of specgcn: the peer's time over ours")
    axes.grid(axis="x", alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(marks.values(), marks, loc="outside upper center", ncols=3, frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)
