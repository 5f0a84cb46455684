"""The coal-mining disasters, and PyMC's switch-point model."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from priorly import anomaly, bayes
from priorly.families.poisson import Gamma
from tests.shared_data import shared_csv


def coal(**options):
    disasters = shared_csv("coal.csv").set_index("year")["disasters"]
    return anomaly.ChangePoint(disasters, bayes.poisson(prior=stats.gamma(1)), **options)


def test_coal_has_one_change_near_1891():
    summary = coal().summary()
    assert summary["last"].tolist() == [1891, 1962]
    np.testing.assert_allclose(summary["rate"], [3.06, 0.92], atol=0.02)


def test_coal_agrees_with_pymc():
    # So low a hazard rules out a second change, and is uniform over the place of the first.
    detector = coal(hazard=1e-7)
    check = detector.verify(random_seed=1, progressbar=False)
    assert check.status == "agrees"
    sampled = check.idata.posterior
    rates = [float(sampled[name].mean()) for name in ("rate_before", "rate_after")]
    np.testing.assert_allclose(rates, [3.06, 0.92], atol=0.015)
    ours = detector.to_arviz(random_seed=1).posterior["rate"].mean(("chain", "draw"))
    np.testing.assert_allclose(ours, rates, atol=0.02)
    places = np.bincount(np.rint(sampled["change_point"].values.ravel()).astype(int), None, 112)
    np.testing.assert_allclose(detector.change_probability, places / places.sum(), atol=0.025)


def test_verify_catches_a_wrong_update(monkeypatch):
    def update(self, statistics):
        shape = self.shape + 1.1 * statistics.counts
        return replace(self, shape=shape, rate=self.rate + statistics.exposure)

    counts = np.random.default_rng(0).poisson(np.repeat([3, 1], 56))
    monkeypatch.setattr(Gamma, "update", update)
    detector = anomaly.ChangePoint(counts, bayes.poisson(prior=stats.gamma(1)), hazard=1e-5)
    assert len(detector.change_points) == 1
    assert detector.verify(random_seed=1, progressbar=False).status == "disagrees"


def test_what_cannot_be_verified_is_refused():
    counts = np.repeat([1, 9], 3000)
    with pytest.raises(ValueError, match="needs a model"):
        anomaly.ChangePoint(counts[:9]).verify()
    detector = anomaly.ChangePoint(counts, bayes.poisson(prior=stats.gamma(1)))
    with pytest.raises(ValueError, match="at most 5,000"):
        detector.verify()
    with pytest.raises(ValueError, match="below 1"):
        detector.verify(change=1)
