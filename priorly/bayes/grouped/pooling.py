"""Partial pooling by empirical Bayes: one prior, estimated from all the groups."""

from typing import Any

import numpy as np
from scipy import stats

from priorly.bayes.grouped.belief import GroupedBelief
from priorly.bayes.grouped.builtin import BuiltinGroups
from priorly.distributions.labeled import attach_labels
from priorly.families.populations import Population, Rates, Shares

_POOLED = ("bernoulli", "binomial", "categorical", "multinomial", "poisson")


def population_of(belief: Any) -> Population:
    if not isinstance(belief, GroupedBelief):
        raise ValueError("Pooling needs groups. Pass groups= to update_posterior.")
    if not isinstance(belief, BuiltinGroups) or belief.name not in _POOLED:
        raise ValueError(
            f"Pooling is for the built-in {', '.join(_POOLED)} models, not this {belief.name} "
            "one. To share knowledge among its groups, pass a prior to with_prior."
        )
    totals = belief.seen.statistics
    population: Population
    if belief.name == "poisson":
        population = Rates(totals.counts[:, None], totals.exposure)
    else:
        population = Shares(totals.counts, totals.counts.sum(axis=1))
    if (count := np.count_nonzero(population.sizes)) < 2:
        raise ValueError(
            f"Pooling needs two or more groups with trials or exposure, and has {count}. Add rows."
        )
    return population


def pooled_prior(belief: Any, population: Population | None = None) -> Any:
    mean, strength = (population or population_of(belief)).estimate()
    if belief.name == "poisson":
        return stats.gamma(float(strength * mean[0]), scale=1 / strength)
    if belief.own_axes.dims["p"]:
        labels = belief.blank.reader.labels or range(len(mean))
        return attach_labels(stats.dirichlet(strength * mean), labels)
    return stats.beta(*(strength * mean).tolist())
