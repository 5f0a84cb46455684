"""The proper prior to show in an error about an improper one."""

from priorly.families.base import Family
from priorly.families.integrated import Integrated
from priorly.families.normal_graph import NormalGraph
from priorly.families.normal_mean import NormalMean
from priorly.families.normal_precision import NormalPrecision
from priorly.families.normal_wishart import NormalWishart
from priorly.families.poisson import Gamma
from priorly.families.regression import Regression
from priorly.families.uniform import Pareto
from priorly.families.unit_lindley import LindleyMean

_GAMMA = "stats.gamma(shape, scale=1 / rate)"
_EXAMPLES: dict[type, str] = {
    Gamma: _GAMMA,
    LindleyMean: "stats.beta(a, b)",
    NormalGraph: "bayes.GWishart(graph, scale=scale)",
    NormalMean: "stats.norm(mean, sd)",
    NormalPrecision: "stats.wishart(df, scale)",
    NormalWishart: "bayes.GaussianWishart(mean, beta, nu, w)",
    Pareto: "stats.pareto(shape, scale=minimum)",
    Regression: "bayes.NormalInverseGamma(mean, precision, shape, scale)",
}


def suggest_proper_prior(family: Family) -> str:
    """Return the call that replaces ``family`` by a proper prior of the same type."""
    example = next((text for kind, text in _EXAMPLES.items() if isinstance(family, kind)), "prior")
    if isinstance(family, Integrated):
        example = "{" + ", ".join(f'"{name}": {_GAMMA}' for name in family.likelihood.scalars) + "}"
    return f"model.with_prior({example})"
