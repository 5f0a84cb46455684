"""The law of the rows of a G-Wishart's factor, for one independent part of its graph.

With L the Cholesky factor of the scale on a row's support, ψ = row @ L is χ at the vertex and
standard normal at its neighbours. Its entries at the fills are not free, and weigh the draw by
exp(−|ψ|² / 2). This is Atay-Kayis and Massam's decomposition, taken a row at a time.
"""

import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from priorly.arrays import Array, diagonal, invert_lower, root_of_sum, square
from priorly.distributions.clique_gibbs import CliqueGibbs
from priorly.distributions.completion import completed
from priorly.distributions.graph import Graph, Step

_RUNS, _FIRST_PARTICLES = 32, 1024
_WANTED_ERROR, _LARGEST_ERROR = 0.004, 0.3
_PARTICLE_VALUES = 2**26
_TRIALS, _LEAST_ACCEPTED, _PROPOSED_VALUES = 2000, 0.004, 2**21


@dataclass(frozen=True)
class Row:
    """``cholesky`` is L, and ``df`` that of the χ."""

    step: Step
    df: float
    cholesky: Array

    @cached_property
    def inverse(self) -> Array:
        return invert_lower(self.cholesky)

    def log_constant(self) -> float:
        """The row's integral, if it had no weight."""
        logs, free = np.log(diagonal(self.cholesky)), len(self.step.neighbours)
        of_chi = self.df * (np.log(2) / 2 - logs[-1]) + special.gammaln(self.df / 2)
        return float(of_chi + free / 2 * np.log(2 * np.pi) - logs[:free].sum())

    def propose(self, rng: np.random.Generator, products: Array) -> tuple[Array, Array]:
        """Rows along the last axis, and their log weights.

        ``products`` is what earlier rows have added to K at the fills, which this one cancels.
        """
        count, fills, lower = products.shape[1], self.step.at_fills, self.cholesky
        white = np.empty((len(lower), count))
        white[: fills.start] = rng.standard_normal((fills.start, count))
        # With df near zero a draw can underflow, and a factor must stay invertible.
        white[-1] = np.sqrt(np.maximum(rng.chisquare(self.df, count), 1e-150))
        own = white[-1] / lower[-1, -1]
        white[fills] = lower[-1, fills, None] * own - lower[fills, fills].T @ (products / own)
        log_weights = -np.einsum("ij,ij->j", white[fills], white[fills]) / 2
        return self.inverse.T @ white, np.where(np.isnan(log_weights), -np.inf, log_weights)


