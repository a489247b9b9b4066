"""Arrays that can be read in packs: their rows are whole packs, and start on a cache line."""

import ctypes
from typing import Any

import numpy as np

from tddl_nb.kernels.packs import WIDTH

CACHE_LINE = 64  # bytes


def padded(length: int, width: int = WIDTH) -> int:
    """Round ``length`` up to a whole number of packs."""
    return -(-length // width) * width


def aligned_zeros(n_rows: int, length: int, dtype: Any = np.float64) -> Any:
    """Return zeros of shape ``(n_rows, length)`` that start on a cache line."""
    return _aligned(np.zeros(n_rows * length + CACHE_LINE, dtype), n_rows, length)


def aligned_empty(n_rows: int, length: int) -> Any:
    """Return room for such a matrix of float64."""
    return _aligned(np.empty(n_rows * length + CACHE_LINE), n_rows, length)


def _aligned(memory: Any, *shape: int) -> Any:
    address = ctypes.addressof(ctypes.c_char.from_buffer(memory.data))  # quicker than .ctypes
    return np.ndarray(shape, memory.dtype, memory, -address % CACHE_LINE)


def aligned_copy(A: Any) -> Any:
    """Return a float64 copy of a matrix that starts on a cache line."""
    copy = aligned_empty(*A.shape)
    copy[:] = A
    return copy


def padded_zeros(n_rows: int, length: int, dtype: Any = np.float64) -> Any:
    """Return aligned zeros whose rows are padded to whole packs."""
    return aligned_zeros(n_rows, padded(length), dtype)


def padded_rows(A: Any) -> Any:
    """Return ``A`` if its rows are whole packs, and else a padded copy."""
    if A.shape[1] % WIDTH == 0:
        return A
    copy = padded_zeros(*A.shape)
    copy[:, : A.shape[1]] = A
    return copy
