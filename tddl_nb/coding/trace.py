"""The steps of feature-sign search, recorded for teaching."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tddl_nb.base.checks import as_floats
from tddl_nb.coding.problem import Problem
from tddl_nb.coding.rescue import first_exact
from tddl_nb.coding.workspace import grown_active_set, new_active_set
from tddl_nb.kernels.active_set import ActiveSet, Status, clear
from tddl_nb.kernels.feature_sign import feature_sign_step, start_feature_sign
from tddl_nb.kernels.jit import Floats
from tddl_nb.kernels.padding import padded_zeros


@dataclass(frozen=True)
class FeatureSignTrace:
    """What :func:`~tddl_nb.feature_sign_trace` returns.

    Attributes
    ----------
    codes : ndarray of shape (n_steps + 1, n_atoms)
        The start, and the code after each step. The last is exact.
    targets : ndarray of shape (n_steps, n_atoms)
        The minimiser under each step's guess of the signs, where its line search ends.
    objectives : ndarray of shape (n_steps + 1,)
        The objective of each code.
    """

    codes: Floats
    targets: Floats
    objectives: Floats


def feature_sign_trace(
    x: ArrayLike,
    dictionary: ArrayLike,
    lambda1: float,
    *,
    lambda2: float = 0.0,
    positive: bool = False,
    sum_to_one: bool = False,
    init: ArrayLike | None = None,
) -> FeatureSignTrace:
    """Code one signal with the kernel of :func:`~tddl_nb.sparse_encode`, and keep every step.

    The arguments are those of ``sparse_encode``, for one signal ``x``.

    Examples
    --------
    >>> from tddl_nb import feature_sign_trace
    >>> feature_sign_trace([3, -2], [[1, 0], [0, 1]], 1.0).codes
    array([[ 0.,  0.],
           [ 2.,  0.],
           [ 2., -1.]])
    """
    problem = Problem(
        dictionary, lambda1, lambda2=lambda2, positive=positive, sum_to_one=sum_to_one
    )
    task, D = problem.task, problem.task.dictionary
    signal = problem.check_signals(as_floats(x, "x", (1,)), (1,))
    start = np.zeros(len(D)) if init is None else as_floats(init, "init", (1,)).copy()
    problem.check_init(start, 1)
    c = padded_zeros(1, len(D))[0]
    c[: len(D)] = D @ signal
    active = new_active_set(task, None, int(np.count_nonzero(start)) + 2)
    clear(task, active, float(np.linalg.norm(signal)))
    start_feature_sign(task, active, c, start)

    codes, targets = [_code(active, len(D))], []
    for _ in range(task.step_limit):
        status = feature_sign_step(task, active, c)
        if status == Status.ACTIVE_SET_FULL:
            active = grown_active_set(task, active)
        elif status != Status.RUNNING:
            break
        elif _moved(codes[-1], code := _code(active, len(D))):
            targets.append(codes[-1] + (code - codes[-1]) / active.now["length"])
            codes.append(code)
    codes[-1] = first_exact(task, signal, [_code(active, len(D))], 0)

    A = np.array(codes)
    objectives = ((signal - A @ D) ** 2).sum(axis=1) / 2
    objectives += task.lambda1 * np.abs(A).sum(axis=1) + task.lambda2 / 2 * (A**2).sum(axis=1)
    return FeatureSignTrace(A, np.reshape(targets, (-1, len(D))), objectives)


def _moved(old: Floats, new: Floats) -> bool:
    """Return whether a step did more than polish the last digits."""
    return not np.allclose(new, old, rtol=1e-10, atol=0)


def _code(active: ActiveSet, n_atoms: int) -> Floats:
    code, k = np.zeros(n_atoms), active.now["k"]
    code[active.atoms[:k]] = active.values[:k]
    return code
