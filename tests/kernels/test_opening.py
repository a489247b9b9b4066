import numpy as np
import pytest

from tddl_nb import feature_sign_trace
from tddl_nb.base.threads import Workers
from tddl_nb.coding.problem import Problem
from tddl_nb.coding.workspace import new_active_set
from tddl_nb.kernels.active_set import clear
from tddl_nb.kernels.lines import LINE
from tddl_nb.kernels.opening import play_opening

ATOMS, SIGNALS = np.split(np.random.default_rng(0).normal(size=(104, 12)), [64])
ATOMS = 5 * (ATOMS + 1) / np.linalg.norm(ATOMS + 1, axis=1, keepdims=True)
each_form = pytest.mark.parametrize("options", [{}, {"positive": True}, {"lambda2": 0.5}])


def openings(D, options):
    """Yield each signal, with the atoms, the code and the factor that its opening leaves."""
    problem = Problem(D, 1.0, **options)
    problem.prepare(Workers(1))
    task = problem._with_gram.task
    active = new_active_set(task, problem._with_gram.gram)
    for x in SIGNALS:
        clear(task, active, np.linalg.norm(x))
        play_opening(task, active, D @ x)
        k, code = active.now["k"], np.zeros(len(D))
        code[active.atoms[:k]] = active.values[:k]
        yield x, active.atoms[:k], code, active.factor[:k, :k]


@each_form
def test_with_equal_norms_the_opening_takes_the_first_steps_of_the_search(options):
    lengths = set()
    for x, atoms, code, _ in openings(ATOMS, options):
        trace = feature_sign_trace(x, ATOMS, 1.0, **options)
        np.testing.assert_allclose(code, trace.codes[len(atoms)])
        lengths.add(len(atoms))
    assert max(lengths) >= LINE - 1 and len(lengths) > 2


@each_form
def test_with_any_norms_the_opening_is_optimal_for_its_atoms(options):
    D, lengths = ATOMS * np.geomspace(0.1, 10, len(ATOMS))[:, None], set()
    for x, atoms, code, R in openings(D, options):
        H = D[atoms] @ D[atoms].T + options.get("lambda2", 0) * np.eye(len(atoms))
        np.testing.assert_allclose(D[atoms] @ x - H @ code[atoms], np.sign(code[atoms]))
        np.testing.assert_allclose(R @ H @ R.T, np.eye(len(atoms)), atol=1e-12)
        lengths.add(len(atoms))
    assert max(lengths) >= LINE - 1 and len(lengths) > 2
