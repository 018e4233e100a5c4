"""Simulated regret, rate constants and error chances, beside the plain ways."""

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import ebutils as eb
from tests.benchmarks.timing import Row, best_time, growth

MODELS = {
    "gamma prior": (eb.Model(eb.Poisson(), stats.gamma(2, scale=0.8)), 2.1),
    "polynomial tail": (eb.Model(eb.NegativeBinomial(2), stats.beta(2, 2.5)), 0.6),
    "lognormal prior": (eb.Model(eb.Poisson(size=2), stats.lognorm(0.7)), 1.7),
}
RULES = {"liang": eb.liang_rule, "johns-van-ryzin": eb.johns_van_ryzin_rule}


def from_single_counts(model, theta0, n, rule, replications):
    """Draw every observation, and price each rule on the first 200 counts alone."""
    rng, x = np.random.default_rng(0), np.arange(200)
    gain = (model.posterior_mean(x) - theta0) * model.marginal(x)
    learned = (
        rule(model.sample(n, rng), theta0, model.family) for _ in range(replications)
    )
    return np.mean([np.maximum(gain, 0).sum() - gain @ d(x) for d in learned])


def sanov_by_optimiser(model, theta0):
    x = np.arange(model.crossing(theta0)[1] + 2)
    f = np.append(model.marginal(x), model.tail(len(x)))
    rows = np.eye(len(x) - 1, len(f), 1)
    rows[x[:-1], x[:-1]] = -theta0 * np.exp(np.diff(model.family.log_h(x)))
    return -optimize.minimize(
        lambda tilts: special.logsumexp(-tilts @ rows, b=f),
        np.zeros(len(rows)),
        bounds=[(0, None)] * len(rows),
    ).fun


def plain_chances(model, theta0, n, x):
    k, f = np.arange(n + 1), model.marginal(np.arange(len(x) + 1))
    return [
        stats.binom.pmf(k, n, f[y])
        @ stats.binom.cdf(theta0 * k / (y + 1), n - k, f[y + 1] / (1 - f[y]))
        for y in x
    ]


def simulation_row(name, rule, n, passed=False):
    model, theta0 = MODELS[name]
    given = RULES[rule] if passed else rule
    return Row(
        f"`simulate_regret`, {rule}{' as a function' if passed else ''}, {name}, "
        f"n = {n:,}, 10,000 tables",
        best_time(lambda: eb.simulate_regret(model, theta0, n, given, rng=0)),
        "drawing every count, scaled from 100 tables",
        100 * best_time(lambda: from_single_counts(model, theta0, n, RULES[rule], 100)),
    )


def rate_row(name):
    model, theta0 = MODELS[name]
    return Row(
        f"`rate_constants`, {name}",
        best_time(lambda: eb.rate_constants(model, theta0)),
        "Sanov's rate alone by SciPy",
        best_time(lambda: sanov_by_optimiser(model, theta0)),
    )


def split_row(n, container):
    (model, theta0), x = MODELS["gamma prior"], container(range(30))
    return Row(
        f"`error_probability`, 30 counts as {container.__name__}, n = {n:,}",
        best_time(lambda: eb.error_probability(model, theta0, n, x, "johns-van-ryzin")),
        "the whole binomial sums by SciPy",
        best_time(lambda: plain_chances(model, theta0, n, x)),
    )


def rows():
    for name in MODELS:
        yield simulation_row(name, "liang", 20_000)
        yield simulation_row(name, "johns-van-ryzin", 20_000)
        yield rate_row(name)
    yield simulation_row("gamma prior", "liang", 50)
    yield simulation_row("gamma prior", "liang", 50, passed=True)
    yield simulation_row("polynomial tail", "liang", 20_000, passed=True)
    yield split_row(300, list)
    yield split_row(3000, pd.Series)
    yield split_row(200_000, np.array)

    model, theta0 = MODELS["polynomial tail"]
    yield growth(
        "`simulate_regret`, 1e6 and 1e7 replications",
        lambda: eb.simulate_regret(model, theta0, 500, replications=10**6, rng=0),
        lambda: eb.simulate_regret(model, theta0, 500, replications=10**7, rng=0),
    )
    yield growth(
        "`simulate_regret`, unsmoothed, polynomial tail, n = 1e6 and 1e7",
        lambda: eb.simulate_regret(model, theta0, 10**6, "unsmoothed", rng=0),
        lambda: eb.simulate_regret(model, theta0, 10**7, "unsmoothed", rng=0),
    )
    yield growth(
        "`error_probability`, 30 counts, n = 1e6 and 1e7",
        lambda: eb.error_probability(model, theta0, 10**6, np.arange(30)),
        lambda: eb.error_probability(model, theta0, 10**7, np.arange(30)),
    )
    yield growth(
        "`rate_constants`, Bayes cutoff near 4,500 and 45,000",
        lambda: eb.rate_constants(model, 0.999),
        lambda: eb.rate_constants(model, 0.9999),
    )
