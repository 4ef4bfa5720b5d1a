"""Tagsite as users run it: real commands and a real `serve`, on the database and broker under test."""

import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing, suppress
from urllib.parse import urlsplit

import psutil
import psycopg2
import requests

PASSWORD = "a long test password"
PATIENCE = 90  # seconds; only a failure waits this long


def wait_until(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.1)
    return result


def kill(processes):
    """`kill -9` of all at one moment: none gets to notice that another has gone."""
    for how in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                how(process)


def family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


class Site:
    _first_made = None

    def __init__(self, folder, command=(sys.executable, "-m", "tagsite"), **environment):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.command = folder, command
        self.home, self.log = folder / "home", folder / "serve.log"
        # The shell's own site, with its bucket and its key, is none of a test's business.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("DJANGO_", "TAGSITE_", "AWS_")) or name.startswith("TAGSITE_MODEL")
        }
        self.environment = inherited | {"TAGSITE_HOME": str(self.home)} | environment
        self.process = None
        self._server, self._database = self.environment["DATABASE_URL"], None

    def __enter__(self):
        """On PostgreSQL, it gets a database of its own."""
        if self._server:
            self._database = f"tagsite_test_{uuid.uuid4().hex}"
            on_server(self._server, f"CREATE DATABASE {self._database}")
            url = urlsplit(self._server)._replace(path=f"/{self._database}")
            self.environment["DATABASE_URL"] = url.geturl()
        return self

    def __exit__(self, *_):
        self.close()
        if self._database:
            on_server(self._server, f"DROP DATABASE {self._database} WITH (FORCE)")

    def close(self):
        if self.process and self.process.poll() is None:
            self.kill()
        if self.log.exists():
            print(self.log.read_text("utf-8"))

    def run(self, *arguments, fails=False, **environment):
        command = [*self.command, *map(str, arguments)]
        result = subprocess.run(
            command,
            env=self.environment | environment,
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )
        assert bool(result.returncode) == fails, result.stderr
        return result

    def make_administrator(self):
        """Returns their API token. An empty home on SQLite gets a copy of the first that was made."""
        database = self.home / "tagsite.sqlite3"
        is_empty = not (self.environment["DATABASE_URL"] or database.exists())
        if is_empty and Site._first_made:
            content, self.token = Site._first_made
            self.home.mkdir(exist_ok=True)
            database.write_bytes(content)
            return self.token
        self.run("createsuperuser", "--noinput", "--username", "admin", DJANGO_SUPERUSER_PASSWORD=PASSWORD)
        self.token = self.run("token", "admin").stdout.strip()
        if is_empty:
            self.sql("PRAGMA wal_checkpoint(TRUNCATE)")
            Site._first_made = database.read_bytes(), self.token
        return self.token

    def spawn(self, *arguments, **options):
        with self.log.open("a") as log:
            command = [*self.command, *map(str, arguments)]
            self.process = subprocess.Popen(
                command, env=self.environment, cwd=self.folder, stdout=log, stderr=log, **options
            )

    def start(self, *arguments, port=0, **options):
        """Returns the link that `serve` printed."""
        earlier = len(self.log.read_text("utf-8")) if self.log.exists() else 0
        self.spawn("serve", f"--port={port}", *arguments, **options)

        def link():
            assert self.process.poll() is None, self.log.read_text("utf-8")
            return re.search(
                r"^ +((http://[^/\s]+)\S*)$", self.log.read_text("utf-8")[earlier:], re.MULTILINE
            )

        found = wait_until(link, "serve printed its link")
        self.url = found[2]
        return found[1]

    def kill(self):
        process, self.process = self.process, None
        kill(family(process))
        process.wait()

    def sql(self, statement):
        """Returns the rows."""
        if self.environment["DATABASE_URL"]:
            return on_server(self.environment["DATABASE_URL"], statement)
        with self.sqlite() as database:
            return database.execute(statement).fetchall()

    def sqlite(self):
        return closing(sqlite3.connect(self.home / "tagsite.sqlite3", PATIENCE, isolation_level=None))

    def stop(self, how=signal.SIGTERM):
        process, self.process = self.process, None
        process.send_signal(how)
        return process.wait(PATIENCE)

    def api(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        return requests.request(
            method, f"{self.url}/api/v1/{path}", headers=headers, timeout=PATIENCE, **options
        )


def signed_in(site):
    browser = requests.Session()
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.get(f"{site.url}/login/").text)[1]
    browser.post(
        f"{site.url}/login/", {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": token}
    )
    return browser


def on_server(url, statement):
    with closing(psycopg2.connect(url)) as connection, connection.cursor() as cursor:
        connection.autocommit = True
        cursor.execute(statement)
        return cursor.fetchall() if cursor.description else []
