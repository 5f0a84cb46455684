"""``Detector.plot``, and the numbers behind its pictures."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from priorly.anomaly.covariance_change.fit import WindowFit
from priorly.anomaly.fit import OneClassFit
from priorly.anomaly.training_scores import get_held_out_scores
from priorly.arrays import Array
from priorly.inputs import listing, read_choice
from priorly.inputs.row_labels import fill_missing_labels
from priorly.plots.control_chart import Chart, plot_chart, shorten_date
from priorly.plots.draws import plot_threshold
from priorly.plots.explanations import plot_bars, plot_map
from priorly.plots.ranges import OFF_SCALE_RATIO, Span
from priorly.plots.style import shown
from priorly.results import interval_tails, read_ci_prob
from priorly.threads import on_snapshot

_KINDS = ("chart", "threshold", "contributions", "map")
_MOST_BARS = 12
# The shape of the draws behind `summary`, so that a picture shows the same interval.
_CHAINS_AND_DRAWS = (4, 1000)


class Pictured:
    """Gives a detector its ``plot``."""

    @on_snapshot
    def plot(
        self,
        data: Any = None,
        *,
        kind: str = "chart",
        pair: tuple[Any, Any] | None = None,
        ax: Any = None,
    ) -> Any:
        """Draw rows' scores against the limit, or what lies behind a score or the limit.

        Parameters
        ----------
        data : array-like or data frame of shape (m, d), optional
            The rows to show. By default the training rows, with their held-out scores.
        kind : {"chart", "threshold", "contributions", "map"}
            ``"chart"`` is a control chart along the rows' own index, with the limit in use, the
            89% interval of the ideal threshold, and the flagged rows. ``"threshold"`` is that
            threshold's posterior. ``"contributions"`` is `explain` for the row that scores
            highest. ``"map"`` is the ``recall_map`` of `Neighbors` with labels.
        pair : tuple, optional
            For `Neighbors` with labels, the two classes. By default, the first pair.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        if isinstance(data, str):
            raise ValueError(f"The first argument is the rows. Did you mean kind={data!r}?")
        kind, view = read_choice(kind, "kind", _KINDS), _View.of(self, pair)
        if kind == "chart":
            return view.chart(data, ax)
        if kind == "contributions":
            return view.contributions(data, ax)
        if data is not None:
            raise ValueError(f"kind={kind!r} shows the fit, so it takes no data. Leave data out.")
        return view.threshold(ax) if kind == "threshold" else view.map(ax)


@dataclass(frozen=True)
class _Scored:
    """``scores`` and ``index`` are of the rows at ``positions`` in ``values``."""

    values: Any
    positions: Array
    scores: Array
    index: Any
    groups: dict[str, Array]


