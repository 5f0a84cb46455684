"""The forms in which a file holds priors and kernels. They arrive in their plainest spelling."""

import importlib
import sys
from typing import Any

import numpy as np
from scipy import stats

from priorly.bayes import adapter, frozen
from priorly.bayes.derived import DERIVED_FORMS
from priorly.bayes.distribution_types import get_scipy_name, is_defined_in
from priorly.bayes.named_laws import LAWS, Levels, Lkj, NamedLaw
from priorly.bayes.population import Census
from priorly.bayes.recipe import Continued, Jeffreys
from priorly.distributions.g_wishart import GWishart
from priorly.distributions.gaussian_wishart import GaussianWishart
from priorly.distributions.graph import Graph
from priorly.distributions.graph_wishart import GraphWishart
from priorly.distributions.lindley_conjugate import LindleyConjugate
from priorly.distributions.normal_inverse_gamma import NormalInverseGamma, Quadratic
from priorly.distributions.von_mises_fisher import VonMisesFisher
from priorly.distributions.wishart import Wishart
from priorly.families.integrated_law import IntegratedLaw
from priorly.families.mixture import MixedPrior
from priorly.families.saved_statistics import describe_statistics
from priorly.inputs import read_number, read_positive_integer
from priorly.inputs.graphs import Links, read_graph
from priorly.storage import PLAIN_FORMS
from priorly.storage.checks import labels, numbers, require
from priorly.storage.codec import Form, UnsavableError, choose, instance_of

_UNIVARIATE = {
    name: law
    for name, law in vars(stats).items()
    if isinstance(law, stats.rv_continuous | stats.rv_discrete)
}
_MULTIVARIATE = {
    "dirichlet": ("alpha",),
    "invwishart": ("df", "scale"),
    "multinomial": ("n", "p"),
    "multivariate_normal": ("mean", "cov"),
    "multivariate_t": ("loc", "shape", "df"),
    "wishart": ("df", "scale"),
}
_PRELIZ_ALONE = dict.fromkeys(("BetaScaled", "LogLogistic", "ScaledInverseChiSquared"))
_LEVELS = dict.fromkeys((*LAWS, "ChiSquared", "Dirichlet", "MvNormal", "ZeroSumNormal"))
_TRANSFORMS = (None, "abs", "exp", "expit", "invlogit", "sigmoid", "softplus", "sqrt", "square")
# Every ``dist`` takes these, and none is an argument of the distribution.
_NOT_ARGUMENTS = {"name", "model", "rng", "size", "shape", "dtype", "initval", "return_next_rng"}


def _floats(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: np.asarray(value, dtype=float) for name, value in arguments.items()}


def _without_nan(arguments: dict[str, Any]) -> dict[str, Any]:
    for name, value in arguments.items():
        is_numeric = isinstance(value, float | np.ndarray)
        require(not (is_numeric and np.isnan(value).any()), f"the argument {name} holds NaN")
    return arguments


def _is_scipy(value: Any) -> bool:
    if get_scipy_name(value) in _MULTIVARIATE:
        return True
    return get_scipy_name(value) in _UNIVARIATE and is_defined_in(value.dist, "scipy")


def _describe_scipy(law: Any) -> dict[str, Any]:
    if not frozen.is_multivariate(law):
        return {"name": law.dist.name, "arguments": _floats(frozen.given_arguments(law))}
    name = frozen.scipy_name(law)
    return {"name": name, "arguments": {key: getattr(law, key) for key in _MULTIVARIATE[name]}}


def _scipy(name: str, arguments: dict[str, Any]) -> Any:
    _without_nan(arguments)
    if name not in _MULTIVARIATE:
        return choose(_UNIVARIATE, name, "SciPy distribution")(**arguments)
    # SciPy takes a matrix in very unequal units for singular. priorly checks it again itself.
    options = {"allow_singular": True} if name.startswith("multivariate") else {}
    return getattr(stats, name)(*(arguments[key] for key in _MULTIVARIATE[name]), **options)


def _describe_histogram(law: Any) -> dict[str, Any]:
    heights, edges = law.dist._histogram
    given = {"heights": heights, "edges": edges} | frozen.given_arguments(law)
    return _floats(given) | {"density": law.dist._density}


