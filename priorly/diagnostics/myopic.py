"""Test whether the masks of a subspace ensemble leave the law of the rows as it is."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly.anomaly.subspaces.detector import Subspaces
from priorly.anomaly.subspaces.discrepancy import Kernel, about_medians
from priorly.arrays import Array, Seed, row_blocks
from priorly.diagnostics.verdict import Verdict
from priorly.inputs import read_generator, read_positive_integer, read_probability

_MOST_ROWS_A_HALF = 500
# Two halves of five are the fewest that can be split in over 200 ways.
_FEWEST_ROWS = 10
_MOST_PERMUTATIONS = 100_000


@dataclass(frozen=True, repr=False, eq=False)
class Myopicity(Verdict):
    """The result of ``myopicity``. It is truthy when masked rows pass for rows.

    Attributes
    ----------
    statistic : float
        The biased MMD² between the two halves.
    p_value : float
        At least 1 / (permutations + 1).
    """

    statistic: float
    p_value: float
    significance_level: float
    permutations: int

    def __repr__(self) -> str:
        finding = "cannot be told" if self else "can be told"
        sign = "≤" if self.p_value <= 1 / (self.permutations + 1) else "="
        return (
            f"{self.status}: masked rows {finding} from rows "
            f"(MMD² = {self.statistic:.2g}, p {sign} {self.p_value:.2g})."
        )


def myopicity(
    detector: Subspaces,
    data: Any = None,
    *,
    significance_level: float = 0.05,
    permutations: int = 999,
    random_seed: Seed = None,
) -> Myopicity:
    """Test whether rows keep their law under a detector's masks (arXiv 2504.07522).

    The rows are split at random into halves of at most 500. Each row of one half gets a mask, drawn
    by weight, which puts the columns that it drops at their medians. A permutation test of the
    maximum mean discrepancy then compares the halves. The false-alarm rate does not rest on it.

    Parameters
    ----------
    detector : Subspaces
    data : array-like or data frame of shape (m, d), optional
        At least ten normal rows. By default the training rows, which V-GAN has seen.
    significance_level : float
        The test fails at a p-value below this.
    permutations : int
    random_seed : int, numpy.random.Generator or None

    Returns
    -------
    Myopicity

    Examples
    --------
    >>> from priorly import anomaly, datasets
    >>> wine = datasets.wine().drop(columns="cultivar")
    >>> myopicity(anomaly.Subspaces(wine), random_seed=1).status
    'fails'
    """
    if not isinstance(detector, Subspaces):
        raise ValueError(f"detector must be an anomaly.Subspaces, not {type(detector).__name__}.")
    level = read_probability(significance_level, "significance_level")
    count, rng = read_positive_integer(permutations, "permutations"), read_generator(random_seed)
    if not 1 / level < count + 1 <= _MOST_PERMUTATIONS + 1:
        raise ValueError(
            f"permutations is {count:,}, but it must be at least 1 / significance_level for the "
            f"test to be able to fail, and at most {_MOST_PERMUTATIONS:,}."
        )
    values = detector._rows.values if data is None else detector._read(data).values
    if len(values) < _FEWEST_ROWS:
        raise ValueError(f"The test needs at least {_FEWEST_ROWS} rows, not {len(values)}.")
    half, masks = min(len(values) // 2, _MOST_ROWS_A_HALF), detector._masks
    rows = about_medians(values[rng.choice(len(values), 2 * half, replace=False)])
    rows[half:] *= rng.choice(masks.flags, half, p=masks.weights)
    return Myopicity(*_compare_halves(rows, count, rng), level, count)


def _compare_halves(rows: Array, count: int, rng: np.random.Generator) -> tuple[float, float]:
    """The MMD² between the first and the second half, and its p-value."""
    # The bandwidth is of both halves, so that it is the same for every permutation.
    gram = Kernel.of(rows).between(rows, rows)[0]
    signs = np.repeat([2, -2], len(rows) // 2) / len(rows)
    observed, as_large = max(float(signs @ gram @ signs), 0), 0
    for block in row_blocks(count, len(rows)):
        shuffled = rng.permuted(np.tile(signs, (block.stop - block.start, 1)), axis=1)
        # Rounding must not break a tie.
        as_large += int((((shuffled @ gram) * shuffled).sum(axis=1) >= observed - 1e-12).sum())
    return observed, (as_large + 1) / (count + 1)
