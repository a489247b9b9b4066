"""Feature-sign search (Lee, Battle, Raina and Ng 2007), signed, non-negative or on the simplex.

Throughout, ``c`` holds the correlations of the signal with all atoms.
"""

import math

from tddl_nb.kernels.active_set import (
    ENTRY_TOLERANCE,
    ActiveSet,
    Status,
    Task,
    activate,
    deactivate,
    entry_tolerance,
    move,
    reaches_zero,
)
from tddl_nb.kernels.cholesky import solve
from tddl_nb.kernels.jit import Floats, kernel, kernel_part
from tddl_nb.kernels.lines import LINE, line, zero_line
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import maximum, store, total
from tddl_nb.kernels.scan import (
    CLEAR_VIOLATION,
    ROUNDING,
    TRUSTED_GROWTH,
    gap,
    scan_active,
    scan_inactive,
)
from tddl_nb.kernels.shortlist import make_shortlist, next_on_shortlist
from tddl_nb.kernels.vectors import dot, natural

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
    blocked = reaches_zero(active, 1.0)
    now.length = length = line_search(task, active) if blocked else 1.0
    move(active, length)
    for t in plain_range(0, now.k, LINE):
        store(active.gaps, t, (1.0 - length) * line(active.gaps, t))
    now.settled = length == 1.0
    if blocked:
        mend_guess(task, active)
    return Status.RUNNING


@kernel
def mend_guess(task: Task, active: ActiveSet) -> None:
    """Drop the atoms whose coefficients are now zero, and turn the signs of those that crossed."""
    for i in plain_range(active.now.k - 1, -1, -1):
        if active.values[i] == 0.0:
            deactivate(task, active, i)
        elif active.values[i] * active.signs[i] < 0.0:
            active.gaps[i] += 2.0 * task.lambda1 * active.signs[i]
            active.signs[i] = -active.signs[i]
            active.now.settled = False


@kernel_part
def guess_signs(task: Task, active: ActiveSet, c: Floats) -> Status:
    """Activate an atom that breaks its optimality condition, or find that none does."""
    now = active.now
    if now.k == len(active.atoms):
        return Status.ACTIVE_SET_FULL
    atom = next_on_shortlist(task, active)
    if atom < 0:
        outside, atom = scan_inactive(task, active, c)
        tolerance = entry_tolerance(task, active)
        if not outside > CLEAR_VIOLATION * now.scale:
            inside, mass = scan_active(task, active)
            tolerance = max(tolerance, ROUNDING * mass)
            optimal = max(outside, inside) <= tolerance
            if optimal and not drop_negligible(task, active):
                return Status.DONE if mass <= TRUSTED_GROWTH * now.scale else Status.DOUBTFUL
            if optimal or inside > outside / 4:  # rounding has built up in the active coefficients
                unsettle(active)
                return Status.RUNNING
        make_shortlist(task, active, c, atom, outside, tolerance)
    sign = 1.0 if task.positive else math.copysign(1.0, active.correlations[atom])
    activate(task, active, atom, sign)
    active.gaps[now.k - 1] = gap(active, now.k - 1)
    return Status.RUNNING


@kernel
def newton_direction(task: Task, active: ActiveSet) -> None:
    """Solve ``H direction = gaps``, which leads to the minimiser for the guessed signs."""
    now, k, direction = active.now, active.now.k, active.direction
    if task.sum_to_one:
        shift_level(active)
    if now.settled and not task.sum_to_one:  # only the newest atom has a gap: one row will do
        last = natural(k - 1)
        row, length = active.factor[last], active.factor[last, last] * active.gaps[last]
        for t in plain_range(0, k, LINE):
            store(direction, t, length * line(row, t))
    else:
        solve(active.factor, active.gaps, 0, k, direction)


