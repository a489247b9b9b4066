"""One step of online dictionary learning, and the choice of new atoms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tddl_nb.base.threads import Workers, row_blocks
from tddl_nb.coding.problem import SHARED_WORK, Problem
from tddl_nb.kernels.atoms import add_statistics, blend, update_atoms
from tddl_nb.kernels.block import Codes
from tddl_nb.kernels.jit import Floats, Indices
from tddl_nb.learning.defaults import take

FORGETTING = 24  # after t steps, the codes of step s have weight (s / t)^this: early ones are poor
AVERAGING = 2  # the same for the atoms of step s, in the mean that is the result
DAMPING = 0.75  # added to every atom's curvature, as a share of the median one
PANEL = 32  # atoms updated from one matrix product
IDLE_SIGNALS = 30  # an atom is redrawn once this many signals for each atom have not used it


@dataclass
class Statistics:
    """What the learner remembers of past signals ``x``, their codes ``a``, and its atoms."""

    A: Floats  # a weighted mean of a a^T
    B: Floats  # a weighted mean of a x^T
    idle: Indices  # for each atom, the signals that have passed since one used it
    latest: Floats  # the atoms after the last step
    mean: Floats  # their weighted mean over the steps
    age: Indices  # for each atom, the steps in that mean

    @classmethod
    def empty(cls, n_atoms: int, length: int) -> "Statistics":
        (B, latest, mean), (idle, age) = np.zeros((3, n_atoms, length)), np.zeros((2, n_atoms), int)
        return cls(np.zeros((n_atoms, n_atoms)), B, idle, latest, mean, age)

    def set_atoms(self, atoms: Floats, which: Any = ...) -> None:
        """Put ``atoms`` in the place of some or all, and start their mean afresh."""
        self.latest[which], self.mean[which], self.age[which] = atoms, atoms, 0

    def result(self) -> Floats:
        """Return the mean atoms, with the length that averaging took from them restored."""
        short, full = (np.linalg.norm(D, axis=1, keepdims=True) for D in (self.mean, self.latest))
        return self.mean * np.divide(full, short, out=np.zeros_like(full), where=short > 0)


def online_step(
    problem: Problem,
    statistics: Statistics,
    X: Any,
    rows: Indices,
    step: int,
    positive_dict: bool,
    seed: int,
    workers: Workers,
) -> float:
    """Code a batch, add it to the statistics and update the atoms. Return its mean objective.

    ``statistics.latest`` must be the problem's own dictionary.
    """
    D, A, B = statistics.latest, statistics.A, statistics.B
    parts = coded_parts(problem, X, rows, workers)
    kept = (1 - 1 / (step + 1)) ** (FORGETTING + 1)

    def remember(atoms: slice) -> None:
        A[atoms] *= kept
        B[atoms] *= kept
        for signals, codes in parts:
            add_statistics(codes, signals, (1 - kept) / len(rows), A[atoms], B[atoms], atoms.start)

    def pull(panel: slice) -> Floats:
        """Return as much of these rows of ``B - A D`` as earlier panels cannot change."""
        return B[panel] - A[panel, panel.start :] @ D[panel.start :]

    team = workers if A.size * D.shape[1] >= 2 * SHARED_WORK else Workers(1)
    team.map(remember, row_blocks(len(D), -(-len(D) // team.n_threads)))
    all_pulls = team.map(pull, panels := row_blocks(len(D), PANEL))
    curvatures = np.sort(A.diagonal()[A.diagonal() > 0])
    damping = DAMPING * curvatures[len(curvatures) // 2] if len(curvatures) else 0.0
    for panel, pulls in zip(panels, all_pulls, strict=True):
        pulls -= A[panel, : panel.start] @ D[: panel.start]
        update_atoms(D, A, pulls, panel.start, damping, positive_dict)
    statistics.age += 1
    blend(statistics.mean, 1 - (1 - 1 / statistics.age) ** (AVERAGING + 1), D)

    statistics.idle += len(rows)
    for _, codes in parts:
        statistics.idle[codes.atoms[: codes.starts[-1]]] = 0
    unused = np.flatnonzero(statistics.idle >= IDLE_SIGNALS * len(D))
    if len(unused):
        errors = np.concatenate([codes.squared_errors for _, codes in parts])
        rng = np.random.default_rng([seed, step])
        drawn = draw_atoms(take(X, rows), len(unused), positive_dict, rng, errors)
        statistics.set_atoms(drawn, unused)
        A[unused] = A[:, unused] = B[unused] = statistics.idle[unused] = 0
    problem.refresh()
    return sum(total_objective(problem, codes) for _, codes in parts) / len(rows)


def coded_parts(
    problem: Problem, X: Any, rows: Indices, workers: Workers
) -> list[tuple[Floats, Codes]]:
    """Read and code a batch in parts, which the threads share; return their signals and codes."""
    coder = problem.coder_for(X, len(rows))
    coder.prepare(workers)

    def read_and_code(part: slice) -> tuple[Floats, Codes]:
        signals = take(X, rows[part])
        return signals, problem.solve(coder, signals, workers)

    size = -(-len(rows) // problem.n_parts(len(rows)))
    return workers.map(read_and_code, row_blocks(len(rows), size))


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
