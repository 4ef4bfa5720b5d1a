"""Collections of made-up photos that can be learned from, with no image model."""

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from annotation.engine.scorers.base import Assessment
from annotation.models import Photo
from annotation.services.jobs import job_kinds, runner
from annotation.services.photos import previews
from annotation.services.suggestions import training
from annotation.services.suggestions.suggester import Suggester, load_suggester
from tests.engine.scorers import world
from tests.factories import give, make_photo
from tests.library import jpeg


def scene(actor, look, count, *tags, seed=0, **fields):
    embeddings = world.photos(look, count, seed=seed).embeddings
    photos = [make_photo(actor, look, embedding=embedding, **fields) for embedding in embeddings]
    if tags:
        give(actor, photos, *tags)
    return photos


def tagged_library(actor, each=12):
    return {look: scene(actor, look, each, *tags) for look, tags in world.SCENES.items()}


def refit(actor, method="learned"):
    actor.collection.refresh_from_db()
    training.fit(actor.collection, method, lambda *_: None)


def rescore(actor):
    runner.run_now(job_kinds.RESCORE, actor.collection, lambda *_: None)
    actor.collection.refresh_from_db()


def suggested(actor, photo, method=None, top=None):
    """{name: suggestion}, best first."""
    actor.collection.refresh_from_db()
    suggester = load_suggester(actor, method)
    photos = suggester.load_photos([photo.pk])
    suggester.require_no_obstacle(photos)
    return {s.tag.name: s for s in next(suggester.suggest(photos, top))}


def always_suggest(actor, monkeypatch, confidences):
    """Has every photo suggested these own tags with these confidences. Returns the tags by name."""
    tags = {tag.name: tag for tag in give(actor, [make_photo(actor)], *confidences)}
    scores = Assessment.of(np.array(list(confidences.values())))

    def selections(suggester, photos):
        return [(suggester.tag_index.columns([tags[name].pk for name in confidences]), scores)] * len(photos)

    monkeypatch.setattr(Suggester, "selections", selections)
    return tags


def with_pictures(photos):
    """Gives made-up photos a thumbnail and previews, so that pages can show them."""
    picture = ContentFile(jpeg())
    for photo in photos:
        names = [default_storage.save(previews.stored_name(photo, size), picture) for size in previews.SIZES]
        Photo.objects.filter(pk=photo.pk).update(thumbnail=names[0], width=300, height=200)
    return photos
