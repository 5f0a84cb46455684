"""The probability that one quantity exceeds another, and the cost of backing the wrong one."""

import math
from dataclasses import astuple, dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import stats

from priorly.arrays import Array, Seed, row_blocks
from priorly.bayes import Bayes
from priorly.bayes.builtin import BuiltinBelief
from priorly.diagnostics.beliefs import AnyBelief, is_sampled, read_belief
from priorly.diagnostics.two_laws import Point, chance_above, expected_shortfall
from priorly.distributions.seeding import fold_posterior
from priorly.families.mixture import parts_of
from priorly.families.multinomial import Dirichlet
from priorly.families.normal_mean import NormalMean
from priorly.families.normal_wishart import NormalWishart
from priorly.inputs import listing, read_generator, read_number
from priorly.mcmc.sampler import CHAINS, effective_size
from priorly.results import Axes
from priorly.views import Card

_FEWEST_CHAIN_DRAWS, _MOST_CHAIN_DRAWS = 2_000, 50_000
_DRAWN_VALUES = 20_000_000
_BLOCK_VALUES = 2**20


@dataclass(frozen=True, repr=False)
class Superiority(Card):
    """The result of ``probability_greater``.

    Attributes
    ----------
    probability, error : float
        P(A > B), and its numerical or Monte Carlo error.
    loss_a, loss_b : float
        What choosing A, or B, is expected to forgo when larger is better: E max(B − A, 0) and
        E max(A − B, 0). When smaller is better, they swap.
    """

    probability: float
    loss_a: float
    loss_b: float
    error: float

    def __repr__(self) -> str:
        error = f" ± {self.error:.1g}" if self.error > 1e-6 else ""
        return (
            f"P(A > B) = {self.probability:.5g}{error}. If larger is better, the expected loss is "
            f"{self.loss_a:.3g} for choosing A and {self.loss_b:.3g} for choosing B."
        )


def probability_greater(
    a: Bayes,
    b: Bayes | float | None = None,
    name: str | None = None,
    index: Any = 0,
    *,
    versus: Any = None,
    random_seed: Seed = None,
) -> Superiority:
    """P(A > B), and the expected loss of choosing each.

    Two models are independent, and are compared by quadrature on their marginals. Two entries of
    one model are dependent. Conjugate shares and means are still exact, and the rest are drawn.

    Parameters
    ----------
    a : Bayes
    b : Bayes or float, optional
        Another model, or a fixed number. Leave it out to compare two entries of ``a``.
    name : str, optional
        The parameter. By default the model's only one, or else ``"mean"``.
    index : label, int or pair
        The entry of that parameter, as for ``Bayes.marginal``.
    versus : label, int or pair, optional
        The entry that is B, if it is not ``index``.
    random_seed : int or Generator, optional
        For the entries that must be drawn.

    Returns
    -------
    Superiority

    Examples
    --------
    >>> from priorly import bayes
    >>> new = bayes.binomial().update_posterior(66, trials=500)
    >>> old = bayes.binomial().update_posterior(50, trials=500)
    >>> print(round(probability_greater(new, old).probability, 3))
    0.942
    >>> poll = bayes.multinomial().update_posterior([727, 583, 137])
    >>> print(round(probability_greater(poll, index=0, versus=1).probability, 5))
    0.99997
    """
    first, rng = read_belief(a, "a"), read_generator(random_seed)
    name = _read_name(first, name)
    entry = first.axes.locate(name, index)
    if b is None or b is a:
        if versus is None or (other := first.axes.locate(name, versus)) == entry:
            raise ValueError(
                "A and B are the same quantity. Pass another model as b, or another entry of "
                "this one as versus=."
            )
        return _within(first, name, [entry, other], rng)
    sides = [(first, entry)]
    if isinstance(b, Real):
        if versus is not None:
            raise ValueError("versus= names an entry of a model, but b is a number. Leave it out.")
        laws = [a.marginal(name, index), Point(read_number(b, "b"))]
    else:
        second = read_belief(b, "b")
        second.axes.select(name)
        if versus is None:
            versus = _same_entry(first.axes, second.axes, name, entry, index)
        sides.append((second, second.axes.locate(name, versus)))
        laws = [belief.marginals(name).frozen(position) for belief, position in sides]
    errors = [
        _monte_carlo_error(law.cdf(_draw_entries(belief, name, [position], rng)[..., 0]))
        for (belief, position), law in zip(sides, laws[::-1], strict=False)
        if is_sampled(belief)
    ]
    return _between(laws[0], laws[1], errors)