@kernel
def shift_level(active: ActiveSet) -> None:
    """Shift the level by the multiplier with which the coefficients will sum to one."""
    now, excess, rise = active.now, -1.0, 0.0
    more = solve(active.factor, active.signs, now.n_solved, now.k, active.equiangular)
    now.slope, now.n_solved = more + now.slope * (now.n_solved > 0), now.k
    for i in plain_range(now.k):
        excess, rise = excess + active.values[i], rise + active.equiangular[i] * active.gaps[i]
    multiplier = (excess + rise) / now.slope
    now.level += multiplier
    for i in plain_range(now.k):
        active.gaps[i] -= multiplier


@kernel
def line_search(task: Task, active: ActiveSet) -> float:
    """Return the best step length among 1 and those at which a coefficient reaches zero."""
    best, lowest = 1.0, math.inf
    for i in plain_range(active.now.k):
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
    curvature = wrong = zero_line()
    for t in plain_range(0, active.now.k, LINE):
        direction = line(active.direction, t)
        curvature = curvature + direction * line(active.gaps, t)
        new = line(active.values, t) + length * direction
        wrong = wrong + maximum(-1.0 * line(active.signs, t) * new, 0.0)
    return total(curvature * (length * (length / 2 - 1.0)) + 2.0 * task.lambda1 * wrong)


@kernel
def drop_negligible(task: Task, active: ActiveSet) -> bool:
    """Drop coefficients that are only rounding noise; return whether there were any."""
    limit, k = ENTRY_TOLERANCE / 10, active.now.k
    for i in plain_range(k - 1, -1, -1):
        size, norm = abs(active.values[i]), task.norms[active.atoms[i]]
        felt = size * (norm**2 + task.lambda2) > limit * active.now.scale * norm
        if not (felt or (task.sum_to_one and size > limit)):
            deactivate(task, active, i)
    return active.now.k < k


@kernel
def unsettle(active: ActiveSet) -> None:
    """Make the next step close the gaps that the last scan measured."""
    for i in plain_range(active.now.k):
        active.gaps[i] = gap(active, i)
    active.now.settled, active.now.bar = False, math.inf


@kernel
def take_over(task: Task, active: ActiveSet) -> None:
    """Go on from the present coefficients, which are taken to be optimal for their signs."""
    for i in plain_range(active.now.k - 1, -1, -1):
        active.gaps[i] = 0.0
        if not active.values[i] * active.signs[i] > 0.0:
            deactivate(task, active, i)
    active.now.settled, active.now.bar, active.now.level = True, math.inf, task.lambda1


@kernel_part
def start_feature_sign(task: Task, active: ActiveSet, c: Floats, init: Floats) -> Status:
    """Start an empty set from the feasible part of ``init``, which may have length zero."""
    now, D, nearest, mass = active.now, task.dictionary, 0, 0.0
    if task.sum_to_one:
        smallest = task.norms[0]
        for j in plain_range(len(D)):
            smallest = min(smallest, task.norms[j])
            if c[j] - task.norms[j] ** 2 / 2 > c[nearest] - task.norms[nearest] ** 2 / 2:
                nearest = j
        now.lift, now.scale = smallest**2, max(now.scale, LEAST_SCALE * smallest)
    for j in plain_range(len(init)):
        feasible = init[j] > 0.0 or (init[j] < 0.0 and not task.positive)
        if feasible and (task.sum_to_one or now.scale * dot(D[j], D[j], D.shape[1]) > 0.0):
            if now.k == len(active.atoms):
                return Status.ACTIVE_SET_FULL
            activate(task, active, j, math.copysign(1.0, init[j]))
            if active.factor[now.k - 1, now.k - 1] * INDEPENDENCE * task.norms[j] > 1.0:
                deactivate(task, active, now.k - 1)
            else:
                active.values[now.k - 1] = init[j]
                mass += init[j]
    if task.sum_to_one:
        if now.k == 0:
            activate(task, active, nearest, 1.0)
            active.values[0] = mass = 1.0
        for i in plain_range(now.k):
            active.values[i] /= mass
    take_over(task, active)
    if now.k > 0:
        scan_inactive(task, active, c)
        unsettle(active)
    return Status.RUNNING
