"""Processes that share a database, a broker and a bucket, and no folder."""

import json
from contextlib import ExitStack, closing

import pytest

from tests.operations import scenes
from tests.operations.scenes import LOGS
from tests.operations.servers import ObjectStore
from tests.running_site import Site, signed_in, wait_until

pytestmark = pytest.mark.own_servers

PHOTOS = range(12)


class Roughly(float):
    """Sums round differently when rows are read in another order, and a stored text match has 16 bits."""

    def __eq__(self, other):
        return abs(self - other) < 5e-4


def suggestions(site, ids):
    answers = [site.api("GET", f"photos/{pk}/suggestions/?top=8").json()["tags"] for pk in ids]
    return [[(tag["name"], tag["selected"], Roughly(tag["confidence"])) for tag in tags] for tags in answers]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """A running site on SQLite that has learned from uploads, and its suggestions for them."""
    scenes.converted_model()
    with Site(tmp_path_factory.mktemp("alone"), DATABASE_URL="", CELERY_BROKER_URL="") as site:
        site.make_administrator()
        site.start()
        ids = [scenes.upload(site, number) for number in PHOTOS]
        wait_until(lambda: len(site.sql("SELECT 1 FROM annotation_features")) == len(ids), "all are analysed")
        scenes.settle(site)
        site.suggestions = suggestions(site, ids)
        yield site


@pytest.fixture(scope="module")
def bucket():
    with ObjectStore() as store:
        yield store


def test_two_workers_that_share_no_folder_give_the_suggestions_of_one(
    alone, postgres, broker, bucket, tmp_path
):
    shared = {"DATABASE_URL": postgres.url, "CELERY_BROKER_URL": broker.url} | bucket.environment | LOGS
    with ExitStack() as stack:
        web, other_web, *workers = machines = [
            stack.enter_context(closing(Site(tmp_path / name, **shared))) for name in ("a", "b", "c", "d")
        ]
        for worker in workers:  # Both find the database empty, and one migrates it.
            worker.spawn("worker")
        other_web.token = web.make_administrator()
        for site in (web, other_web):
            site.environment["TAGSITE_MODEL_CACHE"] = str(tmp_path / "no-model")
            site.start("--no-workers")
        wait_until(lambda: len(web.sql("SELECT 1 FROM annotation_worker")) == 6, "the workers are there")

        ids = [scenes.upload((web, other_web)[number % 2], number) for number in PHOTOS]
        wait_until(lambda: len(web.sql("SELECT 1 FROM annotation_features")) == len(ids), "all are analysed")
        scenes.settle(web)

        assert all(alone.suggestions)
        assert suggestions(web, ids) == suggestions(other_web, ids) == alone.suggestions
        shares = [scenes.analysed_by(worker) for worker in workers]
        assert all(shares) and sorted(shares[0] + shares[1]) == ids
        assert web.api("POST", "suggest/", files={"file": scenes.photo(50)}).status_code == 200
        assert signed_in(web).get(f"{other_web.url}/account/", allow_redirects=False).status_code == 200
        assert {name.split("/")[1] for name in bucket.names()} >= {"uploads", "previews", "models"}
        assert not any((machine.home / "files").exists() for machine in machines)


def test_a_backup_of_sqlite_restores_on_postgresql_and_back(alone, postgres, bucket, tmp_path):
    alone.api("POST", "photos/1/tags/", json={"tags": ["Places|Zürich", "犬"]}).raise_for_status()
    alone.api("POST", "photos/2/rejections/", json={"tags": ["snow"]}).raise_for_status()
    alone.sql("UPDATE annotation_tag SET pinned_threshold = 0.1 + 0.2 WHERE name = 'dog'")
    scenes.settle(alone)

    def contents(site):
        calls = ["me/", "history/", "taggings/", "rejections/"]
        return {
            "export": [
                json.loads(line) for line in site.run("export", "--format", "jsonl").stdout.splitlines()
            ],
            "users": site.sql("SELECT id, username, password, is_superuser FROM annotation_user"),
            "pins": site.sql("SELECT id, pinned_threshold FROM annotation_tag WHERE pinned_threshold > 0"),
            "original": site.api("GET", "photos/1/original/").content,
            "suggestions": suggestions(site, [3]),
            **{call: site.api("GET", call).json() for call in calls},
        }

    assert "Indexed folders are not in it" in alone.run("backup", tmp_path / "first.zip").stderr
    expected = contents(alone)
    assert expected["pins"] and expected["history/"]["results"] and expected["original"] == scenes.photo(0)

    production = {"DATABASE_URL": postgres.url} | bucket.environment | {"TAGSITE_S3_BUCKET": "photos/moved"}
    for name, backup, environment in (
        ("moved", "first", production),
        ("back", "moved", {"DATABASE_URL": ""}),
    ):
        with Site(tmp_path / name, CELERY_BROKER_URL="", **environment) as site:
            site.run("restore", tmp_path / f"{backup}.zip")
            site.token = alone.token
            site.start("--no-workers")
            assert contents(site) == expected
            if environment is production:
                assert site.run("verify").stdout == ""
                site.run("backup", tmp_path / "moved.zip")
            assert site.api("POST", "photos/4/tags/", json={"tags": ["a new word"]}).status_code == 200
