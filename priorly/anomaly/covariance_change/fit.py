"""Calibrate the score of a window on the training rows."""

from functools import cached_property, lru_cache, reduce
from itertools import compress

import numpy as np
from scipy import special, stats

from priorly.anomaly.calibration.choice import Choice, asked_for, held_out_in_blocks
from priorly.anomaly.calibration.dependence import memory, why_dependent
from priorly.anomaly.calibration.gaussian import Frame
from priorly.anomaly.calibration.held_out import HeldOutLimit
from priorly.anomaly.calibration.largest_root import LargestRoot
from priorly.anomaly.calibration.overlapping import OverlappingLimit
from priorly.anomaly.calibration.sort_keys import find_sorted_rows, is_clock
from priorly.anomaly.calibration.sources import Source
from priorly.anomaly.copies import first_copies, originals
from priorly.anomaly.covariance_change.far_tail import ExtendedWindowModel
from priorly.anomaly.covariance_change.reference import Reference
from priorly.anomaly.covariance_change.resampling import left_out_scores, resampled_scores
from priorly.anomaly.fit import BLOCKS, Fit
from priorly.anomaly.hotelling.bootstrap import draw_moments
from priorly.anomaly.hotelling.fits import GaussianFit, TallFit
from priorly.anomaly.rows import Rows
from priorly.anomaly.standardiser import Standardiser
from priorly.arrays import Array
from priorly.families.moments import Moments
from priorly.inputs import Table
from priorly.progress import track
from priorly.results import Draws

FEWEST_WINDOWS = 4
# Of each of the three tests that are added to those of the rows' T².
_LEVEL = 0.005
# Held-out scores are brought to the full fit's scale by the model's limits at this rate.
_MATCHED_RATE = 0.1
_FEWEST_ROWS_FOR_KURTOSIS = 20
_MOST_TESTED_ROWS = 50_000
_RUN = 20
# In sds. Evenly spread timestamps span 3.5, and a sample of measurements usually far more.
_MAX_TIME_RANGE = 5


