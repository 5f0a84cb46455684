"""The multinomial naive Bayes detector, for counts with labels."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from priorly import limits
from priorly.anomaly.count_fit import CountFit, Tally
from priorly.anomaly.detector import Detector
from priorly.anomaly.intake import Intake, Learner
from priorly.arrays import Array, Seed
from priorly.distributions.labeled import attach_labels, find_order
from priorly.families.multinomial import Dirichlet, Multinomial
from priorly.inputs import (
    Labels,
    Table,
    listing,
    read_classes,
    read_counts,
    read_flag,
    read_probability,
    read_table,
    require_anomalous_label,
)
from priorly.threads import one_at_a_time


class NaiveBayes(Detector):
    """Flag rows of counts that are more like the anomalous training rows than the normal ones.

    Each class has a Dirichlet posterior over the columns. The score is x·(ln θ₁ - ln θ₀), at their
    means. The limit maximises the harmonic mean of the two recalls, on out-of-fold scores.

    Parameters
    ----------
    data : array-like, data frame or SciPy sparse matrix of shape (n, d)
        Counts, such as of words. Sparse input stays sparse.
    labels : array-like of shape (n,)
        Two classes. True or 1 is anomalous. Other labels need ``anomalous_label``, unless one class
        has at most a third of the rows (and, of numbers other than ±1, is the larger).
    prior : two scipy.stats.dirichlet or vectors of alpha, optional
        For the normal class and the anomalous one. By default every alpha is 1.
    validation_rate : float
        The share of each class in one fold: 0.2 gives five folds.
    model_lightweight : bool
        True keeps the rows, so that `update` equals a fit on them all. False keeps none: `update`
        then moves the two posteriors alone, and the limit stays that of the first fit.
    anomalous_label : optional
        The label of the anomalies.
    fractional : bool
        Accept weights such as tf-idf, each counting as that many events.
    significance_level : float, optional
        Set the limit by this false-alarm rate instead.
    calibration : {"auto", "empirical", "blocked"}
        ``"blocked"`` widens the posterior for serially dependent rows.
    confidence : float, optional
        Raise the limit until the true rate is at most ``significance_level`` with this probability.
    random_seed : int, numpy.random.Generator or None
        Seeds `summary` and `to_arviz`. Scores, folds and the limit are not random.
    progressbar : bool
        Show a bar during work that takes over a second. It can be assigned later.

    Examples
    --------
    >>> import numpy as np
    >>> from priorly import anomaly
    >>> rng = np.random.default_rng(1)
    >>> usual = rng.multinomial(30, [0.5, 0.3, 0.2], 80)
    >>> odd = rng.multinomial(30, [0.2, 0.2, 0.6], 20)
    >>> detector = anomaly.NaiveBayes(np.vstack([usual, odd]), [False] * 80 + [True] * 20)
    >>> detector.predict([[15, 9, 6], [5, 6, 19]])
    array([False,  True])
    """

    _is_labelled = True

    def __init__(
        self,
        data: Any,
        labels: Any,
        prior: Any = None,
        validation_rate: float = 0.2,
        model_lightweight: bool = True,
        *,
        anomalous_label: Any = None,
        fractional: bool = False,
        significance_level: float | None = None,
        calibration: str = "auto",
        confidence: float | None = None,
        random_seed: Seed = None,
        progressbar: bool = True,
    ) -> None:
        super().__init__(significance_level, calibration, confidence, random_seed, progressbar)
        self._fractional = read_flag(fractional, "fractional")
        intake = Intake(data, partial(read_counts, fractional=self._fractional), labels)
        table = intake.table
        if table.width == 1:
            raise ValueError("data has one column, but shares of counts need two or more.")
        limits.require_columns(table.width, "data", limits.COUNTED_COLUMNS)
        classes, counts = intake.count_labels()
        self._fix_columns(table, int(counts.sum()), 2)
        self._validation_rate = read_probability(validation_rate, "validation_rate")
        if self._validation_rate > 0.5:
            raise ValueError(f"validation_rate must be at most 0.5, not {validation_rate:g}.")
        self._keeps_rows = read_flag(model_lightweight, "model_lightweight")
        self._prior = Dirichlet(_read_alphas(prior, table), Multinomial(table.width))
        self._classes = _normal_first(classes, counts, anomalous_label)
        self._replace_state(statistics=intake.summarise(self._learner), rows=intake.add_to())
        if not self._keeps_rows:
            self._choice  # noqa: B018  The limit must be set while the rows are here.
            self._replace_state(rows=None)

    @property
    def classes(self) -> Labels:
        """The label of the normal class, then that of the anomalous one."""
        return self._classes

    @property
    def models(self) -> list[Any]:
        """The frozen Dirichlet posteriors of the normal class and of the anomalous one."""
        likelihood = self._prior.likelihood
        posteriors = (Dirichlet(alpha, likelihood).frozen() for alpha in self._fit.posterior.alpha)
        return [attach_labels(posterior, self._columns) for posterior in posteriors]

    @property
    def x(self) -> Any:
        """A copy of the training rows, or None if they are not kept."""
        return None if self._rows is None else self._rows.values.copy()

    @property
    def y(self) -> Array | None:
        """True for each anomalous training row, or None if the rows are not kept."""
        return None if self._rows is None else self._rows.codes.copy()

    @property
    def a(self) -> Array | None:
        """Each training row's out-of-fold score, or None if the rows are not kept."""
        return None if self._rows is None else self._fit.held_out.copy()

    @one_at_a_time
    def update(self, data: Any, labels: Any) -> Self:
        """Add rows of either class, or both, and return the detector."""
        intake = Intake(data, self._read, labels)
        added = intake.summarise(self._learner)
        if added.weight.any():
            rows = intake.add_to(self._rows) if self._keeps_rows else None
            self._replace_state(rows=rows, statistics=self._tally.merge(added))
        return self

    def explain(self, data: Any) -> Any:
        """Each column's part of the score: its count times its log ratio.

        Returns
        -------
        DataFrame of shape (m, d), or a sparse array for sparse rows
            Each row sums to its score. A negative part speaks for the normal class.
        """
        table = self._read(data)
        parts = table.values * self._fit.weights
        return parts.tocsr() if sparse.issparse(parts) else self._by_column(parts, table)

    @property
    def _tally(self) -> Tally:
        return self._state.statistics

    @property
    def _row_count(self) -> int:
        return int(self._tally.weight.sum())

    def _describe_rows(self) -> str:
        count, label = int(self._tally.weight[1]), self._classes[1]
        return f"{super()._describe_rows()}, {count:,} anomalous ({label!r})"

    @property
    def _read(self) -> Callable[[Any], Table]:
        shape: dict[str, Any] = {"width": self._column_count, "columns": self._columns}
        return partial(read_counts, fractional=self._fractional, **shape)

    @property
    def _learner(self) -> Learner:
        return Learner(self._read, Tally.of, partial(_read_flags, self._classes))

    def _get_reusable_results(self) -> dict[Hashable, Any]:
        return {} if self._keeps_rows else self._state.select_cached(self._choice_key)

    def _new_fit(self) -> CountFit:
        rows = None if self._rows is None else (self._rows.values, self._rows.codes)
        return CountFit(self._prior, self._tally, rows, round(1 / self._validation_rate))

    def _coords(self) -> dict[str, Any]:
        return super()._coords() | {"class_label": self._classes}

    def _own_settings(self) -> dict[str, Any]:
        is_flat = (self._prior.alpha == 1).all()
        return {
            "prior": None if is_flat else list(self._prior.alpha.copy()),
            "validation_rate": self._validation_rate,
            "model_lightweight": self._keeps_rows,
            "anomalous_label": self._classes[1],
            "fractional": self._fractional,
        }


