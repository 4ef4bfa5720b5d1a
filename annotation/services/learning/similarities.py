"""Flickr Context Similarity between a collection's tags, from its own counts and its outside tag sets."""

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from scipy import sparse

from annotation.engine import cooccurrence
from annotation.engine.corpus import tag_matrix
from annotation.models import Collection, Tag, TagPair, TagSimilarity
from annotation.services.batches import batched
from annotation.services.learning import snapshots
from annotation.services.learning.words import Words

# The table holds this many for each tag, which keeps it in proportion to the vocabulary.
MOST_SIMILAR = 50


def related(tag: Tag) -> QuerySet[TagSimilarity]:
    return tag.similarities.select_related("other").order_by("-similarity", "-together")


def matrix(collection: Collection, words: Words) -> sparse.csr_array:
    """(T, T), for every pair of tags that were ever given together."""
    pairs, values = _similarities(collection, words)
    return sparse.csr_array((values, (pairs.row, pairs.col)), pairs.shape, dtype=np.float32)


def refresh(collection: Collection) -> None:
    words = snapshots.words(collection)
    pairs, values = _similarities(collection, words)
    ids = words.vocabulary.ids
    # Two tags that met once and never appear apart are "identical"; pairs with some support go first.
    order = np.lexsort((-values, pairs.data < 2, pairs.row))
    starts = np.searchsorted(pairs.row[order], np.arange(len(words) + 1))
    stored = TagSimilarity.objects.filter(tag__collection=collection)
    unused = set(stored.values_list("tag_id", flat=True).distinct()) - set(ids[np.diff(starts) > 0].tolist())
    for batch in batched(unused):
        TagSimilarity.objects.filter(tag_id__in=batch).delete()
    for columns in batched(np.flatnonzero(np.diff(starts)), 100):  # Short transactions let taggers through.
        kept = np.concatenate(
            [order[starts[column] : starts[column + 1]][:MOST_SIMILAR] for column in columns]
        )
        fresh = [
            TagSimilarity(tag_id=ids[row], other_id=ids[column], similarity=value, together=count)
            for row, column, value, count in zip(
                pairs.row[kept], pairs.col[kept], values[kept], pairs.data[kept], strict=True
            )
        ]
        with transaction.atomic():
            Collection.objects.select_for_update().get(pk=collection.pk)  # No tag is deleted meanwhile.
            existing = set(collection.tags.values_list("id", flat=True))
            TagSimilarity.objects.filter(tag_id__in=ids[columns].tolist()).delete()
            TagSimilarity.objects.bulk_create(row for row in fresh if {row.tag_id, row.other_id} <= existing)


def _similarities(collection: Collection, words: Words) -> tuple[sparse.coo_array, np.ndarray]:
    """How often each ordered pair of different tags was given together, and its similarity."""
    own = TagPair.objects.filter(first__collection=collection).values_list(
        "first_id", "second_id", "photo_count"
    )
    first, second, count = np.fromiter(own.iterator(), np.dtype((np.int64, 3))).T
    rows = words.columns(first)
    upper = words.matrix(rows[rows >= 0], second[rows >= 0], len(words), count[rows >= 0])
    tag_ids, frequencies = (
        np.array(collection.tags.values_list("id", "photo_count"), np.int64).reshape(-1, 2).T
    )
    counts = words.matrix(np.zeros(len(tag_ids)), tag_ids, 1, frequencies).toarray()[0]
    photo_count = collection.photos.filter(tag_count__gt=0).count()

    together = upper + upper.T
    column_of = {tag.key: column for column, tag in reversed(list(enumerate(words.tags)))}
    for sets in collection.outside_tag_sets.values_list("sets", flat=True).iterator(1):
        outside = tag_matrix(
            ([column_of[key] for key in keys if key in column_of] for keys in sets), len(words)
        )
        together = together + cooccurrence.pair_counts(outside)
        counts = counts + cooccurrence.tag_counts(outside)
        photo_count += len(sets)

    every = together.tocoo()
    # The counts were read a moment apart, so a tag may just have left its last photo.
    kept = (every.row != every.col) & (every.data <= np.minimum(counts[every.row], counts[every.col]))
    pairs = sparse.coo_array(
        (every.data[kept].astype(np.int64), (every.row[kept], every.col[kept])), every.shape
    )
    return pairs, cooccurrence.context_similarity(
        pairs.data, counts[pairs.row], counts[pairs.col], photo_count
    )
