"""Univariate predictive distributions that also accept rows in their model's table format."""

from typing import Any

import numpy as np
from scipy import stats

from priorly.arrays import brief
from priorly.inputs import unpack
from priorly.inputs.column_names import get_column_name

_FrozenDiscrete: Any = type(stats.poisson(1))
_FrozenContinuous: Any = type(stats.norm())


class SuccessCount(_FrozenDiscrete):
    """The distribution of the successes in ``n`` trials.

    ``pmf``, ``cdf``, ``sf`` and their logs take counts of successes. A table with two columns is
    always read as [successes, failures] rows.
    """

    def __init__(self, frozen: Any, n: int, **attributes: Any) -> None:
        self.__dict__.update(vars(frozen), a=0, b=n, n=n, **attributes)

    def __repr__(self) -> str:
        moments = f"mean {brief(self.mean())} and sd {brief(self.std())}"
        return f"<successes in {self.n:,} trial{'s' * (self.n != 1)}, with {moments}>"

    def logpmf(self, x: Any) -> Any:
        self._refuse_ambiguous_vector(x)
        return super().logpmf(self._read_successes(x))

    def pmf(self, x: Any) -> Any:
        return np.exp(self.logpmf(x))

    def cdf(self, x: Any) -> Any:
        return super().cdf(self._read_successes(x))

    def logcdf(self, x: Any) -> Any:
        return super().logcdf(self._read_successes(x))

    def sf(self, x: Any) -> Any:
        return super().sf(self._read_successes(x))

    def logsf(self, x: Any) -> Any:
        return super().logsf(self._read_successes(x))

    def _read_successes(self, x: Any) -> Any:
        counts = np.asarray(x, dtype=float)
        if counts.ndim < 2 or counts.shape[-1] != 2:
            return counts
        if (counts.sum(axis=-1) != self.n).any():
            raise ValueError(
                "x has two columns, which mean [successes, failures], but a row does not sum to "
                f"trials={self.n}. Call predictive_for(trials=...) with that sum. If every cell is "
                "a count of successes, pass np.ravel(x)."
            )
        return counts[..., 0]

    def _refuse_ambiguous_vector(self, x: Any) -> None:
        if np.shape(x) != (2,) or (counts := np.asarray(x, dtype=float)).sum() != self.n:
            return
        if not _is_column(x):
            first, second = (f"{count:.16g}" for count in counts)
            raise ValueError(
                f"x=[{first}, {second}] is ambiguous for trials={self.n}. For one row of "
                f"[successes, failures], call pmf({first}) or pmf([[{first}, {second}]]). For two "
                f"counts of successes, call pmf([[{first}], [{second}]]).ravel()."
            )


def _is_column(vector: Any) -> bool:
    """Whether the container or the dtype shows that each element is an observation."""
    contents = unpack(vector, "x")
    if not contents.is_series:
        return bool(contents.cells.dtype == bool)
    # A row of a DataFrame has the column names as its index, and its row label as its name.
    has_text_index = contents.index is not None and contents.index.inferred_type == "string"
    is_row = has_text_index and get_column_name(contents) is None
    return contents.frequencies is None and not is_row


class OneColumn(_FrozenContinuous):
    """The distribution of a Gaussian model's only column.

    ``pdf`` and ``logpdf`` give one value for each row of a table with one column.
    """

    dim = 1

    def __init__(self, frozen: Any, **attributes: Any) -> None:
        self.__dict__.update(vars(frozen), **attributes)

    def __repr__(self) -> str:
        low, median, high = map(brief, self.ppf([0.25, 0.5, 0.75]))
        return f"<{self.dist.name} distribution with median {median} and quartiles {low}, {high}>"

    def logpdf(self, x: Any) -> Any:
        points = np.asarray(x, dtype=float)
        is_table = points.ndim > 1 and points.shape[-1] == 1
        return super().logpdf(points[..., 0] if is_table else points)

    def pdf(self, x: Any) -> Any:
        return np.exp(self.logpdf(x))


class OnePerRow(_FrozenContinuous):
    """A distribution with one entry for each row of a design."""

    def __init__(self, frozen: Any) -> None:
        self.__dict__.update(vars(frozen))

    def expect(self, *arguments: Any, **options: Any) -> Any:
        """Return the expectation for each row. SciPy's own requires scalar parameters."""
        entries = np.broadcast(*self.args)
        each = [self.dist(*entry).expect(*arguments, **options) for entry in entries]
        return np.reshape(each, entries.shape)
