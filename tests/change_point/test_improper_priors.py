"""Models whose prior is improper, as most defaults are."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import priorly
from priorly import anomaly, bayes, priors
from tests.shared_data import shared_csv

IS_LATE = np.arange(200) >= 100
EXPOSURE = np.tile([0, 1, 2, 3], 50) / 1000
DESIGN = np.column_stack([np.ones(200), np.cos(np.arange(200))])

# For each model: its constructor, a sampler given the effect (0 or 1) at each row, its covariates.
SCENARIOS = {
    "poisson": (bayes.poisson, lambda rng, e: rng.poisson(100 + 15 * e), {}),
    "poisson, rare events": (bayes.poisson, lambda rng, e: rng.poisson(0.1 + e), {}),
    "poisson, exposure": (
        bayes.poisson,
        lambda rng, e: rng.poisson(1e4 * (1 + e / 2) * EXPOSURE),
        {"exposure": EXPOSURE},
    ),
    "exponential, rounded": (
        bayes.exponential,
        lambda rng, e: rng.exponential(2 + 20 * e).round(),
        {},
    ),
    "uniform": (bayes.uniform, lambda rng, e: rng.uniform(0, 20 + 20 * e), {}),
    "gaussian": (bayes.gaussian, lambda rng, e: rng.normal(50 + 2 * e), {}),
    "gaussian, rounded": (bayes.gaussian, lambda rng, e: rng.normal(50 + e, 0.5).round(), {}),
    "gaussian, constant column": (
        bayes.gaussian,
        lambda rng, e: np.column_stack([rng.normal(2 * e), np.ones(200)]),
        {},
    ),
    "gaussian, known sd": (
        lambda: bayes.gaussian(stats.norm(0, 1), priors.jeffreys("mean")),
        lambda rng, e: rng.normal(1e4 + 2 * e),
        {},
    ),
    "gaussian, known mean": (
        lambda: bayes.gaussian(stats.norm(0, 1), priors.jeffreys("precision")),
        lambda rng, e: rng.normal(0, 50 + 100 * e),
        {},
    ),
    "lognormal": (bayes.lognormal, lambda rng, e: rng.lognormal(5 + 2 * e), {}),
    "regression": (
        bayes.regression,
        lambda rng, e: rng.normal(1e3 + 3 * e * DESIGN[:, 1]),
        {"design": DESIGN},
    ),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_detects_one_change_and_none_in_stationary_data(name):
    create_model, sample_rows, covariates = SCENARIOS[name]
    rng = np.random.default_rng(0)
    changed, stationary = (
        anomaly.ChangePoint(sample_rows(rng, effect), create_model(), **covariates).change_points
        for effect in (IS_LATE, 0 * IS_LATE)
    )
    assert changed.tolist() == [pytest.approx(100, abs=8)]
    assert stationary.tolist() == []


def test_detects_ten_percent_increase_of_poisson_rate():
    counts = np.random.default_rng(0).poisson(100 + 10 * IS_LATE)
    summary = anomaly.ChangePoint(counts, bayes.poisson()).summary()
    assert summary["start"].tolist() == [0, pytest.approx(100, abs=5)]
    parts = np.split(counts, summary["start"][1:])
    np.testing.assert_allclose(summary["rate"], [(own.sum() + 0.5) / len(own) for own in parts])


def test_detects_changes_far_from_the_calibration_rows():
    counts = np.random.default_rng(0).poisson(np.repeat([2, 1e6, 1.006e6], [600, 100, 100]))
    assert anomaly.ChangePoint(counts, bayes.poisson()).change_points.tolist() == [600, 700]


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize("name", [name for name in SCENARIOS if "known sd" not in name])
def test_change_probability_is_independent_of_units(name, unit):
    create_model, sample_rows, covariates = SCENARIOS[name]
    values = sample_rows(np.random.default_rng(1), IS_LATE / 3)
    expected = anomaly.ChangePoint(values, create_model(), **covariates).change_probability
    if name.startswith("poisson"):
        covariates = {"exposure": covariates.get("exposure", 1) * unit}
    else:
        values = values * unit
    actual = anomaly.ChangePoint(values, create_model(), **covariates).change_probability
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.mark.parametrize("create_model", [bayes.poisson, bayes.gaussian])
def test_result_is_independent_of_batches_and_saving(create_model, tmp_path):
    counts = np.random.default_rng(0).poisson(np.repeat([15, 20, 15], [300, 500, 100]))
    detector = anomaly.ChangePoint(model=create_model(), history=100)
    for batch in np.split(counts, [1, 2, 499, 600, 750]):
        detector.update(batch).save(tmp_path / "detector.npz")
        detector = priorly.load(tmp_path / "detector.npz")
    expected = anomaly.ChangePoint(counts, create_model())
    pd.testing.assert_frame_equal(detector.summary(), expected.summary())
    assert detector.recent_change_probability(99) == expected.recent_change_probability(99)


def test_coal_change_under_the_default_prior_agrees_with_pymc():
    disasters = shared_csv("coal.csv").set_index("year")["disasters"]
    detector = anomaly.ChangePoint(disasters, bayes.poisson())
    assert detector.summary()["last"].tolist() == [1891, 1962]
    assert detector.verify(random_seed=1, progressbar=False).status == "agrees"


def test_log_evidence_raises():
    with pytest.raises(ValueError, match="improper prior"):
        _ = anomaly.ChangePoint([1, 2, 3], bayes.poisson()).log_evidence
