"""Read the priors of models whose unknowns a dict names: shapes, directions and regressions.

Each function takes the prior and the data's width, and gives None while it needs an unknown width.
"""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from priorly.bayes import any_prior, conjugates, frozen
from priorly.bayes.any_prior import Sampling
from priorly.bayes.classic import to_classic
from priorly.bayes.derived import wrap_von_mises
from priorly.distributions.normal_inverse_gamma import NormalInverseGamma
from priorly.distributions.von_mises_fisher import VonMisesFisher
from priorly.families.base import Family, Likelihood
from priorly.families.directions import Directions
from priorly.families.integrated import Integrated
from priorly.families.poisson import RateLikelihood
from priorly.families.regression import Linear, Regression
from priorly.families.shapes import BetaShapes, GammaShape
from priorly.families.spherical import Spherical
from priorly.families.sums import Summed
from priorly.families.waits import GammaWaits, WeibullWaits
from priorly.inputs import listing
from priorly.mcmc.sampled import Sampled


def rate_prior(
    likelihood: RateLikelihood, sampling: Sampling, prior: Any, width: int | None
) -> Family:
    """A dict may name the rate, or a power of it."""
    if any_prior.is_keyed(prior):
        if len(named := _named(prior, likelihood.dims)) > 1:
            raise ValueError(f"prior names {listing(prior)}, which determine each other. Keep one.")
        ((name, distribution),) = named.items()
        if distribution is None:
            prior = None
        elif name != likelihood.name:
            from priorly.bayes.declarations import declare_power

            declare = partial(declare_power, likelihood.name, 1 / likelihood.powers[name])
            return sampling.family(declare, _plainest(named, likelihood), likelihood)
    elif isinstance(likelihood, WeibullWaits) and _sampled_behind(prior) is None:
        prior, _ = any_prior.plainest(prior, likelihood.name, "prior", {})
        prior = _read_weibull_convention(prior)
    conjugate = partial(conjugates.rate_prior, likelihood)
    return any_prior.scalar_prior(conjugate, sampling, prior, width)


def _read_weibull_convention(prior: Any) -> Any:
    """With no key, an inverse gamma is the conjugate prior for scale ** shape, or 1 / rate."""
    gamma = frozen.as_inverse_gamma(frozen.read_frozen(prior, "prior"))
    return prior if gamma is None else stats.gamma(gamma[0], scale=1 / gamma[1])


def beta_prior(sampling: Sampling, prior: Any, width: int | None) -> Family:
    likelihood = BetaShapes()
    return any_prior.continued(prior, likelihood) or _of_scalars(
        likelihood, _named(prior, likelihood.scalars), sampling
    )


def gamma_prior(kernel: Any, sampling: Sampling, prior: Any, width: int | None) -> Family:
    """``kernel`` is None, or a shape and a rate, which is None unless it was written."""
    named = _unknowns(prior)
    if kernel is not None and "shape" not in named:
        return rate_prior(GammaWaits(kernel[0]), sampling, prior, width)
    if kernel is not None and kernel[1] is None and "rate" not in named:
        raise ValueError(
            "prior describes the shape, so kernel must give the rate, as in "
            "stats.gamma(1, scale=1 / rate). To learn both, leave kernel out."
        )
    likelihood = GammaShape(None if kernel is None or "rate" in named else kernel[1])
    return any_prior.continued(prior, likelihood) or _of_scalars(
        likelihood, _named(prior, ("shape", "rate")), sampling
    )


def direction_prior(
    kernel: VonMisesFisher | None, sampling: Sampling, prior: Any, width: int | None
) -> Family | None:
    if (earlier := _sampled_behind(prior)) is None:
        if not (isinstance(prior, Mapping) or conjugates.is_reference(prior)):
            prior = {"kappa" if _as_direction(prior) is None else "mean": prior}
        prior = _named(prior, ("mean", "kappa"))
    named, of_mean = _unknowns(prior) or ["mean"], None
    if earlier is None and prior.get("mean") is not None:
        if (of_mean := _as_direction(prior["mean"])) is None:
            wanted = "stats.vonmises_fisher(mu, kappa) or stats.vonmises(kappa, loc)"
            raise conjugates.unsuitable(prior["mean"], wanted, "prior['mean']")
        conjugates.require_width(of_mean.dim, width, "columns")
    width = width or (earlier and earlier.likelihood.width) or (of_mean and of_mean.dim)
    if width is None:
        return None
    mean = None if kernel is None or "mean" in named else kernel.mu
    likelihood = Spherical(
        width, mean, None if kernel is None or "kappa" in named else kernel.kappa
    )
    if earlier is not None:
        return any_prior.continued(prior, likelihood)
    of_mean = of_mean or VonMisesFisher(np.eye(1, width)[0], 0)
    priors = _plainest({name: prior.get(name) for name in likelihood.scalars}, likelihood)
    if (gammas := _as_gammas(priors)) is not None:
        return Directions.of(gammas, likelihood, of_mean.kappa * of_mean.mu)
    return _sampled(likelihood, ({"mean": of_mean} if mean is None else {}) | priors, sampling)


