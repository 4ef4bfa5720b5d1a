import io
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image

from annotation.models import Photo, Role
from tests.api.calls import calls
from tests.api.client import operations, upload
from tests.api.world import furnish
from tests.factories import give, make_actor, make_photo
from tests.library import jpeg


def names(photo):
    return [tag["name"] for tag in photo["tags"]]


def test_an_upload_is_pending_and_has_its_own_keywords(api):
    photo = api("POST", "photos/", form={"file": upload(jpeg(1, ["Places|Paris"]), "seine.jpg")}, status=201)
    assert (photo["name"], photo["status"], photo["warnings"]) == ("seine.jpg", "pending", [])
    assert api.get(f"photos/{photo['id']}/")["tags"][0]["path"] == ["Places", "Paris"]


def test_the_same_upload_again_gives_the_same_photo(api):
    first = api("POST", "photos/", form={"file": upload(jpeg())}, status=201)
    assert api("POST", "photos/", form={"file": upload(jpeg(), "copy.jpg")})["id"] == first["id"]


def test_an_upload_that_is_no_image_is_refused(api):
    refusal = api("POST", "photos/", form={"file": upload(b"<html>")}, status=400)
    assert "not a JPEG" in refusal["detail"]
    assert not Photo.objects.exists()


def test_a_second_file_in_a_single_upload_is_refused_and_not_dropped(api):
    refusal = api("POST", "photos/", form={"file": [upload(jpeg(1)), upload(jpeg(2))]}, status=400)
    assert "photos/batch/" in refusal["detail"]


def test_bad_files_in_a_batch_do_not_stop_the_others(api):
    contents = [jpeg(1), b"", b"text", jpeg(2)[:30], jpeg(1), jpeg(3)]
    files = [upload(content, f"{n}.jpg") for n, content in enumerate(contents)]
    outcomes = api("POST", "photos/batch/", form={"file": files})["files"]
    assert [bool(file["error"]) for file in outcomes] == [False, True, True, True, False, False]
    assert [file["created"] for file in outcomes] == [True, False, False, False, False, True]
    assert api.ids("photos/") == [outcomes[4]["id"], outcomes[5]["id"]]


@pytest.fixture
def album(owner):
    def photo(subject, day, tags=(), **fields):
        return make_photo(owner, subject, tags, dated_at=datetime(2024, 5, day, 12, tzinfo=UTC), **fields)

    return {
        "dog": photo("dog", 1, ["Animals|dog", "beach"], rating=5, camera="Canon EOS R6"),
        "cat": photo("cat", 3, ["Animals|cat"], rating=2),
        "puppy": photo("dog", 2),
        "broken": photo("x", 4, status="failed"),
        "binned": photo("x", 5, trashed_at=datetime.now(UTC)),
    }


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, "dog cat puppy"),
        ({"order": "newest"}, "cat puppy dog"),
        ({"tag": "ANIMALS"}, "dog cat"),
        ({"tag": ["Animals|dog", "beach"]}, "dog"),
        ({"tag": "unicorn"}, ""),
        ({"q": "animals and not beach"}, "cat"),
        ({"show": "untagged"}, "puppy"),
        ({"show": "failed"}, "broken"),
        ({"show": "trash"}, "binned"),
        ({"since": "2024-05-02", "until": "2024-05-02"}, "puppy"),
        ({"rating": 3}, "dog"),
        ({"camera": "eos"}, "dog"),
    ],
)
def test_photos_are_found_by_each_criterion_across_pages(api, album, query, expected):
    assert api.ids("photos/", page_size=1, **query) == [album[name].pk for name in expected.split()]
    assert api.get("photos/", **query)["count"] == len(expected.split())


def test_a_search_by_look_pages_from_the_closest(api, album):
    found = api.ids("photos/", like=album["puppy"].pk, page_size=2)
    assert found == [album[name].pk for name in ("puppy", "dog", "cat")]


def test_photos_are_found_by_folder_and_by_tag_id(api, ours):
    [folder] = api.ids("folders/")
    assert api.ids("photos/", folder=folder) == [ours.photo]
    assert len(api.ids("photos/", tag_id=ours.tag)) == 2


def test_a_walk_misses_nothing_while_its_photos_stop_matching(api, owner):
    photos, seen = [make_photo(owner) for _ in range(5)], []
    page = {"next": "photos/?show=untagged&page_size=2"}
    while page["next"]:
        page = api.get(page["next"])
        seen += [photo["id"] for photo in page["results"]]
        api("POST", "bulk/tags/", {"photos": seen, "tags": ["done"]})
    assert seen == [photo.pk for photo in photos]


def test_no_list_makes_more_queries_for_more_rows(api, ours, tmp_path):
    lists = {
        name: call for name, call in calls(ours).items() if operations()[name]["operationId"].endswith("list")
    }
    for call in lists.values():
        call.query = {}

    def measure(name):
        lists[name].send(api, name, ours.collection)  # fills the process's caches
        with CaptureQueriesContext(connection) as queries:
            rows = lists[name].send(api, name, ours.collection).json()["results"]
        return len(rows), len(queries)

    before = {name: measure(name) for name in lists}
    furnish(ours.owner, "more", tmp_path)
    make_actor("third").collection.members.create(user=ours.owner.user, role=Role.VIEWER)
    for name, (rows, queries) in before.items():
        more_rows, queries_now = measure(name)
        assert (more_rows > rows, queries_now) == (True, queries), name


def test_a_deleted_photo_is_in_the_trash_with_its_tags_until_it_is_restored(api, owner):
    photo = make_photo(owner, tags=["beach"])
    api("DELETE", f"photos/{photo.pk}/", status=204)
    assert (api.ids("photos/"), api.ids("photos/", show="trash")) == ([], [photo.pk])
    restored = api("PATCH", f"photos/{photo.pk}/", {"trashed": False})
    assert (restored["trashed"], names(restored)) == (False, ["beach"])


def test_a_photo_is_marked_complete_and_back(api, owner):
    photo = make_photo(owner)
    give(owner, [photo], "beach")
    assert api("PATCH", f"photos/{photo.pk}/", {"complete": True})["complete"]
    assert api.ids("photos/", show="incomplete") == []
    assert not api("PATCH", f"photos/{photo.pk}/", {"complete": False})["complete"]


@pytest.mark.parametrize("size", ["thumbnail", "preview"])
def test_pictures_come_without_metadata_whatever_is_accepted(api, ours, size):
    response = api.send("GET", f"photos/{ours.photo}/{size}/", headers={"Accept": "image/*"})
    content = response.getvalue()
    assert Image.open(io.BytesIO(content)).size == (96, 72)
    assert b"beach" in ours.file.read_bytes()
    assert b"beach" not in content


def test_failed_photos_are_tried_again(api, album):
    assert api("POST", "bulk/retry/") == {"count": 1}
    assert api.get(f"photos/{album['broken'].pk}/")["status"] == "pending"
