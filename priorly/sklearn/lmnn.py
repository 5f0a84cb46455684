"""The metric that ``Neighbors(nearing_mode="LMNN")`` learns, as a scikit-learn transformer."""

from typing import Any, Self

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from priorly import anomaly
from priorly.arrays import Array
from priorly.sklearn.base import Wrapper


class LMNN(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Wrapper):
    """Map rows so that nearest classmates are close, and other classes a margin further away.

    Distances between mapped rows do not depend on the columns' units. The fit is not random.

    Parameters
    ----------
    k_determine : int
        The largest k that `detector_` tries. Each row pulls in min(3, k) classmates.
    eta_determine : float
        The size of the first step.
    progressbar : bool
        Show a bar during work that takes over a second.

    Attributes
    ----------
    components_ : ndarray of shape (d, d)
        `transform` gives ``X @ components_.T``.
    detector_ : priorly.anomaly.Neighbors
        The classifier under this metric. It takes rows as they were before `transform`.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if the columns are named by text.

    Examples
    --------
    >>> from priorly import datasets
    >>> from priorly.sklearn import LMNN
    >>> flowers = datasets.iris()
    >>> species = flowers.pop("species")
    >>> LMNN().set_output(transform="pandas").fit_transform(flowers, species).columns.tolist()
    ['lmnn0', 'lmnn1', 'lmnn2', 'lmnn3']
    """

    def __init__(
        self, k_determine: int = 10, *, eta_determine: float = 0.05, progressbar: bool = False
    ) -> None:
        self.k_determine = k_determine
        self.eta_determine = eta_determine
        self.progressbar = progressbar

    def fit(self, X: Any, y: Any) -> Self:
        """Learn `components_` from the rows ``X`` and their labels ``y``."""
        self._forget()
        rows, labels = self._labelled_rows(X, y)
        self._keep(anomaly.Neighbors(rows, labels, nearing_mode="LMNN", **self._options()))
        self.components_ = self.detector_.trans
        self._n_features_out = len(self.components_)
        return self

    def transform(self, X: Any) -> Array:
        """The rows in the learnt space, of shape (m, d)."""
        return self._new_rows(X) @ self.components_.T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
