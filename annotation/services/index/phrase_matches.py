"""The photos that have a phrase in a text, remembered for the latest searches of a large collection.

The database visits every match. Paging through a search, and tagging its photos one by one, ask it again.
"""

import threading
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from annotation.models import Collection
from annotation.services.index import text_index
from annotation.services.index.collection_index import Part
from annotation.services.index.search_index import SearchIndex
from annotation.services.index.text_index import Phrase

MIN_PHOTOS = 20_000
MAX_PHRASES = 100  # Each takes a bit for every photo.
MAX_CHANGED = 2000  # If more photos have changed, the phrase is searched anew.


class _Matches(NamedTuple):
    revision: int
    photo_count: int
    last_id: int
    bits: np.ndarray  # the mask of the search index's photos, packed


_latest_of = Part[LRUCache](lambda old, _: LRUCache(MAX_PHRASES) if old is None else old).of
_lock = threading.Lock()


def mask(collection: Collection, index: SearchIndex, phrase: Phrase) -> np.ndarray:
    """Return the mask of the index's photos that have the phrase."""
    if len(index.ids) < MIN_PHOTOS:
        return index.among(text_index.photos_with(phrase))
    latest, key = _latest_of(collection), (*phrase.words, phrase.is_open)
    with _lock:
        old = latest.get(key)
    found = _followed(old, collection, index, phrase) if old else None
    if found is None:
        found = index.among(np.sort(text_index.photos_with(phrase)))
    with _lock:
        latest[key] = _Matches(index.revision, len(found), int(index.ids[-1]), np.packbits(found))
    return found


def _followed(old: _Matches, collection: Collection, index: SearchIndex, phrase: Phrase) -> np.ndarray | None:
    """Return the old matches as they are now, or None if they must be searched anew."""
    # Deleting photos for good moves the rows of the others, and so does putting one back.
    has_same_rows = index.ids[old.photo_count - 1 : old.photo_count].tolist() == [old.last_id]
    if not has_same_rows or old.revision < collection.purge_revision or old.revision > index.revision:
        return None
    found = np.unpackbits(old.bits, count=len(index.ids)).view(bool)
    if old.revision < index.revision:
        rows = collection.photos.filter(revision__gt=old.revision).values_list("id", flat=True)
        if len(changed := list(rows[: MAX_CHANGED + 1])) > MAX_CHANGED:
            return None
        found = found & ~index.among(changed) | index.among(text_index.photos_with(phrase, changed))
    return found
