import random
from datetime import UTC, date, datetime

import pytest

from annotation.models import Folder
from annotation.services.browsing.search import Criteria, Search
from annotation.services.core.errors import Refused
from annotation.services.tags import decisions, tag_editing
from tests.factories import give, make_photo


@pytest.fixture
def find(owner):
    for name, tags in {
        "a": ["beach", "Animals|golden retriever"],
        "b": ["beach", "night"],
        "c": ["Animals|cat", "black and white"],
        "d": [],
    }.items():
        make_photo(owner, tags=tags, name=name)
    return lambda **criteria: "".join(
        sorted(p.name for p in Search(owner, Criteria(**criteria)).after(None, 99))
    )


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("Beach", "ab"),
        ("beach and night", "b"),
        ("beach, night", "b"),
        ("beach not night", "a"),
        ("night OR cat", "bc"),
        ("not beach", "cd"),
        ("golden retriever or cat and night", "a"),
        ("(golden retriever or cat) and not beach", "c"),
        ("animals", "ac"),
        ("Animals|cat", "c"),
        ("black and white", "c"),
        ('"black and white" or night', "bc"),
        ("unheard of", ""),
    ],
)
def test_tags_are_searched_with_and_or_not_and_their_children(find, query, found):
    assert find(q=query) == found


def test_a_synonym_finds_its_tag(owner, find):
    tag_editing.change(owner, owner.collection.tags.get(name="beach").pk, synonyms=["strand"])
    assert find(q="strand") == "ab"


@pytest.mark.parametrize(
    ("query", "cause"),
    [("(a or b", "not closed"), ("a)", "did not open"), ("a and", "at the end"), ("(" * 50 + "a", "nested")],
)
def test_a_broken_search_names_its_fault(find, query, cause):
    with pytest.raises(Refused, match=cause):
        find(q=query)


def test_untagged_and_trashed_photos_have_their_own_views(owner, find):
    decisions.trash(owner, [owner.collection.photos.get(name="a").pk])
    assert (find(), find(show="untagged"), find(show="trash")) == ("bcd", "d", "a")


def test_folder_date_rating_and_camera_narrow_a_search(owner, find):
    top, inner, sibling = (
        Folder.objects.create(collection=owner.collection, path=path, label=path)
        for path in ("/p", "/p/x", "/px")
    )
    evening = datetime(2020, 5, 1, 23, 30, tzinfo=UTC)
    make_photo(owner, name="e", folder=inner, dated_at=evening, rating=4, camera="Canon EOS R")
    make_photo(owner, name="f", folder=sibling, rating=2)
    day = date(2020, 5, 1)
    assert [find(folder=top.pk), find(since=day, until=day), find(rating=3), find(camera="eos")] == ["e"] * 4


def test_paging_visits_each_photo_once_in_both_directions_despite_equal_dates(owner):
    for day in (1, 2, 2, 2, 3):
        make_photo(owner, dated_at=datetime(2020, 1, day, tzinfo=UTC))
    search, walked = Search(owner, Criteria()), []
    while page := search.after(walked[-1] if walked else None, 2):
        walked += page
    assert [photo.pk for photo in walked] == search.ids()
    assert all(search.before(photo, 2) == walked[:place][-2:] for place, photo in enumerate(walked))


def test_more_like_this_ranks_by_look_within_the_other_criteria(owner):
    dogs, cat = [make_photo(owner, "dog") for _ in range(3)], make_photo(owner, "cat")
    assert Search(owner, Criteria(like=dogs[0].pk)).ids()[::3] == [dogs[0].pk, cat.pk]
    give(owner, dogs[:2], "seen")
    assert Search(owner, Criteria(like=dogs[0].pk, show="untagged")).ids() == [dogs[2].pk, cat.pk]


@pytest.mark.parametrize("criteria", [{}, {"show": "recent"}, {"rating": 3}])
def test_pages_that_are_narrowed_by_a_sample_are_those_of_a_plain_sort(owner, monkeypatch, criteria):
    monkeypatch.setattr("annotation.services.browsing.search._SAMPLE_STEP", 3)
    chance = random.Random(0)
    for _ in range(30):
        day = datetime(2020, 1, chance.randint(1, 9), tzinfo=UTC)
        make_photo(owner, dated_at=day, rating=chance.randint(1, 5))
    order = ["-id"] if "show" in criteria else ["-dated_at", "id"]
    photos = list(owner.collection.photos.filter(rating__gte=criteria.get("rating", 1)).order_by(*order))
    search = Search(owner, Criteria(**criteria))
    for place, photo in enumerate(photos):
        assert search.after(photo, 3) == photos[place + 1 :][:3]
        assert search.before(photo, 3) == photos[:place][-3:]
