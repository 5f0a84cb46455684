"""Choose the stretch of an axis that shows a distribution well."""

from typing import Any

import numpy as np

from priorly.arrays import Array

type Span = tuple[float, float]

BULK = np.array([0.001, 0.1, 0.9, 0.999])
"""The quantiles that ``bulk`` reads."""

OFF_SCALE_RATIO = 1000
"""A value past this multiple of a typical one is drawn off the scale, or it would flatten them."""

_LONGEST_TAIL = 2.0


def bulk(quantiles: Array) -> Span:
    """Nearly all the mass, less any heavy tail that would squeeze the rest into a sliver."""
    far_low, low, high, far_high = np.clip(quantiles, -1e300, 1e300)
    # A gamma with a tiny shape has most of its mass within a rounding error of zero.
    is_spike = high - low <= 1e-15 * (far_high - far_low) and abs(high) < 1
    reach = np.inf if is_spike else _LONGEST_TAIL * (high - low)
    return float(max(far_low, low - reach)), float(min(far_high, high + reach))


def bulk_of(law: Any) -> Span:
    # A vague prior's far quantiles overflow.
    with np.errstate(all="ignore"):
        return bulk(law.ppf(BULK))


def union(*spans: Span) -> Span:
    return min(low for low, _ in spans), max(high for _, high in spans)


def within(span: Span, bounds: Span) -> Span:
    return float(max(span[0], bounds[0])), float(min(span[1], bounds[1]))


def width(span: Span) -> float:
    return span[1] - span[0]


def padded(span: Span, share: float) -> Span:
    """A single point gets some width too."""
    margin = share * (width(span) or abs(span[0]) or 1)
    return span[0] - margin, span[1] + margin
