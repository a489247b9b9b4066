"""What the estimators that learn a dictionary share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from tddl_nb.base.checks import as_floats
from tddl_nb.base.memory import require_memory
from tddl_nb.base.threads import row_blocks
from tddl_nb.coding.encode import encode_any
from tddl_nb.coding.estimator import CodingEstimator
from tddl_nb.coding.problem import Problem
from tddl_nb.kernels.jit import Floats, Indices
from tddl_nb.learning.defaults import take


class Learner(CodingEstimator):
    """An estimator that learns ``components_``, and codes with ``lambda1_`` and ``lambda2_``."""

    _fitted: dict[str, Any] = {**CodingEstimator._fitted, "lambda1_": float, "lambda2_": float}
    lambda1_: float
    lambda2_: float
    coder: str
    positive_code: bool
    dict_init: ArrayLike | None
    random_state: Any
    n_threads: int | None

    def transform(self, X: ArrayLike) -> Any:
        """Return the codes of the rows of ``X``. Those of several dictionaries lie side by side."""
        signals = self._check_X(X)
        codes = [
            encode_any(each, signals, None, False, self.n_threads) for each in self._problems()
        ]
        return codes[0] if len(codes) == 1 else np.concatenate(codes, axis=1)

    def _coding_options(self) -> dict[str, Any]:
        return {
            "lambda1": self.lambda1_,
            "lambda2": self.lambda2_,
            "method": self.coder,
            "positive": self.positive_code,
        }

    def _new_seed(self) -> int:
        """Return the number from which every random choice of one fit is derived."""
        return int(check_random_state(self.random_state).randint(2**31))

    def _given_dictionary(self, ndims: tuple[int, ...] = (2,)) -> Floats | None:
        if self.dict_init is None:
            return None
        D = as_floats(self.dict_init, "dict_init", ndims).copy()
        if D.size == 0 or D.shape[-1] != self.n_features_in_:
            raise ValueError(
                f"dict_init has shape {D.shape}, but its rows must be atoms of "
                f"{self.n_features_in_} features, as in X."
            )
        return D


def into_unit_ball(D: Floats) -> Floats:
    """Return the atoms, with those longer than one scaled to unit norm."""
    return D / np.maximum(np.linalg.norm(D, axis=-1, keepdims=True), 1.0)


def require_room(n_atoms: int, n_features: int) -> None:
    """Refuse a dictionary whose Gram matrix and statistics cannot fit."""
    what = f"Learning {n_atoms:,} atoms, with their Gram matrix,"
    require_memory(8 * n_atoms * (4 * n_atoms + 11 * n_features), what, "Lower n_components.")


def require_codes(problem: Problem, X: Any, sample: Indices) -> None:
    """Refuse a ``lambda1`` at which all codes of a ``sample`` of the rows of ``X`` are zero."""
    largest = -np.inf
    for part in row_blocks(len(sample), 64):
        correlations = take(X, sample[part]) @ problem.task.dictionary.T
        largest = max(largest, (correlations if problem.task.positive else abs(correlations)).max())
        if largest > problem.task.lambda1:
            return
    raise ValueError(
        f"All codes are zero: lambda1 = {problem.task.lambda1:g} is not below the largest "
        f"correlation between a signal and an atom, {largest:g}. Lower lambda1, or leave it "
        "at 'auto'."
    )
