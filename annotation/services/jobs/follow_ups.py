"""The background work that a change calls for."""

from annotation.models import Collection, Photo
from annotation.services.core import sql
from annotation.services.core.edits import Edit
from annotation.services.jobs import job_kinds

# Long enough that a run of clicks leads to one refit. Each click counts at once without it.
QUIET_SECONDS = 20
# While a collection's first photos are analysed, rescoring waits a second for each so many of them.
PHOTOS_PER_QUIET_SECOND = 25


def after_edit(edit: Edit) -> None:
    if edit.vocabulary_changed:
        after_vocabulary_change(edit.collection)
    if edit.labels_changed:
        after_labels_change(edit.collection)


def after_vocabulary_change(collection: Collection) -> None:
    job_kinds.EMBED_TAGS.request(collection)
    request_rescoring(collection)


def after_labels_change(collection: Collection) -> None:
    """Queue a refit (`suggestions.training.learn`). Labels are what people gave, rejected or judged."""
    # Refits may take a tenth of a worker's time, however large the collection.
    last_fit = sql.run(
        "SELECT seconds FROM annotation_fittedmodel WHERE collection_id = %s AND method = %s"
        " ORDER BY id DESC LIMIT 1",
        [collection.pk, collection.method],
    )
    job_kinds.LEARN.request(collection, delay=max(QUIET_SECONDS, 10 * last_fit[0][0] if last_fit else 0))


def after_analysis(collection: Collection) -> None:
    """Queue a rescoring. For the first photos it comes almost at once, as someone is watching for results."""
    enough = QUIET_SECONDS * PHOTOS_PER_QUIET_SECOND
    analysed = collection.photos.filter(status=Photo.Status.READY)[:enough].count()
    job_kinds.RESCORE.request(collection, delay=max(1, analysed / PHOTOS_PER_QUIET_SECOND))


def request_rescoring(collection: Collection) -> None:
    """Queue the job that brings the stored suggestions up to date."""
    job_kinds.RESCORE.request(collection, delay=QUIET_SECONDS)
