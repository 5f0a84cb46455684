"""Read a prior in any spelling: as a conjugate family if it is one, and else for sampling."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from priorly import alerts
from priorly.arrays import Seed
from priorly.bayes import adapter, conjugates, frozen
from priorly.bayes.classic import require_continuous, to_classic
from priorly.bayes.conjugates import SCALES, gaussian_likelihood
from priorly.bayes.derived import Mixed, get_derived
from priorly.bayes.distribution_types import get_generator_name, is_defined_in, is_preliz
from priorly.bayes.named_laws import Lkj, NamedLaw
from priorly.distributions.g_wishart import GWishart
from priorly.families.base import Family, Likelihood
from priorly.families.gaussian import Gaussian
from priorly.families.mixture import mix
from priorly.families.multinomial import Categorical
from priorly.inputs import listing, read_generator, read_number
from priorly.mcmc.sampled import Sampled

_LEAST_SHARE_INSIDE = 0.01


@dataclass(frozen=True)
class Sampling:
    """How a model samples, if its prior makes it."""

    seed: int
    progressbar: bool

    @classmethod
    def read(cls, random_seed: Seed, progressbar: bool) -> Sampling:
        # With no seed the draws still repeat, as the answers of a closed form do.
        seed = 0 if random_seed is None else int(read_generator(random_seed).integers(2**63))
        return cls(seed, progressbar)

    def family(self, declare: Callable[[Any], Any], prior: Any, likelihood: Likelihood) -> Sampled:
        from priorly.bayes import declarations

        family = Sampled.of(
            partial(declare, prior), likelihood, None, self.seed, self.progressbar, prior
        )
        declaration = family.declared.declaration
        outside = dict(declaration.outside)
        if declaration.ranges and (pilot := family.declared.pilot) is not None and pilot[1] < 1:
            name = next(iter(declaration.ranges))
            if pilot[1] < _LEAST_SHARE_INSIDE:
                raise declarations.no_mass_error(name)
            outside[name] = 1 - pilot[1]
        for name, share in outside.items():
            alerts.warn(
                f"prior is truncated: {100 * share:.3g}% of its mass lies where {name} cannot be, "
                f"so only the part {declarations.range_text(name)} is used.",
                alerts.TruncatedPriorWarning,
            )
        return family


class _ClosedFormOnly(Sampling):
    def family(self, declare: Callable[[Any], Any], prior: Any, likelihood: Likelihood) -> Sampled:
        raise conjugates.NotConjugateError


def scalar_prior(
    conjugate: Callable[..., Family], sampling: Sampling, prior: Any, width: int | None
) -> Family:
    """For a likelihood of one scalar parameter."""
    likelihood = conjugate(None, width).likelihood
    (name,) = likelihood.primary
    has_key, prior = is_keyed(prior), _remove_key(prior, name)
    if (earlier := continued(prior, likelihood)) is not None:
        return earlier
    prior, shape = plainest(prior, name, "prior", {})
    if mixture := _read_conjugate_mixture(prior, lambda part: conjugate(part, width)):
        return mixture
    try:
        return conjugate(prior, width)
    except conjugates.NotConjugateError:
        if not is_declarable(prior) or frozen.is_multivariate(prior):
            raise
    require_shape(shape, (), "prior", name)
    from priorly.bayes.declarations import declare_named, declare_scalar

    if has_key:
        # The key is saved with the prior, which without it may have another meaning.
        return sampling.family(partial(declare_named, 1), {name: prior}, likelihood)
    return sampling.family(partial(declare_scalar, name), prior, likelihood)


def category_prior(
    kind: type[Categorical], sampling: Sampling, prior: Any, width: int | None
) -> Family | None:
    prior = _remove_key(prior, "p")
    if isinstance(getattr(prior, "family", None), Sampled):
        return continued(prior, kind(width or prior.family.likelihood.width))
    prior, shape = plainest(
        prior, "p", "prior", {} if width is None else {"category": range(width)}
    )
    try:
        return conjugates.category_prior(kind, prior, width)
    except conjugates.NotConjugateError:
        if frozen.is_frozen(prior) or len(shape) != 1 or shape[0] < 2:
            raise ValueError(
                "prior must describe all the categories' probabilities together. Pass "
                "stats.dirichlet(alpha), or a PyMC distribution or function that gives that vector."
            ) from None
    require_shape(shape, (width or shape[0],), "prior", "p")
    from priorly.bayes.declarations import declare_simplex

    return sampling.family(partial(declare_simplex, shape[0]), prior, kind(shape[0]))


def gaussian_prior(
    kind: type[Gaussian], kernel: Any, sampling: Sampling, prior: Any, width: int | None
) -> Family | None:
    """``kernel`` is a mean and a covariance, or None."""
    if isinstance(family := getattr(prior, "family", None), Sampled):
        conjugates.require_width(family.likelihood.width, width, "columns")
        likelihood = gaussian_likelihood(kernel, family.likelihood.dims, family.likelihood.width)
        return continued(prior, kind(**vars(likelihood)))
    if kernel is not None and len(kernel[0]) == 1:
        key = next(iter(prior)) if is_keyed(prior) and len(prior) == 1 else None

        def read_component(part: Any) -> Family | None:
            keyed = part if key is None else {key: part}
            return gaussian_prior(kind, kernel, _ClosedFormOnly(0, False), keyed, width)

        if mixture := _read_conjugate_mixture(prior if key is None else prior[key], read_component):
            return mixture
    read: Any = _read_for_gaussian(kernel, sampling, prior, width)
    return read and replace(read, likelihood=kind(**vars(read.likelihood)))


def _read_for_gaussian(
    kernel: Any, sampling: Sampling, prior: Any, width: int | None
) -> Family | None:
    coords = dict.fromkeys(("feature", "feature_bis"), range(width or 1))
    if not isinstance(prior, Mapping):
        prior, _ = plainest(prior, "mean", "prior", coords)
        try:
            return conjugates.gaussian_prior(kernel, prior, width)
        except conjugates.NotConjugateError:
            # A gamma means the precision here, shifted or not.
            if frozen.scipy_name(prior) not in frozen.GAMMAS:
                raise
            prior = {"precision": prior}
    _check_keys(prior)
    if any(isinstance(piece, GWishart) for piece in prior.values()):
        raise ValueError(
            "A GWishart cannot be part of a dict. Pass it as prior= itself: its mean= and beta= "
            "give a prior for the mean."
        )
    names = [name for name in ("mean", *SCALES) if name in prior]
    read = {name: plainest(prior[name], name, f"prior[{name!r}]", coords) for name in names}
    priors = {name: piece for name, (piece, _) in read.items()}
    width = width or max(max(shape, default=1) for _, shape in read.values())
    likelihood = gaussian_likelihood(kernel, names, width)
    if len(prior) == 1 and (family := conjugates.one_unknown(likelihood, *names, *priors.values())):
        return family
    for name, (piece, shape) in read.items():
        _require_gaussian_shape(name, piece, shape, width)
    if "correlation" in prior:
        priors["correlation"] = _read_eta(prior["correlation"])
    from priorly.bayes.declarations import declare_gaussian

    return sampling.family(partial(declare_gaussian, width), priors, likelihood)


def snapshot(prior: Any) -> Any:
    """A copy that pickles, and that a change in place, as by PreliZ's ``maxent``, leaves alone."""
    if type(prior) is dict:
        return {name: snapshot(part) for name, part in prior.items()}
    return copy.deepcopy(prior) if is_defined_in(prior, "pymc_extras") else to_classic(prior)


