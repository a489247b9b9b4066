import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from tddl_nb import SparseCoder, feature_sign_trace, is_exact, kkt_violation, sparse_encode
from tddl_nb.coding import coders, problem
from tests import naive

METHODS = ["feature_sign", "lars"]
FORMS = [{}, {"positive": True}, {"positive": True, "sum_to_one": True}]
rng = np.random.default_rng(0)
D, X = rng.normal(size=(40, 12)), rng.normal(size=(30, 12))


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.integers(0, 10**6), st.floats(0, 3), st.sampled_from([0, 0.5]), st.sampled_from(FORMS))
def test_codes_match_enumeration(seed, lambda1, lambda2, form):
    *atoms, x = np.random.default_rng(seed).normal(size=(6, 7))
    expected = naive.code_by_enumeration(x, np.array(atoms), lambda1, lambda2, **form)
    for method in METHODS[: 2 - ("sum_to_one" in form)]:
        code = sparse_encode(x, atoms, lambda1, lambda2=lambda2, method=method, **form)
        assert_allclose(code, expected, atol=1e-9)
        assert_array_equal(code == 0, expected == 0)


@pytest.mark.parametrize("method", METHODS)
def test_threads_and_output_forms_give_the_same_codes(method):
    many = np.random.default_rng(1).normal(size=(3000, 12))
    encode = partial(sparse_encode, many, D, 0.5, method=method)
    codes = encode(n_threads=1)
    assert_array_equal(encode(n_threads=3), codes)
    compressed = encode(sparse=True, n_threads=2)
    assert_array_equal(compressed.toarray(), codes)
    assert compressed.nnz == np.count_nonzero(codes)


@pytest.mark.parametrize("method", METHODS)
def test_gram_rows_on_demand_and_a_growing_active_set(method, monkeypatch):
    wide = np.random.default_rng(2).normal(size=(400, 12))
    encode = partial(sparse_encode, X, wide, 0.01, lambda2=50.0, method=method)
    codes = encode()
    assert np.count_nonzero(codes, axis=1).min() > 300
    assert is_exact(X, wide, codes, 0.01, lambda2=50.0).all()
    monkeypatch.setattr(problem, "LARGEST_GRAM", 10)
    assert_allclose(encode(), codes, atol=1e-12)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("size", [1e-20, 1.0, 1e12, 1e300])
def test_any_warm_start_gives_the_same_codes(form, size):
    init = size * np.random.default_rng(3).normal(size=(len(X), len(D)))
    encode = partial(sparse_encode, X, D, 0.3, **form)
    assert_allclose(encode(init=init), encode(), atol=1e-8)
    assert_allclose(encode(init=encode(sparse=True)), encode(), atol=1e-10)


@pytest.mark.parametrize("form", FORMS)
def test_the_trace_falls_strictly_to_the_code(form):
    init = np.zeros(len(D))
    init[:8] = 1 / 8
    trace = feature_sign_trace(X[0], D, 0.2, init=init, **form)
    assert_allclose(trace.codes[0], init)
    assert (np.diff(trace.objectives) < 0).all()
    assert_allclose(trace.codes[-1], sparse_encode(X[0], D, 0.2, **form), atol=1e-10)
    assert_allclose(trace.targets[-1], trace.codes[-1], atol=1e-10)
    assert len(feature_sign_trace(X[0], D, 0.2, init=trace.codes[-1], **form).targets) == 0


def test_a_kept_workspace_always_meets_the_same_types(monkeypatch):
    """That is what lets a coder skip Numba's look at them."""
    kernel, coder = coders.ENCODERS[False, False], SparseCoder(D, 1).fit()
    monkeypatch.setattr(type(kernel), "again", lambda self: self)
    codes = coder.transform(X)
    frozen = np.broadcast_to(codes, codes.shape)
    for init in (np.asfortranarray(codes), codes.astype("f4"), csr_array(codes), frozen):
        assert_allclose(coder.transform(np.asfortranarray(X), init=init), codes, atol=1e-10)
    assert_allclose(coder.transform(X[:1]), codes[:1], atol=1e-10)
    assert len(kernel.signatures) == 1


