"""A hyperspectral image, read a block of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import ndimage
lazy import dask.array

from tddl_nb.base.lazy import is_dask
from tddl_nb.base.progress import progress_bar
from tddl_nb.hyperspectral.bands import band_mask, checked_bands
from tddl_nb.hyperspectral.calibration import Calibration
from tddl_nb.hyperspectral.raw_file import RawFile

BLOCK_VALUES = 2**21  # numbers in a block: 16 MB as float64
CHUNK_VALUES = 2**23  # numbers in a Dask chunk: 64 MB as float64
SAMPLE_SIDE = 16


class Block(NamedTuple):
    """Some rows of a cube: ``data[core]`` is ``cube.read(rows)``, and the rest is the halo."""

    rows: slice
    data: np.ndarray
    core: slice


class Cube:
    """An image with a spectrum at each pixel. `open_cube` makes one from a file.

    A value is ``(stored * gain + offset) / scale``, and NaN where the stored number is
    ``nodata``, masked or not finite. The stored array is never copied whole or written to.

    Parameters
    ----------
    data : array of shape (rows, columns, bands)
        The stored numbers: a NumPy array, a memory map or a Dask array.
    wavelengths, fwhm : array of shape (bands,), optional
        Band centres and widths in nm.
    good_bands : array, optional
        A boolean mask or 0-based indices of the bands that analyses use. By default, all.
    scale : float, optional
        The stored number that means 1, such as 10000.
    gain, offset : array of shape (bands,), optional
        The calibration of each band.
    nodata : float, optional
        The stored number that marks a missing value.
    band_names, class_names : list of str, optional
        The names of the bands, and for a class map those of the values 0, 1, 2, ...
    georeference : dict, optional
        ENVI header fields, such as ``map info``, that results inherit.
    sources : list of Path, optional
        The files that the cube came from, which no result may overwrite.

    Examples
    --------
    >>> cube = Cube([[[2500, 5000, -9999]]], scale=10000, nodata=-9999)
    >>> cube.read()
    array([[[0.25, 0.5 ,  nan]]])
    """

    def __init__(
        self,
        data: Any,
        wavelengths: ArrayLike | None = None,
        *,
        fwhm: ArrayLike | None = None,
        good_bands: ArrayLike | None = None,
        scale: float | None = None,
        gain: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        nodata: float | None = None,
        band_names: Sequence[str] | None = None,
        class_names: Sequence[str] | None = None,
        georeference: Mapping[str, str] | None = None,
        sources: Sequence[Path] = (),
    ) -> None:
        self._data = data if isinstance(data, RawFile) or is_dask(data) else np.asanyarray(data)
        shape, dtype = self._data.shape, self._data.dtype
        if len(shape) != 3 or 0 in shape:
            raise ValueError(f"a cube has shape (rows, columns, bands), none of them 0: {shape}.")
        if np.isnan(shape).any():
            raise ValueError("the Dask array's shape is unknown. Call compute_chunk_sizes().")
        if dtype.kind not in "biuf":
            raise ValueError(f"a cube holds real numbers, not {dtype}.")
        self.shape: tuple[int, int, int] = (int(shape[0]), int(shape[1]), int(shape[2]))
        n_bands = self.shape[2]
        self.wavelengths, self.fwhm = checked_bands(wavelengths, fwhm, n_bands)
        self.good_bands = band_mask(good_bands, n_bands)
        self.calibration = Calibration(n_bands, scale, gain, offset, nodata)
        self.band_names = None if band_names is None else list(band_names)
        self.class_names = None if class_names is None else list(class_names)
        self.georeference = dict(georeference or {})
        mapped_file = getattr(self._data, "filename", None)
        self.sources = (*sources, Path(mapped_file)) if mapped_file else tuple(sources)

    def __repr__(self) -> str:
        rows, columns, bands = self.shape
        w = self.wavelengths
        span = "no wavelengths" if w is None else f"{w.min():.0f}-{w.max():.0f} nm"
        return f"<Cube: {rows} x {columns}, {bands} bands ({self.good_bands.sum()} good), {span}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.read(), dtype=dtype)

    @property
    def stored(self) -> Any:
        """The stored numbers as (rows, columns, bands), neither scaled nor masked."""
        return self._data.map() if isinstance(self._data, RawFile) else self._data

    def read(self, rows: slice = slice(None), *, bands: ArrayLike | None = None) -> np.ndarray:
        """Return a new float64 array of scaled values, with NaN where data is missing.

        Parameters
        ----------
        rows : slice, optional
            The rows to read. By default, all.
        bands : array, optional
            A boolean mask or indices, such as ``cube.good_bands``. By default, all bands.
            They come back in the cube's order.
        """
        return self.calibration.apply(self.stored[rows], bands)

    def pixels(
        self, rows: ArrayLike, columns: ArrayLike, *, bands: ArrayLike | None = None
    ) -> np.ndarray:
        """Return ``read(bands=bands)[rows, columns]`` without reading the other pixels."""
        if isinstance(self._data, RawFile) and np.size(rows) and np.size(columns):
            # A row at a time, each through a new map, so that little of the file stays mapped.
            rows, columns = np.broadcast_arrays(rows, columns)
            chosen = np.empty((*rows.shape, self.shape[2]), self._data.dtype)
            flat, across = chosen.reshape(rows.size, -1), columns.ravel()
            for row, where in ndimage.value_indices(rows.ravel()).items():
                flat[where] = self.stored[row, across[where]]
            return self.calibration.apply(chosen, bands)
        stored = self.stored
        chosen = (stored.vindex if is_dask(stored) else stored)[rows, columns]
        return self.calibration.apply(chosen, bands)

    def sample(self, *, bands: ArrayLike | None = None) -> np.ndarray:
        """Return up to 256 pixels on a grid, one a row: enough to tell the cube's units."""
        rows, columns = (
            np.linspace(0, n - 1, min(n, SAMPLE_SIDE), dtype=int) for n in self.shape[:2]
        )
        return self.pixels(rows.repeat(len(columns)), np.tile(columns, len(rows)), bands=bands)

    def row_slices(self, *, values_per_pixel: int = 0, least_rows: int = 1) -> list[slice]:
        """Split the rows into blocks, allowing for the ``values_per_pixel`` made from each."""
        n_rows, n_columns, n_bands = self.shape
        step = max(least_rows, BLOCK_VALUES // (n_columns * max(n_bands, values_per_pixel)))
        if is_dask(self._data):
            step = max(step, self._data.chunksize[0])
        return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]

    def blocks(
        self,
        *,
        halo: int = 0,
        bands: ArrayLike | None = None,
        values_per_pixel: int = 0,
        description: str = "Reading",
    ) -> Iterator[Block]:
        """Yield the cube in blocks of rows, from the top, under a progress bar.

        Parameters
        ----------
        halo : int, optional
            Rows of context above and below each block, as far as the image has them.
        bands : array, optional
            As in `read`.
        values_per_pixel : int, optional
            How many numbers the caller makes from a pixel. More make the blocks shorter.
        description : str, optional
            The label of the progress bar.
        """
        slices = self.row_slices(values_per_pixel=values_per_pixel, least_rows=max(1, 4 * halo))
        with progress_bar(self.shape[0], description, "row") as bar:
            for rows in slices:
                top = max(0, rows.start - halo)
                data = self.read(slice(top, rows.stop + halo), bands=bands)
                yield Block(rows, data, slice(rows.start - top, rows.stop - top))
                bar.update(rows.stop - rows.start)

    def to_dask(self, *, rows_per_chunk: int | None = None) -> Any:
        """Return `read` as a lazy Dask array, in chunks of whole rows.

        Workers open a cube's file themselves, so they must see it under the same path. The
        array remembers its cube's bands and map. An array derived from it does not: wrap that
        in ``Cube(array, cube.wavelengths, good_bands=cube.good_bands)``.
        """
        if isinstance(self._data, RawFile):
            step = rows_per_chunk or max(1, CHUNK_VALUES // (self.shape[1] * self.shape[2]))
            chunks = dask.array.core.normalize_chunks((step, -1, -1), self.shape)
            array = dask.array.map_blocks(self._read_chunk, chunks=chunks, meta=np.empty((0,) * 3))
        else:
            stored = dask.array.asanyarray(self._data).rechunk((rows_per_chunk or "auto", -1, -1))
            array = stored.map_blocks(self.calibration.apply, meta=np.empty((0,) * 3))
        array.cube = self
        return array

    def _read_chunk(self, block_info: Any = None) -> np.ndarray:
        return self.read(slice(*block_info[None]["array-location"][0]))
