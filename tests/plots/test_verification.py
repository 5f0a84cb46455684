"""The picture and the HTML view of a verification."""

import numpy as np
import pytest
from scipy import stats

from priorly import anomaly, bayes
from priorly.distributions.drawn import DrawnMarginals
from priorly.distributions.marginals import ScipyMarginals
from priorly.mcmc.sampler import Run
from priorly.mcmc.verification import judge
from priorly.results import Axes
from tests.plots.reading import AWKWARD, assert_follows, patch, words

AXES = Axes({"mean": ("feature",)}, {"feature": AWKWARD[::-1]})


@pytest.fixture
def draws(rng):
    return {"mean": rng.normal([0, 10, 20], size=(4, 1000, 3))}


@pytest.fixture
def wrong(draws):
    """Its last scalar is off."""
    exact = ScipyMarginals(stats.norm, loc=np.array([0, 10, 20.5]))
    return judge(draws, Run(draws, {}, ()), lambda _: exact, AXES)


def test_by_default_it_shows_the_scalar_that_differs_most(draw, wrong, draws):
    ax = draw(wrong.plot)
    assert ax.get_xlabel() == f"mean[{AWKWARD[0]}]"
    assert ax.get_title().startswith("disagrees")
    assert_follows(ax, "exact", stats.norm(20.5).pdf)
    heights, edges, _ = patch(ax, "draws").get_data()
    counts = np.histogram(draws["mean"][..., 2], edges)[0]
    np.testing.assert_allclose(heights * np.diff(edges) * 4000, counts)


def test_name_and_index_choose_another(draw, wrong):
    assert_follows(draw(wrong.plot, "mean", "_x"), "exact", stats.norm(10).pdf)
    with pytest.raises(ValueError, match="Choose from 'mean'"):
        wrong.plot("sd")
    with pytest.raises(ValueError, match="Pass name="):
        wrong.plot(index=1)


def test_the_html_view_puts_the_largest_difference_first(wrong):
    html = wrong._repr_html_()
    assert "<b>" not in html
    assert "mean[&lt;b&gt;$x^$]" in html.partition("<tbody>")[2].partition("</tr>")[0]


def test_the_weights_of_a_quadrature_count(draw, draws):
    nodes = np.linspace(-6, 6, 500)
    weights = stats.norm.pdf(nodes) / stats.norm.pdf(nodes).sum()
    exact = DrawnMarginals(nodes[:, None] + [0, 10, 20], weights)
    found = judge(draws, Run(draws, {}, ()), lambda _: exact, AXES, "quadrature")
    heights, edges, _ = patch(draw(found.plot, "mean", 1), "exact").get_data()
    np.testing.assert_allclose(
        heights * np.diff(edges), np.diff(stats.norm(10).cdf(edges)), atol=1e-4
    )


def test_a_sampled_model(draw):
    model = bayes.poisson(prior=stats.lognorm(0.5), progressbar=False).update_posterior([2, 0, 4])
    ax = draw(model.verify(random_seed=1, progressbar=False).plot)
    assert ax.get_title().startswith("agrees")
    exact, drawn = (patch(ax, label).get_data().values for label in ("exact", "draws"))
    np.testing.assert_allclose(drawn, exact, atol=0.25 * exact.max())


def test_a_detector_whose_draws_are_all_equal(draw):
    ax = draw(anomaly.Hotelling(np.ones((10, 2))).verify(random_seed=1).plot)
    assert ax.get_title().startswith("inconclusive")
    assert "direct draws" in words(ax)
