"""The part of the index that searches read: each photo's date, folder, camera, rating and tags.

A database counts a search by visiting every match. Here that takes a millisecond for 100,000 photos. A
photo's status is left out, since it changes without an edit.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
from django.db.models import BooleanField, ExpressionWrapper, Q
from django.utils.functional import cached_property

from annotation.models import Collection, Tagging
from annotation.services.core.sql import batched
from annotation.services.index import photo_arrays
from annotation.services.index.collection_index import Part, SnapshotFormat
from annotation.services.index.snapshots import Arrays, Snapshot

SECONDS_PER_DAY = 24 * 60 * 60

_PHOTO = np.dtype(
    [
        *(("id", "i8"), ("dated_at", "f8"), ("folder", "i8"), ("camera", "i4")),
        ("added_on", "i4"),  # in days since 1970
        *(("machine_taggings", "u2"), ("rating", "i1")),
        *((name, "?") for name in ("trashed", "complete", "tagged", "has_taggings")),
        ("has_clock", "?"),  # Its date has a time of day.
    ],
    align=True,
)
_TAGGING = np.dtype([("photo", "i8"), ("tag", "i8"), ("by_machine", "?")])


@dataclass(frozen=True)
class SearchIndex:
    """The photos and taggings as arrays. A mask has one truth value for each of the `photos`."""

    revision: int = -1
    photos: np.ndarray = field(default_factory=lambda: np.empty(0, _PHOTO))  # in the order of their ids
    cameras: dict[str, int] = field(default_factory=dict)
    # One entry a tagging, in the order of the tags: the tag, and its photo's row.
    tag_ids: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    tagged_rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    unsaved: int = 0

    @property
    def size(self) -> int:
        return len(self.photos)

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
        """Return a field of the `photos` as an array of its own, which is far quicker to go through."""
        if name not in self._columns:
            self._columns[name] = np.ascontiguousarray(self.photos[name])
        return self._columns[name]

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        return {}

    @cached_property
    def dated_on(self) -> np.ndarray:
        """Each photo's date, in days since 1970."""
        return np.floor(self.column("dated_at") / SECONDS_PER_DAY).astype(np.int32)

    @property
    def tagging_count(self) -> int:
        return len(self.tag_ids)

    def tagging_counts(self, tag_ids: np.ndarray) -> np.ndarray:
        """Return how many taggings each of the tags has, with the machine's and those in the trash."""
        return self.tag_ids.searchsorted(tag_ids, "right") - self.tag_ids.searchsorted(tag_ids)

    def with_any_tag(self, tag_ids: Iterable[int]) -> np.ndarray:
        """Return the mask of the photos that have any of the tags."""
        mask, wanted = np.zeros(len(self.photos), bool), np.fromiter(tag_ids, np.int64)
        starts, ends = self.tag_ids.searchsorted(wanted), self.tag_ids.searchsorted(wanted, "right")
        for start, end in zip(starts, ends, strict=True):
            mask[self.tagged_rows[start:end]] = True
        return mask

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
    stays = np.ones(len(old.photos), bool)
    stays[rows] = False
    kept, new_rows = stays[old.tagged_rows], np.cumsum(stays, dtype=np.int32) - 1
    return replace(
        old, photos=old.photos[stays], tag_ids=old.tag_ids[kept], tagged_rows=new_rows[old.tagged_rows[kept]]
    )


def _updated(old: SearchIndex, collection: Collection) -> SearchIndex:
    cameras = dict(old.cameras)
    fresh = _read_photos(collection, old.revision, cameras)
    if not len(fresh):
        return replace(old, revision=collection.revision)
    rows = old.photos["id"].searchsorted(fresh["id"])
    known = int((rows < len(old.photos)).sum())
    if not np.array_equal(old.photos["id"][rows[:known]], fresh["id"][:known]):
        return _updated(SearchIndex(), collection)  # An undo has put a photo back under its old id.
    rows[known:] += np.arange(len(fresh) - known)

    taggings = _read_taggings(fresh["id"].tolist())
    owners = fresh["id"].searchsorted(taggings["photo"])
    fresh["has_taggings"][owners] = True
    fresh["machine_taggings"] = np.bincount(owners[taggings["by_machine"]], minlength=len(fresh))
    # As plain bytes, which NumPy copies ten times as fast as it does fields.
    photos = np.concatenate([old.photos.view(np.uint8), fresh[known:].view(np.uint8)]).view(_PHOTO)
    photos[rows[:known]] = fresh[:known]

    tag_ids, tagged_rows = old.tag_ids, old.tagged_rows
    if old.photos["has_taggings"][rows[:known]].any():
        unchanged = np.ones(len(photos), bool)
        unchanged[rows] = False
        kept = unchanged.take(tagged_rows)
        tag_ids, tagged_rows = tag_ids[kept], tagged_rows[kept]
    if len(taggings):
        places = tag_ids.searchsorted(taggings["tag"])
        tag_ids = np.insert(tag_ids, places, taggings["tag"])
        tagged_rows = np.insert(tagged_rows, places, rows[owners])
    return SearchIndex(collection.revision, photos, cameras, tag_ids, tagged_rows, old.unsaved + len(fresh))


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
            *(added.timestamp() // SECONDS_PER_DAY, 0, rating or 0),
            *(trashed is not None, judged is not None, tags > 0, False, clock),
        )
        for pk, dated, folder, camera, added, rating, trashed, judged, tags, clock in changed.iterator()
    )
    photos = np.fromiter(rows, _PHOTO)
    return photos[photos["id"].argsort()]


def _read_taggings(photo_ids: list[int]) -> np.ndarray:
    machine = Tagging.How.MACHINE.value
    rows = (
        (photo, tag, how == machine)
        for batch in batched(photo_ids)
        for photo, tag, how in Tagging.objects.filter(photo__in=batch).values_list("photo", "tag", "how")
    )
    taggings = np.fromiter(rows, _TAGGING)
    return taggings[taggings["tag"].argsort(kind="stable")]


def _to_arrays(index: SearchIndex) -> Arrays:
    arrays = {name: getattr(index, name) for name in ("photos", "tag_ids", "tagged_rows")}
    return arrays | {"cameras": np.array(list(index.cameras), str)}


def _from_snapshot(snapshot: Snapshot, collection: Collection) -> SearchIndex:
    arrays = snapshot.arrays
    cameras = {name: number for number, name in enumerate(arrays["cameras"].tolist())}
    photos = arrays["photos"].view(_PHOTO)
    return SearchIndex(snapshot.revision, photos, cameras, arrays["tag_ids"], arrays["tagged_rows"])


of = Part(_refresh, SnapshotFormat("search", _to_arrays, _from_snapshot)).of
