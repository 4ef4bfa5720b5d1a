"""Names that are probably meant as one tag: plurals, other accents and typing slips."""

from collections.abc import Iterator

from annotation.formats.keywords import name_key
from annotation.models import Collection, Tag
from annotation.services.core import sql
from annotation.services.core.access import Actor
from annotation.services.index import tag_lookup, tag_words

SHOWN = 3
# Shorter words differ by a letter on purpose. Among thousands of starter words, so do longer ones.
SHORTEST_SLIP, SHORTEST_STARTER_SLIP, LONGEST_SLIP = 4, 6, 40


def of(collection: Collection, name: str, *, is_a_word: bool = False) -> list[Tag]:
    """Return the tags that a name, which is not in use, may be meant as. The most used come first.

    A name that `is_a_word`, such as a starter word, is no slip, but may be another form of an own tag.
    """
    spellings, key = tag_words.of(collection), name_key(name)
    bare = tag_words.bare(key)
    forms = {bare, *_singulars(bare), *_plurals(bare)}
    may_be_slip = not is_a_word and bare.isalpha() and SHORTEST_SLIP <= len(bare) <= LONGEST_SLIP
    slips = set(_slips(bare, spellings.letters)) if may_be_slip else set()
    if not (ids := spellings.spelt(forms | slips)):
        return []

    def fits(tag: Tag) -> bool:
        if not tag.is_own and is_a_word:
            return False
        allows_slip = tag.is_own or len(bare) >= SHORTEST_STARTER_SLIP
        return tag_words.bare(tag.key) in forms or (allows_slip and tag_words.bare(tag.key) in slips)

    tags = filter(fits, tag_lookup.offered(collection).filter(pk__in=sql.among(ids)).exclude(key=key))
    return sorted(tags, key=lambda tag: (not tag.is_own, -tag.photo_count, tag.key))[:SHOWN]


def _slips(word: str, letters: frozenset[str]) -> Iterator[str]:
    """Yield the word with one letter left out, added, changed, or swapped with the next."""
    for place in range(len(word) + 1):
        start, end = word[:place], word[place:]
        yield start + end[1:]
        yield start + end[1:2] + end[:1] + end[2:]
        for letter in letters:
            yield start + letter + end
            yield start + letter + end[1:]


def _plurals(word: str) -> Iterator[str]:
    for plural in (f"{word}s", f"{word}es", f"{word[:-1]}ies"):
        if word in _singulars(plural):
            yield plural


def proposed_merges(actor: Actor, count: int = 20) -> list[tuple[Tag, Tag]]:
    """Return (rarer, commoner) pairs of tags that are plurals, spellings or typos of each other."""
    commonest: dict[tuple[bool, str], tuple[int, int | None, str]] = {}
    pairs: list[tuple[int, int]] = []
    rows = tag_lookup.own(actor).order_by("-photo_count", "id").values_list("id", "key", "parent", "uri")
    for tag_id, key, parent_id, uri in rows:
        bare = tag_words.bare(key)
        forms = [(False, bare), *((False, stem) for stem in _singulars(bare))]
        if len(bare) >= 8 and bare.isalpha():  # Shorter words differ by a letter on purpose: horse, house.
            forms += [(True, bare), *((True, bare[:i] + bare[i + 1 :]) for i in range(1, len(bare)))]
        twin = next((commonest[form] for form in forms if form in commonest), None)
        # One name under two parents is two tags on purpose: Places|Paris and People|Paris.
        # So are two terms of a thesaurus.
        if twin and (parent_id == twin[1] or None in (parent_id, twin[1])) and not (uri and twin[2]):
            pairs.append((tag_id, twin[0]))
            if len(pairs) == count:
                break
        for form in forms:
            commonest.setdefault(form, (tag_id, parent_id, uri))
    tags = Tag.objects.in_bulk({tag_id for pair in pairs for tag_id in pair})
    return [(tags[rarer], tags[commoner]) for rarer, commoner in pairs if {rarer, commoner} <= tags.keys()]


def _singulars(word: str) -> Iterator[str]:
    if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        yield word[:-1]
        if word.endswith("ies"):
            yield f"{word[:-3]}y"
        elif word.endswith(("ses", "xes", "ches", "shes", "oes")):
            yield word[:-2]
