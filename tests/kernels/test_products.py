import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tddl_nb.kernels import rows
from tddl_nb.kernels.correlate import correlate
from tddl_nb.kernels.lines import LINE
from tddl_nb.kernels.vectors import lay_out


@pytest.mark.parametrize("n, p, m", [(0, 3, 2), (1, 1, 1), (5, 8, 3), (6, 9, 16), (13, 50, 37)])
def test_correlations_and_energies(n, p, m):
    rng = np.random.default_rng(0)
    X, D, n_panels = rng.normal(size=(n, m)), rng.normal(size=(p, m)), -(-p // LINE)
    panels, C, energies = np.zeros((n_panels, LINE * m)), np.ones((n, n_panels * LINE)), np.ones(n)
    lay_out(D, panels)
    correlate(X, panels, C, energies)
    assert_allclose(C[:, :p], X @ D.T, atol=1e-13)
    assert_allclose(energies, (X**2).sum(axis=1))
    assert not C[:, p:].any()


@pytest.mark.parametrize("k", range(10))
def test_rows_taken_four_at_a_time(k):
    rng = np.random.default_rng(k)
    M, a, x = rng.normal(size=(12, 19)), rng.normal(size=k), rng.normal(size=19)
    chosen, mixture, products, copy = rng.permutation(12)[:k], x + 1, np.zeros(12), M[:k] + 1
    rows.mix_rows(M, chosen, a, k, mixture)
    rows.subtract_rows(M, a, k, mixture)
    assert_allclose(mixture, a @ (M[chosen] - M[:k]), atol=1e-13)
    rows.dot_rows(M, chosen, k, x, products)
    assert_allclose(products, M @ x * np.isin(range(12), chosen))
    rows.multiply(M[:k], x, products)
    assert_allclose(products[:k], M[:k] @ x)
    rows.copy_rows(M, chosen, copy)
    assert_array_equal(copy, M[chosen])
