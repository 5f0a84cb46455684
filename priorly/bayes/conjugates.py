"""Recognise a prior as a member of a conjugate family.

Each function takes the user's prior and the data's width, if that is known yet. It gives None
while it needs a width that is not.
"""

from collections.abc import Collection
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from priorly import limits
from priorly.arrays import invert_lower
from priorly.bayes import frozen
from priorly.distributions.g_wishart import GWishart
from priorly.distributions.gaussian_wishart import GaussianWishart
from priorly.distributions.wishart import Wishart, covariance_cholesky_of
from priorly.families.base import Family
from priorly.families.binomial import Beta, TrialLikelihood
from priorly.families.gaussian import Gaussian
from priorly.families.jeffreys import jeffreys
from priorly.families.multinomial import Categorical, Dirichlet
from priorly.families.normal_graph import NormalGraph
from priorly.families.normal_mean import NormalMean
from priorly.families.normal_precision import NormalPrecision
from priorly.families.normal_wishart import NormalWishart
from priorly.families.poisson import Gamma, RateLikelihood
from priorly.families.uniform import Pareto, Uniform
from priorly.inputs import Labels, listing, read_root

SCALES = ("sd", "precision", "covariance")
"""The names by which a prior may describe a Gaussian's spread."""


class NotConjugateError(ValueError):
    """The prior is not in the family, though it may still be sampled."""


def trial_prior(likelihood: TrialLikelihood, prior: Any, width: int | None) -> Family:
    alpha = np.ones(2) if prior is None else frozen.as_dirichlet(frozen.read_frozen(prior, "prior"))
    if alpha is None:
        raise unsuitable(prior, "a distribution for p, such as stats.beta(a, b)")
    require_width(len(alpha), 2, "categories")
    return Beta(alpha, likelihood)


def category_prior(likelihood: type[Categorical], prior: Any, width: int | None) -> Family | None:
    if prior is None:
        return None if width is None else Dirichlet(np.ones(width), likelihood(width))
    alpha = frozen.as_dirichlet(frozen.read_frozen(prior, "prior"))
    if alpha is None or len(alpha) < 2:
        raise unsuitable(prior, "stats.dirichlet(alpha), with one alpha for each category")
    require_width(len(alpha), width, "categories")
    return Dirichlet(alpha, likelihood(len(alpha)))


def rate_prior(likelihood: RateLikelihood, prior: Any, width: int | None) -> Family:
    if is_reference(prior):
        return jeffreys(likelihood)
    gamma = frozen.as_gamma(frozen.read_frozen(prior, "prior"))
    if gamma is None:
        wanted = f"a distribution for {likelihood.name}, such as stats.gamma(shape, scale=1 / rate)"
        raise unsuitable(prior, wanted)
    return Gamma(*gamma, likelihood)


def upper_prior(prior: Any, width: int | None) -> Family:
    if is_reference(prior):
        return Uniform().objective()
    spelling = frozen.read_frozen(prior, "prior")
    if spelling is None or spelling.name != "pareto" or spelling.is_shifted:
        raise unsuitable(
            prior, "a distribution for upper, such as stats.pareto(shape, scale=least)"
        )
    return Pareto(spelling.number("b", above=0), spelling.number("scale", above=0))


def is_reference(prior: Any) -> bool:
    return prior is None or (isinstance(prior, str) and prior == "reference")


def gaussian_prior(kernel: Any, prior: Any, width: int | None) -> Family | None:
    """``kernel`` is a mean and a covariance, or None. The prior's type says which is unknown."""
    if is_reference(prior):
        if width is None:
            return None
        limits.require_columns(width, "the data")
        return NormalWishart.reference(width)
    if isinstance(prior, GaussianWishart):
        require_width(len(prior.mean), width, "columns")
        return NormalWishart(prior.mean, prior.beta, prior.wishart, Gaussian(len(prior.mean)))
    if isinstance(prior, GWishart):
        return _on_graph(kernel, prior, width)
    spelling = frozen.read_frozen(prior, "prior")
    law = "" if spelling is None else spelling.name
    if law in ("invgamma", "invwishart"):
        name = "covariance"
    elif frozen.as_normal(spelling) is not None:
        name = "mean"
    elif frozen.as_gamma(spelling) or law == "wishart":
        name = "precision"
    else:
        raise unsuitable(
            prior,
            "a normal (for the mean), a gamma or Wishart (for the precision), "
            "their inverses (for the covariance), "
            'bayes.GaussianWishart (for both), bayes.GWishart (for a graph), "reference", '
            'or a dict that names each parameter, such as {"mean": ..., "sd": ...}',
        )
    own_width = max(frozen.shape_of(prior), default=1)
    likelihood = gaussian_likelihood(kernel, [name], own_width)
    require_width(own_width, len(kernel[0]), "columns")
    if name == "covariance":
        return NormalPrecision(wishart_of(name, prior), likelihood, shown_as=law)
    return one_unknown(likelihood, name, prior)


