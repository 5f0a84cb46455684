"""Choose how a limit is set, and put the choice in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from priorly.anomaly.calibration.dependence import why_dependent
from priorly.anomaly.calibration.law import ScoreLaw
from priorly.anomaly.calibration.sort_keys import find_sorted_rows
from priorly.arrays import Array
from priorly.views import Card

METHODS = ("auto", "model", "empirical", "blocked")


@dataclass(frozen=True)
class Calibration(Card):
    """How a detector's limit was set. ``str()`` gives it in plain words.

    Attributes
    ----------
    method : {"model", "empirical", "blocked"}
    reason : str
        Why that method.
    limit : str
        Where the limit in use comes from.
    achieved_rate : float, or a dict of them by pair of classes
        The share of held-out normal rows that score above the limit. Ties at the limit raise no
        alarm, so they lower it. It is NaN for a `Predictive` that has no rows.
    unit : {"row", "window"}
        What is scored.
    """

    method: str
    reason: str
    limit: str
    achieved_rate: Any
    unit: str = "row"

    def __str__(self) -> str:
        rates = self.achieved_rate
        rate = f"up to {max(rates.values()):.2%}" if isinstance(rates, dict) else f"{rates:.2%}"
        is_known = isinstance(rates, dict) or not np.isnan(rates)
        flags = f", which flags {rate} of the held-out normal {self.unit}s" * is_known
        return f"{self.method}: {self.reason}. It uses the {self.limit}{flags}."

    __repr__ = __str__


@dataclass(frozen=True)
class Choice:
    method: str
    reason: str
    law: ScoreLaw


def choose_for_classes(method: str, classes: Array, rows: Array) -> tuple[str, str]:
    """The method and the reason. A table sorted by class is not dependent for that alone."""
    if method != "auto":
        return method, asked_for(method)
    parts = [rows[classes == code] for code in range(classes.max() + 1)]
    # Concatenating the classes would hide the sort keys.
    if find_sorted_rows(largest := max(parts, key=len))[1]:
        parts = [largest]
    within = np.concatenate([part - part.mean(axis=0) for part in parts])
    if evidence := why_dependent(within):
        return "blocked", held_out_in_blocks(evidence)
    return "empirical", "the rows of each class look independent"


def asked_for(method: str) -> str:
    return f"calibration={method!r} was asked for"


def held_out_in_blocks(evidence: str) -> str:
    return f"the rows are serially dependent ({evidence}), so they are held out in blocks"
