"""Writing one consistent file of the whole site, while it runs."""

import io
import json
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, cast

from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from annotation.models import Photo
from annotation.models.files import PhotoFile
from annotation.services.errors import Refused
from annotation.services.keeping import archive, database, tables
from annotation.services.work.job_runner import Progress
from tagsite.home import private_draft


@dataclass(frozen=True)
class Written:
    photos: int
    uploads: int
    files_in_folders: int  # which are not in the backup
    lost_uploads: list[str]


def write(target: Path, progress: Progress) -> Written:
    """An older backup of that name is replaced, once the new one is whole."""
    _check_target(target)
    with private_draft(target) as draft, zipfile.ZipFile(draft, "w") as packed:
        with _snapshot():
            made_at, migrations = timezone.now().isoformat(), database.applied()
            facts = _write_tables(packed, progress)
            names = sorted(set(tables.stored_files(apps)))
            uploads, in_folders = Photo.objects.exclude(upload="").count(), PhotoFile.objects.count()
        # A stored file is whole before a row refers to it, so these can be read after the snapshot has ended.
        gone = _write_files(packed, names, progress)
        manifest = archive.Manifest(archive.FORMAT, made_at, migrations, facts, len(names) - len(gone))
        packed.writestr(archive.MANIFEST, json.dumps(asdict(manifest), indent=1))
    still_wanted = Photo.objects.exclude(upload="").values_list("upload", flat=True)
    lost = [name for name in still_wanted.iterator() if name in gone] if gone else []
    return Written(facts[tables.label(Photo)].rows, uploads - len(lost), in_folders, lost)


def _check_target(target: Path) -> None:
    if not target.parent.is_dir():
        raise Refused(f"There is no folder {target.parent}.")
    if target.resolve().is_relative_to(settings.MEDIA_ROOT):
        raise Refused(f"{settings.MEDIA_ROOT} is where the site keeps its own files. Choose another place.")
    if target.exists() and not _may_be_replaced(target):
        raise Refused(f"{target} exists, and is no Tagsite backup. Choose another name.")


def _may_be_replaced(target: Path) -> bool:
    if not target.is_file():
        return False
    try:
        with zipfile.ZipFile(target) as old:
            return archive.MANIFEST in old.NameToInfo
    except zipfile.BadZipFile:
        return not target.stat().st_size  # as `mktemp` leaves one


@contextmanager
def _snapshot() -> Iterator[None]:
    """Every read sees the same moment, and no writer waits. `atomic` would take SQLite's write lock."""
    with connection.cursor() as cursor:
        is_sqlite = connection.vendor == "sqlite"
        cursor.execute("BEGIN DEFERRED" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _write_tables(packed: zipfile.ZipFile, progress: Progress) -> dict[str, archive.TableFacts]:
    facts, every = {}, tables.kept(apps)
    for done, table in enumerate(every):
        progress("Writing the database", done, len(every))
        member, rows = packed.open(archive.table_member(tables.label(table)), "w", force_zip64=True), 0
        with io.BufferedWriter(cast(Any, member), 1 << 20) as output:
            for line in tables.lines(table):
                output.write(line)
                rows += 1
        columns = [field.attname for field in tables.columns(table)]
        facts[tables.label(table)] = archive.TableFacts(columns, rows, tables.last_id(table))
    return facts


def _write_files(packed: zipfile.ZipFile, names: list[str], progress: Progress) -> set[str]:
    """Returns those that are not there."""
    gone = set()
    for done, name in enumerate(names):
        progress("Writing the files", done, len(names))
        try:
            file = default_storage.open(name)
        except FileNotFoundError:
            gone.add(name)
            continue
        with file, packed.open(archive.FILES + name, "w", force_zip64=True) as member:
            shutil.copyfileobj(file, member, 1 << 20)
    return gone
