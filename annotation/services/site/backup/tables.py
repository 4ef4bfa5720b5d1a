"""Any model's rows, in a form that reads the same on SQLite and PostgreSQL."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from django.apps.registry import Apps
from django.db import connection, models

from annotation.services.core import sql
from annotation.services.site.backup import copy_format, postgresql_copy
from annotation.services.site.backup.archive import TableInfo

Table = type[models.Model]

# Tables about running processes, caches and signed-in browsers, which a restored site does not have.
# Immich's key is among them, so that a backup gives no access to another server.
TRANSIENT = {
    "annotation.claim",
    "annotation.immichkey",
    "annotation.indexsnapshot",
    "annotation.job",
    "annotation.largepreview",
    "annotation.photowords",
    "annotation.sharedkey",
    "annotation.signinattempt",
    "annotation.submission",
    "annotation.textmatches",
    "annotation.worker",
    "sessions.session",
}
_INTEGER_LIMITS = {"smallint": 1 << 15, "integer": 1 << 31}


def label(table: Table) -> str:
    return table._meta.label_lower


def backed_up(apps: Apps) -> list[Table]:
    every = apps.get_models(include_auto_created=True)
    return [table for table in every if not table._meta.proxy and label(table) not in TRANSIENT]


def columns(table: Table) -> list[models.Field]:
    """Return the columns to back up. A link to a transient row is left out, and comes back empty."""
    return [
        field
        for field in table._meta.local_concrete_fields
        if not (isinstance(field.related_model, type) and label(field.related_model) in TRANSIENT)
    ]


def write(table: Table, output: IO[bytes]) -> TableInfo:
    """Write the rows as `copy_format` describes."""
    fields, quote = columns(table), connection.ops.quote_name
    names, types = [field.attname for field in fields], [_written_type(table, field) for field in fields]
    if connection.vendor == "sqlite":
        rows = table._base_manager.order_by("pk").values_list(*names).iterator(_batch_size(fields))
        count = copy_format.write(rows, types, output)
    else:
        casts = [f"{quote(str(field.column))}::{name}" for field, name in zip(fields, types, strict=True)]
        query = f"SELECT {', '.join(casts)} FROM {quote(table._meta.db_table)}"
        count = postgresql_copy.to_file(f"COPY ({query}) TO STDOUT (FORMAT binary)", output)
    return TableInfo(names, count, last_id(table), types)


def load(table: Table, info: TableInfo, source: IO[bytes]) -> int:
    """Fill a table that this transaction made, with no defaults or signals. Return the number of rows."""
    by_name, quote = {field.attname: field for field in columns(table)}, connection.ops.quote_name
    if sorted(info.columns) != sorted(by_name):
        raise ValueError(f"the columns of {label(table)} are not those of the version that made it")
    fields = [by_name[name] for name in info.columns]
    if info.types is None:
        return _insert(table, fields, map(json.loads, source))
    if connection.vendor == "sqlite" or info.types != list(map(copy_format.type_of, fields)):
        return _insert(table, fields, copy_format.read(source, info.types))
    target = f"{quote(table._meta.db_table)} ({', '.join(quote(str(field.column)) for field in fields)})"
    # Frozen rows need no vacuum, which would write them all a second time.
    return postgresql_copy.from_file(f"COPY {target} FROM STDIN (FORMAT binary, FREEZE)", source)


def last_id(table: Table) -> int | None:
    """Return the highest id that was ever given out. Undo brings deleted rows back under their old ids."""
    if not table._meta.auto_field:
        return None
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table._meta.db_table])
        else:
            cursor.execute("SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))", _serial(table))
        return cursor.fetchone()[0]


def continue_ids(table: Table, last: int | None) -> None:
    """Make new rows get ids above `last`, and above those of all rows."""
    if not table._meta.auto_field:
        return
    highest = table._base_manager.aggregate(highest=models.Max("pk"))["highest"]
    last = max(last or 0, highest or 0)
    if not last:
        return
    if connection.vendor == "sqlite":
        _set_sqlite_counter(table._meta.db_table, last)
    else:
        sql.run("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [*_serial(table), last])


@contextmanager
def preserving_id_counters() -> Iterator[None]:
    """Keep id counters through migrations: SQLite copies a table to alter it, and would reuse old ids."""
    has_counters = connection.vendor == "sqlite" and sql.run(
        "SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'"
    )
    before = sql.run("SELECT name, seq FROM sqlite_sequence") if has_counters else []
    yield
    for name, last in before:
        [(now,)] = sql.run("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [name])
        if last > (now or 0) and name in connection.introspection.table_names():
            _set_sqlite_counter(name, last)


def stored_files(apps: Apps) -> set[str]:
    """Return the names in storage that rows refer to."""
    names: set[str] = set()
    for table in backed_up(apps):
        for field in columns(table):
            if isinstance(field, models.FileField):
                rows = table._base_manager.filter(**{f"{field.name}__gt": ""})
                names.update(rows.values_list(field.name, flat=True).iterator(20_000))
    return names


def _written_type(table: Table, field: models.Field) -> str:
    name = copy_format.type_of(field)
    if connection.vendor == "sqlite" and (limit := _INTEGER_LIMITS.get(name)):
        # SQLite lets any column hold 64 bits.
        column, rows = map(connection.ops.quote_name, (str(field.column), table._meta.db_table))
        if sql.run(f"SELECT 1 FROM {rows} WHERE {column} NOT BETWEEN {-limit} AND {limit - 1} LIMIT 1"):
            return "bigint"
    return name


def _batch_size(fields: Sequence[models.Field]) -> int:
    is_wide = any(isinstance(field, models.BinaryField | models.JSONField) for field in fields)
    return 20 if is_wide else sql.BATCH_SIZE


def _insert(table: Table, fields: Sequence[models.Field], rows: Iterable[Sequence[Any]]) -> int:
    names, converters = [str(field.column) for field in fields], [sql.converter(field) for field in fields]
    values = ([convert(value) for convert, value in zip(converters, row, strict=True)] for row in rows)
    count = 0
    for batch in sql.batched(values, _batch_size(fields)):
        sql.insert(table, names, batch)
        count += len(batch)
    return count


def _set_sqlite_counter(table_name: str, last: int) -> None:
    sql.run("DELETE FROM sqlite_sequence WHERE name = %s", [table_name])
    sql.run("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table_name, last])


def _serial(table: Table) -> list[Any]:
    return [table._meta.db_table, table._meta.pk.column]
