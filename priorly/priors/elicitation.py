"""Turn a statement about quantiles, or about a mean and an sd, into a distribution."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import optimize, special

from priorly.arrays import Array
from priorly.bayes.frozen import describe
from priorly.inputs import listing, read_number, read_probability
from priorly.priors.forms import FORMS, Form

# In normal scores. The second lets a stated 50% be 44% to 56%, and a stated 5% be 3.6% to 6.7%.
_EXACT_MISS, _FITTED_MISS = 1e-6, 0.15


def from_quantiles(distribution: Any, quantiles: Mapping[float, float]) -> Any:
    """The distribution with the stated quantiles.

    One quantile for each parameter is met exactly. More are fitted by least squares on their normal
    scores, and it is an error if one is then missed by more than 0.15: a stated 50% that is 56%.

    Parameters
    ----------
    distribution : str or SciPy distribution
        ``"beta"``, ``"gamma"``, ``"normal"``, ``"lognormal"``, ``"inverse_gamma"``,
        ``"half_normal"`` or ``"exponential"``. SciPy's object for one of these, such as
        ``stats.beta``, serves too.
    quantiles : dict
        From the probability of lying below a value, to that value. At least two, or one for the
        half-normal and the exponential.

    Returns
    -------
    frozen SciPy distribution

    Examples
    --------
    >>> from_quantiles("beta", {0.05: 0.1, 0.95: 0.4}).cdf([0.1, 0.4]).round(6)
    array([0.05, 0.95])
    """
    name, form = _read_form(distribution)
    probabilities, values = _read_quantiles(quantiles, name)
    ends = [0, -1][: form.parameters]
    with np.errstate(all="ignore"):
        law = form.through(probabilities[ends], values[ends])
        if not np.abs(_misses(law, probabilities[ends], values[ends])).max() < _EXACT_MISS:
            raise ValueError(
                f"quantiles are too close together or too far apart for any {name} that floating "
                "point can hold. State less extreme ones."
            )
        if len(values) > form.parameters:
            law = _fit(form, probabilities, values)
        misses = np.abs(_misses(law, probabilities, values))
    if not misses.max() <= _FITTED_MISS:
        worst = np.argmax(misses)
        raise ValueError(
            f"quantiles fit no {name}: the closest has {law.cdf(values[worst]):.3g} below "
            f"{values[worst]:g}, where you state {probabilities[worst]:g}. State fewer "
            "quantiles, or choose another distribution."
        )
    return law


def from_mean_sd(distribution: Any, mean: float, sd: float) -> Any:
    """The distribution with the stated mean and standard deviation.

    Parameters
    ----------
    distribution : str or SciPy distribution
        As in ``from_quantiles``.
    mean, sd : float
        Of the quantity itself, and for a lognormal too: not of its logarithm.

    Returns
    -------
    frozen SciPy distribution

    Examples
    --------
    >>> rate = from_mean_sd("gamma", 6, 2)
    >>> rate.args, round(rate.kwds["scale"], 3)
    ((9.0,), 0.667)
    """
    name, form = _read_form(distribution)
    mean, sd = _read_value(mean, "mean", name), read_number(sd, "sd", above=0)
    with np.errstate(all="ignore"):
        law = form.having(mean, sd)
        if not np.isclose(law.mean(), mean, rtol=1e-6, atol=0):
            raise ValueError(
                f"sd is too small or too large beside mean for any {name} that floating point "
                "can hold. State a less extreme one."
            )
    return law


def _read_form(distribution: Any) -> tuple[str, Form]:
    for name, form in FORMS.items():
        is_named = isinstance(distribution, str) and distribution in (name, form.generator.name)
        if is_named or distribution is form.generator:
            return name, form
    shown = getattr(distribution, "name", None) or describe(distribution)
    raise ValueError(f"distribution cannot be {shown}. Choose from {listing(FORMS)}.")


def _read_value(value: Any, argument: str, name: str) -> float:
    number, (low, high) = read_number(value, argument), FORMS[name].support
    if not low < number < high:
        raise ValueError(
            f"{argument} must lie strictly between {low:g} and {high:g} for the {name}, not "
            f"{number:g}. Change it, or choose another distribution."
        )
    return number


def _read_quantiles(quantiles: Any, name: str) -> tuple[Array, Array]:
    fewest = FORMS[name].parameters
    if not isinstance(quantiles, Mapping) or len(quantiles) < fewest:
        wanted = "one probability and its value" if fewest == 1 else "two probabilities and values"
        raise ValueError(
            f"quantiles must be a dict of at least {wanted}, such as "
            f"{{0.05: 0.1, 0.95: 0.4}}, not {describe(quantiles)}."
        )
    pairs = [
        (read_probability(key, "each key of quantiles"), _read_value(x, f"quantiles[{key}]", name))
        for key, x in quantiles.items()
    ]
    probabilities, values = np.array(sorted(pairs)).T
    if (np.diff(values) <= 0).any():
        raise ValueError(
            "quantiles must rise with their probabilities. Write each as "
            "{probability of lying below the value: value}."
        )
    return probabilities, values


def _misses(law: Any, probabilities: Array, values: Array) -> Array:
    below = law.cdf(values)
    scores = np.where(below < 0.5, special.ndtri(below), -special.ndtri(law.sf(values)))
    return scores - special.ndtri(probabilities)


def _fit(form: Form, probabilities: Array, values: Array) -> Any:
    """The unknowns are the normal scores of the outer values, which suit any scale."""

    def law_at(point: Array) -> Any:
        scores = point[0] + np.append(0, np.exp(point[1:]))
        return form.through(special.ndtr(scores), values[[0, -1]][: form.parameters])

    first, last = special.ndtri(probabilities[[0, -1]])
    found = optimize.least_squares(
        lambda point: _misses(law_at(point), probabilities, values),
        [first, np.log(last - first)][: form.parameters],
        jac="3-point",
    )
    return law_at(found.x)
