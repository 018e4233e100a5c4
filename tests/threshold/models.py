"""The models and the family that several test files share."""

from fractions import Fraction

import numpy as np
from scipy import stats

import ebutils as eb

EXAMPLE_1 = eb.Model(eb.Geometric(), stats.beta(1, 2))
EXAMPLE_2 = eb.Model(eb.Poisson(), stats.expon())
TWO_ATOMS = eb.Model(eb.Poisson(), eb.Atoms([1, 4], [0.7, 0.3]))
LOGARITHMIC = eb.Family(
    1, lambda x: Fraction(x + 2, x + 1), lambda t: -t / np.log1p(-t), Q=1
)
