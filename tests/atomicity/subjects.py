"""Every kind of mutable model and detector, with its updates and a comparable state."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse, stats

from priorly import anomaly, bayes
from priorly.bayes.prior_forms import MODEL_FORMS
from priorly.bayes.saving import describe_model
from priorly.storage.codec import encode
from tests.anomaly.kinds import KINDS, PREDICTIVE, Kind, counts
from tests.cases import CASES, take


@dataclass(frozen=True)
class Subject:
    """``operations`` are the calls other than ``update`` that change or fill the object."""

    build: Callable
    update: Callable
    observe: Callable
    operations: dict = field(default_factory=dict)
    new_rows: object = None


def are_equal(actual, expected):
    if isinstance(actual, dict):
        return are_equal(list(actual.items()), list(expected.items()))
    if isinstance(actual, list | tuple):
        return len(actual) == len(expected) and all(map(are_equal, actual, expected, strict=True))
    if isinstance(actual, pd.Series | pd.DataFrame):
        return actual.index.equals(expected.index) and are_equal(actual.values, expected.values)
    if sparse.issparse(actual):
        return are_equal(actual.toarray(), expected.toarray())
    if isinstance(actual, np.ndarray | float) and np.asarray(actual).dtype == float:
        is_same_shape = np.shape(actual) == np.shape(expected)
        return is_same_shape and np.allclose(actual, expected, 1e-9, 1e-12, equal_nan=True)
    return bool(np.array_equal(actual, expected))


def describe_state(model):
    """All that `save` writes, which is much cheaper than a summary by quadrature."""
    return encode(describe_model(model.belief), MODEL_FORMS)


def create_model_subject(case, groups=False, **options):
    rows = case.rows(np.random.default_rng(0), 14)
    if groups:
        rows["groups"] = np.arange(14) % 3

    def add_rows(chosen, model):
        return model.update_posterior(**take(rows, chosen), **options)

    def add_single_row(index, model):
        # With no other argument, most families buffer the row.
        is_bare = set(rows) <= {"posterior", "groups", "exposure"}
        row = take(rows, index if is_bare else [index])
        row.pop("exposure", None)
        return model.update_posterior(**row)

    def build():
        return add_single_row(10, add_single_row(9, add_rows(slice(9), case.make())))

    operations = {"single row": partial(add_single_row, 11), "count buffered rows": repr}
    if not options:
        operations["merge"] = lambda model: model.merge(add_rows(slice(3), case.make()))
    if case.make().name in ("poisson", "gaussian"):
        operations["set forgetting"] = lambda model: model.update_posterior(
            **take(rows, slice(2)), forgetting=0.8
        )
    return Subject(build, partial(add_rows, slice(11, 14)), describe_state, operations)


def create_custom_subject(**options):
    def add_counts(gamma, values):
        return stats.gamma(gamma.args[0] + values.sum())

    def build():
        model = bayes.Bayes("sum", prior=stats.gamma(1), update_conjugate=add_counts)
        return model.update_posterior([1, 2], **options)

    return Subject(
        build,
        lambda model: model.update_posterior([3, 4], **options),
        lambda model: (repr(model), (model["a"] if options else model).conjugate.args),
    )


def observe_detector(new_rows, detector):
    settings = {name: str(value) for name, value in detector.settings.items()}
    return repr(detector), settings, detector.threshold, detector.predict_dissimilarity(new_rows)


def create_detector_subject(build, update, new_rows):
    def set_significance_level(detector):
        detector.significance_level = 0.3

    operations = {"first fit": repr, "set significance_level": set_significance_level}
    if build().significance_level is not None:
        operations["set confidence"] = lambda detector: setattr(detector, "confidence", 0.6)
    return Subject(build, update, partial(observe_detector, new_rows), operations, new_rows)


def create_kind_subject(kind):
    values = counts(kind, 47, np.random.default_rng(0))
    rows = pd.DataFrame(values, pd.date_range("2020", periods=47), list("abcd"))

    def build():
        return kind.update(kind.fit(rows[:30], random_seed=0), rows[30:32], start=30)

    return create_detector_subject(
        build, lambda detector: kind.update(detector, rows[32:40], start=32), rows[37:]
    )


COUNTS = np.random.default_rng(0).poisson([4] * 20 + [12] * 20)
SHARES = pd.Series(np.random.default_rng(0).beta(4, 4, 40), pd.date_range("2020", periods=40))


def build_arma():
    return bayes.UnitLindleyARMA((1, 0), random_seed=0).update_posterior(SHARES[:30])


def create_change_point_subject(make_model):
    rows = pd.Series(COUNTS, SHARES.index)
    return Subject(
        lambda: anomaly.ChangePoint(rows[:18], make_model()),
        lambda detector: detector.update(rows[18:26]),
        lambda detector: (detector.n_rows, detector.change_probability),
        {"first fit": lambda detector: detector.change_points},
    )


MODELS = {
    **{name: create_model_subject(case) for name, case in CASES.items()},
    **{
        f"{name} with {label}": create_model_subject(CASES[name], **options)
        for name in ("poisson", "gaussian both")
        for label, options in {
            "groups": {"groups": True},
            "forgetting": {"forgetting": 0.99},
            "groups and forgetting": {"groups": True, "forgetting": 0.99},
        }.items()
    },
    "custom": create_custom_subject(),
    "custom with groups": create_custom_subject(groups="a"),
    "ARMA": Subject(
        build_arma,
        lambda model: model.update_posterior(SHARES[30:]),
        lambda model: (model.belief.index, model.mode),
        {"first fit": lambda model: model.mode},
    ),
}
OTHER_KINDS = [
    PREDICTIVE,
    Kind("CovarianceChange", anomaly.CovarianceChange, {"window": 5, "calibration": "blocked"}),
    Kind("NaiveBayes without rows", anomaly.NaiveBayes, {"model_lightweight": False}, True),
]
DETECTORS = {
    **{kind.name: create_kind_subject(kind) for kind in [*KINDS, *OTHER_KINDS]},
    "Predictive of an ARMA": create_detector_subject(
        lambda: anomaly.Predictive(build_arma(), random_seed=0),
        lambda detector: detector.update(SHARES[30:].to_numpy()),
        SHARES[:5].to_numpy(),
    ),
    "ChangePoint": create_change_point_subject(lambda: None),
    "ChangePoint with a model": create_change_point_subject(bayes.poisson),
}
SUBJECTS = MODELS | DETECTORS
