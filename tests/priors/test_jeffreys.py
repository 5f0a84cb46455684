import numpy as np
import pytest
from scipy import integrate, stats

from priorly import bayes
from priorly.priors import jeffreys
from tests.cases import CASES, COVARIANCE, KERNEL, MEAN
from tests.pymc_points import joint_logp, single_draws

VALUES = np.array([9.1, 10.4, 12.2, 8.7, 10.9, 11.3])
ROWS = np.random.default_rng(0).multivariate_normal(MEAN, COVARIANCE, 9)
COUNTS, EXPOSURE = [3, 0, 4], np.array([1.5, 0.5, 2])
IMPROPER = {
    "poisson": lambda: bayes.poisson(prior=jeffreys()).update_posterior(COUNTS, exposure=EXPOSURE),
    "gaussian mean": lambda: bayes.gaussian(KERNEL, jeffreys("mean")).update_posterior(ROWS),
    "gaussian precision": lambda: bayes.gaussian(KERNEL, jeffreys("sd")).update_posterior(ROWS),
    "gaussian both": lambda: bayes.gaussian(KERNEL, jeffreys()).update_posterior(ROWS),
}


def assert_matches_quadrature(model, name, density, low, high):
    mass, first, second = (
        integrate.quad(lambda x, k=k: x**k * density(x), low, high, epsabs=0)[0] for k in range(3)
    )
    wanted = first / mass, np.sqrt(second / mass - (first / mass) ** 2)
    assert tuple(model.summary(name).iloc[0, :2]) == pytest.approx(wanted)


def test_categories_start_with_half_a_count_each():
    model = bayes.categorical(prior=jeffreys()).update_posterior(["a", "c", "b", "a"])
    np.testing.assert_array_equal(model.conjugate.alpha, [2.5, 1.5, 1.5])


def test_a_rate_against_quadrature():
    def density(rate):
        return stats.poisson.pmf(COUNTS, rate * EXPOSURE).prod() / np.sqrt(rate)

    assert_matches_quadrature(IMPROPER["poisson"](), "rate", density, 0, 30)


@pytest.mark.parametrize("unknown", ["sd", "precision", "covariance"])
def test_an_sd_against_quadrature(unknown):
    model = bayes.gaussian(stats.norm(10, 1), jeffreys(unknown)).update_posterior(VALUES)
    assert_matches_quadrature(
        model, "sd", lambda sd: stats.norm.pdf(VALUES, 10, sd).prod() / sd, 0, np.inf
    )


def test_credible_intervals_are_the_textbook_confidence_intervals():
    known_sd = bayes.gaussian(stats.norm(0, 2), jeffreys("mean")).update_posterior(VALUES)
    z_interval = stats.norm.interval(0.95, VALUES.mean(), 2 / np.sqrt(len(VALUES)))
    assert known_sd.marginal("mean").interval(0.95) == pytest.approx(z_interval)
    both = bayes.gaussian(prior=jeffreys()).update_posterior(VALUES)
    t_interval = stats.ttest_1samp(VALUES, 0).confidence_interval()
    assert both.marginal("mean").interval(0.95) == pytest.approx(tuple(t_interval))


def test_a_precision_matrix_is_wishart_in_the_scatter_about_the_known_mean():
    posterior = IMPROPER["gaussian precision"]().conjugate
    assert posterior.df == len(ROWS)
    np.testing.assert_allclose(np.linalg.inv(posterior.scale), (ROWS - MEAN).T @ (ROWS - MEAN))


@pytest.mark.parametrize("name", IMPROPER)
def test_pymc_and_arviz_hold_the_improper_prior(name):
    model = IMPROPER[name]()
    draws = single_draws(model)
    posterior = np.array([CASES[name].log_density(model.conjugate, draw) for draw in draws])
    assert np.ptp(joint_logp(model.to_pymc(), draws) - posterior) < 1e-7
    idata = model.to_arviz(3, 1, random_seed=5)
    joint = idata["log_likelihood"]["y"].values.sum(axis=-1)
    joint += sum(term.values for term in idata["log_prior"].data_vars.values())
    assert np.ptp(joint - posterior) < 1e-7
    with pytest.raises(ValueError, match="improper"):
        model.log_evidence  # noqa: B018


@pytest.mark.parametrize("unknown", ["mean", "sd"])
def test_there_is_no_posterior_before_the_rows(unknown):
    with pytest.raises(ValueError, match="posterior is improper"):
        bayes.gaussian(KERNEL, jeffreys(unknown)).summary()


def test_verify_agrees_under_an_improper_prior():
    assert IMPROPER["poisson"]().verify(random_seed=1, progressbar=False).status == "agrees"


def test_an_unknown_that_no_model_has():
    with pytest.raises(ValueError, match="unknown cannot be 'variance'"):
        jeffreys("variance")
