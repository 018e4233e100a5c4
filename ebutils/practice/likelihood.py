"""The Poisson likelihood of units with exposures, accurate for huge counts too."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from ebutils._inputs import Floats


class Units(NamedTuple):
    """The distinct pairs of count and exposure (> 0), and how often each occurs."""

    counts: Floats
    exposure: Floats
    times: Floats

    def take(self, rows: Any) -> "Units":
        return Units(*(column[rows] for column in self))

    def pooled_rate(self) -> float:
        return float(self.times @ self.counts / (self.times @ self.exposure))

    def likelihoods(self, theta: Floats) -> Floats:
        """A row for each theta and a column for each unit, scaled to peak at 1."""
        logs = log_relative(self.counts, self.exposure, theta[:, None])
        # The floor avoids subnormal numbers, on which arithmetic is slow.
        return np.exp(np.maximum(logs, -200, out=logs), out=logs)

    def log_likelihood(self, log_relatives: Floats) -> float:
        """The total, from each unit's share on the scale of `log_relative`."""
        return float(self.times @ (log_relatives + log_greatest(self.counts)))


def log_relative(counts: Any, exposure: Any, theta: Any) -> Floats:
    """The log-likelihood of theta, less its greatest value, at counts / exposure."""
    # x log(mean) - mean would be a difference of two huge numbers.
    seen = np.sign(counts)
    scale = counts + (1 - seen)
    ratio = exposure / scale * theta
    with np.errstate(divide="ignore"):
        result = np.log(ratio + (1 - seen))
    result *= counts
    ratio -= seen
    ratio *= scale
    result -= ratio
    return result


def log_greatest(counts: Floats) -> Floats:
    """log P(X = x) when the mean is x: what `log_relative` leaves out."""
    x = np.maximum(counts, 1)
    stirling = -np.log(2 * np.pi * x) / 2 - 1 / (12 * x) + 1 / (360 * x**3)
    direct = special.xlogy(counts, counts) - counts - special.gammaln(counts + 1)
    return np.where(counts > 200, stirling, direct)
