"""Spectra in a table: one a column beside the wavelengths, or one a row beneath them."""

import re
from typing import NamedTuple

import numpy as np

from tddl_nb.hyperspectral.bands import OPTICAL_NM, UNIT_SPELLINGS, unit_named_in
from tddl_nb.hyperspectral.cells import EMPTY, Row, is_number, split_rows, to_numbers

ANY_UNIT = "|".join(UNIT_SPELLINGS.values())
SHORT_LABEL = r"wave|wvl?|wl|lambda|λ|(?:band.?)?cent(?:er|re)s?|band"
WAVELENGTH_LABEL = re.compile(
    r"(?:# ?)?(?:(?:cent\w+ )?wave.?(?:length|number)|wellenl|longueur d|longitud de"
    rf"|(?!band$|$)(?:{SHORT_LABEL})?[\W_]*(?:{ANY_UNIT})?\b\W*$)",
    re.IGNORECASE,
)
WIDTH_LABEL = re.compile(r"fwhm|band.?width", re.IGNORECASE)
COUNTER_LABEL = re.compile(r"(?:(?:band|channel|index)(?:.?(?:number|no\.?))?|unnamed: 0|)$", re.I)
NAME_LABEL = re.compile(r"(?:name|id|class|label|sample|material|spectrum)(?![^\W_])", re.I)
UNIT_CELL = re.compile(rf"\W*+(?:{ANY_UNIT}|reflectance|units?)?\W*", re.IGNORECASE)
NUMBER_WITH_UNIT = re.compile(rf"([\d.,]+) ?({ANY_UNIT})", re.IGNORECASE)


class Spectra(NamedTuple):
    """What a library file holds, before the caller's options apply."""

    values: np.ndarray
    names: list[str] | None
    wavelengths: np.ndarray | None = None
    units: str | None = None
    fwhm: np.ndarray | None = None


def read_table(lines: list[str], *, wavelengths_given: bool) -> Spectra:
    """Return the spectra of a CSV file, or of any delimited text."""
    heading, body = _heading_and_body(split_rows(lines))
    labels = heading.cells
    numbered = [is_number(label) or bool(NUMBER_WITH_UNIT.fullmatch(label)) for label in labels]
    named_rows = not all(is_number(row.cells[0]) or row.cells[0].lower() in EMPTY for row in body)
    if sum(numbered) >= 2 and (named_rows or not _heads_wavelengths(heading)):
        if not named_rows and not any(map(NAME_LABEL.match, labels)):
            raise ValueError(
                "its spectra could be the rows or the columns. Head the first column 'wavelength' "
                "or 'name'."
            )
        return _from_rows(heading, body, np.flatnonzero(numbered))
    columns = [j for j in range(len(labels)) if not _is_notes([row.cells[j] for row in body])]
    table = to_numbers([Row(row.line, [row.cells[j] for j in columns]) for row in body])
    found = _from_columns([labels[j] for j in columns], table, wavelengths_given)
    if not (wavelengths_given or found.wavelengths is None or np.isfinite(found.wavelengths).all()):
        line = body[np.isfinite(found.wavelengths).argmin()].line
        raise ValueError(f"wavelengths must hold finite numbers, and line {line} has none.")
    return found


def _is_notes(cells: list[str]) -> bool:
    """Tell a column of remarks, in which nothing even begins like a number."""
    texts = [cell for cell in cells if cell.lower() not in EMPTY]
    return bool(texts) and all(text[0].isalpha() for text in texts)


def _heading_and_body(rows: list[Row]) -> tuple[Row, list[Row]]:
    """Skip titles and comments, and return the table without its empty columns."""
    start = next((i for i, row in enumerate(rows) if _holds_values(row)), None)
    if start is None:
        raise ValueError("it is not ENVI, MATLAB or USGS text, and holds no table of numbers.")
    body = [row for row in rows[start:] if not row.cells[0].startswith("#") or _holds_values(row)]
    above = [row for row in rows[:start] if _filled(row) > 1 or _filled(body[0]) == 1]
    if _is_heading(body[0], above):
        heading = body.pop(0)
    elif above:
        heading = above[-1]
        if len(above) > 1 and _is_units(heading) and _filled(above[-2]) >= _filled(heading):
            unit = f"{above[-2].cells[0]} {heading.cells[0]}"
            heading = Row(heading.line, [unit, *above[-2].cells[1:]])
        elif (
            len(above) > 1 and _heads_wavelengths(above[-2]) and any(map(is_number, heading.cells))
        ):
            heading, body = above[-2], [heading, *body]  # a first row of values, with a slip in it
    else:
        heading = Row(0, [""] * len(body[0].cells))
    if not body:
        raise ValueError("it has a heading and no values.")
    width = len(heading.cells)
    for row in body:
        if any(row.cells[width:]) or any(heading.cells[len(row.cells) :]):
            raise ValueError(f"line {row.line} has {len(row.cells)} cells; the first has {width}.")
    used = sorted({j for row in (heading, *body) for j, cell in enumerate(row.cells) if cell})
    heading, *body = (
        Row(row.line, ["".join(row.cells[j : j + 1]) for j in used]) for row in (heading, *body)
    )
    return heading, body


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _heads_wavelengths(row: Row) -> bool:
    return any(map(WAVELENGTH_LABEL.match, row.cells))


