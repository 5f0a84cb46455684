"""Make a detector from what `saving` wrote. Its constructor checks the rows and the settings."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from priorly.anomaly import sample
from priorly.anomaly.calibration.choice import METHODS
from priorly.anomaly.count_fit import Tally, two_class_choice
from priorly.anomaly.covariance_change.detector import CovarianceChange
from priorly.anomaly.detector import Detector
from priorly.anomaly.hotelling.detector import Hotelling
from priorly.anomaly.naive_bayes import NaiveBayes
from priorly.anomaly.neighbors.detector import Neighbors
from priorly.anomaly.predictive.detector import Predictive
from priorly.anomaly.predictive.training import Training
from priorly.anomaly.rows import Rows
from priorly.anomaly.subspaces.detector import Subspaces
from priorly.anomaly.subspaces.masks import Masks
from priorly.anomaly.von_mises_fisher import VonMisesFisher
from priorly.arrays import Array
from priorly.bayes.arma.model import restore_arma
from priorly.bayes.restoring import restore_model
from priorly.families.saved_statistics import require_of_rows, restore_statistics
from priorly.inputs import Table, read_choice, read_generator
from priorly.storage import checks
from priorly.storage.codec import choose

Content = dict[str, Any]


def restore_detector(saved: Content) -> Detector:
    rows, index, seed = saved["rows"], saved["index"], saved["settings"]["random_seed"]
    if rows is not None:
        checks.require(np.ndim(rows) == 2 and rows.dtype == float, "rows must be a table of floats")
    # The constructor would draw from a generator, and so move it on.
    settings = saved["settings"] | {"random_seed": None}
    detector = choose(_RESTORERS, saved["detector"], "detector")(saved, settings)
    read_generator(seed)
    detector._random_seed = seed
    detector._posterior_seed = checks.whole_number(saved["posterior_seed"], "posterior_seed")
    columns = checks.labels(saved["columns"], "columns", detector._column_count)
    detector._state = replace(detector._state, columns=columns)
    if rows is not None:
        fits = index is None or getattr(index, "shape", None) == rows.shape[:1]
        checks.require(fits, "the index must have one label for each row")
        table = Table(rows, "rows", index=index)
        state = detector._state
        restored = _rows(table, state.rows, saved["sample_of"])
        detector._state = replace(state, rows=restored, cache=state.select_cached("masks"))
    return detector


def _rows(table: Table, built: Rows, sample_of: Any) -> Rows:
    """The rows as they were saved: the constructor may have rounded or left out what it read."""
    rows = Rows.create_empty(table.width, len(built.counts))
    if sample_of is None:
        return rows.add_table(table, built.codes)
    counts = checks.numbers(sample_of, "sample_of", built.counts.shape, least=1).astype(np.int64)
    sizes = counts * sample.shares(counts, table.width)
    checks.require(np.allclose(sizes, built.counts, rtol=0.2), "rows are no sample of that many")
    return rows.add_sample([(table, built.codes)], counts)


def _require_of_rows(statistics: Any, of_rows: Any, saved: Content) -> None:
    if saved["sample_of"] is None:
        require_of_rows(statistics, of_rows)
    else:
        checks.require(
            np.array_equal(np.ravel(statistics.weight), saved["sample_of"]),
            "the counts of rows differ",
        )


def _hotelling(saved: Content, settings: Content) -> Hotelling:
    detector = Hotelling(saved["rows"], **settings)
    moments = restore_statistics(saved["statistics"], detector._moments)
    _require_of_rows(moments, detector._moments, saved)
    detector._replace_state(statistics=moments)
    return detector


def _von_mises_fisher(saved: Content, settings: Content) -> VonMisesFisher:
    rows = saved["rows"]
    detector = VonMisesFisher(rows, **settings)
    checks.require(np.allclose(np.einsum("ij,ij->i", rows, rows), 1), "rows must have length 1")
    directions = restore_statistics(saved["statistics"], detector._directions)
    _require_of_rows(directions, detector._directions, saved)
    detector._replace_state(statistics=directions.checked())
    return detector


def _neighbors(saved: Content, settings: Content) -> Neighbors:
    labels = None if saved["classes"] is None else _labels(saved["classes"], saved["labels"])
    checks.require(saved["sample_of"] is None, "Neighbors keeps all its rows")
    return Neighbors(saved["rows"], labels, **settings)


def _covariance_change(saved: Content, settings: Content) -> CovarianceChange:
    checks.require(saved["sample_of"] is None, "CovarianceChange keeps all its rows")
    return CovarianceChange(saved["rows"], **settings)


def _naive_bayes(saved: Content, settings: Content) -> NaiveBayes:
    rows, classes = saved["rows"], saved["classes"]
    totals = checks.numbers(saved["totals"], "totals", (2, None), least=0)
    tally = Tally(checks.numbers(saved["class_rows"], "class_rows", (2,), least=1), totals, 0.0)
    keeps_rows = rows is not None
    checks.require(settings["model_lightweight"] is keeps_rows, "rows contradict model_lightweight")
    if keeps_rows:
        checks.require(rows.shape[1] == totals.shape[1], "rows and totals differ in width")
        detector = NaiveBayes(rows, _labels(classes, saved["labels"]), **settings)
        _require_of_rows(tally, detector._tally, saved)
    else:
        # Two empty rows take the settings through the constructor's checks.
        empty, labels = sparse.csr_array(totals.shape), _labels(classes, [0, 1])
        with_rows: Content = settings | {"model_lightweight": True}
        detector = NaiveBayes(empty, labels, **with_rows)
        cache = {detector._choice_key: _first_fit(saved["calibration"])}
        detector._keeps_rows = False
        detector._state = replace(detector._state, rows=None, cache=cache)
    checks.require(list(detector.classes) == classes, "classes contradict anomalous_label")
    detector._replace_state(statistics=tally)
    return detector


def _predictive(saved: Content, settings: Content) -> Predictive:
    if "of_series" in saved:
        return Predictive(restore_arma(saved["of_series"]), **settings)
    model = restore_model(saved["of_model"])
    # Any other calibration would be refused until the rows are back.
    trusting: Content = settings | {"calibration": "model"}
    detector, belief = Predictive(model, **trusting), model.belief
    layout, likelihood = detector._read.layout, belief.prior.likelihood
    rows = np.empty((0, layout.width)) if saved["rows"] is None else saved["rows"]
    rows = checks.numbers(rows, "rows", (None, layout.width))
    checks.require(saved["sample_of"] is None, "Predictive keeps all its rows")
    earlier = restore_statistics(saved["earlier"], likelihood.no_statistics())
    seen = earlier.merge(likelihood.statistics(layout.unpack(rows)))
    require_of_rows(belief.evidence.statistics, seen)
    training = Training(belief, earlier, bool(saved["in_time_order"]))
    detector._method = read_choice(settings["calibration"], "method", METHODS)
    detector._replace_state(rows=None)
    detector._take(*training.noting(Table(rows, "rows")))
    detector._require_usable()
    return detector


def _subspaces(saved: Content, settings: Content) -> Subspaces:
    checks.require(saved["sample_of"] is None, "Subspaces keeps all its rows")
    detector = Subspaces(saved["rows"], **settings)
    # Another NumPy may draw other masks from the same seed.
    masks = Masks.restore(saved["masks"], saved["weights"], detector._column_count)
    detector._state = replace(detector._state, cache={"masks": masks})
    return detector


def _first_fit(saved: Content) -> Any:
    normal, anomalous = (
        checks.numbers(saved[name], name, (None,)) for name in ("normal_scores", "anomalous_scores")
    )
    checks.require(normal.size and anomalous.size, "a class has no held-out scores")
    method = read_choice(saved["method"], "method", ("empirical", "blocked"))
    sd = float(checks.numbers(saved["score_sd"], "score_sd", (), least=0))
    return two_class_choice(method, str(saved["reason"]), normal, anomalous, sd)


def _labels(classes: list[Any], codes: Any) -> Array:
    return np.fromiter(classes, object)[checks.positions(codes, "labels", None, len(classes))]


_RESTORERS = {
    "Hotelling": _hotelling,
    "VonMisesFisher": _von_mises_fisher,
    "Neighbors": _neighbors,
    "NaiveBayes": _naive_bayes,
    "CovarianceChange": _covariance_change,
    "Predictive": _predictive,
    "Subspaces": _subspaces,
}
