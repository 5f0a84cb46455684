"""Check input as scikit-learn does, and hand it to a priorly detector."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from priorly.arrays import Array, Seed
from priorly.inputs import listing, require_same_indexes
from priorly.threads import take_snapshot

type RandomState = Seed | np.random.RandomState


class Wrapper(BaseEstimator):
    """An estimator whose parameters are the keywords of the detector that it keeps."""

    detector_: Any
    _fewest_columns = 1

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "detector_")

    def _options(self) -> dict[str, Any]:
        options = self.get_params(deep=False)
        seed = options.pop("random_state", None)
        if isinstance(seed, np.random.RandomState):
            seed = int(seed.randint(2**31 - 1))
        return options | {"random_seed": seed}

    def _forget(self) -> None:
        """So that a fit that fails leaves no old detector beside new column names."""
        self.__dict__.pop("detector_", None)

    def _keep(self, detector: Any) -> Self:
        detector.threshold  # noqa: B018  Detectors fit on first use, but errors belong to fit.
        self.detector_ = detector
        return self

    def _validate(self, X: Any, **target: Any) -> Any:
        """The first rows fix the columns, and later ones must match them."""
        is_first = not self.__sklearn_is_fitted__()
        return validate_data(
            self,
            X,
            **target,
            reset=is_first,
            dtype=np.float64,
            accept_sparse="csr" if get_tags(self).input_tags.sparse else False,
            ensure_min_samples=2 if is_first else 1,
            ensure_min_features=self._fewest_columns if is_first else 1,
        )

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._validate(X)

    def _take_snapshot(self) -> Self:
        """For several reads of the detector, between which another thread may call partial_fit."""
        check_is_fitted(self)
        snapshot = take_snapshot(self)
        snapshot.detector_ = take_snapshot(self.detector_)
        return snapshot

    def _with_names(self, X: Any, values: Any) -> Any:
        """The checked ``values``, or their frame, whose names and index the detector shows."""
        if hasattr(self, "feature_names_in_") and hasattr(X, "columns"):
            return X
        # scikit-learn takes columns that are not named by text by their position.
        return X.set_axis(range(X.shape[1]), axis=1) if isinstance(X, pd.DataFrame) else values

    def _labelled_rows(self, X: Any, y: Any) -> tuple[Any, Array]:
        require_same_indexes(X=X, y=y)
        values, labels = self._validate(X, y=y)
        check_classification_targets(labels)
        return self._with_names(X, values), labels


class Classifier(ClassifierMixin, Wrapper):
    classes_: Array

    def fit(self, X: Any, y: Any) -> Self:
        """Fit a new `detector_` to the rows ``X`` and their labels ``y``."""
        self._forget()
        return self.partial_fit(X, y)

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Add rows, by the detector's ``update``. The first batch must hold two classes or more.

        ``classes`` lists every label that will come. By default they are those of the first batch.
        """
        rows, labels = self._labelled_rows(X, y)
        if not self.__sklearn_is_fitted__():
            self.classes_ = unique_labels(labels if classes is None else classes)
        elif classes is not None and not np.array_equal(unique_labels(classes), self.classes_):
            raise ValueError(
                f"classes has {listing(classes)}, but the first call had {listing(self.classes_)}."
            )
        if unknown := set(unique_labels(labels)) - set(self.classes_):
            raise ValueError(
                f"y has {listing(sorted(unknown))}, but the classes are {listing(self.classes_)}. "
                "List them all in classes= on the first call of partial_fit."
            )
        if not self.__sklearn_is_fitted__():
            return self._keep(self._new_detector(rows, labels))
        self.detector_.update(rows, labels)
        return self

    def _new_detector(self, rows: Any, labels: Array) -> Any:
        raise NotImplementedError