def _is_heading(row: Row, above: list[Row]) -> bool:
    """Tell whether the numbers of the first row that has any are labels, not values."""
    if is_number(row.cells[0]):
        return False
    if above and _filled(above[-1]) >= _filled(row):
        return _heads_wavelengths(row) or NAME_LABEL.fullmatch(row.cells[0]) is not None
    return True


def _holds_values(row: Row) -> bool:
    """Tell a row of the table from a title, which may hold a date or a count."""
    cells = [cell for cell in row.cells if cell.lower() not in EMPTY]
    numbers = sum(is_number(cell) or bool(NUMBER_WITH_UNIT.fullmatch(cell)) for cell in cells)
    return is_number(row.cells[0]) or (numbers >= 2 and 2 * numbers >= len(cells))


def _is_units(row: Row) -> bool:
    """Tell a second row of headings, such as ``nm, %, %``, from the names."""
    return all(map(UNIT_CELL.fullmatch, row.cells))


def _from_rows(heading: Row, body: list[Row], columns: np.ndarray) -> Spectra:
    labels = [heading.cells[j] for j in columns]
    others = sorted(set(range(len(heading.cells))) - set(columns))
    for j in others:
        label = heading.cells[j]
        is_word = re.match(r"(?!inf)[^\W\d]\D*$", label, re.I) and label.lower() not in EMPTY
        has_values = any(is_number(row.cells[j]) and not row.cells[j].isdigit() for row in body)
        if columns[0] < j < columns[-1] or (has_values and not is_word):
            raise ValueError(
                f"the heading {label[:40]!r} on line {heading.line} is not a wavelength."
            )
    with_unit = NUMBER_WITH_UNIT.fullmatch(labels[0])
    centres = Row(heading.line, [NUMBER_WITH_UNIT.sub(r"\1", label) for label in labels])
    table = to_numbers([centres, *(Row(r.line, [r.cells[j] for j in columns]) for r in body)])
    texts = [j for j in others if not all(is_number(row.cells[j]) for row in body)]
    by_name = [j for j in others if heading.cells[j].lower() == "name"]
    names = [row.cells[(by_name or texts or others)[0]] for row in body] if others else None
    corner = " ".join(filter(WAVELENGTH_LABEL.match, heading.cells))
    units = with_unit[2] if with_unit else unit_named_in(corner)
    return Spectra(table[1:], names, table[0], units)


def _from_columns(labels: list[str], table: np.ndarray, wavelengths_given: bool) -> Spectra:
    counting = (table[1:] > table[:-1]).all(axis=0) & np.isin(table[0], (0, 1))
    counting &= (table == np.floor(table)).all(axis=0)
    columns = [
        j for j, text in enumerate(labels) if not (counting[j] and COUNTER_LABEL.match(text))
    ]
    widths = [j for j in columns if WIDTH_LABEL.match(labels[j])]
    centres = [j for j in columns if WAVELENGTH_LABEL.match(labels[j])]
    if not centres and len(columns) > 1 and _is_ordered(first := table[:, columns[0]]):
        numbered = any(labels[j] for j in range(columns[0]))  # a column 'band' stands for them
        if first.min() >= OPTICAL_NM[0] or not (labels[columns[0]] or wavelengths_given):
            centres = columns[:1]
        elif not (wavelengths_given or numbered):
            raise ValueError(
                f"its column {labels[columns[0]]!r} could be wavelengths or a spectrum. Head it "
                "'wavelength', or pass wavelengths=."
            )
    if any(not np.array_equal(table[:, j], table[:, centres[0]], equal_nan=True) for j in centres):
        raise ValueError("it has columns of different wavelengths. Keep one set in each file.")
    spectra = [j for j in columns if j not in centres + widths]
    return Spectra(
        table[:, spectra].T,
        [labels[j] or f"spectrum {count}" for count, j in enumerate(spectra, 1)],
        table[:, centres[0]] if centres else None,
        unit_named_in(labels[centres[0]]) if centres else None,
        table[:, widths[0]] if widths else None,
    )


def _is_ordered(values: np.ndarray) -> bool:
    """Tell whether values rise or fall, but for the steps back between spectrometers."""
    before, after = values[:-1], values[1:]
    return int(max((after > before).sum(), (after < before).sum())) >= 0.95 * len(after)
