"""``Bayes.plot``, and the numbers behind its picture of a prior, a likelihood and a posterior."""

from dataclasses import replace
from typing import Any

import numpy as np

from priorly.alerts import ConvergenceError
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.grouped.belief import GroupedBelief
from priorly.bayes.predictive_picture import plot_predictive, title_of
from priorly.bayes.view import progress_of
from priorly.distributions.drawn import Empirical
from priorly.distributions.tabulated import normalised, smoothed, spread_out, stepped
from priorly.families.directions import Directions
from priorly.families.normal_graph import NormalGraph
from priorly.families.profiles import scaled_likelihood
from priorly.inputs import read_choice
from priorly.mcmc.sampled import Sampled
from priorly.plots import style
from priorly.plots.densities import LIKELIHOOD, POSTERIOR, PRIOR, plot_densities
from priorly.plots.intervals import plot_intervals
from priorly.results import interval_tails, read_ci_prob

_NO_AREA = "The likelihood has no finite area yet, so it cannot be scaled."


class Pictured:
    """Gives a model its ``plot``."""

    def plot(
        self: Any,
        kind: str = "posterior",
        *,
        name: str | None = None,
        index: Any = 0,
        data: Any = None,
        ax: Any = None,
    ) -> Any:
        """Draw what the model has learnt. The picture says why any curve is missing.

        Parameters
        ----------
        kind : {"posterior", "predictive"}
            ``"posterior"`` draws the prior, the scaled likelihood and the posterior of one scalar.
            Among several, its likelihood is the profile likelihood, or in a family of your own
            the posterior over the prior. ``"predictive"`` draws the posterior predictive against
            the rows, averaged over their trials or exposures, and by their weights.
            With groups, ``"posterior"`` draws each group's mean and interval, or its median
            if a mean is not finite.
        name : str, optional
            The parameter, as in `marginal`. By default, the first.
        index : label, int or pair
            The scalar within ``name``, or for ``"predictive"`` the column.
        data : array-like, optional
            Rows for ``"predictive"`` to show in place of the model's own: new ones, or those that
            a model past the row limit has dropped.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure.

        Returns
        -------
        matplotlib.axes.Axes
        """
        is_predictive = read_choice(kind, "kind", ("posterior", "predictive")) == "predictive"
        if is_predictive and name is not None:
            raise ValueError('name picks a parameter. For kind="predictive", use index= alone.')
        if not is_predictive and data is not None:
            raise ValueError('data is for kind="predictive". To learn from it, update the model.')
        belief = self.belief
        if isinstance(belief, GroupedBelief):
            if is_predictive:
                belief.refuse('plot(kind="predictive")')
            return _plot_groups(belief, name, index, ax)
        if isinstance(belief, BuiltinBelief) and belief.family is None:
            reason = "This model does not know its size yet. Add rows, or give it a proper prior."
            return style.say(ax, title_of(belief), [reason])
        if is_predictive:
            return plot_predictive(belief, index, data, ax)
        return _plot_posterior(belief, name, index, ax)


def _plot_groups(belief: GroupedBelief, name: str | None, index: Any, ax: Any) -> Any:
    axes = belief.own_axes
    name = axes.select(name)[0]
    entry, title = axes.locate(name, index), f"{belief.name}, {progress_of(belief)}"
    table = belief.table(name, np.append(interval_tails(), 0.5))[:, entry]
    table, medians = table[:, :-1], table[:, -1]
    # One statistic for all groups keeps their dots comparable.
    if are_medians := not np.isfinite(table[belief.is_proper, 0]).all():
        table = np.column_stack([medians, table[:, 1:]])
    labels, quantity = belief.labels.values, axes.entries(name)[entry]
    series = {"posterior": table}
    return plot_intervals(series, labels, quantity, title, read_ci_prob(), ax, are_medians)


