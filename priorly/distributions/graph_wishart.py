"""The G-Wishart law of a precision matrix, on arrays."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from priorly import limits
from priorly.arrays import Array, invert_lower, log_determinant, root_of_sum, row_blocks, square
from priorly.distributions.drawn import DrawnMarginals, Empirical
from priorly.distributions.graph import Graph
from priorly.distributions.graph_parts import Part, Row
from priorly.distributions.marginals import Marginals, SymmetricMarginals
from priorly.distributions.wishart import Wishart

_KEPT_VALUES, _FEWEST_DRAWS, _MOST_DRAWS = 2**22, 2000, 20_000
_AVERAGED_DRAWS, _LEAST_EFFECTIVE_DRAWS = 4000, 100


@dataclass(frozen=True)
class GraphWishart:
    """Density ∝ |K|^((delta − 2) / 2) exp(−tr(K scale) / 2), where K has the graph's zeros.

    ``complete`` is the law with the same delta and scale on the complete graph. The covariance of
    any clique has the same law under both.
    """

    graph: Graph
    complete: Wishart

    @property
    def delta(self) -> float:
        return float(self.complete.column_df)

    @cached_property
    def parts(self) -> list[Part]:
        root = self.complete.scatter_root
        return [Part(self.graph, steps, self.delta, root) for steps in self._ordered.parts]

    @cached_property
    def _ordered(self) -> Graph:
        """Columns that others almost determine go late, as their fills would have wild weights."""
        if self.graph.is_decomposable:
            return self.graph
        root = self.complete.scatter_root
        inflations = np.linalg.norm(invert_lower(root), axis=0) * np.linalg.norm(root, axis=1)
        delays = 1 - 1 / (1 + np.round(np.log(inflations)))
        return replace(self.graph, delays=delays) if np.ptp(delays) else self.graph

    @property
    def rows(self) -> list[Row]:
        """In the order of elimination."""
        rows = {row.step.vertex: row for part in self.parts for row in part.rows}
        return [rows[step.vertex] for step in self._ordered.steps]

    def log_normalizer(self) -> float:
        return sum(part.log_normalizer[0] for part in self.parts)

    def log_normalizer_error(self) -> float:
        return math.hypot(*(part.log_normalizer[1] for part in self.parts))

    def log_density(self, precision_roots: Array) -> Array:
        """Of the entries on the diagonal, and of one for each edge."""
        trace = ((precision_roots @ self.complete.scatter_root) ** 2).sum(axis=(-2, -1))
        power = (self.delta - 2) * log_determinant(precision_roots)
        return (power - trace) / 2 - self.log_normalizer()

    def log_normalizer_change(self, weights: Array, residuals: Array, shrinkage: Any = 1) -> Array:
        """As a Wishart's. A part that is not decomposable averages over its draws."""
        change = np.zeros(len(residuals))
        for number, part in enumerate(self.parts):
            if not part.is_exact:
                change += self._averaged_change(number, weights, residuals, shrinkage)
                continue
            (row,) = part.rows
            # A clique, over the same clique without its vertex.
            for sign, size in ((1, len(row.cholesky)), (-1, len(row.cholesky) - 1)):
                if size:
                    law = Wishart(self.delta + size - 1, row.cholesky[:size, :size])
                    own = residuals[:, row.step.support[:size]]
                    change += sign * law.log_normalizer_change(weights, own, shrinkage)
        return change

    def draw_factors(self, rng: np.random.Generator, count: int) -> Array:
        """Matrices M with K = MᵀM, which are triangular only in the order of elimination."""
        limits.require_drawable(count, self.graph.width**2)
        factors = np.zeros((count, self.graph.width, self.graph.width))
        for part in self.parts:
            for step, values in zip(part.steps, part.draw(rng, count), strict=True):
                factors[:, step.vertex, step.support] = values.T
        return factors

    def draw_precisions(self, rng: np.random.Generator, size: tuple[int, ...]) -> Array:
        precisions = self.with_zeros(square(self.draw_factors(rng, math.prod(size)).mT))
        return precisions.reshape(*size, *precisions.shape[1:])

    def draw_roots(self, rng: np.random.Generator, size: tuple[int, ...]) -> Array:
        factors = self.draw_factors(rng, math.prod(size))
        roots = root_of_sum(factors[..., ::-1].mT).mT[..., ::-1, ::-1]
        return roots.reshape(*size, *roots.shape[1:])

    def with_zeros(self, precisions: Array) -> Array:
        """Exact ones, where rounding has left traces."""
        return np.where(self.graph.is_free, precisions, 0.0)

    @property
    def draw_count(self) -> int:
        """Behind the marginals that have no closed form."""
        return int(np.clip(_KEPT_VALUES // self.graph.width**2, _FEWEST_DRAWS, _MOST_DRAWS))

    @cached_property
    def factors(self) -> Array:
        """The draws that all those marginals share."""
        return self.draw_factors(np.random.default_rng(0), self.draw_count)

    def marginals(self, name: str) -> Marginals:
        """Exact for sds, structural zeros, and covariances on the graph. The rest are drawn."""
        exact: Any = self.complete.marginals(name)
        if name == "sd" or self.graph.is_complete:
            return exact
        width, below = self.graph.width, np.tril_indices(self.graph.width, -1)
        is_edge = self.graph.adjacency[below]
        if name == "covariance":
            df, correlations = exact.below.shapes
            on = replace(exact.below, shapes=(df, correlations[is_edge]))
            on = replace(on, scale=exact.below.scale[is_edge])
            off = _Entries(self, name, below[0][~is_edge], below[1][~is_edge])
            return replace(exact, below=_Either(is_edge, on, off))
        on = _Entries(self, name, below[0][is_edge], below[1][is_edge])
        zeros = DrawnMarginals(np.zeros((2, (~is_edge).sum())))
        own = _Entries(self, name, *np.diag_indices(width))
        return SymmetricMarginals(width, own, _Either(is_edge, on, zeros))

    @cached_property
    def mean(self) -> Array:
        """Of the precision: exact on a decomposable graph."""
        if not self.graph.is_decomposable:
            return self.matrices("precision").mean(axis=0)
        mean = np.zeros((self.graph.width,) * 2)
        for row in self.rows:
            squares = np.append(np.ones(len(row.step.neighbours)), row.df)
            mean[np.ix_(row.step.support, row.step.support)] += (
                row.inverse.T * squares @ row.inverse
            )
        return mean

    def matrices(self, name: str) -> Array:
        """The precision or the covariance of each of ``factors``."""
        if name not in self._kept:
            is_precision = name == "precision"
            self._kept[name] = (
                self.with_zeros(square(self.factors.mT))
                if is_precision
                else square(np.linalg.inv(self.factors))
            )
        return self._kept[name]

    @cached_property
    def _kept(self) -> dict[Any, Any]:
        return {}

    def _averaged_change(
        self, part: int, weights: Array, residuals: Array, shrinkage: Any
    ) -> Array:
        if part not in self._kept:
            self._kept[part] = self._terms_of(self.parts[part])
        left, right, terms = self._kept[part]
        change, spread = np.empty(len(residuals)), np.broadcast_to(shrinkage, len(residuals))
        for block in row_blocks(len(residuals), _AVERAGED_DRAWS, 2**17):
            products = residuals[block][:, left] * residuals[block][:, right] * spread[block, None]
            own = np.column_stack([products, np.ones(len(products))]) * weights[block, None]
            logs = own @ terms
            largest = logs.max(axis=1)
            logs -= largest[:, None]
            totals = np.exp(np.maximum(logs, -60, out=logs), out=logs).sum(axis=1)
            is_few = totals**2 < _LEAST_EFFECTIVE_DRAWS * np.einsum("ij,ij->i", logs, logs)
            found = largest + np.log(totals / _AVERAGED_DRAWS)
            change[block] = np.where(is_few & (weights[block] < 0), np.nan, found)
        return change

    def _terms_of(self, part: Part) -> tuple[Array, Array, Array]:
        """Pairs of columns, and each draw's log likelihood as a linear form in their products."""
        rows = part.draw(np.random.default_rng(part.seed), _AVERAGED_DRAWS)
        terms: dict[tuple[int, ...], Array] = {}
        for step, values in zip(part.steps, rows, strict=True):
            for i, j in np.argwhere(self.graph.is_free[np.ix_(step.support, step.support)]):
                pair = tuple(sorted(step.support[[i, j]]))
                terms[pair] = terms.get(pair, 0) - values[i] * values[j] / 2
        left, right = np.array(list(terms)).T
        return left, right, np.array([*terms.values(), sum(np.log(row[-1]) for row in rows)])


@dataclass(frozen=True)
class _Entries:
    """Some entries of the precision or the covariance, from draws made when they are needed."""

    law: GraphWishart
    name: str
    rows: Array
    columns: Array

    def describe(self, probabilities: Array) -> Array:
        draws = np.sort(self.law.matrices(self.name)[:, self.rows, self.columns].T)
        # Entries are in squared units, so their own squares can overflow. Powers of 2 are exact.
        scale = np.ldexp(1.0, np.frexp(np.abs(draws).max(axis=1))[1])
        mean, sd = draws.mean(axis=1), scale * (draws / scale[:, None]).std(axis=1, ddof=1)
        if self.name == "precision":
            mean = self.law.mean[self.rows, self.columns]
        elif self.law.delta <= 4:  # Draws have moments even where the law has none.
            mean, sd = mean * (1 if self.law.delta > 2 else np.nan), np.full_like(sd, np.inf)
        places = np.rint(probabilities * (draws.shape[1] - 1)).astype(int)
        return np.column_stack([mean, sd, draws[:, places]])

    def frozen(self, entry: int) -> Empirical:
        return Empirical(self.law.matrices(self.name)[:, self.rows[entry], self.columns[entry]])


@dataclass(frozen=True)
class _Either:
    """``first`` describes the scalars where ``is_first`` holds, and ``second`` the others."""

    is_first: Array
    first: Marginals
    second: Marginals

    def describe(self, probabilities: Array) -> Array:
        table = np.empty((len(self.is_first), 2 + len(probabilities)))
        for chosen, marginals in ((self.is_first, self.first), (~self.is_first, self.second)):
            if chosen.any():
                table[chosen] = marginals.describe(probabilities)
        return table

    def frozen(self, entry: int) -> Any:
        earlier = int((self.is_first[:entry] == self.is_first[entry]).sum())
        return (self.first if self.is_first[entry] else self.second).frozen(earlier)
