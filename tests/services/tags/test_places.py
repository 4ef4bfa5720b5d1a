from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from annotation.engine import starter
from annotation.engine.scorers.base import Assessment
from annotation.models import Collection, Role, Tagging
from annotation.services.browsing import place_lists
from annotation.services.core import access, history
from annotation.services.core.errors import Refused
from annotation.services.index import tag_index
from annotation.services.jobs import job_kinds, runner
from annotation.services.photos import locations
from annotation.services.site.accounts import credentials, members
from annotation.services.suggestions import automatic, bulk_review, far_away, photo_review
from annotation.services.tags import decisions, places, starter_words
from tests.factories import give, make_actor, make_photo, tags_of
from tests.places import FLORENCE, PARIS, ROME, look_up, offered, offered_path, photo_at

ISTANBUL, NEW_YORK = (41.0086, 28.9802), (40.758, -73.9855)


@pytest.mark.parametrize(
    ("tags", "position", "expected"),
    [
        ([], ROME, "Places|Italy|Lazio|Rome"),
        ([], (52.5163, 13.3777), "Places|Germany|Berlin"),
        (["Orte|Italien|Rom"], ROME, "Orte|Italien|Rom"),
        (["Orte|Italien|Rom"], FLORENCE, "Orte|Italien|Florence"),
        (["Orte|Italien|Rom"], PARIS, "Orte|Frankreich|Paris"),
        (["Orte|Italien|Latium|Rom"], FLORENCE, "Orte|Italien|Toskana|Florence"),
        (["Orte|Deutschland|München"], (48.1374, 11.5755), "Orte|Deutschland|München"),
        (["Orte|Italien|Latium|Rom"], (48.1374, 11.5755), "Orte|Deutschland|Bayern|Munich"),
        (["Orte|Deutschland|Sachsen|Dresden"], (51.3397, 12.3731), "Orte|Deutschland|Sachsen|Leipzig"),
        (["Lieux|Italie|Rome"], PARIS, "Lieux|France|Paris"),
        (["Orte|Italien|Rom"], (55.7539, 37.6208), "Orte|Russland|Moscow"),
        (["Schauplätze|Italien|Rom"], FLORENCE, "Schauplätze|Italien|Florence"),
        (["Rom"], ROME, "Rom"),
        (["italia", "place"], ROME, "Places|Italy|Lazio|Rome"),
        (["Italien|Rom"], PARIS, "France|Paris"),
        (["NYC"], NEW_YORK, "NYC"),
        (["Places|USA|New York|Buffalo"], NEW_YORK, "Places|USA|New York|New York City"),
        (["People|Paris"], PARIS, "Places|France|Île-de-France|Paris"),
        (["Places|USA|Texas|Paris"], PARIS, "Places|France|Île-de-France|Paris"),
        (["Places|Mexico"], (19.4326, -99.1332), "Places|Mexico|Mexico City"),
        (["turkey", "Birds|Turkey"], ISTANBUL, "Places|Turkey|Istanbul"),
    ],
)
def test_a_place_goes_into_the_owners_own_branch(owner, tags, position, expected):
    make_photo(owner, tags=tags)
    assert offered_path(owner, photo_at(owner, position)) == expected


def test_the_files_names_beat_the_gazetteer_and_meet_the_owners(owner):
    assert offered_path(owner, photo_at(owner, ROME, {"city": "Tivoli"})) == "Places|Italy|Lazio|Tivoli"
    make_photo(owner, tags=["Orte|Italien|Rom"])
    photo = photo_at(owner, None, {"country": "Italia", "city": "Roma", "sublocation": "Trastevere"})
    assert offered_path(owner, photo) == "Orte|Italien|Rom|Trastevere"


