"""The shortlist: one pack of likely atoms, from which feature-sign search chooses between scans.

A scan reads a whole row of the Gram matrix for each active atom. The shortlist holds the worst
violator of each lane of the last scan, with a copy of only those columns.
"""

import math
from typing import Any

from tddl_nb.kernels.active_set import ActiveSet, Task
from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.packs import WIDTH, gather, largest, load, maximum, store, tagged, untagged
from tddl_nb.kernels.rows import mix_rows
from tddl_nb.kernels.vectors import dot, natural

#: A shortlisted atom enters without a new scan if it has this share of the scan's worst violation.
SHORTLIST_SHARE = 0.15
#: Up to this many atoms, a scan costs no more than a shortlist.
FEW_ATOMS = 2 * WIDTH
C, WEIGHTS, R, GRAM = range(4)  # the rows of `active.listed`; the Gram rows go on from the last


@kernel
def make_shortlist(active: ActiveSet, c: Floats, entering: int, worst: float, floor: float) -> None:
    """List the violators that the last scan found, other than the atom that is ``entering``."""
    if len(c) <= FEW_ATOMS:
        return
    for lane in range(WIDTH):
        violation, atom = untagged(active.best[lane])
        active.shortlist[lane], active.listed[C, lane] = atom, c[atom]
        active.listed[WEIGHTS, lane] = active.weights[atom] * (violation > 0.0)
    active.listed[WEIGHTS, entering % WIDTH] = 0.0
    active.now.bar, active.now.n_listed = max(SHORTLIST_SHARE * worst, floor), 0


@kernel
def next_on_shortlist(task: Task, active: ActiveSet) -> int:
    """Take the worst violator off the shortlist, or return -1 if none is bad enough."""
    now, listed = active.now, active.listed
    if now.bar == math.inf:
        return -1
    r, mirror = listed_correlations(task, active), 1.0 if task.positive else -1.0
    store(listed[R], 0, r)
    violations = (maximum(r, mirror * r) - now.level) * load(listed[WEIGHTS], 0)
    worst, lane = untagged(largest(tagged(violations, 0)))
    if not worst > now.bar:
        return -1
    atom, listed[WEIGHTS, lane] = active.shortlist[lane], 0.0
    active.correlations[atom] = listed[R, lane]
    return atom


@kernel
def listed_correlations(task: Task, active: ActiveSet) -> Any:
    """Return the pack of the shortlist's correlations with the residual."""
    now, listed = active.now, active.listed
    if task.lazy:
        mix_rows(task.dictionary, active.atoms, active.values, now.k, active.mixture)
        for lane in range(WIDTH):
            if listed[WEIGHTS, lane] > 0.0:
                atom = task.dictionary[active.shortlist[lane]]
                listed[R, lane] = listed[C, lane] - dot(atom, active.mixture, len(atom))
        return load(listed[R], 0)

    for i in range(natural(now.n_listed), now.k):
        if task.unit:
            columns = task.unit**2 * gather(active.rounded_gram[active.atoms[i]], active.shortlist)
        else:
            columns = gather(active.gram[active.atoms[i]], active.shortlist)
        store(listed[GRAM + i], 0, columns)
    now.n_listed, r = now.k, load(listed[C], 0)
    for i in range(now.k):
        r = r - active.values[i] * load(listed[GRAM + i], 0)
    return r
