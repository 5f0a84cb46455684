"""Each family's rows, as users hold them and as they get them wrong."""

from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from priorly import bayes
from tests.cases import CASES

COLOURS = ["red", "blue", "red", "green"]
ORDERED = stats.dirichlet([1, 2, 3])


def alpha(model):
    return list(model.conjugate.alpha)


@pytest.mark.parametrize(
    "outcomes",
    [
        [1, 0, 1],
        (True, False, True),
        pd.Series([True, False, True], dtype="boolean"),
        pd.Series([1, 0, 1], dtype="Int8"),
        pl.Series([True, False, True]),
        pd.get_dummies(pd.Series([1, 0, 1])),
        pd.get_dummies(pd.Series([1, 0, 1]), dtype=int),
        pd.get_dummies(pd.DataFrame({"cured": ["yes", "no", "yes"]})),
        pd.crosstab(np.array(["a", "b", "c"]), np.array([1, 0, 1])),
        pd.DataFrame([[1, 0], [0, 1], [1, 0]]),
        pd.DataFrame({"failures": [0, 1, 0], "successes": [1, 0, 1]}),
    ],
)
@pytest.mark.parametrize("make", [bayes.bernoulli, bayes.binomial])
def test_outcomes(make, outcomes):
    assert alpha(make().update_posterior(outcomes)) == [3, 2]


def test_a_labelled_series_is_one_pair():
    assert alpha(
        bayes.binomial().update_posterior(pd.Series([True, False, False]).value_counts())
    ) == [2, 3]
    model = bayes.binomial().update_posterior(pd.Series({"failures": 7, "successes": 3}))
    assert alpha(model.update_posterior(pd.DataFrame([[1, 0]]))) == [5, 8]


def test_numbered_columns_are_aligned():
    counts = pd.DataFrame([[1, 2, 30]])
    for first, second in (counts, counts[[2, 1, 0]]), (counts[[2, 1, 0]], counts):
        model = bayes.multinomial().update_posterior(first).update_posterior(second)
        assert model.marginal("p", 2).mean() == pytest.approx(61 / 69)


def test_later_pairs_are_aligned_by_name():
    pairs = pd.DataFrame({"won": [3], "lost": [1]})
    model = bayes.binomial(categories=["won", "lost"]).update_posterior(pairs)
    model.update_posterior(pairs[["lost", "won"]])
    assert alpha(model) == [7, 3]


@pytest.mark.parametrize(
    "labels",
    [COLOURS, np.array(COLOURS), pd.Series(COLOURS), pl.Series(COLOURS), pd.get_dummies(COLOURS)],
)
def test_text_categories(labels):
    model = bayes.categorical().update_posterior(labels).update_posterior("blue")
    assert list(model.summary().index) == ["p[blue]", "p[green]", "p[red]"]
    assert alpha(model) == [3, 2, 3]
    assert model.marginal("p", "green").mean() == model.marginal("p", 1).mean() == 0.25


def test_a_declared_category_keeps_its_prior_mass():
    declared = ["red", "green", "blue", "pink"]
    for model in (
        bayes.categorical(categories=declared).update_posterior(COLOURS),
        bayes.categorical().update_posterior(pd.Categorical(COLOURS, declared)),
        bayes.categorical().update_posterior(pl.Series(COLOURS, dtype=pl.Enum(declared))),
        bayes.multinomial(categories=declared).update_posterior(Counter(COLOURS)),
        bayes.multinomial(categories=declared).update_posterior(pd.Series(COLOURS).value_counts()),
        bayes.multinomial(categories=declared).update_posterior(
            pl.Series(COLOURS).to_dummies().rename(lambda name: name[1:]).with_columns(pink=0)
        ),
    ):
        assert alpha(model) == [3, 2, 2, 1]


def test_value_counts_of_positions_follow_the_prior():
    tally = pd.Series([2, 2, 2, 0]).value_counts()
    assert alpha(bayes.multinomial(prior=ORDERED).update_posterior(tally)) == [2, 2, 6]


