"""A user's own family: exponential waits, with a gamma belief about their rate."""

import pymc as pm
from scipy import stats

from priorly import bayes

WAITS = stats.expon(scale=0.5).rvs(20, random_state=1)


def shape_and_rate(gamma):
    return gamma.args[0], 1 / gamma.kwds["scale"]


def right_update(gamma, waits):
    shape, rate = shape_and_rate(gamma)
    return stats.gamma(shape + len(waits), scale=1 / (rate + waits.sum()))


def predictive(gamma, waits):
    shape, rate = shape_and_rate(gamma)
    return stats.lomax(shape, scale=rate)


def pymc_model(prior, waits):
    with pm.Model() as model:
        pm.Exponential("wait", pm.Gamma("rate", *shape_and_rate(prior)), observed=waits)
    return model


def waiting_model(update=right_update, **changes):
    arguments = {
        "name": "exponential",
        "kernel": stats.expon(),
        "prior": stats.gamma(2, scale=1),
        "likelihood_check": lambda waits: (waits > 0).all(),
        "update_conjugate": update,
        "update_predictive": predictive,
        "pymc_model": pymc_model,
    }
    return bayes.Bayes(**arguments | changes)
