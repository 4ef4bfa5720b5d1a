"""A collection's tags as the engine's arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import Q, QuerySet
from scipy import sparse

from annotation.engine.corpus import Vocabulary
from annotation.engine.judged_tags import NEVER
from annotation.engine.siglip.store import DIMENSIONS
from annotation.engine.vector_table import Vectors, VectorTable
from annotation.models import Collection, Synonym, Tag, TagVector
from annotation.models.tags import OWN
from annotation.services import sql
from annotation.services.batches import batched
from annotation.services.vision import tag_vectors, vectors

# What is kept of each tag, so that a change to one costs no loop over the others.
_ENTRY = np.dtype(
    [
        *((name, np.int64) for name in ("id", "parent", "vector_row", "own_since")),
        *((name, bool) for name in ("is_starter", "listed", "is_own", "never_suggest")),
        *((name, float) for name in ("pinned_threshold", "is_noise")),  # NaN for None
        *((name, object) for name in ("name", "key", "tag")),
    ]
)


@dataclass(frozen=True, eq=False)
class Words:
    """The tags that are in use or may be suggested, in column order."""

    revision: int
    with_starter: bool
    entries: np.ndarray
    vocabulary: Vocabulary

    def __len__(self) -> int:
        return len(self.entries)

    @cached_property
    def tags(self) -> list[Tag]:
        """Their counts are as of when they were read."""
        return self.entries["tag"].tolist()

    @cached_property
    def pins(self) -> dict[int, float]:
        thresholds = self.entries["pinned_threshold"]
        return {
            column: float(thresholds[column]) for column in np.flatnonzero(~np.isnan(thresholds)).tolist()
        }

    @cached_property
    def noise_overrides(self) -> dict[int, bool]:
        is_noise = self.entries["is_noise"]
        return {column: bool(is_noise[column]) for column in np.flatnonzero(~np.isnan(is_noise)).tolist()}

    def columns(self, tag_ids: np.ndarray | list[int]) -> np.ndarray:
        """The column of each id, or -1 for a tag that is not here."""
        return _columns(self.vocabulary.ids, tag_ids)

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
    if earlier and earlier.with_starter == with_starter:
        table = Vectors.of(earlier.vocabulary.text_vectors).table
        changed = list(collection.tags.filter(revision__gt=earlier.revision).values_list("id", flat=True))
        kept = earlier.entries[~np.isin(earlier.entries["id"], changed)]
        entries = np.concatenate([kept, _entries(wanted, changed, table)])
    else:
        # A match with a text is multiplied by 100, so 8 bits would show.
        table, entries = VectorTable.packed(DIMENSIONS, np.int16), np.empty(0, _ENTRY)
    if len(entries) != wanted.count():  # A deleted tag leaves no row to show that it changed.
        present = list(wanted.values_list("id", flat=True))
        table.reserve(len(present))
        missing = np.setdiff1d(present, entries["id"]).tolist()
        entries = np.concatenate([entries[np.isin(entries["id"], present)], _entries(wanted, missing, table)])

    entries = entries.take(np.argsort(entries["id"], kind="stable"))
    ids = entries["id"].copy()
    allowed = (
        entries["listed"] if collection.closed_vocabulary else ~np.isin(ids, _displaced(collection, entries))
    )
    vocabulary = Vocabulary(
        ids=ids,
        names=entries["name"].tolist(),
        text_vectors=Vectors(table, entries["vector_row"].copy()),
        parents=_columns(ids, entries["parent"]),
        suggestible=allowed & ~entries["never_suggest"],
        starter=entries["is_starter"] & ~entries["listed"],
    )
    return Words(collection.vocabulary_revision, with_starter, entries, vocabulary)


def _entries(wanted: QuerySet[Tag], tag_ids: list[int], table: VectorTable) -> np.ndarray:
    entries = []
    for batch in batched(tag_ids):
        tags = list(wanted.filter(pk__in=sql.among(batch)))
        stored = {
            pk: row
            for pk, *row in TagVector.objects.filter(pk__in=sql.among(batch)).values_list(
                "pk", "made_from", "vector"
            )
        }
        texts = np.array([_vector(tag, *stored.get(tag.pk, ("", b""))) for tag in tags]).reshape(
            -1, DIMENSIONS
        )
        for tag, row in zip(tags, table.add([tag.pk for tag in tags], texts).tolist(), strict=True):
            flags = (tag.is_starter, tag.listed, tag.is_own, tag.never_suggest)
            overrides = (tag.pinned_threshold, tag.is_noise)
            own_since = NEVER if tag.judged_since is None else tag.judged_since
            numbers = (tag.pk, tag.parent_id or 0, row, own_since)
            entries.append((*numbers, *flags, *overrides, tag.name, tag.key, tag))
    return np.array(entries, _ENTRY)


def _vector(tag: Tag, made_from: str, stored: bytes) -> np.ndarray:
    if (vector := tag_vectors.shipped(tag.key, tag.description)) is not None:
        return vector
    if made_from == tag_vectors.recipe(tag.name, tag.description):
        return vectors.from_bytes([stored])[0]
    return np.zeros(DIMENSIONS, np.float32)


def _columns(ids: np.ndarray, tag_ids: np.ndarray | list[int]) -> np.ndarray:
    if not len(ids):
        return np.full(len(tag_ids), -1)
    found = np.searchsorted(ids, tag_ids).clip(max=len(ids) - 1)
    return np.where(ids[found] == tag_ids, found, -1)


def _displaced(collection: Collection, entries: np.ndarray) -> list[int]:
    """The starter words for which the collection has a word of its own."""
    is_own = entries["is_own"]
    if is_own.all():
        return []
    synonyms = list(
        Synonym.objects.filter(tag__collection=collection).values_list("tag_id", "key", "is_starter")
    )
    own = {*entries["key"][is_own].tolist(), *(key for _, key, is_starter in synonyms if not is_starter)}
    starter = dict(zip(entries["id"][~is_own].tolist(), entries["key"][~is_own].tolist(), strict=True))
    names = [
        *starter.items(),
        *((pk, key) for pk, key, is_starter in synonyms if is_starter and pk in starter),
    ]
    return [tag_id for tag_id, key in names if not own.isdisjoint((key, f"{key}s", f"{key}es"))]
