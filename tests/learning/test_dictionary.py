import time
from contextlib import nullcontext
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tddl_nb import DictionaryLearner, is_exact, sparse_encode
from tddl_nb.base.threads import Workers
from tddl_nb.learning import sweep
from tddl_nb.learning.defaults import shuffled_batches
from tddl_nb.learning.lagrange_dual import best_dictionary
from tests import naive

both_methods = pytest.mark.parametrize("method", ["online", "lagrange_dual"])
rng = np.random.default_rng(0)
PLANTED = rng.normal(size=(24, 16))
PLANTED /= np.linalg.norm(PLANTED, axis=1, keepdims=True)
X = (rng.normal(size=(2000, 24)) * (rng.random((2000, 24)) < 0.1)) @ PLANTED


def recovered(learner):
    return np.mean(np.abs(PLANTED @ learner.components_.T).max(axis=1) > 0.99)


@both_methods
def test_a_planted_dictionary_is_recovered(method):
    learner = DictionaryLearner(24, lambda1=0.2, lambda2=0.01, method=method)
    shares = [recovered(learner.set_params(random_state=seed).fit(X)) for seed in range(5)]
    assert max(shares) == 1 and min(shares) >= 0.75  # some starts end in a local minimum
    assert np.linalg.norm(learner.components_, axis=1).max() <= 1 + 1e-12
    codes = learner.transform(X)
    assert is_exact(X, learner.components_, codes, 0.2, lambda2=0.01).all()
    assert_allclose(learner.inverse_transform(codes), codes @ learner.components_)
    each = [naive.objective(x, learner.components_, a, 0.2, 0.01) for x, a in zip(X, codes)]  # noqa: B905
    assert learner.score(X) == pytest.approx(-np.mean(each))


def test_partial_fit_learns_from_small_chunks():
    learners = [DictionaryLearner(24, lambda1=0.2, random_state=seed) for seed in range(5)]
    for learner in learners:
        for chunk in [X[:5], *np.split(X, 20) * 10]:
            learner.partial_fit(chunk)
    assert learners[0].n_steps_ == 201 and np.mean([*map(recovered, learners)]) >= 0.9


@pytest.mark.parametrize("positive", [False, True])
def test_online_steps_are_damped_block_coordinate_passes_whose_atoms_are_averaged(positive):
    D, A, B, iterates = np.random.default_rng(1).random((71, 16)) / 4, 0, 0, []
    learner = DictionaryLearner(dict_init=D, lambda1=0.02, positive_dict=positive)
    for t, batch in enumerate(np.split(np.abs(X[:800]), 4), start=1):
        codes, kept = sparse_encode(batch, D, 0.02), (1 - 1 / t) ** 32
        A, B = kept * A + (1 - kept) * codes.T @ codes, kept * B + (1 - kept) * codes.T @ batch
        damping = 2 * np.mean(np.sum((batch - codes @ D) ** 2, axis=1))  # A and B hold sums
        iterates.append(D := naive.block_coordinate_pass(D, A, B, positive, damping, 1.5))
        learner.partial_fit(batch)
    mean = np.average(iterates, axis=0, weights=np.diff(np.arange(5) ** 3))
    mean *= (np.linalg.norm(D, axis=1) / np.linalg.norm(mean, axis=1))[:, None]
    assert_allclose(learner.components_, mean, atol=1e-9)


@pytest.mark.parametrize(
    "n_atoms, n_batches, updates",
    [
        (20, 31, [*range(20), *range(20, 40, 2), *range(40, 61, 3), *range(61, 71, 4)]),
        (20, 10, [*range(20), *range(20, 71, 2)]),
        (11, 14, [*range(37), *range(37, 71, 2)]),
        (10, 31, range(71)),
        (20, 9, range(71)),
        (20, 4, range(71)),
    ],
)
def test_late_batches_share_an_update_if_there_are_many_atoms(n_atoms, n_batches, updates):
    D, A, B, mean, objectives = PLANTED[:n_atoms], 0, 0, 0, []
    learner = DictionaryLearner(dict_init=D, lambda1=0.2, batch_size=40, n_steps=71, random_state=0)
    signals = np.random.default_rng(0).normal(size=(40 * n_batches, 16))
    batches = list(shuffled_batches(len(signals), 40, learner.fit(signals).seed_, range(71)))
    for s, t in pairwise([*updates, 71]):
        batch = signals[np.concatenate(batches[s:t])]
        codes, kept = sparse_encode(batch, D, 0.2), (s / t) ** 32
        objectives += [naive.objective(x, D, a, 0.2, 0) for x, a in zip(batch, codes, strict=True)]
        weighted = (1 - kept) / len(batch) * codes.T
        A, B = kept * A + weighted @ codes, kept * B + weighted @ batch
        damping = 2 * np.sum((batch - codes @ D) ** 2) / len(batch) ** 2
        D = naive.block_coordinate_pass(D, A, B, False, damping, 1.5)
        mean = mean + (t**3 - s**3) * D
    mean *= (np.linalg.norm(D, axis=1) / np.linalg.norm(mean, axis=1))[:, None]
    assert_allclose(learner.components_, mean, atol=1e-8)
    assert_allclose(learner.history_["objective"], np.reshape(objectives, (71, 40)).mean(axis=1))


