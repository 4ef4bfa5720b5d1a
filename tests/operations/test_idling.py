"""What a worker lets go of, and how little its sweep reads."""

import io
import time
import weakref

from annotation.models import Photo
from annotation.services.photos import analysis, decoders, model_loader
from annotation.services.site import sweep
from annotation.services.site.backup import database
from tests.image_model.real_model import converted_model
from tests.library import jpeg


def test_a_decoder_ends_once_it_has_been_idle_and_the_next_photo_gets_another(monkeypatch):
    decoders.decode(io.BytesIO(jpeg()), 36)
    process = decoders._idle[-1].process
    decoders.release_idle()
    assert process.poll() is None

    monkeypatch.setattr(decoders, "IDLE_SECONDS", 0)
    decoders.release_idle()
    assert process.poll() == 0
    assert decoders.decode(io.BytesIO(jpeg()), 36).width == 96


def test_an_encoder_is_freed_once_it_has_been_idle(monkeypatch):
    converted_model()
    encoder = weakref.ref(model_loader.image_encoder())
    model_loader.release_idle()
    assert model_loader.image_encoder() is encoder()

    monkeypatch.setitem(model_loader.IDLE_SECONDS, "ImageEncoder", 0)
    model_loader.release_idle()
    assert encoder() is None


def test_only_the_worker_that_people_wait_for_keeps_the_text_encoder(monkeypatch):
    monkeypatch.setattr(model_loader, "_encoders", {"TextEncoder": (object(), time.monotonic() - 60)})
    sweep.release_idle_models(["interactive"])
    assert model_loader._encoders
    sweep.release_idle_models(["import"])
    assert not model_loader._encoders


def test_the_next_batch_is_found_without_sorting_all_pending_photos(owner):
    Photo.objects.bulk_create(Photo(collection=owner.collection, digest=number) for number in range(3000))
    database.update_statistics()
    waiting = analysis.unclaimed().filter(collection=owner.collection, urgency__gte=0)
    plan = waiting.order_by("-urgency", "id")[:12].explain()
    assert "photos_to_analyse" in plan
    assert "TEMP B-TREE" not in plan and "Sort" not in plan
