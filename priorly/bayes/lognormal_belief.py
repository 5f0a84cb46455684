"""Read a lognormal's prior as a Gaussian's, with the keys ``mu`` and ``sigma``."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from scipy import stats

from priorly.bayes import any_prior, conjugates, frozen
from priorly.bayes.any_prior import Sampling
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.readers.base import Batch
from priorly.families.base import Likelihood
from priorly.families.lognormal import GAUSSIAN_NAMES, LOGNORMAL_NAMES, LogNormal
from priorly.families.lognormal_posteriors import match_likelihood
from priorly.inputs import listing
from priorly.mcmc.sampled import Sampled

_SCALE_KEYS = ("sigma", "precision", "covariance")


@dataclass(frozen=True)
class LognormalBelief(BuiltinBelief):
    def to_pymc(self, batch: Batch | None) -> Any:
        if not self.prior.is_exact:
            return super().to_pymc(batch)
        from priorly.families.lognormal_model import ScalarPrior
        from priorly.mcmc.models import ordinary_model

        prior: Any = ScalarPrior(self.prior)
        rows, expected = self.rows(batch), self.evidence.expected
        return ordinary_model(prior, self.posterior, self.axes, rows, expected)


def read_lognormal_prior(kernel: Any, sampling: Sampling, prior: Any, width: int | None) -> Any:
    """``kernel`` is the mean and the covariance of the logs, or None."""
    try:
        return match_likelihood(_read_as_gaussian(kernel, sampling, prior, width))
    except ValueError as error:
        # The Gaussian's messages show its own keys.
        message = str(error).replace(
            "kernel=stats.norm(mean, sd)", "kernel=stats.lognorm(sigma, scale=np.exp(mu))"
        )
        for old, new in LOGNORMAL_NAMES.items():
            message = message.replace(f"prior[{old!r}]", f"prior[{new!r}]")
            message = message.replace(f'"{old}":', f'"{new}":')
        error.args = (message,)
        raise


def _read_as_gaussian(kernel: Any, sampling: Sampling, prior: Any, width: int | None) -> Any:
    if isinstance(earlier := getattr(prior, "family", None), Sampled):
        unknown = [GAUSSIAN_NAMES.get(name, name) for name in earlier.likelihood.primary]
        likelihood = conjugates.gaussian_likelihood(kernel, unknown, 1)
        return any_prior.continued(prior, LogNormal(**vars(likelihood)))
    if kernel is not None and conjugates.is_reference(prior):
        prior = {"mu": None}
    if any_prior.is_keyed(prior):
        _check_keys(prior)
        prior = {GAUSSIAN_NAMES.get(name, name): part for name, part in prior.items()}
    return any_prior.gaussian_prior(
        LogNormal, kernel, _ScalarSampling(*astuple(sampling)), prior, width
    )


def _check_keys(prior: Any) -> None:
    scale_count = sum(name in prior for name in _SCALE_KEYS)
    if not prior or not set(prior) <= {"mu", *_SCALE_KEYS} or scale_count > 1:
        raise ValueError(
            f"prior has the keys [{listing(prior)}]. Give it 'mu' and 'sigma', the mean and the sd "
            "of the logs; 'precision' may replace 'sigma'. 'median' = exp(mu) and "
            "'expected_value' = exp(mu + sigma² / 2) are derived, and take no prior."
        )


class _ScalarSampling(Sampling):
    """Declares scalar variables under the lognormal's names."""

    def family(self, declare: Callable[[Any], Any], prior: Any, likelihood: Likelihood) -> Sampled:
        from priorly.bayes.declarations import declare_lognormal

        scalars = {LOGNORMAL_NAMES.get(k, k): _as_scalar(k, part) for k, part in prior.items()}
        return super().family(declare_lognormal, scalars, LogNormal(**vars(likelihood)))


def _as_scalar(name: str, prior: Any) -> Any:
    """A SciPy distribution of a vector or matrix with one entry, as that entry's."""
    if not (frozen.is_frozen(prior) and frozen.shape_of(prior)):
        return prior
    if not frozen.is_multivariate(prior):
        arguments = frozen.given_arguments(prior)
        return prior.dist(**{key: np.asarray(value).item() for key, value in arguments.items()})
    if name != "mean":
        wishart = conjugates.wishart_of(name, prior)
        shape, rate = wishart.nu / 2, wishart.scatter_root.item() ** 2 / 2
        is_precision = name == "precision"
        return (
            stats.gamma(shape, scale=1 / rate) if is_precision else stats.invgamma(shape, 0, rate)
        )
    if frozen.scipy_name(prior) == "multivariate_t":
        return stats.t(prior.df, prior.loc.item(), prior.shape.item() ** 0.5)
    if frozen.scipy_name(prior) == "multivariate_normal":
        return stats.norm(prior.mean.item(), prior.cov.item() ** 0.5)
    raise conjugates.unsuitable(prior, "a univariate distribution", "prior['mu']")
