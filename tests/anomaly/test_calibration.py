"""The choice of a calibration, and the promises of each, on simulated rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from priorly import datasets
from priorly.anomaly import Hotelling, NaiveBayes, Neighbors, VonMisesFisher
from priorly.anomaly.calibration import gate
from priorly.anomaly.calibration.dependence import variance_inflation, why_dependent
from tests.anomaly.promises import (
    labelled_coverage,
    promises_kept,
    rows_of,
    share_that_keeps_the_model,
)

ONE_CLASS = [Hotelling, VonMisesFisher, Neighbors]


@pytest.mark.parametrize("kind", [Hotelling, VonMisesFisher])
@pytest.mark.parametrize("shape", [(30, 2), (200, 10)])
def test_gaussian_rows_keep_the_model(kind, shape):
    assert share_that_keeps_the_model(kind, *shape, fits=800) >= 0.95


@pytest.mark.parametrize(
    ("law", "method", "words"),
    [
        ("gaussian", "model", "fit the F limit"),
        ("t, 5 df", "empirical", "reject the F limit: they spread"),
        ("AR(1), 0.5", "blocked", "serially dependent"),
    ],
)
def test_choice_is_put_in_words(rng, law, method, words):
    calibration = Hotelling(rows_of(law, 300, 5, rng)).calibration
    assert calibration.method == method
    assert words in str(calibration)


@pytest.mark.parametrize("kind", ONE_CLASS)
@pytest.mark.parametrize("law", ["gaussian", "t, 5 df", "AR(1), 0.5"])
def test_rate_intervals_and_confidence_hold(kind, law):
    kept = promises_kept(kind, law, 200, 4, 0.05, fits=120, new_rows=5000)
    assert kept.rate == pytest.approx(0.05, abs=0.01)
    assert_allclose([kept.threshold_covered, kept.rate_covered], 0.88, atol=0.09)
    assert kept.confident > 0.89


def test_confidence_does_not_rest_on_a_model_that_few_rows_cannot_test():
    options = {"fits": 150, "new_rows": 3000}
    assert promises_kept(Hotelling, "t, 5 df", 30, 2, 0.05, **options).confident > 0.92
    trusting = promises_kept(Hotelling, "t, 5 df", 30, 2, 0.05, **options, calibration="model")
    assert trusting.confident < 0.8


def test_margins_keep_the_rate_of_a_slow_series():
    kept = promises_kept(Hotelling, "AR(1), 0.9", 200, 5, 0.05, fits=150, new_rows=1000)
    assert kept.rate < 0.065


@pytest.mark.parametrize("kind", [NaiveBayes, Neighbors])
def test_labelled_intervals_cover(kind):
    threshold, *rates = labelled_coverage(kind, 200, fits=80)
    assert threshold > 0.8
    assert_allclose(rates, 0.9, atol=0.09)


def test_confident_limit_is_wilks_tolerance_limit(rng):
    detector = VonMisesFisher(
        5 + rng.normal(size=(93, 3)), calibration="empirical", confidence=0.95
    )
    # The published sizes: 59 rows make the largest a 95/95 limit, and 93 the second largest.
    assert detector.threshold == np.sort(detector.a)[-2]
    fewer = VonMisesFisher(detector.model[:92], **detector.settings)
    assert fewer.threshold == fewer.a.max()


def test_false_discoveries_stay_below_their_rate(rng):
    shares = []
    for _ in range(150):
        rows = rows_of("t, 5 df", 700, 3, rng)
        rows[-40:] += 6
        flags = Hotelling(rows[:500]).predict(rows[500:], false_discovery_rate=0.2)
        shares.append(flags[:-40].sum() / max(1, flags.sum()))
    assert 0.12 < np.mean(shares) < 0.2


@pytest.mark.parametrize(("count", "shape"), [(20, 0.5), (100, 2.5), (400, 50)])
def test_law_of_the_spread_matches_simulation(rng, count, shape):
    values = rng.gamma(shape, size=(10_000, count))
    cut = np.quantile(values.var(axis=1) / values.mean(axis=1) ** 2, 0.98)
    assert gate._chance_of_wider(cut, count, shape) == pytest.approx(0.02, rel=0.25)


@pytest.mark.parametrize("shape", [(30, 1), (20, 300), (9000, 3)])
def test_independent_rows_are_seldom_taken_for_dependent(rng, shape):
    tables = (rng.standard_t(2, shape) for _ in range(300))
    assert np.mean([why_dependent(rows, rows[:, 0] ** 2) is not None for rows in tables]) < 0.03


def test_one_drifting_column_or_a_changing_spread_shows_dependence(rng):
    rows = rng.normal(size=(400, 40))
    loud = rows * np.repeat([1, 2], 200)[:, None]
    assert "scores" in why_dependent(loud, (loud**2).sum(axis=1))
    rows[:, 7] += np.linspace(0, 4, 400)
    assert "column" in why_dependent(rows)


def test_inflation_of_repeated_scores_is_their_repeat(rng):
    assert variance_inflation(np.repeat(rng.random(4000), 5), 0.1) == pytest.approx(5, rel=0.15)


def test_scaled_chi_squared_posterior_matches_quadrature(rng):
    detector = VonMisesFisher(5 + rng.normal(size=(15, 4)), calibration="model", random_seed=1)
    shapes, means = (
        np.geomspace(0.2, 12, 300)[:, None],
        detector.a.mean() * np.geomspace(0.2, 6, 300),
    )
    laws = stats.gamma(shapes, scale=means / shapes)
    weights = np.exp(sum(laws.logpdf(score) for score in detector.a))
    expected = [
        np.average(x, weights=weights) for x in (laws.isf(0.05), laws.sf(detector.threshold))
    ]
    assert_allclose(detector.summary(draws=5000)["mean"], expected, rtol=0.02)


def test_short_dependent_series_has_a_posterior_of_ordinary_size():
    detector = Hotelling(datasets.nile()["volume"], random_seed=1)
    assert detector.calibration.method == "blocked"
    assert detector.summary().loc["threshold", "mean"] < 30 * detector.threshold


@pytest.mark.parametrize("width", [1, 4])
def test_rows_sorted_by_a_column_are_not_a_series(rng, width):
    rows = rng.normal(size=(200, width))
    assert Hotelling(rows[np.argsort(rows[:, 0])]).threshold == Hotelling(rows).threshold


def test_the_posterior_rate_of_a_slow_series_is_right_on_average():
    rng = np.random.default_rng(4)
    new, true, stated = rows_of("gaussian", 5000, 1, rng), [], []
    for _ in range(150):
        detector = Hotelling(rows_of("AR(1), 0.8", 100, 1, rng), random_seed=rng)
        true.append(detector.predict(new).mean())
        stated.append(detector.summary(draws=100).loc["false_alarm_rate", "mean"])
    assert np.mean(stated) == pytest.approx(np.mean(true), abs=0.018)
