"""The atom update of online dictionary learning (Mairal, Bach, Ponce and Sapiro 2009).

Atoms are moved in order, a panel at a time. Most of the work is a matrix product, and most of that
does not involve the panel before. So threads take panels in turn, and seldom wait for each other.
"""

from typing import NamedTuple

from tddl_nb.kernels.jit import Floats, Indices, kernel
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.rows import subtract_rows
from tddl_nb.kernels.sgd import project
from tddl_nb.kernels.tiles import add_product, cut_strips
from tddl_nb.kernels.vectors import add_multiple
from tddl_nb.kernels.waiting import post, watch

STRIDE = 1.5  # times the step to an atom's best place; any number below 2 still goes downhill


class Sweep(NamedTuple):
    """One pass over the atoms, which the threads share."""

    D: Floats
    A: Floats
    B: Floats
    strips: Floats  # D again, cut for the matrix product
    board: Indices  # (1,) how many atoms have been moved
    positive: bool


@kernel
def start_panel(sweep: Sweep, first: int, last: int, slopes: Floats) -> None:
    """Write a panel's rows of ``A D - B``, but for the terms of the atoms before it."""
    for j in plain_range(first, last):
        for t in range(sweep.B.shape[1]):
            slopes[j - first, t] = -sweep.B[j, t]
    add_product(sweep.A[first:last], sweep.strips, first, len(sweep.D), slopes)


@kernel
def finish_panel(
    sweep: Sweep, first: int, last: int, slopes: Floats, included: int, damping: float
) -> int:
    """Add the terms of the earlier atoms as they are moved, and then move the panel.

    Return ``last`` or, if the wait grows long, how many atoms are ``included`` so far.
    """
    while included < first:
        moved = watch(sweep.board, 0, included + 1)
        if moved == included:
            return included
        add_product(sweep.A[first:last], sweep.strips, included, moved, slopes)
        included = moved
    update_atoms(sweep.D, sweep.A, first, slopes[: last - first], damping, sweep.positive)
    cut_strips(sweep.D, first, last, sweep.strips)
    post(sweep.board, 0, last)
    return last


@kernel
def update_atoms(
    D: Floats, A: Floats, first: int, slopes: Floats, damping: float, positive: bool
) -> None:
    """Move each atom in turn towards its best place, with the others fixed.

    This handles the atoms from ``first`` on for which ``slopes`` holds the rows of ``A D - B``.
    Once an atom has moved, its row holds its old place minus the new, to correct the later slopes.
    """
    for i in range(len(slopes)):
        j = first + i
        atom, slope = D[j], slopes[i][: D.shape[1]]
        subtract_rows(slopes, A[j, first:], i, slope)
        step = STRIDE / (A[j, j] + damping) if A[j, j] > 0.0 else 0.0
        for t in range(len(atom)):
            atom[t], slope[t] = atom[t] - step * slope[t], atom[t]
        project(atom, positive)
        add_multiple(slope, -1.0, atom, len(atom))


@kernel
def average(D: Floats, mean: Floats, age: Indices, n_steps: int, first: int, last: int) -> None:
    """Count some atoms ``n_steps`` times in their means, where step ``t`` has weight ``t^2``."""
    for j in plain_range(first, last):
        age[j] += n_steps
        share = 1.0 - (1.0 - n_steps / age[j]) ** 3
        for t in range(D.shape[1]):
            mean[j, t] += share * (D[j, t] - mean[j, t])
