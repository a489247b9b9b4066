import inspect
import itertools
import multiprocessing
import signal
import sys

import numpy as np
import pytest
from sklearn.base import clone

from tddl_nb import (
    DictionaryLearner,
    ModelFileError,
    TaskDrivenClassifier,
    TaskDrivenRegressor,
    load,
)
from tddl_nb.learning import checkpoint, task_driven
from tests.models import CLASSES, FRAME, NAMES, QUICK, X, answers, assert_same

DESCENT = QUICK | {"n_steps": 30, "batch_size": 8, "dict_init": X[:3]}
RUNS = {
    "online": (DictionaryLearner(20, n_steps=30, batch_size=30, random_state=0), None),
    "grouped": (DictionaryLearner(20, n_steps=61, batch_size=4, random_state=0), None),
    "dual": (DictionaryLearner(3, method="lagrange_dual", n_steps=8, random_state=0), None),
    "softmax": (TaskDrivenClassifier(**DESCENT, early_stopping=True, average=0.5), NAMES),
    "one_vs_all": (TaskDrivenClassifier(**DESCENT, multiclass="one_vs_all"), CLASSES),
    "regressor": (
        TaskDrivenRegressor(**DESCENT | {"learning_rate": "auto"}, unsupervised_weight=0.2),
        X[:, 0],
    ),
}


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A checkpoint that is written after every round, and rounds that are short."""
    monkeypatch.setattr(checkpoint, "WORK_FOR_A_SAVE", 0)
    monkeypatch.setattr(checkpoint, "RISKED_SHARE", 0)
    monkeypatch.setattr(task_driven, "ROUND", 5)
    return tmp_path / "run.tddl"


def fit_with_a_signal(model, y, moment=None, sent=None):
    """Fit, send a signal at the ``moment``-th call in the package, and return the calls made."""
    calls = itertools.count()

    def count(frame, event, _):
        ours = event == "call" and frame.f_globals.get("__name__", "").startswith("tddl_nb")
        # A generator that is being closed would swallow the KeyboardInterrupt.
        if ours and not frame.f_code.co_flags & inspect.CO_GENERATOR and next(calls) == moment:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.raise_signal(sent)

    sys.setprofile(count)
    try:
        model.fit(FRAME, y)
    finally:
        sys.setprofile(None)
    return next(calls)


def stop_at(monkeypatch, n_saves):
    """Press Ctrl-C just after a checkpoint has been written."""
    write, saves = checkpoint.write_model, itertools.count(1)

    def write_and_stop(*arguments):
        write(*arguments)
        if next(saves) == n_saves:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "write_model", write_and_stop)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("name", RUNS)
def test_a_run_stopped_at_any_moment_resumes_to_the_unbroken_model(name, path):
    model, y = RUNS[name]
    unbroken = clone(model).set_params(n_threads=1).fit(FRAME, y).set_params(checkpoint=path)
    n_calls, steps_kept = fit_with_a_signal(clone(unbroken), y), set()
    signals = itertools.cycle([signal.SIGKILL, signal.SIGINT])
    for share, sent in zip((0.001, 0.2, 0.4, 0.55, 0.7, 0.9, 0.995), signals, strict=False):
        path.unlink()
        arguments = clone(unbroken), y, int(share * n_calls), sent
        child = multiprocessing.get_context("fork").Process(None, fit_with_a_signal, args=arguments)
        child.start()
        child.join()
        assert child.exitcode == (1 if sent == signal.SIGINT else -sent)
        steps_kept.add(load(path).n_steps_ if path.exists() else None)
        assert_same(clone(unbroken).fit(FRAME, y), unbroken)
    assert len(steps_kept) >= 3


@pytest.mark.parametrize("name", RUNS)
def test_after_ctrl_c_the_same_object_goes_on_from_the_file(name, path, monkeypatch):
    model, y = RUNS[name]
    unbroken = clone(model).fit(FRAME, y).set_params(checkpoint=path)
    stop_at(monkeypatch, 4)
    with pytest.raises(KeyboardInterrupt):
        (broken := clone(unbroken)).fit(FRAME, y)
    assert 0 < load(path).n_steps_ < unbroken.n_steps_
    assert answers(load(path)).keys() == answers(unbroken).keys()
    monkeypatch.setattr(type(model), "_start", None)  # starting afresh would now fail
    assert_same(broken.fit(FRAME, y), unbroken)
    assert_same(load(path).fit(FRAME, y).set_params(checkpoint=path), unbroken)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_in_the_middle_of_a_save_leaves_the_last_checkpoint(path, monkeypatch):
    model = clone(RUNS["online"][0]).set_params(checkpoint=path)
    write, arrays = np.lib.format.write_array, itertools.count()

    def write_or_die(*arguments, **options):
        if next(arrays) == 35:
            signal.raise_signal(signal.SIGKILL)
        write(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(np.lib.format, "write_array", write_or_die)
        (child := multiprocessing.get_context("fork").Process(target=model.fit, args=[X])).start()
        child.join()
    assert child.exitcode == -signal.SIGKILL and 0 < load(path).n_steps_ < 30
    assert_same(answers(model.fit(X)), answers(clone(RUNS["online"][0]).fit(X)))


@pytest.mark.parametrize("seed", [lambda: None, lambda: np.random.RandomState(0)])
@pytest.mark.parametrize("same_object", [True, False])
def test_a_run_without_an_integer_seed_resumes(seed, same_object, path, monkeypatch):
    def learner():
        return DictionaryLearner(3, n_steps=9, batch_size=8, random_state=seed(), checkpoint=path)

    np.random.seed(0)  # noqa: NPY002 (the state that random_state=None draws from)
    unbroken = learner().set_params(checkpoint=None, random_state=0).fit(X)
    stop_at(monkeypatch, 3)
    with pytest.raises(KeyboardInterrupt):
        (broken := learner()).fit(X)
    assert_same(answers((broken if same_object else learner()).fit(X)), answers(unbroken))


def test_a_run_that_chose_linear_codes_stays_finished(path):
    signals = np.random.default_rng(0).normal(size=(60, 4))
    model = TaskDrivenRegressor(n_steps=10, nu=1e-6, random_state=0, checkpoint=path)
    assert model.fit(signals, signals.sum(axis=1)).lambda1_ == 0
    assert_same(clone(model).fit(signals, signals.sum(axis=1)), model)
    assert_same(answers(load(path)), answers(model))


ONE_VALUE_OFF = X + 1e-12 * (np.arange(X.size) == 77).reshape(X.shape)


@pytest.mark.parametrize(
    ("settings", "data", "named"),
    [
        ({}, {"X": ONE_VALUE_OFF}, "X"),
        ({}, {"X": X[::-1]}, "X"),
        ({}, {"y": np.roll(NAMES, 1)}, "y"),
        ({}, {"labeled": np.arange(36) > 0}, "y, labeled"),
        ({"n_steps": 31}, {}, "n_steps"),
        ({"lambda1": 0.1, "random_state": 1}, {}, "lambda1, random_state"),
        ({"dict_init": X[1:4]}, {}, "dict_init"),
        ({"class_weight": {"corn": 3}}, {}, "class_weight"),
    ],
)
def test_other_data_or_settings_are_refused(settings, data, named, path):
    model = TaskDrivenClassifier(**QUICK, dict_init=X[:3], checkpoint=path).fit(X, NAMES)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"run.tddl was made with a different {named}\\."):
        clone(model).set_params(**settings).fit(**{"X": X, "y": NAMES} | data)
    assert path.read_bytes() == before


def test_threads_the_path_and_the_layout_of_the_data_may_change(path, monkeypatch):
    single = X.astype(np.float32)
    model = DictionaryLearner(3, n_steps=9, random_state=0, n_threads=1)
    expected = answers(clone(model).fit(single))
    stop_at(monkeypatch, 3)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(checkpoint=path).fit(single)
    model.set_params(checkpoint=str(path.rename(path.with_name("moved"))), n_threads=2)
    assert_same(answers(model.fit(np.asfortranarray(single, ">f8"))), expected)


def test_what_is_not_this_runs_checkpoint_is_never_overwritten(path, monkeypatch):
    def assert_refused(model, cause, error=ValueError):
        before = path.read_bytes()
        with pytest.raises(error, match=cause):
            model.fit(X, CLASSES)
        assert path.read_bytes() == before

    learner = DictionaryLearner(3, n_steps=2, checkpoint=path).fit(X)
    assert_refused(TaskDrivenRegressor(checkpoint=path), "different estimator")
    monkeypatch.setattr(checkpoint, "__version__", "99")
    assert_refused(learner, "Resume with that release")
    learner.save(path)
    assert_refused(learner, "a saved model, not a checkpoint")
    path.write_bytes(path.read_bytes()[:-30])
    assert_refused(learner, "damaged", ModelFileError)


def test_a_missing_folder_is_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr(DictionaryLearner, "_start", None)
    with pytest.raises(FileNotFoundError, match="does not exist"):
        DictionaryLearner(checkpoint=tmp_path / "absent" / "run.tddl").fit(X)
