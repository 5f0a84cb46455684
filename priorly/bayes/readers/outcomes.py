"""Decide which of two named columns holds the successes."""

import re
from typing import Any

from priorly.arrays import Array
from priorly.inputs import Contents, Labels, listing

_OUTCOME_WORDS = {("1", "0"), ("true", "false"), ("yes", "no")}
_POLARS_DEFAULT_COLUMNS = ("column_0", "column_1")


def order_outcome_columns(contents: Contents, argument: str, known: Labels | None) -> Labels | None:
    """The names of the success column and the failure column, or None to read by position.

    ``known`` is that pair from ``categories=`` or from a saved file.
    """
    columns = contents.columns
    if columns is None or (known is not None and set(known) == set(columns)):
        return columns and known
    if set(contents.declared_outcomes) == set(columns):
        return contents.declared_outcomes
    if contents.has_default_columns and contents.cells.dtype != bool:
        return (0, 1)
    if set(columns) == set(_POLARS_DEFAULT_COLUMNS):
        return _POLARS_DEFAULT_COLUMNS
    if (pair := order_outcomes(columns, _is_one_hot(contents.cells))) is not None:
        return pair
    if known is not None:
        return known
    first, second = (listing([name]) for name in columns)
    frequency_call = (
        f" For a frequency table, pass {argument}[{first}] with weights={argument}[{second}]."
        if contents.frequencies is not None
        else ""
    )
    raise ValueError(
        f"{argument} has the columns {first} and {second}, whose names do not state the outcomes. "
        f"If they are successes and trials, pass {argument}[{first}] with "
        f"trials={argument}[{second}]. If they are successes and failures, create the model with "
        f"categories=[{first}, {second}]. In either call, swap the names if {second} holds the "
        f"successes.{frequency_call}"
    )


def order_outcomes(names: Any, is_one_hot: bool = False) -> Labels | None:
    """Two labels as (success, failure) if they state that, like ``cured_yes`` and ``cured_no``.

    ``day_0`` and ``day_1`` do so only in one-hot rows, as ``get_dummies`` writes them.
    """
    first, second = names
    words = _get_distinct_words(first, second)
    is_binary = {str(first), str(second)} in ({"0", "1"}, {"0.0", "1.0"})
    if set(words) == {"0", "1"} and not (is_binary or is_one_hot):
        return None
    for pair, (success, failure) in ((first, second), words), ((second, first), words[::-1]):
        if (success, failure) in _OUTCOME_WORDS or (success[:4], failure[:4]) == ("succ", "fail"):
            return pair
    return None


def _get_distinct_words(first: Any, second: Any) -> tuple[str, str]:
    """The one word in which two names differ, or empty strings."""
    one, other = (re.findall(r"[^\W_]+", str(name).lower()) for name in (first, second))
    pairs = [(a, b) for a, b in zip(one, other, strict=False) if a != b]
    return pairs[0] if len(one) == len(other) and len(pairs) == 1 else ("", "")


def _is_one_hot(cells: Array) -> bool:
    return cells.dtype.kind in "biuf" and bool((cells.sum(axis=1) == 1).all())
