"""Look back over the record, in the light of all the rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from priorly.anomaly.change_point.stream import Stream
from priorly.anomaly.change_point.sweep import Sweep
from priorly.arrays import Array


def change_probabilities(stream: Stream) -> Array:
    """P(a new segment begins at each recorded row). The first row of all is no change."""
    pieces, carried = [], np.ones(1)
    for sweep, heirs, shares in _backwards(stream):
        began = sweep.smoothed(carried[heirs] * shares)
        carried = began[: sweep.old]
        pieces.append(began[sweep.old :])
    probabilities = np.minimum(np.concatenate(pieces[::-1]), 1)
    probabilities[0] *= stream.first_recorded > 0
    return probabilities


@dataclass(frozen=True)
class Segmentations:
    """The segments of many draws that reach into the record, ordered by draw and then by start."""

    draws: Array
    starts: Array
    stops: Array
    seen: int

    @classmethod
    def drawn(cls, stream: Stream, rng: np.random.Generator, count: int) -> Self:
        found, current = [], np.zeros(count, dtype=int)
        for sweep, heirs, shares in _backwards(stream):
            # Each heir's shares sum to 1, so heir k owns the stretch from k to k + 1.
            current = np.searchsorted(np.cumsum(shares), current + rng.random(count)).clip(
                np.searchsorted(heirs, current), np.searchsorted(heirs, current, "right") - 1
            )
            starts, edges = sweep.after.starts, np.cumsum(sweep.origins, axis=0)
            while len(moving := np.flatnonzero((current >= sweep.old) & (starts[current] > 0))):
                found.append((moving, starts[current[moving]]))
                own = edges[:, current[moving] - sweep.old]
                current[moving] = (own <= own[-1] * rng.random(len(moving))).sum(axis=0)
        found.append((np.arange(count), starts[current]))
        draws, starts = map(np.concatenate, zip(*found, strict=True))
        order = np.lexsort((starts, draws))
        draws, starts = draws[order], starts[order]
        stops = np.where(np.diff(draws, append=count) == 0, np.roll(starts, -1), stream.seen)
        return cls(draws, starts, stops, stream.seen)

    def holding(self, rows: Array) -> Array:
        """The segment that holds each of ``rows``, in each draw."""
        wanted = np.arange(self.draws[-1] + 1)[:, None] * self.seen + rows
        return np.searchsorted(self.draws * self.seen + self.starts, wanted, "right") - 1

    def nearest_starts(self, rows: Array) -> Array:
        own = self.holding(rows)
        starts, stops = self.starts[own], self.stops[own]
        is_later = (stops < self.seen) & ((stops - rows < rows - starts) | (starts == 0))
        return np.where(is_later, stops, starts)


def _backwards(stream: Stream) -> Iterator[tuple[Sweep, Array, Array]]:
    """Each block's sweep from the last, with the heirs and shares of its candidates.

    Those of the last block have one heir between them: the whole posterior.
    """
    sweep = stream.sweep(stream.blocks[-1])
    yield sweep, np.zeros(len(sweep.after), dtype=int), sweep.after.probabilities
    for block in stream.blocks[-2::-1]:
        sweep = stream.sweep(block)
        yield sweep, *sweep.after.thinned(stream.most_candidates)[1:]
