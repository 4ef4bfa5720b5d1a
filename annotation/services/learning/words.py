"""A collection's tags as the engine's arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import Q
from scipy import sparse

from annotation.engine.corpus import Vocabulary
from annotation.engine.siglip.store import DIMENSIONS
from annotation.models import Collection, Synonym, Tag, TagVector
from annotation.models.tags import OWN
from annotation.services.batches import batched
from annotation.services.vision import tag_vectors, vectors


@dataclass(frozen=True)
class Words:
    """The tags that are in use or may be suggested, in column order."""

    revision: int
    tags: list[Tag]  # Their counts are as of `revision`.
    vocabulary: Vocabulary

    def __len__(self) -> int:
        return len(self.tags)

    @cached_property
    def pins(self) -> dict[int, float]:
        thresholds = (tag.pinned_threshold for tag in self.tags)
        return {column: threshold for column, threshold in enumerate(thresholds) if threshold is not None}

    @cached_property
    def noise_overrides(self) -> dict[int, bool]:
        return {column: tag.is_noise for column, tag in enumerate(self.tags) if tag.is_noise is not None}

    def columns(self, tag_ids: np.ndarray | list[int]) -> np.ndarray:
        """The column of each id, or -1 for a tag that is not here."""
        ids = self.vocabulary.ids
        if not len(ids):
            return np.full(len(tag_ids), -1)
        found = np.searchsorted(ids, tag_ids).clip(max=len(ids) - 1)
        return np.where(ids[found] == tag_ids, found, -1)

    def matrix(
        self, rows: np.ndarray, tag_ids: np.ndarray, height: int, values: np.ndarray | None = None
    ) -> sparse.csr_array:
        """(height, T) with `values`, or ones, at the given places."""
        columns = self.columns(tag_ids)
        known = columns >= 0
        data = np.ones(known.sum(), np.float32) if values is None else values[known].astype(np.float32)
        places = (rows[known].astype(np.int32), columns[known].astype(np.int32))
        matrix = sparse.csr_array((data, places), shape=(height, len(self)))
        if values is None:
            matrix.data[:] = 1  # Several people may have given the same tag.
        return matrix


def load(collection: Collection, earlier: Words | None = None) -> Words:
    """Reads only the tags that changed since `earlier`."""
    with_starter = collection.uses_starter_words and not collection.closed_vocabulary
    wanted = collection.tags.filter(OWN | Q(is_starter=True) if with_starter else OWN)
    revisions = dict(wanted.order_by("id").values_list("id", "revision"))
    known = {
        tag.pk: (tag, vector)
        for tag, vector in (
            zip(earlier.tags, earlier.vocabulary.text_vectors, strict=True) if earlier else ()
        )
        if revisions.get(tag.pk) == tag.revision
    }
    for batch in batched(revisions.keys() - known.keys()):
        stored = {row.pk: row for row in TagVector.objects.filter(pk__in=batch)}
        known |= {tag.pk: (tag, _vector(tag, stored.get(tag.pk))) for tag in Tag.objects.filter(pk__in=batch)}

    tags = [known[tag_id][0] for tag_id in revisions if tag_id in known]
    column_of = {tag.pk: column for column, tag in enumerate(tags)}
    displaced = _displaced(collection, tags)
    vocabulary = Vocabulary(
        ids=np.array(list(column_of), np.int64),
        names=[tag.name for tag in tags],
        text_vectors=np.array([known[tag.pk][1] for tag in tags], np.float32).reshape(-1, DIMENSIONS),
        parents=np.array([column_of.get(tag.parent_id or 0, -1) for tag in tags], np.int64),
        suggestible=np.array(
            [
                not tag.never_suggest
                and tag.pk not in displaced
                and (tag.listed or not collection.closed_vocabulary)
                for tag in tags
            ],
            bool,
        ),
        starter=np.array([tag.is_starter and not tag.listed for tag in tags], bool),
    )
    return Words(collection.vocabulary_revision, tags, vocabulary)


def _vector(tag: Tag, stored: TagVector | None) -> np.ndarray:
    if (vector := tag_vectors.shipped(tag.key, tag.description)) is not None:
        return vector
    if stored and stored.made_from == tag_vectors.recipe(tag.name, tag.description):
        return vectors.from_bytes([stored.vector])[0]
    return np.zeros(DIMENSIONS, np.float32)


def _displaced(collection: Collection, tags: list[Tag]) -> set[int]:
    """The starter words for which the collection has a word of its own."""
    starter = [tag for tag in tags if not tag.is_own]
    if not starter:
        return set()
    synonyms = list(
        Synonym.objects.filter(tag__collection=collection).values_list("tag_id", "key", "is_starter")
    )
    own = {tag.key for tag in tags if tag.is_own} | {key for _, key, is_starter in synonyms if not is_starter}
    names = [(tag.pk, tag.key) for tag in starter] + [
        (tag_id, key) for tag_id, key, is_starter in synonyms if is_starter
    ]
    taken = {tag_id for tag_id, key in names if not own.isdisjoint((key, f"{key}s", f"{key}es"))}
    return taken & {tag.pk for tag in starter}
