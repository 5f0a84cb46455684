"""Successes: 0/1 outcomes, counts with their trials, or [successes, failures] pairs."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from priorly import limits
from priorly.arrays import Array
from priorly.bayes import frozen
from priorly.bayes.readers.base import Reader, plain_count, require_event_counts
from priorly.bayes.readers.outcomes import order_outcome_columns, order_outcomes
from priorly.families.rows import Rows
from priorly.inputs import Contents, Labels, Table, read_labels, read_per_row, read_table

_BOOLEANS = frozenset({bool, np.bool_})


@dataclass(frozen=True)
class SuccessReader(Reader):
    """``pair`` holds the labels of a success and a failure, as column names or as values."""

    width: int | None = 1
    pair: Labels | None = None
    size_argument: ClassVar[str] = "trials"
    distributions: ClassVar[str] = "stats.bernoulli(p), stats.binom(n, p) or their multinomial"

    def plain_row(self, data: Any) -> Any:
        trials = self.trials or 1
        is_outcome = trials == 1 and type(data) in _BOOLEANS
        row = data if is_outcome else plain_count(data, min(trials, limits.EVENT_COUNT))
        if self.pair and trials == 1 and row not in self.pair and self._has_binary_label:
            return None
        return row

    @property
    def _has_binary_label(self) -> bool:
        """Whether 0 or 1 is a label in ``pair``, and so cannot also mean failure or success."""
        return not {0, 1}.isdisjoint(self.pair or ())

    def _rows(self, contents: Contents, argument: str, sizes: Any) -> tuple[Table, Rows, Self]:
        # Outcomes are categories, whatever their dtype.
        contents = self._as_pair(replace(contents, categorical_columns=()), argument, sizes)
        if contents.cells.shape[1:] == (2,):
            return self._pairs(contents, argument, sizes)
        if contents.cells.ndim == 2 and contents.cells.shape[1] > 2:
            raise ValueError(
                f"{argument} has {contents.cells.shape[1]} columns. Pass one column of successes "
                "or two of [successes, failures]; for more categories, use bayes.multinomial."
            )
        if sizes is None and contents.cells.dtype != bool and self.trials != 1:
            sizes = self.trials
        if self._holds_labels(contents, sizes):
            table = read_labels(contents, argument, self.pair)
            # The success is the first category.
            table = replace(table, values=(table.values == 0).astype(float), columns=None)
            are_failures = False
        else:
            table = read_table(contents, argument, width=1)
            are_failures = self._holds_failures(contents)
        table.require_counts("Pass 0/1 outcomes, or numbers of successes with trials=")
        counts = table.values[:, 0]
        if sizes is None:
            remedy = "Give the number of trials with trials=, or pass [[successes, failures]]"
            table.require(counts <= 1, "one trial has 0 or 1 successes", remedy)
            return table, Rows(1 - counts if are_failures else counts), self
        trials = read_trials(sizes, table)
        if not (fits := counts <= trials).all():
            outcome = "failures" if are_failures else "successes"
            problem = f"more {outcome} than its {trials[np.argmin(fits)]:.0f} trials"
            table.require(fits, problem, "Correct that row, or trials=")
        if counts.max(initial=0) > limits.EVENT_COUNT:
            require_event_counts(table, np.minimum(counts, trials - counts))
        return table, Rows(trials - counts if are_failures else counts, sizes=trials), self

    def _holds_labels(self, contents: Contents, sizes: Any) -> bool:
        """Whether the cells of one column are labels from ``pair``, and not counts."""
        cells = contents.cells
        if self.pair is None or not cells.size or cells.ndim > 2:
            return False
        if sizes is not None and cells.dtype != bool:
            return False
        first = cells.flat[0]
        return self._has_binary_label or (np.isscalar(first) and first in self.pair)

    def _holds_failures(self, contents: Contents) -> bool:
        is_named = self.pair is not None and not contents.has_default_columns
        return is_named and contents.columns == (self.pair or ())[1:]

    def _as_pair(self, contents: Contents, argument: str, sizes: Any) -> Contents:
        """Counts that are labeled by outcome become one row. Other data are returned unchanged."""
        frequencies, index = contents.frequencies, contents.index
        if frequencies is None:
            # An integer index numbers the rows.
            is_pair = (
                contents.cells.shape == (2,) and index is not None and index.dtype.kind not in "iu"
            )
            if is_pair and np.shape(sizes) != (2,) and self._are_outcomes(index):
                return Contents(contents.cells[None], tuple(index))
            return contents
        # Two columns such as sum and count could also be successes and trials.
        if contents.cells.shape[1:] == (2,) and not contents.is_mapping:
            return contents
        values = frequencies.values
        # With trials, the values 0 and 1 could be numbers of successes.
        has_trials = sizes is not None or self.trials not in (None, 1)
        if self._are_outcomes(values) and not (has_trials and values.dtype.kind in "iuf"):
            return Contents(frequencies.counts[None], tuple(values))
        # Successes per site or per day have trials per site or per day.
        if frequencies.has_numeric_values or (
            contents.columns == ("count",) and not np.ndim(sizes)
        ):
            frequencies.refuse(argument)
        return contents

    def _are_outcomes(self, labels: Any) -> bool:
        if len(labels) != 2:
            return False
        return set(labels) == set(self.pair or ()) or order_outcomes(labels) is not None

    def _pairs(self, contents: Contents, argument: str, sizes: Any) -> tuple[Table, Rows, Self]:
        pair = order_outcome_columns(contents, argument, self.pair)
        table = read_table(contents, argument, width=2, columns=pair)
        totals = row_totals(table, sizes)
        return table, Rows(table.values[:, 0], sizes=totals), self

    def _expected(
        self, distribution: frozen.Frozen, sizes: Any, table: Table
    ) -> tuple[Rows, Self] | None:
        if (found := frozen.as_trials(distribution)) is None or len(found[1]) != 2:
            return None
        trials, p = found
        return Rows(trials * p[:1], sizes=np.array([float(trials)])), self


@dataclass(frozen=True)
class OutcomeReader(SuccessReader):
    """One trial a row, unless ``trials=`` says otherwise."""

    trials: int | None = 1

    def _pairs(self, contents: Contents, argument: str, sizes: Any) -> tuple[Table, Rows, Self]:
        table, rows, reader = super()._pairs(contents, argument, sizes)
        if sizes is None:
            remedy = "Pass [1, 0] or [0, 1]; for several trials a row, use bayes.binomial"
            table.require(rows.all_sizes == 1, "a Bernoulli row is one trial", remedy)
        return table, rows, reader


def read_trials(trials: Any, rows: Table) -> Array:
    table = read_per_row(trials, "trials", rows)
    table.require_counts()
    return table.values[:, 0]


def row_totals(counts: Table, trials: Any) -> Array:
    """The trials in each row of counts, which ``trials=`` may repeat but not contradict."""
    counts.require_counts()
    totals = counts.values @ np.ones(counts.width)
    if totals.max(initial=0) > limits.EVENT_COUNT:
        require_event_counts(counts, totals - counts.values.max(axis=1))
    if trials is not None:
        remedy = "Leave trials= out: the counts of all the outcomes give it"
        counts.require(totals == read_trials(trials, counts), "its sum is not trials=", remedy)
    return totals
