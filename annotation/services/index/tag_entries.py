"""Reads what the index keeps of each tag, as one entry of a structured array."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
from django.db.models import QuerySet
from numpy.lib.recfunctions import repack_fields

from annotation.engine import starter
from annotation.engine.corpus import positions
from annotation.engine.judged_tags import NEVER
from annotation.engine.vector_table import VectorTable
from annotation.image_model.store import DIMENSIONS
from annotation.models import Synonym, Tag, TagVector
from annotation.services.core import sql
from annotation.services.core.sql import batched
from annotation.services.index import tag_vectors
from annotation.services.photos import vectors
from annotation.services.tags import meanings, people, starter_words

_FIELDS = [field.attname for field in Tag._meta.concrete_fields]
_OBJECTS = ("name", "key", "displaces", "row")  # The last is JSON, which takes a fifth of a model's room.
# What is kept of each tag, so that a change to one costs no loop over the others. `namesake` is the starter
# word with its name or synonym, and `displaces` the starter words that it makes needless.
ENTRY = np.dtype(
    [
        *((name, np.int64) for name in ("id", "parent", "vector_row", "own_since")),
        *((name, np.int64) for name in ("starter_row", "namesake", "text_revision")),
        *((name, bool) for name in ("is_starter", "listed", "used", "never_suggest", "is_category")),
        *((name, float) for name in ("pinned_threshold", "is_noise")),  # NaN for None
        *((name, object) for name in _OBJECTS),
    ]
)
_NUMBERS = [name for name in ENTRY.names or () if name not in _OBJECTS]


def replaced(entries: np.ndarray, tag_ids: np.ndarray | list[int], fresh: np.ndarray) -> np.ndarray:
    """Return the entries by ascending id, without those of `tag_ids` and with the `fresh` ones."""
    columns = positions(entries["id"], fresh["id"])
    if len(fresh) == len(tag_ids) and np.isin(fresh["id"], tag_ids).all() and (columns >= 0).all():
        entries = entries.copy()  # A click changes only a count, and then nothing need be sorted.
        entries[columns] = fresh
        return entries
    entries = np.concatenate([entries[~np.isin(entries["id"], tag_ids)], fresh])
    return entries.take(np.argsort(entries["id"], kind="stable"))


def read(
    wanted: QuerySet[Tag], tag_ids: list[int], old: np.ndarray, table: VectorTable, language: str
) -> np.ndarray:
    """Read those of the tags that are `wanted`, and add their text vectors to the table."""
    entries = []
    for batch in batched(tag_ids):
        rows: list[Any] = list(wanted.filter(pk__in=sql.among(batch)).values_list(*_FIELDS, named=True))
        with_vectors = TagVector.objects.filter(pk__in=sql.among(batch))
        stored: dict[int, Any] = {
            row.pk: row
            for row in with_vectors.values_list("pk", "made_from", "vector", "revision", named=True)
        }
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
            objects = (row.name, row.key, displaces, json.dumps(row))
            entries.append((*numbers, *text, *flags, row.pinned_threshold, row.is_noise, *objects))
    return np.array(entries, ENTRY)


def _vector(tag: Any, stored: Any) -> np.ndarray | float:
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


def as_tag(row: str) -> Tag:
    """Make the tag from an entry's `row`."""
    return Tag.from_db("default", _FIELDS, json.loads(row))


def to_arrays(entries: np.ndarray) -> dict[str, np.ndarray]:
    """Split entries into arrays that hold no objects."""
    objects = json.dumps([entries[name].tolist() for name in _OBJECTS]).encode()
    return {"numbers": repack_fields(entries[_NUMBERS]), "objects": np.frombuffer(objects, np.uint8)}


def from_arrays(arrays: dict[str, np.ndarray]) -> np.ndarray:
    entries = np.empty(len(arrays["numbers"]), ENTRY)
    entries[_NUMBERS] = arrays["numbers"]
    for name, values in zip(_OBJECTS, json.loads(arrays["objects"].tobytes()), strict=True):
        entries[name] = np.fromiter(values, object, len(values))
    return entries
