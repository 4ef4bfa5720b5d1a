"""Rows of cells from a text table or a workbook, as people and spreadsheets save them.

A reader says how to recognise its header. The separator is the one under which that header is found.
"""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, islice
from typing import Any, BinaryIO, Generic, NamedTuple, TypeVar

from annotation.formats.errors import FormatError, quoted, refusing
from annotation.formats.text import MAX_LINE_LENGTH, read_text

MAX_UNPACKED_BYTES = 256 * 2**20
_HEAD_ROWS = 50
_HEAD_LENGTH = 2**20
_EXCEL_COLUMNS = 16_384
_NAMES_SHOWN = 5

SEPARATORS = (",", ";", "\t", "|")
# With these, a quotation mark is a character like any other. In the last, two leading spaces are a tab.
BARE_TABS, WHITE_SPACE, INDENTS = "bare tabs", "white space", "indents"
JSON_LINES = "JSON Lines"  # A line is one cell. Only a reader that asks for this is given JSON.

_SEPARATOR_LINE = re.compile(r'"?sep=([,;|\t])"?[,;\s]*', re.IGNORECASE)  # As Excel reads it.
_DOCUMENTS = {
    "an XML, RDF or HTML file": r"<\?xml|<!--|<!doctype|<[\w:-]+(\s+[\w:-]+\s*=|>\s*<|>[^<]*</)",
    "an RDF file": r"(#.*\n\s*)*(@prefix\s|@base\s|prefix\s+\S*:\s*<|<\w+:[^\s>]+>\s+[<a])",
    "a JSON array": r'\[\s*(\[\s*)?["{]',
    "a JSON file": r'\{\s*"',
    "an RTF or PDF document": r"\{\\rtf|%PDF-",
}

SUMMARY_ROWS = ("Total", "TOTAL", "Grand Total", "Sum", "Average")
FILE_HEADS = ("file", "filepath", "sourcefile", "path", "filename", "image", "photo", "files")
PHOTO_HEADS = (*FILE_HEADS, "imageid", "photoid", "imagekey", "key", "url", "id")

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))

Layout = TypeVar("Layout")
Cells = tuple[int, list[str]]  # A row's line number and trimmed cells.
# One form of table: a function that finds its layout in the first rows, and the separators to try.
Form = tuple[Callable[[list[Cells]], Layout | None], Sequence[str]]


class Problem(NamedTuple):
    line: int
    message: str


@dataclass(frozen=True)
class Sheet(Generic[Layout]):
    """The rows of a text table or of one worksheet, with the layout that a reader found in the first ones."""

    layout: Layout
    head: list[Cells]  # what the layout was found in
    rows: Iterator[Cells]  # from the top, without the empty ones
    separator: str = ""  # none in a workbook
    notice: str = ""  # for users, when the encoding had to be guessed
    # What the reader passes over, by its label in a summary. The sheets of one file share it.
    unused: Counter[str] = field(default_factory=Counter)


def read_sheets(
    file: BinaryIO,
    forms: Sequence[Form[Layout]],
    max_bytes: int,
    encoding: str = "",
    errors: str = "strict",
    width: int = _EXCEL_COLUMNS,
) -> list[Sheet[Layout]]:
    """The sheets of the first form that fits: none, one, or several sheets. Keep `file` open to read them.

    `encoding` and `errors` are as in `read_text`. Of a workbook, `width` columns are read.
    """
    if not file.seekable():
        file = io.BytesIO(file.read(max_bytes + 1))
    if file.seek(0, io.SEEK_END) > max_bytes:
        raise FormatError(f"The file is larger than {max_bytes >> 20:,} MB.")
    file.seek(0)
    start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise FormatError("This is an old or password-protected Excel file; save it as .xlsx or CSV.")
    if start == b"PK\x03\x04":
        return _in_workbook(file, forms, width)
    lines, notice = read_text(file, encoding, errors)
    return [replace(sheet, notice=notice) for sheet in _in_lines(lines, forms)]


def _in_lines(lines: Iterator[str], forms: Sequence[Form[Layout]]) -> list[Sheet[Layout]]:
    # A list that was copied from a chat or a web page may still have its Markdown fences.
    lines = ("\n" if line.startswith("```") else line for line in lines)
    first: list[str] = []
    length = 0
    for line in lines:
        first.append(line)
        length += len(line)
        if length > _HEAD_LENGTH or len(first) > 10 * _HEAD_ROWS:
            break
    start = "".join(first).lstrip()[:4096]
    if not start:
        raise FormatError("The file is empty.")
    if stated := _SEPARATOR_LINE.fullmatch(first[0]):
        first[0] = "\n"
        forms = [(find, [stated[1]]) for find, separators in forms if JSON_LINES not in separators]
    for kind, pattern in _DOCUMENTS.items():
        if re.match(pattern, start, re.IGNORECASE):
            of_json = [form for form in forms if JSON_LINES in form[1]]
            if sheets := _first_fit(first, lines, of_json):
                return sheets
            raise FormatError(f"This is {kind}, not rows of text. Save it as plain text, CSV or .xlsx.")
    return _first_fit(first, lines, forms)


