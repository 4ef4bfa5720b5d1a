import random

from annotation.models import Photo
from annotation.services.core import history
from annotation.services.core.edits import editing
from annotation.services.index import phrase_matches, search_index, text_index
from annotation.services.index.text_index import Phrase
from tests.factories import give, make_photo

CAPTIONS = ("red boat", "red bus", "boat, red", "")
PHRASES = (Phrase(["red"]), Phrase(["red", "b"], is_open=True), Phrase(["red", "boat"]))


def test_remembered_matches_are_the_databases_after_any_run_of_edits(owner, monkeypatch):
    monkeypatch.setattr(phrase_matches, "MIN_PHOTOS", 1)
    monkeypatch.setattr(phrase_matches, "MAX_CHANGED", 2)
    chance, collection = random.Random(0), owner.collection

    def some(count):
        return Photo.objects.filter(pk__in=chance.sample([row.pk for row in collection.photos.all()], count))

    def add():
        make_photo(owner, caption=chance.choice(CAPTIONS), status=Photo.Status.PENDING)

    def rewrite():
        with editing(owner) as edit:
            edit.update(some(chance.randint(1, 3)), caption=chance.choice(CAPTIONS))

    def delete():
        with editing(owner) as edit:
            edit.delete(some(1))
            edit.summary = "Deleted"
        if chance.random() < 0.5:
            check()
            history.undo(owner)

    def check():
        index = search_index.of(collection)
        for phrase in chance.sample(PHRASES, 2):
            found = index.ids[phrase_matches.mask(collection, index, phrase)]
            assert found.tolist() == sorted(text_index.photos_with(phrase))

    for _ in range(8):
        add()
    for edit in chance.sample(6 * [add, rewrite, rewrite, delete, lambda: give(owner, some(1), "a")], 30):
        edit()
        check()


def test_a_phrase_is_not_searched_again_while_nothing_changes(owner, monkeypatch, django_assert_num_queries):
    monkeypatch.setattr(phrase_matches, "MIN_PHOTOS", 1)
    make_photo(owner, caption="red")
    index = search_index.of(owner.collection)
    with django_assert_num_queries(1):
        assert all(phrase_matches.mask(owner.collection, index, PHRASES[0]).all() for _ in range(3))
