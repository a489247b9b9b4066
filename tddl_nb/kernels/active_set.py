"""The state that both solvers work on: the active atoms, their coefficients and their factor.

All of a solver's state lives here, so a kernel can stop after any step and go on later. That is
how paths and traces are recorded, how the arrays grow, and how Ctrl-C gets its turn.
"""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tddl_nb.kernels import cholesky
from tddl_nb.kernels.jit import Floats, Indices, kernel
from tddl_nb.kernels.lines import LINE, line, line_without, zero_line
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import any_greater, store, where_greater
from tddl_nb.kernels.rows import mix_rows
from tddl_nb.kernels.vectors import dot, natural

#: An atom enters if it breaks its optimality condition by more than this times ||d|| ||x||.
#: That is a tenth of what an exact code is allowed; the rest is left for rounding.
ENTRY_TOLERANCE = 1e-10
#: The same for the rounded problem, whose code is only a start for polishing.
ROUGH_TOLERANCE = 3e-6
#: Two events this close, relative to the current lambda or coefficient, happen together.
TIE_TOLERANCE = 1e-12
#: An atom is nearly dependent if less than this share of it lies outside the others' span.
DELICATE = 1e-3


class Method(IntEnum):
    FEATURE_SIGN = 0
    LASSO = 1
    LAR = 2
    STAGEWISE = 3


class Status(IntEnum):
    """A long kernel returns the plain ``value``: making a member would run Python code, in which
    a pending Ctrl-C turns into a ``SystemError``."""

    RUNNING = 0  # call again
    DONE = 1
    DOUBTFUL = 2  # finished, but the Gram matrix alone cannot certify the result
    ACTIVE_SET_FULL = 3  # call again with a larger active set
    OUTPUT_FULL = 4  # call again with more room for the results
    TOO_ROUGH = 5  # go on without rounding


class Task(NamedTuple):
    """What stays the same from signal to signal."""

    dictionary: Floats  # (p, m), atoms in rows
    norms: Floats  # (p,), with the smallest positive norm standing in for zero
    lambda1: float
    lambda2: float
    positive: bool
    sum_to_one: bool
    method: int
    lazy: bool  # whether to work from the dictionary itself, with no Gram matrix
    step_limit: int
    unit: float = 0.0  # what 1 stands for in the rounded atoms; 0 if they are not rounded


SCALARS = np.dtype(
    [
        ("k", np.intp),  # number of active atoms
        ("n_solved", np.intp),  # the number of atoms for which H^-1 signs is known
        ("n_listed", np.intp),  # leading Gram rows in `listed` that still hold
        ("n_steps", np.intp),
        ("signal", np.intp),  # which signal of the block is being coded
        ("phase", np.intp),
        ("n_rounds", np.intp),  # of polishing
        ("n_measured", np.intp),  # true correlations that polishing has computed in this block
        ("weighed", np.intp),  # whether `weights` fits the atoms, which may change between blocks
        ("settled", np.intp),  # whether the active coefficients are optimal for their signs
        ("delicate", np.intp),  # whether a nearly dependent atom has entered
        ("level", np.float64),  # the size of the correlation that the active atoms share
        ("scale", np.float64),  # ||x||
        ("leniency", np.float64),  # multiplies the entry tolerance on a path that is stuck
        ("slack", np.float64),  # bounds the error of `correlations` while polishing
        ("squared_error", np.float64),  # ||x - D a||^2 while polishing
        ("bar", np.float64),  # the violation that a shortlisted atom must still have
        ("pending", np.float64),  # a LARS step that `correlations` does not show yet
        ("length", np.float64),  # of the last feature-sign step; 1 is the whole way
        ("slope", np.float64),  # the sum of `equiangular`
        ("lift", np.float64),  # added to all of H under sum-to-one, to keep it invertible
    ]
)


class ActiveSet(NamedTuple):
    """One thread's workspace."""

    now: Any  # a record of SCALARS
    # One entry an active atom, in the order of entry, padded to whole lines and one more:
    atoms: Indices
    signs: Floats
    values: Floats  # zero beyond the active atoms
    gaps: Floats  # correlation minus level times sign; zero at the optimum
    direction: Floats  # zero beyond the active atoms, to the end of the line
    equiangular: Floats  # H^-1 signs under sum-to-one, which is extended rather than redone
    column: Floats  # of H, for the atom that enters
    spare: Floats
    factor: Floats
    # One entry an atom of the dictionary, padded to whole packs:
    gram: Floats  # D D^T + lambda2 I; for a lazy task, one row to work in
    rounded_gram: NDArray[np.int32]  # the same of a rounded task, in units squared
    correlations: Floats  # with the residual
    product: NDArray[np.float32]  # the rounded Gram matrix times the coefficients
    slopes: Floats  # how fast the correlations fall along the LARS direction
    weights: Floats  # 1 / norm, but 0 for active atoms, which therefore cannot enter twice
    frozen: Floats  # what atoms kept when they left a stagewise path
    basis: Floats  # a row for each atom of the opening; empty if the task has none
    # One entry a lane:
    best: Floats  # what the last pass over the atoms found in each
    shortlist: Indices
    listed: Floats  # the shortlist's columns of the arrays above
    # One entry a feature, for a lazy or rounded task:
    mixture: Floats  # D a
    residual: Floats  # x - D a


