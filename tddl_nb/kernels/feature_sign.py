"""Feature-sign search (Lee, Battle, Raina and Ng 2007), signed, non-negative or on the simplex.

Throughout, ``c`` holds the correlations of the signal with all atoms.
"""

import math

from tddl_nb.kernels.active_set import (
    ENTRY_TOLERANCE,
    ROUGH_TOLERANCE,
    ActiveSet,
    Status,
    Task,
    activate,
    deactivate,
    move,
)
from tddl_nb.kernels.cholesky import back_solve, forward_solve
from tddl_nb.kernels.jit import Floats, kernel, kernel_part
from tddl_nb.kernels.scan import ROUNDING, TRUSTED_GROWTH, gap, scan_active, scan_inactive
from tddl_nb.kernels.shortlist import make_shortlist, next_on_shortlist
from tddl_nb.kernels.vectors import add_multiple, dot

#: A warm start leaves out an atom whose distance from the span of the others is below this share.
INDEPENDENCE = 1e-6
#: Sum-to-one gives even a zero signal a code, so a signal counts as this share of an atom or more.
LEAST_SCALE = 1e-4


@kernel_part
def feature_sign_step(task: Task, active: ActiveSet, c: Floats) -> Status:
    """Take one step: guess the signs, solve for that guess, and search the line towards it."""
    now = active.now
    if now.settled:
        status = guess_signs(task, active, c)
        if status != Status.RUNNING:
            return status
    newton_direction(task, active)
    now.length = length = line_search(task, active)
    move(active, length)

    now.settled = length == 1.0
    for i in range(now.k - 1, -1, -1):
        active.gaps[i] *= 1.0 - length
        if active.values[i] == 0.0:
            deactivate(task, active, i)
        elif active.values[i] * active.signs[i] < 0.0:  # it crossed zero: mend the guess
            active.gaps[i] += 2.0 * task.lambda1 * active.signs[i]
            active.signs[i] = -active.signs[i]
            now.settled = False
    return Status.RUNNING


@kernel_part
def guess_signs(task: Task, active: ActiveSet, c: Floats) -> Status:
    """Activate an atom that breaks its optimality condition, or find that none does."""
    now = active.now
    if now.k == len(active.atoms):
        return Status.ACTIVE_SET_FULL
    atom = next_on_shortlist(task, active)
    if atom < 0:
        outside, atom = scan_inactive(task, active, c)
        inside, mass = scan_active(task, active)
        share = ROUGH_TOLERANCE if task.unit else ENTRY_TOLERANCE
        tolerance = max(share * now.scale, ROUNDING * mass)
        optimal = max(outside, inside) <= tolerance
        if optimal and not drop_negligible(task, active):
            return Status.DONE if mass <= TRUSTED_GROWTH * now.scale else Status.DOUBTFUL
        if optimal or inside > outside / 4:  # rounding has built up in the active coefficients
            unsettle(active)
            return Status.RUNNING
        make_shortlist(active, c, atom, outside, tolerance)
    sign = 1.0 if task.positive else math.copysign(1.0, active.correlations[atom])
    activate(task, active, atom, sign)
    active.gaps[now.k - 1] = gap(active, now.k - 1)
    return Status.RUNNING


@kernel
def newton_direction(task: Task, active: ActiveSet) -> None:
    """Solve ``H direction = gaps``, which leads to the minimiser for the guessed signs."""
    now, k, direction = active.now, active.now.k, active.direction
    for i in range(k):
        direction[i] = active.gaps[i]
    start = 0
    while start < k - 1 and direction[start] == 0.0:  # usually only the newest atom has a gap
        start += 1
    forward_solve(active.factor, direction, start, k)
    if task.sum_to_one:  # shift the level by the multiplier that keeps the sum at one
        ones, excess = active.forward, -1.0
        for i in range(now.n_solved, k):
            ones[i] = 1.0
        forward_solve(active.factor, ones, now.n_solved, k)
        now.n_solved = k
        for i in range(k):
            excess += active.values[i]
        multiplier = (dot(ones, direction, k) + excess) / dot(ones, ones, k)
        add_multiple(direction, -multiplier, ones, k)
        now.level += multiplier
        for i in range(k):
            active.gaps[i] -= multiplier
    back_solve(active.factor, direction, k)


