"""What the filter needs of a model of one segment, and that model for a conjugate family."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from priorly.anomaly.change_point.calibrated_prior import CalibratedPrior
from priorly.arrays import Array, row_blocks
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.model import Bayes
from priorly.bayes.population import PopulationBelief
from priorly.bayes.readers.base import Batch
from priorly.families.base import Family, log_evidence
from priorly.families.rows import Rows
from priorly.inputs import Labels
from priorly.results import Axes, Draws

BLOCK_ROWS = 48
"""Blocks begin at multiples of this, so the answer does not depend on how the rows arrive."""

WARM_UP_ROWS = 500
"""A prior that depends on the data is computed from this many initial rows."""

_MOST_BLOCK_VALUES = 10_000_000
_CHECKED_VALUES = 4096
# Beside a lower log probability, those of all later rows would be lost to rounding.
_LEAST_LOG = -1e13


class SegmentModel(ABC):
    """Immutable. Its statistics ``merge`` with those of the rows that follow them."""

    lookahead: ClassVar[int] = 0
    """How many later rows `prepared` needs to see before its answer for a row is final."""

    @property
    def warm_up(self) -> int:
        """How many of the first rows `warmed` needs to see before its answer is final."""
        return WARM_UP_ROWS

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def columns(self) -> Labels | None: ...

    @property
    @abstractmethod
    def axes(self) -> Axes:
        """Of one segment's parameters."""

    @abstractmethod
    def no_rows(self) -> Rows: ...

    @abstractmethod
    def read(self, batch: Batch, is_first: bool) -> tuple[Rows, Self]:
        """The rows, and this model with the width and the labels that the first ones tell."""

    def require_small(self, rows: Rows, candidates: int) -> None:
        """Refuse rows so wide that one block's statistics would not fit in memory."""
        size = self.count_statistics(rows[:1])
        if size * (candidates + BLOCK_ROWS // 2) * BLOCK_ROWS > _MOST_BLOCK_VALUES:
            raise ValueError(
                f"A segment of these rows takes {size:,} numbers to describe, too many to hold "
                f"for {candidates:,} candidates. Use fewer columns, or lower max_candidates."
            )

    def count_statistics(self, row: Rows) -> int:
        """How many numbers describe a segment."""
        return sum(map(np.size, vars(self.statistics(row)).values()))

    def require_possible(self, rows: Rows) -> None:
        """Refuse rows that the filter could not weigh, before they join the stream."""
        return

    def warmed(self, first_rows: Rows) -> Self:
        return self

    def prepared(self, rows: Rows, block: slice) -> tuple[Rows, Self]:
        """``rows[block]`` as `statistics` takes them. The other rows are their neighbours."""
        return rows[block], self

    def outliers(self, rows: Rows) -> Array:
        """Which cells lie far from their neighbours and are discounted, as rows by columns."""
        return np.zeros((len(rows), rows.values[0].size), dtype=bool)

    def conflict(self, rows: Rows) -> str | None:
        return None

    @abstractmethod
    def statistics(self, rows: Rows) -> Any: ...

    @abstractmethod
    def statistics_of_each(self, rows: Rows) -> Any:
        """With a leading axis of rows."""

    def compute_block_statistics(self, rows: Rows, current: Any) -> Any:
        """`statistics_of_each`, given the most probable ``current`` segment before ``rows``."""
        return self.statistics_of_each(rows)

    @abstractmethod
    def log_evidence(self, statistics: Any) -> Array:
        """For each segment along the leading axis."""

    @abstractmethod
    def describe(self, statistics: Any, names: list[str], tails: Array) -> Draws:
        """Of one segment: for each scalar of each variable, its mean, sd and quantiles."""

    @abstractmethod
    def draw(self, statistics: Any, rng: np.random.Generator, count: int) -> Draws:
        """The parameters of one segment."""

    def along(self, draws: Draws, past_middle: Array) -> Draws:
        """Each draw, at a row that lies so far past the middle of its segment."""
        return draws


@dataclass(frozen=True)
class FamilySegments(SegmentModel):
    """Every segment draws its parameters afresh from what ``belief`` now holds.

    If that is improper, ``calibrated_prior`` replaces it in the evidence, once `warmed` has set it.
    """

    belief: BuiltinBelief
    calibrated_prior: CalibratedPrior | None = None

    @classmethod
    def of(cls, model: Any) -> Self:
        if not isinstance(model, Bayes):
            raise ValueError(
                "model must be a model from priorly.bayes, such as bayes.poisson(), or None, "
                f"not {type(model).__name__}."
            )
        if not isinstance(model.belief, BuiltinBelief):
            raise ValueError(
                "model must be one built-in family, whose evidence for a segment has a closed "
                "form. Pass one such as bayes.gaussian(prior=...), with no groups, or leave it out."
            )
        if isinstance(model.belief, PopulationBelief):
            raise ValueError(
                "A hypergeometric model is about one population, which does not begin afresh "
                "with each segment. Pass bayes.binomial, with trials=."
            )
        if model.forgetting < 1:
            raise ValueError("A segment forgets none of its rows. Leave forgetting= out of model.")
        return cls(model.belief)._checked()

    def _checked(self) -> Self:
        belief = self.belief
        if belief.family is not None and not belief.family.is_exact:
            raise ValueError(
                "model has a prior that is not conjugate, and every possible segment needs its "
                "evidence in closed form. priors.from_quantiles finds a conjugate one near it."
            )
        if belief.family is not None and not belief.family.is_vectorised:
            raise ValueError(
                f"The evidence of this {belief.name} model has no closed form for many segments "
                "at once. Choose another family, or leave model out."
            )
        if belief.weight:
            belief.conjugate()  # Refuses a posterior that is still improper.
        return self

    @cached_property
    def has_improper_prior(self) -> bool:
        family = self.belief.family
        return family is not None and not self.belief.weight and bool(family.why_improper())

    @property
    def segment_prior(self) -> Family:
        return self.calibrated_prior.family if self.calibrated_prior else self.belief.posterior

    @property
    def warm_up(self) -> int:
        return WARM_UP_ROWS if self.has_improper_prior else 0

    @property
    def name(self) -> str:
        return self.belief.name

    @property
    def columns(self) -> Labels | None:
        return self.belief.reader.labels if self.belief.prior.likelihood.row_dims else None

    @property
    def axes(self) -> Axes:
        return self.belief.axes

    def no_rows(self) -> Rows:
        return self.belief.prior.likelihood.no_rows()

    def read(self, batch: Batch, is_first: bool) -> tuple[Rows, Self]:
        belief = self.belief
        belief.reader.require_same_column(batch)
        if not is_first:
            rows, reader = belief.reader.read(batch)
            if reader.column_name == belief.reader.column_name:
                return rows, self
            return rows, replace(self, belief=replace(belief, reader=reader))
        taught = replace(belief.updated(batch), seen=belief.seen if belief.weight else None)
        return taught.reader.read(batch)[0], type(self)(taught)._checked()

    def warmed(self, first_rows: Rows) -> Self:
        if not self.has_improper_prior:
            return self
        prior = CalibratedPrior.from_rows(self.belief.prior, Rows.join([first_rows]))
        return replace(self, calibrated_prior=prior)

    def require_possible(self, rows: Rows) -> None:
        model = self if self.calibrated_prior else self.warmed(rows[: self.warm_up])
        for block in row_blocks(len(rows), rows.values[0].size, _CHECKED_VALUES):
            with np.errstate(all="ignore"):
                is_possible = model.log_evidence(self.statistics_of_each(rows[block])) > _LEAST_LOG
            if not is_possible.all():
                raise ValueError(
                    f"data at row {block.start + np.argmin(is_possible):,} is all but impossible "
                    "in any segment of this model. Correct or drop that row, or widen the prior."
                )

    def conflict(self, rows: Rows) -> str | None:
        if self.has_improper_prior:
            return None
        return self.belief.posterior.conflict(self.statistics(rows))

    def statistics(self, rows: Rows) -> Any:
        return self.belief.prior.likelihood.statistics(rows)

    def statistics_of_each(self, rows: Rows) -> Any:
        likelihood = self.belief.prior.likelihood
        return likelihood.grouped_statistics(rows, np.arange(len(rows)), len(rows))

    def log_evidence(self, statistics: Any) -> Array:
        if self.calibrated_prior:
            return self.calibrated_prior.compute_log_evidence(statistics)
        prior = self.belief.posterior
        return log_evidence(prior, prior.update(statistics), statistics)

    def describe(self, statistics: Any, names: list[str], tails: Array) -> Draws:
        posterior = self._compute_posterior(statistics)
        return {name: posterior.marginals(name).describe(tails) for name in names}

    def draw(self, statistics: Any, rng: np.random.Generator, count: int) -> Draws:
        posterior = self._compute_posterior(statistics)
        return posterior.variables(posterior.draw(rng, (count,)))

    def _compute_posterior(self, statistics: Any) -> Family:
        """Under the model's own prior, unless the segment's rows leave that improper."""
        if self.has_improper_prior:
            with np.errstate(all="ignore"):
                posterior = self.belief.prior.update(statistics)
            if not posterior.why_improper():
                return posterior
        return self.segment_prior.update(statistics)
