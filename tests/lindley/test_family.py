"""The unit-Lindley law and its conjugate belief, against published values and quadrature."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import priorly
from priorly import anomaly, bayes
from priorly.distributions.unit_lindley import log_tail, unit_lindley
from tests.lindley.by_hand import log_pdf

ROWS = np.array([0.2, 0.5, 0.7])


def test_published_values():
    law = unit_lindley(0.3)
    assert_allclose([law.pdf(0.5), law.cdf(0.5)], [1.2671003801, 0.8351476546], rtol=1e-10)
    model = bayes.unit_lindley(prior=bayes.LindleyConjugate(1, 1, 1)).update_posterior(ROWS)
    assert model.conjugate.mean() == pytest.approx(0.499196, abs=5e-7)


@pytest.mark.parametrize("mu", [1e-9, 0.3, 0.999])
def test_the_laws_calls_agree(mu):
    law, levels = unit_lindley(mu), np.array([1e-6, 0.2, 0.9, 1 - 1e-6])
    assert_allclose(law.cdf(ends := law.ppf(levels)), levels, rtol=1e-7)
    assert integrate.quad(law.pdf, *ends[1:3])[0] == pytest.approx(0.7)
    assert law.mean() == pytest.approx(mu, rel=1e-9)
    assert stats.kstest(law.rvs(5000, 1), law.cdf).pvalue > 0.01
    assert_allclose(np.exp(log_tail(special.logit(ends) - special.logit(mu), mu, False)), levels)


@pytest.mark.parametrize("prior", [None, stats.beta(2, 5), stats.truncnorm(-2, 3, 0.4, 0.2)])
def test_evidence_matches_quadrature(prior):
    model, density = bayes.unit_lindley(prior=prior), (prior or stats.uniform()).pdf
    area = integrate.quad(lambda mu: density(mu) * np.exp(log_pdf(ROWS, mu).sum()), 0, 1)[0]
    assert model.update_posterior(ROWS).log_evidence == pytest.approx(np.log(area), abs=1e-6)


@pytest.mark.parametrize("mu", [1e-12, 0.4, 1 - 1e-7])
def test_many_rows_at_any_level(mu):
    rows = unit_lindley(mu).rvs(200_000, 1)
    found = bayes.unit_lindley(prior="reference").update_posterior(rows).marginal("mu")
    assert abs(found.mean() - mu) < 4 * found.std()
    information = len(rows) * (1 + 2 * mu - mu**2)
    assert found.std() == pytest.approx(mu * (1 - mu) / np.sqrt(information), rel=0.02)


def test_scores_stay_finite_and_ordered_at_both_ends():
    model = bayes.unit_lindley().update_posterior(unit_lindley(0.3).rvs(300, 1))
    detector = anomaly.Predictive(model, calibration="model")
    for rows in np.geomspace(1e-2, 1e-100, 20), 1 - np.geomspace(0.1, 1e-12, 20):
        scores = detector.predict_dissimilarity(rows)
        assert np.isfinite(scores).all()
        assert (np.diff(scores) > 0).all()


def test_a_prior_far_from_the_rows_warns():
    with pytest.warns(priorly.PriorConflictWarning, match="put mu near"):
        bayes.unit_lindley(prior=stats.beta(20, 2000)).update_posterior(np.tile(ROWS, 10))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bayes.LindleyConjugate(2, 0, 1), "improper"),
        (lambda: bayes.LindleyConjugate(2, -1, 1), "at least 0"),
        (lambda: bayes.unit_lindley(stats.beta(2, 2)), "as prior="),
        (lambda: bayes.unit_lindley(prior="jeffreys"), "reference"),
        (lambda: bayes.unit_lindley().update_posterior([0.5, 1]), "has 1 at row 1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
