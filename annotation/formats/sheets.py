"""Finding the file, tags and paths columns in a sheet, as people and spreadsheets save it."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from annotation.formats import grids
from annotation.formats.errors import FormatError
from annotation.formats.folders import is_photo_name
from annotation.formats.grids import Cells, Grid

MAX_ROWS = 2_000_000
_MAX_COLUMNS = 256

_TAG_HEAD = re.compile(r"(tags?|keywords?)\d*")
_OTHER_TAG_HEADS = ("labels", "label", "subject")


class Line(NamedTuple):
    number: int
    file: str = ""
    tags: list[str] | None = None  # None when the table has paths alone.
    paths: str = ""
    problem: str = ""


class Columns(NamedTuple):
    header_line: int
    header: list[str]
    file: int
    tags: list[int]
    paths: int | None


def from_text(text: str) -> Iterator[Line]:
    """The separator is the one that gives a header, or failing that a photo's name in the first column."""
    return _all_lines(grids.in_lines(grids.lines_of(text), _FORMS))


def from_workbook(data: bytes) -> Iterator[Line]:
    """The lines of every visible sheet that has the header."""
    return _all_lines(grids.in_workbook(io.BytesIO(data), _FORMS, _MAX_COLUMNS))


def find_header(rows: Iterable[Cells]) -> Columns | None:
    for number, cells in rows:
        heads = grids.heads_of(cells[:_MAX_COLUMNS])
        file = grids.column(heads, grids.FILE_HEADS)
        tags = [at for at, head in enumerate(heads) if _TAG_HEAD.fullmatch(head)]
        tags = tags or [heads.index(head) for head in _OTHER_TAG_HEADS if head in heads][:1]
        paths = heads.index("paths") if "paths" in heads else None
        if file is not None and (tags or paths is not None):
            return Columns(number, cells, file, tags, paths)
    return None


def _assume_columns(rows: Iterable[Cells]) -> Columns | None:
    """Two columns without a header can only be files and their tags."""
    first = next((cells for _, cells in rows), [])
    if len(first) > 1 and is_photo_name(first[0]) and not any(first[2:]):
        return Columns(0, ["file", "tags"], 0, [1], None)
    return None


_FORMS = ((find_header, grids.SEPARATORS), (_assume_columns, grids.SEPARATORS))


def _all_lines(found: Sequence[Grid[Columns]]) -> Iterator[Line]:
    if not found:
        raise FormatError("The table needs a header row with the columns 'file' and 'tags'.")
    return (line for grid in found for line in _lines(grid.rows, grid.layout, grid.separator))


def _lines(rows: Iterable[Cells], columns: Columns, separator: str) -> Iterator[Line]:
    width = max(columns.file, *columns.tags, columns.paths or 0) + 1
    for number, cells in rows:
        if number > MAX_ROWS:
            raise FormatError(f"The table has more than {MAX_ROWS:,} rows.")
        if number <= columns.header_line or cells == columns.header:
            continue
        cells += [""] * (width - len(cells))
        tags = [cells[at] for at in columns.tags]
        if separator and any(cells[len(columns.header) :]):
            problem = f"The row has more cells than the header; join tags with '|', not {separator!r}."
            yield Line(number, problem=problem)
        elif separator and any(_swallows_rows(cell, separator) for cell in (*tags, cells[columns.file])):
            raise grids.unclosed_quotation(number)
        else:
            # A line break typed in a cell separates tags, since no name can hold one.
            tags = [part for cell in tags for part in re.split(r"[\r\n]+", cell)]
            paths = "" if columns.paths is None else cells[columns.paths]
            yield Line(number, cells[columns.file], tags or None, paths)


def _swallows_rows(cell: str, separator: str) -> bool:
    return any(is_photo_name(part) for line in cell.splitlines()[1:] for part in line.split(separator)[:-1])
