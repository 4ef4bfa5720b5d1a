import threading
from types import SimpleNamespace

from annotation.models import Collection
from annotation.services.browsing.search import Criteria, Search
from annotation.services.index import collection_index
from annotation.services.index.collection_index import Part
from tests.factories import make_photo


def load_once(old, collection):
    return old or SimpleNamespace(revision=collection.revision)


def test_the_grid_loads_no_vectors(owner):
    photo = make_photo(owner, tags=["a"])
    assert Search(owner, Criteria(q="a")).ids() == [photo.pk]
    parts = collection_index._indexes[owner.collection.pk].slots
    assert [part.stored_as.name for part in parts if part.stored_as] == ["search"]


def test_only_the_collections_in_latest_use_are_kept():
    part = Part(load_once)
    first, second, *others = (Collection(pk=pk) for pk in range(collection_index.MAX_COLLECTIONS + 1))
    kept, dropped = part.of(first), part.of(second)
    for collection in (first, *others):
        part.of(collection)
    assert part.of(first) is kept
    assert part.of(second) is not dropped


def test_a_part_that_is_loading_holds_up_no_other():
    collection, answered = Collection(pk=1), threading.Event()

    def load_slowly(old, collection):
        threading.Thread(target=lambda: Part(load_once).of(collection) and answered.set()).start()
        return answered.wait(30)

    assert Part(load_slowly).of(collection)
