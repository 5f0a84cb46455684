"""What a model or a detector answers, as arrays that can be compared."""

import numpy as np

from tests.storage.catalogue import TABLE


def of_model(model):
    if model.name == "regression":
        design = np.ones((2, model.belief.reader.width))
        return [model.summary(), model.predictive_for(design=design).std()]
    return [model.summary(), model.predictive.rvs(3, random_state=1)]


def of_detector(detector, rows=TABLE[:5] + 2):
    answers = detector.threshold, detector.predict_dissimilarity(rows), detector.p_value(rows)
    return [*map(_one_pair, answers), detector.summary(draws=50)]


def assert_same(found, wanted, rtol=0.0):
    for one, other in zip(found, wanted, strict=True):
        np.testing.assert_allclose(one, other, rtol=rtol, atol=0)
        assert list(getattr(one, "index", ())) == list(getattr(other, "index", ()))


def _one_pair(answer):
    return next(iter(answer.values())) if isinstance(answer, dict) else answer
