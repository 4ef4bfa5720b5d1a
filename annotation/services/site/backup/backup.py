"""Writing one consistent file of the whole site, while it runs."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, cast

from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from annotation.formats.file_names import real_folder
from annotation.models import FittedModel, Photo
from annotation.models.files import PhotoFile
from annotation.services.core.errors import REFUSALS, Refused
from annotation.services.jobs.runner import Progress
from annotation.services.site.backup import archive, database, tables, verify
from annotation.services.suggestions import fitted_models
from tagsite import drives, storage
from tagsite.busy_files import when_free
from tagsite.home import atomic_write

# Ids only grow, so a backup with higher ones is of another site, or of a later state of this one.
_TABLES_TO_COMPARE = ("annotation.photo", "annotation.tagging")


@dataclass(frozen=True)
class BackupResult:
    path: Path  # not the target, if the older backup there has files that this one lacks
    photos: int
    uploads: int
    files_in_folders: int  # which are not in the backup
    lost_uploads: list[str]  # missing from storage, or damaged
    lost_derived: list[str]  # thumbnails and fitted models, which can be made again


@dataclass(frozen=True)
class _PreviousBackup:
    """What the backup that is about to be replaced holds."""

    last_ids: dict[str, int] = field(default_factory=dict)
    checksums: dict[str, int] = field(default_factory=dict)


def write(target: Path, progress: Progress) -> BackupResult:
    """Write a backup. Once whole, it replaces an older one of that name, unless that has files it lacks."""
    _check_target(target)
    verify.require_storage("No backup was written")
    previous = _read_previous(target)
    _require_same_site(previous, target)
    path = _incomplete_path(target) if target.exists() else target
    with atomic_write(path) as draft, zipfile.ZipFile(draft, "w") as packed:
        with _snapshot():
            made_at, migrations = timezone.now().isoformat(), database.applied()
            infos = _write_tables(packed, progress)
            names = sorted(tables.stored_files(apps))
            uploads, in_folders = Photo.objects.exclude(upload="").count(), PhotoFile.objects.count()
        # A stored file is whole before a row refers to it, so these can be read after the snapshot has ended.
        lost = _still_needed(_write_files(packed, names, progress))
        checksums = _checksums(packed)
        manifest = archive.Manifest(archive.FORMAT, made_at, migrations, infos, len(checksums))
        packed.writestr(archive.MANIFEST, json.dumps(asdict(manifest), indent=1))
    if all(previous.checksums.get(name) in (None, checksums.get(name)) for name in lost):
        path = when_free(lambda: path.replace(target))
    lost_uploads = [name for name in lost if storage.is_upload(name)]
    derived = [name for name in lost if not storage.is_upload(name)]
    photos = infos[tables.label(Photo)].rows
    return BackupResult(path, photos, uploads - len(lost_uploads), in_folders, lost_uploads, derived)


def _check_target(target: Path) -> None:
    if not target.parent.is_dir():
        raise Refused(f"There is no folder {target.parent}.")
    if real_folder(target).is_relative_to(real_folder(settings.MEDIA_ROOT)):
        raise Refused(f"{settings.MEDIA_ROOT} is where the site keeps its own files. Choose another place.")
    if target.exists() and not _may_be_replaced(target):
        raise Refused(f"{target} exists, and is no Tagsite backup. Choose another name.")


def _incomplete_path(target: Path) -> Path:
    """Return where a new backup stays if it lacks files that the previous one has."""
    path = target.with_name(f"{target.stem}.incomplete{target.suffix}")
    _check_target(path)
    return path


def _may_be_replaced(target: Path) -> bool:
    if not target.is_file():
        return False
    try:
        with zipfile.ZipFile(target) as old:
            return archive.MANIFEST in old.NameToInfo
    except zipfile.BadZipFile:
        return not target.stat().st_size  # as `mktemp` leaves one


def _read_previous(target: Path) -> _PreviousBackup:
    if not (target.exists() and target.stat().st_size):
        return _PreviousBackup()
    try:
        with archive.opened(target) as (packed, manifest):
            last_ids = {label: infos.last_id or 0 for label, infos in manifest.tables.items()}
            return _PreviousBackup(last_ids, _checksums(packed))
    except REFUSALS as error:
        raise Refused(
            f"{target} is not replaced, as this version cannot read it. Choose another name."
        ) from error


def _require_same_site(previous: _PreviousBackup, target: Path) -> None:
    """Refuse to replace another site's backup. A disconnected home silently gives a new, empty site."""
    for label in _TABLES_TO_COMPARE:
        if previous.last_ids.get(label, 0) > (tables.last_id(apps.get_model(label)) or 0):
            raise Refused(
                f"{target} holds more than this site ever had, so it is not replaced. Is the home "
                f"({settings.HOME}) the right one, and its drive connected? If so, choose another name."
            )


def _checksums(packed: zipfile.ZipFile) -> dict[str, int]:
    members = archive.file_members(packed)
    return {member.filename.removeprefix(archive.FILES): member.CRC for member in members}


def _still_needed(names: set[str]) -> list[str]:
    """Leave out the files that were deleted during the backup, and models that are no longer in use."""
    if not names:
        return []
    pairs = {(model.collection, model.method) for model in FittedModel.objects.select_related("collection")}
    in_use = [model.pk for pair in pairs if (model := fitted_models.in_use(*pair))]
    retired = FittedModel.objects.exclude(pk__in=in_use).values_list("arrays", flat=True)
    return sorted(names.intersection(tables.stored_files(apps)).difference(retired))


@contextmanager
def _snapshot() -> Iterator[None]:
    """Let every read see the same moment, while no writer waits. `atomic` would take SQLite's write lock."""
    with connection.cursor() as cursor:
        is_sqlite = connection.vendor == "sqlite"
        cursor.execute("BEGIN DEFERRED" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _write_tables(packed: zipfile.ZipFile, progress: Progress) -> dict[str, archive.TableInfo]:
    infos, every = {}, tables.backed_up(apps)
    for done, table in enumerate(every):
        progress("Writing the database", done, len(every))
        member = packed.open(archive.table_member(tables.label(table)), "w", force_zip64=True)
        with io.BufferedWriter(cast(Any, member), 1 << 18) as output:
            infos[tables.label(table)] = tables.write(table, output)
    return infos


@drives.without_timeouts()
def _write_files(packed: zipfile.ZipFile, names: list[str], progress: Progress) -> set[str]:
    """Add the stored files. Return those that are missing, and the uploads that are damaged."""
    faulty = set()
    for done, name in enumerate(names):
        progress("Writing the files", done, len(names))
        try:
            file = default_storage.open(name)
        except FileNotFoundError:
            faulty.add(name)
            continue
        digest = hashlib.sha256() if storage.is_upload(name) else None
        with file, packed.open(archive.FILES + name, "w", force_zip64=True) as member:
            while chunk := file.read(1 << 20):
                member.write(chunk)
                if digest:
                    digest.update(chunk)
        if digest and digest.hexdigest() != Path(name).stem:
            faulty.add(name)
    return faulty
