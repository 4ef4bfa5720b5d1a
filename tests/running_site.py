"""Tagsite as users run it: real commands and a real `serve`, on the database and broker under test."""

import os
import re
import signal
import subprocess
import sys
import time
import uuid
from contextlib import closing
from urllib.parse import urlsplit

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


class Site:
    def __init__(self, folder, command=(sys.executable, "-m", "tagsite")):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.command = folder, command
        self.home, self.log = folder / "home", folder / "serve.log"
        self.environment = os.environ | {"TAGSITE_HOME": str(self.home)}
        for name in ("DJANGO_SETTINGS_MODULE", "DJANGO_ALLOW_ASYNC_UNSAFE"):
            self.environment.pop(name, None)
        self.process = None
        self._database = None

    def __enter__(self):
        if server := os.environ["DATABASE_URL"]:
            self._database = f"tagsite_test_{uuid.uuid4().hex}"
            self._on_server(f"CREATE DATABASE {self._database}")
            self.environment["DATABASE_URL"] = urlsplit(server)._replace(path=f"/{self._database}").geturl()
        return self

    def __exit__(self, *_):
        if self.process:
            self.stop()
        if self.log.exists():
            print(self.log.read_text())
        if self._database:
            self._on_server(f"DROP DATABASE {self._database} WITH (FORCE)")

    def run(self, *arguments, fails=False, **environment):
        command = [*self.command, *map(str, arguments)]
        result = subprocess.run(
            command,
            env=self.environment | environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert bool(result.returncode) == fails, result.stderr
        return result

    def make_administrator(self, username="admin"):
        """Returns their API token."""
        self.run("createsuperuser", "--noinput", "--username", username, DJANGO_SUPERUSER_PASSWORD=PASSWORD)
        self.token = self.run("token", username).stdout.strip()
        return self.token

    def start(self, *arguments, port=0):
        """Returns the link that `serve` printed."""
        with self.log.open("w") as log:
            command = [*self.command, "serve", f"--port={port}", *map(str, arguments)]
            self.process = subprocess.Popen(
                command, env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )

        def link():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(r"^ +((http://[^/\s]+)\S*)$", self.log.read_text(), re.MULTILINE)

        found = wait_until(link, "serve printed its link")
        self.url = found[2]
        return found[1]

    def stop(self, how=signal.SIGTERM):
        process, self.process = self.process, None
        process.send_signal(how)
        return process.wait(PATIENCE)

    def api(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        return requests.request(
            method, f"{self.url}/api/v1/{path}", headers=headers, timeout=PATIENCE, **options
        )

    @staticmethod
    def _on_server(statement):
        with closing(psycopg2.connect(os.environ["DATABASE_URL"])) as connection:
            connection.autocommit = True
            connection.cursor().execute(statement)
