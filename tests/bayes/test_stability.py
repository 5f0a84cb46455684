"""Awkward units, huge counts, long streams, and priors that fight the data."""

import pickle
import warnings
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from priorly import PriorConflictWarning, bayes, limits
from tests.cases import COVARIANCE, assert_same_posterior, every_case, fingerprint

# Multiples of 2**-20 survive a shift by 1e9 exactly.
ROWS = np.random.default_rng(0).multivariate_normal([0, 0], COVARIANCE, 3000)
ROWS = np.round(ROWS * 2**20) / 2**20


def gaussian_in_units(kind, shift, units):
    kernel = stats.norm(shift + np.zeros(2), units)
    priors = {
        "mean": stats.norm(shift + np.zeros(2), 3 * units),
        "precision": stats.wishart(2.5, np.diag(units**-2.0)),
        "both": bayes.GaussianWishart(shift + np.zeros(2), 0.5, 2.5, np.diag(units**-2.0)),
        "reference": "reference",
    }
    return bayes.gaussian(kernel, priors[kind])


@pytest.mark.parametrize("kind", ["mean", "precision", "both", "reference"])
@pytest.mark.parametrize(("shift", "units"), [(1e9, np.ones(2)), (0, np.array([1e-6, 1e6]))])
def test_units_change_nothing(kind, shift, units):
    clean = gaussian_in_units(kind, 0, np.ones(2)).update_posterior(ROWS)
    moved = gaussian_in_units(kind, shift, units)
    for batch in np.array_split(shift + units * ROWS, 1000):
        moved.update_posterior(batch)
    density = moved.predictive.logpdf(shift + units * ROWS[:5]) + np.log(units).sum()
    np.testing.assert_allclose(density, clean.predictive.logpdf(ROWS[:5]), rtol=1e-6)
    if kind != "reference":
        assert moved.log_evidence == pytest.approx(clean.log_evidence, rel=1e-9)
    if kind != "precision":
        assert (moved.marginal("mean", 1).mean() - shift) / units[1] == pytest.approx(
            clean.marginal("mean", 1).mean(), abs=2e-7
        )


def test_scatter_survives_a_prior_that_is_1e9_away():
    rows = 1e9 + ROWS[:20]
    with pytest.warns(PriorConflictWarning):
        model = bayes.gaussian(
            prior=bayes.GaussianWishart([0, 0], 1, 2, np.eye(2))
        ).update_posterior(rows)
    exact = np.array([[Fraction(cell) for cell in row] for row in rows])
    (a, b), (_, d) = np.eye(2, dtype=int) + exact.T @ exact - np.outer(*[exact.sum(0)] * 2) / 21
    assert model.marginal("precision").mean() == pytest.approx(22 * float(d / (a * d - b * b)))


def test_a_sorted_or_spiked_batch_keeps_its_variance():
    rows = np.concatenate([[1e8], ROWS[:, 0]])
    weights = np.concatenate([[1e-20], np.ones(len(ROWS))])
    spiked = bayes.gaussian().update_posterior(rows, weights=weights)
    assert_same_posterior(spiked, bayes.gaussian().update_posterior(ROWS[:, 0]), rtol=1e-6)


def test_counts_of_three_billion():
    counts = np.array([3_000_000_000, 3_000_000_100])
    model = bayes.poisson(prior=stats.gamma(1, scale=1e10)).update_posterior(counts)
    assert model.conjugate.args[0] == 6_000_000_101
    model = bayes.binomial().update_posterior(counts[0], trials=9_000_000_000)
    assert model.log_evidence == pytest.approx(-np.log(9e9 + 1), abs=1e-4)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.float16, np.float32])
def test_narrow_dtypes_do_not_overflow(dtype):
    counts = np.full(1000, 120, dtype=dtype)
    assert bayes.poisson(prior=stats.expon(scale=99)).update_posterior(counts).conjugate.args == (
        120_001,
    )
    model = bayes.binomial().update_posterior(np.column_stack([counts, counts]))
    assert list(model.conjugate.alpha) == [120_001, 120_001]


def test_a_stream_stays_within_the_row_limit(monkeypatch):
    monkeypatch.setattr(limits, "KEPT_VALUES", 2000)
    model = bayes.gaussian(stats.norm([0, 0]), "reference")
    for row in ROWS:
        model.update_posterior(row)
    assert len(pickle.dumps(model)) < 2000 * 8
    assert_same_posterior(model, bayes.gaussian().update_posterior(ROWS))


HEIGHTS = np.random.default_rng(1).normal(170, 10, 30)


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (bayes.gaussian(prior=bayes.GaussianWishart(0, 1, 1, 1)), HEIGHTS),
        (bayes.gaussian(stats.norm(0, 10), stats.norm(0, 1)), HEIGHTS),
        (bayes.gaussian(prior=bayes.GaussianWishart(0, 1, 1, 1)), (HEIGHTS - 170) / 1e7),
        (bayes.gaussian(stats.norm(170, 1), stats.gamma(5, scale=1e-6)), HEIGHTS),
        (bayes.poisson(prior=stats.gamma(1)), HEIGHTS.round()),
        (bayes.poisson(prior=stats.gamma(400, scale=1)), HEIGHTS.round()),
        (bayes.bernoulli(prior=stats.beta(2, 300)), HEIGHTS > 160),
        (bayes.multinomial(prior=stats.dirichlet([200, 1, 1])), [0, 90, 80]),
    ],
)
def test_conflict_is_named_once_and_may_be_made_an_error(model, rows):
    before = fingerprint(model)
    with pytest.raises(PriorConflictWarning):
        model.update_posterior(rows)
    np.testing.assert_array_equal(fingerprint(model), before)
    with pytest.warns(
        PriorConflictWarning, match="but the prior expects .* pass a prior"
    ) as caught:
        model.update_posterior(rows).update_posterior(rows)
    assert len(caught) == 1


def test_conflict_in_a_stream_warns_once_in_the_update():
    model = bayes.poisson(prior=stats.gamma(1))
    with pytest.warns(PriorConflictWarning) as caught:
        list(map(model.update_posterior, HEIGHTS.round()))
    assert len(caught) == 1
    assert model.conjugate.args[0] == 1 + HEIGHTS.round().sum()


@every_case
def test_ordinary_data_raise_no_conflict(case):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for seed in range(50):
            case.fitted(1 + seed**2, seed)
        bayes.binomial().update_posterior(0, trials=3e9)
    assert not caught
