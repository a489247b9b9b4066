"""`unmix` and `PixelClassifier.predict` from file to file, when the run is long or goes wrong."""

import itertools
import multiprocessing
import os
import shutil
import signal
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tddl_nb.base import progress
from tddl_nb.hyperspectral import Cube, Library, open_cube, unmix, writer
from tddl_nb.hyperspectral import cube as cube_module
from tests.hyperspectral.files import save_envi, snapshot
from tests.models import CUBE, MODELS, NAMES, X

LIBRARY = Library(X[:3], NAMES[:3])
SMALL = CUBE.read()
TALL = np.tile(SMALL, (5, 1, 1))

pytestmark = pytest.mark.filterwarnings("ignore:Only one of this cube and the training cube")


@pytest.fixture(params=["Unmixing", "Classifying"])
def stream(request, monkeypatch):
    """Give a function that writes a result for a cube, in blocks of a few rows."""
    monkeypatch.setattr(cube_module, "BLOCK_VALUES", 100)
    if request.param == "Unmixing":
        return lambda cube, out: unmix(cube, LIBRARY, out=out).abundances
    return MODELS["PixelClassifier"]().predict


def test_a_long_run_shows_its_progress(stream, request, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TDDL_NB_PROGRESS", "1")
    stream(TALL, tmp_path / "out.hdr")
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    stream(TALL, tmp_path / "out.hdr")
    shown = capsys.readouterr().err
    assert request.node.callspec.id in shown and "/30" in shown
    monkeypatch.setenv("TDDL_NB_PROGRESS", "0")
    stream(TALL, tmp_path / "out.hdr")
    assert capsys.readouterr().err == ""


def test_too_small_a_disk_is_refused_before_any_work(stream, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2 * 10**9))
    with pytest.raises(OSError, match=r"needs [\d.]+ GB.*2\.0 GB free.*another disk"):
        stream(np.broadcast_to(X[0], (10**6, 10**4, 4)), tmp_path / "out.hdr")
    assert snapshot(tmp_path) == {}


@pytest.mark.parametrize("error", [OSError("No space left on device"), KeyboardInterrupt()])
def test_a_full_disk_or_ctrl_c_halfway_changes_nothing(stream, error, tmp_path, monkeypatch):
    stream(SMALL, tmp_path / "out.hdr")
    before, append = snapshot(tmp_path), writer.RowWriter.append

    def append_half(self, block):
        if self.written > 15:
            raise error
        append(self, block)

    monkeypatch.setattr(writer.RowWriter, "append", append_half)
    with pytest.raises(type(error)):
        stream(TALL, tmp_path / "out.hdr")
    assert snapshot(tmp_path) == before


def die_at(moment, stream, out):
    """Stream, and be killed just before the ``moment``-th flush or rename."""
    calls = itertools.count()

    def mortal(function):
        def call(*arguments):
            if next(calls) == moment:
                signal.raise_signal(signal.SIGKILL)
            return function(*arguments)

        return call

    os.fsync, os.replace = mortal(os.fsync), mortal(os.replace)
    stream(TALL, out)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_kill_at_any_step_leaves_a_whole_result_and_the_rerun_works(stream, tmp_path):
    out, outcomes = tmp_path / "out.hdr", []
    old, new = (np.atleast_3d(stream(cube, out)).copy() for cube in (SMALL, TALL))
    for moment in itertools.count():
        stream(SMALL, out)
        before = {k: v for k, v in snapshot(tmp_path).items() if k in ("out.hdr", "out.img")}
        child = multiprocessing.get_context("fork").Process(
            None, die_at, args=(moment, stream, out)
        )
        child.start()
        child.join()
        if child.exitcode == 0:
            break
        assert child.exitcode == -signal.SIGKILL
        if out.exists():
            found = open_cube(out).read()
            outcomes.append("old" if len(found) == len(old) else "new")
            assert_array_equal(found, old if outcomes[-1] == "old" else new)
        else:
            outcomes.append("aside")
            after = snapshot(tmp_path)
            assert all(v == after.get(f"{k}.previous", after.get(k)) for k, v in before.items())
    assert outcomes[0] == "old"
    assert_array_equal(open_cube(out).read(), new)


def test_the_memory_of_classifying_does_not_grow_with_the_cube(tmp_path, monkeypatch):
    monkeypatch.setattr(cube_module, "BLOCK_VALUES", 10_000)
    model, peaks = MODELS["PixelClassifier"](), []
    for repeats in (20, 20, 200):  # the first run also compiles
        source = save_envi(tmp_path / "in", np.tile(SMALL, (repeats, 20, 1)))
        tracemalloc.start()
        model.predict(source, tmp_path / "out.hdr")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_awkward_names_and_paths_reach_the_header_intact(stream, tmp_path):
    stream(Cube(SMALL), out := tmp_path / "$a, {b} 草.hdr")
    written = open_cube(out)
    assert (written.class_names or written.band_names)[-3:] == ["corn", "soy; wet", "трава"]
