import pickle

import numpy as np
import pytest
from scipy import integrate, stats

from priorly.bayes import GaussianWishart
from priorly.distributions.drawn import Empirical
from priorly.distributions.elliptical import MultivariateT
from priorly.distributions.freezing import freeze, freeze_dirichlet
from priorly.distributions.wishart_entries import inverse_chi, inverse_wishart_entry, wishart_entry
from tests.cases import COVARIANCE, MEAN, SCALE

LEVELS = np.array([1e-5, 0.05, 0.5, 0.9, 1 - 1e-5])


@pytest.mark.parametrize("rho", [-0.9999, -0.4, 0.0, 0.8])
@pytest.mark.parametrize("df", [0.5, 3.3, 40, 1e7])
def test_off_diagonal_entries_match_scipys_matrices(df, rho):
    scale = [[1, rho], [rho, 1]]
    for law, matrices in [
        (wishart_entry(df + 1, rho), stats.wishart(df + 1, scale)),
        (inverse_wishart_entry(df, rho), stats.invwishart(df + 1, scale)),
    ]:
        entries = matrices.rvs(3000, random_state=1)[:, 0, 1]
        assert stats.kstest(entries, law.cdf).pvalue > 1e-3
        assert stats.ks_2samp(entries, law.rvs(3000, random_state=2)).pvalue > 1e-3
        np.testing.assert_allclose(law.cdf(law.ppf(LEVELS)), LEVELS, rtol=1e-5)


@pytest.mark.parametrize("rho", [-0.99, 0.3])
def test_a_wishart_entry_is_a_difference_of_chi_squares(rho):
    def below(second):
        return stats.chi2.cdf((2 * x + (1 - rho) * second) / (1 + rho), 7.5) * stats.chi2.pdf(
            second, 7.5
        )

    for level, x in zip(LEVELS, wishart_entry.ppf(LEVELS, 7.5, rho), strict=True):
        kink = max(0, -2 * x / (1 - rho))
        found = integrate.quad(below, kink, 150, points=[kink + 0.5], epsabs=1e-13)[0]
        assert found == pytest.approx(level, rel=1e-6)


@pytest.mark.parametrize(
    "law",
    [wishart_entry(9, 0.6), inverse_wishart_entry(14, -0.6), inverse_chi(9), inverse_chi(2e5)],
)
def test_moments_match_the_density(law):
    grid = np.linspace(*law.ppf([1e-12, 1 - 1e-12]), 4001)
    density = law.pdf(grid)
    assert integrate.simpson(density * grid, x=grid) == pytest.approx(law.mean(), rel=1e-5)
    variance = integrate.simpson(density * (grid - law.mean()) ** 2, x=grid)
    assert variance == pytest.approx(law.var(), rel=1e-4)


def test_multivariate_t_matches_scipy():
    ours = MultivariateT(MEAN, np.linalg.cholesky(COVARIANCE), 4.5)
    theirs = stats.multivariate_t(MEAN, COVARIANCE, 4.5)
    points = theirs.rvs(2000, random_state=1)
    np.testing.assert_allclose(ours.logpdf(points), theirs.logpdf(points))
    assert ours.entropy() == pytest.approx(theirs.entropy())
    assert ours.cdf([1, -1], random_state=1) == pytest.approx(theirs.cdf([1, -1]), abs=2e-3)
    assert stats.ks_2samp(ours.rvs(2000, 2) @ [1, -1], points @ [1, -1]).pvalue > 1e-3


def test_gaussian_wishart_matches_scipy():
    law = GaussianWishart(MEAN, 0.7, 1.4, SCALE)
    means, precisions = law.rvs(2000, random_state=1)
    wishart = stats.wishart(1.4, SCALE)
    assert stats.ks_2samp(precisions[:, 0, 1], wishart.rvs(2000, 2)[:, 0, 1]).pvalue > 1e-3
    precision = np.linalg.inv(COVARIANCE)
    given = stats.multivariate_normal(MEAN, COVARIANCE / 0.7).logpdf([0, 1])
    assert law.logpdf([0, 1], precision) == pytest.approx(given + wishart.logpdf(precision))
    means, precisions = GaussianWishart(MEAN, 0.7, 5, SCALE).rvs(2000, random_state=1)
    distances = 0.7 * np.einsum("ni,nij,nj->n", means - MEAN, precisions, means - MEAN)
    assert stats.kstest(distances, stats.chi2(2).cdf).pvalue > 1e-3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((MEAN, 0, 3, SCALE), "beta must be above 0"),
        ((MEAN, 1, 1, SCALE), "nu must be above 1"),
        (([0, np.nan], 1, 3, SCALE), "mean must be finite"),
        ((MEAN, 1, 3, np.eye(3)), r"w must have shape \(2, 2\)"),
        ((MEAN, 1, 3, [[1, 2], [2, 1]]), "w must be positive definite"),
        ((MEAN, 1, 3, [[1, 0], [0.5, 1]]), "w must be symmetric"),
    ],
)
def test_gaussian_wishart_refuses_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        GaussianWishart(*arguments)


def test_a_kernel_estimate_keeps_an_edge():
    drawn = Empirical(stats.halfnorm.rvs(size=8000, random_state=1))
    points = np.array([-0.1, 0, 0.1, 1])
    np.testing.assert_allclose(drawn.pdf(points), stats.halfnorm.pdf(points), atol=0.04)
    assert drawn.expect(np.square) == pytest.approx(1, abs=0.05)


def test_quickly_frozen_laws_equal_scipys_and_share_no_random_state():
    ours = [freeze(stats.gamma, shape, scale=2.0) for shape in (3.0, 5.0)]
    ours += [freeze_dirichlet(np.array(alpha)) for alpha in ([1.0, 2, 3], [4.0, 5])]
    theirs = [stats.gamma(3, scale=2), stats.gamma(5, scale=2)]
    theirs += [stats.dirichlet([1, 2, 3]), stats.dirichlet([4, 5])]
    for seed, pair in enumerate(zip(ours, theirs, strict=True)):
        pair[0].random_state, pair[1].random_state = seed, seed
    for mine, scipys in zip(ours, theirs, strict=True):
        assert type(mine) is type(scipys)
        assert vars(mine).keys() == vars(scipys).keys()
        np.testing.assert_array_equal(mine.rvs(3), scipys.rvs(3))
        assert pickle.loads(pickle.dumps(mine)).entropy() == scipys.entropy()
