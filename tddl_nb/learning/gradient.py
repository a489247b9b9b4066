"""The task-driven objective on a mini-batch, and its gradient."""

from typing import Any

import numpy as np

from tddl_nb.base.threads import Workers
from tddl_nb.coding.problem import Problem
from tddl_nb.coding.workspace import new_codes
from tddl_nb.kernels.block import Codes
from tddl_nb.kernels.cholesky import SPARE_ROWS
from tddl_nb.kernels.jit import Floats, Indices
from tddl_nb.kernels.padding import aligned_empty, padded, padded_rows, padded_zeros
from tddl_nb.kernels.sgd import add_gradients, linear_scores
from tddl_nb.learning.defaults import take
from tddl_nb.learning.online import total_objective
from tddl_nb.learning.samples import Samples


class Gradient:
    """The gradient of ``(1 - mu) supervised loss + mu unsupervised loss``, without ``nu``'s term.

    A batch of about ``n_signals`` rows of ``X`` is cut into parts, which threads can share. Each
    part adds to its own layer of ``in_D`` (padded to whole packs), ``in_W`` and ``in_b``. The
    caller sums the layers and clears them.
    """

    def __init__(
        self, problem: Problem, X: Any, n_signals: int, n_scores: int, mu: float, workers: Workers
    ) -> None:
        self.problem, self.X, self.mu, self.workers = problem, X, mu, workers
        self.coder, n_parts = problem.coder_for(X, n_signals), problem.n_parts(n_signals)
        p, m = problem.n_atoms, problem.n_features
        self.in_D = padded_zeros(n_parts * p, m).reshape(n_parts, p, padded(m))
        self.in_W, self.in_b = np.zeros((n_parts, p, n_scores)), np.zeros((n_parts, n_scores))
        self._scratch = np.zeros((n_parts, 2 + p + SPARE_ROWS, padded(p + 1)))
        self._rooms: dict[int, Any] = {}

    def add(self, W: Floats, b: Floats, batch: Samples, free: Indices) -> float:
        """Add the gradient for a labelled batch and the ``free`` rows; return the objective."""
        self.coder.prepare(self.workers)
        D, n_parts = padded_rows(self.problem.task.dictionary), min(len(self.in_D), len(batch))
        weights = (1 - self.mu) / len(batch), self.mu / max(len(free), 1)

        def add_one(part: int) -> float:
            labelled, unlabelled = _cut(batch, part, n_parts), _cut(free, part, n_parts)
            return self.add_part(part, D, W, b, labelled, unlabelled, *weights)

        return sum(self.workers.map(add_one, range(n_parts)))

    def add_part(
        self,
        part: int,
        D: Floats,
        W: Floats,
        b: Floats,
        batch: Samples,
        free: Indices,
        weight: float,
        free_weight: float,
    ) -> float:
        """Add to one layer, with a weight for each labelled sample and for each free row.

        The model is linear, so pooling a window's codes is the same as pooling their scores.
        """
        rows, pooling = batch.signals()
        n, (signals, codes) = len(rows), self._coded(part, rows, free)
        scores, mu = np.empty((len(signals), len(b))), np.zeros(len(signals))
        linear_scores(codes, W, b, scores)

        pooled = scores[:n] if pooling is None else pooling @ scores[:n]
        objective, in_pooled = batch.judge(pooled, weight)
        in_scores = in_pooled if pooling is None else pooling.T @ in_pooled
        if len(free):
            in_scores, mu[n:] = np.vstack([in_scores, np.zeros_like(scores[n:])]), free_weight
            with np.errstate(all="ignore"):  # the caller looks for divergence
                objective += free_weight * total_objective(self.problem, codes, n, len(signals))

        layers = self.in_D[part], self.in_W[part], self.in_b[part]
        add_gradients(
            D, W, padded_rows(signals), codes, in_scores, mu, *layers, self._scratch[part]
        )
        return objective

    def _coded(self, part: int, rows: Indices, free: Indices) -> tuple[Floats, Codes]:
        """Return the signals, and their codes with factors, in the memory of the last step."""
        rows = np.concatenate([rows, free]) if len(free) else rows
        room, codes = self._rooms.get(part, ((), None))
        if len(room) < len(rows):
            room = aligned_empty(len(rows), self.problem.n_features)
        if codes is None or len(codes.doubtful) != len(rows):  # windows overlap more or less
            codes = new_codes(len(rows), True)
        signals = take(self.X, rows, room[: len(rows)])
        codes = self.problem.solve(self.coder, signals, self.workers, room=codes)
        self._rooms[part] = room, codes
        return signals, codes


def _cut(whole: Any, part: int, n_parts: int) -> Any:
    if n_parts == 1:
        return whole
    return whole[len(whole) * part // n_parts : len(whole) * (part + 1) // n_parts]
