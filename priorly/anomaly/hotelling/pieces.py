"""The moments of all the rows but a fold, without a pass over the rest for each fold."""

from functools import reduce

import numpy as np

from priorly.anomaly.rounding import SAMPLE_ROWS
from priorly.arrays import Array
from priorly.families.moments import Moments
from priorly.threads import in_threads, shares_of_rows


class Pieces:
    """Merging pieces keeps the digits that subtracting a fold with an outlier in it would lose."""

    def __init__(self, values: Array) -> None:
        self._values, self._whole = values, dict[int, Moments]()

    def without(self, fold: Array) -> tuple[Moments, Array]:
        """The moments of the rows outside the ascending ``fold``, and the first few of them."""

        def of_piece(piece: slice) -> Moments:
            first, last = np.searchsorted(fold, [piece.start, piece.stop])
            if first < last:
                return Moments.of(np.delete(self._values[piece], fold[first:last] - piece.start, 0))
            if piece.start not in self._whole:
                self._whole[piece.start] = Moments.of(self._values[piece])
            return self._whole[piece.start]

        moments = reduce(Moments.merge, in_threads(of_piece, shares_of_rows(*self._values.shape)))
        leading = np.ones(len(self._values), dtype=bool)
        leading[fold] = False
        (rest,) = np.nonzero(leading[: len(fold) + SAMPLE_ROWS])
        return moments, self._values[rest[:SAMPLE_ROWS]]
