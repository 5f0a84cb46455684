"""The default model: a change affects either every column, or each with probability 1 / columns.

A column that a change does not affect continues from its own last change, so it adds nothing to the
cost of that change. Its last change is taken from the most probable segmentation at the start of
the block, which keeps the evidence of a segment independent of the other segments.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from priorly.anomaly.change_point import tables
from priorly.anomaly.change_point.adaptive_scale import are_equal
from priorly.anomaly.change_point.hurdle import HurdleSegments
from priorly.anomaly.change_point.hurdle_statistics import HurdleStatistics
from priorly.anomaly.change_point.segments import BLOCK_ROWS
from priorly.arrays import Array, row_blocks
from priorly.families.rows import Rows
from priorly.results import Draws

# The temporary arrays of this many cells stay in the processor's cache.
_CHUNK_CELLS = 8192
# After a segment that ends within about a block, a column resumes its earlier parameters and pays
# no Occam factor. This replaces it, or random excursions would become segments.
_SHORT_SEGMENT_PENALTY = 5.0
_CORRELATION_LAGS = (1, 8)


@dataclass(frozen=True)
class ContinuedStatistics:
    """``own`` is of the segment's rows. ``continued`` also has each column's rows since its last
    change, whose log evidence is ``log_prefix``."""

    own: HurdleStatistics
    continued: HurdleStatistics
    log_prefix: Array

    def merge(self, later: Self) -> Self:
        own, continued = self.own.merge(later.own), self.continued.merge(later.own)
        return type(self)(own, continued, self.log_prefix)


@dataclass(frozen=True)
class SparseChangeSegments(HurdleSegments):
    """With one column it is its base class, and has that class's statistics.

    ``redundancy`` is 0 for a column that is independent of the others, and near 1 for a duplicate.
    """

    redundancy: Any = None

    def warmed(self, first_rows: Rows) -> Self:
        by_lag = [_estimate_redundancy(first_rows.values, lag) for lag in _CORRELATION_LAGS]
        return replace(super().warmed(first_rows), redundancy=np.max(by_lag, axis=0))

    def statistics(self, rows: Rows) -> Any:
        return self._attach_empty_prefix(super().statistics(rows))

    def statistics_of_each(self, rows: Rows) -> Any:
        return self._attach_empty_prefix(super().statistics_of_each(rows))

    def compute_block_statistics(self, rows: Rows, current: Any) -> Any:
        each = super().statistics_of_each(rows)
        if self.reader.width == 1:
            return each
        if current is None:
            prefix = tables.map_fields(lambda part: np.zeros_like(part[:1]), each)
        else:
            has_changed = np.greater(*self._compute_alternatives(current))[0]
            prefix = tables.map_fields(
                lambda own, continued: np.where(has_changed, own, continued),
                current.own,
                current.continued,
            )
        count = len(rows)
        prefixes = tables.running(tables.join(prefix, each), count + 1)
        log_prefix = self.compute_column_evidence(tables.take(prefixes, np.arange(count)))
        return ContinuedStatistics(each, tables.take(prefixes, np.arange(count) + 1), log_prefix)

    def log_evidence(self, statistics: Any) -> Array:
        if not isinstance(statistics, ContinuedStatistics):
            return super().log_evidence(statistics)
        segment_count, column_count = statistics.log_prefix.shape
        chunks = row_blocks(segment_count, column_count, _CHUNK_CELLS)
        return np.concatenate([self._mix_alternatives(statistics, own) for own in chunks])

    def draw_columns(self, statistics: Any, rng: np.random.Generator, count: int) -> Draws:
        own = statistics.own if isinstance(statistics, ContinuedStatistics) else statistics
        return super().draw_columns(own, rng, count)

    def _attach_empty_prefix(self, own: HurdleStatistics) -> Any:
        if self.reader.width == 1:
            return own
        return ContinuedStatistics(own, own, np.zeros_like(own.stretch.mean))

    def _compute_alternatives(self, statistics: ContinuedStatistics) -> tuple[Array, Array]:
        """Each column's log evidence if it changed at the segment's start, and if it did not."""
        unchanged = self.compute_column_evidence(statistics.continued) - statistics.log_prefix
        return self.compute_column_evidence(statistics.own), unchanged

    def _mix_alternatives(self, statistics: ContinuedStatistics, chunk: slice) -> Array:
        chosen = tables.map_fields(lambda part: part[chunk], statistics)
        changed, unchanged = self._compute_alternatives(chosen)
        row_count = chosen.own.indicators.count[:, 0]
        penalty = _SHORT_SEGMENT_PENALTY * BLOCK_ROWS / (BLOCK_ROWS + row_count)
        # Independent columns do not all have an excursion at once.
        dense = (changed - self.redundancy * penalty).sum(axis=-1)
        changed -= penalty
        column_count = changed.shape[-1]
        log_odds = -np.log(column_count - 1)
        # Over the subsets of changed columns, the sum of prior odds × evidence is a product.
        log_all = np.logaddexp(unchanged, changed + log_odds).sum(axis=-1)
        log_ratio = np.logaddexp(0, changed + log_odds - unchanged).sum(axis=-1)
        # The empty subset is no change, so it is removed from the sum and from the prior.
        log_normalizer = np.log(np.expm1(column_count * np.logaddexp(0, log_odds)))
        with np.errstate(divide="ignore"):
            sparse = log_all + np.log(-np.expm1(-log_ratio)) - log_normalizer
        return np.logaddexp(dense, sparse) - np.log(2)


def _estimate_redundancy(values: Array, lag: int) -> Array:
    """r / (1 + r), where r sums a column's squared correlations with the others.

    They are estimated from the signs of differences, which neither outliers nor changes affect.
    """
    later, earlier = values[lag:], values[:-lag]
    signs = np.sign(later - earlier) * ~are_equal(later, earlier)
    norms = np.maximum(np.linalg.norm(signs, axis=0), 1)
    correlations = np.sin(np.pi / 2 * (signs / norms).T @ (signs / norms))
    # The sampling variance of each correlation is about 3 / rows.
    squares = correlations**2 - 3 / max(len(signs), 1)
    total = np.maximum(squares.sum(axis=0) - np.diag(squares), 0)
    return total / (1 + total)