def _histogram(heights: Any, edges: Any, density: bool | None, **place: Any) -> Any:
    bins = numbers(heights, "heights", (None,), least=0), numbers(edges, "edges", (None,))
    return stats.rv_histogram(bins, density=density)(**_without_nan(place))


def _describe_gaussian_wishart(law: GaussianWishart) -> dict[str, Any]:
    root = law.wishart.scatter_root
    return {"mean": law.mean, "beta": law.beta, "nu": law.nu, "inverse_w_cholesky": root}


def _cholesky(saved: Any, name: str, width: int) -> Any:
    root = numbers(saved, name, (width, width))
    is_factor = (np.diagonal(root) > 0).all() and not np.triu(root, 1).any()
    require(is_factor, f"{name} is not a Cholesky factor")
    return root


def _gaussian_wishart(mean: Any, beta: Any, nu: Any, inverse_w_cholesky: Any) -> GaussianWishart:
    mean = numbers(mean, "mean", (None,))
    root = _cholesky(inverse_w_cholesky, "inverse_w_cholesky", len(mean))
    wishart = Wishart(read_number(nu, "nu", above=len(mean) - 1), root)
    return GaussianWishart.from_factors(mean, read_number(beta, "beta", above=0), wishart)


def _describe_g_wishart(prior: GWishart) -> dict[str, Any]:
    return {
        "graph": prior.graph.astype(float),
        "columns": prior.columns and list(prior.columns),
        "is_open": prior.links.is_open,
        "nu": prior.law.complete.nu,
        "scale_cholesky": prior.law.complete.scatter_root,
        "mean": prior.mean,
        "beta": prior.beta,
        "estimates_scale": prior.estimates_scale,
    }


def _g_wishart(
    graph: Any,
    columns: Any,
    is_open: bool,
    nu: Any,
    scale_cholesky: Any,
    mean: Any,
    beta: Any,
    estimates_scale: bool = False,
) -> GWishart:
    width = len(graph)
    adjacency = read_graph(numbers(graph, "graph", (width, width))).adjacency
    root = _cholesky(scale_cholesky, "scale_cholesky", width)
    law = GraphWishart(Graph(adjacency), Wishart(read_number(nu, "nu", above=width - 1), root))
    if mean is not None or beta is not None:
        mean, beta = numbers(mean, "mean", (width,)), read_number(beta, "beta", above=0)
    links = Links(adjacency, labels(columns, "columns", width), bool(is_open))
    return GWishart.of(links, law, mean, beta, bool(estimates_scale))


def _mixture(log_weights: Any, components: list[Any]) -> MixedPrior:
    return MixedPrior(numbers(log_weights, "log_weights", (len(components),)), tuple(components))


def _named_law(name: str, arguments: dict[str, Any]) -> NamedLaw:
    choose(LAWS, name, "PyMC distribution")
    require(_NOT_ARGUMENTS.isdisjoint(arguments), f"pm.{name} has other arguments")
    as_arrays = {key: np.asarray(a) for key, a in arguments.items() if isinstance(a, float)}
    return NamedLaw(name, _without_nan(arguments | as_arrays))


def _optional(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0].replace("_", "-")
        raise ImportError(f"The saved prior needs {package}. Install it.") from error


def _is_preliz(value: Any) -> bool:
    kind = type(value)
    return kind.__module__.startswith("preliz.") and kind.__name__ in _PRELIZ_ALONE


def _preliz(name: str, arguments: dict[str, Any]) -> Any:
    choose(_PRELIZ_ALONE, name, "PreliZ distribution")
    return getattr(_optional("preliz"), name)(**_without_nan(arguments))


def _prior_behind(value: Any) -> Any:
    """A pymc-extras ``Prior``, given itself or its `Levels`; or else None."""
    prior = value.prior if isinstance(value, Levels) else value
    kind = getattr(sys.modules.get("pymc_extras.prior"), "Prior", None)
    return prior if type(prior) is kind else None


