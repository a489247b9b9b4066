import multiprocessing
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tddl_nb import sparse_encode
from tddl_nb.base.threads import Workers, thread_count

rng = np.random.default_rng(0)
D, X = rng.normal(size=(40, 12)), rng.normal(size=(4000, 12))


def encode(_=None):
    return sparse_encode(X, D, 1.0, n_threads=2)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forks_and_other_threads_get_the_same_codes():
    expected = encode()
    with multiprocessing.get_context("fork").Pool(2) as processes, ThreadPoolExecutor(3) as threads:
        results = processes.map_async(encode, range(2)).get(120) + [*threads.map(encode, range(6))]
    for codes in results:
        np.testing.assert_array_equal(codes, expected)


def test_blas_has_one_thread_inside_and_gets_its_own_back():
    def blas(_=None):
        found = threadpool_info()
        return {lib["num_threads"] for lib in found if "numpy" in lib["filepath"]}

    with threadpool_limits(2):
        with Workers(2) as workers, Workers(1):
            assert workers.map(blas, range(3)) == [{1}] * 3
        assert blas() == {2}


def test_omp_num_threads_is_respected(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert (thread_count(None), thread_count(5)) == (1, 5)


def test_an_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), Workers(3) as workers:
        workers.map(lambda n: 1 / (n - 50), range(100))


def test_an_error_in_a_helper_alone_reaches_the_caller_and_no_thread_is_left():
    before, both = threading.enumerate(), threading.Barrier(2)

    def fail_in_helper(_):
        both.wait(30)
        return 1 / (threading.current_thread() in before)

    with pytest.raises(ZeroDivisionError), Workers(2) as workers:
        workers.map(fail_in_helper, range(2))
    assert set(threading.enumerate()) <= set(before)


@pytest.mark.parametrize("pause", [0, 0.003], ids=["watching", "asleep"])
def test_jobs_of_any_size_follow_each_other(pause):
    def slowly_negate(n):
        time.sleep(pause * (n % 2))
        return -n

    with Workers(4) as workers:
        for size in [2, 9, 0, 3, 1, 4] * 5:
            assert workers.map(slowly_negate, range(size)) == [*range(0, -size, -1)]
            time.sleep(pause)


@pytest.mark.parametrize(
    "call",
    [
        "t.sparse_encode(X[:n], D[:n], 0, lambda2=1e4, n_threads=2)",
        "t.sparse_encode(X[:n], D[:n], 0, lambda2=1e4, n_threads=1, method='lars')",
        "t.lars_path(D[:n].T, X[0], lambda2=1e4)",
    ],
)
def test_ctrl_c_interrupts_a_long_kernel(call):
    """Left alone, each call takes minutes; the time-out only guards against a hang."""
    script = f"""
import signal, numpy as np, tddl_nb as t
signal.signal(signal.SIGINT, signal.default_int_handler)
X, D = np.random.default_rng(0).normal(size=(2, 8000, 20))
for n in (3, 8000):
    {call}
    print("compiled", flush=True)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        try:
            assert process.stdout.readline() == "compiled\n"
            time.sleep(1.5)
            process.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=30)[1]
        finally:
            process.kill()
    assert errors.splitlines()[-1] == "KeyboardInterrupt" and "SystemError" not in errors
