"""Draw a regression's responses against what it predicts for them."""

from typing import Any

import numpy as np

from priorly.arrays import Array
from priorly.plots import style
from priorly.plots.observations import Captions


def plot_responses(
    observed: Array, quantiles: Array, level: float, captions: Captions, ax: Any
) -> Any:
    """``quantiles`` holds each row's lower bound, median and upper bound, along its first axis."""
    ax, (low, middle, high) = style.axes(ax), quantiles[:, np.argsort(quantiles[1])]
    band = ax.fill_between(middle, low, high, color=style.BLUE, alpha=0.2, linewidth=0)
    ax.plot(middle, middle, color=style.BLUE)
    (dots,) = ax.plot(quantiles[1], observed, ".", color=style.GREY, label="data")
    style.label(ax, captions.title, "Predicted", captions.quantity)
    style.legend(
        ax, {"data": dots, f"{100 * level:g}% of the {captions.law}": band}, captions.notes
    )
    return ax
