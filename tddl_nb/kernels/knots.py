"""Recording the knots of a LARS path."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tddl_nb.kernels.active_set import ENTRY_TOLERANCE, ActiveSet, Status, Task, clear
from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.lars import lars_step, start_lars
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.scan import TRUSTED_GROWTH, scan_active, scan_inactive, squared_error

MOST_LENIENCY = 8  # which keeps the entry tolerance within what an exact code is allowed
CANCELLED = 1e-4  # of (sum_j |a_j| ||d_j||)^2


class Knots(NamedTuple):
    """Room for a stretch of the path."""

    lambdas: Floats
    coefs: Floats
    rss: Floats  # NaN where too many digits cancel to get it from the Gram matrix
    doubtful: NDArray[np.bool_]  # knots that the Gram matrix alone cannot certify


@kernel
def record_knots(task: Task, active: ActiveSet, c: Floats, out: Knots) -> tuple[int, int]:
    """Start or continue the path until ``out`` is full; return the number of knots written."""
    now, n, standing = active.now, 0, 0
    if now.n_steps == 0:
        clear(task, active, now.scale)
        start_lars(task, active, c)
        out.lambdas[0], out.rss[0], n = now.level, now.scale**2, 1
    status = Status.RUNNING
    while status == Status.RUNNING and n < len(out.lambdas):
        level = now.level
        status = lars_step(task, active, c)
        now.n_steps += 1
        standing = 0 if now.level < level * (1.0 - ENTRY_TOLERANCE) else standing + 1
        if standing > task.step_limit:  # rounding lets the same atoms in and out again and again
            now.leniency, standing = 2 * now.leniency, 0
            if now.leniency > MOST_LENIENCY:
                return Status.DOUBTFUL.value, n
        if status != Status.ACTIVE_SET_FULL and now.pending > 0.0:  # ties share one knot
            outside, _ = scan_inactive(task, active, c)
            inside, mass = scan_active(task, active)
            now.pending = 0.0
            exact = max(outside, inside) <= 2 * ENTRY_TOLERANCE * now.scale
            out.doubtful[n] = not (exact and mass <= TRUSTED_GROWTH * now.scale)
            rss = squared_error(task, active, c, now.scale**2)
            out.lambdas[n], out.rss[n] = now.level, rss if rss > CANCELLED * mass**2 else np.nan
            for j in range(out.coefs.shape[1]):
                out.coefs[n, j] = active.frozen[j]
            for i in plain_range(now.k):
                out.coefs[n, active.atoms[i]] += active.values[i]
            n += 1
    return status.value, n
