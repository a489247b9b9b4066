import numpy as np
import pytest

from tddl_nb.book.bench.learning import steps_to_reach
from tddl_nb.book.bench.workloads import Workload


@pytest.mark.parametrize("n_signals", [6000, 200_000], ids=["enough", "too_few"])
def test_judged_patches_are_not_training_signals_even_in_a_mostly_flat_photograph(n_signals):
    X, others = Workload("patches", 10, 0.1, n_signals, size=10, seed=1).signals(1000)
    assert X.shape == (n_signals, 100) and others.shape == (1000, 100)
    assert {x.tobytes() for x in others}.isdisjoint(x.tobytes() for x in X)
    np.testing.assert_allclose(np.linalg.norm(X, axis=1), 1)


@pytest.mark.parametrize("needed, found", [(1, 1), (10, 10), (58, 58), (320, 320), (400, 320)])
def test_a_learner_is_timed_for_the_steps_that_it_needs(needed, found):
    assert steps_to_reach(1 / needed, lambda n: 1 / n) == found
