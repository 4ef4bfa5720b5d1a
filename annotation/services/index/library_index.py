"""The part of the index that holds the library: the photos that there is something to learn from."""

from dataclasses import dataclass, replace

import numpy as np
from django.db.models.functions import Coalesce
from scipy import sparse

from annotation.engine.corpus import TAG_MATRICES, Photos
from annotation.engine.judged_tags import NO_REVISION
from annotation.engine.revised_library import RevisedLibrary, widened
from annotation.engine.vector_table import Vectors, VectorTable
from annotation.image_model.store import DIMENSIONS
from annotation.models import Collection, JudgedTags, Rejection
from annotation.models.evidence import Evidence
from annotation.services.core import sql
from annotation.services.core.sql import batched
from annotation.services.index import embedding_index, photo_arrays, tag_index
from annotation.services.index.collection_index import Part, SnapshotFormat
from annotation.services.index.embedding_index import EmbeddingIndex
from annotation.services.index.snapshots import Arrays, Snapshot
from annotation.services.index.tag_index import TagIndex

_STORED_ARRAYS = (
    *("ids", "keyworded", "judged", "cedd", "taken_at", "folders", "taggers"),
    *("judged_set_revisions", "own_since"),
)
_MATRIX_PARTS = ("data", "indices", "indptr")
# Each photo's id, and whether there is something to learn from it.
_CHANGED = """
    SELECT id, trashed_at IS NULL AND (
        tag_count > 0 OR judged_tags_id IS NOT NULL
        OR EXISTS (SELECT 1 FROM annotation_rejection WHERE photo_id = p.id)
        OR EXISTS (SELECT 1 FROM annotation_evidence WHERE photo_id = p.id)
    ) FROM annotation_photo p WHERE collection_id = %s AND (revision > %s {or_mentioned})
"""


@dataclass(frozen=True)
class LibraryIndex:
    """The library, with the tags that its matrices' columns stand for."""

    revision: int
    tag_index: TagIndex
    tag_ids: np.ndarray  # of the columns. They are the `tag_index`'s, except straight from a snapshot.
    revised: RevisedLibrary
    last_judged_tag: int = 0  # the highest id that any judged set lists
    unsaved: int = 0

    @property
    def photos(self) -> Photos:
        """The library's photos by ascending id. After an edit, that copies them all."""
        return self.revised.whole

    @property
    def size(self) -> int:
        return len(self.revised)

    def without_unused_fine_grained(self) -> "LibraryIndex":
        """Leave out the fine-grained starter words that have no label. They are most of the vocabulary."""
        tags, photos = self.tag_index, self.photos
        unused = tags.vocabulary.new & tags.vocabulary.fine_grained
        for labelled in (list(tags.pins), photos.rejected.indices, photos.evidence.indices):
            unused[labelled] = False
        if not unused.any():
            return self
        columns = np.flatnonzero(~unused)
        tags, library = tags.select(columns), RevisedLibrary.of(photos.with_columns(columns))
        return replace(self, tag_index=tags, tag_ids=tags.vocabulary.ids, revised=library)


def _refresh(old: LibraryIndex | None, collection: Collection, apart_from: int | None = None) -> LibraryIndex:
    """Read the photos that changed. The one `apart_from` may stay as it was: it is no evidence for itself."""
    tags = tag_index.of(collection)
    if old is None:
        nothing = photo_arrays.load([], tags, (), embedding_index.of(collection).vectors_of)
        old = LibraryIndex(-1, tags, tags.vocabulary.ids.copy(), RevisedLibrary.of(nothing))
    table = embedding_index.of(collection, as_of=old.revision).vectors.table
    is_current = old.tag_ids is tags.vocabulary.ids and table is _table_of(old.revised)
    if is_current and old.revision >= collection.revision:
        return old
    is_current &= old.revision >= collection.purge_revision
    changed, wanted = _changed_since(old, collection, tags)
    affected = np.union1d(wanted, changed[old.revised.holds(changed)])
    if is_current and not len(affected):  # An import changes many photos that teach nothing.
        return replace(old, revision=collection.revision, unsaved=old.unsaved + len(changed))
    if is_current and affected.tolist() == [apart_from]:
        return old
    return _updated(old, collection, tags, embedding_index.of(collection), affected, wanted)