@kernel
def gram_entry(task: Task, active: ActiveSet, i: int, j: int) -> float:
    """Return the entry of ``D D^T + lambda2 I`` for atoms ``i`` and ``j``."""
    if task.lazy:
        D = task.dictionary
        return dot(D[i], D[j], D.shape[1]) + task.lambda2 * (i == j)
    if task.unit:
        return task.unit**2 * active.rounded_gram[natural(j), natural(i)]
    return active.gram[natural(i), natural(j)]


@kernel
def entry_tolerance(task: Task, active: ActiveSet) -> float:
    """Return the violation, divided by the atom's norm, below which no atom enters."""
    now = active.now
    return (ROUGH_TOLERANCE if task.unit else ENTRY_TOLERANCE) * now.scale * now.leniency


@kernel
def activate(task: Task, active: ActiveSet, atom: int, sign: float) -> None:
    """Add ``atom`` with a coefficient of zero."""
    k = natural(active.now.k)
    active.atoms[k], active.signs[k] = atom, sign
    active.values[k] = active.gaps[k] = active.direction[k] = active.weights[atom] = 0.0
    for i in plain_range(k + 1):
        active.column[i] = gram_entry(task, active, active.atoms[i], atom) + active.now.lift
    cholesky.append(active.factor, active.column, k)
    active.now.k, diagonal = k + 1, active.column[k]
    if diagonal * (DELICATE * active.factor[k, k]) ** 2 > 1.0:
        active.now.delicate = True
        active_gram_times(task, active, active.factor[k], active.column)
        cholesky.refine(active.factor, active.column, k, diagonal, active.spare)


@kernel
def active_gram_times(task: Task, active: ActiveSet, a: Floats, out: Floats) -> None:
    """Do ``out[:k] = H @ a[:k]``."""
    k, D, lifted = active.now.k, task.dictionary, 0.0
    for i in plain_range(k):
        lifted += active.now.lift * a[i]
    if task.lazy:
        mix_rows(D, active.atoms, a, k, active.mixture)
    for i in plain_range(k):
        atom, total = active.atoms[i], lifted
        if task.lazy:
            total += dot(D[atom], active.mixture, D.shape[1]) + task.lambda2 * a[i]
        else:
            for j in plain_range(k):
                total += gram_entry(task, active, atom, active.atoms[j]) * a[j]
        out[i] = total


@kernel
def deactivate(task: Task, active: ActiveSet, position: int) -> None:
    """Remove the active atom at ``position``."""
    k, atom = active.now.k, active.atoms[position]
    cholesky.delete(active.factor, position, k, active.spare)
    for i in plain_range(position, k - 1):
        active.atoms[i] = active.atoms[i + 1]
    for array in (active.signs, active.values, active.gaps, active.direction):
        for t in plain_range(position & -LINE, k, LINE):
            store(array, t, line_without(array, t, position))
    active.weights[atom] = 1.0 / task.norms[atom]
    active.now.k, active.now.n_solved = k - 1, 0
    active.now.n_listed = min(active.now.n_listed, position)


@kernel
def clear(task: Task, active: ActiveSet, scale: float) -> None:
    """Empty the set, for a new signal of norm ``scale``."""
    now = active.now
    if not now.weighed:
        for j in range(len(task.norms)):
            active.weights[j] = 1.0 / task.norms[j]
        now.weighed, now.n_measured = True, 0
    for i in plain_range(now.k):
        active.weights[active.atoms[i]] = 1.0 / task.norms[active.atoms[i]]
    for t in plain_range(0, now.k, LINE):
        store(active.values, t, zero_line())
    now.k = now.n_solved = now.n_steps = now.n_rounds = now.delicate = 0
    now.level, now.scale, now.lift, now.leniency = task.lambda1, scale, 0.0, 1.0


@kernel
def move(active: ActiveSet, length: float) -> None:
    """Move the coefficients along the direction. One that reaches zero becomes exactly zero."""
    for t in plain_range(0, active.now.k, LINE):
        old = line(active.values, t)
        new = old + length * line(active.direction, t)
        store(active.values, t, where_greater(abs(new), TIE_TOLERANCE * abs(old), new, 0.0))


@kernel
def reaches_zero(active: ActiveSet, length: float) -> bool:
    """Return whether such a move may take a coefficient to zero, or beyond."""
    found = False
    for t in plain_range(0, active.now.k, LINE):
        fall = -length * line(active.signs, t) * line(active.direction, t)
        found |= any_greater(fall, (1.0 - 2 * TIE_TOLERANCE) * abs(line(active.values, t)))
    return found
