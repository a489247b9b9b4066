"""The diabetes study of Efron, Hastie, Johnstone and Tibshirani (2004)."""

from dataclasses import dataclass

import numpy as np
lazy import sklearn.datasets


@dataclass(frozen=True, eq=False)
class Diabetes:
    """A regression problem, standardised as in the paper on least angle regression.

    Attributes
    ----------
    X : ndarray of shape (442, 10)
        One patient a row. Each column has zero mean and unit norm.
    y : ndarray of shape (442,)
        Disease progression after one year, less its mean.
    names : list of str
        The name of each column.
    """

    X: np.ndarray
    y: np.ndarray
    names: list[str]


def load_diabetes() -> Diabetes:
    """Return the diabetes data, from the raw table that scikit-learn ships.

    Examples
    --------
    >>> from tddl_nb.datasets import load_diabetes
    >>> data = load_diabetes()
    >>> data.X.shape, data.names[2]
    ((442, 10), 'BMI')
    """
    raw = sklearn.datasets.load_diabetes(scaled=False)
    X = raw.data - raw.data.mean(axis=0)
    X /= np.linalg.norm(X, axis=0)
    return Diabetes(X, raw.target - raw.target.mean(), [name.upper() for name in raw.feature_names])
