"""No call leaves a cached value behind that keeps a model from pickling."""

import pickle
from contextlib import suppress

import pandas as pd
import pytest
from scipy import stats

from priorly import bayes, diagnostics, priors
from tests.cases import CASES
from tests.waiting_times import WAITS, waiting_model

CALLS = (
    lambda model: model.summary(),
    lambda model: model.conjugate,
    lambda model: model.predictive,
    lambda model: model.log_evidence,
    lambda model: model.to_arviz(5),
    lambda model: model._repr_html_(),
    diagnostics.loo,
)
MODELS = {name: case.fitted for name, case in CASES.items()} | {
    "custom": lambda: waiting_model(likelihood_check=None).update_posterior(WAITS),
    "custom groups": lambda: waiting_model(likelihood_check=None).update_posterior(
        [1.0, 2.0], groups=["a", "b"]
    ),
    "groups": lambda: bayes.bernoulli().update_posterior([0, 1], groups=["a", "b"]),
    "mixture": lambda: bayes.bernoulli(prior=priors.robustify(stats.beta(2, 3))),
}


@pytest.mark.parametrize("name", MODELS)
def test_model_pickles_after_every_call(name):
    model = MODELS[name]()
    for call in CALLS:
        with suppress(ValueError):  # Not every model has every result.
            call(model)
    assert pickle.loads(pickle.dumps(model)).summary().equals(model.summary())


def add_first_column(normal, rows):
    return stats.norm(normal.mean() + rows[:, 0].sum())


def test_custom_family_aligns_columns_by_name():
    model = bayes.Bayes("sum", prior=stats.norm(), update_conjugate=add_first_column)
    frame = pd.DataFrame({"a": [1.0], "b": [10.0]})
    assert model.update_posterior(frame).update_posterior(frame[["b", "a"]]).conjugate.mean() == 2
