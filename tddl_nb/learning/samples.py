"""The labelled samples of a supervised task. A sample is one signal, or a window of signals."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from tddl_nb.base.threads import row_blocks
from tddl_nb.kernels.jit import Floats, Indices
from tddl_nb.kernels.losses import Loss, total_loss

GATHERED_VALUES = 2**14  # of several batches at once, which is quicker than one batch at a time


@dataclass(frozen=True)
class Samples:
    """Which rows of ``X`` make up each sample, and what should be predicted from them."""

    loss: Loss
    n_scores: int
    rows: Indices  # (n,), or (n, window size) padded with -1: the model sees the mean code
    targets: Floats  # (n, 1), or (n, n_scores) for the squared loss
    weights: Floats  # (n,)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: Any) -> Self:
        arrays = self.rows[chosen], self.targets[chosen], self.weights[chosen]
        return type(self)(self.loss, self.n_scores, *arrays)

    def batches(self, chosen: Indices) -> Iterator[Self]:
        """Yield the samples that each row of ``chosen`` names."""
        size, width = chosen.shape[1], self.window_size + self.targets.shape[1]
        for group in row_blocks(len(chosen), 1 + GATHERED_VALUES // (size * width)):
            gathered = self[chosen[group].ravel()]
            yield from map(gathered.__getitem__, row_blocks(len(gathered), size))

    def signals(self) -> tuple[Indices, Any]:
        """Return the rows to code, and the matrix that pools them (``None`` without windows).

        A row that lies in several windows is coded once.
        """
        if self.rows.ndim == 1:
            return self.rows, None
        present = self.rows >= 0
        sizes = present.sum(axis=1)
        rows, columns = np.unique(self.rows[present], return_inverse=True)
        entries = np.repeat(1 / sizes, sizes), columns, np.append(0, sizes.cumsum())
        return rows, csr_array(entries, shape=(len(self), len(rows)))

    def judge(self, scores: Floats, share: float | None = None) -> tuple[float, Floats]:
        """Return the mean weighted loss of ``scores``, and its gradient in them.

        Each sample counts with its ``share``, which by default is one in their number.
        """
        gradients, share = np.empty_like(scores), 1 / len(self) if share is None else share
        loss = total_loss(int(self.loss), scores, self.targets, self.weights, share, gradients)
        return loss, gradients

    def errors(self, scores: Floats) -> Floats:
        """Return each sample's weighted squared error, or its weight if its class is missed."""
        if self.loss == Loss.SQUARED:
            return self.weights * ((scores - self.targets) ** 2).sum(axis=1)
        guesses = scores.argmax(axis=1) if self.loss == Loss.SOFTMAX else np.sign(scores[:, 0])
        return self.weights * (guesses != self.targets[:, 0])

    def stratified_order(self, rng: np.random.Generator) -> Indices:
        """Sort by target, ties at random, so that every k-th sample makes a fair part."""
        return np.lexsort((rng.random(len(self)), self.targets[:, 0]))

    @property
    def window_size(self) -> int:
        return self.rows[:1].size

    @property
    def curvature(self) -> float:
        """A bound on the mean second derivative of the weighted loss in the scores."""
        bound = {Loss.LOGISTIC: 0.25, Loss.SOFTMAX: 0.5, Loss.SQUARED: 1.0}[self.loss]
        return bound * float(self.weights.mean())
