"""The ``priorly`` command: the main job, end to end, on bundled data."""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import stats

from priorly import __version__, anomaly, bayes, datasets

_SIGNIFICANCE_LEVEL = 0.01


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="priorly",
        description="Fit an exact posterior, check it by MCMC, then fit an anomaly detector. "
        "The exit status is 0 only if every check agrees.",
    )
    parser.add_argument("--all", action="store_true", help="verify every family")
    parser.add_argument("--seed", type=int, default=1, help="the random seed (default: 1)")
    parser.add_argument("--no-progress", action="store_true", help="hide the status line")
    parser.add_argument("--version", action="version", version=f"priorly {__version__}")
    options = parser.parse_args(arguments)
    if options.seed < 0:
        parser.error("--seed cannot be negative")

    all_agree = True
    for title, model in _examples():
        print(f"{title}\n", flush=True)
        result = model.verify(options.seed, progressbar=not options.no_progress)
        table = result.table
        if options.all:
            table = table.xs("mean", level="statistic", drop_level=False)
        print(f"{_text(table)}\n\nVerdict: {result}\n", flush=True)
        all_agree = all_agree and bool(result)
        if not options.all:
            break
    _show_detector(options.seed)
    return 0 if all_agree else 1


def _examples() -> Iterator[tuple[str, bayes.Bayes]]:
    births = datasets.placenta_previa()
    yield (
        "binomial: girls among 980 placenta previa births",
        bayes.binomial().update_posterior(births),
    )
    kicks = datasets.horse_kicks()["deaths"]
    yield (
        "bernoulli: corps-years with a fatal horse kick",
        bayes.bernoulli().update_posterior(kicks > 0),
    )
    yield "poisson: deaths by horse kick in a corps-year", bayes.poisson().update_posterior(kicks)
    poll = datasets.election_poll()
    yield "multinomial: a 1988 election poll", bayes.multinomial().update_posterior(poll)
    cultivars = datasets.wine()["cultivar"]
    yield "categorical: cultivars of 178 wines", bayes.categorical().update_posterior(cultivars)

    sizes = datasets.wine()["proline"].to_numpy() / 1000
    of_sizes = {
        "exponential": bayes.exponential(),
        "gamma": bayes.gamma(stats.gamma(6)),
        "inverse_gamma": bayes.inverse_gamma(stats.invgamma(6)),
        "weibull": bayes.weibull(stats.weibull_min(2.5)),
        "pareto": bayes.pareto(stats.pareto(1, scale=0.25)),
        "lognormal": bayes.lognormal(),
        "uniform": bayes.uniform(),
    }
    for name, model in of_sizes.items():
        yield f"{name}: proline in 178 wines", model.update_posterior(sizes)
    for model in (
        bayes.geometric(stats.geom(0.5, -1)),
        bayes.negative_binomial(stats.nbinom(5, 0.5)),
    ):
        yield f"{model.name}: deaths by horse kick in a corps-year", model.update_posterior(kicks)

    alcohol = datasets.wine()["alcohol"] / 100
    yield "beta: the share of alcohol in 178 wines", bayes.beta().update_posterior(alcohol)
    yield "unit_lindley: the same shares", bayes.unit_lindley().update_posterior(alcohol)
    voters = bayes.hypergeometric(stats.hypergeom(10**8, 0, 1447)).update_posterior(727)
    yield "hypergeometric: a poll of 1,447 among 100 million voters", voters
    flowers = bayes.von_mises_fisher().update_posterior(datasets.iris().iloc[:, :2])
    yield "von_mises_fisher: the proportions of iris sepals", flowers
    plant = datasets.stackloss()
    design = plant.iloc[:, :-1].assign(intercept=1)
    loss = bayes.regression().update_posterior(plant.iloc[:, -1], design=design)
    yield "regression: the ammonia that a plant loses", loss

    sepals = datasets.iris().query("species == 'setosa'")[["sepal_length", "sepal_width"]]
    kernel = stats.multivariate_normal([5.0, 3.4], [[0.12, 0.1], [0.1, 0.14]])
    priors = {
        "unknown mean": stats.multivariate_normal([5, 3]),
        "unknown precision": stats.wishart(2.5, 4 * np.eye(2)),
        "both unknown": bayes.GaussianWishart([5, 3], 0.1, 2.5, 4 * np.eye(2)),
        "reference prior": "reference",
    }
    for case, prior in priors.items():
        model = bayes.gaussian(kernel, prior).update_posterior(sepals)
        yield f"gaussian, {case}: sepals of 50 setosa irises", model


def _show_detector(seed: int) -> None:
    iris = datasets.iris()
    measurements = iris.drop(columns="species")
    usual = iris.index[iris["species"] == "versicolor"]
    new = usual[-10:].append(iris.index[iris["species"] == "virginica"][:5])
    detector = anomaly.Hotelling(
        measurements.loc[usual[:-10]], _SIGNIFICANCE_LEVEL, random_seed=seed
    )
    print(f"Hotelling: 40 versicolor irises, for {_SIGNIFICANCE_LEVEL:.0%} false alarms\n")
    print(f"The limit in use is {detector.threshold:.4g}. The posterior of the ideal limit,")
    print(f"and of the true rate at the one in use:\n\n{_text(detector.summary())}\n")
    scored = iris.loc[new].assign(score=detector.predict_dissimilarity(measurements.loc[new]))
    flagged = scored[detector.predict(measurements.loc[new])]
    print(f"Of 10 new versicolor and 5 virginica irises, {len(flagged)} are flagged:\n")
    print(_text(flagged))


def _text(table: Any) -> str:
    return str(table.to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    raise SystemExit(main())
