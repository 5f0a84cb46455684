"""Draw a series cut into segments, above the probability of a change at each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.plots import style
from priorly.plots.control_chart import name_of_rows, place_rows
from priorly.plots.ranges import padded

_MOST_AS_VECTORS = 5000
_STRIP_SHARE = 0.16
_LEAST_SHOWN_PROBABILITY = 1e-3


@dataclass(frozen=True)
class Segmented:
    """``index`` is a pandas index. ``changes`` are positions, and ``outliers`` is a mask."""

    values: Array
    index: Any
    fitted: Array
    fitted_name: str
    changes: Array
    probabilities: Array
    outliers: Array
    title: str
    value_name: Any
    categories: Any = None
    """The names of the values 0, 1, 2 and so on, if they are codes."""


def plot_segments(series: Segmented, ax: Any) -> Any:
    import pandas as pd

    ax, index, count = style.axes(ax), series.index, len(series.values)
    labels = index.dropna()
    if index.dtype.kind in "iufM" and not (labels.is_monotonic_increasing and labels.is_unique):
        # At their values, the rows of one segment would not lie side by side.
        index = pd.Index(index.astype(str), name=index.name)
    x, is_large = place_rows(ax, index), count > _MOST_AS_VECTORS
    usual = np.concatenate([series.values[~series.outliers], series.fitted])
    usual = usual[np.isfinite(usual)] if np.isfinite(usual).any() else np.zeros(1)
    margin = 0.0 if np.ptp(usual) else max(1.0, 0.01 * abs(usual[0]))
    low, high = padded((usual.min() - margin, usual.max() + margin), 0.08)
    size = float(np.clip(60 / np.sqrt(count), 1, 4))
    handles = {}
    look = {"color": style.BLUE, "markersize": size, "markeredgewidth": 0, "rasterized": is_large}
    shown = np.where(series.outliers, np.nan, series.values)
    (handles["rows"],) = ax.plot(x, shown, "o", label="rows", **look)
    if series.outliers.any():
        held = np.clip(series.values[series.outliers], low, high)
        is_cut = (held != series.values[series.outliers]).any()
        (handles["outliers, far ones at the edge" if is_cut else "outliers"],) = ax.plot(
            x[series.outliers], held, "x", color=style.PURPLE, markersize=5, label="outliers"
        )
    if series.categories is None:
        cuts = series.changes
        broken = np.insert(x, cuts, x[cuts]), np.insert(series.fitted, cuts, np.nan)
        (handles[series.fitted_name],) = ax.plot(*broken, color=style.ORANGE, label="fit")
    if len(series.changes):
        look = {"color": style.RED, "linewidth": 1, "linestyle": "--", "label": "changes"}
        handles["change point"] = ax.vlines(x[series.changes], low, high, **look)
    ax.set_ylim(low - (high - low) * _STRIP_SHARE / (1 - _STRIP_SHARE) * 1.5, high)
    style.label(ax, series.title, name_of_rows(index), style.shown(series.value_name))
    style.legend(ax, handles)
    ax.get_legend().legend_handles[0].set_markersize(4)
    ax.set_yticks([tick for tick in ax.get_yticks() if low <= tick <= high])
    if series.categories is not None:
        codes = np.unique(series.values).astype(int)
        style.name_ticks(ax.yaxis, codes, [series.categories[code] for code in codes])
    _draw_probabilities(ax, x, series.probabilities)
    return ax


def _draw_probabilities(ax: Any, x: Array, probabilities: Array) -> None:
    strip = ax.inset_axes((0, 0, 1, _STRIP_SHARE), sharex=ax)
    shown = probabilities >= _LEAST_SHOWN_PROBABILITY
    strip.vlines(x[shown], 0, probabilities[shown], color=style.RED, label="probabilities")
    strip.set(ylim=(0, 1), yticks=[0, 1], facecolor="none")
    strip.spines[["top", "left", "bottom"]].set_visible(False)
    strip.xaxis.set_visible(False)
    strip.yaxis.set(ticks_position="right", label_position="right")
    strip.tick_params(labelsize="small")
    strip.set_ylabel("P(change)", fontsize="small")
