"""Both solvers are exact on ties, dependent atoms, extreme penalties and odd units."""

from functools import partial

import numpy as np
import pytest

from tddl_nb import UncertifiedCodeError, datasets, is_exact, lars_path, sparse_encode
from tddl_nb.coding.coders import ROUNDED_FEATURES
from tests import designs

every_design = pytest.mark.parametrize("design", designs.DESIGNS)
both_signs = pytest.mark.parametrize("positive", [False, True])
both_methods = pytest.mark.parametrize("method", ["feature_sign", "lars"])


def on_long_signals(encode, X, D, *arguments, **options):
    """Polishing needs a whole pack of features. Features that are all zero change no code."""
    extra = max(ROUNDED_FEATURES + 1 - np.shape(D)[1], 0)
    X, D = (np.pad(A, [(0, 0)] * (np.ndim(A) - 1) + [(extra, 0)]) for A in (X, D))
    return encode(X, D, *arguments, **options)


@pytest.fixture(autouse=True, params=["gram", "no_gram", "rounded"])
def every_route(request, monkeypatch):
    if request.param == "rounded":  # wherever the penalty allows, however small the problem
        for name in ("ATOMS", "ENTRIES"):
            monkeypatch.setattr(f"tddl_nb.coding.coders.ROUNDED_{name}", 1)
        monkeypatch.setattr("tddl_nb.coding.problem.ROUNDED_SIGNALS", 1)
        monkeypatch.setattr("tddl_nb.coding.problem.ATOMS_A_SIGNAL", 1000)
        monkeypatch.setitem(globals(), "sparse_encode", partial(on_long_signals, sparse_encode))
    if request.param == "no_gram":
        monkeypatch.setattr("tddl_nb.coding.problem.LARGEST_GRAM", 0)
        monkeypatch.setattr("tddl_nb.coding.follow.LARGEST_GRAM", 0)


def cases(design, n=8):
    for seed in range(n):
        rng = np.random.default_rng(seed)
        D = design(rng) * 10.0 ** (8 * (seed % 3 - 1))
        yield designs.signals(D, rng), D, (seed % 4 == 3) * 1e-3 * np.median((D**2).sum(axis=1))


@both_methods
def test_the_simplest_tie(method):
    np.testing.assert_allclose(sparse_encode([1, 1], np.eye(2), 0.1, method=method), [0.9, 0.9])


@every_design
@both_signs
@both_methods
def test_codes_are_exact(design, positive, method):
    for X, D, lambda2 in cases(design):
        for share in designs.LAMBDA_SHARES:
            options = {"lambda2": lambda2, "positive": positive}
            lambda1 = share * np.abs(D @ X[4]).max()
            codes = sparse_encode(X, D, lambda1, method=method, **options)
            assert is_exact(X, D, codes, lambda1, **options).all()
            assert share < 1 or not codes[4].any()


@pytest.mark.parametrize("design", [d for d in designs.DESIGNS if d is not designs.mixed_norms])
def test_fully_constrained_codes_are_exact(design):
    for X, D, lambda2 in cases(design):
        options = {"lambda2": lambda2, "positive": True, "sum_to_one": True}
        assert is_exact(X, D, sparse_encode(X, D, 0.0, **options), 0.0, **options).all()


@every_design
@both_signs
def test_paths_are_exact_at_and_between_knots(design, positive):
    for X, D, lambda2 in cases(design, 4):
        for x in X[1::2]:
            path = lars_path(D.T, x, positive=positive, lambda2=lambda2)
            assert path.lambdas[-1] == 0 and not path.coefs[0].any()
            for lambda1 in np.r_[
                path.lambdas[::-7], (path.lambdas[1:] + path.lambdas[:-1])[::7] / 2
            ]:
                code = path.at(lambda1=lambda1)
                assert is_exact(x, D, code, lambda1, lambda2=lambda2, positive=positive)


@pytest.mark.filterwarnings("ignore:The path stops")
@pytest.mark.parametrize("method", ["lasso", "stagewise"])
def test_paths_through_nearly_repeated_atoms_reach_the_end(method):
    """Without refinement, six or more are cut short. One in hundreds is beyond float64."""
    ends = []
    for seed in range(30):
        D = designs.nearly_repeated(rng := np.random.default_rng([seed, 77]))
        X = designs.signals(D, rng)[[1, 4, 5, 7]]
        ends += [lars_path(D.T, x, method=method).lambdas[-1] for x in X]
    assert np.count_nonzero(ends) <= 1


def test_a_path_gets_past_atoms_that_rounding_lets_in_and_out():
    D = designs.spectra(rng := np.random.default_rng([21, 77]))
    path = lars_path(D.T, x := designs.signals(D, rng)[5])
    assert path.lambdas[-1] == 0
    assert all(map(partial(is_exact, x, D), path.coefs, path.lambdas, strict=True))


@both_signs
@both_methods
@pytest.mark.parametrize("kind", ["f8", "f4", "i2"])
def test_real_reflectance_spectra(require_data, positive, method, kind):
    require_data("usgs")
    rng, spectra = np.random.default_rng(0), 1e4 * datasets.load_usgs("1995").spectra
    X = rng.dirichlet(np.full(498, 0.01), 4) @ spectra + rng.normal(scale=30, size=(4, 224))
    X, D = X.astype(kind), spectra.astype(kind)
    for lambda1 in (0.0, 1e2, 1e5):
        codes = sparse_encode(X, D, lambda1, positive=positive, method=method)
        assert is_exact(X, D, codes, lambda1, positive=positive).all()


def test_what_float64_cannot_hold_is_never_returned_in_silence():
    """Twins 1e-8 apart need coefficients near 1e8, whose rounding breaks the conditions."""
    rng = np.random.default_rng(0)
    D, x = rng.normal(size=(10, 30)), rng.normal(size=30)
    D = np.vstack([D, D + 1e-8 * rng.normal(size=D.shape)])
    encode = partial(sparse_encode, x, D)
    with pytest.raises(UncertifiedCodeError, match="signal 0.*Raise lambda1"):
        encode(0.0)
    assert is_exact(x, D, encode(1e-6), 1e-6)
    with pytest.warns(RuntimeWarning, match="last exact knot"):
        path = lars_path(D.T, x)
    assert 0 < path.lambdas[-1] < 1e-6
    assert all(map(partial(is_exact, x, D), path.coefs, path.lambdas, strict=True))
