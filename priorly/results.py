"""Put labels on arrays: ArviZ data, and tables with ArviZ's row and column names."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from priorly.arrays import Array
from priorly.inputs import listing, read_probability

if TYPE_CHECKING:
    import pandas as pd

type Draws = dict[str, Array]
"""Arrays by variable name. The leading axes index the draws."""

OBSERVED = "y"
"""The name of the rows, in PyMC models and in ArviZ groups."""

_DEFAULT_CI_PROB = 0.89
"""ArviZ's default interval."""

_MANY_LABELS = 5000


@dataclass(frozen=True)
class Axes:
    """The dimensions of each variable, and the labels along each dimension."""

    dims: Mapping[str, tuple[str, ...]]
    coords: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(len(self.coords[dim]) for dim in self.dims[name])

    def entries(self, name: str) -> list[str]:
        """One label for each scalar in a variable, such as ``covariance[a, b]``, in C order."""
        if not self.dims[name]:
            return [name]
        first, ends = self.coords[self.dims[name][0]], self._ends(name)
        return [f"{name}[{label!s}{end}" for label in first for end in ends]

    def index(self, names: Iterable[str]) -> "pd.Index":
        """The ``entries`` of several variables. Those of many groups are joined outside Python."""
        import pandas as pd

        parts = [self._index(name) for name in names]
        return pd.Index(parts[0]).append(list(map(pd.Index, parts[1:])))

    def _index(self, name: str) -> Any:
        first = self.coords[self.dims[name][0]] if self.dims[name] else ()
        if len(first) < _MANY_LABELS or set(map(type, first)) not in ({str}, {int}):
            return self.entries(name)
        import pyarrow as pa
        from pyarrow import compute

        text = pa.large_string()
        try:
            labels = pa.array(first, text if isinstance(first[0], str) else pa.int64()).cast(text)
        except OverflowError, UnicodeError:
            return self.entries(name)
        ends = pa.array(self._ends(name), text)
        rows, columns = np.indices((len(labels), len(ends))).reshape(2, -1)
        cells = (labels, ends[0]) if len(ends) == 1 else (labels.take(rows), ends.take(columns))
        start, between = pa.scalar(f"{name}[", text), pa.scalar("", text)
        return compute.binary_join_element_wise(start, *cells, between).to_pandas()

    def _ends(self, name: str) -> list[str]:
        """What follows the first label in each entry."""
        cells = product(*(self.coords[dim] for dim in self.dims[name][1:]))
        return ["".join(f", {label!s}" for label in cell) + "]" for cell in cells]

    def locate(self, name: str, index: Any) -> int:
        """The C-order position of one scalar. One label for a matrix means its diagonal."""
        dims, shape = self.dims[name], self.shape(name)
        if not dims:
            if index not in (0, None, ()):
                raise ValueError(f"{name} is a single number, so it takes no index {index!r}.")
            return 0
        is_pair = isinstance(index, tuple | list) and index not in self.coords[dims[0]]
        parts = tuple(index) if is_pair else (index,) * len(dims)
        if len(parts) != len(dims):
            raise ValueError(f"index for {name} needs {len(dims)} part(s), not {len(parts)}.")
        positions = [self._position(dim, part) for dim, part in zip(dims, parts, strict=True)]
        return int(np.ravel_multi_index(positions, shape))

    def _position(self, dim: str, label: Any) -> int:
        labels = list(self.coords[dim])
        if label in labels:
            return labels.index(label)
        if isinstance(label, Integral) and -len(labels) <= int(label) < len(labels):
            return int(label) % len(labels)
        raise ValueError(
            f"index {label!r} is not a {dim.removesuffix('_bis')} of this model. "
            f"Choose from {listing(labels)}, or give a position below {len(labels)}."
        )

    def select(self, var_names: str | Iterable[str] | None) -> list[str]:
        if var_names is None:
            return list(self.dims)
        names = [var_names] if isinstance(var_names, str) else list(var_names)
        if not names or any(name not in self.dims for name in names):
            raise ValueError(
                f"{var_names!r} does not name parameters of this model. "
                f"Choose from {listing(self.dims)}."
            )
        return names


def flatten(draws: Draws) -> Draws:
    """(chain, draw, ...) arrays with one leading axis."""
    return {name: values.reshape(-1, *values.shape[2:]) for name, values in draws.items()}


def unflatten(draws: Draws, size: tuple[int, ...]) -> Draws:
    return {name: values.reshape(*size, *values.shape[1:]) for name, values in draws.items()}


def read_ci_prob(ci_prob: float | None = None) -> float:
    """The probability of a credible interval. None takes ArviZ's ``stats.ci_prob`` setting."""
    if ci_prob is None:
        # The import takes 0.3 s, and a program that sets rcParams has made it already.
        arviz_base = sys.modules.get("arviz_base")
        ci_prob = _DEFAULT_CI_PROB if arviz_base is None else arviz_base.rcParams["stats.ci_prob"]
    return read_probability(ci_prob, "ci_prob")


def interval_tails(ci_prob: float | None = None) -> Array:
    """The two probabilities that bound an equal-tailed interval."""
    outside = (1 - read_ci_prob(ci_prob)) / 2
    return np.array([outside, 1 - outside])


def describe_draws(draws: Array, tails: Array) -> Array:
    """Mean, sd and quantiles of (chain, draw, ...) draws: one row for each scalar."""
    flat = draws.reshape(draws.shape[0] * draws.shape[1], -1)
    quantiles = np.quantile(flat, tails, axis=0)
    return np.column_stack([flat.mean(axis=0), flat.std(axis=0, ddof=1), *quantiles])


def summary_table(
    described: Mapping[str, Array], axes: Axes, ci_prob: float | None
) -> "pd.DataFrame":
    """Label rows of mean, sd, lower bound and upper bound."""
    import pandas as pd

    interval = f"eti{100 * read_ci_prob(ci_prob):.10g}"
    return pd.DataFrame(
        np.concatenate(list(described.values())),
        index=axes.index(described),
        columns=["mean", "sd", f"{interval}_lb", f"{interval}_ub"],
        copy=False,
    )


def inference_data(groups: Mapping[str, Draws], axes: Axes) -> Any:
    """The DataTree that ArviZ reads."""
    import xarray as xr

    coords = {dim: coordinate(labels) for dim, labels in axes.coords.items()}
    return xr.DataTree.from_dict(
        {group: _dataset(group, variables, axes, coords) for group, variables in groups.items()}
    )


def _dataset(group: str, variables: Draws, axes: Axes, coords: Mapping[str, Array]) -> Any:
    import arviz_base

    sample_dims = [] if group in ("observed_data", "constant_data") else ["chain", "draw"]
    # A log density has the leading dimensions of its variable: it is summed over the rest.
    dims: dict[Any, Any] = {
        name: list(axes.dims.get(name, ())[: values.ndim - len(sample_dims)])
        for name, values in variables.items()
    }
    return arviz_base.dict_to_dataset(
        variables,
        dims=dims,
        coords=dict(coords),
        sample_dims=sample_dims,
        attrs={"inference_library": "priorly"},
        check_conventions=False,
    )


def coordinate(labels: Sequence[Any]) -> Array:
    """Numbers and dates as they are, and anything else as text, which netCDF can store."""
    import pandas as pd

    values = np.asarray(pd.Index(labels, tupleize_cols=False))
    return values if values.dtype.kind in "iufM" else np.array([str(label) for label in labels])
