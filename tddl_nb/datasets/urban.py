"""Two parts of the HYDICE Urban scene, with their references."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tddl_nb.datasets.download import fetch_file
from tddl_nb.datasets.unmixing_scenes import UnmixingScene, read_mat, read_references

if TYPE_CHECKING:  # a dataclass would load a lazy import that its fields name
    from tddl_nb.hyperspectral import Library

SIDE = 307  # of the whole scene, which the reference abundances cover
WINDOWS = {"large": np.s_[0:80, 187:287], "small": np.s_[223:257, 149:227]}
USUAL_BANDS = np.r_[0:71, 72:82, 83:96, 98:122, 125:169]  # among the 175 of the large part


@dataclass(frozen=True, eq=False)
class UrbanScene(UnmixingScene):
    """A part of the Urban scene: an :class:`UnmixingScene` with a library of its own pixels.

    Attributes
    ----------
    library : Library
        651 pixels from the whole scene, named for the groups of Borsoi et al.: asphalt, grass,
        tree, roof, metal and dirt. Their roofs are far darker than the reference roof, so the
        two sets of names are not interchangeable.
    library_groups : list of str
        The group of each of those spectra, without the suffix that makes its name distinct.
    window : tuple of slice
        The rows and columns of the whole 307 x 307 scene that the cube covers.
    """

    library: Library
    library_groups: list[str]
    window: tuple[slice, slice]


def load_urban(part: str = "large", *, n_endmembers: int = 5) -> UrbanScene:
    """Return a part of the Urban scene, as reflectance in the usual 162 bands.

    The whole cube is not offered. The wavelengths are second-hand: good for plots and rough
    resampling only. The files are downloaded once; see :func:`fetch`.

    Parameters
    ----------
    part : {"large", "small"}
        The large part has 80 x 100 pixels and almost no roof or metal. The small part has
        34 x 78, mostly grass and trees.
    n_endmembers : {4, 5, 6}
        Which of Zhu's references to return: asphalt road, grass, tree and roof; those and
        dirt; or those, metal and dirt.

    Examples
    --------
    >>> load_urban().abundances.shape
    (80, 100, 5)
    """
    from tddl_nb.hyperspectral import Cube, Library

    if part not in WINDOWS:
        raise ValueError(f"part must be 'large' or 'small', not {part!r}.")
    if n_endmembers not in (4, 5, 6):
        raise ValueError(f"The references have 4, 5 or 6 endmembers, not {n_endmembers!r}.")
    wavelengths = np.loadtxt(Path(__file__).with_name("urban_bands.txt"))
    if part == "large":  # stored as counts / 592; reflectance is counts / 1000
        stored = read_mat(fetch_file("urban/HYDICE-urban.mat"))["data"]
        image = np.rint(stored[:, :, USUAL_BANDS] * 592) / 1000
    else:
        image = read_mat(fetch_file("urban/subimage_Urban_R162.mat"))["im"]

    references = fetch_file(f"urban/end{int(n_endmembers)}_groundTruth.mat")
    endmembers, abundances = read_references(references, SIDE, wavelengths)
    groups = read_mat(fetch_file("urban/spectral_library_urban.mat"))
    names = [
        name.lower()
        for number, name in enumerate(groups["material_names"], start=1)
        for _ in groups[f"lib{number}"].T
    ]
    return UrbanScene(
        cube=Cube(np.ascontiguousarray(image), wavelengths=wavelengths),
        endmembers=endmembers,
        abundances=abundances[WINDOWS[part]].copy(),
        library=Library(groups["A"].T, names, wavelengths=wavelengths),
        library_groups=names,
        window=WINDOWS[part],
    )
