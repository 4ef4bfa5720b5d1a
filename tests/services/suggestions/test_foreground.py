from datetime import timedelta

import numpy as np
import pytest
from django.utils import timezone

from annotation.image_model.store import DIMENSIONS, REGIONS
from annotation.models import Photo
from annotation.models.jobs import Claim
from annotation.services.exchange import adding
from annotation.services.photos import model_loader
from annotation.services.suggestions import foreground
from tests.library import jpeg, put, quiet


class MadeUpEncoder:
    def embed_with_regions(self, image):
        return np.eye(1 + REGIONS, DIMENSIONS, dtype=np.float32)


@pytest.fixture
def collection(transactional_db, owner, tmp_path, monkeypatch):
    """Three pending photos, which other threads can see."""
    monkeypatch.setattr(model_loader, "prepare", lambda _: None)
    monkeypatch.setattr(model_loader, "is_ready", lambda: True)
    monkeypatch.setattr(model_loader, "image_encoder", MadeUpEncoder)
    for number in range(3):
        put(tmp_path / "photos" / f"{number}.jpg", jpeg(number))
    adding.add(owner, [tmp_path / "photos"], None, quiet)
    return owner.collection


def test_a_command_waits_for_another_workers_photo_and_takes_it_over_when_that_dies(collection):
    Claim.objects.create(photo=Photo.objects.first(), holder="elsewhere:0")
    reported = []

    def progress(_, done, total):
        reported.append(done)
        if done == 2:
            Claim.objects.update(alive_at=timezone.now() - timedelta(hours=1))

    foreground.analyse(collection, progress)
    assert sorted(set(reported)) == [0, 2, 3]
    assert Photo.objects.filter(status=Photo.Status.READY).count() == 3


def test_an_error_in_a_batch_ends_the_command_and_leaves_the_photos_pending(collection, monkeypatch):
    def run_out_of_memory(*_):
        raise MemoryError

    monkeypatch.setattr(MadeUpEncoder, "embed_with_regions", run_out_of_memory)
    with pytest.raises(MemoryError):
        foreground.analyse(collection, quiet)
    assert Photo.objects.filter(status=Photo.Status.PENDING).count() == 3
    assert not Claim.objects.exists()
