"""The nearest-neighbour detector, with labels or without."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from priorly import limits
from priorly.anomaly.detector import Cut, Detector, on_index
from priorly.anomaly.fit import Fit
from priorly.anomaly.neighbors import arguments, kamap
from priorly.anomaly.neighbors.classes import ClassesFit, Options
from priorly.anomaly.neighbors.one_class import NearestRowsFit
from priorly.anomaly.rows import Rows
from priorly.anomaly.state import DetectorState
from priorly.arrays import Array, Seed, row_blocks
from priorly.inputs import (
    Labels,
    Table,
    listing,
    read_choice,
    read_number,
    read_positive_integer,
    read_table,
)
from priorly.inputs.row_labels import fill_missing_labels
from priorly.threads import on_snapshot, one_at_a_time

if TYPE_CHECKING:
    import pandas as pd

_FEWEST_ROWS = 3


@dataclass(frozen=True)
class _Labeling:
    """The class of each training row, and the anomalous label once it is known."""

    labels: arguments.Classes
    anomalous_label: Any

    def infer_anomalous_label(self) -> _Labeling:
        """A false-alarm rate needs it, and later rows must not change it."""
        if not self.labels.classes or self.anomalous_label is not None:
            return self
        return replace(self, anomalous_label=self.labels.anomalous_of_two())


class Neighbors(Detector):
    """Judge a row by the training rows nearest to it.

    **Without labels**, the score is the mean distance to the k nearest rows on standardised
    columns, and `predict` flags anomalies.

    **With labels**, each pair of classes i < j has the score ln((N_j + ½) / (N_i + ½)) + ln(π_i /
    π_j), where N counts among the k nearest rows and π are the classes' shares. Each pair gets its
    own k and threshold, and `predict` gives the class that wins the most pairs. Scores,
    thresholds, p-values and probabilities are then dicts by pair.

    Parameters
    ----------
    data : array-like or data frame of shape (n, d)
        At least three rows.
    labels : array-like of shape (n,), optional
        Numbers or text, of two or more classes.
    distance_measure : float
        The order of the norm: 1, 2, ``np.inf``, or any other above 0.
    kamap_optimizer : callable, optional
        ``f(scores, k_axis, a_axis)`` returns ``(k, a)``, given the harmonic mean of a pair's two
        held-out recalls at each k and threshold. The default takes the steadiest of the best.
    nearing_mode : {"KNN", "LMNN"}
        With labels, take distances on the columns as they are, or under a learnt metric.
    k_determine : int, optional
        With labels, the largest k to try: 10 by default. Without, k itself: 5 by default, and at
        most half the rows.
    eta_determine : float
        The size of LMNN's first step.
    prior_prob_determine : sequence or mapping of float, optional
        A weight for each class, in sorted order or by label. Scores shift by the log of their odds.
    anomalous_label : optional
        With labels, the class to put last, so that a false-alarm rate is for the others' rows.
    significance_level : float, optional
        The share of new normal rows to flag: 0.05 by default, without labels. With labels it
        replaces the balanced thresholds, and is the share of class i that a pair gives to j.
    calibration : {"auto", "model", "empirical", "blocked"}
        How to set the limit. ``"model"`` fits a scaled χ², and serves only without labels.
    confidence : float, optional
        Raise the limit until the true rate is at most ``significance_level`` with this probability.
    random_seed : int, numpy.random.Generator or None
        Seeds `summary` and `to_arviz`. Scores and the limit are not random.
    progressbar : bool
        Show a bar during work that takes over a second. It can be assigned later.

    Examples
    --------
    >>> from priorly import anomaly, datasets
    >>> flowers = datasets.iris()
    >>> species = flowers.pop("species")
    >>> int(anomaly.Neighbors(flowers[:50]).predict(flowers[50:]).sum())
    100
    >>> anomaly.Neighbors(flowers, species).predict([[5.0, 3.4, 1.5, 0.2], [6.7, 3.0, 5.8, 2.2]])
    array(['setosa', 'virginica'], dtype=object)
    """

    def __init__(
        self,
        data: Any,
        labels: Any = None,
        distance_measure: float = 2,
        kamap_optimizer: kamap.Optimizer | None = None,
        nearing_mode: str = "KNN",
        k_determine: int | None = None,
        eta_determine: float = 0.05,
        prior_prob_determine: Sequence[float] | Mapping[Any, float] | None = None,
        *,
        anomalous_label: Any = None,
        significance_level: float | None = None,
        calibration: str = "auto",
        confidence: float | None = None,
        random_seed: Seed = None,
        progressbar: bool = True,
    ) -> None:
        self._is_labelled = labels is not None
        if significance_level is None and not self._is_labelled:
            significance_level = 0.05
        super().__init__(significance_level, calibration, confidence, random_seed, progressbar)
        if k_determine is None:
            k_determine = 10 if self._is_labelled else 5
        is_largest = isinstance(distance_measure, float) and distance_measure == math.inf
        self._options = {
            "distance_measure": distance_measure
            if is_largest
            else read_number(distance_measure, "distance_measure", above=0),
            "kamap_optimizer": arguments.read_optimizer(kamap_optimizer),
            "nearing_mode": read_choice(nearing_mode, "nearing_mode", ("KNN", "LMNN")),
            "k_determine": read_positive_integer(k_determine, "k_determine"),
            "eta_determine": read_number(eta_determine, "eta_determine", above=0),
            "prior_prob_determine": arguments.read_weights(prior_prob_determine),
            "anomalous_label": anomalous_label,
        }
        arguments.require_usable(self._options, self._is_labelled)
        table = read_table(data)
        if not self._is_labelled or nearing_mode == "LMNN":
            limits.require_columns(table.width, "data")
        self._fix_columns(table, len(table), _FEWEST_ROWS)
        labeling = _Labeling(arguments.Classes.none(), anomalous_label)
        if self._is_labelled:
            labeling = self._add_labels(labeling, labels, table)
        if significance_level is not None:
            labeling = labeling.infer_anomalous_label()
        self._replace_state(rows=Rows.of(table), statistics=labeling)

    @property
    def x(self) -> Array:
        """A copy of all the training rows, of shape (n, d)."""
        return self._rows.values.copy()

    @property
    @on_snapshot
    def y(self) -> Array | None:
        """The label of each training row, or None without labels."""
        return self._labels.decode(self._labels.codes) if self._is_labelled else None

    @property
    def classes(self) -> Labels:
        """The distinct labels, sorted, but with any ``anomalous_label`` last."""
        return self._labels.classes

    @property
    def trans(self) -> Array:
        """The real (d, d) matrix for which distances are taken between ``x @ trans.T``."""
        limits.require_columns(self._column_count, "trans")
        if self._is_labelled:
            transform = self._fit.space.transform
            return np.eye(self._column_count) if transform is None else transform.copy()
        sds = self._fit.rows.standardiser.sds
        return np.diag(1 / np.where(sds > 0, sds, np.inf))

    @property
    @on_snapshot
    def thre(self) -> dict[Any, tuple[int, float]]:
        """k and the threshold, for each pair of classes. Without labels, the one key is (0, 1)."""
        if not self._is_labelled:
            return {(0, 1): (self._fit.rows.k, self.threshold)}
        ks = (k for k, _ in self._fit.chosen)
        return {pair: (k, a) for k, (pair, a) in zip(ks, self.threshold.items(), strict=True)}

    @on_snapshot
    def recall_map(self, pair: tuple[Any, Any] | None = None) -> "pd.DataFrame":
        """What ``kamap_optimizer`` chooses from, for a pair of classes (by default the first).

        Returns
        -------
        DataFrame
            The harmonic mean of the two held-out recalls, with k as rows and a as columns.
        """
        import pandas as pd

        if not self._is_labelled:
            raise ValueError("recall_map compares classes, so it needs a fit with labels.")
        if pair is not None and pair not in self._pairs:
            raise ValueError(f"pair must be one of {listing(self._pairs)}, not {pair!r}.")
        codes = self._fit.pairs[0 if pair is None else self._pairs.index(pair)]
        scores, k_axis, a_axis = self._fit.recall_map(codes)
        return pd.DataFrame(scores, pd.Index(k_axis, name="k"), pd.Index(a_axis, name="a"))

    @one_at_a_time
    def update(self, data: Any, labels: Any = None) -> Self:
        """Add rows, and return the detector. The result equals a fit on all the rows.

        They need labels, which may be new ones, if and only if the first rows had labels.
        """
        table = self._read(data)
        if (labels is not None) != self._is_labelled:
            raise ValueError(
                "This detector was fitted with labels, so update needs labels too."
                if self._is_labelled
                else "This detector was fitted without labels. Pass normal rows alone."
            )
        labeling = self._state.statistics
        if self._is_labelled:
            labeling = self._add_labels(labeling, labels, table)
        if len(table):
            self._replace_state(rows=self._rows.add_table(table), statistics=labeling)
        return self

    @on_snapshot
    def predict(self, data: Any, false_discovery_rate: float | None = None) -> Any:
        """Without labels, True for an anomaly. With labels, each row's class.

        Parameters
        ----------
        data : array-like or data frame of shape (m, d), or one row of shape (d,)
        false_discovery_rate : float, optional
            Flag by the Benjamini-Hochberg rule on `p_value` instead. With labels it needs two
            classes, and takes the first for normal.

        Returns
        -------
        ndarray or Series of shape (m,)
        """
        if false_discovery_rate is not None and self._state.statistics.anomalous_label is None:
            self._labels.anomalous_of_two()
        return super().predict(data, false_discovery_rate)

    @on_snapshot
    def explain(self, data: Any) -> "pd.DataFrame":
        """The training rows nearest to each row.

        Returns
        -------
        DataFrame
            Indexed by the row and by the neighbour's rank. ``neighbor`` is a label of the training
            index, or the position in `x` of a row that has none; beside it are its ``distance``
            and any ``label``.
        """
        import pandas as pd

        table, fit = self._read(data), self._fit
        if self._is_labelled:
            distances, positions = fit.space.nearest(table.values, max(k for k, _ in fit.chosen))
            positions = fit.kept[positions]
        else:
            distances, positions = fit.rows.nearest(table.values)
        rows = range(len(table)) if table.index is None else table.index.to_flat_index()
        ranks = range(1, positions.shape[1] + 1)
        found, index = positions.ravel(), self._rows.index
        columns = {
            "neighbor": found if index is None else fill_missing_labels(index)[found],
            "distance": distances.ravel(),
        }
        if self._is_labelled:
            columns["label"] = self._labels.decode(self._labels.codes[found])
        return pd.DataFrame(
            columns, pd.MultiIndex.from_product([rows, ranks], names=["row", "rank"])
        )

    @property
    def _labels(self) -> arguments.Classes:
        return self._state.statistics.labels

    def _verdicts(self, table: Table, cut: Cut) -> Any:
        if not self._is_labelled:
            return super()._verdicts(table, cut)
        fit = self._fit
        if cut is not None and len(fit.pairs) > 1:
            raise ValueError(
                "false_discovery_rate needs two classes, normal and anomalous, but there are "
                f"{listing(self.classes)}. Merge the kinds of anomaly into one class."
            )
        with self._progress("Scoring"):
            votes = fit.space.votes(table.values, fit.most_neighbours)
        if cut is None:
            codes, limit = np.empty(len(table), dtype=np.intp), self._limit
            for block in row_blocks(len(table), len(fit.pairs), 2**22):
                codes[block] = fit.winners(votes[block], fit.score_votes(votes[block]) > limit)
        else:
            codes = self._flag(fit.score_votes(votes), cut)[:, 0].astype(np.intp)
        return on_index(self._labels.decode(codes), table, "label")

    def _describe_rows(self) -> str:
        classes = f", {len(self.classes)} classes" if self._is_labelled else ""
        return super()._describe_rows() + classes

    def _shown_table(self) -> "pd.DataFrame":
        import pandas as pd

        if not self._is_labelled:
            return super()._shown_table()
        # Not the posterior, which takes a draw for every pair, and refits for a learnt metric.
        return pd.DataFrame(self.thre.values(), self._coords()["pair"], ["k", "threshold"])

    def _add_labels(self, labeling: _Labeling, labels: Any, table: Table) -> _Labeling:
        grown = labeling.labels.with_labels(labels, table, labeling.anomalous_label)
        arguments.log_priors(self._options["prior_prob_determine"], grown.classes)
        return replace(labeling, labels=grown)

    def _new_fit(self) -> Fit:
        given: dict[str, Any] = self._options
        order, k = given["distance_measure"], given["k_determine"]
        warm_start = self._state.cache.get("warm_start")
        if not self._is_labelled:
            return NearestRowsFit(self._rows.values, k, order, warm_start)
        built_in = kamap.steadiest_best if self.significance_level is None else None
        options = Options(
            self.classes,
            order,
            k,
            given["kamap_optimizer"] or built_in,
            given["eta_determine"] if given["nearing_mode"] == "LMNN" else None,
            arguments.log_priors(given["prior_prob_determine"], self.classes),
            self._method,
        )
        return ClassesFit(self._rows.values, self._labels.codes, options, warm_start)

    def _get_reusable_results(self) -> dict[Hashable, Any]:
        if (fit := self._state.cache.get("fit")) is None:
            return self._state.select_cached("warm_start")
        return {"warm_start": fit.handover()}

    def _replace_significance_level(self, level: float | None) -> DetectorState:
        """Without a level, k is chosen to balance the recalls, so the fit differs."""
        state = super()._replace_significance_level(level)
        if state.rows is None or (level is None) == (self.significance_level is None):
            return state
        labeling = state.statistics if level is None else state.statistics.infer_anomalous_label()
        return replace(state, statistics=labeling, cache=self._get_reusable_results())

    def _own_settings(self) -> dict[str, Any]:
        return self._options | {
            "prior_prob_determine": arguments.read_weights(self._options["prior_prob_determine"]),
            "anomalous_label": self._state.statistics.anomalous_label,
        }

    @property
    def _pairs(self) -> list[tuple[Any, Any]]:
        return [(self.classes[first], self.classes[second]) for first, second in self._fit.pairs]

    def _coords(self) -> dict[str, Any]:
        return {"pair": [f"{i} vs {j}" for i, j in self._pairs]} if self._is_labelled else {}

    def _by_pair(self, values: Any) -> Any:
        return dict(zip(self._pairs, values.tolist(), strict=True)) if self._is_labelled else values

    def _present(self, values: Array, table: Table, name: str) -> Any:
        if not self._is_labelled:
            return on_index(values, table, name)
        columns = zip(self._pairs, values.T, strict=True)
        return {pair: on_index(column, table, name) for pair, column in columns}
