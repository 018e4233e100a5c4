"""The Dirichlet process, Zehnwirth's estimator and its simulated regret."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

import ebutils as eb
from tests.benchmarks.timing import Row, best_time, growth

BASE = stats.gamma(2)
PROCESS = eb.DirichletProcess(3, BASE)


def row(work, ours, beside, theirs):
    return Row(work, best_time(ours), beside, best_time(theirs))


def plain_urn(m, groups):
    rng = np.random.default_rng(0)
    values = BASE.rvs((groups, m), random_state=rng)
    for j in range(1, m):
        old = np.flatnonzero(rng.random(groups) < j / (j + PROCESS.concentration))
        values[old, j] = values[old, rng.integers(j, size=old.size)]
    return values


def process_rows():
    for m, groups in (8, 100), (8, 10**6), (10**5, 1):
        yield row(
            f"`DirichletProcess.sample`, {groups:,} x {m:,}",
            partial(PROCESS.sample, m, groups, 0),
            "the urn in NumPy, a column at a time",
            partial(plain_urn, m, groups),
        )
    t = np.linspace(0.1, 8, 200)
    alpha = PROCESS.concentration * np.diff(BASE.cdf(t), prepend=0, append=1)
    yield row(
        "`DirichletProcess.random_cdf`, 10,000 draws at 200 points",
        partial(PROCESS.random_cdf, t, 10**4, 0),
        "`Generator.dirichlet`, summed",
        lambda: np.random.default_rng(0).dirichlet(alpha, 10**4).cumsum(axis=1),
    )
    sample = BASE.rvs(10**6, random_state=0)
    yield row(
        "`DirichletProcess.posterior` and its mean, 1,000,000 values",
        lambda: PROCESS.posterior(sample).base.cdf(t),
        "`scipy.stats.ecdf`",
        lambda: stats.ecdf(sample).cdf.evaluate(t),
    )
    counts = stats.poisson(30)
    yield row(
        "`DirichletProcess.bayes_risk`, Poisson base",
        partial(eb.DirichletProcess(3, counts).bayes_risk, 8),
        "SciPy's `expect`",
        lambda: counts.expect(lambda x: counts.cdf(x) * counts.sf(x)),
    )
    yield growth(
        "`DirichletProcess.sample`, 100,000 and 1,000,000 groups of 8",
        *(partial(PROCESS.sample, 8, groups, 0) for groups in (10**5, 10**6)),
    )


def estimator_rows():
    past = PROCESS.sample(8, 10**6, rng=1)
    for n, kind, convert in [
        (20, "lists", np.ndarray.tolist),
        (10**4, "an array", np.asarray),
        (10**4, "a DataFrame", pd.DataFrame),
    ]:
        yield row(
            f"`zehnwirth`, {n:,} groups of 8 as {kind}",
            partial(eb.zehnwirth, convert(past[:n]), past[-1]),
            "`scipy.stats.f_oneway`, which gives F alone",
            partial(stats.f_oneway, *past[:n]),
        )
    yield growth(
        "`zehnwirth`, 100,000 and 1,000,000 groups of 8",
        *(partial(eb.zehnwirth, past[:n], past[-1]) for n in (10**5, 10**6)),
    )


def simulation_rows():
    simulate = partial(eb.simulate_weight_regret, PROCESS, 8, rng=0)
    yield row(
        "`simulate_weight_regret`, 10,000 replications of 50 groups of 8",
        partial(simulate, 50, replications=10**4),
        "drawing those groups alone, by the urn in NumPy",
        partial(plain_urn, 8, 50 * 10**4),
    )
    yield growth(
        "`simulate_weight_regret`, 300 replications of 1,000 and 10,000 groups of 8",
        *(partial(simulate, n, replications=300) for n in (1000, 10**4)),
    )


def rows():
    yield from process_rows()
    yield from estimator_rows()
    yield from simulation_rows()
