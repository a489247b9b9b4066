"""Measurements that need a new Python process: start-up time and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial

import psutil

from tddl_nb.book.bench.timing import Row, fastest

FIRST_RESULTS = {
    "sparse_encode": "t.sparse_encode([[1, 2]], [[1, 0], [0, 1]], 0.1)",
    "sparse_encode, rounded": "import numpy; t.sparse_encode(numpy.eye(256), numpy.eye(256), 0.1)",
    "lars_path": "t.lars_path([[1, 0], [0, 1]], [1, 2])",
    "TaskDrivenClassifier": "t.TaskDrivenClassifier(2, n_steps=1).fit([[1, 0], [0, 1]], [0, 1])",
}


def run_python(setup: str, work: str, folder: str) -> tuple[float, int]:
    """Return the seconds that ``work`` takes in a new process, and its peak resident bytes."""
    script = (
        f"{setup}\nimport time; t = time.perf_counter()\n{work}\nprint(time.perf_counter() - t)"
    )
    environment = {**os.environ, "TDDL_NB_PROGRESS": "0"}
    peak, command = 0, [sys.executable, "-c", script]
    with psutil.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return float(process.stdout.read()), peak


def start_rows() -> Iterator[Row]:
    """Time a first result in a new process: with no compiled kernels, then with their cache."""
    with tempfile.TemporaryDirectory() as folder:
        # The first process leaves Python's bytecode, which an ordinary installation has.
        settings = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}

        def start(call: str, cache: str | None = None) -> None:
            # The clock stops at the result, so the process does not take the time to tidy up.
            command = [sys.executable, "-c", f"import os, tddl_nb as t; {call}; os._exit(0)"]
            kernels = {"NUMBA_CACHE_DIR": cache or tempfile.mkdtemp(dir=folder)}
            environment = {**os.environ, **settings, **kernels, "TDDL_NB_PROGRESS": "0"}
            subprocess.run(command, env=environment, check=True)

        for name, call in FIRST_RESULTS.items():
            cold, warm = partial(start, call), partial(start, call, folder)
            warm()
            times = fastest({"no cache": cold, "warm cache": warm}, 3)
            yield from (Row(f"{name}, {kind}", 1, "start", time) for kind, time in times.items())
