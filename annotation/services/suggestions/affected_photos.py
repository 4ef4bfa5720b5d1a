"""Finds the photos whose suggestions depend most on some photos' labels: their shoots and look-alikes.

A label also moves other photos' scores, but so little that they wait until all are scored again.
"""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from annotation.engine.nearest import NearestNeighbours
from annotation.engine.scorers.learned.neighbours import TIME_SCALES
from annotation.models import Collection
from annotation.services.core import sql
from annotation.services.index import embedding_index

# Only so many photos are followed up, so that a bulk edit costs little more than its own photos do.
MAX_FOLLOWED = 100
# For each, so many before it and after it in its folder and in time, and so many look-alikes.
NEIGHBOURS = 64
MIN_COSINE = 0.8
SHOOT = timedelta(seconds=TIME_SCALES["hours"])


def of(collection: Collection, photo_ids: Sequence[int]) -> set[int]:
    """Return the ids of the photos that the labels of the first `MAX_FOLLOWED` bear on."""
    if not (photo_ids := photo_ids[:MAX_FOLLOWED]):
        return set()
    return _in_their_shoots(collection, photo_ids) | _look_alikes(collection, photo_ids)


def _in_their_shoots(collection: Collection, photo_ids: Sequence[int]) -> set[int]:
    photos, found = collection.photos.values_list("id", flat=True), set[int]()
    sources = collection.photos.filter(pk__in=sql.among(photo_ids))
    for pk, folder_id, taken_at, dated_at in sources.values_list("id", "folder", "taken_at", "dated_at"):
        sides = []
        if folder_id:
            sides.append(photos.filter(folder=folder_id, pk__lt=pk).order_by("-id"))
            sides.append(photos.filter(folder=folder_id, pk__gt=pk).order_by("id"))
        if taken_at:
            sides.append(photos.filter(dated_at__range=(dated_at - SHOOT, dated_at)).order_by("-dated_at"))
            sides.append(photos.filter(dated_at__range=(dated_at, dated_at + SHOOT)).order_by("dated_at"))
        for side in sides:
            found.update(side[:NEIGHBOURS])
    return found


def _look_alikes(collection: Collection, photo_ids: Sequence[int]) -> set[int]:
    index, ids = embedding_index.of(collection), np.array(photo_ids)
    if not len(ids := ids[index.holds(ids)]):
        return set()
    rows, cosines = NearestNeighbours(index.vectors).find(index.vectors_of(ids)[:], NEIGHBOURS)
    return set(index.ids[rows[cosines >= MIN_COSINE]].tolist())
