"""Draw what a model predicts against the rows that were observed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.plots import style
from priorly.plots.densities import density, grid, peak
from priorly.plots.ranges import Span, bulk_of, padded, union, width, within

_MOST_BINS = 60
_FEWEST_FOR_BARS = 10
_MOST_IN_RUG = 300
_OUTLIER_REACH = 3.0
_BARS = {"color": style.GREY, "alpha": 0.45, "linewidth": 0, "label": "data"}
_PREDICTED = {"color": style.BLUE, "label": "predictive"}


@dataclass(frozen=True)
class Observed:
    """One column's values, and the share of the total weight that each has."""

    values: Array
    shares: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> Observed | None:
        counted = weights > 0
        return cls(values[counted], weights[counted] / weights.sum()) if counted.any() else None


@dataclass(frozen=True)
class Captions:
    title: str
    quantity: str
    law: str
    notes: Sequence[str] = ()


def plot_measurements(law: Any, observed: Observed | None, captions: Captions, ax: Any) -> Any:
    """``law`` has ``pdf``, ``ppf`` and ``support``. It or ``observed`` may be None."""
    span, notes = _window(None if law is None else bulk_of(law), observed)
    span = within(
        padded(span, 0.04), (-np.inf, np.inf) if law is None else union(span, law.support())
    )
    ax, handles, top = style.axes(ax), {}, 0.0
    if observed is not None and len(observed.values) >= _FEWEST_FOR_BARS:
        edges = np.linspace(*span, _bin_count(observed.values, span) + 1)
        heights = np.histogram(observed.values, edges, weights=observed.shares)[0] / np.diff(edges)
        handles["data"], top = ax.stairs(heights, edges, fill=True, **_BARS), heights.max()
    if observed is not None and len(observed.values) <= _MOST_IN_RUG:
        handles.setdefault("data", _rug(ax, observed.values, is_alone=not handles))
    if law is not None:
        heights = density(law, points := grid(span, law))
        (handles[captions.law],) = ax.plot(points, heights, linewidth=2.2, **_PREDICTED)
        top = max(top, peak(points, heights))
    ax.set(xlim=span, ylim=(0, 1.04 * top or 1))
    style.label(ax, captions.title, captions.quantity, "Density")
    style.legend(ax, handles, [*captions.notes, *notes])
    return ax


def plot_counts(law: Any, observed: Observed | None, captions: Captions, ax: Any) -> Any:
    """``law`` has ``cdf`` and ``ppf``. A wide range is cut into bins of several counts."""
    (low, high), notes = _window(bulk_of(law), observed)
    if low == high:
        low, high = (low - 1, high) if low > 0 else (low, high + 1)
    step = math.ceil((math.ceil(high) - math.floor(low) + 1) / _MOST_BINS)
    edges = np.arange(math.floor(low), math.ceil(high) + step + 1, step, dtype=float) - 0.5
    centres, predicted = edges[:-1] + step / 2, np.diff(law.cdf(edges - 0.5))
    ax, handles, top = style.axes(ax), {}, predicted.max()
    if observed is not None:
        shares = np.histogram(observed.values, edges, weights=observed.shares)[0]
        # The bar of a lone row would flatten the predictive.
        if len(observed.values) < _FEWEST_FOR_BARS and shares.max() > 3 * top:
            handles["data"] = _rug(ax, observed.values, is_alone=True)
        else:
            handles["data"] = ax.bar(centres, shares, 0.85 * step, **_BARS)
            top = max(top, shares.max())
    joined = {"linewidth": 1, "markersize": 4} if len(centres) > 2 else {"linewidth": 0}
    (handles[captions.law],) = ax.plot(centres, predicted, marker="o", **joined, **_PREDICTED)
    ax.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.06 * top or 1))
    style.whole_ticks(ax.xaxis)
    height = "Share of rows" + (f", in bins of {step:,}" if step > 1 else "")
    style.label(ax, captions.title, captions.quantity, height)
    style.legend(ax, handles, [*captions.notes, *notes])
    return ax


def plot_categories(
    names: Sequence[Any], predicted: Array, shares: Array | None, captions: Captions, ax: Any
) -> Any:
    ax, handles, places = style.axes(ax), {}, np.arange(len(names))
    if shares is not None:
        handles["data"] = ax.bar(places, shares, 0.7, **_BARS)
    (handles[captions.law],) = ax.plot(places, predicted, "o", **_PREDICTED)
    top = max(predicted.max(), 0 if shares is None else shares.max())
    ax.set(xlim=(-0.6, len(names) - 0.4), ylim=(0, 1.06 * top))
    style.name_ticks(ax.xaxis, places, names)
    style.label(ax, captions.title, captions.quantity, "Share of rows")
    style.legend(ax, handles, captions.notes)
    return ax


def _window(predicted: Span | None, observed: Observed | None) -> tuple[Span, list[str]]:
    """All the rows, but for any so wild that the rest would shrink to a line."""
    spans = [] if predicted is None else [predicted]
    if observed is None:
        return union(*spans), []
    values = observed.values
    core = np.quantile(values, [0.05, 0.95], method="inverted_cdf", weights=observed.shares)
    span = union(*spans, (core[0], core[1]))
    low, high = padded(span, _OUTLIER_REACH)
    near = values[(values >= low) & (values <= high)]
    span = union(span, (near.min(), near.max()))
    away = len(values) - len(near)
    notes = [f"{away:,} row(s) lie off the chart."] if away else []
    return span if width(span) or predicted else padded(span, 0.5), notes


def _bin_count(values: Array, span: Span) -> int:
    """Near Freedman and Diaconis's rule, with no bin narrower than the data's rounding."""
    quartiles, gaps = np.quantile(values, [0.25, 0.75]), np.diff(np.unique(values))
    step = max(1.5 * np.ptp(quartiles) / len(values) ** (1 / 3), gaps.min() if gaps.size else 0)
    return int(np.clip(width(span) / (step or width(span)), _FEWEST_FOR_BARS, _MOST_BINS))


def _rug(ax: Any, values: Array, is_alone: bool) -> Any:
    colour, size, weight = (style.RED, 13, 2) if is_alone else (style.GREY, 7, 1)
    look = {"color": colour, "markersize": size, "markeredgewidth": weight, "label": "rows"}
    heights = np.full(len(values), size / 450)
    return ax.plot(values, heights, "|", transform=ax.get_xaxis_transform(), **look)[0]
