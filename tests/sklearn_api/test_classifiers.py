import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from priorly import anomaly, datasets
from priorly.sklearn import LMNN, NaiveBayesClassifier, NeighborsClassifier

pytestmark = pytest.mark.filterwarnings("error")
WORDS = ["agenda", "meeting", "notes", "offer", "prize"]
MIXES = np.array([[0.3, 0.3, 0.2, 0.1, 0.1], [0.1, 0.2, 0.2, 0.2, 0.3]])
IS_SPAM = np.arange(120) % 4 == 0
COUNTS = np.random.default_rng(1).multinomial(12, MIXES[IS_SPAM.astype(int)])
MAIL = [" ".join(np.repeat(WORDS, row)) for row in COUNTS]


def sparse_frame(values):
    return pd.DataFrame(values, columns=WORDS).astype(pd.SparseDtype(float, 0))


@pytest.fixture
def wine():
    rows = datasets.wine()
    return rows, rows.pop("cultivar")


@pytest.mark.parametrize("names", [("ham", "spam"), ("normal", "attack"), (1, -1), (False, True)])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix, sparse_frame])
def test_naive_bayes_gives_the_detectors_answers(names, container):
    rows, labels = container(COUNTS), np.array(names)[IS_SPAM.astype(int)]
    model = NaiveBayesClassifier(significance_level=0.1, random_state=1).fit(rows, labels)
    detector = anomaly.NaiveBayes(rows, labels, significance_level=0.1, random_seed=1)
    np.testing.assert_array_equal(model.predict(rows) == names[1], detector.predict(rows))
    assert roc_auc_score(labels, model.decision_function(rows)) == pytest.approx(
        roc_auc_score(IS_SPAM, detector.predict_dissimilarity(rows))
    )
    pd.testing.assert_frame_equal(model.detector_.summary(), detector.summary())
    assert sparse.issparse(model.detector_.x) == (container is not np.asarray)
    assert model.detector_.columns == detector.columns


@pytest.mark.parametrize("anomalous", [0, 1])
def test_a_row_on_the_limit_is_normal(anomalous):
    model = NaiveBayesClassifier(anomalous_label=anomalous).fit(np.ones((10, 2)), [0, 1] * 5)
    assert model.detector_.threshold == 0
    assert model.predict([[0, 0]]).item() == 1 - anomalous


def test_classes_of_one_size_raise_only_if_it_matters_which_is_anomalous():
    labels = ["a", "b"] * 60
    NaiveBayesClassifier(0.5).fit(COUNTS, labels)
    with pytest.raises(ValueError, match="anomalous_label="):
        NaiveBayesClassifier(significance_level=0.1).fit(COUNTS, labels)


@pytest.mark.parametrize("vectorizer", [CountVectorizer, TfidfVectorizer])
def test_text_is_scored_as_by_multinomial_nb(vectorizer):
    ours = make_pipeline(vectorizer(), NaiveBayesClassifier(0.5)).fit(MAIL, IS_SPAM)
    theirs = make_pipeline(vectorizer(), MultinomialNB(alpha=0.5, fit_prior=False))
    logs = theirs.fit(MAIL, IS_SPAM).predict_log_proba(MAIL)
    scores = ours.decision_function(MAIL) + ours[-1].detector_.threshold
    np.testing.assert_allclose(scores, logs[:, 1] - logs[:, 0])
    grid = {"naivebayesclassifier__prior": [0.5, 1e4]}
    search = GridSearchCV(ours, grid, scoring="roc_auc").fit(MAIL, IS_SPAM)
    expected = cross_val_score(theirs, MAIL, IS_SPAM, scoring="roc_auc").mean()
    assert search.cv_results_["mean_test_score"][0] == pytest.approx(expected, abs=0.005)


def test_new_rows_cannot_hold_negative_weights():
    with pytest.raises(ValueError, match="negative"):
        NaiveBayesClassifier().fit(COUNTS, IS_SPAM).predict(sparse.csr_array(-COUNTS))


def test_naive_bayes_takes_more_classes_one_against_the_rest(wine):
    with pytest.raises(ValueError, match="OneVsRestClassifier"):
        NaiveBayesClassifier().fit(*wine)
    assert OneVsRestClassifier(NaiveBayesClassifier()).fit(*wine).score(*wine) > 0.7


@pytest.mark.parametrize("classifier", [NaiveBayesClassifier, NeighborsClassifier])
def test_partial_fit_equals_one_fit(classifier):
    rows, model = COUNTS / 3, classifier()
    for part in (slice(50), slice(50, 51), slice(51, None)):
        model.partial_fit(rows[part], IS_SPAM[part], classes=[False, True])
    expected = classifier().fit(rows, IS_SPAM).decision_function(rows)
    np.testing.assert_allclose(model.decision_function(rows), expected, atol=1e-9)


def test_a_class_may_come_late_only_if_it_was_declared(wine):
    rows, cultivar = wine
    early, late = ((rows[part], cultivar[part]) for part in (cultivar > 1, cultivar == 1))
    with pytest.raises(ValueError, match="classes="):
        NeighborsClassifier().partial_fit(*early).partial_fit(*late)
    model = NeighborsClassifier().partial_fit(*early, classes=[1, 2, 3])
    np.testing.assert_array_equal(model.decision_function(rows).argmax(1) + 1, model.predict(rows))
    with pytest.raises(ValueError, match="first call"):
        model.partial_fit(*late, classes=[1, 2])
    assert model.partial_fit(*late).detector_.classes == (1, 2, 3)


@pytest.mark.parametrize("mode", ["KNN", "LMNN"])
def test_neighbors_gives_the_detectors_classes(mode, wine):
    rows, cultivar = wine
    model = NeighborsClassifier(nearing_mode=mode).fit(rows[::2], cultivar[::2])
    expected = anomaly.Neighbors(rows[::2], cultivar[::2], nearing_mode=mode).predict(rows)
    np.testing.assert_array_equal(model.predict(rows), expected)
    np.testing.assert_array_equal(model.decision_function(rows).argmax(axis=1) + 1, expected)


def test_neighbors_is_ranked_by_the_pairs_score():
    folds, expected = StratifiedKFold(3), []
    for train, test in folds.split(COUNTS, IS_SPAM):
        scores = anomaly.Neighbors(COUNTS[train], IS_SPAM[train]).predict_dissimilarity(
            COUNTS[test]
        )
        expected.append(roc_auc_score(IS_SPAM[test], scores[False, True]))
    found = cross_val_score(NeighborsClassifier(), COUNTS, IS_SPAM, scoring="roc_auc", cv=folds)
    np.testing.assert_allclose(found, expected)


def test_lmnn_applies_the_detectors_metric(wine):
    rows, cultivar = wine
    metric = anomaly.Neighbors(rows, cultivar, nearing_mode="LMNN").trans
    np.testing.assert_allclose(LMNN().fit_transform(rows, cultivar), rows.to_numpy() @ metric.T)


def test_lmnn_helps_another_classifier(wine):
    plain = cross_val_score(KNeighborsClassifier(), *wine, cv=3).mean()
    learnt = cross_val_score(make_pipeline(LMNN(), KNeighborsClassifier()), *wine, cv=3).mean()
    assert learnt > plain + 0.1
