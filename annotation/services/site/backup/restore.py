"""Reading a backup into a site that has no data: all of it, or nothing."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from django.apps import apps
from django.apps.registry import Apps
from django.core.exceptions import ValidationError
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import DataError, IntegrityError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Q
from django.utils import timezone

from annotation.formats.errors import refusing
from annotation.models import Collection, Invitation, Synonym, Tag, TagVector
from annotation.models.jobs import Worker
from annotation.services.core.errors import Refused
from annotation.services.index import text_index
from annotation.services.jobs import leases
from annotation.services.jobs.runner import Progress
from annotation.services.site.backup import archive, bulk_loading, database, tables
from annotation.services.site.backup.archive import DAMAGED, Manifest
from tagsite import drives, storage

# What any command puts into a new home by itself.
_ROWS_OF_A_NEW_SITE: dict[tables.Table, Q] = {
    Collection: Q(is_default=True),
    Tag: Q(is_starter=True, listed=False),
    Synonym: Q(is_starter=True),
    TagVector: Q(tag__is_starter=True),
    Invitation: Q(collection=None),
}
_MADE_BY_DJANGO = {"auth.permission", "contenttypes.contenttype"}


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    lost_files: list[str]


def read(path: Path, progress: Progress, *, allow_lost_uploads: bool = False) -> Restored:
    with archive.opened(path) as (packed, manifest), ExitStack() as on_failure:
        with database.exclusively():
            if database.unknown(manifest.migrations):
                raise Refused("The backup was made by a newer version of Tagsite. Upgrade this one.")
            _require_empty()
            archive.check_files(packed, progress)
            _drop_tables()
            # The rows go into the schema that they came from, and are then migrated as any database is.
            with _refusing_damage():
                old_apps = database.migrate_to(manifest.migrations).apps
                _load_tables(packed, manifest, old_apps, progress)
            names = tables.stored_files(old_apps)
            for name in names:
                archive.check_file_name(name)
            lost = _lost_files(packed, names)
            lost_uploads = sum(map(storage.is_upload, lost))
            if lost_uploads and not allow_lost_uploads:
                raise Refused(
                    f"The backup lacks uploaded photos ({lost_uploads:,}), so nothing was restored. "
                    "Use an older backup, or add --allow-missing-uploads to restore the rest."
                )
            storage.default().make_folders(names)
            _load_files(packed, on_failure, progress)
            database.upgrade()
            text_index.install()
            database.update_statistics()
        on_failure.pop_all()
    return Restored(manifest, lost)


def _require_empty() -> None:
    if not database.applied():
        return
    database.upgrade()
    for table in tables.backed_up(apps):
        rows = table._base_manager.exclude(_ROWS_OF_A_NEW_SITE.get(table, Q()))
        if tables.label(table) not in _MADE_BY_DJANGO and rows.exists():
            raise Refused(
                "This site already has data, which a restore never overwrites. "
                "Point TAGSITE_HOME at a new folder, or DATABASE_URL at a new database."
            )
    now = timezone.now()  # A later time is from before the clock was set back.
    recently = (now - leases.HEARTBEAT_TIMEOUT, now + leases.HEARTBEAT_TIMEOUT)
    workers = Worker.objects.filter(seen_at__range=recently)
    if leases.home_is_in_use() or (connection.vendor != "sqlite" and workers.exists()):
        raise Refused("The site or its workers are running. Stop them, and restore then.")


def _drop_tables() -> None:
    own = {table._meta.db_table for table in apps.get_models(include_auto_created=True)}
    own.add(MigrationRecorder.Migration._meta.db_table)
    with connection.cursor() as cursor:
        for name in own & set(connection.introspection.table_names()):
            cascade = "" if connection.vendor == "sqlite" else "CASCADE"
            cursor.execute(f"DROP TABLE {connection.ops.quote_name(name)} {cascade}")


def _load_tables(packed: zipfile.ZipFile, manifest: Manifest, old_apps: Apps, progress: Progress) -> None:
    every = {tables.label(table): table for table in tables.backed_up(old_apps)}
    if not every or every.keys() != manifest.tables.keys():
        raise ValueError("its tables are not those of the version that made it")
    done, total = 0, sum(info.rows for info in manifest.tables.values())
    with bulk_loading.indexing_afterwards(old_apps.get_models(include_auto_created=True)):
        for label, table in every.items():
            progress("Restoring the database", done, total)
            info = manifest.tables[label]
            with refusing(DAMAGED):
                member = packed.open(archive.table_member(label, manifest.format))
            with io.BufferedReader(cast(Any, member)) as rows, bulk_loading.without_compression(table):
                if tables.load(table, info, rows) != info.rows:
                    raise ValueError(f"{label} does not have the {info.rows} rows that it should")
            done += info.rows
        progress("Indexing the database", 0, 0)
    for label, table in every.items():
        tables.continue_ids(table, manifest.tables[label].last_id)


def _lost_files(packed: zipfile.ZipFile, names: set[str]) -> list[str]:
    """Return those of the files that neither the backup nor storage has."""
    lacking = {name for name in names if archive.FILES + name not in packed.NameToInfo}
    return sorted(lacking.difference(storage.names_under())) if lacking else []


@drives.without_timeouts()
def _load_files(packed: zipfile.ZipFile, on_failure: ExitStack, progress: Progress) -> None:
    """Copy the files into storage. One that is there already stays, since a name follows from the content."""
    members, there = archive.file_members(packed), set(storage.names_under())
    written: list[str] = []

    @on_failure.callback
    def delete_written() -> None:
        for name in written:
            default_storage.delete(name)

    for done, member in enumerate(members):
        progress("Restoring the files", done, len(members))
        if (name := member.filename.removeprefix(archive.FILES)) not in there:
            with packed.open(member) as content:
                written.append(default_storage.save(name, File(content)))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    parsing = (ValueError, TypeError, LookupError, OverflowError, RecursionError, ValidationError)
    try:
        yield
    except (*parsing, zipfile.BadZipFile, EOFError, DataError, IntegrityError) as error:
        raise Refused(f"{DAMAGED}: {' '.join(str(error).split())[:200].rstrip('.')}.") from error
