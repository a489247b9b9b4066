"""One step of online dictionary learning, and the choice of new atoms."""

from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from tddl_nb.base.threads import ALONE, Workers, row_blocks
from tddl_nb.coding.problem import Problem
from tddl_nb.coding.workspace import joined_codes
from tddl_nb.kernels.atoms import average
from tddl_nb.kernels.block import Codes
from tddl_nb.kernels.jit import Floats, Indices
from tddl_nb.kernels.padding import aligned_empty
from tddl_nb.kernels.statistics import add_batch, transpose
from tddl_nb.learning.defaults import take
from tddl_nb.learning.sweep import Sweeper

FORGETTING = 31  # after t steps, the codes of step s have weight (s / t)^this: early ones are poor
DAMPING = 2  # times the mean squared error, over the batch size, is added to every atom's curvature
SHARED_SUMS = 2**19  # multiplications in adding a batch that are worth a second thread
IDLE_SIGNALS = 30  # an atom is redrawn once this many signals for each atom have not used it
GROUPED_ATOMS = 0.25  # as a share of a batch: with more, several batches share one move
GROUP_GROWTH = 10  # a group gains a batch after every so many times batch_size / n_atoms steps
LARGEST_GROUP = 4  # batches
FEWEST_GROUPS = 5  # in a pass: with few signals, what counts is the number of moves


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
    def empty(cls, n_atoms: int, length: int) -> Statistics:
        (B, latest, mean), (idle, age) = np.zeros((3, n_atoms, length)), np.zeros((2, n_atoms), int)
        return cls(np.zeros((n_atoms, n_atoms)), B, idle, latest, mean, age)

    def set_atoms(self, atoms: Floats, which: Any = ...) -> None:
        """Put ``atoms`` in the place of some or all, and start their mean afresh."""
        self.latest[which], self.mean[which], self.age[which] = atoms, atoms, 0

    def result(self) -> Floats:
        """Return the mean atoms, with the length that averaging took from them restored."""
        short, full = (np.linalg.norm(D, axis=1, keepdims=True) for D in (self.mean, self.latest))
        return self.mean * np.divide(full, short, out=np.zeros_like(full), where=short > 0)


class OnlineSteps:
    """Steps on ``statistics``, whose ``latest`` atoms must be the problem's own dictionary."""

    def __init__(
        self, problem: Problem, statistics: Statistics, positive: bool, seed: int, workers: Workers
    ) -> None:
        self.problem, self.statistics, self.workers = problem, statistics, workers
        self.positive, self.seed = positive, seed
        self.sweeper = Sweeper(statistics.latest, statistics.A, statistics.B, positive, workers)

    def group_size(self, n_signals: int, batch_size: int, number: int) -> int:
        """Return how many steps, from step ``number`` on, share one move of the atoms.

        With many atoms a move costs as much as coding a batch, and is worth that only early on.
        """
        n_atoms, most = self.problem.n_atoms, n_signals // (FEWEST_GROUPS * batch_size)
        if n_atoms <= GROUPED_ATOMS * batch_size or most == 0:
            return 1
        return min(1 + number * n_atoms // (GROUP_GROWTH * batch_size), most, LARGEST_GROUP)

    def step(self, X: Any, batches: list[Indices], number: int) -> list[float]:
        """Code batches, add them to the statistics and move the atoms; return their objectives."""
        now, n = self.statistics, sum(map(len, batches))
        signals, codes = coded_batch(self.problem, X, np.concatenate(batches), self.workers)
        kept = (number / (number + len(batches))) ** (FORGETTING + 1)
        add_statistics(signals, codes, kept, (1 - kept) / n, now.A, now.B, self.workers)
        damping = DAMPING * float(codes.squared_errors.sum()) / n**2
        self.sweeper.run(damping, partial(average, now.latest, now.mean, now.age, len(batches)))

        now.idle += n
        now.idle[codes.atoms[: codes.starts[-1]]] = 0
        if len(unused := np.flatnonzero(now.idle >= IDLE_SIGNALS * len(now.idle))):
            rng = np.random.default_rng([self.seed, number])
            drawn = draw_atoms(signals, len(unused), self.positive, rng, codes.squared_errors)
            now.set_atoms(drawn, unused)
            now.A[unused] = now.A[:, unused] = now.B[unused] = now.idle[unused] = 0
            self.sweeper.catch_up(unused[0], unused[-1] + 1)
        self.problem.refresh()
        bounds = pairwise(accumulate(map(len, batches), initial=0))
        return [total_objective(self.problem, codes, i, j) / (j - i) for i, j in bounds]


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
    uses = np.zeros(len(A) + 2, np.intp), np.empty_like(codes.atoms), np.empty_like(codes.values)
    transpose(codes[:3], uses)
    add = partial(add_batch, X, codes[:3], uses, kept, weight, A, B)
    team = workers if codes.starts[-1] * X.shape[1] >= SHARED_SUMS else ALONE
    shares = row_blocks(len(B), -(-len(B) // team.n_threads))  # no result depends on them
    team.map(lambda rows: add(rows.start, rows.stop), shares)


def total_objective(problem: Problem, codes: Codes, first: int, last: int) -> float:
    """Return the sum of the elastic-net objectives of some signals in a block."""
    task, values = problem.task, codes.values[codes.starts[first] : codes.starts[last]]
    sizes, errors = np.abs(values), codes.squared_errors[first:last]
    return float(errors.sum() / 2 + (sizes * (task.lambda1 + task.lambda2 / 2 * sizes)).sum())


def mean_objective(problem: Problem, X: Any, n_threads: int | None) -> float:
    """Return the mean elastic-net objective of the rows of ``X``."""

    def total(rows: slice, codes: Codes) -> float:
        return total_objective(problem, codes, 0, rows.stop - rows.start)

    return sum(problem.map_blocks(X, total, None, n_threads)) / len(X)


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
