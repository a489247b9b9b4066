"""Data larger than memory: what is read in place, and what is refused."""

import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone

from tddl_nb import (
    DictionaryLearner,
    SparseCoder,
    TaskDrivenClassifier,
    TaskDrivenRegressor,
    is_exact,
    lars_path,
    sparse_encode,
)
from tddl_nb.base import memory
from tddl_nb.hyperspectral import Cube, open_cube
from tests.hyperspectral.files import save_envi
from tests.models import CLASSES, CUBE, MODELS, QUICK, X, assert_same

ROWS, BANDS = 100_000, 200
LEARNERS = {
    "online": DictionaryLearner(3, n_steps=3, random_state=0),
    "dual": DictionaryLearner(3, method="lagrange_dual", n_steps=1, random_state=0),
    "classifier": TaskDrivenClassifier(**QUICK, multiclass="one_vs_all", unsupervised_weight=0.1),
    "regressor": TaskDrivenRegressor(**QUICK, dict_init=np.tri(3, BANDS, 50), early_stopping=True),
}


@pytest.mark.parametrize(
    ("name", "dtype", "order"),
    [
        ("online", "<f4", "C"),
        ("dual", ">f4", "F"),
        ("classifier", ">i4", "C"),
        ("regressor", "<f4", "F"),
    ],
)
def test_a_learner_does_not_copy_a_memory_map(name, dtype, order, tmp_path):
    tile = np.random.default_rng(0).integers(-1, 2, (100, BANDS)).astype(dtype)
    np.save(tmp_path / "X.npy", np.asarray(np.tile(tile, (ROWS // 100, 1)), order=order))
    mapped, y = np.load(tmp_path / "X.npy", mmap_mode="r"), np.arange(ROWS) % 100 % 3
    expected = clone(LEARNERS[name]).fit(tile.astype(float), y[:100])
    assert_same(clone(LEARNERS[name]).fit(mapped[:100], y[:100]), expected)

    model = clone(LEARNERS[name]).set_params(checkpoint=tmp_path / "run.tddl", n_threads=1)
    tracemalloc.start()
    model.fit(mapped, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 2
    (tmp_path / "X.npy").unlink()


def vast(*shape):
    """An array that takes no memory."""
    return np.broadcast_to(X[0], (*shape, 4))


def vast_cube(*shape):
    return Cube(vast(*shape), CUBE.wavelengths)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: DictionaryLearner(10**7).fit(X), "10,000,000 atoms.*Lower n_components"),
        (lambda: TaskDrivenClassifier(10**7).fit(X, CLASSES), "Gram.*Lower n_components"),
        (lambda: MODELS["SparseCoder"]().transform(vast(10**13)), "dense result.*in parts"),
        (lambda: MODELS["TaskDrivenRegressor"]().predict(vast(10**13)), "scores.*in parts"),
        (lambda: MODELS["PixelClassifier"]().predict(vast_cube(10**8, 10**6)), "class map.*out="),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_what_no_computer_holds_is_refused_with_its_size_and_the_way_out(call, message):
    with pytest.raises(MemoryError, match=message) as refusal:
        call()
    assert refusal.match(r"needs [\d,]+\.\d GB, and [\d,]+\.\d GB of memory is available")


@pytest.fixture
def small_container(tmp_path, monkeypatch):
    (unlimited := tmp_path / "unlimited").write_text("max\n")
    (limited := tmp_path / "limited").write_text("100000000\n")
    monkeypatch.setattr(memory, "LIMIT_FILES", (unlimited, tmp_path / "absent", limited))


def test_a_gram_matrix_that_a_container_cannot_hold_is_refused(small_container):
    atoms = np.random.default_rng(0).normal(size=(20_000, 4))
    with pytest.raises(MemoryError, match="10,000 atoms needs 0.8 GB, and 0.1 GB.*fewer atoms"):
        SparseCoder(atoms[:10_000]).fit()
    assert is_exact(X[0], atoms, sparse_encode(X[0], atoms, 0.1), 0.1)  # these need none


def test_a_long_path_is_stopped_before_memory_runs_out(small_container):
    design = np.random.default_rng(0).normal(size=(150, 100_000))
    with pytest.raises(MemoryError, match="GB.*max_steps"):
        lars_path(design, design[:, :200].sum(axis=1))


def test_a_growing_factor_is_refused_before_memory_runs_out(monkeypatch):
    def refuse(size, what, way_out):
        raise MemoryError(f"{what}: {size}. {way_out}")

    monkeypatch.setattr("tddl_nb.coding.workspace.require_memory", refuse)
    with pytest.raises(MemoryError, match="factor of 101 atoms: 81608. Raise lambda1"):
        sparse_encode(np.ones(100), np.eye(100), 0.1)


def test_a_vast_file_opens_and_only_reading_it_whole_is_refused(tmp_path, small_container):
    header = save_envi(tmp_path / "in", CUBE.read(), lines=10**6)
    with open(tmp_path / "in.img", "rb+") as file:
        file.truncate(10**6 * 6 * 4 * 8)  # a hole, which takes no room on most disks
    assert_same((cube := open_cube(header)).read(slice(6)), CUBE.read())
    with pytest.raises(MemoryError, match="1000000 x 6 x 4 values needs 0.2 GB.*blocks"):
        cube.read()


def test_too_many_training_pixels_are_refused(small_container):
    with pytest.raises(MemoryError, match="360,000 pixels.*GB.*split_pixels"):
        MODELS["PixelClassifier"]().fit(vast_cube(600, 600), np.ones((600, 600), int))
