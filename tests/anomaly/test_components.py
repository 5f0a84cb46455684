import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from priorly.anomaly import Hotelling
from tests.anomaly.simulation import source


@pytest.mark.parametrize("shape", [(100, 12), (20, 40)], ids=["tall", "wide"])
def test_statistics_are_those_of_a_singular_value_decomposition(rng, shape):
    draw = source("five factors", shape[1], rng)
    seen, new = draw(shape[0]), draw(200) + 0.5
    own, standard = ((rows - seen.mean(axis=0)) / seen.std(axis=0, ddof=1) for rows in (seen, new))
    _, sizes, axes = np.linalg.svd(own)
    turned = standard @ axes.T
    detector = Hotelling(seen, n_components=5)
    found = detector.statistics(new)
    assert_allclose(found["t2"], (len(seen) - 1) * ((turned[:, :5] / sizes[:5]) ** 2).sum(axis=1))
    assert_allclose(found["spe"], (turned[:, 5:] ** 2).sum(axis=1))
    assert_array_equal(found.gt(detector.statistic_limits).any(axis=1), detector.predict(new))


def test_default_holds_the_rate_that_the_textbook_limits_exceed(rng):
    draw, rates = source("five factors", 20, rng), []
    for _ in range(40):
        seen, new = draw(60), draw(500)
        pair = (Hotelling(seen, n_components=5, calibration=way) for way in ("auto", "model"))
        rates.append([detector.predict(new).mean() for detector in pair])
    default, textbook = np.mean(rates, axis=0)
    assert default == pytest.approx(0.05, abs=0.015)
    assert textbook > default + 0.02


def test_textbook_posterior_is_the_quantile_under_a_well_known_law(rng):
    draw = source("five factors", 8, rng)
    detector = Hotelling(draw(50_000), n_components=3, calibration="model", random_seed=1)
    scores = detector.predict_dissimilarity(draw(200_000))
    truth = [np.quantile(scores, 0.95), np.mean(scores > detector.threshold)]
    assert_allclose(detector.summary()["mean"], truth, rtol=0.04)


@pytest.mark.parametrize("n_components", [0, 1.5, 3, 50])
def test_components_must_leave_a_residual(rows, n_components):
    with pytest.raises(ValueError, match="n_components"):
        Hotelling(rows, n_components=n_components)
