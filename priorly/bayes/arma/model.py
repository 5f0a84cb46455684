"""``UnitLindleyARMA``: a mutable handle on the belief about one series."""

from collections.abc import Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from priorly.alerts import ConvergenceError
from priorly.arrays import Array, Seed
from priorly.bayes.any_prior import Sampling
from priorly.bayes.arma import forecasts
from priorly.bayes.arma.belief import MOST_ORDER, SeriesBelief
from priorly.bayes.arma.groups import series_groups
from priorly.bayes.arma.saving import KEY, describe_series, restore_series
from priorly.bayes.arviz_groups import assemble
from priorly.bayes.prior_forms import MODEL_FORMS
from priorly.bayes.readers.base import Batch
from priorly.distributions.drawn import Empirical
from priorly.distributions.tabulated import smoothed
from priorly.inputs import read_choice, read_flag, read_generator, read_positive_integer
from priorly.mcmc.verification import Verification
from priorly.plots.densities import POSTERIOR, plot_densities
from priorly.results import interval_tails, summary_table
from priorly.storage import archive
from priorly.storage.codec import encode
from priorly.threads import on_snapshot, one_at_a_time
from priorly.views import card

if TYPE_CHECKING:
    import pandas as pd

_MARGINAL_DRAWS = 8000


class UnitLindleyARMA:
    """A series of shares, each unit-Lindley given those before it (arXiv 2504.07351).

    With g = logit y and r = g − logit μ, the mean μ of row t follows

    logit μ[t] = intercept + x[t] @ coef + Σ ar[i] (g[t−i] − x[t−i] @ coef) + Σ ma[k] r[t−k].

    The posterior is a set of weighted draws, worth at least 2,000 independent ones: t
    approximations at its peaks, corrected by importance sampling. Where that fails, NUTS takes
    over. The prior is weak, suits any units, and keeps the series stationary and invertible.

    Parameters
    ----------
    order : pair of int
        The numbers of AR and of MA terms, from 0 to 24.
    start : {"rows", "zeros"}
        The past of the first modelled row: the first ``order[0]`` rows, or zeros as in the paper.
        Zeros bias the fit of a series that lies far from one half.
    random_seed : int, numpy.random.Generator or None
        For the posterior's draws. With None they still repeat.
    progressbar : bool
        Show a bar during work that takes over a second.

    Examples
    --------
    >>> shares = [0.31, 0.42, 0.55, 0.61, 0.48, 0.22, 0.12, 0.2, 0.45, 0.7, 0.74, 0.58]
    >>> model = UnitLindleyARMA((1, 0)).update_posterior(shares)
    >>> list(model.summary().index)
    ['intercept', 'ar[1]']
    >>> model.forecast(3).shape
    (3, 4)
    """

    def __init__(
        self,
        order: tuple[int, int] = (1, 1),
        *,
        start: str = "rows",
        random_seed: Seed = None,
        progressbar: bool = True,
    ) -> None:
        sampling = Sampling.read(random_seed, read_flag(progressbar, "progressbar"))
        start = read_choice(start, "start", ("rows", "zeros"))
        self.belief = SeriesBelief(*_read_order(order), start, sampling)

    @classmethod
    def of(cls, belief: SeriesBelief) -> Self:
        """A handle on ``belief``. For priorly's own use."""
        model = cls.__new__(cls)
        model.belief = belief
        return model

    @property
    def order(self) -> tuple[int, int]:
        return self.belief.p, self.belief.q

    @property
    def mode(self) -> "pd.Series":
        """The posterior's highest point, which needs no draws.

        The prior is weak enough that this is nearly the maximum partial likelihood estimate.
        """
        import pandas as pd

        belief = self.belief
        found = belief.recursion.variables(belief.peaks[0].point[None])
        values = np.concatenate([value.ravel() for value in found.values()])
        return pd.Series(values, belief.axes.index(found), name="mode")

    @one_at_a_time
    def update_posterior(self, posterior: Any, *, design: Any = None) -> Self:
        """Add the rows that come next, and return this model. The result equals one fit on all.

        Parameters
        ----------
        posterior : array-like of shape (rows,)
            Shares strictly between 0 and 1, at even steps, with the earliest first.
        design : array-like of shape (rows, columns), optional
            Their covariates, with no column of ones.
        """
        self.belief = self.belief.updated(Batch(posterior, design=design))
        return self

    def marginal(self, name: str, index: Any = 0) -> Empirical:
        """The posterior of one scalar, with the calls of a frozen SciPy distribution.

        ``index`` is a column of the design, or a lag. By default it is the first.
        """
        belief = self.belief
        entry = belief.axes.locate(belief.axes.select(name)[0], index)
        draws = belief.recursion.variables(belief.posterior.evenly(_MARGINAL_DRAWS))[name]
        return Empirical(draws.reshape(_MARGINAL_DRAWS, -1)[:, entry])

    def summary(
        self, var_names: str | Iterable[str] | None = None, ci_prob: float | None = None
    ) -> "pd.DataFrame":
        """Means, sds and equal-tailed intervals, under ArviZ's row and column names."""
        belief, tails = self.belief, interval_tails(ci_prob)
        names = belief.axes.select(var_names)
        described = {name: belief.marginals(name).describe(tails) for name in names}
        return summary_table(described, belief.axes, ci_prob)

    @on_snapshot
    def forecast(
        self,
        steps: int | None = None,
        *,
        design: Any = None,
        ci_prob: float | None = None,
        draws: int = forecasts.PATHS,
        random_seed: Seed = None,
    ) -> "pd.DataFrame":
        """The mean, sd and equal-tailed interval of each row to come, from `draw_paths`.

        Returns
        -------
        DataFrame
            On the index of ``design``; or else on the series' own, carried on if its steps are
            even; or else on the rows' positions.
        """
        paths, index = forecasts.draw_paths(self.belief, steps, design, draws, random_seed)
        return forecasts.forecast_table(self.belief, paths, index, ci_prob)

    def draw_paths(
        self,
        steps: int | None = None,
        *,
        design: Any = None,
        draws: int = forecasts.PATHS,
        random_seed: Seed = None,
    ) -> Array:
        """Simulated futures, of shape (draws, steps). Each has its own draw of the parameters.

        Parameters
        ----------
        steps : int, optional
            By default as many as ``design`` has rows, or else 1.
        design : array-like of shape (steps, columns), optional
            The covariates to come, if the model has any.
        draws : int
        random_seed : int, numpy.random.Generator or None
            None takes the model's own seed.
        """
        return forecasts.draw_paths(self.belief, steps, design, draws, random_seed)[0]

    def to_arviz(
        self,
        draws: int = 1000,
        chains: int = 4,
        random_seed: Seed = None,
        *,
        groups: str | Iterable[str] | None = None,
    ) -> Any:
        """The groups of `Bayes.to_arviz`, resampled from the weighted draws.

        The predictive groups and the log likelihood take each row given the observed rows before
        it. The posterior also holds the free variables of `to_pymc`.
        """
        size = (read_positive_integer(chains, "chains"), read_positive_integer(draws, "draws"))
        return assemble(series_groups(self.belief, read_generator(random_seed), size), groups, size)

    def to_pymc(self) -> Any:
        """The prior and the partial likelihood as a ``pm.Model``, which observes ``y``."""
        return self.belief.to_pymc()

    def verify(self, random_seed: Seed = None, *, progressbar: bool = True) -> Verification:
        """Check the posterior against NUTS on the PyMC model. It is truthy only if they agree.

        The first call for an order and a size of table compiles the model.
        """
        return self.belief.verify(read_generator(random_seed), progressbar)

    @on_snapshot
    def plot(
        self,
        kind: str = "forecast",
        *,
        steps: int | None = None,
        design: Any = None,
        name: str | None = None,
        index: Any = 0,
        ax: Any = None,
    ) -> Any:
        """Draw the series against its forecasts, or one scalar's posterior.

        Parameters
        ----------
        kind : {"forecast", "posterior"}
            ``"forecast"`` sets the last 200 rows against what was expected one step before.
        steps, design : optional
            Add a `forecast` of the rows to come.
        name, index : optional
            The scalar for ``"posterior"``, as in `marginal`. By default, the intercept.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        if read_choice(kind, "kind", ("forecast", "posterior")) == "forecast":
            if name is not None:
                raise ValueError('name picks a parameter. Pass kind="posterior" with it.')
            return forecasts.plot_series(self.belief, steps, design, ax)
        if steps is not None or design is not None:
            raise ValueError('steps and design are for kind="forecast". Leave them out.')
        axes, name = self.belief.axes, name or "intercept"
        laws = {POSTERIOR: smoothed(self.marginal(name, index).draws)}
        return plot_densities(
            laws, axes.entries(name)[axes.locate(name, index)], self._title, [], ax
        )

    def save(self, path: archive.FilePath) -> None:
        """Write the settings and rows to one file, from which `priorly.load` continues exactly."""
        archive.write(path, *encode(describe_series(self.belief), MODEL_FORMS))

    def __repr__(self) -> str:
        return f"<{self._title}>"

    @on_snapshot
    def _repr_html_(self) -> str:
        try:
            posterior = self.belief.posterior
        except (ValueError, ConvergenceError) as error:
            return card(self._title, str(error))
        worth = f"{posterior.effective_size:,.0f} effective draws"
        note = "By MCMC." if posterior.source == "MCMC" else f"By {posterior.source}: {worth}."
        return card(self._title, note, table=self.summary())

    @property
    def _title(self) -> str:
        belief = self.belief
        covariates = f", {belief.columns} covariate(s)" * bool(belief.columns)
        return f"UnitLindleyARMA{self.order}: {belief.weight:,} row(s){covariates}"


def restore_arma(saved: dict[str, Any]) -> UnitLindleyARMA:
    blank = UnitLindleyARMA(saved[KEY]["order"], start=saved[KEY]["start"])
    return UnitLindleyARMA.of(restore_series(blank.belief, saved))


def _read_order(order: Any) -> tuple[int, int]:
    parts = list(order) if isinstance(order, tuple | list) else []
    if len(parts) != 2 or not all(
        isinstance(n, Integral) and not isinstance(n, bool) and 0 <= int(n) <= MOST_ORDER
        for n in parts
    ):
        raise ValueError(
            f"order must be the numbers of AR and MA terms, each from 0 to {MOST_ORDER}, such as "
            f"(1, 1). Pass the rows to update_posterior. It was {repr(order)[:40]}."
        )
    return int(parts[0]), int(parts[1])
