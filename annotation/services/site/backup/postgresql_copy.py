"""PostgreSQL's COPY to and from a file, with psycopg 2 or 3. The rows never become Python objects."""

from typing import IO

from django.db import connection

_CHUNK_BYTES = 1 << 16


def to_file(statement: str, output: IO[bytes]) -> int:
    """Run a `COPY … TO STDOUT`, and return the number of rows."""
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if hasattr(cursor, "copy_expert"):
            cursor.copy_expert(statement, output)
        else:
            with cursor.copy(statement) as copy:
                output.writelines(copy)
        return cursor.rowcount


def from_file(statement: str, source: IO[bytes]) -> int:
    """Run a `COPY … FROM STDIN`, and return the number of rows."""
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if hasattr(cursor, "copy_expert"):
            reader = _Reader(source)
            try:
                cursor.copy_expert(statement, reader, _CHUNK_BYTES)
            except Exception as error:
                raise reader.error or error from None
        else:
            with cursor.copy(statement) as copy:
                while chunk := source.read(_CHUNK_BYTES):
                    copy.write(chunk)
        return cursor.rowcount


class _Reader:
    """Remembers what a read raised. psycopg 2 would report even Ctrl-C as the database's failure."""

    def __init__(self, source: IO[bytes]) -> None:
        self._source = source
        self.error: BaseException | None = None

    def read(self, size: int) -> bytes:
        try:
            return self._source.read(size)
        except BaseException as error:
            self.error = error
            raise
