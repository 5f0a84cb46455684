import tracemalloc
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, stats
from scipy.spatial.distance import cdist

from priorly import bayes
from priorly.alerts import PriorlyWarning
from priorly.anomaly import Hotelling
from priorly.anomaly.hotelling.pieces import Pieces
from tests.anomaly.simulation import false_alarm_rates
from tests.shared_data import shared_csv


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_properties_describe_the_training_rows(rows):
    detector = Hotelling(data=rows, significance_level=0.01, random_seed=3)
    defaults = {
        "calibration": "auto",
        "confidence": None,
        "n_components": None,
        "progressbar": True,
    }
    assert detector.settings == {"significance_level": 0.01, "random_seed": 3} | defaults
    assert_array_equal(detector.model, rows)
    assert_allclose(detector.mean, rows.mean(axis=0))
    assert_allclose(detector.sigma, np.cov(rows.T))


@pytest.mark.parametrize("order", ["C", "F"])
def test_scores_over_many_blocks_are_scipys_squared_mahalanobis(rows, rng, order):
    new = np.asarray(rng.normal(size=(25_001, 3)), order=order)
    expected = cdist(new, [rows.mean(axis=0)], "mahalanobis", VI=np.linalg.inv(np.cov(rows.T)))
    assert_allclose(Hotelling(rows).predict_dissimilarity(data=new), expected[:, 0] ** 2)


@pytest.mark.parametrize("alpha", [0.5, 0.05, 1e-12])
def test_one_column_gives_students_prediction_interval(rows, alpha):
    half_width = stats.t.isf(alpha / 2, 59) * np.sqrt(1 + 1 / 60)
    assert Hotelling(rows[:, 0], alpha, calibration="model").threshold == pytest.approx(
        half_width**2
    )


@pytest.mark.parametrize("shape", [(20, 5), (50, 10)])
def test_gaussian_rows_alarm_at_the_nominal_rate(shape):
    rates = false_alarm_rates("gaussian", *shape, levels=(0.05, 0.01), fits=1500)
    assert rates[0] == pytest.approx(0.05, abs=0.004)
    assert rates[1] == pytest.approx(0.01, abs=0.0015)


def test_multinomial_rows_are_scored_at_rank_seven_of_eight(rng):
    p = np.array([0.03, 0.06, 0.1, 0.34, 0.22, 0.11, 0.08, 0.06])
    seen, shifted = rng.multinomial(50, p, 100), rng.multinomial(50, np.roll(p, 4), 100)
    detector = Hotelling(data=seen)
    flags = detector.predict(data=np.vstack([seen, shifted]))
    assert flags.dtype == bool
    assert flags[:100].sum() <= 8
    assert flags[100:].all()
    assert detector.threshold == pytest.approx(7 * 101 * 99 / (100 * 93) * stats.f.isf(0.05, 7, 93))
    new = rng.multinomial(50, p, 2000)
    without_last = Hotelling(seen[:, :-1]).predict_dissimilarity(new[:, :-1])
    assert_allclose(detector.predict_dissimilarity(new), without_last)


def test_davis_swapped_row_is_the_top_outlier():
    people = shared_csv("davis.csv")[["weight", "height"]]
    detector = Hotelling(people)
    assert detector.predict_dissimilarity(people).idxmax() == 11
    assert detector.predict(people)[11]


def test_davis_gaps_are_named():
    people = shared_csv("davis.csv")[["weight", "repwt"]]
    with pytest.raises(ValueError, match=f"row {people['repwt'].isna().idxmax()}, column 'repwt'"):
        Hotelling(people)


def test_boiler_review_finds_the_ninth_row_alone():
    review = Hotelling(shared_csv("boiler.csv").set_axis(range(1, 26))).phase_one(0.001)
    assert review.index[review["outlier"]].tolist() == [9]
    assert review.loc[9, "score"] == pytest.approx(17.575, abs=5e-4)
    assert review.loc[9, "limit"] == pytest.approx(17.41705, abs=5e-6)


def test_review_needs_spare_rows(rng):
    with pytest.raises(ValueError, match="two more distinct rows"):
        Hotelling(rng.normal(size=(10, 20))).phase_one()


