"""A small site that a released version made, and what that version answered about it.

To record a release, with its source in the folder SOURCE and PICTURES a new folder with a neutral path:

    export DJANGO_SETTINGS_MODULE=tests.settings
    python -m tests.operations.releases SOURCE PICTURES tests/operations/release-VERSION.zip

The zip has `answers.json`, `backup.zip`, and `home/` without the stored files, which the backup has too.
The pictures are generated, and are not kept.
"""

import json
import sys
import tempfile
import zipfile
from pathlib import Path

import django

from tests.running_site import Site, wait_until

UPLOAD = 50  # the number of its picture


def answers(site):
    """What people gave, in the API's words."""

    def rows(call, *fields):
        results = site.api("GET", call, params={"page_size": 500}).json()["results"]
        return sorted(([pick(row, field) for field in fields] for row in results), key=json.dumps)

    def pick(row, field):
        return row[field]["path"] if field == "tag" else row[field]

    return {
        "photos": rows("photos/", "id", "name", "sha256", "status", "complete"),
        "trash": rows("photos/?show=trash", "id"),
        "taggings": rows("taggings/", "photo", "tag", "how", "user"),
        "rejections": rows("rejections/", "photo", "tag", "user"),
        "history": [[pk, bool(undone_at)] for pk, undone_at in rows("history/", "id", "undone_at")],
    }


def answers_while_undoing(site):
    """The answers now, and after each undo of the whole history, newest first."""
    steps = [answers(site)]
    for action, is_undone in sorted(steps[0]["history"], reverse=True):
        if not is_undone:
            _call(site, "POST", f"history/{action}/undo/")
            steps.append(answers(site))
            steps[-1]["history"] = [row for row in steps[-1]["history"] if row[0] <= action]
    return steps


def _call(site, method, path, **body):
    answer = site.api(method, path, json=body or None)
    assert answer.ok, f"{method} {path}: {answer.text}"
    return answer.json() if answer.content else None


def _use(site):
    def tag(name):
        return _call(site, "GET", f"tags/named/?name={name}")["id"]

    _call(site, "POST", "bulk/tags/", photos=[1, 2, 3, 4], tags=["Places|Zürich", "Flowers"])
    _call(site, "POST", "bulk/tags/", photos=[4, 5, 13], tags=["Flower", "犬", "scrap"])
    _call(site, "POST", "photos/6/rejections/", tags=["Flower", "snow"])
    _call(site, "POST", "bulk/complete/", photos=[1, 2])
    _call(site, "POST", "photos/7/tags/", tags=["a later word"])
    _call(site, "POST", "bulk/complete/", photos=[2, 3, 13])
    _call(site, "POST", "photos/8/tags/", tags=["a mistake"])
    _call(site, "POST", f"history/{max(answers(site)['history'])[0]}/undo/")
    _call(site, "PATCH", f"tags/{tag('Zürich')}/", name="Zurich")
    _call(site, "POST", f"tags/{tag('Flowers')}/merge/", into={"id": tag("Flower")})
    _call(site, "DELETE", f"tags/{tag('scrap')}/")
    _call(site, "DELETE", "photos/9/")
    _call(site, "POST", "photos/10/tags/", tags=["the newest tagging"])
    _call(site, "POST", "bulk/removals/", photos=[10], tags=["the newest tagging"])


def _record(source, pictures, target, folder):
    from tests.operations import scenes

    with Site(folder, PYTHONPATH=str(source), DATABASE_URL="", CELERY_BROKER_URL="") as site:
        site.make_administrator()
        site.run("add", scenes.photos(pictures, range(12)))
        site.start()
        scenes.upload(site, UPLOAD)
        wait_until(lambda: len(site.sql("SELECT 1 FROM annotation_features")) == 13, "it is analysed")
        _use(site)
        scenes.settle(site)
        site.stop()
        newest = "SELECT max(id) FROM annotation_fittedmodel"  # Each is 2 MB.
        site.sql(f"DELETE FROM annotation_fittedmodel WHERE id < ({newest})")
        site.run("backup", folder / "kept" / "backup.zip")
        site.sql("DELETE FROM annotation_worker")  # They name the machine.
        (folder / "kept" / "home").mkdir()
        site.sql(f"VACUUM INTO '{folder / 'kept' / 'home' / 'tagsite.sqlite3'}'")
        site.start("--no-workers")
        (folder / "kept" / "answers.json").write_text(json.dumps(answers_while_undoing(site)))
    with zipfile.ZipFile(target, "w", zipfile.ZIP_LZMA) as packed:
        for file in sorted((folder / "kept").rglob("*")):
            packed.write(file, file.relative_to(folder / "kept"))


if __name__ == "__main__":
    django.setup()
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "kept").mkdir()
        _record(*(Path(argument).absolute() for argument in sys.argv[1:]), Path(scratch))
