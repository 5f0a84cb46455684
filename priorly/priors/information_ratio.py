"""The expected local information ratio (ELIR) of a conjugate prior or a mixture of them.

It is the prior mean of the curvature of −log prior over one row's Fisher information, taken in
the log odds, the log rate, the mean or the log precision, and averaged over dimensions. For a
mixture that is the components' average, less the variance of their gradients where they overlap.
"""

from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from priorly.arrays import Array, invert_lower, square
from priorly.distributions.elliptical import whiten
from priorly.families.base import Family
from priorly.families.binomial import Beta
from priorly.families.mixture import parts_of
from priorly.families.multinomial import Dirichlet
from priorly.families.normal_mean import NormalMean
from priorly.families.poisson import Gamma
from priorly.results import Draws

_NODES = np.linspace(-8, 8, 4001)
_MOST_DRAWS, _MOST_VALUES = 100_000, 4_000_000


def information_ratio(family: Family, name: str, rng: np.random.Generator) -> float:
    """For ``"p"``, ``"rate"``, ``"mean"`` or ``"precision"``. It is −inf where it diverges."""
    log_weights, parts = parts_of(family)
    worths = [_worth(one, name) for one in parts]
    if _diverges(parts):
        return -np.inf
    loss = 0.0
    for pair in combinations(range(len(parts)), 2):
        # Two components overlap within the narrower one, so its points resolve the integrand.
        wide, narrow = sorted(pair, key=worths.__getitem__)
        points, masses = _points(parts[narrow], rng)
        densities = np.array([_log_density(one, name, points) for one in parts])
        shares = special.softmax(log_weights[:, None] + densities, axis=0)[wide]
        gaps = _gradient(parts[narrow], name, points) - _gradient(parts[wide], name, points)
        loss += np.exp(log_weights[narrow]) * masses @ (shares * (gaps**2).sum(axis=1))
    return float(np.exp(log_weights) @ worths - loss / _dimensions(family, name))


def _dimensions(family: Family, name: str) -> int:
    width = family.likelihood.width
    return {"mean": width, "precision": width * (width + 1) // 2}.get(name, max(1, width - 1))


def _worth(part: Any, name: str) -> float:
    if isinstance(part, Dirichlet):
        return float(part.alpha.sum())
    if isinstance(part, Gamma):
        return float(part.rate)
    if name == "precision":
        return max(0.0, float(part.wishart.nu))
    if not isinstance(part, NormalMean):
        return float(part.beta)
    if part.cholesky is None:
        return 0.0
    ratio = invert_lower(part.likelihood.known["precision_root"] @ part.cholesky)
    return float((ratio**2).sum() / len(ratio))


def _gradient(part: Any, name: str, points: Draws) -> Array:
    """Of the log density, in coordinates where one row has unit information. One row a point."""
    if isinstance(part, Dirichlet):
        p = (
            np.column_stack([points["p"], 1 - points["p"]])
            if points["p"].ndim == 1
            else points["p"]
        )
        return (part.alpha - part.alpha.sum() * p) / np.sqrt(p)
    if isinstance(part, Gamma):
        rate = points["rate"][:, None]
        return (part.shape - part.rate * rate) / np.sqrt(rate)
    if isinstance(part, NormalMean):
        pull = (part.mean - points["mean"]) @ square(invert_lower(part.cholesky).T)
        return pull @ invert_lower(part.likelihood.known["precision_root"])
    roots = points["precision_root"]
    if name == "mean":
        return part.beta * whiten(roots, part.mean - points["mean"])
    excess = part.wishart.nu * np.eye(part.wishart.width) - square(
        roots @ part.wishart.scatter_root
    )
    return excess.reshape(len(roots), -1) / np.sqrt(2)


def _log_density(part: Family, name: str, points: Draws) -> Array:
    """A precision is judged by its marginal prior, and a mean by its prior given the precision."""
    terms = part.log_density(points)
    return terms[name] if name == "precision" else np.sum(list(terms.values()), axis=0)


def _points(part: Family, rng: np.random.Generator) -> tuple[Draws, Array]:
    """Points and their masses: a quadrature rule for one unknown, and draws for more."""
    likelihood, tiny = part.likelihood, 1e-150
    if likelihood.free_size > 1:
        count = int(np.clip(_MOST_VALUES // likelihood.free_size, 100, _MOST_DRAWS))
        points = part.draw(rng, (count,))
        if "p" in points:
            points["p"] = np.maximum(points["p"], tiny)
        return points, np.full(count, 1 / count)
    (name,) = likelihood.primary
    values = part.marginals(name).frozen(0).ppf(special.ndtr(_NODES))
    if name in ("mean", "mu"):
        points = {"mean": values[:, None]}
    elif name == "precision":
        points = {"precision_root": np.sqrt(np.maximum(values, tiny))[:, None, None]}
    elif name == "rate":
        points = {name: np.maximum(values, tiny)}
    else:
        p = np.clip(values, tiny, np.nextafter(1, 0))
        points = {name: p if isinstance(part, Beta) else np.column_stack([p, 1 - p])}
    return points, special.softmax(-(_NODES**2) / 2)


def _diverges(parts: tuple[Any, ...]) -> bool:
    """Two unequal shapes of at most 1 disagree too much at zero, where a row tells little."""
    if not isinstance(parts[0], Dirichlet | Gamma):
        return False
    shapes = np.array([one.alpha if isinstance(one, Dirichlet) else [one.shape] for one in parts])
    return any((np.unique(column) <= 1).sum() > 1 for column in shapes.T)
