"""How many rows a prior is worth."""

from typing import Any

import numpy as np
from scipy import stats

from priorly import bayes
from priorly.arrays import Array, Seed, diagonal, invert_lower, square
from priorly.bayes import frozen
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.recipe import Jeffreys, Recipe
from priorly.families.base import Family, Standalone
from priorly.families.failures import Failures
from priorly.families.lognormal import GAUSSIAN_NAMES, LogNormal
from priorly.families.normal_graph import NormalGraph
from priorly.families.waits import Waits
from priorly.inputs import read_generator
from priorly.mcmc.sampled import Sampled
from priorly.priors.elicitation import from_quantiles
from priorly.priors.information_ratio import information_ratio

_DRAWS = 20_000
_QUARTILES = (0.25, 0.75)


def effective_sample_size(
    model_or_prior: Any, *, method: str | None = None, random_seed: Seed = 0
) -> float | dict[str, float]:
    """How many rows a prior is worth: in trials for probabilities, and in exposure for a rate.

    The definition is the expected local information ratio (ELIR) of Neuenschwander, Weber,
    Schmidli and O'Hagan (Biometrics, 2020). It is a + b for a beta, the sum of a Dirichlet's
    alpha, a gamma's rate, σ²/τ² for a normal mean, ν for a Wishart and 0 for an improper prior.
    A mixture is worth less than the average of its components.

    Parameters
    ----------
    model_or_prior : Bayes or prior
        Of a model, the prior is measured, whatever rows it has seen. On its own, a gamma is taken
        for a Poisson rate's prior, and a normal or non-conjugate prior needs its model.
    method : {"elir", "quartiles"}, optional
        ``"quartiles"`` gives the worth of the conjugate prior with the same quartiles, from draws.
        It is the default for a non-conjugate prior, whose edges or kinks curvature would not see.
    random_seed : int or Generator, optional
        For ``"quartiles"``, and for a mixture over more than one scalar.

    Returns
    -------
    float or dict
        A dict for a Gaussian with both unknown, which has a worth for ``"mean"`` and another for
        ``"precision"``: beta and nu, under a ``GaussianWishart``.

    Examples
    --------
    >>> effective_sample_size(stats.beta(20, 80))
    100.0
    >>> round(effective_sample_size(bayes.gaussian(stats.norm(0, 10), stats.norm(50, 2))), 6)
    25.0
    """
    family, rng = _family_of(model_or_prior), read_generator(random_seed)
    if method not in (None, "elir", "quartiles"):
        raise ValueError(f'method cannot be {method!r}. Choose "elir" or "quartiles".')
    if method == "elir" and not family.is_exact:
        raise ValueError('method="elir" needs a conjugate prior or a mixture. Use "quartiles".')
    if isinstance(family.likelihood, Waits | Failures):
        raise ValueError(
            "model_or_prior has rows that each hold a known number of events or successes. A "
            "conjugate prior is worth its first parameter over that number."
        )
    if isinstance(family, NormalGraph):
        raise ValueError("model_or_prior has a GWishart prior, which is worth about delta rows.")
    if isinstance(family.likelihood, Standalone):
        raise ValueError(
            "model_or_prior is a model whose prior has no worth in rows that priorly can measure. "
            "See how far it moves the answer with diagnostics.prior_sensitivity."
        )
    names = family.likelihood.primary
    if isinstance(family, Sampled) and family.why_improper():
        _require_flat(family, names)
        worths = dict.fromkeys(names, 0.0)
    elif not family.is_exact or (method == "quartiles" and not family.why_improper()):
        # Draws that overflow do no harm unless they reach a quartile, which is then refused.
        with np.errstate(all="ignore"):
            worths = _by_quartiles(family, names, rng)
    else:
        worths = {
            name: information_ratio(family, GAUSSIAN_NAMES.get(name, name), rng) for name in names
        }
    if min(worths.values()) < 0:
        raise ValueError(
            "model_or_prior is a mixture whose components disagree so much near zero that its "
            'information ratio is negative. Pass method="quartiles".'
        )
    return worths if len(names) > 1 else worths[names[0]]