def test_long_signals_give_the_same_atoms_however_threads_share_the_work():
    signals = np.random.default_rng(0).normal(size=(600, 801))
    learner = DictionaryLearner(
        dict_init=signals[:150] / 30, lambda1=1.5, n_steps=2, random_state=0
    )
    alone, *shared = (learner.set_params(n_threads=n).fit(signals).components_ for n in (1, 2, 5))
    assert not np.allclose(alone, learner.dict_init, atol=0.01)
    assert all(np.array_equal(alone, atoms) for atoms in shared)


@pytest.mark.parametrize("fails", [False, True])
def test_a_sweep_waits_for_a_slow_panel_and_ends_if_that_fails(monkeypatch, fails):
    rng = np.random.default_rng(0)
    D, B = rng.normal(size=(2, 150, 101)) / 12
    codes = rng.normal(size=(200, 150))
    A, moved, start_panel = codes.T @ codes, [], sweep.start_panel
    expected = naive.block_coordinate_pass(D, A, B, damping=3.0, stride=1.5)

    def slow_start(shared, first, *rest):
        time.sleep(0.05 * (first == 0))
        if fails and first == 0:
            raise MemoryError
        start_panel(shared, first, *rest)

    monkeypatch.setattr(sweep, "start_panel", slow_start)
    with Workers(3) as workers, pytest.raises(MemoryError) if fails else nullcontext():
        sweep.Sweeper(D, A, B, False, workers).run(3.0, lambda i, j: moved.extend(D[i:j]))
    assert len(moved) == (0 if fails else len(D))
    assert np.allclose(D, expected, atol=1e-12) != fails


@pytest.mark.parametrize("forgotten", [(), ("latest", "mean", "age")])
def test_partial_fit_goes_on_from_the_components(forgotten):
    learner = DictionaryLearner(24, lambda1=0.2, n_steps=1, random_state=0).fit(X)
    learner.components_ = PLANTED.copy()
    for name in forgotten:
        del learner.statistics_[name]
    assert recovered(learner.partial_fit(X[:500])) == 1


def test_the_dual_finds_the_constrained_optimum():
    codes = sparse_encode(X, PLANTED, 0.1) * np.linspace(0.5, 2, 24)
    A, B, slow = codes.T @ codes, codes.T @ X, PLANTED
    for _ in range(200):
        slow = naive.block_coordinate_pass(slow, A, B)
    norms = np.linalg.norm(slow, axis=1)
    assert norms.min() < 0.9 and norms.max() == pytest.approx(1)
    assert_allclose(best_dictionary(A, B, PLANTED[::-1]), slow, atol=1e-7)


def test_the_batch_objective_never_rises():
    learner = DictionaryLearner(30, method="lagrange_dual", n_steps=10, random_state=0).fit(X)
    assert (np.diff(learner.history_["objective"]) <= 1e-12).all()


@both_methods
def test_unused_atoms_are_redrawn(method):
    first = np.vstack([PLANTED[:10], np.zeros((6, 16))])
    learner = DictionaryLearner(dict_init=first, method=method, n_steps=10, random_state=0).fit(X)
    assert learner.transform(X).any(axis=0).all()
    assert not first[10:].any()


def test_steps_after_a_redraw_do_not_depend_on_where_the_calls_end():
    first = np.vstack([PLANTED[:9], np.zeros((3, 16)), PLANTED[12:]])
    options = {"lambda1": 0.2, "batch_size": 250, "dict_init": first, "random_state": 0}
    whole, pieces = DictionaryLearner(**options).partial_fit(X), DictionaryLearner(**options)
    for batch in np.split(X, 8):
        pieces.partial_fit(batch)
    assert whole.components_.any(axis=1).all()
    assert_array_equal(whole.components_, pieces.components_)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_the_first_bad_entry_of_a_large_input_is_named_before_any_step(n_threads):
    signals = np.ones((300_000, 16), np.float32)
    signals[150_000, 7], signals[200_000:] = np.inf, np.nan
    with pytest.raises(ValueError, match=r"infinity, first at X\[150000, 7\]"):
        DictionaryLearner(n_steps=0, n_threads=n_threads).fit(signals)


def test_non_negative_codes_and_atoms():
    learner = DictionaryLearner(8, positive_code=True, positive_dict=True, n_steps=20).fit(X)
    assert learner.components_.min() == 0 and learner.transform(X).min() == 0


def test_threads_and_units_do_not_change_the_atoms():
    def atoms(data, n_threads):
        options = {"n_steps": 5, "batch_size": 1500, "random_state": 1, "n_threads": n_threads}
        return DictionaryLearner(100, **options).fit(data).components_

    assert_array_equal(atoms(X, 1), atoms(X, 3))
    assert_allclose(atoms(X * 1e6, 1), atoms(X, 1), atol=1e-8)


@pytest.mark.parametrize(
    "options, error, message",
    [
        ({"lambda1": 1e3}, ValueError, "All codes are zero"),
        ({"n_components": 10**7}, MemoryError, "GB.*Lower n_components"),
        ({"n_components": 3, "dict_init": PLANTED}, ValueError, "24 atoms"),
        ({"dict_init": PLANTED.T}, ValueError, "16 features"),
        ({"method": "lagrange_dual", "positive_dict": True}, ValueError, "closed form"),
    ],
)
def test_bad_settings_name_their_cause(options, error, message):
    with pytest.raises(error, match=message):
        DictionaryLearner(**options).fit(X)
