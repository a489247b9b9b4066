"""What the kernels are told about a dictionary: its penalties and its Gram matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np

from tddl_nb.base.memory import require_memory
from tddl_nb.base.threads import Workers, row_blocks
from tddl_nb.kernels.active_set import Method, Task
from tddl_nb.kernels.jit import Floats
from tddl_nb.kernels.packs import WIDTH
from tddl_nb.kernels.padding import padded, padded_zeros
from tddl_nb.kernels.vectors import mirror_rows

LARGEST_GRAM = 12_000  # atoms (1.2 GB); beyond it, the kernels work from the dictionary itself
GRAM_PANEL = 64  # rows


def make_task(
    D: Floats,
    norms: Floats,
    lambda1: float,
    lambda2: float,
    method: Method,
    *,
    positive: bool,
    sum_to_one: bool = False,
    lazy: bool = False,
) -> Task:
    """Gather what the kernels need to know. ``D`` must be contiguous, writable float64."""
    step_limit = 1000 + 50 * (len(D) if lambda2 else min(D.shape))
    return Task(D, norms, lambda1, lambda2, positive, sum_to_one, int(method), lazy, step_limit)


def new_gram(n_atoms: int, dtype: Any = np.float64) -> Any:
    """Return room for a Gram matrix.

    A scan reads the same place in many rows. With an odd number of packs in a row, those places
    do not compete for the same few cache sets.
    """
    what = f"The Gram matrix of {n_atoms:,} atoms"
    require_memory(np.dtype(dtype).itemsize * n_atoms**2, what, "Use fewer atoms.")
    return padded_zeros(n_atoms, padded(n_atoms) | WIDTH, dtype)


def fill_gram(task: Task, gram: Floats, workers: Workers) -> None:
    """Write ``D D^T + lambda2 I`` into ``gram``, computing only one triangle."""
    D = task.dictionary

    def multiply(rows: slice) -> None:
        np.matmul(D[rows], D[: rows.stop].T, out=gram[rows, : rows.stop])

    fill_symmetric(gram, multiply, task.lambda2, workers)


def fill_symmetric(
    gram: Any, multiply: Callable[[slice], None], ridge: float, workers: Workers
) -> None:
    """Let ``multiply`` fill panels of rows up to the diagonal; mirror them and add ``ridge``."""

    def fill(rows: slice) -> None:
        multiply(rows)
        mirror_rows(gram, rows.start, rows.stop, float(ridge))

    workers.map(fill, row_blocks(len(gram), GRAM_PANEL)[::-1])
