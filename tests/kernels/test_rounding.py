import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tddl_nb.kernels.lines import BROAD
from tddl_nb.kernels.padding import aligned_zeros, padded_zeros
from tddl_nb.kernels.rounding import FULL_SCALE, correlate_rounded, fill_rounded_gram, round_atoms


@pytest.mark.parametrize("n, length", [(1, 1), (6, 7), (35, 64), (69, 301)])
def test_products_of_rounded_rows_are_exact_at_full_scale(n, length):
    D = np.random.default_rng(0).normal(size=(n, length))
    D[0], D[-1] = np.eye(length)[0], -np.eye(length)[0]
    D /= np.linalg.norm(D, axis=1, keepdims=True)
    whole = np.rint(D * FULL_SCALE).astype(np.int64)
    atoms, four = (np.full((rows, (length + 1) // 2), -1, np.int32) for rows in (n, 4))
    panels = aligned_zeros(-(-n // BROAD), BROAD * atoms.shape[1], np.int32)
    round_atoms(D, 1 / FULL_SCALE, atoms, panels)

    gram = padded_zeros(n, n, np.int32)
    for first, last in [(0, n // 2), (n // 2, n)]:
        fill_rounded_gram(atoms, panels, first, last, gram)
    assert_array_equal(np.tril(gram[:, :n]), np.tril(whole @ whole.T))

    sizes, C, energies = np.arange(n)[:, None] % 5, padded_zeros(n, n), np.empty(n)
    correlate_rounded(sizes * D, 1 / FULL_SCALE, panels, four, C, energies)
    assert_allclose(C[:, :n] * FULL_SCALE**2, sizes * (whole @ whole.T), rtol=1e-14)
    assert_allclose(energies, sizes[:, 0] ** 2)
    assert not C[:, n:].any() and not gram[:, n:].any()
