"""What the scores of every family share: rows packed beside their sizes, and the contract."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from priorly.anomaly.predictive.laws import predictive_density
from priorly.anomaly.predictive.overdispersion import OverdispersedPredictive, combine_by_size
from priorly.arrays import Array, row_blocks
from priorly.families.base import Family
from priorly.families.rows import Rows
from priorly.results import Draws
from priorly.threads import in_threads

type Limits = Callable[[Draws, np.random.Generator], tuple[Array, Array]]
"""From draws of the parameters to the ideal limit under each, and the true rate at the limit."""

FAR = 600.0
"""Past this surprise a tail is near underflow, so it comes from an expansion in logs."""

_USUAL_SIZES = 64
_THREAD_VALUES = 2**17


@dataclass(frozen=True)
class Layout:
    """Rows as one table: each row's values, and then its trials, exposure or design, if any."""

    value_shape: tuple[int, ...]
    size_shape: tuple[int, ...] | None
    size_name: str | None

    @classmethod
    def of(cls, belief: Any) -> Self:
        empty, name = belief.prior.likelihood.no_rows(), belief.reader.size_argument
        return cls(empty.values.shape[1:], empty.all_sizes.shape[1:] if name else None, name)

    @property
    def value_width(self) -> int:
        return math.prod(self.value_shape)

    @property
    def width(self) -> int:
        return self.value_width + (0 if self.size_shape is None else math.prod(self.size_shape))

    def pack(self, rows: Rows) -> Array:
        if self.size_shape is None or not len(rows):
            return rows.values.reshape(len(rows), self.width)
        table = np.empty((len(rows), self.width), order="F")
        table[:, : self.value_width] = rows.values.reshape(len(rows), -1)
        table[:, self.value_width :] = (
            1 if rows.sizes is None else rows.sizes.reshape(len(rows), -1)
        )
        return table

    def unpack(self, table: Array) -> Rows:
        values = table[:, : self.value_width].reshape(len(table), *self.value_shape)
        if self.size_shape is None:
            return Rows(values)
        return Rows(
            values, sizes=table[:, self.value_width :].reshape(len(table), *self.size_shape)
        )


@dataclass(frozen=True)
class UsualSizes:
    """A few ``sizes`` that stand for those of the training rows, and how many each is worth."""

    sizes: Array
    counts: Array

    @classmethod
    def of(cls, sizes: Array) -> Self:
        middles = ((np.arange(_USUAL_SIZES) + 0.5) * len(sizes) / _USUAL_SIZES).astype(int)
        if sizes.ndim == 1:
            distinct, counts = np.unique(sizes, return_counts=True)
            if len(distinct) <= _USUAL_SIZES:
                return cls(distinct, counts)
            sizes = np.repeat(distinct, counts)
        elif len(sizes) <= _USUAL_SIZES:
            middles = np.arange(len(sizes))
        else:  # Even steps could fall in with a cycle in the design.
            middles = np.random.default_rng(0).choice(len(sizes), _USUAL_SIZES, replace=False)
        return cls(sizes[middles], np.ones(len(middles)))

    @property
    def shares(self) -> Array:
        return self.counts / self.counts.sum()

    def draw_shares(self, draws: int, rng: np.random.Generator) -> Array:
        """The Bayesian bootstrap: how common each size is among new rows is uncertain too."""
        return rng.dirichlet(self.counts, draws)


@dataclass(frozen=True)
class Scorer(ABC):
    """A `Forecast` from one posterior. ``overdispersed`` replaces it for some sizes."""

    family: Family
    layout: Layout
    usual: UsualSizes
    overdispersed: OverdispersedPredictive | None = field(default=None, kw_only=True)

    def score(self, values: Array) -> Array:
        return self._in_blocks(self._score, values)

    def is_above(self, values: Array, limit: float) -> Array:
        return self.score(values) > limit

    def untied_score(self, values: Array, jitter: Array) -> Array:
        return self.score(values)

    def refitted(self, **changes: Any) -> Self:
        """``changes`` holds a new ``family`` or ``overdispersed``."""
        return replace(self, **changes)

    def residuals(self, values: Array) -> Array:
        return values

    @abstractmethod
    def limits_given(self, alpha: float, limit: float) -> Limits: ...

    @abstractmethod
    def explain(self, values: Array, limit: float) -> Array | dict[str, Array]:
        """Each column's part of the score; or for a single value, facts about it by name."""

    @abstractmethod
    def _score(self, rows: Rows) -> Array: ...

    @cached_property
    def _log_density(self) -> Callable[[Rows], Array]:
        return self._combine(predictive_density, OverdispersedPredictive.compute_log_density)

    def _combine(self, build: Callable[[Family], Any], method: Callable[..., Array]) -> Any:
        """Return the function from ``build``, with ``method`` for sizes above the cutoff."""
        if (overdispersed := self.overdispersed) is None:
            return build(self.family)
        if overdispersed.cutoff == -np.inf:
            return partial(method, overdispersed)
        functions = build(self.family), partial(method, overdispersed)
        return partial(combine_by_size, overdispersed.cutoff, *functions)

    def _in_blocks(self, function: Callable[[Rows], Array], values: Array) -> Array:
        blocks = list(row_blocks(len(values), values.shape[1], _THREAD_VALUES)) or [slice(0, 0)]
        # The first block goes alone, and fills the caches that the threads would race for.
        first = function(self.layout.unpack(values[blocks[0]]))
        rest = in_threads(lambda block: function(self.layout.unpack(values[block])), blocks[1:])
        return np.concatenate([first, *rest])


def share_out(scores: Array, parts: Array) -> Array:
    """``parts`` rescaled, so that each row of them sums to its score."""
    totals = parts.sum(axis=1, keepdims=True)
    even = np.full(parts.shape, 1 / parts.shape[1])
    return scores[:, None] * np.divide(parts, totals, out=even, where=totals > 0)
