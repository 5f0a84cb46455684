"""Give a frozen distribution the names of its columns, so its methods read arguments by name.

The methods are replaced on the instance, so the distribution keeps its SciPy type.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from priorly.arrays import Array
from priorly.distributions.drawn import Empirical
from priorly.distributions.mixtures import FrozenMixture
from priorly.inputs import Table, listing, unpack
from priorly.inputs.column_names import require_column_name
from priorly.inputs.containers import get_row_index
from priorly.inputs.graphs import (
    AxisLabels,
    are_positions,
    is_position_permutation,
    read_labeled,
)
from priorly.inputs.indexes import require_equal_index
from priorly.inputs.tables import conformed, require_one_for_each_row

type Align = Callable[[Any, str], Any]
"""Takes an argument's value and its name, and returns the value in positional form."""

_METHODS = ("logpdf", "pdf", "logpmf", "pmf", "cdf", "logcdf", "sf", "logsf")
_VECTOR_ARGUMENTS = ("x", "k", "lower_limit", "mean", "coef")
_FrozenDirichlet: Any = type(stats.dirichlet([1, 1]))
MATRIX_DISTRIBUTIONS: Any = (type(stats.wishart(1, 1)), type(stats.invwishart(1, 1)))


def attach_labels[D](distribution: D, labels: AxisLabels | None) -> D:
    """Set ``labels`` on ``distribution``, in place. One column needs no names to be aligned."""
    if labels is None or len(labels) < 2:
        return distribution
    vars(distribution)["labels"] = labels
    if isinstance(distribution, FrozenMixture):
        for component in distribution.components:
            attach_labels(component, labels)
        return distribution
    draw_ndim = distribution.draws.ndim - 1 if isinstance(distribution, Empirical) else None
    align: Any = _align_vectors
    if isinstance(distribution, _FrozenDirichlet):
        align = _align_probabilities
    elif isinstance(distribution, MATRIX_DISTRIBUTIONS) or draw_ndim == 2:
        align = align_matrix
    if draw_ndim != 0 and not isinstance(distribution, stats.distributions.rv_frozen):
        align_arguments(distribution, partial(align, labels), partial(align_matrix, labels))
    return distribution


def align_arguments[D](distribution: D, align: Align, align_precision: Align | None = None) -> D:
    """Make the density and distribution functions convert their arguments first, in place."""
    if isinstance(distribution, FrozenMixture):
        for component in distribution.components:
            align_arguments(component, align, align_precision)
        return distribution
    aligners = dict.fromkeys(_VECTOR_ARGUMENTS, align) | {"precision": align_precision}
    for name in _METHODS:
        if hasattr(type(distribution), name):
            vars(distribution)[name] = partial(_call_aligned, distribution, name, aligners)
    return distribution


def is_matched_by_position(own: AxisLabels, labels: AxisLabels) -> bool:
    """Whether one side has only positions, which the labels of the other do not refer to."""
    if len(own) != len(labels) or all(map(is_position_permutation, (own, labels))):
        return False
    if isinstance(own, range) or isinstance(labels, range):
        return True
    return are_positions(own) and set(own).isdisjoint(labels)


def find_order(own: AxisLabels, labels: AxisLabels, argument: str) -> Array:
    """Return the index in ``own`` of each of ``labels``, which must be the same names."""
    if is_matched_by_position(own, labels):
        return np.arange(len(labels))
    if len(own) != len(labels) or set(own) != set(labels):
        raise ValueError(
            f"{argument} has the labels {listing(own)}, but the model has {listing(labels)}. "
            "Use the same names in both."
        )
    indices = {label: index for index, label in enumerate(own)}
    return np.array([indices[label] for label in labels])


def is_single_record(value: Any) -> bool:
    """Whether ``value`` is a mapping or named tuple of scalars, which stands for one row."""
    record = value._asdict() if hasattr(value, "_asdict") else value
    return isinstance(record, Mapping) and not any(map(np.ndim, record.values()))


def align_matrix(labels: AxisLabels, value: Any, argument: str) -> Any:
    cells, own = read_labeled(value, argument)
    if own is None or np.shape(cells) != (len(own), len(own)):
        return cells
    order = find_order(own, labels, argument)
    return cells[np.ix_(order, order)]


def align_column(name: str | None, value: Any, argument: str) -> Any:
    """Check that a table or a Series holds the only column of a model, and no other."""
    contents = unpack(value, argument)
    cells, columns = contents.cells, contents.columns
    if contents.is_series:
        if name is None or contents.index is None or name not in contents.index.tolist():
            require_column_name(contents, argument, name)
            return value
        cells, columns = cells[None], tuple(contents.index)
    if columns is not None:
        conformed(Table(cells, argument, columns), 1, None if name is None else (name,))
    return value


def align_responses(index: Any, row_count: int, value: Any, argument: str) -> Any:
    """Return one response for each of the ``row_count`` rows of a design with this ``index``."""
    contents = unpack(value, argument)
    if contents.columns is None and not contents.is_series:
        return value
    cells = contents.cells if contents.cells.ndim == 2 else contents.cells[:, None]
    responses = conformed(Table(cells, argument), 1, None).values[:, 0].astype(float)
    if row_count > 1 and not is_single_record(value):
        require_one_for_each_row(argument, len(responses), "design", row_count)
    require_equal_index(argument, get_row_index(value), "design", index)
    return responses


def _align_vectors(labels: AxisLabels, value: Any, argument: str) -> Any:
    contents = unpack(value, argument)
    cells, names = contents.cells, contents.columns
    if contents.is_series:
        cells, names = cells[None], None if contents.index is None else tuple(contents.index)
    if names is None:
        return value
    has_defaults = isinstance(labels, range) or are_positions(names)
    is_permutation = set(names) == set(labels) and is_position_permutation(names)
    # A frequency table is in an incidental order, so it is never read by position.
    if has_defaults and not is_permutation and contents.frequencies is None:
        return value
    aligned = conformed(Table(cells, argument, names), len(labels), tuple(labels)).values
    aligned = aligned.astype(float) if aligned.dtype.kind in "bO" else aligned
    return aligned[0] if contents.is_series or is_single_record(value) else aligned


def _align_probabilities(labels: AxisLabels, value: Any, argument: str) -> Any:
    """SciPy's Dirichlet has the categories along the first axis."""
    contents = unpack(value, argument)
    if contents.cells.ndim == 2 and (contents.columns is None or contents.has_default_columns):
        is_indexed = contents.index is not None and set(contents.index) == set(labels)
        order = find_order(tuple(contents.index), labels, argument) if is_indexed else slice(None)
        return contents.cells[order]
    aligned = _align_vectors(labels, value, argument)
    return value if aligned is value else np.transpose(aligned)


def _call_aligned(
    distribution: Any, name: str, aligners: Mapping[str, Align | None], /, *args: Any, **kwargs: Any
) -> Any:
    def convert(argument: str, value: Any) -> Any:
        align = aligners.get(argument)
        return value if align is None or _is_unlabeled(value) else align(value, argument)

    method = getattr(type(distribution), name)
    if not all(map(_is_unlabeled, args)):
        # A joint distribution by quadrature takes *args, and lists their names.
        names = getattr(distribution, "names", None) or [*inspect.signature(method).parameters][1:]
        args = (*map(convert, names, args, strict=False), *args[len(names) :])
    return method(distribution, *args, **{key: convert(key, kwargs[key]) for key in kwargs})


def _is_unlabeled(value: Any) -> bool:
    is_plain_array = isinstance(value, np.ndarray) and value.dtype.names is None
    return is_plain_array or value is None or np.isscalar(value)
