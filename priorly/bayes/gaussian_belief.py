"""The belief of a Gaussian, whose prior may be a graph that names the columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.conjugates import require_unordered_kernel
from priorly.bayes.readers.base import Reader
from priorly.distributions.g_wishart import GWishart
from priorly.families.base import Family
from priorly.families.normal_graph import NormalGraph
from priorly.inputs import Labels


@dataclass(frozen=True)
class GaussianBelief(BuiltinBelief):
    def under(self, prior: Any) -> Self:
        belief = super().under(prior)
        if belief.family is None and isinstance(prior, GWishart):
            # No row may skip the reader while a graph waits for the columns' names.
            return replace(belief, reader=replace(belief.reader, width=None))
        if isinstance(belief.family, NormalGraph) and self.weight:
            return replace(belief, reader=replace(belief.reader, labels=belief.family.labels))
        return belief

    @cached_property
    def prior(self) -> Family:
        if self.family is None and isinstance(self.given_prior, GWishart):
            raise ValueError(
                "The prior's list of edges does not tell all the columns. Pass data that have the "
                "names which it uses, if any, or give GWishart columns=."
            )
        if isinstance(self.family, NormalGraph) and self.seen is not None:
            return self.family.fit_scale(self.seen.statistics)
        return super().prior

    @property
    def _labels(self) -> Labels | None:
        of_graph = self.family.labels if isinstance(self.family, NormalGraph) else None
        return self.reader.labels or of_graph

    def _read(self, prior: Any) -> Family | None:
        if not isinstance(prior, GWishart):
            return super()._read(prior)
        placed = prior.over(self.reader.labels, self.reader.width)
        return None if placed is None else super()._read(placed)

    def _reading_with(self, reader: Reader) -> Self:
        if self.reader.labels is None and (named := self._labels):
            # The first rows fix the order of the columns, and a graph with names follows them.
            reader = replace(reader, labels=reader.labels or named)
            if reader.labels != named:
                belief = replace(self, reader=reader).under(self.given_prior)
                require_unordered_kernel(self.prior, named)
                return belief
        return super()._reading_with(reader)
