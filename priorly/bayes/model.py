"""``Bayes``: a mutable handle on one belief."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from priorly.arrays import Seed
from priorly.bayes.arviz_groups import assemble
from priorly.bayes.belief import Belief
from priorly.bayes.custom import CustomBelief
from priorly.bayes.grouped.handle import Grouped, merged, updated
from priorly.bayes.pictures import Pictured
from priorly.bayes.readers.base import Batch
from priorly.bayes.row_buffer import RowBuffer
from priorly.bayes.saving import Saved
from priorly.bayes.view import model_card, progress_of
from priorly.families.forgetting import read_forgetting
from priorly.inputs import read_generator, read_positive_integer
from priorly.mcmc.verification import Verification
from priorly.results import interval_tails, summary_table

if TYPE_CHECKING:
    import pandas as pd


class Bayes(Grouped, Pictured, Saved):
    """A prior, and the rule by which data turn it into a posterior.

    ``bayes.poisson`` and the other constructors make one for a built-in family. Call the class
    itself for a family of your own.

    Parameters
    ----------
    name : str
        What to call the model.
    kernel : frozen distribution, optional
        The form of the likelihood. It is never counted as data.
    prior : frozen distribution
        The belief before any data.
    likelihood_check : callable, optional
        ``likelihood_check(data)`` is true for data that the model can take.
    update_conjugate : callable
        ``update_conjugate(conjugate, data)`` gives the posterior. ``data`` is an array or a frozen
        distribution.
    update_predictive : callable, optional
        ``update_predictive(conjugate, data)`` gives the predictive. ``data`` is the latest batch,
        or the kernel before there is one; the callable may leave that argument out.
    pymc_model : callable, optional
        ``pymc_model(prior, data)`` gives a ``pm.Model`` whose one free variable is what
        ``conjugate`` describes. ``verify`` needs it.

    Examples
    --------
    >>> from scipy import stats
    >>> def add_waits(gamma, waits):
    ...     shape, rate = gamma.args[0], 1 / gamma.kwds["scale"]
    ...     return stats.gamma(shape + len(waits), scale=1 / (rate + waits.sum()))
    >>> model = Bayes("exponential", prior=stats.gamma(2, scale=1), update_conjugate=add_waits)
    >>> print(model.update_posterior([0.5, 2.5]).conjugate.mean())
    1.0
    """

    def __init__(
        self,
        name: str,
        kernel: Any = None,
        prior: Any = None,
        likelihood_check: Callable[[Any], Any] | None = None,
        update_conjugate: Callable[[Any, Any], Any] | None = None,
        update_predictive: Callable[..., Any] | None = None,
        pymc_model: Callable[[Any, Any], Any] | None = None,
    ) -> None:
        self._buffer = RowBuffer(
            CustomBelief.start(
                name,
                kernel,
                prior,
                likelihood_check,
                update_conjugate,
                update_predictive,
                pymc_model,
            )
        )

    @classmethod
    def of(cls, belief: Belief) -> Self:
        """A handle on ``belief``. For priorly's own use."""
        model = cls.__new__(cls)
        model._buffer = RowBuffer(belief)
        return model

    @property
    def belief(self) -> Any:
        """The immutable state, with every row counted. For priorly's own use."""
        return self._buffer.get_belief()

    @property
    def name(self) -> str:
        return self._belief.name

    @property
    def kernel(self) -> Any:
        """The likelihood's form, or None if none was given. For counts it is a multinomial."""
        return self._belief.kernel

    @property
    def forgetting(self) -> float:
        """The share of its weight that a row keeps as each new one comes. 1 forgets nothing."""
        return self._belief.forgetting

    @property
    def conjugate(self) -> Any:
        """The posterior (the prior, before any data) as a frozen distribution."""
        return self.belief.conjugate()

    @property
    def predictive(self) -> Any:
        """The distribution of the next row: of the kernel's trials or one, or unit exposure."""
        return self.belief.predictive()

    def predictive_for(
        self, *, trials: int | None = None, exposure: float | None = None, design: Any = None
    ) -> Any:
        """The distribution of a next row with this many trials, or this much exposure.

        For a regression, it is that of the response at each row of ``design``.
        """
        return self.belief.predictive(trials=trials, exposure=exposure, design=design)

    @property
    def update_conjugate(self) -> Callable[..., Any]:
        """The function from a prior and data to the posterior. It changes no model."""
        return self._belief.update_conjugate

    @property
    def update_predictive(self) -> Callable[..., Any]:
        """The function from a posterior to its predictive. It changes no model."""
        return self._belief.update_predictive

    @property
    def log_evidence(self) -> float:
        """The log probability, or density, of all the rows so far under the prior."""
        return float(self.belief.log_evidence())

    @property
    def log_evidence_error(self) -> float:
        """The numerical error of ``log_evidence``: 0 for a closed form."""
        return float(self.belief.log_evidence_error())

    def with_prior(self, prior: Any) -> Self:
        """A new model with the same evidence and another prior. This one does not change."""
        belief = self.belief.with_prior(prior)
        belief.warn_of_conflict(belief.unseen())
        return self.of(belief)

    def update_posterior(
        self,
        posterior: Any,
        *,
        weights: Any = None,
        trials: Any = None,
        exposure: Any = None,
        design: Any = None,
        groups: Any = None,
        forgetting: float | None = None,
    ) -> Self:
        """Learn from new evidence, and return this model. An update that fails changes nothing.

        Parameters
        ----------
        posterior : array-like or frozen distribution
            The new rows. A distribution counts as its expected statistics.
        weights : float or array of shape (rows,), optional
            How many times each row counts. Fractions are allowed.
        trials : int or array of shape (rows,), optional
            The number of trials behind each count of successes.
        exposure : float or array of shape (rows,), optional
            The time, area or population behind each Poisson count.
        design : array-like of shape (rows, columns), optional
            The predictors behind each response of a regression.
        groups : label or array of shape (rows,), optional
            The group of each row. The model then holds one posterior for each label, and
            ``model[label]`` is that group's ordinary model. Several columns make tuples.
        forgetting : float, optional
            Each row multiplies the weight of the rows before it, in its group, by this: 0.99
            remembers about 100 rows. The model keeps the setting until it is given another.
        """
        if weights is None and trials is None and exposure is None and design is None:
            entries = self._buffer.entries
            checkpoint = entries[0]
            if len(entries) <= checkpoint.capacity:
                if groups is None:
                    row = checkpoint.parse_row(posterior)
                else:
                    row = checkpoint.belief.plain_grouped_row(posterior, groups)
                if row is not None and (
                    forgetting is None or _has_forgetting(checkpoint.belief, forgetting)
                ):
                    entries.append(row)
                    return self
        batch = Batch(posterior, weights, trials, exposure, design, groups=groups)
        self._buffer.apply_update(partial(_add_batch, batch, forgetting))
        return self

    def compare_posterior(
        self,
        posterior: Any,
        *,
        weights: Any = None,
        trials: Any = None,
        exposure: Any = None,
        design: Any = None,
    ) -> Any:
        """What ``conjugate`` would be after this update, which is not made."""
        return self.belief.updated(Batch(posterior, weights, trials, exposure, design)).conjugate()

    def merge(self, other: Bayes) -> Self:
        """Add the evidence of a model with the same prior, and return this model.

        The prior counts once, and ``other`` does not change.
        """
        if not isinstance(other, Bayes) or other is self:
            raise ValueError(
                "other must be a different Bayes model. For data, use update_posterior."
            )
        theirs = other.belief
        self._buffer.apply_update(partial(merged, other=theirs))
        return self

    def marginal(self, name: str, index: Any = 0) -> Any:
        """The exact posterior of one scalar, as a frozen SciPy distribution.

        Parameters
        ----------
        name : str
            A parameter, such as ``"p"``, ``"rate"``, ``"mean"`` or ``"sd"``.
        index : label, int or pair
            A column or category, by label or else by position. In a matrix, one means the
            diagonal, and a pair any entry.
        """
        belief = self.belief
        return belief.marginals(*belief.axes.select(name)).frozen(belief.axes.locate(name, index))

    def summary(
        self, var_names: str | Iterable[str] | None = None, ci_prob: float | None = None
    ) -> "pd.DataFrame":
        """Exact means, sds and equal-tailed intervals, under ArviZ's row and column names."""
        belief = self.belief
        described = belief.described(var_names, interval_tails(ci_prob))
        return summary_table(described, belief.axes, ci_prob)

    def to_arviz(
        self,
        draws: int = 1000,
        chains: int = 4,
        random_seed: Seed = None,
        *,
        groups: str | Iterable[str] | None = None,
        data: Any = None,
        weights: Any = None,
        trials: Any = None,
        exposure: Any = None,
        design: Any = None,
    ) -> Any:
        """The posterior and all that goes with it, for ArviZ.

        A closed form gives independent draws, shaped as chains.

        Parameters
        ----------
        groups : str or list of str, optional
            Of ``posterior``, ``prior``, ``prior_predictive``, ``posterior_predictive``,
            ``log_likelihood``, ``log_prior`` and ``observed_data``. By default all that the model
            has. Large draws × rows groups are then computed when they are first read.
        data, weights, trials, exposure, design : optional
            The rows again, for a model past the row limit.
        """
        size = (read_positive_integer(chains, "chains"), read_positive_integer(draws, "draws"))
        batch = Batch.if_given(data, weights, trials, exposure, design)
        return assemble(self.belief.groups(batch, read_generator(random_seed), size), groups, size)

    def to_pymc(
        self,
        data: Any = None,
        *,
        weights: Any = None,
        trials: Any = None,
        exposure: Any = None,
        design: Any = None,
    ) -> Any:
        """The prior and the likelihood as a ``pm.Model``, with the rows observed as ``y``.

        A model past the row limit needs its rows again, as ``update_posterior`` took them.
        """
        return self.belief.to_pymc(Batch.if_given(data, weights, trials, exposure, design))

    def verify(
        self, random_seed: Seed = None, *, data: Any = None, progressbar: bool = True
    ) -> Verification:
        """Check the posterior against NUTS on prior × likelihood.

        The first call for a family and shape compiles its model. Later calls take a fraction of
        a second, however many rows there are. The result is truthy only if the two agree.
        Only a family of your own, past the row limit, needs its rows again as ``data``.
        """
        return self.belief.verify(Batch.if_given(data), read_generator(random_seed), progressbar)

    def __repr__(self) -> str:
        return f"<Bayes {self.name}, {progress_of(self.belief)}>"

    def _repr_html_(self) -> str:
        return model_card(self.of(self.belief))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (self.belief,)

    @property
    def _belief(self) -> Belief:
        """Without the buffered rows, for what rows do not change."""
        return self._buffer.entries[0].belief


def _has_forgetting(belief: Belief, rate: Any) -> bool:
    return isinstance(rate, float) and rate == belief.forgetting


def _add_batch(batch: Batch, forgetting: float | None, belief: Belief) -> Belief:
    if forgetting is not None and not _has_forgetting(belief, forgetting):
        belief = belief.forgetting_at(read_forgetting(forgetting))
    return updated(belief, batch)
