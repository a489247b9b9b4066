"""One step of task-driven dictionary learning (Mairal, Bach and Ponce 2012).

Atoms are the rows of ``D``. Row ``j`` of ``W`` holds what atom ``j`` adds to each score.
"""

import math

from tddl_nb.kernels.block import Codes
from tddl_nb.kernels.cholesky import solve
from tddl_nb.kernels.jit import Floats, kernel, reordered_kernel
from tddl_nb.kernels.lines import BROAD, load_broad, zero_broad
from tddl_nb.kernels.loops import plain_range
from tddl_nb.kernels.packs import store
from tddl_nb.kernels.vectors import add_multiple, dot, natural


@kernel
def linear_scores(codes: Codes, W: Floats, intercept: Floats, scores: Floats) -> None:
    """Write ``codes @ W + intercept``."""
    for n in plain_range(len(scores)):
        for i in plain_range(len(intercept)):
            scores[n, i] = intercept[i]
        for at in plain_range(codes.starts[n], codes.starts[n + 1]):
            add_multiple(scores[n], codes.values[at], W[codes.atoms[at]], len(intercept))


@kernel
def add_gradients(
    D: Floats,
    W: Floats,
    X: Floats,
    codes: Codes,
    score_gradients: Floats,
    mu: Floats,
    D_gradient: Floats,
    W_gradient: Floats,
    b_gradient: Floats,
    scratch: Floats,
) -> None:
    """Carry each signal's gradient in the scores back to the model and, by its code, to ``D``.

    ``mu[n]`` is the weight of signal ``n``'s unsupervised loss. Only active atoms take part.
    """
    n_scores, in_alpha, beta, R = W.shape[1], scratch[0], scratch[1], scratch[2:]
    for n in plain_range(len(X)):
        atoms = codes.atoms[codes.starts[n] : codes.starts[n + 1]]
        alpha = codes.values[codes.starts[n] : codes.starts[n + 1]]
        k = len(atoms)
        add_multiple(b_gradient, 1.0, score_gradients[n], n_scores)

        # beta = (D_A^T D_A + lambda2 I)^-1 (the gradient in alpha), by the coder's own factor.
        for i in plain_range(k):
            in_alpha[i] = dot(W[atoms[i]], score_gradients[n], n_scores)
            add_multiple(W_gradient[atoms[i]], alpha[i], score_gradients[n], n_scores)
        unpack_factor(codes.factors[codes.factor_starts[n] :], R, k)
        solve(R, in_alpha, 0, k, beta)

        # The gradient in D is (x - D alpha) (beta - mu alpha)^T - D beta alpha^T.
        for start in plain_range(0, D.shape[1], BROAD):  # as many features as the registers hold
            residual, D_beta = load_broad(X[n], start), zero_broad()
            for i in plain_range(k):
                atom = load_broad(D[natural(atoms[i])], start)
                residual, D_beta = residual - alpha[i] * atom, D_beta + beta[i] * atom
            for i in plain_range(k):
                row, a, b = D_gradient[natural(atoms[i])], alpha[i], beta[i] - mu[n] * alpha[i]
                store(row, start, load_broad(row, start) + b * residual - a * D_beta)


@reordered_kernel
def descend(D: Floats, layers: Floats, rate: float, ridge: float, bounded: bool) -> float:
    """Step against the sum of a gradient's ``layers``, and clear them. Return the step squared.

    ``ridge`` times ``D`` joins the gradient. The rows of a ``bounded`` matrix are then projected.
    """
    total = 0.0
    for j in range(len(D)):
        row, slope = D[j], layers[0, j]
        for layer in range(1, len(layers)):
            for t in range(len(row)):
                slope[t], layers[layer, j, t] = slope[t] + layers[layer, j, t], 0.0
        for t in range(len(row)):
            step = rate * (slope[t] + ridge * row[t])
            row[t], slope[t], total = row[t] - step, 0.0, total + step**2
        if bounded:
            project(row, False)
    return total


@kernel
def project(atom: Floats, positive: bool) -> None:
    """Move ``atom`` to the nearest point of the unit ball, or of its non-negative part."""
    if positive:
        for t in range(len(atom)):
            atom[t] = max(atom[t], 0.0)
    shrink = 1.0 / math.sqrt(max(dot(atom, atom, len(atom)), 1.0))
    for t in range(len(atom)):
        atom[t] *= shrink


@kernel
def unpack_factor(packed: Floats, R: Floats, k: int) -> None:
    """Copy a lower triangle that is stored row after row into ``R``."""
    for i in plain_range(k):
        row = packed[i * (i + 1) // 2 :]
        for j in plain_range(i + 1):
            R[i, j] = row[j]
