import numpy as np
import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from annotation.engine.score_scale import ScoreScale
from annotation.models import Role, Tagging
from annotation.services.core import history
from annotation.services.core.edits import editing
from annotation.services.core.errors import Forbidden, Refused
from annotation.services.index import library_index
from annotation.services.site.accounts import collections
from annotation.services.suggestions import automatic, automatic_previews, fitted_models, tag_review
from annotation.services.suggestions.fitted_models import Fit
from annotation.services.tags import decisions, judged_tags
from tests.factories import give, make_actor, make_photo, tags_of
from tests.services.scenes import always_suggest, rescore, scene, suggested

pytestmark = pytest.mark.usefixtures("no_model")

CONFIDENCES = {"sea": 0.97, "beach": 0.75, "surf": 0.6}


@pytest.fixture
def words(owner, monkeypatch):
    return always_suggest(owner, monkeypatch, CONFIDENCES)


@pytest.fixture
def photo(owner, words):
    return make_photo(owner)


def choose(actor, precision):
    action = automatic.choose(actor, precision)
    rescore(actor)
    return action


def undo(actor, action):
    history.undo(actor, action.pk)
    rescore(actor)


def queues(actor):
    return {queue.tag.name: queue.waiting for queue in tag_review.longest_queues(actor)}


def is_a_sure_no(actor, photo, tag):
    actor.collection.refresh_from_db()
    snapshot = library_index.of(actor.collection)
    judged = snapshot.photos.judged_tags.count_by_photo(snapshot.tag_index.vocabulary.ids == tag.pk)
    return bool(judged[snapshot.photos.ids == photo.pk].any())


def test_starter_words_are_applied_with_no_tagged_photo_and_change_no_suggestion(with_starter_words):
    actor = with_starter_words
    [photo] = scene(actor, "coast", 1)
    before = {name: s.confidence for name, s in suggested(actor, photo).items()}
    choose(actor, 0.5)
    applied = set(photo.taggings.values_list("tag__name", flat=True))
    assert applied and applied == {name for name, confidence in before.items() if confidence >= 0.5}
    assert {name: s.confidence for name, s in suggested(actor, photo).items()} == before
    assert not len(library_index.of(actor.collection).photos)


def test_the_tags_follow_the_precision_and_its_undo(owner, photo):
    rescore(owner)
    assert tags_of(photo) == []
    assert [(p.tag_count, p.photo_count) for p in automatic_previews.of(owner)] == [
        (2, 1),
        (1, 1),
        (1, 1),
        (0, 0),
    ]
    turned_on = choose(owner, 0.8)
    assert tags_of(photo) == ["beach", "sea"]
    raised = choose(owner, 0.9)
    assert tags_of(photo) == ["sea"]
    undo(owner, raised)
    assert tags_of(photo) == ["beach", "sea"]
    undo(owner, turned_on)
    assert tags_of(photo) == []


def test_what_people_said_outlasts_every_setting(owner, photo, words):
    choose(owner, 0.8)
    decisions.accept(owner, [photo.pk], [words["beach"].pk])
    decisions.reject(owner, [photo.pk], [words["sea"].pk])
    choose(owner, 0.5)
    assert tags_of(photo) == ["beach", "surf"]
    automatic.withdraw_all(owner)
    rescore(owner)
    assert tags_of(photo) == ["beach"]


def test_off_keeps_the_tags_and_adds_none_and_a_later_undo_returns_to_that(owner, photo):
    choose(owner, 0.9)
    choose(owner, None)
    later = make_photo(owner)
    rescore(owner)
    assert (tags_of(photo), tags_of(later)) == (["sea"], [])
    undo(owner, choose(owner, 0.8))
    assert (tags_of(photo), tags_of(later)) == (["sea"], [])


@pytest.mark.parametrize("first_off", [True, False])
def test_withdrawing_leaves_the_review_queues_and_can_be_undone(owner, photo, first_off):
    choose(owner, 0.8)
    if first_off:
        choose(owner, None)
    withdrawal = automatic.withdraw_all(owner)
    assert queues(owner) == dict.fromkeys(CONFIDENCES, 1)
    rescore(owner)
    assert (tags_of(photo), queues(owner)) == ([], dict.fromkeys(CONFIDENCES, 1))
    undo(owner, withdrawal)
    assert tags_of(photo) == ["beach", "sea"]


