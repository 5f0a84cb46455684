"""Two named columns are successes and failures only if their names or categories= say so."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from priorly import anomaly, bayes, datasets


def get_alpha(model):
    return model.conjugate.alpha.tolist()


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, dict])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("sum", "count"),
        ("conversions", "visitors"),
        ("failed", "passed"),
        ("y", "n"),
        ("successes", "trials"),
        ("day_0", "day_1"),
        ("a_yes", "b_no"),
    ],
)
def test_ambiguous_names_raise_with_both_calls(container, first, second):
    model = bayes.binomial()
    with pytest.raises(ValueError, match="do not state the outcomes") as error:
        model.update_posterior(container({first: [20], second: [100]}))
    assert f"posterior[{first!r}] with trials=posterior[{second!r}]" in str(error.value)
    assert f"categories=[{first!r}, {second!r}]" in str(error.value)
    assert get_alpha(model) == [1, 1]


@pytest.mark.parametrize("sums", [[0, 1], [10, 20]])
def test_aggregates_with_the_form_of_a_frequency_table_are_ambiguous(sums):
    frame = pd.DataFrame({"sum": sums, "count": [200, 100]})
    with pytest.raises(ValueError, match=r"trials=.*categories=.*weights="):
        bayes.binomial().update_posterior(frame)


def test_suggested_calls_give_each_reading():
    frame = pd.DataFrame({"sum": [20], "count": [100]})
    as_trials = bayes.binomial().update_posterior(frame["sum"], trials=frame["count"])
    as_failures = bayes.binomial(categories=["sum", "count"]).update_posterior(frame)
    assert (get_alpha(as_trials), get_alpha(as_failures)) == ([21, 81], [21, 101])


@pytest.mark.parametrize(
    ("success", "failure"),
    [("Successes", "Failures"), ("success_count", "failure_count"), ("yes", "no"), (True, False)],
)
def test_names_that_state_outcomes_are_read_in_either_order(success, failure):
    frame = pd.DataFrame({success: [20], failure: [80]})
    for columns in frame, frame.iloc[:, ::-1]:
        assert get_alpha(bayes.binomial().update_posterior(columns)) == [21, 81]


def test_default_column_labels_are_positions():
    counts = np.array([[20, 80], [1, 0], [0, 3]])
    pandas_frame, polars_frame = pd.DataFrame(counts), pl.DataFrame(counts)
    for frame in pandas_frame, pandas_frame[[1, 0]], polars_frame, polars_frame[:, ::-1]:
        assert get_alpha(bayes.binomial().update_posterior(frame)) == [22, 84]


def test_dict_keys_zero_and_one_are_names():
    for data in {0: [80], 1: [20]}, {1: [20], 0: [80]}, {0: 80, 1: 20}, [{0: 80, 1: 20}]:
        assert get_alpha(bayes.binomial().update_posterior(data)) == [21, 81]
    frame = pd.DataFrame({0: [80], 1: [20]})
    assert get_alpha(bayes.binomial(categories=[1, 0]).update_posterior(frame)) == [21, 81]


@pytest.mark.parametrize("constructor", [bayes.binomial, bayes.bernoulli])
@pytest.mark.parametrize("pair", [(False, True), (True, False), (0, 1), (2, 1), ("won", "lost")])
def test_categories_apply_to_a_column_of_labels(constructor, pair):
    labels = [pair[1]] * 8 + [pair[0]] * 2
    series = pd.Series(labels)
    for data in labels, series, series.to_frame(), series.astype("category"), series.value_counts():
        if constructor is bayes.binomial or len(data) > 2:
            assert get_alpha(constructor(categories=pair).update_posterior(data)) == [3, 9]
    streamed = constructor(categories=pair)
    for label in labels:
        streamed.update_posterior(label)
    assert get_alpha(streamed) == [3, 9]


def test_undeclared_label_raises_in_its_own_update():
    with pytest.raises(ValueError, match="not one of the categories"):
        bayes.bernoulli(categories=[2, 1]).update_posterior(0)


def test_categories_apply_to_the_name_of_one_column():
    frame = pd.DataFrame({"won": [20], "lost": [80]})
    for data in frame[["lost"]], frame["lost"], {"lost": 80}, frame["won"], 20:
        model = bayes.binomial(categories=["won", "lost"])
        assert get_alpha(model.update_posterior(data, trials=100)) == [21, 81]
    is_lost = pd.Series([True, True, False], name="lost")
    assert get_alpha(bayes.bernoulli(categories=frame.columns).update_posterior(is_lost)) == [2, 3]
    assert get_alpha(bayes.binomial(categories=[0, 1]).update_posterior(1, trials=5)) == [2, 5]


def test_two_rows_with_numbered_labels_are_not_outcomes():
    successes = pd.Series({"site_0": 3, "site_1": 5})
    assert get_alpha(bayes.binomial().update_posterior(successes, trials=10)) == [9, 13]


def test_categories_name_the_success_in_every_container():
    outcomes = pd.Series(["ham", "spam", "ham"])
    for data in pd.get_dummies(outcomes), outcomes.value_counts(), {"ham": 2, "spam": 1}:
        assert get_alpha(bayes.binomial(categories=["spam", "ham"]).update_posterior(data)) == [
            2,
            3,
        ]
    with pytest.raises(ValueError, match="categories="):
        bayes.bernoulli().update_posterior(pd.get_dummies(outcomes))
    with pytest.raises(ValueError, match=r"categories must be \[success, failure\]"):
        bayes.binomial(categories=["a", "b", "c"])


def test_models_with_opposite_outcomes_do_not_merge():
    one, other = (
        bayes.binomial(categories=pair).update_posterior({"won": 3, "lost": 1})
        for pair in (["won", "lost"], ["lost", "won"])
    )
    with pytest.raises(ValueError, match="same order"):
        one.merge(other)


def test_bundled_table_declares_its_outcomes():
    births = datasets.placenta_previa()
    for frame in births, births[["boys", "girls"]]:
        assert get_alpha(bayes.binomial().update_posterior(frame)) == [438, 544]
    of_boys = bayes.binomial(categories=["boys", "girls"]).update_posterior(births)
    assert get_alpha(of_boys) == [544, 438]
    with pytest.raises(ValueError, match="do not state the outcomes"):
        bayes.binomial().update_posterior(births.rename(columns={"boys": "births"}))


def test_predictive_detector_refuses_ambiguous_names():
    detector = anomaly.Predictive(bayes.binomial().update_posterior([[20, 80]] * 3))
    with pytest.raises(ValueError, match="do not state the outcomes"):
        detector.predict(pd.DataFrame({"defects": [20], "inspected": [100]}))
