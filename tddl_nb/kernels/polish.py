"""Turning the code of the rounded problem into the exact code, and certifying it in float64.

The optimality conditions are measured on the true residual. Steps with the rounded Gram matrix
close the gaps, and each gains about five digits. Only the active atoms and those near the level
are measured: the error of rounding has a bound, which clears all the others.
"""

import math

import numpy as np

from tddl_nb.kernels.active_set import ActiveSet, Status, Task, activate, move
from tddl_nb.kernels.feature_sign import drop_negligible, newton_direction
from tddl_nb.kernels.jit import Floats, kernel, kernel_part
from tddl_nb.kernels.lines import add_folded, line, zero_line
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import WIDTH, any_greater, load, size, store, total, where_greater
from tddl_nb.kernels.rounding import FULL_SCALE
from tddl_nb.kernels.scan import gap
from tddl_nb.kernels.vectors import dot, natural

#: Inactive atoms are measured once the active ones are off by less than this times ||d|| ||x||.
NEARLY = 1e-7
# Shares of lambda1, of which an exact code may be off by 1e-6:
ENTRY_EXCESS = 1e-9  # by which a correlation must pass the level for its atom to enter
ROOM = 1e-3  # that unmeasured atoms leave for a last step
LAST_GAP = 1e-7  # the bound on the gaps after that step; they are about a hundredth of it
MOST_ROUNDS = 20
#: Rounding no longer pays once a block has measured this share of all its correlations.
MEASURED_SHARE = 0.5
GRACE = 4  # signals' worth that a block may measure in advance
LANES = np.arange(float(WIDTH))


@kernel_part
def polish(task: Task, active: ActiveSet, x: Floats) -> Status:
    """Measure the true optimality conditions. If any fails, prepare the step that mends it."""
    now = active.now
    if now.k == len(active.atoms):
        return Status.ACTIVE_SET_FULL
    moved = measure_active(task, active, x)
    if now.n_rounds == 0:
        now.slack = scan_error(task, active)
    else:
        now.slack += longest_atom(task) * moved
    now.n_rounds += 1
    costly = now.n_measured > MEASURED_SHARE * len(task.norms) * (now.signal + GRACE)
    if costly or now.n_rounds > MOST_ROUNDS or not now.slack < task.lambda1:
        return Status.TOO_ROUGH

    inside, tolerance, now.settled = set_gaps(task, active), ENTRY_EXCESS * task.lambda1, False
    if inside <= NEARLY * now.scale * longest_atom(task):
        excess, atom = measure_doubtful(task, active)
        if excess > max(tolerance, 4 * inside):
            activate(task, active, atom, math.copysign(1.0, active.correlations[atom]))
            set_gaps(task, active)
        elif not drop_negligible(task, active) and last_step(task, active, 2 * tolerance - excess):
            return Status.DONE
    return Status.RUNNING


@kernel
def set_gaps(task: Task, active: ActiveSet) -> float:
    """Make the next step close the measured gaps; return the largest."""
    worst = 0.0
    for i in plain_range(active.now.k):
        active.gaps[i] = gap(active, i) - task.lambda2 * active.values[i]
        worst = max(worst, abs(active.gaps[i]))
    return worst


@kernel
def measure_active(task: Task, active: ActiveSet, x: Floats) -> float:
    """Compute the true residual and its active correlations; return how far it has moved.

    Both take one pass over the atoms, a pack of features at a time. The last pack ends with the
    signal, so it may overlap the one before. The sums use the shortlist's room, which is free now.
    """
    now, D, sums = active.now, task.dictionary, active.listed
    squares = moves = zero_line()
    for i in plain_range(now.k):
        store(sums[i], 0, zero_line())
    for done in plain_range(0, len(x), WIDTH):
        start = min(done, len(x) - WIDTH)
        r = load(x, start)
        for i in plain_range(now.k):
            r = r - active.values[i] * load(D[natural(active.atoms[i])], start)
        change = r - load(active.residual, start)
        store(active.residual, start, r)
        r = where_greater(done - start, load(LANES, 0), 0.0, r)
        squares, moves = add_folded(squares, r * r), add_folded(moves, change * change)
        for i in plain_range(now.k):
            products = r * load(D[natural(active.atoms[i])], start)
            store(sums[i], 0, add_folded(line(sums[i], 0), products))
    for i in plain_range(now.k):
        active.correlations[natural(active.atoms[i])] = total(line(sums[i], 0))
    now.squared_error, now.n_measured = total(squares), now.n_measured + now.k
    return math.sqrt(total(moves))


@kernel
def measure_doubtful(task: Task, active: ActiveSet) -> tuple[float, int]:
    """Measure the inactive atoms near the level; return the largest excess over it, and whose."""
    r, weights, mirror = active.correlations, active.weights, 1.0 if task.positive else -1.0
    worst, atom = -ROOM * task.lambda1, 0
    safe = task.lambda1 + worst - active.now.slack
    for start in plain_range(0, len(r), WIDTH):
        if any_greater((size(load(r, start), task.positive) - safe) * load(weights, start), 0.0):
            for j in plain_range(start, start + WIDTH):
                if (max(r[j], mirror * r[j]) - safe) * weights[j] > 0.0:
                    r[j] = dot(task.dictionary[j], active.residual, len(active.residual))
                    active.now.n_measured += 1
                    excess = max(r[j], mirror * r[j]) - task.lambda1
                    if excess > worst:
                        worst, atom = excess, j
    return worst, atom


@kernel_part
def last_step(task: Task, active: ActiveSet, room: float) -> bool:
    """Close the gaps, if the step is so short that bounds can vouch for the code after it.

    An inactive correlation must stay within its ``room``. The gaps that remain are the step times
    the error of the rounded Gram matrix.
    """
    now, stride, fall = active.now, 0.0, 0.0
    newton_direction(task, active)
    for i in plain_range(now.k):
        step, value = active.direction[i], active.values[i]
        stride += abs(step) if abs(step) < abs(value) / 2 else math.inf
        fall += 2.0 * step * active.correlations[active.atoms[i]]
    gram_error = 2.0 * atom_error(task) * longest_atom(task) + task.unit**2
    if longest_atom(task) ** 2 * stride <= room and gram_error * stride <= LAST_GAP * task.lambda1:
        move(active, 1.0)
        now.squared_error -= fall
        return True
    return False


@kernel
def scan_error(task: Task, active: ActiveSet) -> float:
    """Bound the error of the correlations that the last scan of the rounded problem found."""
    now, mass, longest = active.now, 0.0, longest_atom(task)
    for i in plain_range(now.k):
        mass += abs(active.values[i])
    signal_error = math.sqrt(task.dictionary.shape[1]) / 2 * now.scale / FULL_SCALE
    residual_error = signal_error + mass * atom_error(task)
    in_float32 = (now.k + 4) * 2.0**-23 * mass * longest**2
    return atom_error(task) * math.sqrt(now.squared_error) + longest * residual_error + in_float32


@kernel
def atom_error(task: Task) -> float:
    """Bound how far rounding has moved an atom: half a unit in each feature."""
    return math.sqrt(task.dictionary.shape[1]) / 2 * task.unit


@kernel
def longest_atom(task: Task) -> float:
    """Bound the norm of an atom, rounded or not."""
    return FULL_SCALE * task.unit + atom_error(task)
