"""Moving the ink of small images: random distortions to train on, and removing slant."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.ndimage import map_coordinates, spline_filter1d

from tddl_nb.base.checks import as_floats, non_negative, whole_number

MARGIN = 3  # pixels of background around an image, so that its edge fades out smoothly
WAVES = 4  # cosines along each axis of an elastic displacement


def distort(
    images: ArrayLike,
    *,
    shift: float = 0.0,
    affine: float = 0.0,
    elastic: float = 0.0,
    random_state: Any = None,
) -> np.ndarray:
    """Return a randomly distorted copy of each image.

    The pixel at ``u``, measured from the centre, takes its value from ``u + s + A u + e(u)``,
    by cubic interpolation. Each image has its own ``s``, ``A`` and ``e``, all Gaussian.

    Parameters
    ----------
    images : array of shape (n_images, height, width)
        The background is 0.
    shift : float
        The standard deviation of each entry of ``s``, in pixels.
    affine : float
        That of each entry of the 2 x 2 matrix ``A``, which turns, stretches and shears.
    elastic : float
        The root mean square of each entry of ``e``, a sum of a few long waves, in pixels.
    random_state : int or Generator, optional
        The seed.

    Returns
    -------
    ndarray of the same shape as ``images``

    Examples
    --------
    >>> from tddl_nb.datasets import distort, load_digits
    >>> distort(load_digits().X[:5].reshape(5, 8, 8), shift=0.5, random_state=0).shape
    (5, 8, 8)
    """
    stack, rng = as_floats(images, "images", (3,)), np.random.default_rng(random_state)
    n, height, width = stack.shape
    s = rng.normal(0, non_negative(shift, "shift"), (n, 2))
    A = rng.normal(0, non_negative(affine, "affine"), (n, 2, 2))
    amplitudes = rng.normal(0, non_negative(elastic, "elastic"), (n, 2, WAVES, WAVES))
    centre = (np.array([height, width]) - 1) / 2
    points = _grid(np.eye(2) + A, centre + s, height, width)
    points += _waves(height) @ amplitudes @ _waves(width).T
    return _sample(stack, points)


def deslant(images: ArrayLike, *, size: int, span: float) -> np.ndarray:
    """Centre each image on its ink, shear it upright, and resample it.

    The shear slides the rows sideways until the ink's row and column are uncorrelated.

    Parameters
    ----------
    images : array of shape (n_images, height, width)
        The background is 0 and ink is positive. Blur first if ``span`` is far above ``size``.
    size : int
        The side of the result, in its own pixels.
    span : float
        The side of the result, in pixels of ``images``.

    Returns
    -------
    ndarray of shape (n_images, size, size)

    Examples
    --------
    >>> from tddl_nb.datasets import deslant
    >>> deslant([[[0, 0, 1], [0, 1, 0], [1, 0, 0]]], size=3, span=3).round().astype(int)
    array([[[0, 1, 0],
            [0, 1, 0],
            [0, 1, 0]]])
    """
    stack = as_floats(images, "images", (3,))
    step = non_negative(span, "span") / whole_number(size, "size", 1)
    if step == 0:
        raise ValueError("span must be positive.")
    if stack.min() < 0:
        raise ValueError("images has negative values, but its background must be 0.")
    rows, columns = np.indices(stack.shape[1:])
    powers = np.stack([np.ones_like(rows), rows, columns, rows * rows, rows * columns])
    ink, *sums = np.tensordot(powers, stack, ((1, 2), (1, 2)))
    row, column, row_row, row_column = np.array(sums) / np.where(ink > 0, ink, 1)
    variance, covariance = row_row - row**2, row_column - row * column
    maps = np.tile(np.eye(2), (len(stack), 1, 1))
    np.divide(covariance, variance, out=maps[:, 1, 0], where=variance > 1e-9)
    return _sample(stack, _grid(step * maps, np.column_stack([row, column]), size, size))


def _grid(maps: np.ndarray, centres: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return ``centre + map @ u`` for each image and pixel, shaped (n, 2, height, width)."""
    u = np.indices((height, width)).reshape(2, -1) - (np.array([[height], [width]]) - 1) / 2
    return (maps @ u + centres[:, :, None]).reshape(-1, 2, height, width)


def _waves(length: int) -> np.ndarray:
    """Return the slowest cosines in columns, scaled so that a row's mean square length is 1."""
    waves = np.cos(np.pi * np.outer((np.arange(length) + 0.5) / length, np.arange(WAVES)))
    return waves * np.sqrt(length) / np.linalg.norm(waves)


def _sample(images: np.ndarray, points: np.ndarray) -> np.ndarray:
    splines = np.pad(images, ((0, 0), (MARGIN, MARGIN), (MARGIN, MARGIN)))
    for axis in (1, 2):
        spline_filter1d(splines, axis=axis, output=splines)
    result = np.empty_like(points[:, 0])
    for spline, where, out in zip(splines, points, result, strict=True):
        map_coordinates(spline, where + MARGIN, out, prefilter=False)
    return result
