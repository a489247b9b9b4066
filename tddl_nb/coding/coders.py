"""Three routes to the same codes: with no Gram matrix, the exact one or a rounded one."""

import math
import threading
from functools import cached_property
from typing import Any

import numpy as np

from tddl_nb.base.checks import LARGEST_NORM
from tddl_nb.base.threads import ALONE, Workers
from tddl_nb.coding.norms import squared_norms
from tddl_nb.coding.task import fill_gram, fill_symmetric, new_gram
from tddl_nb.coding.workspace import grown_active_set, grown_codes, new_active_set
from tddl_nb.kernels.active_set import Method, Status, Task
from tddl_nb.kernels.block import ENCODERS, Codes
from tddl_nb.kernels.jit import Floats, read_only
from tddl_nb.kernels.lines import BROAD
from tddl_nb.kernels.packs import WIDTH
from tddl_nb.kernels.padding import CACHE_LINE, aligned_copy, aligned_zeros, padded_zeros
from tddl_nb.kernels.rounding import FULL_SCALE, correlate_rounded, fill_rounded_gram, round_atoms
from tddl_nb.kernels.tiles import STRIP, correlate
from tddl_nb.kernels.vectors import all_within, lay_out

SMALL_DICTIONARY = 2**15  # entries, up to which our own product is quicker than that of BLAS
SHARED_GRAM = 2**24  # multiplications in D D^T that are worth a second thread

#: The fewest atoms, features and entries of a dictionary for which rounding saves time.
#: Polishing also needs a whole pack of features.
ROUNDED_ATOMS, ROUNDED_FEATURES, ROUNDED_ENTRIES = 96, WIDTH, 2**15
MOST_ERROR = 0.03  # of a rounded correlation, as a share of lambda1
SINGLE_RANGE = 1e20  # coefficients of up to this size, or its inverse, are safe in float32

_ENDS = (Status.DONE.value, Status.TOO_ROUGH.value)


class Coder:
    """Codes blocks of signals from the dictionary itself. Each thread keeps a workspace."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.gram: Any = None
        self.ready = False  # whether all that is derived from the dictionary is up to date
        self._lock = threading.Lock()
        self._spare: dict[int, Any] = {}

    def prepare(self, workers: Workers) -> None:
        """Catch up with the dictionary, unless that is done."""
        with self._lock:
            if not self.ready:
                D = self.task.dictionary
                self._derive(workers if len(D) * D.size >= SHARED_GRAM else ALONE)
                self.ready = True

    def run(
        self, X: Floats, first_row: int, init: Floats, codes: Codes, done: int, workers: Workers
    ) -> tuple[Codes, int]:
        """Add to the ``codes`` that are ``done``; return them, and how many are done then.

        ``X`` is a block of the user's signals, which starts at their ``first_row``.
        """
        task, thread = self.task, threading.get_ident()
        spare = self._spare.pop(thread, None)  # kept only from a block that was finished
        active, C = spare or (new_active_set(task, self.gram), X[:0])
        if len(C) < len(X):
            C = padded_zeros(len(X), len(task.norms))
        block = C[: len(X)]
        if (energies := self._correlate(X, first_row, block)) is None:
            return codes, done
        kernel = ENCODERS[task.method == Method.LASSO, task.unit > 0]
        encode, given = kernel.again() if spare else kernel, X if task.unit else init
        if done:
            active.now["signal"] = done
        while (status := encode(task, active, block, energies, given, codes)) not in _ENDS:
            workers.check()
            if status == Status.ACTIVE_SET_FULL:
                active = grown_active_set(task, active)
            elif status == Status.OUTPUT_FULL:
                codes = grown_codes(codes)
        if status == Status.TOO_ROUGH:
            return codes, active.now["signal"]
        self._spare[thread] = active, C
        return codes, len(X)

    def _derive(self, workers: Workers) -> None:
        """Compute what this route needs of the dictionary."""

    def _correlate(self, X: Floats, first_row: int, C: Floats) -> Floats | None:
        """Fill ``C`` and return the signals' checked squared norms, unless they do not suit."""
        energies = squared_norms(X, "X", first_row)
        np.matmul(X, self.task.dictionary.T, out=C[:, : len(self.task.norms)])
        return energies


