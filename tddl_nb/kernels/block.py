"""Coding a block of signals, one after the other, in one workspace."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tddl_nb.kernels.active_set import ActiveSet, Status, Task, clear
from tddl_nb.kernels.feature_sign import feature_sign_step, start_feature_sign, take_over
from tddl_nb.kernels.jit import Floats, Indices, kernel, kernel_part
from tddl_nb.kernels.lars import lars_step, start_lars
from tddl_nb.kernels.polish import polish
from tddl_nb.kernels.scan import squared_error

#: The phases of one signal. The first signal of a block has one more.
FIRST, NEW, FOLLOWING_PATH, SEARCHING, POLISHING, CERTIFIED, UNCERTIFIED = range(7)
WORK_BETWEEN_PAUSES = 2e8  # multiplications; a fraction of a second, so that Ctrl-C is heard


class Codes(NamedTuple):
    """A block's codes as compressed sparse rows, with atoms in the order of their factor."""

    starts: Indices  # (n + 1,)
    atoms: Indices
    values: Floats
    squared_errors: Floats  # (n,) ||x - D a||^2
    doubtful: NDArray[np.bool_]  # (n,)
    factors: Floats  # the lower triangles, row after row; kept only if `factor_starts` has room
    factor_starts: Indices  # (n + 1,) or (0,)


@kernel
def encode_with_feature_sign(
    task: Task, active: ActiveSet, C: Floats, energies: Floats, init: Floats, out: Codes
) -> int:
    """Code the signals with correlations ``C`` and squared norms ``energies``."""
    task, now, work = unrounded(task), active.now, 0
    begin(task, active)
    while now.signal < len(C) and work < WORK_BETWEEN_PAUSES:
        c = C[now.signal]
        if now.phase == NEW:
            clear(task, active, math.sqrt(energies[now.signal]))
            if start_feature_sign(task, active, c, init[now.signal]) != Status.RUNNING:
                return Status.ACTIVE_SET_FULL.value
            now.phase, work = SEARCHING, work + now.k * step_cost(task, active)
        status, work = search(task, active, c, energies[now.signal], out, work)
        if status != Status.RUNNING:
            return status.value
    return (Status.DONE if now.signal == len(C) else Status.RUNNING).value


@kernel
def encode_with_lars(
    task: Task, active: ActiveSet, C: Floats, energies: Floats, init: Floats, out: Codes
) -> int:
    """Follow each signal's path down to ``lambda1``; feature-sign's test then certifies it."""
    task, now, work = unrounded(task), active.now, 0
    begin(task, active)
    while now.signal < len(C) and work < WORK_BETWEEN_PAUSES:
        c = C[now.signal]
        if now.phase == NEW:
            clear(task, active, math.sqrt(energies[now.signal]))
            start_lars(task, active, c)
            now.phase = FOLLOWING_PATH
        while now.phase == FOLLOWING_PATH and work < WORK_BETWEEN_PAUSES:
            status = lars_step(task, active, c)
            if status == Status.ACTIVE_SET_FULL:
                return status.value
            now.n_steps, work = now.n_steps + 1, work + step_cost(task, active)
            if status == Status.DONE or now.n_steps > task.step_limit:
                take_over(task, active)
                now.phase, now.n_steps = SEARCHING, 0
        status, work = search(task, active, c, energies[now.signal], out, work)
        if status != Status.RUNNING:
            return status.value
    return (Status.DONE if now.signal == len(C) else Status.RUNNING).value


