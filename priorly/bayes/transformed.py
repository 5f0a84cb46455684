"""Constructors of the models that are a gamma, beta or Gaussian one seen through a transform."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from priorly import limits
from priorly.arrays import Seed
from priorly.bayes import conjugates, frozen
from priorly.bayes.any_prior import Sampling, scalar_prior
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.constructors import unsuitable_kernel
from priorly.bayes.lognormal_belief import LognormalBelief, read_lognormal_prior
from priorly.bayes.model import Bayes
from priorly.bayes.named_priors import rate_prior
from priorly.bayes.readers.bounded import BoundedReader
from priorly.families import waits
from priorly.families.failures import Failures

FROM_ZERO = BoundedReader(is_closed=True, problem="it cannot be negative")
_COUNTS = replace(FROM_ZERO, is_whole=True, usable=(0, limits.COUNT))


def exponential(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Waiting times, with an unknown ``rate``.

    Parameters
    ----------
    kernel : frozen distribution, optional
        An exponential. Its scale plays no part.
    prior : distribution or callable, optional
        Any prior for ``rate``; a gamma has the closed form. By default Jeffreys', 1 / rate, which
        suits any unit.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> from scipy import stats
    >>> model = exponential(prior=stats.gamma(2, scale=1)).update_posterior([0.5, 2.5])
    >>> print(model.marginal("rate").mean())
    1.0
    """
    if kernel is not None:
        read_kernel(kernel, "expon", "stats.expon(scale=mean)")
    sampling = Sampling.read(random_seed, progressbar)
    return _of_waits("exponential", kernel, waits.GammaWaits(), FROM_ZERO, sampling, prior)


