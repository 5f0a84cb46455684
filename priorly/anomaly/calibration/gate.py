"""Test a score model against the held-out scores."""

import math
from fractions import Fraction
from functools import lru_cache, partial
from operator import call

import numpy as np
from scipy import special

from priorly.anomaly.calibration.law import ScoreModel
from priorly.arrays import Array
from priorly.threads import in_threads

# Together these reject a right model about 2% of the time. Most goes to the spread, which is the
# sharpest test for heavy tails: for T² it is Mardia's kurtosis.
_WIDE_LEVEL, _NARROW_LEVEL = 0.013, 0.001
_HIGH_LEVEL, _LOW_LEVEL = 0.003, 0.002
_FEW_SCORES, _MANY_SCORES = 20, 100_000


def why_rejected(model: ScoreModel, scores: Array) -> str | None:
    """How the scores contradict the model, if they do. No one rate is assumed."""
    count, measures = len(scores), (partial(np.sort, scores), partial(_spread, model, scores))
    ascending, (spread, shape) = (in_threads if count > _MANY_SCORES else map)(call, measures)
    if spread is not None:
        wider = _chance_of_wider(spread, count, shape)
        # Few leave-one-out scores spread more than independent ones, so ask more of them.
        if wider < _WIDE_LEVEL * count / (count + _FEW_SCORES) or 1 - wider < _NARROW_LEVEL:
            return f"they spread {np.sqrt(spread * shape):.2f} times as widely as it expects"
    ranks = np.unique((count ** np.linspace(0, 1, 2 + int(np.log2(count)))).round().astype(int))
    chances = model.held_out_survival(ascending[-ranks])
    # The k-th smallest of n uniform values is Beta(k, n + 1 - k).
    surprises = special.betainc(ranks, count + 1 - ranks, chances)
    worst = np.argmin(surprises)
    if surprises[worst] < _HIGH_LEVEL / len(ranks):
        return f"{ranks[worst]:,} lie where it expects {count * chances[worst]:,.3g}"
    if 1 - surprises.max() < _LOW_LEVEL / len(ranks):
        return "some are smaller than it expects"
    return None


def _spread(model: ScoreModel, scores: Array) -> tuple[float | None, float]:
    """The variance over the squared mean, on the scale of a gamma; and that gamma's shape."""
    values, shape = model.as_gamma(scores)
    if not (mean := values.mean()) > 0:
        return None, shape
    relative = values / mean
    relative -= 1
    return float(np.einsum("i,i", relative, relative)) / len(values), shape


def _chance_of_wider(spread: float, count: int, shape: float) -> float:
    """For gamma values' variance over their squared mean, by a matching inverse gamma."""
    mean, sd, skew = _spread_moments(count, shape)
    fitted = 3 + (8 + 4 * math.sqrt(4 + skew**2)) / skew**2
    relative = 1 + (spread - mean) / (sd * math.sqrt(fitted - 2))
    return float(special.gammainc(fitted, (fitted - 1) / relative)) if relative > 0 else 1.0


@lru_cache(maxsize=64)
def _spread_moments(n: int, shape: float) -> tuple[float, float, float]:
    """Mean, sd and skewness, from a Dirichlet's moments. Floats would cancel to nothing."""
    a = Fraction(round(64 * shape), 64)

    def rising(start: Fraction, terms: int) -> Fraction:
        return math.prod((start + step for step in range(terms)), start=Fraction(1))

    two, four, six = (rising(a, terms) for terms in (2, 4, 6))
    first = n * two / rising(n * a, 2)
    second = n * (four + (n - 1) * two**2) / rising(n * a, 4)
    third = n * (six + 3 * (n - 1) * four * two + (n - 1) * (n - 2) * two**3) / rising(n * a, 6)
    sd = math.sqrt(second - first**2)
    skew = float(third - 3 * first * second + 2 * first**3) / sd**3
    return float(n * first - 1), n * sd, max(skew, 1e-3)
