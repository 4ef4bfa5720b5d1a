"""Deleting a collection."""

from django.db import transaction

from annotation.models import Collection, Photo, Role
from annotation.models.jobs import Claim
from annotation.services.core import sql
from annotation.services.core.access import Actor
from annotation.services.core.sql import batched
from annotation.services.index import snapshots, text_index
from annotation.services.photos import other_collections
from annotation.services.site.deleting import deletion_summary, stored_files
from annotation.services.site.deleting.deletion_summary import DeletionSummary
from tagsite import storage

_FOLDERS = (storage.UPLOADS, storage.PREVIEWS, storage.MODELS, "inbox")


def summary(actor: Actor) -> DeletionSummary:
    actor.require(Role.OWNER)
    return deletion_summary.of(actor.collection.photos.all())


def delete(actor: Actor, shown: str | None = None) -> bool:
    """Delete the collection for good. Return False if a worker has yet to delete some files."""
    actor.require(Role.OWNER)
    stored_files.require_storage()
    with transaction.atomic():
        lock(actor.collection)
        summary(actor).require_as_shown(shown)
        delete_rows(actor.collection)
    return stored_files.delete_now()


def lock(collection: Collection) -> None:
    """Keep edits of the collection out until the transaction ends."""
    Collection.objects.select_for_update(no_key=True).filter(pk=collection.pk).first()


def delete_rows(collection: Collection) -> None:
    """Delete the collection's rows. Call it while holding `lock`, and `stored_files.delete_now` later."""
    for delay in (stored_files.AT_ONCE, stored_files.GRACE_PERIOD):
        stored_files.schedule((f"{folder}/{collection.pk}/" for folder in _FOLDERS), delay)
    other_collections.hand_over(collection, collection.files.all())
    photo_ids = list(collection.photos.values_list("id", flat=True))
    for batch in batched(photo_ids):  # Django loads what it deletes.
        Claim.objects.filter(photo_id__in=sql.among(batch)).delete()
        Photo.objects.filter(pk__in=sql.among(batch)).delete()
    Collection.objects.filter(pk=collection.pk).delete()
    text_index.erase_deleted()
    transaction.on_commit(snapshots.delete_outdated)
