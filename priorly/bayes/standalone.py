"""Constructors of the models that have a belief of their own."""

from functools import partial
from typing import Any

from scipy import stats

from priorly.arrays import Seed
from priorly.bayes import conjugates, frozen, named_priors
from priorly.bayes.any_prior import Sampling, scalar_prior
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.constructors import unsuitable_kernel
from priorly.bayes.model import Bayes
from priorly.bayes.population import Census, PopulationBelief
from priorly.bayes.readers.bounded import BoundedReader
from priorly.bayes.readers.directions import DirectionReader
from priorly.bayes.readers.responses import ResponseReader
from priorly.bayes.readers.successes import SuccessReader
from priorly.bayes.regression_belief import RegressionBelief
from priorly.bayes.transformed import FROM_ZERO, read_kernel
from priorly.families.binomial import Binomial
from priorly.inputs import read_positive_integer


def uniform(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Measurements that are uniform from 0 to an unknown ``upper`` end.

    Parameters
    ----------
    kernel : frozen distribution, optional
        A uniform from 0. Its width plays no part.
    prior : distribution, callable or "reference", optional
        Any prior for ``upper``; a Pareto has the closed form. By default 1 / upper.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> print(uniform().update_posterior([19, 40, 42, 60]).marginal("upper").mean())
    80.0
    """
    if kernel is not None:
        read_kernel(kernel, "uniform", "stats.uniform(0, upper), with the lower end subtracted")
    sampling = Sampling.read(random_seed, progressbar)
    read_prior = partial(scalar_prior, conjugates.upper_prior, sampling)
    return Bayes.of(BuiltinBelief("uniform", kernel, FROM_ZERO, read_prior).under(prior))


def hypergeometric(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Successes among members drawn without replacement, from a population of known size.

    The unknown is the population's count of ``successes``. ``p`` is the chance of success from
    which the population itself arose. Rows are as for `binomial`, and no member is in two of them.

    Parameters
    ----------
    kernel : frozen distribution, optional
        ``stats.hypergeom(size, 0, trials)``, whose count of successes plays no part. It is not
        needed with a beta-binomial prior.
    prior : distribution or callable, optional
        ``stats.betabinom(size, a, b)`` for the count, or any prior for ``p``. By default every
        count is equally likely.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> lot = hypergeometric(prior=stats.betabinom(200, 1, 1)).update_posterior(2, trials=50)
    >>> print(lot.marginal("successes").ppf(0.95))
    21.0
    """
    if kernel is None and (census := Census.read(prior)) is not None:
        kernel = stats.hypergeom(census.undrawn + census.found, 0, 1)
    spelling = read_kernel(kernel, "hypergeom", "stats.hypergeom(size, 0, trials)")
    size, trials = (read_positive_integer(spelling.parameters[k], spelling.path(k)) for k in "MN")
    of_p = partial(conjugates.trial_prior, Binomial())
    read_prior = partial(scalar_prior, of_p, Sampling.read(random_seed, progressbar))
    reader = SuccessReader(trials=trials)
    belief = PopulationBelief("hypergeometric", kernel, reader, read_prior, size=size)
    return Bayes.of(belief.under(prior))


def gamma(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Positive measurements, with an unknown ``shape``, ``rate`` or both.

    Parameters
    ----------
    kernel : frozen distribution, optional
        ``stats.gamma(shape, scale=1 / rate)``. It gives the shape, or the rate if the prior
        describes the shape. Without it, both are unknown.
    prior : distribution, callable, dict or "reference", optional
        Any prior for ``rate``, or a dict with any for ``"shape"`` and ``"rate"``. Gammas are
        conjugate: in closed form for a known shape, and otherwise by quadrature. The default for
        each unknown x is 1 / x.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> print(gamma(stats.gamma(3)).update_posterior([1.0, 2.0]).marginal("rate").mean())
    2.0
    >>> list(gamma().update_posterior([1.2, 0.4, 2.2, 1.0, 3.1]).summary().index)
    ['shape', 'rate']
    """
    known = None
    if kernel is not None:
        spelling = read_kernel(kernel, "gamma", "stats.gamma(shape, scale=1 / rate)")
        has_rate = "scale" in frozen.given_arguments(kernel)
        rate = 1 / spelling.number("scale", above=0) if has_rate else None
        known = spelling.number("a", above=0), rate
    read_prior = partial(named_priors.gamma_prior, known, Sampling.read(random_seed, progressbar))
    return Bayes.of(BuiltinBelief("gamma", kernel, BoundedReader(), read_prior).under(prior))


def beta(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Shares between 0 and 1, with unknown shapes ``a`` and ``b``.

    Parameters
    ----------
    kernel : frozen distribution, optional
        A beta. Its shapes play no part.
    prior : dict or "reference", optional
        Any priors for ``"a"`` and ``"b"``. Gammas are conjugate, by quadrature. The default is
        1 / (a × b).
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> model = beta().update_posterior([0.2, 0.35, 0.5, 0.65, 0.8])
    >>> print(model.predictive.median().round(3))
    0.5
    """
    if kernel is not None and read_kernel(kernel, "beta", "stats.beta(a, b)").number("scale") != 1:
        raise unsuitable_kernel(kernel, "stats.beta(a, b), with the rows scaled to lie from 0 to 1")
    remedy = "For k of n, use binomial, or pass (k + 0.5) / (n + 1)"
    reader = BoundedReader(most=1.0, problem="it must lie between 0 and 1", remedy=remedy)
    read_prior = partial(named_priors.beta_prior, Sampling.read(random_seed, progressbar))
    return Bayes.of(BuiltinBelief("beta", kernel, reader, read_prior).under(prior))


def von_mises_fisher(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Directions, with an unknown unit vector ``mean``, a concentration ``kappa``, or both.

    Rows are vectors of any length, or one column of angles in radians. On the circle, ``angle`` is
    that of the mean, and ``predictive.angle`` that of the next row.

    Parameters
    ----------
    kernel : frozen distribution, optional
        ``stats.vonmises_fisher(mu, kappa)`` or ``stats.vonmises(kappa, loc)``. It gives kappa, or
        the mean if the prior describes kappa alone. Without it, both are unknown.
    prior : distribution, dict or "reference", optional
        A von Mises-Fisher or von Mises for the mean; any other distribution for kappa; or a dict
        with ``"mean"`` and ``"kappa"``. A gamma for kappa is conjugate, by quadrature. By default
        the mean is uniform, and kappa's prior is 1 / (kappa + the number of coordinates).
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> import numpy as np
    >>> winds = von_mises_fisher().update_posterior(np.radians([350, 20, 5, 10, 0]))
    >>> print(np.degrees(winds.marginal("angle").median()).round())
    5.0
    """
    known = frozen.as_von_mises_fisher(frozen.read_frozen(kernel, "kernel"))
    if kernel is not None and not (known and known.kappa):
        raise unsuitable_kernel(kernel, "stats.vonmises_fisher(mu, kappa), with kappa above 0")
    reader, sampling = DirectionReader(known and known.dim), Sampling.read(random_seed, progressbar)
    read_prior = partial(named_priors.direction_prior, known, sampling)
    return Bayes.of(BuiltinBelief("von_mises_fisher", kernel, reader, read_prior).under(prior))


def regression(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Responses that are linear in a design, with unknown ``coef`` and Gaussian noise of ``sd``.

    Update it with ``update_posterior(y, design=X)``, and predict with
    ``predictive_for(design=X)``. For an intercept, give the design a column of ones.

    Parameters
    ----------
    kernel : frozen distribution, optional
        ``stats.norm(0, sd)``, to fix the sd under a prior of ``{"coef": ...}``.
    prior : NormalInverseGamma, dict or "reference", optional
        ``stats.normal_inverse_gamma`` serves every coefficient alike. A dict takes any priors for
        ``"coef"`` and ``"sd"``. The default is the reference prior, 1 / sd, whose intervals are
        those of least squares.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> design = [[1, 0], [1, 1], [1, 2], [1, 3], [1, 4]]
    >>> model = regression().update_posterior([1.1, 2.9, 5.2, 6.8, 9.0], design=design)
    >>> model.predictive_for(design=[[1, 5], [1, 6]]).mean().round(2)
    array([10.91, 12.88])
    """
    sd = None
    if kernel is not None:
        sd = read_kernel(kernel, "norm", "stats.norm(0, sd)").number("scale", above=0)
    read_prior = partial(named_priors.regression_prior, sd, Sampling.read(random_seed, progressbar))
    return Bayes.of(
        RegressionBelief("regression", kernel, ResponseReader(), read_prior).under(prior)
    )
