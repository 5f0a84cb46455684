"""Detectors need one posterior of rows that count alike."""

import pytest

from priorly import anomaly, bayes


@pytest.mark.parametrize("make", [anomaly.Predictive, anomaly.ChangePoint])
@pytest.mark.parametrize(
    ("options", "message"), [({"groups": [0, 1, 0]}, "group"), ({"forgetting": 0.9}, "forgetting=")]
)
def test_groups_and_forgetting_are_refused(make, options, message):
    with pytest.raises(ValueError, match=message):
        make(model=bayes.poisson().update_posterior([1, 0, 2], **options))
