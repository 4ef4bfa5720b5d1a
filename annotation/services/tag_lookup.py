"""Finding tags: autocomplete, the cloud, the tree, and names that are probably one tag."""

import re
import unicodedata
from collections.abc import Iterator

from django.db.models import Case, Q, QuerySet, When

from annotation.formats.keywords import name_key
from annotation.models import Collection, Synonym, Tag
from annotation.models.tags import OWN
from annotation.services.access import Actor


def offered(collection: Collection) -> QuerySet[Tag]:
    """The tags that someone may pick."""
    if collection.closed_vocabulary:
        return collection.tags.filter(listed=True)
    return collection.tags.filter(OWN | Q(is_starter=True) if collection.uses_starter_words else OWN)


def own(actor: Actor) -> QuerySet[Tag]:
    return actor.collection.tags.filter(OWN)


def matching(actor: Actor, text: str) -> QuerySet[Tag]:
    """The tags whose name, or a word or synonym of it, starts with the text."""
    key = name_key(text)
    synonyms = Synonym.objects.filter(tag__collection=actor.collection, key__startswith=key)
    by_synonym = Q(pk__in=synonyms.values("tag"))
    return offered(actor.collection).filter(Q(key__startswith=key) | Q(key__contains=f" {key}") | by_synonym)


def complete(actor: Actor, text: str, count: int = 8) -> list[Tag]:
    """The collection's own words first: an exact name, then the most used."""
    if not (key := name_key(text)):
        return []
    rank = Case(
        When(OWN, key=key, then=0),
        When(OWN, then=1),
        When(key=key, then=2),
        When(key__startswith=key, then=3),
        default=4,
    )
    return list(matching(actor, text).order_by(rank, "-photo_count", "key")[:count])


def most_used(actor: Actor, count: int) -> list[Tag]:
    return list(actor.collection.tags.filter(photo_count__gt=0).order_by("-photo_count", "key")[:count])


def branch(actor: Actor, parent: Tag | None) -> list[Tag]:
    """The children that are in use or have such tags below them, each with `has_children`."""
    depth = len(parent.path) if parent else 0
    prefix = parent.path if parent else []
    paths = [path for path in own(actor).values_list("path", flat=True) if path[:depth] == prefix]
    in_use = {path[depth] for path in paths if len(path) > depth}
    with_children = {path[depth] for path in paths if len(path) > depth + 1}
    children = [
        tag for tag in actor.collection.tags.filter(parent=parent).order_by("key") if tag.name in in_use
    ]
    for tag in children:
        tag.has_children = tag.name in with_children  # type: ignore[attr-defined]
    return children


def proposed_merges(actor: Actor, count: int = 20) -> list[tuple[Tag, Tag]]:
    """(the rarer, the commoner) for plurals, other spellings and slips of one letter."""
    tags = list(
        own(actor)
        .only("collection", "name", "key", "path", "parent", "photo_count")
        .order_by("-photo_count", "id")
    )
    commonest: dict[tuple[bool, str], Tag] = {}
    proposals = []
    for tag in tags:
        bare = _bare(tag.key)
        forms = [(False, bare), *((False, stem) for stem in _singulars(bare))]
        if len(bare) >= 8 and bare.isalpha():  # Shorter words differ by a letter on purpose: horse, house.
            forms += [(True, bare), *((True, bare[:i] + bare[i + 1 :]) for i in range(1, len(bare)))]
        twin = next((commonest[form] for form in forms if form in commonest), None)
        # One name under two parents is two tags on purpose: Places|Paris and People|Paris.
        if twin and (tag.parent_id == twin.parent_id or None in (tag.parent_id, twin.parent_id)):
            proposals.append((tag, twin))
        for form in forms:
            commonest.setdefault(form, tag)
    return proposals[:count]


def _bare(key: str) -> str:
    """Without accents, spaces and hyphens."""
    return re.sub(r"[\u0300-\u036f\s_'’.-]", "", unicodedata.normalize("NFD", key)) or key


def _singulars(word: str) -> Iterator[str]:
    if len(word) > 3 and word.endswith("s") and not word.endswith("ss"):
        yield word[:-1]
        if word.endswith("ies"):
            yield f"{word[:-3]}y"
        elif word.endswith(("ses", "xes", "ches", "shes", "oes")):
            yield word[:-2]
