"""Gaussian rows of several columns, whose predictive is a multivariate normal or t."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from priorly import limits
from priorly.anomaly.calibration.quadratic_form import QuadraticForm
from priorly.anomaly.distances import squared_norms
from priorly.anomaly.predictive.scorer import FAR, Limits, Scorer, share_out
from priorly.anomaly.predictive.shortcuts import crossing, screened, tabulated
from priorly.arrays import Array, invert_lower
from priorly.distributions.elliptical import MultivariateT
from priorly.families.rows import Rows
from priorly.results import Draws

_FURTHEST = limits.MAGNITUDE**2


@dataclass(frozen=True)
class Ellipses(Scorer):
    """The tail is that of the Mahalanobis distance: an F or a χ²."""

    def score(self, values: Array) -> Array:
        return tabulated(self._surprise, self._in_blocks(self._distances, values), 0.0)

    def is_above(self, values: Array, limit: float) -> Array:
        distances = self._in_blocks(self._distances, values)
        return screened(lambda chosen: self._surprise(distances[chosen]) > limit, distances)

    def limits_given(self, alpha: float, limit: float) -> Limits:
        centre, whitener, _ = self._law
        distance = crossing(lambda trial, _: self._surprise(trial) - limit, 1, 0.0).item()

        def answer(parameters: Draws, rng: np.random.Generator) -> tuple[Array, Array]:
            given, count = parameters | self.family.likelihood.known, len(centre)
            draws = len(next(iter(parameters.values())))
            means = np.broadcast_to((given["mean"] - centre) @ whitener.T, (draws, count))
            roots = whitener @ invert_lower(given["precision_root"])
            form = QuadraticForm.of_norm(means, np.broadcast_to(roots, (draws, count, count)))
            return self._surprise(form.upper_quantile(alpha)), form.survival(distance)

        return answer

    def explain(self, values: Array, limit: float) -> Array:
        centre, whitener, _ = self._law
        gaps = values - centre
        gaps /= np.maximum(np.abs(gaps).max(axis=1, keepdims=True), 1)
        return share_out(self.score(values), gaps * (gaps @ whitener.T @ whitener))

    def _score(self, rows: Rows) -> Array:
        return self._surprise(self._distances(rows))

    def _distances(self, rows: Rows) -> Array:
        with np.errstate(over="ignore"):
            return np.minimum(squared_norms(self._whiten(rows.values)), _FURTHEST)

    def _whiten(self, values: Array) -> Array:
        centre, whitener, _ = self._law
        return (values - centre) @ whitener.T

    def _surprise(self, distances: Array) -> Array:
        width, df = len(self._law[0]), self._law[2]
        if df is None:
            tails = special.chdtrc(width, distances)
        else:
            tails = special.fdtrc(width, df, distances / width)
        with np.errstate(divide="ignore"):
            surprises = np.abs(np.log(tails))
        is_far = surprises > FAR
        surprises[is_far] = np.maximum(-_log_far_tail(distances[is_far], width / 2, df), FAR)
        return surprises

    @cached_property
    def _law(self) -> tuple[Array, Array, float | None]:
        """The centre, the matrix that whitens a gap from it, and the t's degrees of freedom."""
        law = self.family.predictive(1)
        if isinstance(law, MultivariateT):
            return law.loc, invert_lower(law._cholesky), law.df
        return law.mean, law.cov_object.whiten(np.eye(law.dim)).T, None


def _log_far_tail(distances: Array, half_width: float, df: float | None) -> Array:
    """The incomplete gamma's or beta's series, summed as if it were geometric."""
    if df is None:
        x = distances / 2
        first = (half_width - 1) * np.log(x) - x - special.gammaln(half_width)
        return first - np.log1p((1 - half_width) / x)
    a, x = df / 2, df / (df + distances)
    first = a * np.log(x) + half_width * np.log1p(-x) - np.log(a) - special.betaln(a, half_width)
    return first - np.log1p(-x * (a + half_width) / (a + 1))
