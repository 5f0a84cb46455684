"""Which rows of a table that is too large to hold are kept, to calibrate on.

They come in runs, so that serial dependence shows, and the runs are spread over the table. The rule
reads a row's position within its class alone, so chunks and batches do not change the sample.
"""

import numpy as np

from priorly import limits
from priorly.arrays import Array, row_blocks

# In a sorted table a run is all one value, and longer ones would leave gaps in its tails.
_RUN = 5
# Its multiples fill (0, 1) evenly, and fall in step with no cycle in the data.
_GOLDEN = (5**0.5 - 1) / 2


def shares(counts: Array, width: int) -> Array:
    """Of each class's rows. They halve as rows arrive, so that a sample is seldom thinned."""
    most = np.clip(limits.SAMPLED_VALUES // width, *limits.SAMPLED_ROWS)
    return 0.5 ** np.ceil(np.log2(np.maximum(counts / most, 1)))


def among_new(codes: Array, earlier: Array, kept: Array) -> Array:
    """Positions of the rows to keep, of classes ``codes``, after ``earlier`` rows of each class."""
    is_kept = np.empty(len(codes), dtype=bool)
    for code, (count, share) in enumerate(zip(earlier, kept, strict=True)):
        (members,) = np.nonzero(codes == code)
        is_kept[members] = _priorities((count + np.arange(len(members))) // _RUN) < share
    return np.flatnonzero(is_kept)


def among_kept(codes: Array, counts: Array, before: Array, after: Array) -> Array:
    """Positions in a sample of ``counts`` rows that remain, once its shares have fallen."""
    is_kept = np.empty(len(codes), dtype=bool)
    for code, count in enumerate(counts):
        (members,) = np.nonzero(codes == code)
        is_kept[members] = _kept_priorities(count, before[code]) < after[code]
    return np.flatnonzero(is_kept)


def _kept_priorities(count: int, share: float) -> Array:
    """Of each row in the sample of a class of ``count`` rows."""
    kept = []
    for block in row_blocks(count // _RUN + 1, 1, 2**20):
        runs = np.arange(block.start, block.stop)
        runs = runs[_priorities(runs) < share]
        kept.append(np.repeat(_priorities(runs), np.minimum(count - runs * _RUN, _RUN)))
    return np.concatenate(kept)


def _priorities(runs: Array) -> Array:
    return runs * _GOLDEN % 1
