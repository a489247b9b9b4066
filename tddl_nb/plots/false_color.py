"""A cube as a colour picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from tddl_nb.plots.parts import axes_or_new, show_image, thinning
lazy from tddl_nb.hyperspectral import as_cube
lazy from tddl_nb.hyperspectral.missing import is_fill

__all__ = ["plot_false_color"]

INFRARED = (860.0, 650.0, 550.0)  # nm, shown as red, green and blue: plants come out red


def plot_false_color(cube: Any, *, bands: Sequence[int] | None = None, ax: Any = None) -> Axes:
    """Show three bands of a cube as red, green and blue.

    Each band is stretched between its 2nd and 98th percentiles. Empty pixels are left blank.

    Parameters
    ----------
    cube : Cube, path or array of shape (rows, columns, bands)
        The image.
    bands : three ints, optional
        The 0-based bands to show. By default the good bands nearest 860, 650 and 550 nm, in
        which plants are red. If the cube does not have those, three spread over its range.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> ax = plot_false_color(np.random.default_rng(0).random((4, 5, 9)))
    >>> ax.get_title()
    'red, green, blue: bands 7, 4, 1'
    >>> plt.close()
    """
    cube = as_cube(cube)
    n_rows, n_columns, n_bands = cube.shape
    shown = _default_bands(cube) if bands is None else np.asarray(bands)
    if (
        shown.shape != (3,)
        or shown.dtype.kind not in "iu"
        or not np.isin(shown, range(n_bands)).all()
    ):
        raise ValueError(f"bands must be three indices from 0 to {n_bands - 1}, not {bands!r}.")

    step = thinning(cube.shape)
    used = cube.good_bands.copy()
    used[shown] = True
    rows = []
    for block in cube.row_slices():
        first = -(-block.start // step) * step
        data = cube.read(slice(first, block.stop, step))[:, ::step]
        data[is_fill(data[..., used].reshape(-1, used.sum())).reshape(data.shape[:2])] = np.nan
        rows.append(data[..., shown])
    rgb = np.concatenate(rows)
    present = np.isfinite(rgb).all(axis=2)
    if not present.any():
        raise ValueError(f"No pixel has data in all of the bands {shown.tolist()}. Pass bands=.")
    low, high = np.percentile(rgb[present], [2, 98], axis=0)
    rgb = np.clip(np.nan_to_num(rgb - low) / np.where(high > low, high - low, 1), 0, 1)

    ax = axes_or_new(ax)
    show_image(ax, np.dstack([rgb, present]), (n_rows, n_columns))
    if cube.wavelengths is None:
        what = "bands " + ", ".join(map(str, shown))
    else:
        what = ", ".join(f"{w:.0f}" for w in cube.wavelengths[shown]) + " nm"
    ax.set(xlabel="column", ylabel="row", title=f"red, green, blue: {what}")
    return ax


def _default_bands(cube: Any) -> np.ndarray:
    good = np.flatnonzero(cube.good_bands)
    if len(good) == 0:
        raise ValueError("The cube has no good bands. Pass bands=.")
    if cube.wavelengths is not None:
        distances = np.abs(cube.wavelengths[good, None] - INFRARED)
        if distances.min(axis=0).max() < 50:
            return good[distances.argmin(axis=0)]
        good = good[np.argsort(cube.wavelengths[good])]
    return good[np.array([5, 3, 1]) * len(good) // 6]