@kernel
def line_search(task: Task, active: ActiveSet) -> float:
    """Return the best step length among 1 and those at which a coefficient reaches zero."""
    best, lowest = 1.0, math.inf
    for i in range(active.now.k):
        if active.signs[i] * (active.values[i] + active.direction[i]) < 0.0:
            length = -active.values[i] / active.direction[i]
            if task.positive:  # no coefficient may cross, so the first zero ends the search
                best = min(best, length)
            else:
                change = objective_change(task, active, length)
                if change < lowest:
                    best, lowest = length, change
    if lowest < math.inf and objective_change(task, active, 1.0) < lowest:
        return 1.0
    return best


@kernel
def objective_change(task: Task, active: ActiveSet, length: float) -> float:
    """Return the guessed quadratic's change, plus the price of every sign that is then wrong."""
    curvature = wrong = 0.0
    for i in range(active.now.k):
        curvature += active.direction[i] * active.gaps[i]
        wrong += max(0.0, -active.signs[i] * (active.values[i] + length * active.direction[i]))
    return curvature * length * (length / 2 - 1.0) + 2.0 * task.lambda1 * wrong


@kernel
def drop_negligible(task: Task, active: ActiveSet) -> bool:
    """Drop coefficients that are only rounding noise; return whether there were any."""
    limit, k = ENTRY_TOLERANCE / 10, active.now.k
    for i in range(k - 1, -1, -1):
        size, norm = abs(active.values[i]), task.norms[active.atoms[i]]
        felt = size * (norm**2 + task.lambda2) > limit * active.now.scale * norm
        if not (felt or (task.sum_to_one and size > limit)):
            deactivate(task, active, i)
    return active.now.k < k


@kernel
def unsettle(active: ActiveSet) -> None:
    """Make the next step close the gaps that the last scan measured."""
    for i in range(active.now.k):
        active.gaps[i] = gap(active, i)
    active.now.settled, active.now.bar = False, math.inf


@kernel
def take_over(task: Task, active: ActiveSet) -> None:
    """Go on from the present coefficients, which are taken to be optimal for their signs."""
    for i in range(active.now.k - 1, -1, -1):
        active.gaps[i] = 0.0
        if not active.values[i] * active.signs[i] > 0.0:
            deactivate(task, active, i)
    active.now.settled, active.now.bar, active.now.level = True, math.inf, task.lambda1


@kernel_part
def start_feature_sign(task: Task, active: ActiveSet, c: Floats, init: Floats) -> Status:
    """Start an empty set from the feasible part of ``init``, which may have length zero."""
    now, D, nearest, total = active.now, task.dictionary, 0, 0.0
    if task.sum_to_one:
        smallest = task.norms[0]
        for j in range(len(D)):
            smallest = min(smallest, task.norms[j])
            if c[j] - task.norms[j] ** 2 / 2 > c[nearest] - task.norms[nearest] ** 2 / 2:
                nearest = j
        now.lift, now.scale = smallest**2, max(now.scale, LEAST_SCALE * smallest)
    for j in range(len(init)):
        feasible = init[j] > 0.0 or (init[j] < 0.0 and not task.positive)
        if feasible and (task.sum_to_one or now.scale * dot(D[j], D[j], D.shape[1]) > 0.0):
            if now.k == len(active.atoms):
                return Status.ACTIVE_SET_FULL
            activate(task, active, j, math.copysign(1.0, init[j]))
            if active.factor[now.k - 1, now.k - 1] < INDEPENDENCE * task.norms[j]:
                deactivate(task, active, now.k - 1)
            else:
                active.values[now.k - 1] = init[j]
                total += init[j]
    if task.sum_to_one:
        if now.k == 0:
            activate(task, active, nearest, 1.0)
            active.values[0] = total = 1.0
        for i in range(now.k):
            active.values[i] /= total
    take_over(task, active)
    if now.k > 0:
        scan_inactive(task, active, c)
        unsettle(active)
    return Status.RUNNING
