"""WingIt: Good-Turing, with a window around each position left out. It costs one sort."""

import numpy as np

from priorly.arrays import Array

# The longest memory that is looked for, as a share of the stream.
_LONGEST_SHARE = 0.05
# Leaving out a further tenth of independent symbols adds at most about 0.1 / e to the unseen mass.
_MOST_RISE = 0.05


class Stream:
    """Symbols as whole numbers from zero. Its arrays are sorted by symbol, and then by position."""

    def __init__(self, codes: Array) -> None:
        self._length = n = len(codes)
        # Symbols lie 2n apart, so that no window reaches from one to the next.
        self._keys = np.sort(codes.astype(np.int64) * (2 * n) + np.arange(n))
        counts = np.bincount(codes)
        counts = counts[counts > 0]
        ends = np.cumsum(counts)
        self._starts, self._counts = ends - counts, np.repeat(counts, counts)
        first, last = (np.repeat(self._keys[at], counts) for at in (self._starts, ends - 1))
        # The distance to the farthest occurrence: with any greater tau, the symbol looks unseen.
        self._reaches = np.maximum(self._keys - first, last - self._keys)
        self.unseen = np.cumsum(np.bincount(self._reaches, minlength=n)) / n
        """WingIt's mass of unseen symbols, at tau = 1, 2, ..., n."""

    def masses(self, tau: int) -> dict[str, Array]:
        """By count, from zero to the largest: WingIt's up to n^(1/3), and the plug-in above."""
        keys, n = self._keys, self._length
        near = np.searchsorted(keys, keys + tau) - np.searchsorted(keys, keys - tau, "right")
        plug_in = np.bincount(self._counts) / n
        windowed = np.bincount(self._counts - near, minlength=len(plug_in)) / n
        mass, common = windowed.copy(), slice(int(np.cbrt(n) + 1e-9) + 1, None)
        # A rare symbol with one long run is in both parts. Only the plug-in is wrong about it, so
        # only the plug-in is scaled to make the total 1.
        if plug_in[common].size:
            mass[common] = plug_in[common] * windowed[common].sum() / plug_in[common].sum()
        return {"mass": mass, "wing_it": windowed, "plug_in": plug_in}

    def flattening(self) -> tuple[int, bool]:
        """A tau past which the unseen mass only creeps up, and whether it ever does just that.

        A wider window leaves fewer symbols to meet, so even independent ones give a slow, straight
        rise. That is measured far out, and taken off.
        """
        longest = max(1, int(_LONGEST_SHARE * self._length))
        is_far = (longest <= self._reaches) & (self._reaches < 2 * longest)
        by_symbol = np.add.reduceat(is_far, self._starts, dtype=float) / self._length
        # Two sds of the gap between two such rises. A symbol's positions count as one event.
        rise, noise = by_symbol.sum(), 2 * np.sqrt(2 * np.square(by_symbol).sum())
        level = self.unseen[:longest] - min(rise, _MOST_RISE) * np.arange(longest) / longest
        first = int(np.argmax(level >= level[-1] - min(noise, _MOST_RISE)))
        # Twice as far, since too small a tau costs much more than too large a one.
        return 2 * first + 1, bool(rise <= _MOST_RISE + min(noise, _MOST_RISE) / 2)