def test_a_photo_gets_the_place_of_one_taken_minutes_from_it(owner):
    def taken(minutes):
        moment = datetime(2024, 5, 4, 12, tzinfo=UTC) + timedelta(minutes=minutes)
        return {"taken_at": moment, "dated_at": moment}

    soon, late = make_photo(owner, **taken(6)), make_photo(owner, **taken(40))
    phone = photo_at(owner, ROME, **taken(0))
    assert (offered_path(owner, soon), offered_path(owner, late)) == ("Places|Italy|Lazio|Rome", None)
    locations.set_positions(owner, "another program", {phone.pk: FLORENCE})
    look_up(owner)
    assert offered_path(owner, soon) == "Places|Italy|Tuscany|Florence"
    photo_at(owner, PARIS, **taken(9))
    assert offered_path(owner, soon) is None


def test_a_place_is_accepted_rejected_and_undone_as_other_suggestions_are(owner):
    make_photo(owner, tags=["dog"])
    first, second = photo_at(owner, ROME), photo_at(owner, ROME)
    tag = photo_review.offers(owner, first).items[0].tag
    shared = {one.tag.name: one.photo_ids for one in bulk_review.suggestions(owner, [first.pk, second.pk])}
    assert shared["Rome"] == [first.pk, second.pk]
    rejection = decisions.reject(owner, [second.pk], [tag.pk], keep_given=True)
    assert "Rome" not in rejection.summary
    assert owner.collection.tags.count() == 1
    acceptance = decisions.accept(owner, [first.pk], [tag.pk])
    assert tags_of(first) == ["Places|Italy|Lazio|Rome"]
    assert not offered(owner, first) and not offered(owner, second)
    assert "Rome" not in [one.tag.name for one in photo_review.offers(owner, second).items if one.selected]
    history.undo(owner, rejection.pk)
    history.undo(owner, acceptance.pk)
    assert owner.collection.tags.count() == 1
    assert offered(owner, first) and offered(owner, second)


def test_all_places_are_accepted_in_one_action_and_one_spelling(owner):
    photos = [photo_at(owner, None, {"country": "Italia", "city": "Roma"}) for _ in range(2)]
    photos += [photo_at(owner, ROME), photo_at(owner, FLORENCE)]
    assert places.accept_all(owner).summary == "Accepted 2 places for 4 photos"
    expected = 3 * [["Places|Italia|Lazio|Roma"]] + [["Places|Italia|Tuscany|Florence"]]
    assert list(map(tags_of, photos)) == expected
    listed = [(place.tag.name, place.photo_count, place.is_suggested) for place in place_lists.listed(owner)]
    assert listed == [("Roma", 3, False), ("Florence", 1, False)]


def test_the_review_page_accepts_the_marked_photos_and_rejects_the_rest(owner, client):
    right, wrong, unseen = (photo_at(owner, ROME) for _ in range(3))
    client.force_login(owner.user)
    url = f"/c/{owner.collection.pk}/places/{offered(owner, right).pk}/"
    client.post(url, {"judged": [right.pk, wrong.pk], "right": [right.pk]})
    assert (tags_of(right), tags_of(wrong)) == (["Places|Italy|Lazio|Rome"], [])
    assert [location.pk for location in client.get(url).context["candidates"]] == [unseen.pk]


def test_accept_all_takes_no_photo_that_came_after_the_page_was_shown(owner, client):
    shown = photo_at(owner, ROME)
    client.force_login(owner.user)
    url = f"/c/{owner.collection.pk}/places/"
    fingerprint = client.get(url).context["fingerprint"]
    later = photo_at(owner, PARIS)
    client.post(url, {"shown": fingerprint})
    assert tags_of(shown) and not tags_of(later)

    fingerprint = client.get(url).context["fingerprint"]
    history.undo(owner)
    decisions.trash(owner, [later.pk])  # As many wait as before, but another one.
    assert client.post(url, {"shown": fingerprint}).status_code == 409
    assert not tags_of(shown)


