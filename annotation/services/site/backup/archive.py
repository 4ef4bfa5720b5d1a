"""The backup file: a zip of a manifest, a member for each table, and the stored files.

Nothing in it is compressed. Photos would not shrink, and so no archive unpacks to more than its own size.
"""

import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from annotation.formats.errors import quoted, refusing
from annotation.services.core.errors import Refused
from annotation.services.jobs.runner import Progress

FORMAT = 2
MANIFEST = "tagsite-backup.json"
FILES = "files/"
DAMAGED = "The backup is damaged, and nothing was restored"

_MAX_MANIFEST_BYTES = 10 << 20
# By format. Tagsite 0.1.0 and 0.2.0 wrote the first, JSON Lines with bytes in base64. See `copy_format`.
_TABLE_SUFFIXES = {1: "jsonl", 2: "pgcopy"}


@dataclass(frozen=True)
class TableInfo:
    columns: list[str]
    rows: int
    last_id: int | None
    types: list[str] | None = None  # of the columns; None in format 1


@dataclass(frozen=True)
class Manifest:
    format: int
    made_at: str
    migrations: list[tuple[str, str]]
    tables: dict[str, TableInfo]
    files: int


def table_member(label: str, version: int = FORMAT) -> str:
    return f"tables/{label}.{_TABLE_SUFFIXES[version]}"


def file_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    return [member for member in archive.infolist() if member.filename.startswith(FILES)]


def check_file_name(name: str) -> None:
    parts = name.split("/")
    if {"", ".", ".."} & set(parts) or not name.isprintable() or set(name) & set("\\:"):
        raise Refused(f"{DAMAGED}: the file name {quoted(name)} is not one that Tagsite makes.")


@contextmanager
def opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """Open a backup, and check its manifest and its members' names and sizes."""
    with path.open("rb") as file:
        with refusing(f"{path} is no Tagsite backup, or is cut short"):
            archive = zipfile.ZipFile(file)
            listed = archive.getinfo(MANIFEST)
        members = archive.infolist()
        if (
            any(member.compress_type != zipfile.ZIP_STORED for member in members)
            or sum(member.file_size for member in members) > path.stat().st_size
            or listed.file_size > _MAX_MANIFEST_BYTES
        ):
            raise Refused(f"{DAMAGED}: it is not packed as `tagsite backup` packs it.")
        with refusing(DAMAGED):
            content = json.loads(archive.read(listed))
            manifest = _manifest(content) if content["format"] in _TABLE_SUFFIXES else None
        if manifest is None:
            raise Refused("The backup was made by a newer version of Tagsite. Upgrade this one.")
        if len(files := file_members(archive)) != manifest.files:
            raise Refused(f"{DAMAGED}: it lists {manifest.files} files and holds {len(files)}.")
        for member in files:
            check_file_name(member.filename.removeprefix(FILES))
        yield archive, manifest


def check_files(archive: zipfile.ZipFile, progress: Progress) -> None:
    """Read every file, which checks it against its checksum. A table is checked as it is loaded."""
    members = file_members(archive)
    for done, member in enumerate(members):
        progress("Checking the backup", done, len(members))
        with refusing(DAMAGED), archive.open(member) as content:
            while content.read(1 << 20):
                pass


def _manifest(content: dict) -> Manifest:
    tables = {label: TableInfo(**info) for label, info in content["tables"].items()}
    migrations = [(str(app), str(name)) for app, name in content["migrations"]]
    return Manifest(content["format"], str(content["made_at"]), migrations, tables, int(content["files"]))
