"""The correlations of signals with a small dictionary.

With so few atoms, fetching a signal from memory takes a good part of the time. BLAS waits for
that; this kernel asks for the next signals while it multiplies the present ones.
"""

from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.lines import LINE, line, prefetch, zero_line
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import store
from tddl_nb.kernels.vectors import dot

TOGETHER = 6  # signals, whose sums fill the vector registers of common processors


@kernel
def correlate(X: Floats, panels: Floats, C: Floats, energies: Floats) -> None:
    """Write ``X @ D.T`` and the squared norms of ``X``. A row of ``panels`` has a line of atoms."""
    (n, length), pace = X.shape, (TOGETHER + len(panels) - 1) // len(panels)
    for first in plain_range(0, n, TOGETHER):
        f, g, h = first, min(first + 1, n - 1), min(first + 2, n - 1)
        i, j, k = min(first + 3, n - 1), min(first + 4, n - 1), min(first + 5, n - 1)
        for index in plain_range(len(panels)):
            p = q = r = s = u = v = zero_line()
            for t in plain_range(length):
                atoms = line(panels[index], t * LINE)
                p, q, r = p + X[f, t] * atoms, q + X[g, t] * atoms, r + X[h, t] * atoms
                s, u, v = s + X[i, t] * atoms, u + X[j, t] * atoms, v + X[k, t] * atoms
                prefetch(X, (first + TOGETHER) * length + (index * length + t) * pace)
            for row, sums in ((f, p), (g, q), (h, r), (i, s), (j, u), (k, v)):
                store(C[row], index * LINE, sums)
        for row in plain_range(first, k + 1):
            energies[row] = dot(X[row], X[row], length)
