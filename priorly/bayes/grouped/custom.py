"""The groups of a user's own family, each of which is an ordinary belief."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from priorly.bayes.arviz_groups import Groups
from priorly.bayes.custom import CustomBelief, _read, get_column_names
from priorly.bayes.grouped.arviz import offered_by_groups
from priorly.bayes.grouped.belief import GroupedBelief
from priorly.bayes.readers.base import Batch
from priorly.families.rows import Rows, rows_by_group
from priorly.inputs import Table, unpack
from priorly.inputs.groups import GroupLabels, read_groups


@dataclass(frozen=True, eq=False)
class CustomGroups(GroupedBelief):
    blank: CustomBelief
    known: GroupLabels = field(default_factory=GroupLabels)
    members: dict[Any, CustomBelief] = field(default_factory=dict)

    @property
    def labels(self) -> GroupLabels:
        return self.known

    @property
    def weight(self) -> float:
        return sum(member.weight for member in self.members.values())

    def member(self, position: int) -> CustomBelief:
        return self.members[self.known.values[position]]

    def with_prior(self, prior: Any) -> Self:
        members = {label: member.with_prior(prior) for label, member in self.members.items()}
        return replace(self, blank=replace(self.blank, prior=prior).unseen(), members=members)

    def unseen(self) -> Any:
        return self.blank

    def groups(
        self, batch: Batch | None, rng: np.random.Generator, size: tuple[int, int]
    ) -> Groups:
        if batch is not None:
            self.refuse("to_arviz(data=its_rows)")

        def offer(position: int, rows: Rows | None, rng: np.random.Generator) -> Groups:
            return replace(self.member(position), batches=None).groups(None, rng, size)

        offered = offered_by_groups(self, offer, None, rng)
        reason = "a family of your own gives that for one group at a time. Use model[label]"
        return replace(offered, row_values=0, lacking=dict.fromkeys(offered.lacking, reason))

    def _updated(self, batch: Batch) -> Self:
        data, contents = _read(batch, self.blank.columns), unpack(batch.data, batch.argument)
        blank = replace(self.blank, columns=self.blank.columns or get_column_names(batch))
        table = Table(data, batch.argument, contents.columns, contents.index)
        codes, labels = read_groups(batch.groups, table)
        known, members = self.known.including(labels), dict(self.members)
        for label, part in zip(labels.values, rows_by_group(codes, len(labels)), strict=False):
            members[label] = members.get(label, blank).updated(Batch(data[part]))
        return replace(self, blank=blank, known=known, members=members)

    def _merged(self, other: Self) -> Self:
        known, members = self.known.including(other.known), dict(self.members)
        for label, member in other.members.items():
            members[label] = members.get(label, self.blank).merged(member)
        return replace(self, known=known, members=members)
