import numpy as np
import pytest
from django.core.files.storage import default_storage

from annotation.models import Offer, Role, StoredSuggestion
from annotation.services.browsing import overview
from annotation.services.core import history
from annotation.services.core.errors import Forbidden, NotFound, Refused
from annotation.services.evaluation import (
    effects,
    protocol,
    stored_scores,
    threshold_preview,
    threshold_table,
    thresholds,
    versions,
)
from annotation.services.index import library_index
from annotation.services.jobs import job_kinds, runner
from annotation.services.site.accounts import collections
from annotation.services.suggestions import fitted_models
from annotation.services.suggestions.suggester import load_suggester
from tests.factories import give, make_actor, make_photo
from tests.library import quiet
from tests.services.scenes import refit
from tests.tagged_collection import HOSTILE


def tag(actor, name="beach"):
    return actor.collection.tags.get(name=name)


def figures_of(actor, name="beach"):
    return next(row for row in threshold_table.of(actor) if row.tag.name == name)


def served(actor, name="beach", start=()):
    """For each untagged photo: the tag's chance, and whether it is selected."""
    suggester = load_suggester(actor)
    photos = suggester.load_photos(actor.collection.photos.filter(tag_count=0).values_list("id", flat=True))
    photos = suggester.with_start_tags(photos, [[tag(actor, word).pk for word in start]] * len(photos))
    found = [s for row in suggester.suggest(photos, top=20) for s in row if s.tag.name == name]
    return suggester.scale.probabilities(np.array([s.confidence for s in found])), [s.selected for s in found]


def run(kind, actor):
    for job in kind.jobs(actor.collection).filter(state="queued"):
        runner.run(job.pk)


def test_a_pin_decides_before_and_after_a_refit(curator):
    thresholds.pin(curator, [tag(curator).pk], 0.9)
    for _ in range(2):
        chances, selected = served(curator)
        assert selected == (chances > 0.9).tolist()
        assert any(selected)
        give(curator, [make_photo(curator)], "beach", "sea")
        refit(curator)


@pytest.mark.parametrize("method", ["learned", "ncp-embedding"])
def test_the_banners_figure_is_a_reports_for_the_same_photos(curator, method):
    collections.configure(curator, method=method, neighbours=10, eagerness=1)
    thresholds.pin(curator, [tag(curator).pk, tag(curator, "sea").pk], 0.99)
    refit(curator, method)
    banner = overview.model_in_use(curator).summary["accuracy"]

    config = protocol.config_of(load_suggester(curator, measuring=True), quiet)
    report = protocol.evaluate(config).reporting_part()
    figures = report.measure(report.served)
    assert banner["photos"] == len(report.photos)
    assert {name: banner[name] for name in figures} == pytest.approx(figures)
    assert report.measure(report.select(pins={}))["recall"] > banner["recall"]


def test_a_pin_stays_a_probability_under_a_method_whose_scores_are_none(curator):
    collections.configure(curator, method="ncp-embedding", neighbours=10)
    refit(curator, "ncp-embedding")
    thresholds.pin(curator, [tag(curator).pk], 0.6)
    chances, selected = served(curator, start=["sea"])
    assert selected == (chances > 0.6).tolist()
    assert 0 < sum(selected) < len(selected)
    assert list(load_suggester(curator).selector.pins.values()) != [pytest.approx(0.6, abs=0.01)]
    assert figures_of(curator).precision > 0.6


def test_a_target_precision_is_met_where_it_can_be_and_the_other_tags_are_named(curator):
    pinned = thresholds.pin_for_precision(curator, [tag(curator).pk, tag(curator, HOSTILE).pk], 0.95)
    assert figures_of(curator).precision >= 0.95
    assert figures_of(curator).threshold == pinned.thresholds[tag(curator)]
    assert pinned.missed == [tag(curator, HOSTILE)]
    assert not figures_of(curator, HOSTILE).pinned


def test_a_precision_that_no_tag_reaches_is_refused(curator):
    with pytest.raises(Refused, match="No threshold gives"):
        thresholds.pin_for_precision(curator, [tag(curator, HOSTILE).pk], 0.99)


def test_a_pin_is_in_the_history_and_can_be_undone(curator):
    before = figures_of(curator)
    action = thresholds.pin(curator, [tag(curator).pk], 1).action
    assert (action.summary, figures_of(curator).recall) == ("Pinned “beach” at 1", 0)
    history.undo(curator, action.pk)
    assert figures_of(curator) == before


@pytest.mark.parametrize("threshold", [-0.1, 1.5, float("nan")])
def test_a_threshold_that_is_no_probability_is_refused(curator, threshold):
    with pytest.raises(Refused, match="between 0 and 1"):
        thresholds.pin(curator, [tag(curator).pk], threshold)


