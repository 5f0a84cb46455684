"""The distributions that a statement can choose, and how each one is solved for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special, stats

from priorly.arrays import Array

_LEAST_LOG_SHAPE, _MOST_LOG_SHAPE = np.log(1e-30), np.log(1e30)


@dataclass(frozen=True)
class Form:
    """``through`` takes a rising probability and a value for each of the ``parameters``.

    ``having`` takes a mean and an sd. Each gives a frozen distribution, whose parameters are NaN
    if there is none.
    """

    generator: Any
    support: tuple[float, float]
    through: Callable[[Array, Array], Any]
    having: Callable[[float, float], Any]
    parameters: int = 2


def _solve_shape(rising: Callable[[float], float], guess: float) -> float:
    """The positive root of a rising function, searched for outward from ``guess``, or NaN."""

    def in_logs(log_shape: float) -> float:
        return rising(np.exp(log_shape))

    near = np.clip(np.log(guess), _LEAST_LOG_SHAPE, _MOST_LOG_SHAPE)
    side = np.sign(in_logs(near))
    while side and _LEAST_LOG_SHAPE <= near <= _MOST_LOG_SHAPE:
        far = near - side
        if np.isnan(value := in_logs(far)):
            return np.nan
        if np.sign(value) != side:
            return float(np.exp(optimize.brentq(in_logs, near, far, xtol=1e-15, disp=False)))
        near = far
    return np.nan if side else float(np.exp(near))


def _line(probabilities: Array, values: Array) -> tuple[float, float]:
    """The mean and sd of the normal with these two quantiles."""
    scores = special.ndtri(probabilities)
    sd = (values[1] - values[0]) / (scores[1] - scores[0])
    return float(values[0] - sd * scores[0]), float(sd)


def _normal_through(probabilities: Array, values: Array) -> Any:
    return stats.norm(*_line(probabilities, values))


def _lognormal_through(probabilities: Array, values: Array) -> Any:
    centre, spread = _line(probabilities, np.log(values))
    return stats.lognorm(spread, scale=float(np.exp(centre)))


def _gamma_parameters(probabilities: Array, values: Array) -> tuple[float, float]:
    def scale(shape: float) -> float:
        return float(values[1] / special.gammaincinv(shape, probabilities[1]))

    def shortfall(shape: float) -> float:
        return probabilities[0] - special.gammainc(shape, values[0] / scale(shape))

    spread = _line(probabilities, np.log(values))[1]
    shape = _solve_shape(shortfall, 1 + 1 / np.square(spread))
    return shape, scale(shape)


def _gamma_through(probabilities: Array, values: Array) -> Any:
    shape, scale = _gamma_parameters(probabilities, values)
    return stats.gamma(shape, scale=scale)


def _inverse_gamma_through(probabilities: Array, values: Array) -> Any:
    shape, scale = _gamma_parameters(1 - probabilities[::-1], 1 / values[::-1])
    return stats.invgamma(shape, scale=float(np.divide(1, scale)))


def _beta_through(probabilities: Array, values: Array) -> Any:
    def b_for(a: float) -> float:
        guess = a * (1 - values[0]) / values[0]
        return _solve_shape(lambda b: special.betainc(a, b, values[0]) - probabilities[0], guess)

    def excess(a: float) -> float:
        return special.betainc(a, b_for(a), values[1]) - probabilities[1]

    spread = _line(probabilities, special.logit(values))[1]
    a = _solve_shape(excess, 1 + 1 / (np.square(spread) * (1 - values[0])))
    return stats.beta(a, b_for(a))


def _beta_having(mean: float, sd: float) -> Any:
    total = (mean / sd) * ((1 - mean) / sd) - 1
    if total <= 0:
        raise ValueError(
            f"sd must be below {np.sqrt(mean * (1 - mean)):.4g} for a beta with mean {mean:g}, "
            f"not {sd:g}. State a smaller sd."
        )
    return stats.beta(mean * total, (1 - mean) * total)


def _gamma_having(mean: float, sd: float) -> Any:
    return stats.gamma(float(np.square(mean / sd)), scale=sd * (sd / mean))


def _lognormal_having(mean: float, sd: float) -> Any:
    variance = np.log1p(np.square(sd / mean))
    return stats.lognorm(float(np.sqrt(variance)), scale=float(mean * np.exp(-variance / 2)))


def _inverse_gamma_having(mean: float, sd: float) -> Any:
    shape = 2 + float(np.square(mean / sd))
    return stats.invgamma(shape, scale=mean * (shape - 1))


def _scale_form(generator: Any) -> Form:
    """A positive distribution whose one parameter is its scale."""

    def through(probabilities: Array, values: Array) -> Any:
        return generator(scale=float(values[0] / generator.ppf(probabilities[0])))

    def having(mean: float, sd: float) -> Any:
        law = generator(scale=float(mean / generator.mean()))
        if not np.isclose(law.std(), sd, rtol=1e-5, atol=0):
            raise ValueError(
                f"sd must be {law.std():.6g} for this one-parameter distribution with mean "
                f"{mean:g}, not {sd:g}. State that, or choose the gamma."
            )
        return law

    return Form(generator, (0, np.inf), through, having, parameters=1)


FORMS = {
    "beta": Form(stats.beta, (0, 1), _beta_through, _beta_having),
    "gamma": Form(stats.gamma, (0, np.inf), _gamma_through, _gamma_having),
    "normal": Form(stats.norm, (-np.inf, np.inf), _normal_through, stats.norm),
    "lognormal": Form(stats.lognorm, (0, np.inf), _lognormal_through, _lognormal_having),
    "inverse_gamma": Form(
        stats.invgamma, (0, np.inf), _inverse_gamma_through, _inverse_gamma_having
    ),
    "half_normal": _scale_form(stats.halfnorm),
    "exponential": _scale_form(stats.expon),
}
