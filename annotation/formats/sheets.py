"""Finding the file, tags and paths columns in a sheet, as people and spreadsheets save it."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any, NamedTuple

from annotation.formats.errors import FormatError, refusing
from annotation.formats.folders import is_photo_name

MAX_ROWS = 2_000_000
MAX_UNPACKED_BYTES = 256 * 2**20
_MAX_COLUMNS = 256
_HEADER_ROWS = 50

_FILE_HEADS = ("file", "filepath", "sourcefile", "path", "filename", "image", "photo", "files")
_TAG_HEAD = re.compile(r"(tags?|keywords?)\d*")
_OTHER_TAG_HEADS = ("labels", "label", "subject")
_NO_HEADER = "The table needs a header row with the columns 'file' and 'tags'."

csv.field_size_limit(max(csv.field_size_limit(), 4 * 2**20))

Cells = tuple[int, list[str]]  # A row's line number and trimmed cells.


class Line(NamedTuple):
    number: int
    file: str = ""
    tags: list[str] | None = None  # None when the table has paths alone.
    paths: str = ""
    problem: str = ""


class _Columns(NamedTuple):
    header_line: int
    header: list[str]
    file: int
    tags: list[int]
    paths: int | None


def from_text(text: str) -> Iterator[Line]:
    """The separator is the one that gives a header, or failing that a photo's name in the first column."""
    if not text.strip():
        raise FormatError("The table is empty.")
    start = text[: 2**18]
    for find in (_find_header, _assume_columns):
        for separator in ",;\t|":
            if columns := find(islice(_split(start, separator), _HEADER_ROWS)):
                return _lines(_split(text, separator), columns, separator)
    raise FormatError(_NO_HEADER)


def from_workbook(data: bytes) -> list[Line]:
    """The lines of every visible sheet that has the header."""
    import openpyxl

    with refusing("This is not a readable .xlsx workbook"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise FormatError(f"The workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB.")
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        for find in (_find_header, _assume_columns):
            found = [(sheet, find(islice(_cells(sheet), _HEADER_ROWS))) for sheet in sheets]
            if any(columns for _, columns in found):
                return [
                    line for sheet, columns in found if columns for line in _lines(_cells(sheet), columns)
                ]
    raise FormatError(_NO_HEADER)


def _cells(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # Some programs state a size of one cell.
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield number, [_cell_text(value) for value in values[:_MAX_COLUMNS]]


def _cell_text(value: object) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value).strip()


def _split(text: str, separator: str) -> Iterator[Cells]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            yield number, [cell.strip("\0").strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise FormatError(f"Line {number} has a quotation mark that is never closed.") from error


def _find_header(rows: Iterable[Cells]) -> _Columns | None:
    for number, cells in rows:
        heads = [re.sub(r"[\W_]", "", cell).lower() for cell in cells[:_MAX_COLUMNS]]
        file = next((heads.index(head) for head in _FILE_HEADS if head in heads), None)
        tags = [at for at, head in enumerate(heads) if _TAG_HEAD.fullmatch(head)]
        tags = tags or [heads.index(head) for head in _OTHER_TAG_HEADS if head in heads][:1]
        paths = heads.index("paths") if "paths" in heads else None
        if file is not None and (tags or paths is not None):
            return _Columns(number, cells, file, tags, paths)
    return None


def _assume_columns(rows: Iterable[Cells]) -> _Columns | None:
    """Two columns without a header can only be files and their tags."""
    first = next((cells for _, cells in rows if any(cells)), [])
    if len(first) > 1 and is_photo_name(first[0]) and not any(first[2:]):
        return _Columns(0, ["file", "tags"], 0, [1], None)
    return None


def _lines(rows: Iterable[Cells], columns: _Columns, separator: str = "") -> Iterator[Line]:
    width = max(columns.file, *columns.tags, columns.paths or 0) + 1
    for number, cells in rows:
        if number > MAX_ROWS:
            raise FormatError(f"The table has more than {MAX_ROWS:,} rows.")
        if number <= columns.header_line or not any(cells) or cells == columns.header:
            continue
        cells += [""] * (width - len(cells))
        tags = [cells[at] for at in columns.tags]
        if separator and any(cells[len(columns.header) :]):
            problem = f"The row has more cells than the header; join tags with '|', not {separator!r}."
            yield Line(number, problem=problem)
        elif separator and any(_swallows_rows(cell, separator) for cell in (*tags, cells[columns.file])):
            raise FormatError(f"Line {number} has a quotation mark that is never closed.")
        else:
            # A line break typed in a cell separates tags, since no name can hold one.
            tags = [part for cell in tags for part in re.split(r"[\r\n]+", cell)]
            paths = "" if columns.paths is None else cells[columns.paths]
            yield Line(number, cells[columns.file], tags or None, paths)


def _swallows_rows(cell: str, separator: str) -> bool:
    return any(is_photo_name(part) for line in cell.splitlines()[1:] for part in line.split(separator)[:-1])
