"""Bringing one file's sidecar up to date, and remembering what it then holds."""

import os
import secrets
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from annotation.formats import xmp
from annotation.formats.errors import FormatError
from annotation.formats.folders import Found, is_photo_name, is_raw_name
from annotation.formats.keywords import TagPath, path_key
from annotation.formats.metadata import Metadata, read_sidecar
from annotation.models import Collection
from annotation.models.files import PhotoFile, SidecarSettings
from annotation.services.exporting.exported_tags import ExportedPaths, XmpTags, tags_of
from annotation.services.intake import readings
from annotation.services.intake.indexing import MISSING

Naming = SidecarSettings.Naming

WRITTEN, UP_TO_DATE, NOT_NEEDED = "sidecars written", "already up to date", "files with no tags to write"


class SidecarWriter:
    """For one run over many files. `read_tags` readies it for those of a few photos."""

    def __init__(self, collection: Collection, chosen: SidecarSettings) -> None:
        self._collection, self._chosen = collection, chosen
        self._namesakes = cache(_namesakes)

    def read_tags(self, photo_ids: Iterable[int]) -> None:
        self._tags, self._paths = tags_of(photo_ids), ExportedPaths(self._collection)
        self._paths.read_ahead(self._tags.values())

    def write(self, row: PhotoFile) -> tuple[str, str]:
        """What was done, and a sentence naming any tags that XMP cannot hold."""
        # The other half of a pair may have come first.
        row.refresh_from_db(fields=["stamp", "sidecar_keywords"])
        wanted = self._wanted(row)
        by_machine = self._tags[row.photo_id].by_machine if self._chosen.machine_tags else ()
        tags = XmpTags(wanted, self._paths.of(by_machine))
        # An empty sidecar is worth writing only to overrule keywords that were removed here.
        has_none = not (row.own_keywords or row.sidecar_keywords is not None or wanted or tags.paths)
        if has_none:
            return NOT_NEEDED, ""
        if _was_deleted(Path(row.path)):
            return MISSING, ""
        found = readings.look_at(row.path)
        existing = readings.sidecar_bytes(found.sidecar) if found.sidecar else None
        if readings.stamp(readings.look_at(row.path)) != row.stamp:
            raise FormatError("Another program is changing the file or its sidecar.")
        held = read_sidecar(existing) if existing and existing.strip() else Metadata()
        if held.problems:  # Writing would lose what could not be read.
            raise FormatError(held.problems[0].removeprefix("The sidecar was not read. "))
        if tags.are_in(held):
            return UP_TO_DATE, tags.refusal
        target, sharers = self._target(row, found)
        _replace(target, xmp.write_xmp(existing, tags.paths, tags.unconfirmed))
        self._remember([row, *sharers], target, [[list(path), wanted[path]] for path in tags.confirmed])
        return WRITTEN, tags.refusal

    def _wanted(self, row: PhotoFile) -> dict[TagPath, int]:
        """A tag that is never exported is not taken out of a sidecar that it came from, either."""
        tag_ids = self._tags[row.photo_id].by_people
        held = {(path_key(path), tag_id) for path, tag_id in row.sidecar_keywords or ()}
        theirs = {pk: path for pk, path in self._paths.full(tag_ids).items() if (path_key(path), pk) in held}
        return {path: tag_id for tag_id, path in (self._paths.by_id(tag_ids) | theirs).items()}

    def _target(self, row: PhotoFile, found: Found) -> tuple[Path, list[PhotoFile]]:
        """The sidecar to write, and the photo's other files that read it too."""
        photo = Path(row.path)
        long = photo.with_name(f"{photo.name}.xmp")
        naming = self._chosen.naming
        is_short = naming == Naming.SHORT or (naming == Naming.USUAL and is_raw_name(photo.name))
        target = Path(found.sidecar) if found.sidecar else photo.with_suffix(".xmp") if is_short else long
        if target.stem == photo.name:
            return target, []
        namesakes = self._namesakes(photo.parent).get(photo.stem, set()) - {row.path}
        ours = list(PhotoFile.objects.filter(photo_id=row.photo_id, path__in=namesakes, state=row.state))
        others = namesakes - {file.path for file in ours}
        # `a.xmp` would give these tags to another photo named `a`, unless that one has a sidecar of its own.
        if any(readings.look_at(path).sidecar in (None, str(target)) for path in others):
            return long, []
        return target, ours

    def _remember(self, rows: list[PhotoFile], target: Path, held: list[list[object]]) -> None:
        for row in rows:
            found = readings.look_at(row.path)
            if found.sidecar == str(target):
                # The file's own part of the stamp stays, so that a change to it is still noticed.
                size, mtime_ns = map(int, row.stamp.split()[:2])
                stamp = readings.stamp(found._replace(size=size, mtime_ns=mtime_ns))
                PhotoFile.objects.filter(pk=row.pk).update(stamp=stamp, sidecar_keywords=held)


def _was_deleted(path: Path) -> bool:
    """Unlike a drive that is away, whose folders are gone or empty, that is no failure."""
    if path.exists() or not path.parent.is_dir():
        return False
    with os.scandir(path.parent) as entries:  # `iterdir` would list the whole folder.
        return any(entries)


def _namesakes(folder: Path) -> dict[str, set[str]]:
    """The paths of the photos that share a stem, by that stem."""
    names = defaultdict(list)
    for name in filter(is_photo_name, os.listdir(folder)):  # noqa: PTH208
        names[name.rpartition(".")[0]].append(name)
    return {stem: {str(folder / name) for name in same} for stem, same in names.items() if len(same) > 1}


def _replace(target: Path, content: bytes) -> None:
    """Written beside it and renamed, so that no reader and no crash sees half a sidecar."""
    if target.is_symlink():
        raise FormatError("It is a link to another file.")
    if target.exists() and not target.stat().st_mode & 0o222:
        raise FormatError("It is marked read-only.")
    draft = target.with_name(f".tagsite-{secrets.token_hex(8)}")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # It may be new, or on a drive that has no owners or modes.
            shutil.copymode(target, draft)
            shutil.chown(draft, target.stat().st_uid, target.stat().st_gid)
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()
