"""The shortlist: one pack of likely atoms, from which feature-sign search chooses between scans.

A scan reads a whole row of the Gram matrix for each active atom. The shortlist holds the worst
violator of each lane of the last scan, with a copy of only those columns.
"""

import math
from typing import Any

from tddl_nb.kernels.active_set import ActiveSet, Task
from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import (
    WIDTH,
    gather,
    largest,
    load,
    size,
    store,
    tagged,
    total,
    untagged,
    where_greater,
)
from tddl_nb.kernels.rows import mix_rows
from tddl_nb.kernels.vectors import dot, natural

#: A shortlisted atom enters without a new scan if it has this share of the scan's worst violation.
SHORTLIST_SHARE = 0.1
#: Up to this many atoms, a scan costs no more than a shortlist: with a Gram matrix, and without.
FEW_ATOMS, FEW_LAZY_ATOMS = 4 * WIDTH, 2 * WIDTH
FEWEST_LISTED = 3  # violators, for which a shortlist is worth its copy
C, WEIGHTS, R, GRAM = range(4)  # the rows of `active.listed`; the Gram rows go on from the last


@kernel
def make_shortlist(
    task: Task, active: ActiveSet, c: Floats, entering: int, worst: float, floor: float
) -> None:
    """List the violators that the last scan found, other than the atom that is ``entering``."""
    bar, active.now.bar = max(SHORTLIST_SHARE * worst, floor), math.inf
    n_violators = total(where_greater(load(active.best, 0), bar, 1.0, 0.0))
    if len(c) <= (FEW_LAZY_ATOMS if task.lazy else FEW_ATOMS) or n_violators < FEWEST_LISTED:
        return
    for lane in plain_range(WIDTH):
        violation, atom = untagged(active.best[lane])
        active.shortlist[lane], active.listed[C, lane] = atom, c[atom]
        active.listed[WEIGHTS, lane] = active.weights[atom] * (violation > 0.0)
    active.listed[WEIGHTS, entering % WIDTH] = 0.0
    active.now.bar, active.now.n_listed = bar, 0


@kernel
def next_on_shortlist(task: Task, active: ActiveSet) -> int:
    """Take the most correlated violator off the shortlist, or return -1 if none is bad enough."""
    now, listed = active.now, active.listed
    if now.bar == math.inf:
        return -1
    r = listed_correlations(task, active)
    store(listed[R], 0, r)
    excess = size(r, task.positive) - now.level
    excess = where_greater(excess * load(listed[WEIGHTS], 0), now.bar, excess, 0.0)
    worst, lane = untagged(largest(tagged(excess, 0)))
    if not worst > 0.0:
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
        for lane in plain_range(WIDTH):
            if listed[WEIGHTS, lane] > 0.0:
                atom = task.dictionary[active.shortlist[lane]]
                listed[R, lane] = listed[C, lane] - dot(atom, active.mixture, len(atom))
        return load(listed[R], 0)

    for i in plain_range(now.n_listed, now.k):
        atom = natural(active.atoms[i])
        if task.unit:
            columns = task.unit**2 * gather(active.rounded_gram[atom], active.shortlist)
        else:
            columns = gather(active.gram[atom], active.shortlist)
        store(listed[GRAM + i], 0, columns)
    now.n_listed, r = now.k, load(listed[C], 0)
    for i in plain_range(now.k):
        r = r - active.values[i] * load(listed[GRAM + i], 0)
    return r
