"""The disk cache, on a copy of the package, with a small kernel that compiles quickly."""

import gc
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba import TypingError

import tddl_nb
from tddl_nb.kernels.sgd import project

SCRIPT = """
import numpy as np
from tddl_nb.kernels.sgd import project
atom = np.array([3.0, 4.0])
project(atom, False)
print(atom[1].round(6), sum(project.stats.cache_hits.values()))
"""


@pytest.fixture
def folder(tmp_path):
    source = Path(tddl_nb.__file__).parent
    shutil.copytree(source, tmp_path / "tddl_nb", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def run(folder, **environment):
    inherited = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-W", "error", "-c", SCRIPT]
    return subprocess.check_output(command, cwd=folder, env=inherited | environment).split()


def test_an_edited_callee_is_never_stale(folder):
    assert run(folder) == [b"0.8", b"0"]
    assert run(folder) == [b"0.8", b"1"]
    callee = folder / "tddl_nb/kernels/vectors.py"
    callee.write_text(callee.read_text().replace("total += a[i]", "total -= a[i]"))
    assert run(folder) == [b"4.0", b"0"]


def test_no_writable_cache_folder(folder):
    blocker = folder / "tddl_nb/kernels/__pycache__"
    blocker.write_text("A file in the folder's place stops root too.")
    nowhere = {"HOME": str(blocker), "XDG_CACHE_HOME": str(blocker)}
    assert run(folder, **nowhere) == run(folder, **nowhere) == [b"0.8", b"0"]


@pytest.mark.parametrize("collecting", [False, True])
def test_even_a_failed_compilation_leaves_the_garbage_collector_as_it_was(collecting):
    (gc.enable if collecting else gc.disable)()
    try:
        with pytest.raises(TypingError):
            project(1.0, False)
        assert gc.isenabled() == collecting
    finally:
        gc.enable()


@pytest.mark.parametrize("features, lanes", [("", b"16"), ("+avx512f", b"32")])
def test_layouts_follow_the_processor_that_the_cache_is_for_and_not_the_host(features, lanes):
    """Python lays arrays out for kernels that another computer may have compiled."""
    script = "from tddl_nb.kernels.lines import BROAD; print(BROAD)"
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    assert subprocess.check_output([sys.executable, "-c", script], env=env).strip() == lanes
