"""Files of format version 1, which every later release must read. Never write them again.

They hold the models of ``tests/models.py``, and ``answers.json`` what those answered then.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tddl_nb import load
from tddl_nb.loading import ESTIMATORS
from tests.models import FRAME, answers

FOLDER = Path(__file__).with_name("version_1")


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_old_file_answers_as_it_did(name):
    model = load(FOLDER / f"{name}.tddl")
    expected = json.loads((FOLDER / "answers.json").read_text(encoding="utf-8"))[name]
    assert type(model).__name__ == name
    if name != "PixelClassifier":
        assert model.feature_names_in_.tolist() == FRAME.columns.tolist()
    found = answers(model)
    for method, values in expected.items():
        if np.asarray(values).dtype.kind == "f":
            assert_allclose(found[method], values, atol=1e-9)
        else:
            assert found[method].tolist() == values


def test_an_old_learner_goes_on_learning_from_its_atoms():
    model = load(FOLDER / "DictionaryLearner.tddl")
    before, n_steps = model.score(FRAME), model.n_steps_
    assert model.partial_fit(FRAME).n_steps_ > n_steps
    assert model.score(FRAME) == pytest.approx(before, rel=0.1)
