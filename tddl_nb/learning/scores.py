"""The scores of a fitted task-driven model: its linear model, applied to codes."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tddl_nb.base.memory import require_memory
from tddl_nb.coding.problem import Problem
from tddl_nb.kernels.block import Codes
from tddl_nb.kernels.jit import Floats
from tddl_nb.kernels.sgd import linear_scores


@dataclass(frozen=True)
class LinearModel:
    """Weights with a row a score, and an intercept a score."""

    coef: Floats
    intercept: Floats

    @classmethod
    def of(cls, estimator: Any) -> LinearModel:
        """Read ``coef_`` and ``intercept_``, and check their shapes against the atoms."""
        coef = np.atleast_2d(np.asarray(estimator.coef_, dtype=np.float64))
        intercept = np.atleast_1d(np.asarray(estimator.intercept_, dtype=np.float64))
        *stack, n_atoms, _ = estimator.components_.shape
        if coef.shape != (*(stack or intercept.shape), n_atoms) or intercept.shape != (len(coef),):
            raise ValueError("The shapes of coef_, intercept_ and components_ disagree.")
        return cls(coef, intercept)

    def scores(self, problems: list[Problem], X: Any, n_threads: int | None) -> Floats:
        """Return a row of scores a signal. ``problems`` holds one dictionary, or one a score."""
        n_scores, n_atoms = self.coef.shape
        what = f"A result of {len(X):,} x {n_scores:,} scores"
        require_memory(16 * len(X) * n_scores, what, "Predict X in parts.")
        scores = np.empty((len(problems), len(X), n_scores // len(problems)))
        for problem, W, b, out in zip(
            problems,
            self.coef.reshape(len(problems), -1, n_atoms),
            self.intercept.reshape(len(problems), -1),
            scores,
            strict=True,
        ):
            use = partial(_write_scores, W.T.copy(), b.copy(), out)
            problem.map_blocks(problem.check_signals(X), use, None, n_threads)
        return scores[0] if len(problems) == 1 else scores[:, :, 0].T


def _write_scores(W: Floats, b: Floats, scores: Floats, rows: slice, codes: Codes) -> None:
    linear_scores(codes, W, b, scores[rows])
