"""A dictionary and its penalties, prepared once for coding many signals."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.sparse import csr_array

from tddl_nb.base.checks import as_floats, as_numbers, flag, non_negative, one_of
from tddl_nb.base.memory import require_memory
from tddl_nb.base.threads import Workers, row_blocks
from tddl_nb.coding.coders import SMALL_DICTIONARY, Coder, GramCoder, RoundedCoder, SmallCoder
from tddl_nb.coding.norms import atom_norms, squared_norms
from tddl_nb.coding.rescue import alternatives, first_exact
from tddl_nb.coding.task import LARGEST_GRAM, make_task
from tddl_nb.coding.workspace import new_codes
from tddl_nb.kernels.active_set import Method
from tddl_nb.kernels.block import Codes, scatter
from tddl_nb.kernels.jit import Floats, read_only
from tddl_nb.kernels.padding import aligned_copy

METHODS = ("auto", "feature_sign", "lars")
ATOMS_A_SIGNAL = 50  # the whole Gram matrix pays once there is a signal for so many atoms
ROUNDED_SIGNALS = 16  # the fewest that are worth rounding
BLOCK_ENTRIES = 2**17  # correlations in a block, so that they stay in the cache
SHARED_WORK = 2**21  # multiplications in a block's correlations that are worth a thread
MOST_PARTS = 8  # of a learner's batch
BLOCK_ROWS = (128, 1024)  # the fewest and the most signals in a block


class Problem:
    """A checked dictionary with its penalties and constraints; see ``sparse_encode``.

    A Gram matrix is computed by the first call that has enough signals to pay for it, and kept.
    One object may be used by several threads at once. It copies the dictionary, unless it may
    ``borrow`` it for the length of one call.
    """

    def __init__(
        self,
        dictionary: ArrayLike,
        lambda1: float,
        *,
        lambda2: float = 0.0,
        method: str = "auto",
        positive: bool = False,
        sum_to_one: bool = False,
        borrow: bool = False,
    ) -> None:
        D = as_numbers(dictionary, "dictionary")
        if not (borrow and D.flags.carray and D.dtype == np.float64):
            D = aligned_copy(D)
        if D.size == 0:
            raise ValueError(f"dictionary is empty: its shape is {D.shape}.")
        positive, sum_to_one = flag(positive, "positive"), flag(sum_to_one, "sum_to_one")
        lars = one_of(method, "method", METHODS) == "lars"
        if sum_to_one and not positive:
            raise ValueError("sum_to_one=True needs positive=True.")
        if sum_to_one and lars:
            raise ValueError(
                "sum_to_one=True fixes the L1 norm, so there is no path for method='lars' to "
                "follow. Use method='feature_sign'."
            )
        self.task = make_task(
            D,
            atom_norms(D),
            non_negative(lambda1, "lambda1"),
            non_negative(lambda2, "lambda2"),
            Method.LASSO if lars else Method.FEATURE_SIGN,
            positive=positive,
            sum_to_one=sum_to_one,
            lazy=True,
        )
        self.n_atoms, self.n_features = D.shape
        self.block_rows = min(max(BLOCK_ENTRIES // max(D.shape), BLOCK_ROWS[0]), BLOCK_ROWS[1])
        self._make_coders()

    def __getstate__(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if not isinstance(part, Coder)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Take writable copies, since joblib and Dask may hand over read-only arrays."""
        task = state["task"]
        task = task._replace(dictionary=task.dictionary.copy(), norms=task.norms.copy())
        vars(self).update(state, task=task)
        self._make_coders()

    def has_dictionary(self, D: Floats) -> bool:
        """Return whether the atoms are still those of ``D``."""
        return D.shape == self.task.dictionary.shape and bool((self.task.dictionary == D).all())

    def refresh(self) -> None:
        """Catch up after a learner has changed ``task.dictionary`` in place."""
        self.task.norms[:] = atom_norms(self.task.dictionary)
        self._with_gram.ready = self._rounded.ready = False

    def prepare(self, workers: Workers) -> None:
        """Compute the Gram matrix, unless it is there already or too large."""
        if self.n_atoms <= LARGEST_GRAM:
            self._with_gram.prepare(workers)

    def _make_coders(self) -> None:
        with_gram = SmallCoder if self.task.dictionary.size <= SMALL_DICTIONARY else GramCoder
        self._lazy, self._with_gram = Coder(self.task), with_gram(self.task)
        self._rounded = RoundedCoder(self.task)

    def coder_for(self, X: Any, n_signals: int, init: Any = None) -> Coder:
        """Choose the coder, still to be prepared, for so many signals like the first of ``X``."""
        if n_signals * ATOMS_A_SIGNAL < self.n_atoms or self.n_atoms > LARGEST_GRAM:
            return self._with_gram if self._with_gram.ready else self._lazy
        if init is None and n_signals >= ROUNDED_SIGNALS and RoundedCoder.suits(self.task):
            first = np.ascontiguousarray(X[:ROUNDED_SIGNALS], dtype=np.float64)
            if self._rounded.resolves(squared_norms(first, "X")):
                return self._rounded
        return self._with_gram

    def encode(
        self, X: ArrayLike, *, init: Any = None, sparse: bool = False, n_threads: int | None = None
    ) -> Any:
        """Return the codes of the rows of ``X``, or the code of one signal."""
        signals = self.check_signals(X, (1, 2))
        rows = signals[None] if signals.ndim == 1 else signals
        init = None if init is None else self.check_init(init, len(rows))
        if flag(sparse, "sparse"):
            return self._as_csr(self.map_blocks(rows, _compressed, init, n_threads))
        codes = self._dense_zeros(len(rows))
        self.map_blocks(rows, lambda at, block: scatter(*block[:3], codes[at]), init, n_threads)
        return codes[0] if signals.ndim == 1 else codes

    def encode_with_residuals(
        self, X: ArrayLike, *, n_threads: int | None = None
    ) -> tuple[Floats, Floats]:
        """Return dense codes, and each ``||x - D a||`` to about 1e-7 ``||x||``."""
        signals = self.check_signals(X)
        codes, residuals = self._dense_zeros(len(signals)), np.empty(len(signals))

        def keep(at: slice, block: Codes) -> None:
            scatter(*block[:3], codes[at])
            np.sqrt(block.squared_errors, out=residuals[at])

        self.map_blocks(signals, keep, None, n_threads)
        return codes, residuals

    def check_signals(self, X: ArrayLike, ndims: tuple[int, ...] = (2,)) -> Any:
        """Return ``X`` as an array, not copied, whose rows have the length of the atoms."""
        signals = as_numbers(X, "X", ndims)
        if signals.shape[-1] != self.n_features:
            raise ValueError(
                f"The signals in X have {signals.shape[-1]} features, but the atoms have "
                f"{self.n_features}. Both are rows: X has shape {signals.shape} and dictionary "
                f"{self.task.dictionary.shape}."
            )
        return signals

    def map_blocks(
        self, X: Any, use: Callable[[slice, Codes], Any], init: Any, n_threads: int | None
    ) -> list[Any]:
        """Code ``X`` block by block, in threads, and return ``use(rows, codes)`` for each."""

        def work(rows: slice) -> Any:
            start = None if init is None else init[rows]
            return use(rows, self.solve(coder, X[rows], workers, init=start, first_row=rows.start))

        coder = self.coder_for(X, len(X), init)
        small = len(X) == 1 and self.task.dictionary.size < SHARED_WORK
        workers = Workers(1 if small and n_threads is None else n_threads)
        if small and (coder.ready or coder is self._lazy):
            return [work(slice(0, 1))]  # holding BLAS back would take longer than the work
        with workers:
            coder.prepare(workers)
            return workers.map(work, row_blocks(len(X), self.block_rows))

    def n_parts(self, n_signals: int) -> int:
        """Return into how many parts to cut a learner's batch: pairs, if it is worth sharing."""
        if n_signals * self.task.dictionary.size < SHARED_WORK:
            return 1
        return min(2 * -(-n_signals // (2 * self.block_rows)), MOST_PARTS)

    def solve(
        self,
        coder: Coder,
        X: Any,
        workers: Workers,
        *,
        init: Any = None,
        first_row: int = 0,
        room: Codes | None = None,
    ) -> Codes:
        """Return the certified codes of one block. A given ``room`` may ask for their factors."""
        X = np.array(X, np.float64, order="C", copy=None if X.flags.aligned else True)
        if init is not None:
            init = np.array(as_floats(init.toarray() if hasattr(init, "tocsr") else init, "init"))
        codes = self._run(coder, X, workers, init, first_row, room)
        if not np.count_nonzero(codes.doubtful):
            return codes
        dense, factors = _dense(codes, self.n_atoms), len(codes.factor_starts) > 0
        for n in np.flatnonzero(codes.doubtful).tolist():
            candidates: Iterable[Floats] = [dense[n]]
            if not factors:  # only the kernel's own code has one
                afresh = partial(self._afresh, X[n], workers)
                candidates = alternatives(self.task, X[n], dense[n], afresh)
            dense[n] = first_exact(self.task, X[n], candidates, first_row + n)
            codes.squared_errors[n] = np.sum((X[n] - dense[n] @ self.task.dictionary) ** 2)
        if factors:
            return codes
        signal, atoms = np.nonzero(dense)
        starts = np.searchsorted(signal, np.arange(len(X) + 1))
        return codes._replace(starts=starts, atoms=atoms.copy(), values=dense[signal, atoms])

    def _run(
        self, coder: Coder, X: Floats, workers: Workers, init: Any, first_row: int, room: Any
    ) -> Codes:
        X, init = read_only(X), np.empty((len(X), 0)) if init is None else init
        codes, done = coder.run(X, first_row, init, room or new_codes(len(X), False), 0, workers)
        if done == len(X):
            return codes
        self._with_gram.prepare(Workers(1, workers))
        return self._with_gram.run(X, first_row, init, codes, done, workers)[0]

    def _afresh(self, x: Floats, workers: Workers) -> Floats:
        """Return feature-sign's code from a cold start."""
        coder = Coder(self.task._replace(method=int(Method.FEATURE_SIGN)))
        return _dense(self._run(coder, x[None], workers, None, 0, None), self.n_atoms)[0]

    def check_init(self, init: Any, n_signals: int) -> Any:
        if self.task.method != Method.FEATURE_SIGN:
            raise ValueError("init has no meaning with method='lars', which starts from zero.")
        sparse = hasattr(init, "tocsr")
        init = init.tocsr() if sparse else np.atleast_2d(as_numbers(init, "init", (1, 2)))
        if init.shape != (n_signals, self.n_atoms):
            raise ValueError(
                f"init must have the shape of the codes, {(n_signals, self.n_atoms)}, "
                f"not {init.shape}."
            )
        return init

    def _dense_zeros(self, n_signals: int) -> Floats:
        what = f"A dense result of {n_signals:,} x {self.n_atoms:,} codes"
        require_memory(8 * n_signals * self.n_atoms, what, "Pass sparse=True, or code X in parts.")
        return np.zeros((n_signals, self.n_atoms))

    def _as_csr(self, blocks: list[tuple[Any, Any, Any]]) -> Any:
        nothing = (np.zeros(1, np.intp), np.zeros(0, np.int32), np.zeros(0))
        counts, atoms, values = map(np.concatenate, zip(nothing, *blocks, strict=True))
        starts = np.cumsum(counts, dtype=np.int32 if len(atoms) < 2**31 else np.int64)
        return csr_array((values, atoms, starts), shape=(len(starts) - 1, self.n_atoms))


def _dense(codes: Codes, n_atoms: int) -> Floats:
    dense = np.zeros((len(codes.doubtful), n_atoms))
    scatter(*codes[:3], dense)
    return dense


def _compressed(_: slice, codes: Codes) -> tuple[Any, Any, Any]:
    used = codes.starts[-1]
    counts = codes.starts[1:] - codes.starts[:-1]
    return counts, codes.atoms[:used].astype(np.int32), codes.values[:used].copy()
