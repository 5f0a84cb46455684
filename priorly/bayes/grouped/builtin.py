"""The groups of a built-in model: all at once where the family allows, and else one by one."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from priorly import limits
from priorly.arrays import Array
from priorly.bayes.arviz_groups import Groups
from priorly.bayes.builtin import BuiltinBelief, has_doubled
from priorly.bayes.column_order import permute_evidence
from priorly.bayes.evidence import Evidence, unweighted
from priorly.bayes.grouped.arviz import offered_by_groups
from priorly.bayes.grouped.belief import GroupedBelief
from priorly.bayes.grouped.evidence import GroupedEvidence
from priorly.bayes.readers.base import Batch, Reader
from priorly.families.base import Family, log_evidence
from priorly.families.rows import Rows
from priorly.families.stackable import Stackable
from priorly.families.statistics import picked
from priorly.inputs import Chunks
from priorly.inputs.groups import GroupLabels, read_groups
from priorly.results import Axes

MOST_SAMPLED_GROUPS = 200
_GROUPS_CHECKED_FOR_CONFLICT = 5


@dataclass(frozen=True, eq=False)
class BuiltinGroups(GroupedBelief):
    """``seen`` is None only on the way to the first update."""

    blank: BuiltinBelief
    seen: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        # Without what is cached, which can be larger than the evidence.
        return type(self), (self.blank, replace(self.seen))

    @property
    def labels(self) -> GroupLabels:
        return GroupLabels() if self.seen is None else self.seen.labels

    @cached_property
    def weight(self) -> float:
        return 0.0 if self.seen is None else float(self.seen.statistics.weight.sum())

    def forgetting_at(self, rate: float) -> Self:
        return replace(self, blank=self.blank.forgetting_at(rate))

    def member(self, position: int) -> BuiltinBelief:
        if position in self._sampled:
            return self._sampled[position]
        # In a wide table, each group's column has its own name.
        reader = replace(self.blank.reader, column_name=None)
        member = replace(self.blank, reader=reader, seen=self.seen.of_group(position))
        if not self.blank.prior.is_exact:
            self._sampled[position] = member
        return member

    def plain_grouped_row(self, data: Any, label: Any) -> Any:
        row, label = self.blank.plain_row(data), self.labels.plain_label(label)
        return None if row is None or label is None else (row, label)

    def with_plain_rows(self, rows: list[Any]) -> Self:
        values, labels = zip(*rows, strict=True)
        groups = np.array(labels, dtype=object)
        return self._updated(Batch(self.blank.reader.stack(list(values)), groups=groups))

    @property
    def can_conflict(self) -> bool:
        return self.blank.can_conflict

    def warn_of_conflict(self, earlier: Any) -> None:
        """Looks at the largest groups alone: a prior on the wrong scale is wrong for them too."""
        if not has_doubled(self.weight, earlier.weight):
            return
        weights = self.seen.statistics.weight
        count = min(_GROUPS_CHECKED_FOR_CONFLICT, len(weights))
        for position in np.sort(np.argpartition(-weights, count - 1)[:count]):
            if (conflict := self._conflict(position)) is None:
                continue
            label = self.labels.values[position]
            if not (earlier.weight and earlier._conflict(earlier.labels.find(label))):
                self.blank.report_conflict(f"in group {label!r}, {conflict}")
            return

    def with_prior(self, prior: Any) -> Self:
        blank = self.blank.under(prior)
        self.blank.require_same_statistics(blank)
        family = blank.prior
        seen = replace(self.seen, likelihood=family.likelihood, is_vectorised=family.is_vectorised)
        return replace(self, blank=blank, seen=seen)._validated(self.labels)

    def unseen(self) -> Any:
        return self.blank

    @cached_property
    def own_axes(self) -> Axes:
        return self.blank.axes

    @cached_property
    def is_proper(self) -> Array:
        prior, statistics = self.blank.prior, self.seen.statistics
        if not prior.why_improper():
            return np.ones(len(self.labels), dtype=bool)
        is_proper = statistics.weight > 0
        if self.is_stacked:
            posterior: Any = prior.update(picked(statistics, is_proper))
            is_proper[is_proper] &= np.logical_not(posterior.is_improper())
        else:
            for position in np.flatnonzero(is_proper):
                posterior = prior.update(picked(statistics, position))
                is_proper[position] = not posterior.why_improper()
        return is_proper

    @property
    def is_stacked(self) -> bool:
        """Whether one call describes every group."""
        prior = self.blank.prior
        return self._is_its_family and isinstance(prior, Stackable) and prior.is_vectorised

    def log_evidence(self) -> float:
        prior = self.blank.prior
        if not prior.is_vectorised or prior.why_improper():
            return super().log_evidence()
        total = float(log_evidence(prior, self._posteriors, self.seen.statistics).sum())
        return limits.require_accurate_log_evidence(total, self.seen.statistics)

    def log_evidence_error(self) -> float:
        if not (prior := self.blank.prior).is_vectorised:
            # Every group's evidence holds the prior's normalizer, so those errors add up in full.
            count, shared = (
                np.count_nonzero(self.seen.statistics.weight),
                prior.log_normalizer_error(),
            )
            apart = super().log_evidence_error()
            return float(np.sqrt(apart**2 + count * (count - 1) * shared**2))
        return self.blank.log_evidence_error()

    def groups(
        self, batch: Batch | None, rng: np.random.Generator, size: tuple[int, int]
    ) -> Groups:
        if batch is not None:
            self.refuse("to_arviz(data=its_rows)")
        self._require_few_runs()
        rows = self.seen.rows
        if rows is not None:
            rows = unweighted(rows if self.is_proper.all() else rows[self.is_proper[rows.codes]])

        def offer(position: int, own: Rows | None, rng: np.random.Generator) -> Groups:
            return self.member(position).offered(own, rng, size)

        return offered_by_groups(self, offer, rows, rng)

    def _updated(self, batch: Batch) -> Self:
        if (chunks := batch.chunks()) is not None:
            return self._updated_by_chunks(chunks, batch.argument)
        table, rows, reader = self.blank.read_with_table(batch)
        codes, labels = read_groups(batch.groups, table)
        if not len(rows):
            return self
        blank = self.blank._reading_with(reader)
        added = GroupedEvidence.of(blank.prior, rows, codes, labels, self.forgetting)
        return self._with(blank, added)

    def _updated_by_chunks(self, chunks: Chunks, argument: str) -> Self:
        unlabelled = replace(chunks, parts=[part[:-1] for part in chunks.parts])
        if (reader := self.blank.reader.settled_by(unlabelled, argument)) is None:
            return self
        blank = self.blank._reading_with(reader)
        of_chunk = partial(_evidence_of_chunk, reader, blank.prior, self.forgetting, argument)
        return self._with(blank, chunks.fold(of_chunk, _merge))

    def _merged(self, other: Self) -> Self:
        blank, order = self.blank.matched_with(other.blank)
        added = replace(other.seen, fading=None)
        if order is not None:
            added = permute_evidence(added, added.likelihood, order)
        return self._with(blank, added)

    def _with(self, blank: BuiltinBelief, added: GroupedEvidence) -> Self:
        return replace(self, blank=blank, seen=_merge(self.seen, added))._validated(added.labels)

    def _validated(self, labels: GroupLabels) -> Self:
        for label in () if self._is_its_family else labels.values:
            statistics = picked(self.seen.statistics, self.labels.find(label))
            try:
                replace(self.blank, seen=Evidence(statistics, None)).validated()
            except ValueError as error:
                raise ValueError(f"Group {label!r}: {error}") from None
        return self

    @property
    def _is_its_family(self) -> bool:
        """A subclass may have rules and variables that its family does not know."""
        return type(self.blank).validated is BuiltinBelief.validated

    @cached_property
    def _sampled(self) -> dict[int, BuiltinBelief]:
        """The groups whose MCMC runs are worth keeping."""
        return {}

    @cached_property
    def _posteriors(self) -> Family:
        """Of the groups that have one."""
        chosen = slice(None) if self.is_proper.all() else self.is_proper
        return self.blank.prior.update(picked(self.seen.statistics, chosen))

    def _describe_proper(self, name: str, tails: Array) -> Array:
        if self.is_stacked:
            return self._posteriors.marginals(name).describe(tails)
        self._require_few_runs()
        return super()._describe_proper(name, tails)

    def _conflict(self, position: int | None) -> str | None:
        if position is None or not self.seen.statistics.weight[position]:
            return None
        return self.blank.prior.conflict(picked(self.seen.statistics, position))

    def _require_few_runs(self) -> None:
        if not self.blank.prior.is_exact and len(self.labels) > MOST_SAMPLED_GROUPS:
            raise ValueError(
                f"The prior is not conjugate, so each of {len(self.labels):,} groups needs its own "
                f"MCMC run, past the limit of {MOST_SAMPLED_GROUPS}. Use model[label], or pass a "
                "conjugate prior to with_prior: priors.from_quantiles finds one that is close."
            )


def _evidence_of_chunk(
    reader: Reader, prior: Family, forgetting: float, argument: str, *part: Any
) -> GroupedEvidence | None:
    *own, groups = part
    table, rows, _ = reader.read_with_table(Batch(*own, argument=argument))  # type: ignore[misc]
    codes, labels = read_groups(groups, table)
    return GroupedEvidence.of(prior, rows, codes, labels, forgetting) if len(rows) else None


def _merge(earlier: Any, later: Any) -> Any:
    return earlier.merge(later) if earlier and later else earlier or later
