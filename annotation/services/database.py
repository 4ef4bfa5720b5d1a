"""Bringing the database up to date, which every command does by itself."""

import sqlite3
from contextlib import closing

from django.conf import settings
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from annotation.services import collections
from annotation.services.errors import Unavailable


def prepare() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise Unavailable(f"Cannot open the database: {' '.join(str(error).split())}") from error
    with FileLock(settings.HOME / "database.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if connection.vendor == "sqlite" and executor.loader.applied_migrations:
                _copy_embedded_database()
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        collections.default()
        collections.hand_to_first_administrator()


def _copy_embedded_database() -> None:
    with closing(sqlite3.connect(settings.HOME / "before-upgrade.sqlite3")) as copy:
        connection.connection.backup(copy)
