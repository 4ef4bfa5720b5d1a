"""The part of the index that searches read: each photo's date, folder, camera, rating and tags.

A database counts a search by visiting every match. Here that takes a millisecond for 100,000 photos. A
photo's status is left out, since it changes without an edit.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from django.db.models import BooleanField, ExpressionWrapper, Q

from annotation.models import Collection, Tagging
from annotation.services.core import sql
from annotation.services.core.sql import batched
from annotation.services.index import photo_arrays
from annotation.services.index.collection_index import Part, SnapshotFormat
from annotation.services.index.snapshots import Arrays, Snapshot
from annotation.services.index.taggings_by_tag import Taggings, TaggingsByTag

SECONDS_PER_DAY = 24 * 60 * 60

_PHOTO = np.dtype(
    [
        *(("id", "i8"), ("dated_at", "f8"), ("folder", "i8"), ("camera", "i4")),
        *(("dated_on", "i4"), ("added_on", "i4")),  # in days since 1970
        *(("machine_taggings", "u2"), ("rating", "i1")),
        *((name, "?") for name in ("trashed", "complete", "tagged", "has_taggings")),
        ("has_clock", "?"),  # Its date has a time of day.
    ]
)
_FIELDS = _PHOTO.names or ()


@dataclass(frozen=True)
class SearchIndex:
    """The photos and taggings as arrays. A mask has one truth value for each photo."""

    revision: int = -1
    # An array for each field, in the order of the photos' ids. An edit copies only those that it changes.
    columns: dict[str, np.ndarray] = field(
        default_factory=lambda: {name: np.empty(0, _PHOTO[name]) for name in _FIELDS}
    )
    cameras: dict[str, int] = field(default_factory=dict)
    taggings: TaggingsByTag = field(default_factory=TaggingsByTag)
    unsaved: int = 0

    @property
    def size(self) -> int:
        return len(self.ids)

    def among(self, photo_ids: Iterable[int]) -> np.ndarray:
        """Return the mask of the photos with those ids. Other collections' ids are passed over."""
        wanted = photo_ids if isinstance(photo_ids, np.ndarray) else np.fromiter(photo_ids, np.int64)
        mask = np.zeros(len(self.ids), bool)
        wanted = wanted[wanted <= self.ids[-1]] if len(self.ids) else wanted[:0]
        rows = self.ids.searchsorted(wanted)
        mask[rows[self.ids[rows] == wanted]] = True
        return mask

    @property
    def ids(self) -> np.ndarray:
        return self.column("id")

    def column(self, name: str) -> np.ndarray:
        return self.columns[name]

    @property
    def tagging_count(self) -> int:
        return len(self.taggings)

    def tagging_counts(self, tag_ids: np.ndarray) -> np.ndarray:
        """Return how many taggings each of the tags has, with the machine's and those in the trash."""
        return self.taggings.counts(tag_ids)

    def with_any_tag(self, tag_ids: Iterable[int]) -> np.ndarray:
        """Return the mask of the photos that have any of the tags."""
        return self.taggings.mask_of(np.fromiter(tag_ids, np.int64), self.size)

    def taken_with(self, part_of_name: str) -> np.ndarray:
        fits = np.array([part_of_name.casefold() in name.casefold() for name in self.cameras], bool)
        return fits.take(self.column("camera"))


def _refresh(old: SearchIndex | None, collection: Collection) -> SearchIndex:
    old = old or SearchIndex()
    if old.revision >= collection.revision:
        return old
    # Read anew: after an edit that failed, `collection` has a revision that the next edit will take.
    now = Collection.objects.only("revision", "purge_revision").get(pk=collection.pk)
    if 0 <= old.revision < now.purge_revision:
        old = _without(old, photo_arrays.deleted_rows(now, old.ids))
    return _updated(old, now)


def _without(old: SearchIndex, rows: np.ndarray) -> SearchIndex:
    stays, taggings = np.ones(old.size, bool), old.taggings.whole()
    stays[rows] = False
    kept, new_rows = taggings.take(stays[taggings.rows]), np.cumsum(stays, dtype=np.int32) - 1
    columns = {name: values[stays] for name, values in old.columns.items()}
    return replace(old, columns=columns, taggings=TaggingsByTag(Taggings(kept.tag_ids, new_rows[kept.rows])))


