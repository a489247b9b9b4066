import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tddl_nb.kernels.losses import Loss
from tddl_nb.learning.defaults import draw_batches
from tddl_nb.learning.samples import Samples


@pytest.mark.parametrize("window", [(), (9,)])
@pytest.mark.parametrize("n_targets, size", [(1, 7), (100, 30), (1000, 30), (2, 80)])
def test_batches_are_the_same_however_many_are_gathered_at_once(window, n_targets, size):
    rng = np.random.default_rng(0)
    arrays = rng.integers(99, size=(50, *window)), rng.random((50, n_targets)), rng.random(50)
    chosen = draw_batches(50, size, 13, rng)
    assert chosen.shape == (13, min(size, 50))
    batches = Samples(Loss.SQUARED, n_targets, *arrays).batches(chosen)
    for batch, rows in zip(batches, chosen, strict=True):
        for found, whole in zip((batch.rows, batch.targets, batch.weights), arrays, strict=True):
            assert_array_equal(found, whole[rows])
