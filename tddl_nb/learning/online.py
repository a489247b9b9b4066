"""One step of online dictionary learning, and the choice of new atoms."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import call
from typing import Any

import numpy as np

from tddl_nb.base.threads import ALONE, Workers, row_blocks
from tddl_nb.coding.problem import Problem
from tddl_nb.coding.workspace import joined_codes
from tddl_nb.kernels.atoms import (
    add_code_products,
    add_signal_products,
    blend,
    find_pulls,
    update_atoms,
)
from tddl_nb.kernels.block import Codes
from tddl_nb.kernels.jit import Floats, Indices
from tddl_nb.kernels.padding import aligned_empty, padded
from tddl_nb.kernels.tiles import STRIP
from tddl_nb.learning.defaults import take

FORGETTING = 24  # after t steps, the codes of step s have weight (s / t)^this: early ones are poor
AVERAGING = 2  # the same for the atoms of step s, in the mean that is the result
DAMPING = 0.75  # added to every atom's curvature, as a share of the median one
PANEL = 36  # atoms updated from one matrix product
SHARED_PANEL = 2**20  # multiplications in that product that are worth a second thread
SHARED_SUMS = 2**19  # the same for adding a batch to the statistics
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
    signals, codes = coded_batch(problem, X, rows, workers)
    kept = (1 - 1 / (step + 1)) ** (FORGETTING + 1)
    add_statistics(signals, codes, kept, (1 - kept) / len(rows), A, B, workers)
    improve_atoms(D, A, B, positive_dict, workers)
    statistics.age += 1
    blend(statistics.mean, 1 - (1 - 1 / statistics.age) ** (AVERAGING + 1), D)

    statistics.idle += len(rows)
    statistics.idle[codes.atoms[: codes.starts[-1]]] = 0
    unused = np.flatnonzero(statistics.idle >= IDLE_SIGNALS * len(D))
    if len(unused):
        rng = np.random.default_rng([seed, step])
        drawn = draw_atoms(signals, len(unused), positive_dict, rng, codes.squared_errors)
        statistics.set_atoms(drawn, unused)
        A[unused] = A[:, unused] = B[unused] = statistics.idle[unused] = 0
    problem.refresh()
    return total_objective(problem, codes) / len(rows)


def coded_batch(problem: Problem, X: Any, rows: Indices, workers: Workers) -> tuple[Floats, Codes]:
    """Read and code a batch in parts, which the threads share; return its signals and codes."""
    coder, signals = problem.coder_for(X, len(rows)), aligned_empty(len(rows), problem.n_features)
    coder.prepare(workers)

    def read_and_code(part: slice) -> Codes:
        return problem.solve(coder, take(X, rows[part], signals[part]), workers)

    size = -(-len(rows) // problem.n_parts(len(rows)))
    return signals, joined_codes(workers.map(read_and_code, row_blocks(len(rows), size)))


def add_statistics(
    X: Floats, codes: Codes, kept: float, weight: float, A: Floats, B: Floats, workers: Workers
) -> None:
    """Multiply ``A`` and ``B`` by ``kept``; add ``weight`` times each ``a a^T`` and ``a x^T``."""
    team = workers if codes.starts[-1] * X.shape[1] >= SHARED_SUMS else ALONE
    to_B = partial(add_signal_products, codes[:3], X, kept, weight, B)
    shares = row_blocks(len(B), -(-len(B) // team.n_threads))  # no result depends on them
    jobs = [partial(to_B, atoms.start, atoms.stop) for atoms in shares]
    team.map(call, [*jobs, partial(add_code_products, codes[:3], kept, weight, A)])


def improve_atoms(D: Floats, A: Floats, B: Floats, positive: bool, workers: Workers) -> None:
    """Make one damped pass of block coordinate descent over the atoms."""
    curvatures = np.sort(A.diagonal()[A.diagonal() > 0])
    damping = DAMPING * curvatures[len(curvatures) // 2] if len(curvatures) else 0.0
    (n_atoms, length), team = D.shape, workers if PANEL * D.size >= SHARED_PANEL else ALONE
    strips = aligned_empty(-(-length // STRIP), n_atoms * STRIP)
    pulls, moves = aligned_empty(PANEL, padded(length)), aligned_empty(PANEL, padded(length))
    find, shares = partial(find_pulls, D, A, B, strips, pulls), _shares(length, team)
    for first in range(0, n_atoms, PANEL):
        team.map(call, [partial(find, first, *columns) for columns in shares])
        update_atoms(D, A, pulls, moves, first, damping, positive)


def _shares(length: int, workers: Workers) -> list[tuple[int, int]]:
    """Cut the features into a long range for each thread. No result depends on the cuts."""
    n = max(min(workers.n_threads, length // (4 * STRIP)), 1)
    return list(pairwise([*(padded(length * i // n, STRIP) for i in range(n)), length]))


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
    drawn = X[order[np.take(X.any(axis=1), order)][:n_atoms]]
    noise = rng.normal(size=(n_atoms - len(drawn), X.shape[1]))
    atoms = np.vstack([drawn, np.abs(noise) if positive else noise])
    return atoms / np.linalg.norm(atoms, axis=1, keepdims=True)
