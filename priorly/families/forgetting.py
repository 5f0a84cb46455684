"""Exponential forgetting as weights: each row multiplies the weight of those before it by a rate.

A row of weight w acts as w rows in a run. Each group ages by its own rows alone.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from priorly.arrays import EPSILON, Array
from priorly.families.base import Likelihood
from priorly.families.rows import GroupedRows, Rows
from priorly.inputs import read_number


def read_forgetting(value: Any) -> float:
    rate = read_number(value, "forgetting")
    if not 0 < rate <= 1:
        raise ValueError(
            f"forgetting must be above 0 and at most 1, not {rate:g}. It is the share of its "
            "weight that a row keeps as each new one comes: 1 - 1/n remembers about n rows."
        )
    return rate


def require_forgettable(likelihood: Likelihood) -> None:
    if not hasattr(likelihood.no_statistics(), "scaled"):
        raise ValueError(
            "This family cannot take forgetting=: it learns from its most extreme row, which no "
            "weight discounts. Fit a new model to the latest rows."
        )


def discounted[AnyRows: Rows](
    rows: AnyRows, rate: float, are_simultaneous: bool = False
) -> AnyRows:
    """``rows``, with the weights that they have once the last has come."""
    if rate == 1:
        return rows
    weights, log_rate = rows.all_weights, math.log(rate)
    if are_simultaneous:
        return replace(rows, weights=weights * (_run(rows.weight, log_rate) / (rows.weight or 1)))
    own = 1.0 if rows.weights is None else _run(weights, log_rate)
    return replace(rows, weights=own * np.exp(log_rate * _weight_after(rows)))


def aged[AnyRows: Rows](rows: AnyRows, factor: Any) -> AnyRows:
    """``rows`` with their weights times ``factor``, less those that have faded to nothing."""
    return remembered(replace(rows, weights=factor * rows.all_weights))


def remembered[AnyRows: Rows](rows: AnyRows) -> AnyRows:
    is_felt = rows.all_weights > EPSILON
    return rows if is_felt.all() else rows[is_felt]


def _run(length: Any, log_rate: float) -> Any:
    """1 + rate + rate² + …, to ``length`` terms."""
    return np.expm1(length * log_rate) / np.expm1(log_rate)


def _weight_after(rows: Rows) -> Array:
    backwards = rows.all_weights[::-1]
    if isinstance(rows, GroupedRows):
        import pandas as pd

        totals = pd.Series(backwards).groupby(rows.codes[::-1], sort=False).cumsum().to_numpy()
    else:
        totals = np.cumsum(backwards)
    return (totals - backwards)[::-1]
