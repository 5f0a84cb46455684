"""Joint draws of the changes and the segments' parameters, for ArviZ."""

import math
from typing import Any

import numpy as np

from priorly import limits
from priorly.anomaly.change_point.hindsight import Segmentations
from priorly.anomaly.change_point.record import Record
from priorly.arrays import Array
from priorly.distributions.seeding import fold_data, fold_posterior
from priorly.results import OBSERVED, Axes, Draws, inference_data, unflatten


def to_arviz(record: Record, rng: np.random.Generator, size: tuple[int, int], by_row: bool) -> Any:
    own, first, seen = record.stream.model.axes, record.first, record.stream.seen
    (segments,) = np.nonzero(record.edges[1:] > first)
    starts, stops = np.maximum(record.edges[segments], first), record.edges[segments + 1]
    rows = np.arange(first, seen) if by_row else (starts + stops - 1) // 2
    scalars = sum(math.prod(own.shape(name)) for name in own.dims)
    limits.require_drawable(math.prod(size), len(rows) * (scalars + 1))

    def draw_probe(probe: np.random.Generator, draw_count: int) -> Draws:
        segmentations = Segmentations.drawn(record.stream, probe, draw_count)
        return _parameters(record, segmentations, (starts + stops - 1) // 2, probe)

    # A few segmentations do not identify the hazard, so the change probabilities count too.
    rng = fold_posterior(fold_data(rng, record.probabilities.round(7)), draw_probe)
    drawn = Segmentations.drawn(record.stream, rng, math.prod(size))
    posterior = {"n_changes": np.bincount(drawn.draws, drawn.starts >= max(first, 1)).astype(int)}
    if len(segments) > 1:
        posterior["change_point"] = drawn.nearest_starts(starts[1:])
    if by_row:
        posterior["is_change"] = ((drawn.starts[drawn.holding(rows)] == rows) & (rows > 0)) * 1
    posterior |= _parameters(record, drawn, rows, rng)
    leading, values = "row" if by_row else "segment", record.rows.values
    if values.shape[1:] == (1,):
        values = values[:, 0]
    dims = {name: (leading, *dims) for name, dims in own.dims.items()}
    dims |= {"change_point": ("change",), "is_change": ("row",), OBSERVED: ("row", "column")}
    coords = {"segment": segments, "change": segments[:-1], "row": record.index}
    coords["column"] = record.stream.model.columns or range(values[0].size)
    groups = {"posterior": unflatten(posterior, size), "observed_data": {OBSERVED: values.copy()}}
    return inference_data(groups, Axes(dims, {**own.coords, **coords}))


def _parameters(
    record: Record, drawn: Segmentations, rows: Array, rng: np.random.Generator
) -> Draws:
    """Those in force at each of ``rows``. The draws that share a segment share its posterior."""
    model, holding = record.stream.model, drawn.holding(rows)
    used, places = np.unique(holding, return_inverse=True)
    bounds = np.column_stack([drawn.starts[used], drawn.stops[used]])
    distinct, kinds, counts = np.unique(bounds, axis=0, return_inverse=True, return_counts=True)
    each = [
        model.draw(record.statistics(*own), rng, count)
        for own, count in zip(distinct, counts, strict=True)
    ]
    ranks = np.argsort(np.argsort(kinds.ravel(), kind="stable"))[places.reshape(holding.shape)]
    draws = {name: np.concatenate([own[name] for own in each])[ranks] for name in model.axes.dims}
    return model.along(draws, rows - (drawn.starts + drawn.stops - 1)[holding] / 2)
