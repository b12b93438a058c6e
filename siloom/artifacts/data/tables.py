"""Read a table of numbers as spreadsheets, pandas and NumPy save it: one sample a row."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from siloom.artifacts.data.titles import are_distinct, names_an_input, pick_columns
from siloom.artifacts.ports import Tensor
from siloom.support.arrays import Array
from siloom.support.errors import CompileError
from siloom.support.files import decode_text

_BOOLEANS = {"true": 1.0, "false": 0.0}
_NO_VALUE = re.compile(r"(?i:#N/A|#[A-Z/0]+[!?]|<?NA>?|N/A|null|none|missing|[?.])")
"""What spreadsheets and R write for a missing value. It is a faulty sample, and neither a comment nor a title."""
_THOUSANDS_OR_DECIMAL = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_FIGURES = re.compile(r"\W*\d(?:[\d\W]|[eE](?=[-+]?\d))*")
"""A cell of numbers that cannot be read as one: they have a sign such as %, or another separator than the file's."""
_ROW_LABELS = ("", "Unnamed: 0")
"""The titles under which pandas and R save row numbers."""


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(path: Path, tensors: Sequence[Tensor]) -> Array:
    """The numbers of a file, with a column for each element of each tensor. Only rows with no number are skipped."""
    columns = sum(math.prod(tensor.shape) for tensor in tensors)
    _, *rows = _header_and_samples(path, tensors, columns)
    _refuse_ambiguous_commas(path, rows)
    table = np.empty((len(rows), columns))
    for index, row in enumerate(rows):
        table[index] = _parse_row(path, row, columns)
    return table


def read_titles(path: Path, tensors: Sequence[Tensor]) -> list[str]:
    """The title of each column that `read_table` gives. There are none unless they tell all the columns apart."""
    columns = sum(math.prod(tensor.shape) for tensor in tensors)
    titles = _header_and_samples(path, tensors, columns)[0].cells
    return titles if len(titles) == columns and are_distinct(titles) else []


def _header_and_samples(path: Path, tensors: Sequence[Tensor], columns: int) -> list[_Row]:
    above, rows = _split_at_first_sample(path, _read_rows(path, columns), columns)
    return _selected(path, _header(above, tensors, columns), _samples(rows, above, columns), tensors, columns)


