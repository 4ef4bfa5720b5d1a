"""The part of the index that holds the photos whose place nobody has given or rejected."""

from dataclasses import dataclass

import numpy as np
from django.db.models import BooleanField, ExpressionWrapper, Q, QuerySet

from annotation.models import Collection
from annotation.models.places import Location
from annotation.services.core import sql
from annotation.services.index.collection_index import Part
from annotation.services.tags import places

_ROW = np.dtype([("photo", "i8"), ("place", "i8"), ("has_picture", "?")])


@dataclass(frozen=True)
class UnansweredPlaces:
    """Photos that failed are among them, since a status changes without an edit."""

    revision: int
    rows: np.ndarray  # in no order
    tags: dict[int, int]  # of the places that had one. These too change without an edit.


def _refresh(old: UnansweredPlaces | None, collection: Collection) -> UnansweredPlaces:
    tags = dict(collection.places.exclude(tag=None).values_list("id", "tag"))
    if old is None or old.revision < collection.purge_revision:  # A deleted photo leaves no row to read.
        return UnansweredPlaces(collection.revision, _read(places.unanswered(collection)), tags)
    rows = old.rows
    if old.revision < collection.revision:
        changed = collection.photos.filter(revision__gt=old.revision).values_list("id", flat=True)
        rows = _read_again(collection, rows, "photo", list(changed))
    matched_anew = {place_id for place_id, _ in tags.items() ^ old.tags.items()}
    rows = _read_again(collection, rows, "place", list(matched_anew))
    return UnansweredPlaces(max(old.revision, collection.revision), rows, tags)


of = Part(_refresh).of


def _read_again(collection: Collection, rows: np.ndarray, field: str, ids: list[int]) -> np.ndarray:
    """Return the rows with those of some photos, or of some places, as they are now."""
    if not ids:
        return rows
    locations = places.unanswered(collection)
    batches = (locations.filter(**{f"{field}_id__in": sql.among(batch)}) for batch in sql.batched(ids))
    fresh = np.concatenate([_read(batch) for batch in batches])
    # A photo may have come to one of the places a moment ago.
    outdated = np.isin(rows[field], ids) | np.isin(rows["photo"], fresh["photo"])
    return np.concatenate([rows.compress(~outdated), fresh])


def _read(locations: QuerySet[Location]) -> np.ndarray:
    has_picture = ExpressionWrapper(Q(photo__thumbnail__gt=""), BooleanField())
    return np.fromiter(locations.values_list("photo", "place", has_picture).iterator(), _ROW)
