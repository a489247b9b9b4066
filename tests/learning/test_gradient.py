import numpy as np
import pytest

from tddl_nb import sparse_encode
from tddl_nb.base.threads import Workers
from tddl_nb.coding.problem import Problem
from tddl_nb.kernels.losses import Loss
from tddl_nb.learning.gradient import Gradient
from tddl_nb.learning.samples import Samples
from tests import naive

LOSSES = {
    Loss.LOGISTIC: lambda s, y: np.logaddexp(0, -y * s)[:, 0],
    Loss.SOFTMAX: lambda s, y: np.log(np.exp(s).sum(1)) - s[np.arange(len(s)), y[:, 0].astype(int)],
    Loss.SQUARED: lambda s, y: ((s - y) ** 2).sum(axis=1) / 2,
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("method", ["feature_sign", "lars"])
@pytest.mark.parametrize("positive", [False, True])
@pytest.mark.parametrize("mu, pooled", [(0.0, False), (0.3, False), (0.0, True), (0.3, True)])
@pytest.mark.parametrize("n_signals", [10, 10**6], ids=["whole", "in_parts"])
def test_the_gradient_matches_finite_differences(loss, method, positive, mu, pooled, n_signals):
    rng, n, q = np.random.default_rng(0), 10, 1 if loss == Loss.LOGISTIC else 3
    X, model = rng.normal(size=(25, 6)), [rng.normal(size=shape) for shape in [(9, 6), (9, q), q]]
    targets = {
        Loss.LOGISTIC: rng.choice([-1.0, 1.0], size=(n, 1)),
        Loss.SOFTMAX: rng.choice([0.0, 1.0, 2.0], size=(n, 1)),
        Loss.SQUARED: rng.normal(size=(n, q)),
    }[loss]
    rows = rng.integers(25, size=(n, 4) if pooled else n)
    if pooled:
        rows[::2, -1] = -1
    samples, free = Samples(loss, q, rows, targets, rng.random(n)), np.arange(5, 25 if mu else 5)
    options = {"lambda2": 0.1, "positive": positive, "method": method}

    def objective(D, W, b):
        codes = sparse_encode(X, D, 0.5, **options)
        seen = np.array([codes[r[r >= 0]].mean(axis=0) for r in rows.reshape(n, -1)])
        unsupervised = sum(naive.objective(X[i], D, codes[i], 0.5, 0.1) for i in free) / 20
        supervised = np.mean(samples.weights * LOSSES[loss](seen @ W + b, targets))
        return (1 - mu) * supervised + mu * unsupervised

    with Workers(1) as workers:
        gradient = Gradient(Problem(model[0], 0.5, **options), X, n_signals, q, mu, workers)
        assert gradient.add(*model[1:], samples, free) == pytest.approx(objective(*model))
    assert len(gradient.in_D) == (1 if n_signals == 10 else 8)
    for part, layers in enumerate([gradient.in_D[..., :6], gradient.in_W, gradient.in_b]):
        found = layers.sum(axis=0)
        for direction in rng.normal(size=(3, *found.shape)):
            ahead, behind = list(model), list(model)
            ahead[part], behind[part] = (model[part] + h * direction for h in (1e-6, -1e-6))
            slope = (objective(*ahead) - objective(*behind)) / 2e-6
            assert np.vdot(found, direction) == pytest.approx(slope, rel=1e-5, abs=1e-8)


def test_the_rounded_factor_gives_nearly_the_same_gradient(monkeypatch):
    rng, found = np.random.default_rng(0), []
    X, D, W = (rng.normal(size=shape) / 11 for shape in [(200, 121), (300, 121), (300, 1)])
    samples = Samples(Loss.SQUARED, 1, np.arange(200), rng.normal(size=(200, 1)), np.ones(200))
    for fewest_atoms in (1, np.inf):
        monkeypatch.setattr("tddl_nb.coding.coders.ROUNDED_ATOMS", fewest_atoms)
        with Workers(2) as workers:
            problem = Problem(D, 0.15, lambda2=0.01)
            gradient = Gradient(problem, X, 200, 1, 0.0, workers)
            gradient.add(W, np.zeros(1), samples, np.arange(0))
        found.append(gradient.in_D.sum(axis=0))
    assert 1e-9 < np.linalg.norm(found[0] - found[1]) / np.linalg.norm(found[1]) < 1e-4


def test_a_batch_with_fewer_windows_than_parts():
    rng, found = np.random.default_rng(0), []
    X, D, W = (rng.normal(size=shape) for shape in [(25, 6), (9, 6), (9, 1)])
    window = Samples(Loss.SQUARED, 1, np.arange(25)[None], np.ones((1, 1)), np.ones(1))
    for n_signals in (25, 10**6):
        with Workers(1) as workers:
            gradient = Gradient(Problem(D, 0.5), X, n_signals, 1, 0.0, workers)
            gradient.add(W, np.zeros(1), window, np.arange(0))
        found.append(gradient.in_D.sum(axis=0))
    assert found[0].any()
    np.testing.assert_allclose(*found, atol=1e-12)
