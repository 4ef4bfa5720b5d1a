"""The part of the index that holds a collection's tags, as the engine's `Vocabulary`."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from django.db.models import Q, QuerySet
from scipy import sparse

from annotation.engine import shipped, starter
from annotation.engine.corpus import Vocabulary, positions
from annotation.engine.judged_tags import NEVER
from annotation.engine.vector_table import Vectors, VectorTable
from annotation.image_model.store import DIMENSIONS
from annotation.models import Collection, Synonym, Tag, TagVector
from annotation.models.tags import OWN
from annotation.services.core import sql, tag_tree
from annotation.services.core.sql import batched
from annotation.services.index import tag_vectors
from annotation.services.index.collection_index import Part
from annotation.services.photos import vectors
from annotation.services.tags import meanings, people, starter_words

_FIELDS = [field.attname for field in Tag._meta.concrete_fields]
# What is kept of each tag, so that a change to one costs no loop over the others. `namesake` is the starter
# word with its name or synonym, and `displaces` the starter words that it makes needless.
_ENTRY = np.dtype(
    [
        *((name, np.int64) for name in ("id", "parent", "vector_row", "own_since")),
        *((name, np.int64) for name in ("starter_row", "namesake", "text_revision")),
        *((name, bool) for name in ("is_starter", "listed", "used", "never_suggest", "is_category")),
        *((name, float) for name in ("pinned_threshold", "is_noise")),  # NaN for None
        *((name, object) for name in ("name", "key", "displaces", "row")),
    ]
)


@dataclass(frozen=True, eq=False)
class TagIndex:
    """The collection's tags, in column order. The starter words are left out while they are turned off."""

    revision: int
    with_starter: bool
    entries: np.ndarray
    vocabulary: Vocabulary

    def __len__(self) -> int:
        return len(self.entries)

    def select(self, columns: np.ndarray) -> "TagIndex":
        return replace(self, entries=self.entries[columns], vocabulary=self.vocabulary.select(columns))

    def tag(self, column: int) -> Tag:
        """Return the tag at a column. Its photo count is as of when it was read."""
        return Tag.from_db("default", _FIELDS, self.entries["row"][column])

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
        table = Vectors.of(old.vocabulary.text_vectors).table
        changed = list(collection.tags.filter(revision__gt=old.revision).values_list("id", flat=True))
        entries = _replaced(old.entries, changed, _entries(wanted, changed, old.entries, table, language))
    else:
        # Collections share the starter words' vectors. A match is multiplied by 100, so 8 bits would show.
        table = VectorTable(shipped.load().matcher.starter.vectors, added_as=np.int16)
        entries = np.empty(0, _ENTRY)
    if len(entries) != wanted.count():  # A deleted tag leaves no row to show that it changed.
        present = list(wanted.values_list("id", flat=True))
        missing = np.setdiff1d(present, entries["id"]).tolist()
        entries = _replaced(
            entries, np.setdiff1d(entries["id"], present), _entries(wanted, missing, entries, table, language)
        )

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
    vocabulary = shipped.load().matcher.starter.vocabulary(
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
    return TagIndex(collection.vocabulary_revision, with_starter, entries, vocabulary)


of = Part(_refresh).of


def _replaced(entries: np.ndarray, tag_ids: np.ndarray | list[int], fresh: np.ndarray) -> np.ndarray:
    """Return the entries by ascending id, without those of `tag_ids` and with the `fresh` ones."""
    columns = positions(entries["id"], fresh["id"])
    if len(fresh) == len(tag_ids) and np.isin(fresh["id"], tag_ids).all() and (columns >= 0).all():
        entries = entries.copy()  # A click changes only a count, and then nothing need be sorted.
        entries[columns] = fresh
        return entries
    entries = np.concatenate([entries[~np.isin(entries["id"], tag_ids)], fresh])
    return entries.take(np.argsort(entries["id"], kind="stable"))


def _entries(
    wanted: QuerySet[Tag], tag_ids: list[int], old: np.ndarray, table: VectorTable, language: str
) -> np.ndarray:
    entries = []
    for batch in batched(tag_ids):
        rows: list[Any] = list(wanted.filter(pk__in=sql.among(batch)).values_list(*_FIELDS, named=True))
        stored = TagVector.objects.filter(pk__in=sql.among(batch)).in_bulk()
        synonyms = defaultdict(list)
        theirs = Synonym.objects.filter(tag_id__in=sql.among(batch), is_starter=False)
        for tag_id, key in theirs.values_list("tag_id", "key"):
            synonyms[tag_id].append(key)

        starter_rows = np.array([tag_vectors.starter_row(row, language) for row in rows], int)
        # How a name sounds says nothing of who is in a picture.
        are_names = [people.is_name(row.path, row.is_person, row.language or language) for row in rows]
        starter_rows[are_names] = -1
        own = np.flatnonzero(starter_rows < 0).tolist()
        texts = np.zeros((len(own), DIMENSIONS), np.float32)
        for text_vector, place in zip(texts, own, strict=True):
            if not are_names[place]:
                text_vector[:] = _vector(rows[place], stored.get(rows[place].id))
        former_rows = np.append(old["vector_row"], -1)[
            positions(old["id"], [rows[place].id for place in own])
        ]
        vector_rows = starter_rows.copy()
        vector_rows[own] = table.add(texts, former_rows)
        for row, vector_row, starter_row in zip(
            rows, vector_rows.tolist(), starter_rows.tolist(), strict=True
        ):
            is_own = row.photo_count > 0 or row.listed
            own_since = row.own_since if is_own and row.own_since is not None else NEVER
            revision = stored[row.id].revision if row.id in stored else 0
            numbers = (row.id, row.parent_id or 0, vector_row, own_since)
            text = (starter_row, _namesake(row) if row.is_starter else -1, revision)
            # Nothing here recognises a face, so a name from one would land on other people's photos.
            never_suggest = row.never_suggest or row.is_person
            flags = (row.is_starter, row.listed, row.photo_count > 0, never_suggest, row.is_category)
            displaces = _displaced_by([row.key, *synonyms[row.id]], row, language) if is_own else ()
            objects = (row.name, row.key, displaces, row)
            entries.append((*numbers, *text, *flags, row.pinned_threshold, row.is_noise, *objects))
    return np.array(entries, _ENTRY)


def _vector(tag: Any, stored: TagVector | None) -> np.ndarray | float:
    is_current = stored and stored.made_from == tag_vectors.prompt_digest(tag.name, tag.description)
    return vectors.from_bytes([stored.vector])[0] if stored and is_current else 0.0


def _namesake(tag: Any) -> int:
    word = meanings.of(tag.path, tag.language or starter.ENGLISH, is_starter=True)
    return starter_words.rows_by_word().get(word, -1)


def _displaced_by(keys: list[str], tag: Any, language: str) -> tuple[int, ...]:
    """Return the starter words of which the tag's keys are other names, or plurals."""
    rows = []
    for key in keys:
        languages = (meanings.language_of(tag, language), language, starter.ENGLISH)
        rows += next(filter(None, (starter_words.rows_named(key, one) for one in languages)), [])
    return tuple(rows)
