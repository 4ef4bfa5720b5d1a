import pytest

from annotation.models import Role, Tagging
from tests.api.client import Api
from tests.factories import give, make_actor, make_photo, tags_of


@pytest.fixture
def photo(owner):
    return make_photo(owner)


@pytest.fixture
def two_parises(owner):
    return give(owner, [make_photo(owner)], "Places|Paris", "People|Paris")


def test_a_tag_is_given_by_name_path_or_id(api, photo, two_parises):
    tags = ["2024", "Animals > dog", ["AC|DC"], {"id": two_parises[1].pk}, {"path": ["Places", "Paris"]}]
    answer = api("POST", f"photos/{photo.pk}/tags/", {"tags": tags})
    paths = [["2024"], ["Animals", "dog"], ["AC|DC"], ["People", "Paris"], ["Places", "Paris"]]
    assert [tag["path"] for tag in answer["tags"]] == paths


def test_a_bare_number_is_taken_neither_for_an_id_nor_for_a_name(api, photo, two_parises):
    refusal = api("POST", f"photos/{photo.pk}/tags/", {"tags": [two_parises[0].pk]}, status=400)
    assert '{"id": 12}' in refusal["fields"]["tags"]


def test_a_name_that_fits_several_tags_is_refused_with_candidates_that_can_be_sent_back(
    api, photo, two_parises
):
    refusal = api("POST", f"photos/{photo.pk}/tags/", {"tags": ["beach", "paris"]}, status=400)
    assert api.get("photos/", 400, tag="Paris")["candidates"] == refusal["candidates"]
    assert tags_of(photo) == []
    api("POST", f"photos/{photo.pk}/tags/", {"tags": refusal["candidates"][1:]})
    assert tags_of(photo) == ["People|Paris"]


def test_a_rejection_takes_the_tag_off_and_is_listed(api, owner, photo):
    give(owner, [photo], "beach", "snow")
    assert len(api("POST", f"photos/{photo.pk}/rejections/", {"tags": ["Snow"]})["tags"]) == 1
    [rejection] = api.walk("rejections/", photo=photo.pk)
    assert (rejection["tag"]["name"], rejection["user"]) == ("snow", "owner")


def test_taggings_say_who_gave_a_tag_and_how(api, owner, photo):
    [tag] = api("POST", f"photos/{photo.pk}/tags/", {"tags": ["beach"]})["tags"]
    colleague = Api(make_actor("colleague", owner.collection, Role.TAGGER).user)
    assert colleague("POST", f"photos/{photo.pk}/tags/", {"tags": [tag]})["tags"][0]["givers"] == [
        "owner",
        "colleague",
    ]
    assert [(row["user"], row["how"]) for row in api.walk("taggings/")] == [
        ("owner", "typed"),
        ("colleague", "accepted"),
    ]
    assert len(api.walk("taggings/", user="colleague")) == len(api.walk("taggings/", how="typed")) == 1


def test_a_search_is_tagged_in_bulk_and_one_undo_takes_it_back(api, owner, photo):
    first, second = make_photo(owner, tags=["dog"]), make_photo(owner, tags=["dog"])
    change = api(
        "POST", "bulk/tags/", {"search": {"q": "dog"}, "exclude": [second.pk], "tags": ["pet", "fur"]}
    )
    assert [tags_of(one) for one in (photo, first, second)] == [[], ["dog", "fur", "pet"], ["dog"]]
    assert not Tagging.objects.get(tag__name="pet").whole_photo
    assert api.walk("history/")[0]["summary"] == change["summary"]
    assert api("POST", f"history/{change['action']}/undo/")["undone_by"] == "owner"
    assert tags_of(first) == ["dog"]


@pytest.mark.parametrize(
    "selection", [{}, {"search": {"tags": ["dog"]}}, {"search": {"q": ""}}, {"search": None}]
)
def test_a_mistaken_selection_never_means_every_photo(api, photo, selection):
    api("POST", "bulk/trash/", selection, status=400)
    assert api.ids("photos/") == [photo.pk]


def test_one_unknown_photo_refuses_the_whole_bulk_call(api, photo):
    api("POST", "bulk/tags/", {"photos": [photo.pk, photo.pk + 1], "tags": ["dog"]}, status=404)
    assert tags_of(photo) == []


@pytest.mark.parametrize(("call", "rejections"), [("rejections", 2), ("removals", 1)])
def test_a_removal_says_nothing_of_photos_that_never_had_the_tag(api, owner, photo, call, rejections):
    tagged = make_photo(owner, tags=["dog"])
    api("POST", f"bulk/{call}/", {"photos": [photo.pk, tagged.pk], "tags": ["dog"]})
    assert (tags_of(tagged), len(api.walk("rejections/"))) == ([], rejections)


def test_photos_are_completed_trashed_and_summed_up_in_bulk(api, owner, photo):
    dogs = [make_photo(owner, tags=["dog"]).pk for _ in range(2)]
    summary = api("POST", "bulk/summary/", {"search": {}})
    assert (summary["count"], [(tag["name"], tag["photo_count"]) for tag in summary["tags"]]) == (
        3,
        [("dog", 2)],
    )
    api("POST", "bulk/complete/", {"photos": dogs})
    api("POST", "bulk/trash/", {"search": {"show": "incomplete"}})
    assert api.ids("photos/") == dogs


def test_a_review_by_tag_offers_the_likeliest_and_records_the_verdicts(api, owner):
    [dog] = give(owner, [make_photo(owner, "dog") for _ in range(4)], "dog")
    give(owner, [make_photo(owner, "car") for _ in range(4)], "car")
    car, puppy = make_photo(owner, "car"), make_photo(owner, "dog")
    review = f"tags/{dog.pk}/review/"
    assert api.get(review, top=1)["photos"][0]["id"] == puppy.pk
    api("POST", review, {"right": [car.pk], "wrong": [car.pk]}, status=400)
    api("POST", review, {"right": [puppy.pk], "wrong": [car.pk]})
    assert tags_of(puppy) == ["dog"]
    assert not {puppy.pk, car.pk} & {photo["id"] for photo in api.get(review)["photos"]}


def test_automatic_tags_are_shown_as_such_and_withdrawn(api, owner, photo):
    give(owner, [photo], "dog", how=Tagging.How.MACHINE)
    state = api("PUT", "automatic/", {"precision": 0.9})
    assert (state["precision"], state["applied"]) == (0.9, 1)
    assert api.get(f"photos/{photo.pk}/")["tags"][0]["automatic"]
    api("DELETE", "automatic/")
    assert (api.get("automatic/")["precision"], tags_of(photo)) == (None, [])
