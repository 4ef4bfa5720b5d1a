"""What a report found, in a form that pages, downloads and comparisons all read."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

# A `tag` has its id under "tag_id". A `photo` is an id. Of `tags`, those in the row's "truth" are right.
Style = Literal["figure", "change", "amount", "count", "share", "text", "tag", "tags", "photo"]
NUMERIC = ("figure", "change", "amount", "count", "share")

Row = dict[str, Any]


class TooLittleData(Exception):
    """The message says how much is needed, and how much there is."""


@dataclass(frozen=True)
class Column:
    """A row may hold the half-width of the value's 95% interval, under the key with `_interval` added."""

    key: str
    label: str
    style: Style = "figure"


@dataclass(frozen=True)
class Chart:
    """Draws the columns of `keys` against the table's first."""

    kind: Literal["lines", "log-lines", "bars"]
    keys: list[str]
    label: str


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    note: str
    columns: list[Column]
    rows: list[Row]
    chart: Chart | None = None
    # The columns to set beside another run's, whose rows are matched by the first column.
    compared: list[str] = field(default_factory=list)

    def row(self, first: object) -> Row:
        return next(row for row in self.rows if row[self.columns[0].key] == first)


@dataclass(frozen=True)
class Findings:
    summary: str
    measured_on: list[str]
    figures: dict[str, Any]  # those of the summary, for programs
    tables: list[Table]

    def table(self, name: str) -> Table:
        return next(table for table in self.tables if table.name == name)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Findings:
        """The inverse of `dataclasses.asdict`."""

        def table(parts: dict[str, Any]) -> Table:
            columns = [Column(**column) for column in parts["columns"]]
            parts = parts | {"columns": columns, "chart": parts["chart"] and Chart(**parts["chart"])}
            return Table(**parts)

        return cls(
            stored["summary"], stored["measured_on"], stored["figures"], list(map(table, stored["tables"]))
        )
