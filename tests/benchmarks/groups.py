"""`credibility` beside actuarcredibility and actuar; `credible_distribution`."""

from functools import partial

import numpy as np
import pandas as pd
from actuarcredibility import BuhlmannStraubModel

import ebutils as eb
from tests.benchmarks.r import RSCRIPT, run_r
from tests.benchmarks.timing import Row, best_time, growth

SIZE = 10

# Times the fit and the premiums, not R's start or the reading of the data.
ACTUAR = """
arguments <- commandArgs(TRUE)
n <- as.integer(arguments[2])
numbers <- matrix(readBin(arguments[1], "double", 20 * n), n, byrow = TRUE)
data <- data.frame(group = seq_len(n), numbers)
seconds <- Inf
for (run in 1:3) seconds <- min(seconds, system.time(
  premium <- predict(actuar::cm(~group, data, ratios = 2:11, weights = 12:21))
)[["elapsed"]])
cat(sprintf("%.17g", c(seconds, premium[1], premium[n])))
"""


def portfolio(count, text=False, shuffled=False):
    rng = np.random.default_rng(count + 41)
    group = np.arange(count).repeat(SIZE)
    weight = rng.uniform(1, 30, len(group))
    value = rng.gamma(4, 25, count)[group] + rng.normal(0, 200 / np.sqrt(weight))
    if text:
        group = np.array([f"P{i:07d}" for i in range(count)], object)[group]
    order = rng.permutation(len(group)) if shuffled else slice(None)
    return pd.DataFrame(
        {"value": value[order], "group": group[order], "weight": weight[order]}
    )


def ours(data):
    return eb.credibility(data["value"], data["group"], data["weight"])


def beside_actuarcredibility(work, data, target=2):
    premiums = []

    def peer():
        model = BuhlmannStraubModel().fit(data, "group", "value", "weight")
        premiums.append(model.credibility_premium())

    seconds = best_time(partial(ours, data)), best_time(peer, budget=2)
    fit = ours(data)
    # Premiums are about 100, but a few fall near 0, where a ratio means nothing.
    np.testing.assert_allclose(fit.premium - premiums[0].loc[fit.labels], 0, atol=1e-8)
    return Row(work, seconds[0], "actuarcredibility", seconds[1], target)


def beside_actuar(work, data):
    """Both are given one row for each group, the only form that actuar takes."""
    values, weights = (
        data[name].to_numpy().reshape(-1, SIZE) for name in ("value", "weight")
    )
    printed = run_r(ACTUAR, np.hstack([values, weights]), len(values))
    seconds, *premiums = printed
    call = partial(eb.credibility, values, weights=weights)
    np.testing.assert_allclose(call().premium[[0, -1]], premiums, rtol=1e-9)
    return Row(work, best_time(call), "R's actuar::cm", seconds, 4)


def credibility_rows():
    for power in 3, 5, 6:
        work = f"`credibility`, 1e{power} groups of {SIZE}"
        for text in False, True:
            for shuffled in False, True:
                labels = "text" if text else "whole-number"
                order = "shuffled" if shuffled else "sorted"
                yield beside_actuarcredibility(
                    f"{work}, {labels} labels, {order}",
                    portfolio(10**power, text, shuffled),
                )
        if power > 3 and RSCRIPT:
            yield beside_actuar(f"{work}, in rows", portfolio(10**power))
        elif power > 3:
            print(f"{work}, beside actuar: left out, as Rscript is not on the PATH")

    work = f"`credibility`, 1e5 groups of {SIZE}"
    data = portfolio(10**5, shuffled=True)
    yield beside_actuarcredibility(
        f"{work}, ten-digit labels, shuffled",
        data.assign(group=10**9 + 7919 * data["group"]),
    )
    for form, convert in ("arrays", np.asarray), ("lists", list):
        columns = [convert(data[name]) for name in data]
        yield Row(
            f"{work}, shuffled, from {form}",
            best_time(partial(eb.credibility, *columns)),
            "itself, from pandas",
            best_time(partial(ours, data)),
        )


def distribution(data):
    return eb.credible_distribution(data["value"], data["group"])


def distribution_rows():
    for power in 3, 5:
        data = portfolio(10**power, shuffled=True)
        yield Row(
            f"`credible_distribution`, 1e{power} groups of {SIZE}, shuffled",
            best_time(partial(distribution, data)),
            "one `np.argsort` of the values",
            best_time(partial(np.argsort, data["value"].to_numpy())),
        )


def rows():
    yield from credibility_rows()
    yield from distribution_rows()
    tables = [portfolio(10**power, shuffled=True) for power in (5, 6)]
    sizes = f"1e5 and 1e6 groups of {SIZE}"
    yield growth(
        f"`credible_distribution`, {sizes}",
        *(partial(distribution, data) for data in tables),
    )
    yield growth(
        "One `np.argsort` of the same values",
        *(partial(np.argsort, data["value"].to_numpy()) for data in tables),
    )
    fits = [distribution(data) for data in tables]
    yield growth(
        f"Its `cdf` at 10 points, {sizes}",
        *(partial(fit.cdf, np.linspace(0, 200, 10)) for fit in fits),
    )
    yield growth(
        f"Its `quantile` at one level, {sizes}",
        *(partial(fit.quantile, 0.9) for fit in fits),
    )
    del tables, fits
    yield growth(
        f"`credibility`, 1e6 and 1e7 groups of {SIZE}, sorted",
        *(partial(ours, portfolio(10**power)) for power in (6, 7)),
    )
