"""A lognormal's variables: mu and sigma of the logs, and the median and expected value."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import integrate, stats

import priorly
from priorly import anomaly, bayes, diagnostics, priors
from tests.pymc_points import joint_logp, single_draws

VALUES = np.random.default_rng(0).lognormal(3, 0.8, 25)
KERNEL = stats.lognorm(0.7, scale=18)
JOINT_PRIORS = [stats.normal_inverse_gamma(2, 0.5, 2, 1), stats.normal_inverse_gamma(3, 4, 5, 2)]
CONJUGATE_MODELS = {
    "reference": (None, None),
    "joint": (None, JOINT_PRIORS[0]),
    "joint mixture": (None, priors.mixture(JOINT_PRIORS)),
    "flat mu": (KERNEL, None),
    "mu": (KERNEL, {"mu": stats.norm(3, 1)}),
    "robust mu": (KERNEL, priors.robustify(stats.norm(3, 0.2))),
    "flat sigma": (KERNEL, priors.jeffreys("sigma")),
    "precision": (KERNEL, stats.gamma(2)),
    "robust precision": (KERNEL, priors.robustify(stats.gamma(9, scale=0.2))),
}
every_conjugate_model = pytest.mark.parametrize("name", CONJUGATE_MODELS)


def fit_model(name, values=VALUES, **options):
    return bayes.lognormal(*CONJUGATE_MODELS[name]).update_posterior(values, **options)


def simulate_reference_posterior(values, rng, size=400_000):
    logs, row_count = np.log(values), len(values)
    variance = row_count * logs.var() / rng.chisquare(row_count - 1, size)
    return rng.normal(logs.mean(), np.sqrt(variance / row_count)), variance


def test_higher_median_does_not_imply_higher_expected_value():
    rng = np.random.default_rng(1)
    samples = rng.lognormal(3, 0.25, 400), rng.lognormal(2.6, 1.2, 400)
    a, b = (bayes.lognormal().update_posterior(sample) for sample in samples)
    log_a, log_b = (
        mu + variance / 2
        for mu, variance in (simulate_reference_posterior(s, rng) for s in samples)
    )
    actual = diagnostics.probability_greater(a, b, name="expected_value").probability
    assert actual == pytest.approx((log_a > log_b).mean(), abs=5e-4)
    assert actual < 0.05 < 0.999 < diagnostics.probability_greater(a, b, name="median").probability


@pytest.mark.parametrize("name", ["mean", "sd"])
def test_ambiguous_name_is_refused_with_alternatives(name):
    model, grouped = fit_model("reference"), fit_model("reference", groups=np.arange(25) % 2)
    for call in (
        lambda: model.marginal(name),
        lambda: model.summary(name),
        lambda: model.plot(name=name),
        lambda: grouped.summary(name),
        lambda: diagnostics.probability_greater(model, 20, name=name),
        lambda: diagnostics.probability_greater(model, 20),
        lambda: bayes.lognormal(KERNEL, {name: stats.gamma(2)}),
        lambda: bayes.lognormal(KERNEL, priors.jeffreys(name)),
    ):
        with pytest.raises(ValueError, match=r"'mu'.*'sigma'.*'expected_value'"):
            call()
    with pytest.raises(ValueError, match='"mu": ..., "sigma": ...'):  # noqa: RUF043
        bayes.lognormal(prior={"mu": stats.norm()})


@pytest.mark.parametrize(
    ("row_count", "sigma"), [(2, 0.3), (3, 1), (10, 1e-5), (10, 3), (200, 0.5), (100_000, 6)]
)
def test_expected_value_matches_quadrature_over_mu(row_count, sigma):
    logs = np.random.default_rng(row_count).normal(1, sigma, row_count)
    marginal = bayes.lognormal().update_posterior(np.exp(logs)).marginal("expected_value")
    variance = stats.invgamma((row_count - 1) / 2, scale=row_count * logs.var() / 2)

    def integrate_cdf(log_value):
        """Given the normal score of mu, the event is an interval of sigma."""

        def integrand(score):
            offset = score / np.sqrt(row_count)
            radius = np.sqrt(max(offset**2 + 2 * (log_value - logs.mean()), 0))
            bounds = np.maximum([-offset - radius, radius - offset], 0)
            return stats.norm.pdf(score) * np.diff(variance.cdf(bounds**2))[0]

        return integrate.quad(integrand, -9, 9, points=[0], limit=200, epsabs=1e-9)[0]

    for probability in (0.01, 0.5, 0.9):
        quantile = marginal.ppf(probability)
        assert integrate_cdf(np.log(quantile)) == pytest.approx(probability, abs=1e-6)
        assert marginal.isf(1 - probability) == pytest.approx(quantile)
    low, high = marginal.ppf([0.3, 0.6])
    assert integrate.quad(marginal.pdf, low, high)[0] == pytest.approx(0.3, abs=1e-5)


@every_conjugate_model
def test_derived_marginals_match_draws_of_mu_and_sigma(name):
    model = fit_model(name)
    draws = model.to_arviz(2000, random_seed=1, groups="posterior")["posterior"]
    mu, sigma = (
        np.ravel(draws.get(key, known)) for key, known in (("mu", np.log(18)), ("sigma", 0.7))
    )
    expected = {"expected_value": np.exp(mu + sigma**2 / 2)}
    expected |= {"median": np.exp(mu)} if "mu" in draws else {}
    for key, values in expected.items():
        assert_allclose(np.ravel(draws[key]), values)
        marginal = model.marginal(key)
        assert stats.kstest(values, marginal.cdf).pvalue > 1e-3
        assert stats.ks_2samp(values, marginal.rvs(2000, 1)).pvalue > 1e-3
        mean, _, *bounds = model.summary(key, ci_prob=0.8).loc[key]
        assert_allclose(bounds, np.quantile(values, [0.1, 0.9]), rtol=0.02)
        assert mean == (np.inf if "sigma" in draws else pytest.approx(values.mean(), rel=0.01))


def test_quantile_past_the_range_of_floats_is_infinite():
    bounds = bayes.lognormal().update_posterior([1, 100]).marginal("expected_value").interval(0.99)
    assert 0 < bounds[0] < bounds[1] == np.inf


@pytest.mark.parametrize("name", ["reference", "flat mu", "precision"])
def test_groups_match_separate_models(name):
    summary = fit_model(name, groups=np.arange(25) % 2).summary()
    assert_allclose(summary[1::2], fit_model(name, VALUES[1::2]).summary())


@pytest.mark.parametrize("name", ["reference", "joint mixture", "robust mu", "flat sigma"])
def test_pymc_model_has_density_of_posterior(name):
    model = fit_model(name)
    draws, conjugate = single_draws(model), model.conjugate
    points = [[draw[key] for key in ("mu", "precision") if key in draw] for draw in draws]
    differences = joint_logp(model.to_pymc(), draws) - np.ravel(
        [conjugate.logpdf(*p) for p in points]
    )
    assert_allclose(differences, differences[0])
    assert {"expected_value"} <= set(model.to_pymc().named_vars) - {"mean", "sd"}


@every_conjugate_model
def test_every_variable_plots(name):
    model = fit_model(name)
    for key in model.summary().index:
        ax = model.plot(name=key, ax=Figure().subplots())
        assert "posterior" in [line.get_label() for line in ax.lines]


def test_effective_sample_size_is_that_of_the_gaussian():
    def measure(constructor, kernel, prior, **options):
        return priors.effective_sample_size(constructor(kernel, prior), **options)

    assert measure(bayes.lognormal, None, JOINT_PRIORS[1]) == {"mu": 4, "precision": 10}
    for prior in (priors.robustify(stats.norm(3, 0.2)), priors.robustify(stats.gamma(9))):
        for method in ("elir", "quartiles"):
            expected = measure(bayes.gaussian, stats.norm(np.log(18), 0.7), prior, method=method)
            assert measure(bayes.lognormal, KERNEL, prior, method=method) == pytest.approx(expected)


def test_sampled_prior_uses_the_same_names(tmp_path):
    prior = {"mu": stats.multivariate_normal([3], 4), "sigma": stats.halfnorm()}
    model = bayes.lognormal(prior=prior, progressbar=False).update_posterior(VALUES[:10])
    bayes.lognormal(prior=model.conjugate, progressbar=False).save(tmp_path / "model.npz")
    model = priorly.load(tmp_path / "model.npz").update_posterior(VALUES[10:])
    mu, sigma = np.meshgrid(np.linspace(1.5, 4.5, 200), np.linspace(0.2, 2, 200))
    density = stats.norm.pdf(np.log(VALUES)[:, None, None], mu, sigma).prod(axis=0)
    density *= stats.norm.pdf(mu, 3, 2) * stats.halfnorm.pdf(sigma)
    summary = model.summary()
    assert list(summary.index) == ["mu", "sigma", "expected_value", "median", "precision"]
    for key, values in {"sigma": sigma, "expected_value": np.exp(mu + sigma**2 / 2)}.items():
        assert summary.loc[key, "mean"] == pytest.approx(np.average(values, weights=density), 0.02)
    assert [variable.name for variable in model.to_pymc().free_RVs] == ["mu", "sigma"]


def test_detectors_report_the_same_names():
    detector = anomaly.ChangePoint(np.append(VALUES, 50 * VALUES), bayes.lognormal())
    assert list(detector.change_points) == [25]
    assert "expected_value" in detector.summary().to_string()
    predictive = anomaly.Predictive(bayes.lognormal(), data=VALUES, random_seed=1)
    assert list(predictive.summary(["mu", "median"]).index) == ["mu", "median"]
