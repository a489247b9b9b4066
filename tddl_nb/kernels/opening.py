"""The opening: a quick start for a search with a small dictionary.

The first few atoms seldom make a coefficient change its sign. Until one does, the correlations can
be updated from the last ones, without waiting for a solve. For that, row ``i`` of ``active.basis``
holds the correlations of all atoms with the mixture in row ``i`` of the factor.

The opening certifies nothing. Feature-sign search goes on from wherever it stops.
"""

import math

from tddl_nb.kernels.active_set import DELICATE, TIE_TOLERANCE, ActiveSet, Task, gram_entry
from tddl_nb.kernels.gram import gram_pack
from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.lines import LINE, line, unit_line, zero_line
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import (
    WIDTH,
    any_greater,
    full,
    largest,
    load,
    maximum,
    size,
    store,
    tagged,
    untagged,
)
from tddl_nb.kernels.scan import CLEAR_VIOLATION

OPENING_ATOMS = 6 * WIDTH  # the most in a dictionary for which an opening pays


@kernel
def play_opening(task: Task, active: ActiveSet, c: Floats) -> None:
    """Let the most correlated atoms enter an empty set, up to a line, while nothing is unusual."""
    now, R, Q, r = active.now, active.factor, active.basis, active.correlations
    values, signs, best = zero_line(), zero_line(), full(0.0)
    for start in plain_range(0, len(r), WIDTH):
        store(r, start, load(c, start))
        best = maximum(tagged(size(load(r, start), task.positive), start), best)
    for k in plain_range(min(LINE, len(active.atoms))):
        highest, atom = untagged(largest(best))
        if not (highest - task.lambda1) * active.weights[atom] > CLEAR_VIOLATION * now.scale:
            break
        sign, diagonal = math.copysign(1.0, r[atom]), gram_entry(task, active, atom, atom)
        row, squared_pivot = unit_line(k), diagonal
        for i in plain_range(k):
            row, squared_pivot = row - Q[i, atom] * line(R[i], 0), squared_pivot - Q[i, atom] ** 2
        length = (r[atom] - sign * task.lambda1) / squared_pivot
        moved = values + length * row
        turns = any_greater(TIE_TOLERANCE * abs(values), signs * moved)
        if turns or squared_pivot < DELICATE**2 * diagonal:
            break

        values, signs, scale = moved, signs + sign * unit_line(k), 1.0 / math.sqrt(squared_pivot)
        active.atoms[k], now.k, best = atom, k + 1, full(0.0)
        store(R[k], 0, scale * row)
        for start in plain_range(0, len(r), WIDTH):
            slopes = gram_pack(task, active, atom, start)
            for i in plain_range(k):
                slopes = slopes - Q[i, atom] * load(Q[i], start)
            store(Q[k], start, scale * slopes)
            store(r, start, load(r, start) - length * slopes)
            best = maximum(tagged(size(load(r, start), task.positive), start), best)

    for i in plain_range(now.k):
        active.weights[active.atoms[i]] = 0.0
    store(active.values, 0, values)
    store(active.signs, 0, signs)
    store(active.gaps, 0, zero_line())
