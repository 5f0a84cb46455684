"""Match the names that a kernel or a prior carries with a model's columns or categories."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from priorly.arrays import Array, root_of_sum
from priorly.bayes import frozen
from priorly.bayes.readers.base import Reader
from priorly.bayes.readers.outcomes import order_outcome_columns, order_outcomes
from priorly.bayes.readers.successes import SuccessReader
from priorly.bayes.recipe import map_parts
from priorly.distributions.elliptical import MultivariateNormal
from priorly.distributions.g_wishart import GWishart
from priorly.distributions.gaussian_wishart import GaussianWishart
from priorly.distributions.labeled import (
    MATRIX_DISTRIBUTIONS,
    attach_labels,
    find_order,
    is_matched_by_position,
    is_single_record,
)
from priorly.distributions.mixtures import FrozenMixture
from priorly.distributions.von_mises_fisher import VonMisesFisher
from priorly.inputs import Labels, listing, unpack
from priorly.inputs.graphs import (
    AxisLabels,
    are_positions,
    by_label,
    is_position_permutation,
    read_labeled,
)


def match_labels(reader: Reader, prior: Any, argument: str = "prior") -> tuple[Reader, Any]:
    """Return ``reader`` with the prior's labels if it has none, and ``prior`` in its order."""
    if not (candidates := _collect_labels(prior)):
        return reader, prior
    own = next((labels for labels in candidates if isinstance(labels, tuple)), candidates[0])
    labels: AxisLabels
    if isinstance(reader, SuccessReader):
        if len(own) != 2 or isinstance(own, range):
            return reader, prior
        # Other names for the two columns do not change which probability is the success's.
        is_same_pair = reader.pair is not None and set(reader.pair) == set(own)
        labels = (reader.pair if is_same_pair else order_outcomes(own)) or own
        reader = replace(reader, pair=reader.pair or labels)
    elif reader.width not in (None, len(own)):
        return reader, prior  # The family reports the mismatch.
    elif isinstance(own, range):
        labels = reader.labels or own
    else:
        # The unnamed columns of a model are the positions 0 to d − 1, as in `read_table`.
        has_positions = reader.width is not None and is_position_permutation(own)
        labels = reader.labels or (tuple(range(len(own))) if has_positions else own)
        reader = replace(reader, width=len(labels), labels=labels)
    if all(_is_in_order(candidate, labels) for candidate in candidates):
        return reader, prior
    return reader, map_parts(prior, partial(_align_part, labels, argument), _has_own_labels)


def match_kernel_labels(reader: Reader, kernel: Any) -> Reader:
    """Return ``reader`` with the labels of ``kernel``, which was read in its own order."""
    matched, aligned = match_labels(replace(reader, width=None), kernel, "kernel")
    if aligned is not kernel:
        orders = " and ".join(f"[{listing(labels)}]" for labels in _collect_labels(kernel))
        raise ValueError(f"kernel has arguments with the labels {orders}. Put both in one order.")
    return reader if matched.width is None else matched


def read_successes(pair: Labels | None, trials: int, value: Any, argument: str) -> Any:
    """Return the successes of named [successes, failures] rows. Other values are unchanged."""
    contents = unpack(value, argument)
    is_row = is_single_record(value)
    if contents.is_series and (index := by_label(value, argument)[1]) and len(index) == 2:
        is_row = set(index) == set(pair or ()) or order_outcomes(index) is not None
        if is_row and not are_positions(index[::-1]):
            contents = unpack(dict(zip(index, contents.cells, strict=True)), argument)
    if contents.columns is None or contents.cells.shape[1:] != (2,):
        return value
    labels = order_outcome_columns(contents, argument, pair) or contents.columns
    counts = contents.cells[:, find_order(contents.columns, labels, argument)].astype(float)
    if (counts.sum(axis=1) != trials).any():
        raise ValueError(
            f"{argument} has a row of {listing(labels)} that does not sum to trials={trials}. "
            "Call predictive_for(trials=...) with that sum."
        )
    return counts[0, 0] if is_row else counts[:, 0]


def _collect_labels(prior: Any) -> list[AxisLabels]:
    collected: list[AxisLabels] = []

    def collect(part: Any) -> Any:
        collected.extend(_get_labels(part))
        return part

    map_parts(prior, collect, _has_own_labels)
    return collected


def _get_labels(part: Any) -> list[AxisLabels]:
    """The labels of a posterior, or those of each Series among a distribution's arguments."""
    if isinstance(part, GWishart):
        return []  # It follows the model's columns itself.
    if _has_own_labels(part):
        return [part.labels]
    if not isinstance(part, stats.distributions.rv_frozen):
        return []
    each = (read_labeled(value, "prior")[1] for value in (*part.args, *part.kwds.values()))
    return [labels for labels in each if labels and len(labels) > 1]


def _has_own_labels(part: Any) -> bool:
    is_labeled = isinstance(getattr(part, "labels", None), tuple | range)
    return is_labeled and not isinstance(part, FrozenMixture)


def _is_in_order(own: AxisLabels, labels: AxisLabels) -> bool:
    return tuple(own) == tuple(labels) or is_matched_by_position(own, labels)


def _align_part(labels: AxisLabels, argument: str, part: Any) -> Any:
    if all(_is_in_order(own, labels) for own in _get_labels(part)):
        return part
    if not _has_own_labels(part):
        align = partial(_align_series, labels, argument)
        return part.dist(*map(align, part.args), **{k: align(v) for k, v in part.kwds.items()})
    if (reordered := _reorder(part, find_order(part.labels, labels, argument))) is None:
        raise ValueError(
            f"{argument} has the labels {listing(part.labels)}, but the model has the order "
            f"{listing(labels)}. Create a model with this prior, and pass the rows to it."
        )
    return attach_labels(reordered, labels)


def _align_series(labels: AxisLabels, argument: str, value: Any) -> Any:
    cells, own = read_labeled(value, argument)
    return cells if own is None else cells[find_order(own, labels, argument)]


def _reorder(distribution: Any, order: Array) -> Any:
    """Return the distribution of the permuted columns, or None if it has no closed form."""
    if isinstance(distribution, GaussianWishart):
        root = root_of_sum(distribution.wishart.scatter_root[order])
        wishart = replace(distribution.wishart, scatter_root=root)
        return GaussianWishart.from_factors(distribution.mean[order], distribution.beta, wishart)
    if isinstance(distribution, VonMisesFisher):
        return VonMisesFisher(distribution.mu[order], distribution.kappa)
    if isinstance(distribution, MultivariateNormal):
        cholesky = np.linalg.cholesky(distribution.cov[np.ix_(order, order)])
        return MultivariateNormal(distribution.mean[order], cholesky)
    if isinstance(distribution, MATRIX_DISTRIBUTIONS):
        return type(distribution)(distribution.df, distribution.scale[np.ix_(order, order)])
    if frozen.is_multivariate(distribution) and frozen.scipy_name(distribution) == "dirichlet":
        return stats.dirichlet(distribution.alpha[order])
    return None
