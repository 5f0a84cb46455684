"""Fit many detectors where the truth is known.

``python -m tests.anomaly.simulation`` prints the figures in docs/hotelling.md.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from priorly.alerts import PriorlyWarning
from priorly.anomaly import Hotelling
from priorly.anomaly.calibration.f_limit import FLimit

KINDS = ("gaussian", "five factors", "t, 5 df", "sparse counts")


def source(kind, width, rng):
    """A function from a count to that many independent rows of one law."""
    loadings, rates = rng.normal(size=(5, width)), rng.gamma(0.5, 0.2, width)

    def noise(count, width=width):
        return rng.normal(size=(count, width))

    return {
        "gaussian": noise,
        "five factors": lambda count: noise(count, 5) @ loadings + 0.5 * noise(count),
        "t, 5 df": lambda count: noise(count) / np.sqrt(rng.chisquare(5, (count, 1))),
        "sparse counts": lambda count: rng.poisson(rates, (count, width)),
    }[kind]


def false_alarm_rates(kind, rows, width, levels, fits, seed=0):
    """The share of new rows flagged at each level, averaged over training sets."""
    draw = source(kind, width, np.random.default_rng(seed))
    rates = np.zeros(len(levels))
    for _ in range(fits):
        detector = Hotelling(draw(rows), calibration="model" if rows > width else "empirical")
        scores = detector.predict_dissimilarity(draw(200))
        for i, detector.significance_level in enumerate(levels):
            rates[i] += np.mean(scores > detector.threshold) / fits
    return rates


def held_out_posterior(kind, rows, width, alpha, fits, seed=0):
    """Against the quantile and the rate of 2,000 new rows: how often the 90% intervals hold each,
    then the mean of the true rate and of its posterior."""
    rng = np.random.default_rng(seed)
    draw, totals = source(kind, width, rng), np.zeros(4)
    for _ in range(fits):
        detector = Hotelling(draw(rows), alpha, calibration="empirical", random_seed=rng)
        scores = detector.predict_dissimilarity(draw(2000))
        truth = [np.quantile(scores, 1 - alpha), np.mean(scores > detector.threshold)]
        mean, _, low, high = detector.summary(ci_prob=0.9, draws=250).to_numpy().T
        # A rate can only be measured to the nearest row.
        slack = np.array([0, 0.5 / len(scores)])
        totals += [*((low - slack <= truth) & (truth <= high + slack)), truth[1], mean[1]]
    return totals / fits


def held_out_figures(kind, rows, width, levels):
    rates = false_alarm_rates(kind, rows, width, levels, fits=1000)
    return rates.round(4), held_out_posterior(kind, rows, width, levels[0], fits=300).round(3)


def detection(rows, width, fits, method, seed=0):
    """The share of Gaussian rows flagged at 5% when every column is shifted by 3 sd."""
    draw = source("gaussian", width, np.random.default_rng(seed))
    with warnings.catch_warnings(action="ignore", category=PriorlyWarning):
        fitted = (Hotelling(draw(rows), calibration=method) for _ in range(fits))
        return np.mean([detector.predict(draw(50) + 3) for detector in fitted])


@dataclass
class ExactLaw:
    """Σ weights × (z + shift)² for standard normal z, by numerical inversion of its transform."""

    weights: np.ndarray
    squared_shifts: np.ndarray

    @classmethod
    def of_score(cls, detector):
        """The law of a detector's score on standard normal rows."""
        variances, vectors = np.linalg.eigh(detector.sigma)
        return cls(1 / variances, (detector.mean @ vectors) ** 2)

    @classmethod
    def of_form(cls, form, i):
        root = np.diag(form.diagonal[:, i] ** 0.5) + np.diag(form.beside[:, i] ** 0.5, -1)
        precisions, vectors = np.linalg.eigh(root @ root.T)
        return cls(1 / precisions, form.shift[i] * vectors[0] ** 2)

    def survival(self, score):
        def exponent(t):
            scaled = t[:, None] * self.weights
            terms = scaled * self.squared_shifts / (1 - 2 * scaled) - np.log(1 - 2 * scaled) / 2
            return terms.sum(axis=1) - t * score - np.log(t)

        # Integrate along a ray from the saddle point, where nothing cancels.
        pole = 0.5 / self.weights.max()
        candidates = pole * (1 - np.geomspace(1e-3, 0.99, 60))
        saddle = candidates[np.argmin(exponent(candidates))]
        ray = min(saddle, pole - saddle) * np.exp(np.arange(-16, 16, 0.1) + 0.4j * np.pi)
        return (np.exp(exponent(saddle + ray)) * ray).sum().imag * 0.1 / np.pi

    def upper_quantile(self, alpha, near):
        return optimize.brentq(lambda q: self.survival(q) - alpha, near / 2, near * 2, rtol=1e-5)


