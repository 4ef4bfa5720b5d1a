from datetime import UTC, datetime, timedelta

import pytest

from annotation.formats.keywords import Keyword
from annotation.models import Collection, Job, StoredSuggestion
from annotation.services.browsing import subjects
from annotation.services.core import history
from annotation.services.index import embedding_index, tag_vectors
from annotation.services.photos import vectors
from annotation.services.suggestions import (
    affected_photos,
    automatic,
    bulk_review,
    rescoring,
    scoring_basis,
    tag_review,
)
from annotation.services.tags import decisions, tag_editing
from tests.factories import give, look, make_photo, tags_of
from tests.services.scenes import rescore, scene, tagged_library

pytestmark = pytest.mark.usefixtures("no_model")


@pytest.fixture
def scored(owner, monkeypatch):
    """Rescores, and returns the ids of the photos that were scored."""
    ids, score = [], rescoring._score
    monkeypatch.setattr(rescoring, "_score", lambda by, batch: ids.extend(batch) or score(by, batch))

    def run():
        ids.clear()
        rescore(owner)
        return set(ids)

    return run


@pytest.fixture
def coast(owner, scored):
    """A new photo in a scored collection, whose vocabulary is too large for one word to count as growth."""
    give(owner, tagged_library(owner, each=6)["town"][:1], *(f"word {number}" for number in range(100)))
    [photo] = scene(owner, "coast", 1, seed=1)
    scored()
    return photo


def tag(actor, name):
    return actor.collection.tags.get(name=name)


