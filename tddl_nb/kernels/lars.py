"""Least angle regression (Efron, Hastie, Johnstone and Tibshirani 2004) and its variants.

The path is followed downwards in ``level``, the correlation that all active atoms share, as far
as ``task.lambda1``. An event is timed by its *lead*: the way that remains after it, divided by
the way to it. The first event has the largest lead. Unlike a step length, a lead stays accurate
both for tiny steps and for steps that cover nearly all the way.
"""

import math

from tddl_nb.kernels.active_set import (
    TIE_TOLERANCE,
    ActiveSet,
    Method,
    Status,
    Task,
    activate,
    active_gram_times,
    deactivate,
    entry_tolerance,
    gram_entry,
    move,
    reaches_zero,
)
from tddl_nb.kernels.cholesky import solve
from tddl_nb.kernels.gram import gram_times, prepare_product
from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.lines import LINE, line, zero_line
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import (
    WIDTH,
    find,
    full,
    largest,
    load,
    maximum,
    size,
    store,
    where_greater,
)


@kernel
def lars_step(task: Task, active: ActiveSet, c: Floats) -> Status:
    """Follow the equiangular direction to the next knot, where an atom enters or leaves."""
    now = active.now
    if now.k == len(active.atoms):
        return Status.ACTIVE_SET_FULL
    equiangular_direction(task, active, c)
    way = now.level - task.lambda1
    entry, atom = first_entry(task, active, way)
    exit = first_exit(active, way) if task.method == Method.LASSO else 0.0
    lead = max(entry, exit)

    now.pending = way / (1.0 + lead)
    if now.pending > 0.0:
        now.level = min(task.lambda1 + now.pending * lead, now.level)
        blocked = task.method == Method.LASSO and reaches_zero(active, now.pending)
        move(active, now.pending)
        if blocked:
            for i in plain_range(now.k - 1, -1, -1):
                if active.values[i] * active.signs[i] <= 0.0:
                    deactivate(task, active, i)
    if lead == 0.0:
        return Status.DONE
    if entry >= exit:
        heading = active.correlations[atom] - way * active.slopes[atom]
        activate(task, active, atom, math.copysign(1.0, heading))
    return Status.RUNNING


@kernel
def equiangular_direction(task: Task, active: ActiveSet, c: Floats) -> None:
    """Solve ``H direction = signs``, along which all active correlations fall at the same rate.

    A Lasso coefficient that is still zero, and every stagewise coefficient, may only move with
    its sign. If some would not, the one that turns first on the way from the last direction is
    dropped, as in Lawson and Hanson's non-negative least squares. This settles ties.
    """
    now, direction, last = active.now, active.direction, active.gaps
    for t in plain_range(0, now.k, LINE):
        store(last, t, line(direction, t))
    while True:
        solve(active.factor, active.signs, now.n_solved, now.k, direction)
        now.n_solved = now.k
        if now.delicate:
            refine_direction(task, active)

        turn, first = math.inf, -1
        for i in plain_range(now.k):
            at_zero = task.method == Method.LASSO and active.values[i] == 0.0
            bound = at_zero or task.method == Method.STAGEWISE
            if bound and direction[i] * active.signs[i] < 0.0:
                share = last[i] / (last[i] - direction[i])
                if share < turn:
                    turn, first = share, i
        if first < 0:
            return
        for i in plain_range(now.k):
            last[i] += turn * (direction[i] - last[i])
        atom, value = active.atoms[first], active.values[first]
        if value != 0.0:  # a stagewise atom keeps its coefficient
            active.frozen[atom] += value
            for j in plain_range(len(task.norms)):
                c[j] -= value * gram_entry(task, active, atom, j)
        deactivate(task, active, first)


@kernel
def refine_direction(task: Task, active: ActiveSet) -> None:
    """Solve once more for what ``H direction`` misses of the signs, and add that."""
    k, missed = active.now.k, active.column
    active_gram_times(task, active, active.direction, missed)
    for i in plain_range(k):
        missed[i] = active.signs[i] - missed[i]
    solve(active.factor, missed, 0, k, active.spare)
    for i in plain_range(k):
        active.direction[i] += active.spare[i]


@kernel
def first_entry(task: Task, active: ActiveSet, way: float) -> tuple[float, int]:
    """Return the lead and the index of the first inactive atom to catch up with the level.

    Only an atom that would break its optimality condition by the end of the way takes part.
    That rules out atoms in the span of the active ones, and the atom that has just left.
    """
    level, pending, tolerance = active.now.level, active.now.pending, entry_tolerance(task, active)
    best, best_start = full(0.0), full(0.0)  # for each lane
    prepare_product(task, active, active.direction)
    for start in plain_range(0, len(active.slopes), WIDTH):
        r = load(active.correlations, start) - pending * load(active.slopes, start)
        slope = gram_times(task, active, active.direction, start)
        store(active.correlations, start, r)
        store(active.slopes, start, slope)

        at_end = r - way * slope
        overshoot = size(at_end, task.positive) - task.lambda1
        behind = where_greater(at_end, 0.0, level - r, level + r)
        lead = overshoot / where_greater(behind, TIE_TOLERANCE * level, behind, 0.0)
        lead = where_greater(overshoot * load(active.weights, start), tolerance, lead, 0.0)
        best, best_start = maximum(lead, best), where_greater(lead, best, start, best_start)
    store(active.best, 0, best_start)
    lane = find(best, largest(best))
    return largest(best), int(active.best[lane]) + lane


@kernel
def first_exit(active: ActiveSet, way: float) -> float:
    """Return the lead of the first coefficient to reach zero, or 0 if none does."""
    leads = zero_line()
    for t in plain_range(0, active.now.k, LINE):
        values = line(active.values, t)
        lead = -way * line(active.direction, t) / values - 1.0
        leads = maximum(where_greater(abs(values), 0.0, lead, 0.0), leads)
    return largest(leads) if largest(leads) > TIE_TOLERANCE else 0.0


@kernel
def start_lars(task: Task, active: ActiveSet, c: Floats) -> None:
    """Start an empty set at the largest correlation, where the path begins."""
    top = full(task.lambda1)
    for start in plain_range(0, len(c), WIDTH):
        r = load(c, start)
        store(active.correlations, start, r)
        store(active.slopes, start, full(0.0))
        top = maximum(top, size(r, task.positive))
    active.now.level, active.now.pending = largest(top), 0.0