def _first_fit(first: list[str], rest: Iterator[str], forms: Sequence[Form[Layout]]) -> list[Sheet[Layout]]:
    sample = [line[:_HEAD_LENGTH] for line in first]
    for find, separators in forms:
        for separator in separators:
            head = list(islice(_split(sample, separator), _HEAD_ROWS))
            if layout := find(head):
                return [Sheet(layout, head, _split(chain(first, rest), separator), separator)]
    return []


def _in_workbook(file: BinaryIO, forms: Sequence[Form[Layout]], width: int) -> list[Sheet[Layout]]:
    """A `Sheet` for each visible worksheet that fits."""
    import openpyxl

    with refusing("This is not a readable .xlsx workbook"):
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise FormatError(f"The workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB.")
        worksheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
    heads = {worksheet: list(islice(_cells(worksheet, width), _HEAD_ROWS)) for worksheet in worksheets}
    filled = [worksheet for worksheet in worksheets if heads[worksheet]]
    visible = [worksheet for worksheet in filled if worksheet.sheet_state == "visible"]
    for find in (find for find, separators in forms if JSON_LINES not in separators):
        layouts = [(worksheet, find(heads[worksheet])) for worksheet in visible]
        fitting = {worksheet: layout for worksheet, layout in layouts if layout}
        if fitting:
            unused = not_used("sheets", [worksheet.title for worksheet in filled if worksheet not in fitting])
            return [
                Sheet(layout, heads[worksheet], _cells(worksheet, width), unused=unused)
                for worksheet, layout in fitting.items()
            ]
    return []


def body(
    sheet: Sheet[Layout], header_line: int, header: list[str], used: Iterable[int | None]
) -> Iterator[Cells]:
    """The rows under a header. Those above it, and columns not `used`, are counted in `sheet.unused`."""
    columns = set(used)
    others = [name for at, name in enumerate(header) if name and at not in columns]
    sheet.unused.update(not_used("columns", others))
    for line, cells in sheet.rows:
        if line < header_line:
            sheet.unused["title rows not used"] += 1
        elif line > header_line and cells != header:
            yield line, cells


def not_used(things: str, names: Sequence[str]) -> Counter[str]:
    """A count for a summary, whose label names the first few."""
    shown = ", ".join(map(quoted, names[:_NAMES_SHOWN])) + (", …" if names[_NAMES_SHOWN:] else "")
    return +Counter({f"{things} not used ({shown})": len(names)})


def remarks(notice: str, unused: Counter[str]) -> str:
    """A sheet's notice and unused parts as sentences, for a command that has no summary."""
    sentences = (f"{label[0].upper()}{label[1:]}: {count:,}." for label, count in unused.items())
    return " ".join([notice, *sentences]).strip()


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
    """Refuses a cell with a line break and a row's worth of separators: its quotation was never closed."""
    line, cells = row
    for cell in cells:
        if ("\n" in cell or "\r" in cell) and separator and cell.count(separator) >= width - 1:
            raise unclosed_quotation(line)


def unclosed_quotation(line: int) -> FormatError:
    return FormatError(f"Line {line} has a quotation mark that is never closed.")


def _split(lines: Iterable[str], separator: str) -> Iterator[Cells]:
    rows: Iterable[Cells]
    if separator == JSON_LINES:
        rows = enumerate(([line] for line in lines), 1)
    elif separator == WHITE_SPACE:
        rows = enumerate(map(str.split, lines), 1)
    elif separator in (BARE_TABS, INDENTS):
        lines = map(_indented_by_tabs, lines) if separator == INDENTS else lines
        rows = enumerate((line.split("\t") for line in lines), 1)
    else:
        rows = _quoted_rows(lines, separator)
    for number, cells in rows:
        if "\0" in "".join(cells):
            cells = [cell.strip("\0") for cell in cells]
        trimmed = list(map(str.strip, cells))
        if any(trimmed) and trimmed != ['""']:  # That is how a spreadsheet saves an empty row of one column.
            yield number, trimmed


def _indented_by_tabs(line: str) -> str:
    """The line with a tab for each two leading spaces. One stray space is a slip, and no level."""
    text = line.lstrip(" \xa0")
    return line if text.startswith("\t") else "\t" * ((len(line) - len(text)) // 2) + text


def _quoted_rows(lines: Iterable[str], separator: str) -> Iterator[Cells]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise unclosed_quotation(number) from error


def _cells(worksheet: Any, width: int) -> Iterator[Cells]:
    with refusing("This is not a readable .xlsx workbook"):
        worksheet.reset_dimensions()  # Some programs state a size of one cell.
        for number, values in enumerate(worksheet.iter_rows(values_only=True), 1):
            if number > 2**21:
                raise FormatError("The sheet has more rows than a spreadsheet can hold.")
            cells = [_cell_text(value) for value in values[:width]]
            if any(cells):
                yield number, cells


def _cell_text(value: object) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value).strip()