def test_a_closed_vocabulary_is_offered_no_new_place_and_says_which_it_lacks(owner, client):
    Collection.objects.update(closed_vocabulary=True)
    assert offered(owner, photo_at(owner, ROME)) is None
    assert place_lists.suggested(owner) == []
    with pytest.raises(Refused, match="1 photo, as the closed vocabulary lacks Rome"):
        places.accept_all(owner)
    assert not places.left_out(make_actor("viewer", owner.collection, Role.VIEWER))
    client.force_login(owner.user)
    for page in ("places", "review"):
        assert "lacks Rome" in client.get(f"/c/{owner.collection.pk}/{page}/").text


def test_far_away_landmarks_and_towns_are_ruled_out_and_the_bird_keeps_its_place(owner):
    starter_words.install(owner.collection)
    rome, _, nowhere = photo_at(owner, ROME), photo_at(owner, ISTANBUL), make_photo(owner)
    places.accept_all(owner)
    assert owner.collection.tags.filter(key="turkey").count() == 2
    tags = tag_index.of(owner.collection)
    in_rome, unplaced = far_away.ruled_out(owner.collection, tags, [rome.pk, nowhere.pk], {})
    scores = far_away.lowered(Assessment.of(np.ones(len(tags), np.float32)), in_rome)
    ruled_out = {tags.tag(column).name for column in np.flatnonzero(scores.confidence == 0)}
    assert {"eiffel tower", "Ponte Vecchio", "Istanbul"} <= ruled_out
    assert not ruled_out & {"colosseum", "Pantheon", "Rome", "landmark"}
    assert not unplaced
    landmarks = {row for row, word in enumerate(starter.words()) if word.parent == "landmark"}
    assert landmarks == starter.landmark_sites().keys()


def test_places_are_automatic_tags_only_while_every_member_may_see_originals(owner):
    def rescore():
        runner.run_now(job_kinds.RESCORE, owner.collection, lambda *_: None)

    photo = photo_at(owner, ROME)
    automatic.choose(owner, 0.8)
    rescore()
    assert list(photo.taggings.values_list("tag__name", "how")) == [("Rome", Tagging.How.MACHINE)]
    members.admit(owner.collection, make_actor("guest").user, Role.VIEWER)
    assert not owner.collection.tags.exists()
    rescore()
    assert not owner.collection.tags.exists()


def test_positions_and_suggested_places_are_only_for_those_who_may_see_originals(owner, client):
    photo, other = photo_at(owner, ROME), photo_at(owner, ROME)
    give(owner, [other], "dog")
    place_id, collection = offered(owner, photo).pk, owner.collection.pk
    decisions.reject(owner, [other.pk], [place_id])
    tagger = make_actor("tagger", owner.collection, Role.TAGGER)
    showing = [f"/photos/{photo.pk}/", f"/photos/{photo.pk}/reason/?tag={place_id}"]
    showing += [
        f"/c/{collection}/{page}" for page in ("places/", f"places/{place_id}/", "review/", "overview/")
    ]
    showing += [
        "/api/v1/places/",
        *(f"/api/v1/photos/{photo.pk}/{call}/" for call in ("suggestions", "position")),
    ]
    others = [f"/c/{collection}/{page}" for page in ("history/", "tags/", "tags/complete/?q=rom")]
    others += [f"/api/v1/{call}/" for call in ("photos", "tags", "rejections", "review", "history", "export")]

    def revealing(actor):
        client.force_login(actor.user)
        client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {credentials.new_token(actor.user, 'test')}"
        texts = {url: client.get(url).getvalue().decode() for url in showing + others}
        return [
            url for url, text in texts.items() if any(word in text for word in ("Rome", "Lazio", "41.89"))
        ]

    assert revealing(owner) == showing
    assert revealing(tagger) == []
    body = {"tags": [{"id": place_id}]}
    assert client.post(f"/api/v1/photos/{photo.pk}/tags/", body, "application/json").status_code == 404
    assert client.post("/api/v1/bulk/places/", {"search": {}}, "application/json").status_code == 403
    Collection.objects.update(shares_originals=True)
    assert revealing(access.actor(tagger.user)) == showing
    answer = client.post("/api/v1/bulk/places/", {"search": {}}, "application/json").json()
    assert answer["summary"] == "Accepted 1 place for 1 photo"