def test_held_out_scores_are_those_of_refits(rows):
    rows[7, 1] = 1e7
    refits = [Hotelling(np.delete(rows, i, 0)).predict_dissimilarity(rows[i]) for i in range(60)]
    detector = Hotelling(rows, calibration="empirical")
    for rank in (1, 2, 30):
        detector.significance_level = rank / 61
        assert detector.threshold == pytest.approx(np.sort(refits, axis=None)[-rank])


def test_rare_columns_neither_raise_the_rate_nor_blind_the_limit(rng):
    def draw(count):
        return np.hstack([rng.normal(size=(count, 3)), rng.random((count, 30)) < 0.001])

    detectors = [Hotelling(draw(300), 0.01) for _ in range(40)]
    assert np.mean([detector.predict(draw(500)) for detector in detectors]) < 0.014
    assert all(detector.predict(100 * np.eye(33)[0]) for detector in detectors)


def test_parts_are_squares_of_the_symmetric_whitening(rows, rng):
    new = rng.normal(size=(5, 3))
    standard = (new - rows.mean(axis=0)) / rows.std(axis=0, ddof=1)
    expected = np.linalg.solve(linalg.sqrtm(np.corrcoef(rows.T)), standard.T).T ** 2
    assert_allclose(Hotelling(rows).explain(new), expected)


@pytest.mark.parametrize("n_components", [None, 2])
def test_parts_blame_a_constant_column_that_moves(either_shape, n_components):
    seen, new = (np.insert(part, 1, 5, axis=1) for part in either_shape)
    detector = Hotelling(seen, n_components=n_components)
    new[::2, 1] = 5.1
    parts = detector.explain(new)
    assert ((parts.idxmax(axis=1) == 1) == (new[:, 1] > 5)).all()
    assert_allclose(parts.sum(axis=1), detector.predict_dissimilarity(new))


@pytest.mark.parametrize("calibration", ["model", "empirical"])
def test_parameters_follow_the_reference_posterior(rng, calibration):
    rows = rng.normal(size=(400, 3)) @ [[1, 0.5, 0], [0, 1, -0.7], [0, 0, 2]]
    names = ["mean", "sd", "covariance"]
    ours = Hotelling(rows, calibration=calibration).summary(names, random_seed=1)
    exact = bayes.gaussian().update_posterior(rows).summary(names).loc[ours.index]
    assert_allclose((ours["mean"] - exact["mean"]) / exact["sd"], 0, atol=0.3)
    assert_allclose(ours["sd"], exact["sd"], rtol=0.05 if calibration == "model" else 0.2)


def test_each_drawn_threshold_is_the_quantile_under_its_own_parameters(rows, rng):
    detector = Hotelling(rows[:12], calibration="model")
    drawn = detector.to_arviz(draws=5, chains=1, random_seed=1).posterior.isel(chain=0)
    for mean, covariance, limit in zip(
        *(drawn[name].values for name in ("mean", "covariance", "threshold")), strict=True
    ):
        scores = detector.predict_dissimilarity(rng.multivariate_normal(mean, covariance, 50_000))
        assert np.mean(scores > limit) == pytest.approx(0.05, abs=0.004)


def test_large_parameters_are_drawn_only_by_name(rng):
    detector = Hotelling(rng.normal(size=(300, 90)))
    assert set(detector.to_arviz().posterior) == {"threshold", "false_alarm_rate"}
    assert detector.to_arviz(draws=5, var_names="mean").posterior["mean"].shape == (4, 5, 90)


def test_updates_equal_one_fit(either_shape):
    seen, new = either_shape
    whole, grown = Hotelling(seen, random_seed=1), Hotelling(seen[:3], random_seed=1)
    early = grown.threshold
    assert grown.update(data=seen[3:20]) is grown
    for row in seen[20:]:
        grown.update(row)
    assert_array_equal(grown.model, seen)
    assert_allclose(grown.sigma, whole.sigma)
    assert grown.threshold == pytest.approx(whole.threshold)
    assert grown.threshold != early
    assert_allclose(grown.predict_dissimilarity(new), whole.predict_dissimilarity(new))
    assert_allclose(grown.summary(), whole.summary())


