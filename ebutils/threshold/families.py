"""The discrete exponential family, Liang (1.1)."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from ebutils._inputs import (
    MAX_COUNT,
    Floats,
    Ints,
    Number,
    as_counts,
    as_floats,
    as_positive,
    as_real,
    require,
    typed_decimal,
    typed_quotient,
)

# A reader's own family is known only one count after another.
MAX_STEPS = 200_000


class Family:
    """A family of your own: f(x | theta) = h(x) theta**x beta(theta), Liang (1.1).

    Parameters
    ----------
    h0
        The value h(0).
    ratio
        The function x -> h(x) / h(x + 1). Ties are decided exactly when it returns
        an int or a Fraction.
    beta
        The normalising factor, as a function of one theta.
    Q
        The upper end of the range of theta.
    monotone_ratio
        True if `ratio` never changes direction. Cutoffs are then found by bisection,
        however far out; otherwise by trying each count, for up to 200,000 steps.

    Notes
    -----
    Probabilities are computed for counts up to 200,000.

    Examples
    --------
    The logarithmic series, shifted to start at 0, has h(x) = 1 / (x + 1):

    >>> from fractions import Fraction
    >>> logarithmic = eb.Family(
    ...     h0=1,
    ...     ratio=lambda x: Fraction(x + 2, x + 1),
    ...     beta=lambda theta: -theta / np.log1p(-theta),
    ...     Q=1,
    ... )
    >>> logarithmic.pmf([0, 1, 2], 0.5).round(4)
    array([0.7213, 0.1803, 0.0601])
    """

    def __init__(
        self,
        h0: Number,
        ratio: Callable[[int], Number],
        beta: Callable[[float], float],
        Q: float = math.inf,
        *,
        monotone_ratio: bool = False,
    ) -> None:
        if not (callable(ratio) and callable(beta)):
            raise TypeError("ratio and beta must be functions of one number")
        self.Q = Q if as_real(Q, "Q") == math.inf else as_positive(Q, "Q")
        self.monotone_ratio = monotone_ratio
        self._ratio, self._beta = ratio, beta
        self._log_h = np.array([math.log(as_positive(h0, "h0"))])
        theta = min(self.Q, *(float(self.ratio(x)) for x in range(100))) / 2
        total = self.pmf(np.arange(100), theta).sum()
        if abs(total - 1) > 1e-8:
            raise ValueError(
                "h0, ratio and beta must give probabilities that sum to 1, "
                f"but at theta = {theta:g} they sum to {total:.9g}"
            )

    def __repr__(self) -> str:
        return f"Family(Q={self.Q:g})"

    def ratio(self, x: int) -> Fraction:
        """h(x) / h(x + 1), exactly."""
        value = self._ratio(int(x))
        as_positive(value, f"ratio({x})")
        return typed_decimal(value)

    def pmf(self, x: ArrayLike, theta: ArrayLike) -> Floats:
        """f(x | theta), for arrays that broadcast together."""
        theta = as_floats(theta, "theta", nonnegative=True)
        require(theta < self.Q, theta, "theta", f"below Q = {self.Q:g}")
        return np.exp(self.log_pmf(as_counts(x, "x"), theta))

    def log_h(self, x: Ints) -> Floats:
        """log h(x)."""
        known, needed = len(self._log_h), int(np.max(x, initial=0)) + 1
        if needed > MAX_STEPS + 1:
            raise ValueError(f"a family of your own reaches counts up to {MAX_STEPS:,}")
        if needed > known:
            steps = [math.log(self.ratio(y)) for y in range(known - 1, needed - 1)]
            self._log_h = np.append(self._log_h, self._log_h[-1] - np.cumsum(steps))
        return self._log_h[x]

    def log_beta(self, theta: Floats) -> Floats:
        """log beta(theta), and -inf where beta underflows."""
        beta = np.zeros(np.shape(theta))
        inside = (theta > 0) & (theta < self.Q)
        with np.errstate(all="ignore"):
            beta[inside] = [self._beta(value) for value in theta[inside]]
            require(beta >= 0, beta, "beta(theta)", "positive")
            # At theta = 0 all mass is on x = 0, though beta's formula may be 0/0.
            return np.where(theta == 0, -self._log_h[0], np.log(beta))

    def log_pmf(self, x: Ints, theta: Floats) -> Floats:
        """log f(x | theta), with no check of the arguments."""
        return self.log_h(x) + special.xlogy(x, theta) + self.log_beta(theta)

    def log_tail(self, x: Ints, theta: Floats) -> Floats:
        """log P(X >= x | theta), for a column of x and a row of theta."""
        last = int(x.max())
        stop = 2 * last + 100
        log_h, log_beta = self.log_h(np.arange(stop)), self.log_beta(theta)
        tails = np.empty((len(x), len(theta)))
        for column, value in enumerate(theta):
            log_f = log_h + special.xlogy(np.arange(stop), value) + log_beta[column]
            summed = np.logaddexp.accumulate(log_f[::-1])[::-1]
            # Terms that have died out leave only rounding error in 1 - total.
            died_out = log_f[-1] < summed[last] - 40 or value == 0
            rest = 0 if died_out else max(-math.expm1(summed[0]), 0)
            with np.errstate(divide="ignore"):
                tails[:, column] = np.logaddexp(summed[x[:, 0]], np.log(rest))
        return tails

    def draw(self, theta: Floats, rng: np.random.Generator) -> Ints:
        """One count for each theta."""
        log_beta, left = self.log_beta(theta), rng.random(len(theta))
        require(log_beta > -np.inf, theta, "theta", "small enough that beta is not 0.0")
        counts, active, x = np.zeros(len(theta), np.int64), np.arange(len(theta)), 0
        while active.size:
            log_h = self.log_h(np.asarray(x))
            left -= np.exp(log_h + special.xlogy(x, theta[active]) + log_beta[active])
            counts[active] = x
            active, left, x = active[left > 0], left[left > 0], x + 1
        return counts

    def first_reaching(self, theta0: Fraction, start: int, stop: float) -> float:
        """The least x in [start, stop) with ratio(x) >= theta0, or math.inf."""
        if self.monotone_ratio:
            if start < stop and self.ratio(start) >= theta0:
                return start
            return first_true(lambda x: self.ratio(x) >= theta0, start, stop)
        for x in range(start, int(min(stop, start + MAX_STEPS))):
            if self.ratio(x) >= theta0:
                return x
        if stop > start + MAX_STEPS:
            raise ValueError(
                f"the family's ratio stays below theta0 for {MAX_STEPS:,} counts; "
                "if it is monotone, build the family with monotone_ratio=True"
            )
        return math.inf


class Poisson(Family):
    """The sum of `size` Poisson counts with mean theta: h(x) = size**x / x!.

    `size` need not be whole: it is also an exposure that all units share.

    Examples
    --------
    >>> eb.Poisson(size=10).ratio(4)
    Fraction(1, 2)
    """

    Q, monotone_ratio = math.inf, True

    def __init__(self, size: Number = 1) -> None:
        self.size = as_positive(size, "size")
        self.exact_size = typed_quotient(size)

    def __repr__(self) -> str:
        return "Poisson()" if self.size == 1 else f"Poisson(size={self.size:g})"

    def ratio(self, x: int) -> Fraction:
        return (int(x) + 1) / self.exact_size

    def log_h(self, x: Ints) -> Floats:
        return x * math.log(self.size) - special.gammaln(x + 1)

    def log_beta(self, theta: Floats) -> Floats:
        return -self.size * theta

    def log_tail(self, x: Ints, theta: Floats) -> Floats:
        return stats.poisson.logsf(x - 1, self.size * theta)

    def draw(self, theta: Floats, rng: np.random.Generator) -> Ints:
        return draw_poisson(self.size * theta, rng)


class NegativeBinomial(Family):
    """Successes before the r-th failure, each trial succeeding with chance theta.

    Here h(x) = Gamma(x + r) / (Gamma(r) x!) and beta(theta) = (1 - theta)**r.
    SciPy's ``nbinom(r, p)`` has p = 1 - theta.

    Examples
    --------
    >>> eb.NegativeBinomial(2).pmf([0, 1, 2], 0.5)
    array([0.25  , 0.25  , 0.1875])
    """

    Q, monotone_ratio = 1.0, True

    def __init__(self, r: Number) -> None:
        self.r = as_positive(r, "r")
        self.exact_r = typed_quotient(r)

    def __repr__(self) -> str:
        return "Geometric()" if self.r == 1 else f"NegativeBinomial({self.r:g})"

    def ratio(self, x: int) -> Fraction:
        return (int(x) + 1) / (int(x) + self.exact_r)

    def log_h(self, x: Ints) -> Floats:
        return -np.log(x + self.r) - special.betaln(x + 1, self.r)

    def log_beta(self, theta: Floats) -> Floats:
        return special.xlog1py(self.r, -theta)

    def log_tail(self, x: Ints, theta: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            tail = special.betainc(np.maximum(x, 1), self.r, theta)
            return np.where(x == 0, 0.0, np.log(tail))

    def draw(self, theta: Floats, rng: np.random.Generator) -> Ints:
        with np.errstate(divide="ignore"):
            return draw_poisson(rng.gamma(self.r, theta / (1 - theta)), rng)


class Geometric(NegativeBinomial):
    """f(x | theta) = theta**x (1 - theta), the family of Liang's Example 1.

    Examples
    --------
    >>> eb.Geometric().pmf([0, 1, 2], 0.5)
    array([0.5  , 0.25 , 0.125])
    """

    def __init__(self) -> None:
        super().__init__(1)


def draw_poisson(means: Floats, rng: np.random.Generator) -> Ints:
    """Poisson counts, capped at 2**53, which a heavy-tailed prior can exceed."""
    return np.minimum(rng.poisson(np.minimum(means, 2.0 * MAX_COUNT)), MAX_COUNT)


def first_true(test: Callable[[int], bool], start: int, stop: float) -> float:
    """The least x in [start, stop) that passes a test which stays true, or math.inf."""
    low, high = start - 1, start
    while high < stop and not test(high):
        low, high = high, 2 * high - start + 1
    high = int(min(high, stop))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if test(middle) else (middle, high)
    return high if high < stop else math.inf


def as_family(family: Any) -> Family:
    """Check the argument `family`."""
    if not isinstance(family, Family):
        raise TypeError(
            f"family must be a Family, such as eb.Poisson(), not {family!r:.60}"
        )
    return family


def as_threshold(theta0: Number, family: Family) -> Fraction:
    """Check that theta0 is in (0, Q), and return the decimal that was typed."""
    as_positive(theta0, "theta0", below=family.Q)
    return typed_decimal(theta0)
