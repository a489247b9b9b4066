"""Plain, slow twins of the solvers and learners, to serve as oracles."""

from itertools import product

import numpy as np


def objective(x, D, a, lambda1, lambda2=0.0):
    return np.sum((x - a @ D) ** 2) / 2 + lambda1 * np.abs(a).sum() + lambda2 / 2 * a @ a


def code_by_enumeration(x, D, lambda1, lambda2=0.0, positive=False, sum_to_one=False):
    """Solve for every pattern of signs, and keep the best feasible result."""
    candidates = [] if sum_to_one else [np.zeros(len(D))]
    for signs in map(np.array, product((0, 1) if positive else (0, 1, -1), repeat=len(D))):
        on = np.flatnonzero(signs)
        if len(on):
            H, rhs = D[on] @ D[on].T + lambda2 * np.eye(len(on)), D[on] @ x - lambda1 * signs[on]
            if sum_to_one:
                ones = np.ones((len(on), 1))
                H, rhs = np.block([[H, ones], [ones.T, 0]]), np.append(rhs, 1)
            a = np.zeros(len(D))
            a[on] = np.linalg.solve(H, rhs)[: len(on)]
            if (np.sign(a) == signs).all():
                candidates.append(a)
    return min(candidates, key=lambda a: objective(x, D, a, lambda1, lambda2))


def stagewise(X, y, step, n_steps):
    """Forward stagewise regression by many tiny steps."""
    a, gram, r = np.zeros(X.shape[1]), X.T @ X, X.T @ y
    for _ in range(n_steps):
        j = np.abs(r).argmax()
        move = step * np.sign(r[j])
        a[j] += move
        r -= move * gram[j]
    return a


def block_coordinate_pass(D, A, B, positive=False, damping=0.0, stride=1.0):
    D = D.copy()
    for j in np.flatnonzero(A.diagonal()):
        atom = D[j] + stride * (B[j] - A[j] @ D) / (A[j, j] + damping)
        atom = np.maximum(atom, 0) if positive else atom
        D[j] = atom / max(np.linalg.norm(atom), 1)
    return D
