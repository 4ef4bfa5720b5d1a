"""When a refit is made, and when it is not."""

from types import SimpleNamespace

import pytest

from annotation.engine import sampling
from annotation.models import FittedModel
from annotation.services.index import collection_index, library_index, similarities, tag_vectors
from annotation.services.photos import model_loader
from annotation.services.suggestions import foreground, training
from tests.factories import make_photo
from tests.library import quiet
from tests.services.scenes import refit


@pytest.fixture
def fits(owner, no_model, monkeypatch):
    """The refits that follow one which is said to have found 150 photos."""
    make_photo(owner, tags=["sea", "sky"])
    refit(owner)
    FittedModel.objects.update(photo_count=150)
    made = []
    monkeypatch.setattr(training, "fit", lambda *arguments: made.append(arguments))
    monkeypatch.setattr(model_loader, "prepare", lambda progress: None)
    monkeypatch.setattr(model_loader, "status", lambda: SimpleNamespace(is_ready=True))
    monkeypatch.setattr(tag_vectors, "embed_now", lambda *_: None)
    FittedModel.objects.update(summary=FittedModel.objects.get().summary | {"lacked_text_tower": False})
    return made


def add_and_learn(owner):
    make_photo(owner, tags=["sea", "boat"])
    owner.collection.refresh_from_db()
    foreground.learn(owner.collection, quiet)


def test_a_command_refits_a_small_library_after_any_change(owner, fits):
    add_and_learn(owner)
    assert len(fits) == 1


def test_a_large_library_is_not_even_read_until_enough_has_changed(owner, fits, monkeypatch):
    monkeypatch.setattr(sampling, "LARGE_LIBRARY", 100)
    collection_index.forget_all()
    with monkeypatch.context() as patch:
        patch.delattr(similarities, "refresh")
        patch.delattr(library_index, "of")
        add_and_learn(owner)
        add_and_learn(owner)
    assert not fits
    add_and_learn(owner)
    assert len(fits) == 1
