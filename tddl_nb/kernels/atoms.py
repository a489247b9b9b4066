"""The atom update of online dictionary learning (Mairal, Bach, Ponce and Sapiro 2009).

Threads share the pulls by features, but the statistics by atoms: two cores that add to halves of
the same rows can be no faster than one.
"""

from tddl_nb.kernels.jit import Floats, Indices, kernel
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.rows import subtract_rows
from tddl_nb.kernels.sgd import project
from tddl_nb.kernels.tiles import cut_strips, multiply_strips
from tddl_nb.kernels.vectors import add_multiple, natural

Sparse = tuple[Indices, Indices, Floats]  # codes: their starts, atoms and values


@kernel
def add_code_products(codes: Sparse, kept: float, weight: float, A: Floats) -> None:
    """Multiply ``A`` by ``kept``, and add ``weight * a a^T`` for each code."""
    starts, atoms, values = codes
    _scale(A, kept)
    for n in plain_range(len(starts) - 1):
        for i in plain_range(starts[n], starts[n + 1]):
            row, share = A[natural(atoms[i])], weight * values[i]
            for j in plain_range(starts[n], starts[n + 1]):
                row[natural(atoms[j])] += share * values[j]


@kernel
def add_signal_products(
    codes: Sparse, X: Floats, kept: float, weight: float, B: Floats, first: int, last: int
) -> None:
    """Do the same with ``a x^T``, in the rows ``B[first:last]``."""
    starts, atoms, values = codes
    _scale(B[first:last], kept)
    for n in plain_range(len(X)):
        for i in plain_range(starts[n], starts[n + 1]):
            if first <= atoms[i] < last:
                add_multiple(B[natural(atoms[i])], weight * values[i], X[n], X.shape[1])


@kernel
def _scale(M: Floats, factor: float) -> None:
    for j in plain_range(len(M)):
        for t in range(M.shape[1]):
            M[j, t] *= factor


@kernel
def find_pulls(
    D: Floats,
    A: Floats,
    B: Floats,
    strips: Floats,
    pulls: Floats,
    first: int,
    start: int,
    stop: int,
) -> None:
    """Write a panel of rows of ``B - A D``, from ``first`` on, in the columns of one thread.

    Panels come in order. The first cuts ``D`` into ``strips``, and each later one renews the
    atoms of the panel before.
    """
    cut_strips(D, max(first - len(pulls), 0), first or len(D), start, stop, strips)
    rows = A[first : first + len(pulls)]
    multiply_strips(rows, strips, start, stop, pulls)
    for i in plain_range(len(rows)):
        for t in range(natural(start), stop):
            pulls[i, t] = B[first + i, t] - pulls[i, t]


@kernel
def update_atoms(
    D: Floats, A: Floats, pulls: Floats, moves: Floats, first: int, damping: float, positive: bool
) -> None:
    """Move each atom in turn towards its best place, with the others fixed.

    This handles the atoms from ``first`` on for which ``pulls`` holds the rows of ``B - A D``.
    One matrix product gives those; what the earlier atoms' ``moves`` change is subtracted here.
    """
    length = D.shape[1]
    for i in range(min(len(pulls), len(D) - first)):
        j = first + i
        atom, move = D[j], moves[i][:length]
        for t in range(length):
            move[t] = pulls[i, t]
        subtract_rows(moves, A[j, first:], i, move)
        step = 1.0 / (A[j, j] + damping) if A[j, j] > 0.0 else 0.0
        for t in range(length):  # the old atom waits in the place of its move
            atom[t], move[t] = atom[t] + step * move[t], atom[t]
        project(atom, positive)
        for t in range(length):
            move[t] = atom[t] - move[t]


@kernel
def blend(mean: Floats, shares: Floats, D: Floats) -> None:
    """Move each row of ``mean`` its share of the way to ``D``."""
    for j in range(len(D)):
        for t in range(D.shape[1]):
            mean[j, t] += shares[j] * (D[j, t] - mean[j, t])
