"""Two runs of one report, side by side."""

from annotation.engine.reports.findings import Column, Findings, Row, Table


def compare(before: Findings, after: Findings) -> list[Table]:
    """A table for each that both runs have, with a row for each figure."""
    earlier = {table.name: table for table in before.tables}
    tables = (_compared(earlier[t.name], t) for t in after.tables if t.compared and t.name in earlier)
    return [table for table in tables if table.rows]


def _compared(before: Table, after: Table) -> Table:
    first = after.columns[0]
    labels = {column.key: column.label for column in after.columns}
    earlier = {row[first.key]: row for row in before.rows}
    rows = [
        {first.key: row[first.key], "measure": labels[key]} | _change(earlier[row[first.key]], row, key)
        for key in after.compared
        for row in after.rows
        if row[key] is not None and earlier.get(row[first.key], {}).get(key) is not None
    ]
    columns = [Column("before", "Before"), Column("after", "After"), Column("change", "Change", "change")]
    return Table(after.name, after.title, "", [first, Column("measure", "Measure", "text"), *columns], rows)


def _change(before: Row, after: Row, key: str) -> Row:
    return {
        "before": before[key],
        "before_interval": before.get(f"{key}_interval"),
        "after": after[key],
        "after_interval": after.get(f"{key}_interval"),
        "change": after[key] - before[key],
    }
