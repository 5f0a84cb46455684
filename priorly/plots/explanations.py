"""Draw why a detector decides as it does: the parts of a score, and a map of its choices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.plots import style
from priorly.plots.ranges import OFF_SCALE_RATIO


def plot_bars(
    names: Sequence[Any],
    values: Array,
    title: str,
    x: str,
    y: str,
    ax: Any,
    typical: float = np.inf,
) -> Any:
    """The first bar is at the top. One that is far longer than ``typical`` is cut and hatched."""
    ax, places = style.axes(ax), np.arange(len(names))
    is_off_scale = values > OFF_SCALE_RATIO * typical
    lengths = np.where(is_off_scale, 2 * values[~is_off_scale].max(initial=typical), values)
    bars = ax.barh(places, lengths, 0.7, color=np.where(lengths < 0, style.ORANGE, style.BLUE))
    labels = [f"{value:.3g}" for value in values]
    for position in np.flatnonzero(is_off_scale):
        bars[position].set(facecolor=style.RED, hatch="//", hatchcolor="white")
        labels[position] += ",\noff the scale"
    ax.bar_label(bars, labels, padding=3, fontsize="small")
    ax.axvline(0, color=style.GREY, linewidth=0.8)
    low, high = min(lengths.min(), 0), max(lengths.max(), 0)
    room = (0.25 if is_off_scale.any() else 0.14) * (high - low) or 1
    spare = max(0, 4 - len(names)) / 2
    ax.set_xlim(low - room * (low < 0), high + room)
    ax.set_ylim(len(names) - 0.4 + spare, -0.6 - spare)
    style.name_ticks(ax.yaxis, places, names)
    style.label(ax, title, x, y)
    return ax


def plot_map(
    values: Array, ks: Array, thresholds: Array, chosen: tuple[int, float], title: str, ax: Any
) -> Any:
    """``values`` has a row for each of ``ks``."""
    ax, (k, threshold) = style.axes(ax), chosen
    half = (thresholds[1] - thresholds[0]) / 2
    edges = np.append(thresholds - half, thresholds[-1] + half), np.append(ks, ks[-1] + 1) - 0.5
    # The colours go to the better half of the cells, among which the choice is made.
    floor = min(np.median(values[values > 0]) if values.any() else 0, values.max() - 0.1)
    mesh = ax.pcolormesh(*edges, values, cmap="viridis", vmin=max(floor, 0), rasterized=True)
    extend = "min" if values.min() < floor else "neither"
    ax.figure.colorbar(mesh, ax=ax, extend=extend, label="Harmonic mean of the held-out recalls")
    star = {"markersize": 15, "color": "white", "markeredgecolor": "black", "clip_on": False}
    ax.plot([threshold], [k], "*", label="chosen", **star)
    style.whole_ticks(ax.yaxis)
    x = f"Threshold, a (the star: k = {k}, a = {threshold:.3g})"
    style.label(ax, title, x, "Neighbours, k")
    return ax
