"""Draw a histogram of draws, under an exact density or beside a limit."""

from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.plots import style
from priorly.plots.densities import density, grid, peak
from priorly.plots.ranges import BULK, Span, bulk, bulk_of, padded, union, width, within

_BINS = 45
_BARS = {"fill": True, "color": style.SKY, "alpha": 0.6, "linewidth": 0}


def plot_agreement(draws: Array, law: Any, source: str, quantity: str, title: str, ax: Any) -> Any:
    """A ``law`` with no ``pdf`` is drawn from its ``cdf``, over the same bins as the draws."""
    span = padded(union(bulk(np.quantile(draws, BULK)), bulk_of(law)), 0.02)
    # A bin that straddled the end of the support would look like a dip.
    possible = union(law.support(), (draws.min(), draws.max()))
    span = within(span, possible) if width(possible) else span
    edges = _edges(span)
    ax, heights = style.axes(ax), _heights(draws, edges)
    bars = ax.stairs(heights, edges, label="draws", **_BARS)
    look = {"color": style.RED, "linewidth": 2, "label": "exact"}
    if hasattr(law, "pdf"):
        exact = density(law, points := grid(span, law))
        (line,), top = ax.plot(points, exact, **look), peak(points, exact)
    else:
        exact = np.diff(law.cdf(edges)) / np.diff(edges)
        line, top = ax.stairs(exact, edges, baseline=None, **look), exact.max()
    ax.set(xlim=span, ylim=(0, 1.04 * max(top, heights.max())))
    style.label(ax, title, quantity, "Density")
    style.legend(ax, {f"{len(draws):,} MCMC draws": bars, source: line})
    return ax


def plot_threshold(
    draws: Array, limit: float, band: Span, band_name: str, title: str, ax: Any
) -> Any:
    """A posterior that spans orders of magnitude goes on a log axis."""
    low, high = union(band, (limit, limit))
    is_log = low > 0 and high > 20 * low and draws.min() > 0
    ways: tuple[Any, Any] = (np.log10, lambda x: 10**x) if is_log else (np.asarray, np.asarray)
    to_axis, from_axis = ways
    shown = bulk(np.quantile(to_axis(draws), BULK))
    edges = _edges(padded(union(shown, (float(to_axis(low)), float(to_axis(high)))), 0.04))
    ax, heights = style.axes(ax), _heights(to_axis(draws), edges)
    top = 1.04 * heights.max()
    bars = ax.stairs(heights, from_axis(edges), label="draws", **_BARS)
    (interval,) = ax.plot(band, [0, 0], color=style.BLUE, linewidth=7, label="band")
    interval.set_solid_capstyle("butt")
    (line,) = ax.plot([limit, limit], [0, top], color=style.RED, linewidth=2, label="limit")
    ax.set(xscale="log" if is_log else "linear", xlim=from_axis(edges[[0, -1]]), ylim=(0, top))
    style.label(ax, title, "Score", "Density, per decade" if is_log else "Density")
    names = ("posterior of the ideal threshold", band_name, f"limit in use, {limit:.4g}")
    style.legend(ax, dict(zip(names, (bars, interval, line), strict=True)))
    return ax


def _edges(span: Span) -> Array:
    # Draws that differ only by rounding leave too few floats for all the bins.
    return np.unique(np.linspace(*span, _BINS + 1))


def _heights(draws: Array, edges: Array) -> Array:
    """Draws off the chart count too, so that the heights are those of the whole density."""
    return np.histogram(draws, edges)[0] / (len(draws) * np.diff(edges))
