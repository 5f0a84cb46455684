"""The detector's own state of a model, and the reading of rows by that model's reader."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Self

import numpy as np

from priorly import limits
from priorly.anomaly import sample
from priorly.anomaly.predictive.scorer import Layout
from priorly.anomaly.rows import one_class
from priorly.arrays import Array
from priorly.bayes import frozen
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.evidence import unweighted
from priorly.bayes.model import Bayes
from priorly.bayes.readers.base import Batch, Reader
from priorly.families.base import Likelihood
from priorly.families.rows import Rows
from priorly.inputs import Chunks, Table, unpack
from priorly.inputs.row_labels import join_indexes


@dataclass(frozen=True)
class Training:
    """``earlier`` are the statistics of all that ``belief`` has seen but the detector's rows.

    ``has_sizes`` says that some of those rows had trials or an exposure other than 1.
    """

    belief: BuiltinBelief
    earlier: Any
    is_in_time_order: bool = True
    has_sizes: bool = False

    @classmethod
    def start(cls, model: Any, batch: Batch | None) -> tuple[Self, Table]:
        """And the rows to calibrate on."""
        belief = _belief_of(model)
        if batch is None:
            return cls._of_kept_rows(belief)
        _refuse_distribution(batch.data)
        is_first = not belief.weight
        if is_first:
            belief = _learn(belief, batch)
        table, others = cls(belief, None)._rows_of(batch)
        earlier = _not_from_rows(belief).merge(others)
        if is_first or _is_all_that_was_seen(belief, earlier, table):
            return cls(belief, earlier).noting(table)
        training, kept = cls._of_kept_rows(belief)
        training, more = training.updated(batch)
        both = np.concatenate([kept.values, more.values])
        index = join_indexes([len(kept), len(more) if more.index is None else more.index])
        joined = Table(both, "data", index=None if isinstance(index, int) else index)
        return training, joined if len(kept) else more

    def updated(self, batch: Batch) -> tuple[Self, Table]:
        """And the rows to add to the detector's."""
        table, others = self._rows_of(batch)
        learnt = replace(
            self, belief=_learn(self.belief, batch), earlier=self.earlier.merge(others)
        )
        return learnt.noting(table)

    def without_rows(self) -> Self:
        seen = replace(self.belief.evidence, batches=None)
        return replace(self, belief=replace(self.belief, seen=seen))

    def _rows_of(self, batch: Batch) -> tuple[Table, Any]:
        """The rows to keep, and the statistics of any others."""
        likelihood = self.belief.prior.likelihood
        if (chunks := _on_disk(batch)) is not None:
            return _sample(self.reading, likelihood, chunks)
        return self.reading(batch), likelihood.no_statistics()

    @property
    def reading(self) -> Reading:
        return Reading(self.belief.reader, Layout.of(self.belief), self.has_sizes)

    @property
    def why_rows_are_lost(self) -> str | None:
        """Why rows that the model has seen cannot be calibrated on, if so."""
        if self.earlier.weight <= _not_from_rows(self.belief).weight:
            return None
        if self.belief.evidence.batches is None:
            return f"past {limits.KEPT_VALUES:,} numbers a model keeps only their statistics"
        return "this model's have weights that are fractions, or too large to repeat them by"

    @classmethod
    def _of_kept_rows(cls, belief: BuiltinBelief) -> tuple[Self, Table]:
        evidence, likelihood, layout = belief.evidence, belief.prior.likelihood, Layout.of(belief)
        kept = evidence.rows(likelihood)
        if kept is None or (rows := unweighted(kept)).weights is not None:
            empty = Table(layout.pack(likelihood.no_rows()), "data")
            return cls(belief, evidence.statistics), empty
        # A table of frequencies has no time order, and its repeated rows would look dependent.
        is_in_order = kept.weights is None or bool((kept.weights <= 1).all())
        start = cls(belief, _not_from_rows(belief), is_in_order)
        return start.noting(Table(layout.pack(rows), "data"))

    def noting(self, table: Table) -> tuple[Self, Table]:
        """With ``table`` among its rows."""
        self.belief.posterior  # noqa: B018  An improper one is refused now, and not on first use.
        sizes = Layout.of(self.belief).unpack(table.values).sizes
        has_sizes = self.has_sizes or (sizes is not None and bool((sizes != 1).any()))
        return replace(self, has_sizes=has_sizes), table


