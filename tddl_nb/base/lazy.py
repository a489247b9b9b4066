"""Applying a function of rows to a Dask array, without importing Dask."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
lazy import dask.array


def is_dask(array: Any) -> bool:
    """Return whether ``array`` is a Dask array."""
    return hasattr(type(array), "__dask_graph__") and hasattr(type(array), "map_blocks")


def map_rows(function: Callable[..., Any], X: Any, *others: Any) -> Any:
    """Return ``function(X, *others)`` lazily, one chunk of whole rows at a time.

    The function is tried at once on a row of zeros. That gives the shape and type of its
    result, and shows bad arguments now rather than in a worker.
    """
    if X.ndim != 2:
        raise ValueError(f"A Dask array X must have 2 dimensions, but has shape {X.shape}.")
    X = X.rechunk({1: -1})
    rest = [dask.array.asarray(other).rechunk((X.chunks[0], -1)) for other in others]
    sample = function(*(np.zeros((1, array.shape[1]), array.dtype) for array in (X, *rest)))
    return dask.array.map_blocks(
        partial(_on_chunk, function),
        X,
        *rest,
        chunks=(X.chunks[0], *((length,) for length in sample.shape[1:])),
        drop_axis=1 if sample.ndim == 1 else None,
        meta=sample[:0],
    )


def _on_chunk(function: Callable[..., Any], *chunks: Any, block_id: Any = None) -> Any:
    try:
        return function(*chunks)
    except (ValueError, ArithmeticError) as error:
        error.add_note(f"Rows are counted within chunk {block_id[0]} of the Dask array.")
        raise
