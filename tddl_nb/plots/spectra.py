"""Spectra as lines, broken where nothing was measured."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
lazy from scipy.ndimage import median_filter

from tddl_nb.plots.parts import axes_or_new, side_legend, write_plain
from tddl_nb.plots.style import COLORS
lazy from tddl_nb.hyperspectral import Library
lazy from tddl_nb.hyperspectral.bands import band_mask

__all__ = ["plot_spectra"]

GAP_IN_STEPS = 3.5  # a step in wavelength this many times its neighbours has skipped bands
LINE_STYLES = ("-", "--", ":", "-.")


def plot_spectra(
    spectra: Any,
    wavelengths: ArrayLike | None = None,
    *,
    names: Sequence[str] | None = None,
    good_bands: ArrayLike | None = None,
    ylabel: str = "reflectance",
    ax: Any = None,
    **style: Any,
) -> Axes:
    """Draw spectra, with no line across what was not measured.

    A line breaks at NaN, at bad bands, where the wavelengths skip, and where they step back.

    Parameters
    ----------
    spectra : Library, or array of shape (bands,) or (n_spectra, bands)
        A library brings its own wavelengths and names.
    wavelengths : array of shape (bands,), optional
        In nm. Without them the axis counts bands.
    names : list of str, optional
        For the legend. A library of more than 12 spectra gets none unless they are given.
    good_bands : array, optional
        A boolean mask or 0-based indices of the bands to draw.
    ylabel : str
        What the values are.
    ax : Axes, optional
        Where to draw. By default, a new figure.
    **style
        Passed to :meth:`matplotlib.axes.Axes.plot`.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> ax = plot_spectra([0.1, 0.2, 0.2, 0.4], [650, 690, 680, 720], names=["leaf"])
    >>> ax.lines[0].get_xdata().tolist()
    [650.0, 690.0, nan, 680.0, 720.0]
    >>> plt.close()
    """
    if isinstance(spectra, Library):
        wavelengths = spectra.wavelengths if wavelengths is None else wavelengths
        names = spectra.names if names is None and len(spectra) <= 12 else names
        spectra = spectra.spectra
    library = Library(spectra, names, wavelengths)
    n_bands = library.spectra.shape[1]
    x = np.arange(float(n_bands)) if library.wavelengths is None else library.wavelengths
    breaks = _breaks(x)
    values = np.where(band_mask(good_bands, n_bands), library.spectra, np.nan)
    x, values = np.insert(x, breaks, np.nan), np.insert(values, breaks, np.nan, axis=1)

    ax = axes_or_new(ax)
    style = normalize_kwargs(style, Line2D)
    lines = []
    for row, y in enumerate(values):
        drawn = np.pad(np.isfinite(y), 1)
        alone = drawn[1:-1] & ~drawn[:-2] & ~drawn[2:]  # a line would not show these
        own: dict[str, Any] = {"linestyle": LINE_STYLES[row // len(COLORS) % len(LINE_STYLES)]}
        if alone.any() and "marker" not in style:
            own |= {"marker": ".", "markevery": alone}
        lines += ax.plot(x, y, **own | style)
    ax.set_xlabel("band" if library.wavelengths is None else "wavelength (nm)")
    write_plain(ax.yaxis.label, ylabel)
    if names is not None:
        side_legend(ax, lines, library.names)
    return ax


def _breaks(x: np.ndarray) -> np.ndarray:
    """Return the bands before which ``x`` turns back, or skips by more than its local spacing."""
    steps = np.diff(x)
    steps *= -1 if (steps < 0).sum() > (steps > 0).sum() else 1
    usual = median_filter(np.abs(steps), size=5, mode="mirror")
    return np.flatnonzero((steps < 0) | (steps > GAP_IN_STEPS * usual)) + 1
