"""Rounding signals and atoms to 16-bit integers, and multiplying those.

A vector is scaled to a norm of at most ``FULL_SCALE`` and rounded. By Cauchy and Schwarz, the
dot product of two such vectors fits in 32 bits, so it is computed without any error.
"""

import numpy as np
from numpy.typing import NDArray

from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.lines import BROAD
from tddl_nb.kernels.packs import store
from tddl_nb.kernels.rows import next_four
from tddl_nb.kernels.sums import add_pairs, as_pack, no_sums

FULL_SCALE = 2**15 - 1
Pairs = NDArray[np.int32]  # two neighbouring features in each entry


@kernel
def round_rows(X: Floats, units: Floats, rounded: NDArray[np.int16]) -> None:
    """Write each row as whole multiples of its unit."""
    for n in range(len(X)):
        scale = 1.0 / units[n] if units[n] > 0.0 else 0.0
        rounded[n, -1] = 0  # the partner of an odd last feature
        for t in range(X.shape[1]):
            rounded[n, t] = np.int32(np.rint(X[n, t] * scale))


@kernel
def multiply_rounded(rows: Pairs, factors: Floats, panels: Pairs, out: Floats) -> None:
    """Write each row's dot products with all atoms, times its factor. Four rows go together."""
    n = len(rows)
    for h in range(0, n, 4):
        w, x, y, z = next_four(rows, h, n)
        targets, scales = next_four(out, h, n), next_four(factors, h, n)
        for group in range(len(panels)):
            panel, p, q, r, s = panels[group], no_sums(), no_sums(), no_sums(), no_sums()
            for t in range(len(w)):
                p, q = add_pairs(p, w[t], panel, t * BROAD), add_pairs(q, x[t], panel, t * BROAD)
                r, s = add_pairs(r, y[t], panel, t * BROAD), add_pairs(s, z[t], panel, t * BROAD)
            store(targets[0], group * BROAD, scales[0] * as_pack(p))
            store(targets[1], group * BROAD, scales[1] * as_pack(q))
            store(targets[2], group * BROAD, scales[2] * as_pack(r))
            store(targets[3], group * BROAD, scales[3] * as_pack(s))
