"""Time and memory of `tagsite backup`, `restore` and `verify` on a made-up collection.

usage: python -m benchmarks.backup_speed [PHOTOS]

With BENCHMARK_DATABASE_URL, it restores into another database on that PostgreSQL server, and also times
`pg_dump` and `pg_restore`, which leave out the stored files. The server's CPU time counts if it runs on this
machine under Linux, so give it no other work. If BENCHMARK_HOME has photos already, those are used.
"""

import os
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np
import psutil
from django.db import connection

from benchmarks.home import HOME  # isort: skip
from annotation.image_model.store import DIMENSIONS, REGIONS
from annotation.models import Photo
from annotation.services.core import sql
from annotation.services.site.backup import database
from benchmarks import command_cost, filling

TAGS, TAGS_A_PHOTO = 300, 5
THUMBNAIL = b"\xff\xd8" + bytes(20_000) + b"\xff\xd9"


def fill(count: int) -> None:
    random, actor = np.random.default_rng(0), filling.new_collection("Made up")
    names = [f"previews/1/{number % 256}/{number}-thumbnail.jpg" for number in range(count)]
    for name in names:
        (file := Path(HOME, "files", name)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(THUMBNAIL)
    views = random.standard_normal((count, 1 + REGIONS, DIMENSIONS), np.float32)
    photo_ids = filling.add_photos(actor, views, ({"thumbnail": name} for name in names))
    words = filling.add_words(actor, (f"word {n}" for n in range(TAGS)), np.ones((TAGS, DIMENSIONS)))
    tag_ids = list(words.values())
    given = [random.choice(tag_ids, TAGS_A_PHOTO, replace=False).tolist() for _ in photo_ids]
    filling.add_taggings(actor, photo_ids, given)


def server_cpu_seconds() -> float:
    """What the connections that have ended took, if PostgreSQL runs on this machine."""
    if connection.vendor != "postgresql":
        return 0
    time.sleep(1)  # A command's connection ends just after it.
    with suppress(psutil.Error):
        backend = psutil.Process(sql.run("SELECT pg_backend_pid()")[0][0])
        if backend.name() == "postgres":
            used = backend.parent().cpu_times()
            return used.children_user + used.children_system
    return 0


def measure(label: str, *command: object, **environment: str) -> None:
    before = server_cpu_seconds()
    seconds, cpu, megabytes = command_cost.measure(command, env=os.environ | environment)
    cpu += server_cpu_seconds() - before
    print(f"{label:10} {seconds:6.1f} s, {cpu:6.1f} s of CPU, {megabytes:4.0f} MB", flush=True)


@contextmanager
def empty_database() -> Iterator[str]:
    """Yield the address of a new database on the same server, or none for SQLite."""
    if connection.vendor != "postgresql":
        yield ""
        return
    name = f"tagsite_restored_{uuid.uuid4().hex}"
    sql.run(f"CREATE DATABASE {name}")
    try:
        yield urlsplit(os.environ["DATABASE_URL"])._replace(path=f"/{name}").geturl()
    finally:
        sql.run(f"DROP DATABASE {name} WITH (FORCE)")


def main(count: int) -> None:
    database.prepare()
    if not Photo.objects.exists():
        fill(count)
    tagsite = sys.executable, "-m", "tagsite"
    with TemporaryDirectory(dir=Path(HOME).parent) as folder:
        file = Path(folder, "backup")
        measure("backup", *tagsite, "backup", file)
        print(f"{Photo.objects.count():,} photos make {file.stat().st_size / 1e6:,.0f} MB", flush=True)
        with empty_database() as url:
            home = str(Path(folder, "home"))
            measure("restore", *tagsite, "restore", file, TAGSITE_HOME=home, DATABASE_URL=url)
        if connection.vendor == "postgresql":
            # Without compression, which is its quickest.
            measure("pg_dump", "pg_dump", "-Fc", "-Z0", "-f", file, os.environ["DATABASE_URL"])
            print(f"Its file has {file.stat().st_size / 1e6:,.0f} MB", flush=True)
            with empty_database() as url:
                measure("pg_restore", "pg_restore", "--single-transaction", "-d", url, file)
    measure("verify", *tagsite, "verify")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)
