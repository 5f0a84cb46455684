"""What the picture of a series and its segments shows."""

from typing import Any

import numpy as np

from priorly.anomaly.change_point.lines import LineSegments
from priorly.anomaly.change_point.record import Record
from priorly.arrays import Array
from priorly.plots.segments import Segmented, plot_segments
from priorly.results import Axes

_MAX_PLOTTED_RANGES = 100


def plot(record: Record, column: Any, ax: Any) -> Any:
    model, rows = record.stream.model, record.rows
    table = rows.values.reshape(len(rows), -1)
    labels = model.columns or range(table.shape[1])
    position = Axes({"data": ("column",)}, {"column": labels}).locate("data", column)
    values, name = table[:, position], labels[position] if model.columns else "Value"
    if not model.columns and table.shape[1] > 1:
        name = f"Column {position}"
    sizes = np.ones(len(rows))
    if rows.sizes is not None and rows.sizes.ndim == 1 and (rows.sizes != 1).any():
        unit = "trial" if "p" in model.axes.dims else "unit of exposure"
        sizes, name = rows.sizes, f"{name} per {unit}"
    (segments,) = np.nonzero(record.edges[1:] > record.first)
    categories = model.axes.coords.get("category") if rows.values.ndim == 1 else None
    is_regression = rows.all_sizes.ndim > 1
    fitted = np.full(len(rows), np.nan)
    for number in segments.tolist():
        start, stop = record.edges[number : number + 2] - record.first
        shown = slice(max(start, 0), stop)
        if isinstance(model, LineSegments):
            past_middle = np.arange(shown.start, stop) - (start + stop - 1) / 2
            fitted[shown] = model.trend(record.segment(number), past_middle)[:, position]
        elif is_regression:
            coefficients = model.describe(record.segment(number), ["coef"], np.empty(0))["coef"]
            fitted[shown] = rows.all_sizes[shown] @ coefficients[:, 0]
        elif categories is None:
            fitted[shown] = _ratio(values[shown].sum(), sizes[shown].sum())
    is_outlier = model.outliers(rows)[:, position]
    if isinstance(model, LineSegments):
        is_fill_value = _find_fill_segments(values, record.edges[segments[1:]] - record.first)
        is_outlier, fitted[is_fill_value] = is_outlier | is_fill_value, np.nan
    picture = Segmented(
        values=_ratio(values, sizes),
        index=record.index,
        fitted=fitted,
        fitted_name="segment's mean",
        changes=record.edges[segments[1:]] - record.first,
        probabilities=record.probabilities,
        outliers=is_outlier,
        title=f"Change points: {model.name}",
        value_name=name,
        categories=categories,
    )
    return plot_segments(picture, ax)


def _find_fill_segments(values: Array, changes: Array) -> Array:
    """The rows of constant segments that lie so far from the others as to flatten the plot."""
    parts = np.split(values, changes)
    is_constant = np.repeat([np.ptp(own) == 0 for own in parts], list(map(len, parts)))
    if is_constant.all():
        return ~is_constant
    others = values[~is_constant]
    distances = np.abs(values - np.median(others))
    return is_constant & (distances > _MAX_PLOTTED_RANGES * np.ptp(others))


def _ratio(values: Any, sizes: Any) -> Array:
    return values / np.where(sizes > 0, sizes, np.nan)
