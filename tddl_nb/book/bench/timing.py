"""Timing rivals in turn, and the rows in which the results are reported."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

REPEATS = 7  # on a shared host, fewer turns can all be disturbed


@dataclass(frozen=True)
class Row:
    """One comparison. Times are seconds for one ``unit`` of work."""

    work: str
    threads: int
    unit: str
    ours: float
    peer_name: str = ""
    peer: float = math.nan
    limit: float = math.nan  # the matrix product for the correlations alone
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.peer / self.ours

    def __str__(self) -> str:
        peer = f"{self.peer_name} {duration(self.peer)}" if self.peer_name else ""
        ratio = f"{self.ratio:.1f}x" if self.peer_name else ""
        limit = "" if math.isnan(self.limit) else f"{self.ours / self.limit:.1f}x limit"
        ours = f"{duration(self.ours)}/{self.unit}"
        line = f"{self.work:<46}{self.threads:>2} {ours:>17} {peer:>25} {ratio:>7} {limit:>12}"
        return f"{line}  {self.note}".rstrip()


def duration(seconds: float) -> str:
    """Write a time to three digits, in a fitting unit."""
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("us", 1e-6)
    return f"{seconds / size:.3g} {unit}"


def fastest(
    rivals: Mapping[Any, Callable[[], Any]], repeats: int = REPEATS, calls: int = 1
) -> dict[Any, float]:
    """Return each rival's best time for a call."""
    return {name: min(times) for name, times in in_turns(rivals, repeats, calls).items()}


def in_turns(
    rivals: Mapping[Any, Callable[[], Any]], repeats: int, calls: int = 1
) -> dict[Any, list[float]]:
    """Return each rival's times for a call. They take turns, so that noise hits all alike.

    Work of under a millisecond needs several ``calls`` in a turn.
    """
    times: dict[Any, list[float]] = {name: [] for name in rivals}
    for _ in range(repeats):
        for name, run in rivals.items():
            _wait_for_quiet()
            start = time.perf_counter()
            for _ in range(calls):
                run()
            times[name].append((time.perf_counter() - start) / calls)
    return times


def _wait_for_quiet() -> None:
    """Wait while the last rival's idle BLAS or OpenMP threads still spin on the cores."""
    for _ in range(200):
        used = time.process_time()
        time.sleep(0.005)
        if time.process_time() - used < 0.001:
            return


def geometric_mean(values: Iterable[float]) -> float:
    """Return the geometric mean of the values that are not NaN."""
    logs = [math.log(value) for value in values if not math.isnan(value)]
    return math.exp(sum(logs) / len(logs)) if logs else math.nan
