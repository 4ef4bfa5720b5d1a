"""Reading what the index needs from a file on the server. It leaves the database alone."""

import errno
import os
import stat
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from annotation.formats.containers.kinds import identify
from annotation.formats.errors import FormatError, refusing
from annotation.formats.folders import Found
from annotation.formats.images import MAX_FILE_BYTES
from annotation.formats.metadata import Metadata, combine, read_metadata, read_sidecar, sidecar_for
from annotation.services.intake import likeness
from annotation.services.intake.originals import digest_of

MAX_PATH_BYTES = 2500  # PostgreSQL indexes little more.
MAX_SIDECAR_BYTES = 32 * 2**20


@dataclass
class Reading:
    found: Found
    digest: str
    own: Metadata
    sidecar: Metadata | None
    refusal: str = ""  # why it is plainly no image

    @property
    def metadata(self) -> Metadata:
        return combine(self.own, self.sidecar)

    @property
    def taken_at(self) -> datetime | None:
        """The file's own, since a sidecar may shift the time of one file of a pair."""
        return likeness.capture_time(self.own)

    @property
    def modified_at(self) -> datetime:
        return datetime.fromtimestamp(min(max(self.found.mtime_ns / 1e9, 0), 2**33), UTC)


def stamp(found: Found) -> str:
    """Changes when the file or its sidecar does."""
    if found.sidecar is None:
        return f"{found.size} {found.mtime_ns} "
    return f"{found.size} {found.mtime_ns} {found.sidecar_size} {found.sidecar_mtime_ns}"


def is_storable(path: str) -> bool:
    """False for a name that is not valid UTF-8."""
    return path == path.encode(errors="replace").decode()


def look_at(path: str) -> Found:
    """What a walk would find there."""
    status = os.stat(path)  # noqa: PTH116
    if not stat.S_ISREG(status.st_mode):  # Opening a pipe would wait for ever.
        raise FileNotFoundError(errno.ENOENT, "This is not an ordinary file", path)
    if sidecar := sidecar_for(Path(path)):
        other = sidecar.stat()
        return Found(path, status.st_size, status.st_mtime_ns, str(sidecar), other.st_size, other.st_mtime_ns)
    return Found(path, status.st_size, status.st_mtime_ns)


def read(found: Found, known_digest: str = "") -> Reading:
    """Raises `OSError` or `FormatError` if it cannot be read at all."""
    if found.size > MAX_FILE_BYTES:
        raise FormatError(f"The file is larger than {MAX_FILE_BYTES >> 30} GB.")
    if len(found.path.encode()) > MAX_PATH_BYTES:
        raise FormatError(f"The path is longer than {MAX_PATH_BYTES:,} bytes.")
    try:
        sidecar = None if found.sidecar is None else read_sidecar(sidecar_bytes(found.sidecar))
    except (OSError, FormatError) as error:
        sidecar = Metadata(problems=(f"The sidecar was not read. {reason(error)}",))
        found = found._replace(sidecar_mtime_ns=None)  # So the next scan tries again: chmod changes no time.
    with open(found.path, "rb") as file:  # noqa: PTH123
        digest = known_digest or digest_of(file)
        try:
            with refusing("The image is damaged"):
                identify(file)
        except FormatError as error:
            return Reading(found, digest, Metadata(), sidecar, refusal=str(error))
        return Reading(found, digest, read_metadata(file), sidecar)


def sidecar_bytes(path: str | Path) -> bytes:
    with Path(path).open("rb") as file:
        if os.fstat(file.fileno()).st_size > MAX_SIDECAR_BYTES:
            raise FormatError(f"The sidecar is larger than {MAX_SIDECAR_BYTES >> 20} MB.")
        return file.read()


def reason(error: Exception) -> str:
    """One sentence, with no path in it."""
    return f"{error.strerror}." if isinstance(error, OSError) and error.strerror else str(error)
