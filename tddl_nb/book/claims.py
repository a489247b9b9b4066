"""A claim: a sentence of the book, checked against a number that the page has just computed."""

import os
from html import escape
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from IPython.display import display

METADATA_KEY = "tddl_nb_claim"  # where a cell's output carries its claim to the report
PASSED, FAILED, NOT_RUN = "passed", "failed", "not run"


def full_build() -> bool:
    """Tell whether the long experiments are wanted.

    ``tddl-nb build --full`` asks for them, and so does ``TDDL_NB_FULL=1`` in a notebook.
    """
    return os.environ.get("TDDL_NB_FULL") == "1"


def claim(
    id: str,
    statement: str,
    measured: ArrayLike,
    *,
    source: str,
    equals: ArrayLike | None = None,
    at_most: ArrayLike | None = None,
    at_least: ArrayLike | None = None,
    tol: float = 0.0,
    figure: str | None = None,
) -> None:
    """Check a measured value, and show the verdict. A failed claim fails the build.

    Parameters
    ----------
    id : str
        A name that is unique in the book.
    statement : str
        The claim as one sentence of plain text.
    measured : number, bool, str or array of these
        What the page computed. Every entry must pass, and NaN never does.
    source : str
        Who says so: a paper and a place in it, or a derivation in this book.
    equals, at_most, at_least : number or array
        What is expected. Give ``equals``, or one or both bounds.
    tol : float
        The absolute error that is allowed.
    figure : str, optional
        The label of the figure that shows the claim.

    Examples
    --------
    >>> claim("third", "A third is about 0.333.", 1 / 3, equals=0.333, tol=1e-3, source="Division")
    passed: A third is about 0.333. Expected 0.333 (tolerance 0.001), measured 0.3333333.
    """
    given = {"equals": equals, "at_most": at_most, "at_least": at_least}
    expected = {relation: value for relation, value in given.items() if value is not None}
    if not expected or ("equals" in expected and len(expected) > 1):
        raise ValueError(f"Claim {id!r} needs either equals, or at_most, at_least or both.")
    if np.size(measured) == 0:
        raise ValueError(f"Claim {id!r} measured nothing, so it could never fail.")
    holds = all(_holds(measured, relation, value, tol) for relation, value in expected.items())
    record = {
        "id": id,
        "statement": statement,
        "source": source,
        "expected": {relation: _plain(value) for relation, value in expected.items()},
        "measured": _plain(measured),
        "tolerance": float(tol),
        "figure": figure,
        "status": PASSED if holds else FAILED,
    }
    display(_Verdict(record))


def format_value(value: Any) -> str:
    """Write a measured or expected value for a reader."""
    if isinstance(value, list):
        return f"[{', '.join(map(format_value, value))}]"
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def format_expected(expected: dict[str, Any]) -> str:
    """Write the ``expected`` field of a claim's record for a reader."""
    words = {"equals": "", "at_most": "at most ", "at_least": "at least "}
    return " and ".join(words[key] + format_value(value) for key, value in expected.items())


def _holds(measured: ArrayLike, relation: str, expected: ArrayLike, tol: float) -> bool:
    got, want = np.asarray(measured), np.asarray(expected)
    if want.ndim and got.shape != want.shape:
        return False
    if relation == "equals" and tol == 0:
        return bool(np.all(got == want))
    excess = got.astype(float) - want.astype(float)
    miss = {"equals": np.abs(excess), "at_most": excess, "at_least": -excess}[relation]
    return bool(np.all(miss <= tol))


def _plain(value: Any) -> Any:
    """Return ``value`` in the types of JSON, which has no NaN and no infinity."""
    value = np.asarray(value).tolist()
    if isinstance(value, list):
        return [_plain(entry) for entry in value]
    return str(value) if isinstance(value, float) and not np.isfinite(value) else value


class _Verdict:
    """The box that shows a claim, with its record in the output's metadata."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.record = record
        tolerance = f" (tolerance {record['tolerance']:g})" if record["tolerance"] else ""
        self.numbers = (
            f"Expected {format_expected(record['expected'])}{tolerance}, "
            f"measured {format_value(record['measured'])}."
        )

    def __repr__(self) -> str:
        return f"{self.record['status']}: {self.record['statement']} {self.numbers}"

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        status = self.record["status"]
        mark, color = ("✓", "#009e73") if status == PASSED else ("✗", "#d55e00")
        html = (
            f'<div class="claim" style="border-left: 4px solid {color}; padding: 0.3em 0.8em">'
            f"<strong>{mark} Claim {status}.</strong> {escape(self.record['statement'])}<br>"
            f"<small>{escape(self.numbers)} Source: {escape(self.record['source'])}</small></div>"
        )
        return {"text/html": html}, {METADATA_KEY: self.record}
