"""The calls of ``Bayes`` that concern its groups."""

from typing import TYPE_CHECKING, Any, Self

from priorly.arrays import Seed
from priorly.bayes.belief import Belief
from priorly.bayes.builtin import BuiltinBelief
from priorly.bayes.custom import CustomBelief
from priorly.bayes.grouped.belief import GroupedBelief
from priorly.bayes.grouped.builtin import BuiltinGroups
from priorly.bayes.grouped.custom import CustomGroups
from priorly.bayes.grouped.hierarchy import Hierarchy, fit_hierarchy
from priorly.bayes.grouped.pooling import pooled_prior
from priorly.bayes.readers.base import Batch
from priorly.inputs import Labels, listing, read_generator, read_positive_integer


class Grouped:
    """Gives a model its groups, and their pooling."""

    if TYPE_CHECKING:

        @property
        def belief(self) -> Any: ...

        @classmethod
        def of(cls, belief: Belief) -> Self: ...

    # Or Python would iterate by asking for the groups 0, 1, 2 and so on.
    __iter__ = None

    @property
    def groups(self) -> Labels:
        """The labels that have come as ``groups=``, sorted. Empty for an ordinary model."""
        belief = self.belief
        return belief.labels.values if isinstance(belief, GroupedBelief) else ()

    def __contains__(self, label: Any) -> bool:
        return bool(self.groups) and self.belief.labels.find(label) is not None

    def __getitem__(self, label: Any) -> Self:
        """One group's ordinary model. It is a copy: an update to either leaves the other alone."""
        if not isinstance(belief := self.belief, GroupedBelief):
            raise KeyError("This model has no groups. Pass groups= to update_posterior.")
        if (position := belief.labels.find(label)) is None:
            raise KeyError(
                f"{label!r} is not a group. Choose from {listing(belief.labels.values)}."
            )
        return self.of(belief.member(position))

    def pooled_prior(self) -> Any:
        """The empirical-Bayes prior: the beta, Dirichlet or gamma that the groups seem to be from.

        It is for bernoulli, binomial, categorical, multinomial and poisson models with groups.
        The model's own prior plays no part.
        """
        return pooled_prior(self.belief)

    def pooled(self) -> Self:
        """A new model with the same groups under `pooled_prior`, so that they borrow strength.

        Later updates keep that prior. Call this again to estimate it anew.

        Examples
        --------
        >>> from priorly import bayes
        >>> shops = bayes.binomial().update_posterior(
        ...     [0, 31, 25, 48], trials=[3, 300, 200, 400], groups=["a", "b", "c", "d"]
        ... )
        >>> shops.pooled().summary()["mean"].round(2).tolist()
        [0.11, 0.11, 0.12, 0.12]
        """
        belief = self.belief
        return self.of(belief.with_prior(pooled_prior(belief)))

    def hierarchical(
        self,
        draws: int = 1000,
        chains: int = 4,
        random_seed: Seed = None,
        *,
        progressbar: bool = True,
    ) -> Hierarchy:
        """Sample the full hierarchical model in PyMC, and compare `pooled` with it.

        The first call for a family compiles its model.

        Raises
        ------
        ConvergenceError
            If the sampler's run is in doubt.
        """
        size = (read_positive_integer(chains, "chains"), read_positive_integer(draws, "draws"))
        return fit_hierarchy(self.belief, read_generator(random_seed), size, progressbar)


def updated(belief: Belief, batch: Batch) -> Belief:
    """``belief`` after ``batch``, whose labels may be the first that it meets."""
    if batch.groups is None or isinstance(belief, GroupedBelief):
        return belief.updated(batch)
    grouped = _without_groups_yet(belief).updated(batch)
    return grouped if len(grouped.labels) else belief


def merged(belief: Belief, other: Belief) -> Belief:
    if isinstance(other, GroupedBelief) and not isinstance(belief, GroupedBelief):
        belief = _without_groups_yet(belief)
    return belief.merged(other)


def _without_groups_yet(belief: Belief) -> GroupedBelief:
    if belief.weight:
        raise ValueError(
            "This model has seen rows without groups, so it cannot take groups now. Make a new "
            "one. To start every group from this posterior, pass it prior=model.conjugate."
        )
    if isinstance(belief, CustomBelief):
        return CustomGroups(belief)
    assert isinstance(belief, BuiltinBelief)
    return BuiltinGroups(belief)
