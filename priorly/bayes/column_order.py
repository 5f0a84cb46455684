"""Permute the columns or categories of a model's evidence."""

from dataclasses import replace
from typing import Any

import numpy as np

from priorly.arrays import Array, root_of_sum
from priorly.bayes.evidence import Evidence
from priorly.families.base import Likelihood
from priorly.families.factors import Factor
from priorly.families.moments import Moments
from priorly.families.multinomial import Categorical
from priorly.families.rows import Rows, Totals
from priorly.families.sums import Sums


def permute_evidence[E](evidence: E, likelihood: Likelihood, order: Array) -> E:
    """Return `Evidence` or `GroupedEvidence` whose column ``i`` is the old column ``order[i]``."""
    given: Any = evidence
    changes = {
        "statistics": _permute_statistics(given.statistics, order),
        "batches": given.batches
        and tuple(_permute_rows(rows, likelihood, order) for rows in given.batches),
    }
    if isinstance(given, Evidence) and given.expected is not None:
        changes["expected"] = _permute_statistics(given.expected, order)
    return replace(given, **changes)


def _permute_statistics(statistics: Any, order: Array) -> Any:
    match statistics:
        case Totals():
            return replace(statistics, counts=statistics.counts[..., order])
        case Sums():
            return replace(statistics, sums=statistics.sums[..., order])
        case Moments():
            return replace(
                statistics,
                origin=statistics.origin[..., order],
                offset=statistics.offset[..., order],
                scatter=statistics.scatter[..., order[:, None], order],
            )
        case Factor():
            # The last row belongs to the response.
            root = statistics.root[..., np.append(order, len(order)), :]
            return replace(statistics, root=root_of_sum(root))
    raise TypeError(f"{type(statistics).__name__} statistics have no columns to permute.")


def _permute_rows(rows: Rows, likelihood: Likelihood, order: Array) -> Rows:
    if type(likelihood) is Categorical:
        return replace(rows, values=np.argsort(order)[rows.values.astype(np.intp)].astype(float))
    if rows.sizes is not None and rows.sizes.ndim == 2:
        return replace(rows, sizes=rows.sizes[:, order])
    return replace(rows, values=rows.values[:, order])
