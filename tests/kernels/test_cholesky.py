import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tddl_nb.kernels import cholesky


def workspace():
    """Return a factor that is stale below its diagonal, and two stale vectors."""
    return np.tril(np.full((24, 32), 7.0)), *np.full((2, 32), 7.0)


def factor_of(H):
    R, column, _ = workspace()
    for k in range(len(H)):
        column[: k + 1] = H[k, : k + 1]
        cholesky.append(R, column, k)
    return R


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.integers(1, 20), st.lists(st.integers(0, 19), max_size=40))
def test_any_sequence_of_appends_and_deletes_gives_the_inverse_factor(first, toggles):
    D = np.random.default_rng(0).normal(size=(20, 30))
    H, (R, column, spare), active = D @ D.T, workspace(), []
    for atom in [*range(first), *toggles]:
        if atom in active:
            cholesky.delete(R, active.index(atom), len(active), spare)
            active.remove(atom)
        else:
            active.append(atom)
            column[: len(active)] = H[atom, active]
            cholesky.append(R, column, len(active) - 1)
    k, part = len(active), H[np.ix_(active, active)]
    np.testing.assert_allclose(R[:k, :k] @ np.linalg.cholesky(part), np.eye(k), atol=1e-12)
    assert not np.triu(R, 1).any()

    b = np.arange(1.0, 33)
    squares = cholesky.solve(R, b, 0, k // 2, spare) + cholesky.solve(R, b, k // 2, k, spare)
    np.testing.assert_allclose(part @ spare[:k], b[:k], atol=1e-11)
    np.testing.assert_allclose(squares, b[:k] @ spare[:k])


def test_a_repeated_atom_gets_a_tiny_positive_pivot():
    assert 1e6 < factor_of(np.full((2, 2), 4.0))[1, 1] < np.inf


def test_refining_mends_a_spoilt_row():
    D = np.random.default_rng(0).normal(size=(10, 30))
    R, (_, product, spare) = factor_of(H := D @ D.T), workspace()
    right = R[9].copy()
    R[9, :10] *= np.linspace(0.9, 1.1, 10)
    product[:10] = H @ R[9, :10]
    cholesky.refine(R, product, 9, H[9, 9], spare)
    np.testing.assert_allclose(R[9], right, atol=1e-14)