@pytest.mark.parametrize(
    "change",
    [
        {"description": "a wide water"},
        {"name": "ocean"},
        {"never_suggest": True},
        {"is_noise": True},
        {"parent": Keyword(("tree",), placed=False)},
        {"synonyms": ["ocean"]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_change_to_a_tag_and_its_undo_score_every_photo_again(owner, coast, scored, change):
    action = tag_editing.change(owner, tag(owner, "sea").pk, **change)
    assert coast.pk in scored()
    assert scored() == set()
    history.undo(owner, action.pk)
    assert coast.pk in scored()


def test_a_vector_that_comes_after_the_rescoring_is_scored_too(owner, coast, scored):
    tag_editing.change(owner, tag(owner, "word 1").pk, description="a wide water")
    scored()
    tag_vectors._store(owner.collection, [tag(owner, "word 1")], [look("water")])
    assert coast.pk in scored()


def test_a_taught_word_gets_its_review_queue(owner, coast, scored):
    pets = scene(owner, "pet", 6)
    scored()
    tag_editing.teach(owner, Keyword(("Rex",), placed=False), [photo.pk for photo in pets[:4]])
    scored()
    assert {queue.tag.name: queue.waiting for queue in tag_review.longest_queues(owner)}["Rex"] == 2


def look_alikes_of(photo):
    index = embedding_index.of(photo.collection)
    cosines = index.vectors @ index.vectors[index.ids == photo.pk][0]
    return set(index.ids[cosines >= affected_photos.MIN_COSINE].tolist())


def test_a_run_of_clicks_scores_only_the_clicked_photos_and_their_look_alikes(owner, coast, scored):
    twin = make_photo(owner, embedding=vectors.from_bytes([coast.features.embedding])[0])
    assert scored() == {twin.pk}
    coast.collection.refresh_from_db()
    alike = look_alikes_of(coast)
    assert twin.pk in alike and len(alike) < owner.collection.photos.count() / 2
    clicks = [
        lambda: decisions.accept(owner, [coast.pk], [tag(owner, "sea").pk]),
        lambda: decisions.reject(owner, [coast.pk], [tag(owner, "beach").pk]),
        lambda: decisions.add(owner, [coast.pk], [Keyword(("Biarritz",), placed=False)]),
        lambda: decisions.mark_complete(owner, [coast.pk]),
    ]
    for click in clicks:
        click()
        assert scored() == alike


def test_giving_a_tag_and_taking_it_back_rescores_the_shoot(owner, coast, scored):
    noon = datetime(2020, 5, 1, 12, tzinfo=UTC)
    times = [noon, noon + timedelta(minutes=5), noon + timedelta(days=3)]
    tagged, soon, _ = (
        make_photo(owner, embedding=look(f"motif {time}"), taken_at=time, dated_at=time) for time in times
    )
    scored()
    action = decisions.accept(owner, [tagged.pk], [tag(owner, "sea").pk])
    assert scored() == {tagged.pk, soon.pk}
    history.undo(owner, action.pk)
    assert scored() == {tagged.pk, soon.pk}


def test_a_click_reads_no_tag_settings_and_checks_no_other_automatic_tags(owner, coast, scored, monkeypatch):
    automatic.choose(owner, 0.5)
    scored()
    decisions.reject(owner, [coast.pk], [tag(owner, "beach").pk])
    checked, check = set(), automatic.photos_to_reconcile
    monkeypatch.delattr(scoring_basis, "read_tag_settings")
    monkeypatch.setattr(
        automatic, "photos_to_reconcile", lambda *given: checked.update(given[2]) or check(*given)
    )
    assert coast.pk in scored()
    assert checked == {coast}


def test_a_selection_gets_the_same_tags_from_stored_suggestions_while_they_are_current(
    owner, coast, scored, monkeypatch
):
    ids = [coast.pk, *(photo.pk for photo in scene(owner, "coast", 2, seed=2))]

    def shared():
        owner.collection.refresh_from_db()
        return {one.tag.name: one.photo_ids for one in bulk_review.suggestions(owner, ids)}

    decisions.reject(owner, ids[:1], [tag(owner, "sea").pk])
    fresh = shared()
    assert fresh and coast.pk not in fresh.get("sea", [])
    scored()
    monkeypatch.delattr(bulk_review, "load_suggester")
    assert shared() == fresh


def test_unchanged_suggestions_are_not_written_again(owner, coast, scored):
    before = set(StoredSuggestion.objects.values_list())
    Collection.objects.update(scored_with="")
    assert coast.pk in scored()
    assert before and set(StoredSuggestion.objects.values_list()) == before


def test_a_pass_that_was_stopped_resumes_after_the_photos_added_since(owner, coast, scored, monkeypatch):
    everyone, batches, score = (
        sorted(owner.collection.photos.values_list("id", flat=True)),
        [],
        rescoring._score,
    )
    tag_editing.change(owner, tag(owner, "word 1").pk, never_suggest=True)

    def score_and_stop_once(suggester, batch):
        batches.append(batch)
        return 1 / 0 if len(batches) == 3 else score(suggester, batch)

    monkeypatch.setattr(rescoring, "PHOTOS_PER_BATCH", 5)
    monkeypatch.setattr(rescoring, "_score", score_and_stop_once)
    with pytest.raises(Exception, match="ZeroDivisionError"):
        scored()
    owner.collection.refresh_from_db()
    assert subjects.is_updating(owner) and not automatic.is_applied(owner.collection)
    [new] = scene(owner, "town", 1, seed=3)
    assert scored() == {new.pk, *everyone[10:]}
    assert batches[3] == [new.pk]
    assert scored() == set()


def test_a_pass_makes_way_for_a_photo_that_is_added_meanwhile(owner, coast, scored, monkeypatch):
    everyone, order, added, score = (
        set(owner.collection.photos.values_list("id", flat=True)),
        [],
        [],
        rescoring._score,
    )
    tag_editing.change(owner, tag(owner, "word 1").pk, never_suggest=True)

    def score_during_an_upload(suggester, batch):
        order.extend(batch)
        added.extend([] if added else scene(owner, "town", 1, seed=3))
        return score(suggester, batch)

    monkeypatch.setattr(rescoring, "PHOTOS_PER_BATCH", 5)
    monkeypatch.setattr(rescoring, "SECONDS_PER_ROUND", 0)
    monkeypatch.setattr(rescoring, "_score", score_during_an_upload)
    scored()
    assert order[5] == added[0].pk
    assert sorted(order) == sorted({*everyone, added[0].pk})


def test_many_new_photos_are_scored_by_a_pass_over_them_alone(owner, coast, scored, monkeypatch):
    monkeypatch.setattr(rescoring, "MAX_RECENT", 2)
    new = scene(owner, "town", 6, seed=3)
    assert scored() == {photo.pk for photo in new}
    assert scored() == set()


def test_automatic_tags_need_no_scoring_and_ask_for_none(owner, coast, scored):
    automatic.choose(owner, 0.5)
    Job.objects.all().delete()
    assert scored() == set()
    assert tags_of(coast)
    [new] = scene(owner, "coast", 1, seed=2)
    assert scored() == {new.pk}
    assert tags_of(new)
    assert not Job.objects.filter(state=Job.State.QUEUED).exists()
    assert scored() == set()


def test_a_photo_that_changes_while_it_is_scored_is_scored_again(owner, coast, scored, monkeypatch):
    automatic.choose(owner, 0.5)
    clicked, other = scene(owner, "coast", 2, seed=2)
    score = rescoring._score

    def score_during_a_click(suggester, batch):
        rows = score(suggester, batch)
        decisions.reject(owner, [clicked.pk], [tag(owner, "sea").pk])
        return rows

    with monkeypatch.context() as patch:
        patch.setattr(rescoring, "_score", score_during_a_click)
        scored()
    assert "sea" in tags_of(other) and "sea" not in tags_of(clicked)
    assert clicked.pk in scored()
    assert scored() == set()


def test_a_rescoring_that_stopped_halfway_is_done_again_though_its_cause_was_undone(
    owner, coast, scored, monkeypatch
):
    action = tag_editing.change(owner, tag(owner, "sea").pk, never_suggest=True)
    with monkeypatch.context() as patch, pytest.raises(Exception, match="ZeroDivisionError"):
        patch.setattr(rescoring._Round, "_finish", lambda *_: 1 / 0)
        scored()
    history.undo(owner, action.pk)
    scored()
    assert coast.stored_suggestions.filter(tag__name="sea").exists()
