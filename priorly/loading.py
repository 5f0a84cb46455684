"""Open a saved model or detector."""

import os
import warnings
from typing import Any

from priorly.anomaly.change_point.detector import restore_change_point
from priorly.anomaly.restoring import restore_detector
from priorly.bayes.arma.model import restore_arma
from priorly.bayes.prior_forms import MODEL_FORMS
from priorly.bayes.restoring import restore_model
from priorly.storage import archive
from priorly.storage.codec import decode


def load(path: archive.FilePath) -> Any:
    """Open a file that ``save`` wrote. It holds only data, so no code in it can run.

    Parameters
    ----------
    path : str or path-like
        The same as was given to ``save``.

    Returns
    -------
    Bayes or detector
        It continues exactly as the saved one would.

    Raises
    ------
    ValueError
        If the file is damaged, inconsistent, too large, of a newer format, or not priorly's.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from priorly import bayes
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "coin.npz")
    ...     bayes.bernoulli().update_posterior([1, 0, 1]).save(path)
    ...     load(path).update_posterior(1).conjugate.alpha
    array([4., 2.])
    """
    content, arrays = archive.read(path)
    try:
        # Whatever the arguments deserve was said when the original was made.
        with warnings.catch_warnings(action="ignore"):
            saved = decode(content, arrays, MODEL_FORMS)
            if "change_point" in saved:
                return restore_change_point(saved)
            if "unit_lindley_arma" in saved:
                return restore_arma(saved)
            return restore_detector(saved) if "detector" in saved else restore_model(saved)
    except ImportError, MemoryError:
        raise
    except Exception as error:  # SciPy, pandas and PyMC each refuse bad arguments in their own way.
        cause = f"{error} is missing" if type(error) is KeyError else str(error).rstrip(".")
        raise ValueError(f"{os.fspath(path)!r} is inconsistent: {cause}.") from error
