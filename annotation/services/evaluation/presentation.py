"""A report's tables as people read them: on a page, in a downloaded file and in a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from annotation.engine.reports.findings import NUMERIC, Column, Findings, Row, Table
from annotation.models import Collection, Photo
from annotation.services.evaluation import charts

_FORMATS = {"figure": ".3f", "change": "+z.3f", "amount": ".2f", "count": ",", "share": ".0%"}
# A longer table is folded on a page, and cut short in a terminal.
LONG = 30


@dataclass(frozen=True)
class Cell:
    text: str
    is_number: bool = False
    interval: str = ""
    tag_id: int | None = None
    photo: Photo | None = None
    tags: list[tuple[str, bool]] = field(default_factory=list)  # each with whether it is right


@dataclass(frozen=True)
class Shown:
    table: Table
    headings: list[Cell]
    rows: list[list[Cell]]
    chart: str
    legend: list[str]

    @property
    def is_folded(self) -> bool:
        drawn_as_lines = self.chart and self.table.chart and self.table.chart.kind != "bars"
        return len(self.rows) > LONG or bool(drawn_as_lines)


def shown(collection: Collection, tables: Sequence[Table]) -> list[Shown]:
    """Photos and tags that are gone since the run keep their names, and lose their links."""
    rows = [row for table in tables for row in table.rows]
    photos = collection.photos.visible().in_bulk({row["photo"] for row in rows if "photo" in row})
    tag_ids = set(collection.tags.values_list("id", flat=True))

    def cell(row: Row, column: Column) -> Cell:
        value, style = row[column.key], column.style
        return Cell(
            text(row, column),
            style in NUMERIC,
            interval(row, column),
            row["tag_id"] if style == "tag" and row["tag_id"] in tag_ids else None,
            photos.get(value) if style == "photo" else None,
            [(name, name in row["truth"]) for name in value] if style == "tags" else [],
        )

    return [
        Shown(
            table,
            [Cell(column.label, column.style in NUMERIC) for column in table.columns],
            [[cell(row, column) for column in table.columns] for row in table.rows],
            *_chart(table),
        )
        for table in tables
    ]


def text(row: Row, column: Column) -> str:
    value = row[column.key]
    match column.style:
        case _ if value is None:
            return "–"
        case "photo":
            return row["photo_name"]
        case "tags":
            return ", ".join(value)
    return format(value, _FORMATS.get(column.style, ""))


def interval(row: Row, column: Column) -> str:
    spread = row.get(f"{column.key}_interval")
    return "" if spread is None else f"± {spread:{_FORMATS[column.style].removeprefix('+z')}}"


def as_text(findings: Findings) -> Iterator[str]:
    """Lines for a terminal."""
    yield from (findings.summary, "", *findings.measured_on)
    for table in findings.tables:
        yield from ("", *_lines(table))


def _lines(table: Table) -> Iterator[str]:
    body = [
        [f"{text(row, c)} {interval(row, c)}".strip() for c in table.columns] for row in table.rows[:LONG]
    ]
    # Names come from files, and must not be able to steer a terminal.
    cells = [
        [c if c.isprintable() else ascii(c) for c in row] for row in ([c.label for c in table.columns], *body)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = [">" if column.style in NUMERIC else "<" for column in table.columns]
    yield from filter(None, (table.title, table.note))
    for row in cells if body else [["None."]]:
        yield (
            "  "
            + "  ".join(
                f"{c:{side}{width}}" for c, side, width in zip(row, sides, widths, strict=False)
            ).rstrip()
        )
    if len(table.rows) > LONG:
        yield f"  … and {len(table.rows) - LONG:,} more, which --json and --csv have"


def _chart(table: Table) -> tuple[str, list[str]]:
    """The picture, and the names of its lines if there are several."""
    if not table.chart or len(table.rows) < 2:
        return "", []
    first, chart = table.columns[0], table.chart
    labels = {column.key: column.label for column in table.columns}

    def values(key: str) -> list:
        return [row.get(key) for row in table.rows]

    if chart.kind == "bars":
        [key] = chart.keys
        return charts.bars(values(first.key), values(key), values(f"{key}_interval"), chart.label), []
    series, intervals = ({labels[key]: values(key + end) for key in chart.keys} for end in ("", "_interval"))
    svg = charts.lines(
        values(first.key), series, first.label, chart.label, intervals, chart.kind == "log-lines"
    )
    return svg, list(series) if len(series) > 1 else []
