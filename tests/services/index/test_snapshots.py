"""A large collection's index is saved to files, and the next process starts from them."""

import random
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.engine.clusters import Clusters
from annotation.models import IndexSnapshot, Photo
from annotation.services.core import history
from annotation.services.core.edits import editing
from annotation.services.core.errors import Refused
from annotation.services.index import (
    collection_index,
    embedding_index,
    library_index,
    search_index,
    snapshots,
    tag_entries,
)
from annotation.services.site.deleting import collections, trash
from annotation.services.suggestions.suggester import load_suggester
from tests.factories import give, make_actor, make_photo
from tests.services.core.test_edits import act_at_random, in_memory
from tests.tagged_collection import add_photos, fill

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture(autouse=True)
def folder(monkeypatch, settings):
    monkeypatch.setattr(collection_index, "MIN_UNSAVED", 4)
    monkeypatch.setattr(collection_index, "SECONDS_BETWEEN_SNAPSHOTS", 0)
    yield Path(settings.HOME) / "index"
    collection_index.forget_all()
    shutil.rmtree(Path(settings.HOME) / "index", ignore_errors=True)


@pytest.fixture
def photos(owner):
    return [make_photo(owner, f"subject {number}", ["sea", "sky"], camera="Ōlympus") for number in range(8)]


def contents(collection):
    """What this process holds, once its snapshots are saved."""
    held, search = in_memory(collection), search_index.of(collection)
    embeddings = embedding_index.of(collection)
    collection_index.wait_for_snapshots()
    return held | {
        "vectors": embeddings.vectors[:].tobytes(),
        "searched": {name: values.tolist() for name, values in search.columns.items()},
        "cameras": search.cameras,
        "taggings": sorted(np.transpose(search.taggings.whole()).tolist()),
    }


def after_a_restart(collection):
    collection_index.forget_all()
    return contents(collection)


def from_the_database(collection):
    collection_index.forget_all()
    snapshots.discard(collection)
    return contents(collection)


def test_the_next_process_reads_no_photo_from_the_database(owner, photos):
    expected = contents(owner.collection)
    with CaptureQueriesContext(connection) as queries:
        assert after_a_restart(owner.collection) == expected
    assert not [query for query in queries if "features" in query["sql"] and "IN (NULL)" not in query["sql"]]
    assert isinstance(embedding_index.of(owner.collection).ids.base, np.memmap)


def test_a_small_collection_has_none(owner, folder):
    make_photo(owner, tags=["sea"])
    contents(owner.collection)
    assert not folder.exists()


@pytest.mark.parametrize("seed", range(2))
def test_they_follow_any_run_of_actions_and_undos(owner, photos, seed, folder):
    chance, team, done = random.Random(seed), [owner, make_actor("second", owner.collection)], []
    for step in range(24):
        done.append(act_at_random(chance, team, photos))
        if step % 4 == 3 and (action := chance.choice(done)):
            with suppress(Refused):
                history.undo(owner, action.pk)
        followed = after_a_restart(owner.collection) if step % 3 == 2 else contents(owner.collection)
        if step % 8 == 7:
            assert followed == after_a_restart(owner.collection) == from_the_database(owner.collection)
    assert len(list(folder.glob("*/*/"))) == IndexSnapshot.objects.count() >= 3


def test_one_of_a_history_that_the_database_has_lost_is_not_used(owner, photos):
    contents(owner.collection)
    # As when the database is put back, and other edits then take the same revisions.
    IndexSnapshot.objects.all().delete()
    photos[0].taggings.all().delete()
    assert after_a_restart(owner.collection)["given"][0] == [0, 0]


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(file.read_bytes()[:140])])
def test_a_damaged_one_is_made_again(owner, photos, folder, damage):
    expected = contents(owner.collection)
    [file] = folder.glob("*-embeddings/*/values.npy")
    damage(file)
    assert after_a_restart(owner.collection) == expected
    assert snapshots.newest(owner.collection, "embeddings")


def test_the_index_serves_though_it_cannot_be_saved(owner, photos, folder):
    folder.write_text("in the way")
    give(owner, photos[:1], "boat")
    assert len(contents(owner.collection)["photos"]) == len(photos)
    folder.unlink()


@pytest.mark.parametrize("count", [1, 6])
def test_nothing_of_a_photo_stays_on_disk_once_it_is_deleted_for_good(owner, photos, folder, count):
    def is_on_disk(content):
        return any(content in file.read_bytes() for file in folder.glob("*/*/*.npy"))

    contents(owner.collection)
    vectors = embedding_index.of(owner.collection).vectors
    stored = vectors.table.values(vectors.rows[:1]).tobytes()
    assert is_on_disk(stored)
    with editing(owner) as edit:
        gone = Photo.objects.filter(pk__in=[photo.pk for photo in photos[:count]])
        edit.update(gone, trashed_at=photos[0].added_at)
    collection_index.forget_all()
    trash.empty(owner)
    assert not is_on_disk(stored)
    kept = contents(owner.collection)
    assert kept["photos"] == [photo.pk for photo in photos[count:]]
    assert kept == after_a_restart(owner.collection) == from_the_database(owner.collection)


def test_they_go_with_their_collection(owner, photos, folder):
    contents(owner.collection)
    collections.delete(owner)
    assert not list(folder.glob("*/*/*"))


def test_every_process_gets_the_same_clusters(owner, photos, monkeypatch):
    monkeypatch.setattr(embedding_index, "MAX_EXACT", 4)
    first = embedding_index.of(owner.collection).vectors
    collection_index.forget_all()
    monkeypatch.setattr("annotation.engine.clusters._fit_centres", None)
    second = library_index.of(owner.collection).photos.embeddings
    assert second.table is not first.table
    numbers = [Clusters.of(vectors.table).numbers(vectors).tolist() for vectors in (first, second)]
    assert numbers[0] == numbers[1] and len(set(numbers[0])) == 2


def test_tags_come_back_with_their_vectors_and_give_the_same_suggestions(owner, no_model, monkeypatch):
    def suggested():
        owner.collection.refresh_from_db()
        suggester = load_suggester(owner)
        [found] = suggester.suggest(suggester.load_photos([photo.pk]), top=9)
        collection_index.forget_all()
        return [(item.tag.path, pytest.approx(item.confidence, abs=1e-3)) for item in found]

    fill(owner)
    collection_index.forget_all()
    [photo], _ = add_photos(owner, 1, seed=2)
    expected = suggested()
    monkeypatch.setattr(tag_entries, "read", None)
    assert suggested() == expected and len(expected) > 3
