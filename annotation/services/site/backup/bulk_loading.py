"""Making empty tables quick to fill. Use these within `database.exclusively`: a failure is rolled back."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.db import connection, models

from annotation.services.core import sql
from annotation.services.site.backup.tables import Table

# Foreign keys come last, since they need the keys that they point to.
_CONSTRAINTS = """
    SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
        format('ALTER TABLE %%s ADD CONSTRAINT %%I ', conrelid::regclass, conname)
            || pg_get_constraintdef(oid)
    FROM pg_constraint WHERE conrelid = ANY(%s::regclass[]) AND contype IN ('p', 'u', 'f')
    ORDER BY contype = 'f', oid
"""
_OTHER_INDEXES = """
    SELECT format('DROP INDEX %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
    FROM pg_index WHERE indrelid = ANY(%s::regclass[])
    AND indexrelid NOT IN (SELECT conindid FROM pg_constraint) ORDER BY indexrelid
"""


@contextmanager
def indexing_afterwards(tables: Collection[Table]) -> Iterator[None]:
    """Drop the tables' indexes and keys, and make them again at the end, which checks every row.

    One sort for each is many times quicker than an entry for each row. No other table may refer to these.
    """
    names, quote = [table._meta.db_table for table in tables], connection.ops.quote_name
    if connection.vendor == "sqlite":
        indexes = sql.run("SELECT tbl_name, name, sql FROM sqlite_master WHERE type = 'index' AND sql <> ''")
        steps = [(f"DROP INDEX {quote(index)}", create) for name, index, create in indexes if name in names]
    else:
        steps = sql.run(_OTHER_INDEXES, [names]) + sql.run(_CONSTRAINTS, [names])
    with connection.cursor() as cursor:
        for drop, _ in reversed(steps):
            cursor.execute(drop)
        yield
        for _, create in steps:
            cursor.execute(create)
    connection.check_constraints(names)


@contextmanager
def without_compression(table: Table) -> Iterator[None]:
    """Keep PostgreSQL from trying to compress vectors, which is slow and gains nothing."""
    quote = connection.ops.quote_name
    changes = [
        f"ALTER TABLE {quote(table._meta.db_table)} ALTER {quote(field.column)} SET STORAGE"
        for field in table._meta.local_concrete_fields
        if isinstance(field, models.BinaryField) and connection.vendor == "postgresql"
    ]
    for change in changes:
        sql.run(f"{change} EXTERNAL")
    yield
    for change in changes:
        sql.run(f"{change} EXTENDED")
