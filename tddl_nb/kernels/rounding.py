"""Rounding signals and atoms to 16-bit integers, and multiplying those.

A vector is scaled to a norm of at most ``FULL_SCALE`` and rounded. By Cauchy and Schwarz, the
dot product of two such vectors fits in 32 bits, so it is computed without any error.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.lines import BROAD, LINE, prefetch
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import store
from tddl_nb.kernels.rows import next_four
from tddl_nb.kernels.sums import add_pairs, as_pack, no_sums
from tddl_nb.kernels.vectors import dot, lay_out

FULL_SCALE = 2**15 - 1
Pairs = NDArray[np.int32]  # two neighbouring features in each entry; an odd last one has a zero


@kernel
def round_row(x: Floats, unit: float, pairs: Pairs) -> None:
    """Write ``x`` as whole multiples of ``unit``."""
    scale, rounded = 1.0 / unit if unit > 0.0 else 0.0, pairs.view(np.int16)
    rounded[-1] = 0
    for t in range(len(x)):
        rounded[t] = np.int32(np.rint(x[t] * scale))


@kernel
def round_atoms(D: Floats, unit: float, atoms: Pairs, panels: Pairs) -> None:
    """Write the rounded ``atoms``, and the same in ``panels`` of ``BROAD`` each."""
    for j in plain_range(0, len(D), BROAD):
        for i in plain_range(j, min(j + BROAD, len(D))):
            round_row(D[i], unit, atoms[i])
        lay_out(atoms[j : j + BROAD], panels[j // BROAD :])


@kernel
def multiply_four(rows: Any, scales: Any, panels: Pairs, targets: Any, wanted: Any) -> None:
    """Write four rows' dot products with all atoms, times their ``scales``.

    What is ``wanted`` next is an array, a place in it, and how many entries to fetch each turn.
    """
    (w, x, y, z), (later, place, pace) = rows, wanted
    for group in plain_range(len(panels)):
        panel, p, q, r, s = panels[group], no_sums(), no_sums(), no_sums(), no_sums()
        for t in range(len(w)):
            p, q = add_pairs(p, w[t], panel, t * BROAD), add_pairs(q, x[t], panel, t * BROAD)
            r, s = add_pairs(r, y[t], panel, t * BROAD), add_pairs(s, z[t], panel, t * BROAD)
            prefetch(later, place + (group * len(w) + t) * pace)
        store(targets[0], group * BROAD, scales[0] * as_pack(p))
        store(targets[1], group * BROAD, scales[1] * as_pack(q))
        store(targets[2], group * BROAD, scales[2] * as_pack(r))
        store(targets[3], group * BROAD, scales[3] * as_pack(s))


@kernel
def fill_rounded_gram(atoms: Pairs, panels: Pairs, first: int, last: int, gram: Pairs) -> None:
    """Write the rows from ``first`` to ``last``, as far as the diagonal."""
    for h in plain_range(first, last, 4):
        rows, targets = next_four(atoms, h, last), next_four(gram, h, last)
        needed = panels[: (min(h + 4, last) + BROAD - 1) // BROAD]
        multiply_four(rows, (1.0, 1.0, 1.0, 1.0), needed, targets, (atoms, 0, 0))


@kernel
def correlate_rounded(
    X: Floats, unit: float, panels: Pairs, four: Pairs, C: Floats, energies: Floats
) -> None:
    """Write the rounded ``X @ D.T`` and the squared norms of ``X``. ``four`` is room to work in."""
    length, pace = X.shape[1], (LINE + len(panels) - 1) // len(panels)
    for h in plain_range(0, len(X), 4):
        n = min(4, len(X) - h)
        for i in plain_range(n):
            energies[h + i] = dot(X[h + i], X[h + i], length)
            round_row(X[h + i], math.sqrt(energies[h + i]) / FULL_SCALE, four[i])
        p, q, r, s = next_four(energies, h, len(X))
        size = unit / FULL_SCALE
        scales = size * math.sqrt(p), size * math.sqrt(q), size * math.sqrt(r), size * math.sqrt(s)
        wanted = X, (h + 4) * length, pace
        multiply_four(next_four(four, 0, n), scales, panels, next_four(C, h, len(X)), wanted)