def _family_of(model_or_prior: Any) -> Any:
    if not isinstance(model_or_prior, bayes.Bayes):
        return _read_alone(model_or_prior)
    # Groups share one prior.
    belief = model_or_prior.belief.unseen() if model_or_prior.groups else model_or_prior.belief
    if not isinstance(belief, BuiltinBelief):
        raise ValueError(
            "model_or_prior is a family of your own, whose information in a row is unknown. "
            "Pass a built-in model."
        )
    return belief.prior


def _read_alone(prior: Any) -> Any:
    """A prior as a member of the model that it is conjugate to."""
    if isinstance(prior, Recipe) and not isinstance(prior, Jeffreys):
        return prior.family(_read_alone)
    if frozen.is_frozen(prior):
        prior = frozen.with_plain_rate(prior, "model_or_prior")
    spelling = frozen.read_frozen(prior, "model_or_prior")
    if isinstance(prior, bayes.GaussianWishart):
        model = bayes.gaussian(prior=prior)
    elif (alpha := frozen.as_dirichlet(spelling)) is not None:
        model = (bayes.binomial if len(alpha) == 2 else bayes.multinomial)(prior=prior)
    elif frozen.as_gamma(spelling) is not None:
        model = bayes.poisson(prior=prior)
    elif spelling is not None and spelling.name == "wishart":
        model = bayes.gaussian(stats.norm(np.zeros(prior.dim)), prior)
    else:
        raise ValueError(
            f"model_or_prior is {frozen.describe(prior)}, whose worth depends on the likelihood. "
            "Pass the model that has it as prior=."
        )
    return model.belief.prior


def _require_flat(family: Sampled, names: list[str]) -> None:
    """A prior without draws may still be informative: through a potential, or in one part."""
    import pymc as pm

    with pm.Model(model=None) as model:
        family.declare_prior()
    are_flat = [isinstance(rv.owner.op, pm.Flat | pm.HalfFlat) for rv in model.free_RVs]
    is_scalar = len(names) == 1 and family.likelihood.free_size == 1
    if model.potentials or not (any(are_flat) if is_scalar else all(are_flat)):
        raise ValueError(
            "model_or_prior has a prior with a potential, or one that is flat only in part, so it "
            "has no draws to measure. State each part as a proper distribution."
        )


def _by_quartiles(family: Family, names: list[str], rng: np.random.Generator) -> dict[str, float]:
    """Each column or category is matched apart, and their worths are averaged."""
    likelihood = family.likelihood
    # A lognormal's prior is measured as that of the Gaussian of its logs.
    measured = likelihood.pooled if isinstance(likelihood, LogNormal) else likelihood
    draws = measured.variables(family.draw(rng, (1, _DRAWS)))

    def matched(distribution: str, scalars: Array) -> list[Any]:
        quartiles = np.quantile(scalars.reshape(_DRAWS, -1), _QUARTILES, axis=0).T
        statements = (dict(zip(_QUARTILES, pair, strict=True)) for pair in quartiles)
        try:
            return [from_quantiles(distribution, statement) for statement in statements]
        except ValueError:
            raise ValueError(
                f"model_or_prior has quartiles that no {distribution} can match: they coincide, or "
                "lie beyond floating point, as those of a prior worth almost no rows can. "
                "Measure a less extreme prior."
            ) from None

    def worths(name: str) -> Any:
        if name == "p":
            return [sum(law.args) for law in matched("beta", draws[name])]
        if name == "rate":
            return [1 / law.kwds["scale"] for law in matched("gamma", draws[name])]
        if name == "precision":
            return [2 * law.args[0] for law in matched("gamma", diagonal(draws[name]))]
        if "sd" in draws:
            # In units of each draw's own sd, a Gaussian-Wishart's mean has variance 1 / beta.
            offsets = (draws[name] - np.median(draws[name], axis=(0, 1))) / draws["sd"]
        else:
            covariance = square(invert_lower(likelihood.known["precision_root"]))
            offsets = draws[name] / np.sqrt(diagonal(covariance))
        return [1 / law.var() for law in matched("normal", offsets)]

    return {name: float(np.mean(worths(GAUSSIAN_NAMES.get(name, name)))) for name in names}
