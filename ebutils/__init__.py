"""The helper package of the book Empirical Bayes, Derived and Checked.

`threshold`, `dirichlet` and `practice` serve the book's three parts. The first two
do not import each other, and neither imports the third.
"""

from ebutils import datasets as datasets
from ebutils import plotting as plotting
from ebutils.threshold.families import Family as Family
from ebutils.threshold.families import Geometric as Geometric
from ebutils.threshold.families import NegativeBinomial as NegativeBinomial
from ebutils.threshold.families import Poisson as Poisson
from ebutils.threshold.model import Model as Model
from ebutils.threshold.priors import Atoms as Atoms
from ebutils.threshold.risk import bayes_risk as bayes_risk
from ebutils.threshold.risk import cutoff_regret as cutoff_regret
from ebutils.threshold.rules import CutoffRule as CutoffRule
from ebutils.threshold.rules import RatioRule as RatioRule
from ebutils.threshold.rules import bayes_rule as bayes_rule
from ebutils.threshold.rules import johns_van_ryzin_rule as johns_van_ryzin_rule
from ebutils.threshold.rules import liang_rule as liang_rule
from ebutils.threshold.rules import unsmoothed_rule as unsmoothed_rule
from ebutils.dirichlet.process import DirichletProcess as DirichletProcess
from ebutils.dirichlet.simulation import WeightRegret as WeightRegret
from ebutils.dirichlet.simulation import simulate_weight_regret as simulate_weight_regret
from ebutils.dirichlet.zehnwirth import ZehnwirthEstimate as ZehnwirthEstimate
from ebutils.dirichlet.zehnwirth import zehnwirth as zehnwirth
from ebutils.dirichlet.credibility import Credibility as Credibility
from ebutils.dirichlet.credibility import credibility as credibility
from ebutils.practice.distribution import Collective as Collective
from ebutils.practice.distribution import CredibleDistribution as CredibleDistribution
from ebutils.practice.distribution import credible_distribution as credible_distribution
from ebutils.threshold.rates import RateConstants as RateConstants
from ebutils.threshold.rates import rate_constants as rate_constants
from ebutils.threshold.pointwise import error_probability as error_probability
from ebutils.threshold.simulation import SimulatedRegret as SimulatedRegret
from ebutils.threshold.simulation import simulate_regret as simulate_regret
from ebutils.threshold.exact import cutoff_distribution as cutoff_distribution
from ebutils.threshold.exact import exact_regret as exact_regret