@kernel
def encode_rounded(
    task: Task, active: ActiveSet, C: Floats, energies: Floats, X: Floats, out: Codes
) -> int:
    """Search for each code of the rounded problem, and polish it with the true signal."""
    now, work = active.now, 0
    begin(task, active)
    while now.signal < len(C) and work < WORK_BETWEEN_PAUSES:
        c = C[now.signal]
        if now.phase == NEW:
            clear(task, active, math.sqrt(energies[now.signal]))
            now.phase, now.settled, now.bar = SEARCHING, True, math.inf
        while now.phase < CERTIFIED and work < WORK_BETWEEN_PAUSES:
            if now.phase == POLISHING and now.settled:
                status = polish(task, active, X[now.signal])
            else:
                status = feature_sign_step(task, active, c)
            now.n_steps, work = now.n_steps + 1, work + step_cost(task, active)
            if status == Status.ACTIVE_SET_FULL:
                return status.value
            if status == Status.DONE:
                now.phase = POLISHING if now.phase == SEARCHING else CERTIFIED
            elif status != Status.RUNNING or now.n_steps > task.step_limit:
                return Status.TOO_ROUGH.value
        if now.phase == CERTIFIED and not write_code(active, now.squared_error, out):
            return Status.OUTPUT_FULL.value
    return (Status.DONE if now.signal == len(C) else Status.RUNNING).value


@kernel
def unrounded(task: Task) -> Task:
    """Return a task that is not rounded in a form that tells the compiler so."""
    return Task(*task[:-1], 0.0)


@kernel
def begin(task: Task, active: ActiveSet) -> None:
    """Start afresh on a new block, before which the atoms may have changed."""
    if active.now.phase == FIRST:
        for j in range(len(task.norms)):
            active.weights[j] = 1.0 / task.norms[j]
        active.now.phase, active.now.k, active.now.n_measured = NEW, 0, 0


@kernel_part
def search(
    task: Task, active: ActiveSet, c: Floats, energy: float, out: Codes, work: int
) -> tuple[Status, int]:
    """Take feature-sign steps until the code is optimal, then write it and turn to the next."""
    now = active.now
    while now.phase == SEARCHING and work < WORK_BETWEEN_PAUSES:
        status = feature_sign_step(task, active, c)
        if status == Status.ACTIVE_SET_FULL:
            return status, work
        now.n_steps, work = now.n_steps + 1, work + step_cost(task, active)
        if status != Status.RUNNING or now.n_steps > task.step_limit:
            now.phase = CERTIFIED if status == Status.DONE else UNCERTIFIED
    if now.phase >= CERTIFIED:
        error = squared_error(task, active, c, energy)
        if not write_code(active, error, out):
            return Status.OUTPUT_FULL, work
    return Status.RUNNING, work


@kernel
def step_cost(task: Task, active: ActiveSet) -> int:
    """Return about how many multiplications one step takes."""
    n_atoms, length = task.dictionary.shape
    return (active.now.k + 1) * (n_atoms + active.now.k) + task.lazy * n_atoms * length


@kernel
def write_code(active: ActiveSet, error: float, out: Codes) -> bool:
    """Append the finished code to ``out`` and turn to the next; return whether there was room."""
    n, k = active.now.signal, active.now.k
    start = out.starts[n]
    if start + k > len(out.atoms):
        return False
    if len(out.factor_starts):
        at = out.factor_starts[n]
        if at + k * (k + 1) // 2 > len(out.factors):
            return False
        for i in range(k):
            for j in range(i + 1):
                out.factors[at + j] = active.factor[i, j]
            at += i + 1
        out.factor_starts[n + 1] = at
    for i in range(k):
        out.atoms[start + i], out.values[start + i] = active.atoms[i], active.values[i]
    out.starts[n + 1], out.squared_errors[n] = start + k, max(error, 0.0)
    out.doubtful[n] = active.now.phase == UNCERTIFIED
    active.now.signal, active.now.phase = n + 1, NEW
    return True


@kernel
def scatter(starts: Indices, atoms: Indices, values: Floats, dense: Floats) -> None:
    """Write compressed sparse rows into a matrix of zeros."""
    for n in range(len(dense)):
        for at in range(starts[n], starts[n + 1]):
            dense[n, atoms[at]] = values[at]
