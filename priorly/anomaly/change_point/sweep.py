"""Adams and MacKay's recursion, for a whole block of rows at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg import solve_triangular

from priorly.anomaly.change_point import tables
from priorly.anomaly.change_point.candidates import Candidates
from priorly.anomaly.change_point.lengths import Lengths
from priorly.anomaly.change_point.segments import SegmentModel
from priorly.arrays import Array
from priorly.families.rows import Rows


@dataclass(frozen=True)
class Sweep:
    """``after`` holds the earlier candidates and then one for each of the block's rows.

    ``links[i, j]`` is the log probability of a segment from candidate i up to, but without, the
    block's row j. Its statistics are at ``places[i, j]`` in ``table``.
    """

    after: Candidates
    links: Array
    table: Any
    places: Array

    @classmethod
    def of(cls, model: SegmentModel, lengths: Lengths, before: Candidates, rows: Rows) -> Self:
        old, count = len(before), len(rows)
        current = tables.take(before.statistics, [before.best]) if old else None
        table, places = _segments(before, model.compute_block_statistics(rows, current), count)
        with np.errstate(all="ignore"):
            evidence = model.log_evidence(table)
        if not np.isfinite(evidence).all():
            raise ValueError(
                f"The evidence of rows {before.seen:,} to {before.seen + count - 1:,} is not a "
                "finite number under this model. Check their units, and the prior."
            )
        stops = before.seen + np.arange(count + 1)
        starts = np.concatenate([before.starts, stops[:-1]])
        spans = np.maximum(stops - starts[:, None], 1.0)
        lasting = np.where(places < 0, -np.inf, evidence[places] + lengths.log_reaching(spans))
        links = lasting[:, :-1] + lengths.log_hazard(spans[:, :-1])
        summed = _log_sum(before.log_before[:, None] + links[:old]) if old else _opening(count)
        best = (before.best_before[:, None] + links[:old]).max(axis=0) if old else summed
        after = Candidates(
            before.seen + count,
            starts,
            np.concatenate([before.log_before, _all_paths(summed, links[old:])]),
            np.concatenate([before.best_before, _best_paths(best, links[old:])]),
            lasting[:, -1].copy(),
            tables.take(table, places[:, -1]),
        )
        return cls(after, links, table, places)

    @property
    def old(self) -> int:
        """How many of the candidates began before the block."""
        return self.links.shape[0] - self.links.shape[1]

    def best_endings(self) -> tuple[Array, Array]:
        """For a change at each row: the start, and flat statistics, of the best segment before."""
        best = np.argmax(self.after.best_before[:, None] + self.links, axis=0)
        ended = tables.take(self.table, self.places[best, np.arange(len(best))])
        return self.after.starts[best], tables.flattened(ended)

    @cached_property
    def origins(self) -> Array:
        """P(the segment before began at candidate i | a change at the block's row j)."""
        log_before = self.after.log_before
        return np.exp(log_before[:, None] + self.links - log_before[self.old :])

    def smoothed(self, at_end: Array) -> Array:
        """P(a segment began at each candidate), from P(it did, and outlasts the block)."""
        old = self.old
        within = _solve(self.origins[old:], at_end[old:], "N")
        return np.concatenate([at_end[:old] + self.origins[:old] @ within, within])


def _segments(before: Candidates, each: Any, count: int) -> tuple[Any, Array]:
    """Every segment that reaches into the block, and its place by start and stop, or else −1."""
    old, (firsts, lengths) = len(before), tables.stretches(count)
    inside = tables.of_all_stretches(each, count)
    openings = tables.place_of(0, np.arange(1, count + 1), count)
    heads = tables.take(before.statistics, np.repeat(np.arange(old), count))
    carried = heads.merge(tables.take(inside, np.tile(openings, old)))
    places = np.full((old + count, count + 1), -1)
    places[:old, 0] = np.arange(old)
    places[:old, 1:] = old + np.arange(old * count).reshape(old, count)
    places[old + firsts, firsts + lengths] = old * (count + 1) + np.arange(len(firsts))
    return tables.join(before.statistics, carried, inside), places


def _opening(count: int) -> Array:
    """The first row of all begins a segment for certain."""
    return np.where(np.arange(count) == 0, 0.0, -np.inf)


def _log_sum(terms: Array) -> Array:
    peak = terms.max(axis=0)
    return peak + np.log(np.exp(terms - peak).sum(axis=0))


def _best_paths(entries: Array, links: Array) -> Array:
    """The best score of a path to each row. Each round allows it one more change."""
    best = entries
    while ((longer := (best[:, None] + links).max(axis=0)) > best).any():
        best = np.maximum(best, longer)
    return best


def _all_paths(entries: Array, links: Array) -> Array:
    """The recursion is a triangular system. In units of the best path, it cannot overflow."""
    unit = _best_paths(entries, links)
    steps = np.exp(unit[:, None] + links - unit)
    return unit + np.log(_solve(steps, np.exp(entries - unit), "T"))


def _solve(steps: Array, sources: Array, transposed: str) -> Array:
    """x = sources + steps @ x, for steps that only lead forward."""
    return solve_triangular(-steps, sources, transposed, unit_diagonal=True, check_finite=False)
