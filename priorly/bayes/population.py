"""Draws without replacement from a population of known size.

If each member is a success with chance p, then the draws are binomial whatever the size, and the
members not yet drawn are binomial too. So this is the binomial's belief, with a count beside it.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import stats

from priorly import limits
from priorly.bayes import frozen
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.family_groups import fold_family
from priorly.bayes.readers.base import Batch
from priorly.bayes.recipe import Recipe
from priorly.distributions.beta_binomial import beta_binomial
from priorly.distributions.curves import EachMarginals
from priorly.distributions.drawn import DrawnMarginals
from priorly.distributions.marginals import Marginals
from priorly.distributions.seeding import fold_data
from priorly.families.base import Family
from priorly.families.binomial import Beta
from priorly.families.rows import Rows
from priorly.inputs import read_number
from priorly.results import Axes, Draws

COUNT = "successes"
_DRAWS = 40_000


@dataclass(frozen=True)
class Census(Recipe):
    """A beta-binomial prior: ``found`` successes are known, and ``undrawn`` members are not."""

    undrawn: int
    a: float
    b: float
    found: int = 0

    @classmethod
    def read(cls, prior: Any) -> Self | None:
        if frozen.scipy_name(prior) != "betabinom":
            return None
        given = frozen.given_arguments(prior)
        return cls(given["n"], given["a"], given["b"], given.get("loc", 0))

    def family(self, read: Callable[[Any], Family | None]) -> Family | None:
        for given in (self.undrawn, self.found):
            count = read_number(given, "Each of prior's n and loc", above=-1)
            if not count.is_integer() or count > limits.COUNT:
                raise ValueError(f"prior's n and loc must be whole numbers, not {count:g}.")
        return read(stats.beta(self.a, self.b))


@dataclass(frozen=True)
class PopulationBelief(BuiltinBelief):
    """Every row is drawn from what the rows before it have left."""

    size: int = 0

    def under(self, prior: Any) -> Self:
        if type(prior) is dict and list(prior) == [COUNT] and Census.read(prior[COUNT]):
            prior = prior[COUNT]
        if (census := Census.read(prior)) is not None:
            is_later = "loc" in frozen.given_arguments(prior)
            if census.undrawn + census.found > self.size or not (
                is_later or census.undrawn == self.size
            ):
                raise ValueError(
                    f"prior is for {census.undrawn:,} members, but kernel has {self.size:,}. "
                    "Give both the size of the population."
                )
        elif isinstance(getattr(prior, "dist", None), stats.rv_discrete):
            raise ValueError(
                f"prior cannot be {frozen.describe(prior)}. For the count, pass "
                f"stats.betabinom({self.size}, a, b), flat at a = b = 1; or any prior for p."
            )
        return super().under(census or prior)

    @property
    def plain_row(self) -> Callable[[Any], Any]:
        """None waits in a list, where it would be counted against the population too late."""
        return lambda data: None

    def updated(self, batch: Batch) -> Self:
        return super().updated(batch).validated()

    def forgetting_at(self, rate: float) -> Self:
        if rate < 1:
            raise ValueError(
                "This family cannot take forgetting=: a member once drawn stays drawn. "
                "For a share that drifts, use binomial."
            )
        return self

    def merged(self, other: Any) -> Self:
        return super().merged(other).validated()

    def matched_with(self, other: Any) -> tuple[Self, Any]:
        if isinstance(other, PopulationBelief) and other.unseen()._left != self.unseen()._left:
            raise ValueError("other is about another population. Make both with the same kernel.")
        return super().matched_with(other)

    def with_prior(self, prior: Any) -> Self:
        return super().with_prior(prior).validated()

    def conjugate(self) -> Any:
        if not isinstance(self.posterior, Beta):
            return super().conjugate()
        found, undrawn = self._left
        return beta_binomial(undrawn, *self.posterior.alpha.tolist(), loc=found)

    def predictive(self, **sizes: Any) -> Any:
        if (trials := self.reader.read_size(Batch(None, **sizes))) > self._left[1]:
            raise ValueError(
                f"Only {self._left[1]:,} member(s) are left, not {trials:,}. "
                "Call predictive_for with fewer trials."
            )
        return super().predictive(**sizes)

    @cached_property
    def axes(self) -> Axes:
        inner = self._of_p.axes
        return Axes({COUNT: (), **inner.dims}, inner.coords)

    def marginals(self, name: str) -> Marginals:
        if name != COUNT:
            return super().marginals(name)
        if isinstance(self.posterior, Beta):
            return EachMarginals(lambda _: self.conjugate())
        return DrawnMarginals(self.draw(np.random.default_rng(0), (_DRAWS,))[COUNT])

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        return self._counted(partial(super().draw, rng, size), rng)

    def offered(self, rows: Rows | None, rng: np.random.Generator, size: tuple[int, int]) -> Any:
        rng = fold_family(fold_data(rng, self._left), self.posterior)
        inner = super().offered(rows, rng, size)
        beliefs = {"posterior": self, "prior": self.unseen()}
        counted = {
            group: partial(belief._counted, inner.makers[group], stream)
            for (group, belief), stream in zip(beliefs.items(), rng.spawn(2), strict=True)
            if group in inner.makers
        }
        return replace(inner, makers={**inner.makers, **counted})

    def to_pymc(self, batch: Batch | None) -> Any:
        import pymc as pm

        found, undrawn = self._left
        with super().to_pymc(batch) as model:
            pm.Deterministic("expected_successes", found + undrawn * model["p"])
        return model

    def verify(self, batch: Batch | None, rng: np.random.Generator, progressbar: bool) -> Any:
        return self._of_p.verify(batch, rng, progressbar)

    @property
    def _of_p(self) -> BuiltinBelief:
        return BuiltinBelief(*(getattr(self, field.name) for field in fields(BuiltinBelief)))

    @property
    def _left(self) -> tuple[int, int]:
        """The successes found so far, and the members not yet drawn."""
        start = (
            self.given_prior if isinstance(self.given_prior, Census) else Census(self.size, 1, 1)
        )
        counts = self.evidence.statistics.counts
        return int(start.found + counts[0]), int(start.undrawn - counts.sum())

    def _counted(self, draw: Callable[[], Draws], rng: np.random.Generator) -> Draws:
        (found, undrawn), draws = self._left, draw()
        return {COUNT: found + rng.binomial(undrawn, draws["p"]), **draws}

    def validated(self) -> Self:
        if np.any(self.evidence.statistics.counts % 1):
            raise ValueError("Members are drawn whole. Pass rows, with whole weights or none.")
        if (excess := -self._left[1]) > 0:
            raise ValueError(
                f"The rows draw {excess:,} more member(s) than the population of {self.size:,} "
                "has. Each is drawn at most once; for draws that are put back, use binomial."
            )
        return self
