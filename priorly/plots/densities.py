"""Draw a prior, a likelihood and a posterior together."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.plots import style
from priorly.plots.ranges import Span, bulk_of, padded, union, width, within

PRIOR, LIKELIHOOD, POSTERIOR = "prior", "scaled likelihood", "posterior"
_LOOKS = {
    PRIOR: {"color": style.GREEN, "linestyle": ":", "linewidth": 2, "zorder": 4},
    LIKELIHOOD: {"color": style.ORANGE, "linestyle": "--", "linewidth": 1.8, "zorder": 3},
    POSTERIOR: {"color": style.BLUE, "linewidth": 2.2},
}
# How many times wider than the posterior the chart may grow, to show all of another curve.
_ROOM, _ROOM_IN_CONFLICT = 4, 12
_TALLEST = 6
_POINTS = 400


def plot_densities(
    laws: Mapping[str, Any], quantity: str, title: str, notes: Sequence[str], ax: Any
) -> Any:
    """``laws`` have ``pdf``, ``ppf`` and ``support``, by role. The last is the one to show well."""
    if not laws:
        return style.say(ax, title, notes)
    bulks = {role: bulk_of(law) for role, law in laws.items()}
    *_, main = laws
    span = _window(list(bulks.values()), union(*(law.support() for law in laws.values())))
    points = grid(span, *laws.values())
    heights = {role: density(law, points) for role, law in laws.items()}
    ax, handles = style.axes(ax), {}
    for role, (low, high) in bulks.items():
        is_away = high < span[0] or low > span[1]
        name = f"{role} (off the chart, near {laws[role].ppf(0.5):.4g})" if is_away else role
        (handles[name],) = ax.plot(points, heights[role], label=role, **_LOOKS[role])
    shade = ax.fill_between(points, heights[main], color=_LOOKS[main]["color"], alpha=0.15, lw=0)
    peaks = {role: peak(points, own) for role, own in heights.items()}
    ax.set(xlim=span, ylim=(0, 1.04 * min(max(peaks.values()), _TALLEST * peaks[main]) or 1))
    style.clip_at_top(ax, [shade, *handles.values()])
    style.label(ax, title, quantity, "Density")
    style.legend(ax, handles, notes)
    return ax


def grid(span: Span, *laws: Any) -> Array:
    """Even steps, and more where a law has its mass, so that no narrow peak is missed."""
    with np.errstate(all="ignore"):
        dense = [law.ppf(np.linspace(0.002, 0.998, _POINTS // 5)) for law in laws]
    points = np.unique(np.concatenate([np.linspace(*span, _POINTS), *dense]))
    return points[(points >= span[0]) & (points <= span[1])]


def density(law: Any, points: Array) -> Array:
    """NaN, which is not drawn, at a pole."""
    with np.errstate(all="ignore"):
        heights = law.pdf(points)
    return np.where(np.isfinite(heights), heights, np.nan)


def peak(points: Array, heights: Array) -> float:
    """The greatest height away from the ends, where a density may grow without bound."""
    low, high = padded((points[0], points[-1]), -0.005)
    return float(np.nanmax(heights[(points > low) & (points < high)], initial=0))


def _window(bulks: list[Span], support: Span) -> Span:
    *others, main = bulks
    span = padded(main, 0.2 if others else 0.03)
    for other in reversed(others):
        is_in_conflict = not other[0] <= sum(main) / 2 <= other[1]
        room = _ROOM_IN_CONFLICT if is_in_conflict else _ROOM
        if width(wider := union(span, other)) <= room * width(main):
            span = wider
    return within(span, support)
