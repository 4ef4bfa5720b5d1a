from django.test import Client

from annotation.models import Role
from tests.api.client import Api, upload
from tests.factories import make_actor
from tests.library import jpeg


def test_a_collection_is_named_by_id_or_name_in_the_query_or_the_body(api):
    archive = api("POST", "collections/", {"name": "Archive"}, status=201)["id"]
    photo = api("POST", "photos/", form={"file": upload(jpeg()), "collection": "archive"}, status=201)["id"]
    api("POST", "bulk/tags/", {"collection": archive, "photos": [photo], "tags": ["old"]})
    assert (
        api.ids("photos/", collection=archive, tag="old")
        == api.ids("photos/", collection="Archive")
        == [photo]
    )
    assert api.ids("photos/") == []


def test_a_doubtful_collection_is_never_taken_for_the_default(api, owner):
    namesake = make_actor("other").collection
    namesake.name = owner.collection.name
    namesake.save()
    namesake.members.create(user=owner.user, role=Role.VIEWER)
    assert "Give an id" in api.get("photos/", 400, collection=namesake.name)["detail"]
    api.get("photos/", 400, collection="")
    assert "Did you mean “collection”" in api.get("photos/", 400, colection=namesake.pk)["detail"]
    assert [row["role"] for row in api.walk("collections/", page_size=1)] == ["owner", "viewer"]


def test_a_change_of_settings_leaves_the_others(api, owner):
    path = f"collections/{owner.collection.pk}/"
    before = api.get(path)
    api("PATCH", path, {"method": "ncp", "top_count": 3})
    assert api.get(path) == before | {"method": "ncp", "top_count": 3}


def test_an_invitations_link_lets_one_person_join(api):
    invitation = api("POST", "invitations/", {"role": "tagger"}, status=201)
    assert api.ids("invitations/") == [invitation["id"]]
    browser = Client()
    browser.force_login(make_actor("guest").user)
    browser.post(invitation["link"])
    assert [(row["username"], row["role"]) for row in api.walk("members/")][1] == ("guest", "tagger")
    assert api.ids("invitations/") == []


def test_a_member_may_leave_but_not_the_last_owner(api, owner):
    guest = Api(make_actor("guest", owner.collection, Role.VIEWER).user)
    own_id, guest_id = api.ids("members/")
    assert "needs an owner" in api("PATCH", f"members/{own_id}/", {"role": "viewer"}, status=400)["detail"]
    assert api("PATCH", f"members/{guest_id}/", {"role": "tagger"})["role"] == "tagger"
    guest("DELETE", f"members/{guest_id}/", status=204)
    assert "no collection" in guest.get("photos/", 404)["detail"]
