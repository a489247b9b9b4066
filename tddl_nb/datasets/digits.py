"""Handwritten digits: scikit-learn's small set, USPS and MNIST."""

import gzip
from dataclasses import dataclass
from pathlib import Path

import numpy as np
lazy import sklearn.datasets

from tddl_nb.datasets.download import fetch


@dataclass(frozen=True, eq=False)
class Digits:
    """Images of digits with no standard split.

    Attributes
    ----------
    X : ndarray of shape (n_images, n_pixels)
        One image a row, with background 0 and ink 1.
    y : ndarray of int, shape (n_images,)
        The digit in each image.
    image_shape : tuple of int
        ``X[i].reshape(image_shape)`` is the picture.
    """

    X: np.ndarray
    y: np.ndarray
    image_shape: tuple[int, int]


@dataclass(frozen=True, eq=False)
class DigitSplit:
    """Images of digits in their published training and test sets.

    Attributes
    ----------
    X_train, X_test : ndarray of shape (n_images, n_pixels)
        One image a row, with background 0 and ink 1.
    y_train, y_test : ndarray of int, shape (n_images,)
        The digit in each image.
    image_shape : tuple of int
        ``X_train[i].reshape(image_shape)`` is the picture.
    """

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    image_shape: tuple[int, int]


def load_digits() -> Digits:
    """Return the 1797 digits of 8 x 8 pixels that scikit-learn ships.

    Examples
    --------
    >>> from tddl_nb.datasets import load_digits
    >>> digits = load_digits()
    >>> digits.X.shape, float(digits.X.max())
    ((1797, 64), 1.0)
    """
    counts, y = sklearn.datasets.load_digits(return_X_y=True)
    return Digits(counts / 16, y, (8, 8))


def load_usps() -> DigitSplit:
    """Return the USPS digits: 7291 for training and 2007 for testing, of 16 x 16 pixels.

    The files are downloaded once; see :func:`fetch`.

    Examples
    --------
    >>> load_usps().X_train.shape
    (7291, 256)
    """
    train, test = fetch("usps")
    return DigitSplit(*_read_usps(train), *_read_usps(test), (16, 16))


def load_mnist() -> DigitSplit:
    """Return the MNIST digits: 60000 for training and 10000 for testing, of 28 x 28 pixels.

    The files are downloaded once; see :func:`fetch`. The images take 440 MB as float64.

    Examples
    --------
    >>> load_mnist().X_test.shape
    (10000, 784)
    """
    files = fetch("mnist")
    return DigitSplit(*_read_mnist(*files[:2]), *_read_mnist(*files[2:]), (28, 28))


def _read_usps(path: Path) -> tuple[np.ndarray, np.ndarray]:
    table = np.loadtxt(path)  # a label, written "6.0000" or "9", then grey values in [-1, 1]
    return (table[:, 1:] + 1) / 2, table[:, 0].astype(np.int64)


def _read_mnist(images: Path, labels: Path) -> tuple[np.ndarray, np.ndarray]:
    X = np.frombuffer(gzip.decompress(images.read_bytes()), np.uint8, offset=16)
    y = np.frombuffer(gzip.decompress(labels.read_bytes()), np.uint8, offset=8)
    return X.reshape(len(y), -1) / 255, y.astype(np.int64)
