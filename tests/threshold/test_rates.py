"""The rate constants, against their definitions and a general-purpose optimiser."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import ebutils as eb
from tests.threshold.models import EXAMPLE_1, EXAMPLE_2, LOGARITHMIC, TWO_ATOMS

OTHERS = [
    (EXAMPLE_2, 0.2),
    (EXAMPLE_2, 0.5),
    (EXAMPLE_2, 2.0),
    (EXAMPLE_2, 1.45),
    (eb.Model(eb.Poisson(size=3), stats.lognorm(0.6)), 1.4),
    (eb.Model(eb.NegativeBinomial(2.5), stats.beta(2, 3)), 0.5),
    (eb.Model(LOGARITHMIC, eb.Atoms([0.2, 0.8], [0.5, 0.5])), 0.72),
]


@pytest.mark.parametrize(
    ("model", "theta0", "expected"),
    [
        (EXAMPLE_2, 1.25, (1.914828431e-05, 2.703287197e-05, 6.61754126e-4)),
        (EXAMPLE_2, 1.1, (5.040322581e-05, 3.251821020e-05, 3.86095105e-4)),
        (EXAMPLE_2, 1.5, (3.699100379e-06, 1.614152893e-05, 9.61494405e-4)),
        (EXAMPLE_2, 4.25, (2.479312035e-14, 6.790133972e-10, 1.04952587e-06)),
        (EXAMPLE_1, 0.3, (1.068376068e-4, 8.218277449e-05, 1.79596388e-3)),
        (EXAMPLE_1, 0.55, (1.645819618e-07, 1.061819108e-07, 8.79023765e-06)),
        (TWO_ATOMS, 2.0, (1.916879154e-05, 3.336258453e-05, 5.16057998e-4)),
    ],
)
def test_reference_values(model, theta0, expected):
    c = eb.rate_constants(model, theta0)
    np.testing.assert_allclose((c.printed, c.hoeffding, c.exact), expected, rtol=1e-8)


def cells(model, theta0):
    """f on 0, ..., M + 1 and "more", and a row of h(y) g(y+1) - theta0 h(y+1) g(y)."""
    m, M = model.crossing(theta0)
    x = np.arange(M + 2)
    h = np.exp(model.family.log_h(x))
    rows = np.zeros((M + 1, M + 3))
    rows[x[:-1], x[:-1]], rows[x[:-1], x[1:]] = -theta0 * h[1:], h[:-1]
    return m, np.append(model.marginal(x), model.tail(M + 2)), rows


def least_divergence(f, rows):
    """min KL(g, f) subject to rows @ g <= 0, through its dual."""
    rows = rows / np.sqrt(rows**2 @ f)[:, None]

    def log_mgf(tilts):
        logs = np.log(f) - tilts @ rows
        return special.logsumexp(logs), -rows @ special.softmax(logs)

    return -optimize.minimize(
        log_mgf,
        np.zeros(len(rows)),
        jac=True,
        bounds=[(0, None)] * len(rows),
        options={"ftol": 0, "gtol": 1e-12},
    ).fun


@pytest.mark.parametrize(("model", "theta0"), OTHERS)
def test_constants_match_their_definitions(model, theta0):
    m, f, rows = cells(model, theta0)
    used = rows[[*range(m + 1), -1]]
    t, a3 = used @ f, np.ptp(used, axis=1)
    cramer = [least_divergence(f, -rows[[y]]) for y in range(m + 1)]
    cramer, sanov = min(cramer, default=math.inf), least_divergence(f, rows)

    c = eb.rate_constants(model, theta0)
    np.testing.assert_allclose(
        [c.printed, c.hoeffding, c.cramer, c.sanov, c.exact],
        [min(t**2 / a3) / 2, min(t**2 / a3**2) / 2, cramer, sanov, min(cramer, sanov)],
        rtol=1e-7,
    )


def test_sanov_can_exceed_the_rate_of_two_cells():
    _, f, rows = cells(EXAMPLE_2, 1.5)
    assert eb.rate_constants(EXAMPLE_2, 1.5).sanov > 1.1 * least_divergence(
        f, rows[[-1]]
    )


@given(st.floats(0.5, 20), st.floats(0.2, 5), st.floats(0.05, 12))
def test_the_true_rate_is_at_least_four_times_the_corrected_one(shape, rate, theta0):
    # (2.17) halves t to make room for delta_n, which costs a factor of 4.
    model = eb.Model(eb.Poisson(), stats.gamma(shape, scale=1 / rate))
    c = eb.rate_constants(model, theta0)
    assert c.exact >= 4 * c.hoeffding * (1 - 1e-6) - 1e-30


def test_rescaling_h_changes_only_the_printed_constant():
    scaled = eb.Family(1e-200, lambda x: x + 1, lambda t: 1e200 * np.exp(-t))
    c = eb.rate_constants(TWO_ATOMS, 2)
    other = eb.rate_constants(eb.Model(scaled, TWO_ATOMS.prior), 2)
    np.testing.assert_allclose(
        [other.printed * 1e200, other.hoeffding, other.exact],
        [c.printed, c.hoeffding, c.exact],
        rtol=1e-9,
    )


def test_a_far_cutoff_keeps_its_digits():
    # h is below 1e-370 here. So near a crossing, the normal approximation is sharp.
    c = eb.rate_constants(EXAMPLE_2, 100.001)
    normal = (0.001 / 100) ** 2 / (2 * (2.0**200 + 2.0**201))
    assert c.exact == pytest.approx(normal, rel=1e-4, abs=0)
    assert c.printed == 0 < c.hoeffding < c.exact


def test_a_posterior_mean_that_underflows():
    model = eb.Model(eb.Poisson(), eb.Atoms([0, 1000], [0.5, 0.5]))
    # The cheapest way to "high" at 0 is to see no zero at all.
    assert eb.rate_constants(model, 0.1).cramer == pytest.approx(math.log(2))


@pytest.mark.parametrize(
    ("points", "theta0", "expected"),
    [
        ([1, 3], 3, (0, 0, 0)),
        ([1, 3], 9, (0, 0, 0)),
        ([2, 2], 2, (math.inf,) * 3),
        ([0, 0], 1, (0, 0, math.inf)),
    ],
)
def test_no_assumption_b_and_no_possible_error(points, theta0, expected):
    c = eb.rate_constants(eb.Model(eb.Poisson(), eb.Atoms(points, [0.5, 0.5])), theta0)
    assert (c.printed, c.hoeffding, c.exact) == expected


@pytest.mark.parametrize("theta0", [0, -1, math.nan, math.inf, 1e9, "1"])
def test_wrong_threshold(theta0):
    with pytest.raises((ValueError, TypeError), match="theta0"):
        eb.rate_constants(EXAMPLE_2, theta0)
