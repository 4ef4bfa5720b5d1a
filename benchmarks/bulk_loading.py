"""Loading millions of made-up rows, past the edits that would check and count each."""

import csv
import io
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import connection
from django.db.models import Model

import benchmarks.home  # noqa: F401

from annotation.services.core import sql
from annotation.services.core.access import Actor
from annotation.services.core.edits import editing

_NULL = r"\N"


@contextmanager
def trusted() -> Iterator[None]:
    """Spare PostgreSQL the checks of foreign keys and the waits for the disk. That takes a superuser."""
    if connection.vendor == "postgresql":
        sql.run("SET session_replication_role = replica; SET synchronous_commit = off")
    yield
    if connection.vendor == "postgresql":
        sql.run("RESET session_replication_role")
    sql.run("ANALYZE")


def copy(model: type[Model], rows: Sequence[dict[str, Any]], shared: dict[str, Any]) -> None:
    """Insert rows that name the same columns. The others take the `shared` values, or their defaults."""
    if not rows:
        return
    if connection.vendor == "sqlite":
        sql.insert_named(model, [row | shared for row in rows])
        return
    rest = {
        field.attname: sql.converter(field)(shared.get(field.attname, field.get_default()))
        for field in model._meta.local_concrete_fields
        if field.attname not in rows[0] and not field.primary_key
    }
    ending = [_NULL if value is None else str(value) for value in rest.values()]
    text = io.StringIO()
    lines = ([_NULL if value is None else value for value in row.values()] + ending for row in rows)
    csv.writer(text).writerows(lines)
    _copy(model, [*rows[0], *rest], f"FORMAT csv, NULL '{_NULL}'", text.getvalue().encode())


def copy_binary(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert rows of ids, texts and bytes. PostgreSQL would take long to read the bytes from text."""
    if connection.vendor == "sqlite":
        sql.insert(model, columns, rows)
        return
    parts = [b"PGCOPY\n\xff\r\n\0", bytes(8)]
    for row in rows:
        parts.append(struct.pack(">h", len(row)))
        for value in row:
            if isinstance(value, int):
                value = struct.pack(">q", value)
            elif isinstance(value, str):
                value = value.encode()
            parts += [struct.pack(">i", len(value)), value]
    _copy(model, columns, "FORMAT binary", b"".join([*parts, struct.pack(">h", -1)]))


def _copy(model: type[Model], columns: Sequence[str], options: str, content: bytes) -> None:
    with connection.cursor() as cursor:
        statement = f"COPY {model._meta.db_table} ({', '.join(columns)}) FROM STDIN ({options})"
        cursor.copy_expert(statement, io.BytesIO(content), 2**20)


def count_tags(actor: Actor) -> None:
    """Count the collection's tags from its taggings, which were all copied in."""
    sql.run("ANALYZE annotation_tagging")
    with editing(actor) as edit:
        own = f"SELECT id FROM annotation_tag WHERE collection_id = {edit.collection.pk}"
        counted = sql.run(
            "UPDATE annotation_tag SET photo_count = counted.photos FROM (SELECT tag_id, count(*) AS photos"
            f" FROM annotation_tagging WHERE tag_id IN ({own}) GROUP BY tag_id) AS counted"
            " WHERE id = counted.tag_id RETURNING id"
        )
        edit.touch_tags(pk for (pk,) in counted)
        edit.labels_changed = True


def settle() -> None:
    """Do at once what PostgreSQL's autovacuum would do later, in the middle of a measurement."""
    sql.run("VACUUM ANALYZE" if connection.vendor == "postgresql" else "ANALYZE")
