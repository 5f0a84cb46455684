"""The G-Wishart beside the published algorithms, as a user would write them in NumPy."""

from functools import partial

import numpy as np
from scipy import special, stats

from priorly import bayes
from tests.benchmarks.harness import Job


def cycle(width):
    return [(i, (i + 1) % width) for i in range(width)]


def lattice(side):
    across = [(i, i + 1) for i in range(side**2) if (i + 1) % side]
    return across + [(i, i + side) for i in range(side**2 - side)]


def atay_kayis_massam(law, count, seed=0):
    """The log normalizer and its standard error, and the factors and weights behind them."""
    graph, width, rng = law.graph, len(law.graph), np.random.default_rng(seed)
    upper = np.linalg.cholesky(np.linalg.inv(law.scale)).T
    later, degrees = np.triu(graph).sum(axis=1), graph.sum(axis=1)
    psi, phi = np.zeros((2, width, width, count))
    log_weights = np.zeros(count)
    for i in range(width):
        psi[i, i] = np.sqrt(rng.chisquare(law.delta + later[i], count))
        phi[i, i] = psi[i, i] * upper[i, i]
        for j in range(i + 1, width):
            so_far = upper[i:j, j] @ psi[i, i:j]
            if graph[i, j]:
                psi[i, j] = rng.standard_normal(count)
                phi[i, j] = so_far + psi[i, j] * upper[j, j]
            else:
                phi[i, j] = -np.einsum("rn,rn->n", phi[:i, i], phi[:i, j]) / phi[i, i]
                psi[i, j] = (phi[i, j] - so_far) / upper[j, j]
                log_weights -= psi[i, j] ** 2 / 2
    half = (law.delta + later) / 2
    terms = half * np.log(2) + later / 2 * np.log(2 * np.pi) + special.gammaln(half)
    constant = (terms + (law.delta + degrees) * np.log(np.diag(upper))).sum()
    weights = np.exp(log_weights - log_weights.max())
    value = constant + log_weights.max() + np.log(weights.mean())
    return value, stats.sem(weights) / weights.mean(), phi.transpose(2, 0, 1), log_weights


def block_gibbs(law, count, chains=100, burn_in=20):
    """One update for each edge, in many chains at once. It keeps every sweep."""
    rng, width, draws = np.random.default_rng(0), len(law.graph), []
    precisions = np.tile(law.delta * np.diag(1 / np.diag(law.scale)), (chains, 1, 1))
    edges = np.argwhere(np.triu(law.graph))
    laws = [stats.wishart(law.delta + 1, np.linalg.inv(law.scale[np.ix_(e, e)])) for e in edges]
    for _ in range(burn_in + count // chains):
        for edge, wishart in zip(edges, laws, strict=True):
            rest = np.setdiff1d(np.arange(width), edge)
            cross = precisions[:, rest[:, None], edge]
            fixed = cross.mT @ np.linalg.solve(precisions[:, rest[:, None], rest], cross)
            precisions[:, edge[:, None], edge] = wishart.rvs(chains, rng) + fixed
        draws.append(precisions.copy())
    return np.concatenate(draws[burn_in:])


def _normalizer(*arguments):
    law = bayes.GWishart(*arguments)
    return law.log_normalizer, law.log_normalizer_error


def _are_close(ours, theirs):
    return abs(ours[0] - theirs[0]) < 4 * np.hypot(ours[1], theirs[1])


def _have_one_mean(ours, theirs):
    return (np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 0.2 * ours.std(axis=0)).all()


def jobs():
    for name, edges in {"cycle of 20": cycle(20), "5 × 5 lattice": lattice(5)}.items():
        law = bayes.GWishart(edges)
        # As many draws as give the same standard error.
        count = 50_000 * (atay_kayis_massam(law, 50_000)[1] / law.log_normalizer_error) ** 2
        peer = partial(atay_kayis_massam, law, int(count))
        peers = {"Atay-Kayis and Massam in NumPy": peer}
        yield Job(
            f"log normalizer to equal error, {name}",
            partial(_normalizer, edges),
            peers,
            2,
            _are_close,
        )
    for name, edges in {"cycle of 20": cycle(20), "6 × 6 lattice": lattice(6)}.items():
        width = np.max(edges) + 1
        rows = np.random.default_rng(1).normal(size=(200, width + 1))
        rows = rows[:, 1:] + rows[:, :1]
        given = edges, 203, np.eye(width) + rows.T @ rows
        yield Job(
            f"2,000 posterior draws, {name}",
            lambda given=given: bayes.GWishart(*given).rvs(2000, 1),
            {"block Gibbs in NumPy": partial(block_gibbs, bayes.GWishart(*given), 2000)},
            2,
            _have_one_mean,
        )