def gaussian_likelihood(kernel: Any, unknown: Collection[str], width: int) -> Gaussian:
    """The kernel gives whichever of the mean and the spread is not among ``unknown``."""
    mean, root = None, None
    scales = [name for name in SCALES if name in unknown]
    if "mean" not in unknown:
        _require_kernel(kernel, scales[0], "mean")
        mean = kernel[0]
    if not scales:
        _require_kernel(kernel, "mean", "covariance")
        root = invert_lower(read_root(kernel[1], "kernel's covariance"))
    return Gaussian(width, mean, root)


def _on_graph(kernel: Any, prior: GWishart, width: int | None) -> Family:
    own_width = prior.law.graph.width
    require_width(own_width, width if kernel is None else len(kernel[0]), "columns")
    if own_width < 2:
        raise ValueError("A graph needs two or more columns. For one, pass a gamma as prior.")
    return NormalGraph.of(prior, None if kernel is None else kernel[0])


def require_unordered_kernel(family: Family, columns: Labels) -> None:
    """Where a graph and the data order their columns differently, a kernel could follow either."""
    if np.ptp(family.likelihood.known.get("mean", 0)):
        raise ValueError(
            "The graph and the data have their columns in different orders, so the order of the "
            f"kernel's mean is unclear. Put all three in one order, such as {listing(columns)}."
        )


def one_unknown(likelihood: Gaussian, name: str, prior: Any) -> Family | None:
    """The family of a prior for a Gaussian's one unknown, if it is conjugate.

    A prior of None stands for Jeffreys'.
    """
    if prior is None:
        return jeffreys(likelihood)
    width = likelihood.width
    if name != "mean":
        wishart = _as_wishart(name, prior)
        return NormalPrecision(wishart, likelihood) if wishart and wishart.width == width else None
    if (normal := frozen.as_normal(frozen.read_frozen(prior, "prior"))) is None:
        return None
    mean, root = normal[0], read_root(normal[1], "prior's covariance")
    if not frozen.shape_of(prior):
        mean, root = np.repeat(mean, width), root * np.eye(width)
    require_width(len(mean), width, "columns")
    return NormalMean(mean, root, likelihood)


def wishart_of(name: str, prior: Any) -> Wishart:
    if (wishart := _as_wishart(name, prior)) is None:
        wanted = "stats.wishart" if name == "precision" else "stats.invwishart"
        raise unsuitable(prior, wanted, f"prior[{name!r}]")
    return wishart


def _as_wishart(name: str, prior: Any) -> Wishart | None:
    """Gamma(a, rate b) on a precision, or its inverse on a variance, is Wishart(2a, 1 / 2b)."""
    if (spelling := frozen.read_frozen(prior, "prior")) is None or spelling.is_shifted:
        return None
    if (name, spelling.name) in (("precision", "wishart"), ("covariance", "invwishart")):
        root = read_root(spelling.parameters["scale"], "prior's scale")
        scatter_root = covariance_cholesky_of(root) if name == "precision" else root
        return Wishart(spelling.number("df", above=0), scatter_root)
    readers = {"precision": frozen.as_gamma, "covariance": frozen.as_inverse_gamma}
    gamma = readers[name](spelling) if name in readers else None
    return None if gamma is None else Wishart(2 * gamma[0], np.sqrt([[2 * gamma[1]]]))


def are_same(one: Any, other: Any) -> bool:
    """Whether two families, or two likelihoods, hold the same numbers."""
    if is_dataclass(one):
        names = [field.name for field in fields(one) if field.compare]
        pairs = ((getattr(one, name), getattr(other, name)) for name in names)
        return type(one) is type(other) and all(are_same(*pair) for pair in pairs)
    if isinstance(one, tuple):
        return len(one) == len(other) and all(map(are_same, one, other, strict=True))
    return np.array_equal(one, other)


def unsuitable(prior: Any, wanted: str, argument: str = "prior") -> NotConjugateError:
    return NotConjugateError(
        f"{argument} cannot be {frozen.describe(prior)} in this model. Pass {wanted}."
    )


def require_width(found: int, width: int | None, unit: str) -> None:
    if width is not None and found != width:
        raise ValueError(
            f"prior is for {found} {unit}, but the model has {width}. Give them the same number."
        )


def _require_kernel(kernel: Any, unknown: str, known: str) -> None:
    if kernel is None:
        raise ValueError(
            f"prior describes the {unknown} alone, so kernel= must give the known {known}, as in "
            "kernel=stats.norm(mean, sd). To learn both, pass a bayes.GaussianWishart, or a dict "
            'such as {"mean": ..., "sd": ...}.'
        )
