"""Under "auto", a p-value far below 1 / n does not rest on the model alone."""

import numpy as np
import pytest

from priorly.anomaly import Hotelling, VonMisesFisher
from tests.anomaly.kinds import predictive


@pytest.mark.parametrize("detector", [Hotelling, VonMisesFisher, predictive])
def test_slightly_heavy_tails_give_no_false_discoveries(detector, rng):
    discoveries, rates = [], []
    for _ in range(40):
        fitted = detector(20 + rng.standard_t(10, (100, 3)), significance_level=1e-4)
        new = 20 + rng.standard_t(10, (20_000, 3))
        discoveries.append(fitted.predict(new, false_discovery_rate=0.05).any())
        rates.append(fitted.predict(new).mean())
    assert np.mean(discoveries) <= 0.05
    assert np.mean(rates) < 1.5e-4


def test_model_sets_p_values_that_the_rows_can_test(rng):
    rows = rng.normal(size=(100, 3))
    automatic, model = Hotelling(rows, 0.01), Hotelling(rows, 0.01, calibration="model")
    assert automatic.threshold == model.threshold
    automatic.significance_level = model.significance_level = 1e-4
    assert model.threshold < automatic.threshold < 4 * model.threshold
    assert "F limit at rank 3, extended by a power-law tail" in str(automatic.calibration)


@pytest.mark.parametrize("alpha", [0.01, 1e-3, 1e-6])
def test_p_value_at_threshold_is_alpha(alpha, rng):
    detector = Hotelling(rng.normal(size=100), alpha)
    point = detector.mean + np.sqrt(detector.threshold * detector.sigma[0])
    assert detector.p_value(point) == pytest.approx(alpha)


def test_posterior_rate_is_below_alpha_beyond_the_model(rng):
    detector = Hotelling(rng.normal(size=(100, 3)), 1e-4, random_seed=1)
    summary = detector.summary()
    assert summary.loc["false_alarm_rate", "eti89_lb"] < 1e-4
    trusting = Hotelling(detector.model, 1e-4, calibration="model").summary()
    assert summary.loc["threshold", "sd"] > trusting.loc["threshold", "sd"]