@dataclass(frozen=True)
class Part:
    """The rows of ``steps``. ``scale_root`` is a square root of the whole graph's scale."""

    graph: Graph
    steps: list[Step]
    delta: float
    scale_root: Array

    @property
    def is_exact(self) -> bool:
        return len(self.steps) == 1

    @cached_property
    def rows(self) -> list[Row]:
        place = np.zeros(self.graph.width, dtype=np.intp)
        place[self._vertices] = np.arange(len(self._vertices))
        return [
            Row(s, self.delta + len(s.neighbours), root_of_sum(self._root[place[s.support]]))
            for s in self.steps
        ]

    @cached_property
    def log_normalizer(self) -> tuple[float, float]:
        """With its standard error. Resampling between rows keeps a large graph's small."""
        constant = sum(row.log_constant() for row in self.rows)
        if self.is_exact:
            return constant, 0.0
        rng = np.random.default_rng(self.seed)
        value, error = self._log_mean_weight(rng, _FIRST_PARTICLES)
        most = _PARTICLE_VALUES // (_RUNS * self._size)
        particles = int(min(_FIRST_PARTICLES * (error / _WANTED_ERROR) ** 2, most, 2**15))
        if particles > 2 * _FIRST_PARTICLES:
            value, error = self._log_mean_weight(rng, particles)
        if not error < _LARGEST_ERROR:
            raise ValueError(
                f"The normalizer cannot be estimated on a part of the graph with "
                f"{len(self._vertices)} columns: it has too many cycles without chords, or almost "
                "collinear columns. Drop such columns, or add edges until it is decomposable."
            )
        return constant + value, error

    @cached_property
    def seed(self) -> int:
        """Differs between laws, so that their errors do, but not with units or rounding."""
        correlations = square(self._root / np.linalg.norm(self._root, axis=1, keepdims=True))
        facts = f"{self.delta:.3f} {np.abs(correlations).sum():.3f} {self._vertices.tolist()}"
        return zlib.crc32(facts.encode() + self._own_graph.adjacency.tobytes())

    def draw(self, rng: np.random.Generator, count: int) -> list[Array]:
        """Each row, of shape (support, count)."""
        if self.is_exact:
            return self._propose(rng, count)[0]
        if self.acceptance < _LEAST_ACCEPTED:
            upper = np.linalg.cholesky(self._gibbs.draw(rng, count)).mT / self._units
            place = dict(zip(self._vertices, range(len(self._vertices)), strict=True))
            return [upper[:, i, [place[v] for v in s.support]].T for i, s in enumerate(self.steps)]
        kept: list[list[Array]] = []
        lacking = count
        while lacking > 0 or not kept:
            size = int(min(1.2 * lacking / self.acceptance, _PROPOSED_VALUES // self._size)) + 16
            rows, log_weights = self._propose(rng, size)
            accepted = np.flatnonzero(rng.standard_exponential(size) > -log_weights)[:lacking]
            kept.append([row[:, accepted] for row in rows])
            lacking -= len(accepted)
        return [np.concatenate(pieces, axis=1) for pieces in zip(*kept, strict=True)]

    @cached_property
    def acceptance(self) -> float:
        """The share of proposals that rejection keeps."""
        return float(np.exp(self._propose(np.random.default_rng(0), _TRIALS)[1]).mean())

    def _propose(self, rng: np.random.Generator, count: int) -> tuple[list[Array], Array]:
        products = np.zeros((self._fill_count, count))
        rows, logs = zip(*(self._advance(i, rng, products) for i in self._turns), strict=True)
        return list(rows), np.sum(logs, axis=0)

    def _advance(self, turn: int, rng: np.random.Generator, products: Array) -> tuple[Array, Array]:
        """Propose one row, and add what it gives the later fills to ``products``."""
        own, later, left, right = self._slots[turn]
        with np.errstate(over="ignore", invalid="ignore"):
            values, log_weights = self.rows[turn].propose(rng, products[own])
            for slot, one, other in zip(later, left, right, strict=True):
                products[slot] += values[one] * values[other]
        return values, log_weights

    def _log_mean_weight(self, rng: np.random.Generator, particles: int) -> tuple[float, float]:
        """Independent runs each give an unbiased mean weight, and their spread gives the error."""
        together = int(np.clip(2**12 // particles, 1, _RUNS))
        logs = np.concatenate(
            [self._run(rng, together, particles) for _ in range(0, _RUNS, together)]
        )
        if not np.isfinite(logs).any():
            return -np.inf, 1.0
        means = np.exp(logs - logs.max())
        error = means.std(ddof=1) / means.mean() / np.sqrt(len(means))
        return float(logs.max() + np.log(means.mean())), float(error)

    def _run(self, rng: np.random.Generator, runs: int, particles: int) -> Array:
        products = np.zeros((self._fill_count, runs * particles))
        weights, logs = np.ones((runs, particles)), np.zeros(runs)
        for turn, step in enumerate(self.steps):
            added = self._advance(turn, rng, products)[1].reshape(runs, particles)
            if not len(step.fills):
                continue
            largest = np.maximum(added.max(axis=1), -1e300)
            weights *= np.exp(added - largest[:, None])
            weights += 1e-300
            logs += largest + np.log(means := weights.mean(axis=1))
            weights /= means[:, None]
            for run in np.flatnonzero((weights**2).mean(axis=1) > 1.5):
                marks = np.arange(particles) + rng.random()
                chosen = np.minimum(weights[run].cumsum().searchsorted(marks), particles - 1)
                live, own = self._live[turn], slice(run * particles, (run + 1) * particles)
                products[live, own] = products[live, own].take(chosen, axis=1)
                weights[run] = 1
        return logs

    @cached_property
    def _slots(self) -> list[tuple[Array, Array, Array, Array]]:
        """For each row: the numbers of its own fills, and of those between two of its columns."""
        numbers: dict[frozenset[int], int] = {}
        slots = []
        for step in self.steps:
            for other in step.fills:
                numbers[frozenset((step.vertex, other))] = len(numbers)
        for step in self.steps:
            others = step.support[:-1]
            left, right = np.nonzero(np.triu(~self.graph.is_free[np.ix_(others, others)]))
            own = [numbers[frozenset((step.vertex, other))] for other in step.fills]
            later = [numbers[frozenset(p)] for p in zip(others[left], others[right], strict=True)]
            slots.append((np.array(own, dtype=np.intp), np.array(later, np.intp), left, right))
        return slots

    @cached_property
    def _live(self) -> list[Array]:
        """After each row, the fills that have been added to and not yet cancelled."""
        is_live, live = np.zeros(self._fill_count, dtype=bool), []
        for own, later, _, _ in self._slots:
            is_live[own], is_live[later] = False, True
            live.append(np.flatnonzero(is_live))
        return live

    @property
    def _turns(self) -> range:
        return range(len(self.steps))

    @property
    def _fill_count(self) -> int:
        return sum(len(step.fills) for step in self.steps)

    @cached_property
    def _size(self) -> int:
        return sum(len(step.support) for step in self.steps)

    @cached_property
    def _vertices(self) -> Array:
        """Its own in order, and then the clique that separates it from the rest of the graph."""
        own = [step.vertex for step in self.steps]
        return np.concatenate([own, self.steps[-1].support[:-1]])

    @cached_property
    def _own_graph(self) -> Graph:
        return Graph(self.graph.adjacency[np.ix_(self._vertices, self._vertices)])

    @cached_property
    def _units(self) -> Array:
        return np.linalg.norm(self.scale_root[self._vertices], axis=1)

    @cached_property
    def _root(self) -> Array:
        """Of the scale on these vertices.

        The law is the same whatever the scale holds off the graph. Completing it there centres the
        proposals on the mode, so their weights do not worsen as rows come.
        """
        root = self.scale_root[self._vertices]
        if self.is_exact:
            return root
        units = self._units[:, None]
        try:
            scale = completed(square(root / units), self._own_graph, 1e-4 / self.delta)
            return units * np.linalg.cholesky(scale)
        except np.linalg.LinAlgError:
            raise ValueError(
                "Some columns on a cycle of the graph are collinear, to within rounding. Drop one, "
                "check the kernel's mean, or add edges until the graph is decomposable."
            ) from None

    @cached_property
    def _gibbs(self) -> CliqueGibbs:
        root = self._root / self._units[:, None]
        start = self.delta * square(invert_lower(root).T) * self._own_graph.is_free
        if np.linalg.eigvalsh(start)[0] <= 0:
            start = self.delta * np.eye(len(root))
        return CliqueGibbs(self._own_graph, self.delta, root, start)
