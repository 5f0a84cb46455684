"""The detectors that learn from normal rows alone, as scikit-learn outlier detectors."""

from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils import _safe_indexing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from priorly import alerts, anomaly
from priorly.anomaly.training_scores import score_without_self_matches
from priorly.arrays import Array
from priorly.inputs import read_flag
from priorly.sklearn.base import RandomState, Wrapper


def _judges_new_rows(estimator: OutlierDetector) -> bool:
    if not estimator.novelty:
        raise AttributeError("novelty=False is for fit_predict. For new rows, set novelty=True.")
    return True


class OutlierDetector(OutlierMixin, Wrapper):
    novelty: bool
    _detector_type: Any

    @property
    def offset_(self) -> float:
        """Minus the detector's threshold. A row is an outlier if it scores strictly below it."""
        check_is_fitted(self)
        return -float(self.detector_.threshold)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a new `detector_` to the normal rows ``X``. ``y`` is ignored."""
        self._forget()
        return self.partial_fit(X)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add normal rows. The result equals a fit on all the rows. ``y`` is ignored."""
        rows = self._training_rows(X, self._validate(X))
        if not self.__sklearn_is_fitted__():
            return self._keep(self._detector_type(rows, **self._options()))
        self.detector_.update(rows)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Fit, and give -1 for each outlier among the training rows and 1 for the others.

        Each row's score and threshold come from the other rows, so about ``significance_level`` of
        normal rows are flagged.
        """
        values = self.fit(X)._new_rows(X)
        return _as_signs(self._compute_scores(values, is_training=True) > self.detector_.threshold)

    @available_if(_judges_new_rows)
    def predict(self, X: Any) -> Array:
        """-1 for an outlier, and 1 for an inlier."""
        return _as_signs(self.decision_function(X) < 0)

    @available_if(_judges_new_rows)
    def decision_function(self, X: Any) -> Array:
        """`score_samples` less `offset_`. It is negative for an outlier, and 0 is an inlier."""
        snapshot = self._take_snapshot()
        return snapshot.score_samples(X) - snapshot.offset_

    @available_if(_judges_new_rows)
    def score_samples(self, X: Any) -> Array:
        """Minus the detector's score, so that lower is more anomalous.

        A training row gets its held-out score, unless duplicate rows are common.
        """
        return -self._compute_scores(self._new_rows(X), is_training=False)

    def _training_rows(self, X: Any, values: Array) -> Any:
        return self._with_names(X, values)

    def _compute_scores(self, values: Array, is_training: bool) -> Array:
        return score_without_self_matches(self.detector_, values, is_training)

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        read_flag(options.pop("novelty"), "novelty")
        return options


def _as_signs(is_outlier: Array) -> Array:
    return np.where(is_outlier, -1, 1)


class HotellingDetector(OutlierDetector):
    """Flag rows that lie far from the training rows, in Mahalanobis distance.

    Parameters
    ----------
    significance_level : float
        The share of new normal rows to flag.
    calibration, confidence, progressbar
        As for `priorly.anomaly.Hotelling`.
    n_components : int, optional
        Take T² on this many principal components, and watch the rest by their squared error.
    novelty : bool
        False removes the methods for new rows, and leaves `fit_predict`.
    random_state : int, Generator, RandomState or None
        Seeds the posterior draws of `detector_`. Scores and the limit are not random.

    Attributes
    ----------
    detector_ : priorly.anomaly.Hotelling
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns are named by text.

    Examples
    --------
    >>> from priorly import datasets
    >>> from priorly.sklearn import HotellingDetector
    >>> flowers = datasets.iris().drop(columns="species")
    >>> model = HotellingDetector().fit(flowers[:50])
    >>> model.predict(flowers.iloc[[0, 100]])
    array([ 1, -1])
    >>> model.detector_.explain(flowers.iloc[[100]]).idxmax(axis=1).item()
    'petal_length'
    """

    _detector_type = anomaly.Hotelling

    def __init__(
        self,
        significance_level: float = 0.05,
        *,
        calibration: str = "auto",
        confidence: float | None = None,
        n_components: int | None = None,
        novelty: bool = True,
        random_state: RandomState = None,
        progressbar: bool = False,
    ) -> None:
        self.significance_level = significance_level
        self.calibration = calibration
        self.confidence = confidence
        self.n_components = n_components
        self.novelty = novelty
        self.random_state = random_state
        self.progressbar = progressbar

    @property
    def _fewest_columns(self) -> int:  # type: ignore[override]
        return 1 if self.n_components is None else 2


class VonMisesFisherDetector(OutlierDetector):
    """Flag rows that point away from the training rows, whatever their length.

    A row of zeros has no direction. The fit leaves it out, with a warning. Its score is 1, as for
    `sklearn.metrics.pairwise.cosine_distances`.

    Parameters
    ----------
    significance_level : float
        The share of new normal rows to flag.
    calibration, confidence, progressbar
        As for `priorly.anomaly.VonMisesFisher`.
    novelty : bool
        False removes the methods for new rows, and leaves `fit_predict`.
    random_state : int, Generator, RandomState or None
        Seeds the posterior draws of `detector_`. Scores and the limit are not random.

    Attributes
    ----------
    detector_ : priorly.anomaly.VonMisesFisher
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns are named by text.

    Examples
    --------
    >>> from priorly import datasets
    >>> from priorly.sklearn import VonMisesFisherDetector
    >>> flowers = datasets.iris().drop(columns="species")
    >>> model = VonMisesFisherDetector().fit(flowers[:50])
    >>> model.predict(flowers.iloc[[0, 100]])
    array([ 1, -1])
    """

    _detector_type = anomaly.VonMisesFisher
    _fewest_columns = 2

    def __init__(
        self,
        significance_level: float = 0.05,
        *,
        calibration: str = "auto",
        confidence: float | None = None,
        novelty: bool = True,
        random_state: RandomState = None,
        progressbar: bool = False,
    ) -> None:
        self.significance_level = significance_level
        self.calibration = calibration
        self.confidence = confidence
        self.novelty = novelty
        self.random_state = random_state
        self.progressbar = progressbar

    def _training_rows(self, X: Any, values: Array) -> Any:
        rows, has_direction = super()._training_rows(X, values), values.any(axis=1)
        if has_direction.all():
            return rows
        alerts.warn(
            f"X has {np.sum(~has_direction):,} row(s) of zeros, which have no direction. The fit "
            "leaves them out. Drop them first to silence this."
        )
        return _safe_indexing(rows, has_direction)

    def _keep(self, detector: Any) -> Self:
        """Defer a `ThresholdError` to `predict`: `check_estimator` fits a few isotropic rows."""
        with suppress(alerts.ThresholdError):
            super()._keep(detector)
        self.detector_ = detector
        return self

    def _compute_scores(self, values: Array, is_training: bool) -> Array:
        scores, has_direction = np.ones(len(values)), values.any(axis=1)
        scores[has_direction] = super()._compute_scores(values[has_direction], is_training)
        return scores


class NeighborsDetector(OutlierDetector):
    """Flag rows that are far from their nearest training rows, on standardised columns.

    Parameters
    ----------
    significance_level : float
        The share of new normal rows to flag.
    calibration, confidence, progressbar
        As for `priorly.anomaly.Neighbors`.
    k_determine : int
        The number of neighbours. At most half the rows are used.
    distance_measure : float
        The order of the norm: 1, 2, ``np.inf``, or any other above 0.
    novelty : bool
        False removes the methods for new rows, and leaves `fit_predict`.
    random_state : int, Generator, RandomState or None
        Seeds the posterior draws of `detector_`. Scores and the limit are not random.

    Attributes
    ----------
    detector_ : priorly.anomaly.Neighbors
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns are named by text.

    Examples
    --------
    >>> from priorly import datasets
    >>> from priorly.sklearn import NeighborsDetector
    >>> flowers = datasets.iris().drop(columns="species")
    >>> model = NeighborsDetector().fit(flowers[:50])
    >>> model.predict(flowers.iloc[[0, 100]])
    array([ 1, -1])
    """

    _detector_type = anomaly.Neighbors

    def __init__(
        self,
        significance_level: float = 0.05,
        *,
        calibration: str = "auto",
        confidence: float | None = None,
        k_determine: int = 5,
        distance_measure: float = 2,
        novelty: bool = True,
        random_state: RandomState = None,
        progressbar: bool = False,
    ) -> None:
        self.significance_level = significance_level
        self.calibration = calibration
        self.confidence = confidence
        self.k_determine = k_determine
        self.distance_measure = distance_measure
        self.novelty = novelty
        self.random_state = random_state
        self.progressbar = progressbar
