"""Find each posterior draw's ideal limit, among levels at which its alarm rate can be computed."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priorly.arrays import EPSILON, Array

# In logs of the level. They crowd around the middle, to resolve a posterior of any width.
_OFFSETS = np.geomspace(1e-4, 5, 63)
_TINY = float(np.finfo(float).tiny)


def levels_around(middle: float) -> Array:
    return np.append(0, middle * np.exp(np.concatenate([-_OFFSETS[::-1], [0], _OFFSETS])))


@dataclass(frozen=True)
class Ladder:
    """Ascending ``levels``, and the nearest scores that a row can have ``below`` and ``above``."""

    levels: Array
    below: Array
    above: Array

    def climb(self, rate: Callable[[Array], Array], alpha: float, draws: int) -> Array:
        """The least score that leaves at most ``alpha``. ``rate`` takes a place for each draw."""
        low, high = np.zeros(draws, dtype=int), np.full(draws, len(self.levels) - 1)
        at_low, at_high = rate(low), rate(high)
        is_met_at_once = at_low <= alpha
        while (high - low > 1).any():
            middle = (low + high) // 2
            found = rate(middle)
            is_met = found <= alpha
            low, at_low = np.where(is_met, low, middle), np.where(is_met, at_low, found)
            high, at_high = np.where(is_met, middle, high), np.where(is_met, found, at_high)
        start, end = np.log(np.maximum([at_low, at_high], _TINY))
        share = (start - np.log(alpha)) / np.maximum(start - end, EPSILON)
        found = self.levels[low] + np.clip(share, 0, 1) * (self.levels[high] - self.levels[low])
        found = np.minimum(np.maximum(found, self.above[low]), self.below[high])
        return np.where(is_met_at_once, self.below[0], found)
