"""One function for each built-in model."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import stats

from priorly.arrays import Seed
from priorly.bayes import conjugates, frozen
from priorly.bayes.any_prior import (
    Sampling,
    category_prior,
    copy_kernel,
    gaussian_prior,
    scalar_prior,
)
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.gaussian_belief import GaussianBelief
from priorly.bayes.model import Bayes
from priorly.bayes.readers.categories import CategoryReader, TallyReader
from priorly.bayes.readers.counts import CountReader
from priorly.bayes.readers.measurements import MeasurementReader
from priorly.bayes.readers.successes import OutcomeReader, SuccessReader
from priorly.families.binomial import Binomial
from priorly.families.gaussian import Gaussian
from priorly.families.multinomial import Categorical, Dirichlet, Multinomial
from priorly.families.poisson import Poisson
from priorly.inputs import read_categories, read_outcome_names


def bernoulli(
    kernel: Any = None,
    prior: Any = None,
    *,
    categories: Any = None,
    random_seed: Seed = None,
    progressbar: bool = True,
) -> Bayes:
    """Yes-or-no outcomes with an unknown probability ``p``.

    Rows are 0/1 or booleans, where 1 is a success, or one-hot [success, failure] pairs.

    Parameters
    ----------
    kernel : frozen distribution, optional
        A Bernoulli, or a binomial or two-category multinomial of one trial.
    prior : distribution or callable, optional
        Any prior for ``p``; a beta has the closed form. Uniform by default.
    categories : sequence of two labels, optional
        The labels of a success and a failure: column names, or the values of one column.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> bernoulli(prior=stats.beta(2, 7)).update_posterior([1, 0, 1]).conjugate.alpha
    array([4., 8.])
    """
    kernel, _, _ = _trials_kernel(kernel, "stats.bernoulli(p)", trials=1, categories=2)
    read_prior = partial(
        scalar_prior,
        partial(conjugates.trial_prior, Binomial()),
        Sampling.read(random_seed, progressbar),
    )
    reader = OutcomeReader(pair=read_outcome_names(categories))
    return Bayes.of(BuiltinBelief("bernoulli", kernel, reader, read_prior).under(prior))


def binomial(
    kernel: Any = None,
    prior: Any = None,
    *,
    categories: Any = None,
    random_seed: Seed = None,
    progressbar: bool = True,
) -> Bayes:
    """Successes out of known trials, with an unknown probability ``p``.

    Rows are successes, with ``trials=`` or the kernel's trials, or [successes, failures] pairs.

    Parameters
    ----------
    kernel : frozen distribution, optional
        A binomial or two-category multinomial. It gives the trials of a row that names none.
    prior : distribution or callable, optional
        Any prior for ``p``; a beta has the closed form. Uniform by default.
    categories : sequence of two labels, optional
        The labels of a success and a failure: column names, or the values of one column.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> model = binomial().update_posterior(437, trials=980)
    >>> np.round(model.marginal("p").interval(0.95), 3)
    array([0.415, 0.477])
    """
    kernel, trials, _ = _trials_kernel(kernel, "stats.binom(n, p)", categories=2)
    reader = SuccessReader(trials=trials, pair=read_outcome_names(categories))
    read_prior = partial(
        scalar_prior,
        partial(conjugates.trial_prior, Binomial()),
        Sampling.read(random_seed, progressbar),
    )
    return Bayes.of(BuiltinBelief("binomial", kernel, reader, read_prior).under(prior))


def categorical(
    kernel: Any = None,
    prior: Any = None,
    *,
    categories: Any = None,
    random_seed: Seed = None,
    progressbar: bool = True,
) -> Bayes:
    """One category a row, with unknown probabilities ``p``.

    Rows are labels, positions counted from 0, or one-hot vectors.

    Parameters
    ----------
    kernel : frozen distribution, optional
        A multinomial of one trial. It gives the number of categories.
    prior : distribution or callable, optional
        Any prior for the vector ``p``; a Dirichlet has the closed form. Uniform by default.
    categories : sequence, optional
        Every label, in the prior's order. By default, those of the first batch, sorted.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> model = categorical(categories=["red", "green", "blue"])
    >>> model.update_posterior(["red", "blue", "red"]).conjugate.alpha
    array([3., 1., 2.])
    """
    kernel, _, width = _trials_kernel(kernel, "stats.multinomial(1, p)", trials=1)
    read_prior = partial(category_prior, Categorical, Sampling.read(random_seed, progressbar))
    return _of_categories(
        BuiltinBelief("categorical", kernel, CategoryReader(width), read_prior), prior, categories
    )


def multinomial(
    kernel: Any = None,
    prior: Any = None,
    *,
    categories: Any = None,
    random_seed: Seed = None,
    progressbar: bool = True,
) -> Bayes:
    """Counts of several categories a row, with unknown probabilities ``p``.

    Rows may have unequal totals.

    Parameters
    ----------
    kernel : frozen distribution, optional
        A multinomial. It gives the number of categories, and the trials of ``predictive``.
    prior : distribution or callable, optional
        Any prior for the vector ``p``; a Dirichlet has the closed form. Uniform by default.
    categories : sequence, optional
        The columns' names, in the prior's order. By default, those of the first table.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> multinomial().update_posterior([727, 583, 137]).conjugate.alpha
    array([728., 584., 138.])
    """
    kernel, trials, width = _trials_kernel(kernel, "stats.multinomial(n, p)")
    reader = TallyReader(width, trials=trials)
    read_prior = partial(category_prior, Multinomial, Sampling.read(random_seed, progressbar))
    return _of_categories(
        BuiltinBelief("multinomial", kernel, reader, read_prior), prior, categories
    )


def poisson(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Counts of events, with an unknown ``rate`` for each unit of exposure.

    Parameters
    ----------
    kernel : frozen distribution, optional
        A Poisson. Its mean plays no part.
    prior : distribution or callable, optional
        Any prior for ``rate``; a gamma has the closed form. By default Jeffreys', rate^(−½), which
        suits any unit of exposure. It is improper, so ``log_evidence`` needs another.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> model = poisson(prior=stats.gamma(3, scale=1 / 5)).update_posterior(3, exposure=2)
    >>> print(model.marginal("rate").sf(1).round(2))
    0.3
    """
    if kernel is not None and frozen.as_poisson(frozen.read_frozen(kernel, "kernel")) is None:
        raise unsuitable_kernel(kernel, "stats.poisson(mean)")
    read_prior = partial(
        scalar_prior,
        partial(conjugates.rate_prior, Poisson()),
        Sampling.read(random_seed, progressbar),
    )
    return Bayes.of(BuiltinBelief("poisson", kernel, CountReader(), read_prior).under(prior))


