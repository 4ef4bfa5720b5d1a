"""Following the keywords in files and sidecars.

Each `PhotoFile` remembers what its two sources last held, and only their changes are applied. So a tag that
was removed here stays removed, and one that was given here stays, whatever the file says.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from annotation.formats.keywords import Keyword, TagPath, path_key
from annotation.formats.metadata import Metadata
from annotation.formats.xmp_keywords import unconfirmed_among
from annotation.models import Collection, Tagging
from annotation.models.files import PhotoFile
from annotation.services.batches import batched
from annotation.services.edits import Edit
from annotation.services.importing import imported_tags
from annotation.services.summaries import Summary
from annotation.services.tagging import naming, taggings
from annotation.services.tagging.taggings import Pair

Held = list[list[Any]]  # [path, tag id or None] pairs


@dataclass
class Sighting:
    """A file as it was just read. `row` has what it held before, and is given what it holds now."""

    row: PhotoFile
    own: Metadata
    sidecar: Metadata | None = None
    is_first: bool = False


@dataclass
class _Change:
    """Of one source."""

    held: Held
    added: list[Keyword] = field(default_factory=list)
    removed: Held = field(default_factory=list)


def follow(edit: Edit, sightings: Sequence[Sighting], summary: Summary) -> None:
    """The caller saves the rows."""
    changes = [(sighting, change) for sighting in sightings for change in _changes(sighting)]
    keywords = (keyword for _, change in changes for keyword in change.added)
    resolved = imported_tags.resolve(edit, keywords, root_if_ambiguous=True)
    still_tags = _existing(edit.collection, (entry[1] for _, change in changes for entry in change.removed))
    gained, lost, overruling = [], set[Pair](), set[Pair]()
    for sighting, change in changes:
        row = sighting.row
        before = {_tag_id(edit.collection, path, pk, still_tags) for path, pk in change.removed}
        # A keyword that was only copied between a file and its sidecar is nobody's new word.
        echoes = (
            {tag_id for _, tag_id in row.sidecar_keywords or ()} if change.held is row.own_keywords else ()
        )
        for keyword in change.added:
            if isinstance(tag_id := resolved[keyword], Exception):
                summary.report(row.path, tag_id)
                continue
            if tag_id not in before:
                gained.append((row.photo_id, tag_id))
                if not sighting.is_first and tag_id not in echoes:
                    overruling.add((row.photo_id, tag_id))
            change.held.append([list(keyword.path), tag_id])
        gone = before - {tag_id for _, tag_id in change.held} if before else before
        lost.update((row.photo_id, tag_id) for tag_id in gone if tag_id)
    summary.counts["tags removed"] += taggings.withdraw(edit, lost.difference(gained), Tagging.How.FILE)
    given = imported_tags.give(edit, gained, Tagging.How.FILE, overruling)
    summary.counts["tags added"] += given.added
    for sighting in sightings:
        if sighting.row.photo_id in given.full_photos:
            summary.report(sighting.row.path, imported_tags.TOO_MANY)


def _changes(sighting: Sighting) -> list[_Change]:
    row, own, sidecar = sighting.row, sighting.own, sighting.sidecar
    if sidecar and sidecar.keywords is None and (sidecar.problems or row.sidecar_keywords is None):
        sidecar = None  # Like one that was deleted, it says nothing.
    # A sidecar that turns up later starts as a copy of the file's keywords.
    in_sidecar = row.sidecar_keywords
    if in_sidecar is None:
        in_sidecar = [entry for entry in row.own_keywords if entry[1]]
    changes = [_change(row.own_keywords, own)]
    row.own_keywords = changes[0].held
    # At first the sidecar wins. And the machine's tags, copied from it into the file, stay the machine's.
    added, marks = changes[0].added, sighting.sidecar.unconfirmed if sighting.sidecar else ()
    overruled = set(added) if sidecar and sighting.is_first else unconfirmed_among(added, marks)
    row.own_keywords += [[list(keyword.path), None] for keyword in added if keyword in overruled]
    changes[0].added = [keyword for keyword in added if keyword not in overruled]
    if sidecar:
        changes.append(_change(in_sidecar, sidecar))
        row.sidecar_keywords = changes[-1].held
    return changes


def _change(before: Held, now: Metadata) -> _Change:
    keywords = {path_key(keyword.path): keyword for keyword in now.keywords or ()}
    change = _Change(held=[])
    for entry in before:
        # What is absent from a source that was read only in part may well be there.
        is_held = keywords.pop(path_key(entry[0]), None) or now.problems
        (change.held if is_held else change.removed).append(entry)
    change.added = list(keywords.values())
    return change


def _existing(collection: Collection, tag_ids: Iterable[int | None]) -> set[int]:
    batches = batched(set(filter(None, tag_ids)))
    return {
        pk for batch in batches for pk in collection.tags.filter(pk__in=batch).values_list("id", flat=True)
    }


def _tag_id(collection: Collection, path: TagPath, tag_id: int | None, still_tags: set[int]) -> int | None:
    """The id outlasts a renaming. Without it, as after a merger, the name leads to the tag."""
    if tag_id in still_tags:
        return tag_id
    with suppress(naming.Ambiguous):
        if tag := naming.find_path(collection, path) or naming.find(collection, path[-1]):
            return tag.pk
    return None
