"""The rules and models of Chapters 1 and 2."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import integrate, stats

import ebutils as eb
from tests.benchmarks.timing import Row, best_time, growth


def rows():
    model = eb.Model(eb.Poisson(), stats.gamma(1.7, scale=1.3))
    counts = model.sample(10**7, rng=11)
    for kind, given, target in [
        ("1e7 counts", counts, 0.5),
        ("1e7 counts, pandas column", pd.Series(counts), 0.5),
        ("1e6 counts, list", counts[: 10**6].tolist(), None),
        ("100 counts", counts[:100], None),
    ]:
        ours = best_time(partial(eb.liang_rule, given, 3.3))
        peer = best_time(partial(np.bincount, given))
        yield Row(f"`liang_rule`, {kind}", ours, "`np.bincount`", peer, target)

    floats = counts.astype(float)
    ours = best_time(lambda: eb.liang_rule(floats, 3.3))
    peer = best_time(lambda: np.bincount(floats.astype(int)))
    yield Row("`liang_rule`, 1e7 floats", ours, "`astype`, `np.bincount`", peer)

    peer = best_time(partial(np.bincount, counts))
    for rule in (eb.unsmoothed_rule, eb.johns_van_ryzin_rule):
        ours = best_time(lambda rule=rule: rule(counts, 3.3)(counts))
        yield Row(f"`{rule.__name__}`, 1e7 counts decided", ours, "`np.bincount`", peer)

    prior = stats.lognorm(0.8)

    def by_quad():
        for x in range(11):
            integrate.quad(lambda t, x=x: stats.poisson.pmf(x, t) * prior.pdf(t), 0, 99)

    def fresh():
        return eb.Model(eb.Poisson(), stats.lognorm(0.8))

    peer = best_time(by_quad)
    for work, call in [
        (
            "`Model.posterior_mean`, 10 counts",
            lambda: fresh().posterior_mean(range(10)),
        ),
        ("`bayes_rule`", lambda: eb.bayes_rule(fresh(), 6)),
        ("`cutoff_regret`", lambda: eb.cutoff_regret(fresh(), 6, range(10))),
        ("`bayes_risk`", lambda: eb.bayes_risk(fresh(), 6)),
    ]:
        yield Row(
            f"{work}, lognormal prior", best_time(call), "11 calls of `quad`", peer
        )

    many = np.tile(counts, 10)
    yield growth(
        "`liang_rule`, 1e7 to 1e8 counts",
        partial(eb.liang_rule, counts, 3.3),
        partial(eb.liang_rule, many, 3.3),
    )
    yield growth(
        "`Model.sample`, 1e6 to 1e7 counts",
        partial(model.sample, 10**6, 0),
        partial(model.sample, 10**7, 0),
    )
