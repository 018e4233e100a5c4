"""The recipe of Chapter 13, with only its file and column names changed."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ebutils as eb

CHAPTER = Path(__file__).parents[2] / "book/practice/13-groups.ipynb"
LEVEL = 4
ROWS = {"NA": [1, 4, 2.5], "007": [9, 4, 7, 12], "7": [3], r"$\no$ Köln": [6, 5]}
LINES = [f"{label},{value}" for label, row in ROWS.items() for value in row]


def run_recipe(file, label, value):
    cells = json.loads(CHAPTER.read_text(encoding="utf-8"))["cells"]
    (cell,) = (c for c in cells if "recipe" in c["metadata"].get("tags", []))
    source = "".join(cell["source"])
    for old, new in [
        ('eb.datasets.path("minnesota_radon")', str(file)),
        ('"county"', label),
        ('"radon_pci_per_litre"', value),
    ]:
        assert source.count(old) == 1
        source = source.replace(old, repr(new))
    names = {}
    plt.switch_backend("agg")
    try:
        exec(source, names)
        plt.gcf().canvas.draw()
    finally:
        plt.close("all")
    return names["report"]


def shrink(rows):
    """Credibility estimates of each column, with one weight for all the columns."""
    sizes = np.array([len(row) for row in rows])
    means = np.array([row.mean(axis=0) for row in rows])
    pooled, n = np.vstack(rows), len(rows)
    within = sum(len(row) * row.var(axis=0).sum() for row in rows) / (len(pooled) - n)
    between = sizes @ np.sum((means - pooled.mean(axis=0)) ** 2, axis=1)
    between = (between - (n - 1) * within) / (len(pooled) - sizes @ sizes / len(pooled))
    z = (sizes / (sizes + within / between))[:, None]
    return z * means + (1 - z) * (z * means).sum(axis=0) / z.sum()


def assert_right(report, groups):
    rows = [np.array(row, float)[:, None] for row in groups.values()]
    t = np.sort(np.vstack(rows), axis=None)
    cdf = shrink([np.hstack([row <= t, row < t]) for row in rows])[:, : len(t)]
    assert list(report.index) == list(groups)
    assert list(report["size"]) == list(map(len, rows))
    assert_allclose(report["chance"], 1 - cdf[:, t <= LEVEL][:, -1], atol=1e-12)
    assert_allclose(report["median"], t[np.argmax(cdf >= 0.5, axis=1)])
    assert_allclose(report["mean"], shrink(rows)[:, 0])


def test_on_another_data_set():
    file = eb.datasets.path("teen_road_deaths")
    by_state = pd.read_csv(file).groupby("state", sort=False)["night_deaths"]
    assert_right(run_recipe(file, "state", "night_deaths"), dict(list(by_state)))


@pytest.mark.parametrize(
    "lines",
    [
        ["site,x", *LINES],
        ["\ufeffsite,x\r", *(line + "\r" for line in LINES)],
        ["", "site,x", ",", *LINES[:3], "", " , ", *LINES[3:], ",", ""],
        ["site,x", *(line + "," for line in LINES)],
        ["site, x", " NA\u00a0, 1", *LINES[1:-1], LINES[-1].replace("ö", "o\u0308")],
    ],
    ids=["plain", "Windows", "empty rows", "trailing commas", "spaces and accents"],
)
def test_files_as_people_save_them(tmp_path, lines):
    file = tmp_path / "readings.csv"
    file.write_bytes("\n".join(lines).encode())
    assert_right(run_recipe(file, "site", "x"), ROWS)


@pytest.mark.parametrize(
    ("line", "error", "message"),
    [
        ("Total,53.5", AssertionError, "'total'"),
        ("na.,3", AssertionError, "'na'"),
        (",53.5", ValueError, "label at position 10 is missing"),
        ("7,", ValueError, "position 10 is missing"),
        ("7,n/a", TypeError, "position 10 is the text 'n/a'"),
    ],
)
def test_a_doubtful_row_stops_it(tmp_path, line, error, message):
    file = tmp_path / "readings.csv"
    file.write_bytes("\n".join(["site,x", *LINES, line]).encode())
    with pytest.raises(error, match=message):
        run_recipe(file, "site", "x")