class WindowFit(Fit):
    """Windows that are held out have ``length`` rows: ``window``, unless too few would fit.

    With ``may_shuffle``, a sorted table is shuffled, since its windows are unlike new ones.
    """

    parameters = GaussianFit.parameters

    def __init__(self, rows: Rows, window: int, may_shuffle: bool) -> None:
        values, self.kept = rows.values, _without_copies(rows.values)
        if len(self.kept) < len(values):
            values = values[self.kept]
        self.is_shuffled = may_shuffle and _is_sorted_sample(values)
        if self.is_shuffled:
            values = np.random.default_rng(0).permutation(values)
        if self.is_shuffled or len(values) < len(rows.values):
            rows = Rows.of(Table(values, "data", is_private=True))
        self._rows, self._values, self._window = rows, values, window
        self.moments = Moments.of(values)
        self.length = max(2, min(window, len(values) // FEWEST_WINDOWS))
        standardiser = Standardiser.of(values, self.moments)
        self._is_shrunk = len(values) < 2 * (standardiser.rounding.varies.sum() + 2)
        self.reference = Reference.of(self.moments, standardiser, self._is_shrunk)

    def score(self, values: Array) -> Array:
        return self.reference.score(values)

    @cached_property
    def windows(self) -> Array:
        """The training rows, cut into windows in their order."""
        return cut(self._values, self.length)

    @cached_property
    def held_out(self) -> Array:
        """Each of `windows`, against the rows outside its block of windows and their margins."""
        count, length, scores = len(self._values), self.length, []
        margin = min(memory(self._values), count // BLOCKS)
        blocks = np.array_split(np.arange(len(self.windows)), min(len(self.windows), BLOCKS))
        starts = [max(0, block[0] * length - margin) for block in blocks]
        stops = [min(count, (block[-1] + 1) * length + margin) for block in blocks]
        edges = np.unique([0, *starts, *stops, count])
        pieces = [Moments.of(piece) for piece in np.split(self._values, edges[1:-1])]
        for block, start, stop in track(list(zip(blocks, starts, stops, strict=True))):
            is_outside = (edges[:-1] < start) | (edges[:-1] >= stop)
            rest = reduce(Moments.merge, compress(pieces, is_outside))
            standardiser = Standardiser.lenient_by(rest, self._values, stop - start)
            reference = Reference.of(rest, standardiser, self._is_shrunk)
            own = reference.score(self.windows[block[0] : block[-1] + 1])
            scores.append(own * self._rescaling(int(rest.weight)))
        return np.concatenate(scores)

    def calibrate(self, method: str, for_confidence: bool) -> Choice:
        reason = asked_for(method)
        if method == "auto":
            method, reason = self.choose(for_confidence)
            if method == "model":
                return Choice(method, reason, ExtendedWindowModel(self._model))
        if method == "model":
            return Choice(method, reason, self._model)
        if method == "blocked" or self._is_shrunk:
            return Choice(
                method, reason, HeldOutLimit(self.held_out, dependent=method == "blocked")
            )
        return Choice(method, reason, self._resampled)

    def achieved_rate(self, choice: Choice, limit: float) -> float:
        law = HeldOutLimit(self.held_out) if choice.method == "model" else choice.law
        return law.achieved_rate(limit)

    def draw_parameters(self, names: tuple[str, ...], choice: Choice, source: Source) -> Draws:
        return draw_moments(self._values, None, choice.method == "blocked", source)

    @property
    def _model(self) -> LargestRoot:
        reference, count = self.reference, len(self._values)
        if self._is_shrunk:
            raise ValueError(
                f'calibration="model" needs at least {2 * reference.rank + 4} rows for '
                f"{reference.rank} columns, and data has {count}. Leave calibration out."
            )
        frame = Frame(self.moments.mean, reference.covariance @ reference.whitener)
        return LargestRoot(count, reference.rank, self._window, frame)

    @cached_property
    def _resampled(self) -> OverlappingLimit:
        count, rank = len(self._values), self.reference.rank
        scores = resampled_scores(self.reference.whiten(self._values), self.length)
        scores *= self._rescaling(count - self.length + 1)
        return OverlappingLimit(scores, count / self._window, np.sqrt(2 / (count - rank) / rank))

    def _rescaling(self, rows: int) -> float:
        """From a held-out window against so many rows, to a whole one against them all."""
        rank = self.reference.rank
        if self._is_shrunk or rows <= rank + 1:
            return 1.0
        return self._usual_limit / _matched_limit(rows, rank, self.length)

    @property
    def _usual_limit(self) -> float:
        return _matched_limit(len(self._values), self.reference.rank, self._window)

    def choose(self, for_confidence: bool) -> tuple[str, str]:
        if self._is_shrunk:
            if evidence := why_dependent(self._values):
                return "blocked", held_out_in_blocks(evidence)
            return "empirical", "the rows are too few to invert their covariance, so it is shrunk"
        by_row = TallFit(self._rows, self.moments, self.reference.standardiser.rounding)
        method, reason = by_row.choose(for_confidence)
        if method == "blocked":
            return method, reason
        if _do_runs_differ(by_row.left_out[:_MOST_TESTED_ROWS]):
            return "blocked", held_out_in_blocks("their spread wanders over time")
        if method == "empirical":
            reason = f"the rows look independent, but on their T², {reason}"
        elif evidence := self._why_a_column_is_heavy():
            method, reason = "empirical", f"the rows look independent, but {evidence}"
        else:
            reason = "the rows look independent and Gaussian"
        if self._are_windows_uneven(method):
            return "blocked", held_out_in_blocks("runs of them vary more than shuffled ones would")
        return method, reason

    def _why_a_column_is_heavy(self) -> str | None:
        """One among many hardly shows in T², but can make the largest eigenvalue."""
        standard = self.reference.standardiser.standardise(self._values[:_MOST_TESTED_ROWS])
        if len(standard) < _FEWEST_ROWS_FOR_KURTOSIS:
            return None
        squares = np.square(standard)
        kurtoses = np.einsum("ij,ij->j", squares, squares) / len(squares)
        if kurtoses.max() < 3 + 2 * np.sqrt(24 / len(standard)):  # Spares SciPy's slow test.
            return None
        test = stats.kurtosistest(standard[:, np.argmax(kurtoses)], alternative="greater")
        is_heavy = test.pvalue < _LEVEL / len(kurtoses)
        return f"a column's kurtosis is {kurtoses.max():.3g}" if is_heavy else None

    def _are_windows_uneven(self, method: str) -> bool:
        """Fisher's test of the windows in time order. It sees memory that lag 1 does not."""
        law = self._model if method == "model" else self._resampled
        count = len(self._values)
        scores = left_out_scores(self.reference.whiten(self.windows), count)
        scores *= self._rescaling(count - self.length + 1)
        chances = np.maximum(law.survival(scores), np.finfo(float).tiny)
        return bool(special.gammaincc(len(chances), -np.log(chances).sum()) < _LEVEL)


def cut(values: Array, length: int) -> Array:
    """Whole windows from the first row on, as (k, length, d)."""
    count = len(values) // length
    return values[: count * length].reshape(count, length, values.shape[1])


def _without_copies(values: Array) -> Array:
    """Copies would pass for evidence. But readings that are held for a few rows will be again."""
    positions = np.arange(len(values))
    if (firsts := first_copies(values)) is None:
        return positions
    is_held = np.sum(np.diff(firsts) == 0) > np.sum(firsts != positions) / 2
    return positions if is_held else originals(firsts)


def _is_sorted_sample(values: Array) -> bool:
    """Whether the rows are independent apart from a sort key that is not a time index."""
    rows, keys = find_sorted_rows(values)
    if not keys or is_clock(key := rows[:, keys[0]]) or why_dependent(values):
        return False
    if np.ptp(key) > _MAX_TIME_RANGE * key.std():
        return True
    # The key may be irregular timestamps or batch numbers, along which the variance drifts.
    # Differences of disjoint pairs of rows cancel a mean that follows the key.
    pairs = cut(np.delete(rows[:_MOST_TESTED_ROWS], keys, axis=1), 2)
    squares = np.square(pairs[:, 0] - pairs[:, 1])
    means = squares.mean(axis=0)
    return not _do_runs_differ((squares / np.where(means > 0, means, 1)).sum(axis=1))


def _do_runs_differ(distances: Array) -> bool:
    """Kruskal and Wallis's test on short runs, which sees a slow drift that lag 1 hardly shows."""
    runs = len(distances) // _RUN
    if runs < FEWEST_WINDOWS:
        return False
    ranks = np.searchsorted(np.sort(distances), distances)
    between = _RUN * cut(ranks[:, None], _RUN).mean(axis=1).var() * runs
    return bool(between > ranks.var() * special.chdtri(runs - 1, _LEVEL))


@lru_cache(maxsize=32)
def _matched_limit(rows: int, rank: int, window: int) -> float:
    return LargestRoot(rows, rank, window).limit(_MATCHED_RATE)
