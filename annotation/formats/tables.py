"""Tables of files and their tags: CSV, TSV, xlsx and JSON Lines."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NamedTuple

from annotation.formats import sheets
from annotation.formats.errors import FormatError, quoted
from annotation.formats.grids import is_workbook
from annotation.formats.keywords import (
    Keyword,
    TagPath,
    clean_name,
    clean_path,
    distinct,
    name_key,
    split_names,
)
from annotation.formats.text import decode_text
from annotation.formats.xmp_keywords import MAX_KEYWORDS

MAX_TABLE_BYTES = 256 * 2**20

# A file, its tags, and on request the machine's. These have a column of their own, which is never read.
Record = tuple[str, Sequence[TagPath]] | tuple[str, Sequence[TagPath], Sequence[TagPath]]

# Where a spreadsheet would start a formula: in a cell, or after `;` where that is the separator it expects.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=['\" ]*[=+\-@])")
_GUARD = re.compile(r"(^|[;\t\r\n])'(?=['\" ]*[=+\-@])")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


class Row(NamedTuple):
    line: int
    file: str
    keywords: tuple[Keyword, ...]


class Problem(NamedTuple):
    line: int
    message: str


@dataclass
class Table:
    rows: list[Row] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    notice: str = ""  # For the import's summary, when the encoding had to be guessed.


def read_table(data: bytes) -> Table:
    """The rows of a table of any kind. A bad row or tag is a problem; an unreadable file is an error."""
    if len(data) > MAX_TABLE_BYTES:
        raise FormatError(f"The table is larger than {MAX_TABLE_BYTES >> 20} MB.")
    if is_workbook(data):
        return _read_sheet(sheets.from_workbook(data))
    text, notice = decode_text(data)
    if re.match(r"\s*\[\s*\{", text):
        raise FormatError("This is a JSON array; a table in JSON Lines has one object on each line.")
    table = _read_json_lines(text) if re.match(r'\s*\{\s*"', text) else _read_sheet(sheets.from_text(text))
    table.notice = notice
    return table


def write_csv(records: Iterable[Record], *, machine_tags: bool = False) -> Iterator[str]:
    """Lines of `file,tags,paths`. For Excel, send a byte-order mark before them."""
    yield "file,tags,paths,machine_tags\r\n" if machine_tags else "file,tags,paths\r\n"
    for file, paths, *machine in records:
        cells = [guarded(cell) for cell in (file, "|".join(path[-1] for path in paths))]
        cells.append(json.dumps(list(paths), ensure_ascii=False).replace(";", r"\u003b"))
        cells += [guarded("|".join(path[-1] for path in machine[0]))] if machine_tags else []
        line = io.StringIO()
        csv.writer(line).writerow(cells)
        yield line.getvalue()


def guarded(cell: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return _FORMULA.sub(r"\1'", cell)


def write_jsonl(records: Iterable[Record], *, machine_tags: bool = False) -> Iterator[str]:
    for file, paths, *machine in records:
        record = {"file": file, "tags": [path[-1] for path in paths], "paths": list(paths)}
        if machine_tags:
            record["machine_tags"] = [path[-1] for path in machine[0]]
        yield json.dumps(record, ensure_ascii=False) + "\n"


def _read_sheet(lines: Iterable[sheets.Line]) -> Table:
    table = Table()
    for line in lines:
        try:
            if line.problem:
                raise FormatError(line.problem)
            paths = _paths(_parse_json(line.paths) if line.paths else [])
            names = None if line.tags is None else _names(line.tags, [path[-1] for path in paths])
            _add_row(table, line.number, _GUARD.sub(r"\1", line.file), names, paths)
        except FormatError as error:
            table.problems.append(Problem(line.number, str(error)))
    return table


def _names(cells: Sequence[str], leaves: list[str]) -> list[str]:
    text = "|".join(_GUARD.sub(r"\1", cell) for cell in cells)
    if text == "|".join(leaves) or (len(leaves) == 1 and _same_number(text, leaves[0])):
        return leaves
    return split_names(text, "|", leaves)


def _same_number(first: str, second: str) -> bool:
    """A spreadsheet saves the tag `007` as `7`, which is no edit."""
    numbers = [Decimal(text.replace(",", ".")) for text in (first, second) if _NUMBER.fullmatch(text)]
    return len(numbers) == 2 and numbers[0] == numbers[1]


def _read_json_lines(text: str) -> Table:
    table = Table()
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            record = _parse_json(line)
            if not isinstance(record, dict) or not isinstance(record.get("file"), str):
                raise FormatError('The line is not an object with a "file".')
            names = record.get("tags")
            if isinstance(names, str):
                names = split_names(names, "|")
            if not (_is_names(names) or (names is None and "paths" in record)):
                raise FormatError('"tags" must be a list of names.')
            _add_row(table, number, record["file"], names, _paths(record.get("paths") or []))
        except FormatError as error:
            table.problems.append(Problem(number, str(error)))
    return table


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"{quoted(text.strip())} is not valid JSON.") from error


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


def _paths(value: Any) -> list[TagPath]:
    if not isinstance(value, list) or not all(map(_is_names, value)):
        raise FormatError('"paths" must be a list of paths, such as [["Places", "Paris"]].')
    return [clean_path(path) for path in value]


def _add_row(table: Table, line: int, file: str, names: list[str] | None, paths: list[TagPath]) -> None:
    """`names` say which tags the photo has; `paths` only say where they are in the tree."""
    if not file or re.search("[\0\ud800-\udfff]", file):
        raise FormatError("The row names no file.")
    if max(len(names or ()), len(paths)) > MAX_KEYWORDS:
        raise FormatError(f"The row has more than {MAX_KEYWORDS:,} tags.")
    places: dict[str, list[Keyword]] = {}
    for path in paths:
        places.setdefault(name_key(path[-1]), []).append(Keyword(path, placed=True))
    keywords: list[Keyword] = []
    for text in dict.fromkeys(places if names is None else names):
        try:
            keywords += places.get(name_key(text)) or [Keyword((clean_name(text),), placed=False)]
        except FormatError as error:
            table.problems.append(Problem(line, str(error)))
    table.rows.append(Row(line, file, distinct(keywords)))
