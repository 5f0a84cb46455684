"""Check an exact posterior against NUTS, and give one of three verdicts."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy import special

from priorly import limits
from priorly.distributions.drawn import DrawnMarginals
from priorly.distributions.marginals import Marginals
from priorly.distributions.tabulated import Cumulative
from priorly.families.base import Family
from priorly.families.gaussian import MATRIX
from priorly.mcmc import sampler
from priorly.mcmc.comparison import compare
from priorly.mcmc.constants import CONSTANTS, likelihood_constants, pack
from priorly.mcmc.sampled import Sampled
from priorly.plots.draws import plot_agreement
from priorly.results import Axes, Draws, flatten, inference_data, unflatten
from priorly.views import Card

if TYPE_CHECKING:
    import pandas as pd

FALSE_ALARM_RATE = 0.001
"""The chance that a right posterior "disagrees", shared out over all its comparisons."""

_WHITENED_DEPTH = 7
_LEAST_REFERENCE_SIZE = 5000
# A quantile of a bootstrap now and then jumps to a far score, which one run may never see.
_CAUTION_WITH_JUMPS = 2.5
# Draws stop short of the far quantile by which a tail is judged.
_CAUTION_WITH_DRAWS = 1.5


@dataclass(frozen=True, repr=False, eq=False)
class Verification(Card):
    """The result of ``verify()``. It is truthy only when ``status`` is ``"agrees"``.

    Attributes
    ----------
    table : DataFrame
        For the mean, sd and three quantiles of every scalar: the ``exact`` value, the ``mcmc``
        estimate, its Monte Carlo error ``mcse``, their distance ``z`` in such errors, and whether
        that ``agrees``. ``z`` is NaN for a moment that a heavy tail makes too noisy to compare.
    z_limit : float
        The largest distance that agrees, given the number of comparisons.
    reference : str
        The source of ``exact``: the closed form, direct draws, quadrature or importance sampling.
    doubts : tuple of str
        What is wrong with the sampler's run, if anything.
    """

    table: "pd.DataFrame"
    z_limit: float
    reference: str
    doubts: tuple[str, ...]
    _groups: dict[str, Draws]
    _axes: Axes
    _exact: dict[str, Marginals]

    @property
    def status(self) -> Literal["agrees", "disagrees", "inconclusive"]:
        """``"inconclusive"`` when the sampler is in doubt, whatever the table shows."""
        if self.doubts:
            return "inconclusive"
        return "agrees" if self.table["agrees"].all() else "disagrees"

    @cached_property
    def idata(self) -> Any:
        """The MCMC draws and the sampler's statistics, for ArviZ."""
        return inference_data(self._groups, self._axes)

    def plot(self, name: str | None = None, index: Any = 0, *, ax: Any = None) -> Any:
        """Draw one scalar's exact density over its MCMC draws, with the verdict in the title.

        Parameters
        ----------
        name : str, optional
            A variable of `idata`. By default, the scalar that differs most.
        index : label, int or pair
            The scalar within ``name``, as in ``Bayes.marginal``.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        if name is None and index != 0:
            raise ValueError("index picks a scalar within a variable. Pass name= with it.")
        if name is None:
            name, entry = self._scalar_that_differs_most()
        else:
            (name,) = self._axes.select(name)
            entry = self._axes.locate(name, index)
        draws, exact = flatten(self._groups["posterior"])[name], self._exact[name]
        if isinstance(exact, DrawnMarginals):
            law = Cumulative.of(exact.frozen(entry).draws, exact.weights)
        else:
            law = exact.frozen(entry)
        draws, scalar = draws.reshape(len(draws), -1)[:, entry], self._axes.entries(name)[entry]
        return plot_agreement(draws, law, self.reference, scalar, repr(self), ax)

    def _shown_table(self) -> "pd.DataFrame":
        return self.table.sort_values("z", key=np.abs, ascending=False, kind="stable")

    def _scalar_that_differs_most(self) -> tuple[str, int]:
        scalar, _ = self._shown_table().index[0]
        entries = {name: self._axes.entries(name) for name in self._axes.dims}
        return next((name, own.index(scalar)) for name, own in entries.items() if scalar in own)

    def __bool__(self) -> bool:
        return self.status == "agrees"

    def __repr__(self) -> str:
        if self.doubts:
            return f"inconclusive: {' and '.join(self.doubts)}."
        distances = self.table["z"].abs()
        parameter, statistic = distances.idxmax()
        row = self.table.iloc[distances.argmax()]
        found = f"{distances.max():.1f} Monte Carlo errors (limit {self.z_limit:.1f})"
        if self:
            return f"agrees: the largest of {distances.count()} differences is {found}."
        return (
            f"disagrees: the {statistic} of {parameter} is {row['exact']:.6g} by {self.reference} "
            f"but {row['mcmc']:.6g} by MCMC, a difference of {found}."
        )


def verify_family(
    prior: Family,
    statistics: Any,
    posterior: Family,
    axes: Axes,
    rng: np.random.Generator,
    progressbar: bool,
) -> Verification:
    run = sample_family(prior, statistics, posterior, rng, progressbar)
    given = prior.variables(run.draws), run, posterior.marginals, axes
    if (size := posterior.reference_draws) is None:
        return judge(*given)
    return judge(*given, "direct draws", _noise_of_draws(size), _CAUTION_WITH_DRAWS)


def _noise_of_draws(size: int) -> float:
    # NUTS can beat independent draws, so allow for three times as many.
    return float(np.sqrt(1 + 3 * sampler.CHAINS * sampler.DRAWS / size))


def sample_family(
    prior: Family, statistics: Any, posterior: Family, rng: np.random.Generator, progressbar: bool
) -> sampler.Run:
    """The target is prior × likelihood. ``posterior`` only sets the sampler's coordinates."""
    likelihood = prior.likelihood
    limits.require_sampleable(likelihood.free_size)

    def declare(constants: Draws) -> Any:
        from priorly.mcmc.models import pooled_model

        return pooled_model(prior, constants)

    constants = prior.constants(posterior) | likelihood_constants(likelihood, statistics)
    kind: Any = type(prior), type(likelihood.pooled), *likelihood.primary
    return sample_whitened(kind, declare, constants, rng, progressbar)


