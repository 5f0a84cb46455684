"""Every pair of conjugate-models 0.14 gives our posterior, or a sum by hand sides with ours."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.pairs import OUR_GAMMA, PAIRS

DIFFERENT = ["hypergeometric_beta_binomial", "von_mises_known_concentration", "exponential_gamma"]


def rows_of(name):
    return PAIRS[name].rows(14, np.random.default_rng(1))


@pytest.mark.parametrize("name", [name for name in PAIRS if name not in DIFFERENT])
def test_the_posteriors_are_equal(name):
    assert_allclose(PAIRS[name].ours(rows_of(name)), PAIRS[name].theirs(rows_of(name)))


def test_a_mean_angle_matches_quadrature():
    rows, grid = rows_of(name := DIFFERENT[1]), np.linspace(-np.pi, np.pi, 500, endpoint=False)
    product = stats.vonmises.pdf(grid, 1.5, 0.2) * stats.vonmises.pdf(rows[:, None], 2, grid).prod(
        0
    )
    wanted = product / product.mean() / (2 * np.pi)
    assert_allclose(stats.vonmises.pdf(grid, *PAIRS[name].ours(rows)), wanted, atol=1e-12)


def test_a_population_count_matches_enumeration():
    rows, size = rows_of(name := DIFFERENT[0]), 10**7
    counts, found = np.arange(1000, size, 50_000), rows.sum()
    logs = stats.betabinom.logpmf(counts, size, 2, 3) + stats.hypergeom.logpmf(
        found, size, counts, 70
    )
    ours = stats.betabinom.logpmf(counts - found, *PAIRS[name].ours(rows))
    assert_allclose(np.diff(ours), np.diff(logs), atol=1e-5)


def test_an_exponential_rate_matches_quadrature():
    rows, rates = rows_of(name := DIFFERENT[2]), np.linspace(0.001, 4, 4000)
    product = OUR_GAMMA.pdf(rates) * stats.expon.pdf(rows[:, None], scale=1 / rates).prod(axis=0)
    shape, rate = PAIRS[name].ours(rows)
    assert_allclose(stats.gamma.pdf(rates, shape, scale=1 / rate), product / product.sum() / 0.001)
