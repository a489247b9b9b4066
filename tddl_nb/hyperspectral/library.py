"""A spectral library: named spectra on common bands."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tddl_nb.hyperspectral.angles import spectral_angle
from tddl_nb.hyperspectral.bands import checked_bands
from tddl_nb.hyperspectral.cube import Cube
from tddl_nb.hyperspectral.missing import nan_filled
from tddl_nb.hyperspectral.resampling import bridge_gaps, resample

DELETED_BELOW = -1e30  # USGS marks a deleted channel with about -1.23e34, declared or not


class Match(NamedTuple):
    """A library spectrum, its row in the library, and its angle in radians to a query."""

    name: str
    row: int
    angle: float


class Library:
    """Named spectra on common bands. `open_library` makes one from a file.

    ``library[name]`` and ``library[row]`` give one spectrum. A slice, a mask or a list of names
    or rows gives a smaller library.

    Parameters
    ----------
    spectra : array of shape (n_spectra, bands)
        One spectrum a row, with NaN in deleted channels.
    names : list of str, optional
        A repeated name gets a suffix, ``#2``, ``#3`` and so on, so that each names one row.
    wavelengths, fwhm : array of shape (bands,), optional
        Band centres and widths in nm.
    sources : list of Path, optional
        The files that the library came from, which no result may overwrite.

    Examples
    --------
    >>> library = Library([[0.1, 0.5], [0.3, 0.4]], ["Green grass", "Dry soil"], [650, 850])
    >>> library.search("grass").names
    ['Green grass']
    >>> library.resample([700, 750]).spectra.round(3)
    array([[0.2  , 0.3  ],
           [0.325, 0.35 ]])
    """

    def __init__(
        self,
        spectra: ArrayLike,
        names: Iterable[object] | None = None,
        wavelengths: ArrayLike | None = None,
        *,
        fwhm: ArrayLike | None = None,
        sources: Sequence[Path] = (),
    ) -> None:
        if np.iscomplexobj(spectra):
            raise ValueError("spectra must be real numbers.")
        values = np.atleast_2d(nan_filled(spectra))
        if values.ndim != 2 or values.shape[1] == 0:
            raise ValueError(f"spectra must have shape (n_spectra, bands), not {values.shape}.")
        measured = np.isfinite(values) & (values > DELETED_BELOW)
        self.spectra = np.ascontiguousarray(np.where(measured, values, np.nan))
        if names is None:
            names = (f"spectrum {row + 1}" for row in range(len(values)))
        self.names = _distinct([names] if isinstance(names, str) else [str(n) for n in names])
        if len(self.names) != len(values):
            raise ValueError(f"there are {len(self.names)} names for {len(values)} spectra (rows).")
        self.wavelengths, self.fwhm = checked_bands(wavelengths, fwhm, values.shape[1])
        self.sources = tuple(sources)

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __repr__(self) -> str:
        w = self.wavelengths
        span = "no wavelengths" if w is None else f"{w.min():.0f}-{w.max():.0f} nm"
        return f"<Library: {len(self)} spectra, {self.spectra.shape[1]} bands, {span}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.spectra, dtype=dtype, copy=copy)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str | int | np.integer):
            return self.spectra[self._row(key)]
        rows = np.arange(len(self))[key if isinstance(key, slice) else [self._row(k) for k in key]]
        names = [self.names[row] for row in rows]
        return Library(
            self.spectra[rows], names, self.wavelengths, fwhm=self.fwhm, sources=self.sources
        )

    def _row(self, key: Any) -> Any:
        if not isinstance(key, str):
            return key
        if key not in self.names:
            near = self.search(key).names[:3] or get_close_matches(key, self.names)
            raise KeyError(f"No spectrum is named {key!r}. The nearest names are {near}.")
        return self.names.index(key)

    def search(self, *texts: str) -> Library:
        """Return the spectra whose names contain any of ``texts``, in any letter case."""
        wanted = [text.casefold() for text in texts]
        return self[[any(text in name.casefold() for text in wanted) for name in self.names]]

    def prune(self, min_angle: float) -> Library:
        """Keep, in order, each spectrum at least ``min_angle`` radians from all kept before it.

        Spectra that are zero or wholly deleted are dropped.
        """
        if not 0 <= min_angle <= np.pi / 2:
            raise ValueError(f"min_angle is in radians, from 0 to pi/2, and {min_angle} is not.")
        keep = np.nan_to_num(self.spectra).any(axis=1)
        for start in range(0, len(self), step := 256):
            angles = spectral_angle(self.spectra[start : start + step], self.spectra[start:])
            for row, too_near in enumerate(angles < min_angle, start):
                if keep[row]:
                    keep[row + 1 :] &= ~too_near[row + 1 - start :]
        return self[keep]

    def resample(self, target: Any, *, fwhm: ArrayLike | None = None) -> Library:
        """Return the library on the bands of ``target``, with NaN where it has no coverage.

        Short gaps are bridged. Without wavelengths on both sides, bands are matched by position,
        which needs equal counts.

        Parameters
        ----------
        target : Cube, Library or array of shape (bands,)
            What has the new bands, or their centres in nm.
        fwhm : array of shape (bands,), optional
            The new bands' widths. By default the target's own, or else their spacing.
        """
        if isinstance(target, Cube | Library):
            n_bands = target.shape[2] if isinstance(target, Cube) else target.spectra.shape[1]
            target, fwhm = target.wavelengths, target.fwhm if fwhm is None else fwhm
        else:
            n_bands = np.size(target)
        centres, widths = checked_bands(target, fwhm, n_bands)
        if centres is not None and self.wavelengths is not None:
            spectra = resample(self.spectra, self.wavelengths, self.fwhm, centres, widths)
        elif n_bands == self.spectra.shape[1]:
            if centres is None:
                centres, widths = self.wavelengths, self.fwhm
            spectra = bridge_gaps(self.spectra, centres)
        else:
            lacking = "library" if self.wavelengths is None else "data"
            raise ValueError(
                f"The library has {self.spectra.shape[1]} bands and the data has {n_bands}, and "
                f"the {lacking} has no wavelengths to match them by. Pass wavelengths= when "
                "opening it. In an array, each spectrum is a row."
            )
        return Library(spectra, self.names, centres, fwhm=widths, sources=self.sources)

    def align(self, target: Any, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the spectra that are complete on the ``wanted`` bands of ``target``.

        Returns the matrix of their values, a mask of its rows among the library's, and a mask of
        its columns among the target's bands. Bands that no spectrum covers are left out.
        """
        if len(self) == 0:
            raise ValueError("The library is empty.")
        if not wanted.any():
            raise ValueError("The data has no good bands. Pass good_bands= when opening it.")
        spectra = self.resample(target).spectra
        bands = wanted & np.isfinite(spectra).any(axis=0)
        if bands.sum() < min(2, wanted.sum()):
            raise ValueError(
                f"{self!r} covers {bands.sum()} of the good bands of {target!r}. Check the "
                "wavelengths and wavelength_units= of both."
            )
        complete = np.isfinite(spectra[:, bands]).all(axis=1)
        if not complete.any():
            raise ValueError(
                "Every library spectrum has a gap in the bands to be used. Leave those bands out "
                "with good_bands=."
            )
        return spectra[np.ix_(complete, bands)], complete, bands

    def match(self, spectra: Any, *, n_best: int = 1) -> list[list[Match]]:
        """Return, for each of ``spectra``, the ``n_best`` library spectra nearest by angle.

        ``spectra`` is a `Library`, whose bands are aligned with these, or an array on these
        bands. All candidates are judged on the same bands, so those with gaps there are passed
        over.

        Examples
        --------
        >>> library = Library([[0.1, 0.5], [0.3, 0.4]], ["grass", "soil"])
        >>> [best.name for (best,) in library.match([[0.6, 0.7], [0.1, 0.9]])]
        ['soil', 'grass']
        """
        if n_best < 1:
            raise ValueError(f"n_best must be at least 1, not {n_best}.")
        query = spectra if isinstance(spectra, Library) else Library(spectra)
        candidates, complete, bands = self.align(query, np.isfinite(query.spectra).any(axis=0))
        rows = np.flatnonzero(complete)
        return [
            [
                Match(self.names[rows[j]], int(rows[j]), float(angles[j]))
                for j in np.argsort(angles, kind="stable")[:n_best]
                if np.isfinite(angles[j])
            ]
            for angles in spectral_angle(query.spectra[:, bands], candidates)
        ]


def _distinct(names: list[str]) -> list[str]:
    taken, seen, distinct = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        if seen[name] > 1:
            while f"{name} #{seen[name]}" in taken:
                seen[name] += 1
            taken.add(name := f"{name} #{seen[name]}")
        distinct.append(name)
    return distinct
