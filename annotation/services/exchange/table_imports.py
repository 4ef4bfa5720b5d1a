"""Importing a table of files with their tags, titles, captions, dates and ratings."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import ceil
from pathlib import Path
from typing import Any

from django.core.files import File

from annotation.formats.errors import FormatError
from annotation.formats.keywords import Keyword
from annotation.formats.metadata.simple_fields import CAPTION, TITLE
from annotation.formats.path_matching import find_on_disk
from annotation.formats.tables.spreadsheets import Problem
from annotation.formats.tables.tag_tables import MAX_TABLE_BYTES, Row, Table, UnreadValue, read_table
from annotation.formats.text import check_encoding
from annotation.models import Job, Role, Tag, Tagging
from annotation.services.core.access import Actor
from annotation.services.core.edits import editing
from annotation.services.core.journal import Journal
from annotation.services.core.sql import batched
from annotation.services.core.summaries import Summary
from annotation.services.core.taggings import Pair
from annotation.services.exchange import import_jobs
from annotation.services.exchange.import_jobs import SkippedLines
from annotation.services.exchange.photo_matching import PhotoMatcher
from annotation.services.exchange.withheld_tags import WithheldTags
from annotation.services.jobs import job_kinds
from annotation.services.jobs.runner import Progress, Run
from annotation.services.photos import field_editing
from annotation.services.tags import imported_tags, judged_tags
from annotation.services.tags.tag_names import Ambiguous

# An edit makes other writers wait, so a long table is imported, and undone, in parts.
TAGS_PER_EDIT = 20_000
PHOTOS_PER_EDIT = 5000  # with new titles, captions, dates or ratings
_ROWS_PER_PROGRESS_REPORT = 5000

_UNREADABLE, _NO_PHOTO, _NOT_ADDED = "rows or tags unreadable", "rows not matched", "tags not added"
_NOT_USED = "values not used"


class _TableTags:
    """Each tag that a table gives a photo, with the first line that does. There may be tens of millions."""

    def __init__(self) -> None:
        self.photo_ids, self.tag_ids, self.lines = array("q"), array("q"), array("i")

    def __len__(self) -> int:
        return len(self.lines)

    def add(self, photo_id: int, tag_id: int, line: int) -> None:
        self.photo_ids.append(photo_id)
        self.tag_ids.append(tag_id)
        self.lines.append(line)

    def lines_by_pair(self, start: int, end: int) -> dict[Pair, int]:
        pairs = zip(self.photo_ids[start:end], self.tag_ids[start:end], strict=True)
        return dict(zip(pairs, self.lines[start:end], strict=True))


def request_import(actor: Actor, file: File, *, complete: bool = False, encoding: str = "") -> Job:
    actor.require(Role.TAGGER)
    options = {"complete": complete, "encoding": check_encoding(encoding)}
    return import_jobs.submit(job_kinds.IMPORT_TABLE, actor, [file], MAX_TABLE_BYTES, **options)


def import_sent_table(
    run: Run, files: import_jobs.Stored, complete: bool, encoding: str = ""
) -> dict[str, Any]:
    with import_jobs.opened(files) as (file,):
        table, summary = read_table(file, encoding), Summary()
        import_table(run.actor, table, file.name, summary, run.progress, complete=complete)
    return summary.as_json()


def files_named(table: Table, folder: Path, progress: Progress) -> dict[str, str]:
    """The path of each row's file, if it is on this machine. For commands: the site never calls it."""
    paths = {}
    for entry in _with_progress(table, "Looking for the table's files", progress):
        if isinstance(entry, Row) and entry.file not in paths:
            path = find_on_disk(entry.file, folder)
            if path:
                paths[entry.file] = path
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
    """Imports the table, and returns its photos' ids. `paths` are from `files_named`, and are indexed."""
    actor.require(Role.TAGGER)
    skipped = SkippedLines(name, summary)
    entries = _with_progress(table, "Matching the table's rows", progress)
    rows = _with_photos(actor, entries, paths or {}, skipped)
    skipped.add_reader_notes(table.notice, table.unused)
    new_tags = Journal()
    table_tags = _table_tags(actor, rows, progress, skipped, new_tags)
    photo_ids = {photo_id for _, photo_id in rows}
    summary.counts["rows matched"] += len(rows)
    values = _values_by_photo(_without_starred_texts(actor, rows, skipped), skipped)
    part_count = max(1, ceil(len(table_tags) / TAGS_PER_EDIT), ceil(len(values) / PHOTOS_PER_EDIT))
    described_parts = batched(values, PHOTOS_PER_EDIT)
    for number in range(1, part_count + 1):
        start = (number - 1) * TAGS_PER_EDIT
        progress("Adding the tags", min(start, len(table_tags)), len(table_tags))
        lines, described = table_tags.lines_by_pair(start, start + TAGS_PER_EDIT), next(described_parts, [])
        with editing(actor) as edit:
            if number == 1:
                edit.journal.extend(new_tags)
            given = imported_tags.give(edit, lines, Tagging.How.IMPORTED)
            changed = field_editing.apply(edit, {photo_id: values[photo_id] for photo_id in described})
            if complete and number == part_count and table_tags:
                judged_tags.mark_judged(edit, photo_ids, set(table_tags.tag_ids))
            part = f" (part {number} of {part_count})" if part_count > 1 else ""
            edit.summary = f"Imported {name}{part}"
        summary.counts.update({"tags added": given.added, "tags already there": len(given.already_there)})
        summary.counts.update({f"{field}s changed": count for field, count in changed.items()})
        tags = Tag.objects.in_bulk({tag_id for _, tag_id in given.rejected})
        for pair in given.rejected:
            reason = f"“{tags[pair[1]]}” was removed from this photo here, and stays removed."
            skipped.add(_NOT_ADDED, lines[pair], reason)
        for line in sorted({lines[pair] for pair in lines if pair[0] in given.full_photos}):
            skipped.add("rows with too many tags", line, imported_tags.TOO_MANY)
    return photo_ids


