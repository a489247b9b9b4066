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
def post_and_watch(board: Indices, mine: int, number: int, theirs: int, awaited: int) -> None:
    """Set ``board[mine]``. Then wait, but only briefly, until ``board[theirs] >= awaited``."""
    board[mine] = number
    for _ in range(PATIENCE):
        _fence()
        if board[theirs] >= awaited:
            break