def test_a_photo_from_the_trash_gets_the_tags_of_the_present_setting(owner, photo):
    choose(owner, 0.8)
    decisions.trash(owner, [photo.pk])
    choose(owner, 0.9)
    decisions.trash(owner, [photo.pk], trashed=False)
    rescore(owner)
    assert tags_of(photo) == ["sea"]


def test_a_photo_marked_complete_keeps_its_tags_while_they_qualify_and_none_is_a_no(owner, photo, words):
    choose(owner, 0.8)
    action = decisions.mark_complete(owner, [photo.pk])
    assert "automatic tags are not confirmed" in action.summary
    choose(owner, 0.5)
    photo.refresh_from_db()
    assert photo.judged_tags and tags_of(photo) == ["beach", "sea"]
    choose(owner, 0.9)
    assert tags_of(photo) == ["sea"]
    assert not is_a_sure_no(owner, photo, words["beach"])
    decisions.mark_complete(owner, [photo.pk], confirming=[words["sea"].pk])
    assert is_a_sure_no(owner, photo, words["beach"])


def test_a_table_that_judged_the_photo_on_a_tag_overrules_the_machine(owner, photo, words):
    choose(owner, 0.8)
    with editing(owner) as edit:
        judged_tags.mark_judged(edit, [photo.pk], [words["sea"].pk])
    rescore(owner)
    assert tags_of(photo) == ["beach"]


def test_scores_that_are_no_probabilities_need_their_scale(owner, photo):
    collections.configure(owner, method="sco")
    with pytest.raises(Refused, match="how often this collection's method is right"):
        automatic.choose(owner, 0.8)
    scale = ScoreScale(slope=1, offset=-1.5)
    facts = {"labels_revision": 0, "photo_count": 1, "seconds": 0, "summary": {"verdicts": 3}}
    fitted_models.publish(owner.collection, "sco", Fit(scale=vars(scale)), **facts)
    assert scale.probabilities(np.array([0.97, 0.85, 1])).round(2).tolist() == [0.84, 0.54, 0.96]
    choose(owner, 0.8)
    assert tags_of(photo) == ["sea"]
    assert automatic_previews.of(owner)[-1].threshold is None


@pytest.mark.parametrize("precision", [0.4, 1, 80, float("nan")])
def test_a_precision_that_is_no_share_is_refused(owner, precision):
    with pytest.raises(Refused, match="and below 1"):
        automatic.choose(owner, precision)


def test_only_owners_choose_and_withdraw(owner):
    tagger = make_actor("tagger", owner.collection, Role.TAGGER)
    for call in (lambda actor: automatic.choose(actor, 0.8), automatic.withdraw_all, automatic_previews.of):
        with pytest.raises(Forbidden):
            call(tagger)


def test_a_model_file_with_the_figures_of_an_earlier_version_opens(owner):
    fit = Fit({"weights": np.ones(2)})
    vars(fit)["assurance"] = {"thresholds": np.ones(3)}
    fitted_models.publish(owner.collection, "learned", fit, labels_revision=0, photo_count=0, seconds=0)
    assert fitted_models.current(owner.collection, "learned").scorer.keys() == {"weights"}


@pytest.mark.django_db(transaction=True)
def test_an_upgrade_keeps_the_tags_of_a_collection_that_had_turned_it_off(owner):
    photo = make_photo(owner)
    give(owner, [photo], "dog", how=Tagging.How.MACHINE)
    graph = MigrationExecutor(connection).loader.graph
    (step,) = (node for key, node in graph.node_map.items() if key[1].endswith("_automatic_samples"))
    MigrationExecutor(connection).migrate([parent.key for parent in step.parents])
    MigrationExecutor(connection).migrate(graph.leaf_nodes())
    rescore(owner)
    assert tags_of(photo) == ["dog"]
