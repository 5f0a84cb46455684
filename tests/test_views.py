"""What a notebook shows of each object."""

from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from priorly import anomaly, bayes, diagnostics, priors, views
from tests.anomaly.kinds import KINDS, counts, named
from tests.cases import CASES, every_case

NAME = "<b>$x^$"


class Page(HTMLParser):
    """The tags of an object's view, and its pieces of text."""

    def __init__(self, shown):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(shown._repr_html_())
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text)


@every_case
def test_model_shows_its_summary(case):
    model = case.fitted()
    page, summary = Page(model), model.summary()
    shown = [name for name in summary.index if name in page.texts]
    assert shown
    assert all(f"{summary.loc[name, 'mean']:.4g}" in page.texts for name in shown)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (bayes.gaussian(), "does not know its size"),
        (bayes.gaussian().update_posterior(1), "improper"),
    ],
)
def test_model_with_no_posterior_says_why(model, words):
    assert words in Page(model).text


def test_view_starts_no_sampler():
    model = bayes.binomial(prior=stats.triang(0.485)).update_posterior(437, trials=980)
    assert "will run MCMC" in Page(model).text
    assert "triang(0.485)" in Page(model).text
    model.summary()
    assert "eti89_lb" in Page(model).texts


def test_long_table_is_cut():
    page = Page(bayes.multinomial().update_posterior(np.ones(5000)))
    assert page.tags.count("tr") <= views.MOST_ROWS + 2
    assert "and 4,988 more rows" in page.texts


@pytest.mark.parametrize("kind", KINDS, ids=named)
def test_detector_shows_its_limit_and_why(kind):
    detector = kind.fit(counts(kind, 60, np.random.default_rng(0)))
    limit = detector.threshold
    page = Page(detector)
    assert f"{limit[False, True] if isinstance(limit, dict) else limit:.4g}" in page.texts
    assert detector.calibration.reason in page.texts


def test_users_text_stays_text():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.poisson(9, (40, 2)), columns=[NAME, "y"])
    labels = np.where(np.arange(40) % 4, "a", NAME)
    model = bayes.multinomial().update_posterior(frame)
    for shown in (
        model,
        bayes.gaussian().update_posterior(frame),
        bayes.Bayes(NAME, prior=stats.norm(), update_conjugate=lambda prior, _: prior),
        anomaly.NaiveBayes(frame, labels),
        anomaly.Neighbors(frame, labels),
        diagnostics.prior_sensitivity(model, {NAME: stats.dirichlet([2, 2])}),
    ):
        page = Page(shown)
        assert NAME in page.text
        assert "b" not in page.tags


def test_results_show_their_verdicts():
    model, other = CASES["poisson"].fitted(), CASES["poisson"].fitted().with_prior(stats.expon())
    for result in (
        diagnostics.loo(model),
        diagnostics.bayes_factor(model, other),
        diagnostics.predictive_check(model, "max", random_seed=1),
        diagnostics.prior_data_conflict(model, random_seed=1),
        diagnostics.probability_greater(model, other),
        diagnostics.simulation_based_calibration(model, random_seed=1, progressbar=False),
        anomaly.Hotelling([1, 2, 4]).calibration,
    ):
        assert repr(result) in Page(result).texts


def test_own_distributions_and_priors_have_a_repr_without_an_address():
    stated = [
        priors.mixture([stats.beta(1, 2), stats.beta(5, 1)]),
        priors.robustify(stats.beta(2, 3)),
    ]
    # SciPy's own frozen distributions have no better repr to give.
    laws = [case.fitted().predictive for name, case in CASES.items() if "regression" not in name]
    predictives = [law for law in laws if not isinstance(law, stats.distributions.rv_frozen)]
    assert not [text for text in map(repr, stated + predictives) if " at 0x" in text]
    assert repr(stated[1]) == "robustify(beta(2, 3), weight=0.1)"
