"""Sorting more texts than memory should hold."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing


def in_order(rows: Iterable[tuple[str, int]]) -> Iterator[tuple[str, int]]:
    """Yield pairs of a text and an id as `sorted` would. Past a few megabytes, they wait in a temporary file.

    The site's database cannot do it, as PostgreSQL orders by its locale.
    """
    # With no name, SQLite makes a private database, and deletes it on closing.
    with closing(sqlite3.connect("", check_same_thread=False)) as scratch:
        scratch.execute("CREATE TABLE rows (text TEXT, id INTEGER)")
        scratch.executemany("INSERT INTO rows VALUES (?, ?)", rows)
        yield from scratch.execute("SELECT text, id FROM rows ORDER BY text, id")