@dataclass(frozen=True)
class Reading:
    """Takes a `Batch`, or a chunk's fields of one. It travels to workers, so it holds no rows."""

    reader: Reader
    layout: Layout
    needs_sizes: bool

    def __call__(self, data: Any, *per_row: Any) -> Table:
        batch = data if isinstance(data, Batch) else replace(Batch(data, *per_row), argument="data")
        _refuse_distribution(batch.data)
        self.reader.require_same_column(batch)
        rows, _ = self.reader.read(batch)
        if self.needs_sizes and rows.sizes is None and len(rows):
            name = self.layout.size_name
            raise ValueError(
                f"The training rows came with {name}=, so these need it too. "
                f"Pass {name}=1 if that is what they have."
            )
        return _table(rows, self.layout, batch.data)


def _table(rows: Rows, layout: Layout, data: Any) -> Table:
    contents = unpack(data, "data")
    index, label = contents.index, None
    if contents.is_series and len(rows) == 1 and len(contents.cells) > 1:
        index, label = None, contents.columns[0] if contents.columns else None
    is_copy = layout.size_name is not None
    return Table(layout.pack(rows), "data", index=index, row_label=label, is_private=is_copy)


def _belief_of(model: Any) -> BuiltinBelief:
    if not isinstance(model, Bayes):
        raise ValueError(
            f"model is a {type(model).__name__}, and not a model from priorly.bayes. "
            "Pass the rows as data=, as in Predictive(bayes.poisson(), data=counts)."
        )
    if not isinstance(belief := model.belief, BuiltinBelief):
        raise ValueError(
            f"The {model.name} model is not one posterior of a built-in family, so it cannot be "
            "refitted without some of its rows. Pass a model from a constructor in priorly.bayes, "
            "or model[label] for one group."
        )
    if belief.forgetting < 1:
        raise ValueError(
            "A model that forgets has no rows of equal standing to set a limit by. Pass one "
            "without forgetting=, and give it only the recent rows."
        )
    return belief


def _learn(belief: BuiltinBelief, batch: Batch) -> BuiltinBelief:
    learnt = belief.updated(batch)
    learnt.warn_of_conflict(belief)
    return learnt


def _not_from_rows(belief: BuiltinBelief) -> Any:
    """The statistics of the evidence that came as distributions."""
    return belief.evidence.expected or belief.prior.likelihood.no_statistics()


def _is_all_that_was_seen(belief: BuiltinBelief, earlier: Any, table: Table) -> bool:
    statistics = belief.prior.likelihood.statistics(Layout.of(belief).unpack(table.values))
    return bool(statistics.merge(earlier).matches(belief.evidence.statistics))


def _refuse_distribution(data: Any) -> None:
    if frozen.is_frozen(data):
        raise ValueError("data is a distribution, but a detector takes rows. Pass some of its rvs.")


def _on_disk(batch: Batch) -> Chunks | None:
    chunks = batch.chunks()
    return None if chunks is None or chunks.is_in_memory else chunks


def _sample(reading: Reading, likelihood: Likelihood, chunks: Chunks) -> tuple[Table, Any]:
    """Runs of rows from all over a table that is too large to hold, and the others' statistics."""
    lengths = chunks.lengths or [len(part) for part in chunks.map(partial(_no_columns, reading))]
    shares = sample.shares(np.array([sum(lengths)]), reading.layout.width)
    firsts = list(np.cumsum([0, *lengths[:-1]])[:, None])
    split = partial(_split_chunk, reading, likelihood, shares)
    kept, others = zip(*chunks.map(split, firsts), strict=True)
    rest = reduce(lambda one, other: one.merge(other), others)
    return Table(np.concatenate(kept), "data", is_private=True), rest


def _no_columns(reading: Reading, *part: Any) -> Array:
    return np.empty((len(reading(*part)), 0))


def _split_chunk(
    reading: Reading, likelihood: Likelihood, shares: Array, *part: Any
) -> tuple[Array, Any]:
    *fields, first = part
    values = reading(*fields).values
    kept = sample.among_new(one_class(len(values)), first, shares)
    others = reading.layout.unpack(np.delete(values, kept, axis=0))
    return values[kept], likelihood.statistics(others)