def inverse_gamma(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Measurements whose reciprocals are gamma of a known shape, with an unknown ``scale``.

    Parameters
    ----------
    kernel : frozen distribution
        ``stats.invgamma(shape)``. Its scale plays no part.
    prior : distribution or callable, optional
        Any prior for ``scale``; a gamma has the closed form. By default Jeffreys', 1 / scale.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> from scipy import stats
    >>> model = inverse_gamma(stats.invgamma(3)).update_posterior([1.0, 0.5])
    >>> print(model.marginal("scale").mean())
    2.0
    """
    shape = read_kernel(kernel, "invgamma", "stats.invgamma(shape)").number("a", above=0)
    reader = BoundedReader(usable=(1 / limits.MAGNITUDE, limits.MAGNITUDE))
    likelihood, sampling = waits.InverseGammaWaits(shape), Sampling.read(random_seed, progressbar)
    return _of_waits("inverse_gamma", kernel, likelihood, reader, sampling, prior)


def weibull(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Lifetimes of a known shape, with an unknown ``rate`` = ``scale`` ** −shape.

    Parameters
    ----------
    kernel : frozen distribution
        ``stats.weibull_min(shape)``. Its scale plays no part.
    prior : distribution or callable, optional
        Any prior for ``rate``, or ``{"scale": prior}``. A gamma for ``rate`` has the closed form,
        and an inverse gamma with no key is a prior for scale ** shape. By default Jeffreys'.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> from scipy import stats
    >>> model = weibull(stats.weibull_min(2)).update_posterior([80, 95, 120, 140])
    >>> print(model.marginal("scale").median().round())
    116.0
    """
    shape = read_kernel(kernel, "weibull_min", "stats.weibull_min(shape)").number("c", above=0)
    reach = limits.MAGNITUDE ** min(1, 1 / shape)
    reader = FROM_ZERO if shape == 1 else BoundedReader(usable=(1 / reach, reach))
    sampling = Sampling.read(random_seed, progressbar)
    return _of_waits("weibull", kernel, waits.WeibullWaits(shape), reader, sampling, prior)


def pareto(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Sizes above a known least value, whose tail falls as a power with an unknown ``shape``.

    Parameters
    ----------
    kernel : frozen distribution
        ``stats.pareto(1, scale=least)``. Its shape plays no part.
    prior : distribution or callable, optional
        Any prior for ``shape``; a gamma has the closed form. By default Jeffreys', 1 / shape.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> from scipy import stats
    >>> model = pareto(stats.pareto(1, scale=10)).update_posterior([11, 14, 12, 45, 19])
    >>> print(model.marginal("shape").mean().round(2))
    1.81
    """
    spelling = read_kernel(kernel, "pareto", "stats.pareto(1, scale=least)")
    least = spelling.number("scale", above=1 / limits.MAGNITUDE)
    problem = f"below the kernel's scale, {least:g}"
    reader = replace(FROM_ZERO, least=least, problem=problem, remedy="Keep only the rows above it")
    sampling = Sampling.read(random_seed, progressbar)
    return _of_waits("pareto", kernel, waits.ParetoWaits(least), reader, sampling, prior)


def geometric(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """The trials up to and including a first success, with an unknown probability ``p``.

    Parameters
    ----------
    kernel : frozen distribution, optional
        ``stats.geom(p)``, or ``stats.geom(p, loc=-1)`` for rows that count the failures, from 0.
        Its ``p`` plays no part.
    prior : distribution or callable, optional
        Any prior for ``p``; a beta has the closed form. Uniform by default.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> geometric().update_posterior([3, 1, 5]).conjugate.args
    (4.0, 7.0)
    """
    first = 1
    if kernel is not None:
        wanted = "stats.geom(p), or stats.geom(p, loc=-1) to count from 0"
        first += int(read_kernel(kernel, "geom", wanted, (0, -1)).parameters.get("loc", 0))
    remedy = "To count failures from 0, pass kernel=stats.geom(0.5, loc=-1)"
    reader = replace(_COUNTS, least=first, problem="a success takes a trial", remedy=remedy)
    sampling = Sampling.read(random_seed, progressbar)
    return _of_failures("geometric", kernel, Failures(1.0, first), reader, sampling, prior)


def negative_binomial(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """The failures before a known number of successes, with an unknown probability ``p``.

    It also serves counts that vary more than a Poisson's, by a known amount.

    Parameters
    ----------
    kernel : frozen distribution
        ``stats.nbinom(successes, p)``, where the successes may be a fraction. Its ``p`` plays no
        part.
    prior : distribution or callable, optional
        Any prior for ``p``; a beta has the closed form. Uniform by default.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> from scipy import stats
    >>> negative_binomial(stats.nbinom(2, 0.5)).update_posterior([3, 0, 5]).conjugate.args
    (7.0, 9.0)
    """
    successes = read_kernel(kernel, "nbinom", "stats.nbinom(successes, p)").number("n", above=0)
    likelihood, sampling = Failures(successes), Sampling.read(random_seed, progressbar)
    return _of_failures("negative_binomial", kernel, likelihood, _COUNTS, sampling, prior)


def lognormal(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """One column of positive measurements, whose logs are Gaussian.

    ``mu``, ``sigma`` and ``precision`` describe the logs. ``median`` = exp(mu) and
    ``expected_value`` = exp(mu + sigma² / 2) describe the measurements, as do the predictive and
    the evidence. Unless sigma is known, those two have an infinite posterior mean: use quantiles.

    Parameters
    ----------
    kernel : frozen distribution, optional
        ``stats.lognorm(sigma, scale=np.exp(mu))``. It gives sigma, or mu if the prior describes
        sigma alone.
    prior : distribution, GaussianWishart, dict or "reference", optional
        As for `gaussian`, about the logs. A dict has the keys ``"mu"``, and ``"sigma"`` or
        ``"precision"``. The default is the reference prior, which suits any unit.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> model = lognormal().update_posterior([1, 10, 100])
    >>> print(model.predictive.median().round(3))
    10.0
    """
    known = None
    if kernel is not None:
        spelling = read_kernel(kernel, "lognorm", "stats.lognorm(sigma, scale=np.exp(mu))")
        median, sd = spelling.number("scale", above=0), spelling.number("s", above=0)
        known = np.log([median]), np.array([[sd**2]])
    read_prior = partial(read_lognormal_prior, known, Sampling.read(random_seed, progressbar))
    return Bayes.of(LognormalBelief("lognormal", kernel, BoundedReader(), read_prior).under(prior))


def _of_waits(
    name: str, kernel: Any, likelihood: Any, reader: BoundedReader, sampling: Sampling, prior: Any
) -> Bayes:
    read_prior = partial(rate_prior, likelihood, sampling)
    return Bayes.of(BuiltinBelief(name, kernel, reader, read_prior).under(prior))


def _of_failures(
    name: str, kernel: Any, likelihood: Any, reader: BoundedReader, sampling: Sampling, prior: Any
) -> Bayes:
    read_prior = partial(scalar_prior, partial(conjugates.trial_prior, likelihood), sampling)
    return Bayes.of(BuiltinBelief(name, kernel, reader, read_prior).under(prior))


def read_kernel(
    kernel: Any, name: str, wanted: str, shifts: tuple[int, ...] = (0,)
) -> frozen.Frozen:
    if kernel is None:
        raise ValueError(f"This model has a known constant. Give it as kernel={wanted}.")
    if frozen.scipy_name(kernel) != name:
        raise unsuitable_kernel(kernel, wanted)
    spelling = frozen.Frozen(
        name, {"loc": 0, "scale": 1} | frozen.given_arguments(kernel), "kernel"
    )
    if spelling.number("loc") not in shifts:
        raise ValueError(f"kernel is shifted by loc={spelling.number('loc'):g}. Pass {wanted}.")
    return spelling
