"""Feed rows to the filter in blocks, and keep a record of the latest."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from priorly.anomaly.change_point import tables
from priorly.anomaly.change_point.candidates import Candidates
from priorly.anomaly.change_point.endings import Endings
from priorly.anomaly.change_point.lengths import Lengths
from priorly.anomaly.change_point.segments import BLOCK_ROWS, SegmentModel
from priorly.anomaly.change_point.sweep import Sweep
from priorly.families.rows import Rows


@dataclass(frozen=True)
class Block:
    """All that it takes to sweep these rows again."""

    before: Candidates
    rows: Rows
    prepared: Rows


@dataclass(frozen=True)
class Stream:
    """``waiting`` are the rows that fill no block yet."""

    model: SegmentModel
    lengths: Lengths
    most_candidates: int
    candidates: Candidates | None = None
    waiting: Rows | None = None
    blocks: tuple[Block, ...] = ()
    endings: Endings = field(default_factory=Endings)

    @property
    def filtered(self) -> int:
        return 0 if self.candidates is None else self.candidates.seen

    @property
    def seen(self) -> int:
        return self.filtered + (0 if self.waiting is None else len(self.waiting))

    @property
    def first_recorded(self) -> int:
        return self.blocks[0].before.seen if self.blocks else 0

    def extended(self, rows: Rows, history: int | None) -> Self:
        """The record then covers ``history`` rows or more, and all of ``rows``."""
        waiting = Rows.join([rows] if self.waiting is None else [self.waiting, rows])
        stream, model = replace(self, waiting=waiting), self.model
        ready = (len(waiting) - model.lookahead) // BLOCK_ROWS * BLOCK_ROWS
        if ready <= 0 or stream.seen < model.warm_up:
            return stream
        stream = stream._advanced(ready)
        if history is None:
            return stream
        kept = max(history, len(rows)) // BLOCK_ROWS + 1
        return replace(stream, blocks=stream.blocks[-kept:])

    def finished(self) -> Self:
        """As if no more rows were to come."""
        return self._advanced(len(self.waiting)) if self.waiting else self

    def conflict_since(self, earlier: Self) -> str | None:
        """How the rows contradict the prior, if the first few batches have just shown it."""
        if earlier.seen >= BLOCK_ROWS or earlier.seen.bit_length() == self.seen.bit_length():
            return None
        if earlier.waiting and self.model.conflict(earlier.waiting):
            return None
        recorded = [block.rows for block in self.blocks] + ([self.waiting] if self.waiting else [])
        return self.model.conflict(Rows.join(recorded))

    def sweep(self, block: Block) -> Sweep:
        return Sweep.of(self.model, self.lengths, block.before, block.prepared)

    def best_starts(self) -> list[int]:
        """Of the segments of the most probable segmentation."""
        if self.candidates is None:
            return []
        starts = [int(self.candidates.starts[self.candidates.best])]
        while starts[-1]:
            starts.append(self.endings[starts[-1]][0])
        return starts[::-1]

    def best_statistics(self) -> Any:
        """The table of those segments."""
        assert self.candidates is not None
        last = tables.take(self.candidates.statistics, [self.candidates.best])
        ended = [self.endings[start][1] for start in self.best_starts()[1:]]
        return tables.unflattened(np.vstack([*ended, tables.flattened(last)]), last)

    def _advanced(self, count: int) -> Self:
        assert self.waiting is not None
        model, candidates, blocks = self.model, self.candidates, list(self.blocks)
        endings = self.endings
        earlier = [block.rows for block in blocks[-1:]]
        rows, skipped = Rows.join([*earlier, self.waiting]), sum(map(len, earlier))
        if candidates is None:
            model = model.warmed(rows[: model.warm_up])
        for first in range(skipped, skipped + count, BLOCK_ROWS):
            stop, left = min(first + BLOCK_ROWS, skipped + count), max(0, first - BLOCK_ROWS)
            near = Rows.join([rows[left : stop + model.lookahead]])
            own = slice(first - left, stop - left)
            prepared, model = model.prepared(near, own)
            if candidates is None:
                candidates = Candidates.none(model.statistics_of_each(prepared))
            before = candidates.thinned(self.most_candidates)[0]
            blocks.append(Block(before, near[own], prepared))
            sweep = Sweep.of(model, self.lengths, before, prepared)
            candidates = sweep.after
            endings = endings.append_block(before.seen, *sweep.best_endings())
            if endings.needs_pruning:
                endings = endings.prune_unreachable(candidates.starts)
        return replace(
            self,
            model=model,
            candidates=candidates,
            waiting=Rows.join([rows[skipped + count :]]),
            blocks=tuple(blocks),
            endings=endings,
        )
