"""Coding signals with one call."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tddl_nb.base.lazy import is_dask, map_rows
from tddl_nb.coding.problem import Problem


def sparse_encode(
    X: ArrayLike,
    dictionary: ArrayLike,
    lambda1: float,
    *,
    lambda2: float = 0.0,
    method: str = "auto",
    positive: bool = False,
    sum_to_one: bool = False,
    init: Any = None,
    sparse: bool = False,
    n_threads: int | None = None,
) -> Any:
    """Find the exact elastic-net code of each signal.

    For each row ``x`` of ``X``, minimise over ``a``::

        1/2 ||x - a @ dictionary||^2 + lambda1 ||a||_1 + lambda2/2 ||a||^2

    Every code is checked against the optimality conditions (see :func:`~tddl_nb.is_exact`).

    Parameters
    ----------
    X : array of shape (n_signals, n_features) or (n_features,)
        The signals, of any real type. A memory map is read block by block. A Dask array gives
        a lazy result.
    dictionary : array of shape (n_atoms, n_features)
        The atoms, used as given. They need not have unit norm or be independent.
    lambda1, lambda2 : float
        The penalties, at least zero.
    method : {"auto", "feature_sign", "lars"}
        The solver. ``"auto"`` is feature-sign search, the faster on every benchmark. Where it
        pays, either starts on data rounded to 16 bits and finishes in float64.
    positive : bool
        Whether codes must be non-negative.
    sum_to_one : bool
        Whether each code must also sum to one. It needs ``positive`` and feature-sign search.
    init : array or sparse matrix of shape (n_signals, n_atoms), optional
        Codes from which feature-sign search starts. Entries that are infeasible, or whose atoms
        depend on earlier ones, start at zero.
    sparse : bool
        Whether to return a ``scipy.sparse.csr_array``.
    n_threads : int, optional
        By default all cores that the process may use, at most ``OMP_NUM_THREADS``. The codes
        are the same for any number.

    Returns
    -------
    array of shape (n_signals, n_atoms) or (n_atoms,)
        The codes, in float64. Inactive coefficients are exactly zero.

    Raises
    ------
    ValueError
        For NaN, infinity, masked entries, shapes that disagree or options that conflict.
    UncertifiedCodeError
        If float64 cannot hold an exact code.

    Examples
    --------
    >>> from tddl_nb import sparse_encode
    >>> sparse_encode([[1.0, 0.05], [1.0, -1.0]], [[1, 0], [0, 1]], 0.1)
    array([[ 0.9,  0. ],
           [ 0.9, -0.9]])
    """
    problem = Problem(
        dictionary,
        lambda1,
        lambda2=lambda2,
        method=method,
        positive=positive,
        sum_to_one=sum_to_one,
        borrow=not is_dask(X),
    )
    return encode_any(problem, X, init, sparse, n_threads)


def encode_any(problem: Problem, X: Any, init: Any, sparse: bool, n_threads: int | None) -> Any:
    """Code an array now, or a Dask array lazily, with one thread a chunk by default."""
    if not is_dask(X):
        return problem.encode(X, init=init, sparse=sparse, n_threads=n_threads)
    if sparse:
        raise ValueError("sparse=True is not available for a Dask array; its chunks are dense.")
    if init is not None and (hasattr(init, "tocsr") or np.shape(init)[:-1] != X.shape[:1]):
        raise ValueError(
            "With a Dask array, init must be a dense array with a row for each signal."
        )
    encode_chunk = partial(_encode_chunk, problem, 1 if n_threads is None else n_threads)
    return map_rows(encode_chunk, X, *([] if init is None else [init]))


def _encode_chunk(problem: Problem, n_threads: int, X: Any, init: Any = None) -> Any:
    return problem.encode(X, init=init, n_threads=n_threads)
