"""Allocating and growing the arrays that the kernels work in."""

from itertools import accumulate
from typing import Any

import numpy as np

from tddl_nb.base.memory import require_memory
from tddl_nb.kernels.active_set import SCALARS, ActiveSet, Task
from tddl_nb.kernels.block import Codes
from tddl_nb.kernels.cholesky import SPARE_ROWS
from tddl_nb.kernels.lines import LINE
from tddl_nb.kernels.opening import OPENING_ATOMS
from tddl_nb.kernels.packs import WIDTH
from tddl_nb.kernels.padding import aligned_zeros, padded, padded_zeros
from tddl_nb.kernels.shortlist import GRAM

FIRST_CAPACITY = 64  # active atoms that a new workspace has room for
NO_INTEGERS = np.zeros((0, 0), np.int32)
NO_BASIS = np.zeros((0, 0))


def new_active_set(task: Task, gram: Any, capacity: int = FIRST_CAPACITY) -> ActiveSet:
    """Return an empty workspace. A lazy task has no ``gram``, and a rounded one has integers."""
    n_atoms = len(task.norms)
    capacity = min(capacity, n_atoms + 1)
    width, length = padded(n_atoms), task.dictionary.shape[1] if task.lazy or task.unit else 0
    rows = padded_zeros(8, max(width, length))  # one allocation, since a call for one signal waits
    memory, features = rows[:6, :width], rows[6:, :length]
    # Rows of an odd number of lines do not compete for the same cache sets.
    small = aligned_zeros(7 + capacity + SPARE_ROWS, padded(capacity + LINE, LINE) | LINE)
    lanes = aligned_zeros(1 + GRAM + capacity, WIDTH)
    opens = n_atoms <= OPENING_ATOMS and not (task.lazy or task.sum_to_one)
    return ActiveSet(
        now=np.zeros(1, SCALARS)[0],
        atoms=np.zeros(capacity, np.intp),
        signs=small[0],
        values=small[1],
        gaps=small[2],
        direction=small[3],
        equiangular=small[4],
        column=small[5],
        spare=small[6],
        factor=small[7:],
        gram=memory[5:6] if gram is None or task.unit else gram,
        rounded_gram=gram if task.unit else NO_INTEGERS,
        correlations=memory[0],
        slopes=memory[1],
        weights=memory[2],
        frozen=memory[3],
        basis=aligned_zeros(LINE, width) if opens else NO_BASIS,
        best=lanes[0],
        shortlist=np.zeros(WIDTH, np.intp),
        listed=lanes[1:],
        product=memory[4].view(np.float32)[:width],
        mixture=features[0],
        residual=features[1],
    )


def grown_active_set(task: Task, old: ActiveSet) -> ActiveSet:
    """Return a workspace in the same state, with room for three times as many atoms."""
    capacity = min(3 * len(old.atoms), len(task.norms) + 1)
    way_out = "Raise lambda1, so that fewer atoms are active."
    require_memory(8 * capacity**2, f"A Cholesky factor of {capacity:,} atoms", way_out)
    new = new_active_set(task, old.rounded_gram if task.unit else old.gram, capacity)
    pairs: Any = zip(old[1:], new[1:], strict=True)
    for source, target in pairs:
        if target is not source:
            target[tuple(slice(length) for length in source.shape)] = source
    return new._replace(now=old.now)


def new_codes(n_signals: int, keep_factors: bool) -> Codes:
    """Return room for the codes of a block, if they are of the usual size."""
    room = 32 * (n_signals + 1)
    return Codes(
        starts=np.zeros(n_signals + 1, np.intp),
        atoms=np.empty(room, np.intp),
        values=np.empty(room),
        squared_errors=np.empty(n_signals),
        doubtful=np.empty(n_signals, np.bool_),
        factors=np.empty(8 * room * keep_factors),
        factor_starts=np.zeros((n_signals + 1) * keep_factors, np.intp),
    )


def grown_codes(old: Codes) -> Codes:
    """Return the same codes with twice the room."""
    return old._replace(
        atoms=np.tile(old.atoms, 2), values=np.tile(old.values, 2), factors=np.tile(old.factors, 2)
    )


def joined_codes(blocks: list[Codes]) -> Codes:
    """Return the codes of several blocks, which have no factors, as one."""
    if len(blocks) == 1:
        return blocks[0]
    used = [block.starts[-1] for block in blocks]
    ends = [
        block.starts[1:] + at for block, at in zip(blocks, accumulate([0, *used]), strict=False)
    ]
    return blocks[0]._replace(
        starts=np.concatenate([[0], *ends]),
        atoms=np.concatenate([block.atoms[: block.starts[-1]] for block in blocks]),
        values=np.concatenate([block.values[: block.starts[-1]] for block in blocks]),
        squared_errors=np.concatenate([block.squared_errors for block in blocks]),
        doubtful=np.concatenate([block.doubtful for block in blocks]),
    )
