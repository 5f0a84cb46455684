"""Rows with no order, such as categories and tallies: the tail holds all that is less probable.

Categories are listed exactly. Other rows are simulated, from a constant seed.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from priorly.anomaly.predictive.scorer import Limits, Scorer, share_out
from priorly.arrays import Array
from priorly.families.rows import Rows
from priorly.results import Draws

_SIMULATED_ROWS, _FEWEST_ROWS, _SIMULATED_VALUES = 40_000, 4000, 2**22
_ROWS_A_DRAW = 4
# Past so many of the rarest simulated rows, their slope says more than their ranks.
_LAST_RANK, _SLOPE_RANK = 20, 400
# Every total up to here is simulated. Larger ones lie between two of a geometric series.
_EXACT_TOTALS, _TOTALS_RATIO = 16, 1.5
_TIE_DIGITS = 8
_NODES = 1500


@dataclass(frozen=True)
class _Reference:
    """The law of the rarity, minus the log density, of rows of one size."""

    rarities: Array
    masses: Array
    surprises: Array
    slope: float
    mean: float

    @classmethod
    def of(cls, rarities: Array, chances: Array | None = None) -> Self:
        """Of simulated rows, or of all the possible ones with their ``chances``."""
        knots, places = np.unique(rarities, return_inverse=True)
        masses = np.bincount(places, chances) / (len(rarities) if chances is None else 1)
        tails, mean, slope = np.cumsum(masses[::-1])[::-1], float(knots @ masses), 1.0
        surprises = np.abs(np.log(np.minimum(tails, 1)))
        if chances is None:
            start, end = ((tails * len(rarities) >= r).sum() - 1 for r in (_SLOPE_RANK, _LAST_RANK))
            if end > start:
                slope = min(1, (surprises[end] - surprises[start]) / (knots[end] - knots[start]))
            knots, masses, surprises = (part[: end + 1] for part in (knots, masses, surprises))
        return cls(knots, masses, surprises, slope, mean)

    def surprise(self, rarities: Array, jitter: Array | None) -> Array:
        found = np.interp(rarities, self.rarities, self.surprises)
        found += self.slope * np.maximum(rarities - self.rarities[-1], 0)
        if jitter is not None:
            places = np.minimum(np.searchsorted(self.rarities, rarities), len(self.rarities) - 1)
            own = np.minimum(self.masses * np.exp(self.surprises), 1)[places]
            found -= np.log1p(-jitter * own * (self.rarities[places] == rarities))
        return found


@dataclass(frozen=True)
class ByDensity(Scorer):
    """A refit keeps the ``whole`` fit's references, which are slow to make and hardly differ."""

    whole: Any = field(default=None, repr=False)

    def refitted(self, **changes: Any) -> Self:
        return replace(self, whole=self, **changes)

    def untied_score(self, values: Array, jitter: Array) -> Array:
        # The references place a row only by the density of the fit that they were made from.
        scores = (self.whole or self)._score(self.layout.unpack(values), jitter)
        return np.maximum(scores, jitter / _SIMULATED_ROWS)

    def residuals(self, values: Array) -> Array:
        if self._is_listed:
            commonest = np.argsort(self._rarities(self._categories), kind="stable")[:_EXACT_TOTALS]
            return (values == commonest).astype(float)
        rows, (mean, _) = self.layout.unpack(values), self._moments
        sizes = rows.all_sizes
        inflation = 1 if self.overdispersed is None else self.overdispersed.compute_inflation(sizes)
        variances = np.maximum(sizes * inflation, 1)
        return (rows.values - sizes[:, None] * mean) / np.sqrt(variances)[:, None]

    def explain(self, values: Array, limit: float) -> Array | dict[str, Array]:
        if self._is_listed:
            chances = np.exp(-self._rarities(self.layout.unpack(values)))
            return {"category": values[:, 0].astype(int), "probability": chances}
        return share_out(self.score(values), np.square(self.residuals(values) / self._moments[1]))

    def limits_given(self, alpha: float, limit: float) -> Limits:
        """Each draw reweights the same few rows, by its likelihood over the predictive's."""
        rows = self._categories if self._is_listed else self._pool
        scores = self._score(rows)
        order, counts = np.argsort(-scores, kind="stable"), None
        if not self._is_listed:
            edges = np.unique(np.append(0, np.geomspace(1, len(rows), _NODES).round().astype(int)))
            order, counts = order[(edges[:-1] + edges[1:]) // 2], np.diff(edges)
        nodes, scores = rows[order], scores[order]
        log_shares = 0 if counts is None else self._rarities(nodes) - np.log(len(rows))

        def answer(parameters: Draws, rng: np.random.Generator) -> tuple[Array, Array]:
            masses = np.exp(self.family.likelihood.log_likelihood(parameters, nodes) + log_shares)
            if counts is not None:  # The simulation's own error belongs in the posterior.
                masses *= rng.standard_gamma(counts, masses.shape)
            tails = np.cumsum(masses, axis=1)
            ideal = scores[np.minimum((tails <= alpha).sum(axis=1), len(scores) - 1)]
            rate = masses[:, scores > limit].sum(axis=1)
            if counts is not None and scores[1] < scores[0]:
                ideal = ideal + np.log(np.maximum(tails[:, 0] / alpha, 1))
                if limit >= scores[0]:
                    rate = tails[:, 0] * np.exp(scores[0] - limit)
            return ideal, np.minimum(rate, 1)

        return answer

    def _score(self, rows: Rows, jitter: Array | None = None) -> Array:
        rarities, whole, scores = self._rarities(rows), self.whole or self, np.empty(len(rows))
        order = np.argsort(rows.all_sizes, kind="stable")
        sizes, starts = np.unique(rows.all_sizes[order], return_index=True)
        for size, chosen in zip(sizes, np.split(order, starts[1:]), strict=False):
            around = whole._references_around(size)
            mean, own = sum(share * one.mean for share, one in around), rarities[chosen]
            ties = None if jitter is None else jitter[chosen]
            scores[chosen] = sum(
                w * one.surprise(own + (one.mean - mean), ties) for w, one in around
            )
        return scores

    def _rarities(self, rows: Rows) -> Array:
        # Rounded, so that rows of equal probability tie.
        return -np.round(np.maximum(self._log_density(rows), -1e290), _TIE_DIGITS)

    def _references_around(self, size: float) -> list[tuple[float, _Reference]]:
        """One or two, each with its share."""
        commonest = self.usual.sizes[self.usual.shares.argmax()]
        if size <= _EXACT_TOTALS or size == commonest:
            return [(1.0, self._reference(size))]
        steps, share = divmod(np.log(size / _EXACT_TOTALS) / np.log(_TOTALS_RATIO), 1)
        low, high = np.round(_EXACT_TOTALS * _TOTALS_RATIO ** (steps + np.arange(2)))
        return [(1 - share, self._reference(low)), (share, self._reference(high))]

    def _reference(self, size: float) -> _Reference:
        if size not in self._references and self._is_listed:
            rarities = self._rarities(self._categories)
            self._references[size] = _Reference.of(rarities, special.softmax(-rarities))
        elif size not in self._references:
            rows = self._simulate(size, 1.0, np.random.default_rng([0, int(size)]))
            self._references[size] = _Reference.of(self._rarities(rows))
        return self._references[size]

    def _simulate(self, size: float, share: float, rng: np.random.Generator) -> Rows:
        count = np.clip(_SIMULATED_VALUES // self.layout.width, _FEWEST_ROWS, _SIMULATED_ROWS)
        if self.overdispersed is None or size <= self.overdispersed.cutoff:
            draws = self.family.draw(rng, (int(np.ceil(share * count / _ROWS_A_DRAW)),))
            sizes = np.full(_ROWS_A_DRAW, size)
        else:
            draws = {
                "p": self.overdispersed.draw_row_parameters(size, int(np.ceil(share * count)), rng)
            }
            sizes = np.full(1, size)
        values = self.family.likelihood.simulate(draws, sizes, rng)
        values = values.reshape(-1, *self.layout.value_shape).astype(float)
        return Rows(values, sizes=np.full(len(values), size) if self.layout.size_name else None)

    @cached_property
    def _references(self) -> dict[float, _Reference]:
        return {}

    @property
    def _pool(self) -> Rows:
        """Simulated rows, of the training rows' sizes."""
        rng, pairs = np.random.default_rng(1), zip(self.usual.sizes, self.usual.shares, strict=True)
        return Rows.join([self._simulate(size, share, rng) for size, share in pairs])

    @cached_property
    def _moments(self) -> tuple[Array, Array]:
        """Each column's mean and sd, in a row of size 1."""
        if self.overdispersed is not None and self.overdispersed.cutoff == -np.inf:
            shares = self.overdispersed.compute_mean()
            return shares, np.sqrt(shares)
        if self.layout.size_name == "trials":
            shares = self.family.marginals("p").describe(np.array([0.5]))[:, 0]
            return shares, np.sqrt(shares)
        values = self._pool.values
        return values.mean(axis=0), values.std(axis=0)

    @property
    def _is_listed(self) -> bool:
        return not self.layout.value_shape

    @property
    def _categories(self) -> Rows:
        return Rows(np.arange(float(self.family.likelihood.width)))
