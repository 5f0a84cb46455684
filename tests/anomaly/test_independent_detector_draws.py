"""With one seed, fits to different data give independent draws, beyond the `Bayes` families too."""

import pickle

import numpy as np
import pytest

from priorly import anomaly, bayes, diagnostics
from tests.anomaly.kinds import KINDS, PREDICTIVE, counts, named
from tests.bayes.test_independent_draws import assert_independent, draw_posterior


@pytest.mark.parametrize("kind", [*KINDS, PREDICTIVE], ids=named)
def test_detectors_are_independent(kind, rng):
    rows = counts(kind, 120, rng) + 0.0
    changed = rows.copy()
    changed[:24] = changed[:24, ::-1]
    first, second = (kind.fit(table, progressbar=False) for table in (rows, changed))
    expected = draw_posterior(first)
    assert_independent(expected, draw_posterior(second))
    assert draw_posterior(pickle.loads(pickle.dumps(first))).equals(expected)


def test_change_points_are_independent(rng):
    values = rng.normal(size=60) + np.repeat([0, 6], 30)
    first, second = (anomaly.ChangePoint(values + shift) for shift in (0, 0.01))
    assert_independent(draw_posterior(first), draw_posterior(second))
    first, second = (anomaly.ChangePoint(values, hazard=hazard) for hazard in (0.01, 0.0101))
    assert_independent(draw_posterior(first), draw_posterior(second))


def test_rank_correlations_are_independent(rng):
    x, y = rng.poisson(1, (2, 3000)) * rng.uniform(size=(2, 3000))
    fits = (diagnostics.zero_inflated_spearman(x[start:], y[start:]) for start in (0, 1))
    assert_independent(*map(draw_posterior, fits))


def test_series_and_their_forecasts_are_independent(rng):
    shares = rng.beta(20, 30, 60)
    first, second = (
        bayes.UnitLindleyARMA((1, 0), progressbar=False).update_posterior(shares[start:])
        for start in (0, 1)
    )
    assert_independent(draw_posterior(first), draw_posterior(second))
    paths = (model.draw_paths(1, draws=4000)[:, 0] for model in (first, second))
    assert abs(np.corrcoef(*paths)[0, 1]) < 0.08
