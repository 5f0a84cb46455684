"""What can be done to the sufficient statistics of any likelihood. Leading axes are groups."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np


def mapped[Statistics](
    change: Callable[..., Any], first: Statistics, *others: Statistics
) -> Statistics:
    """``change`` of each part, as in ``mapped(lambda part: part[chosen], statistics)``."""
    each: tuple[Any, ...] = (first, *others)
    names = [field.name for field in fields(each[0])]
    return type(first)(*(change(*(np.asarray(getattr(s, n)) for s in each)) for n in names))


def picked[Statistics](statistics: Statistics, chosen: Any) -> Statistics:
    """Of one group, or of several."""
    return mapped(lambda part: part[chosen], statistics)


def stacked[Statistics](each: Sequence[Statistics]) -> Statistics:
    return mapped(lambda *parts: np.stack(parts), *each)
