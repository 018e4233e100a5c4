"""Run the benchmarks and write the tables that the speed appendix includes.

With module names as arguments, run only those and write nothing.
"""

import importlib
import os
import platform
import sys
from pathlib import Path

import numpy as np
import scipy

from tests.benchmarks.timing import Growth, Row

TABLES = Path(__file__).parents[2] / "book/appendices/speed-tables.md"
SECTIONS = {
    "rules": "Rules and models",
    "regret": "Exact regret",
    "simulation": "Simulated regret and rate constants",
    "dirichlet": "The Dirichlet process",
    "groups": "Credibility",
    "counts": "Fitted priors",
    "book": "The book",
}
HEADERS = {
    Row: "| Work | Time | Beside | Ratio | Target |\n|---|--:|---|--:|--:|",
    Growth: "| Growth | Time | Peak memory |\n|---|--:|--:|",
}


def rounded(value):
    return f"{float(f'{value:.2g}'):,.10g}"


def duration(seconds):
    return f"{rounded(seconds)} s" if seconds >= 1 else f"{rounded(1000 * seconds)} ms"


def line(row):
    if isinstance(row, Growth):
        times = " → ".join(map(duration, row.seconds))
        return (
            f"| {row.work} | {times} | {' → '.join(map(rounded, row.megabytes))} MB |"
        )
    ratio = row.beside_seconds / row.seconds
    target = ""
    if row.target is not None:
        target = rounded(row.target) + ("" if ratio >= row.target else ", **missed**")
    work = f"{row.work} ({row.note})" if row.note else row.work
    cells = work, duration(row.seconds), row.beside, rounded(ratio), target
    return f"| {' | '.join(cells)} |"


def section(name):
    lines = {kind: [header] for kind, header in HEADERS.items()}
    for row in importlib.import_module(f"tests.benchmarks.{name}").rows():
        lines[type(row)].append(line(row))
        print(line(row), flush=True)
    tables = ["\n".join(table) for table in lines.values() if len(table) > 1]
    return "\n\n".join([f"## {SECTIONS[name]}", *tables])


if __name__ == "__main__":
    machine = (
        f"Measured on {platform.system()} {platform.machine()} with {os.cpu_count()} "
        f"cores, Python {platform.python_version()}, NumPy {np.__version__} and "
        f"SciPy {scipy.__version__}."
    )
    text = "\n\n".join([machine, *map(section, sys.argv[1:] or SECTIONS)])
    if not sys.argv[1:]:
        TABLES.write_text(text + "\n", encoding="utf-8")
        print(f"Wrote {TABLES.name}.")