@pytest.mark.parametrize(
    ("model", "data", "options", "message"),
    [
        (bayes.binomial(), [3, 12], {"trials": 10}, "has 12 at row 1: more successes than its 10"),
        (bayes.binomial(stats.binom(10, 0.5)), 12, {}, "has 12 at row 0: more successes"),
        (bayes.binomial(), [437, 543], {}, "has 437 at row 0.*trials="),
        (bayes.binomial(), [1], {"trials": 2.5}, "trials has 2.5 at row 0.*whole"),
        (bayes.binomial(), [1, 1], {"trials": [2, 3, 4]}, "trials has 3 value.*2 row"),
        (bayes.binomial(), [[1, 2]], {"trials": 2}, "has 1, 2 at row 0: its sum is not"),
        (bayes.binomial(), pd.DataFrame({"k": [1], "n": [4]}), {}, r"trials=posterior\['n'\]"),
        (bayes.binomial(), [[1, 2, 3]], {}, "3 columns.*multinomial"),
        (bayes.binomial(), [1], {"exposure": 2}, "no exposure=.*trials="),
        (bayes.bernoulli(), [[2, 1]], {}, "one trial.*bayes.binomial"),
        (bayes.bernoulli(), ["yes"], {}, "'yes' at row 0: not a real number"),
        (bayes.poisson(), [1, -2], {}, "has -2 at row 1: a count cannot be negative"),
        (bayes.poisson(), 1.5, {}, "has 1.5 at row 0.*whole"),
        (bayes.poisson(), 1e300, {}, "past the limit"),
        (bayes.poisson(), [0, 1], {"exposure": 0}, "has 1 at row 1: its exposure is 0"),
        (bayes.poisson(), [[1, 2]], {}, "2 column"),
        (bayes.poisson(), stats.norm(), {}, r"cannot be norm\(\).*stats.poisson"),
        (bayes.categorical(categories=["red", "blue"]), COLOURS, {}, "'green' at row 3"),
        (bayes.categorical(), pd.Series(COLOURS).value_counts(), {}, "counts and not labels"),
        (bayes.gaussian(), pd.DataFrame({"a": [1], "b": [2]}).iloc[0], {}, "the row 0 of a table"),
        (bayes.categorical(), ["a", None], {}, "None at row 1: a missing label"),
        (bayes.categorical(), ["a", "a"], {}, "needs two or more.*categories="),
        (bayes.categorical(prior=ORDERED), COLOURS, {}, "which is which.*categories="),
        (bayes.categorical(prior=ORDERED), [0, 1, 0], {}, "one one-hot row or 3 labels"),
        (bayes.categorical(prior=ORDERED), [727, 583, 137], {}, "727 at row 0.*multinomial"),
        (bayes.categorical(), [[1, 1, 0]], {}, "one trial.*multinomial"),
        (bayes.multinomial(prior=ORDERED), [1, 2], {}, "but the model has 3"),
        (bayes.multinomial(prior=ORDERED), pd.Series(COLOURS).value_counts(), {}, "frequency"),
        (bayes.multinomial(categories=["a", "b"]), {"a": 1, "c": 2}, {}, "has 'c', not among"),
        (bayes.multinomial(prior=ORDERED), stats.binom(3, 0.5), {}, "2 dimension"),
        (bayes.gaussian(stats.norm([0, 0])), [[1.0], [2.0]], {}, "1 column.*has 2"),
        (bayes.gaussian(), np.zeros((2, 5001)), {}, "5,001 columns"),
    ],
)
def test_bad_evidence_is_named(model, data, options, message):
    with pytest.raises(ValueError, match=message):
        model.update_posterior(data, **options)
    assert "after 0 row" in repr(model)


CELLS = st.one_of(
    st.integers(-2, 4), st.integers(), st.floats(), st.booleans(), st.none(), st.text(max_size=1)
)
ROWS = st.one_of(CELLS, st.lists(CELLS, max_size=3))


@pytest.mark.filterwarnings("ignore::priorly.PriorConflictWarning")
@pytest.mark.parametrize(
    "name", ["bernoulli", "categorical", "multinomial", "poisson", "gaussian both"]
)
@settings(max_examples=60, deadline=None, derandomize=True)
@given(row=ROWS, as_array=st.booleans())
def test_any_row_is_refused_or_gives_a_finite_posterior(name, row, as_array):
    model = CASES[name].fitted()
    before = model.log_evidence
    try:
        model.update_posterior(np.array(row) if as_array else row)
    except ValueError:
        assert model.log_evidence == before
    else:
        assert np.isfinite(model.log_evidence)
