"""Benchmarks of the learners against SPAMS."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.base import clone

from tddl_nb import DictionaryLearner, TaskDrivenClassifier, datasets
from tddl_nb.book.bench.peers import blas_threads, numpy_task_driven_step, spams, spams_lasso
from tddl_nb.book.bench.timing import REPEATS, Row, fastest
from tddl_nb.book.bench.workloads import Workload

SIGNALS_SEEN = 40_000  # by SPAMS, which sets the objective to reach
BATCH_SIZE = 512  # our default
JUDGED = 1000  # held-out signals
LADDER = np.geomspace(10, 320, 31).astype(int).tolist()  # steps to try, before a finer search
STEPS, TURNS = 150, 15  # a turn of so many steps is short, and a few can all be disturbed


def steps_to_reach(target: float, objective: Callable[[int], float]) -> int:
    """Climb the ladder until the objective is reached; then try each step since the last rung."""
    for below, rung in pairwise([0, *LADDER]):
        if objective(rung) <= target:
            return next(n for n in range(below + 1, rung + 1) if objective(n) <= target)
    return LADDER[-1]


def dictionary_rows(workload: Workload, thread_counts: list[int]) -> Iterator[Row]:
    """Time reaching the held-out objective that ``spams.trainDL`` reaches, from the same start.

    SPAMS runs with several batch sizes; its best showing is reported. Near a plateau that time
    turns on tiny differences, so a second row compares the two on equally many signals.
    """
    X, held_out = workload.signals(JUDGED)
    first = X[: workload.n_atoms]

    def learner(D: Any, n_steps: int, threads: int | None = None) -> Any:
        return DictionaryLearner(
            lambda1=workload.lambda1,
            dict_init=D,
            n_steps=n_steps,
            n_threads=threads,
            random_state=0,
        ).fit(X)

    @cache  # the same for any number of threads
    def objective(n_steps: int) -> float:
        return -learner(first, n_steps).score(held_out)

    def compare(threads: int, batch_size: int) -> list[Row]:
        """Return the row for the same objective, and at our batch size for the same signals."""
        options = {"lambda1": workload.lambda1, "lambda2": 0.0, "numThreads": threads}
        steps = {"batchsize": batch_size, "iter": SIGNALS_SEEN // batch_size, "verbose": False}
        learned: list[Any] = []
        train = {0: lambda: learned.append(spams().trainDL(X.T, D=first.T, **options, **steps))}
        theirs = fastest(train, 1)[0]
        target = -learner(learned[0].T, 0).score(held_out)
        needed = steps_to_reach(target, objective)
        counts = [needed] + [SIGNALS_SEEN // BATCH_SIZE] * (batch_size == BATCH_SIZE)
        ours = {n: partial(learner, first, n, threads) for n in counts}
        before, after = fastest(ours, 1), fastest(train | ours, REPEATS - 1)
        rows = []
        for n in counts:
            times = min(before[n], after[n]), "SPAMS", min(theirs, after[0])
            note = f"{n} steps, objective {objective(n):.5f} against {target:.5f}"
            rows.append(Row(name, threads, "fit", *times, note=note))
        return rows

    name = f"{workload.name(X.shape[1])}, {len(X)} signals"
    for threads in thread_counts:
        sizes = BATCH_SIZE // 2, BATCH_SIZE, 2 * BATCH_SIZE
        (small,), (usual, same), (large,) = (compare(threads, size) for size in sizes)
        yield min(small, usual, large, key=lambda row: row.ratio)
        yield replace(same, work="    the same number of signals")


def task_driven_rows(n_atoms: int, digit: int, threads: int) -> Iterator[Row]:
    """Time steps and predictions for one USPS digit against the rest, from the same start."""
    usps, lambda1, lambda2, rate = datasets.load_usps(), 0.15, 0.01, 3.0
    X, y = (
        usps.X_train - usps.X_train.mean(axis=1, keepdims=True),
        np.where(usps.y_train == digit, 1, -1),
    )
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    model = TaskDrivenClassifier(
        n_atoms, lambda1=lambda1, lambda2=lambda2, nu=1e-5, learning_rate=rate, t0=STEPS, n_steps=0
    )
    model.set_params(n_threads=threads, random_state=0).fit(X, y)
    first, weights = model.components_, model.coef_
    model.set_params(dict_init=first, coef_init=weights, n_steps=STEPS)
    D = first.copy()
    encode = spams_lasso(X[:400], D, lambda1, threads, lambda2=lambda2)

    def their_steps(blas: int) -> None:
        D[:], W, rng = first, weights[0].copy(), np.random.default_rng(0)
        with blas_threads(blas):
            for rows in rng.integers(len(X), size=(STEPS, 200)):
                numpy_task_driven_step(encode, D, W, X[rows], y[rows], lambda2, rate)

    rivals: dict[Any, Any] = {blas: partial(their_steps, blas) for blas in {1, threads}}
    start = clone(model).set_params(n_steps=1)  # the checks and the start are no part of a step
    times = fastest(
        {"start": partial(start.fit, X, y), "ours": partial(model.fit, X, y), **rivals}, TURNS
    )
    ours, peer = (times.pop("ours") - times.pop("start")) / (STEPS - 1), "SPAMS + NumPy"
    yield Row(f"step, {n_atoms} atoms", threads, "step", ours, peer, min(times.values()) / STEPS)

    D[:] = model.components_

    def their_labels(signals: Any) -> Any:
        return np.where(encode(signals) @ model.coef_[0] + model.intercept_ > 0, 1, -1)

    for signals in (X, np.tile(X, (10, 1))):
        times = fastest({f: partial(f, signals) for f in (model.predict, their_labels)})
        ours, theirs = (time / len(signals) for time in times.values())
        work = f"predict, {n_atoms} atoms, {len(signals)} signals"
        yield Row(work, threads, "signal", ours, peer, theirs)
