"""The statistics that ``predictive_check`` knows by name. Each reduces the last axis: the rows."""

from collections.abc import Callable

import numpy as np

from priorly.arrays import Array


def dispersion(counts: Array, sizes: Array, are_trials: bool) -> Array:
    """Pearson's χ² for each degree of freedom. For plain counts: the variance over the mean."""
    rate = counts.sum(axis=-1, keepdims=True, dtype=float) / sizes.sum()
    expected = rate * sizes
    variance = expected * (1 - rate) if are_trials else expected
    terms = (counts - expected) ** 2 / np.where(variance > 0, variance, 1)
    return terms.sum(axis=-1) / max(1, np.count_nonzero(sizes) - 1)


def _centred(values: Array) -> Array:
    return values - values.mean(axis=-1, keepdims=True)


def _over_variance(moment: Array, centred: Array, power: float) -> Array:
    """Constant rows have no shape, and get 0."""
    variance = (centred * centred).mean(axis=-1)
    return moment / np.where(variance > 0, variance, 1) ** power


def _skewness(values: Array) -> Array:
    centred = _centred(values)
    return _over_variance((centred * centred * centred).mean(axis=-1), centred, 1.5)


def _autocorrelation(values: Array) -> Array:
    centred = _centred(values)
    lagged = (centred[..., 1:] * centred[..., :-1]).sum(axis=-1) / values.shape[-1]
    return _over_variance(lagged, centred, 1)


NAMED: dict[str, Callable[[Array], Array]] = {
    "min": lambda values: values.min(axis=-1),
    "max": lambda values: values.max(axis=-1),
    "mean": lambda values: values.mean(axis=-1),
    "median": lambda values: np.median(values, axis=-1),
    "sd": lambda values: values.std(axis=-1, ddof=min(1, values.shape[-1] - 1)),
    "zeros": lambda values: (values == 0).sum(axis=-1),
    "skewness": _skewness,
    "autocorrelation": _autocorrelation,
}
"""Those that need no trials or exposure."""
