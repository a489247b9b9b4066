"""A matrix product, tile by tile, whose right factor is already cut into strips of columns.

BLAS copies both factors into such a layout on every call, and waits for the memory while it does.
With few rows or columns, that is a good part of its time. Here the strips are kept between calls,
and what is needed next is fetched while a tile is multiplied.
"""

from typing import Any

from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.lines import LINE, WIDE, line, load_like, prefetch, zero_line, zero_wide
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import store
from tddl_nb.kernels.rows import dot_four
from tddl_nb.kernels.vectors import dot

STRIP = 2 * LINE  # columns; row i of `strips` is B[:, i * STRIP : (i + 1) * STRIP], flattened
TOGETHER = 6  # rows, whose sums fill the vector registers of common processors


@kernel
def multiply_tile(
    A: Floats, f: int, strips: Floats, column: int, zeros: Any, out: Floats, terms: Any, wanted: Any
) -> None:
    """Write a tile of ``A @ B``: rows from ``f`` on, and as many columns as there are ``zeros``.

    ``terms`` gives the range of terms in the sums, and whether they are added to what is there.
    What is ``wanted`` next is an array, a place in it, and how many entries to fetch each turn.
    """
    strip, (start, stop, adding) = strips[column // STRIP][column % STRIP :], terms
    later, place, pace = wanted
    last = len(A) - 1
    g, h, i = min(f + 1, last), min(f + 2, last), min(f + 3, last)
    j, k = min(f + 4, last), min(f + 5, last)
    p = q = r = s = u = v = zeros
    if adding:
        p, q = load_like(zeros, out[f], column), load_like(zeros, out[g], column)
        r, s = load_like(zeros, out[h], column), load_like(zeros, out[i], column)
        u, v = load_like(zeros, out[j], column), load_like(zeros, out[k], column)
    for t in plain_range(start, stop):
        b = load_like(zeros, strip, t * STRIP)
        p, q, r = p + A[f, t] * b, q + A[g, t] * b, r + A[h, t] * b
        s, u, v = s + A[i, t] * b, u + A[j, t] * b, v + A[k, t] * b
        prefetch(later, place + t * pace)
    for row, sums in ((f, p), (g, q), (h, r), (i, s), (j, u), (k, v)):
        store(out[row], column, sums)


@kernel
def correlate(
    X: Floats, D: Floats, strips: Floats, diagonal: int, C: Floats, energies: Floats
) -> None:
    """Write ``X @ D.T`` and the squared norms of ``X``. ``D.T`` is also given in ``strips``.

    Row ``i`` is needed only up to column ``diagonal + i``. Tiles fill whole lines, so up to three
    atoms that are left over go with the norms instead.
    """
    length, terms = X.shape[1], (0, X.shape[1], False)
    tiled = max((len(D) + LINE - 4) // LINE, 1) * LINE
    for first in plain_range(0, len(X), TOGETHER):
        stop = min(first + TOGETHER, len(X))
        n_columns = min(tiled, diagonal + stop)
        n_tiles = (n_columns + WIDE - 1) // WIDE
        pace = (TOGETHER + n_tiles - 1) // n_tiles
        for tile in plain_range(n_tiles):
            wanted = X, (first + TOGETHER + tile * pace) * length, pace
            if WIDE > LINE and tile * WIDE + LINE < n_columns:
                multiply_tile(X, first, strips, tile * WIDE, zero_wide(), C, terms, wanted)
            else:
                multiply_tile(X, first, strips, tile * WIDE, zero_line(), C, terms, wanted)
        for row in plain_range(first, stop):
            x, last = X[row], len(D) - 1
            if tiled <= min(diagonal + row, last):
                i, j = min(tiled + 1, last), min(tiled + 2, last)
                sums = dot_four((x, D[tiled], D[i], D[j]), x)
                energies[row], C[row, tiled], C[row, i], C[row, j] = sums
            else:
                energies[row] = dot(x, x, length)


@kernel
def add_product(A: Floats, strips: Floats, start: int, stop: int, out: Floats) -> None:
    """Add ``A[:, start:stop] @ B[start:stop]`` to whole strips of ``out``. ``A`` has few rows.

    Terms are added one by one, so two calls for adjoining ranges round exactly as one call does.
    """
    n_tiles, terms = (len(A) + TOGETHER - 1) // TOGETHER, (start, stop, True)
    pace = (WIDE + n_tiles - 1) // n_tiles
    for column in plain_range(0, len(strips) * STRIP, WIDE):
        following = (column // STRIP + 1) * strips.shape[1] + start * (STRIP - pace)
        for tile in plain_range(n_tiles):
            wanted = strips, following + (column % STRIP + tile * pace) * (stop - start), pace
            multiply_tile(A, tile * TOGETHER, strips, column, zero_wide(), out, terms, wanted)


@kernel
def cut_strips(B: Floats, first: int, last: int, strips: Floats) -> None:
    """Copy the rows ``B[first:last]`` into their places. What pads the last strip is left."""
    whole = B.shape[1] // LINE * LINE
    for t in plain_range(first, last):
        for column in plain_range(0, whole, LINE):
            store(strips[column // STRIP], t * STRIP + column % STRIP, line(B[t], column))
        for column in plain_range(whole, B.shape[1]):
            strips[-1, t * STRIP + column % STRIP] = B[t, column]
