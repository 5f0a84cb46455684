"""A mixture of conjugate beliefs. Data update each one, and shift weight to those that fit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from priorly.arrays import Array
from priorly.distributions.marginals import Marginals
from priorly.distributions.mixtures import FrozenMixture, mixed_marginals
from priorly.families.base import Declare, Family, Likelihood, Standalone, Symbols
from priorly.families.normal_graph import NormalGraph
from priorly.families.rows import Rows
from priorly.results import Draws


@dataclass(frozen=True)
class Mixture(Family):
    """Σ exp(log_masses[k]) × components[k], where each component is a normalised density.

    A mass is the prior weight times that component's evidence.
    """

    log_masses: Array
    components: tuple[Family, ...]
    likelihood: Likelihood

    @classmethod
    def of(cls, log_weights: Array, families: Sequence[Family]) -> Self:
        """Of proper conjugate families with one likelihood. Mixtures among them are flattened."""
        parts = [parts_of(family) for family in families]
        flat = [outer + inner for outer, (inner, _) in zip(log_weights, parts, strict=True)]
        components = tuple(one for _, inner in parts for one in inner)
        log_masses = special.log_softmax(np.concatenate(flat))
        return cls(log_masses, components, components[0].likelihood)

    @property
    def log_weights(self) -> Array:
        return special.log_softmax(self.log_masses, axis=-1)

    def update(self, statistics: Any) -> Self:
        updated = tuple(one.update(statistics) for one in self.components)
        gains = [
            after.log_normalizer() - before.log_normalizer()
            for before, after in zip(self.components, updated, strict=True)
        ]
        return replace(self, log_masses=self.log_masses + np.stack(gains, -1), components=updated)

    def log_normalizer(self) -> Any:
        return special.logsumexp(self.log_masses, axis=-1)

    def conflict(self, statistics: Any) -> str | None:
        # A component that the data contradict does no harm once it has lost its weight.
        return self.components[np.argmax(self.update(statistics).log_masses)].conflict(statistics)

    def log_density(self, parameters: Draws) -> Draws:
        each = [one.log_density(parameters) for one in self.components]
        terms, joint, given = {}, self.log_weights, 0.0
        # A component's terms are conditional on those after them, and so are the mixture's.
        for name in reversed(each[0]):
            joint = joint + np.stack([own[name] for own in each], axis=-1)
            total = special.logsumexp(joint, axis=-1)
            terms[name], given = total - given, total
        return {name: terms[name] for name in each[0]}

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        each = np.stack([one.log_predictive(rows, powers) for one in self.components], axis=-1)
        return special.logsumexp(self.log_weights + each, axis=-1)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        picks = rng.choice(len(self.components), size, p=special.softmax(self.log_masses))
        draws: Draws = {}
        for position, component in enumerate(self.components):
            is_picked = picks == position
            for name, values in component.draw(rng, (int(is_picked.sum()),)).items():
                draws.setdefault(name, np.empty((*size, *values.shape[1:])))[is_picked] = values
        return draws

    def marginals(self, name: str) -> Marginals:
        return mixed_marginals(self.log_weights, [one.marginals(name) for one in self.components])

    def frozen(self) -> MixedPrior:
        return MixedPrior(self.log_weights, tuple(one.frozen() for one in self.components))

    def predictive(self, size: float) -> FrozenMixture:
        each = tuple(one.predictive(size) for one in self.components)
        return FrozenMixture(self.log_weights, each)

    def constants(self, guide: Self) -> Draws:
        pairs = zip(self.components, guide.components, strict=True)
        each = [one.constants(own_guide) for one, own_guide in pairs]
        stacked = {name: np.stack([own[name] for own in each]) for name in each[0]}
        return stacked | {"log_weights": self.log_weights, "guide_log_weights": guide.log_weights}

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        from priorly.families.mixture_model import declare_mixture

        return declare_mixture(self.components, constants, variable)


class MixedPrior(FrozenMixture):
    """A mixture of priors in any spelling, which a model reads as it reads a recipe."""

    def family(self, read: Callable[[Any], Family | None]) -> Family | None:
        families = {f"components[{k}]": read(one) for k, one in enumerate(self.components)}
        return mix(self.log_weights, families)


def parts_of(family: Family) -> tuple[Array, tuple[Any, ...]]:
    """Log weights and components. Any other family is its own one component."""
    if isinstance(family, Mixture):
        return family.log_weights, family.components
    return np.zeros(1), (family,)


def mix(log_weights: Array, families: dict[str, Any]) -> Family | None:
    """Check families, by the arguments that they came as. None while any of them lacks a width."""
    if any(family is None for family in families.values()):
        return None
    first_argument, first = next(iter(families.items()))
    for argument, family in families.items():
        require_mixable(family, argument)
        if _subject(family) != _subject(first):
            raise ValueError(
                f"{argument} describes {_subject(family)}, but {first_argument} describes "
                f"{_subject(first)}. Give every part of a mixture the same unknowns."
            )
    return first if len(families) == 1 else Mixture.of(log_weights, list(families.values()))


def require_mixable(family: Family, argument: str) -> None:
    if isinstance(family.likelihood, Standalone):
        raise ValueError(
            "This model takes no mixture of conjugate priors. To sample under one, pass a function "
            "that declares a pm.Mixture."
        )
    if isinstance(family, NormalGraph):
        raise ValueError(
            f"{argument} is a GWishart, which cannot be mixed. Fit a model for each graph, and "
            "weigh them by their log_evidence."
        )
    if not family.is_exact:
        raise ValueError(
            f"{argument} is not conjugate in this model, and a mixture is updated exactly. "
            "Pass a conjugate prior: priors.from_quantiles finds one that is close."
        )
    if family.why_improper():
        raise ValueError(
            f"{argument} is improper, so it has no evidence by which to weigh it in a mixture. "
            "Pass a wide proper prior."
        )


def _subject(family: Family) -> str:
    likelihood = family.likelihood
    return f"{', '.join(likelihood.dims)} (size {likelihood.width})"
