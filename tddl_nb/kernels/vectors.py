"""The vector operations that the other kernels are made of."""

from typing import Any

from tddl_nb.kernels.jit import Floats, kernel, reordered_kernel
from tddl_nb.kernels.loops import plain_range


@kernel
def natural(i: int) -> int:
    """Return ``i``, which is not negative. Knowing that, an index needs no test for wrap-around."""
    return i & (2**62 - 1)


@reordered_kernel
def dot(a: Floats, b: Floats, n: int) -> float:
    """Return ``a[:n] @ b[:n]``."""
    total = 0.0
    for i in range(n):
        total += a[i] * b[i]
    return total


@kernel
def add_multiple(a: Floats, factor: float, b: Floats, n: int) -> None:
    """Do ``a[:n] += factor * b[:n]``."""
    for i in range(n):
        a[i] += factor * b[i]


@kernel
def lay_out(atoms: Any, panels: Any) -> None:
    """Give each group of atoms a row of ``panels``: their first entries, their second, ..."""
    width = panels.shape[1] // atoms.shape[1]
    for j in plain_range(len(atoms)):
        atom, panel, lane = atoms[j], panels[j // width], j % width
        for t in plain_range(len(atom)):
            panel[natural(t * width + lane)] = atom[t]


@kernel
def mirror_rows(A: Any, start: int, stop: int, ridge: float) -> None:
    """Copy some rows of the lower triangle to the upper, and add ``ridge`` to their diagonal."""
    for j in plain_range(stop):
        for i in plain_range(max(start, j + 1), stop):
            A[j, i] = A[i, j]
    for i in plain_range(start, stop):
        A[i, i] += ridge


@kernel
def sum_squares(A: Floats, by_column: bool, out: Floats, bound: float) -> bool:
    """Add the squares of each row or column to ``out``; tell if all lie in [1 / bound, bound]."""
    for i in range(len(A)):
        if by_column:
            for j in range(len(out)):
                out[j] += A[i, j] * A[i, j]
        else:
            out[i] += dot(A[i], A[i], A.shape[1])
    return all_within(out, bound)


@kernel
def all_within(a: Floats, bound: float) -> bool:
    """Return whether all of ``a`` lies in [1 / bound, bound]."""
    within = True
    for j in range(len(a)):
        within &= 1.0 / bound <= a[j] <= bound
    return within
