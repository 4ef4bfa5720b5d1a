"""Photos' regions and text matches. They stay in the database, and the engine reads those that it needs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
from django.db import IntegrityError, transaction
from scipy import sparse

from annotation.engine import shipped
from annotation.engine.corpus import Photos, Vocabulary, entries_of, lengths_of, positions
from annotation.engine.nearest import best_matches, highest
from annotation.engine.text_match.matcher import MIN_LOGIT, UNLIKELY
from annotation.engine.vector_table import Vectors
from annotation.models import TextMatches
from annotation.services.core import sql
from annotation.services.core.sql import batched
from annotation.services.index.tag_index import TagIndex
from annotation.services.photos import vectors

MAX_MATCHES = 400
# Fewer new words than this are matched when a photo is scored, which is cheaper than rewriting every row.
MIN_NEW_WORDS = 16
# A ranking reads the regions of so many more photos than it gives.
EXTRA_CANDIDATES = 200
_PHOTOS_PER_BATCH = 64
_COLUMNS = ("regions_id", "made_with", "revision", "starter", "own")
_MATCH = np.dtype([("word", "<u8"), ("logit", "<f2")])


def regions_of(photo_ids: Sequence[int] | np.ndarray) -> np.ndarray:
    """Read the photos' (n, REGIONS, D) region vectors, all zero for a photo that has none yet."""
    these = f"photo_id IN ({sql.join_ids(photo_ids)})"
    stored = dict(sql.run(f"SELECT photo_id, vectors FROM annotation_regions WHERE {these}"))
    return vectors.regions_from_bytes(stored.get(photo_id, b"") for photo_id in photo_ids)


@dataclass(frozen=True)
class _Matches:
    regions_id: int
    revision: int = -1  # Tags whose vector is newer are not in `own`.
    starter: bytes | None = None
    own: bytes = b""


_NO_REGIONS = _Matches(0)


