"""The posterior of a mean and a covariance, for rows that need not be Gaussian or independent."""

from functools import reduce

import numpy as np

from priorly.anomaly.calibration.sources import Source
from priorly.arrays import Array, diagonal, outer
from priorly.families.moments import Moments
from priorly.results import Draws

_GROUPS, _DEPENDENT_GROUPS = 200, 20


def draw_moments(values: Array, whole: Moments | None, is_dependent: bool, source: Source) -> Draws:
    """The Bayesian bootstrap, over runs of rows. Dependent rows get longer runs.

    If the rows are a sample of the ``whole``, the draws take its centre and its precision.
    """
    count, width = values.shape
    # No more runs than draws, so that their moments take no more memory than the answer.
    most = min(count, max(source.size, 2), _DEPENDENT_GROUPS if is_dependent else _GROUPS)
    runs = [Moments.of(run) for run in np.array_split(values, most)]
    own = reduce(Moments.merge, runs)
    sizes = np.array([[run.weight] for run in runs])
    gaps = np.array([run.distance_from(own.origin) - own.offset for run in runs])
    scatters = np.array([run.scatter for run in runs]) + sizes[..., None] * outer(gaps)
    # A mass of 1 each would understate the spread of a mean of few runs.
    weights = source.rng.gamma(max(0.5, 1 - 4 / most), size=(source.size, most))
    weights /= weights @ sizes
    offsets, squares = weights @ (sizes * gaps), weights @ scatters.reshape(most, -1)
    covariances = (squares.reshape(-1, width, width) - outer(offsets)) * (count / (count - 1))
    if whole is not None:
        narrowing = np.sqrt(count / whole.weight)
        offsets, covariances = narrowing * offsets, narrowing * (covariances - own.covariance)
        covariances += whole.covariance
    sds = np.sqrt(np.maximum(diagonal(covariances), 0))
    return {"mean": (whole or own).mean + offsets, "sd": sds, "covariance": covariances}
