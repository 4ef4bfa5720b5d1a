"""Matching the search box's words with photos' tags, file names, folders, titles and captions."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from pathlib import PurePosixPath

import numpy as np

from annotation.formats.errors import FormatError
from annotation.formats.keywords import clean_text, name_key
from annotation.formats.search_words import words_of
from annotation.models import Collection, Tag
from annotation.services.browsing import query_parser
from annotation.services.browsing.query_parser import Term
from annotation.services.core import sql, tag_tree
from annotation.services.core.errors import Refused
from annotation.services.index import phrase_matches, tag_words
from annotation.services.index.search_index import SearchIndex
from annotation.services.index.text_index import Phrase
from annotation.services.tags import starter_landing, tag_names


class Match(IntEnum):
    """How a photo has a term. The better, the higher."""

    SOMEWHERE = 1  # each word, or a word that starts so, in any text or tag
    IN_A_ROW = 2
    IN_NAME = 3  # in a row, in the file name or the title
    TAG = 4
    WHOLE_NAME = 5


MAX_SCORE = query_parser.MAX_TERMS * Match.WHOLE_NAME + 1
# Where more photos have a term, only its tag and whole names rank higher. Other ranks read them all again.
MAX_RANKED = 5000


@dataclass(frozen=True)
class Scores:
    """How well each photo of the search index matches. 0: not at all."""

    values: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray, score: int) -> "Scores":
        return cls(mask * np.uint8(score))

    def __and__(self, other: "Scores") -> "Scores":
        return Scores((self.values + other.values) * (np.minimum(self.values, other.values) > 0))

    def __or__(self, other: "Scores") -> "Scores":
        return Scores(np.maximum(self.values, other.values))

    def __invert__(self) -> "Scores":
        return Scores.of(self.values == 0, Match.SOMEWHERE)


@dataclass(frozen=True)
class Unknown:
    """A term that no photo has, as a tag or in a text."""

    text: str
    in_texts: bool  # It was looked for in texts too.
    is_a_tag: bool  # of the collection's own, though on no photo
    nearest: Tag | None
    corrected: str  # the search, with the nearest tag in its place


class WordSearch:
    """One search. `scores` has its result, and `tag_ids` the tags that it names."""

    def __init__(self, collection: Collection, index: SearchIndex, text: str, *, tags_only: bool) -> None:
        self._collection, self._index, self._tags_only = collection, index, tags_only
        self._text = clean_text(text)
        self._unmatched: dict[Term, list[int]] = {}
        self.tag_ids: set[int] = set()
        self.scores = self._of_search(self._text).values

    def unknown(self) -> list[Unknown]:
        found = []
        for term, tag_ids in self._unmatched.items():
            is_a_tag = self._collection.tags.filter(pk__in=tag_ids, is_starter=False).exists()
            nearest = None if is_a_tag else tag_words.nearest(self._collection, term.text)
            corrected = query_parser.with_term_replaced(self._text, term, nearest.name) if nearest else ""
            found.append(Unknown(term.text, not term.tags_only, is_a_tag, nearest, corrected))
        return found

    def _of_search(self, text: str) -> Scores:
        # The whole text may be one tag or one name, though it has operators: "black and white", "scan (2)".
        if self._tags_with_key(text):
            return self._of_term(Term(text))
        if self._tags_only:
            return query_parser.evaluate(text, self._of_term)
        named = Scores.of(self._in_texts(Phrase(words_of(text)).as_whole_name()), MAX_SCORE)
        try:
            scores = query_parser.evaluate(text, self._of_term) | named
        except Refused:
            if not self._is_a_name(text, named):
                raise
            scores = named
        if named.values.any():
            self._unmatched.clear()
        return scores

    def _is_a_name(self, text: str, named: Scores) -> bool:
        """Whether the text, with all its signs, is the file name or title of one of those photos."""
        photos = self._collection.photos.filter(pk__in=self._index.ids[named.values > 0][:100].tolist())
        rows = photos.values_list("name", "title")
        names = (one for name, title in rows for one in (name, PurePosixPath(name).stem, title))
        return name_key(text) in map(name_key, names)

    def _of_term(self, term: Term) -> Scores:
        words = words_of(term.text)
        tag_ids = self._tags_named(term.text, words)
        self.tag_ids.update(tag_ids)
        tagged = self._with_tags(tag_ids)
        scores = Scores.of(tagged, Match.TAG)
        if words and not (term.tags_only or self._tags_only):
            scores |= self._of_words(term, words, is_a_tag=bool(tagged.any()))
        if not scores.values.any():
            self._unmatched[term] = tag_ids
        return scores

    def _of_words(self, term: Term, words: list[str], *, is_a_tag: bool) -> Scores:
        phrase = Phrase(words)
        # Whoever types the tag "cat", or "not cat", does not mean "cathedral".
        may_go_on = not (term.is_quoted or term.is_negated or is_a_tag)
        parts = [words] if term.is_quoted or is_a_tag else filter(None, map(words_of, term.text.split()))
        wanted = [Phrase(part, may_go_on and len("".join(part)) > 1) for part in parts]
        find = self._in_texts if is_a_tag else self._anywhere
        found = np.ones(self._index.size, bool)
        for part in wanted:
            found &= find(part)
            if not found.any():
                return Scores.of(found, Match.SOMEWHERE)
        scores = Scores.of(found, Match.SOMEWHERE)
        if term.is_negated:
            return scores
        if np.count_nonzero(found) <= MAX_RANKED:
            scores |= Scores.of(found if wanted == [phrase] else find(phrase), Match.IN_A_ROW)
            scores |= Scores.of(self._in_texts(phrase.in_a_name()), Match.IN_NAME)
        return scores | Scores.of(self._in_texts(phrase.as_whole_name()), Match.WHOLE_NAME)

    def _in_texts(self, phrase: Phrase) -> np.ndarray:
        return phrase_matches.mask(self._collection, self._index, phrase)

    def _anywhere(self, phrase: Phrase) -> np.ndarray:
        """Return the mask of the photos that have the phrase in a text, or in the name of a tag."""
        tags = tag_words.of(self._collection)
        tag_ids = set(tags.with_words(phrase.words, is_open=phrase.is_open))
        # "york" finds what is below New York, but "water" not the starter words below "water sport".
        tag_ids |= tag_tree.with_narrower(tag_ids - tags.starter_ids)
        return self._in_texts(phrase) | self._index.with_any_tag(tag_ids)

    def _with_tags(self, tag_ids: Iterable[int]) -> np.ndarray:
        return self._index.with_any_tag(tag_tree.with_narrower(tag_ids))

    def _tags_named(self, name: str, words: list[str]) -> list[int]:
        """Return the tags with this path, name or synonym or, if no photo has those, this earlier name."""
        with suppress(FormatError):  # It is too long for a tag's name.
            keyword = tag_names.parse(self._collection, name)
            if keyword.placed and (placed := tag_names.find_path(self._collection, keyword.path)):
                return starter_landing.with_landed_words(self._collection, [placed.pk])
        tag_ids = self._tags_with_key(name)
        if self._tags_only:
            return starter_landing.with_landed_words(self._collection, tag_ids)
        # Words leave out signs, which alone tell the tag "C++" from "C#".
        if words and (not tag_ids or name.replace(" ", "").isalnum()):
            tag_ids += tag_words.of(self._collection).named(words)
        if words and not self._with_tags(tag_ids).any():
            tag_ids += tag_words.once_named(self._collection, words)
        return tag_ids + starter_landing.used_words_below(self._collection, name)

    def _tags_with_key(self, name: str) -> list[int]:
        rows = sql.run(
            "SELECT id, collection_id FROM annotation_tag WHERE collection_id = %s AND key = %s UNION ALL"
            # Asked for the collection too, SQLite would go through all of its tags.
            " SELECT tag.id, collection_id FROM annotation_synonym synonym"
            " JOIN annotation_tag tag ON tag.id = tag_id WHERE synonym.key = %s",
            [self._collection.pk, *2 * [name_key(name)]],
        )
        return [tag_id for tag_id, collection_id in rows if collection_id == self._collection.pk]
