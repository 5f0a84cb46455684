"""The belief of a built-in model: a prior from one of the families, and the evidence so far."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from priorly import alerts, limits
from priorly.arrays import Array
from priorly.bayes import frozen
from priorly.bayes.any_prior import Sampling, copy_kernel, snapshot
from priorly.bayes.arviz_groups import Groups
from priorly.bayes.belief import Belief
from priorly.bayes.classic import to_classic
from priorly.bayes.column_order import permute_evidence
from priorly.bayes.conjugates import are_same
from priorly.bayes.evidence import Evidence, unweighted
from priorly.bayes.family_groups import family_groups
from priorly.bayes.prior_labels import match_kernel_labels, match_labels, read_successes
from priorly.bayes.proper_priors import suggest_proper_prior
from priorly.bayes.readers.base import Batch, Reader
from priorly.bayes.readers.measurements import MeasurementReader
from priorly.bayes.readers.responses import ResponseReader
from priorly.bayes.readers.successes import SuccessReader
from priorly.bayes.recipe import Continued, Jeffreys, Recipe
from priorly.distributions.labeled import (
    align_arguments,
    align_column,
    align_responses,
    attach_labels,
    find_order,
    is_matched_by_position,
)
from priorly.distributions.marginals import Marginals
from priorly.families.base import Family, Likelihood, log_evidence
from priorly.families.forgetting import discounted, remembered, require_forgettable
from priorly.families.multinomial import Dirichlet
from priorly.families.rows import Rows
from priorly.inputs import Chunks, Labels, Table, listing
from priorly.inputs.graphs import AxisLabels
from priorly.mcmc.sampled import Sampled
from priorly.mcmc.verification import Verification, verify_family, verify_sampled
from priorly.results import Axes, Draws

ReadPrior = partial[Any]
"""Takes a prior and a width. The last argument that is bound to it is the `Sampling`."""


@dataclass(frozen=True)
class BuiltinBelief(Belief):
    """``family`` (the prior) and ``seen`` are None until something tells the data's width."""

    name: str
    kernel: Any
    reader: Reader
    read_prior: ReadPrior
    given_prior: Any = None
    family: Family | None = None
    seen: Evidence | None = None
    forgetting: float = 1.0

    def under(self, prior: Any) -> Self:
        """The same model with this prior, and no evidence."""
        kernel = copy_kernel(self.kernel)
        reader, prior = match_labels(match_kernel_labels(self.reader, kernel), snapshot(prior))
        return replace(self, kernel=kernel, reader=reader)._under(prior)

    def _under(self, prior: Any) -> Self:
        family = self._read(prior)
        if family is None:
            return replace(self, given_prior=prior, family=None, seen=None)
        if self.forgetting < 1:
            require_forgettable(family.likelihood)
        # Priors for single numbers serve any number of columns, so the data may still say.
        is_open = not family.is_exact and family.likelihood.width == 1
        reader = self.reader if is_open else replace(self.reader, width=family.likelihood.width)
        seen = Evidence.none(family.likelihood)
        return replace(self, reader=reader, given_prior=prior, family=family, seen=seen)

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self).copy()
        if isinstance(self.family, Sampled) and not self.has_sampled_posterior_as_prior:
            # Some of PyMC's variables do not pickle, and their plainest spelling does.
            state["given_prior"] = self.family.spelling
        return state

    @property
    def has_sampled_posterior_as_prior(self) -> bool:
        given = self.given_prior
        return isinstance(given, Continued) or isinstance(getattr(given, "family", None), Sampled)

    @property
    def sampling(self) -> Sampling:
        return self.read_prior.args[-1]

    def sampled_by(self, sampling: Sampling) -> Self:
        """The same model, but for how the priors that it reads from now on are sampled."""
        read = self.read_prior
        return replace(self, read_prior=partial(read.func, *read.args[:-1], sampling))

    @property
    def prior(self) -> Family:
        if self.family is None:
            raise ValueError(
                f"This {self.name} model does not know its size yet. "
                "Call update_posterior first, or pass kernel= or prior= when you make it."
            )
        return self.family

    @property
    def evidence(self) -> Evidence:
        return self.seen or Evidence.none(self.prior.likelihood)

    @cached_property
    def posterior(self) -> Family:
        posterior = self.prior.update(self.evidence.statistics) if self.weight else self.prior
        if cause := posterior.why_improper():
            raise ValueError(f"The posterior is improper: {cause}.")
        return posterior

    @property
    def weight(self) -> float:
        return 0.0 if self.seen is None else float(self.seen.statistics.weight)

    @property
    def plain_row(self) -> Callable[[Any], Any]:
        return self.reader.plain_row

    def forgetting_at(self, rate: float) -> Self:
        if rate < 1 and self.family is not None:
            require_forgettable(self.family.likelihood)
        return replace(self, forgetting=rate)

    def validated(self) -> Self:
        """This belief. A subclass raises here if rows that are each valid cannot all be so."""
        return self

    def with_plain_rows(self, rows: list[Any]) -> Self:
        return self.updated(Batch(self.reader.stack(rows)))

    def updated(self, batch: Batch) -> Self:
        if (chunks := batch.chunks()) is not None:
            return self._updated_by_chunks(chunks, batch.argument)
        rows, reader = self.read_rows(batch)
        if not len(rows):
            return self
        belief = self._reading_with(reader)
        is_expected = frozen.is_frozen(batch.data)
        added = Evidence.of(belief.prior.likelihood, rows, is_expected, self.forgetting)
        return replace(belief, seen=belief.evidence.merge(added))

    def read_rows(self, batch: Batch) -> tuple[Rows, Reader]:
        return self.read_with_table(batch)[1:]

    def read_with_table(self, batch: Batch) -> tuple[Table, Rows, Reader]:
        """As the reader's, with a distribution that stands for rows aligned by its labels."""
        if not frozen.is_frozen(batch.data):
            return self.reader.read_with_table(batch)
        distribution = to_classic(batch.data, batch.argument)
        reader, distribution = match_labels(self.reader, distribution, batch.argument)
        return reader.read_with_table(replace(batch, data=distribution))

    def merged(self, other: Belief) -> Self:
        if isinstance(other, BuiltinBelief) and other.name == self.name and not other.weight:
            return self
        belief, order = self.matched_with(other)
        assert isinstance(other, BuiltinBelief)
        added = replace(other.evidence, fading=1.0)
        if order is not None:
            added = permute_evidence(added, other.prior.likelihood, order)
        return replace(belief, seen=belief.evidence.merge(added))

    def find_column_order(self, other: BuiltinBelief) -> Array | None:
        """The index in ``other`` of each column, if it has the same labels in another order."""
        mine, theirs = self._axis_labels, other._axis_labels
        if mine is None or theirs is None or is_matched_by_position(theirs, mine):
            return None
        if set(mine) != set(theirs) or tuple(mine) == tuple(theirs):
            return None
        return find_order(theirs, mine, "other")

    def matched_with(self, other: Belief) -> tuple[Self, Array | None]:
        """This belief, ready for the evidence of ``other``, and the permutation that it needs."""
        if not isinstance(other, BuiltinBelief) or other.name != self.name:
            raise ValueError(f"other is a {other.name} model. Merge only with a {self.name} one.")
        if min(self.forgetting, other.forgetting) < 1:
            raise ValueError(
                "A model that forgets cannot merge, since nothing says whose rows came first. "
                "Pass all the rows to one model, in order."
            )
        mine, theirs = _get_labels(self.reader), _get_labels(other.reader)
        order = self.find_column_order(other)
        has_other_labels = order is not None or (mine and theirs and mine != theirs)
        if has_other_labels and (order is None or not other._is_exchangeable):
            raise ValueError(
                f"other has the labels {listing(theirs or other._axis_labels or ())}, but this "
                f"model has {listing(mine or self._axis_labels or ())}. "
                "Give both the same columns or categories=, in the same order."
            )
        keeps_reader = order is not None or (self.family is not None and mine)
        belief = self._reading_with(self.reader if keeps_reader else other.reader)
        belief = replace(belief, reader=replace(belief.reader, trials=self.reader.trials))
        if not are_same(belief.family, other.family):
            raise ValueError(
                "other has another prior, kernel or size. Make both models with the same "
                "arguments: the prior then counts once."
            )
        return belief, order

    @property
    def can_conflict(self) -> bool:
        """A default prior has no scale or location for the data to contradict."""
        return self.given_prior is not None

    def warn_of_conflict(self, earlier: Self) -> None:
        if not has_doubled(self.weight, earlier.weight):
            return
        conflict = self.prior.conflict(self.evidence.statistics)
        if conflict and not (earlier.weight and self.prior.conflict(earlier.evidence.statistics)):
            self.report_conflict(conflict)

    def report_conflict(self, conflict: str) -> None:
        has_reference = self.name in ("gaussian", "lognormal", "poisson")
        reference = ', or prior="reference"' if has_reference else ""
        alerts.warn(
            f"Prior-data conflict: {conflict}, so the posterior resembles neither. Check the "
            f"data's units, or pass a prior on the data's scale{reference}.",
            alerts.PriorConflictWarning,
        )

    def conjugate(self) -> Any:
        labels = _get_labels(self.reader) or self._axis_labels
        return attach_labels(self._freeze_posterior(), labels)

    def _freeze_posterior(self) -> Any:
        return self.posterior.frozen()

    def predictive(self, **sizes: Any) -> Any:
        size = self.reader.read_size(Batch(None, **sizes))
        predictive = self.posterior.predictive(size)
        if isinstance(self.reader, SuccessReader):
            return align_arguments(predictive, partial(read_successes, self.reader.pair, size))
        if isinstance(self.reader, ResponseReader):
            index = self.reader.read_design_index(sizes["design"])
            return align_arguments(predictive, partial(align_responses, index, len(size)))
        if isinstance(self.reader, MeasurementReader) and self.posterior.likelihood.width == 1:
            return align_arguments(predictive, partial(align_column, self.reader.column_name))
        return attach_labels(predictive, self._axis_labels)

    def update_conjugate(self, conjugate: Any, data: Any, **options: Any) -> Any:
        """The posterior that ``data`` make of ``conjugate``."""
        belief = replace(self, forgetting=1.0).under(conjugate)
        return belief.updated(Batch(data, argument="data", **options)).conjugate()

    def update_predictive(self, conjugate: Any, data: Any = None) -> Any:
        """The predictive under ``conjugate``, which already holds all that ``data`` say."""
        return self.under(conjugate).predictive()

    def with_prior(self, prior: Any) -> Self:
        belief = self.under(prior)
        if not self.weight:
            return belief
        self.require_same_statistics(belief)
        return replace(belief, seen=self.seen)

    def require_same_statistics(self, other: Self) -> None:
        if type(self.unseen().evidence.statistics) is not type(other.evidence.statistics):
            raise ValueError(
                f"prior makes other parameters of this {self.name} model unknown, and they need "
                "other statistics. Make a new model with it, and pass the rows again."
            )

    def unseen(self) -> Self:
        return replace(self, seen=None)

    @cached_property
    def axes(self) -> Axes:
        likelihood, own = self.prior.likelihood, self.prior.axes
        labels = self._labels or range(likelihood.width)
        dims = {dim for dims in likelihood.dims.values() for dim in dims}
        coords = {**own.coords, **dict.fromkeys(sorted(dims), labels)}
        # A family's own variable, such as an angle, is the one that users look for first.
        first = own.dims if self.prior.is_exact else {}
        return Axes({**first, **likelihood.dims, **own.dims}, coords)

    def marginals(self, name: str) -> Marginals:
        return self.posterior.marginals(name)

    def draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Draws:
        return self.posterior.variables(self.posterior.draw(rng, size))

    def groups(
        self, batch: Batch | None, rng: np.random.Generator, size: tuple[int, int]
    ) -> Groups:
        rows = None if batch is None and self.evidence.batches is None else self.rows(batch)
        return self.offered(rows, rng, size)

    def offered(self, rows: Rows | None, rng: np.random.Generator, size: tuple[int, int]) -> Groups:
        size_name = self.reader.size_argument
        return family_groups(
            self.prior, lambda: self.posterior, self.axes, rows, size_name, rng, size
        )

    def log_evidence(self) -> float:
        if self.prior.why_improper() and not self.prior.has_flat_mean:
            raise ValueError(
                "log_evidence is undefined under an improper prior, such as Jeffreys' or the "
                f"reference prior. Pass a proper one, as in {suggest_proper_prior(self.prior)}."
            )
        statistics = self.evidence.statistics
        value = float(log_evidence(self.prior, self.posterior, statistics))
        return limits.require_accurate_log_evidence(value, statistics)

    def log_evidence_error(self) -> float:
        self.log_evidence()
        errors = (family.log_normalizer_error() for family in (self.prior, self.posterior))
        return math.hypot(*errors) if self.weight else 0.0

    def to_pymc(self, batch: Batch | None) -> Any:
        from priorly.mcmc.models import ordinary_model

        rows = self.rows(batch)
        return ordinary_model(self.prior, self.posterior, self.axes, rows, self.evidence.expected)

    def verify(
        self, batch: Batch | None, rng: np.random.Generator, progressbar: bool
    ) -> Verification:
        if batch is not None:
            self.rows(batch)
        if isinstance(self.posterior, Sampled):
            return verify_sampled(self.posterior, self.axes, rng, progressbar)
        statistics = self.evidence.statistics
        return verify_family(self.prior, statistics, self.posterior, self.axes, rng, progressbar)

    def rows(self, batch: Batch | None) -> Rows:
        """The rows behind the posterior: those kept, or those that the user passes again."""
        likelihood = self.prior.likelihood
        if batch is None:
            if (rows := self.evidence.rows(likelihood)) is None:
                raise ValueError(
                    f"This call needs the rows, and past {limits.KEPT_VALUES:,} numbers a model "
                    "keeps only their statistics. Pass them again as data=."
                )
            return unweighted(rows)
        rows = discounted(self.reader.read(batch)[0], self.forgetting)
        statistics = likelihood.statistics(rows)
        if self.evidence.expected:
            statistics = statistics.merge(self.evidence.expected)
        if not statistics.matches(self.evidence.statistics):
            raise ValueError(
                f"data ({statistics.weight:,g} rows) is not what the model has seen "
                f"({self.weight:,g} rows). Pass all of it, as update_posterior took it."
            )
        return unweighted(rows if self.forgetting == 1 else remembered(rows))

    def _updated_by_chunks(self, chunks: Chunks, argument: str) -> Self:
        if (reader := self.reader.settled_by(chunks, argument)) is None:
            return self
        belief, count = self._reading_with(reader), sum(chunks.lengths or ())
        likelihood = belief.prior.likelihood
        of_chunk = partial(_evidence_of_chunk, reader, likelihood, self.forgetting, count, argument)
        return replace(belief, seen=belief.evidence.merge(chunks.fold(of_chunk, Evidence.merge)))

    def _read(self, prior: Any) -> Family | None:
        if isinstance(prior, str) and prior == "jeffreys":
            prior = Jeffreys()
        if isinstance(prior, Recipe):
            return prior.family(self._read)
        return self.read_prior(prior, self.reader.width)

    @property
    def _labels(self) -> Labels | None:
        return self.reader.labels

    @property
    def _axis_labels(self) -> AxisLabels | None:
        """The labels of the columns, or their positions. Success and failure have neither."""
        if isinstance(self.reader, SuccessReader):
            return None
        return self._labels or (range(self.reader.width) if self.reader.width else None)

    @property
    def _is_exchangeable(self) -> bool:
        """Whether every order of the columns has the same prior."""
        if isinstance(self.family, Dirichlet):
            return not np.ptp(self.family.alpha)
        return self.given_prior is None or isinstance(self.given_prior, str)

    def _reading_with(self, reader: Reader) -> Self:
        belief = self if reader is self.reader else replace(self, reader=reader)
        fits = self.family is not None and self.family.likelihood.width == reader.width
        return belief if fits else belief.under(self.given_prior)


def _get_labels(reader: Reader) -> Labels | None:
    return reader.pair if isinstance(reader, SuccessReader) else reader.labels


def _evidence_of_chunk(
    reader: Reader, likelihood: Likelihood, forgetting: float, count: int, argument: str, *part: Any
) -> Evidence:
    """``count`` is the number of rows in all the chunks, or 0 if that is not known."""
    rows, _ = reader.read(Batch(*part, argument=argument))  # type: ignore[misc]
    if forgetting == 1 and count * rows[:1].numbers > limits.KEPT_VALUES:
        return Evidence(likelihood.statistics(rows), None)
    if not len(rows):
        return Evidence.none(likelihood)
    return Evidence.of(likelihood, rows, forgetting=forgetting)


def has_doubled(weight: float, earlier: float) -> bool:
    """Looking for a conflict only when the rows have doubled costs a stream nothing."""
    return bool(weight) and (not earlier or math.frexp(weight)[1] != math.frexp(earlier)[1])
