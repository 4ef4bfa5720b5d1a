"""Naming selected photos as ranges of ids, such as `4-9 12`.

A selection names the photos themselves and never a search, whose photos may change before it is used.
"""

import re
import zlib

import numpy as np
from numpy.typing import ArrayLike

from annotation.services.core.access import Actor
from annotation.services.core.errors import Refused
from annotation.services.index import search_index

_RANGE = re.compile(r"([0-9]{1,18})(?:-([0-9]{1,18}))?")


def are_offered(actor: Actor) -> bool:
    """Whether the grid lets this person tick photos."""
    return actor.may_tag


def as_ranges(photo_ids: ArrayLike) -> str:
    ids = np.sort(photo_ids)
    if not len(ids):
        return ""
    starts = np.flatnonzero(np.diff(ids) > 1) + 1
    firsts, lasts = ids[np.append(0, starts)].tolist(), ids[np.append(starts - 1, -1)].tolist()
    pairs = zip(firsts, lasts, strict=True)
    return " ".join(str(first) if first == last else f"{first}-{last}" for first, last in pairs)


def photo_ids(actor: Actor, ranges: str) -> list[int]:
    """Return the ids in ascending order. Refuses if any of them is not in the collection."""
    bounds = np.array([_bounds(text) for text in ranges.split()], np.int64).reshape(-1, 2)
    firsts, lasts = bounds.T
    known = search_index.of(actor.collection).ids
    starts, ends = known.searchsorted(firsts), known.searchsorted(lasts, "right")
    if (ends - starts != lasts - firsts + 1).any():
        raise Refused("Some of the selected photos were deleted, so nothing was done. Select them again.")
    chosen, reached = np.zeros(len(known), bool), 0
    for start, end in sorted(zip(starts.tolist(), ends.tolist(), strict=True)):
        chosen[max(start, reached) : end] = True  # However often ranges overlap, each row is set once.
        reached = max(reached, end)
    return known[chosen].tolist()


def fingerprint(photo_ids: np.ndarray) -> str:
    """Return a short text that a page keeps for photos that it counts but has not loaded. The ids ascend."""
    return f"{photo_ids[-1] if len(photo_ids) else 0}-{zlib.crc32(np.ascontiguousarray(photo_ids).data)}"


def as_counted(photo_ids: np.ndarray, shown: str) -> np.ndarray | None:
    """Return the photos that had the fingerprint `shown`, or None if these are other photos by now.

    Photos that were added since are left out, so that one can select during an import.
    """
    counted = photo_ids[photo_ids <= _bounds(shown.partition("-")[0])[0]]
    return counted if fingerprint(counted) == shown else None


def _bounds(text: str) -> tuple[int, int]:
    match = _RANGE.fullmatch(text)
    if not match or int(match[2] or match[1]) < int(match[1]):
        raise Refused("The selection must be ids or ranges of ids, such as “4-9 12”.")
    return int(match[1]), int(match[2] or match[1])
