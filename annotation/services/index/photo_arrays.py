"""Reads photos and their labels from the database into the engine's `Photos`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from django.db.models import Case, QuerySet, When
from scipy import sparse

from annotation.engine import cedd
from annotation.engine.corpus import Photos
from annotation.engine.vector_table import Vectors, VectorTable
from annotation.image_model.store import DIMENSIONS, MODEL_ID
from annotation.models import Collection, Photo, Tagging
from annotation.models.evidence import Evidence
from annotation.services.core import sql
from annotation.services.core.sql import batched
from annotation.services.index.photo_store import StoredPhotos
from annotation.services.index.tag_index import TagIndex
from annotation.services.photos import vectors


def analysed(photos: QuerySet[Photo]) -> QuerySet[Photo]:
    return photos.filter(features__model=MODEL_ID)


def features_of(photo_ids: Sequence[int], *, with_embeddings: bool = True) -> dict[int, tuple[bytes, bytes]]:
    """Read the analysed photos' embeddings and CEDDs. A filter on the model would make SQLite scan."""
    these = f"photo_id IN ({sql.join_ids(photo_ids)})"
    columns = f"photo_id, model, {'embedding' if with_embeddings else 'NULL'}, cedd"
    rows = sql.run(f"SELECT {columns} FROM annotation_features WHERE {these}")
    return {
        photo_id: (embedding, descriptor)
        for photo_id, model, embedding, descriptor in rows
        if model == MODEL_ID
    }


def deleted_rows(collection: Collection, photo_ids: np.ndarray) -> np.ndarray:
    """Return where the photos that were deleted for good are among the ids. They left no row to read."""
    present = np.fromiter(collection.photos.values_list("id", flat=True).iterator(), np.int64)
    return np.flatnonzero(~np.isin(photo_ids, present))


def load(
    photo_ids: Sequence[int],
    tags: TagIndex,
    set_ids: Sequence[int] = (),
    vectors_of: Callable[[np.ndarray], Vectors] | None = None,
) -> Photos:
    """Read those of the photos that are analysed, by ascending id. `judged` indexes `set_ids`.

    Their embeddings come from `vectors_of`, which takes ids, or else more exactly from the database.
    """
    table = VectorTable.packed(DIMENSIONS, np.int16)
    set_rows, parts = {set_id: row for row, set_id in enumerate(set_ids)}, []
    for batch in list(batched(sorted(photo_ids))) or [[]]:
        stored = features_of(batch, with_embeddings=vectors_of is None)
        photos = _load(stored, tags, set_rows)
        if vectors_of:
            embeddings = vectors_of(photos.ids)
        else:
            embeddings = Vectors(
                table, table.add(vectors.from_bytes(stored[pk][0] for pk in photos.ids.tolist()))
            )
        parts.append(replace(photos, embeddings=embeddings))
    return Photos.joined(parts)


def _load(stored: dict[int, tuple[bytes, bytes]], tags: TagIndex, set_rows: dict[int, int]) -> Photos:
    """Read all but the embeddings of the photos whose features are `stored`."""
    facts = Photo.objects.filter(pk__in=sql.among(stored)).order_by("id")
    clock_time = Case(When(rough_date="", then="taken_at"))
    rows = list(facts.values_list("id", "judged_tags_id", "folder_id", clock_time))
    ids, judged_sets, folders, times = list(zip(*rows, strict=True)) or [()] * 4
    these = f"photo_id IN ({sql.join_ids(ids)})"
    taggings = sql.run(
        f"SELECT photo_id, tag_id, whole_photo, user_id, how FROM annotation_tagging"
        f" WHERE {these} AND how <> %s ORDER BY id",
        [Tagging.How.MACHINE.value],
    )
    rejections = sql.run(f"SELECT photo_id, tag_id FROM annotation_rejection WHERE {these}")
    evidence = sql.run(f"SELECT photo_id, tag_id, relevance, source FROM annotation_evidence WHERE {these}")

    nothing = sparse.csr_array((len(ids), len(tags)), dtype=np.float32)

    def matrix(entries: list[tuple[Any, ...]], *, valued: bool = False) -> sparse.csr_array:
        if not entries:
            return nothing
        photo, tag = np.array([entry[:2] for entry in entries], np.int64).T
        values = np.array([entry[2] for entry in entries]) if valued else None
        return tags.matrix(np.searchsorted(ids, photo), tag, len(ids), values)

    last_tagger = {photo_id: user_id for photo_id, _, _, user_id, _ in taggings if user_id}
    keyworded = {photo_id for photo_id, _, whole_photo, *_ in taggings if whole_photo}
    imported = {row[:2] for row in taggings if row[4] in (Tagging.How.IMPORTED, Tagging.How.FILE)}
    return Photos.of(
        np.zeros((len(ids), 0), np.float32),
        matrix(taggings),
        ids=np.array(ids, np.int64),
        store=StoredPhotos(tags),
        by_hand=matrix([row for row in taggings if row[:2] not in imported]),
        rejected=matrix(rejections),
        keyworded=np.array([photo_id in keyworded for photo_id in ids], bool),
        judged=np.array([set_rows.get(set_id, -1) for set_id in judged_sets], np.int64),
        search_relevance=matrix([row for row in evidence if row[3] == Evidence.Source.SEARCH], valued=True),
        click_relevance=matrix([row for row in evidence if row[3] == Evidence.Source.CLICKS], valued=True),
        cedd=cedd.unpack(b"".join(stored[photo_id][1] for photo_id in ids)),
        taken_at=np.array([time.timestamp() if time else np.nan for time in times], np.float64),
        folders=np.array([folder_id or -1 for folder_id in folders], np.int64),
        taggers=np.array([last_tagger.get(photo_id, -1) for photo_id in ids], np.int64),
    )
