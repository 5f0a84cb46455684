"""The plot of groups draws medians if a posterior mean is not finite."""

import numpy as np
import pytest

from priorly import bayes


@pytest.mark.parametrize("group_count", [4, 30])
def test_medians_replace_infinite_means(group_count):
    logs = np.random.default_rng(0).normal(size=(group_count, 8))
    groups = np.repeat(np.arange(group_count), 8)
    ax = bayes.lognormal().update_posterior(np.exp(logs).ravel(), groups=groups).plot(name="median")
    # The posterior of mu is symmetric about the mean of the logs.
    expected = np.exp(logs.mean(axis=1))
    expected = np.sort(expected) if group_count > 25 else expected
    np.testing.assert_allclose(ax.lines[0].get_ydata(), expected)
    assert "Dots are medians" in ax.get_legend().get_title().get_text()
