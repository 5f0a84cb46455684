"""The constructor of the unit-Lindley model, and the reading of its rows and prior."""

from functools import partial
from typing import Any

from priorly import limits
from priorly.arrays import Seed
from priorly.bayes import conjugates, frozen
from priorly.bayes.any_prior import Sampling, scalar_prior
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.constructors import unsuitable_kernel
from priorly.bayes.model import Bayes
from priorly.bayes.readers.bounded import BoundedReader
from priorly.distributions.lindley_conjugate import LindleyConjugate, TiltedBeta
from priorly.families.unit_lindley import LindleyMean, UnitLindley

SHARES = BoundedReader(
    most=1.0,
    usable=(1 / limits.MAGNITUDE, 1.0),
    problem="it must lie between 0 and 1",
    remedy="Divide percentages by 100. For k of n with k at 0 or n, pass (k + 0.5) / (n + 1)",
)


def unit_lindley(
    kernel: Any = None, prior: Any = None, *, random_seed: Seed = None, progressbar: bool = True
) -> Bayes:
    """Shares between 0 and 1, whose unknown mean ``mu`` also sets their spread.

    Parameters
    ----------
    kernel : None
        The likelihood has no known constant.
    prior : distribution, callable or "reference", optional
        Any prior for ``mu``. A beta and a `LindleyConjugate` are conjugate. The default is
        uniform, and ``"reference"`` is flat in the logit of ``mu``.
    random_seed, progressbar : optional
        For MCMC, which only a non-conjugate prior needs.

    Examples
    --------
    >>> model = unit_lindley(prior=LindleyConjugate(1, 1, 1)).update_posterior([0.2, 0.5, 0.7])
    >>> model.conjugate
    LindleyConjugate(a=7, b=4.58333, c=4)
    >>> print(model.marginal("mu").mean().round(6))
    0.499196
    """
    if kernel is not None:
        raise unsuitable_kernel(kernel, "none, and give any distribution of mu as prior=")
    read_prior = partial(scalar_prior, _conjugate_prior, Sampling.read(random_seed, progressbar))
    return Bayes.of(BuiltinBelief("unit_lindley", kernel, SHARES, read_prior).under(prior))


def _conjugate_prior(prior: Any, width: int | None) -> LindleyMean:
    likelihood = UnitLindley()
    if isinstance(prior, LindleyConjugate):
        return LindleyMean(TiltedBeta(*prior.abc), likelihood)
    if prior is not None and conjugates.is_reference(prior):
        return likelihood.objective()
    shapes = (1, 1) if prior is None else frozen.as_dirichlet(frozen.read_frozen(prior, "prior"))
    if shapes is None or len(shapes) != 2:
        wanted = (
            "a distribution for mu, such as stats.beta(a, b) or bayes.LindleyConjugate(a, b, c)"
        )
        raise conjugates.unsuitable(prior, wanted)
    return LindleyMean(TiltedBeta(float(shapes[1]), 0.0, float(sum(shapes))), likelihood)
