"""Priors that are built from other priors, or that depend on the model that they are given to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

from priorly.families.base import Family
from priorly.families.failures import Failures
from priorly.families.integrated import Integrated
from priorly.families.integrated_law import IntegratedLaw
from priorly.families.jeffreys import jeffreys
from priorly.families.saved_statistics import restore_statistics
from priorly.families.unit_lindley import LindleyMean
from priorly.mcmc.sampled import Sampled
from priorly.storage.checks import whole_number


class Recipe(ABC):
    @abstractmethod
    def family(self, read: Callable[[Any], Family | None]) -> Family | None:
        """``read`` takes any prior for the model at hand. It gives None while it lacks a width."""


@dataclass(frozen=True)
class Jeffreys(Recipe):
    """``unknown`` is a Gaussian's one unknown parameter, where the kernel gives the other."""

    unknown: str | None = None

    def family(self, read: Callable[[Any], Family | None]) -> Family | None:
        default = read(None if self.unknown is None else {self.unknown: None})
        if default is not None and isinstance(default.likelihood, Failures):
            raise ValueError(
                "Jeffreys' prior for this model is the improper Beta(0, 1/2). Pass one near it, "
                "such as stats.beta(0.01, 0.5)."
            )
        if isinstance(default, Integrated | LindleyMean):
            raise ValueError('This model has no Jeffreys\' prior here. Pass prior="reference".')
        return None if default is None else jeffreys(default.likelihood)


@dataclass(frozen=True)
class Continued(Recipe):
    """A posterior by sampling or quadrature that serves as a prior, as a file holds it."""

    prior: Any
    statistics: dict[str, Any] | None
    seed: int

    def family(self, read: Callable[[Any], Family | None]) -> Family:
        family = read(self.prior)
        if not isinstance(family, Sampled | Integrated):
            raise ValueError("A sampled posterior cannot have a conjugate prior.")
        empty = family.likelihood.no_statistics()
        seen = None if self.statistics is None else restore_statistics(self.statistics, empty)
        if isinstance(family, Integrated):
            return family.update(seen or empty)
        return replace(family, statistics=seen, seed=whole_number(self.seed, "seed"))


Recipe.register(IntegratedLaw)


def map_parts(
    prior: Any, change: Callable[[Any], Any], is_leaf: Callable[[Any], bool] = lambda _: False
) -> Any:
    """Return ``prior`` with ``change`` applied to each distribution in it."""
    visit = partial(map_parts, change=change, is_leaf=is_leaf)
    if is_leaf(prior):
        return change(prior)
    if isinstance(prior, Mapping):
        return {name: visit(part) for name, part in prior.items()}
    if isinstance(prior, tuple):
        return tuple(map(visit, prior))
    if isinstance(prior, Recipe):
        recipe: Any = prior
        return replace(recipe, **{f.name: visit(getattr(recipe, f.name)) for f in fields(recipe)})
    return change(prior)
