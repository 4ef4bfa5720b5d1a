"""Importing a table of files and their tags."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from django.core.files import File

from annotation.formats.errors import quoted
from annotation.formats.tables import MAX_TABLE_BYTES, Row, Table, read_table
from annotation.models import Job, Role, Tag, Tagging
from annotation.models.files import PhotoFile
from annotation.services.access import Actor
from annotation.services.batches import batched
from annotation.services.edits import editing
from annotation.services.errors import Refused
from annotation.services.importing import imported_tags, inbox
from annotation.services.importing.photo_names import PhotoNames
from annotation.services.intake import readings
from annotation.services.summaries import Summary
from annotation.services.tagging import scopes
from annotation.services.tagging.naming import Ambiguous
from annotation.services.tagging.taggings import Pair
from annotation.services.work.job_runner import Progress, Run
from annotation.services.work.jobs import Kind
from annotation.services.work.queues import Queue

IMPORT_TABLE = Kind("importing.table_imports:import_sent_table", "Importing a table", Queue.IMPORT)

# An edit makes other writers wait, so a long table is imported, and undone, in parts.
TAGS_AN_EDIT = 20_000

Problems = list[tuple[int, str]]  # by line


def request_import(actor: Actor, file: File, *, complete: bool = False) -> Job:
    actor.require(Role.TAGGER)
    return inbox.submit(IMPORT_TABLE, actor, [file], MAX_TABLE_BYTES, complete=complete)


def import_sent_table(run: Run, files: inbox.Stored, complete: bool) -> dict[str, Any]:
    with inbox.opened(files) as (file,):
        summary = Summary()
        import_table(run.actor, read_table(file.read()), file.name, summary, run.progress, complete=complete)
    return summary.as_json()


def files_named(table: Table, folder: Path) -> dict[str, str]:
    """The path of each row's file, if it is on this machine. For commands: the site never calls it."""
    real = cache(os.path.realpath)
    paths = {}
    for name in {row.file: None for row in table.rows}:
        for spelling in dict.fromkeys((name, name.replace("\\", "/"))):
            directory, base = os.path.split(folder / spelling)
            if os.path.isfile(path := os.path.join(real(directory), base)):  # noqa: PTH113, PTH118
                paths[name] = path
                break
    return paths


def import_table(
    actor: Actor,
    table: Table,
    name: str,
    summary: Summary,
    progress: Progress,
    *,
    complete: bool = False,
    paths: Mapping[str, str] | None = None,
) -> set[int]:
    """Returns the ids of the photos that it names. `paths` are from `files_named`, and are indexed."""
    actor.require(Role.TAGGER)
    if table.notice:
        summary.report(name, table.notice)
    problems: Problems = list(table.problems)
    rows = _with_photos(actor, table.rows, paths or {}, problems)
    lines = _lines_by_pair(actor, rows, progress, problems)
    photo_ids = {photo_id for _, photo_id in rows}
    summary.counts["rows matched"] += len(rows)
    parts = list(batched(lines, TAGS_AN_EDIT)) or [[]]
    for number, part in enumerate(parts, 1):
        progress("Adding the tags", (number - 1) * TAGS_AN_EDIT, len(lines))
        with editing(actor) as edit:
            given = imported_tags.give(edit, part, Tagging.How.IMPORTED)
            if complete and number == len(parts) and lines:
                scopes.mark_judged(edit, photo_ids, {tag_id for _, tag_id in lines})
            edit.summary = f"Imported {name}" + (f" (part {number} of {len(parts)})" if parts[1:] else "")
        summary.counts.update({"tags added": given.added, "tags already there": given.already_there})
        tags = Tag.objects.in_bulk({tag_id for _, tag_id in given.rejected})
        problems += [
            (lines[pair], f"“{tags[pair[1]]}” was removed from this photo here, and stays removed.")
            for pair in given.rejected
        ]
        problems += {(lines[pair], imported_tags.TOO_MANY) for pair in part if pair[0] in given.full_photos}
    for line, message in sorted(problems):
        summary.report(f"{name}, line {line}", message)
    return photo_ids


def _with_photos(
    actor: Actor, rows: Sequence[Row], paths: Mapping[str, str], problems: Problems
) -> list[tuple[Row, int]]:
    files = actor.collection.files.exclude(state=PhotoFile.State.REPLACED)
    indexed: dict[str, int] = {}
    for batch in batched(filter(readings.is_storable, paths.values())):
        indexed.update(files.filter(path__in=batch).values_list("path", "photo_id"))
    names = cache(lambda: PhotoNames(actor, (row.file for row in rows)))
    trashed = set(actor.collection.photos.exclude(trashed_at=None).values_list("id", flat=True))
    found = []
    for row in rows:
        try:
            photo_id = indexed.get(paths[row.file]) if row.file in paths else names().find(row.file)
            if photo_id is None or photo_id in trashed:
                raise Refused("The photo is in the trash." if photo_id else "The file could not be indexed.")
            found.append((row, photo_id))
        except Refused as refusal:
            problems.append((row.line, f"{quoted(row.file[-60:])}: {refusal}"))
    return found


def _lines_by_pair(
    actor: Actor, rows: Sequence[tuple[Row, int]], progress: Progress, problems: Problems
) -> dict[Pair, int]:
    resolved = imported_tags.resolve_all(actor, (word for row, _ in rows for word in row.keywords), progress)
    carriers = _carriers(error for error in resolved.values() if isinstance(error, Ambiguous))
    lines: dict[Pair, int] = {}
    for row, photo_id in rows:
        for keyword in row.keywords:
            outcome = resolved[keyword]
            if isinstance(outcome, Ambiguous):  # If the photo has one of them, that is the one meant.
                outcome = next(
                    (tag.pk for tag in outcome.candidates if photo_id in carriers[tag.pk]), outcome
                )
            if isinstance(outcome, int):
                lines.setdefault((photo_id, outcome), row.line)
            else:
                problems.append((row.line, str(outcome)))
    return lines


def _carriers(errors: Iterable[Ambiguous]) -> dict[int, set[int]]:
    photos = defaultdict(set)
    for batch in batched({tag.pk for error in errors for tag in error.candidates}):
        rows = Tagging.objects.by_people().filter(tag_id__in=batch)
        for tag_id, photo_id in rows.values_list("tag_id", "photo_id"):
            photos[tag_id].add(photo_id)
    return photos
