import random
from collections import Counter
from contextlib import suppress

from annotation.models import Photo
from annotation.services.browsing import place_lists
from annotation.services.core import history
from annotation.services.core.errors import Refused
from annotation.services.photos import analysis
from annotation.services.tags import decisions, places, tag_editing
from tests.factories import give
from tests.places import FLORENCE, PARIS, ROME, offered, photo_at


def test_the_listed_places_agree_with_the_database_after_any_run_of_edits(owner):
    chance, collection = random.Random(1), owner.collection
    photos = [photo_at(owner, position) for position in 3 * [ROME, FLORENCE, PARIS]]

    def reject(photo):
        if place := offered(owner, photo):
            decisions.reject(owner, [photo.pk], [place.pk])

    def delete_a_tag(_):
        if tags := list(collection.tags.filter(children=None).order_by("id")):
            tag_editing.delete(owner, chance.choice(tags).pk)

    def undo(_):
        with suppress(Refused):
            history.undo(owner)

    edits = [
        lambda _: photos.append(photo_at(owner, chance.choice([ROME, PARIS]))),
        lambda photo: places.accept_all(owner, [photo.pk]),
        lambda photo: give(owner, [photo], "Places|Italy|Lazio|Rome|Trastevere"),
        lambda photo: decisions.trash(owner, [photo.pk], chance.random() < 0.5),
        lambda photo: Photo.objects.filter(pk=photo.pk).update(status=Photo.Status.FAILED),
        lambda _: analysis.retry(owner, Photo.objects.all()),
        *(reject, delete_a_tag, undo),
    ]
    for _ in range(3):
        for edit in chance.sample(edits, len(edits)):
            edit(chance.choice(photos))
            collection.refresh_from_db()
            listed = {tuple(place.tag.path): place.photo_count for place in place_lists.suggested(owner)}
            waiting = list(places.undecided(collection).order_by("pk").values_list("pk", "place__path"))
            assert listed == Counter(tuple(path) for _, path in waiting)
            assert place_lists.waiting_photo_ids(owner).tolist() == [pk for pk, _ in waiting]


def test_a_places_cover_is_its_newest_photo_that_has_a_picture(owner):
    *_, pictured, _ = (photo_at(owner, ROME, thumbnail=name) for name in ("a.jpg", "b.jpg", ""))
    *_, newest = (photo_at(owner, PARIS, thumbnail="") for _ in range(2))
    assert [place.photo for place in place_lists.suggested(owner)] == [pictured, newest]
