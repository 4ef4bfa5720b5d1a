"""Times the site's pages, REST calls, commands and tasks on synthetic libraries, each beside its baseline.

    python -m benchmarks.scale DATA_FOLDER --postgresql postgres://USER@HOST/postgres

It needs Linux. Each library is built once, kept in the work folder as a backup, and restored into a new
SQLite home and a new database on that server. Figures go to a JSON Lines file as they arrive.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.scale import figures, groups
from benchmarks.scale.trial import Trial
from tests.running_site import Site

DATABASES = ("sqlite", "postgresql")


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, nargs="?", help="without it, only the saved tables are printed")
    parser.add_argument("--photos", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--postgresql", metavar="URL", help="a server on which databases may be made")
    parser.add_argument("--databases", nargs="+", choices=DATABASES, help="default: all that are there")
    parser.add_argument("--groups", nargs="+", choices=groups.ALL, default=groups.ALL, help="default: all")
    parser.add_argument("--skip", nargs="+", choices=groups.ALL, default=[], metavar="GROUP")
    parser.add_argument("--work", type=Path, default=Path("scale-benchmark"), help="default: scale-benchmark")
    chosen = parser.parse_args()
    chosen.databases = chosen.databases or DATABASES[: 2 if chosen.postgresql else 1]
    if "postgresql" in chosen.databases and not chosen.postgresql:
        parser.error("name the server with --postgresql")
    return chosen


def measure(chosen: argparse.Namespace, photos: int, database: str, record: figures.Record) -> list[str]:
    """Returns what failed."""
    data, backup = chosen.data.resolve(), chosen.work.resolve() / f"{photos}.backup"
    if not backup.exists():
        print(f"Building a library of {photos:,} photos", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "benchmarks.synthetic", data, str(photos), backup], check=True)
    servers = {"DATABASE_URL": chosen.postgresql if database == "postgresql" else "", "CELERY_BROKER_URL": ""}
    with (
        tempfile.TemporaryDirectory(dir=backup.parent) as folder,
        Site(Path(folder), TAGSITE_METRICS_TOKEN="benchmark", **servers) as site,
    ):
        trial = Trial(site, data, backup, lambda figure: record.add(database, photos, figure))
        groups.run(trial, set(chosen.groups) - set(chosen.skip))
        site.kill()
        if not trial.failures:
            site.log.unlink()  # or it is printed
    return [f"{database} {photos:,}: {failure}" for failure in trial.failures]


def main() -> None:
    chosen = options()
    chosen.work.mkdir(parents=True, exist_ok=True)
    record = figures.Record(chosen.work / "figures.jsonl")
    failures = []
    for photos in sorted(chosen.photos) if chosen.data else ():
        for database in chosen.databases:
            failures += measure(chosen, photos, database, record)
    print(*record.tables(), sep="\n")
    if failures:
        raise SystemExit("\n".join(["These failed:", *failures]))


if __name__ == "__main__":
    main()
