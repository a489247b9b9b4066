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
from tddl_nb.kernels.vectors import dot

STRIP = 2 * LINE  # columns; row i of `strips` is B[:, i * STRIP : (i + 1) * STRIP], flattened
TOGETHER = 6  # rows, whose sums fill the vector registers of common processors


@kernel
def multiply_tile(
    A: Floats, f: int, strips: Floats, column: int, zeros: Any, out: Floats, wanted: Any
) -> None:
    """Write a tile of ``A @ B``: rows from ``f`` on, and as many columns as there are ``zeros``.

    What is ``wanted`` next is an array, a place in it, and how many entries to fetch each turn.
    """
    strip, (later, place, pace) = strips[column // STRIP][column % STRIP :], wanted
    last = len(A) - 1
    g, h, i = min(f + 1, last), min(f + 2, last), min(f + 3, last)
    j, k = min(f + 4, last), min(f + 5, last)
    p = q = r = s = u = v = zeros
    for t in plain_range(A.shape[1]):
        b = load_like(zeros, strip, t * STRIP)
        p, q, r = p + A[f, t] * b, q + A[g, t] * b, r + A[h, t] * b
        s, u, v = s + A[i, t] * b, u + A[j, t] * b, v + A[k, t] * b
        prefetch(later, place + t * pace)
    for row, sums in ((f, p), (g, q), (h, r), (i, s), (j, u), (k, v)):
        store(out[row], column, sums)


@kernel
def correlate(X: Floats, strips: Floats, n_atoms: int, C: Floats, energies: Floats) -> None:
    """Write ``X @ D.T``, in whole lines, and the squared norms of ``X``. ``D.T`` is in strips."""
    length, n_tiles = X.shape[1], (n_atoms + WIDE - 1) // WIDE
    pace = (TOGETHER + n_tiles - 1) // n_tiles
    for first in plain_range(0, len(X), TOGETHER):
        for tile in plain_range(n_tiles):
            wanted = X, (first + TOGETHER + tile * pace) * length, pace
            if WIDE > LINE and tile * WIDE + LINE < n_atoms:
                multiply_tile(X, first, strips, tile * WIDE, zero_wide(), C, wanted)
            else:
                multiply_tile(X, first, strips, tile * WIDE, zero_line(), C, wanted)
        for row in plain_range(first, min(first + TOGETHER, len(X))):
            energies[row] = dot(X[row], X[row], length)


@kernel
def multiply_strips(A: Floats, strips: Floats, start: int, stop: int, out: Floats) -> None:
    """Write whole strips of ``A @ B``, from ``start`` to ``stop``. ``A`` has few rows."""
    length, n_tiles = A.shape[1], (len(A) + TOGETHER - 1) // TOGETHER
    pace = (WIDE + n_tiles - 1) // n_tiles
    for column in plain_range(start, stop, WIDE):
        for tile in plain_range(n_tiles):
            wanted = strips, (column + STRIP + tile * pace) * length, pace
            multiply_tile(A, tile * TOGETHER, strips, column, zero_wide(), out, wanted)


@kernel
def cut_strips(B: Floats, first: int, last: int, start: int, stop: int, strips: Floats) -> None:
    """Copy ``B[first:last, start:stop]`` into its places, and fill a last strip up with zeros."""
    whole = stop // STRIP * STRIP
    for t in plain_range(first, last):
        for column in plain_range(start, whole, LINE):
            store(strips[column // STRIP], t * STRIP + column % STRIP, line(B[t], column))
        for lane in plain_range(STRIP if whole < stop else 0):
            strips[-1, t * STRIP + lane] = B[t, whole + lane] if whole + lane < stop else 0.0
