"""Counts that are asked for again and again, such as those of a progress bar.

A database counts by visiting every row. So a large count is used again for a time in proportion to its rows,
and asking takes the same share of the database's time in a library of any size.
"""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import TLRUCache

MIN_ROWS = 20_000  # Fewer are counted anew each time.
ROWS_PER_SECOND = 10_000

Counts = TypeVar("Counts")

_recent: TLRUCache[Hashable, tuple[Any, float]] = TLRUCache(1000, lambda _, entry, now: now + entry[1])
_lock = threading.Lock()


def of(key: Hashable, count: Callable[[], Counts], rows_visited: Callable[[Counts], int]) -> Counts:
    """Return what `count` gives, or gave lately under the same key."""
    with _lock:
        if entry := _recent.get(key):
            return entry[0]
    counts = count()
    if (rows := rows_visited(counts)) >= MIN_ROWS:
        with _lock:
            _recent[key] = counts, rows / ROWS_PER_SECOND
    return counts
