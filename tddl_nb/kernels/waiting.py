"""Waiting for another thread without going to sleep."""

from typing import Any

from numba import types

from tddl_nb.kernels.jit import Indices, kernel
from tddl_nb.kernels.packs import primitive

PATIENCE = 2**15  # looks, which take about as long as being woken up a few times


@primitive
def _fence(_: Any) -> Any:
    """Make the processor and the compiler read memory afresh."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.fence("seq_cst")

    return types.none(), emit


@kernel
def post(board: Indices, place: int, number: int) -> None:
    """Set ``board[place]``. Whoever sees that also sees all that this thread wrote before."""
    _fence()
    board[place] = number


@kernel
def watch(board: Indices, place: int, awaited: int) -> int:
    """Wait, but only briefly, until ``board[place] >= awaited``. Return what was last seen."""
    seen = 0
    for _ in range(PATIENCE):
        seen = board[place]
        _fence()
        if seen >= awaited:
            break
    return seen


@kernel
def post_and_watch(board: Indices, mine: int, number: int, theirs: int, awaited: int) -> None:
    """Do both in one call from Python."""
    post(board, mine, number)
    watch(board, theirs, awaited)
