"""Fit, calibrate and predict with the other detectors, beside scikit-learn."""

from functools import partial

import faiss
import numpy as np
from scipy import sparse
from sklearn.covariance import MinCovDet
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import StandardScaler

from priorly.anomaly import Hotelling, NaiveBayes, Neighbors
from tests.benchmarks.harness import Job

K = 10


def our_distances(seen, new):
    return Neighbors(seen, k_determine=K, significance_level=0.05, progressbar=False).predict(new)


def their_distances(seen, new):
    scaler = StandardScaler().fit(seen)
    search = NearestNeighbors(n_neighbors=K).fit(scaler.transform(seen))
    limit = np.quantile(search.kneighbors()[0].mean(axis=1), 0.95)
    return search.kneighbors(scaler.transform(new))[0].mean(axis=1) > limit


def faiss_distances(seen, new):
    centre, scale = seen.mean(axis=0), seen.std(axis=0)
    seen, new = (((rows - centre) / scale).astype(np.float32) for rows in (seen, new))
    index = faiss.IndexFlatL2(seen.shape[1])
    index.add(seen)
    limit = np.quantile(np.sqrt(index.search(seen, K + 1)[0][:, 1:]).mean(axis=1), 0.95)
    return np.sqrt(index.search(new, K)[0]).mean(axis=1) > limit


def our_classes(seen, labels, new):
    return Neighbors(seen, labels).predict(new)


def their_classes(seen, labels, new):
    classifier = KNeighborsClassifier(K).fit(seen, labels)
    classifier.predict(None)
    return classifier.predict(new)


def our_words(counts, labels):
    return NaiveBayes(counts, labels).predict(counts)


def their_words(counts, labels):
    model = MultinomialNB(fit_prior=False)
    cross_val_predict(model, counts, labels, method="predict_log_proba")
    return model.fit(counts, labels).predict(counts)


def mostly_equal(ours, theirs):
    """The limits differ a little, so rows near them may."""
    return np.mean(ours == theirs) > 0.9


def nearly_equal(ours, theirs):
    """The scores are the same, and the limits a rank or two apart."""
    return np.mean(ours != theirs) <= 3 / min(len(ours), 1000)


def words(rows, width, rng):
    labels = rng.random(rows) < 0.3
    chosen = (width * rng.random((rows, 50)) ** 3).astype(int)
    chosen[labels, :10] = width - 1 - chosen[labels, :10]
    places = np.repeat(np.arange(rows), 50), chosen.ravel()
    return sparse.csr_array((np.ones(chosen.size, dtype=int), places), (rows, width)), labels


def jobs():
    rng = np.random.default_rng(0)
    for rows, width, target in [(300, 5, 2), (30_000, 64, 3), (30_000, 10, 3), (50_000, 4, 1.5)]:
        data = rng.normal(size=(rows, width)), rng.normal(size=(min(rows, 10_000), width))
        name = f"Neighbors fit, leave-one-out and predict, {rows:,} × {width}"
        theirs = {"scikit-learn": partial(their_distances, *data)}
        also = {"faiss, flat float32": partial(faiss_distances, *data)}
        yield Job(name, partial(our_distances, *data), theirs, target, nearly_equal, also)
    for rows in (300, 20_000):
        labels = rng.integers(3, size=rows)
        seen, new = rng.normal(size=(2, rows, 10)) + 3 * np.eye(10)[labels]
        name = f"The same with three classes, {rows:,} × 10"
        theirs = {"scikit-learn": partial(their_classes, seen, labels, new)}
        yield Job(name, partial(our_classes, seen, labels, new), theirs, 2, mostly_equal)
    for rows, width in [(1000, 2000), (100_000, 20_000)]:
        data = words(rows, width, rng)
        name = f"NaiveBayes fit, validation and predict, sparse {rows:,} × {width:,}"
        theirs = {"scikit-learn": partial(their_words, *data)}
        yield Job(name, partial(our_words, *data), theirs, 2, mostly_equal)
    rows = rng.normal(size=(2000, 10))
    yield Job(
        "A robust review, 2,000 × 10",
        lambda: Hotelling(rows).phase_one(robust=True),
        {"scikit-learn": lambda: MinCovDet(random_state=0).fit(rows)},
        2,
    )
