import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from tddl_nb.kernels import rows, statistics, tiles
from tddl_nb.kernels.lines import LINE
from tddl_nb.kernels.padding import padded
from tddl_nb.kernels.tiles import STRIP
from tddl_nb.kernels.vectors import lay_out, mirror_rows

shapes = pytest.mark.parametrize(
    "n, p, m",
    [(1, 1, 1), (5, 8, 3), (6, 9, 16), (7, 32, 2), (13, 50, 37), (36, 77, 5), (20, 7, 70)],
)


@shapes
def test_correlations_and_energies(n, p, m):
    rng = np.random.default_rng(0)
    X, D, energies = rng.normal(size=(n, m)), rng.normal(size=(p, m)), np.ones(n)
    strips, C = np.zeros((-(-p // STRIP), STRIP * m)), np.zeros((n, padded(p, LINE)))
    C[:, :p] = 1
    lay_out(D, strips)
    tiles.correlate(X, D, strips, p, C, energies)
    assert_allclose(C[:, :p], X @ D.T, atol=1e-13)
    assert_allclose(energies, (X**2).sum(axis=1))
    assert not C[:, p:].any()


@pytest.mark.parametrize("p", [*range(1, 21), 50, 67])
def test_a_gram_matrix_from_its_lower_triangle(p):
    D = np.random.default_rng(p).normal(size=(p, 11))
    strips, gram = np.zeros((-(-p // STRIP), STRIP * 11)), np.zeros((p, padded(p, LINE)))
    lay_out(D, strips)
    for first, last in [(p // 3, p), (0, p // 3)]:
        tiles.correlate(D[first:last], D, strips, first, gram[first:last], np.empty(p))
        mirror_rows(gram, first, last, 0.5)
    assert_allclose(gram[:, :p], D @ D.T + 0.5 * np.eye(p), atol=1e-13)
    assert not gram[:, p:].any()


@shapes
def test_a_product_in_strips_is_the_same_however_its_terms_are_grouped(n, p, m):
    rng, results = np.random.default_rng(0), []
    A, B = rng.normal(size=(n, m)), rng.normal(size=(m, p))
    for size in (3, m):
        strips, out = np.zeros((-(-p // STRIP), STRIP * m)), np.zeros((n, padded(p, STRIP)))
        for start in range(0, m, size):
            tiles.cut_strips(B, start, min(start + size, m), strips)
            tiles.add_product(A, strips, start, min(start + size, m), out)
        results.append(out)
    assert_array_equal(*results)
    assert_allclose(out[:, :p], A @ B, atol=1e-13)
    assert not out[:, p:].any()


@shapes
def test_a_batch_is_added_to_the_statistics_of_the_chosen_atoms(n, p, m):
    rng = np.random.default_rng(0)
    X, dense = rng.normal(size=(n, m)), rng.normal(size=(n, p)) * (rng.random((n, p)) < 0.3)
    sparse, A, B = csr_array(dense), rng.normal(size=(p, p)), rng.normal(size=(p, m))
    codes = sparse.indptr.astype(np.intp), sparse.indices.astype(np.intp), sparse.data
    uses = np.zeros(p + 2, np.intp), np.empty_like(codes[1]), np.empty_like(codes[2])
    expected, chosen = np.hstack([A, B]), slice(p // 3, p - p // 4)
    expected[chosen] = (0.5 * expected + 3 * dense.T @ np.hstack([dense, X]))[chosen]
    statistics.transpose(codes, uses)
    statistics.add_batch(X, codes, uses, 0.5, 3.0, A, B, chosen.start, chosen.stop)
    assert_allclose(np.hstack([A, B]), expected, atol=1e-13)


@pytest.mark.parametrize("k", range(10))
def test_rows_taken_four_at_a_time(k):
    rng = np.random.default_rng(k)
    M, a, x = rng.normal(size=(12, 19)), rng.normal(size=k), rng.normal(size=19)
    chosen, mixture, products, copy = rng.permutation(12)[:k], x + 1, np.zeros(12), M[:k] + 1
    rows.mix_rows(M, chosen, a, k, mixture)
    rows.subtract_rows(M, a, k, mixture)
    assert_allclose(mixture, a @ (M[chosen] - M[:k]), atol=1e-13)
    rows.multiply(M[:k], x, products)
    assert_allclose(products[:k], M[:k] @ x)
    rows.copy_rows(M, chosen, copy)
    assert_array_equal(copy, M[chosen])