def _with_progress(table: Table, stage: str, progress: Progress) -> Iterator[Row | Problem]:
    for number, entry in enumerate(table.entries):
        if not number % _ROWS_PER_PROGRESS_REPORT:
            progress(stage, number, 0)
        yield entry


def _with_photos(
    actor: Actor, entries: Iterable[Row | Problem], paths: Mapping[str, str], skipped: SkippedLines
) -> list[tuple[Row, int]]:
    """The rows that name a photo, each with its id. Only those rows are kept in memory."""
    matcher = PhotoMatcher(actor, on_disk=paths)
    trashed = set(actor.collection.photos.exclude(trashed_at=None).values_list("id", flat=True))
    rows: list[Row] = []
    shared: dict[Keyword, Keyword] = {}  # Equal keywords are held once.
    for entry in entries:
        if isinstance(entry, Problem):
            skipped.add(
                _NOT_USED if isinstance(entry, UnreadValue) else _UNREADABLE, entry.line, entry.message
            )
            continue
        try:
            if matcher.add(entry.file) in trashed:
                raise FormatError("The photo is in the trash.")
            keywords = tuple(shared.setdefault(keyword, keyword) for keyword in entry.keywords)
            rows.append(entry._replace(keywords=keywords))
        except FormatError as reason:
            skipped.add(_NO_PHOTO, entry.line, reason, entry.file[-60:])
    matched = []
    for row in rows:
        try:
            match = matcher.match(row.file)
        except FormatError as reason:
            skipped.add(_NO_PHOTO, row.line, reason, row.file[-60:])
            continue
        matched.append((row, match.target))
        if match.has_moved:
            skipped.summary.counts["rows from a library in another place"] += 1
    return matched


def _without_starred_texts(
    actor: Actor, rows: Sequence[tuple[Row, int]], skipped: SkippedLines
) -> Iterator[tuple[Row, int]]:
    """The rows without the titles and captions in which an export put stars, lest those replace the words."""
    withheld = WithheldTags(actor.collection).never_exported()
    for batch in batched(rows):
        starred = {photo_id for row, photo_id in batch if "*" in "".join(map(str, row.values.values()))}
        photos = actor.collection.photos.only(TITLE, CAPTION, "collection").in_bulk(starred)
        for row, photo_id in batch:
            values = dict(row.values)
            for field in values.keys() & {TITLE, CAPTION} if photo_id in photos else ():
                text, stored = str(values[field]), getattr(photos[photo_id], field)
                if len(text) == len(stored) and all(a in (b, "*") for a, b in zip(text, stored, strict=True)):
                    del values[field]
                elif "**" in text and withheld.is_in(stored):
                    del values[field]
                    reason = f"The {field} has stars for a word that is never exported. Write the word out."
                    skipped.add(_NOT_USED, row.line, reason)
            yield row._replace(values=values), photo_id


def _values_by_photo(rows: Iterable[tuple[Row, int]], skipped: SkippedLines) -> dict[int, dict[str, Any]]:
    values: dict[int, dict[str, Any]] = defaultdict(dict)
    for row, photo_id in rows:
        for field, value in row.values.items():
            if values[photo_id].setdefault(field, value) != value:
                reason = f"An earlier row gives this photo another {field}, which was used."
                skipped.add(_NOT_USED, row.line, reason)
    return values


def _table_tags(
    actor: Actor,
    rows: Sequence[tuple[Row, int]],
    progress: Progress,
    skipped: SkippedLines,
    new_tags: Journal,
) -> _TableTags:
    keywords = (word for row, _ in rows for word in row.keywords)
    resolved = imported_tags.resolve_all(actor, keywords, progress, new_tags)
    photos_by_tag = _photos_by_tag(error for error in resolved.values() if isinstance(error, Ambiguous))
    table_tags, rows_left = _TableTags(), Counter(photo_id for _, photo_id in rows)
    given: dict[int, set[int]] = defaultdict(set)  # only for photos that have more rows to come
    for row, photo_id in rows:
        for keyword in row.keywords:
            outcome = resolved[keyword]
            if isinstance(outcome, Ambiguous):  # If the photo has one of them, that is the one meant.
                on_photo = (tag.pk for tag in outcome.candidates if photo_id in photos_by_tag[tag.pk])
                outcome = next(on_photo, outcome)
            if not isinstance(outcome, int):
                skipped.add(_NOT_ADDED, row.line, outcome)
            elif outcome not in given[photo_id]:
                given[photo_id].add(outcome)
                table_tags.add(photo_id, outcome, row.line)
        rows_left[photo_id] -= 1
        if not rows_left[photo_id]:
            given.pop(photo_id, None)
    return table_tags


def _photos_by_tag(errors: Iterable[Ambiguous]) -> dict[int, set[int]]:
    photos = defaultdict(set)
    for batch in batched({tag.pk for error in errors for tag in error.candidates}):
        rows = Tagging.objects.by_people().filter(tag_id__in=batch)
        for tag_id, photo_id in rows.values_list("tag_id", "photo_id"):
            photos[tag_id].add(photo_id)
    return photos
