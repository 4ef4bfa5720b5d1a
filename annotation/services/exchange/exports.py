"""A collection's tags as CSV or JSON Lines."""

from collections.abc import Iterable, Iterator, Sequence

from django.db.models import Prefetch, QuerySet

from annotation.formats.keywords import in_order
from annotation.formats.tables import tag_tables
from annotation.models import Photo
from annotation.models.files import PhotoFile
from annotation.services.core import disk_sorting, sql
from annotation.services.core.access import Actor
from annotation.services.core.errors import NotFound, Refused
from annotation.services.core.sql import batched
from annotation.services.exchange import written_fields
from annotation.services.exchange.exported_tags import ExportedPaths
from annotation.services.exchange.photo_keywords import KeywordLists, Options
from annotation.services.exchange.withheld_tags import WithheldTags
from annotation.services.photos import originals
from annotation.services.tags import photo_tags

KINDS = ("csv", "jsonl")


def exportable(actor: Actor, photos: QuerySet[Photo] | None = None) -> QuerySet[Photo]:
    """The photos to export: all, even of missing files, but the trash and files that never were photos."""
    photos = Photo.objects.all() if photos is None else photos
    kept = photos.filter(collection=actor.collection, trashed_at=None)
    return kept.exclude(status=Photo.Status.FAILED, tag_count=0, thumbnail="")


def photos_with_ids(photo_ids: Iterable[int]) -> QuerySet[Photo]:
    return Photo.objects.filter(pk__in=sql.among(photo_ids))


def own_photos(actor: Actor, photo_ids: Sequence[int]) -> QuerySet[Photo]:
    """The photos with these ids, which must all be in the actor's collection."""
    photos = photos_with_ids(photo_ids).filter(collection=actor.collection)
    if photos.count() != len(set(photo_ids)):
        raise NotFound("There is no such photo.")
    return photos


def table(actor: Actor, kind: str, photos: QuerySet[Photo] | None = None, **options: bool) -> Iterator[str]:
    """The lines of a table with a row for each photo, in order of path. It takes any of the `Options`."""
    if kind not in KINDS:
        raise Refused(f"Tags are exported as {' or '.join(KINDS)}.")
    wanted = Options(**options)
    records = _records(actor, exportable(actor, photos), wanted)
    columns = {"machine_tags": wanted.machine_tags, "all_keywords": wanted.parents or wanted.synonyms}
    if kind == "csv":
        return tag_tables.write_csv(records, **columns)
    return tag_tables.write_jsonl(records, **columns, uris=actor.collection.tags.exclude(uri="").exists())


def _records(actor: Actor, photos: QuerySet[Photo], options: Options) -> Iterator[tag_tables.Record]:
    # As a plain list, since a manager for each photo would take as long as all the rest.
    files = Prefetch("files", PhotoFile.objects.only("photo_id", "path", "state", "digest"), to_attr="rows")
    slim = photos.select_related("folder").only("name", "digest", "folder__label").prefetch_related(files)
    located = disk_sorting.in_order(
        (originals.location_for(actor, photo, vars(photo)["rows"]), photo.pk) for photo in slim.iterator(2000)
    )
    paths = ExportedPaths(actor.collection)
    keywords, withheld = KeywordLists(paths, options), WithheldTags(actor.collection).never_exported()
    for batch in batched(located):
        tags = photo_tags.ids(photo_id for _, photo_id in batch)
        keywords.prefetch(tags)
        texts = written_fields.for_table((photo_id for _, photo_id in batch), withheld)
        for location, photo_id in batch:
            names, ids = keywords.names(photo_id), tags[photo_id]
            by_machine = in_order(paths.of(ids.by_machine), names) if options.machine_tags else []
            by_people = in_order(paths.of(ids.by_people), names)
            uri_of = {path: paths.tags[pk].uri for pk, path in paths.by_id(ids.by_people).items()}
            uris = [uri_of[path] for path in by_people]
            yield tag_tables.Record(location, by_people, by_machine, names, texts.get(photo_id, {}), uris)
