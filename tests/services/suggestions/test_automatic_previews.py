import random

from annotation.models import StoredSuggestion, Tagging
from annotation.services.suggestions import automatic_previews, automatic_samples
from annotation.services.tags import decisions
from tests.factories import give, make_actor, make_photo


def suggest(actor, confidences):
    """Make a photo for each row, with a stored suggestion for each of its confidences."""
    tags = give(actor, [], "a", "b", "c")
    for row in confidences:
        photo = make_photo(actor)
        StoredSuggestion.objects.bulk_create(
            StoredSuggestion(photo=photo, tag=tag, confidence=confidence)
            for tag, confidence in zip(tags, row, strict=False)
        )


def test_previews_count_the_collections_own_suggestions_that_reach_each_threshold(owner):
    chance = random.Random(0)
    confidences = [[chance.random() ** 0.2 for _ in range(chance.randint(0, 3))] for _ in range(12)]
    suggest(owner, confidences)
    suggest(make_actor("stranger"), [[1.0]])
    for preview in automatic_previews.of(owner):
        reaching = [sum(confidence >= preview.threshold for confidence in row) for row in confidences]
        assert (preview.tag_count, preview.photo_count) == (sum(reaching), sum(map(bool, reaching)))
        assert not preview.is_estimate


def test_a_large_collection_is_estimated_from_all_its_parts(owner, monkeypatch):
    monkeypatch.setattr(automatic_previews, "MAX_COUNTED", 8)
    monkeypatch.setattr(automatic_previews, "SAMPLE_SIZE", 3)
    suggest(owner, 3 * [[1.0, 1.0]] + 3 * [[0.1]] + 3 * [[1.0]])
    assert {(p.tag_count, p.photo_count, p.is_estimate) for p in automatic_previews.of(owner)} == {
        (9, 6, True)
    }


def test_the_status_counts_automatic_tags_outside_the_trash(owner):
    kept, trashed = make_photo(owner, tags=["given"]), make_photo(owner)
    give(owner, [kept, trashed], "a", "b", how=Tagging.How.MACHINE)
    decisions.trash(owner, [trashed.pk])
    assert automatic_samples.status(owner).applied == 2
