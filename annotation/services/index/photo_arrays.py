"""Reads photos and their labels from the database into the engine's `Photos`."""

from collections.abc import Callable, Sequence
from datetime import UTC
from typing import Any

import numpy as np
from django.db.models import QuerySet
from scipy import sparse

from annotation.engine import cedd
from annotation.engine.corpus import Photos, empty_matrix, positions
from annotation.engine.vector_table import Vectors, VectorTable
from annotation.image_model.store import DIMENSIONS, MODEL_ID
from annotation.models import Collection, Photo, Tagging
from annotation.models.evidence import Evidence
from annotation.services.core import sql
from annotation.services.core.sql import batched
from annotation.services.index.photo_store import StoredPhotos
from annotation.services.index.tag_index import TagIndex
from annotation.services.photos import vectors

# The ids are named for both tables, or PostgreSQL may read every photo for each batch.
_FACTS = """
    SELECT model, id, COALESCE(judged_tags_id, -1), COALESCE(folder_id, -1),
        taken_at, rough_date, cedd, {embedding}
    FROM annotation_photo JOIN annotation_features ON photo_id = id
    WHERE id IN ({ids}) AND photo_id IN ({ids}) ORDER BY id
"""
_BY_HAND, _IMPORTED, _REJECTED, _SEARCH, _CLICKS = range(5)
# A tagging's value says whether the photo was tagged as a whole.
_LABEL = np.dtype([(name, "i8") for name in ("id", "photo", "tag", "user", "kind")] + [("value", "f8")])
_LABELS = f"""
    SELECT id, photo_id, tag_id, COALESCE(user_id, 0),
        CASE WHEN how IN ('{Tagging.How.IMPORTED}', '{Tagging.How.FILE}')
            THEN {_IMPORTED} ELSE {_BY_HAND} END,
        CASE WHEN whole_photo THEN 1 ELSE 0 END
    FROM annotation_tagging WHERE photo_id IN ({{ids}}) AND how <> '{Tagging.How.MACHINE}'
    UNION ALL SELECT id, photo_id, tag_id, 0, {_REJECTED}, 0
    FROM annotation_rejection WHERE photo_id IN ({{ids}})
    UNION ALL SELECT id, photo_id, tag_id, 0,
        CASE WHEN source = '{Evidence.Source.SEARCH}' THEN {_SEARCH} ELSE {_CLICKS} END, relevance
    FROM annotation_evidence WHERE photo_id IN ({{ids}})
"""


def analysed(photos: QuerySet[Photo]) -> QuerySet[Photo]:
    return photos.filter(features__model=MODEL_ID)


def features_of(photo_ids: Sequence[int]) -> dict[int, tuple[bytes, bytes]]:
    """Read the analysed photos' embeddings and CEDDs. A filter on the model would make SQLite scan."""
    these = f"photo_id IN ({sql.join_ids(photo_ids)})"
    rows = sql.run(f"SELECT photo_id, model, embedding, cedd FROM annotation_features WHERE {these}")
    return {
        photo_id: (embedding, descriptor)
        for photo_id, model, embedding, descriptor in rows
        if model == MODEL_ID
    }


def deleted_rows(collection: Collection, photo_ids: np.ndarray) -> np.ndarray:
    """Return where the photos that were deleted for good are among the ids. They left no row to read."""
    present = sql.id_array("SELECT id FROM annotation_photo WHERE collection_id = %s", [collection.pk])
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
    batches = list(batched(sorted(photo_ids))) or [[]]
    return Photos.joined(
        [_load(batch, tags, np.array(set_ids, np.int64), vectors_of or table) for batch in batches]
    )


def _load(
    photo_ids: list[int],
    tags: TagIndex,
    set_ids: np.ndarray,
    source: Callable[[np.ndarray], Vectors] | VectorTable,
) -> Photos:
    query = _FACTS.format(ids=sql.join_ids(photo_ids), embedding="NULL" if callable(source) else "embedding")
    rows = [row[1:] for row in sql.run(query) if row[0] == MODEL_ID] if photo_ids else []
    found, judged_sets, folders, times, rough_dates, descriptors, embeddings = (
        list(zip(*rows, strict=True)) or [()] * 7
    )
    ids = np.array(found, np.int64)
    clock_times = (
        time.replace(tzinfo=UTC).timestamp() if time and not rough else np.nan
        for time, rough in zip(times, rough_dates, strict=True)
    )
    return Photos.of(
        source(ids) if callable(source) else Vectors(source, source.add(vectors.from_bytes(embeddings))),
        ids=ids,
        store=StoredPhotos(tags),
        judged=positions(set_ids, list(judged_sets)),
        cedd=cedd.unpack(b"".join(descriptors)),
        taken_at=np.fromiter(clock_times, np.float64),
        folders=np.array(folders, np.int64),
        **_labels(ids, tags),
    )


def _labels(ids: np.ndarray, tags: TagIndex) -> dict[str, Any]:
    """Read the fields of `Photos` that hold what people and outside sources said."""
    found = sql.run(_LABELS.format(ids=sql.join_ids(ids.tolist()))) if len(ids) else []
    labels = np.array(found, _LABEL)
    labels = labels[np.argsort(labels["id"])]
    rows, kinds = ids.searchsorted(labels["photo"]), labels["kind"]

    def matrix(chosen: np.ndarray, *, valued: bool = False) -> sparse.csr_array:
        if not chosen.any():
            return empty_matrix(len(ids), len(tags))
        return tags.matrix(
            rows[chosen], labels["tag"][chosen], len(ids), labels["value"][chosen] if valued else None
        )

    is_tagging, pairs = kinds <= _IMPORTED, labels["tag"] * len(ids) + rows
    keyworded, taggers = np.zeros(len(ids), bool), np.full(len(ids), -1)
    keyworded[rows[is_tagging & (labels["value"] > 0)]] = True
    is_signed = labels["user"] > 0
    taggers[rows[is_signed]] = labels["user"][is_signed]  # The latest is assigned last.
    return {
        "tags": matrix(is_tagging),
        "by_hand": matrix(is_tagging & ~np.isin(pairs, pairs[kinds == _IMPORTED])),
        "rejected": matrix(kinds == _REJECTED),
        "search_relevance": matrix(kinds == _SEARCH, valued=True),
        "click_relevance": matrix(kinds == _CLICKS, valued=True),
        "keyworded": keyworded,
        "taggers": taggers,
    }
