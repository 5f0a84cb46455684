import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

from priorly import bayes
from priorly.anomaly import NaiveBayes

FLAGS = np.arange(100) >= 75


@pytest.fixture
def counts(rng):
    return rng.poisson(np.where(FLAGS[:, None], [1, 2, 4, 0.5], [3, 2, 1, 0.5]))


def test_score_is_the_log_likelihood_ratio_at_the_posterior_means(counts):
    priors = [stats.dirichlet([1, 2, 3, 4]), [0.5] * 4]
    detector = NaiveBayes(data=counts, labels=FLAGS, prior=priors)
    alphas = [counts[~FLAGS].sum(axis=0) + np.arange(1, 5), counts[FLAGS].sum(axis=0) + 0.5]
    assert_allclose([model.alpha for model in detector.models], alphas)
    usual, odd = (stats.multinomial.logpmf(counts, counts.sum(axis=1), a / a.sum()) for a in alphas)
    assert_allclose(detector.predict_dissimilarity(counts), odd - usual, atol=1e-10)
    shares = detector.summary("p", random_seed=1)["mean"]
    assert_allclose(shares, np.ravel([model.mean() for model in detector.models]), atol=0.003)


def test_named_priors_are_matched_by_name(counts):
    prior = pd.Series([100, 1, 1, 1], list("dcba"))
    detector = NaiveBayes(pd.DataFrame(counts, columns=list("abcd")), FLAGS, [prior, dict(prior)])
    assert_array_equal(detector.settings["prior"], [[1, 1, 1, 100]] * 2)


def test_limit_best_balances_scores_from_refits_on_the_other_folds(counts):
    detector = NaiveBayes(counts, FLAGS)
    fold = np.r_[15:30, 75:80]
    refit = NaiveBayes(np.delete(counts, fold, 0), np.delete(FLAGS, fold))
    assert_allclose(detector.a[fold], refit.predict_dissimilarity(counts[fold]))

    def balance(cut):
        return stats.hmean([np.mean(detector.a[FLAGS] > cut), np.mean(detector.a[~FLAGS] <= cut)])

    assert balance(detector.threshold) == max(map(balance, detector.a))


def test_uncertain_dirichlets_widen_the_threshold(rng):
    rows = rng.poisson(np.where(FLAGS[:, None], [1, 3], [3, 1]))
    vague = NaiveBayes(rows, FLAGS, random_seed=1)
    sure = NaiveBayes(rows, FLAGS, [1e6 * model.mean() for model in vague.models], random_seed=1)
    assert vague._choice.law.normal.drift.sd > 20 * sure._choice.law.normal.drift.sd
    draws = [np.log(model.rvs(20_000, random_state=rng)) for model in vague.models]
    typical = (rows[FLAGS].mean(axis=0) + rows[~FLAGS].mean(axis=0)) / 2
    expected = np.std((draws[1] - draws[0]) @ typical)
    assert vague._choice.law.normal.drift.sd == pytest.approx(expected, rel=0.03)


SPARSE = {
    "csr_matrix": sparse.csr_matrix,
    "csc_array": sparse.csc_array,
    "coo_array": sparse.coo_array,
    "lil_matrix": sparse.lil_matrix,
    "frame": lambda counts: pd.DataFrame(counts).astype(pd.SparseDtype(int, 0)),
}


@pytest.mark.parametrize("form", SPARSE)
def test_sparse_rows_give_the_dense_answers(counts, form):
    given, dense = SPARSE[form](counts), NaiveBayes(counts, FLAGS)
    detector = NaiveBayes(SPARSE[form](counts[:80]), FLAGS[:80]).update(counts[80:], FLAGS[80:])
    assert sparse.issparse(detector.x)
    assert detector.threshold == pytest.approx(dense.threshold)
    assert_array_equal(detector.predict(given), dense.predict(counts))
    assert_allclose(detector.explain(given).toarray(), dense.explain(counts))


def test_sparse_rows_are_never_made_dense(rng):
    wide = sparse.random_array((2000, 50_000), density=2e-4, rng=rng, format="csr").ceil()
    tracemalloc.start()
    detector = NaiveBayes(wide, np.arange(2000) % 5 == 0)
    detector.predict(wide), detector.explain(wide), detector.summary()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * 2000 * 50_000 / 20


