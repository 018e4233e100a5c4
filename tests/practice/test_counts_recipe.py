"""The recipe of Chapter 12, with only its file, columns and threshold changed."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ebutils as eb

CHAPTER = Path(__file__).parents[2] / "book/practice/12-counts.ipynb"
LABELS = ["NA", "007", "7", "Köln", r"$\no$"]
COUNTS, HOURS = [0, 12, 3, 1400, 0], [2.5, 1, 4, 1000, 0]
LINES = [",".join(map(str, row)) for row in zip(LABELS, COUNTS, HOURS, strict=True)]


def run_recipe(file, label, count, exposure, theta0, keywords=""):
    cells = json.loads(CHAPTER.read_text(encoding="utf-8"))["cells"]
    (cell,) = (c for c in cells if "recipe" in c["metadata"].get("tags", []))
    source = "".join(cell["source"])
    for old, new in [
        ('eb.datasets.path("teen_road_deaths")', repr(str(file))),
        ('"state", "deaths", "population"', f"{label!r}, {count!r}, {exposure!r}"),
        ("25 / 100_000", repr(theta0)),
        ("read_csv(file,", f"read_csv(file, {keywords}"),
    ]:
        assert source.count(old) == 1
        source = source.replace(old, new)
    names = {}
    plt.switch_backend("agg")
    try:
        exec(source, names)
        plt.gcf().canvas.draw()
    finally:
        plt.close("all")
    return names["report"]


def assert_right(report, counts, exposure, theta0):
    """Compare with the posterior means of a long run of EM on a grid."""
    counts, exposure = np.broadcast_arrays(counts, exposure)
    grid = np.linspace(0, np.sqrt(max(counts / np.maximum(exposure, 1e-9))), 300) ** 2
    likelihood = stats.poisson.pmf(counts[:, None], np.outer(exposure, grid))
    masses = np.full(len(grid), 1 / len(grid))
    for _ in range(10_000):
        masses *= (1 / (likelihood @ masses)) @ likelihood / len(counts)
        masses = np.maximum(masses, 1e-100)
    means = likelihood @ (masses * grid) / (likelihood @ masses)
    np.testing.assert_allclose(report["estimate"], means, rtol=1e-2)
    assert list(report["flagged"]) == list(means >= theta0)
    assert 0 < report["flagged"].sum() < len(report)


def test_homes_with_high_radon_by_county(tmp_path):
    homes = pd.read_csv(eb.datasets.path("minnesota_radon"))
    high = (homes["radon_pci_per_litre"] > 10).groupby(homes["county"])
    counties = high.agg(["sum", "size"])
    counties.to_csv(tmp_path / "counties.csv")
    report = run_recipe(tmp_path / "counties.csv", "county", "sum", "size", 0.15)
    assert list(report["county"]) == list(counties.index)
    assert_right(report, counties["sum"], counties["size"], 0.15)


def test_horse_kicks_without_exposures():
    report = run_recipe(eb.datasets.path("horse_kicks"), "corps", "deaths", None, 0.7)
    deaths = eb.datasets.load("horse_kicks")["deaths"]
    # From R's nspmix: on so flat a likelihood, EM is too slow to serve.
    means = np.array([0.6251, 0.7576, 0.8172, 0.8378, 0.8442])[deaths]
    np.testing.assert_allclose(report["estimate"], means, rtol=1e-2)
    assert list(report["flagged"]) == list(deaths >= 1)


@pytest.mark.parametrize(
    ("lines", "keywords"),
    [
        (["site,n,hours", *LINES], ""),
        (["\ufeffsite,n,hours", "", *LINES[:2], ",,", " , , ", *LINES[2:], ",,"], ""),
        (["site,n,hours", *(line + "," for line in LINES)], ""),
        (["site, n, hours", *(line.replace(",", " , ") for line in LINES)], ""),
        (
            ["site;n;hours", "NA;0;2,5", "007;12;1", "7;3;4", "Köln;1.400;1.000,0"]
            + [r"$\no$;0;0"],
            'sep=";", decimal=",", thousands=".",',
        ),
    ],
)
def test_files_as_people_save_them(tmp_path, lines, keywords):
    file = tmp_path / "sites.csv"
    file.write_bytes("\r\n".join(lines).encode())
    report = run_recipe(file, "site", "n", "hours", 2, keywords)
    assert list(report["site"]) == LABELS
    assert_right(report, COUNTS, HOURS, 2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Total:,1415,1007.5", "A total"),
        (",1415,1007.5", "no label"),
        ("x,,1", "counts.*position 5 is missing"),
        ("x,1,", "exposure.*position 5 is missing"),
        ("x,1,0", "where exposure is 0.*position 5"),
        ("x,n/a,1", "n/a"),
        ("x,1,400,7", "Expected 3 fields"),
    ],
)
def test_a_bad_row_stops_the_recipe(tmp_path, line, message):
    file = tmp_path / "sites.csv"
    file.write_text("\n".join(["site,n,hours", *LINES, line]), encoding="utf-8")
    with pytest.raises((AssertionError, ValueError), match=message):
        run_recipe(file, "site", "n", "hours", 2)
