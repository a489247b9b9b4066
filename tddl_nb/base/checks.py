"""Checking and converting what users pass, with errors that name the cause."""

import math
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

#: Norms other than zero must lie between 1 / this and this, so that products of them are floats.
LARGEST_NORM = 1e75


def as_numbers(values: Any, name: str, ndims: Collection[int] = (2,)) -> NDArray[Any]:
    """Return ``values`` as a real array. An array of any real type is not copied."""
    if type(values) is not np.ndarray:
        if hasattr(values, "toarray"):
            raise ValueError(f"{name} is a sparse matrix; pass {name}.toarray().")
        if np.ma.isMaskedArray(values) and np.ma.is_masked(values):
            raise ValueError(f"{name} has masked entries; fill them or leave them out.")
    try:
        array = np.asarray(values)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a rectangular array of numbers with none missing: {error}"
        ) from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype.name}.")
    if array.ndim not in ndims:
        allowed = " or ".join(str(ndim) for ndim in ndims)
        raise ValueError(f"{name} must have {allowed} dimensions, but has shape {array.shape}.")
    return array


def as_floats(values: Any, name: str, ndims: Collection[int] = (2,)) -> NDArray[np.float64]:
    """Return ``values`` as a finite, contiguous, native float64 array."""
    array = np.ascontiguousarray(as_numbers(values, name, ndims), dtype=np.float64)
    require_finite(array, name)
    return array


def require_finite(array: NDArray[Any], name: str, first_row: int = 0) -> None:
    """Refuse NaN and infinity, and say where the first is."""
    finite = np.isfinite(array)
    if not finite.all():
        where = tuple(np.argwhere(~finite)[0])
        cause = "NaN" if np.isnan(array[where]) else "infinity"
        index = ", ".join(map(str, (where[0] + first_row, *where[1:])))
        raise ValueError(f"{name} contains {cause}, first at {name}[{index}].")


def require_finite_rows(array: NDArray[Any], name: str, spread: Callable[..., Any] = map) -> None:
    """The same for a matrix that may be larger than memory, whose blocks threads may share."""
    if array.dtype.kind == "f":
        step = 1 + 2**20 // array.shape[1]
        blocks = [array[start : start + step] for start in range(0, len(array), step)]
        for i, finite in enumerate(spread(lambda block: np.isfinite(block).all(), blocks)):
            if not finite:
                require_finite(blocks[i], name, i * step)


def non_negative(value: Any, name: str) -> float:
    """Return ``value`` as a float, if it is a finite number of at least zero."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, (float, Real)) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a finite, non-negative number, not {value!r}.")
    return float(value)


def fraction(value: Any, name: str) -> float:
    """Return ``value`` as a float, if it is a number from 0 to 1."""
    if non_negative(value, name) > 1:
        raise ValueError(f"{name} must lie between 0 and 1, not {value}.")
    return float(value)


def whole_number(value: Any, name: str, least: int) -> int:
    """Return ``value`` as an int, if it is a whole number of at least ``least``."""
    if not isinstance(value, (int, Integral)) or value < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {value!r}.")
    return int(value)


def one_of(value: Any, name: str, options: Collection[str]) -> str:
    """Return ``value``, if it is one of ``options``."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")
    return value


def flag(value: Any, name: str) -> bool:
    """Return ``value`` as a bool, if it is one."""
    if not isinstance(value, (int, np.bool_)) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)