@pytest.mark.parametrize("form", [np.array, sparse.csc_array])
@pytest.mark.parametrize(
    ("value", "words"), [(-1, "negative"), (0.5, "whole"), (np.nan, "missing")]
)
def test_bad_counts_are_named(counts, form, value, words):
    spoiled = counts.astype(float)
    spoiled[3], spoiled[4, 2] = 0, value
    with pytest.raises(ValueError, match=f"{value} at row 4, column 2: .*{words}"):
        NaiveBayes(form(spoiled), FLAGS)


@pytest.mark.parametrize("names", [(0, 1), (1, 2), (1, -1), (-1, 1), ("ok", "bad"), ("a", "b")])
def test_any_two_labels_work(counts, names):
    detector = NaiveBayes(counts, pd.Series(np.where(FLAGS, names[1], names[0])))
    assert detector.classes == names
    assert_array_equal(detector.predict(counts), NaiveBayes(counts, FLAGS).predict(counts))


def test_text_labels_of_equal_size_ask_which_is_anomalous(counts):
    labels = np.where(FLAGS, "anomaly", "normal")[50:]
    with pytest.raises(ValueError, match="anomalous_label="):
        NaiveBayes(counts[50:], labels)
    assert NaiveBayes(counts[50:], labels, anomalous_label="anomaly").predict([0, 2, 9, 0])


def test_without_its_rows_an_update_moves_the_models_alone(counts):
    detector = NaiveBayes(np.tile(counts, (50, 1)), np.tile(FLAGS, 50), model_lightweight=False)
    limit, whole = detector.threshold, NaiveBayes(np.tile(counts, (51, 1)), np.tile(FLAGS, 51))
    assert (detector.x, detector.y, detector.a) == (None, None, None)
    assert len(pickle.dumps(detector)) < len(pickle.dumps(whole)) * 0.6
    detector.update(counts, FLAGS)
    assert_allclose(detector.predict_dissimilarity(counts), whole.predict_dissimilarity(counts))
    assert detector.threshold == limit


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": FLAGS[1:]}, "one label for each row"),
        ({"labels": np.zeros(100)}, "two classes"),
        ({"labels": np.arange(100) % 3}, "two classes"),
        ({"labels": [None, *FLAGS[1:]]}, "row 0: a missing label"),
        ({"prior": stats.dirichlet([1] * 4)}, "list of two"),
        ({"prior": [[1] * 3] * 2}, "4 positive alphas"),
        ({"validation_rate": 0.8}, "at most 0.5"),
        ({"anomalous_label": "spam"}, "not one of"),
        ({"confidence": 0.9}, "Set significance_level"),
        ({"calibration": "model"}, "calibration must be"),
    ],
)
def test_bad_arguments_are_named(counts, options, message):
    with pytest.raises(ValueError, match=message):
        NaiveBayes(counts, **{"labels": FLAGS} | options)


def test_unknown_label_changes_nothing(counts):
    detector = NaiveBayes(counts, FLAGS)
    before = repr(detector)
    with pytest.raises(ValueError, match="labels has 2"):
        detector.update(counts[:2], [1, 2])
    assert repr(detector) == before


def test_a_sparse_table_past_the_column_limit_is_refused_before_its_totals_are_made():
    counts = sparse.csr_array(([1.0, 2.0], ([0, 1], [0, 5])), shape=(2, 10**11))
    with pytest.raises(ValueError, match="past the limit of 50,000,000"):
        NaiveBayes(counts, [False, True])


@pytest.mark.parametrize(("keys", "expected"), [([1, 0], [11, 61]), (["a", "b"], [61, 11])])
def test_labeled_prior_of_unnamed_columns(keys, expected, rng):
    counts, is_anomalous = rng.poisson(5, (40, 2)), np.arange(40) % 4 == 3
    prior = bayes.multinomial().update_posterior(dict(zip(keys, [60, 10], strict=True))).conjugate
    normal_model = NaiveBayes(counts, is_anomalous, [prior, prior]).models[0]
    assert (normal_model.alpha - counts[~is_anomalous].sum(axis=0)).tolist() == expected
