"""Photo rows as the engine's arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import QuerySet
from scipy import sparse

from annotation.engine import cedd
from annotation.engine.corpus import Photos
from annotation.engine.siglip.store import DIMENSIONS, MODEL_ID
from annotation.engine.vector_table import Vectors, VectorTable
from annotation.models import Photo, Rejection, Tagging
from annotation.models.evidence import Evidence
from annotation.services.batches import batched
from annotation.services.learning.words import Words
from annotation.services.vision import vectors


def analysed(photos: QuerySet[Photo]) -> QuerySet[Photo]:
    return photos.filter(features__model=MODEL_ID)


def load(
    photo_ids: Sequence[int], words: Words, scope_ids: Sequence[int] = (), table: VectorTable | None = None
) -> Photos:
    """Those of the photos that are analysed, by ascending id. `judged` indexes `scope_ids`.

    Their embeddings are kept in the `table`, if one is given.
    """
    table = table or VectorTable.packed(DIMENSIONS)
    table.reserve(len(photo_ids))
    scope_rows = {scope_id: row for row, scope_id in enumerate(scope_ids)}
    batches = list(batched(sorted(photo_ids))) or [[]]
    return Photos.joined([_load(batch, words, scope_rows, table) for batch in batches])


def _load(photo_ids: list[int], words: Words, scope_rows: dict[int, int], table: VectorTable) -> Photos:
    photos = analysed(Photo.objects.filter(pk__in=photo_ids)).order_by("id")
    rows = photos.values_list(
        "id", "scope_id", "folder_id", "taken_at", "features__cedd", "features__embedding"
    )
    ids, scopes, folders, times, descriptors, embeddings = list(zip(*rows, strict=True)) or [()] * 6
    by_people = Tagging.objects.by_people().filter(photo_id__in=ids).order_by("id")
    taggings = list(by_people.values_list("photo_id", "tag_id", "whole_photo", "user_id"))
    rejections = list(Rejection.objects.filter(photo_id__in=ids).values_list("photo_id", "tag_id"))
    evidence = Evidence.objects.filter(photo_id__in=ids).values_list(
        "photo_id", "tag_id", "relevance", "source"
    )

    def matrix(entries: list[tuple[Any, ...]], *, valued: bool = False) -> sparse.csr_array:
        photo, tag = np.array([entry[:2] for entry in entries], np.int64).reshape(-1, 2).T
        values = np.array([entry[2] for entry in entries]) if valued else None
        return words.matrix(np.searchsorted(ids, photo), tag, len(ids), values)

    last_tagger = {photo_id: user_id for photo_id, _, _, user_id in taggings if user_id}
    keyworded = {photo_id for photo_id, _, whole_photo, _ in taggings if whole_photo}
    return Photos.of(
        Vectors(table, table.add(ids, vectors.from_bytes(embeddings))),
        matrix(taggings),
        ids=np.array(ids, np.int64),
        rejected=matrix(rejections),
        keyworded=np.array([photo_id in keyworded for photo_id in ids], bool),
        judged=np.array([scope_rows.get(scope_id, -1) for scope_id in scopes], np.int64),
        search_relevance=matrix([row for row in evidence if row[3] == Evidence.Source.SEARCH], valued=True),
        click_relevance=matrix([row for row in evidence if row[3] == Evidence.Source.CLICKS], valued=True),
        cedd=cedd.unpack(b"".join(descriptors)),
        taken_at=np.array([time.timestamp() if time else np.nan for time in times], np.float64),
        folders=np.array([folder_id or -1 for folder_id in folders], np.int64),
        taggers=np.array([last_tagger.get(photo_id, -1) for photo_id in ids], np.int64),
    )
