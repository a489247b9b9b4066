"""One step of the batch method of Lee, Battle, Raina and Ng (2007)."""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from tddl_nb.base.threads import Workers, row_blocks
from tddl_nb.coding.problem import MOST_PARTS, Problem
from tddl_nb.kernels.jit import Floats
from tddl_nb.learning.defaults import take
from tddl_nb.learning.learner import into_unit_ball
from tddl_nb.learning.online import add_statistics, coded_batch, draw_atoms, total_objective

PROXIMITY = 1e-9  # a pull towards the old atoms, which settles them where the codes do not
NEWTON_STEPS = 50
NORM_TOLERANCE = 1e-9


def batch_step(problem: Problem, X: Any, rng: np.random.Generator, workers: Workers) -> float:
    """Code all signals, then solve for the best dictionary. Return the mean objective before."""
    D = problem.task.dictionary
    A, B, objective, errors = np.zeros((len(D), len(D))), np.zeros_like(D), 0.0, []
    for block in row_blocks(len(X), MOST_PARTS * problem.block_rows):
        signals, codes = coded_batch(problem, X, np.arange(block.start, block.stop), workers)
        add_statistics(signals, codes, 1.0, 1 / len(X), A, B, workers)
        objective += total_objective(problem, codes, 0, len(signals)) / len(X)
        errors.append(codes.squared_errors)
    used = A.diagonal() > 0
    if used.any():
        D[used] = best_dictionary(A[np.ix_(used, used)], B[used], D[used])
    if not used.all():
        worst = np.sort(np.argsort(-np.concatenate(errors))[: 4 * len(D)])
        D[~used] = draw_atoms(take(X, worst), int((~used).sum()), False, rng)
    problem.refresh()
    return objective


def best_dictionary(A: Floats, B: Floats, old: Floats) -> Floats:
    """Minimise ``tr(D^T A D) / 2 - tr(B^T D)`` over rows of ``D`` in the unit ball.

    For multipliers ``v >= 0`` of the norm constraints, the minimiser is
    ``D = (A + diag(v))^-1 B``. Newton's method maximises the dual, which has one variable an atom.
    """
    pull = PROXIMITY * A.diagonal()
    A, B = A + np.diag(pull), B + pull[:, None] * old

    def solve(v: Floats) -> tuple[Floats, Floats, float]:
        inverse = cho_solve(cho_factor(A + np.diag(v)), np.eye(len(A)))
        D = inverse @ B
        return D, inverse, -(np.vdot(B, D) + v.sum()) / 2

    v = np.maximum(np.vecdot(B - A @ old, old), 0.0)  # exact if the old atoms are still optimal
    D, inverse, dual = solve(v)
    for _ in range(NEWTON_STEPS):
        gradient = (np.vecdot(D, D) - 1) / 2
        free = (v > 0) | (gradient > 0)
        if np.abs(gradient[free]).max(initial=0.0) < NORM_TOLERANCE:
            break
        curvature = ((D @ D.T) * inverse)[np.ix_(free, free)]
        curvature += 1e-12 * np.diag(inverse.diagonal()[free])
        step = np.zeros_like(v)
        step[free] = np.linalg.solve(curvature, gradient[free])
        for length in 0.5 ** np.arange(30):
            trial = np.maximum(v + length * step, 0.0)
            if (solved := solve(trial))[2] >= dual - 1e-14 * abs(dual):
                v, (D, inverse, dual) = trial, solved
                break
        else:
            break
    return into_unit_ball(D)
