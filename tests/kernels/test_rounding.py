import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tddl_nb.kernels.lines import BROAD
from tddl_nb.kernels.padding import aligned_zeros, padded_zeros
from tddl_nb.kernels.rounding import FULL_SCALE, multiply_rounded, round_rows
from tddl_nb.kernels.vectors import lay_out


@pytest.mark.parametrize("n, length", [(1, 1), (6, 7), (35, 64), (69, 301)])
@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_products_of_rounded_rows_are_exact_at_full_scale(n, length, dtype):
    X = np.random.default_rng(0).normal(size=(n, length))
    X[0], X[-1] = np.eye(length)[0], -np.eye(length)[0]
    units = np.linalg.norm(X, axis=1) / FULL_SCALE
    pairs = np.full((n, (length + 1) // 2), -1, np.int32)
    round_rows(X, units, pairs.view(np.int16))
    panels = aligned_zeros(-(-n // BROAD), BROAD * pairs.shape[1], np.int32)
    lay_out(pairs, panels)
    out, whole = padded_zeros(n, n, dtype), np.rint(X / units[:, None]).astype(np.int64)
    multiply_rounded(pairs, np.ones(n), panels, out)
    assert_array_equal(out[:, :n], whole @ whole.T)
    assert not out[:, n:].any()
