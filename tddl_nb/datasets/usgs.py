"""Three editions of the USGS spectral library, at the 224 AVIRIS channels of 1995."""

from tddl_nb.datasets.download import fetch_file
lazy from tddl_nb.hyperspectral import Library, open_library

FILES = {
    "splib06a": ("s06av95a_envi.hdr", "s06av95a_envi.sli"),
    "splib07": ("s07_AV95_envi.hdr", "s07_AV95_envi.sli"),
    "1995": ("USGS_1995_Library.mat",),
}


def load_usgs(version: str | int = "splib06a") -> Library:
    """Return a USGS library of laboratory and field spectra.

    Deleted channels are NaN. The wavelengths step back twice, where spectrometers overlap.
    The files are downloaded once; see :func:`fetch`.

    Parameters
    ----------
    version : {"splib06a", "splib07", "1995"}
        With 1365, 2457 and 498 spectra. Only the last has no deleted channel.

    Examples
    --------
    >>> load_usgs("1995").spectra.shape
    (498, 224)
    """
    if str(version) not in FILES:
        raise ValueError(f"version must be one of {', '.join(map(repr, FILES))}, not {version!r}.")
    paths = [fetch_file(f"usgs/{name}") for name in FILES[str(version)]]
    return open_library(paths[0])