def _describe_levels(value: Any) -> dict[str, Any]:
    prior = _prior_behind(value)
    is_own = prior.transform in sys.modules["pymc_extras.prior"].CUSTOM_TRANSFORMS
    is_known = prior.distribution in _LEVELS and prior.transform in _TRANSFORMS and not is_own
    if not is_known or getattr(prior, "core_dims", None):
        raise UnsavableError(f"the prior {prior}", "Use a common distribution and transform")
    return {
        "name": prior.distribution,
        "arguments": dict(prior.parameters),
        "dims": prior.dims,
        "centered": prior.centered,
        "transform": prior.transform,
    }


def _levels(name: str, arguments: Any, dims: Any, centered: bool, transform: str | None) -> Any:
    choose(_LEVELS, name, "PyMC distribution")
    require(transform in _TRANSFORMS, f"{transform!r} is no known transform")
    options = {"dims": dims, "centered": centered, "transform": transform}
    return _optional("pymc_extras.prior").Prior(name, **options, **_without_nan(arguments))


def _normal_inverse_gamma(df: Any, root: Any, columns: Any) -> NormalInverseGamma:
    root = _cholesky(root, "root", len(root))
    quadratic = Quadratic(read_number(df, "df", above=0), root)
    return NormalInverseGamma.of(quadratic, labels(columns, "columns", len(root) - 1))


MODEL_FORMS = PLAIN_FORMS | {
    **DERIVED_FORMS,
    "NormalInverseGamma": Form(
        instance_of(NormalInverseGamma),
        lambda law: vars(law.quadratic) | {"columns": law.columns and list(law.columns)},
        _normal_inverse_gamma,
    ),
    "LindleyConjugate": Form(
        instance_of(LindleyConjugate),
        lambda law: dict(zip("abc", law.abc, strict=True)),
        LindleyConjugate,
    ),
    "census": Form(instance_of(Census), vars, Census),
    "von Mises-Fisher": Form(
        instance_of(type(stats.vonmises_fisher([1, 0]))),
        lambda law: {"mu": law.mu, "kappa": float(law.kappa)},
        lambda mu, kappa: VonMisesFisher(numbers(mu, "mu", (None,)), kappa),
    ),
    "posterior by quadrature": Form(
        instance_of(IntegratedLaw),
        lambda law: {"prior": law.start, "statistics": describe_statistics(law.belief.statistics)},
        lambda prior, statistics: Continued(prior, statistics, 0),
    ),
    "scipy": Form(_is_scipy, _describe_scipy, _scipy),
    "histogram": Form(
        lambda value: type(getattr(value, "dist", None)) is stats.rv_histogram,
        _describe_histogram,
        _histogram,
    ),
    "GaussianWishart": Form(
        instance_of(GaussianWishart), _describe_gaussian_wishart, _gaussian_wishart
    ),
    "GWishart": Form(instance_of(GWishart), _describe_g_wishart, _g_wishart),
    "jeffreys": Form(instance_of(Jeffreys), lambda prior: {"unknown": prior.unknown}, Jeffreys),
    "mixture": Form(
        instance_of(MixedPrior),
        lambda prior: {"log_weights": prior.log_weights, "components": list(prior.components)},
        _mixture,
    ),
    "sampled posterior": Form(
        instance_of(Continued),
        lambda law: {"prior": law.prior, "statistics": law.statistics, "seed": law.seed},
        Continued,
    ),
    "univariate": Form(
        lambda value: isinstance(getattr(value, "dist", None), adapter.Adapted),
        lambda adapted: {"law": adapted.dist.law},
        lambda law: adapter.adapt(law),
    ),
    "pymc": Form(
        instance_of(NamedLaw),
        lambda law: {"name": law.name, "arguments": law.arguments},
        _named_law,
    ),
    "lkj": Form(
        instance_of(Lkj),
        lambda lkj: {"eta": lkj.eta, "width": lkj.width, "sd": lkj.sd},
        lambda eta, width, sd: Lkj(
            read_number(eta, "eta", above=0), read_positive_integer(width, "width"), sd
        ),
    ),
    "preliz": Form(
        _is_preliz,
        lambda law: {"name": type(law).__name__, "arguments": _floats(law.params_dict)},
        _preliz,
    ),
    "pymc_extras.Prior": Form(
        lambda value: _prior_behind(value) is not None, _describe_levels, _levels
    ),
}
"""`priorly.priors`, a layer above, adds the form of ``robustify``."""
