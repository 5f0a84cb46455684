"""What the conformance suite cannot know of the families that are seen through a transform."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import priorly
from priorly import bayes, diagnostics, priors
from priorly.distributions.beta_negative_binomial import beta_negative_binomial
from tests.cases import BETA, CASES, GAMMA

SIZES, COUNTS = np.array([0.7, 1.9, 1.1, 3.2, 0.6]), np.array([3, 1, 6, 2, 1])
# By constructor: the law of a row given the unknown, and that unknown's name.
LAWS = {
    "exponential": (lambda x: stats.expon(scale=1 / x), "rate"),
    "gamma": (lambda x: stats.gamma(2.4, scale=1 / x), "rate"),
    "inverse_gamma": (lambda x: stats.invgamma(3.2, scale=x), "scale"),
    "weibull": (lambda x: stats.weibull_min(1.7, scale=x ** (-1 / 1.7)), "rate"),
    "pareto": (lambda x: stats.pareto(x, scale=0.5), "shape"),
    "geometric": (stats.geom, "p"),
    "negative_binomial": (lambda x: stats.nbinom(2.6, x), "p"),
}


def fitted_and_by_hand(name, prior):
    """The model, a grid of the unknown, and prior × likelihood on it."""
    law, unknown = LAWS[name]
    rows = COUNTS if unknown == "p" else SIZES
    model = getattr(bayes, name)(law(0.5), prior, progressbar=False).update_posterior(rows)
    grid = np.linspace(1e-9, 1 - 1e-9 if unknown == "p" else 20, 20_001)
    density = law(grid).pmf if unknown == "p" else law(grid).pdf
    return model, grid, prior.pdf(grid) * density(rows[:, None]).prod(axis=0)


@pytest.mark.parametrize("name", LAWS)
def test_posterior_evidence_and_predictive_match_quadrature(name):
    law, unknown = LAWS[name]
    model, grid, product = fitted_and_by_hand(name, BETA if unknown == "p" else GAMMA)
    evidence = integrate.simpson(product, x=grid)
    assert model.log_evidence == pytest.approx(np.log(evidence), abs=1e-7)
    assert_allclose(model.marginal(unknown).pdf(grid), product / evidence, atol=1e-6)
    tail = integrate.simpson(law(grid).sf(4) * product, x=grid) / evidence
    assert model.predictive.sf(4) == pytest.approx(tail, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "prior"), [("weibull", stats.lognorm(0.5)), ("geometric", stats.triang(0.485))]
)
def test_a_prior_that_is_not_conjugate_matches_quadrature(name, prior, tmp_path):
    law, unknown = LAWS[name]
    model, grid, product = fitted_and_by_hand(name, prior)
    evidence = integrate.simpson(product, x=grid)
    assert model.log_evidence == pytest.approx(np.log(evidence), abs=1e-4)
    mean = integrate.simpson(grid * product, x=grid) / evidence
    assert model.marginal(unknown).mean() == pytest.approx(mean, rel=0.03)
    tail = integrate.simpson(law(grid).sf(2) * product, x=grid) / evidence
    assert model.predictive.sf(2) == pytest.approx(tail, rel=0.05)
    assert model.verify(1, progressbar=False)
    assert model.plot("predictive").lines
    model.save(tmp_path / "model.npz")
    assert priorly.load(tmp_path / "model.npz").summary().equals(model.summary())


@pytest.mark.parametrize("name", LAWS)
def test_a_mixture_has_the_evidence_of_its_parts(name):
    parts = [BETA, stats.beta(1, 4)] if LAWS[name][1] == "p" else [GAMMA, stats.gamma(1)]
    each = [fitted_and_by_hand(name, part)[0] for part in parts]
    mixed = each[0].with_prior(priors.mixture(parts, [0.3, 0.7]))
    evidences = np.exp([model.log_evidence for model in each])
    assert mixed.log_evidence == pytest.approx(np.log(evidences @ [0.3, 0.7]))
    assert each[0].with_prior(priors.robustify(parts[0])).predictive.cdf(4) < 1


@pytest.mark.parametrize(
    "prior",
    ["reference", stats.gamma(2), stats.invgamma(2), {"mean": stats.laplace()}],
    ids=range(4),
)
def test_a_lognormal_is_the_gaussian_of_its_logs(prior):
    options = {"prior": prior, "progressbar": False}
    kernel = None if prior == "reference" else stats.lognorm(0.6, scale=2)
    own_prior = {"mu": prior["mean"]} if isinstance(prior, dict) else prior
    model = bayes.lognormal(kernel, own_prior, progressbar=False).update_posterior(SIZES)
    of_logs = bayes.gaussian(stats.norm(np.log(2), 0.6), **options).update_posterior(np.log(SIZES))
    for name, of_logs_name in {"mu": "mean", "sigma": "sd", "precision": "precision"}.items():
        if of_logs_name in of_logs.belief.axes.dims:
            tolerance = 0.04 if isinstance(prior, dict) else 0
            assert_allclose(model.summary(name), of_logs.summary(of_logs_name), atol=tolerance)
    assert model.predictive.pdf(3) == pytest.approx(of_logs.predictive.pdf(np.log(3)) / 3, rel=0.05)
    if prior != "reference":
        assert model.log_evidence == pytest.approx(of_logs.log_evidence - np.log(SIZES).sum())


def test_a_lognormal_kernel_alone_fixes_the_sd():
    mean = bayes.lognormal(stats.lognorm(0.1)).update_posterior(1e6 * SIZES).marginal("mu")
    assert (mean.mean(), mean.std()) == pytest.approx((np.log(1e6 * SIZES).mean(), 0.1 / 5**0.5))


def test_a_weibull_takes_a_prior_for_its_scale(tmp_path):
    prior, scales = stats.lognorm(0.5, scale=2), np.linspace(0.01, 20, 4001)
    model = bayes.weibull(stats.weibull_min(1.7), {"scale": prior}, progressbar=False)
    product = prior.pdf(scales) * stats.weibull_min.pdf(SIZES[:, None], 1.7, scale=scales).prod(0)
    evidence = integrate.simpson(product, x=scales)
    assert model.update_posterior(SIZES).log_evidence == pytest.approx(np.log(evidence), abs=1e-4)
    assert model.marginal("scale").mean() == pytest.approx(product @ scales / product.sum(), 0.02)
    model.save(tmp_path / "model.npz")
    assert priorly.load(tmp_path / "model.npz").log_evidence == model.log_evidence


def test_inverse_priors_come_back_in_their_own_type():
    model = bayes.gaussian(stats.norm(1, 9), stats.invgamma(3, scale=2)).update_posterior(SIZES)
    wanted = stats.invgamma(3 + 5 / 2, scale=2 + ((SIZES - 1) ** 2).sum() / 2)
    assert model.conjugate.interval(0.9) == pytest.approx(wanted.interval(0.9))
    lives = bayes.weibull(stats.weibull_min(2), stats.invgamma(3, scale=2)).update_posterior(SIZES)
    wanted = stats.invgamma(3 + 5, scale=2 + (SIZES**2).sum())
    assert lives.marginal("scale").interval(0.9) == pytest.approx(np.sqrt(wanted.interval(0.9)))


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_default_prior_suits_any_unit(unit):
    for make in (bayes.exponential, bayes.lognormal, lambda: bayes.weibull(stats.weibull_min(3))):
        plain, scaled = (make().update_posterior(SIZES * u).predictive for u in (1, unit))
        assert scaled.ppf(0.9) == pytest.approx(unit * plain.ppf(0.9))


def test_waits_of_zero_count_as_events():
    model = bayes.exponential(prior=GAMMA).update_posterior([0, 0])
    assert model.log_evidence == pytest.approx(np.log(GAMMA.moment(2)))
    assert model.verify(1, progressbar=False)
    with pytest.raises(ValueError, match="improper"):
        bayes.exponential().update_posterior([0, 0]).summary()


@pytest.mark.parametrize(
    ("n", "a", "b"), [(1, 0.6, 2), (2.6, 17, 30), (0.3, 4e4, 9e5), (500, 3, 0.5), (7, 2e6, 3e6)]
)
def test_the_beta_negative_binomial_tails_are_sums_of_its_masses(n, a, b):
    law = beta_negative_binomial(n, a, b)
    masses = law.pmf(np.arange(400))
    assert_allclose(law.cdf(np.arange(0, 400, 7)), masses.cumsum()[::7], rtol=1e-6)
    assert_allclose(law.sf([20, 60]) - law.sf([21, 61]), masses[[21, 61]], rtol=1e-4)


@pytest.mark.parametrize("name", ["gamma", "pareto", "negative binomial"])
def test_a_prior_far_from_the_data_fails_its_check(name):
    model = CASES[name].fitted(200)
    far = stats.beta(90, 2) if name == "negative binomial" else stats.gamma(400, scale=0.1)
    with pytest.warns(priorly.PriorConflictWarning):
        model = model.with_prior(far)
    assert not diagnostics.prior_data_conflict(model, random_seed=1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (bayes.weibull, r"kernel=stats\.weibull_min\(shape\)"),
        (lambda: bayes.gamma(stats.norm()), "kernel cannot be norm"),
        (lambda: bayes.pareto(stats.pareto(1, 10)), "shifted by loc=10"),
        (lambda: bayes.exponential().update_posterior([1, -2]), "-2 at row 1"),
        (lambda: bayes.lognormal().update_posterior(0), "0 at row 0: it must be above 0"),
        (lambda: bayes.geometric().update_posterior([2, 0]), "loc=-1"),
        (lambda: bayes.geometric().update_posterior(1.5), "whole number"),
        (lambda: bayes.geometric(prior="jeffreys"), "improper"),
        (lambda: bayes.pareto(stats.pareto(1, scale=5)).update_posterior(4), "scale, 5"),
        (lambda: bayes.weibull(stats.weibull_min(50)).update_posterior(1e7), "Rescale"),
        (lambda: bayes.exponential().update_posterior(1, exposure=2), "no exposure="),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
