"""Flickr Context Similarity between a collection's tags, from its own counts and its outside tag sets."""

import numpy as np
from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet, Sum
from scipy import sparse

from annotation.engine import cooccurrence
from annotation.engine.cooccurrence import MAX_SIMILAR
from annotation.engine.corpus import tag_matrix
from annotation.engine.sampling import is_large
from annotation.models import Collection, Tag, Tagging, TagSimilarity
from annotation.services.core import sql
from annotation.services.core.sql import batched
from annotation.services.index import library_index, tag_index
from annotation.services.index.tag_index import TagIndex

# With more pairs of tags on its photos than this, a collection's taggings are taken from memory.
MAX_PAIRS_READ = 1_000_000
# Any tagging moves every similarity a little, so a tag's rows are written again only past this.
TOLERANCE = 1e-4
_ROW = np.dtype([("tag_id", np.int64), ("other_id", np.int64), ("similarity", float), ("together", np.int64)])
_COLUMNS = _ROW.names or ()


def related(tag: Tag) -> QuerySet[TagSimilarity]:
    return tag.similarities.select_related("other").order_by("-similarity", "-together")


def matrix(collection: Collection, tags: TagIndex, photo_count: int) -> sparse.csr_array:
    """Return the (T, T) similarities of the tags that were given together; in a large library the closest."""
    return _similarities(collection, tags, MAX_SIMILAR if is_large(photo_count) else None)[0]


def has_few_pairs(collection: Collection) -> bool:
    counted = collection.photos.aggregate(pairs=Sum(F("tag_count") * F("tag_count"), default=0))
    return counted["pairs"] <= MAX_PAIRS_READ


def refresh(collection: Collection) -> None:
    """Store each tag's closest tags, which keeps the table in proportion to the vocabulary."""
    tags = tag_index.of(collection)
    similarities, together = _similarities(collection, tags, MAX_SIMILAR)
    ids, starts = tags.vocabulary.ids, similarities.indptr
    revision, existing = tags.revision, ids
    has_rows = Exists(TagSimilarity.objects.filter(tag=OuterRef("pk")))
    stored_ids = np.array(collection.tags.filter(has_rows).values_list("id", flat=True), np.int64)
    # Short transactions let taggers through.
    for tag_ids in batched(np.union1d(ids[np.diff(starts) > 0], stored_ids).tolist(), 200):
        first, last = np.searchsorted(ids, [tag_ids[0], tag_ids[-1] + 1])
        entries = slice(starts[first], starts[last])
        owners = np.repeat(ids[first:last], np.diff(starts[first : last + 1]))
        columns = [owners, ids[similarities.indices[entries]], similarities.data[entries], together[entries]]
        rows = np.rec.fromarrays(columns, _ROW)
        if not (outdated := _outdated(tag_ids, rows).tolist()):
            continue
        with transaction.atomic():
            # With this lock, no tag is deleted meanwhile.
            locked = Collection.objects.select_for_update().get(pk=collection.pk)
            if locked.vocabulary_revision != revision:
                revision, existing = locked.vocabulary_revision, np.array(locked.tags.values_list("id"))
            TagSimilarity.objects.filter(tag_id__in=outdated).delete()
            whole = np.isin(rows["tag_id"], existing) & np.isin(rows["other_id"], existing)
            sql.insert(TagSimilarity, _COLUMNS, rows[whole & np.isin(rows["tag_id"], outdated)].tolist())


def _outdated(tag_ids: list[int], rows: np.ndarray) -> np.ndarray:
    """Return those of the tags whose stored rows differ from `rows`."""
    table = TagSimilarity.objects.filter(tag_id__in=tag_ids).values_list(*_COLUMNS)
    both = np.concatenate([rows, np.fromiter(table, _ROW)])
    both = both[np.lexsort((both["other_id"], both["tag_id"]))]
    # A row that is up to date now lies beside its twin.
    twins = np.all([np.abs(np.diff(both[name])) <= TOLERANCE for name in _COLUMNS], axis=0)
    firsts = np.flatnonzero(twins)
    return np.unique(np.delete(both["tag_id"], np.append(firsts, firsts + 1)))


def _similarities(
    collection: Collection, tags: TagIndex, closest: int | None
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the (T, T) similarities, and for each entry how often its two tags were given together."""
    own = _stored_tags(collection, tags) if has_few_pairs(collection) else _library_tags(collection, tags)
    outside = _outside_tag_sets(collection, tags)
    photo_count = np.count_nonzero(np.diff(own.indptr)) + outside.shape[0]
    tag_sets = sparse.vstack([own, outside], format="csr") if outside.nnz else own
    blocks, counts = cooccurrence.pair_count_blocks(tag_sets), cooccurrence.tag_counts(tag_sets)
    return cooccurrence.context_similarities(blocks, counts, photo_count, closest=closest)


def _stored_tags(collection: Collection, tags: TagIndex) -> sparse.csr_array:
    """Read the (N, T) taggings that people gave."""
    given = Tagging.objects.by_people().filter(photo__collection=collection, photo__trashed_at=None)
    pairs = given.values_list("photo_id", "tag_id").distinct()
    photo_ids, tag_ids = np.fromiter(pairs.iterator(), np.dtype((np.int64, 2))).T
    photos, rows = np.unique(photo_ids, return_inverse=True)
    return tags.matrix(rows, tag_ids, len(photos))


def _library_tags(collection: Collection, tags: TagIndex) -> sparse.csr_array:
    """Return the library's (N, T) taggings, in the columns of `tags`."""
    index = library_index.of(collection)
    if index.tag_index is tags:
        return index.photos.tags
    ids = index.tag_index.vocabulary.ids
    return index.photos.tags @ tags.matrix(np.arange(len(ids)), ids, len(ids))


def _outside_tag_sets(collection: Collection, tags: TagIndex) -> sparse.csr_array:
    matrices = [tag_matrix([], len(tags))]
    column_of = {key: column for column, key in reversed(list(enumerate(tags.entries["key"])))}
    for sets in collection.outside_tag_sets.values_list("sets", flat=True).iterator(1):
        columns = ([column_of[key] for key in keys if key in column_of] for keys in sets)
        matrices.append(tag_matrix(columns, len(tags)))
    return sparse.vstack(matrices, format="csr")
