"""A Dirichlet that priorly returns keeps its names when it becomes a prior."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from priorly import anomaly, bayes


def test_naive_bayes_aligns_a_posterior_by_name(rng):
    rows, labels = pd.DataFrame(rng.poisson([9, 3, 1], (40, 3)), columns=list("xyz")), [0, 1] * 20
    first = anomaly.NaiveBayes(rows, labels)
    second = anomaly.NaiveBayes(rows[["z", "x", "y"]], labels, prior=first.models)
    assert_allclose(second.models[0].alpha, 1 + 2 * rows[::2].sum()[["z", "x", "y"]])


def test_a_pooled_prior_is_aligned_by_name(rng):
    rows = pd.DataFrame(rng.poisson([90, 30, 10], (8, 3)), columns=list("xyz"))
    prior = bayes.multinomial().update_posterior(rows, groups=np.arange(8)).pooled_prior()
    model = bayes.multinomial(prior=prior).update_posterior(rows[["z", "x", "y"]])
    assert_allclose(model.conjugate.alpha, prior.alpha + rows.sum())