@dataclass(frozen=True, eq=False)
class StoredPhotos:
    """The engine's `PhotoStore`. Its keys are photo ids."""

    tags: TagIndex

    def regions(self, keys: np.ndarray) -> np.ndarray:
        return regions_of(keys)

    def text_logits(self, keys: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
        logits = np.full((len(keys), len(vocabulary)), UNLIKELY, np.float32)
        stored = self._rows(keys.tolist())
        rows = [stored.get(photo_id, _NO_REGIONS) for photo_id in keys.tolist()]
        is_starter = vocabulary.starter_rows >= 0
        places, tag_ids, values = _unpacked([row.own for row in rows])
        columns = positions(vocabulary.ids, tag_ids)
        kept = np.flatnonzero((columns >= 0) & ~is_starter[columns])
        logits[places[kept], columns[kept]] = values[kept]

        places, words, values = _unpacked([row.starter or b"" for row in rows])
        # Several tags may have one starter word's text.
        columns_by_word = _columns_by_starter_word(vocabulary)
        counts = lengths_of(columns_by_word, words)
        columns = columns_by_word.indices[entries_of(columns_by_word, words)]
        logits[np.repeat(places, counts), columns] = np.repeat(values, counts)

        revisions = np.where(is_starter, -1, self._text_revisions(vocabulary))
        newer = cache(lambda revision: np.flatnonzero(revisions > revision))
        for of_photo, row in zip(logits, rows, strict=True):
            of_photo[newer(row.revision)] = np.nan
            if row.starter is None:
                of_photo[is_starter] = np.nan
        return logits

    def lacking_matches(self, photo_ids: list[int]) -> list[int]:
        """Return those of the photos whose text matches are worth computing."""
        revisions = self.tags.text_revisions[self._own_columns]
        new_words = cache(lambda revision: np.count_nonzero(revisions > revision))
        rows = sql.run(f"SELECT photo_id, made_with, revision, starter IS NULL {_rows_of(photo_ids)}")
        current, needs_starter = self._made_with, self._needs_starter
        return [
            photo_id
            for photo_id, made_with, revision, lacks_starter in rows
            if made_with != current
            or (needs_starter and lacks_starter)
            or new_words(revision) >= MIN_NEW_WORDS
        ]

    def store_matches(self, photos: Photos) -> None:
        """Compute and store the text matches that these photos lack."""
        stored, by_revision = self._rows(self.lacking_matches(photos.ids.tolist())), defaultdict(list)
        for place, photo_id in enumerate(photos.ids.tolist()):
            if photo_id in stored:
                by_revision[stored[photo_id].revision].append(place)
        for places in chain.from_iterable(
            batched(group, _PHOTOS_PER_BATCH) for group in by_revision.values()
        ):
            part = photos.take(np.array(places))
            made = self._matched(part.views(), [stored[photo_id] for photo_id in part.ids.tolist()])
            rows = [(row.regions_id, self._made_with, row.revision, row.starter, row.own) for row in made]
            updates = ", ".join(f"{name} = excluded.{name}" for name in _COLUMNS[1:])
            with suppress(IntegrityError), transaction.atomic():  # A photo was analysed anew, or deleted.
                sql.insert(TextMatches, _COLUMNS, rows, f"ON CONFLICT (regions_id) DO UPDATE SET {updates}")

    def _matched(self, views: np.ndarray, rows: list[_Matches]) -> Iterator[_Matches]:
        """Yield the rows, which are all of one revision, with the words that came since."""
        vocabulary, matcher, own = self.tags.vocabulary, shipped.load().matcher, self._own_columns
        subjects, starter = matcher.everyday.subjects(views), [row.starter for row in rows]
        if self._needs_starter and None in starter:
            named = matcher.starter_logits(views, subjects)
            starter = [_packed(_likely(np.arange(named.shape[1]), logits)) for logits in named]
        is_new = self.tags.text_revisions[own] > rows[0].revision
        known_ids, new_ids = vocabulary.ids[own[~is_new]], vocabulary.ids[own[is_new]]
        found = matcher.word_logits(views, Vectors.of(vocabulary.text_vectors).select(own[is_new]), subjects)
        for row, of_starter, logits in zip(rows, starter, found, strict=True):
            known = np.frombuffer(row.own, _MATCH)
            known = known[positions(known_ids, known["word"].astype(int)) >= 0]
            merged = np.concatenate([known, _likely(new_ids, logits)])
            yield _Matches(row.regions_id, self.tags.revision, of_starter, _packed(merged))

    def _text_revisions(self, vocabulary: Vocabulary) -> np.ndarray:
        revisions = self.tags.text_revisions
        return (
            revisions
            if vocabulary.ids is self.tags.vocabulary.ids
            else revisions[self.tags.columns(vocabulary.ids)]
        )

    @property
    def _needs_starter(self) -> bool:
        return bool((self.tags.vocabulary.starter_rows >= 0).any())

    @property
    def _own_columns(self) -> np.ndarray:
        vocabulary = self.tags.vocabulary
        return np.flatnonzero((vocabulary.starter_rows < 0) & vocabulary.has_text)

    @property
    def _made_with(self) -> str:
        """What stored matches depend on: the weights, and whether the starter words are on."""
        return f"{shipped.load().digest} {self.tags.with_starter:d}"

    def _rows(self, photo_ids: list[int]) -> dict[int, _Matches]:
        """Read the stored matches of those photos that have regions."""
        rows = sql.run(f"SELECT photo_id, id, made_with, revision, starter, own {_rows_of(photo_ids)}")
        current = self._made_with
        return {
            photo_id: _Matches(regions_id, *rest) if made_with == current else _Matches(regions_id)
            for photo_id, regions_id, made_with, *rest in rows
        }


def best_with_regions(ids: np.ndarray, embeddings: Vectors, target: np.ndarray, count: int) -> np.ndarray:
    """Return the rows of the photos that best match a vector, whole and in one region, best first."""
    candidates, whole = best_matches(embeddings, target, count + EXTRA_CANDIDATES)
    regions = regions_of(ids[candidates])
    in_a_region = np.where(regions[:, 0].any(axis=1), (regions @ target).max(axis=1), whole)
    return candidates[np.argsort(-(whole + in_a_region), kind="stable")[:count]]


def _rows_of(photo_ids: list[int]) -> str:
    return (
        "FROM annotation_regions LEFT JOIN annotation_textmatches ON regions_id = id"
        f" WHERE photo_id IN ({sql.join_ids(photo_ids)})"
    )


def _likely(words: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Return the matches that are worth storing."""
    kept = np.flatnonzero(logits >= MIN_LOGIT)
    matches = np.empty(len(kept), _MATCH)
    matches["word"], matches["logit"] = words[kept], logits[kept]
    return matches


def _packed(matches: np.ndarray) -> bytes:
    best = highest(matches["logit"].astype(np.float32), min(MAX_MATCHES, len(matches)))
    return matches.take(np.sort(best)).tobytes()


def _unpacked(packed: list[bytes]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each match's place in the list, its word and its logit."""
    matches = np.frombuffer(b"".join(packed), _MATCH)
    places = np.repeat(np.arange(len(packed)), [len(one) // _MATCH.itemsize for one in packed])
    return places, matches["word"].astype(int), matches["logit"].astype(np.float32)


def _columns_by_starter_word(vocabulary: Vocabulary) -> sparse.csr_array:
    """Return the (S, T) matrix of the tags that have each starter word's text."""
    columns = np.flatnonzero(vocabulary.starter_rows >= 0)
    shape = len(shipped.load().matcher.starter.vectors), len(vocabulary)
    return sparse.csr_array((np.ones(len(columns), bool), (vocabulary.starter_rows[columns], columns)), shape)
