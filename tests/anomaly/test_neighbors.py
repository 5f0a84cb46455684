import itertools
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.spatial.distance import cdist

from priorly import datasets
from priorly.alerts import ThresholdError
from priorly.anomaly import Neighbors
from priorly.anomaly.neighbors.search import Index
from tests.anomaly.real_tables import split_accuracy

CODES = np.repeat([0, 1, 2], [50, 30, 20])


@pytest.fixture
def points(rng):
    return rng.normal(size=(100, 3)) + 2.5 * np.eye(3)[CODES]


@pytest.fixture(scope="module")
def wine():
    table = datasets.wine()
    cultivars = table.pop("cultivar").to_numpy()
    return table.to_numpy(), cultivars


def mean_distance(seen, new, k, order=2):
    sds = seen.std(axis=0, ddof=1)
    return np.sort(cdist(new / sds, seen / sds, "minkowski", p=order))[:, :k].mean(axis=1)


@pytest.mark.parametrize("order", [0.5, 1, 2, 3, np.inf])
def test_one_class_score_is_the_mean_standardised_distance(points, order):
    detector = Neighbors(points[:70], distance_measure=order, k_determine=4)
    expected = mean_distance(points[:70], points[70:], 4, order)
    assert_allclose(detector.predict_dissimilarity(points[70:]), expected)
    assert_allclose(detector.x @ detector.trans.T, points[:70] / points[:70].std(axis=0, ddof=1))


@pytest.mark.parametrize("outlier", [5, 1e3, 1e9])
def test_one_class_limit_is_read_from_refits_without_each_row(rng, outlier):
    rows = rng.normal(size=(60, 3))
    rows[9, 0] = outlier
    refits = np.sort([mean_distance(np.delete(rows, i, 0), rows[[i]], 5)[0] for i in range(60)])
    for rank in (1, 3, 20):
        detector = Neighbors(rows, significance_level=rank / 61, calibration="empirical")
        assert detector.threshold == pytest.approx(refits[-rank], rel=0.01)


def test_rare_columns_neither_raise_the_rate_nor_blind_the_limit(rng):
    def draw(count):
        return np.hstack([rng.normal(size=(count, 3)), rng.random((count, 30)) < 0.001])

    detectors = [Neighbors(draw(300), significance_level=0.01) for _ in range(30)]
    assert np.mean([detector.predict(draw(500)) for detector in detectors]) < 0.014
    assert all(detector.predict(100 * np.eye(33)[0]) for detector in detectors)


def test_explain_names_training_rows_by_their_index(points):
    frame = pd.DataFrame(points, index=pd.date_range("2020", periods=100))
    nearest = (
        Neighbors(frame[:60]).update(frame[60:99]).update(frame.iloc[99]).explain(points[77] + 1e-3)
    )
    assert nearest.loc[(0, 1), "neighbor"] == frame.index[77]


def pair_scores(distances, k, i, j):
    nearest = CODES[np.argsort(distances)[:, :k]]
    counts, sizes = [(nearest == code).sum(axis=1) + 0.5 for code in (i, j)], np.bincount(CODES)
    return np.log(counts[1] / counts[0] * sizes[i] / sizes[j])


@pytest.mark.parametrize("order", [1, 2, np.inf])
def test_pair_scores_count_the_nearest_rows(points, rng, order):
    detector, new = Neighbors(points, CODES, order), rng.normal(1, 1, (40, 3))
    scores, distances = (
        detector.predict_dissimilarity(new),
        cdist(new, points, "minkowski", p=order),
    )
    assert list(scores) == list(detector.thre) == [(0, 1), (0, 2), (1, 2)]
    for pair, (k, _) in detector.thre.items():
        assert_allclose(scores[pair], pair_scores(distances, k, *pair))
    assert_array_equal(detector.trans, np.eye(3))
    assert_array_equal(detector.y, CODES)


def test_optimizer_gets_leave_one_out_recalls_and_is_obeyed(points):
    maps = []

    def third(scores, k_axis, a_axis):
        maps.append((scores, k_axis, a_axis))
        return 3, 0.25

    detector = Neighbors(points, CODES, kamap_optimizer=third, k_determine=6)
    assert detector.thre == dict.fromkeys([(0, 1), (0, 2), (1, 2)], (3, 0.25))
    scores, k_axis, a_axis = maps[1]
    assert k_axis.tolist() == [1, 2, 3, 4, 5, 6]
    distances = cdist(points, points) + np.diag(np.full(100, np.inf))
    for k in k_axis:
        flags = pair_scores(distances, k, 0, 2)[:, None] > a_axis
        recalls = [1 - flags[CODES == 0].mean(axis=0), flags[CODES == 2].mean(axis=0)]
        assert_allclose(scores[k - 1], stats.hmean(recalls))
    assert_array_equal(detector.recall_map((0, 2)), scores)


