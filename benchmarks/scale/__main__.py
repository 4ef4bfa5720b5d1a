"""Times the site's pages, REST calls, commands and tasks on synthetic libraries, and checks the targets.

    python -m benchmarks.scale DATA_FOLDER --postgresql postgres://USER@HOST/postgres --against CHECKOUT

It needs Linux. Each library is built, fitted and rescored once, and kept: its home in the work folder, and
its database on the server as scale_*. Delete the home to have it built again. Figures go to a JSON Lines
file as they arrive, and the tables show the latest of each.
"""

import argparse
from pathlib import Path

from benchmarks.scale import groups, targets
from benchmarks.scale.figures import Record
from benchmarks.scale.libraries import MANY, STOCK, THIS, Library, Version
from benchmarks.scale.trial import Trial


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("data", type=Path, nargs="?", help="without it, only the saved tables are printed")
    add("--photos", type=int, nargs="*", default=[1000, 10_000, 100_000])
    add("--stock", type=int, nargs="+", default=[], metavar="PHOTOS", help="also with 40 keywords a photo")
    add("--postgresql", default="", metavar="URL", help="a server and its superuser; default: SQLite")
    add("--against", type=Version.at, metavar="CHECKOUT", help="an earlier version, with its .venv")
    add("--only-against", action="store_true", help="leave this version out")
    names = [*groups.ALL, "targets", "calls"]
    add("--groups", nargs="*", choices=names, default=["targets"], help="default: targets; none: only build")
    add("--runs", type=int, default=3, help="default: 3")
    add("--work", type=Path, default=Path("scale-benchmark"), help="default: scale-benchmark")
    chosen = parser.parse_args()
    chosen.groups = {name for given in chosen.groups for name in groups.SETS.get(given, [given])}
    return chosen


def libraries(chosen: argparse.Namespace) -> list[Library]:
    """In the order of a run, in which the versions take turns."""
    kinds = [(photos, "") for photos in sorted(chosen.photos)] + [(photos, STOCK) for photos in chosen.stock]
    kinds += [(1000, MANY)] * ("collections" in chosen.groups)
    versions = [THIS] * (not chosen.only_against) + [chosen.against] * bool(chosen.against)
    return [
        Library(chosen.work.resolve(), chosen.postgresql, version, photos, kind)
        for photos, kind in kinds
        for version in versions
        if version is THIS or (kind != STOCK and photos < targets.MILLION)
    ]


def measure(chosen: argparse.Namespace, record: Record) -> list[str]:
    """Returns what failed."""
    data, failures = chosen.data.resolve(), []
    for library in libraries(chosen):
        library.build(data)
        with library.itself() as site:
            groups.prepare(Trial(library, site, data, record, failures))
    for _ in range(chosen.runs):
        for library in libraries(chosen):
            if wanted := groups.fitting(library, chosen.groups):
                with library.copy() as site:
                    groups.run(Trial(library, site, data, record, failures), wanted)
    return failures


def main() -> None:
    chosen = options()
    chosen.work.mkdir(parents=True, exist_ok=True)
    record = Record(chosen.work / "figures.jsonl")
    failures = measure(chosen, record) if chosen.data else []
    print(*record.tables(), sep="\n")
    for database in dict.fromkeys(series.partition(",")[0] for series in record.series()):
        print(*targets.table(record, database), sep="\n")
    if failures:
        raise SystemExit("\n".join(["These failed:", *failures]))


if __name__ == "__main__":
    main()
