"""Collections made from cached vectors, as `tagsite add` would leave them."""

import hashlib
import uuid
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import benchmarks.home  # noqa: F401

from annotation.engine.text_match import prompts_for, tag_vector
from annotation.formats.keywords import Keyword, name_key
from annotation.image_model.store import MODEL_ID
from annotation.models import Features, Photo, Regions, Synonym, Tag, Tagging, TagVector, User
from annotation.services.core import access, taggings
from annotation.services.core.edits import editing
from annotation.services.core.sql import among, batched, insert
from annotation.services.index import tag_vectors
from annotation.services.jobs import job_kinds, runner
from annotation.services.photos import vectors
from annotation.services.site.accounts import collections
from annotation.services.site.backup import database
from annotation.services.tags.tag_names import TagResolver
from training.datasets import embed_texts


def new_collection(name: str) -> access.Actor:
    database.prepare()
    owner = collections.first_administrator() or User.objects.create_superuser("admin")
    return access.operator(collections.create(name, owner))


def add_photos(
    actor: access.Actor, views: np.ndarray, fields: Iterable[dict[str, Any]] | None = None
) -> list[int]:
    ids = []
    for batch in batched(zip(views, fields or ({} for _ in views), strict=True)):
        with editing(actor) as edit:
            shared = {"collection": actor.collection, "status": Photo.Status.READY, "revision": edit.revision}
            photos = Photo.objects.bulk_create(
                Photo(
                    digest=hashlib.sha256(uuid.uuid4().bytes).hexdigest(),
                    **{"name": "photo.jpg"} | shared | more,
                )
                for _, more in batch
            )
            Features.objects.bulk_create(
                Features(photo=photo, model=MODEL_ID, embedding=vectors.to_bytes(found[0]), cedd=bytes(54))
                for photo, (found, _) in zip(photos, batch, strict=True)
            )
            Regions.objects.bulk_create(
                Regions(photo=photo, vectors=vectors.regions_to_bytes(found[1:]))
                for photo, (found, _) in zip(photos, batch, strict=True)
            )
        ids += [photo.pk for photo in photos]
    return ids


def add_words(
    actor: access.Actor, names: Iterable[str], text_vectors: np.ndarray | None = None
) -> dict[str, int]:
    """Lists the names in the vocabulary, with their text vectors. Returns their ids."""
    keys = {name: name_key(name) for name in names}
    if text_vectors is None:
        text_vectors = np.array([tag_vector(embed_texts(prompts_for(name))) for name in keys])
    with editing(actor) as edit:
        tags, synonyms = edit.collection.tags.all(), Synonym.objects.filter(tag__collection=edit.collection)
        known = {key for rows in (tags, synonyms) for key in rows.values_list("key", flat=True)}
        # The resolver takes milliseconds for a word, so the new ones go past it.
        new = {key: name for name, key in reversed(keys.items()) if key not in known}
        rows = [
            {"collection_id": edit.collection.pk, "name": name, "key": key, "path": [name]}
            for name, key in keys.items()
            if new.get(key) == name
        ]
        resolver = TagResolver(edit)
        found = {
            key: resolver.imported(Keyword((name,), placed=False)).pk
            for name, key in keys.items()
            if key in known
        }
        found |= zip((row["key"] for row in rows), edit.insert(Tag, rows), strict=True)
        ids = {name: found[key] for name, key in keys.items()}
        spelled = dict(tags.values_list("id", "name"))
        made = (
            (pk, tag_vectors.prompt_digest(spelled[pk], ""), vectors.to_bytes(vector), 0)
            for pk, vector in dict(zip(ids.values(), text_vectors, strict=True)).items()
        )
        insert(TagVector, ("tag_id", "made_from", "vector", "revision"), made)
        for batch in batched(ids.values()):
            edit.update(Tag.objects.filter(pk__in=among(batch)), listed=True)
    return ids


def add_taggings(actor: access.Actor, photo_ids: Sequence[int], tag_ids: Sequence[Iterable[int]]) -> None:
    for batch in batched(zip(photo_ids, tag_ids, strict=True)):
        with editing(actor) as edit:
            taggings.add(edit, ((photo, tag) for photo, tags in batch for tag in tags), Tagging.How.IMPORTED)


def learn(actor: access.Actor) -> None:
    runner.run_now(job_kinds.LEARN, actor.collection, lambda *_: None, force=True)
    actor.collection.refresh_from_db()


def rescore(actor: access.Actor) -> None:
    runner.run_now(job_kinds.RESCORE, actor.collection, lambda *_: None)
    actor.collection.refresh_from_db()
