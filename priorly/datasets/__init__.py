"""Small real tables that ship with the package. Each call returns a new DataFrame."""

from importlib.resources import files
from typing import TYPE_CHECKING

from priorly.inputs.containers import OUTCOMES_ATTRIBUTE

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "election_poll",
    "horse_kicks",
    "iris",
    "nile",
    "placenta_previa",
    "stackloss",
    "wine",
]


def placenta_previa() -> "pd.DataFrame":
    """The sexes of 980 births with placenta previa.

    Published counts, from Gelman et al., *Bayesian Data Analysis*, 3rd edition, chapter 2.

    Returns
    -------
    DataFrame of shape (1, 2)
        ``girls`` and ``boys``. Its ``attrs`` tell `bayes.binomial` that a girl is a success.

    Examples
    --------
    >>> placenta_previa()
       girls  boys
    0    437   543
    """
    births = _read("placenta_previa")
    births.attrs[OUTCOMES_ATTRIBUTE] = ["girls", "boys"]
    return births


def election_poll() -> "pd.DataFrame":
    """A CBS News poll of 1,447 people before the United States presidential election of 1988.

    Published counts, from Gelman et al., *Bayesian Data Analysis*, 3rd edition, chapter 3.

    Returns
    -------
    DataFrame of shape (1, 3)
        ``bush``, ``dukakis``, and ``other`` (another candidate, or no opinion).

    Examples
    --------
    >>> election_poll()
       bush  dukakis  other
    0   727      583    137
    """
    return _read("election_poll")


def horse_kicks() -> "pd.DataFrame":
    """Deaths by horse kick in ten Prussian army corps over twenty years.

    Built from the frequencies that Bortkiewicz published in 1898, so the rows are sorted by
    count, not by corps or year.

    Returns
    -------
    DataFrame of shape (200, 1)
        ``deaths`` in one corps in one year.

    Examples
    --------
    >>> horse_kicks()["deaths"].value_counts().tolist()
    [109, 65, 22, 3, 1]
    """
    return _read("horse_kicks")


def iris() -> "pd.DataFrame":
    """Fifty flowers from each of three species of iris.

    Fisher (1936), as scikit-learn ships it: with the paper's values in the two rows where the UCI
    Machine Learning Repository's copy (doi:10.24432/C56C76, CC BY 4.0) differs.

    Returns
    -------
    DataFrame of shape (150, 5)
        ``sepal_length``, ``sepal_width``, ``petal_length`` and ``petal_width`` in cm, and
        ``species``.

    Examples
    --------
    >>> iris()["species"].unique().tolist()
    ['setosa', 'versicolor', 'virginica']
    """
    return _read("iris")


def wine() -> "pd.DataFrame":
    """Chemical analyses of 178 wines from three cultivars in one region of Italy.

    Aeberhard and Forina, UCI Machine Learning Repository (doi:10.24432/C5PC7J, CC BY 4.0), as
    scikit-learn ships it. One column's name is shortened to ``od280_od315``.

    Returns
    -------
    DataFrame of shape (178, 14)
        Thirteen measurements in very unequal units, and ``cultivar`` (1, 2 or 3).

    Examples
    --------
    >>> wine().groupby("cultivar").size().to_dict()
    {1: 59, 2: 71, 3: 48}
    """
    return _read("wine")


def nile() -> "pd.DataFrame":
    """The annual flow of the Nile at Aswan, 1871 to 1970. It drops near 1898.

    Analysed by Cobb (1978), and in the public domain; as statsmodels ships it.

    Returns
    -------
    DataFrame of shape (100, 2)
        ``year``, and ``volume`` in units of 1e8 m³.

    Examples
    --------
    >>> nile().head(2)
       year  volume
    0  1871    1120
    1  1872    1160
    """
    return _read("nile")


def stackloss() -> "pd.DataFrame":
    """Twenty-one days of a plant that oxidises ammonia to nitric acid.

    Brownlee (1965), in the public domain; as statsmodels ships it, with the columns renamed.

    Returns
    -------
    DataFrame of shape (21, 4)
        ``air_flow``, ``water_temperature``, ``acid_concentration``, and ``stack_loss`` (ten times
        the percentage of ammonia that escapes).

    Examples
    --------
    >>> stackloss().head(1)
       air_flow  water_temperature  acid_concentration  stack_loss
    0        80                 27                  89          42
    """
    return _read("stackloss")


def _read(name: str) -> "pd.DataFrame":
    import pandas as pd

    with files(__name__).joinpath(f"{name}.csv").open(encoding="utf-8") as text:
        return pd.read_csv(text)