def _read_flags(known: Labels, labels: Any, table: Table) -> Array:
    codes, classes = read_classes(labels, table)
    if unknown := [label for label in classes if label not in known]:
        raise ValueError(f"labels has {listing(unknown)}, but the classes are {listing(known)}.")
    return np.array([label == known[1] for label in classes], dtype=bool)[codes]


def _read_alphas(prior: Any, rows: Table) -> Array:
    width = rows.width
    if prior is None:
        return np.ones((2, width))
    if not isinstance(prior, list | tuple | np.ndarray) or len(prior) != 2:
        raise ValueError("prior must be a list of two Dirichlets: the normal, then the anomalous.")
    given = (_align_alpha(one, rows.columns) for one in prior)
    alphas = [
        read_table(a, "prior", columns=rows.columns, vector_is_row=True).values for a in given
    ]
    if any(alpha.shape != (1, width) or alpha.min() <= 0 for alpha in alphas):
        raise ValueError(f"Each Dirichlet in prior needs {width:,} positive alphas, one a column.")
    return np.vstack(alphas)


def _align_alpha(prior: Any, columns: Labels | None) -> Any:
    """The posterior of a model has the names of its categories."""
    alpha, labels = getattr(prior, "alpha", prior), getattr(prior, "labels", None)
    if alpha is prior or labels is None:
        return alpha
    return alpha[find_order(labels, columns or range(len(labels)), "prior")]


def _normal_first(classes: Labels, counts: Array, anomalous: Any) -> Labels:
    if len(classes) != 2:
        raise ValueError(
            f"labels must hold two classes, but it has {len(classes)}: {listing(classes)}. "
            "anomaly.Neighbors takes more classes, or none."
        )
    if anomalous is None:
        anomalous = require_anomalous_label(classes, counts)
    if anomalous not in classes:
        raise ValueError(f"anomalous_label is {anomalous!r}, not one of {listing(classes)}.")
    return classes if anomalous == classes[1] else classes[::-1]
