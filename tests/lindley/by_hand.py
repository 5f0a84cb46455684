"""The paper's model, one row at a time, with nothing from priorly."""

import numpy as np
from scipy import special

TABLE_1 = {"intercept": 1, "coef": [0.5], "ar": [-0.4], "ma": [-0.2]}


def log_pdf(y, mu):
    return np.log((1 - mu) ** 2 / (mu * (1 - y) ** 3)) - y / (1 - y) * (1 - mu) / mu


def sine(count):
    return np.sin(np.pi * np.arange(1, count + 1) / 50)[:, None]


def simulate(rng, count, intercept, coef=(), ar=(), ma=(), design=None, burn=100):
    trend = np.zeros(count) if design is None else design @ coef
    errors, shocks, shares = [0.0] * len(ar), [0.0] * len(ma), []
    for known in np.append(np.zeros(burn), trend):
        eta = intercept + known + _past(ar, errors) + _past(ma, shocks)
        odds = rng.gamma(1 + (rng.random() < special.expit(eta)), np.exp(eta))
        errors.append(np.log(odds) - known)
        shocks.append(np.log(odds) - eta)
        shares.append(odds / (1 + odds))
    return np.array(shares[burn:])


def means(shares, intercept, coef=(), ar=(), ma=(), design=None, skip=0):
    """μ of the rows from ``skip`` on. Those before it have no shock."""
    trend = np.zeros(len(shares)) if design is None else design @ coef
    errors, shocks, found = [0.0] * len(ar), [0.0] * len(ma), []
    for t, (logit, known) in enumerate(zip(special.logit(shares), trend, strict=True)):
        eta = intercept + known + _past(ar, errors) + _past(ma, shocks)
        errors.append(logit - known)
        shocks.append(logit - eta if t >= skip else 0.0)
        found.append(special.expit(eta))
    return np.array(found[skip:])


def _past(weights, values):
    return sum(weight * values[-lag] for lag, weight in enumerate(weights, 1))
