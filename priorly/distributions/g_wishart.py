"""The prior for a Gaussian whose precision has a graph's zeros, as users state it."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from priorly.arrays import Array, Seed, brief, diagonal, outer, root_of_sum, square
from priorly.distributions.elliptical import draw_residuals, normal_log_density
from priorly.distributions.graph import Graph
from priorly.distributions.graph_wishart import GraphWishart
from priorly.distributions.labeled import attach_labels
from priorly.distributions.wishart import Wishart, precision_root_of
from priorly.inputs import Labels, read_generator, read_number, read_root, read_vector
from priorly.inputs.graphs import Links, by_label, positions_in, read_graph


class GWishart:
    """A precision K that is zero wherever a graph has no edge.

    The density is ∝ det(K)^((delta − 2) / 2) exp(−tr(K scale) / 2). Two columns with no edge are
    independent given the others. As a prior for `gaussian`, it takes the mean from the kernel; with
    no kernel the mean is unknown, under a flat prior.

    Parameters
    ----------
    graph : matrix, DataFrame or list of pairs
        A symmetric matrix of 0s and 1s, whose diagonal is ignored, or the edges, by column name or
        by position from 0. A model finds named columns in the data by their names.
    delta : float
        Above 0. Each row of data adds 1.
    scale : float, vector or matrix, optional
        Positive definite; the data's scatter adds to it. A vector is its diagonal. By default a
        model uses the variance of each column in its data, times max(delta − 2, 1), so its answers
        do not depend on units. Outside a model, the default is the identity.
    mean, beta : vector and float, optional
        Together, a proper prior for an unknown mean: Normal(mean, (beta K)⁻¹).
    columns : list, optional
        The name of every column, in order.

    Examples
    --------
    >>> path = GWishart([(0, 1), (1, 2), (2, 3)])
    >>> round(path.log_normalizer, 6), path.log_normalizer_error
    (7.834637, 0.0)
    >>> cycle = GWishart([(0, 1), (1, 2), (2, 3), (3, 0)])
    >>> round(cycle.log_normalizer, 1), cycle.log_normalizer_error < 0.01
    (9.3, True)
    >>> print(cycle.rvs(random_state=1)[0, 2])
    0.0
    """

    def __init__(
        self,
        graph: Any,
        delta: float = 3,
        scale: Any = None,
        *,
        mean: Any = None,
        beta: float | None = None,
        columns: Any = None,
    ) -> None:
        if (mean is None) != (beta is None):
            raise ValueError("mean and beta state a prior for the mean together. Pass both.")
        delta, links = read_number(delta, "delta", above=0), read_graph(graph, columns)
        self.estimates_scale = scale is None
        links, scale = _lined_up(links, 1.0 if scale is None else scale, "scale")
        links, mean = _lined_up(links, mean, "mean")
        width = len(links.adjacency)
        if np.ndim(scale) < 2:
            scale = np.diag(_each_column(scale, "scale", width))
        complete = Wishart(delta + width - 1, read_root(scale, "scale", width))
        self.links, self.law = links, GraphWishart(Graph(links.adjacency), complete)
        self._mean = None if mean is None else _each_column(mean, "mean", width)
        self._beta = None if beta is None else read_number(beta, "beta", above=0)
        attach_labels(self, links.labels)

    @classmethod
    def of(
        cls,
        links: Links,
        law: GraphWishart,
        mean: Array | None,
        beta: float | None,
        estimates_scale: bool = False,
    ) -> Self:
        """Build from parts that are already checked."""
        prior = cls.__new__(cls)
        prior.estimates_scale = estimates_scale
        prior.links, prior.law, prior._mean, prior._beta = links, law, mean, beta
        return prior

    def over(self, labels: Labels | None, width: int | None) -> Self | None:
        """This prior on a model's columns, or None while too little is known of them."""
        links = self.links
        if links.is_open and (width is None or (links.labels and not labels)):
            return None
        width = width or len(links.adjacency)
        places, root = links.places(labels, width), self.law.complete.scatter_root
        if np.array_equal(places, np.arange(width)):
            links = Links(links.adjacency, labels or links.labels)
            return self.of(links, self.law, self._mean, self._beta, self.estimates_scale)
        # An open graph has one scale and one mean for all columns.
        order = np.zeros(width, dtype=np.intp) if links.is_open else np.argsort(places)
        root = root[0, 0] * np.eye(width) if links.is_open else root_of_sum(root[order])
        links = links.over(labels, width)
        law = GraphWishart(Graph(links.adjacency), Wishart(self.delta + width - 1, root))
        mean = None if self._mean is None else self._mean[order]
        return self.of(links, law, mean, self._beta, self.estimates_scale)

    @property
    def graph(self) -> Array:
        """The adjacency matrix, in the order of `columns`."""
        return self.links.adjacency.copy()

    @property
    def columns(self) -> Labels | None:
        return self.links.labels

    @property
    def delta(self) -> float:
        return self.law.delta

    @property
    def scale(self) -> Array:
        return square(self.law.complete.scatter_root)

    @property
    def mean(self) -> Array | None:
        """The centre of the Gaussian's mean, if this law describes that too."""
        return None if self._mean is None else self._mean.copy()

    @property
    def beta(self) -> float | None:
        return self._beta

    @property
    def is_decomposable(self) -> bool:
        """Whether every cycle of four or more columns has a chord."""
        return self.law.graph.is_decomposable

    @property
    def log_normalizer(self) -> float:
        """The log of the integral over K: exact if the graph is decomposable, else Monte Carlo."""
        return self.law.log_normalizer()

    @property
    def log_normalizer_error(self) -> float:
        """The standard error of `log_normalizer`."""
        return self.law.log_normalizer_error()

    def logpdf(self, precision: Any, mean: Any = None) -> Any:
        """At ``precision`` (..., D, D), and jointly with ``mean`` (..., D) if that is given.

        It is −inf for a matrix that lacks the graph's zeros.
        """
        matrices, width = np.asarray(precision, dtype=float), self.law.graph.width
        if matrices.shape[-2:] != (width, width):
            raise ValueError(
                f"precision must have shape (..., {width}, {width}), not {matrices.shape}."
            )
        try:
            roots = precision_root_of(np.linalg.cholesky(matrices))
        except np.linalg.LinAlgError:
            raise ValueError("precision must be positive definite.") from None
        density = self.law.log_density(roots)
        if mean is not None:
            if self._beta is None or np.shape(mean)[-1:] != (width,):
                raise ValueError(f"mean needs {width} columns, and a law made with mean and beta.")
            gaps = np.asarray(mean, dtype=float) - self._mean
            density = density + normal_log_density(gaps, np.sqrt(self._beta) * roots)
        strays = np.abs(matrices - self.law.with_zeros(matrices))
        is_outside = (strays > 1e-8 * outer(np.sqrt(diagonal(matrices)))).any(axis=(-2, -1))
        return np.where(is_outside, -np.inf, density)[()]

    def pdf(self, precision: Any, mean: Any = None) -> Any:
        return np.exp(self.logpdf(precision, mean))

    def rvs(self, size: int | tuple[int, ...] | None = None, random_state: Seed = None) -> Any:
        """Precisions of shape ``(*size, D, D)``. With `beta`, the pair of means and precisions."""
        shape, rng = (
            () if size is None else tuple(np.atleast_1d(size)),
            read_generator(random_state),
        )
        if self._beta is None:
            return self.law.draw_precisions(rng, shape)
        means, roots = self.draw_factors(rng, shape)
        return means, self.law.with_zeros(square(roots.mT))

    def draw_factors(self, rng: np.random.Generator, size: tuple[int, ...]) -> tuple[Array, Array]:
        assert self._beta is not None
        roots = self.law.draw_roots(rng, size)
        return self._mean + draw_residuals(roots, size, rng) / np.sqrt(self._beta), roots

    def __getstate__(self) -> dict[str, Any]:
        # Without the draws that it has kept.
        return vars(self) | {"law": replace(self.law)}

    def __repr__(self) -> str:
        graph = f"<{self.law.graph.width} columns, {self.links.adjacency.sum() // 2} edges>"
        mean = "" if self._beta is None else f", mean={brief(self._mean)}, beta={self._beta:g}"
        scale = "" if self.estimates_scale else f", scale={brief(self.scale)}"
        return f"GWishart({graph}, delta={self.delta:g}{scale}{mean})"


def _lined_up(links: Links, value: Any, argument: str) -> tuple[Links, Any]:
    """``value`` in the order of the graph, which learns its columns from it if it must."""
    value, labels = by_label(value, argument)
    if not np.ndim(value):
        return links, value
    if links.is_open and links.labels and not labels:
        raise ValueError(
            f"graph names its columns in no order, so {argument} cannot be matched to them. "
            "Pass columns= in its order."
        )
    if links.is_open or (labels and not links.labels):
        return links.over(labels, len(value)), value
    if labels and links.labels and len(labels) == len(links.labels) == len(value):
        order = np.argsort(positions_in(links.labels, labels, argument))
        value = value[np.ix_(*[order] * value.ndim)]
    return links, value


def _each_column(value: Any, argument: str, width: int) -> Array:
    vector = read_vector(value, argument)
    if np.ndim(value) and len(vector) != width:
        raise ValueError(f"{argument} has {len(vector)} entries, but graph has {width} vertices.")
    return np.broadcast_to(vector, width).copy()
