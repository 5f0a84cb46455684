"""What every model with groups can answer, by asking each group in turn."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np

from priorly import alerts
from priorly.arrays import Array
from priorly.bayes import frozen
from priorly.bayes.belief import Belief
from priorly.bayes.readers.base import Batch
from priorly.inputs import listing
from priorly.inputs.groups import GroupLabels
from priorly.progress import track
from priorly.results import Axes

GROUP = "group"
"""The name of the dimension."""

MOST_OFF_DIAGONALS = 2_000
"""In a summary that names no variables. Each takes about a millisecond of quadrature."""


def _of_blank(attribute: str) -> Any:
    return property(lambda self: getattr(self.blank, attribute))


class GroupedBelief(Belief):
    """Independent posteriors under one prior. ``blank`` is the model of a group with no rows."""

    blank: Any
    name = _of_blank("name")
    kernel = _of_blank("kernel")
    forgetting = _of_blank("forgetting")
    update_conjugate = _of_blank("update_conjugate")
    update_predictive = _of_blank("update_predictive")

    @property
    @abstractmethod
    def labels(self) -> GroupLabels: ...

    @abstractmethod
    def member(self, position: int) -> Any:
        """One group's ordinary belief."""

    @abstractmethod
    def _updated(self, batch: Batch) -> Self: ...

    @abstractmethod
    def _merged(self, other: Self) -> Self: ...

    def updated(self, batch: Batch) -> Self:
        if batch.groups is None:
            raise ValueError(
                "This model has groups, so new rows need their labels: call update_posterior with "
                "groups=. For one group's own model, use model[label]."
            )
        if frozen.is_frozen(batch.data):
            raise ValueError(
                "groups= labels rows, and cannot go with a distribution. Pass rows, with weights= "
                "if they count for more or less than one."
            )
        return self._updated(batch)

    def merged(self, other: Belief) -> Self:
        if isinstance(other, type(self)):
            return self._merged(other)
        if isinstance(other, GroupedBelief) or other.weight:
            raise ValueError(
                f"other must be a {self.name} model with groups, as this one is. For rows that "
                "have none, call update_posterior with a single label as groups=."
            )
        return self

    @cached_property
    def own_axes(self) -> Axes:
        """Those of one group."""
        return self.member(0).axes

    @cached_property
    def axes(self) -> Axes:
        dims = {name: (GROUP, *dims) for name, dims in self.own_axes.dims.items()}
        return Axes(dims, {GROUP: self.labels.values, **self.own_axes.coords})

    @cached_property
    def is_proper(self) -> Array:
        """Whether each group has a posterior yet."""
        return np.ones(len(self.labels), dtype=bool)

    def described(self, var_names: str | Iterable[str] | None, tails: Array) -> dict[str, Array]:
        names = self._affordable() if var_names is None else self.axes.select(var_names)
        self.warn_of_improper()
        return {name: self.table(name, tails).reshape(-1, 2 + len(tails)) for name in names}

    def table(self, name: str, tails: Array) -> Array:
        """Of shape (groups, scalars, columns). NaN for a group that has no posterior."""
        shape = len(self.labels), math.prod(self.own_axes.shape(name)), 2 + len(tails)
        if self.is_proper.all():
            return self._describe_proper(name, tails).reshape(shape)
        table = np.full(shape, np.nan)
        if self.is_proper.any():
            table[self.is_proper] = self._describe_proper(name, tails).reshape(-1, *shape[1:])
        return table

    def first_rows(self, name: str, tails: Array, count: int) -> Array:
        """Those of a summary, for the first ``count`` groups."""
        table = np.full((count, len(self.own_axes.entries(name)), 2 + len(tails)), np.nan)
        for position in np.flatnonzero(self.is_proper[:count]).tolist():
            table[position] = self.member(position).marginals(name).describe(tails)
        return table.reshape(-1, table.shape[-1])

    def warn_of_improper(self) -> None:
        if len(lacking := np.flatnonzero(~self.is_proper)):
            alerts.warn(
                f"{len(lacking):,} group(s) have too few distinct rows for an improper prior, so "
                f"their results are NaN: {listing(self.labels.values[i] for i in lacking)}. "
                "Add rows, or pass a proper prior to with_prior."
            )

    def log_evidence(self) -> float:
        return math.fsum(self._each(lambda member: member.log_evidence()))

    def log_evidence_error(self) -> float:
        return math.hypot(*self._each(lambda member: member.log_evidence_error()))

    def conjugate(self) -> NoReturn:
        self.refuse("conjugate")

    def predictive(self, **sizes: Any) -> NoReturn:
        self.refuse("predictive")

    def marginals(self, name: str) -> NoReturn:
        self.refuse(f"marginal({name!r})")

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> NoReturn:
        self.refuse("to_arviz()")

    def to_pymc(self, batch: Batch | None) -> NoReturn:
        self.refuse("to_pymc()")

    def verify(self, batch: Batch | None, rng: np.random.Generator, progressbar: bool) -> NoReturn:
        self.refuse("verify()")

    def refuse(self, call: str) -> NoReturn:
        raise ValueError(
            f"This model holds a posterior for each of {len(self.labels):,} group(s). Use "
            f"model[label], as in model[{self.labels.values[0]!r}].{call}."
        )

    def _describe_proper(self, name: str, tails: Array) -> Array:
        return np.stack(self._each(lambda m: m.marginals(name).describe(tails), self.is_proper))

    def _each(self, answer: Callable[[Any], Any], chosen: Any = slice(None)) -> list[Any]:
        positions = np.arange(len(self.labels))[chosen].tolist()
        return [answer(self.member(position)) for position in track(positions)]

    def _affordable(self) -> list[str]:
        own = self.own_axes
        matrices = [name for name, dims in own.dims.items() if len(dims) == 2]
        others = [name for name in own.dims if name not in matrices]
        count = len(self.labels) * sum(math.comb(own.shape(name)[0], 2) for name in matrices)
        if count <= MOST_OFF_DIAGONALS or not others:
            return list(own.dims)
        alerts.warn(
            f"summary leaves out {listing(matrices)}, whose {count:,} entries off the diagonal "
            "each need quadrature. Name the var_names= that you need, or use model[label]."
        )
        return others