def test_update_and_refit_of_the_f_limit_copy_no_earlier_rows(rng):
    seen = rng.normal(size=(200_000, 5))
    detector = Hotelling(seen, calibration="model")
    assert peak_bytes(lambda: detector.update(seen[0]).predict(seen[0])) < seen.nbytes / 20


def test_scoring_memory_is_the_answer_plus_a_block(rng):
    new = rng.normal(size=(100_000, 20))
    detector = Hotelling(new[:100])
    assert peak_bytes(lambda: detector.predict(new)) < new.nbytes / 5


def test_new_significance_level_moves_the_limit(either_shape):
    seen, new = either_shape
    detector, fresh = Hotelling(seen, 0.01), Hotelling(seen, 0.3)
    strict = detector.predict(new)
    detector.significance_level = 0.3
    assert detector.threshold == fresh.threshold
    assert detector.settings == fresh.settings
    assert_array_equal(detector.predict(new), fresh.predict(new))
    assert detector.predict(new).sum() > strict.sum()


def test_row_scores_the_same_alone_or_among_100(either_shape):
    seen, new = either_shape
    detector = Hotelling(seen)
    alone = np.concatenate([detector.predict_dissimilarity(row) for row in new])
    assert_allclose(alone, detector.predict_dissimilarity(new), rtol=1e-12)


def test_callers_edits_change_nothing(either_shape):
    seen, new = either_shape
    given, added = seen[:-5].copy(), seen[-5:].copy()
    detector = Hotelling(given).update(added)
    for array in (given, added, detector.model, detector.mean, detector.sigma):
        array[:] = 0
    detector.settings["significance_level"] = 0.9
    assert_array_equal(detector.model, seen)
    assert detector.threshold == pytest.approx(Hotelling(seen).threshold)
    assert_allclose(detector.predict_dissimilarity(new), Hotelling(seen).predict_dissimilarity(new))


def test_repr_says_where_the_limit_comes_from(rows, rng):
    assert repr(Hotelling(rows)) == (
        "<Hotelling: 60 rows × 3 columns, significance_level=0.05, threshold=8.734 "
        "(F limit at rank 3)>"
    )
    wide = rng.normal(size=(30, 50))
    assert repr(Hotelling(wide)).endswith("(limit from 30 held-out scores)>")
    assert "extended by a power-law tail" in repr(Hotelling(wide, 0.01))


@pytest.mark.parametrize("count", [21, 24])
def test_barely_more_rows_than_columns_warns_once(rng, count):
    detector = Hotelling(rng.normal(size=(count, 20)), calibration="model")
    with pytest.warns(PriorlyWarning, match=f"{count} rows for 20.*at least 25 rows") as caught:
        detector.predict(np.zeros(20))
    assert caught[0].filename == __file__
    assert not detector.predict(detector.mean).any()


@pytest.mark.parametrize(("count", "rank"), [(20, 20), (25, 20), (21, 10)])
def test_no_warning_where_a_shift_is_seen(rng, count, rank):
    mixing = np.tile(np.eye(rank), 20 // rank)
    detector = Hotelling(rng.normal(size=(count, rank)) @ mixing)
    with warnings.catch_warnings(action="error"):
        assert detector.predict(np.full(20, 10)).all()


@pytest.mark.parametrize("fold", [np.arange(100, 90_000), np.arange(3, 200_000, 10)])
def test_the_pieces_of_a_large_table_give_the_moments_outside_a_fold(fold, rng):
    rows = 1e6 + rng.normal(size=(200_000, 16))
    rows[fold[0]] = 1e15
    pieces, rest = Pieces(rows), np.delete(rows, fold, axis=0)
    for moments, first in (pieces.without(fold), pieces.without(fold)):
        np.testing.assert_allclose(moments.covariance, np.cov(rest.T), atol=1e-9)
        np.testing.assert_array_equal(first, rest[:256])


@pytest.mark.parametrize("row_count", [21, 24])
def test_barely_more_rows_than_columns_detects_a_shift(rng, row_count):
    detectors = [Hotelling(rng.normal(size=(row_count, 20))) for _ in range(60)]
    new = rng.normal(size=(200, 20))
    assert np.mean([detector.predict(new) for detector in detectors]) < 0.06
    assert np.mean([detector.predict(new + 3) for detector in detectors]) > 0.99
