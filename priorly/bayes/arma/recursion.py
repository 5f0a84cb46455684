"""The ARMA recursion on the logits of a series, for many values of the parameters at once.

A *point* holds a centred intercept, the coefficients of the standardised design, and the partial
autocorrelations of the AR and the MA part. The prior is simple there, and units play no part.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from priorly.arrays import Array, row_blocks
from priorly.distributions.unit_lindley import draw_residuals, log_kernel
from priorly.results import Draws

PRIOR_SD = 5.0
FREE = ("centred_intercept", "scaled_coef", "ar_partial", "ma_partial")
_BLOCK_VALUES = 2**15


def from_partials(partials: Any, count: int) -> list[Any]:
    """The coefficients of a stationary autoregression, by Durbin and Levinson's recursion.

    ``partials[k]`` may be an array or a PyTensor variable.
    """
    found: list[Any] = []
    for k in range(count):
        found = [
            *(a - partials[k] * b for a, b in zip(found, found[::-1], strict=True)),
            partials[k],
        ]
    return found


def coefficients(partials: Array) -> Array:
    """`from_partials` along the last axis of a table."""
    return np.reshape(from_partials(partials.T, partials.shape[1]), partials.shape[::-1]).T


@dataclass(frozen=True)
class Recursion:
    """``table`` has the logits less ``level``, and then the standardised design.

    Its first ``p`` rows serve only as the past of the rest, which are the *modelled* rows.
    """

    p: int
    q: int
    table: Array
    level: float
    centre: Array
    scale: Array

    @classmethod
    def of(cls, p: int, q: int, rows: Array, from_zeros: bool) -> Self:
        """``rows`` has the shares, and then the design."""
        design, level = rows[:, 1:], float(special.logit(rows[:, 0]).mean())
        scale = np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), 1)
        blank = cls(p, q, rows[:0], level, design.mean(axis=0), scale)
        # A share of one half has the logit zero.
        zeros = np.tile(np.eye(1, rows.shape[1]) / 2, (p * from_zeros, 1))
        return blank.followed_by(np.vstack([zeros, rows]))

    def followed_by(self, rows: Array) -> Self:
        """With later rows, in the same coordinates."""
        later = np.column_stack(
            [special.logit(rows[:, 0]) - self.level, self.standard(rows[:, 1:])]
        )
        return replace(self, table=np.vstack([self.table, later]))

    def standard(self, design: Array) -> Array:
        return (design - self.centre) / self.scale

    def __len__(self) -> int:
        return len(self.table) - self.p

    @property
    def size(self) -> int:
        """Of a point."""
        return self.table.shape[1] + self.p + self.q

    @property
    def is_partial(self) -> Array:
        return np.arange(self.size) >= self.table.shape[1]

    @cached_property
    def logits(self) -> Array:
        """Of the modelled rows."""
        return self.table[self.p :, 0] + self.level

    @cached_property
    def odds(self) -> Array:
        return np.exp(self.logits)

    def lagged(self, rows: slice) -> Array:
        """Of shape (modelled rows, p + 1 lags, columns)."""
        return self.table[np.arange(rows.start, rows.stop)[:, None] + np.arange(self.p, -1, -1)]

    def free(self, points: Array) -> Draws:
        width = self.table.shape[1]
        parts = points[:, 0], points[:, 1:width], *np.hsplit(points[:, width:], [self.p])
        return dict(zip(FREE, parts, strict=True))

    def parts(self, points: Array) -> tuple[Array, Array, Array, Array]:
        """The centred intercept, and the scaled, AR and MA coefficients."""
        intercept, coef, ar, ma = self.free(points).values()
        return intercept, coef, coefficients(ar), -coefficients(ma)

    def variables(self, points: Array) -> Draws:
        """The parameters in the data's own units, but for those with no entries."""
        centred, scaled, ar, ma = self.parts(points)
        coef = scaled / self.scale
        intercept = centred + (1 - ar.sum(axis=1)) * (self.level - coef @ self.centre)
        found = {"intercept": intercept, "coef": coef, "ar": ar, "ma": ma}
        return {name: values for name, values in found.items() if values.size}

    def residuals(self, points: Array) -> Iterator[tuple[slice, Array]]:
        """Successive modelled rows, and their logit y − logit μ, of shape (rows, points)."""
        intercept, coef, ar, ma = self.parts(points)
        ones, ma = np.ones((1, len(points))), np.ascontiguousarray(ma.T)
        weights = np.vstack([ones, -ar.T])[:, None] * np.vstack([ones, -coef.T])
        weights = np.vstack([weights.reshape(-1, len(points)), -intercept])
        recent = [np.zeros(len(points))] * self.q
        for rows in row_blocks(len(self), max(len(points), len(weights)), _BLOCK_VALUES):
            terms = self.lagged(rows).reshape(rows.stop - rows.start, -1)
            block = np.column_stack([terms, np.ones(len(terms))]) @ weights
            for row in block if self.q else ():
                for weight, earlier in zip(ma, recent, strict=True):
                    row -= weight * earlier
                recent = [row, *recent[:-1]]
            yield rows, block

    def log_prior(self, points: Array) -> Array:
        """Of each coordinate."""
        normal = -((points / PRIOR_SD) ** 2 + np.log(2 * np.pi * PRIOR_SD**2)) / 2
        return np.where(self.is_partial, np.where(np.abs(points) < 1, -np.log(2), -np.inf), normal)

    def draw_prior(self, rng: np.random.Generator, count: int) -> Array:
        shape = count, self.size
        return np.where(self.is_partial, rng.uniform(-1, 1, shape), rng.normal(0, PRIOR_SD, shape))

    def log_density(self, points: Array) -> Array:
        """Of the posterior, up to a constant."""
        total = self.log_prior(points).sum(axis=1)
        if (inside := np.isfinite(total)).any():
            with np.errstate(all="ignore"):
                blocks = self.residuals(points[inside])
                total[inside] += sum(log_kernel(r, self.odds[t, None]).sum(0) for t, r in blocks)
        return np.where(np.isnan(total), -np.inf, total)

    def simulate(self, points: Array, design: Array, rng: np.random.Generator) -> Array:
        """The logits of the rows that follow, of shape (points, rows of ``design``)."""
        intercept, coef, ar, ma = self.parts(points)
        shocks = np.zeros((self.q, len(points)))
        for _, block in self.residuals(points) if self.q else ():
            shocks = np.vstack([block[::-1][: self.q], shocks])[: self.q]
        last = self.table[::-1][: self.p]
        past, paths = last[:, :1] - last[:, 1:] @ coef.T, np.empty((len(design), len(points)))
        for path, row in zip(paths, self.standard(design), strict=True):
            expected = intercept + (ar.T * past).sum(axis=0) + (ma.T * shocks).sum(axis=0)
            logit_mu = self.level + coef @ row + expected
            shock = draw_residuals(special.expit(logit_mu), rng)
            path[:] = logit_mu + shock
            past = np.vstack([expected + shock, past])[: self.p]
            shocks = np.vstack([shock, shocks])[: self.q]
        return paths.T
