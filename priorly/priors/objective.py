"""Priors that the likelihood alone determines."""

from priorly.bayes.recipe import Jeffreys
from priorly.inputs import listing

_UNKNOWNS = ("mean", "sd", "precision", "covariance", "mu", "sigma")


def jeffreys(unknown: str | None = None) -> Jeffreys:
    """Jeffreys' prior for whichever model it is given to.

    It is Dirichlet(½, ..., ½) for probabilities, and improper otherwise: ∝ rate^(−½) for a Poisson,
    flat for a Gaussian's mean, and ∝ det(Σ)^(−(D+1)/2) for its covariance. With both of those
    unknown it is their product, the reference prior. An improper prior has no ``log_evidence``.

    Parameters
    ----------
    unknown : {"mean", "sd", "precision", "covariance", "mu", "sigma"}, optional
        The one unknown parameter of a Gaussian or a lognormal, where the kernel gives the other.

    Examples
    --------
    >>> from priorly import bayes
    >>> bayes.binomial(prior=jeffreys()).update_posterior(3, trials=10).conjugate.alpha
    array([3.5, 7.5])
    """
    if unknown is not None and not (isinstance(unknown, str) and unknown in _UNKNOWNS):
        raise ValueError(
            f"unknown cannot be {unknown!r}. For a Gaussian with a kernel choose from "
            f"{listing(_UNKNOWNS)}, and otherwise leave it out."
        )
    return Jeffreys(unknown)