def test_default_optimizer_takes_nearly_the_best(points):
    detector = Neighbors(points, CODES)
    for pair, cell in detector.thre.items():
        recalls = detector.recall_map(pair)
        assert recalls.loc[cell] >= recalls.max(axis=None) - 0.01


@pytest.mark.parametrize("weights", [[1, 1, 20], {2: 20, 0: 1, 1: 1}])
def test_prior_weights_shift_scores_by_their_log_odds(points, weights):
    plain, leaning = (Neighbors(points, CODES, prior_prob_determine=w) for w in (None, weights))
    before, after = plain.predict_dissimilarity(points), leaning.predict_dissimilarity(points)
    assert_allclose(after[0, 1], before[0, 1])
    assert_allclose(after[1, 2], before[1, 2] + np.log(20))
    assert (leaning.predict(points) == 2).sum() > (plain.predict(points) == 2).sum()
    rates = [
        d.summary(random_seed=1).loc["false_alarm_rate[0 vs 2]", "mean"] for d in (plain, leaning)
    ]
    assert rates[1] > rates[0]


@pytest.mark.parametrize("names", [[1, 2, 7], ["x", "y", "z"]])
def test_any_labels_work_and_an_update_may_add_one(points, names):
    labels = np.array(names)[CODES]
    detector = Neighbors(points[50:], labels[50:]).update(points[:50], labels[:50])
    assert detector.classes == tuple(names)
    assert (detector.predict(points) == labels).mean() > 0.85
    assert detector.to_arviz(draws=5).posterior["threshold"].dims == ("chain", "draw", "pair")


@pytest.mark.parametrize("mode", ["KNN", "LMNN"])
@pytest.mark.parametrize("size", [1, 2, 5])
def test_class_with_no_more_than_k_rows_is_found(rng, mode, size):
    rows = rng.normal(size=(60 + size, 2)) + 10 * (np.arange(60 + size) >= 60)[:, None]
    detector = Neighbors(rows, np.arange(60 + size) >= 60, nearing_mode=mode)
    assert detector.predict([[0, 0], [10, 10]]).tolist() == [False, True]
    assert np.isfinite(detector.summary()).all(axis=None)


def test_votes_have_no_tail_to_extend(rng):
    labels = np.arange(220) >= 200
    detector = Neighbors(rng.normal(size=(220, 2)) + 3.5 * labels[:, None], labels)
    assert detector.p_value([3.5, 3.5])[False, True] == pytest.approx(1 / 201)
    assert not detector.predict(rng.normal(size=(5000, 2)), false_discovery_rate=0.05).any()
    detector.significance_level = 0.001
    with pytest.raises(ThresholdError, match="too few to hold"):
        detector.predict([3.5, 3.5])


def test_level_that_no_vote_can_hold_is_an_error(rng):
    noise, labels = rng.normal(size=(300, 2)), np.arange(300) % 2
    with pytest.raises(ThresholdError, match="unanimous"):
        Neighbors(noise, labels, k_determine=1, significance_level=0.1).predict(noise)


def test_tied_distances_favour_no_class():
    labels = np.arange(400) >= 200
    detector = Neighbors(np.zeros(400), labels, kamap_optimizer=lambda *_: (60, 0), k_determine=60)
    assert 0.3 < detector.explain([0])["label"].mean() < 0.7


@pytest.mark.parametrize("scale", [1, 1000])
def test_lmnn_learns_raw_wine_in_any_units(wine, scale):
    rows, cultivars = wine
    assert split_accuracy(partial(Neighbors, nearing_mode="LMNN"), scale * rows, cultivars) >= 0.94
    assert split_accuracy(Neighbors, rows, cultivars) < 0.8


def test_lmnn_distances_are_those_of_trans(wine):
    detector = Neighbors(*wine, nearing_mode="LMNN")
    nearest, placed = detector.explain(wine[0][5]), wine[0] @ detector.trans.T
    expected = np.sort(cdist(placed[[5]], placed)[0])[: len(nearest)]
    assert_allclose(nearest["distance"], expected, atol=1e-9)


