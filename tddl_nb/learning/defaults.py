"""What ``"auto"`` chooses. Each rule follows the units of X, so scaling X changes nothing."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tddl_nb.base.checks import non_negative, whole_number
from tddl_nb.coding.norms import squared_norms
from tddl_nb.kernels.jit import Floats, Indices, read_only
from tddl_nb.kernels.padding import aligned_empty
from tddl_nb.kernels.rows import copy_rows

SAMPLE = 2000  # rows from which the scales are measured
LAMBDA1_SHARE = 0.1
LAMBDA2_SHARE = 1e-2
FEWEST_ATOMS, MOST_ATOMS = 24, 128


def is_auto(value: Any) -> bool:
    """Return whether an argument was left to us."""
    return isinstance(value, str) and value == "auto"


def given_or(value: Any, name: str, automatic: float) -> float:
    """Return the user's number as it is, or ``automatic``."""
    return automatic if is_auto(value) else non_negative(value, name)


def some_of(n: int, most: int, rng: np.random.Generator) -> Indices:
    """Return all of ``range(n)``, or a sorted sample of ``most``."""
    return np.arange(n) if n <= most else np.sort(rng.choice(n, most, replace=False))


def draw_batches(n: int, size: int, count: int, rng: np.random.Generator) -> Indices:
    """Return rows of ``size`` sorted, independent draws from ``range(n)``, or else of all."""
    if n <= size:
        return np.broadcast_to(np.arange(n), (count, n))
    return np.sort(rng.integers(n, size=(count, size)))


def shuffled_batches(n: int, size: int, seed: int, steps: range) -> Iterator[Indices]:
    """Yield each step's rows. Every pass over the ``n`` rows has an order of its own."""
    per_pass, order = max(n // size, 1), np.arange(0)
    for step in steps:
        number, place = divmod(step, per_pass)
        if place == 0 or step == steps.start:
            order = np.random.default_rng([seed, number, n]).permutation(n)
        yield order[place * size : (place + 1) * size]


def take(X: Any, rows: Indices, out: Floats | None = None) -> Floats:
    """Read rows of an array of any real type or layout as the kernels need them."""
    signals = aligned_empty(len(rows), X.shape[1]) if out is None else out
    if isinstance(X, np.ndarray) and X.dtype == np.float64 and X.flags.aligned and X.flags["C"]:
        copy_rows(read_only(X), np.ascontiguousarray(rows), signals)
    else:
        signals[:] = X[rows]
    return signals


def penalties(X: Any, lambda1: Any, lambda2: Any, rng: np.random.Generator) -> tuple[float, float]:
    """Return the given penalties, or those that suit a sample of ``X``.

    Uncentred spectra differ by far less than their norm, and a table may have one feature in huge
    units. A penalty in proportion to the norm would hide all that tells rows apart. So we use the
    spread: the root mean square norm about the mean, if every feature varied as the typical one.
    """
    sample = take(X, some_of(len(X), SAMPLE, rng))
    spread = norm = float(np.sqrt(squared_norms(sample, "X").mean()))
    if norm == 0:
        raise ValueError("X is all zeros, so there is nothing to learn.")
    if is_auto(lambda1) or is_auto(lambda2):
        deviations = sample.std(axis=0)[np.ptp(sample, axis=0) > 0]
        if len(deviations):
            typical = np.sqrt(len(deviations)) * np.median(deviations)
            spread = float(np.clip(typical, 1e-4 * norm, norm))
    # lambda2 is small beside the squared distance between atoms, about (spread / norm)^2.
    return (
        given_or(lambda1, "lambda1", LAMBDA1_SHARE * spread),
        given_or(lambda2, "lambda2", LAMBDA2_SHARE * (spread / norm) ** 2),
    )


def atom_count(n_components: Any, dict_init: Floats | None, n_signals: int) -> int:
    """Return the given number of atoms, or that of ``dict_init``, or one for eight signals."""
    if n_components is not None:
        n_components = whole_number(n_components, "n_components", 1)
    if dict_init is None:
        return n_components or min(max(n_signals // 8, FEWEST_ATOMS), MOST_ATOMS)
    if n_components not in (None, dict_init.shape[-2]):
        raise ValueError(
            f"n_components is {n_components}, but dict_init has {dict_init.shape[-2]} atoms."
        )
    return dict_init.shape[-2]