@dataclass(frozen=True)
class _View:
    """A detector with one score and one limit: with several, those of the pair at ``place``."""

    detector: Any
    place: int | None

    @classmethod
    def of(cls, detector: Any, pair: Any) -> "_View":
        if "pair" not in detector._coords():
            if pair is not None:
                raise ValueError("pair is for Neighbors with labels. This detector has one score.")
            return cls(detector, None)
        pairs, wanted = detector._pairs, tuple(pair) if isinstance(pair, list) else pair
        if pair is not None and wanted not in pairs:
            raise ValueError(f"pair must be one of {listing(pairs)}, not {pair!r}.")
        return cls(detector, 0 if pair is None else pairs.index(wanted))

    def chart(self, data: Any, ax: Any) -> Any:
        rows, (_, band) = self._scored(data), self._ideal_threshold()
        score = "Held-out training score" if data is None else "Score"
        title = f"{self._title}; {self._describe_alarm_rate(rows.scores)}"
        names = f"ideal threshold ({100 * read_ci_prob():g}%)", title, score
        chart = Chart(rows.scores, rows.index, rows.groups, self._limit, band, *names)
        return plot_chart(chart, ax)

    def threshold(self, ax: Any) -> Any:
        draws, band = self._ideal_threshold()
        return plot_threshold(
            draws, self._limit, band, f"{100 * read_ci_prob():g}% interval", self._title, ax
        )

    def contributions(self, data: Any, ax: Any) -> Any:
        rows = self._scored(data)
        top = int(np.argmax(rows.scores))
        explained = self.detector._explain_values(rows.values[rows.positions[[top]]])
        row, score = shown(shorten_date(fill_missing_labels(rows.index)[top])), rows.scores[top]
        unit = self.detector._unit
        title = f"{unit.title()} {row} scores {score:.4g}, against a limit of {self._limit:.4g}"
        if data is None:
            title = f"Training {unit} {row}, under the fit that includes it"
        title += f"; {self._describe_alarm_rate(rows.scores)}"
        # Unless a score compares two classes, its limit is in the units of its parts.
        typical = np.inf if self.detector._is_labelled else self._limit or np.inf
        if hasattr(self.detector, "recall_map"):
            if score > OFF_SCALE_RATIO * typical:
                title += self._describe_violation(rows.values[rows.positions[[top]]])
            return _plot_neighbours(explained, title, ax, typical)
        if not self.detector._explains_by_parts:
            return _plot_facts(explained, title, ax)
        parts = (explained.toarray() if sparse.issparse(explained) else explained.to_numpy())[0]
        largest = np.argsort(-np.abs(parts), kind="stable")[:_MOST_BARS]
        names = self.detector.columns or range(len(parts))
        y = "Column" + (f": the largest {_MOST_BARS} of {len(parts):,}" * (len(parts) > _MOST_BARS))
        return plot_bars(
            [names[i] for i in largest], parts[largest], title, "Part of the score", y, ax, typical
        )

    def map(self, ax: Any) -> Any:
        if self.place is None:
            raise ValueError(
                'kind="map" shows how k and the threshold were chosen to tell two classes apart, '
                'so it needs Neighbors with labels. Try kind="threshold".'
            )
        pair = self.detector._pairs[self.place]
        table, chosen = self.detector.recall_map(pair), self.detector.thre[pair]
        axes = table.index.to_numpy(), table.columns.to_numpy()
        return plot_map(table.to_numpy(), *axes, chosen, self._title, ax)

    def _describe_alarm_rate(self, scores: Array) -> str:
        return f"{100 * np.mean(scores > self._limit):.3g}% of {self.detector._unit}s flagged"

    def _describe_violation(self, row: Array) -> str:
        """Distances to neighbors do not show which columns broke a constraint."""
        parts = self.detector._fit.rows.standardiser.blame(row)[0]
        names = self.detector.columns or range(len(parts))
        columns = [names[i] for i in np.flatnonzero(parts > parts.max() / OFF_SCALE_RATIO)]
        return f". It breaks a constant or a relation in column {listing(columns)}" * bool(columns)

    @property
    def _title(self) -> str:
        name, level = type(self.detector).__name__, self.detector.significance_level
        if self.place is not None:
            name += ", {} vs {}".format(*map(shown, self.detector._pairs[self.place]))
        return name if level is None else f"{name}, at a false-alarm rate of {100 * level:g}%"

    @property
    def _limit(self) -> float:
        return float(self._own(np.asarray(self.detector._limit)))

    def _own(self, by_pair: Array) -> Array:
        return by_pair if self.place is None else by_pair[..., self.place]

    def _ideal_threshold(self) -> tuple[Array, Span]:
        drawn = self.detector._draw(["threshold"], _CHAINS_AND_DRAWS, None)["threshold"]
        draws = self._own(drawn).ravel()
        low, high = np.quantile(draws, interval_tails())
        return draws, (low, high)

    def _scored(self, data: Any) -> _Scored:
        import pandas as pd

        detector, classes = self.detector, None
        if data is not None:
            source = detector._read(data)
            if not len(source):
                raise ValueError("data has no rows to draw.")
            positions, scores = np.arange(len(source)), self._own(detector._score(source))
            index = source.index if source.row_label is None else pd.Index([source.row_label])
        elif (source := detector._charted_rows) is None:
            is_lean = "model_lightweight" in detector.settings
            subject = "model_lightweight=False" if is_lean else "This detector"
            raise ValueError(f"{subject} keeps no training rows. Pass rows as data.")
        else:
            (positions, scores, classes), index = self._held_out(), source.index
        index = (
            pd.Index(positions, name=detector._unit.title()) if index is None else index[positions]
        )
        groups = classes or {"score": np.ones(len(scores), dtype=bool)}
        return _Scored(source.values, positions, scores, index, groups)

    def _held_out(self) -> tuple[Array, Array, dict[str, Array] | None]:
        """The positions of training rows, the scores that set the limit, and any two classes."""
        detector = self.detector
        fit, choice = detector._fit, detector._choice
        if isinstance(fit, WindowFit):
            return np.arange(len(fit.held_out)), fit.held_out, None
        if isinstance(fit, OneClassFit):
            scores = get_held_out_scores(fit, choice)
            return np.arange(len(scores)), scores, None
        if self.place is None:
            scores, is_second, labels = detector.a, detector.y, detector.classes
            positions = np.arange(len(scores))
        else:
            law, labels = choice.law.laws[self.place], detector._pairs[self.place]
            positions = np.concatenate([fit.kept[fit._members[c]] for c in fit.pairs[self.place]])
            scores = np.concatenate([law.normal.scores, law.anomalous.scores])
            is_second = np.arange(len(scores)) >= len(law.normal.scores)
            order = np.argsort(positions)
            positions, scores, is_second = positions[order], scores[order], is_second[order]
        first, second = (f"label {label}" for label in labels)
        return positions, scores, {first: ~is_second, second: is_second}


def _plot_neighbours(explained: Any, title: str, ax: Any, typical: float) -> Any:
    nearest = explained.head(_MOST_BARS)
    names = [shown(shorten_date(neighbor)) for neighbor in nearest["neighbor"]]
    if "label" in nearest:
        names = [f"{name} ({label})" for name, label in zip(names, nearest["label"], strict=True)]
    distances = nearest["distance"].to_numpy()
    return plot_bars(names, distances, title, "Distance", "Training row", ax, typical)


def _plot_facts(explained: Any, title: str, ax: Any) -> Any:
    """One row of `Predictive.explain`, for a single number or a category."""
    if "category" in explained:
        chances = explained["probability"].to_numpy()
        return plot_bars(list(explained["category"]), chances, title, "Probability", "Category", ax)
    facts = explained.iloc[0]
    return plot_bars(list(facts.index), facts.to_numpy(), title, "In the data's units", "", ax)
