"""Telling trouble that passes by itself, and is no photo's or job's fault, from every other error."""

import errno
import logging
import sqlite3
import time

from django.db import InterfaceError, OperationalError

DISK_FULL = "The server's disk is full. Try again once there is room."
DATABASE_AWAY = "The database does not answer. Try again in a moment."
STORAGE_AWAY = "The file storage does not answer. Try again in a moment."

_SQLITE = {
    sqlite3.SQLITE_FULL: DISK_FULL,
    sqlite3.SQLITE_IOERR: DATABASE_AWAY,
    sqlite3.SQLITE_CANTOPEN: DATABASE_AWAY,
    sqlite3.SQLITE_BUSY: DATABASE_AWAY,
}
_POSTGRES_DISK_FULL = "53100"
_POSTGRES_LIMITS = "54"  # a row or a query that is too large, and will be so again

_QUIET_SECONDS = 30
_logged_at: dict[str, float] = {}


def reason(error: BaseException | None) -> str:
    """What to tell people, or "" if the error is no outage."""
    if error is None:
        return ""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return DISK_FULL
    if isinstance(error, OperationalError | InterfaceError):
        return _of_database(error.__cause__)
    if type(error).__module__.partition(".")[0] in ("boto3", "botocore", "s3transfer"):
        return STORAGE_AWAY
    return reason(error.__cause__)


def log(logger: logging.Logger, error: Exception, what_failed: str) -> None:
    """An outage gets a line now and then; anything else gets its traceback."""
    if not (why := reason(error)):
        logger.error(what_failed, exc_info=error)
    elif time.monotonic() - _logged_at.get(why, float("-inf")) > _QUIET_SECONDS:
        _logged_at[why] = time.monotonic()
        logger.warning("%s: %s (%s)", what_failed, why.partition(".")[0], " ".join(str(error).split()))


def _of_database(error: BaseException | None) -> str:
    if isinstance(error, sqlite3.Error):
        return _SQLITE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")
    code = getattr(error, "pgcode", None) or ""
    if code.startswith(_POSTGRES_LIMITS):
        return ""
    return DISK_FULL if code == _POSTGRES_DISK_FULL else DATABASE_AWAY
