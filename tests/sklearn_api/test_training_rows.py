"""Training rows are judged by their held-out scores."""

import numpy as np
import pytest
from scipy import signal

from priorly import anomaly
from priorly.sklearn import HotellingDetector, NeighborsDetector, VonMisesFisherDetector

every_wrapper = pytest.mark.parametrize(
    "wrapper", [HotellingDetector, NeighborsDetector, VonMisesFisherDetector]
)
SAMPLES = {
    "independent": lambda rng: rng.normal(3, 1, (1000, 8)),
    "many columns": lambda rng: rng.normal(3, 1, (400, 100)),
    "duplicated": lambda rng: rng.normal(3, 1, (400, 6))[rng.integers(400, size=1600)],
    "autocorrelated": lambda rng: 9 + signal.lfilter([1], [1, -0.9], rng.normal(size=(6, 1000))).T,
}


@every_wrapper
@pytest.mark.parametrize("sample", SAMPLES)
def test_fit_predict_flags_the_significance_level(wrapper, sample, rng):
    assert 0.025 < np.mean(wrapper(0.05).fit_predict(SAMPLES[sample](rng)) == -1) < 0.075


@every_wrapper
def test_predict_recognizes_training_rows_in_any_batch(wrapper, rng):
    training, new = rng.normal(3, 1, (2, 200, 4))
    model, order = wrapper(0.2), rng.permutation(400)
    expected = np.append(model.fit_predict(training), model.predict(new))
    np.testing.assert_array_equal(model.predict(np.vstack([training, new])[order]), expected[order])


def test_new_rows_that_collide_with_training_rows_are_scored_as_new(rng):
    training, new = rng.poisson(3, (2, 500, 3))
    expected = anomaly.Neighbors(training).predict_dissimilarity(new)
    np.testing.assert_array_equal(-NeighborsDetector().fit(training).score_samples(new), expected)


@every_wrapper
@pytest.mark.parametrize(("row_count", "alpha"), [(30, 0.05), (30, 0.01), (151, 0.01)])
def test_an_outlier_does_not_set_its_own_threshold(wrapper, rng, row_count, alpha):
    rows, model = rng.normal(20, 1, (row_count, 3)), wrapper(alpha)
    rows[3, 0] += 1000
    signs = model.fit_predict(rows)
    assert np.flatnonzero(signs == -1).tolist() == [3]
    np.testing.assert_array_equal(model.predict(rows), signs)


def test_an_unreachable_threshold_raises_in_predict(rng):
    rows = rng.normal(size=(15, 4))
    model = VonMisesFisherDetector(0.001).fit(rows)
    assert np.isfinite(model.score_samples(rows)).all()
    with pytest.raises(ValueError, match="significance_level"):
        model.predict(rows)
