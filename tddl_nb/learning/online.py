"""One step of online dictionary learning, and the choice of new atoms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tddl_nb.base.threads import Workers, row_blocks
from tddl_nb.coding.problem import Problem
from tddl_nb.kernels.atoms import add_statistics, update_atoms
from tddl_nb.kernels.block import Codes
from tddl_nb.kernels.jit import Floats, Indices

FORGETTING = 8  # after t steps, step s has weight (s / t)^this: early codes are poor
PANEL = 32  # atoms updated from one matrix product
IDLE_SIGNALS = 30  # an atom is redrawn once this many signals for each atom have not used it


@dataclass
class Statistics:
    """What the dictionary remembers of past signals ``x`` and their codes ``a``."""

    A: Floats  # a weighted mean of a a^T
    B: Floats  # a weighted mean of a x^T
    idle: Indices  # for each atom, the signals that have passed since one used it

    @classmethod
    def empty(cls, n_atoms: int, length: int) -> "Statistics":
        return cls(np.zeros((n_atoms,) * 2), np.zeros((n_atoms, length)), np.zeros(n_atoms, int))


def online_step(
    problem: Problem,
    statistics: Statistics,
    X: Floats,
    step: int,
    positive_dict: bool,
    rng: np.random.Generator,
    workers: Workers,
) -> float:
    """Code a batch, add it to the statistics and update the atoms. Return its mean objective."""
    D, A, B = problem.task.dictionary, statistics.A, statistics.B
    blocks = problem.solve_batch(X, workers)
    kept = (1 - 1 / (step + 1)) ** (FORGETTING + 1)
    A *= kept
    B *= kept
    statistics.idle += len(X)
    for rows, codes in blocks:
        add_statistics(codes, X[rows], (1 - kept) / len(X), A, B)
        statistics.idle[codes.atoms[: codes.starts[-1]]] = 0
    for panel in row_blocks(len(D), PANEL):
        update_atoms(D, A, B[panel] - A[panel] @ D, panel.start, positive_dict)

    unused = np.flatnonzero(statistics.idle >= IDLE_SIGNALS * len(D))
    if len(unused):
        errors = np.concatenate([codes.squared_errors for _, codes in blocks])
        D[unused] = draw_atoms(X, len(unused), positive_dict, rng, errors)
        A[unused] = A[:, unused] = B[unused] = statistics.idle[unused] = 0
    problem.refresh()
    return sum(total_objective(problem, codes) for _, codes in blocks) / len(X)


def total_objective(problem: Problem, codes: Codes, weights: Floats | None = None) -> float:
    """Return the sum of a block's elastic-net objectives, with a weight a signal if given."""
    task, sizes = problem.task, np.abs(codes.values[: codes.starts[-1]])
    penalties = sizes * (task.lambda1 + task.lambda2 / 2 * sizes)
    if weights is None:
        return float(codes.squared_errors.sum() / 2 + penalties.sum())
    return float(
        weights @ codes.squared_errors / 2 + weights.repeat(np.diff(codes.starts)) @ penalties
    )


def mean_objective(problem: Problem, X: Any, n_threads: int | None) -> float:
    """Return the mean elastic-net objective of the rows of ``X``."""
    totals = problem.map_blocks(
        X, lambda _, codes: total_objective(problem, codes), None, n_threads
    )
    return sum(totals) / len(X)


def draw_atoms(
    X: Floats, n_atoms: int, positive: bool, rng: np.random.Generator, errors: Floats | None = None
) -> Floats:
    """Return unit atoms drawn from the rows of ``X``, favouring those with large ``errors``.

    If there are too few rows that are not zero, the rest are random.
    """
    X = np.maximum(X, 0.0) if positive else X
    priority = rng.random(len(X)) * (1.0 if errors is None else errors)
    order = np.argsort(-priority)
    drawn = X[order[X[order].any(axis=1)][:n_atoms]]
    noise = rng.normal(size=(n_atoms - len(drawn), X.shape[1]))
    atoms = np.vstack([drawn, np.abs(noise) if positive else noise])
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)
