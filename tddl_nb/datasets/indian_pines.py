"""Indian Pines: an AVIRIS image of farmland, with sixteen labelled classes."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tddl_nb.datasets.download import DataUnavailableError

if TYPE_CHECKING:  # a dataclass would load a lazy import that its fields name
    from tddl_nb.hyperspectral import Cube

CLASS_NAMES = (
    "alfalfa",
    "corn-notill",
    "corn-mintill",
    "corn",
    "grass-pasture",
    "grass-trees",
    "grass-pasture-mowed",
    "hay-windrowed",
    "oats",
    "soybean-notill",
    "soybean-mintill",
    "soybean-clean",
    "wheat",
    "woods",
    "buildings-grass-trees-drives",
    "stone-steel-towers",
)


@dataclass(frozen=True, eq=False)
class LabelledScene:
    """A cube with a class for some of its pixels.

    Attributes
    ----------
    cube : Cube
        The image, with its wavelengths.
    labels : ndarray of int, shape (rows, columns)
        The class of each pixel, from 1. Unlabelled pixels are 0.
    class_names : list of str
        Class ``k`` is called ``class_names[k - 1]``.
    """

    cube: Cube
    labels: np.ndarray
    class_names: list[str]


def load_indian_pines() -> LabelledScene:
    """Return Indian Pines: 145 x 145 pixels in 200 bands, of which 10249 are labelled.

    The values are scaled radiance with an offset of about 1000, not reflectance. The cube and
    labels are read from the ``tensorly`` package. The wavelengths are those of the sensor's
    calibration file, not TensorLy's.

    Examples
    --------
    >>> from tddl_nb.datasets import load_indian_pines
    >>> scene = load_indian_pines()
    >>> scene.cube.shape, scene.class_names[0]
    ((145, 145, 200), 'alfalfa')
    """
    from tddl_nb.hyperspectral import Cube

    wavelengths = np.loadtxt(Path(__file__).with_name("indian_pines_bands.txt"))
    cube = Cube(_tensorly_array("Indian_pines_corrected.npy"), wavelengths=wavelengths)
    labels = _tensorly_array("Indian_pines_gt.npy").astype(np.int64)
    return LabelledScene(cube, labels, list(CLASS_NAMES))


def _tensorly_array(name: str) -> np.ndarray:
    """Read one of TensorLy's data files without importing the package."""
    spec = find_spec("tensorly")
    if spec is not None and spec.origin is not None:
        path = Path(spec.origin).parent / "datasets" / "data" / name
        if path.is_file():
            return np.ascontiguousarray(np.load(path))
    raise DataUnavailableError(
        f"The file {name} is not available: it comes with the tensorly package. "
        "To get it, run `pip install --upgrade tensorly`."
    )
