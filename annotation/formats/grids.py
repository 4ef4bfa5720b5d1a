"""Rows of cells from a text table or a workbook, as people and spreadsheets save them.

A reader says how to recognise its header. The separator is the one under which that header is found.
"""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, islice
from typing import Any, BinaryIO, Generic, TypeVar

from annotation.formats.errors import FormatError, refusing
from annotation.formats.text import decode_text

MAX_UNPACKED_BYTES = 256 * 2**20
MAX_LINE_LENGTH = 4 * 2**20
# A larger file is not held in memory, so its encoding cannot be found out: it must be UTF-8.
STREAMED_FROM_BYTES = 32 * 2**20
_HEAD_ROWS = 50
_HEAD_LENGTH = 2**20
_EXCEL_COLUMNS = 16_384

SEPARATORS = (",", ";", "\t", "|")
# With these two, a quotation mark is a character like any other.
BARE_TABS, WHITE_SPACE = "bare tabs", "white space"

FILE_HEADS = ("file", "filepath", "sourcefile", "path", "filename", "image", "photo", "files")
PHOTO_HEADS = (*FILE_HEADS, "imageid", "photoid", "imagekey", "key", "url", "id")

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))

Layout = TypeVar("Layout")
Cells = tuple[int, list[str]]  # A row's line number and trimmed cells.
# What finds a layout in the first rows that are not empty, and the separators to try it with.
Form = tuple[Callable[[list[Cells]], Layout | None], Sequence[str]]


@dataclass(frozen=True)
class Grid(Generic[Layout]):
    layout: Layout
    head: list[Cells]  # what the layout was found in
    rows: Iterator[Cells]  # from the top, without the empty ones
    separator: str = ""  # none in a workbook
    notice: str = ""  # for users, when the encoding had to be guessed


def in_file(
    file: BinaryIO, forms: Sequence[Form[Layout]], max_bytes: int, errors: str = "strict"
) -> list[Grid[Layout]]:
    """The grids of the first form that fits: none, one, or several sheets. Keep `file` open to read them.

    `errors` is as in `bytes.decode`, for a file that is streamed.
    """
    if not file.seekable():
        file = io.BytesIO(file.read(max_bytes + 1))
    size = file.seek(0, io.SEEK_END)
    if size > max_bytes:
        raise FormatError(f"The file is larger than {max_bytes >> 20:,} MB.")
    file.seek(0)
    start = file.read(4)
    file.seek(0)
    if is_workbook(start):
        return in_workbook(file, forms)
    if size > STREAMED_FROM_BYTES:
        return in_lines(_streamed(file, errors), forms)
    text, notice = decode_text(file.read())
    return [replace(grid, notice=notice) for grid in in_lines(lines_of(text), forms)]


def is_workbook(start: bytes) -> bool:
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise FormatError("This is an old or password-protected Excel file; save it as .xlsx or CSV.")
    return start.startswith(b"PK\x03\x04")


def in_lines(lines: Iterator[str], forms: Sequence[Form[Layout]]) -> list[Grid[Layout]]:
    first: list[str] = []
    length = 0
    for line in lines:
        first.append(line)
        length += len(line)
        if length > _HEAD_LENGTH or len(first) > 10 * _HEAD_ROWS:
            break
    if not any(line.strip() for line in first):
        raise FormatError("The table is empty.")
    sample = [line[:_HEAD_LENGTH] for line in first]
    for find, separators in forms:
        for separator in separators:
            head = list(islice(_split(sample, separator), _HEAD_ROWS))
            if layout := find(head):
                return [Grid(layout, head, _split(chain(first, lines), separator), separator)]
    return []


def in_workbook(
    file: BinaryIO, forms: Sequence[Form[Layout]], width: int = _EXCEL_COLUMNS
) -> list[Grid[Layout]]:
    """One for each visible sheet that fits."""
    import openpyxl

    with refusing("This is not a readable .xlsx workbook"):
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise FormatError(f"The workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB.")
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    heads = [(sheet, list(islice(_cells(sheet, width), _HEAD_ROWS))) for sheet in sheets]
    for find, _ in forms:
        if grids := [
            Grid(layout, head, _cells(sheet, width)) for sheet, head in heads if (layout := find(head))
        ]:
            return grids
    return []


def lines_of(text: str) -> Iterator[str]:
    """With their ends. `io.StringIO` would copy the text at four bytes a character."""
    return (line[0] for line in re.finditer(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text))


def heads_of(cells: Sequence[str]) -> list[str]:
    """A header's cells, in the form in which they are compared."""
    return [re.sub(r"[\W_]", "", cell).lower() for cell in cells]


def column(heads: Sequence[str], names: Iterable[str]) -> int | None:
    """Where the first of `names` that is there stands."""
    return next((heads.index(name) for name in names if name in heads), None)


def below(head: list[Cells], line: int, columns: Sequence[int]) -> list[str]:
    """The filled cells of those columns, under that line."""
    rows = [cells for number, cells in head if number > line]
    return [cells[at] for cells in rows for at in columns if at < len(cells) and cells[at]]


def check_quotation(row: Cells, separator: str, width: int) -> None:
    """A cell may have a line break, but one that also has a row's worth of separators has swallowed it."""
    line, cells = row
    for cell in cells:
        if ("\n" in cell or "\r" in cell) and separator and cell.count(separator) >= width - 1:
            raise unclosed_quotation(line)


def unclosed_quotation(line: int) -> FormatError:
    return FormatError(f"Line {line} has a quotation mark that is never closed.")


def _streamed(file: BinaryIO, errors: str) -> Iterator[str]:
    text = io.TextIOWrapper(file, "utf-8-sig", errors, newline="")
    not_utf8 = FormatError(f"A file of more than {STREAMED_FROM_BYTES >> 20} MB must be UTF-8 text.")
    try:
        while line := text.readline(MAX_LINE_LENGTH):
            if len(line) == MAX_LINE_LENGTH:
                raise FormatError(f"A line is longer than {MAX_LINE_LENGTH >> 20} MB.")
            if "\0" in line.rstrip("\0"):
                raise not_utf8
            yield line
    except UnicodeDecodeError as error:
        raise not_utf8 from error


def _split(lines: Iterable[str], separator: str) -> Iterator[Cells]:
    if separator in (BARE_TABS, WHITE_SPACE):
        mark = "\t" if separator == BARE_TABS else None
        rows: Iterable[Cells] = enumerate((line.split(mark) for line in lines), 1)
    else:
        rows = _quoted_rows(lines, separator)
    for number, cells in rows:
        if any(trimmed := [cell.strip("\0").strip() for cell in cells]):
            yield number, trimmed


def _quoted_rows(lines: Iterable[str], separator: str) -> Iterator[Cells]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise unclosed_quotation(number) from error


def _cells(sheet: Any, width: int) -> Iterator[Cells]:
    with refusing("This is not a readable .xlsx workbook"):
        sheet.reset_dimensions()  # Some programs state a size of one cell.
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > 2**21:
                raise FormatError("The sheet has more rows than a spreadsheet can hold.")
            if any(cells := [_cell_text(value) for value in values[:width]]):
                yield number, cells


def _cell_text(value: object) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value).strip()