def copy_kernel(kernel: Any) -> Any:
    """Return a classic distribution that shares no array with ``kernel``."""
    kernel = to_classic(kernel, "kernel")
    is_univariate = isinstance(kernel, stats.distributions.rv_frozen)
    if is_univariate and all(map(np.isscalar, frozen.given_arguments(kernel).values())):
        return kernel
    # The copy keeps drawing from the same generator, which is NumPy's global one by default.
    generator = getattr(kernel, "random_state", None)
    return copy.deepcopy(kernel, {id(generator): generator})


def plainest(prior: Any, name: str, argument: str, coords: Any) -> tuple[Any, tuple[int, ...]]:
    """PyMC is loaded only for a spelling that needs it."""
    if isinstance(prior, type) and hasattr(prior, "logpdf"):
        raise ValueError(f"{argument} is the class {prior.__name__}. Call it with its parameters.")
    # A file may hold a PreliZ distribution inside an adapter.
    adapted = getattr(getattr(prior, "dist", None), "law", None)
    prior = to_classic(adapted if is_preliz(adapted) else prior, argument)
    prior = frozen.as_gaussian_wishart(prior) or prior
    if isinstance(prior, Lkj):
        return prior, (prior.width, prior.width)
    if isinstance(prior, stats.rv_continuous) and not (get_generator_name(prior) or prior.numargs):
        prior = prior()  # A histogram, or a class of the user's own: SciPy uses those unfrozen.
    if not frozen.is_frozen(prior) and adapter.can_adapt(prior):
        prior = adapter.adapt(prior)
    if frozen.is_frozen(prior):
        prior = frozen.with_plain_rate(prior, argument)
        require_continuous(isinstance(getattr(prior, "dist", None), stats.rv_discrete), argument)
        return prior, frozen.shape_of(prior)
    parts = prior if isinstance(prior, tuple) else (prior,)
    is_symbolic = any(type(part).__module__.startswith("pytensor") for part in parts)
    if not (is_symbolic or is_declarable(prior) or hasattr(prior, "create_variable")):
        return prior, ()
    from priorly.bayes.spellings import simplify

    return simplify(snapshot(prior), name, argument, coords)


