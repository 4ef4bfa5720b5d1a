"""The part of the index that holds the names of a collection's tags, in the forms that are searched."""

import difflib
import re
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import F, Q

from annotation.formats.alphabet import without_accents
from annotation.formats.search_words import words_of
from annotation.models import Collection, Synonym, Tag
from annotation.models.tags import OWN
from annotation.services.index.collection_index import Part

MIN_LIKENESS = 0.7

_SEPARATOR = re.compile(r"[\s_'’.-]")


class TagNames(NamedTuple):
    name: str
    parent_id: int | None
    spaced_key: str  # after a space, as each further word is
    bare_key: str
    words: str  # of its name and synonyms, without case or accents: "| golden retriever | goldie |"


@dataclass(frozen=True)
class TagWords:
    """Some of its tags may have been deleted since."""

    revision: int = -1
    tags: dict[int, TagNames] = field(default_factory=dict)
    starter_ids: frozenset[int] = frozenset()
    letters: frozenset[str] = frozenset()  # of the bare keys

    def named(self, words: Sequence[str]) -> list[int]:
        return self._containing(f"| {' '.join(words)} |")

    def with_words(self, words: Sequence[str], *, is_open: bool) -> list[int]:
        """Return the tags that have these words in a row. With `is_open`, the last may go on."""
        return self._containing(f" {' '.join(words)}{'' if is_open else ' '}")

    def with_word_starting(self, key: str) -> list[int]:
        """Return the tags whose key has a word that starts so."""
        wanted = f" {key}"
        return [pk for pk, tag in self.tags.items() if wanted in tag.spaced_key]

    def spelt(self, bare_keys: Container[str]) -> list[int]:
        return [pk for pk, tag in self.tags.items() if tag.bare_key in bare_keys]

    def _containing(self, part: str) -> list[int]:
        return [pk for pk, tag in self.tags.items() if part in tag.words]


def bare(key: str) -> str:
    """Strip accents, spaces and hyphens."""
    return key if key.isascii() and key.isalnum() else _SEPARATOR.sub("", without_accents(key)) or key


def _refresh(old: TagWords | None, collection: Collection) -> TagWords:
    old = old or TagWords()
    if old.revision >= collection.vocabulary_revision:
        return old
    changed = collection.tags.filter(revision__gt=old.revision)
    rows = list(changed.values_list("id", "name", "key", "parent", "is_starter"))
    synonyms = defaultdict(list)
    for pk, name in Synonym.objects.filter(tag__in=changed, is_starter=False).values_list("tag", "name"):
        synonyms[pk].append(name)
    tags = {
        pk: TagNames(name, parent_id, f" {key}", bare(key), _joined([name, *synonyms.get(pk, ())]))
        for pk, name, key, parent_id, _ in rows
    }
    starter_ids = old.starter_ids.difference(tags).union(pk for pk, *_, is_starter in rows if is_starter)
    letters = old.letters.union(filter(str.isalpha, set("".join(tag.bare_key for tag in tags.values()))))
    return TagWords(collection.vocabulary_revision, old.tags | tags, starter_ids, letters)


def _joined(names: list[str]) -> str:
    return f"| {' | '.join(' '.join(words_of(name)) for name in names)} |"


of = Part(_refresh).of


def once_named(collection: Collection, words: list[str]) -> list[int]:
    """Return the tags that had this name before they were renamed or merged."""
    former = collection.former_paths.filter(tag__isnull=False).exclude(key=F("tag__key"))
    return [tag_id for key, tag_id in former.values_list("key", "tag") if words_of(key) == words]


def nearest(collection: Collection, text: str) -> Tag | None:
    """Return the collection's own tag whose name or synonym is spelt most like the text, if one is close."""
    index, wanted = of(collection), " ".join(words_of(text))
    candidates = defaultdict(list)
    # A slip seldom changes both ends of a word, and comparing every name would be slow.
    start, end = f"| {wanted[:2]}", f"{wanted[-2:]} |"
    for pk, names in index.tags.items():
        if start in names.words or end in names.words:
            for name in names.words[2:-2].split(" | "):
                if abs(len(name) - len(wanted)) <= 2:
                    candidates[name].append(pk)
    for name in difflib.get_close_matches(wanted, candidates, 10, MIN_LIKENESS):
        tags = collection.tags.filter(OWN | Q(is_starter=False), pk__in=candidates[name])
        if name != wanted and (tag := tags.order_by("-photo_count", "id").first()):
            return tag
    return None
