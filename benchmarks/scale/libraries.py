"""The synthetic libraries, which are built once and kept, and the copies that are measured."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from tests.running_site import Site, on_server

COLLECTIONS = 20
STOCK, MANY = "stock", f"{COLLECTIONS} collections"
# A larger library is measured in place, and keeps what the measurements change.
MOST_PHOTOS_COPIED = 200_000


@dataclass(frozen=True)
class Version:
    checkout: Path
    python: Path
    name: str = ""  # blank for this one

    @classmethod
    def at(cls, checkout: str) -> "Version":
        folder = Path(checkout).resolve()
        number = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["version"]
        return cls(folder, folder / ".venv" / "bin" / "python", number)


THIS = Version(Path(__file__).parents[2], Path(sys.executable))


@dataclass(frozen=True)
class Library:
    work: Path
    server: str  # PostgreSQL's URL; blank for SQLite
    version: Version
    photos: int  # in each collection
    kind: str = ""  # STOCK, MANY or blank

    @property
    def series(self) -> str:
        """What it has in common with the libraries that differ from it only in size."""
        parts = ("postgresql" if self.server else "sqlite", self.kind, self.version.name)
        return ", ".join(filter(None, parts))

    @property
    def name(self) -> str:
        return re.sub(r"\W+", "_", f"{self.photos} {self.series}")

    @property
    def home(self) -> Path:
        return self.work / self.name

    def build(self, data: Path) -> None:
        """Its home is written last, so a build that was interrupted starts again."""
        if self.home.exists():
            return
        print(f"Building {self.name}", file=sys.stderr)
        url = self._new_database(self.name)
        inherited = {name: value for name, value in os.environ.items() if name != "BENCHMARK_HOME"}
        with tempfile.TemporaryDirectory(dir=self.work) as folder:
            if self.version.name == "0.2.0":
                data = _split_at_spaces(data, Path(folder))
            collections, stock = COLLECTIONS if self.kind == MANY else 1, "yes" * (self.kind == STOCK)
            script = Path(__file__).with_name("building.py")
            subprocess.run(
                [self.version.python, script, data, str(self.photos), str(collections), stock, self.home],
                env=inherited | {"PYTHONPATH": str(self.version.checkout), "BENCHMARK_DATABASE_URL": url},
                check=True,
            )
        self.settle()

    def settle(self) -> None:
        """Do at once what PostgreSQL's autovacuum would do later, in the middle of a measurement."""
        if self.server:
            on_server(self._url(self.name), "VACUUM ANALYZE")

    @contextmanager
    def itself(self) -> Iterator[Site]:
        with self._site(TAGSITE_HOME=str(self.home), DATABASE_URL=self._url(self.name)) as site:
            site.home = self.home
            yield site

    @contextmanager
    def copy(self) -> Iterator[Site]:
        if self.photos > MOST_PHOTOS_COPIED:
            with self.itself() as site:
                yield site
        else:
            with self._scratch("copy", template=self.name) as site:
                shutil.copytree(self.home, site.home)
                yield site

    @contextmanager
    def empty(self) -> Iterator[Site]:
        """A site to restore a backup into."""
        with self._scratch("restored") as site:
            yield site

    @contextmanager
    def _scratch(self, purpose: str, template: str = "") -> Iterator[Site]:
        name = f"{self.name}_{purpose}"
        try:
            with self._site(DATABASE_URL=self._new_database(name, template)) as site:
                yield site
        finally:
            self._drop_database(name)

    @contextmanager
    def _site(self, **environment: str) -> Iterator[Site]:
        environment |= {"CELERY_BROKER_URL": "", "TAGSITE_METRICS_TOKEN": "benchmark"}
        environment |= {"PYTHONPATH": str(self.version.checkout), "ORT_DISABLE_TELEMETRY": "1"}
        with tempfile.TemporaryDirectory(dir=self.work) as folder:
            site = Site(Path(folder), (str(self.version.python), "-m", "tagsite"), **environment)
            try:
                yield site
            finally:
                if site.process and site.process.poll() is None:
                    site.kill()
                if site.log.exists():
                    shutil.copy(site.log, self.work / f"{self.name}.log")

    def _url(self, name: str) -> str:
        return self.server and urlsplit(self.server)._replace(path=f"/scale_{name}").geturl()

    def _new_database(self, name: str, template: str = "") -> str:
        self._drop_database(name)
        if self.server:
            source = template and f"TEMPLATE scale_{template} STRATEGY file_copy"
            on_server(self.server, f"CREATE DATABASE scale_{name} {source}")
        return self._url(name)

    def _drop_database(self, name: str) -> None:
        if self.server:
            on_server(self.server, f"DROP DATABASE IF EXISTS scale_{name} WITH (FORCE)")


def _split_at_spaces(data: Path, folder: Path) -> Path:
    """Return a data folder from which version 0.2.0 builds the same library: it splits tag sets at spaces."""
    (folder / "corel5k").symlink_to(data / "corel5k")
    tag_sets = (data / "harrison-tag-sets.txt").read_text()
    (folder / "harrison-tag-sets.txt").write_text(tag_sets.replace("|", " "))
    return folder
