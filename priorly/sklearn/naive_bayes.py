"""The naive Bayes detector, as a binary scikit-learn classifier."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from priorly import anomaly
from priorly.arrays import Array
from priorly.inputs import find_anomalous_label
from priorly.sklearn.base import Classifier, RandomState


class NaiveBayesClassifier(Classifier):
    """Tell two classes apart by their mix of counts, at a limit set on out-of-fold scores.

    Rows may be sparse. A fraction, such as a tf-idf weight, counts as that many events.

    Parameters
    ----------
    prior : two scipy.stats.dirichlet or vectors of alpha, or float, optional
        For the normal class and the anomalous one. A number is every alpha of both: 1 by default.
    anomalous_label : optional
        As for `priorly.anomaly.NaiveBayes`. It is needed only with ``significance_level`` or a
        prior for each class.
    significance_level : float, optional
        The share of new normal rows to flag. By default the limit balances the two recalls.
    validation_rate, model_lightweight, calibration, confidence, progressbar
        As for `priorly.anomaly.NaiveBayes`.
    random_state : int, Generator, RandomState or None
        Seeds the posterior draws of `detector_`. Scores and the limit are not random.

    Attributes
    ----------
    detector_ : priorly.anomaly.NaiveBayes
    classes_ : ndarray of shape (2,)
        The labels, sorted. ``detector_.classes`` has the normal one first.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns are named by text.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> from priorly.sklearn import NaiveBayesClassifier
    >>> mail = ["team meeting", "meeting notes", "team notes", "win prize", "prize prize"]
    >>> model = make_pipeline(CountVectorizer(), NaiveBayesClassifier())
    >>> model.fit(mail, ["ham", "ham", "ham", "spam", "spam"]).predict(["a prize"]).tolist()
    ['spam']
    """

    _fewest_columns = 2

    def __init__(
        self,
        prior: Any = None,
        *,
        validation_rate: float = 0.2,
        model_lightweight: bool = True,
        anomalous_label: Any = None,
        significance_level: float | None = None,
        calibration: str = "auto",
        confidence: float | None = None,
        random_state: RandomState = None,
        progressbar: bool = False,
    ) -> None:
        self.prior = prior
        self.validation_rate = validation_rate
        self.model_lightweight = model_lightweight
        self.anomalous_label = anomalous_label
        self.significance_level = significance_level
        self.calibration = calibration
        self.confidence = confidence
        self.random_state = random_state
        self.progressbar = progressbar

    def predict(self, X: Any) -> Array:
        """The anomalous label where the score is strictly above the limit, else the normal one."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(np.intp)]

    def decision_function(self, X: Any) -> Array:
        """The score's distance from the limit, of shape (m,): positive for ``classes_[1]``."""
        rows, detector = self._new_rows(X), self._take_snapshot().detector_
        excess = detector.predict_dissimilarity(rows) - detector.threshold
        if self.detector_.classes[1] == self.classes_[1]:
            return excess
        # A row on the limit is normal, which here is the class that needs a positive value.
        return np.where(excess == 0, np.finfo(float).tiny, -excess)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.classifier_tags.multi_class = False
        return tags

    def _new_detector(self, rows: Any, labels: Array) -> anomaly.NaiveBayes:
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported. There are {len(self.classes_)} classes: "
                "wrap this estimator in sklearn.multiclass.OneVsRestClassifier."
            )
        check_array(rows, accept_sparse=True, ensure_non_negative=True, estimator=self)
        options = self._options()
        # A search cannot spell out vectors, since each fold has its own vocabulary.
        if is_shared := isinstance(self.prior, Real):
            options["prior"] = np.full((2, self.n_features_in_), self.prior)
        is_symmetric = self.significance_level is None and (self.prior is None or is_shared)
        if is_symmetric and self.anomalous_label is None:
            # The two classes are treated alike, so either may be the anomalous one.
            classes, counts = np.unique(labels, return_counts=True)
            if len(classes) == 2 and find_anomalous_label(tuple(classes.tolist()), counts) is None:
                options["anomalous_label"] = classes.tolist()[1]
        return anomaly.NaiveBayes(rows, labels, fractional=True, **options)
