"""`fit_prior` beside R's mixsqp, and `decide`."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import ebutils as eb
from tests.benchmarks.r import RSCRIPT, run_r
from tests.benchmarks.timing import Row, best_time, growth

# Times the matrix of likelihoods and the solver, not R's start or the reading of data.
MIXSQP = """
arguments <- commandArgs(TRUE)
n <- as.integer(arguments[2])
data <- matrix(readBin(arguments[1], "double", 2 * n), n)
grid <- seq(0, sqrt(max(data[, 1] / data[, 2])), length.out = 100)^2
building <- solving <- Inf
for (run in 1:3) {
  building <- min(building, system.time(
    L <- matrix(dpois(data[, 1], outer(data[, 2], grid)), n)
  )[["elapsed"]])
  solving <- min(solving, system.time(
    fit <- mixsqp::mixsqp(L, control = list(verbose = FALSE))
  )[["elapsed"]])
}
cat(sprintf("%.17g", c(building, solving, sum(log(L %*% fit$x)))))
"""


def units(n, kind):
    rng = np.random.default_rng(n + 12)
    if kind == "claims":
        exposure, rates = rng.uniform(0.1, 5, n), rng.lognormal(-1, 0.7, n)
    elif kind == "two kinds":
        exposure = rng.gamma(3, 1, n)
        rates = rng.choice([1, 6], n, p=[0.85, 0.15]) * rng.gamma(20, 1 / 20, n)
    else:
        exposure, rates = rng.lognormal(0, 1.2, n), rng.weibull(2, n) * 3
    return rng.poisson(exposure * rates), exposure


def beside_mixsqp(work, counts, exposure):
    printed = run_r(MIXSQP, np.append(counts, exposure), len(counts))
    building, solving, log_likelihood = printed
    fit = partial(eb.fit_prior, counts, exposure)
    gain, seconds = fit().log_likelihood - log_likelihood, best_time(fit, budget=3)
    assert gain >= 0
    note = (
        f"log-likelihood higher by {gain:.2g}; "
        f"ratio {solving / seconds:.1f} to its solver alone"
    )
    return Row(work, seconds, "R's mixsqp, 100 points", building + solving, 2, note)


def rows():
    for power in 4, 5:
        for kind in "claims", "two kinds", "uneven exposures":
            work = f"`fit_prior`, 1e{power} units with exposures, {kind}"
            if RSCRIPT:
                yield beside_mixsqp(work, *units(10**power, kind))
            else:
                print(f"{work}: left out, as Rscript is not on the PATH")

    for power in 2, 4:
        columns = units(10**power, "claims")
        size = f"1e{power} units"
        fit = "`fit_prior`, from arrays", best_time(partial(eb.fit_prior, *columns))
        gamma = partial(eb.fit_prior, *columns, method="gamma")
        yield Row(f"`fit_prior`, gamma, {size}", best_time(gamma), *fit)
        for form, convert in ("lists", np.ndarray.tolist), ("pandas", pd.Series):
            counts, exposure = map(convert, columns)
            seconds = best_time(partial(eb.decide, counts, 0.5, exposure))
            yield Row(f"`decide` with its fit, {size}, from {form}", seconds, *fit)

    counts = np.random.default_rng(12).negative_binomial(2, 0.6, 10**7)
    yield Row(
        "`fit_prior`, 1e7 units without exposures",
        best_time(partial(eb.fit_prior, counts)),
        "`np.bincount`",
        best_time(partial(np.bincount, counts)),
    )

    sizes = "1e5 and 1e6 units with exposures"
    samples = [units(10**power, "uneven exposures") for power in (5, 6)]
    for method in "npmle", "gamma":
        calls = (partial(eb.fit_prior, *data, method=method) for data in samples)
        row = growth(f"`fit_prior`, {method}, {sizes}", *calls)
        assert row.megabytes[1] < 2000
        yield row
    fitted = eb.fit_prior(*samples[0])
    for name, prior in ("fitted", fitted), ("gamma", stats.gamma(3)):
        calls = (partial(eb.decide, x, 3, exposure, prior) for x, exposure in samples)
        yield growth(f"`decide`, given a {name} prior, {sizes}", *calls)
