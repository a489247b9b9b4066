"""Norms of signals and atoms. Computing them also shows that every entry is usable."""

import numpy as np

from tddl_nb.base.checks import LARGEST_NORM, require_finite
from tddl_nb.kernels.jit import Floats, read_only
from tddl_nb.kernels.packs import TAGS
from tddl_nb.kernels.vectors import sum_squares


def squared_norms(array: Floats, name: str, first_row: int = 0, *, columns: bool = False) -> Floats:
    """Return the squared norms of a contiguous matrix's rows or ``columns``, or of one vector."""
    matrix = array if array.ndim == 2 else array[None]
    squares = np.zeros(matrix.shape[columns])
    if not sum_squares(read_only(matrix), columns, squares, LARGEST_NORM**2):
        tiny = (matrix.T if columns else matrix)[squares < LARGEST_NORM**-2]
        if tiny.any() or not squares.max() <= LARGEST_NORM**2:
            require_finite(array, name, first_row)
            raise ValueError(
                f"{name} has a norm outside {1 / LARGEST_NORM:g} to {LARGEST_NORM:g}; rescale it."
            )
    return squares


def atom_norms(D: Floats, name: str = "dictionary", *, columns: bool = False) -> Floats:
    """Return the checked norms, with the smallest positive one standing in for zero."""
    if D.shape[columns] > TAGS:
        raise ValueError(f"{name} has {D.shape[columns]:,} atoms, and the limit is {TAGS:,}.")
    norms = np.sqrt(squared_norms(D, name, columns=columns))
    if np.count_nonzero(norms) < len(norms):
        norms[norms == 0] = norms[norms > 0].min() if norms.any() else 1.0
    return norms