class GramCoder(Coder):
    """Scans the exact Gram matrix."""

    def _derive(self, workers: Workers) -> None:
        if self.gram is None:
            self.task, self.gram = self.task._replace(lazy=False), new_gram(len(self.task.norms))
        self._fill(workers)

    def _fill(self, workers: Workers) -> None:
        fill_gram(self.task, self.gram, workers)


class SmallCoder(GramCoder):
    """The same for a small dictionary, with our own matrix product."""

    @cached_property
    def _strips(self) -> Floats:
        n_atoms, length = self.task.dictionary.shape
        return aligned_zeros(-(-n_atoms // STRIP), STRIP * length)

    def _fill(self, workers: Workers) -> None:
        lay_out(D := self.task.dictionary, self._strips)

        def multiply(rows: slice) -> None:
            atoms, unused = read_only(D[rows]), np.empty(len(D))
            correlate(atoms, D, self._strips, rows.start, self.gram[rows], unused)

        fill_symmetric(self.gram, multiply, self.task.lambda2, workers)

    def _correlate(self, X: Floats, first_row: int, C: Floats) -> Floats | None:
        D, energies = self.task.dictionary, np.empty(len(X))
        correlate(X, D, self._strips, len(D), C, energies)
        return _checked(energies, X, first_row)


class RoundedCoder(Coder):
    """Solves the problem in 16 bits and polishes the codes. It stops where that does not pay."""

    @staticmethod
    def suits(task: Task) -> bool:
        """Return whether the task is of a kind and size for which rounding can pay."""
        (n_atoms, length), size = task.dictionary.shape, task.dictionary.size
        large = n_atoms >= ROUNDED_ATOMS and length >= ROUNDED_FEATURES and size >= ROUNDED_ENTRIES
        return large and not task.sum_to_one

    def resolves(self, energies: Floats) -> bool:
        """Return whether rounding is fine enough for signals of these squared norms."""
        unit, lambda1 = self.task.unit if self.ready else self._unit(), self.task.lambda1
        slope = (FULL_SCALE * unit) ** -2  # the size of a LARS direction
        in_range = all(1 / SINGLE_RANGE < size < SINGLE_RANGE for size in (slope, lambda1 * slope))
        error = math.sqrt(self.task.dictionary.shape[1] * float(energies.max())) * unit
        return in_range and error < MOST_ERROR * lambda1

    def _unit(self) -> float:
        """Return the unit with which the Gram matrix, ``lambda2`` included, fits in 32 bits."""
        return math.hypot(self.task.norms.max(), math.sqrt(self.task.lambda2)) / FULL_SCALE

    def _derive(self, workers: Workers) -> None:
        D, unit = self.task.dictionary, self._unit()
        if self.gram is None:
            self.gram, n_pairs = new_gram(len(D), np.int32), (D.shape[1] + 1) // 2
            self._atoms = np.empty((len(D), n_pairs), np.int32)
            self._panels = aligned_zeros(-(-len(D) // BROAD), BROAD * n_pairs, np.int32)
            D = D if D.ctypes.data % CACHE_LINE == 0 else aligned_copy(D)  # a borrowed one
        self.task = self.task._replace(dictionary=D, lazy=False, unit=unit)
        round_atoms(D, unit, self._atoms, self._panels)

        def multiply(rows: slice) -> None:
            fill_rounded_gram(self._atoms, self._panels, rows.start, rows.stop, self.gram)

        fill_symmetric(self.gram, multiply, math.ceil(self.task.lambda2 / unit**2), workers)

    def _correlate(self, X: Floats, first_row: int, C: Floats) -> Floats | None:
        four, energies = np.empty((4, self._atoms.shape[1]), np.int32), np.empty(len(X))
        correlate_rounded(X, self.task.unit, self._panels, four, C, energies)
        energies = _checked(energies, X, first_row)
        return energies if self.resolves(energies) else None


def _checked(energies: Floats, X: Floats, first_row: int) -> Floats:
    """Return the squared norms that a kernel found, after a closer look if any is unusual."""
    return energies if all_within(energies, LARGEST_NORM**2) else squared_norms(X, "X", first_row)
