"""Mixtures of conjugate priors, and a prior with a vague part to fall back on."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from priorly.bayes.any_prior import snapshot
from priorly.bayes.frozen import describe
from priorly.bayes.prior_forms import MODEL_FORMS
from priorly.bayes.recipe import Recipe
from priorly.families.base import Family
from priorly.families.lognormal_posteriors import match_likelihood
from priorly.families.mixture import MixedPrior, mix, require_mixable
from priorly.inputs import read_probability, read_vector
from priorly.priors.vague import vague_like
from priorly.storage.codec import Form, instance_of

# A posterior is a MixedPrior too, and the families that make it lie below Recipe's layer.
Recipe.register(MixedPrior)


def mixture(components: Iterable[Any], weights: Any = None) -> MixedPrior:
    """A mixture of conjugate priors, which any model takes as ``prior=`` and updates exactly.

    Parameters
    ----------
    components : sequence of priors
        Proper, conjugate, and all about the same unknowns. Mixtures among them are flattened.
    weights : array of shape (components,), optional
        Positive, and scaled to sum to one. Equal by default.

    Returns
    -------
    prior
        With ``weights`` and ``components``. The model's ``conjugate`` is another such mixture.

    Examples
    --------
    >>> from scipy import stats
    >>> from priorly import bayes
    >>> fair_or_bent = mixture([stats.beta(50, 50), stats.beta(8, 2)], [0.9, 0.1])
    >>> model = bayes.binomial(prior=fair_or_bent).update_posterior(17, trials=20)
    >>> model.conjugate.weights.round(3)
    array([0.129, 0.871])
    """
    if isinstance(components, str | Mapping) or not isinstance(components, Iterable):
        raise ValueError(f"components must be a list of priors, not {describe(components)}.")
    priors = tuple(map(snapshot, components))
    if not priors:
        raise ValueError("components is empty. Pass at least one prior.")
    shares = np.ones(len(priors)) if weights is None else read_vector(weights, "weights")
    if len(shares) != len(priors):
        raise ValueError(
            f"weights has {len(shares)} number(s) for {len(priors)} component(s). Give one each."
        )
    if shares.min() <= 0:
        raise ValueError(
            f"weights must be above 0, but one is {shares.min():g}. Leave that component out."
        )
    return MixedPrior(special.log_softmax(np.log(shares)), priors)


def robustify(prior: Any, weight: float = 0.1, vague: Any = None) -> Recipe:
    """Mix a vague component into a prior, so that conflicting data can overrule it.

    Parameters
    ----------
    prior : conjugate prior or mixture
        The informative part.
    weight : float
        The chance that ``prior`` does not apply to these data.
    vague : conjugate prior, optional
        What to believe in that case. By default a prior of the same family, on the same scale,
        that is worth about one row (for a Poisson rate, one event).

    Returns
    -------
    prior
        For ``prior=``. In the model's ``conjugate``, the vague component comes last.

    Examples
    --------
    >>> from scipy import stats
    >>> from priorly import bayes
    >>> model = bayes.binomial(prior=robustify(stats.beta(20, 80)))
    >>> model.compare_posterior(7, trials=30).weights.round(3)
    array([0.98, 0.02])
    >>> model.compare_posterior(21, trials=30).weights.round(3)
    array([0., 1.])
    """
    return Robustified(snapshot(prior), read_probability(weight, "weight"), snapshot(vague))


@dataclass(frozen=True)
class Robustified(Recipe):
    prior: Any
    weight: float
    vague: Any

    def __repr__(self) -> str:
        vague = "" if self.vague is None else f", vague={describe(self.vague)}"
        return f"robustify({describe(self.prior)}, weight={self.weight:g}{vague})"

    def family(self, read: Callable[[Any], Family | None]) -> Family | None:
        informative = read(self.prior)
        if informative is None:
            return None
        require_mixable(informative, "prior")
        vague = (
            match_likelihood(vague_like(informative)) if self.vague is None else read(self.vague)
        )
        return mix(np.log([1 - self.weight, self.weight]), {"prior": informative, "vague": vague})


MODEL_FORMS["robustify"] = Form(
    instance_of(Robustified),
    lambda recipe: {"prior": recipe.prior, "weight": recipe.weight, "vague": recipe.vague},
    robustify,
)
