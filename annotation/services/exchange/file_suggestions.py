"""Suggestions for files on this machine, in a command's own process. Nothing of them is stored."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from django.db.models import Q

from annotation.engine import shipped
from annotation.formats import file_errors, folders
from annotation.formats.errors import FormatError
from annotation.formats.keywords import Keyword
from annotation.formats.metadata.locations import StatedLocation
from annotation.formats.path_matching import find_on_disk
from annotation.formats.tables import spreadsheets
from annotation.formats.tables.spreadsheets import Problem
from annotation.formats.tables.tag_tables import TableFile
from annotation.image_model.store import MODEL_ID
from annotation.models import Features
from annotation.services.core import sql
from annotation.services.core.access import Actor
from annotation.services.core.errors import REFUSALS, Refused
from annotation.services.core.sql import batched
from annotation.services.index import tag_vectors
from annotation.services.jobs import job_kinds, runner
from annotation.services.jobs.runner import Progress
from annotation.services.photos import inference, model_loader, scanned_files
from annotation.services.suggestions import fitted_models, methods, place_suggestions, query_photos, upgrading
from annotation.services.suggestions.suggester import Suggester, Suggestion, load_suggester

FILES_PER_BATCH = 64

Files = dict[Path, list[Keyword]]  # each with its start tags


@dataclass(frozen=True)
class Answer:
    file: Path
    suggestions: list[Suggestion] | None  # None if the file cannot be read
    problem: str = ""


def gather(
    paths: Sequence[Path],
    table: Path | None,
    warn: Callable[[str], None],
    encoding: str = "",
    remark: Callable[[str], None] | None = None,
) -> Files:
    """List the named files with their start tags. `remark`, or else `warn`, hears of the table's oddities."""
    files: Files = {}
    for path in map(_absolute, paths):
        if path.is_dir():
            walk = folders.walk(path, lambda where, message: warn(f"{where}: {message}"))
            files |= {Path(found.path): [] for found in walk}
        else:
            files[path] = []
    if table:
        with TableFile(table, encoding).opened() as content:
            for entry in content.entries:
                if isinstance(entry, Problem):
                    warn(f"{table}, line {entry.line}: {entry.message}")
                else:
                    path = Path(find_on_disk(entry.file, table.parent) or table.parent / entry.file)
                    files.setdefault(_absolute(path), []).extend(entry.keywords)
        if remarks := spreadsheets.remarks(content.notice, content.unused):
            (remark or warn)(f"{table}: {remarks}")
    if not files:
        raise Refused("No photo was found there.")
    return files


def ready_suggester(actor: Actor, method: str | None, strategy: str | None, progress: Progress) -> Suggester:
    """Load a suggester, after doing what a running site's workers would have done."""
    collection = actor.collection
    upgrading.add_starter_words(collection)
    suggester = load_suggester(actor, method, strategy)
    model_loader.prepare(progress)
    without_text = suggester.vocabulary.ids[~suggester.vocabulary.has_text]
    if tag_vectors.lacking(collection, Q(pk__in=sql.among(without_text))):
        tag_vectors.embed_now(collection, progress)
    fitted_models.discard_if_damaged(collection, suggester.method)
    last = fitted_models.versions(collection, suggester.method).first()
    is_stale = last is None or last.labels_revision < collection.labels_revision
    is_stale |= last is not None and last.summary.get("weights") != shipped.load().digest
    is_stale |= last is not None and fitted_models.predates_text_tower(last)
    if is_stale and len(suggester.library) and not suggester.scorer.needs_start_tag:
        runner.run_now(job_kinds.LEARN, collection, progress, method=suggester.method)
    collection.refresh_from_db()
    return load_suggester(actor, method, strategy)


