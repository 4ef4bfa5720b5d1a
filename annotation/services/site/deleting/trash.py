"""Emptying the trash."""

from pathlib import PurePath

from django.db.models import QuerySet

from annotation.models import Photo, Role, StoredSuggestion
from annotation.models.files import PhotoFile
from annotation.models.immich import ImmichAsset
from annotation.models.jobs import Claim
from annotation.services.core import history, sql
from annotation.services.core.access import Actor
from annotation.services.core.edits import Edit, editing
from annotation.services.core.sql import batched
from annotation.services.index import collection_index, library_index, search_index, snapshots, text_index
from annotation.services.photos import exclusions, other_collections, previews
from annotation.services.site.deleting import deletion_summary, references, stored_files
from annotation.services.site.deleting.deletion_summary import DeletionSummary
from annotation.services.tags import places
from tagsite import storage

_FIELDS = ("collection", "name", "digest", "upload", "thumbnail", "status", "revision", "added_at")


def summary(actor: Actor) -> DeletionSummary:
    actor.require(Role.OWNER)
    return deletion_summary.of(_trashed(actor))


def empty(actor: Actor, shown: str | None = None) -> bool:
    """Delete the photos in the trash for good. Return False if a worker has yet to delete some files."""
    actor.require(Role.OWNER)
    stored_files.require_storage()
    sketches = exclusions.sketches_of(_trashed(actor))  # It reads thumbnails, so it comes before the lock.
    with editing(actor, Role.OWNER) as edit:
        summary(actor).require_as_shown(shown)
        if photos := list(_trashed(actor).only(*_FIELDS)):
            _delete(edit, photos, sketches)
    actor.collection.refresh_from_db()
    if snapshots.exist(actor.collection):  # New ones are made from the old, before those go.
        library_index.of(actor.collection)
        search_index.of(actor.collection)
        collection_index.wait_for_snapshots()
        snapshots.delete_outdated()
    return stored_files.delete_now()


def _trashed(actor: Actor) -> QuerySet[Photo]:
    return actor.collection.photos.exclude(trashed_at=None)


def _delete(edit: Edit, photos: list[Photo], sketches: dict[int, str]) -> None:
    collection, names = edit.collection, {photo.name for photo in photos}
    folder_ids = set(_trashed(edit.actor).values_list("folder", flat=True))
    other_collections.hand_over(collection, PhotoFile.objects.filter(photo__in=_trashed(edit.actor)))
    for batch in batched(photos):
        ids = sql.among(photo.pk for photo in batch)
        files = list(PhotoFile.objects.filter(photo_id__in=ids))
        names |= {PurePath(file.path).name for file in files}
        exclusions.add(files, sketches)
        exclusions.add_assets(collection, ImmichAsset.objects.filter(photo_id__in=ids))
        stored_files.schedule(name for photo in batch for name in _stored_names(photo))
        StoredSuggestion.objects.filter(photo_id__in=ids).delete()
        Claim.objects.filter(photo_id__in=ids).delete()
        edit.delete(Photo.objects.filter(pk__in=ids))
    for emptied in batched(filter(None, folder_ids)):
        collection.folders.filter(pk__in=emptied, photos=None).delete()
    text_index.erase_deleted()
    places.forget_unused(collection)
    history.forget_photos(collection, photos)
    references.forget_in_reports(collection, photos)
    references.forget_in_jobs(collection, photos, names)
    references.forget_in_models(collection, photos)
    # For previews of a file's earlier versions, which no row names, and those that are being made just now.
    for delay in (stored_files.AT_ONCE, stored_files.GRACE_PERIOD):
        stored_files.schedule([f"{storage.PREVIEWS}/{collection.pk}/"], delay)


def _stored_names(photo: Photo) -> list[str]:
    large = [previews.stored_name(photo, size) for size in previews.SIZES]
    return [name for name in (photo.upload.name, photo.thumbnail.name, *large) if name]
