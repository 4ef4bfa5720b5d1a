"""Whatever people do, in whatever order: counts stay exact, memory follows the rows, and undo goes back."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from annotation.formats.keywords import Keyword
from annotation.models import Photo, Rejection, Role, Synonym, Tag, Tagging
from annotation.services.core import history, tag_counts
from annotation.services.core.errors import Forbidden, Refused
from annotation.services.index import collection_index, embedding_index, library_index
from annotation.services.tags import decisions, tag_editing
from tests.factories import give, make_actor, make_photo, tags_of

PATHS = [("sea",), ("sky",), ("Places", "Paris"), ("People", "Paris"), ("Places",), ("sea", "sea")]


def act_at_random(chance, actors, photos):
    actor = chance.choice(actors)
    ids = [photo.pk for photo in chance.sample(photos, chance.randint(1, 3))]
    tags = [tag.pk for tag in actor.collection.tags.order_by("id")] or [0]
    one, other = chance.choice(tags), chance.choice(tags)
    keywords = [Keyword(path, placed=True) for path in chance.sample(PATHS, 2)]
    with suppress(Refused):
        return chance.choice(
            [
                lambda: decisions.add(actor, ids, keywords),
                lambda: decisions.add(actor, ids, keywords, whole_photo=False),
                lambda: decisions.accept(actor, ids, [one, other]),
                lambda: decisions.reject(actor, ids, [one]),
                lambda: decisions.remove(actor, ids, [one]),
                lambda: decisions.review_tag(actor, one, ids[:1], ids[1:]),
                lambda: decisions.mark_complete(actor, ids, chance.random() < 0.7),
                lambda: decisions.trash(actor, ids[:1], chance.random() < 0.5),
                lambda: tag_editing.merge(actor, one, other),
                lambda: tag_editing.delete(actor, one),
                lambda: tag_editing.change(
                    actor, one, name=f"name {chance.randrange(3)}", synonyms=["alias"]
                ),
                lambda: tag_editing.change(actor, one, parent=chance.choice([None, keywords[0]])),
            ]
        )()


def assert_counts_equal_a_recount():
    given = set(Tagging.objects.by_people().filter(photo__trashed_at=None).values_list("photo_id", "tag_id"))
    by_photo = {photo.pk: sorted(t for p, t in given if p == photo.pk) for photo in Photo.objects.all()}
    assert +Counter({tag.pk: tag.photo_count for tag in Tag.objects.all()}) == Counter(t for _, t in given)
    assert {photo.pk: photo.tag_count for photo in Photo.objects.all()} == {
        p: len(t) for p, t in by_photo.items()
    }


BY_COLUMN = ("parents", "suggestible", "new", "used", "implied", "has_text")


def in_memory(collection):
    collection.refresh_from_db()
    snapshot = library_index.of(collection)
    photos, ids = snapshot.photos, snapshot.tag_index.vocabulary.ids
    return {
        "tags": [(tag.pk, tag.path) for tag in map(snapshot.tag_index.tag, range(len(snapshot.tag_index)))],
        "words": [getattr(snapshot.tag_index.vocabulary, name)[:].tolist() for name in BY_COLUMN],
        "looks": embedding_index.of(collection).ids.tolist(),
        "photos": photos.ids.tolist(),
        "embeddings": photos.embeddings[:].tobytes(),
        "given": photos.tags.toarray().tolist(),
        "rejected": photos.rejected.toarray().tolist(),
        "keyworded": photos.keyworded.tolist(),
        "judged tags": [ids[row].tolist() for row in photos.judged_tags.table(slice(None), slice(None))],
    }


def people_data():
    return {
        "taggings": sorted(
            Tagging.objects.values_list("id", "photo", "tag__path", "user", "how", "whole_photo")
        ),
        "rejections": sorted(Rejection.objects.values_list("photo", "tag")),
        "synonyms": sorted(Synonym.objects.values_list("tag", "name")),
        "photos": [(p.pk, p.judged_tags_id, bool(p.trashed_at)) for p in Photo.objects.order_by("id")],
    }


@pytest.fixture
def team(owner):
    return [owner, make_actor("second", owner.collection)], [make_photo(owner) for _ in range(6)]


@pytest.mark.django_db(transaction=True)  # Foreign keys are checked when an undo commits.
@pytest.mark.parametrize("seed", range(3))
def test_counts_and_memory_follow_any_run_of_actions_and_undos(team, seed):
    chance, collection = random.Random(seed), team[0][0].collection
    done = []
    for step in range(40):
        done.append(act_at_random(chance, *team))
        if step % 4 == 3 and (action := chance.choice(done)):
            with suppress(Refused):
                history.undo(team[0][0], action.pk)
        assert_counts_equal_a_recount()
        patched = in_memory(collection)
        if step % 8 == 7:
            collection_index.forget_all()
            assert patched == in_memory(collection)
    assert sum(map(bool, done)) > 15


@pytest.mark.parametrize("seed", range(3))
def test_undoing_everything_in_reverse_passes_through_every_earlier_state(team, seed):
    chance = random.Random(seed)
    give(team[0][0], team[1][:2], *("|".join(path) for path in PATHS))
    steps = []
    for _ in range(30):
        before = people_data()
        if action := act_at_random(chance, *team):
            steps.append((action, before))
    assert len(steps) > 10
    for action, before in reversed(steps):
        history.undo(team[0][0], action.pk)
        assert people_data() == before, action.summary
    assert_counts_equal_a_recount()


def test_a_tag_that_two_people_gave_counts_once_and_survives_one_undo(team):
    (first, second), [photo, *_] = team
    for actor in (first, second):
        decisions.add(actor, [photo.pk], [Keyword(("sea",), placed=False)])
    assert Tag.objects.get().photo_count == 1
    history.undo(first)
    assert [tagging.user for tagging in photo.taggings.all()] == [second.user]


def test_a_tagger_undoes_only_their_own_actions(owner):
    tagger, photo = make_actor("tagger", owner.collection, Role.TAGGER), make_photo(owner)
    action = decisions.add(owner, [photo.pk], [Keyword(("sea",), placed=False)])
    with pytest.raises(Forbidden):
        history.undo(tagger, action.pk)
    assert tags_of(photo) == ["sea"]


@pytest.mark.django_db(transaction=True)
def test_an_undo_that_needs_a_deleted_tag_is_refused_and_changes_nothing(owner):
    photo = make_photo(owner)
    [tag] = give(owner, [photo], "sea")
    removal = decisions.remove(owner, [photo.pk], [tag.pk])
    tag_editing.delete(owner, tag.pk)
    with pytest.raises(Refused, match="later change"):
        history.undo(owner, removal.pk)
    assert not Tagging.objects.exists()


def test_repeating_an_action_adds_nothing_to_the_history(owner):
    photo, keywords = make_photo(owner), [Keyword(("sea",), placed=False)]
    assert decisions.add(owner, [photo.pk], keywords)
    assert decisions.add(owner, [photo.pk], keywords) is None


def test_a_photo_is_refused_tags_past_the_limit_and_keeps_those_it_had(owner, monkeypatch):
    monkeypatch.setattr(tag_counts, "MAX_TAGS_PER_PHOTO", 2)
    photo = make_photo(owner, tags=["a", "b"])
    with pytest.raises(Refused, match="at most 2 tags"):
        give(owner, [photo], "c")
    assert tags_of(photo) == ["a", "b"]


def test_a_review_does_not_take_away_a_tag_that_someone_gave_meanwhile(team):
    (first, second), [photo, *_] = team
    [tag] = give(second, [photo], "sea")
    decisions.review_tag(first, tag.pk, [], [photo.pk])
    assert tags_of(photo) == ["sea"]


def test_saying_no_to_a_suggestion_leaves_the_tag_that_someone_gave_meanwhile(team):
    (first, second), [given, other, *_] = team
    [tag] = give(second, [given], "sea")
    decisions.reject(first, [given.pk, other.pk], [tag.pk], keep_given=True)
    assert (tags_of(given), Rejection.objects.get().photo) == (["sea"], other)


def test_an_undo_brings_back_no_rejection_of_a_tag_that_someone_else_gave(team):
    (first, second), [photo, other, *_] = team
    [tag] = give(first, [other], "sea")
    decisions.reject(first, [photo.pk], [tag.pk])
    for actor in (first, second):
        decisions.accept(actor, [photo.pk], [tag.pk])
    history.undo(first)
    assert (tags_of(photo), Rejection.objects.count()) == (["sea"], 0)


def test_memory_that_is_read_after_a_refused_edit_still_follows_the_next_one(owner):
    photo = make_photo(owner)
    [dog] = give(owner, [make_photo(owner)], "dog")
    with pytest.raises(Refused):
        decisions.accept(owner, [photo.pk], [dog.pk + 1000])
    assert photo.pk not in library_index.of(owner.collection).photos.ids
    decisions.accept(owner, [photo.pk], [dog.pk])
    assert photo.pk in library_index.of(owner.collection).photos.ids