def suggest(
    suggester: Suggester,
    files: Files,
    start_tags: Sequence[Keyword],
    top: int | None,
    words: str | None,
    progress: Progress,
) -> Iterator[Answer]:
    locations = place_suggestions.of_files(suggester.actor.collection, _locations(files))
    for queries in read_query_photos(suggester, files, start_tags, progress):
        ready = {path: found for path, found in queries.items() if isinstance(found, query_photos.QueryPhoto)}
        photos = query_photos.as_photos(suggester, list(ready.values()))
        found = place_suggestions.suggest(suggester, photos, top, words, list(map(locations.get, ready)))
        scored = enumerate(zip(ready, found, strict=True))
        answers = {path: Answer(path, tags, suggester.obstacle(photos, row)) for row, (path, tags) in scored}
        yield from (answers.get(path) or Answer(path, None, str(found)) for path, found in queries.items())


def read_query_photos(
    suggester: Suggester, files: Files, start_tags: Sequence[Keyword], progress: Progress
) -> Iterator[dict[Path, query_photos.QueryPhoto | str]]:
    """Yield a few files at a time, each ready to be scored, or else with the reason why not."""
    collection = suggester.actor.collection
    for_all = query_photos.start_tag_ids(collection, start_tags)
    extract = suggester.hooks.feature_extractor()
    read_file = partial(_read, folders.FileFinder())
    for step, paths in enumerate(batched(files, FILES_PER_BATCH)):
        progress("Looking at photos", step * FILES_PER_BATCH, len(files))
        read = dict(zip(paths, inference.threads().map(read_file, paths), strict=True))
        digests = [file.digest for file in read.values() if isinstance(file, scanned_files.ScannedFile)]
        features = Features.objects.filter(
            photo__collection=collection, photo__digest__in=digests, model=MODEL_ID
        )
        stored = {row.photo.digest: row for row in features.select_related("photo__regions")}
        all_features = inference.threads().map(partial(_features, stored, extract), read.values())

        queries: dict[Path, query_photos.QueryPhoto | str] = {}
        for (path, scanned), extracted in zip(read.items(), all_features, strict=True):
            if isinstance(extracted, str) or isinstance(scanned, str):
                queries[path] = str(extracted)
                continue
            try:
                tag_ids = query_photos.start_tag_ids(collection, files[path], scanned.metadata.keywords or ())
            except REFUSALS as refusal:
                queries[path] = str(refusal)
                continue
            known = stored.get(scanned.digest)
            queries[path] = query_photos.QueryPhoto(
                extracted, scanned.metadata, for_all + tag_ids, known.photo if known else None
            )
        yield queries


def _locations(files: Files) -> dict[Path, tuple[StatedLocation, datetime | None]]:
    """Read each file's location and time ahead, as a photo may get its place from any other."""
    finder, found = folders.FileFinder(), {}
    for path in files:
        with suppress(OSError, FormatError):  # It is reported when its turn comes.
            metadata = scanned_files.read(finder.find(str(path)), known_digest="not needed").metadata
            found[path] = metadata.location, metadata.clock_time
    return found


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _read(finder: folders.FileFinder, path: Path) -> scanned_files.ScannedFile | str:
    try:
        scanned = scanned_files.read(finder.find(str(path)))
    except (OSError, FormatError) as error:
        return file_errors.reason(error)
    return scanned.refusal or scanned


def _features(
    stored: dict[str, Features],
    extract: methods.FeatureExtractor | None,
    scanned: scanned_files.ScannedFile | str,
) -> query_photos.PhotoFeatures | str:
    if isinstance(scanned, str):
        return scanned
    if extract is None and (known := stored.get(scanned.digest)):
        regions = known.photo.regions.vectors if hasattr(known.photo, "regions") else b""
        return query_photos.PhotoFeatures(bytes(known.embedding), bytes(known.cedd), bytes(regions))
    try:
        with Path(scanned.found.path).open("rb") as file:
            return query_photos.extract_features(file, extract)
    except (OSError, FormatError) as error:
        return file_errors.reason(error)
