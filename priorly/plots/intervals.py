"""One interval for each group."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.plots import style

_MOST_NAMED = 25
_MOST_DRAWN = 500


def plot_intervals(
    series: Mapping[str, Array],
    labels: Sequence[Any],
    quantity: str,
    title: str,
    probability: float,
    ax: Any,
    are_medians: bool = False,
) -> Any:
    """Each of ``series`` has a row for each label: a mean, an sd, and the interval's two ends.

    With ``are_medians``, the first column has medians in place of the means.
    A few groups are named. Many are ranked, and of very many, evenly spaced ranks are drawn.
    """
    ax, first = style.axes(ax), next(iter(series.values()))
    chosen = np.flatnonzero(~np.isnan(first[:, 2]))
    statistic = "medians" if are_medians else "means"
    notes = [f"Dots are {statistic}, and bars are {100 * probability:g}% intervals."]
    if are_medians:
        notes.append("A posterior mean is not finite.")
    if lacking := len(labels) - len(chosen):
        notes.append(f"No posterior yet for {lacking:,} group(s).")
    is_named, places = len(labels) <= _MOST_NAMED, chosen
    if not is_named:
        places = np.linspace(0, len(chosen) - 1, min(len(chosen), _MOST_DRAWN)).round().astype(int)
        notes += [f"{len(places)} evenly spaced ranks are drawn."] * (len(places) < len(chosen))
        chosen, places = chosen[np.argsort(first[chosen, 0], kind="stable")][places], places + 1
    handles = {}
    for number, (name, table) in enumerate(series.items()):
        mean, _, low, high = table[chosen].T
        at, colour = places + 0.3 * (number - (len(series) - 1) / 2), style.PALETTE[number]
        ax.vlines(at, low, high, colour, lw=2 if is_named else 0.9, alpha=0.7 if is_named else 0.5)
        (handles[name],) = ax.plot(at, mean, "o", color=colour, ms=5 if is_named else 2)
    if is_named:
        ax.set_xlim(-0.6, len(labels) - 0.4)
        style.name_ticks(ax.xaxis, range(len(labels)), labels)
    style.label(ax, title, "Group" if is_named else "Groups, by rank", quantity)
    style.legend(ax, handles, notes)
    return ax
