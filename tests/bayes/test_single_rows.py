"""A single row warns of a prior-data conflict in the same call as a batch of that row would."""

import warnings

import pytest
from scipy import stats

from priorly import bayes
from priorly.alerts import PriorConflictWarning

every_option = pytest.mark.parametrize(
    "options",
    [{}, {"groups": "a"}, {"forgetting": 0.99}, {"groups": "a", "forgetting": 0.99}],
    ids=str,
)


def create_model():
    return bayes.poisson(prior=stats.gamma(20, scale=0.1))


def find_warning_calls(updates, options):
    model, calls = create_model(), []
    for call, update in enumerate(updates):
        with warnings.catch_warnings(record=True, action="always") as caught:
            model.update_posterior(update, **options)
        calls += [call] * len(caught)
    model.summary()  # A warning here would be an error.
    return calls


@pytest.mark.parametrize("options", [{}, {"groups": "a"}], ids=str)
@pytest.mark.parametrize("earlier_count", [0, 1, 3, 63])
def test_a_conflict_that_is_an_error_changes_nothing(earlier_count, options):
    model = create_model()
    for _ in range(earlier_count):
        model.update_posterior(2, **options)
    expected = repr(model)
    with pytest.raises(PriorConflictWarning):
        model.update_posterior(5000, **options)
    assert repr(model) == expected


@every_option
def test_a_late_conflict_warns_once_in_the_same_call_as_for_batches(options):
    stream = [2] * 20 + [500] * 200
    expected = find_warning_calls([[count] for count in stream], options)
    assert len(expected) == 1
    assert find_warning_calls(stream, options) == expected