def gaussian_coverage(rows, width, alpha, fits, seed=0):
    """How often the 90% intervals hold the exact quantile and the exact rate."""
    rng = np.random.default_rng(seed)
    # On Gaussian rows the posterior depends on the shape alone, so one summary serves every fit.
    first = Hotelling(rng.normal(size=(rows, width)), alpha, calibration="model", random_seed=rng)
    bounds = first.summary(ci_prob=0.9, draws=5000)[["eti90_lb", "eti90_ub"]]
    (low, high), (rarest, commonest) = bounds.to_numpy()
    covered = np.zeros(2)
    for _ in range(fits):
        law = ExactLaw.of_score(Hotelling(rng.normal(size=(rows, width))))
        covered += [
            law.survival(high) <= alpha <= law.survival(low),
            rarest <= law.survival(first.threshold) <= commonest,
        ]
    return covered / fits


def worst_quantile_error(rows, width, alpha, draws, seed=0):
    """The largest relative error in the quantile, over posterior draws."""
    form = FLimit(rows, width).draw_score_laws(draws, np.random.default_rng(seed))
    return max(
        abs(ours / ExactLaw.of_form(form, i).upper_quantile(alpha, near=ours) - 1)
        for i, ours in enumerate(form.upper_quantile(alpha))
    )


def main():
    warnings.simplefilter("ignore", PriorlyWarning)
    levels = (0.05, 0.01)
    print("rows, n, d: false alarms at 5% and 1%; coverage of threshold and rate at 5%")
    for shape in [(8, 5), (20, 5), (50, 10), (500, 20)]:
        rates = false_alarm_rates("gaussian", *shape, levels, fits=10_000)
        print("gaussian", *shape, rates.round(4), gaussian_coverage(*shape, 0.05, fits=4000))
    print("t, 5 df", 500, 20, false_alarm_rates("t, 5 df", 500, 20, levels, fits=1000).round(4))
    print("held out: the same, then the mean rate at 5%, true and posterior")
    for kind, *shape in [
        *((kind, *shape) for shape in [(10, 50), (20, 50), (40, 100)] for kind in KINDS),
        ("gaussian", 5, 30),
        ("five factors", 200, 300),
    ]:
        print(kind, *shape, *held_out_figures(kind, *shape, levels))
    for rows in (20, 21, 22, 23, 24, 25, 30):
        methods = "model" if rows > 20 else "auto", "auto"
        rates = [round(detection(rows, 20, 1000, method), 2) for method in methods]
        print(f"detection with {rows} rows of 20 columns, by {methods}: {rates}")
    shapes = [(3, 1), (6, 5), (20, 5), (30, 20), (50, 10), (500, 20)]
    for alpha in (0.5, 0.05, 1e-3, 1e-6):
        worst = max(worst_quantile_error(*shape, alpha, draws=100) for shape in shapes)
        print(f"worst quantile error at {alpha:g}: {worst:.2%}")


if __name__ == "__main__":
    main()