def _read_name(belief: AnyBelief, name: str | None) -> str:
    if name is not None:
        return belief.axes.select([name])[0]
    dims = belief.prior.likelihood.dims if isinstance(belief, BuiltinBelief) else belief.axes.dims
    if len(dims) > 1 and "mean" not in dims:
        raise ValueError(f"name is needed for this model. Choose from {listing(dims)}.")
    return "mean" if len(dims) > 1 else next(iter(dims))


def _same_entry(mine: Axes, theirs: Axes, name: str, entry: int, index: Any) -> Any:
    """Follow the label where both models have it, as its position may differ."""
    label, labels = mine.entries(name)[entry], theirs.entries(name)
    if not theirs.dims[name] or label not in labels:
        return index
    cell = map(int, np.unravel_index(labels.index(label), theirs.shape(name)))
    return tuple(theirs.coords[dim][at] for dim, at in zip(theirs.dims[name], cell, strict=True))


def _between(a: Any, b: Any, errors: list[float]) -> Superiority:
    probability, error = chance_above(a, b)
    losses = expected_shortfall(a, b), expected_shortfall(b, a)
    return Superiority(probability, *losses, math.hypot(error, *errors))


def _within(
    belief: AnyBelief, name: str, entries: list[int], rng: np.random.Generator
) -> Superiority:
    if isinstance(belief, BuiltinBelief):
        log_weights, components = parts_of(belief.posterior)
        laws = [_gap_law(component, name, *entries) for component in components]
        if None not in laws:
            each = [astuple(_between(law, Point(0.0), [])) for law in laws]
            return Superiority(*(np.exp(log_weights) @ each).tolist())
    draws = _draw_entries(belief, name, entries, rng)
    gaps = draws[..., 0] - draws[..., 1]
    wins = (1 + np.sign(gaps)) / 2
    losses = [float(np.maximum(sign * gaps, 0).mean()) for sign in (-1, 1)]
    return Superiority(float(wins.mean()), losses[0], losses[1], _monte_carlo_error(wins))


def _gap_law(posterior: Any, name: str, i: int, j: int) -> Any:
    """A law with the chance and the mean of A − B on each side of zero, or None."""
    if isinstance(posterior, Dirichlet):
        # A − B = (A + B)(2X − 1), where X is a beta share that is independent of A + B.
        pair = posterior.alpha[[i, j]]
        both = pair.sum() / posterior.alpha.sum()
        return stats.beta(*pair, loc=-both, scale=2 * both)
    if name != "mean" or not isinstance(posterior, NormalMean | NormalWishart):
        return None
    centre = posterior.mean[i] - posterior.mean[j]
    if isinstance(posterior, NormalMean):
        return stats.norm(centre, np.linalg.norm(posterior.cholesky[i] - posterior.cholesky[j]))
    root, df = posterior.wishart.scatter_root, posterior.wishart.column_df
    return stats.t(df, centre, np.linalg.norm(root[i] - root[j]) / np.sqrt(posterior.beta * df))


def _draw_entries(
    belief: AnyBelief, name: str, entries: list[int], rng: np.random.Generator
) -> Array:
    """Of shape (chain, draw, entry)."""
    if is_sampled(belief):
        lengths = [_FEWEST_CHAIN_DRAWS]
    else:
        values = CHAINS * sum(math.prod(belief.axes.shape(each)) for each in belief.axes.dims)
        draws = min(max(_DRAWN_VALUES // values, _FEWEST_CHAIN_DRAWS), _MOST_CHAIN_DRAWS)
        blocks = row_blocks(draws, values, _BLOCK_VALUES)
        lengths = [block.stop - block.start for block in blocks]
    rng = fold_posterior(rng, lambda probe, count: belief.draw(probe, (count,)))
    parts = [
        belief.draw(rng, (CHAINS, length))[name].reshape(CHAINS, length, -1)[..., entries]
        for length in lengths
    ]
    return np.concatenate(parts, axis=1)


def _monte_carlo_error(chances: Array) -> float:
    """Of the mean of (chain, draw) values. Draws that all agree still leave one draw's doubt."""
    if not np.ptp(chances) > 1e-12:
        return 1 / chances.size
    standard = (chances - chances.mean()) / chances.std()
    return float(chances.std() / np.sqrt(effective_size(standard[..., None])[0]))
