"""Draw a rank correlation between its bounds, and an unseen mass against the window behind it."""

from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.plots import style
from priorly.plots.ranges import Span, padded, union


def plot_within_bounds(
    draws: Array, estimate: float, bounds: Span, band: Span, band_name: str, ax: Any
) -> Any:
    ax, (heights, edges) = style.axes(ax), np.histogram(draws, 45, density=True)
    span, top = padded(union(bounds, (edges[0], edges[-1])), 0.06), 1.04 * heights.max()
    bars = ax.stairs(heights, edges, fill=True, color=style.SKY, alpha=0.6, linewidth=0)
    (interval,) = ax.plot(band, [0, 0], color=style.BLUE, linewidth=7, solid_capstyle="butt")
    (line,) = ax.plot([estimate] * 2, [0, top], color=style.RED, linewidth=2)
    ends = ax.vlines(bounds, 0, top, color=style.GREY, linestyle="--")
    ax.set(xlim=span, ylim=(0, top))
    style.label(ax, "Spearman's rho, and what the ties allow", "rho", "Density")
    names = (
        "posterior",
        band_name,
        f"rho, {estimate:.3g}",
        "bounds, {:.3g} and {:.3g}".format(*bounds),
    )
    style.legend(ax, dict(zip(names, (bars, interval, line, ends), strict=True)))
    return ax


def plot_flattening(taus: Any, masses: Array, tau: int, of_model: float | None, ax: Any) -> Any:
    ax = style.axes(ax)
    (curve,) = ax.plot(taus, masses, color=style.BLUE)
    (dot,) = ax.plot([tau], masses[taus == tau], "o", color=style.RED, clip_on=False)
    handles = {"WingIt": curve, f"tau in use, {tau:,}": dot}
    if of_model is not None:
        handles[f"model, {of_model:.3g}"] = ax.axhline(of_model, color=style.ORANGE, linestyle="--")
    ax.set(xscale="log", ylim=(0, 1.04 * max(masses.max(), of_model or 0) or 1))
    style.label(ax, "The mass of unseen symbols", "tau, where 1 is Good-Turing", "Probability")
    style.legend(ax, handles)
    return ax
