"""Measuring the optimality conditions of the current code, in one pass over the atoms."""

from typing import Any

from tddl_nb.kernels.active_set import ActiveSet, Task
from tddl_nb.kernels.gram import gram_times, prepare_product
from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import WIDTH, full, largest, load, maximum, size, store, tagged, untagged

ROUNDING = 4e-16  # the typical error of a correlation, relative to ||d|| sum_j |a_j| ||d_j||
#: A violation of this share of the signal is taken at face value; a smaller one may be rounding.
CLEAR_VIOLATION = 1e-3
#: While sum_j |a_j| ||d_j|| is below this times ||x||, rounding cannot fool the measurement.
TRUSTED_GROWTH = 1e5


@kernel
def scan_inactive(task: Task, active: ActiveSet, c: Floats) -> tuple[float, int]:
    """Recompute all correlations from ``c = D x``; return the worst violation and its atom.

    Violations are divided by the atom's norm. The worst of each lane is left in ``active.best``.
    """
    level, best = active.now.level, full(0.0)
    prepare_product(task, active, active.values)
    for start in plain_range(0, len(c), WIDTH):
        r = load(c, start) - gram_times(task, active, active.values, start)
        store(active.correlations, start, r)
        best = maximum(violations(task, active, r, level, start), best)
    store(active.best, 0, best)
    return untagged(largest(best))


@kernel
def violations(task: Task, active: ActiveSet, r: Any, level: float, start: int) -> Any:
    """Return how far a pack of correlations passes the level, over the norms and with tags."""
    return tagged((size(r, task.positive) - level) * load(active.weights, start), start)


@kernel
def gap(active: ActiveSet, i: int) -> float:
    """Return by how much the last scan found the ``i``-th active atom off its level."""
    return active.correlations[active.atoms[i]] - active.now.level * active.signs[i]


@kernel
def scan_active(task: Task, active: ActiveSet) -> tuple[float, float]:
    """Return the worst violation by an active atom, and the sum of ``|a_j| ||d_j||``."""
    worst = mass = total = 0.0
    for i in plain_range(active.now.k):
        norm = task.norms[active.atoms[i]]
        worst = max(worst, abs(gap(active, i)) / norm)
        mass += abs(active.values[i]) * norm
        total += active.values[i]
    if task.sum_to_one:
        worst = max(worst, abs(total - 1.0) * active.now.scale)
    return worst, mass


@kernel
def squared_error(task: Task, active: ActiveSet, c: Floats, energy: float) -> float:
    """Return ``||x - D a||^2`` from the last scan and ``energy = ||x||^2``. Digits may cancel."""
    for i in plain_range(active.now.k):
        atom, value = active.atoms[i], active.values[i]
        energy -= value * (c[atom] + active.correlations[atom] + task.lambda2 * value)
    return energy