def sample_whitened(
    kind: Hashable,
    declare: Callable[[Draws], Any],
    constants: Draws,
    rng: np.random.Generator,
    progressbar: bool,
) -> sampler.Run:
    """Run a model whose ``*_free`` variables are near standard normal, compiled once for each
    ``kind`` and shape of its swappable ``constants``."""
    key = (kind, *((name, np.shape(value)) for name, value in constants.items()))
    compiled = sampler.compile_once(key, lambda: declare(constants), progressbar)
    compiled = compiled.with_data(**{CONSTANTS: pack(constants)})
    whitened = sampler.starting_from(compiled, lambda rng: rng.uniform(-1, 1, compiled.n_dim))
    watched = [name for name in compiled.shapes if name.endswith("_free")]
    return sampler.sample(whitened, watched, rng, progressbar, most_depth=_WHITENED_DEPTH)


def verify_sampled(
    posterior: Sampled, axes: Axes, rng: np.random.Generator, progressbar: bool
) -> Verification:
    """With no closed form, a fresh run is checked against an integral that NumPy computes."""
    target = posterior.target
    run = target.sample(rng, progressbar, (sampler.CHAINS, sampler.DRAWS))
    reference, noise = "quadrature", 1.0
    if target.prior.size == 1:
        integral = target.by_quadrature
    else:
        reference, integral = "importance sampling", target.by_importance(flatten(run.draws), rng)
        noise = np.sqrt(1 + sampler.CHAINS * sampler.DRAWS / integral.effective_size)
        if not integral.effective_size > _LEAST_REFERENCE_SIZE:
            doubt = f"importance sampling gives only {integral.effective_size:.0f} effective draws"
            run = replace(run, doubts=(*run.doubts, doubt))
    nodes = posterior.variables(target.prior.evaluate(integral.points)[1])

    def marginals(name: str) -> Marginals:
        return DrawnMarginals(nodes[name], integral.weights)

    return judge(posterior.variables(run.draws), run, marginals, axes, reference, noise)


def verify_model(
    model: Any,
    marginals: Callable[[str], Marginals],
    axes: Axes,
    rng: np.random.Generator,
    progressbar: bool,
) -> Verification:
    """Check the marginals of the one free variable in a user's PyMC model."""
    name = model.free_RVs[0].name
    shape = tuple(int(length) for length in model.eval_rv_shapes()[name])
    if list(axes.dims) != [name] or np.prod(shape) != np.prod(axes.shape(name)):
        raise ValueError(
            f"pymc_model's free variable {name!r} has shape {shape}, which is not what conjugate "
            "describes. Give both the same quantity."
        )
    limits.require_sampleable(int(np.prod(shape)))
    run = sampler.sample(sampler.compile_model(model, progressbar), [name], rng, progressbar)
    draws = run.draws[name].reshape(sampler.CHAINS, -1, *axes.shape(name))
    return judge({name: draws}, run, marginals, axes)


def verify_draws(
    sampled: Draws, runs: list[sampler.Run], reference: Draws, axes: Axes
) -> Verification:
    """Check direct draws against what NUTS ``runs`` lead to. Both have one leading axis."""
    doubts = tuple(dict.fromkeys(doubt for run in runs for doubt in run.doubts))
    if not runs:
        doubts = ("the rows do not vary, so there is nothing to sample",)
    # The run that is in doubt is the one worth looking at.
    shown = max(runs, key=lambda run: len(run.doubts)).sample_stats if runs else {}
    noise = _noise_of_draws(len(next(iter(reference.values()))))
    draws = unflatten(sampled, (sampler.CHAINS, sampler.DRAWS))

    def marginals(name: str) -> Marginals:
        return DrawnMarginals(reference[name])

    run = sampler.Run(draws, shown, doubts)
    return judge(draws, run, marginals, axes, "direct draws", noise, _CAUTION_WITH_JUMPS)


def judge(
    draws: Draws,
    run: sampler.Run,
    marginals: Callable[[str], Marginals],
    axes: Axes,
    reference: str = "the closed form",
    noise: float = 1.0,
    caution: float = 1.0,
) -> Verification:
    """``noise`` widens the limit, for a reference that has Monte Carlo error of its own."""
    import pandas as pd

    exact = {name: marginals(name) for name in axes.dims}
    table = pd.concat(
        compare(draws[name], exact[name], axes.entries(name), dims == MATRIX, caution)
        for name, dims in axes.dims.items()
    )
    z_limit = float(-noise * special.ndtri(FALSE_ALARM_RATE / (2 * max(1, table["z"].count()))))
    table["agrees"] = ~(table["z"].abs() > z_limit)
    doubts = run.doubts
    if not doubts and table["z"].xs("50%", level="statistic").isna().any():
        doubts = ("some quantiles cannot be computed",)
    groups = {"posterior": draws, "sample_stats": run.sample_stats}
    return Verification(table, z_limit, reference, doubts, groups, axes, exact)
