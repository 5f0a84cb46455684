"""The state of a ``Bayes`` model, followed by the single rows that it has yet to count."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from priorly.bayes.belief import Belief
from priorly.threads import one_at_a_time

_MAX_BUFFERED_ROWS = 4096
# Under forgetting, a weight that has not doubled after this many times the rows has leveled off.
_SATURATION_FACTOR = 4


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """``checked`` is the belief at the last check for a prior-data conflict.

    ``update_count`` updates have been counted since. ``capacity`` single rows can follow ``belief``
    before the next check is due.
    """

    belief: Belief
    checked: Belief
    update_count: int
    capacity: int
    parse_row: Callable[[Any], Any]

    @classmethod
    def from_belief(cls, belief: Belief, checked: Belief, update_count: int) -> Self:
        capacity = _compute_capacity(belief, checked, update_count)
        return cls(belief, checked, update_count, capacity, belief.plain_row)


class RowBuffer:
    """``entries`` is an immutable `Checkpoint`, then the rows that came after it.

    Every change is one list operation, so a thread or a ``KeyboardInterrupt`` cannot separate
    counting the rows from removing them. Rows are appended without the lock.
    """

    def __init__(self, belief: Belief) -> None:
        self.entries: list[Any] = [Checkpoint.from_belief(belief, belief, 0)]

    def get_belief(self) -> Belief:
        """With every row counted. It never warns, since no buffered row makes a check due."""
        # The length first: rows that are counted in between are then in the checkpoint.
        return self.entries[0].belief if len(self.entries) == 1 else self._count_rows().belief

    @one_at_a_time
    def apply_update(self, update: Callable[[Belief], Belief]) -> None:
        checkpoint = self._count_rows()
        belief, checked = update(checkpoint.belief), checkpoint.checked
        if belief.weight >= _compute_next_check_weight(checked):
            # Before the assignment: a warning that the user has made an error must change nothing.
            belief.warn_of_conflict(checked)
            checked = belief
        elif belief.weight < checked.weight / 2:  # Forgetting has shrunk the evidence.
            checked = belief
        update_count = 0 if checked is belief else checkpoint.update_count + 1
        self.entries[0] = Checkpoint.from_belief(belief, checked, update_count)

    @one_at_a_time
    def _count_rows(self) -> Checkpoint:
        checkpoint, *rows = self.entries[:]
        if rows:
            belief = checkpoint.belief.with_plain_rows(rows)
            update_count = checkpoint.update_count + len(rows)
            checkpoint = Checkpoint.from_belief(belief, checkpoint.checked, update_count)
            self.entries[: 1 + len(rows)] = [checkpoint]
        return checkpoint


def _compute_next_check_weight(checked: Belief) -> float:
    """The next power of two, so that the checks cost a stream nothing."""
    return 2.0 ** math.frexp(checked.weight)[1] if checked.weight else 0.0


def _compute_capacity(belief: Belief, checked: Belief, update_count: int) -> int:
    """The first row is never buffered: it may fix the columns, or give the model groups."""
    if not (check_weight := _compute_next_check_weight(checked)):
        return 0
    is_saturated = belief.forgetting < 1 and update_count > _SATURATION_FACTOR * check_weight
    if is_saturated or not belief.can_conflict:
        return _MAX_BUFFERED_ROWS
    return min(_MAX_BUFFERED_ROWS, math.ceil(check_weight - belief.weight) - 1)
