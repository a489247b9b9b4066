"""Passes of block coordinate descent over the atoms, which threads share by panels."""

import time
from collections.abc import Callable

import numpy as np

from tddl_nb.base.threads import ALONE, Workers, row_blocks
from tddl_nb.kernels.atoms import Sweep, finish_panel, start_panel
from tddl_nb.kernels.jit import Floats
from tddl_nb.kernels.padding import aligned_zeros, padded
from tddl_nb.kernels.tiles import STRIP, TOGETHER, cut_strips

PANEL = 24  # the most atoms whose slopes come from one matrix product
SHARED_SWEEP = 2**20  # multiplications in all those products that are worth a second thread
NAP = 1e-5  # seconds; a thread that waits long gives its core to the one that it waits for


class Sweeper:
    """Moves the atoms ``D`` in place, for the statistics ``A`` and ``B`` as they then are."""

    def __init__(self, D: Floats, A: Floats, B: Floats, positive: bool, workers: Workers) -> None:
        (n_atoms, length), n_panels = D.shape, 2 * -(-len(D) // (2 * PANEL))
        size = padded(-(-n_atoms // n_panels), TOGETHER)
        self._panels = row_blocks(n_atoms, size)
        self._team = workers if n_atoms * D.size >= SHARED_SWEEP else ALONE
        # Panels end in order, so one room for each thread is enough.
        n_rooms = min(self._team.n_threads, len(self._panels))
        self._rooms = [aligned_zeros(size, padded(length)) for _ in range(n_rooms)]
        strips = aligned_zeros(-(-length // STRIP), n_atoms * STRIP)
        self._sweep = Sweep(D, A, B, strips, np.zeros(1, np.intp), bool(positive))
        self.catch_up(0, n_atoms)

    def catch_up(self, first: int, last: int) -> None:
        """Take note that something else has changed atoms in ``D[first:last]``."""
        cut_strips(self._sweep.D, first, last, self._sweep.strips)

    def run(self, damping: float, then: Callable[[int, int], None]) -> None:
        """Make one pass, and call ``then`` with the bounds of each panel that has been moved."""

        def move(number: int) -> None:
            panel, slopes = self._panels[number], self._rooms[number % len(self._rooms)]
            work, done = (self._sweep, panel.start, panel.stop, slopes), 0
            start_panel(*work)
            while (done := finish_panel(*work, done, damping)) < panel.stop:
                self._team.check()
                time.sleep(NAP)
            then(panel.start, panel.stop)

        self._sweep.board[0] = 0
        self._team.map(move, range(len(self._panels)))