def test_only_an_owner_pins_and_only_their_own_tags(curator):
    with pytest.raises(Forbidden):
        thresholds.pin(make_actor("tagger", curator.collection, Role.TAGGER), [tag(curator).pk], 0.5)
    with pytest.raises(NotFound):
        thresholds.pin(make_actor("stranger"), [tag(curator).pk], 0.5)


def test_acceptance_is_the_share_of_a_tags_suggestions_that_were_taken(curator):
    shared = {"tag": tag(curator), "method": "learned", "rank": 1, "confidence": 0.5, "selected": True}
    for number, photo in enumerate(curator.collection.photos.all()[:12]):
        Offer.objects.create(photo=photo, outcome="accepted" if number < 9 else "shown", **shared)
    assert (figures_of(curator).acceptance, figures_of(curator, "sea").acceptance) == (0.75, None)


def test_a_tags_page_predicts_what_its_pin_will_do(curator):
    preview = threshold_preview.of(curator, tag(curator))
    thresholds.pin(curator, [tag(curator).pk], 0.8)
    assert figures_of(curator).recall == preview.curve.recall[800]
    after = threshold_preview.of(curator, tag(curator)).photos
    assert {p.photo for p in after if p.selected} == {p.photo for p in preview.photos if p.probability > 0.8}
    assert {item.has_tag for item in after} == {True, False, None}


def test_a_tags_page_takes_no_query_for_each_photo(curator, client, django_assert_max_num_queries):
    client.force_login(curator.user)
    with django_assert_max_num_queries(90):
        page = client.get(f"/admin/tags/{tag(curator).pk}/")
    assert len(page.context["data"]["photos"]) == 140


def test_the_table_is_sorted_with_unknown_figures_last_and_needs_no_library(curator, monkeypatch):
    give(curator, curator.collection.photos.all()[:1], "newer")
    curator.collection.refresh_from_db()
    monkeypatch.delattr(library_index, "of")
    table = threshold_table.of(curator)
    for descending in (False, True):
        *known, unknown = (row.f for row in table.sorted_by("f", descending))
        assert unknown is None and known == sorted(known, reverse=descending)
    assert [(row.tag.name, row.examples) for row in table.matching("ewe")] == [("newer", 1)]


def test_the_effect_that_is_shown_is_the_one_that_saving_has(curator):
    before, after = effects.from_stored_scores(curator, {"eagerness": 2}).tables[0].rows
    assert curator.collection.eagerness == 0
    assert after["tags_per_photo"] > before["tags_per_photo"]
    collections.configure(curator, eagerness=2)
    assert effects.from_stored_scores(curator, {}).tables[0].rows[0]["mean_f"] == after["mean_f"]


def test_another_method_is_measured_by_a_job_on_equal_terms(curator):
    assert effects.from_stored_scores(curator, {"method": "sco"}) is None
    job = effects.request(curator, {"method": "sco"})
    runner.run(job.pk)
    result = effects.outcome(curator, job.pk)[1]
    assert result.summary.startswith("These settings do worse")
    assert "one of its tags to start from" in result.measured_on[0]


def test_stored_suggestions_follow_fewer_or_more(curator):
    counts = []
    for eagerness in (-2, 2):
        collections.configure(curator, eagerness=eagerness)
        run(job_kinds.RESCORE, curator)
        counts.append(StoredSuggestion.objects.count())
    assert counts[0] < counts[1]


def test_a_roll_back_holds_through_later_fits_until_it_is_lifted(curator, monkeypatch):
    monkeypatch.setattr(fitted_models, "VERSIONS_KEPT", 1)
    monkeypatch.setattr(default_storage, "delete", lambda name: None)  # Other tests share the files.
    first, old_fit = overview.model_in_use(curator), load_suggester(curator).fit
    versions.roll_back(curator, first.pk)
    refit(curator)
    assert (overview.model_in_use(curator), load_suggester(curator).fit) == (first, old_fit)
    versions.use_newest(curator)
    assert overview.model_in_use(curator).pk > first.pk


def test_asking_for_a_refit_lifts_the_hold_and_is_not_skipped_as_needless(curator):
    model = overview.model_in_use(curator)
    versions.roll_back(curator, model.pk)
    versions.refit(curator)
    assert curator.collection.held_model_id is None
    assert curator.collection.labels_revision > model.labels_revision
    assert job_kinds.LEARN.jobs(curator.collection).filter(arguments={"force": True}).exists()


def test_a_model_whose_file_is_gone_is_made_again(curator):
    curator.collection.fitted_models.update(arrays="models/gone.npz")
    assert stored_scores.StoredScores(curator.collection).evaluation() is None
    assert job_kinds.LEARN.jobs(curator.collection).filter(arguments={"force": True}).exists()
