"""The Gram matrix times a sparse vector, whether the matrix is stored or not.

Throughout, ``a`` holds one coefficient for each active atom.
"""

from typing import Any

from tddl_nb.kernels.active_set import ActiveSet, Task
from tddl_nb.kernels.jit import Floats, kernel
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import full, load
from tddl_nb.kernels.rows import mix_rows, multiply
from tddl_nb.kernels.vectors import natural


@kernel
def gram_pack(task: Task, active: ActiveSet, atom: int, start: int) -> Any:
    """Return one pack of an atom's row of a stored matrix."""
    if task.unit:
        return task.unit**2 * load(active.rounded_gram[natural(atom)], start)
    return load(active.gram[natural(atom)], start)


@kernel
def gram_times(task: Task, active: ActiveSet, a: Floats, start: int) -> Any:
    """Return one pack of the product. A rounded or lazy task has computed all of it before."""
    if task.unit:
        return task.unit**2 * load(active.product, start)
    if task.lazy and active.now.k > 0:
        return load(active.gram[0], start)
    total = full(0.0)
    for i in plain_range(active.now.k):
        total = total + a[i] * load(active.gram[natural(active.atoms[i])], start)
    return total


@kernel
def prepare_product(task: Task, active: ActiveSet, a: Floats) -> None:
    """Compute the whole product, from the rounded matrix or in one pass over the dictionary."""
    if task.unit:
        mix_rows(active.rounded_gram, active.atoms, a, active.now.k, active.product)
    elif task.lazy and active.now.k > 0:
        mix_rows(task.dictionary, active.atoms, a, active.now.k, active.mixture)
        multiply(task.dictionary, active.mixture, active.gram[0])
        for i in plain_range(active.now.k):
            active.gram[0, active.atoms[i]] += task.lambda2 * a[i]
