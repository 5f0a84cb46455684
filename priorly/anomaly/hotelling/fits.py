"""T² fitted to a tall table and to a wide one."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from priorly import alerts
from priorly.anomaly.calibration.choice import Choice
from priorly.anomaly.calibration.f_limit import FLimit
from priorly.anomaly.calibration.gaussian import Frame
from priorly.anomaly.calibration.held_out import Drift
from priorly.anomaly.calibration.sources import Source
from priorly.anomaly.distances import Distance, SpanDistance, is_alone
from priorly.anomaly.fit import BLOCKS, OneClassFit
from priorly.anomaly.hotelling import wide
from priorly.anomaly.hotelling.bootstrap import draw_moments
from priorly.anomaly.hotelling.drift import measure_drift
from priorly.anomaly.hotelling.pieces import Pieces
from priorly.anomaly.rounding import SAMPLE_ROWS, Rounding
from priorly.anomaly.rows import Rows
from priorly.anomaly.standardiser import Standardiser
from priorly.anomaly.totals import with_exact_totals
from priorly.arrays import Array, diagonal
from priorly.families.gaussian import MATRIX
from priorly.families.moments import Moments
from priorly.progress import track
from priorly.results import Draws

# With n - rank below this, the F law has no finite variance.
_FEWEST_SPARE_ROWS = 5
_MOST_REFITS = 50
_MIN_REFIT_ROWS_PER_COLUMN = 10
# With this many, a row weighs next to nothing in the fit, even a few dozen times over.
_AMPLE_ROWS_A_COLUMN = 2000
# In a sparse table, leaving the span is flagged at this rate and above, as far as T² alone decides.
_SPARSE_LEVEL = 1e-6


class GaussianFit(OneClassFit):
    """Whatever the score, the parameters are the rows' mean and covariance."""

    parameters = {"mean": ("feature",), "sd": ("feature",), "covariance": MATRIX}  # noqa: RUF012

    def __init__(self, rows: Rows, moments: Moments) -> None:
        self._rows, self._moments = rows, moments

    @property
    def values(self) -> Array:
        return self._rows.values

    @cached_property
    def _pieces(self) -> Pieces:
        return Pieces(self.values)

    @abstractmethod
    def contributions(self, values: Array) -> Array:
        """Shares of each row's score, as (m, d)."""

    def statistics(self, values: Array) -> dict[str, Array]:
        return {"t2": self.score(values)}

    def statistic_limits(self, limit: float) -> dict[str, float]:
        return {"t2": limit}

    def draw_parameters(self, names: tuple[str, ...], choice: Choice, source: Source) -> Draws:
        whole = self._moments if self._rows.is_sample else None
        return draw_moments(self.values, whole, choice.method == "blocked", source)


