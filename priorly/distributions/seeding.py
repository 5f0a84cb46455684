"""Derive a generator from a seed and a posterior.

Two posteriors that are drawn from one stream share its uniforms, so their draws correlate and a
contrast between them has too little variance. The generators here are independent between
posteriors, and the same for equal ones in any process.
"""

import hashlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from priorly.arrays import Array

PROBE_DRAW_COUNT = 4
_RANGE_BITS = 24


def fold_data(rng: np.random.Generator, *arrays: Any) -> np.random.Generator:
    """Return a generator seeded by ``rng`` and by the exact numbers that determine a posterior."""
    digest = hashlib.blake2b(digest_size=16)
    for array in arrays:
        values = np.asarray(array, dtype=float)
        # Zero and NaN each have more than one bit pattern.
        canonical = np.where(np.isnan(values), np.inf, values + 0.0)
        digest.update(repr(canonical.shape).encode() + canonical.astype("<f8").tobytes())
    return np.random.default_rng([int(rng.integers(2**63)), int.from_bytes(digest.digest())])


def fold_posterior(
    rng: np.random.Generator, draw: Callable[[np.random.Generator, int], Mapping[str, Array]]
) -> np.random.Generator:
    """Return a generator seeded by ``rng`` and by the posterior that ``draw(rng, count)`` samples.

    A few draws from a constant seed identify a continuous posterior, whatever its family.
    """
    probe = draw(np.random.default_rng(0), PROBE_DRAW_COUNT)
    return fold_data(rng, *(round_to_range(values)[:2] for values in probe.values()))


def round_to_range(values: Any) -> Array:
    """Round to 1e-7 of the range along the first axis.

    That removes the rounding errors that depend on how rows were batched, and keeps the differences
    between posteriors at any location and scale.
    """
    values = np.asarray(values, dtype=float)
    with np.errstate(all="ignore"):
        step = np.exp2(np.round(np.log2(np.ptp(values, axis=0))) - _RANGE_BITS)
        rounded = np.round(values / step) * step
    return np.where(np.isfinite(rounded), rounded, values)