def _read_rows(path: Path, columns: int) -> list[_Row]:
    # A title in some other encoding does the numbers no harm.
    text = decode_text(path.read_bytes(), errors="replace")
    if "\0" in text:
        raise CompileError(f"{path} is not UTF-8 text", remedy="Save it as 'CSV UTF-8'.")
    delimiter = _delimiter(text, columns)
    lines = io.StringIO(text.replace("\t", " ") if delimiter == " " else text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [_Row(reader.line_num, _trimmed(cells)) for cells in reader]
    except csv.Error as error:
        raise CompileError(f"{path} is not a table: {error}", remedy="Save it again as CSV.") from None
    # With one column, pandas writes a missing value as "", and that is no blank line.
    missing = {number for number, line in enumerate(text.splitlines(), 1) if line == '""'}
    return [row for row in rows if row.cells or row.line in missing]


def _is_comment(start: str) -> bool:
    return start.startswith(("#", "sep=")) and not _NO_VALUE.match(start)


def _delimiter(text: str, columns: int) -> str:
    """The separator of the last row of numbers. Commas come last, as they may be decimal marks beside the others."""
    lines = [line.strip() for line in text.splitlines() if re.search(r"\d", line) and not _is_comment(line)]
    tail = max(
        reversed(lines[-8:] or text.splitlines()[-1:] or [""]),
        key=lambda line: min(len(re.findall(r"\d+", line)), columns),
    )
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


def _is_sample(row: _Row) -> bool:
    """Whether any cell is a number, or all are failed ones. So a faulty sample is reported, and not skipped."""
    if row.cells and _is_comment(row.cells[0]):
        return False
    if any(_number(cell) is not None for cell in row.cells):
        return True
    return all(not cell or _NO_VALUE.fullmatch(cell) or _FIGURES.fullmatch(cell) for cell in row.cells)


def _split_at_first_sample(path: Path, rows: list[_Row], columns: int) -> tuple[list[_Row], list[_Row]]:
    first = next((index for index, row in enumerate(rows) if _is_sample(row)), None)
    if first is None:
        raise CompileError(f"{path} has no row of numbers", remedy=f"Write one sample a row, as {columns} numbers.")
    (line, cells), below = rows[first], rows[first + 1 :]
    # pandas titles unnamed columns 0, 1, 2..., which might also be a sample.
    numbering = [str(column) for column in range(columns)]
    if below and not any(len(row.cells) >= columns and not _is_comment(row.cells[0]) for row in rows[:first]):
        if cells == ["", *numbering]:
            first += 1
        elif cells == numbering and (columns > 2 or any("." in cell for cell in below[0].cells)):
            raise CompileError(
                f"{path}, line {line}: 0, 1, 2... may be column titles or a sample",
                remedy="If they are titles, delete the line. If they are a sample, put a line of names above it.",
            )
    return rows[:first], rows[first:]


def _header(above: list[_Row], tensors: Sequence[Tensor], columns: int) -> _Row:
    """A row that names inputs comes first, since a row of units may follow it. NumPy writes it as a comment."""
    found = []
    for line, cells in above:
        comment = _is_comment(cells[0])
        titles = re.sub(r"^#[\s\0]*", "", "\0".join(cells)).split("\0")
        if len(titles) == 1 < columns:  # NumPy writes a header as it is given, whatever separates the numbers.
            words = re.findall(r"[^\s,;|]+", titles[0])
            titles = words if all(names_an_input([word], tensors) for word in words) else titles
        naming, wide = names_an_input(titles, tensors), len(titles) >= columns
        if (naming and len(titles) == columns) if comment else (wide or (naming and len(titles) > 1)):
            found.append((naming, wide, _Row(line, titles)))
    return max(found)[-1] if found else _Row(0, [])


def _samples(rows: list[_Row], above: list[_Row], columns: int) -> list[_Row]:
    """Without comments, a repeated header, and notes too short to be a sample in which something has gone wrong."""
    titles = [row.cells for row in above]

    def is_text(cells: list[str]) -> bool:
        return _is_comment(cells[0]) or cells in titles or len(cells) < columns

    return [row for row in rows if _is_sample(row) or not is_text(row.cells)]


def _selected(path: Path, header: _Row, rows: list[_Row], tensors: Sequence[Tensor], columns: int) -> list[_Row]:
    """The header and then the rows, with the model's columns alone, in its order."""
    titles, where = header.cells, f"{path}, line {header.line}"
    margin = min(next((i for i, cell in enumerate(cells) if cell), math.inf) for _, cells in (header, *rows))
    skipped = int(margin) if all(len(cells) >= margin + columns for _, cells in rows) else 0
    if titles[skipped:] and titles[skipped] in _ROW_LABELS:
        if len(titles) == skipped + columns:
            raise CompileError(
                f"{where}: the first column has no title, so it may hold row numbers or values",
                remedy=f"Each row needs {columns} values after any row number. If these are values, give them a title.",
            )
        skipped += 1
    picked = pick_columns(titles[skipped:], tensors, where)
    if picked is None:
        return [_Row(line, cells[skipped:]) for line, cells in (header, *rows)]
    for line, cells in rows:
        if len(cells) > len(titles):
            cause = f"{path}, line {line}: {len(cells)} values, under {len(titles)} titles"
            raise CompileError(cause, remedy="Give each column a title, and each number a decimal point.")
    padding = [""] * len(titles)
    padded = (_Row(line, (cells + padding)[skipped:]) for line, cells in (header, *rows))
    return [_Row(line, [cells[column] for column in picked]) for line, cells in padded]


def _refuse_ambiguous_commas(path: Path, rows: list[_Row]) -> None:
    """A comma within a cell is a decimal mark, unless all could separate thousands, or other cells have points."""
    commas = [(line, cell) for line, cells in rows for cell in cells if "," in cell and _number(cell) is not None]
    points = any("." in cell for _, cells in rows for cell in cells) if commas else False
    if commas and (points or all(_THOUSANDS_OR_DECIMAL.fullmatch(cell) for _, cell in commas)):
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
