"""The part of the index that holds a collection's tags, as the engine's `Vocabulary`."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from django.db.models import Q
from scipy import sparse

from annotation.engine import shipped
from annotation.engine.corpus import Vocabulary, positions
from annotation.engine.vector_table import Vectors, VectorTable
from annotation.image_model.store import DIMENSIONS
from annotation.models import Collection, Tag
from annotation.models.tags import OWN
from annotation.services.core import tag_tree
from annotation.services.index import tag_entries
from annotation.services.index.collection_index import Part, SnapshotFormat
from annotation.services.index.snapshots import Arrays, Snapshot


@dataclass(frozen=True, eq=False)
class TagIndex:
    """The collection's tags, in column order. The starter words are left out while they are turned off."""

    revision: int
    with_starter: bool
    entries: np.ndarray
    vocabulary: Vocabulary
    unsaved: int = 0

    def __len__(self) -> int:
        return len(self.entries)

    @cached_property
    def size(self) -> int:
        """The tags that are no starter words. Every collection has those, and they are quick to read."""
        return int(np.count_nonzero(~self.entries["is_starter"]))

    def select(self, columns: np.ndarray) -> "TagIndex":
        return replace(self, entries=self.entries[columns], vocabulary=self.vocabulary.select(columns))

    def tag(self, column: int) -> Tag:
        """Return the tag at a column. Its photo count is as of when it was read."""
        return tag_entries.as_tag(self.entries["row"][column])

    @property
    def text_revisions(self) -> np.ndarray:
        """(T,) the revision at which each tag got its text vector."""
        return self.entries["text_revision"]

    @cached_property
    def pins(self) -> dict[int, float]:
        thresholds = self.entries["pinned_threshold"]
        columns = np.flatnonzero(~np.isnan(thresholds)).tolist()
        return {column: float(thresholds[column]) for column in columns}

    @cached_property
    def noise_overrides(self) -> dict[int, bool]:
        is_noise = self.entries["is_noise"]
        return {column: bool(is_noise[column]) for column in np.flatnonzero(~np.isnan(is_noise)).tolist()}

    def columns(self, tag_ids: np.ndarray | list[int]) -> np.ndarray:
        """Return the column of each id, or -1 for a tag that is not here."""
        return positions(self.vocabulary.ids, tag_ids)

    def matrix(
        self, rows: np.ndarray, tag_ids: np.ndarray, height: int, values: np.ndarray | None = None
    ) -> sparse.csr_array:
        """Build a (height, T) matrix with `values`, or ones, at the given rows and tags."""
        columns = self.columns(tag_ids)
        known = columns >= 0
        data = np.ones(known.sum(), np.float32) if values is None else values[known].astype(np.float32)
        places = (rows[known].astype(np.int32), columns[known].astype(np.int32))
        matrix = sparse.csr_array((data, places), shape=(height, len(self)))
        if values is None:
            matrix.data[:] = 1  # Several people may have given the same tag.
        return matrix


def _refresh(old: TagIndex | None, collection: Collection) -> TagIndex:
    if old is not None and old.revision >= collection.vocabulary_revision:
        return old
    language = collection.starter_language
    with_starter = collection.uses_starter_words and not collection.closed_vocabulary
    wanted = collection.tags.filter(Q() if with_starter else OWN | Q(is_starter=False))
    if old is not None and old.with_starter == with_starter:
        table, entries, unsaved = Vectors.of(old.vocabulary.text_vectors).table, old.entries, old.unsaved
        changed = list(collection.tags.filter(revision__gt=old.revision).values_list("id", flat=True))
        fresh = tag_entries.read(wanted, changed, entries, table, language)
        entries, unsaved = tag_entries.replaced(entries, changed, fresh), unsaved + len(changed)
    else:
        # Collections share the starter words' vectors. A match is multiplied by 100, so 8 bits would show.
        table = VectorTable(shipped.load().matcher.starter.vectors, added_as=np.int16)
        entries, unsaved = np.empty(0, tag_entries.ENTRY), 0
    if len(entries) != wanted.count():  # A deleted tag leaves no row to show that it changed.
        present = list(wanted.values_list("id", flat=True))
        missing = np.setdiff1d(present, entries["id"]).tolist()
        fresh = tag_entries.read(wanted, missing, entries, table, language)
        entries = tag_entries.replaced(entries, np.setdiff1d(entries["id"], present), fresh)
        unsaved += len(missing)
    vocabulary = _vocabulary(collection, entries, table)
    return TagIndex(collection.vocabulary_revision, with_starter, entries, vocabulary, unsaved)


def _vocabulary(collection: Collection, entries: np.ndarray, table: VectorTable) -> Vocabulary:
    ids = entries["id"].copy()
    parents = positions(ids, entries["parent"])
    is_own = entries["used"] | entries["listed"]
    is_new = entries["is_starter"] & ~is_own
    if collection.closed_vocabulary:
        in_open_branch = np.isin(ids, list(tag_tree.in_open_branches(collection)))
        allowed = entries["listed"] | (entries["used"] & in_open_branch)
    else:
        displaced = list(chain.from_iterable(entries["displaces"][~is_new]))
        # A parent in the owner's tree is suggested where none of its children stands out.
        is_branch = np.isin(np.arange(len(ids)), parents[is_own]) & ~entries["is_category"]
        allowed = is_own | np.where(is_new, ~np.isin(entries["namesake"], displaced), is_branch)
    return shipped.load().matcher.starter.vocabulary(
        entries["name"].tolist(),
        Vectors(table, entries["vector_row"].copy()),
        entries["starter_row"].copy(),
        ids=ids,
        parents=parents,
        suggestible=allowed & ~entries["never_suggest"],
        new=is_new,
        used=entries["used"].copy(),
        listed=entries["listed"].copy(),
    )


def _to_arrays(tags: TagIndex) -> Arrays:
    """Pack the entries, and a table of the starter words' vectors and then the other tags'."""
    matcher, vectors = shipped.load().matcher, Vectors.of(tags.vocabulary.text_vectors)
    entries, starter_count = tags.entries.copy(), len(matcher.starter.vectors)
    is_own = entries["starter_row"] < 0
    in_use = Vectors(vectors.table, np.append(np.arange(starter_count), vectors.rows[is_own]))
    entries["vector_row"][is_own] = np.arange(starter_count, len(in_use))
    table = VectorTable.packed(DIMENSIONS, np.int16)
    table.reserve(len(in_use))
    stored = Vectors(table, np.concatenate([table.add(block) for block in in_use.blocks()]))
    return tag_entries.to_arrays(entries) | {
        "with_starter": np.array([tags.with_starter]),
        "values": stored,
        "scales": table.scales[: table.count],
        "word_features": matcher.word_features(in_use).table,
    }


def _from_snapshot(snapshot: Snapshot, collection: Collection) -> TagIndex:
    arrays = snapshot.arrays
    table, entries = (
        VectorTable(arrays["values"], arrays["scales"], np.int16),
        tag_entries.from_arrays(arrays),
    )
    shipped.load().matcher.remember_word_features(table, arrays["word_features"])
    vocabulary = _vocabulary(collection, entries, table)
    return TagIndex(snapshot.revision, bool(arrays["with_starter"][0]), entries, vocabulary)


of = Part(_refresh, SnapshotFormat("tags", _to_arrays, _from_snapshot)).of