def gaussian(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Measurements in one column or many, with an unknown ``mean``, ``precision`` or both.

    Parameters
    ----------
    kernel : frozen distribution, optional
        ``stats.norm(mean, sd)`` or ``stats.multivariate_normal(mean, cov)``. It gives whichever of
        the two the prior does not describe.
    prior : distribution, GaussianWishart, dict or "reference", optional
        A normal for the mean; a gamma or Wishart for the precision, or their inverses for the
        covariance; a ``GaussianWishart`` or ``stats.normal_inverse_gamma`` for both; a
        ``GWishart`` for a precision with a graph's zeros.
        A dict takes any prior for ``"mean"``, and for ``"sd"``, ``"precision"`` or
        ``"covariance"``. The default is the reference prior for both, ∝ det(Σ)^(−(D+1)/2), under
        which a kernel gives only the number of columns.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> model = gaussian().update_posterior([9.8, 10.4, 10.1, 9.7, 10.0])
    >>> np.round(model.marginal("mean").interval(0.95), 2)
    array([ 9.66, 10.34])
    """
    known = frozen.as_normal(frozen.read_frozen(copy_kernel(kernel), "kernel"))
    if kernel is not None and known is None:
        raise unsuitable_kernel(kernel, MeasurementReader.distributions)
    reader = MeasurementReader(None if known is None else len(known[0]))
    read_prior = partial(gaussian_prior, Gaussian, known, Sampling.read(random_seed, progressbar))
    return Bayes.of(GaussianBelief("gaussian", kernel, reader, read_prior).under(prior))


def _trials_kernel(
    kernel: Any, wanted: str, trials: int | None = None, categories: int | None = None
) -> tuple[Any, int | None, int | None]:
    """The kernel as a multinomial, with its trials and its number of categories."""
    if kernel is None:
        return None, None, None
    found = frozen.as_trials(frozen.read_frozen(kernel, "kernel"))
    if found is None or trials not in (None, found[0]) or categories not in (None, len(found[1])):
        raise unsuitable_kernel(kernel, wanted)
    is_univariate = not frozen.is_multivariate(kernel)
    return stats.multinomial(*found) if is_univariate else kernel, found[0], len(found[1])


def _of_categories(belief: BuiltinBelief, prior: Any, categories: Any) -> Bayes:
    if categories is not None:
        labels = read_categories(categories)
        reader = replace(belief.reader.of_width(len(labels), "categories"), labels=labels)
        belief = replace(belief, reader=reader)
    belief = belief.under(prior)
    family = belief.family
    if family is not None and not (isinstance(family, Dirichlet) and np.ptp(family.alpha) == 0):
        belief = replace(belief, reader=belief.reader.ordered())
    return Bayes.of(belief)


def unsuitable_kernel(kernel: Any, wanted: str) -> ValueError:
    return ValueError(
        f"kernel cannot be {frozen.describe(kernel)} in this model. Pass {wanted}, or leave it "
        "out. A belief about the parameters goes in prior=."
    )
