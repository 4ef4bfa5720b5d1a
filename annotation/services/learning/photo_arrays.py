"""Photo rows as the engine's arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import QuerySet

from annotation.engine import cedd
from annotation.engine.corpus import Photos
from annotation.engine.siglip.store import DIMENSIONS, MODEL_ID
from annotation.models import Photo, Rejection, Tagging
from annotation.models.evidence import Evidence
from annotation.services.batches import batched
from annotation.services.learning.words import Words
from annotation.services.vision import vectors


def analysed(photos: QuerySet[Photo]) -> QuerySet[Photo]:
    return photos.filter(features__model=MODEL_ID)


def load(
    photo_ids: Sequence[int], words: Words, scope_ids: Sequence[int] = (), spare_rows: int = 0
) -> Photos:
    """Those of the photos that are analysed, by ascending id. `judged` indexes `scope_ids`.

    The embeddings are a view of a buffer with `spare_rows` more.
    """
    buffer = np.empty((len(photo_ids) + spare_rows, DIMENSIONS), np.float32)
    facts: list[tuple[Any, ...]] = []
    taggings: list[tuple[Any, ...]] = []
    rejections: list[tuple[Any, ...]] = []
    evidence: list[tuple[Any, ...]] = []
    for batch in batched(sorted(photo_ids)):
        photos = analysed(Photo.objects.filter(pk__in=batch)).order_by("id")
        rows = list(
            photos.values_list(
                "id", "scope_id", "folder_id", "taken_at", "features__cedd", "features__embedding"
            )
        )
        buffer[len(facts) : len(facts) + len(rows)] = vectors.from_bytes(row[-1] for row in rows)
        facts += [row[:-1] for row in rows]
        these = {"photo_id__in": [row[0] for row in rows]}
        by_people = Tagging.objects.by_people().filter(**these).order_by("id")
        taggings += by_people.values_list("photo_id", "tag_id", "whole_photo", "user_id")
        rejections += Rejection.objects.filter(**these).values_list("photo_id", "tag_id")
        evidence += Evidence.objects.filter(**these).values_list("photo_id", "tag_id", "relevance", "source")

    ids = np.array([row[0] for row in facts], np.int64)

    def matrix(entries: list[tuple[Any, ...]], *, valued: bool = False) -> Any:
        photo, tag = np.array([entry[:2] for entry in entries], np.int64).reshape(-1, 2).T
        values = np.array([entry[2] for entry in entries]) if valued else None
        return words.matrix(np.searchsorted(ids, photo), tag, len(ids), values)

    last_tagger = {photo_id: user_id for photo_id, _, _, user_id in taggings if user_id}
    scope_rows = {scope_id: row for row, scope_id in enumerate(scope_ids)}
    return Photos.of(
        buffer[: len(ids)],
        matrix(taggings),
        ids=ids,
        rejected=matrix(rejections),
        keyworded=np.isin(ids, [photo_id for photo_id, _, whole_photo, _ in taggings if whole_photo]),
        judged=np.array([scope_rows.get(row[1], -1) for row in facts], np.int64),
        search_relevance=matrix([row for row in evidence if row[3] == Evidence.Source.SEARCH], valued=True),
        click_relevance=matrix([row for row in evidence if row[3] == Evidence.Source.CLICKS], valued=True),
        cedd=cedd.unpack(b"".join(row[4] for row in facts)),
        taken_at=np.array([row[3].timestamp() if row[3] else np.nan for row in facts], np.float64),
        folders=np.array([row[2] or -1 for row in facts], np.int64),
        taggers=np.array([last_tagger.get(row[0], -1) for row in facts], np.int64),
    )