class TallFit(GaussianFit):
    def __init__(self, rows: Rows, moments: Moments, rounding: Rounding) -> None:
        super().__init__(rows, moments)
        self._covariance = moments.covariance
        self.span = SpanDistance.of(moments.mean, self._covariance, rounding)
        self._rounding, count, rank = rounding, len(rows), self.span.rank
        if not rank or count - rank < _FEWEST_SPARE_ROWS:
            self.why_not_checked = "the rows are too few, or too alike, to test the F limit"
        self.is_swayed_by_copies = count < _AMPLE_ROWS_A_COLUMN * rank
        # A block takes at most a fifth of the spare rows, or its scores would far exceed new rows'.
        self.blocks = int(np.clip(5 * count // max(1, count - rank), BLOCKS, _MOST_REFITS))
        self.min_refit_rows = _MIN_REFIT_ROWS_PER_COLUMN * max(1, rank)

    def score(self, values: Array) -> Array:
        return self._distance.score(values)

    def for_scoring(self) -> Distance:
        return self._distance

    def contributions(self, values: Array) -> Array:
        sds = np.sqrt(np.maximum(diagonal(self._covariance), 0))
        return self.span.contributions(values, sds, self.score(values))

    @property
    def model(self) -> FLimit:
        frame = Frame(self.span.centre, self._covariance @ self.span.whitener)
        return FLimit(len(self._rows), self.span.rank, frame)

    def score_held_out(self, fold: Array) -> Array:
        return self._refit(*self._pieces.without(fold)).score(self.values[fold])

    @property
    def is_nearly_singular(self) -> bool:
        """Whether the F limit is too high to detect much. With few columns, it never is."""
        rank = self.span.rank
        return len(self._rows) - rank < min(_FEWEST_SPARE_ROWS, rank)

    def warn_if_blind(self) -> None:
        count, rank = len(self._rows), self.span.rank
        if self.is_nearly_singular:
            alerts.warn(
                f"data has {count} rows for {rank} independent columns, too few to pin down their "
                "covariance. The limit keeps its false-alarm rate, but is so high that most "
                f"anomalies will pass. Use at least {rank + _FEWEST_SPARE_ROWS} rows "
                '(more is better), fewer columns, or calibration="auto".'
            )

    def _leave_one_out(self) -> Array:
        count, own = len(self._rows), self._own_scores
        (lone,) = np.nonzero(is_alone(own, count))
        scores = (count - 1) ** 2 / count - own
        with np.errstate(divide="ignore", invalid="ignore"):
            np.divide(own, scores, out=scores)
            scores *= count * (count - 2) / (count - 1)
        if len(lone):
            # The shortcut has no digits left for these rows, so refit without a few at a time.
            others = self._pieces.without(lone)[0]
            for fold in track(np.array_split(lone, min(len(lone), _MOST_REFITS))):
                moments = others.merge(Moments.of(self.values[np.setdiff1d(lone, fold)]))
                scores[fold] = self._refit(moments, self.values).score(self.values[fold])
        return scores

    def _refit(self, moments: Moments, rows: Array) -> Distance:
        rounding = _rounding(moments, rows[:SAMPLE_ROWS])
        span = SpanDistance.of(moments.mean, moments.covariance, rounding)
        return replace(span, ceiling=self._sparse_ceiling)

    @cached_property
    def _own_scores(self) -> Array:
        return replace(self.span, ceiling=0.0).score(self.values)

    @property
    def _sparse_ceiling(self) -> float:
        count = len(self._rows)
        return max(count, FLimit(count, self.span.rank).limit(_SPARSE_LEVEL))

    @cached_property
    def _distance(self) -> Distance:
        span = self.span
        if not span.constraints.size:
            return span
        # Where training rows open new directions, new normal rows will too. A limit that had to
        # let a steep charge pass would let every other anomaly pass as well.
        if not self.why_not_checked and is_alone(self._own_scores, len(self._rows)).any():
            span = replace(span, ceiling=self._sparse_ceiling)
        return with_exact_totals(span, self.values, self._covariance, self._rounding)


class WideFit(GaussianFit):
    why_not_modelled = "the F limit needs several more rows than columns"

    def __init__(self, rows: Rows, moments: Moments, distinct: Array, rounding: Rounding) -> None:
        super().__init__(rows, moments)
        self._distinct = distinct
        self._distance, self._own_held_out = wide.ShrunkDistance.with_held_out_scores(
            distinct, rounding
        )

    @property
    def values(self) -> Array:
        return self._distinct

    def score(self, values: Array) -> Array:
        return self._distance.score(values)

    def contributions(self, values: Array) -> Array:
        return self._distance.contributions(values)

    def score_held_out(self, fold: Array) -> Array:
        rest = np.delete(self._distinct, fold, axis=0)
        rounding = Standardiser.lenient(rest).rounding
        if len(rest) < wide.FEWEST_ROWS or not rounding.varies.any():
            return self._own_held_out[fold]
        distance, _ = wide.ShrunkDistance.with_held_out_scores(rest, rounding)
        return distance.as_lenient_as(self._distance).score(self._distinct[fold])

    def measure_drift(self) -> Drift:
        return measure_drift(self._distinct, self._distance, self._own_held_out)

    def for_scoring(self) -> Distance:
        return self._distance

    def _leave_one_out(self) -> Array:
        return self._own_held_out


def fit_t_squared(rows: Rows, moments: Moments, may_shrink: bool = False) -> TallFit | WideFit:
    """With ``may_shrink``, a nearly singular covariance is shrunk as a wide table's is."""
    rounding, width = _rounding(moments, rows.first(SAMPLE_ROWS)), len(moments.origin)
    # A few repeated rows can make a wide table look tall. Many show a span that is real.
    if len(rows) <= 2 * width and rounding.varies.any():
        distinct = wide.distinct_rows(rows.values)
        if wide.FEWEST_ROWS <= len(distinct) <= width:
            return WideFit(rows, moments, distinct, rounding)
    fit = TallFit(rows, moments, rounding)
    if may_shrink and fit.is_nearly_singular:
        return WideFit(rows, moments, wide.distinct_rows(rows.values), rounding)
    return fit


def _rounding(moments: Moments, sample: Array) -> Rounding:
    variances = np.maximum(diagonal(moments.scatter), 0) / max(1, moments.weight - 1)
    return Rounding.of(moments.mean, np.sqrt(variances), sample)
