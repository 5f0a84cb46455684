"""priorly's own errors, and its warnings, which are attributed to the caller's line."""

import functools
import inspect
import warnings
from pathlib import Path

# A cached property runs through functools, on its way from one of priorly's lines to another.
_NOT_THE_CALLER = (Path(__file__).parent, Path(functools.__file__))


class PriorlyWarning(UserWarning):
    """The base of every warning that priorly gives."""


class PriorConflictWarning(PriorlyWarning):
    """The prior and the data disagree so much that the posterior resembles neither."""


class TruncatedPriorWarning(PriorlyWarning):
    """Part of the prior lies outside the parameter's range, and is left out."""


class ConvergenceError(RuntimeError):
    """MCMC gave no sound draws, so there is no answer."""


class ThresholdError(ValueError):
    """No threshold can both hold the requested false-alarm rate and flag an anomaly."""


def warn(message: str, category: type[PriorlyWarning] = PriorlyWarning) -> None:
    frame, level = inspect.currentframe(), 1
    while frame is not None and any(
        map(Path(frame.f_code.co_filename).is_relative_to, _NOT_THE_CALLER)
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
