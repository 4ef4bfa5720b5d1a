"""What the starter words know of a tag: which word it is, in any spelling, and which words are broader.

A *word* here is the English name of a starter word, or of one of the groups that complete their tree. In
another language, that language's names come first, and the English ones are still understood.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Protocol

from annotation.engine import starter
from annotation.engine.starter import ENGLISH
from annotation.formats.alphabet import without_accents
from annotation.formats.keywords import name_key
from annotation.models import Tag

# People file all sorts of things under these, so they do not tell what a name below them means.
_HEADINGS = {"nature", "wild animal", "objects", "photography", "outdoors", "scenery", "built environment"}


class Named(Protocol):
    """A tag, or a row with these of its columns."""

    key: str
    description: str
    is_starter: bool
    language: str


def language_of(tag: Named, language: str) -> str:
    """Return the language in which to read the tag's name, in a collection that has this `language`."""
    if tag.is_starter:
        return tag.language or ENGLISH
    choices = filter(None, (tag.language, language, ENGLISH))
    return next((choice for choice in choices if tag.key in _words_by_own_spelling(choice)), language)


def shipped_word(tag: Named, language: str) -> str | None:
    """Return the starter word whose name and description the tag has, and so whose vector."""
    language = language_of(tag, language)
    word = _starter_names(language).get(tag.key)
    return word if word and starter.words_in(language)[word].description == tag.description else None


def of_tag(tag: Tag, language: str) -> str | None:
    """Return the word that the tag surely means, in a collection that has this `language`."""
    return of(tag.path, language_of(tag, language), is_starter=tag.is_starter)


def of(path: Sequence[str], language: str = ENGLISH, *, is_starter: bool = False) -> str | None:
    """Return the word that the tag at this path surely means: "lion" for `Animals|Lions`."""
    key = name_key(path[-1])
    if is_starter:
        return _starter_names(language).get(key)
    words = [word for word in named_by(key, language) if fits(path, word, language)]
    same = [word for word in words if name_key(name_in(language, word)) == key]
    return (same or words)[0] if same or len(words) == 1 else None


def is_name(key: str, language: str) -> bool:
    """Whether the key is that of a starter word's name in that very language."""
    return key in _starter_names(language)


def name_in(language: str, word: str) -> str:
    return starter.name_in(language, word) or word


def fits(path: Sequence[str], word: str, language: str) -> bool:
    """Whether a tag with one of the word's names means that word here. `People|Rose` is no flower."""
    if is_confirmed(path, word, language):
        return True
    is_translated = name_key(path[-1]) in _words_by_own_spelling(language)
    entry = starter.words_in(language if is_translated else ENGLISH).get(word)
    # A word has a description where its name alone is not clear, and a rare one may well be someone's name.
    if entry and (entry.description or entry.is_fine_grained):
        return False
    above = (named_by(name_key(name), language) for name in path[:-1])
    return all(not words or words & _HEADINGS for words in above)


def is_confirmed(path: Sequence[str], word: str, language: str) -> bool:
    """Whether one of the levels above the tag is a broader word of this one."""
    return any(named_by(name_key(name), language).intersection(broader(word)) for name in path[:-1])


@cache
def broader(word: str) -> tuple[str, ...]:
    """Return the words above this one, from the nearest up."""
    line = [above for parent in _parents().get(word, ()) for above in (parent, *broader(parent))]
    return tuple(reversed(dict.fromkeys(reversed(line))))  # One that is reached twice is the more general.


def above(word: str) -> list[str]:
    """Return the words above this one in the starter words' own tree, which has none of the groups."""
    parent = starter.words_in(ENGLISH)[word].parent
    return [parent, *above(parent)] if parent else []


def is_keyword(word: str) -> bool:
    """Whether someone would search for it, which they would not for a grouping such as "built things"."""
    return word not in _groupings()


def synonyms(word: str, language: str) -> list[str]:
    """Return the word's other names, without its mere plural."""
    entry = starter.words_in(language).get(word)
    return [name for name in entry.synonyms if name not in _plurals(entry.name, language)] if entry else []


@cache
def spellings(word: str, language: str) -> frozenset[str]:
    """Return the keys of all the names that people give the word."""
    keys = _own_spellings(word, language) | _own_spellings(word, ENGLISH) | _branch_spellings(word)
    return frozenset(key for key in keys if word in named_by(key, language))


def named_by(key: str, language: str = ENGLISH) -> set[str]:
    """Return the words of which this key is a spelling."""
    own = _words_by_own_spelling(language).get(key) or _words_by_own_spelling(ENGLISH).get(key, ())
    return {*own, *_words_by_branch_spelling().get(key, ())}


def singulars(key: str, language: str) -> set[str]:
    """Return the key, and those of which it may be the plural."""
    endings = ("s", "n") if language == "de" else ("s", "es")
    return {key, *map(key.removesuffix, endings)}


def _plurals(name: str, language: str) -> Iterable[str]:
    if language == "de":
        return (f"{name}n",) if name.endswith("e") else (f"{name}s", f"{name}e", f"{name}en")
    return (f"{name}s", f"{name}es", *([f"{name[:-1]}ies"] if name.endswith("y") else ()))


def _own_spellings(word: str, language: str) -> set[str]:
    name, entry = starter.name_in(language, word), starter.words_in(language).get(word)
    if name is None:
        return set()
    # German plurals are too irregular to guess: "Reise" is not the plural of "Reis".
    plurals = () if language == "de" and not name.endswith("e") else _plurals(name, language)
    return _keys([name, *plurals, *(entry.synonyms if entry else ())])


def _branch_spellings(word: str) -> set[str]:
    return _keys(_branch_names().get(word, ()))


def _keys(names: Iterable[str]) -> set[str]:
    keys = {name_key(name) for name in names}
    keys |= {re.sub("[ -]", joiner, key) for key in keys if not key.isalpha() for joiner in ("", " ", "-")}
    return keys | {without_accents(key) for key in keys if not key.isascii()}


@cache
def _starter_names(language: str) -> dict[str, str]:
    return {name_key(entry.name): word for word, entry in starter.words_in(language).items()}


@cache
def _branch_names() -> dict[str, list[str]]:
    return starter.branch_names()


@cache
def _groupings() -> set[str]:
    in_brackets = {name.strip("[]") for name in starter.groups() if name.startswith("[")}
    return in_brackets | {word.name for word in starter.words() if not word.suggestible}


@cache
def _parents() -> dict[str, list[str]]:
    parents = defaultdict(list)
    for group, members in starter.groups().items():
        for member in members:
            parents[member].append(group.strip("[]"))
    for word in starter.words():
        if word.parent:
            parents[word.name].append(word.parent)
    return parents


@cache
def _words_by_own_spelling(language: str) -> dict[str, tuple[str, ...]]:
    every = (*starter.words_in(language), *(group.strip("[]") for group in starter.groups()))
    return _by_key({word: _own_spellings(word, language) for word in every})


@cache
def _words_by_branch_spelling() -> dict[str, tuple[str, ...]]:
    return _by_key({word: _branch_spellings(word) for word in _branch_names()})


def _by_key(keys_by_word: dict[str, set[str]]) -> dict[str, tuple[str, ...]]:
    # A set for each of these keys would take 10 MB more in every process.
    words: dict[str, tuple[str, ...]] = {}
    for word, keys in keys_by_word.items():
        for key in keys:
            words[key] = (*words.get(key, ()), word)
    return words
