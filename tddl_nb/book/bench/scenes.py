"""Benchmarks of unmixing, up to a cube of 4 GB."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import spectral
from scipy.optimize import nnls

from tddl_nb import datasets
from tddl_nb.book.bench.peers import blas_threads, spams, spams_lasso
from tddl_nb.book.bench.processes import run_python
from tddl_nb.book.bench.timing import Row, fastest
from tddl_nb.book.bench.workloads import mixtures
from tddl_nb.hyperspectral import unmix

LAMBDA1 = 0.001
SUM_WEIGHT = 1e3  # of the extra band with which nnls approximates sum-to-one
LARGE_COLUMNS, LARGE_BYTES = 1000, 4e9


def _scene(n_spectra: int, n_rows: int, n_columns: int, seed: int) -> tuple[Any, Any]:
    rng, spectra = np.random.default_rng(seed), datasets.load_usgs("1995").spectra
    spectra = spectra[np.sort(rng.choice(len(spectra), n_spectra, replace=False))]
    return mixtures(spectra, n_rows * n_columns, rng).reshape(n_rows, n_columns, -1), spectra


def unmix_rows(threads: int, seed: int) -> Iterator[Row]:
    """Time sparse unmixing in memory and between files, and fully constrained unmixing."""
    if spams():
        yield from _sparse_rows(threads, seed)
    for n_spectra in (5, 9, 150, 400) if seed else (4, 12, 100, 498):
        cube, spectra = _scene(n_spectra, 200 if n_spectra < 50 else 40, 100, seed)
        pixels = cube.reshape(-1, cube.shape[2])
        few = pixels[: len(pixels) // 20]
        with blas_threads(1):
            times = fastest(
                {
                    "ours": partial(unmix, cube, spectra, sum_to_one=True, n_threads=threads),
                    "nnls": partial(_nnls_loop, few, spectra),
                }
            )
        ours, theirs = times["ours"] / len(pixels), times["nnls"] / len(few)
        yield Row(f"fully constrained, {n_spectra} spectra", threads, "pixel", ours, "nnls", theirs)


def _nnls_loop(pixels: Any, spectra: Any) -> None:
    A = np.vstack([spectra.T, np.full(len(spectra), SUM_WEIGHT)])
    for pixel in np.column_stack([pixels, np.full(len(pixels), SUM_WEIGHT)]):
        nnls(A, pixel, maxiter=50 * len(spectra))


def _sparse_rows(threads: int, seed: int) -> Iterator[Row]:
    cube, spectra = _scene(498, 120, 130, seed)
    pixels = cube.reshape(-1, cube.shape[2])
    encode = spams_lasso(pixels, spectra, LAMBDA1, threads, positive=True)
    ours = partial(unmix, library=spectra, lambda1=LAMBDA1, n_threads=threads)
    with tempfile.TemporaryDirectory() as folder:
        source, out = f"{folder}/cube.hdr", f"{folder}/out.hdr"
        spectral.envi.save_image(source, cube, dtype=np.float32, interleave="bil")

        def between_files() -> None:
            loaded = np.asarray(spectral.open_image(source).load(dtype=np.float64))
            codes = encode(np.ascontiguousarray(loaded.reshape(pixels.shape))).toarray()
            maps = codes.reshape(*cube.shape[:2], -1)
            spectral.envi.save_image(f"{folder}/peer.hdr", maps, dtype=np.float32, force=True)

        rivals: Any
        for work, peer, rivals in [
            ("in memory", "SPAMS", {0: partial(ours, cube), 1: partial(encode, pixels)}),
            (
                "ENVI to ENVI",
                "spectral + SPAMS",
                {0: partial(ours, source, out=out), 1: between_files},
            ),
        ]:
            mine, theirs = (time / len(pixels) for time in fastest(rivals, 4).values())
            yield Row(f"sparse, 498 spectra, {work}", threads, "pixel", mine, peer, theirs)


def large_rows(threads: int, interleave: str) -> Iterator[Row]:
    """Unmix a cube of 4 GB and a tenth of it, from ENVI to ENVI, each in a new process."""
    tile, spectra = _scene(6, 10, LARGE_COLUMNS, 0)
    n_tiles = round(LARGE_BYTES / (4 * tile.size) / 10)
    measured = []
    for tiles in (n_tiles, 10 * n_tiles):
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "library.npy"), spectra)
            shape = (tiles * len(tile), *tile.shape[1:])
            image = spectral.envi.create_image(
                f"{folder}/cube.hdr", shape=shape, dtype=np.float32, interleave=interleave
            )
            stored = image.open_memmap(writable=True)
            for start in range(0, len(stored), len(tile)):
                stored[start : start + len(tile)] = tile
            stored.flush()
            del stored, image
            setup = (
                "import numpy as np; from tddl_nb.hyperspectral import unmix\n"
                "library = np.load('library.npy'); unmix(library, library, sum_to_one=True)"
            )
            work = f"unmix('cube.hdr', library, sum_to_one=True, out='a.hdr', n_threads={threads})"
            measured.append(run_python(setup, work, folder))
    (tenth, _), (whole, peak) = measured
    note = f"{whole / tenth:.1f} times as long as a tenth of it, peak memory {peak / 1e6:.0f} MB"
    yield Row(f"unmix 4 GB, {interleave}", threads, "cube", whole, note=note)