def is_declarable(simplified: Any) -> bool:
    is_function = callable(simplified) and not type(simplified).__module__.startswith("scipy")
    is_symbolic = isinstance(simplified, NamedLaw) or hasattr(simplified, "owner")
    return is_function or is_symbolic or frozen.is_frozen(simplified)


def continued(prior: Any, likelihood: Likelihood) -> Family | None:
    """The belief behind a sampled model's ``conjugate``, which can go on learning exactly."""
    family = getattr(prior, "family", None)
    if not isinstance(family, Sampled):
        return None
    if not conjugates.are_same(family.likelihood, likelihood):
        raise ValueError("prior is the posterior of a model with another likelihood or kernel.")
    return family


def is_keyed(prior: Any) -> bool:
    """Whether it is a dict of priors by parameter. Some posteriors are dicts too."""
    return isinstance(prior, Mapping) and not hasattr(prior, "family")


def _remove_key(prior: Any, name: str) -> Any:
    """The prior for a model's one unknown, which a dict may name."""
    if not is_keyed(prior):
        return prior
    if list(prior) != [name]:
        raise ValueError(
            f"prior has the keys [{listing(prior)}], but this model's parameter is {name!r}. "
            f'Pass {{"{name}": ...}}, or the distribution itself.'
        )
    return prior[name]


def _read_conjugate_mixture(prior: Any, read: Callable[[Any], Family | None]) -> Family | None:
    """The exact family of a SciPy or PreliZ mixture, if all its components are conjugate."""
    law = get_derived(prior := to_classic(prior))
    if not isinstance(law, Mixed) or prior.kwds:
        return None
    try:
        families = {f"component {k}": read(part) for k, part in enumerate(law.components)}
        return mix(law.log_weights, families)
    except ValueError:
        return None


def _check_keys(prior: Mapping[str, Any]) -> None:
    scales = [name for name in SCALES if name in prior]
    is_known = prior and set(prior) <= {"mean", "correlation", *SCALES}
    if not is_known or len(scales) > 1 or ("correlation" in prior and scales != ["sd"]):
        raise ValueError(
            f"prior has the keys [{listing(prior)}]. Give it 'mean', and one of 'sd', 'precision' "
            "or 'covariance'; 'sd' may come with 'correlation'."
        )


def _require_gaussian_shape(name: str, piece: Any, shape: tuple[int, ...], width: int) -> None:
    argument = f"prior[{name!r}]"
    if not (shape or is_declarable(piece)):
        raise conjugates.unsuitable(
            piece, "a distribution; a known value goes in kernel=", argument
        )
    if width == 1 and set(shape) <= {1}:
        return
    if name in ("mean", "sd"):
        # One distribution serves each column independently. A function must declare them all.
        require_shape(
            (width,) if not (shape or callable(piece)) else shape, (width,), argument, name
        )
    elif shape != (width, width):
        raise ValueError(
            f"{argument} must describe a {width} × {width} matrix, as a Wishart or "
            "pm.LKJCholeskyCov does. For one distribution on each column, use the key 'sd'."
        )


def require_shape(
    shape: tuple[int, ...], wanted: tuple[int, ...], argument: str, name: str
) -> None:
    if shape != wanted:
        raise ValueError(
            f"{argument} has shape {shape}, but {name} has shape {wanted}. Match them."
        )


def _read_eta(correlation: Any) -> float:
    from priorly.bayes.spellings import lkj_eta

    eta = lkj_eta(correlation)
    return read_number(
        correlation if eta is None else eta, "prior['correlation'], LKJ's eta,", above=0
    )
