"""The risk (1.3) of rules that do not depend on past data."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import integrate

from ebutils._inputs import MAX_COUNT, Floats, Number, as_counts, as_numbers
from ebutils.threshold.model import Model
from ebutils.threshold.priors import Atoms
from ebutils.threshold.rules import bayes_rule

# This near the Bayes cutoff, a sum of positive terms keeps tiny regrets accurate.
NEAR = 1000


def tail_gain(model: Model, theta0: float, cutoff: ArrayLike) -> Floats:
    """The sum of [phi(x) - theta0] f(x) over x >= cutoff, which may be infinite."""
    finite = np.asarray(cutoff, dtype=float) <= MAX_COUNT
    x = np.where(finite, cutoff, 0).astype(np.int64)
    if isinstance(prior := model.prior, Atoms):
        # Atom by atom, so that one at theta0 adds exactly nothing.
        tails = np.exp(model.family.log_tail(x.reshape(-1, 1), prior.points))
        gain = (tails @ (prior.masses * (prior.points - theta0))).reshape(x.shape)
    else:
        gain = model.tail_mean(x) - theta0 * model.tail(x)
    return np.where(finite, gain, 0.0)


def bayes_risk(model: Model, theta0: Number) -> float:
    """r(G), the risk (1.3) of the Bayes rule, to an absolute 1e-10 of the prior mean.

    Examples
    --------
    >>> round(eb.bayes_risk(eb.Model(eb.Poisson(), stats.expon()), 1.25), 6)
    0.099005
    """
    rule, prior = bayes_rule(model, theta0), model.prior
    if isinstance(prior, Atoms):
        always_low = prior.masses @ np.maximum(prior.points - rule.theta0, 0)
    else:
        always_low = integrate.quad(
            lambda tail: prior.isf(tail) - rule.theta0,
            0,
            prior.sf(rule.theta0),
            epsabs=1e-11 * prior.mean(),
            epsrel=1e-11,
            limit=200,
        )[0]
    return max(float(always_low - tail_gain(model, rule.theta0, rule.cutoff)), 0.0)


def cutoff_regret(model: Model, theta0: Number, cutoff: ArrayLike) -> Floats:
    """How far the risk of "high when x >= cutoff" exceeds the Bayes risk.

    `cutoff` may be an array, and ``math.inf`` stands for "always low".

    Examples
    --------
    >>> model = eb.Model(eb.Poisson(), stats.expon())
    >>> eb.cutoff_regret(model, 1.25, [0, 1, 2, 3, np.inf])
    array([0.4375 , 0.0625 , 0.     , 0.03125, 0.1875 ])
    """
    best, theta0 = bayes_rule(model, theta0).cutoff, float(theta0)
    given = as_numbers(cutoff, "cutoff").astype(float)
    as_counts(np.where(given == math.inf, 0, given), "cutoff")
    regret = np.zeros(given.shape)
    near = np.abs(given - best) <= NEAR if best < MAX_COUNT else given < 0
    if not near.all():
        gains = tail_gain(model, theta0, np.append(given[~near], float(best)))
        regret[~near] = np.maximum(gains[-1] - gains[:-1], 0)
    if near.any():
        low, high = (
            int(given[near].min(initial=best)),
            int(given[near].max(initial=best)),
        )
        x = np.arange(low, high)
        cost = np.abs(model.posterior_mean(x) - theta0) * model.marginal(x)
        cost[(x == best) & (model.crossing(theta0)[1] > best)] = 0  # an exact tie
        below, above = np.split(cost, [int(best) - low])
        sums = np.concatenate([np.cumsum(below[::-1])[::-1], [0], np.cumsum(above)])
        regret[near] = sums[given[near].astype(np.int64) - low]
    return regret[()]
