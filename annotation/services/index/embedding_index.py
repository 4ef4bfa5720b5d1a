"""The part of the index that holds every photo's embedding. The library's photos use the same ones."""

from dataclasses import dataclass, replace

import numpy as np

from annotation.engine.clusters import Clusters
from annotation.engine.corpus import positions
from annotation.engine.nearest import MAX_EXACT
from annotation.engine.vector_table import Vectors, VectorTable
from annotation.image_model.store import DIMENSIONS
from annotation.models import Collection
from annotation.services.core import sql
from annotation.services.core.sql import batched
from annotation.services.index import photo_arrays
from annotation.services.index.collection_index import Part, SnapshotFormat
from annotation.services.index.snapshots import Arrays, Snapshot
from annotation.services.photos import vectors

_NOT_KNOWN = 0
_CHANGED = f"""
    SELECT p.id, COALESCE(r.id, {_NOT_KNOWN}), trashed_at IS NOT NULL
    FROM annotation_photo p LEFT JOIN annotation_regions r ON photo_id = p.id
    WHERE collection_id = %s AND revision > %s
"""


@dataclass(frozen=True)
class EmbeddingIndex:
    """The embeddings of every analysed photo outside the trash, by ascending id."""

    revision: int
    ids: np.ndarray
    vectors: Vectors
    # The id of each photo's `Regions`. Each analysis makes a new row, so an edit needs no vector read again.
    analyses: np.ndarray
    unsaved: int = 0

    @property
    def size(self) -> int:
        return len(self.ids)

    def holds(self, photo_ids: np.ndarray) -> np.ndarray:
        return positions(self.ids, photo_ids) >= 0

    def vectors_of(self, photo_ids: np.ndarray) -> Vectors:
        """Return the photos' vectors. One that is not here gets any."""
        rows = np.append(self.vectors.rows, 0) if len(photo_ids) and not len(self.ids) else self.vectors.rows
        return Vectors(self.vectors.table, rows[positions(self.ids, photo_ids)])


def _refresh(old: EmbeddingIndex | None, collection: Collection, as_of: int | None = None) -> EmbeddingIndex:
    """Read the photos that changed. A caller that needs no newer revision than `as_of` may say so."""
    if old is None:
        no_ids, table = np.zeros(0, np.int64), VectorTable.packed(DIMENSIONS)
        old = EmbeddingIndex(-1, no_ids, Vectors(table, np.zeros(0, np.int32)), no_ids)
    if old.revision >= (collection.revision if as_of is None else max(as_of, collection.purge_revision)):
        return old
    ids, analyses, trashed = sql.integer_columns(_CHANGED, [collection.pk, old.revision], 3)
    places = positions(old.ids, ids)
    is_same = (places >= 0) & (trashed == 0) & (analyses != _NOT_KNOWN)
    is_same[is_same] = old.analyses[places[is_same]] == analyses[is_same]
    stale = places[(places >= 0) & ~is_same]
    if 0 <= old.revision < collection.purge_revision:
        stale = np.union1d(stale, photo_arrays.deleted_rows(collection, old.ids))
    wanted = np.flatnonzero(~is_same & (trashed == 0))
    index = replace(old, revision=collection.revision, unsaved=old.unsaved + len(ids))
    wanted = wanted[np.argsort(ids[wanted])]
    return _updated(index, stale, ids[wanted], analyses[wanted]) if len(stale) or len(wanted) else index


def _updated(old: EmbeddingIndex, stale: np.ndarray, ids: np.ndarray, analyses: np.ndarray) -> EmbeddingIndex:
    """Return `old` without its `stale` places, and with those of the ascending `ids` that are analysed."""
    table, rows = old.vectors.table, np.full(len(ids), -1, np.int32)
    table.reserve(len(ids))
    for batch in batched(ids.tolist()):
        features = photo_arrays.features_of(batch)
        places = positions(old.ids, list(features))
        former_rows = np.where(places >= 0, old.vectors.rows[places], -1) if len(old.ids) else None
        embeddings = vectors.from_bytes(embedding for embedding, _ in features.values())
        rows[ids.searchsorted(list(features))] = table.add(embeddings, former_rows)
    before, now = (old.ids, old.vectors.rows, old.analyses), (ids, rows, analyses)
    kept = [np.delete(values, stale) for values in before] if len(stale) else before
    places = kept[0].searchsorted(ids[rows >= 0])
    ids, rows, analyses = (np.insert(one, places, new[rows >= 0]) for one, new in zip(kept, now, strict=True))
    return replace(old, ids=ids, vectors=Vectors(table, rows), analyses=analyses)


def _to_arrays(index: EmbeddingIndex) -> Arrays:
    table, order, clustered = index.vectors.table, np.arange(index.size), {}
    if index.size > MAX_EXACT:
        clusters = Clusters.of(table)
        numbers = clusters.numbers(index.vectors)
        order = np.argsort(numbers, kind="stable")  # so that a search reads a few runs of the file
        clustered = {"centres": clusters.centres, "clusters": numbers[order]}
    stored = index.vectors.select(order)
    return clustered | {
        "ids": index.ids,
        "analyses": index.analyses,
        "rows": np.argsort(order).astype(np.int32),
        "values": stored,
        "scales": table.scales[stored.rows],
    }


def _from_snapshot(snapshot: Snapshot, collection: Collection) -> EmbeddingIndex:
    arrays = snapshot.arrays
    table = VectorTable(arrays["values"], arrays["scales"])
    if "centres" in arrays:
        Clusters(arrays["centres"]).restore(table, arrays["clusters"])
    return EmbeddingIndex(
        snapshot.revision, arrays["ids"], Vectors(table, arrays["rows"]), arrays["analyses"]
    )


of = Part(_refresh, SnapshotFormat("embeddings", _to_arrays, _from_snapshot)).of
