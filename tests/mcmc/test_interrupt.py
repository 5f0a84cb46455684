"""A KeyboardInterrupt during sampling reaches the caller, and leaves no partial run behind."""

import _thread
import threading

import nutpie
import pytest
from scipy import stats

from priorly import bayes


def build_model():
    prior = stats.lognorm(0.5)
    return bayes.poisson(prior=prior, progressbar=False).update_posterior([2, 0, 4])


@pytest.mark.usefixtures("default_sigint_handler")
def test_interrupt_propagates_and_the_next_run_is_whole(monkeypatch):
    expected, model, sample = build_model().summary(), build_model(), nutpie.sample
    timer = threading.Timer(0.2, _thread.interrupt_main)

    def sample_until_interrupted(compiled, **options):
        timer.start()
        return sample(compiled, **options | {"tune": 500_000})

    with monkeypatch.context() as patch:
        patch.setattr(nutpie, "sample", sample_until_interrupted)
        with pytest.raises(KeyboardInterrupt):
            model.summary()
    timer.join()
    assert model.summary().equals(expected)
