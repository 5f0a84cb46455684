"""Score training rows by a fit without them: in its own fit, a row is its own nearest neighbor."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from priorly.alerts import ThresholdError
from priorly.anomaly.calibration.choice import Choice
from priorly.anomaly.calibration.held_out import HeldOutLimit
from priorly.anomaly.copies import row_keys
from priorly.anomaly.fit import OneClassFit
from priorly.arrays import Array
from priorly.threads import on_snapshot

# The fraction of training rows that have a duplicate estimates the probability that a new row
# equals a training row. Mistaking those for training rows raises the false-alarm rate by at most
# this fraction of itself.
_MAX_DUPLICATE_FRACTION = 0.1


def get_held_out_scores(fit: OneClassFit, choice: Choice) -> Array:
    """One for each training row: the scores that set or check the threshold."""
    scores = fit._scores_in_blocks if choice.method == "blocked" else fit._held_out
    return scores if fit._firsts is None else scores[np.searchsorted(fit._originals, fit._firsts)]


@on_snapshot
def score_without_self_matches(detector: Any, values: Array, is_training: bool) -> Array:
    """The score of each row, but the held-out score of one that equals a training row.

    Unless ``is_training``, a match counts only if duplicates are too rare to explain it. A match
    that exceeds the other rows' threshold scores above ``detector.threshold``, which it helped set.
    """
    fit, values = detector._fit, detector._read(values).values
    lookup = detector._state.get_or_compute("row_lookup", partial(RowLookup.from_rows, fit.values))
    if not is_training and lookup.duplicate_fraction > _MAX_DUPLICATE_FRACTION:
        return fit.score(values)
    positions = lookup.find_rows(values)
    if not (is_match := positions >= 0).any():
        return fit.score(values)
    scores = get_held_out_scores(fit, detector._choice)[positions]
    with suppress(ThresholdError):  # Scores are defined even where no threshold is.
        threshold = detector.threshold
        is_masked = (scores <= threshold) & (scores > _compute_held_out_threshold(detector))
        scores[is_masked] = np.nextafter(threshold, np.inf)
    scores[~is_match] = fit.score(values[~is_match])
    return scores


def _compute_held_out_threshold(detector: Any) -> float:
    """The threshold from the other rows' held-out scores, for any row that could exceed it.

    It is an order statistic or an extrapolation, so omitting the largest score gives the same
    decision for each row as omitting its own.
    """
    choice, alpha, confidence = detector._choice, detector.significance_level, detector.confidence
    law = choice.law
    if not isinstance(law, HeldOutLimit) or len(law.scores) < 3:
        return np.inf
    scores = np.delete(law.scores, law.scores.argmax())
    others = detector._fit.held_out_law(scores, lambda: law.drift, choice.method == "blocked")
    return others.limit(alpha) if confidence is None else others.confident_limit(alpha, confidence)


@dataclass(frozen=True)
class RowLookup:
    """``hashes`` are distinct and sorted, and those of the ``rows`` at ``positions``."""

    rows: Array
    hashes: Array
    positions: Array
    duplicate_fraction: float

    @classmethod
    def from_rows(cls, rows: Array) -> Self:
        hashes, first, counts = np.unique(_hash_rows(rows), return_index=True, return_counts=True)
        return cls(rows, hashes, first, float(counts[counts > 1].sum() / len(rows)))

    def find_rows(self, values: Array) -> Array:
        """The position of the first equal row, or -1."""
        hashes = _hash_rows(values)
        indices = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        (candidates,) = np.nonzero(self.hashes[indices] == hashes)
        found, positions = self.positions[indices[candidates]], np.full(len(values), -1)
        is_equal = (self.rows[found] == values[candidates]).all(axis=1)
        positions[candidates[is_equal]] = found[is_equal]
        return positions


def _hash_rows(values: Array) -> Array:
    return row_keys(values + 0.0)  # Adding zero turns -0.0 into 0.0.
