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
def subtract_rows(out: Floats, a: Floats, M: Floats, k: int) -> None:
    """Do ``out -= a[:k] @ M[:k]``, four rows at a time."""
    for i in plain_range(k % 4):
        add_multiple(out, -a[i], M[i], len(out))
    for i in plain_range(k % 4, k, 4):
        p, q, r, s, w, x, y, z = (
            M[i],
            M[i + 1],
            M[i + 2],
            M[i + 3],
            a[i],
            a[i + 1],
            a[i + 2],
            a[i + 3],
        )
        for t in range(len(out)):
            out[t] = out[t] - w * p[t] - x * q[t] - y * r[t] - z * s[t]


@reordered_kernel
def multiply(A: Floats, x: Floats, out: Floats) -> None:
    """Do ``out[:len(A)] = A @ x``, four rows at a time so that their sums overlap."""
    whole = len(A) - len(A) % 4
    for i in range(0, whole, 4):
        p, q, r, s = A[i], A[i + 1], A[i + 2], A[i + 3]
        px = qx = rx = sx = 0.0
        for t in range(len(x)):
            px, qx, rx, sx = px + p[t] * x[t], qx + q[t] * x[t], rx + r[t] * x[t], sx + s[t] * x[t]
        out[i], out[i + 1], out[i + 2], out[i + 3] = px, qx, rx, sx
    for i in range(whole, len(A)):
        out[i] = dot(A[i], x, len(x))


@kernel
def lay_out(atoms: Any, panels: Any) -> None:
    """Give each group of atoms a row of ``panels``: their first entries, their second, ..."""
    width = panels.shape[1] // atoms.shape[1]
    for j in plain_range(len(atoms)):
        atom, panel, lane = atoms[j], panels[j // width], j % width
        for t in plain_range(len(atom)):
            panel[natural(t * width + lane)] = atom[t]


@kernel
def mirror_rows(A: Any, start: int, stop: int) -> None:
    """Do ``A[:start, start:stop] = A[start:stop, :start].T``."""
    for j in range(start):
        for i in range(natural(start), stop):
            A[j, i] = A[i, j]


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
