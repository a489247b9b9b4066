"""What the estimators share: checking ``X``, and coding it with their fitted dictionaries."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from tddl_nb.base.checks import as_numbers
from tddl_nb.base.lazy import is_dask
from tddl_nb.base.model_file import Saveable
from tddl_nb.coding.problem import Problem


class CodingEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Saveable, BaseEstimator):
    """An estimator whose fitted ``components_`` hold one dictionary or a stack of them."""

    components_: Any
    n_features_in_: int
    _fitted: dict[str, Any] = {"components_": np.ndarray, "n_features_in_": int}

    def _coding_options(self) -> dict[str, Any]:
        """Return the arguments of ``Problem``, other than the dictionary."""
        raise NotImplementedError

    def _problems(self) -> list[Problem]:
        """Return the dictionaries prepared for coding. They are kept while nothing changes."""
        if "components_" not in vars(self):
            check_is_fitted(self, "components_")
        stack = self.components_.reshape(-1, *self.components_.shape[-2:])
        options, kept = self._coding_options(), self._kept
        made_with, problems = kept.get("problems", (None, ()))
        same = made_with == options and len(problems) == len(stack)
        if not (same and all(map(Problem.has_dictionary, problems, stack, strict=True))):
            problems = [Problem(D, **options) for D in stack]
            kept["problems"] = options, problems
        return problems

    def _set_components(self, components: Any) -> None:
        self.components_ = components
        self._kept: dict[str, Any] = {}

    def _check_X(self, X: Any, *, reset: bool = False) -> Any:
        """Check ``X`` as scikit-learn does, but copy no array. Coding finds NaN and infinity."""
        if not reset and "components_" not in vars(self):
            check_is_fitted(self, "components_")
        if is_dask(X):
            if reset:
                raise ValueError("fit needs an array or a memory map, not a Dask array.")
            return X
        plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind == "f" and len(X) > 0
        named = hasattr(self, "feature_names_in_")
        if plain and not reset and not named and X.shape[1] == self.n_features_in_:
            return X  # the general check takes longer than coding one signal
        if np.ma.isMaskedArray(X):
            X = as_numbers(X, "X")
        return as_numbers(validate_data(self, X, reset=reset, ensure_all_finite=False), "X")

    def _check_loaded(self) -> None:
        super()._check_loaded()
        if self.components_.dtype.kind != "f" or self.components_.ndim not in (2, 3):
            raise ValueError("components_ is not a dictionary")
        names = getattr(self, "feature_names_in_", None)
        if names is not None and np.shape(names) != (self.n_features_in_,):
            raise ValueError("feature_names_in_ and n_features_in_ disagree")
        self._set_components(self.components_)
        if self._problems()[0].n_features != self.n_features_in_:
            raise ValueError("components_ and n_features_in_ disagree")

    @property
    def _n_features_out(self) -> int:
        return self.components_.size // self.components_.shape[-1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags


class ReconstructingMixin:
    """``inverse_transform`` for an estimator with one dictionary."""

    def inverse_transform(self: Any, X: Any) -> Any:
        """Return the signals that the codes ``X`` stand for, ``X @ components_``."""
        check_is_fitted(self, "components_")
        codes = X if hasattr(X, "tocsr") or is_dask(X) else as_numbers(X, "X", (1, 2))
        if codes.shape[-1] != len(self.components_):
            raise ValueError(
                f"The codes have {codes.shape[-1]} columns, but there are "
                f"{len(self.components_)} atoms."
            )
        return codes @ self.components_
