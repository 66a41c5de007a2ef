"""Print one accuracy table as Markdown, and each cell as it is done."""

import argparse
import re
import sys
import time

import numpy as np

from bench.accuracy.tables import TABLES
from bench.report import table

by_name = {cells.__name__: cells for cells in TABLES}
parser = argparse.ArgumentParser(prog="python -m bench.accuracy", description=__doc__)
parser.add_argument("table", choices=by_name)
parser.add_argument("--seeds", type=int, help="runs to average; each table has its default")
parser.add_argument("--on", choices=["test", "validation"], default="test", help="rows to score")
parser.add_argument("--only", default="", help="a pattern that 'row column' must contain")
options = parser.parse_args()

cells, rows = by_name[options.table], {}
for row, column, published, run in cells():
    if re.search(options.only, f"{row} {column}"):
        start = time.perf_counter()
        scores = [run(seed, options.on) for seed in range(options.seeds or TABLES[cells])]
        text = f"{np.mean(scores):.2f}" + (f" ± {np.std(scores):.1f}" if np.ptp(scores) else "")
        rows.setdefault(row, {})[column] = text = text + (f" ({published})" if published else "")
        print(f"{row}, {column}: {text} in {time.perf_counter() - start:.0f} s", file=sys.stderr)
columns = dict.fromkeys((column for found in rows.values() for column in found), "")
print(table([{"": row} | columns | found for row, found in rows.items()]))
