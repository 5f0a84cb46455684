"""Draw how far the ranks' empirical cdf strays from the uniform one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.diagnostics.uniformity import Uniformity
from priorly.plots import style


def plot_ranks(
    ranks: Array, names: Sequence[str], title: str, test: Uniformity, level: float, ax: Any
) -> Any:
    """The columns of ``ranks`` come worst first. Those past the first few are grey and unnamed."""
    ax, shares = style.axes(ax), np.concatenate([[0], test.shares, [1]])

    def excess(cumulative: Array) -> Array:
        return np.pad(cumulative / test.count - test.shares, 1)

    low, high = map(excess, test.band(level))
    band = ax.fill_between(shares, low, high, color=style.GREY, alpha=0.2, linewidth=0)
    handles = {"simultaneous band": band}
    for position, (name, column) in enumerate(zip(names, ranks.T, strict=True)):
        heights = excess(test.cumulative(column))
        if position < len(style.PALETTE):
            (handles[name],) = ax.plot(shares, heights, color=style.PALETTE[position], zorder=3)
        else:
            ax.plot(shares, heights, color=style.GREY, linewidth=0.6)
    ax.set_xlim(0, 1)
    style.label(ax, title, "Rank of the truth in the posterior", "Empirical cdf less uniform")
    style.legend(ax, handles)
    return ax
