"""Priors for theta: point masses, or any frozen SciPy distribution."""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ebutils._display import table
from ebutils._inputs import Floats, as_column, as_floats, same_length, typed_quotient

MAX_ATOMS = 100_000


class Atoms:
    """A prior with finitely many values.

    Parameters
    ----------
    points
        Values of theta, 0 included. They are sorted, and repeats are merged.
    masses
        Their probabilities, which must sum to 1. A point with no mass is left out.

    Examples
    --------
    >>> eb.Atoms([4, 1], [0.3, 0.7])
    Atoms
      point  mass
          1   0.7
          4   0.3
    """

    def __init__(self, points: ArrayLike, masses: ArrayLike) -> None:
        points = as_floats(as_column(points, "points"), "points", nonnegative=True)
        masses = as_floats(as_column(masses, "masses"), "masses", nonnegative=True)
        same_length(points=points, masses=masses)
        if abs(masses.sum() - 1) > 1e-6:
            raise ValueError(f"masses must sum to 1, but they sum to {masses.sum():g}")
        self.points, index = np.unique(points[masses > 0], return_inverse=True)
        self.masses = np.bincount(index, masses[masses > 0]) / masses.sum()

    def __repr__(self) -> str:
        return table("Atoms", {"point": self.points, "mass": self.masses})

    def mean(self) -> float:
        """The prior mean."""
        return float(self.points @ self.masses)

    def support(self) -> tuple[float, float]:
        """The least and the greatest point."""
        return float(self.points[0]), float(self.points[-1])

    def rvs(self, size: int, random_state: Any = None) -> Floats:
        """Draw values of theta, with SciPy's argument names."""
        rng = np.random.default_rng(random_state)
        return rng.choice(self.points, size, p=self.masses)


def as_prior(prior: Any, Q: float) -> Any:
    """Atoms or a continuous frozen distribution on [0, Q), with a finite mean."""
    # A fitted prior holds one of the two.
    prior = getattr(prior, "distribution", prior)
    if isinstance(prior, stats.rv_continuous | stats.rv_discrete) and not prior.numargs:
        prior = prior.freeze()
    kind = getattr(prior, "dist", prior)
    if not isinstance(prior, Atoms) and not hasattr(prior, "dist"):
        raise TypeError(
            "prior must be eb.Atoms, a fitted prior or a frozen SciPy distribution "
            f"such as stats.gamma(2), not {type(prior).__name__}"
        )
    low, high = prior.support()
    if np.ndim(low) or math.isnan(low):
        raise ValueError("prior must be one distribution, with valid parameters")
    continuous = isinstance(kind, stats.rv_continuous)
    if low < 0 or high > Q or (high == Q < math.inf and not continuous):
        raise ValueError(
            f"prior must lie in [0, {Q:g}), the family's range, "
            f"but it reaches from {low:g} to {high:g}"
        )
    with np.errstate(all="ignore"):
        if high == math.inf and not 0 <= prior.mean() < math.inf:
            raise ValueError("prior must have a finite mean")
    return _list_atoms(prior) if isinstance(kind, stats.rv_discrete) else prior


def _list_atoms(prior: Any) -> Atoms:
    low, high = prior.support()
    if hasattr(prior.dist, "xk"):
        return Atoms(prior.dist.xk + (low - prior.dist.xk[0]), prior.dist.pk)
    points = low + np.arange(min(high - low + 1, MAX_ATOMS))
    masses = prior.pmf(points)
    if points[-1] < high and (masses[-1] > 0 or masses.sum() < 0.5):
        raise ValueError(f"a discrete prior must end within {MAX_ATOMS:,} points")
    return Atoms(points, masses)


def _parameters(prior: Any) -> dict[str, Fraction]:
    names = [*(prior.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = {"loc": 0, "scale": 1} | dict(zip(names, prior.args, strict=False))
    return {name: typed_quotient(value) for name, value in (given | prior.kwds).items()}


def _name(prior: Any) -> str | None:
    return None if isinstance(prior, Atoms) else prior.dist.name


def gamma_parameters(prior: Any) -> tuple[Fraction, Fraction] | None:
    """The shape and rate of a gamma prior, and None for any other."""
    if _name(prior) not in ("gamma", "erlang", "expon"):
        return None
    given = _parameters(prior)
    shape, rate = given.get("a", Fraction(1)), 1 / given["scale"]
    return (shape, rate) if given["loc"] == 0 else None


def beta_parameters(prior: Any) -> tuple[Fraction, Fraction] | None:
    """The two shapes of a beta prior on (0, 1), and None for any other."""
    if _name(prior) not in ("beta", "uniform") or prior.support() != (0, 1):
        return None
    given = _parameters(prior)
    return given.get("a", Fraction(1)), given.get("b", Fraction(1))
