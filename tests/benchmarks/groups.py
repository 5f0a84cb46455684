"""100,000 groups from 1,000,000 rows, as far as a table of means, sds and intervals."""

from functools import partial

import numpy as np
import pandas as pd
from conjugate import distributions, models
from scipy import special, stats

from priorly import bayes
from tests.benchmarks.harness import Job

GROUPS, ROWS = 100_000, 1_000_000
TAILS = 0.055, 0.945
COLUMNS = ["x", "y", "z"]
PEER = "groupby + conjugate-models"


def _described(law, index):
    columns = law.mean(), law.std(), *map(law.ppf, TAILS)
    return pd.DataFrame(dict(enumerate(map(np.ravel, columns))), index=index)


def _our_binomial(table):
    model = bayes.binomial()
    return model.update_posterior(table["won"], trials=table["n"], groups=table["g"]).summary()


def _peer_binomial(table):
    sums = table.groupby("g")[["won", "n"]].sum()
    won, trials = sums["won"].to_numpy(), sums["n"].to_numpy()
    posterior = models.binomial_beta(n=trials, x=won, prior=distributions.Beta(1, 1))
    return _described(posterior.dist, sums.index)


def _our_poisson(table):
    model = bayes.poisson(prior=stats.gamma(1))
    return model.update_posterior(table["events"], exposure=table["t"], groups=table["g"]).summary()


def _peer_poisson(table):
    sums = table.groupby("g")[["events", "t"]].sum()
    events, exposure = sums["events"].to_numpy(), sums["t"].to_numpy()
    posterior = models.poisson_gamma(x_total=events, n=exposure, prior=distributions.Gamma(1, 1))
    return _described(posterior.dist, sums.index)


def _our_gaussian(table):
    model = bayes.gaussian(prior=bayes.GaussianWishart(np.zeros(3), 1, 5, np.eye(3)))
    return model.update_posterior(table[COLUMNS], groups=table["g"]).summary(["mean", "sd"])


def _peer_gaussian(table):
    """It updates one group a call. The marginals, which it lacks, are taken for all at once."""
    prior = distributions.NormalInverseWishart(np.zeros(3), 1, 5, np.eye(3))
    rows, members = table[COLUMNS].to_numpy(), table.groupby("g").indices
    each = [models.multivariate_normal(X=rows[members[g]], prior=prior) for g in sorted(members)]
    centre, scatter = np.array([p.mu for p in each]), np.array([p.psi.diagonal() for p in each])
    kappa, df = np.array([[p.kappa, p.nu - 2] for p in each]).T[..., None]
    means = _described(stats.t(df, centre, np.sqrt(scatter / (kappa * df))), None)
    variance = stats.invgamma(df / 2, scale=scatter / 2)
    sd = np.sqrt(scatter / 2) * special.poch(df / 2, -0.5)
    sds = sd, np.sqrt(variance.mean() - sd**2), *(np.sqrt(variance.ppf(tail)) for tail in TAILS)
    return pd.concat([means, pd.DataFrame(dict(enumerate(map(np.ravel, sds))))])


def _table(rng):
    """Every group has a row, and a share, a rate and a mean of its own."""
    codes = rng.permutation(np.append(np.arange(GROUPS), rng.integers(GROUPS, size=ROWS - GROUPS)))
    trials, exposure = rng.integers(1, 50, ROWS), rng.uniform(0.5, 3, ROWS)
    table = pd.DataFrame(rng.normal(rng.normal(0, 0.5, (GROUPS, 3))[codes]), columns=COLUMNS)
    return table.assign(
        g=codes,
        n=trials,
        won=rng.binomial(trials, rng.beta(4, 12, GROUPS)[codes]),
        t=exposure,
        events=rng.poisson(exposure * rng.gamma(4, 0.5, GROUPS)[codes]),
    )


def _are_same(ours, theirs):
    return np.allclose(ours.to_numpy(), theirs.to_numpy(), rtol=1e-8)


def jobs():
    numbered = _table(np.random.default_rng(1))
    tables = {"integer": numbered, "text": numbered.assign(g=numbered["g"].map("shop {}".format))}
    for name, ours, peer in [
        ("Binomial", _our_binomial, _peer_binomial),
        ("Poisson", _our_poisson, _peer_poisson),
        ("Gaussian, D = 3", _our_gaussian, _peer_gaussian),
    ]:
        for kind, table in tables.items():
            yield Job(
                f"{name}, {GROUPS:,} groups from {ROWS:,} rows, {kind} labels",
                partial(ours, table),
                {PEER: partial(peer, table)},
                2,
                _are_same,
            )
