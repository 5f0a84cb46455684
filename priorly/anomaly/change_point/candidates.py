"""The filter's state: the rows at which the current segment may have begun."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from priorly.anomaly.change_point import tables
from priorly.arrays import Array


@dataclass(frozen=True)
class Candidates:
    """After ``seen`` rows, in the order of their ``starts``. ``statistics`` run from there on.

    ``log_before`` is the log probability of the earlier rows and a change at the start, summed
    over their segmentations, and ``best_before`` is that of the best one. ``log_since`` is the
    log probability of the rows from there on, and of no change among them.
    """

    seen: int
    starts: Array
    log_before: Array
    best_before: Array
    log_since: Array
    statistics: Any

    @classmethod
    def none(cls, like: Any) -> Self:
        """``like`` is any table of the model's statistics."""
        nothing = np.empty(0, dtype=np.int64)
        return cls(0, nothing, np.empty(0), np.empty(0), np.empty(0), tables.take(like, nothing))

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def log_joint(self) -> Array:
        return self.log_before + self.log_since

    @property
    def probabilities(self) -> Array:
        weights = np.exp(self.log_joint - self.log_joint.max())
        return weights / weights.sum()

    @property
    def best(self) -> int:
        """The one that ends the most probable segmentation."""
        return int(np.argmax(self.best_before + self.log_since))

    def take(self, chosen: Array) -> Self:
        numbers = (self.starts, self.log_before, self.best_before, self.log_since)
        starts, before, best, since = (part[chosen] for part in numbers)
        statistics = tables.take(self.statistics, chosen)
        return type(self)(self.seen, starts, before, best, since, statistics)

    def thinned(self, most: int) -> tuple[Self, Array, Array]:
        """At most ``most``; which of those stands for each of these; and each one's share of it.

        A start that is dropped hands its probability to the nearest that is kept, whose segment
        holds nearly the same rows and so will fare nearly alike.
        """
        if len(self) <= most:
            return self, np.arange(len(self)), np.ones(len(self))
        kept, log_joint = self._worth_keeping(most), self.log_joint
        heirs = np.searchsorted((self.starts[kept][:-1] + self.starts[kept][1:]) / 2, self.starts)
        pooled = np.logaddexp.reduceat(log_joint, np.searchsorted(heirs, np.arange(most)))
        fewer = replace(self.take(kept), log_before=pooled - self.log_since[kept])
        return fewer, heirs, np.exp(log_joint - pooled[heirs])

    def _worth_keeping(self, most: int) -> Array:
        """The likeliest of each band of ages, and then the likeliest of the rest.

        Probability alone would keep only recent starts, and a small change needs its start to
        survive for a long time before the evidence tells.
        """
        merit = self.best_before + self.log_since
        log_ages = np.log(self.seen - self.starts)
        bands = (log_ages * ((most // 2 - 1) / log_ages[0])).astype(int)
        order = np.argsort(-merit, kind="stable")
        is_leader = np.zeros(len(self), dtype=bool)
        is_leader[np.unique(bands[order], return_index=True)[1]] = True
        return np.sort(order[np.argsort(~is_leader, kind="stable")[:most]])
