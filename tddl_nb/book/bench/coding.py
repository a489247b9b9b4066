"""Benchmarks of ``sparse_encode``, ``SparseCoder`` and ``lars_path``."""

import math
import tracemalloc
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import sklearn.linear_model

from tddl_nb import SparseCoder, datasets, is_exact, lars_path, sparse_encode
from tddl_nb.book.bench.peers import blas_threads, sklearn_lasso, spams, spams_lasso
from tddl_nb.book.bench.timing import Row, fastest, in_turns
from tddl_nb.book.bench.workloads import Workload

CHECKED = 300  # signals whose codes are checked for exactness


def encode_rows(workload: Workload, threads: int, *, others: bool = True) -> dict[str, Row]:
    """Time both methods against SPAMS, all with sparse output. ``others`` adds the notes' times.

    SPAMS gets float64, converted beforehand, since its float32 codes are not exact.
    """
    X, D = workload.data()
    X64, D64 = X.astype(np.float64), D.astype(np.float64)
    penalties: dict[str, Any] = {"lambda2": workload.lambda2, "positive": workload.positive}
    ours = partial(sparse_encode, X, D, workload.lambda1, **penalties, n_threads=threads)
    products = np.empty((len(X), len(D)))
    rivals: dict[str, Any] = {
        "auto": partial(ours, sparse=True),
        "lars": partial(ours, sparse=True, method="lars"),
    }

    def exact_share(codes: Any) -> str:
        exact = is_exact(X[:CHECKED], D, codes[:CHECKED], workload.lambda1, **penalties)
        return f"{exact.mean():.0%} exact"

    codes, _ = rivals["auto"](), rivals["lars"]()
    notes = [f"{codes.nnz / len(X):.0f} non-zeros", exact_share(codes)]
    if spams():
        double = spams_lasso(X64, D64, workload.lambda1, threads, **penalties)
        rivals["spams"] = partial(double, X64)
        notes.append(f"SPAMS {exact_share(double(X64[:CHECKED]))}")
    times = fastest(rivals)
    with blas_threads(threads):
        times |= fastest({"limit": partial(np.matmul, X64, D64.T, out=products)})
    times = {name: time / len(X) for name, time in times.items()}
    if others:
        notes.append(f"dense {fastest({0: ours})[0] / len(X) / times['auto']:.1f}x")
        if spams() and X.dtype == np.float32:
            single = spams_lasso(X, D, workload.lambda1, threads, **penalties)
            time = fastest({0: partial(single, X)})[0] / len(X) / times["auto"]
            notes.append(f"SPAMS in float32 {time:.1f}x, {exact_share(single(X[:CHECKED]))}")
        if not workload.lambda2 and threads == 1:
            few, coder = (
                X64[: 20 + len(X) // 100],
                sklearn_lasso(D64, workload.lambda1, workload.positive),
            )
            with blas_threads(1):  # the difference leaves out its Gram matrix
                both = fastest({n: partial(coder, few[:n]) for n in (1, len(few))}, 1)
            each = (both[len(few)] - both[1]) / (len(few) - 1) + both[1] / len(X)
            notes.append(f"scikit-learn {each / times['auto']:.0f}x")
    return {
        method: Row(
            workload.name(X.shape[1]),
            threads,
            "signal",
            times[method],
            "SPAMS" if spams() else "",
            times.get("spams", math.nan),
            times["limit"],
            ", ".join(notes) if method == "auto" else "",
        )
        for method in ("auto", "lars")
    }


def one_signal_rows(workload: Workload) -> Iterator[Row]:
    """Time a loop that codes one signal a call."""
    X, D = (array.astype(np.float64) for array in workload.data())
    X, lambda1, positive = X[:100], workload.lambda1, workload.positive
    coders = {
        "SparseCoder": SparseCoder(D, lambda1, positive=positive).fit().transform,
        "sparse_encode": lambda x: sparse_encode(x, D, lambda1, positive=positive),
        "scikit-learn": sklearn_lasso(D, lambda1, positive),
    }
    if spams():
        coders["SPAMS"] = spams_lasso(X[:1], D, workload.lambda1, 1, positive=positive)
    with blas_threads(1):
        loops = {name: partial(_one_by_one, coder, X) for name, coder in coders.items()}
        times = fastest(loops, 15)  # a turn is so short that a few can all be disturbed
    peer = min(set(times) & {"SPAMS", "scikit-learn"}, key=times.__getitem__)
    for name in ("SparseCoder", "sparse_encode"):
        work = f"{name}, {workload.name(X.shape[1])}"
        yield Row(work, 1, "call", times[name] / len(X), peer, times[peer] / len(X))


def _one_by_one(coder: Any, X: Any) -> None:
    for n in range(len(X)):
        coder(X[n : n + 1])


def path_rows(threads: int, held_out: bool) -> Iterator[Row]:
    """Time whole Lasso paths against scikit-learn, with and without its Gram matrix."""
    rng, diabetes = np.random.default_rng(int(held_out)), datasets.load_diabetes()
    problems = [("diabetes", diabetes.X, diabetes.y, 100)]
    for n, p in [(3000, 450), (150, 30_000)] if held_out else [(5000, 300), (200, 50_000)]:
        X = rng.normal(size=(n, p)) / np.sqrt(n)
        problems.append(
            (f"{n} x {p}", X, X[:, :20] @ rng.normal(size=20) + rng.normal(size=n) / 20, 1)
        )
    for name, X, y, calls in problems:
        theirs = partial(sklearn.linear_model.lars_path, X, y, method="lasso", max_iter=5000)
        rivals = {
            gram: partial(theirs, Gram=gram) for gram in [None, "auto"][: 1 + (len(X) > X.shape[1])]
        }
        rivals["ours"] = partial(lars_path, X, y, n_threads=threads)
        knots = len(rivals["ours"]().lambdas)
        with blas_threads(threads), warnings.catch_warnings(action="ignore"):
            times = fastest(rivals, calls=calls)
        ours = times.pop("ours")
        yield Row(
            name, threads, "path", ours, "scikit-learn", min(times.values()), note=f"{knots} knots"
        )


def growth_rows(workload: Workload, most_threads: int) -> Iterator[Row]:
    """Time ten times the signals, and more threads, against our own smaller run."""
    X, D = workload.data()
    many, name = np.tile(X, (10, 1)), workload.name(X.shape[1])
    encode = partial(
        sparse_encode, dictionary=D, lambda1=workload.lambda1, positive=workload.positive
    )
    working = []
    for signals in (X, many):
        tracemalloc.start()
        size = encode(signals, n_threads=1).nbytes
        working.append(f"{(tracemalloc.get_traced_memory()[1] - size) / 1e6:.1f} MB")
        tracemalloc.stop()
    runs = {"few": (X, 1), "many": (many, 1), "threads": (many, most_threads)}
    calls = {key: partial(encode, Y, n_threads=n, sparse=True) for key, (Y, n) in runs.items()}
    # Best times would favour one thread: two cores of a shared host are seldom both undisturbed.
    times = {key: float(np.median(each)) for key, each in in_turns(calls, 15).items()}
    each, note = times["many"] / len(many), f"memory beside the output {' then '.join(working)}"
    yield Row(f"10x signals, {name}", 1, "signal", each, "1x", times["few"] / len(X), note=note)
    yield Row(
        f"threads, {name}", most_threads, "signal", times["threads"] / len(many), "1 thread", each
    )