def _updated(
    old: LibraryIndex,
    collection: Collection,
    tags: TagIndex,
    embeddings: EmbeddingIndex,
    stale_ids: np.ndarray,
    wanted_ids: np.ndarray,
) -> LibraryIndex:
    """Return `old` without the stale photos, and with the wanted ones read from the database."""
    library = old.revised
    if _table_of(library) is not embeddings.vectors.table or old.revision < collection.purge_revision:
        base, recent = (
            replace(photos, embeddings=embeddings.vectors_of(photos.ids))
            for photos in (library.base, library.recent)
        )
        library = replace(library, base=base, recent=recent)
        ids = np.concatenate([base.ids, recent.ids])
        stale_ids = np.union1d(stale_ids, ids[~embeddings.holds(ids)])

    # A judged set never changes, but it may list a tag that has come back into the vocabulary.
    has_same_sets = all(tag_id > old.last_judged_tag for tag_id in _added_tags(old, tags))
    if not (has_same_sets and np.array_equal(old.tag_ids, tags.vocabulary.ids[: len(old.tag_ids)])):
        library = RevisedLibrary.of(_with_columns(library.whole, old.tag_ids, tags))
    known_sets = widened(library.recent.judged_sets, len(tags))
    known_sets = known_sets if has_same_sets else known_sets[:0]
    revisions = dict(
        collection.judged_tag_sets.order_by("id").values_list("id", Coalesce("own_at", NO_REVISION))
    )
    new_sets, last_new_tag = _read_judged_sets(list(revisions)[known_sets.shape[0] :], tags)
    shared = {
        "judged_sets": sparse.vstack([known_sets, *new_sets], format="csr") if new_sets else known_sets,
        "judged_set_revisions": np.fromiter(revisions.values(), np.int64),
        "own_since": tags.entries["own_since"].copy(),
    }
    if not has_same_sets:
        library = RevisedLibrary.of(replace(library.base, **shared))

    wanted = wanted_ids[embeddings.holds(wanted_ids)].tolist()
    fresh = replace(photo_arrays.load(wanted, tags, list(revisions), embeddings.vectors_of), **shared)
    library = library.revised(stale_ids, fresh)
    # A base that was made anew is in this process's memory alone, until it is saved.
    unsaved = old.unsaved + len(stale_ids) if library.base.ids is old.revised.base.ids else len(library)
    revision, last_judged_tag = max(collection.revision, old.revision), max(old.last_judged_tag, last_new_tag)
    return LibraryIndex(revision, tags, tags.vocabulary.ids, library, last_judged_tag, unsaved)


def _table_of(library: RevisedLibrary) -> VectorTable:
    return Vectors.of(library.base.embeddings).table


def _added_tags(old: LibraryIndex, tags: TagIndex) -> list[int]:
    """Return the ids of the tags that `old` has no column for."""
    ids = tags.vocabulary.ids
    return [] if old.tag_ids is ids else ids[~np.isin(ids, old.tag_ids)].tolist()


def _changed_since(
    old: LibraryIndex, collection: Collection, tags: TagIndex
) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids of the photos to read again, and of those of them that belong in the library."""
    # A tag that comes back into use brings along what was said against it meanwhile.
    mentioned = {
        photo_id
        for batch in batched(_added_tags(old, tags))
        for model in (Rejection, Evidence)
        for photo_id in model.objects.filter(tag_id__in=batch).values_list("photo_id", flat=True)
    }
    query = _CHANGED.format(or_mentioned=f"OR id IN ({sql.join_ids(mentioned)})" if mentioned else "")
    ids, is_wanted = sql.integer_columns(query, [collection.pk, old.revision], 2)
    return ids, ids[is_wanted > 0]


def _read_judged_sets(set_ids: list[int], tags: TagIndex) -> tuple[list[sparse.csr_array], int]:
    """Return the sets as matrices with a row for each, and the highest tag id in them."""
    matrices, last_tag = [], 0
    for batch in batched(set_ids, 100):
        sets = list(JudgedTags.objects.filter(pk__in=batch).order_by("id").values_list("tag_ids", flat=True))
        rows = np.repeat(np.arange(len(sets)), [len(tag_ids) for tag_ids in sets])
        tag_ids = np.concatenate(sets).astype(np.int64)
        matrices.append(tags.matrix(rows, tag_ids, len(sets)))
        last_tag = max(last_tag, int(tag_ids.max(initial=0)))
    return matrices, last_tag


def _with_columns(photos: Photos, tag_ids: np.ndarray, tags: TagIndex) -> Photos:
    """Return the photos with their tags moved from the columns of `tag_ids` to the new ones."""
    columns = tags.columns(tag_ids).astype(np.int32)
    staying = np.flatnonzero(columns >= 0)

    def moved(matrix: sparse.csr_array) -> sparse.csr_array:
        kept = matrix if len(staying) == len(tag_ids) else matrix[:, staying]
        indices = columns[staying][kept.indices]
        return sparse.csr_array((kept.data, indices, kept.indptr), (kept.shape[0], len(tags)))

    matrices = {name: moved(getattr(photos, name)) for name in TAG_MATRICES}
    return replace(photos, own_since=tags.entries["own_since"].copy(), **matrices)


def _to_arrays(index: LibraryIndex) -> Arrays:
    photos = index.photos
    arrays = {"tag_ids": index.tag_ids, "last_judged_tag": np.array([index.last_judged_tag])}
    arrays |= {name: getattr(photos, name) for name in _STORED_ARRAYS}
    for name in TAG_MATRICES:
        arrays |= {f"{name}.{part}": getattr(getattr(photos, name), part) for part in _MATRIX_PARTS}
    return arrays


def _from_snapshot(snapshot: Snapshot, collection: Collection) -> LibraryIndex:
    """Return an index that `_refresh` completes: it has no vectors yet, and the columns of its time."""
    arrays, fields = snapshot.arrays, {name: snapshot.arrays[name] for name in _STORED_ARRAYS}
    for name in TAG_MATRICES:
        data, indices, starts = (arrays[f"{name}.{part}"] for part in _MATRIX_PARTS)
        fields[name] = sparse.csr_array((data, indices, starts), (len(starts) - 1, len(arrays["tag_ids"])))
    no_vectors = Vectors(VectorTable.packed(DIMENSIONS), np.zeros(len(arrays["ids"]), np.int32))
    library = RevisedLibrary.of(Photos.of(no_vectors, **fields))
    tags, [last_judged_tag] = tag_index.of(collection), arrays["last_judged_tag"].tolist()
    return LibraryIndex(snapshot.revision, tags, arrays["tag_ids"], library, last_judged_tag)


of = Part(_refresh, SnapshotFormat("library", _to_arrays, _from_snapshot)).of
