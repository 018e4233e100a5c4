"""The exact regret, beside simulation and beside itself."""

from functools import partial

import numpy as np
from scipy import stats

import ebutils as eb
from tests.benchmarks.timing import Row, best_time, growth

# Example 2 with theta0 = 1.25: the cells 0, 1, 2, 3 and "4 or more", and the regrets
# of the cutoffs 0, 1, 2 and 3, where 3 stands for every later one too.
N = 10**4
CELLS = np.array([8, 4, 2, 1, 1]) / 16
COSTS = np.array([14, 2, 0, 1]) / 32


def losses(tables):
    crosses = np.array([4, 8, 12]) * (tables[:, 1:4] + 1) >= 5 * (tables[:, :3] + 1)
    return COSTS[np.where(crosses.any(axis=1), crosses.argmax(axis=1), 3)]


def plain_simulation(size):
    return losses(np.random.default_rng(0).multinomial(N, CELLS, size))


def importance_sampling(size):
    """From the best single tilt, in which the cells 2 and 3 are about to cross."""
    tilted, edge = CELLS.copy(), np.array([12, 5]) / 17
    tilted[2:4] = edge * np.exp(edge @ np.log(CELLS[2:4] / edge))
    tilted /= tilted.sum()
    tables = np.random.default_rng(0).multinomial(N, tilted, size)
    return losses(tables) * np.exp(tables @ np.log(CELLS / tilted))


def fresh_regret(theta0, n, family=None, prior=None, **options):
    """A call that builds its own Model, so that nothing is left from the last one."""
    family, prior = family or eb.Poisson(), prior or stats.expon()
    return lambda: eb.exact_regret(eb.Model(family, prior), theta0, n, **options)


def rows():
    call = fresh_regret(1.25, N)
    work, ours, exact = "`exact_regret`, Example 2, n = 1e4", best_time(call), call()
    model = eb.Model(eb.Poisson(), stats.expon())

    # A simulation of this size sees too few errors to estimate its own variance.
    law = eb.cutoff_distribution(model, 1.25, N, range(4))
    tables = (law @ COSTS**2 / exact**2 - 1) / 0.01**2
    peer = best_time(partial(plain_simulation, 10**6)) * tables / 10**6
    note = f"timed on 1e6 tables and scaled to {tables:.1e}"
    yield Row(work, ours, "five-cell simulation to 1%", peer, 500, note)

    pilot = importance_sampling(10**6)
    assert abs(pilot.mean() - exact) < 5 * stats.sem(pilot)
    tables = round(pilot.var() / (0.01 * exact) ** 2)
    peer = best_time(partial(importance_sampling, tables))
    yield Row(work, ours, "importance sampling to 1%", peer, 2, f"{tables:,} tables")

    large, small = (best_time(fresh_regret(1.1, n)) for n in (10**6, N))
    work = "`exact_regret`, Example 2, theta0 = 1.1, n = 1e6"
    yield Row(work, large, "itself at n = 1e4", small, 1 / 30)

    poisson, atoms = eb.Poisson(), eb.Atoms([0.5, 2, 6], [0.5, 0.3, 0.2])
    for name, family, prior, theta0, n, rule in [
        ("Example 2", poisson, stats.expon(), 1.25, N, "unsmoothed"),
        ("Example 2", poisson, stats.expon(), 1.25, N, "johns-van-ryzin"),
        ("Example 1", eb.Geometric(), stats.beta(1, 1.5), 0.62, N, "liang"),
        ("Example 1", eb.Geometric(), stats.beta(1, 1.5), 0.62, N, "unsmoothed"),
        ("Example 1", eb.Geometric(), stats.beta(1, 1.5), 0.62, N, "johns-van-ryzin"),
        ("three atoms", poisson, atoms, 3.3, 50, "liang"),
        ("three atoms", poisson, atoms, 3.3, 10**6, "liang"),
        ("lognormal prior", poisson, stats.lognorm(0.7), 2.1, N, "liang"),
        (
            "negative binomial",
            eb.NegativeBinomial(4),
            stats.beta(3, 4),
            0.6,
            N,
            "liang",
        ),
        ("sparse counts", poisson, stats.gamma(30, scale=3), 90, 700, "liang"),
    ]:
        ours = best_time(fresh_regret(theta0, n, family, prior, rule=rule))
        given = eb.Model(family, prior), theta0, n, rule
        peer = best_time(partial(eb.simulate_regret, *given, 10**5, rng=0))
        work = f"`exact_regret`, {rule}, {name}, n = {n:,}"
        yield Row(work, ours, "`simulate_regret`, 1e5 tables", peer)

    ours = best_time(partial(eb.cutoff_distribution, model, 2.2, N, range(20)))
    peer = best_time(partial(eb.simulate_regret, model, 2.2, N, "liang", 10**5, 0))
    work = "`cutoff_distribution`, every cutoff, n = 1e4"
    yield Row(work, ours, "`simulate_regret`, 1e5 tables", peer)

    for name, theta0, n in [
        ("theta0 = 1.25, n = 1e4 to 1e5", 1.25, N),
        ("theta0 = 1.1, n = 1e6 to 1e7", 1.1, 10**6),
        ("theta0 = 9.25, n = 1e6 to 1e7", 9.25, 10**6),
    ]:
        calls = (fresh_regret(theta0, size, log=True) for size in (n, 10 * n))
        yield growth(f"`exact_regret`, Example 2, {name}", *calls)
