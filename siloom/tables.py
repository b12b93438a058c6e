"""Read a table of numbers as spreadsheets, pandas and NumPy save it: one sample a row."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from siloom.support.arrays import Array
from siloom.support.errors import CompileError

type _Row = tuple[int, list[str]]
"""A line number, and that line's cells."""

_BOOLEANS = {"true": 1.0, "false": 0.0}
_NO_VALUE = re.compile(r"#N/A|#[A-Z/0]+[!?]|NA|N/A|NULL|null|None")
"""What spreadsheets and R write for a missing value. It is a faulty sample, and neither a comment nor a title."""
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_table(path: Path, names: Sequence[str]) -> Array:
    """The numbers of a file with a column for each of `names`. Titles and a header may stand above them.

    If the header has all of those names, columns are picked by name. Otherwise they are taken in order.
    """
    columns = len(names)
    rows = _read_rows(path, columns)
    first = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells)), None)
    if first is None:
        raise CompileError(f"{path} has no row of numbers", remedy=f"Write one sample a row, as {columns} numbers.")
    header, rows = rows[first - 1][1] if first else [], rows[first:]
    if _is_numbering(rows[0][1], columns) and len(rows) > 1 and not header:
        header, rows = _numbered_header(path, rows)
    place = {name.removesuffix("[0]"): index for index, name in enumerate(header)}
    picked = [place.get(name.removesuffix("[0]"), -1) for name in names]
    if min(picked) >= 0:
        rows = [(line, [cells[index] if index < len(cells) else "" for index in picked]) for line, cells in rows]
    elif len(header) == columns + 1 and not header[0]:
        # pandas and R save their row labels as a first column without a title.
        rows = [(line, cells[1:]) for line, cells in rows]
    _refuse_ambiguous_commas(path, rows)
    table = np.empty((len(rows), columns))
    for index, row in enumerate(rows):
        table[index] = _parse_row(path, row, columns)
    return table


def _read_rows(path: Path, columns: int) -> list[_Row]:
    try:
        # Only the digits matter, so a title in some other encoding does no harm.
        text = path.read_text("utf-8-sig", errors="replace")
        if "\0" in text:
            raise CompileError(f"{path} is not UTF-8 text", remedy="Save it as 'CSV UTF-8'.")
        delimiter = _delimiter(text, columns)
        if delimiter == " ":
            text = text.replace("\t", " ")
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, _trimmed(cells)) for cells in reader]
    except csv.Error as error:
        raise CompileError(f"{path} is not a table: {error}", remedy="Save it again as CSV.") from None
    return [(line, cells) for line, cells in rows if cells and not _is_comment(cells[0])]


def _is_comment(start: str) -> bool:
    return start.startswith(("#", "sep=")) and not _NO_VALUE.match(start)


def _delimiter(text: str, columns: int) -> str:
    """The separator of the last rows. Semicolons and tabs come first, as commas may be decimal marks beside them."""
    lines = [line for line in text.splitlines() if re.search(r"\d", line) and not _is_comment(line)]
    tail = (lines or text.splitlines() or [""])[-1].strip()
    return next((mark for mark in ";\t|," if mark in tail), " " if columns > 1 else ",")


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return _BOOLEANS.get(cell.lower())


def _is_data(cells: list[str]) -> bool:
    """Whether half the cells are numbers, so that a first sample with a typo is reported and not taken for a header."""
    return 2 * sum(_number(cell) is not None or bool(_NO_VALUE.fullmatch(cell)) for cell in cells) >= len(cells)


def _is_numbering(cells: list[str], columns: int) -> bool:
    numbering = [str(i) for i in range(columns)]
    return cells == ["", *numbering] or (columns > 2 and cells == numbering)


def _numbered_header(path: Path, rows: list[_Row]) -> tuple[list[str], list[_Row]]:
    """pandas titles unnamed columns 0, 1, 2..., which might also be a sample."""
    (line, cells), below = rows[0], rows[1:]
    if cells[0]:
        raise CompileError(
            f"{path}, line {line}: 0, 1, 2... may be column titles or a sample",
            remedy="If they are titles, delete the line. If they are a sample, put a line of names above it.",
        )
    return cells, below


def _refuse_ambiguous_commas(path: Path, rows: list[_Row]) -> None:
    """A comma within a cell is a decimal mark, unless every one of them could also separate thousands."""
    commas = [(line, cell) for line, cells in rows for cell in cells if "," in cell]
    if commas and all(_THOUSANDS_OR_DECIMAL.fullmatch(cell) for _, cell in commas):
        line, cell = commas[0]
        raise CompileError(
            f"{path}, line {line}: the comma in {cell!r} may mark decimals or thousands",
            remedy="Write numbers with a decimal point and no thousands separator.",
        )


def _parse_row(path: Path, row: _Row, columns: int) -> list[float]:
    line, cells = row
    if len(cells) != columns:
        raise CompileError(
            f"{path}, line {line}: {len(cells)} value{'s' * (len(cells) != 1)}, and the model takes {columns} a sample",
            remedy="Write one whole sample a row, with no column of labels or row numbers.",
        )
    numbers = []
    for column, cell in enumerate(cells, 1):
        number = _number(cell)
        if number is None or not np.isfinite(number):
            found = f"{cell[:40]!r} is not a finite number" if cell else "the cell is empty"
            raise CompileError(
                f"{path}, line {line}, column {column}: {found}", remedy="Write a plain number there, or drop the row."
            )
        numbers.append(number)
    return numbers
