import json

import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from tddl_nb.book import claim
from tddl_nb.book.claims import METADATA_KEY
from tddl_nb.book.declared import declared_claims, declared_seeds
from tddl_nb.book.results import Page, summarise


@pytest.fixture
def shown(monkeypatch):
    """Return a function that makes a claim, and gives back its HTML and its record."""
    boxes = []
    monkeypatch.setattr("tddl_nb.book.claims.display", boxes.append)

    def make(measured, statement="It holds.", **expected):
        claim("id", statement, measured, source="Here", **expected)
        data, metadata = boxes[-1]._repr_mimebundle_()
        return data["text/html"], metadata[METADATA_KEY]

    return make


@pytest.mark.parametrize(
    ("measured", "expected", "status"),
    [
        (1.04, {"equals": 1, "tol": 0.05}, "passed"),
        (0.94, {"equals": 1, "tol": 0.05}, "failed"),
        (np.float32(2), {"at_most": 2}, "passed"),
        (2.1, {"at_most": 2}, "failed"),
        (1.9, {"at_least": 2}, "failed"),
        (1.9, {"at_least": 2, "tol": 0.2}, "passed"),
        (3, {"at_least": 1, "at_most": 2}, "failed"),
        (np.uint8(1), {"at_least": np.uint8(2)}, "failed"),
        ([1, 5], {"at_most": 2}, "failed"),
        (np.array([3, 9]), {"equals": (3, 9)}, "passed"),
        ([3], {"equals": [3, 3]}, "failed"),
        (np.True_, {"equals": True}, "passed"),
        ("lars", {"equals": "lasso"}, "failed"),
        (np.nan, {"at_most": 1}, "failed"),
        ([np.nan], {"at_least": 1}, "failed"),
        (np.inf, {"equals": 1, "tol": 1}, "failed"),
    ],
)
def test_verdicts(shown, measured, expected, status):
    _, record = shown(measured, **expected)
    assert json.loads(json.dumps(record, allow_nan=False))["status"] == status


@pytest.mark.parametrize(
    ("measured", "expected"), [(1, {}), (1, {"equals": 1, "at_most": 1}), ([], {"at_most": 1})]
)
def test_a_claim_without_one_clear_test_is_refused(shown, measured, expected):
    with pytest.raises(ValueError, match="Claim 'id'"):
        shown(measured, **expected)


def test_a_statement_stays_text(shown):
    html, _ = shown(1, "a <b> c", equals=1)
    assert "a &lt;b&gt; c" in html


CODE = """
%matplotlib inline
rng = np.random.default_rng(3)
Model(random_state=5)
claim("always", "A.", x, at_most=2 * y, tol=1e-3, source="S")
if full_build():
    claim("long", "B.", x, equals=1, source="S")
else:
    claim("short", "C.", x, equals=1, source="S")
"""


def test_claims_and_seeds_are_read_without_running_the_page():
    notebook = new_notebook(cells=[new_code_cell(CODE)])
    always, long, short = declared_claims(notebook)
    assert (always["expected"], always["tolerance"]) == ({"at_most": "2 * y"}, 1e-3)
    assert [always["build"], long["build"], short["build"]] == ["any", "full", "default"]
    assert declared_seeds(notebook) == [3, 5]


@pytest.mark.parametrize(("full", "due"), [("0", "short"), ("1", "long")])
def test_strict_asks_only_for_the_claims_of_its_kind_of_build(monkeypatch, full, due):
    monkeypatch.setenv("TDDL_NB_FULL", full)
    pages = {"page": Page(new_notebook(cells=[new_code_cell(CODE)]))}
    assert summarise(pages, strict=False, partial=False)["problems"] == []
    assert summarise(pages, strict=True, partial=False)["problems"] == [
        "Claim always was not run.",
        f"Claim {due} was not run.",
    ]


def test_a_repeated_id_fails():
    page = Page(new_notebook(cells=[new_code_cell(CODE)]))
    report = summarise({"one": page, "two": page}, strict=False, partial=False)
    assert "2 claims have the id always." in report["problems"]
