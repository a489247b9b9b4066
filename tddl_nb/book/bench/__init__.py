"""``tddl-nb bench``: every public function against its peers, as ratios from one run."""

import argparse
import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tddl_nb.base.threads import thread_count
from tddl_nb.book.bench import coding, learning, processes, scenes
from tddl_nb.book.bench.peers import machine, spams
from tddl_nb.book.bench.timing import Row, geometric_mean
from tddl_nb.book.bench.workloads import (
    HELD_OUT,
    HELD_OUT_LEARNING,
    TUNED,
    TUNED_LEARNING,
    Workload,
)
from tddl_nb.datasets import DataUnavailableError

GROUPS = ("encode", "one", "path", "learn", "task", "unmix", "growth", "start", "large")
NEED_SPAMS = ("learn", "task")


def main(argv: list[str]) -> int:
    """Run the benchmarks that ``argv`` names, and print a line for each comparison."""
    parser = argparse.ArgumentParser(prog="tddl-nb bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of: {', '.join(GROUPS)}")
    parser.add_argument("--held-out", action="store_true", help="shapes and seeds not tuned on")
    parser.add_argument(
        "--threads", type=int, nargs="+", default=sorted({1, min(2, thread_count(None))})
    )
    args = parser.parse_args(argv)
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"unknown group {', '.join(unknown)}; choose from {', '.join(GROUPS)}")
    if min(args.threads) < 1:
        parser.error("--threads must be at least 1")
    os.environ["TDDL_NB_PROGRESS"] = "0"
    print(machine())
    print("Columns: work, threads, our time, the peer's, peer / ours, ours / the matrix product.")
    print("In the notes, a ratio is a time divided by ours.")
    for group in args.groups or GROUPS:
        print(f"\n{group}")
        if group in NEED_SPAMS and not spams():
            print("not run: it needs SPAMS, from the [bench] extra")
            continue
        for job in _jobs(group, args.held_out, args.threads):
            for row in _available(job):
                print(row, flush=True)
    return 0


def _available(job: Callable[[], Iterator[Row | str]]) -> Iterator[Row | str]:
    try:
        yield from job()
    except DataUnavailableError as error:
        yield f"not run: {error}"


def _jobs(group: str, held_out: bool, threads: list[int]) -> list[Callable[[], Any]]:
    loads = HELD_OUT if held_out else TUNED
    some = [loads[i] for i in ((0, 6, 8) if held_out else (0, 6, 9))]
    match group:
        case "encode":
            return [partial(_encode, loads, n) for n in threads]
        case "one":
            return [partial(coding.one_signal_rows, load) for load in some]
        case "path":
            return [partial(coding.path_rows, n, held_out) for n in threads]
        case "learn":
            sets = HELD_OUT_LEARNING if held_out else TUNED_LEARNING
            return [partial(learning.dictionary_rows, load, threads) for load in sets]
        case "task":
            sizes, digit = ((70, 200), 8) if held_out else ((50, 300), 3)
            return [partial(learning.task_driven_rows, p, digit, n) for n in threads for p in sizes]
        case "unmix":
            return [partial(scenes.unmix_rows, n, int(held_out)) for n in threads]
        case "growth":
            return [partial(coding.growth_rows, load, max(threads)) for load in some]
        case "start":
            return [processes.start_rows]
    return [partial(scenes.large_rows, max(threads), order) for order in ("bil", "bip", "bsq")]


def _encode(loads: list[Workload], threads: int) -> Iterator[Row | str]:
    results = []
    for load in loads:
        try:
            results.append(coding.encode_rows(load, threads))
            yield results[-1]["auto"]
        except DataUnavailableError as error:
            yield f"not run: {error}"
    for method in ("auto", "lars"):
        rows = [result[method] for result in results]
        if method == "lars":
            yield from rows
        mean = geometric_mean(row.ratio for row in rows)
        yield f"method={method!r} on {threads} thread(s): geometric mean {mean:.1f}x\n"
