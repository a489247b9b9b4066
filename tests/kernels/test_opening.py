import numpy as np
import pytest

from tddl_nb import feature_sign_trace
from tddl_nb.base.threads import Workers
from tddl_nb.coding.problem import Problem
from tddl_nb.coding.workspace import new_active_set
from tddl_nb.kernels.active_set import clear
from tddl_nb.kernels.lines import LINE
from tddl_nb.kernels.opening import play_opening


@pytest.mark.parametrize("options", [{}, {"positive": True}, {"lambda2": 0.5}])
def test_the_opening_takes_the_first_steps_of_the_search(options):
    rng, lengths = np.random.default_rng(0), set()
    D = rng.normal(size=(64, 12)) + 1
    problem = Problem(D, 1.0, **options)
    problem.prepare(Workers(1))
    task = problem._with_gram.task
    active = new_active_set(task, problem._with_gram.gram)
    for x in rng.normal(size=(40, 12)):
        clear(task, active, np.linalg.norm(x))
        play_opening(task, active, D @ x)
        k, code = active.now["k"], np.zeros(64)
        atoms = active.atoms[:k]
        code[atoms] = active.values[:k]
        np.testing.assert_allclose(code, feature_sign_trace(x, D, 1.0, **options).codes[k])
        R, H = active.factor[:k, :k], D[atoms] @ D[atoms].T + task.lambda2 * np.eye(k)
        np.testing.assert_allclose(R @ H @ R.T, np.eye(k), atol=1e-12)
        lengths.add(k)
    assert max(lengths) >= LINE - 1 and len(lengths) > 2
