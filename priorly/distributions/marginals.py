"""The univariate laws of all the scalars in one variable, evaluated together."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import stats

from priorly.arrays import Array, row_blocks
from priorly.distributions.beta_quantiles import beta_quantiles
from priorly.threads import in_threads

_MANY = 4096


class Marginals(Protocol):
    """Scalars are numbered in C order."""

    def describe(self, probabilities: Array) -> Array:
        """One row for each scalar: its mean, its sd, then its quantiles."""

    def frozen(self, entry: int) -> Any:
        """The distribution of one scalar."""


@dataclass(frozen=True)
class ScipyMarginals:
    """One SciPy distribution with array arguments. Freezing each scalar would be far slower."""

    distribution: Any
    shapes: tuple[Any, ...] = ()
    loc: Any = 0.0
    scale: Any = 1.0

    def describe(self, probabilities: Array) -> Array:
        *shapes, loc, scale = self._arguments()
        if len(loc) < _MANY:
            return self._describe(probabilities, shapes, loc, scale)
        # Groups of counts repeat their shapes, and a quantile costs far more than a look-up.
        shapes, sources = _distinct(shapes, len(loc))

        def of_block(block: slice) -> Array:
            own = [shape[block] for shape in shapes]
            if self.distribution is not stats.beta:
                return self._describe(probabilities, own, 0.0, 1.0)
            quantiles = (beta_quantiles(probability, *own) for probability in probabilities)
            return np.column_stack([self._describe(np.empty(0), own, 0.0, 1.0), *quantiles])

        blocks = row_blocks(sources.max() + 1, 1, 2 * _MANY)
        table = np.concatenate(list(in_threads(of_block, blocks))).T.take(sources, axis=1) * scale
        table[0] += loc
        table[2:] += loc
        return table.T

    def _describe(self, probabilities: Array, shapes: list[Array], loc: Any, scale: Any) -> Array:
        # In standard units, since the square of an extreme scale overflows.
        mean, variance = self.distribution.stats(*shapes, moments="mv")
        quantiles = self.distribution.ppf(probabilities[:, None], *shapes, loc=loc, scale=scale)
        return np.column_stack([loc + scale * mean, scale * np.sqrt(variance), *quantiles])

    def frozen(self, entry: int) -> Any:
        *shapes, loc, scale = (float(argument[entry]) for argument in self._arguments())
        return self.distribution(*shapes, loc=loc, scale=scale)

    def _arguments(self) -> tuple[Array, ...]:
        arguments = np.broadcast_arrays(*self.shapes, self.loc, self.scale)
        return tuple(argument.reshape(-1) for argument in arguments)


def _distinct(columns: list[Array], count: int) -> tuple[list[Array], Array]:
    """The distinct rows of ``columns``, and the position among them of each row."""
    import pandas as pd

    sources = np.zeros(count, np.intp)
    for number, column in enumerate(columns):
        codes, values = pd.factorize(column, use_na_sentinel=False)
        sources = pd.factorize(sources * len(values) + codes)[0] if number else codes
    examples = np.empty(sources.max() + 1, np.intp)
    examples[sources] = np.arange(count)
    return [column[examples] for column in columns], sources


@dataclass(frozen=True)
class SymmetricMarginals:
    """A symmetric matrix: one law on its diagonal, and one for the entries below it, by row.

    ``describe`` also serves a stack of such matrices.
    """

    width: int
    diagonal: Marginals
    below: Marginals

    def describe(self, probabilities: Array) -> Array:
        width, length = self.width, 2 + len(probabilities)
        on = self.diagonal.describe(probabilities).reshape(-1, width, length)
        table = np.empty((len(on), width, width, length))
        table[:, *np.diag_indices(width)] = on
        if width > 1:
            rows, columns = np.tril_indices(width, -1)
            below = self.below.describe(probabilities).reshape(len(on), -1, length)
            table[:, rows, columns] = table[:, columns, rows] = below
        return table.reshape(-1, length)

    def frozen(self, entry: int) -> Any:
        column, row = sorted(divmod(entry, self.width))
        if row == column:
            return self.diagonal.frozen(row)
        return self.below.frozen(row * (row - 1) // 2 + column)
