"""Draw a series, what was expected of each row, and a forecast of the rows to come."""

from typing import Any

from priorly.arrays import Array
from priorly.plots import style
from priorly.plots.control_chart import name_of_rows, place_rows


def plot_forecast(
    index: Any, shares: Array, fitted: Array, ahead: Array, level: float, title: str, ax: Any
) -> Any:
    """``index`` runs through ``shares`` and on through ``ahead``. ``fitted`` ends with ``shares``.

    ``fitted`` and ``ahead`` have a row for each time: a mean, and an interval's two ends.
    """
    ax = style.axes(ax)
    x, now = place_rows(ax, index), len(shares)
    (dots,) = ax.plot(x[:now], shares, ".", color=style.GREY, markersize=4, label="data", zorder=3)
    handles = {"data": dots}
    for name, times, rows, colour in (
        ("one step ahead", x[now - len(fitted) : now], fitted, style.BLUE),
        ("forecast", x[now:], ahead, style.ORANGE),
    ):
        if len(rows):
            mean, low, high = rows.T
            marker = "o" if len(rows) == 1 else ""
            (line,) = ax.plot(times, mean, color=colour, linewidth=1, marker=marker, label=name)
            width = 2 if len(rows) == 1 else 0
            band = ax.fill_between(times, low, high, color=colour, alpha=0.25, linewidth=width)
            handles[f"{name}: mean and {100 * level:g}%"] = (band, line)
    style.label(ax, title, name_of_rows(index), "Share")
    style.legend(ax, handles)
    ax.set_yticks(
        [
            tick
            for tick in ax.get_yticks()
            if max(0, ax.get_ylim()[0]) <= tick <= min(1, ax.get_ylim()[1])
        ]
    )
    return ax
