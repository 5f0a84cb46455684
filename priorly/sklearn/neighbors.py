"""The nearest-neighbour detector with labels, as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from priorly import anomaly
from priorly.anomaly.neighbors.kamap import Optimizer
from priorly.arrays import Array
from priorly.sklearn.base import Classifier, RandomState


class NeighborsClassifier(Classifier):
    """Classify by the nearest training rows, with a k and a threshold for each pair of classes.

    Parameters
    ----------
    k_determine : int
        The largest k to try.
    nearing_mode : {"KNN", "LMNN"}
        Take distances on the columns as they are, or under a learnt metric.
    significance_level : float, optional
        The share of a pair's first class to give to its second. By default the recalls balance.
    distance_measure, kamap_optimizer, eta_determine, prior_prob_determine
        As for `priorly.anomaly.Neighbors`.
    anomalous_label, calibration, confidence, progressbar
        Likewise.
    random_state : int, Generator, RandomState or None
        Seeds the posterior draws of `detector_`. Scores and thresholds are not random.

    Attributes
    ----------
    detector_ : priorly.anomaly.Neighbors
    classes_ : ndarray
        The labels, sorted.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns are named by text.

    Examples
    --------
    >>> from priorly import datasets
    >>> from priorly.sklearn import NeighborsClassifier
    >>> flowers = datasets.iris()
    >>> species = flowers.pop("species")
    >>> NeighborsClassifier().fit(flowers, species).predict(flowers.iloc[[0, 100]]).tolist()
    ['setosa', 'virginica']
    """

    def __init__(
        self,
        k_determine: int = 10,
        *,
        nearing_mode: str = "KNN",
        distance_measure: float = 2,
        kamap_optimizer: Optimizer | None = None,
        eta_determine: float = 0.05,
        prior_prob_determine: Sequence[float] | Mapping[Any, float] | None = None,
        anomalous_label: Any = None,
        significance_level: float | None = None,
        calibration: str = "auto",
        confidence: float | None = None,
        random_state: RandomState = None,
        progressbar: bool = False,
    ) -> None:
        self.k_determine = k_determine
        self.nearing_mode = nearing_mode
        self.distance_measure = distance_measure
        self.kamap_optimizer = kamap_optimizer
        self.eta_determine = eta_determine
        self.prior_prob_determine = prior_prob_determine
        self.anomalous_label = anomalous_label
        self.significance_level = significance_level
        self.calibration = calibration
        self.confidence = confidence
        self.random_state = random_state
        self.progressbar = progressbar

    def predict(self, X: Any) -> Array:
        """The class that wins the most pairs."""
        rows = self._new_rows(X)
        return self.detector_.predict(rows).astype(self.classes_.dtype)

    def decision_function(self, X: Any) -> Array:
        """How strongly each row speaks for each class.

        Returns
        -------
        ndarray of shape (m,) or (m, classes)
            With two classes, the score less its threshold: positive for ``classes_[1]``. With more,
            the pairs that each class wins, and a half more for the predicted one, to break ties.
        """
        rows, detector = self._new_rows(X), self._take_snapshot().detector_
        scores, limits = detector.predict_dissimilarity(rows), detector.threshold
        if len(self.classes_) == 2:
            (pair,) = scores
            return (scores[pair] - limits[pair]) * (1 if pair[1] == self.classes_[1] else -1)
        place = {label: position for position, label in enumerate(self.classes_.tolist())}
        wins = 0.5 * (detector.predict(rows)[:, None] == self.classes_)
        for (first, second), limit in limits.items():
            winners = np.where(scores[first, second] > limit, place[second], place[first])
            wins[np.arange(len(rows)), winners] += 1
        return wins

    def _new_detector(self, rows: Any, labels: Array) -> anomaly.Neighbors:
        return anomaly.Neighbors(rows, labels, **self._options())
