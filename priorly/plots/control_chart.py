"""Draw scores against a limit, along the user's own index."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.inputs.row_labels import find_missing_labels
from priorly.plots import style
from priorly.plots.ranges import OFF_SCALE_RATIO, Span, padded, union

_MOST_JOINED = 500
_MOST_AS_VECTORS = 5000
_MOST_NAMED_ROWS = 8
_WIDEST_LINEAR = 50
_DEEPEST_LOG = 1e-4
# Matplotlib's log ticks overflow well before floats do.
_HIGHEST = 1e150


@dataclass(frozen=True)
class Chart:
    """``index`` is a pandas index. ``groups`` name masks that share out the rows."""

    scores: Array
    index: Any
    groups: Mapping[str, Array]
    limit: float
    band: Span
    band_name: str
    title: str
    score_name: str


def plot_chart(chart: Chart, ax: Any) -> Any:
    ax, count = style.axes(ax), len(chart.scores)
    x, typical = place_rows(ax, chart.index), _compute_typical_score(chart.scores, chart.limit)
    is_off_scale = np.abs(chart.scores) > min(OFF_SCALE_RATIO * typical, _HIGHEST)
    edge = min(10 * np.abs(chart.scores[~is_off_scale]).max(initial=10 * typical), _HIGHEST)
    scores = np.where(is_off_scale, np.sign(chart.scores) * edge, chart.scores)
    size = float(np.clip(60 / np.sqrt(count), 1, 4))
    dots = {"linestyle": "", "markeredgewidth": 0, "rasterized": count > _MOST_AS_VECTORS}
    if count <= _MOST_JOINED and len(chart.groups) == 1:
        order = np.argsort(x, kind="stable")
        ax.plot(x[order], scores[order], color=style.BLUE, linewidth=0.8, alpha=0.45)
    handles = {}
    looks = zip(chart.groups.items(), (style.BLUE, style.ORANGE), "os", strict=False)
    for (name, rows), colour, marker in looks:
        look = {"color": colour, "marker": marker, "markersize": size, "label": "scores"}
        (handles[name],) = ax.plot(x[rows], scores[rows], **look, **dots)
    flags = chart.scores > chart.limit
    look = {"color": style.RED, "marker": "o", "markersize": 1.5 * size, "label": "flagged"}
    if len(chart.groups) > 1:  # Rings, which leave each row's class to be seen.
        look |= {"markersize": 2.2 * size, "fillstyle": "none", "markeredgewidth": size / 5}
    name = f"flagged, {flags.sum():,} of {count:,}"
    (handles[name],) = ax.plot(x[flags], scores[flags], **dots | look)
    if is_off_scale.any():
        look = {"color": ax.title.get_color(), "markersize": 2 * size, "label": "off scale"}
        for is_side, marker, word in (scores > 0, "^", "up"), (scores < 0, "v", "down"):
            if (rows := is_off_scale & is_side).any():
                extreme = max(chart.scores[rows], key=abs)
                name = f"{rows.sum():,} off the scale, {word} to {extreme:.2g}"
                (handles[name],) = ax.plot(x[rows], scores[rows], marker=marker, **look, **dots)
    dot_count = len(handles)
    bottom, top = _scale_scores(ax, scores, chart.limit, chart.band, typical)
    line = ax.axhline(chart.limit, color=ax.title.get_color(), linewidth=1, label="limit", zorder=3)
    handles[f"limit, {chart.limit:.4g}"] = line
    band = np.clip(chart.band, bottom, top)
    is_cut = (band != chart.band).any()
    beyond = ": {:.3g} to {:.3g}, off the chart".format(*chart.band) if is_cut else ""
    handles[chart.band_name + beyond] = ax.axhspan(
        *band, color=style.GREY, alpha=0.25, linewidth=0, label="band"
    )
    ax.set_ylim(bottom, top)
    style.label(ax, chart.title, name_of_rows(chart.index), chart.score_name)
    style.legend(ax, handles)
    for handle in ax.get_legend().legend_handles[:dot_count]:
        handle.set_markersize(handle.get_markersize() * 4 / size)
    return ax


def name_of_rows(index: Any) -> str:
    names = [style.shown(name) for name in index.names if name is not None]
    is_dated = index.inferred_type in ("datetime64", "date", "period")
    return ", ".join(names) or ("Date" if is_dated else "Row")


def place_rows(ax: Any, index: Any) -> Array:
    """Numbers and dates go at their values, unless some are missing. Others name the positions."""
    import pandas as pd
    from matplotlib import dates

    if (is_missing := find_missing_labels(index)).all():
        style.whole_ticks(ax.xaxis)
        return np.arange(len(index))
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    elif index.inferred_type == "date":
        index = pd.DatetimeIndex(index)
    if isinstance(index, pd.DatetimeIndex) and not index.hasnans:
        ax.xaxis_date(index.tz)
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(index.tz, 3, 9))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, index.tz))
        return (index if index.tz is None else index.tz_convert(None)).to_numpy()
    if index.dtype.kind in "iuf" and not index.hasnans:
        values = index.to_numpy(float)
        if np.isfinite(values).all():
            if index.dtype.kind != "f":
                style.whole_ticks(ax.xaxis)
            return values
    labeled = np.flatnonzero(~is_missing)
    named = labeled[np.unique(labeled // -(-len(index) // _MOST_NAMED_ROWS), return_index=True)[1]]
    style.name_ticks(ax.xaxis, named, [shorten_date(label) for label in index[named]])
    return np.arange(len(index))


def shorten_date(label: Any) -> Any:
    """A timestamp at midnight, without its time."""
    is_midnight = (
        hasattr(label, "normalize") and hasattr(label, "date") and label == label.normalize()
    )
    return label.date() if is_midnight else label


def _compute_typical_score(scores: Array, limit: float) -> float:
    if scores.min() >= 0 and limit > 0:
        return limit
    # A limit near zero says nothing of the scores' size.
    return max(abs(limit), float(np.quantile(np.abs(scores), 0.5, method="lower"))) or 1


def _scale_scores(ax: Any, scores: Array, limit: float, band: Span, usual: float) -> Span:
    """Choose a linear or a log axis, and give the limits that show every score."""
    span = union((scores.min(), scores.max()), (limit, limit))
    if max(-span[0], span[1]) > _WIDEST_LINEAR * usual:
        if span[0] > _DEEPEST_LOG * usual:
            ax.set_yscale("log")
        else:
            decades = np.log10(max(-span[0], span[1]) / usual)
            linear = 10 ** np.floor(np.log10(usual))
            ax.set_yscale("symlog", linthresh=linear, linscale=max(1, decades / 8))
            ax.yaxis.get_major_locator().set_params(numticks=8)
    scale = ax.yaxis.get_transform()
    low, high = scale.transform(np.array(span))
    # A band from a few rows can reach far past every score.
    ends = np.clip(scale.transform(np.array(band)), *padded((low, high), 1))
    shown = padded(union((low, high), (ends[0], ends[1])), 0.04)
    bottom, top = scale.inverted().transform(np.array(shown))
    return float(bottom), float(top)
