"""Coding a block of signals, one after the other, in one workspace."""

import math
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tddl_nb.kernels.active_set import ActiveSet, Status, Task, clear
from tddl_nb.kernels.feature_sign import feature_sign_step, start_feature_sign, take_over
from tddl_nb.kernels.jit import Floats, Indices, kernel
from tddl_nb.kernels.lars import lars_step, start_lars
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.opening import play_opening
from tddl_nb.kernels.polish import polish
from tddl_nb.kernels.scan import squared_error

NEW, FOLLOWING_PATH, SEARCHING, POLISHING, CERTIFIED, UNCERTIFIED = range(6)  # a signal's phases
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


def _encoder(with_lars: bool, rounded: bool) -> Any:
    """Return the kernel for one route. Only the branches that it takes are compiled."""

    def encode(
        task: Task, active: ActiveSet, C: Floats, energies: Floats, given: Floats, out: Codes
    ) -> int:
        """Code the signals with correlations ``C`` and squared norms ``energies``.

        LARS follows a path down to ``lambda1``, and feature-sign search then certifies the code.
        A rounded route is ``given`` the true signals, for polishing; another, codes to start from.
        """
        now, work = active.now, 0
        if not rounded:
            task = Task(*task[:-1], 0.0)  # which tells the compiler
        while now.signal < len(C) and work < WORK_BETWEEN_PAUSES:
            c, energy = C[now.signal], energies[now.signal]
            if now.phase == NEW:
                clear(task, active, math.sqrt(energy))
                if with_lars:
                    start_lars(task, active, c)
                elif rounded:
                    now.settled, now.bar = True, math.inf
                elif start_feature_sign(task, active, c, given[now.signal]) != Status.RUNNING:
                    return Status.ACTIVE_SET_FULL.value
                if not with_lars and now.k == 0 and len(active.basis):
                    play_opening(task, active, c)
                now.phase = FOLLOWING_PATH if with_lars else SEARCHING
                work += now.k * step_cost(task, active)

            while with_lars and now.phase == FOLLOWING_PATH and work < WORK_BETWEEN_PAUSES:
                status = lars_step(task, active, c)
                if status == Status.ACTIVE_SET_FULL:
                    return status.value
                now.n_steps, work = now.n_steps + 1, work + step_cost(task, active)
                if status == Status.DONE or now.n_steps > task.step_limit:
                    take_over(task, active)
                    now.phase, now.n_steps = SEARCHING, 0

            while now.phase < CERTIFIED and work < WORK_BETWEEN_PAUSES:
                if rounded and now.phase == POLISHING and now.settled:
                    status = polish(task, active, given[now.signal])
                else:
                    status = feature_sign_step(task, active, c)
                if status == Status.ACTIVE_SET_FULL:
                    return status.value
                now.n_steps, work = now.n_steps + 1, work + step_cost(task, active)
                if status == Status.DONE:
                    now.phase = POLISHING if rounded and now.phase == SEARCHING else CERTIFIED
                elif status != Status.RUNNING or now.n_steps > task.step_limit:
                    if rounded:
                        return Status.TOO_ROUGH.value
                    now.phase = UNCERTIFIED

            if now.phase >= CERTIFIED:
                error = now.squared_error if rounded else squared_error(task, active, c, energy)
                if not write_code(active, error, out):
                    return Status.OUTPUT_FULL.value
        if now.signal < len(C):
            return Status.RUNNING.value
        now.signal, now.weighed = 0, False  # for the next block
        return Status.DONE.value

    encode.__qualname__ = f"encode-{with_lars}-{rounded}"  # a cache file for each
    return kernel(encode)


#: By whether the route follows LARS's path, and whether it is rounded.
ENCODERS = {route: _encoder(*route) for route in product((False, True), repeat=2)}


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
        for i in plain_range(k):
            for j in plain_range(i + 1):
                out.factors[at + j] = active.factor[i, j]
            at += i + 1
        out.factor_starts[n + 1] = at
    for i in plain_range(k):
        out.atoms[start + i], out.values[start + i] = active.atoms[i], active.values[i]
    out.starts[n + 1], out.squared_errors[n] = start + k, max(error, 0.0)
    out.doubtful[n] = active.now.phase == UNCERTIFIED
    active.now.signal, active.now.phase = n + 1, NEW
    return True


@kernel
def scatter(starts: Indices, atoms: Indices, values: Floats, dense: Floats) -> None:
    """Write compressed sparse rows into a matrix of zeros."""
    for n in plain_range(len(dense)):
        for at in plain_range(starts[n], starts[n + 1]):
            dense[n, atoms[at]] = values[at]
