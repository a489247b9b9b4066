import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import (
    load_breast_cancer,
    load_diabetes,
    load_digits,
    load_iris,
    load_wine,
    make_friedman1,
    make_friedman2,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from tddl_nb import (
    DictionaryLearner,
    DivergenceError,
    SparseCoder,
    TaskDrivenClassifier,
    TaskDrivenRegressor,
    datasets,
    sparse_encode,
)
from tddl_nb.base import progress

X, y = load_digits(return_X_y=True)
SMALL = {"n_components": 12, "n_steps": 60, "nu": 0.1, "random_state": 0}


def held_out_score(model, X, y, seed=0, train_size=0.75):
    parts = train_test_split(X, y, train_size=train_size, stratify=y, random_state=seed)
    return model.set_params(random_state=seed).fit(parts[0], parts[2]).score(parts[1], parts[3])


@pytest.mark.filterwarnings("ignore:Skipping check check_array_api_input")
@pytest.mark.parametrize(
    "estimator",
    [
        SparseCoder(),
        DictionaryLearner(n_steps=3),
        DictionaryLearner(n_steps=3, method="lagrange_dual"),
        TaskDrivenClassifier(6, n_steps=2, nu=1e-3),
        TaskDrivenClassifier(6, n_steps=2, nu=1e-3, multiclass="one_vs_all"),
        TaskDrivenRegressor(n_steps=2),
    ],
    ids=str,
)
def test_scikit_learn_conventions(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 40
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_defaults_reach_97_percent_on_digits_in_any_units():
    scales = [1, 1e4, 1e-4, 1, 1]
    scores = [held_out_score(TaskDrivenClassifier(), X * s, y, n) for n, s in enumerate(scales)]
    assert np.mean(scores) >= 0.97 and min(scores) >= 0.96


def test_automatic_settings_follow_the_units():
    one, other = (
        TaskDrivenClassifier(12, n_steps=20, random_state=0).fit(X * s, y) for s in (1, 1e4)
    )
    assert_allclose([other.lambda1_, other.nu_], [1e4 * one.lambda1_, 1e8 * one.nu_])
    assert_allclose(
        [other.lambda2_, other.learning_rate_], [one.lambda2_, one.learning_rate_], 0.01
    )
    assert np.mean(one.predict(X) == other.predict(X * 1e4)) > 0.99


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_defaults_work_on_raw_tables(load):
    model, table = TaskDrivenClassifier(n_steps=300), load(return_X_y=True)
    assert np.mean([held_out_score(model, *table, seed) for seed in range(4)]) >= 0.9


def regression_scores(data, targets, seed):
    """Return the held-out R^2 of the default regressor, and of tuned ridge regression."""
    fit, held, y_fit, y_held = train_test_split(data, targets, random_state=seed)
    models = TaskDrivenRegressor(random_state=seed), RidgeCV()
    return [model.fit(fit, y_fit).score(held, y_held) for model in models]


def test_the_default_regressor_keeps_up_with_ridge_on_a_noisy_raw_table():
    table = load_diabetes(return_X_y=True, scaled=False)
    ours, ridge = np.mean([regression_scores(*table, seed) for seed in range(3)], axis=0)
    assert ours > ridge - 0.05


def test_the_default_regressor_beats_ridge_on_a_curved_raw_table():
    ours, ridge = regression_scores(*make_friedman2(400, noise=50, random_state=0), 1)
    assert ours > ridge + 0.04


def test_linear_codes_are_reported_and_never_overrule_the_user(tmp_path):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(80, 4))
    targets, options = data @ [1, 2, 3, 4], {"n_steps": 5, "random_state": 0}
    for _ in range(2):  # the second fit resumes
        model = TaskDrivenRegressor(**options, checkpoint=tmp_path / "run").fit(data, targets)
        assert model.lambda1_ == 0 and model.n_steps_ == 0
        assert_allclose(model.predict(data), targets, atol=0.01)
    assert TaskDrivenRegressor(**options, nu=0.01).fit(data, targets).nu_ == 0.01
    for given in [{"lambda1": 0.2}, {"n_components": 24}, {"positive_code": True}, {"n_steps": 0}]:
        model = TaskDrivenRegressor(**options | given).fit(data, targets)
        assert model.lambda1_ > 0 and model.n_steps_ == model.n_steps


def test_defaults_work_on_uncentred_spectra():
    scene = datasets.load_indian_pines()
    spectra, labels = scene.cube.read()[scene.labels > 0], scene.labels[scene.labels > 0]
    assert held_out_score(TaskDrivenClassifier(n_steps=300), spectra, labels, 0, 0.1) >= 0.72


@pytest.mark.parametrize("n_classes", [2, 4])
def test_no_steps_is_logistic_regression_on_unsupervised_codes(n_classes):
    data, labels, weights = X[y < n_classes], y[y < n_classes], {0: 3.0}
    model = TaskDrivenClassifier(**SMALL, class_weight=weights).set_params(n_steps=0)
    codes = model.fit(data, labels).transform(data)
    twin = LogisticRegression(alpha=len(data) / 10, class_weight=weights, tol=1e-10, max_iter=5000)
    assert_allclose(
        model.predict_proba(data), twin.fit(codes, labels).predict_proba(codes), atol=1e-4
    )


def test_no_steps_is_ridge_regression_and_a_given_rate_is_used_as_given():
    data, targets = X[:150] / 16, np.c_[y[:150], X[:150, 20]] / 10
    options = {"lambda1": 0.2, "lambda2": 0.05, "nu": 0.1, "learning_rate": 0.01}
    start = TaskDrivenRegressor(10, n_steps=0, random_state=0, **options).fit(data, targets)
    D, W, codes = start.components_, start.coef_, start.transform(data)
    assert_allclose(start.predict(data), Ridge(15).fit(codes, targets).predict(codes), atol=1e-10)

    gradient = np.zeros_like(D)
    for x, a, error in zip(data, codes, start.predict(data) - targets, strict=True):
        on, beta = a != 0, np.zeros(10)
        beta[on] = np.linalg.solve(D[on] @ D[on].T + 0.05 * np.eye(on.sum()), (error @ W)[on])
        gradient += (np.outer(beta, x - a @ D) - np.outer(a, beta @ D)) / 150
    expected = D - 0.01 * gradient
    expected /= np.maximum(np.linalg.norm(expected, axis=1, keepdims=True), 1)
    stepped = TaskDrivenRegressor(n_steps=1, dict_init=D, coef_init=W, **options).fit(data, targets)
    assert_allclose(stepped.components_, expected, atol=1e-12)
    assert_allclose(stepped.coef_, W, atol=1e-10)  # it was optimal already


@pytest.mark.parametrize(
    "options",
    [{}, {"multiclass": "one_vs_all"}, {"coder": "lars", "positive_code": True, "average": 0.5}],
)
def test_training_beats_the_unsupervised_dictionary(options):
    model = TaskDrivenClassifier(6, n_steps=200, **options)
    trained, fixed = held_out_score(model, X, y), model.history_["objective"]
    assert fixed[-1] < fixed[0] and model.history_["step"].tolist() == [50, 100, 150, 200]
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert trained > held_out_score(model.set_params(n_steps=0), X, y) + 0.06


def test_regression_gains_from_training():  # here the first rehearsal blows up
    data, targets = make_friedman1(1600, noise=0.5, random_state=0)
    fixed, trained = (
        TaskDrivenRegressor(24, n_steps=n, random_state=0)
        .fit(data[:1200], targets[:1200])
        .score(data[1200:], targets[1200:])
        for n in (0, 1000)
    )
    assert trained > fixed + 0.02


@pytest.mark.parametrize("options", [{"n_components": 200}, {"multiclass": "one_vs_all"}])
def test_one_seed_gives_one_model_for_any_threads(options):
    one, three = (TaskDrivenClassifier(**SMALL | options, n_threads=n).fit(X, y) for n in (1, 3))
    assert_array_equal(one.components_, three.components_)
    assert_array_equal(one.coef_, three.coef_)


def test_unlabelled_rows_count_only_as_signals():
    labeled = np.arange(len(y)) % 10 == 0
    model = TaskDrivenClassifier(**SMALL, unsupervised_weight=0.001)
    first = model.fit(X, y - 1, labeled).predict(X)
    assert -1 in model.classes_
    assert_array_equal(model.fit(X, np.where(labeled, y - 1, None), labeled).predict(X), first)
    assert (
        model.set_params(unsupervised_weight=0.0).fit(X, y - 1, labeled).predict(X) != first
    ).any()
    regressor = TaskDrivenRegressor(**SMALL).fit(X, np.where(labeled, y, np.nan), labeled)
    assert np.isfinite(regressor.predict(X)).all()


def test_early_stopping_keeps_the_best_model():
    noisy = np.random.default_rng(0).normal(size=300)
    options = {"n_steps": 5000, "early_stopping": True, "patience": 2, "learning_rate": 1e-3}
    model = TaskDrivenRegressor(**SMALL | options).fit(X[:300], noisy)
    assert model.n_steps_ < 5000
    assert model.history_["validation_loss"][-2:].min() >= model.history_["validation_loss"].min()
    assert len(model.history_["validation_loss"]) == model.n_steps_ // 50


def test_data_frames_and_string_labels_in_a_grid_search():
    frame, labels = load_iris(return_X_y=True, as_frame=True)
    labels = labels.map({0: "a", 1: "b", 2: "c"})
    steps = StandardScaler().set_output(transform="pandas"), TaskDrivenClassifier(**SMALL)
    grid = {"taskdrivenclassifier__nu": [1e-3, 1e3]}
    search = GridSearchCV(make_pipeline(*steps), grid, cv=2, scoring="neg_log_loss").fit(
        frame, labels
    )
    assert search.best_params_ == {"taskdrivenclassifier__nu": 1e-3}
    assert np.mean(search.predict(frame) == labels) > 0.9
    with pytest.raises(ValueError, match="feature names"):
        search.best_estimator_[-1].predict(pd.DataFrame(frame.to_numpy(), columns=list("wxyz")))


def test_a_learner_and_a_regressor_in_a_grid_search():
    frame, targets = load_diabetes(return_X_y=True, as_frame=True)
    steps = DictionaryLearner(n_steps=5, random_state=0), TaskDrivenRegressor(4, n_steps=5)
    pipeline = make_pipeline(*steps).set_params(taskdrivenregressor__random_state=0)
    search = GridSearchCV(pipeline, {"dictionarylearner__n_components": [1, 10]}, cv=2)
    assert search.fit(frame, targets).best_params_ == {"dictionarylearner__n_components": 10}


@pytest.mark.parametrize("model", [DictionaryLearner(n_steps=2), TaskDrivenClassifier(**SMALL)])
@pytest.mark.parametrize("wanted", ["1", "0"])
def test_a_long_fit_shows_a_bar_unless_that_is_turned_off(model, wanted, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.0)
    monkeypatch.setenv("TDDL_NB_PROGRESS", wanted)
    model.fit(X[:200], y[:200])
    assert (f"0/{model.n_steps} " in capsys.readouterr().err) == (wanted == "1")


def test_training_that_harms_the_model_warns():
    model = TaskDrivenClassifier(**SMALL, unsupervised_weight=1.0).set_params(n_steps=300, nu=10.0)
    with pytest.warns(ConvergenceWarning, match="Lower unsupervised_weight"):
        model.fit(X, y)


def test_transform_codes_with_the_reported_settings():
    model = TaskDrivenClassifier(**SMALL).fit(X, y)
    codes = sparse_encode(X, model.components_, model.lambda1_, lambda2=model.lambda2_)
    assert_array_equal(model.transform(X), codes)
    assert_allclose(
        model.decision_function(X), codes @ model.coef_.T + model.intercept_, atol=1e-12
    )


@pytest.mark.parametrize("estimator", [TaskDrivenClassifier, TaskDrivenRegressor])
@pytest.mark.parametrize("rate", [10.0, 1e4, 1e300])
def test_divergence_is_an_error(estimator, rate):
    with pytest.raises(DivergenceError, match="learning_rate"):
        estimator(**SMALL, learning_rate=rate).fit(X, y)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"lambda1": 1e3}, "All codes are zero"),
        ({"lambda1": 1e3, "dict_init": X[:12]}, "All codes are zero"),
        ({"learning_rate": "fast"}, "learning_rate"),
        ({"unsupervised_weight": 2}, "between 0 and 1"),
        ({"coef_init": np.zeros((10, 12))}, "needs dict_init"),
        ({"coef_init": np.zeros((12, 10)), "dict_init": X[:12]}, r"\(10, 12\)"),
        ({"multiclass": "ovo"}, "multiclass"),
    ],
)
def test_bad_settings_name_their_cause(options, message):
    with pytest.raises(ValueError, match=message):
        TaskDrivenClassifier(**SMALL | options).fit(X, y)


def score_from_a_plateau(seed):
    rng = np.random.default_rng(seed)
    side = rng.choice([-1, 1], size=600)
    cloud = rng.normal(size=(600, 2)) * [1.0, 0.1] + side[:, None] * [0.15, 0.3]
    model = TaskDrivenClassifier(1, lambda1=0.05, random_state=0).fit(cloud[:300], side[:300])
    return model.score(cloud[300:], side[300:])


def test_the_automatic_rate_leaves_a_plateau():
    scores = [score_from_a_plateau(seed) for seed in range(24)]  # the plateau is near 0.57
    assert min(scores) > 0.8 and np.mean(scores) > 0.95
