"""One budget of threads: ours run the kernels, and BLAS stays on one thread inside them."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache
from queue import SimpleQueue
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from tddl_nb.base.checks import whole_number
from tddl_nb.kernels.waiting import post_and_watch


def thread_count(n_threads: int | None) -> int:
    """Resolve ``None`` to the cores that the process may use, at most ``OMP_NUM_THREADS``."""
    if n_threads is not None:
        return whole_number(n_threads, "n_threads", 1)
    cores = os.process_cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores


@cache
def _blas_libraries(with_scipy: bool) -> list[Any]:
    """Find the loaded BLAS libraries. That is slow, so it is redone only once SciPy's is there."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _SerialBlas:
    """Holds BLAS at one thread while any caller needs that. The setting is process-wide."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders: list[int] = []
        self.before: list[tuple[Any, int]] = []

    def acquire(self) -> None:
        with self.lock:
            if not self.holders:
                for library in _blas_libraries("scipy.linalg" in sys.modules):
                    if (n_threads := library.get_num_threads()) > 1:
                        self.before.append((library, n_threads))
                        library.set_num_threads(1)
            self.holders.append(threading.get_ident())

    def release(self) -> None:
        with self.lock:
            self.holders.remove(threading.get_ident())
            self._restore()

    def after_fork(self) -> None:
        """Forget the threads that the child does not have."""
        self.lock = threading.Lock()
        self.holders = [holder for holder in self.holders if holder == threading.get_ident()]
        self._restore()

    def _restore(self) -> None:
        while self.before and not self.holders:
            library, n_threads = self.before.pop()
            library.set_num_threads(n_threads)


_serial_blas = _SerialBlas()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_serial_blas.after_fork)


class Stopped(Exception):
    """Ends a thread's work because another thread failed or was interrupted."""


class _Helper:
    """A thread that runs the jobs it is given, one at a time.

    Waking a thread takes tens of microseconds, and a learner's job may take only a hundred. So
    each side first watches a board for the other. That only saves time: the queues keep order.
    """

    GIVEN, DONE = range(2)  # the places on the board, which count jobs

    def __init__(self) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._errors: SimpleQueue[BaseException | None] = SimpleQueue()
        self._board, self._given = np.zeros(2, np.intp), 0
        self._thread = threading.Thread(target=self._serve, name="tddl_nb")
        self._thread.start()

    def _serve(self) -> None:
        for done, job in enumerate(iter(self._jobs.get, None), start=1):
            try:
                job()
                self._errors.put(None)
            except BaseException as error:
                self._errors.put(error)
            post_and_watch(self._board, self.DONE, done, self.GIVEN, done + 1)

    def give(self, job: Callable[[], None] | None) -> None:
        self._jobs.put(job)
        self._board[self.GIVEN] = self._given = self._given + 1

    def finish(self) -> None:
        """Wait for the end of the last job, and raise its error if it had one."""
        post_and_watch(self._board, self.GIVEN, self._given, self.DONE, self._given)
        if (error := self._errors.get()) is not None:
            raise error

    def dismiss(self) -> None:
        self.give(None)
        self._thread.join()


class Workers:
    """The threads of one job, as a context manager. None outlives it, so a fork is safe."""

    def __init__(self, n_threads: int | None, parent: Workers | None = None) -> None:
        self.n_threads = thread_count(n_threads)
        self._parent = parent
        self._helpers: list[_Helper] = []
        self._stopped = False

    def __enter__(self) -> Self:
        _serial_blas.acquire()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self._stopped = True
            while self._helpers:
                self._helpers.pop().dismiss()
        finally:
            _serial_blas.release()

    def check(self) -> None:
        """Raise ``Stopped`` if the job is over. Long tasks call this between kernel calls."""
        if self._stopped:
            raise Stopped
        if self._parent is not None:
            self._parent.check()

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Apply ``function`` to every item. The calling thread takes its share."""
        n_others = min(self.n_threads, len(items)) - 1
        if n_others <= 0:
            return [function(item) for item in items]
        results: list[Any] = [None] * len(items)
        queue = iter(range(len(items)))

        def work() -> None:
            try:
                for index in queue:
                    self.check()
                    results[index] = function(items[index])
            except Stopped:
                pass
            except BaseException:
                self._stopped = True
                raise

        while len(self._helpers) < n_others:
            self._helpers.append(_Helper())
        for helper in (helpers := self._helpers[:n_others]):
            helper.give(work)
        work()
        for helper in helpers:
            helper.finish()
        self.check()
        return results


#: For work that is too short to share.
ALONE = Workers(1)


def row_blocks(n_rows: int, size: int) -> list[slice]:
    """Cut ``range(n_rows)`` into slices. They do not depend on the threads, so nor do results."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]
