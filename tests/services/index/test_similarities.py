import pytest

from annotation.models import Tag, TagSimilarity
from annotation.services.index import similarities
from annotation.services.tags import decisions, tag_editing
from tests.factories import make_photo


@pytest.fixture
def photos(owner):
    tag_sets = (["sea", "sky"], ["sea", "sky", "boat"], ["sea"], ["dog", "grass"], ["dog"])
    made = [make_photo(owner, tags=tags) for tags in tag_sets]
    similarities.refresh(owner.collection)
    return made


def stored():
    return sorted(TagSimilarity.objects.values_list("tag__name", "other__name", "together", "similarity"))


def test_rows_that_still_hold_are_not_written_again(owner, photos):
    ids = set(TagSimilarity.objects.values_list("id"))
    similarities.refresh(owner.collection)
    assert set(TagSimilarity.objects.values_list("id")) == ids
    assert len(ids) == 8


def test_a_table_that_was_kept_up_equals_a_new_one(owner, photos):
    decisions.remove(owner, [photos[3].pk], [Tag.objects.get(name="grass").pk])
    decisions.accept(owner, [photos[2].pk], [Tag.objects.get(name="boat").pk])
    similarities.refresh(owner.collection)
    kept_up = stored()
    TagSimilarity.objects.all().delete()
    similarities.refresh(owner.collection)
    assert kept_up == stored()
    assert {row[0] for row in kept_up} == {"sea", "sky", "boat"}


def test_only_the_closest_are_kept(owner, photos, monkeypatch):
    closest = similarities.related(Tag.objects.get(name="sea")).get(together=2).other.name
    monkeypatch.setattr(similarities, "MAX_SIMILAR", 1)
    similarities.refresh(owner.collection)
    assert [row[1] for row in stored() if row[0] == "sea"] == [closest]


def test_a_tag_that_is_deleted_during_a_refresh_gets_no_rows(owner, photos, monkeypatch):
    outdated = similarities._outdated

    def meanwhile(*arguments):
        tag_editing.delete(owner, Tag.objects.get(name="boat").pk)
        return outdated(*arguments)

    monkeypatch.setattr(similarities, "_outdated", meanwhile)
    similarities.refresh(owner.collection)
    assert TagSimilarity.objects.count() == 4


def test_pairs_that_are_too_many_to_read_are_counted_from_the_library(owner, photos, monkeypatch):
    owner.collection.outside_tag_sets.create(
        name="outside", count=2, sets=[["sea", "dog"], ["sky", "unknown"]]
    )
    owner.collection.refresh_from_db()
    similarities.refresh(owner.collection)
    from_the_rows = stored()
    TagSimilarity.objects.all().delete()
    monkeypatch.setattr(similarities, "MAX_PAIRS_READ", 2)
    assert not similarities.has_few_pairs(owner.collection)
    similarities.refresh(owner.collection)
    assert stored() == from_the_rows
    assert ("sea", "dog") in {row[:2] for row in from_the_rows}
