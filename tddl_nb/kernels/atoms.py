"""The atom update of online dictionary learning (Mairal, Bach, Ponce and Sapiro 2009)."""

from tddl_nb.kernels.block import Codes
from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.rows import subtract_rows
from tddl_nb.kernels.sgd import project
from tddl_nb.kernels.vectors import add_multiple, natural


@kernel
def add_statistics(
    codes: Codes, X: Floats, weight: float, A: Floats, B: Floats, first: int
) -> None:
    """Add ``weight * a a^T`` to ``A`` and ``weight * a x^T`` to ``B``, for each signal.

    ``A`` and ``B`` may be only some of the rows, those of the atoms from ``first`` on.
    """
    for n in plain_range(len(X)):
        atoms = codes.atoms[codes.starts[n] : codes.starts[n + 1]]
        alpha = codes.values[codes.starts[n] : codes.starts[n + 1]]
        for i in plain_range(len(atoms)):
            row, share = atoms[i] - first, weight * alpha[i]
            if 0 <= row < len(A):
                for j in plain_range(len(atoms)):
                    A[row, natural(atoms[j])] += share * alpha[j]
                add_multiple(B[row], share, X[n], X.shape[1])


@kernel
def update_atoms(
    D: Floats, A: Floats, pulls: Floats, first: int, damping: float, positive: bool
) -> None:
    """Move each atom in turn towards its best place, with the others fixed.

    This handles the atoms from ``first`` on for which ``pulls`` holds the rows of ``B - A D``.
    One matrix product gives those; what the earlier atoms then move is subtracted here.
    """
    length = D.shape[1]
    for i in range(len(pulls)):
        j = first + i
        atom, pull = D[j], pulls[i]
        subtract_rows(pulls, A[j, first:], i, pull)
        step = 1.0 / (A[j, j] + damping) if A[j, j] > 0.0 else 0.0
        for t in range(length):
            atom[t], pull[t] = atom[t] + step * pull[t], atom[t]
        project(atom, positive)
        for t in range(length):  # from now on, this row holds the atom's move
            pull[t] = atom[t] - pull[t]


@kernel
def blend(mean: Floats, shares: Floats, D: Floats) -> None:
    """Move each row of ``mean`` its share of the way to ``D``."""
    for j in range(len(D)):
        for t in range(D.shape[1]):
            mean[j, t] += shares[j] * (D[j, t] - mean[j, t])
