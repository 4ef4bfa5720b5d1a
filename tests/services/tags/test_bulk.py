"""Edits of many photos: their cost, and that they are right across batches."""

import tracemalloc

import pytest

from annotation.formats.keywords import Keyword
from annotation.models import Photo, Rejection, Tag, Tagging
from annotation.services.core import history
from annotation.services.core.edits import editing
from annotation.services.core.sql import BATCH_SIZE
from annotation.services.index import text_index
from annotation.services.site.backup import recount
from annotation.services.tags import decisions, tag_editing
from annotation.services.tags.tag_names import TagResolver
from tests.factories import give, make_photo

COUNT = BATCH_SIZE + 100


def named(*names):
    return [Keyword((name,), placed=False) for name in names]


@pytest.fixture
def photo_ids(owner):
    photos = (Photo(collection=owner.collection, digest=str(number)) for number in range(COUNT))
    ids = [photo.pk for photo in Photo.objects.bulk_create(photos)]
    text_index.install()  # as the edit that adds photos would
    return ids


def test_thousands_of_photos_are_tagged_and_untagged_in_a_few_dozen_queries(
    owner, photo_ids, django_assert_max_num_queries
):
    with django_assert_max_num_queries(65):
        decisions.add(owner, [*photo_ids, photo_ids[0]], named("sea", "sky"))
    assert Tagging.objects.count() == 2 * COUNT
    assert list(Tag.objects.values_list("photo_count", flat=True)) == [COUNT, COUNT]
    sea, sky = Tag.objects.order_by("name").values_list("id", flat=True)
    given = set(Tagging.objects.values_list("id", "photo", "tag", "user", "how", "whole_photo"))

    for change in (
        lambda: decisions.remove(owner, photo_ids, [sea, sky]),
        lambda: tag_editing.merge(owner, sea, sky),
        lambda: tag_editing.delete(owner, sea),
    ):
        with django_assert_max_num_queries(140):
            change()
            assert not Tagging.objects.filter(tag=sea).exists()
            history.undo(owner)
        assert set(Tagging.objects.values_list("id", "photo", "tag", "user", "how", "whole_photo")) == given
    assert (Rejection.objects.count(), recount.fix_counts(owner.collection)) == (0, 0)


def test_a_bulk_edit_holds_little_for_each_tagging(owner, photo_ids):
    tracemalloc.start()
    decisions.add(owner, photo_ids, named(*"abcdefghij"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * Tagging.objects.count()


def test_accepting_one_tag_takes_twenty_queries(owner, django_assert_max_num_queries):
    [tag], photo = give(owner, [make_photo(owner)], "sea"), make_photo(owner, tags=["sky"])
    with django_assert_max_num_queries(22):  # with the savepoint's two
        decisions.accept(owner, [photo.pk], [tag.pk])


def test_many_new_tags_take_two_queries_each_and_old_names_are_still_found(
    owner, django_assert_max_num_queries
):
    [sea] = give(owner, [make_photo(owner)], "Places|sea")
    tag_editing.change(owner, sea.pk, synonyms=["ocean"])
    with editing(owner) as edit:
        namer = TagResolver(edit)
        first = [namer.imported(keyword) for keyword in named(*map(str, range(30)))]
        with django_assert_max_num_queries(2 * 30):
            more = [namer.imported(keyword) for keyword in named(*(f"word {n}" for n in range(30)))]
        assert [namer.imported(keyword) for keyword in named("SEA", "Ocean", "WORD 7")] == [sea, sea, more[7]]
    assert len({*first, *more}) == 60
