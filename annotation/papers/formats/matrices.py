"""A number for each photo and tag, as any file of scores or ground truth is read."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from annotation.formats.errors import FormatError, quoted
from annotation.formats.keywords import clean_name, name_key

MAX_CELLS = 25_000_000


@dataclass(frozen=True)
class Matrix:
    photos: list[str]  # as written
    tags: list[str]  # as first written
    values: np.ndarray  # (photos, tags); NaN where the file gives none
    notice: str = ""


class MatrixBuilder:
    """Gathers a matrix from one photo and tag at a time, in any order."""

    def __init__(self) -> None:
        self._tags: list[str] = []
        self._columns: dict[str, int] = {}
        self._places = array("i")  # line, row, column
        self._values = array("d")
        self._column = lru_cache(2**16)(self._new_or_known_column)

    def add(self, line: int, row: int, tag: str, value: float) -> None:
        self._places.extend((line, row, self._column(tag)))
        self._values.append(value)
        check_size(row + 1, len(self._tags))
        check_size(len(self._values), 1)

    def add_all(self, lines: Sequence[int], rows: list[int], tags: list[str], values: np.ndarray) -> None:
        """Add many entries, which is far quicker than one at a time."""
        columns = []
        for line, tag in zip(lines, tags, strict=True):
            try:
                columns.append(self._column(tag))
            except FormatError as error:
                raise FormatError(f"Line {line}: {error}") from error
        places = np.array([lines, rows, columns], np.intc)
        self._places.frombytes(places.T.tobytes())
        self._values.frombytes(values.tobytes())
        check_size(max(rows) + 1, len(self._tags))
        check_size(len(self._values), 1)

    def build(self, photos: list[str], notice: str = "") -> Matrix:
        """Make the matrix. An entry may be repeated, but not contradicted."""
        check_size(len(photos), len(self._tags))
        lines, rows, columns = np.asarray(self._places).reshape(-1, 3).T
        given = np.asarray(self._values)
        values = np.full((len(photos), len(self._tags)), np.nan)
        values[rows, columns] = given
        contradicted = ~np.isclose(values[rows, columns], given, rtol=0, atol=0, equal_nan=True)
        if contradicted.any():
            at = contradicted.argmax()
            last = lines[(rows == rows[at]) & (columns == columns[at])][-1]
            pair = f"{quoted(photos[rows[at]])} and {quoted(self._tags[columns[at]])}"
            raise FormatError(f"Lines {lines[at]} and {last} give different numbers for {pair}. Keep one.")
        return Matrix(photos, self._tags, values, notice)

    def _new_or_known_column(self, tag: str) -> int:
        name = clean_name(tag)
        column = self._columns.setdefault(name_key(name), len(self._tags))
        if column == len(self._tags):
            self._tags.append(name)
        return column


def check_size(photos: int, tags: int) -> None:
    if photos * tags > MAX_CELLS:
        raise FormatError(f"There are more than {MAX_CELLS:,} pairs of a photo and a tag. Split the photos.")