def _updated(old: SearchIndex, collection: Collection) -> SearchIndex:
    cameras = dict(old.cameras)
    fresh = _read_photos(collection, old.revision, cameras)
    if not len(fresh):
        return replace(old, revision=collection.revision)
    rows = old.ids.searchsorted(fresh["id"])
    known = rows[rows < old.size]
    if not np.array_equal(old.ids[known], fresh["id"][: len(known)]):
        return _updated(SearchIndex(), collection)  # An undo has put a photo back under its old id.
    rows[len(known) :] += np.arange(len(fresh) - len(known))

    photo_ids, tag_ids, by_machine = _read_taggings(fresh["id"].tolist())
    owners = fresh["id"].searchsorted(np.asarray(photo_ids))
    fresh["has_taggings"][owners] = True
    fresh["machine_taggings"] = np.bincount(owners[by_machine > 0], minlength=len(fresh))
    columns = {name: _patched(values, known, fresh[name]) for name, values in old.columns.items()}
    taggings = old.taggings.revised(known[old.column("has_taggings")[known]], Taggings(tag_ids, rows[owners]))
    return SearchIndex(collection.revision, columns, cameras, taggings, old.unsaved + len(fresh))


def _patched(values: np.ndarray, rows: np.ndarray, fresh: np.ndarray) -> np.ndarray:
    """Return a column with the first `fresh` values at those rows, and the others at its end."""
    if np.array_equal(values[rows], fresh):
        return values
    values = np.concatenate([values, fresh[len(rows) :]])
    values[rows] = fresh[: len(rows)]
    return values


def _read_photos(collection: Collection, revision: int, cameras: dict[str, int]) -> np.ndarray:
    """Read the photos that changed since the revision, and add their cameras to `cameras`."""
    changed = collection.photos.filter(revision__gt=revision).values_list(
        *("id", "dated_at", "folder", "camera", "added_at", "rating"),
        *("trashed_at", "judged_tags", "tag_count"),
        ExpressionWrapper(Q(taken_at__isnull=False, rough_date=""), BooleanField()),
    )
    rows = (
        (
            *(pk, dated.timestamp(), folder or 0, cameras.setdefault(camera, len(cameras))),
            *(dated.timestamp() // SECONDS_PER_DAY, added.timestamp() // SECONDS_PER_DAY, 0, rating or 0),
            *(trashed is not None, judged is not None, tags > 0, False, clock),
        )
        for pk, dated, folder, camera, added, rating, trashed, judged, tags, clock in changed.iterator()
    )
    photos = np.fromiter(rows, _PHOTO)
    return photos[photos["id"].argsort()]


def _read_taggings(photo_ids: list[int]) -> np.ndarray:
    """Read the photos' taggings as (3, n): the photo, the tag, and whether the machine gave it."""
    query = "SELECT photo_id, tag_id, how = %s FROM annotation_tagging WHERE photo_id IN ({})"
    queries = (query.format(sql.join_ids(batch)) for batch in batched(photo_ids))
    return np.hstack([sql.integer_columns(one, [Tagging.How.MACHINE.value], 3) for one in queries])


def _to_arrays(index: SearchIndex) -> Arrays:
    return index.columns | index.taggings.whole()._asdict() | {"cameras": np.array(list(index.cameras), str)}


def _from_snapshot(snapshot: Snapshot, collection: Collection) -> SearchIndex:
    arrays = snapshot.arrays
    cameras = {name: number for number, name in enumerate(arrays["cameras"].tolist())}
    taggings = TaggingsByTag(Taggings(arrays["tag_ids"], arrays["rows"]))
    return SearchIndex(snapshot.revision, {name: arrays[name] for name in _FIELDS}, cameras, taggings)


of = Part(_refresh, SnapshotFormat("search", _to_arrays, _from_snapshot)).of
