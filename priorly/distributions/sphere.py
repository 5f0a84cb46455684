"""One coordinate, or the angle, of a mixture of von Mises-Fisher directions."""

from typing import Any

import numpy as np
from scipy import special

from priorly.arrays import Array
from priorly.distributions.bessel import tilt
from priorly.distributions.curves import curve_law

_NODES = 257


def length_and_direction(vectors: Array) -> tuple[Array, Array]:
    """A vector of length 0 points along the first axis."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    first_axis = np.eye(1, vectors.shape[-1])[0]
    return lengths[..., 0], np.where(lengths, vectors / np.where(lengths, lengths, 1), first_axis)


def angles_of(directions: Array, centre: Any = 0.0) -> Array:
    """Of points on the circle, within π of ``centre``."""
    turned = (directions[..., 0] + 1j * directions[..., 1]) * np.exp(-1j * centre)
    return centre + np.angle(turned)


def on_circle(angles: Any) -> Array:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def law_around(centre: float, concentration: float, log_density: Any) -> Any:
    """Of an angle within π of ``centre``. ``log_density`` takes a vector of angles."""
    steps, at, log_widths = _steps(centre, concentration, centre - np.pi, centre + np.pi)
    return curve_law(steps, log_density(at(steps)) + log_widths, at, is_smooth_in_logs=False)


def coordinate_law(means: Array, kappas: Array, log_weights: Array, entry: int) -> Any:
    """The parts of the mixture lie along the first axis."""
    width, heaviest, kappa = means.shape[1], np.argmax(log_weights), kappas[:, None]
    # A coordinate is −cos of an angle from its axis's far end.
    own = np.arccos(np.clip(-means[:, [entry]], -1, 1))
    lean = (1 - tilt(width, kappas[heaviest]).mean_gap) * np.cos(own[heaviest, 0])
    steps, at, log_widths = _steps(np.arccos(lean), kappas[heaviest] + width, 0, np.pi)
    angles = np.clip(at(steps), 0, np.pi)
    around = tilt(width - 1, kappa * np.sin(angles) * np.sin(own)).log_mean_weight
    logs = around - 2 * kappa * np.sin((angles - own) / 2) ** 2 - tilt(width, kappa).log_mean_weight
    mixed = special.logsumexp(logs + log_weights[:, None], axis=0)
    log_masses = mixed + special.xlogy(width - 2, np.sin(angles)) + log_widths
    return curve_law(steps, log_masses, lambda t: -np.cos(at(t)), is_smooth_in_logs=False)


def _steps(
    centre: float, concentration: float, low: float, high: float
) -> tuple[Array, Any, Array]:
    """Even steps, the angle at any step, and the log of its slope at these."""
    unit = 1 / np.sqrt(1 + concentration)
    steps = np.linspace(
        np.arcsinh((low - centre) / unit), np.arcsinh((high - centre) / unit), _NODES
    )
    return steps, lambda t: centre + unit * np.sinh(t), np.log(np.cosh(steps))
