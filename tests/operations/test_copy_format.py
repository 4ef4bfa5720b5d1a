import io
import random
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection

from annotation.services.core import sql
from annotation.services.site.backup import copy_format, postgresql_copy
from tests.resources import missing

VALUES = {
    "smallint": [-32768, 0, 32767],
    "integer": [-(2**31), -1, 2**31 - 1],
    "bigint": [-(2**63), -1, 2**63 - 1],
    "float8": [0.1, -1e-300, float("inf")],
    "boolean": [True, False, True],
    "text": ["", "Zürich\t\\N\n", "写真📷"],
    "bytea": [b"", b"\xff" * 4, bytes(range(256))],
    "jsonb": [[], {"é": [1, 2.5, None]}, "text"],
    "timestamptz": [
        datetime(1826, 6, 1, tzinfo=UTC),
        datetime(1999, 12, 31, 23, 59, 59, 999999, UTC),
        datetime(9999, 1, 1, 0, 0, 0, 1, UTC),
    ],
    "interval": [timedelta(), timedelta(-400, 3, 1), timedelta(microseconds=1)],
}
TYPES = list(VALUES)
ROWS = [*map(list, zip(*VALUES.values(), strict=True)), [None] * len(VALUES)]


def written():
    output = io.BytesIO()
    assert copy_format.write(ROWS, TYPES, output) == len(ROWS)
    return output.getvalue()


def test_every_kind_of_value_is_read_as_it_was_written():
    assert list(copy_format.read(io.BytesIO(written()), TYPES)) == ROWS


def test_a_table_that_is_cut_anywhere_is_refused():
    content = written()
    for length in range(len(content)):
        with pytest.raises(ValueError):
            list(copy_format.read(io.BytesIO(content[:length]), TYPES))


def test_a_changed_byte_gives_rows_or_one_of_the_stated_errors():
    chance, refused = random.Random(0), 0
    for _ in range(500):
        content = bytearray(written())
        content[chance.randrange(len(content))] = chance.randrange(256)
        try:
            assert len(list(copy_format.read(io.BytesIO(content), TYPES))) == len(ROWS)
        except (ValueError, OverflowError):
            refused += 1
    assert refused


@pytest.mark.database
def test_postgresql_means_the_same_by_these_bytes(db):
    if connection.vendor != "postgresql":
        missing("needs PostgreSQL; set TEST_DATABASE_URL")
    sql.run(f"CREATE TABLE every_type ({', '.join(f'a_{name} {name}' for name in TYPES)})")
    assert postgresql_copy.from_file("COPY every_type FROM STDIN (FORMAT binary)", io.BytesIO(written())) == 4
    for name in set(TYPES) - {"jsonb", "bytea"}:
        assert [value for (value,) in sql.run(f"SELECT a_{name} FROM every_type")] == [*VALUES[name], None]
    sql.run("UPDATE every_type SET a_interval = justify_hours(a_interval)")
    postgresql_copy.to_file("COPY every_type TO STDOUT (FORMAT binary)", output := io.BytesIO())
    assert list(copy_format.read(io.BytesIO(output.getvalue()), TYPES)) == ROWS
