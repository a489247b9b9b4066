"""Coding by way of the problem in 16 bits gives the codes that float64 alone gives."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tddl_nb import is_exact, sparse_encode
from tddl_nb.coding.problem import Problem
from tddl_nb.kernels.rounding import FULL_SCALE


def unit_rows(rng, *shape):
    rows = rng.normal(size=shape)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def routes(problem):
    """Return whether the rounded and the exact Gram matrix were computed."""
    return problem._rounded.ready, problem._with_gram.ready


@pytest.mark.parametrize("shape", [(300, 128), (1024, 32), (1001, 33), (97, 401)])
@pytest.mark.parametrize("options", [{}, {"positive": True}, {"lambda2": 3.0}])
@pytest.mark.parametrize("atom_size, signal_size", [(1.0, 1.0), (1e-8, 1e8), (1e8, 1e-3)])
@pytest.mark.parametrize("method", ["feature_sign", "lars"])
def test_codes_and_residuals_are_those_of_float64(shape, options, atom_size, signal_size, method):
    rng = np.random.default_rng(0)
    D = atom_size * unit_rows(rng, *shape) * rng.uniform(0.5, 1, (shape[0], 1))
    X = signal_size * unit_rows(rng, 50, shape[1]) * (np.arange(50) % 7 > 0)[:, None]
    options = options | {"lambda2": options.get("lambda2", 0) * atom_size**2}
    lambda1 = 1.3 * atom_size * signal_size / np.sqrt(shape[1])
    problem = Problem(D, lambda1, method=method, **options)
    codes, residuals = problem.encode_with_residuals(X)
    assert routes(problem) == (True, False) and np.count_nonzero(codes) > 100
    unrounded = Problem(D, lambda1, **options)
    expected = unrounded.encode(X, init=0 * codes)
    assert routes(unrounded) == (False, True)
    assert_array_equal(codes != 0, expected != 0)
    assert_allclose(codes, expected, rtol=0, atol=1e-10 * signal_size / atom_size)
    assert_allclose(residuals, np.linalg.norm(X - codes @ D, axis=1), rtol=1e-10)


@pytest.mark.parametrize("margin", [1e-4, 1e-8, -1e-8, -1e-4])
def test_an_atom_that_rounding_hides_or_favours(margin):
    """Every feature of the signal and of atom 0 is rounded the same way, by nearly half a unit."""
    D = np.eye(256)
    D[0] = (2000 + np.copysign(0.49, margin)) / FULL_SCALE
    x = np.append(np.full(255, 2000 + np.copysign(0.49, margin)), 0.0)
    x[-1] = np.sqrt(FULL_SCALE**2 - x @ x)
    x /= FULL_SCALE
    problem = Problem(D, D[0] @ x - margin)
    codes = problem.encode(np.tile(x, (16, 1)))
    assert routes(problem) == (True, False)
    assert_allclose(codes[:, 0], max(margin, 0) / (D[0] @ D[0]), rtol=1e-6)
    assert not codes[:, 1:].any()


def test_repeated_atoms_and_ties_need_no_exact_gram_matrix():
    rng = np.random.default_rng(1)
    D = unit_rows(rng, 150, 100)
    D = np.vstack([D, D, -D, 0 * D])
    X = np.vstack([D[:20], D[:20] + D[20:40], unit_rows(rng, 20, 100)])
    problem = Problem(D, 0.15)
    assert is_exact(X, D, problem.encode(X), 0.15).all() and routes(problem) == (True, False)


@pytest.mark.parametrize("spread", [1e-9, 1e-6, 1e-4, 1e-2])
def test_atoms_that_rounding_cannot_tell_apart_are_left_to_float64(spread):
    rng = np.random.default_rng(2)
    D = unit_rows(rng, 400, 100)
    D[20:] = D[20] + spread * unit_rows(rng, 380, 100)
    X = 0.3 * unit_rows(rng, 1000, 100) + D[rng.integers(20, size=1000)]
    X[100:] += D[20]
    problem = Problem(D, 0.3)
    codes = problem.encode(X, n_threads=1)
    assert is_exact(X, D, codes, 0.3).all() and routes(problem) == (True, spread < 1e-3)
    assert_array_equal(sparse_encode(X, D, 0.3, n_threads=3), codes)
    assert_array_equal(pickle.loads(pickle.dumps(problem)).encode(X), codes)


@pytest.mark.parametrize("size, lambda1", [(1.0, 1e-3), (1e60, 2e59), (1e-60, 2e-61)])
def test_a_small_penalty_or_extreme_units_are_not_rounded(size, lambda1):
    rng = np.random.default_rng(3)
    D, X = unit_rows(rng, 600, 64), size * unit_rows(rng, 20, 64)
    problem = Problem(D, lambda1)
    assert is_exact(X, D, problem.encode(X), lambda1).all() and routes(problem) == (False, True)


def test_a_late_signal_that_is_too_large_or_not_finite():
    rng = np.random.default_rng(4)
    D, X = unit_rows(rng, 600, 64), unit_rows(rng, 500, 64)
    X[400] *= 1e4
    assert is_exact(X, D, sparse_encode(X, D, 0.2), 0.2).all()
    X[450, 3] = np.nan
    with pytest.raises(ValueError, match=r"NaN, first at X\[450, 3\]"):
        sparse_encode(X, D, 0.2)


def test_an_active_set_that_outgrows_its_room():
    rng = np.random.default_rng(5)
    D, X = unit_rows(rng, 2000, 200), unit_rows(rng, 40, 200)
    problem = Problem(D, 0.06)
    codes = problem.encode(X)
    assert np.count_nonzero(codes, axis=1).min() > 100 and routes(problem) == (True, False)
    assert is_exact(X, D, codes, 0.06).all()
