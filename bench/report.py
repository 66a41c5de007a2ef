"""The results as Markdown, ready to paste into the docs."""

import importlib.metadata
import statistics
import sys

import specgcn as sg
from bench import machine, peers
from bench.peers import kernels

PACKAGES = ("numpy", "scipy", "torch", "torch_geometric", "pygsp")


def markdown(results, *, matrices):
    """The whole report. `matrices` adds each row's ratios and times, case by case."""
    rows = by_row(results.measurements)
    sections = {"Set-up": set_up()}
    if rows:
        sections["Speed-up over each peer"] = table([summary(*item) for item in rows.items()])
    for row, found in rows.items():
        if matrices:
            title = f"{row.work} against {row.against}: ratio (our ms / their ms)"
            sections[title] = matrix(found, ratio_and_times)
        if large := [measurement for measurement in found if measurement.traffic]:
            title = f"{row.work}: compulsory traffic as a share of the memory bandwidth"
            sections.setdefault(title, matrix(large, bandwidth_share))
    sections |= {title: table(cells) for title, cells in results.tables.items()}
    return "\n\n".join(f"### {title}\n\n{text}" for title, text in sections.items())


def by_row(measurements):
    """Group by row, with the rows of one kind of work together."""
    rows = {}
    for measurement in measurements:
        rows.setdefault(measurement.row, []).append(measurement)
    works = [row.work for row in rows]
    return dict(sorted(rows.items(), key=lambda item: works.index(item[0].work)))


def set_up():
    """The hardware and the versions that the figures belong to."""
    config, threads = sg.show_config(mode="dicts"), sg.get_num_threads()
    loaded = [name for name in PACKAGES if name in sys.modules]
    lines = [
        f"{machine.processor()}, {machine.cache_bytes() >> 20} MiB of last-level cache",
        f"Memory bandwidth: {machine.bandwidth(threads) / 1e9:.1f} GB/s on {threads} threads",
        f"specgcn {config['version']}, {config['isa']}, {threads} threads, {config['compiler']}",
        ", ".join(f"{name} {importlib.metadata.version(name)}" for name in loaded),
    ]
    lines += [f"Kernels of {name}: {text}" for name, text in kernels.loaded.items()]
    lines += [f"Skipped {name}: {reason}" for name, reason in peers.skipped.items()]
    return "\n".join(f"- {line}" for line in lines)


def summary(row, found):
    """A row's geometric mean and worst case, beside its targets."""
    mean = statistics.geometric_mean(measurement.ratio for measurement in found)
    worst = min(found, key=lambda measurement: measurement.ratio)
    return {
        "Work": row.work,
        "Peer": row.against,
        "Cases": len(found),
        "Mean": f"{mean:.2f}x",
        "Mean target": verdict(mean, row.mean),
        "Worst": f"{worst.ratio:.2f}x",
        "Worst target": verdict(worst.ratio, row.worst),
        "Worst case": worst.case,
    }


def verdict(ratio, target):
    """A target, and whether the ratio meets it."""
    return "" if target is None else f"{target:g}x: {'met' if ratio >= target else '**missed**'}"


def ratio_and_times(measurement):
    """A cell of a row's matrix."""
    ours, theirs = (float(f"{1e3 * x:.3g}") for x in (measurement.ours, measurement.theirs))
    return f"{measurement.ratio:.2f} ({ours:g} / {theirs:g})"


def bandwidth_share(measurement):
    """Above 100%, the cache has spared some of the traffic of a step-by-step sweep."""
    rate = measurement.traffic / measurement.ours
    return f"{rate / machine.bandwidth(sg.get_num_threads()):.0%}"


def matrix(found, cell):
    """A table with a line for each graph and a column for each width."""
    widths = sorted({measurement.case.width for measurement in found})
    columns = {width: f"Width {width}" if width else "Result" for width in widths}
    lines = {}
    for measurement in found:
        graph, weights, dtype, width = measurement.case
        blank = {"Graph": graph, "Weights": weights, "Type": dtype}
        blank |= dict.fromkeys(columns.values(), "")
        lines.setdefault((weights, dtype, graph), blank)[columns[width]] = cell(measurement)
    return table([lines[key] for key in sorted(lines)])


def table(rows):
    """A Markdown table of {column: cell} rows, padded to be readable in a terminal too."""
    lines = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    padded = (map(str.ljust, line, widths, strict=True) for line in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)
