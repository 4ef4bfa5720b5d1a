"""Tables with a number for each photo and tag: scores, ground truth, and similarities of tags.

A wide table has a photo a row and a tag a column. A long one has a photo, a tag and a number in each row.
"""

import csv
import io
import json
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from operator import itemgetter
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from annotation.formats.errors import FormatError, quoted
from annotation.formats.keywords import clean_name, name_key
from annotation.formats.numbers import NumberParser
from annotation.formats.tables import spreadsheets
from annotation.formats.tables.spreadsheets import SEPARATORS, Cells, Sheet, below
from annotation.formats.tables.tag_tables import guarded
from annotation.papers.formats.matrices import Matrix, MatrixBuilder, check_size
from annotation.papers.formats.score_layouts import (
    Layout,
    find_long,
    find_matrix,
    find_pairs_or_matrix,
    find_wide,
)

MAX_BYTES = 2**30
_CELLS_PER_BLOCK = 3000

Selection = tuple[str, Mapping[str, float]]  # A photo, and the scores of its selected tags, best first.


class _Block(NamedTuple):
    """Some rows of a table."""

    lines: Sequence[int]
    rows: Sequence[list[str]]
    values: np.ndarray  # (rows, columns of numbers)


def read_scores(file: BinaryIO, encoding: str = "") -> Matrix:
    forms = [(find, SEPARATORS) for find in (find_long, find_wide, find_matrix)]
    sheets = spreadsheets.read_sheets(file, forms, MAX_BYTES, encoding)
    if not sheets:
        raise FormatError(
            "The table needs a header row: 'file' and then a tag a column, or 'file', 'tag' and 'score'."
        )
    return read_matrix(sheets)


def read_similarities(file: BinaryIO, encoding: str = "") -> Matrix:
    """Read similarities of tags. The matrix's `photos` are tags too."""
    sheets = spreadsheets.read_sheets(file, [(find_pairs_or_matrix, SEPARATORS)], MAX_BYTES, encoding)
    if not sheets:
        raise FormatError(
            "The table needs a header row: 'tag' and then a tag a column, or 'tag', 'other' and 'similarity'."
        )
    return read_matrix(sheets)


def write_csv(selections: Iterable[Selection]) -> Iterator[str]:
    """Write a `file,tags` table, a line at a time."""
    yield "file,tags\r\n"
    for photo, scores in selections:
        line = io.StringIO()
        csv.writer(line).writerow([guarded(photo), guarded("|".join(scores))])
        yield line.getvalue()


def write_jsonl(selections: Iterable[Selection]) -> Iterator[str]:
    for photo, scores in selections:
        record = {"file": photo, "tags": list(scores), "scores": list(scores.values())}
        yield json.dumps(record, ensure_ascii=False) + "\n"


def read_matrix(sheets: Sequence[Sheet[Layout]], parse: Callable[[str], float] | None = None) -> Matrix:
    """Read the table in the only sheet. `parse` reads a filled cell; by default, as a number."""
    if len(sheets) > 1:
        raise FormatError("Several sheets of the workbook have such a table. Save the one to use by itself.")
    [sheet] = sheets
    layout, blocks = sheet.layout, _blocks(sheet, parse)
    matrix = (
        _from_wide(blocks, layout) if layout.tag is None else _from_long(blocks, layout.photo, layout.tag)
    )
    if np.isnan(matrix.values).all():
        raise FormatError("The table has no numbers under its header.")
    return replace(matrix, notice=spreadsheets.remarks(sheet.notice, sheet.unused))


def _blocks(sheet: Sheet[Layout], parse: Callable[[str], float] | None) -> Iterator[_Block]:
    """Read rows many at once where they are as programs write them, and otherwise one by one."""
    layout, width = sheet.layout, len(sheet.layout.header)
    numbers = NumberParser(below(sheet.head, layout.line, layout.values), sheet.separator)
    unnamed = [at for at in range(layout.photo + 1, width) if not layout.header[at]]
    used = [layout.photo, layout.tag, *layout.values]

    def value(line: int, at: int, text: str) -> float:
        try:
            return (parse or numbers.parse)(text) if text else np.nan
        except FormatError as error:
            raise FormatError(f"Line {line}, column {quoted(layout.header[at])}: {error}") from error

    def at_once(entries: list[Cells]) -> _Block | None:
        lines, rows = zip(*entries, strict=True)
        if parse or unnamed or set(map(len, rows)) != {width}:
            return None
        cells = list(chain.from_iterable(rows))
        text, photos = "".join(cells), set(cells[layout.photo :: width])
        if "\n" in text or "\r" in text or not photos.isdisjoint(["", *spreadsheets.SUMMARY_ROWS]):
            return None
        values = numbers.parse_plain(list(chain.from_iterable(cells[at::width] for at in layout.values)))
        return None if values is None else _Block(lines, rows, values.reshape(-1, len(rows)).T)

    def one_by_one(entries: list[Cells]) -> Iterator[tuple[int, list[str], ArrayLike]]:
        for line, cells in entries:
            spreadsheets.check_quotation((line, cells), sheet.separator, width)
            cells += [""] * (width - len(cells))
            strays = [cell for cell in cells[width:] + [cells[at] for at in unnamed] if cell]
            if strays:
                advice = "Name its column, or put quotation marks around a cell that holds the separator."
                raise FormatError(f"Line {line} has {quoted(strays[0])} under no heading. {advice}")
            if not cells[layout.photo]:
                raise FormatError(f"Line {line} names no photo.")
            if cells[layout.photo] in spreadsheets.SUMMARY_ROWS:
                continue
            plain = None if parse else numbers.parse_plain([cells[at] for at in layout.values])
            values = [value(line, at, cells[at]) for at in layout.values] if plain is None else plain
            yield line, cells, values

    body = spreadsheets.body(sheet, layout.line, layout.header, used)
    while entries := list(islice(body, _CELLS_PER_BLOCK // width + 10)):
        if block := at_once(entries):
            yield block
        elif checked := list(one_by_one(entries)):
            lines, rows, values = zip(*checked, strict=True)
            yield _Block(lines, rows, np.array(values, np.float64))


def _from_wide(blocks: Iterable[_Block], layout: Layout) -> Matrix:
    tags = [clean_name(layout.header[at]) for at in layout.values]
    columns: dict[str, int] = {}
    for column, tag in enumerate(tags):
        if columns.setdefault(name_key(tag), column) != column:
            raise FormatError(f"Two columns are headed {quoted(tag)}. Keep one.")
    lines: dict[str, int] = {}
    table = array("d")
    for block in blocks:
        for line, photo in zip(block.lines, map(itemgetter(layout.photo), block.rows), strict=True):
            if lines.setdefault(photo, line) != line:
                raise FormatError(f"Lines {lines[photo]} and {line} both name {quoted(photo)}. Keep one.")
        check_size(len(lines), len(tags))
        table.frombytes(block.values.tobytes())
    return Matrix(list(lines), tags, np.asarray(table).reshape(-1, len(tags)))


def _from_long(blocks: Iterable[_Block], photo_column: int, tag_column: int) -> Matrix:
    photos: dict[str, int] = {}
    builder = MatrixBuilder()
    for block in blocks:
        rows = [photos.setdefault(cells[photo_column], len(photos)) for cells in block.rows]
        builder.add_all(block.lines, rows, [cells[tag_column] for cells in block.rows], block.values)
    return builder.build(list(photos))