def test_learnt_metric_does_not_flatter_the_posterior(rng):
    noise, labels = rng.normal(size=(90, 30)), np.arange(90) % 2
    means = Neighbors(noise, labels, nearing_mode="LMNN", random_seed=1).summary()["mean"]
    assert means["detection_rate[0 vs 1]"] - means["false_alarm_rate[0 vs 1]"] < 0.25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": np.zeros(100)}, "the one class"),
        ({"labels": None, "nearing_mode": "LMNN"}, "needs labels"),
        ({"nearing_mode": "lmnn"}, "'KNN', 'LMNN'"),
        ({"labels": np.linspace(0, 1, 100)}, "measurements"),
        ({"labels": "y"}, "data.pop"),
        ({"distance_measure": 0}, "distance_measure"),
        ({"k_determine": 0}, "k_determine"),
        ({"k_determine": 10**6}, "past the limit"),
        ({"eta_determine": -1}, "eta_determine"),
        ({"kamap_optimizer": 3}, "must be a function"),
        ({"kamap_optimizer": lambda *_: 3}, r"must return \(k, a\)"),
        ({"kamap_optimizer": lambda *_: (0, 1.0)}, "not a position"),
        ({"prior_prob_determine": [1, 2]}, "one weight for each"),
        ({"prior_prob_determine": [1, 2, 0]}, "above 0"),
    ],
)
def test_bad_arguments_are_named(points, options, message):
    with pytest.raises(ValueError, match=message):
        Neighbors(points, **{"labels": CODES} | options).predict(points)


def test_labels_must_fit_the_rows_and_the_first_fit(points):
    with pytest.raises(ValueError, match="needs labels too"):
        Neighbors(points, CODES).update(points)
    with pytest.raises(ValueError, match="normal rows alone"):
        Neighbors(points).update(points, CODES)
    with pytest.raises(ValueError, match="mix text with numbers"):
        Neighbors(points, CODES).update(points, CODES.astype(str))
    with pytest.raises(ValueError, match="another order"):
        Neighbors(pd.DataFrame(points), pd.Series(CODES)[::-1])
    with pytest.raises(ValueError, match="needs two classes"):
        Neighbors(points, CODES).predict(points, false_discovery_rate=0.1)


def test_a_false_alarm_rate_is_held_for_the_normal_class_whatever_its_name():
    rng = np.random.default_rng(3)
    is_ill = rng.random(3000) < 0.25
    rows, labels = rng.normal(size=(3000, 2)) + is_ill[:, None], np.where(is_ill, "ill", "well")
    with pytest.raises(ValueError, match="anomalous_label="):
        Neighbors(rows, labels, significance_level=0.05)
    balanced = Neighbors(rows, labels)
    with pytest.raises(ValueError, match="anomalous_label="):
        balanced.significance_level = 0.05
    with pytest.raises(ValueError, match="anomalous_label="):
        balanced.predict(rows, false_discovery_rate=0.1)
    assert balanced.significance_level is None
    detector = Neighbors(rows, labels, anomalous_label="ill", significance_level=0.05)
    assert 0.015 < np.mean(detector.predict(rng.normal(size=(5000, 2))) == "ill") < 0.06


def test_a_list_of_prior_weights_stays_in_sorted_order_beside_an_anomalous_label():
    rows, labels = np.arange(40.0)[:, None] % 7, ["a", "b"] * 20
    listed, named = (
        Neighbors(rows, labels, anomalous_label="a", prior_prob_determine=weights)
        for weights in ([1, 3], {"a": 1, "b": 3})
    )
    scores = [one.predict_dissimilarity(rows)["b", "a"] for one in (listed, named)]
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("is_labelled", [False, True])
@pytest.mark.parametrize("decimals", [0, 9], ids=["ties", "distinct"])
def test_a_stream_of_updates_gives_each_time_the_fit_on_all_the_rows(decimals, is_labelled, order):
    rng = np.random.default_rng(8)
    rows, labels = (3 * rng.standard_t(4, (700, 3))).round(decimals), rng.integers(2, size=700)
    rows[430, 0] = 90

    def part(first, last):
        return [rows[first:last], labels[first:last]][: 1 + is_labelled]

    def held_out(detector):
        if is_labelled:
            return detector.recall_map().to_numpy()
        return detector._fit.left_out

    options = {"distance_measure": order, "calibration": "empirical"}
    detector = Neighbors(*part(0, 400), **options)
    for first, last in itertools.pairwise([400, 400, 401, 402, 430, 431, 432, 480, 700]):
        fresh = Neighbors(*part(0, last), **options)
        detector.update(*part(first, last))
        np.testing.assert_array_equal(held_out(detector), held_out(fresh))


def test_one_more_row_is_searched_for_with_few_others(monkeypatch):
    rows, asked = np.random.default_rng(9).normal(size=(3001, 4)), []
    detector, query = Neighbors(rows[:-1]), Index.query
    assert detector.threshold
    monkeypatch.setattr(Index, "query", lambda *a: asked.append(len(a[1])) or query(*a))
    assert detector.update(rows[-1]).threshold
    assert 1 <= sum(asked) < 100
