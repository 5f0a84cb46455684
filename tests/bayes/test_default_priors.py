"""The values under the improper defaults of poisson and gaussian, and the calls they rule out."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import priorly
from priorly import anomaly, bayes, diagnostics, priors

SIZES = [110, 125, 118, 102, 131]


@pytest.mark.parametrize(
    ("counts", "exposure", "expected"),
    [([500, 510, 490], None, 1500.5 / 3), (12, None, 12.5), ([3], 0.01, 350), ([0, 0], 4, 1 / 16)],
)
def test_poisson_defaults_to_jeffreys_prior(counts, exposure, expected):
    model = bayes.poisson().update_posterior(counts, exposure=exposure)
    assert model.marginal("rate").mean() == pytest.approx(expected)


def test_gaussian_with_kernel_has_the_t_interval():
    model = bayes.gaussian(stats.norm(100, 15)).update_posterior(SIZES)
    expected = stats.ttest_1samp(SIZES, 0).confidence_interval(0.9)
    assert_allclose(model.marginal("mean").interval(0.9), expected)


def test_earlier_defaults_can_be_passed():
    rate = bayes.poisson(prior=stats.gamma(1)).update_posterior(12).marginal("rate")
    prior = bayes.GaussianWishart(np.zeros(1), 1, 1, np.eye(1))
    model = bayes.gaussian(stats.norm(100, 15), prior).update_posterior(SIZES)
    assert (rate.mean(), model.marginal("mean").mean()) == pytest.approx((6.5, sum(SIZES) / 6))


@pytest.mark.parametrize(
    ("model", "example"),
    [
        (bayes.poisson(), r"stats.gamma\(shape"),
        (bayes.gaussian(stats.norm(100, 15)), "GaussianWishart"),
        (bayes.lognormal(stats.lognorm(0.2)), r"stats.norm\("),
        (bayes.gaussian(stats.norm(100), priors.jeffreys("sd")), r"stats.wishart\("),
        (bayes.uniform(), r"stats.pareto\("),
        (bayes.gamma(), '{"shape": stats.gamma'),
    ],
)
def test_log_evidence_shows_a_proper_prior(model, example):
    model.update_posterior(SIZES)
    with pytest.raises(ValueError, match=f"improper prior.*with_prior.*{example}"):
        model.log_evidence  # noqa: B018
    with pytest.raises(ValueError, match="improper prior.*with_prior"):  # noqa: RUF043
        diagnostics.bayes_factor(model, model)


def test_poisson_without_exposure_has_no_posterior():
    for model in (bayes.poisson(), bayes.poisson().update_posterior([0, 0], exposure=0)):
        for name in ("conjugate", "predictive"):
            with pytest.raises(ValueError, match="needs some exposure"):
                getattr(model, name)
        assert "needs some exposure" in model._repr_html_()
        assert model.update_posterior(2, exposure=5).conjugate.mean() == pytest.approx(0.5)


def test_zero_counts_support_every_result():
    model = bayes.poisson().update_posterior(np.zeros(50))
    assert model.predictive.pmf(0) == pytest.approx((50 / 51) ** 0.5)
    assert diagnostics.loo(model).elpd == pytest.approx(25 * np.log(49 / 50))
    assert "prior" not in model.to_arviz(10, random_seed=1).children
    assert model.plot(ax=Figure().subplots()).lines
    assert anomaly.Predictive(model, 0.05, random_seed=1).predict([0, 3]).tolist() == [False, True]


def test_pooling_gives_a_posterior_to_a_group_without_exposure():
    options = {"exposure": [2, 3, 1, 0], "groups": list("abcd")}
    model = bayes.poisson().update_posterior([4, 19, 0, 0], **options)
    proper = bayes.poisson(prior=stats.gamma(2)).update_posterior([4, 19, 0, 0], **options)
    assert_allclose(model.pooled().summary(), proper.pooled().summary())
    assert model.pooled()["d"].conjugate.mean() == pytest.approx(model.pooled_prior().mean())


@pytest.mark.parametrize("model", [bayes.poisson(), bayes.gaussian(stats.norm(100, 15))])
def test_saved_default_is_not_read_as_the_earlier_default(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = priorly.load(tmp_path / "model.npz").update_posterior(SIZES)
    assert loaded.summary().equals(model.update_posterior(SIZES).summary())
    assert loaded.merge(model).belief.weight == 10