def _plot_posterior(belief: Any, name: str | None, index: Any, ax: Any) -> Any:
    try:
        axes = belief.axes
    except ValueError as error:  # A user's own conjugate may be any object at all.
        return style.say(ax, title_of(belief), [str(error)])
    name = axes.select(name)[0]
    entry = axes.locate(name, index)
    if isinstance(family := getattr(belief, "family", None), NormalGraph) and (
        name == "precision" and not family.graph.is_free.flat[entry]
    ):
        reason = f"{axes.entries(name)[entry]} is fixed at 0, as the graph has no such edge."
        return style.say(ax, title_of(belief), [reason])
    found = {PRIOR: _prior(belief, name, entry)}
    if belief.weight:
        posterior = _marginal(belief, name, entry)
        found[LIKELIHOOD] = _likelihood(belief, name, entry, found[PRIOR], posterior)
        found[POSTERIOR] = posterior
    laws = {role: law for role, law in found.items() if not isinstance(law, str)}
    notes = [reason for reason in found.values() if isinstance(reason, str)]
    return plot_densities(laws, axes.entries(name)[entry], title_of(belief), notes, ax)


# Each of these gives a law, or else a sentence that says why there is none.


def _marginal(belief: Any, name: str, entry: int) -> Any:
    try:
        law = belief.marginals(name).frozen(entry)
    except ConvergenceError:
        return "MCMC did not converge, so there is no posterior: summary() says more."
    except ValueError as error:
        return str(error)
    if not isinstance(law, Empirical):
        return stepped(law) if hasattr(law, "pmf") else law
    family = belief.posterior
    is_free = isinstance(family, Sampled) and law.draws.dtype.kind == "f"
    is_free = is_free and family.declared.size == 1
    if is_free and (exact := _declared_density(family, name, entry)):
        return exact
    draws = law.draws[np.isfinite(law.draws)]
    return smoothed(draws) if np.ptp(draws) else f"{name} is fixed at {draws[0]:.4g}."


def _prior(belief: Any, name: str, entry: int) -> Any:
    if not isinstance(belief, BuiltinBelief):
        try:
            return belief.unseen().marginals(name).frozen(entry)
        except ValueError, KeyError:
            return "The prior is not a proper distribution of this parameter, so it is not drawn."
    if belief.prior.why_improper():
        return "The prior is improper, so it is not drawn."
    # Not unseen(): a GWishart's default scale comes from the rows.
    return _marginal(replace(belief, family=belief.prior, seen=None), name, entry)


def _declared_density(family: Sampled, name: str, entry: int) -> Any:
    """With one free number the density is known, corners and all. None if ``name`` folds it."""
    target, draws = family.target, family.draw(np.random.default_rng(0), (1000,))
    with np.errstate(all="ignore"):
        low, centre, high = np.quantile(np.nan_to_num(target.points(draws)), [0.4, 0.5, 0.6])
        points = spread_out(centre, high - low)
        log_heights, parameters = family.declared.evaluate(points[:, None])
        if family.statistics is not None:
            log_heights = log_heights + target.log_likelihood(parameters)
        values = family.variables(parameters)[name].reshape(len(points), -1)[:, entry]
        # Far out, a transform saturates, and its slope is lost to rounding.
        is_sound = np.abs(steps := np.gradient(values)) > 1e-14 * np.abs(values)
        slopes = (steps / np.gradient(points))[is_sound]
        if (slopes > 0).any() and (slopes < 0).any():
            return None
        return normalised(values[is_sound], log_heights[is_sound] - np.log(np.abs(slopes)))


def _likelihood(belief: Any, name: str, entry: int, prior: Any, posterior: Any) -> Any:
    if isinstance(belief, BuiltinBelief):
        likelihood = belief.prior.likelihood
        if name == "angle" and isinstance(belief.prior, Directions):
            return belief.prior.update(belief.evidence.statistics).profile_of_angle() or _NO_AREA
        if name not in likelihood.dims:
            return f"{name} is no parameter of the likelihood, so that is not drawn."
        if isinstance(belief.prior, NormalGraph) and belief.prior.is_shaped(name, entry):
            return "The likelihood of this entry depends on the graph, and is not drawn."
        return scaled_likelihood(likelihood, belief.evidence.statistics, name, entry) or _NO_AREA
    if isinstance(prior, str) or isinstance(posterior, str):
        return "Nor is the likelihood, which is the posterior over the prior."
    with np.errstate(all="ignore"):
        low, centre, high = posterior.ppf([0.25, 0.5, 0.75])
        points = spread_out(centre, high - low, posterior.support())
        return normalised(points, posterior.logpdf(points) - prior.logpdf(points)) or _NO_AREA
