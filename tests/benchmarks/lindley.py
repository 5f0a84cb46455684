"""The unit-Lindley models beside SciPy and PyMC by hand. No Python package has them."""

from functools import partial

import numpy as np
from scipy import integrate, optimize, signal, special

from priorly import bayes
from tests.benchmarks.harness import Job
from tests.lindley.by_hand import TABLE_1, simulate, sine


def _ours(shares, design):
    model = bayes.UnitLindleyARMA(start="zeros", progressbar=False)
    return model.update_posterior(shares, design=design)


def _by_scipy(shares, design):
    logits, odds = special.logit(shares), shares / (1 - shares)

    def loss(theta):
        intercept, coef, ar, ma = theta
        errors = signal.lfilter([1, -ar], [1], logits - coef * design[:, 0])
        eta = logits - signal.lfilter([1], [1, ma], errors - intercept)
        return (eta + np.logaddexp(0, eta) + odds * np.exp(-eta)).sum()

    bounds = [(None, None)] * 2 + [(-0.99, 0.99)] * 2
    with np.errstate(all="ignore"):
        return optimize.minimize(
            lambda theta: loss(theta) / len(odds), np.zeros(4), bounds=bounds
        ).x


def _compiled_by_hand(shares, design):
    import nutpie
    import pymc as pm
    import pytensor
    import pytensor.tensor as pt

    logits = special.logit(shares)
    with pm.Model() as model:
        intercept, coef = pm.Normal("intercept", 0, 5), pm.Normal("coef", 0, 5)
        ar, ma = pm.Uniform("ar", -1, 1), pm.Uniform("ma", -1, 1)
        errors = logits - coef * design[:, 0]
        shocks = errors - intercept - ar * pt.concatenate([[0], errors[:-1]])
        eta = logits - pytensor.scan(
            lambda now, last, ma: now - ma * last, shocks, pt.zeros(()), ma, return_updates=False
        )
        pm.Potential("y", -(eta + pt.softplus(eta) + pt.exp(logits - eta)).sum())
    return nutpie.compile_pymc_model(model)


def _by_nuts(compiled):
    import nutpie

    drawn = nutpie.sample(compiled, chains=4, seed=1, progress_bar=False).posterior
    return [float(drawn[name].mean()) for name in TABLE_1]


def _mean_by_quad(shares):
    count, odds = len(shares), (shares / (1 - shares)).sum()

    def log_density(mu):
        return 2 * count * np.log1p(-mu) - count * np.log(mu) - odds * (1 - mu) / mu

    peak = optimize.minimize_scalar(lambda mu: -log_density(mu), bounds=(0, 1))
    near = peak.x + np.array([-8, 0, 8]) / np.sqrt(count) * peak.x * (1 - peak.x)
    areas = [
        integrate.quad(
            lambda mu, k: mu**k * np.exp(log_density(mu) + peak.fun), 0, 1, (k,), points=near
        )[0]
        for k in (0, 1)
    ]
    return areas[1] / areas[0]


def jobs():
    rng, close = np.random.default_rng(1), partial(np.allclose, atol=0.02)
    for count in (100, 1_000_000):
        shares = rng.beta(2, 3, count)
        yield Job(
            f"unit_lindley, the posterior mean of {count:,} rows",
            lambda y=shares: bayes.unit_lindley().update_posterior(y).marginal("mu").mean(),
            {"SciPy's quad by hand": partial(_mean_by_quad, shares)},
            2,
            np.allclose,
        )
    series = {n: (simulate(rng, n, **TABLE_1, design=sine(n)), sine(n)) for n in (200, 20_000)}
    for count, data in series.items():
        peer = {"SciPy by hand": partial(_by_scipy, *data)}
        yield Job(f"ARMA(1, 1) mode, {count:,} rows", lambda d=data: _ours(*d).mode, peer, 2, close)
    peer = {"PyMC by hand, already compiled": partial(_by_nuts, _compiled_by_hand(*series[200]))}
    yield Job(
        "ARMA(1, 1) posterior, 200 rows",
        lambda: _ours(*series[200]).summary()["mean"],
        peer,
        2,
        close,
    )
