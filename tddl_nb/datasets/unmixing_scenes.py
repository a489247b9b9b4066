"""Jasper Ridge and Samson: small scenes with Zhu's reference endmembers and abundances."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
lazy from scipy.io import loadmat

from tddl_nb.datasets.download import fetch

if TYPE_CHECKING:  # a dataclass would load a lazy import that its fields name
    from tddl_nb.hyperspectral import Cube, Library


@dataclass(frozen=True, eq=False)
class UnmixingScene:
    """A cube with reference endmembers and abundances.

    The references were computed from the image, not surveyed. Their brightness may differ
    from the cube's, so compare spectra by angle.

    Attributes
    ----------
    cube : Cube
        The image.
    endmembers : Library
        The reference spectra, with their names.
    abundances : ndarray of shape (rows, columns, n_endmembers)
        The reference fractions, which sum to 1 in each pixel.
    """

    cube: Cube
    endmembers: Library
    abundances: np.ndarray


def load_jasper_ridge() -> UnmixingScene:
    """Return Jasper Ridge: 100 x 100 pixels in 198 bands, of tree, water, dirt and road.

    The stored counts are divided by 5000, which puts them on the scale of the references.
    The files give no wavelengths. They are downloaded once; see :func:`fetch`.

    Examples
    --------
    >>> load_jasper_ridge().cube.shape
    (100, 100, 198)
    """
    from tddl_nb.hyperspectral import Cube

    image, references = fetch("jasper_ridge")
    cube = Cube(_as_image(read_mat(image)["Y"] / 5000, 100))
    return UnmixingScene(cube, *read_references(references, 100))


def load_samson() -> UnmixingScene:
    """Return Samson: 95 x 95 pixels in 156 bands, of rock (or soil), tree and water.

    Each reference spectrum is scaled to a maximum of about 1, whatever its brightness in the
    image. The files give no wavelengths. They are downloaded once; see :func:`fetch`.

    Examples
    --------
    >>> load_samson().cube.shape
    (95, 95, 156)
    """
    from tddl_nb.hyperspectral import Cube

    image, references = fetch("samson")
    cube = Cube(_as_image(read_mat(image)["V"], 95))
    return UnmixingScene(cube, *read_references(references, 95))


def read_mat(path: Path) -> dict[str, Any]:
    """Return the variables of a MATLAB file, with cells of text as arrays of strings."""
    return loadmat(path, squeeze_me=True)


def read_references(
    path: Path, side: int, wavelengths: np.ndarray | None = None
) -> tuple[Library, np.ndarray]:
    """Return the endmembers and abundance maps in one of Zhu's files, for a square scene."""
    from tddl_nb.hyperspectral import Library

    variables = read_mat(path)
    names = [name.partition("-")[2].lower() for name in variables["cood"]]  # from "2-Tree"
    library = Library(variables["M"].T, names, wavelengths=wavelengths)
    return library, _as_image(variables["A"], side)


def _as_image(columns: np.ndarray, side: int) -> np.ndarray:
    """Fold one pixel a column, in MATLAB's column-major order, into (side, side, channels)."""
    return np.ascontiguousarray(columns.T.reshape(side, side, -1, order="F"))
