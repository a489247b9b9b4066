"""Turning spectra into signals that are easy to code: centred, denoised, whitened, of unit norm."""

from dataclasses import dataclass

import numpy as np

from tddl_nb.hyperspectral.missing import band_patterns

RIDGE = 1e-3  # added to the variances of standardised bands, before any inverse is taken
# A component is halved if its variance is this many times the noise's, for each band. With few
# bands, much of what the others cannot predict is signal, so little may be damped.
DAMPING = 0.05
FILLING_ROUNDS = 2  # a missing value that was filled in badly would be taken for noise


@dataclass(frozen=True)
class Whitening:
    """The map ``x -> (x - mean) @ matrix``, followed by scaling to unit norm."""

    mean: np.ndarray
    matrix: np.ndarray
    precision: np.ndarray  # the inverse covariance of the bands, which predicts missing ones

    @classmethod
    def of(cls, pixels: np.ndarray, strength: float) -> Whitening:
        """Divide each band by its noise, and each principal component by its spread**strength.

        The noise of a band is what the others cannot predict. Components near it are damped.
        """
        mean = np.nanmean(pixels, axis=0)
        covariance, precision = _moments(np.nan_to_num(pixels - mean, copy=False))
        for _ in range(FILLING_ROUNDS * bool(np.isnan(pixels).any())):
            filled = _filled(pixels - mean, precision)
            mean, (covariance, precision) = mean + filled.mean(axis=0), _moments(filled)
        noise = np.diag(precision) ** -0.5
        variances, axes = np.linalg.eigh(covariance / np.outer(noise, noise))
        variances = np.maximum(variances, 0)
        gains = variances ** (1 - strength / 2) / (variances + DAMPING * len(mean))
        return cls(mean, (axes * gains) @ axes.T / noise[:, None], precision)

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """Return the signals. A NaN is first predicted from the other bands of its pixel."""
        signals = _filled(pixels - self.mean, self.precision) @ self.matrix
        norms = np.sqrt(np.einsum("ij,ij->i", signals, signals))[:, None]
        return np.divide(signals, norms, out=signals, where=norms > 0)


def _moments(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the covariance of the bands, and its inverse with a ridge."""
    covariance = np.atleast_2d(np.cov(pixels, rowvar=False, bias=True))
    spread = np.sqrt(np.diag(covariance))
    scales = np.outer(spread, spread)
    return covariance, np.linalg.inv(covariance / scales + RIDGE * np.eye(len(spread))) / scales


def _filled(centred: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Overwrite each NaN with its best linear prediction from the rest of its pixel."""
    for rows, known in band_patterns(centred, np.flatnonzero(np.isnan(centred).any(axis=1))):
        pull = centred[np.ix_(rows, known)] @ precision[np.ix_(known, ~known)]
        block = precision[np.ix_(~known, ~known)]
        centred[np.ix_(rows, ~known)] = -np.linalg.solve(block, pull.T).T
    return centred