def test_every_kind_of_array_gives_the_same_codes(tmp_path):
    whole, atoms = np.rint(10 * X), np.rint(10 * D)
    expected = sparse_encode(whole, atoms, 20)
    compiled = len(coders.ENCODERS[False, False].signatures)

    def mapped(array):
        np.save(path := tmp_path / f"{len(array)}.npy", array)
        return np.load(path, mmap_mode="r")

    for convert in [
        np.ndarray.tolist,
        pd.DataFrame,
        np.asfortranarray,
        np.ma.asarray,
        mapped,
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        *(partial(np.asarray, dtype=kind) for kind in ("i2", ">f8", "f4", object)),
    ]:
        assert_array_equal(sparse_encode(convert(whole), convert(atoms), 20), expected)
    assert len(coders.ENCODERS[False, False].signatures) == compiled
    assert_array_equal(whole, np.rint(10 * X))
    assert_array_equal(atoms, np.rint(10 * D))


def spoiled(array, value):
    array = array.copy()
    array[3, 5] = value
    return array


@pytest.mark.parametrize(
    "change, message",
    [
        ({"X": spoiled(X, np.nan)}, r"NaN, first at X\[3, 5\]"),
        ({"dictionary": spoiled(D, np.inf)}, "dictionary contains infinity"),
        ({"X": np.ma.masked_invalid(spoiled(X, np.nan))}, "masked"),
        ({"X": X * 1e200}, "rescale"),
        ({"X": X * 1e-200}, "rescale"),
        ({"X": X + 1j}, "real numbers"),
        ({"X": [[1, 2], [3]]}, "rectangular"),
        ({"X": csr_array(X)}, "sparse"),
        ({"X": X.T}, "30 features, but the atoms have 12"),
        ({"dictionary": D[:0]}, "empty"),
        ({"lambda1": -1}, "lambda1"),
        ({"lambda2": np.nan}, "lambda2"),
        ({"method": "omp"}, "method"),
        ({"positive": "no"}, "positive"),
        ({"n_threads": 0}, "n_threads"),
        ({"sum_to_one": True}, "needs positive"),
        ({"init": np.zeros((30, 40)), "method": "lars"}, "init has no meaning"),
        ({"init": np.zeros((30, 4))}, "shape of the codes"),
        ({"init": spoiled(np.zeros((30, 40)), np.nan)}, "init contains NaN"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        sparse_encode(**{"X": X, "dictionary": D, "lambda1": 0.1, **change})


def test_no_signals_give_no_codes():
    assert sparse_encode(X[:0], D, 0.1).shape == (0, 40)
    assert sparse_encode(X[:0], D, 0.1, sparse=True).shape == (0, 40)


def test_a_dense_result_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match=r"32,000\.0 GB.*sparse=True"):
        sparse_encode(np.broadcast_to(X[0], (10**11, 12)), D, 0.1)


def test_the_violation_is_what_its_definition_says():
    codes = [[0.5, 0.0], [0.0, 0.0], [-0.1, 0.0]]
    found = kkt_violation([[1, -3]] * 3, np.eye(2), codes, 0.25, lambda2=1.0, positive=True)
    assert_allclose(found, [0.25, 0.75, np.inf])
    assert_allclose(kkt_violation([[1, -3]] * 3, np.eye(2), codes, 0.25), 2.75)
    simplex = partial(kkt_violation, [1, 0], np.eye(2), lambda1=9, positive=True, sum_to_one=True)
    assert [simplex(codes=a) for a in ([1, 0], [0.5, 0.5], [0.5, 0])] == [0, 0.5, np.inf]


def test_a_coder_follows_its_settings_and_survives_pickling():
    coder = SparseCoder(D, 0.5).fit()
    assert_array_equal(coder.transform(X), sparse_encode(X, D, 0.5))
    coder = pickle.loads(pickle.dumps(coder.set_params(lambda1=2.0)))
    assert_array_equal(coder.transform(X), sparse_encode(X, D, 2.0))
    coder.components_[0] *= 3
    assert_array_equal(coder.transform(X), sparse_encode(X, coder.components_, 2.0))


def test_more_atoms_than_a_tag_can_number_are_refused():
    with pytest.raises(ValueError, match="134,217,729 atoms, and the limit"):
        sparse_encode([1.0], np.zeros((2**27 + 1, 1)), 0.1)
