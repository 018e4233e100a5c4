"""Closed forms for the two conjugate pairs, which cover both of Liang's examples."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special, stats

from ebutils._inputs import Floats, Ints
from ebutils.threshold.families import Family, NegativeBinomial, Poisson
from ebutils.threshold.mixing import mix
from ebutils.threshold.priors import beta_parameters, gamma_parameters


def gamma_posterior_mean(x: Any, exposure: Any, shape: Any, rate: Any) -> Any:
    """The posterior mean of a Poisson rate; exact when given fractions."""
    return (x + shape) / (exposure + rate)


def gamma_log_marginal(x: Ints, exposure: Any, shape: float, rate: float) -> Floats:
    """log f(x) for a Poisson count with a gamma rate: a negative binomial."""
    return (
        -np.log(x + shape)
        - special.betaln(x + 1, shape)
        - shape * np.log1p(exposure / rate)
        + special.xlogy(x, exposure / (exposure + rate))
    )


@dataclass(frozen=True)
class PoissonGamma:
    family: Poisson
    shape: Fraction
    rate: Fraction

    def exact_mean(self, x: int) -> Fraction:
        return gamma_posterior_mean(x, self.family.exact_size, self.shape, self.rate)

    def at(self, x: Ints) -> tuple[Floats, Floats]:
        given = self.family.size, float(self.shape), float(self.rate)
        return gamma_log_marginal(x, *given), gamma_posterior_mean(x, *given)

    def beyond(self, x: Ints) -> tuple[Floats, Floats]:
        shape, rate = float(self.shape), float(self.rate)
        chance = self.family.size / (self.family.size + rate)
        # theta times a gamma density is the next gamma density, times the mean.
        tail, next_tail = (
            np.where(x == 0, 1.0, special.betainc(np.maximum(x, 1), a, chance))
            for a in (shape, shape + 1)
        )
        return tail, next_tail * shape / rate


@dataclass(frozen=True)
class NegativeBinomialBeta:
    family: NegativeBinomial
    prior: Any
    a: Fraction
    b: Fraction

    def exact_mean(self, x: int) -> Fraction:
        return (x + self.a) / (x + self.a + self.b + self.family.exact_r)

    def at(self, x: Ints) -> tuple[Floats, Floats]:
        a, b, r = float(self.a), float(self.b), self.family.r
        log_integral = special.betaln(x + a, b + r) - special.betaln(a, b)
        return self.family.log_h(x) + log_integral, (x + a) / (x + a + b + r)

    def beyond(self, x: Ints) -> tuple[Floats, Floats]:
        a, b, r = float(self.a), float(self.b), self.family.r
        if r == 1:
            log_tail = special.betaln(x + a, b) - special.betaln(a, b)
            mean = (x + a) / (x + a + b)
        else:
            # Where the tail comes from theta too near 1 for a float, use 1 - theta.
            far = (x > 1000) | (b + r < 1)
            log_tail, mean = np.empty((2, len(x)))
            log_tail[~far], mean[~far] = mix(self.prior, self.family.log_tail, x[~far])
            log_tail[far], gap = mix(self._mirror, self._mirrored_log_tail, x[far])
            mean[far] = 1 - gap
        return np.exp(log_tail), np.exp(log_tail) * mean

    @cached_property
    def _mirror(self) -> Any:
        return stats.beta(float(self.b), float(self.a))

    def _mirrored_log_tail(self, x: Ints, gap: Floats) -> Floats:
        tail = special.betaincc(self.family.r, np.maximum(x, 1), gap)
        return np.where(x == 0, 0.0, np.log(tail))


def closed_form(
    family: Family, prior: Any
) -> PoissonGamma | NegativeBinomialBeta | None:
    """The closed forms for this pair, if it is conjugate."""
    if isinstance(family, Poisson) and (gamma := gamma_parameters(prior)):
        return PoissonGamma(family, *gamma)
    if isinstance(family, NegativeBinomial) and (beta := beta_parameters(prior)):
        return NegativeBinomialBeta(family, prior, *beta)
    return None
