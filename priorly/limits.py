"""Sizes past which priorly keeps less, or refuses before it allocates."""

import math
import sys
from typing import Any

import numpy as np

KEPT_VALUES = 1_000_000
"""A model keeps a copy of its rows while they hold at most this many numbers."""

SAMPLED_VALUES = 2**23
SAMPLED_ROWS = 20_000, 200_000
"""Of a Dask or memory-mapped table, a detector keeps about so many numbers, within these rows."""

COLUMNS = 5_000
"""Columns of a Gaussian model or detector, whose covariance is a dense square."""

GRAPH_COLUMNS = 1_000
"""Vertices of the graph of a `GWishart`."""

COUNTED_COLUMNS = 50_000_000
"""Columns of `NaiveBayes`, which holds a few dense vectors however sparse its rows are."""

DRAWN_VALUES = 250_000_000
"""Numbers (2 GB) in the draws of one call."""

DEFAULT_GROUP_VALUES = 25_000_000
"""Numbers (200 MB) in a draws × rows ArviZ group that the user has not asked for by name."""

SAMPLED_PARAMETERS = 1_000
"""Free scalar parameters in a model for MCMC."""

CLASSES = 200
"""Classes of a labelled detector, which keeps a threshold for every pair."""

NEIGHBOURS = 1_000
"""Nearest rows that one row is compared with."""

CONFIDENCE = 0.9999
"""A detector's ``confidence``, which is read from posterior draws."""

MAGNITUDE = 1e140
"""Absolute size of a measurement: sums of squares of larger ones overflow."""

SPREAD = 1e-150
"""Range of a detector's column that varies at all: squares of smaller ones underflow."""

COUNT = 2**53
"""Size of a count: past it float64 skips whole numbers."""

EVENT_COUNT = 10**12
"""Events in one observation of a model: log-gamma terms of larger counts cancel in float64.

The most frequent outcome is exempt, so that rare events can have up to `COUNT` trials.
"""

_MAX_LOG_EVIDENCE_ERROR = 0.1

FILE_BYTES = 16_000_000_000
"""Bytes (16 GB) in a saved file, once unpacked."""


def require_file_size(size: int, file: str) -> None:
    if size > FILE_BYTES:
        raise ValueError(
            f"{file} is too large: its {size:,} bytes pass the limit of {FILE_BYTES:,}. "
            "Fit on fewer rows, or raise priorly.limits.FILE_BYTES if memory allows."
        )


def require_accurate_log_evidence(log_evidence: float, statistics: Any) -> float:
    """Return ``log_evidence`` unless the rounding error of its log-gamma terms is significant."""
    counts = getattr(statistics, "counts", None)
    total = 0.0 if counts is None else float(np.sum(counts))
    error = sys.float_info.epsilon * total * math.log1p(total)
    if error > max(_MAX_LOG_EVIDENCE_ERROR, 1e-9 * abs(log_evidence)):
        raise ValueError(
            f"log_evidence has a rounding error of about {error:.2g} at a total count of "
            f"{total:.3g}. The posterior is unaffected. To compare models, use fewer rows, or "
            "bayes.gaussian for large counts."
        )
    return log_evidence


def require_drawable(draws: int, values_per_draw: int) -> None:
    if draws * values_per_draw > DRAWN_VALUES:
        raise ValueError(
            f"{draws:,} draws of {values_per_draw:,} numbers each pass the limit of "
            f"{DRAWN_VALUES:,} numbers. Ask for fewer with draws= or chains=."
        )


def require_columns(width: int, argument: str, most: int | None = None) -> None:
    if width > (most := most or COLUMNS):
        raise ValueError(
            f"{argument} has {width:,} columns, past the limit of {most:,}. "
            "Each row should be one observation: transpose the table, or select fewer columns."
        )


def require_sampleable(scalars: int) -> None:
    if scalars > SAMPLED_PARAMETERS:
        raise ValueError(
            f"This model has {scalars:,} free parameters, past the limit of "
            f"{SAMPLED_PARAMETERS:,} for MCMC. Use fewer columns or categories."
        )
