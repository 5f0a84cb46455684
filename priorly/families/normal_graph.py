"""A Gaussian with a G-Wishart belief about its precision, and a known or unknown mean."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from priorly import limits
from priorly.arrays import Array, Seed, brief, diagonal, kept_digits
from priorly.distributions.elliptical import normal_log_density
from priorly.distributions.g_wishart import GWishart
from priorly.distributions.graph import Graph
from priorly.distributions.graph_wishart import GraphWishart
from priorly.distributions.marginals import Marginals
from priorly.families.base import Declare, Family, Symbols
from priorly.families.gaussian import Gaussian
from priorly.families.moments import Moments
from priorly.families.normal_precision import NormalPrecision, spread_conflict
from priorly.families.normal_wishart import NormalWishart, declare_mean, mean_constants
from priorly.families.rows import Rows
from priorly.inputs import Labels, read_generator
from priorly.inputs.graphs import Links
from priorly.results import Draws


@dataclass(frozen=True)
class NormalGraph(Family):
    """``complete`` is the same belief on the complete graph, whose update serves every graph.

    Its beta is 0 while the mean's prior is flat. While ``needs_scale`` is true, its scale is a
    placeholder that `fit_scale` replaces.
    """

    graph: Graph
    complete: NormalPrecision | NormalWishart
    likelihood: Gaussian
    labels: Labels | None = field(default=None, compare=False)
    needs_scale: bool = False
    is_vectorised: ClassVar[bool] = False

    @classmethod
    def of(cls, prior: GWishart, known_mean: Array | None) -> Self:
        graph, wishart = prior.law.graph, prior.law.complete
        likelihood = Gaussian(graph.width, known_mean if prior.mean is None else None)
        complete: NormalPrecision | NormalWishart
        if prior.mean is not None:
            complete = NormalWishart(prior.mean, prior.beta, wishart, likelihood)
        elif known_mean is not None:
            complete = NormalPrecision(wishart, likelihood)
        else:
            # At beta = 0 the mean's density is still ∝ |K|^½. One degree less makes it flat.
            lowered = replace(wishart, nu=wishart.nu - 1)
            complete = NormalWishart(np.zeros(graph.width), 0.0, lowered, likelihood)
        return cls(graph, complete, likelihood, prior.columns, prior.estimates_scale)

    def __getstate__(self) -> dict[str, Any]:
        # Without the draws that it has kept.
        return {name: value for name, value in vars(self).items() if name != "law"}

    @cached_property
    def law(self) -> GraphWishart:
        """Of the precision alone."""
        wishart = self.complete.wishart
        return GraphWishart(self.graph, replace(wishart, nu=wishart.nu + self.has_flat_mean))

    @property
    def has_flat_mean(self) -> bool:
        return bool(self._beta == 0)

    @property
    def source(self) -> str:
        return "a G-Wishart"

    @property
    def reference_draws(self) -> int | None:
        return None if self.graph.is_complete else self.law.draw_count

    def update(self, statistics: Moments) -> Self:
        prior = self.fit_scale(statistics)
        return replace(prior, complete=prior.complete.update(statistics))

    def fit_scale(self, statistics: Moments) -> Self:
        """Return this prior with its missing scale set from ``statistics``, which hold all rows.

        It is returned unchanged if it has a scale, or if some column has no variance.
        """
        if not (self.needs_scale and statistics.weight):
            return self
        variances = diagonal(statistics.scatter) / statistics.weight
        if self._beta is None:
            variances = variances + statistics.distance_from(self.centre) ** 2
        if not (variances > 0).all():
            return self
        # For delta >= 3, the prior mean of each variance equals the data's.
        root = np.diag(np.sqrt(max(self.law.delta - 2, 1) * variances))
        complete = replace(self.complete, wishart=replace(self.complete.wishart, scatter_root=root))
        return replace(self, complete=complete, needs_scale=False)

    def log_normalizer(self) -> float:
        of_mean = self.graph.width / 2 * np.log(2 * np.pi / self._beta) if self._beta else 0.0
        return self.law.log_normalizer() + of_mean

    def log_normalizer_error(self) -> float:
        return self.law.log_normalizer_error()

    def why_improper(self) -> str | None:
        if self.needs_scale:
            return (
                "GWishart with no scale= takes each column's variance from the data, and some "
                "column has none. Add rows that vary in every column, or pass scale="
            )
        if self.has_flat_mean or self.law.delta <= 0:
            return (
                "the mean has a flat prior, which takes up one row. Add rows, give the mean by "
                "kernel=, or give GWishart a mean and a beta"
            )
        return None

    def conflict(self, statistics: Moments) -> str | None:
        if self.needs_scale:
            prior = self.fit_scale(statistics)
            return None if prior.needs_scale else prior.conflict(statistics)
        if not self.has_flat_mean:
            return self.complete.conflict(statistics)
        if statistics.weight <= 1:
            return None
        squares = diagonal(statistics.scatter)
        return spread_conflict(self.law.complete, squares, statistics.weight - 1)

    def log_density(self, parameters: Draws) -> Draws:
        roots = parameters["precision_root"]
        terms = {"precision": self.law.log_density(roots)}
        if self._beta is None:
            return terms
        mean = np.zeros(roots.shape[:-2])
        if self._beta:
            mean = normal_log_density(parameters["mean"] - self.centre, np.sqrt(self._beta) * roots)
        return {"mean": mean} | terms

    def log_predictive(self, rows: Rows, powers: Array) -> Array:
        beta = self._beta
        shrinkage = 1.0 if beta is None else beta / kept_digits(beta + powers, beta)
        change = self.law.log_normalizer_change(powers, rows.values - self.centre, shrinkage)
        return change + self.graph.width / 2 * (np.log(shrinkage) - powers * np.log(2 * np.pi))

    def variables(self, parameters: Draws) -> Draws:
        variables = super().variables(parameters)
        return variables | {"precision": self.law.with_zeros(variables["precision"])}

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        if self._beta is None:
            return {"precision_root": self.law.draw_roots(rng, size)}
        means, roots = self.frozen().draw_factors(rng, size)
        return {"mean": means, "precision_root": roots}

    def marginals(self, name: str) -> Marginals:
        return (self.complete if name == "mean" else self.law).marginals(name)

    def is_shaped(self, name: str, entry: int) -> bool:
        """Whether the graph changes what data say of this scalar."""
        if name == "covariance":
            return not self.graph.is_free.flat[entry]
        return name == "precision" and not self.graph.is_complete

    def frozen(self) -> GWishart:
        mean, beta = (self.centre, float(self._beta)) if self._beta else (None, None)
        return GWishart.of(Links(self.graph.adjacency, self.labels), self.law, mean, beta)

    def predictive(self, size: float) -> Any:
        return self.complete.predictive(size) if self.graph.is_complete else NextRow(self)

    def constants(self, guide: Self) -> Draws:
        from priorly.symbolic.g_wishart import coordinates_of

        limits.require_sampleable(int(np.triu(self.graph.is_free).sum()))
        own: dict[str, Any] = {
            "delta": self.law.delta,
            "lent": float(self.has_flat_mean),
            "scatter_root": self.law.complete.scatter_root,
            "adjacency": self.graph.adjacency,
            "log_normalizer": self.law.log_normalizer(),
        }
        if isinstance(self.complete, NormalWishart) and isinstance(guide.complete, NormalWishart):
            own |= mean_constants(self.complete, guide.complete)
        return own | coordinates_of(guide.law)

    def declare(self, constants: Symbols, variable: Declare) -> Symbols:
        from priorly.symbolic.g_wishart import declare_graph_root

        root = declare_graph_root(constants, variable)
        mean = {} if self._beta is None else {"mean": declare_mean(constants, variable, root)}
        return mean | {"precision_root": root}

    @property
    def centre(self) -> Array:
        """Of the next row."""
        if isinstance(self.complete, NormalWishart):
            return self.complete.mean
        return self.likelihood.known["mean"]

    @property
    def _beta(self) -> Any:
        return self.complete.beta if isinstance(self.complete, NormalWishart) else None


class NextRow:
    """The predictive under a graph. Each column, and each clique, is a Student t."""

    def __init__(self, family: NormalGraph) -> None:
        self._family, self.on_cliques = family, family.complete.predictive(1)
        self.dim, self.mean = family.graph.width, self.on_cliques.mean

    def interval(self, confidence: float) -> tuple[Array, Array]:
        """The bounds of each column."""
        return self.on_cliques.interval(confidence)

    def logpdf(self, x: Any) -> Any:
        points = np.asarray(x, dtype=float)
        if points.shape[-1:] != (self.dim,):
            raise ValueError(f"x must have {self.dim} columns, not shape {points.shape}.")
        rows = Rows(points.reshape(-1, self.dim))
        logs = self._family.log_predictive(rows, np.ones(len(rows)))
        return np.squeeze(logs.reshape(points.shape[:-1]))[()]

    def pdf(self, x: Any) -> Any:
        return np.exp(self.logpdf(x))

    def rvs(self, size: Any = 1, random_state: Seed = None) -> Array:
        """Rows, each under a draw of its own."""
        shape, rng = tuple(np.atleast_1d(size)), read_generator(random_state)
        parameters = self._family.draw(rng, (int(np.prod(shape)),))
        rows = self._family.likelihood.simulate(parameters, np.ones(1), rng)
        return np.squeeze(rows.reshape(*shape, self.dim))

    def __repr__(self) -> str:
        return f"<predictive under a graph, centred on {brief(self._family.centre)}>"