def regression_prior(
    sd: float | None, sampling: Sampling, prior: Any, width: int | None
) -> Family | None:
    """``sd`` is the kernel's."""
    if (earlier := _sampled_behind(prior)) is not None:
        known = None if "sd" in earlier.likelihood.dims else sd
        return any_prior.continued(prior, Linear(width or earlier.likelihood.width, known))
    if isinstance(prior, Mapping):
        return _sampled_regression(sd, sampling, _named(prior, ("coef", "sd")), width)
    if sd is not None and (prior is not None or width is not None):
        raise ValueError(
            'kernel fixes the sd, so prior must be {"coef": ...}. To learn it, leave kernel out.'
        )
    if conjugates.is_reference(prior):
        return None if width is None else Linear(width).objective()
    if (each := frozen.as_gaussian_wishart(prior)) is not None:
        if width is None:
            return None
        centre = np.repeat(each.mean, width)
        prior = NormalInverseGamma(centre, each.beta, each.nu / 2, 1 / (2 * each.w.item()))
    if not isinstance(prior, NormalInverseGamma):
        wanted = 'bayes.NormalInverseGamma, "reference", or a dict such as {"coef": ..., "sd": ...}'
        raise conjugates.unsuitable(prior, wanted)
    conjugates.require_width(len(prior.mean), width, "columns")
    return Regression(prior.quadratic, Linear(len(prior.mean)))


def _sampled_regression(
    sd: float | None, sampling: Sampling, prior: Mapping[str, Any], width: int | None
) -> Family | None:
    of_coef = prior.get("coef")
    if width is None:
        # A function, or one distribution for every coefficient, leaves the design to say.
        if not (frozen.is_frozen(of_coef) and frozen.shape_of(of_coef)):
            return None
        width = frozen.shape_of(of_coef)[0]
    likelihood = Linear(width, None if "sd" in prior else sd)
    priors = _plainest({name: prior.get(name) for name in likelihood.dims}, likelihood)
    return _sampled(likelihood, priors, sampling)


def _of_scalars(likelihood: Summed, prior: Mapping[str, Any], sampling: Sampling) -> Family:
    priors = _plainest({name: prior.get(name) for name in likelihood.scalars}, likelihood)
    if (gammas := _as_gammas(priors)) is not None:
        return Integrated.of(gammas, likelihood)
    return _sampled(likelihood, priors, sampling)


def _named(prior: Any, names: Iterable[str]) -> Mapping[str, Any]:
    if conjugates.is_reference(prior):
        return {}
    if not isinstance(prior, Mapping):
        example = ", ".join(f'"{name}": ...' for name in names)
        raise conjugates.unsuitable(prior, f"a dict that names what it describes: {{{example}}}")
    if not prior or not set(prior) <= set(names):
        raise ValueError(f"prior has the keys [{listing(prior)}]. Choose from {listing(names)}.")
    return {name: None if conjugates.is_reference(law) else law for name, law in prior.items()}


def _unknowns(prior: Any) -> list[str]:
    if (earlier := _sampled_behind(prior)) is not None:
        return earlier.likelihood.primary
    return list(prior) if isinstance(prior, Mapping) else []


def _sampled_behind(prior: Any) -> Any:
    family = getattr(prior, "family", None)
    return family if isinstance(family, Sampled) else None


def _as_direction(prior: Any) -> VonMisesFisher | None:
    is_one = frozen.scipy_name(wrap_von_mises(to_classic(prior))) in ("vonmises", "vonmises_fisher")
    return frozen.as_von_mises_fisher(frozen.read_frozen(prior, "prior")) if is_one else None


def _plainest(priors: Mapping[str, Any], likelihood: Likelihood) -> dict[str, Any]:
    plain = {}
    for name, prior in priors.items():
        argument, coords = f"prior[{name!r}]", {"feature": range(likelihood.width)}
        plain[name], shape = any_prior.plainest(prior, name, argument, coords)
        if prior is not None and not any_prior.is_declarable(plain[name]):
            raise conjugates.unsuitable(prior, "a distribution", argument)
        if shape or callable(plain[name]):
            wanted = (likelihood.width,) * len(likelihood.dims[name])
            any_prior.require_shape(shape, wanted, argument, name)
    return plain


def _as_gammas(priors: Mapping[str, Any]) -> dict[str, Any] | None:
    """None unless each prior is a gamma, or is left to the reference prior."""
    gammas = {k: frozen.as_gamma(frozen.read_frozen(law, "prior")) for k, law in priors.items()}
    return gammas if all(gammas[name] or priors[name] is None for name in priors) else None


def _sampled(likelihood: Likelihood, priors: dict[str, Any], sampling: Sampling) -> Family:
    if missing := [name for name, prior in priors.items() if prior is None]:
        raise ValueError(
            f"prior is not conjugate, so it must state a distribution for {listing(missing)} too."
        )
    from priorly.bayes.declarations import declare_named

    return sampling.family(partial(declare_named, likelihood.width), priors, likelihood)
