"""Finding tags: autocomplete, the cloud and the tree."""

import heapq
from typing import Any

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When

from annotation.formats.alphabet import alphabetical
from annotation.formats.keywords import name_key
from annotation.models import Collection, Synonym, Tag
from annotation.models.tags import OWN
from annotation.services.core import sql
from annotation.services.core.access import Actor
from annotation.services.core.sql import batched
from annotation.services.index import tag_words
from annotation.services.tags import tag_names

MAX_RANKED = 600


def offered(collection: Collection) -> QuerySet[Tag]:
    """Return the tags that someone may pick."""
    if collection.closed_vocabulary:
        return tag_names.closed_vocabulary(collection)
    return collection.tags.filter(OWN | Q(is_starter=True) if collection.uses_starter_words else OWN)


def own(actor: Actor) -> QuerySet[Tag]:
    return actor.collection.tags.filter(OWN)


def matching(actor: Actor, text: str) -> QuerySet[Tag]:
    """Return the tags whose name, or a word or synonym of it, starts with the text."""
    key = name_key(text)
    return _with_synonyms(actor, key, tag_words.of(actor.collection).with_word_starting(key))


def _with_synonyms(actor: Actor, key: str, tag_ids: list[int]) -> QuerySet[Tag]:
    by_synonym = Synonym.objects.filter(key__startswith=key).values_list("tag", flat=True)
    return offered(actor.collection).filter(pk__in=sql.among([*tag_ids, *by_synonym]))


def complete(actor: Actor, text: str, count: int = 8) -> list[Tag]:
    """Autocomplete a tag. The collection's own words come first: an exact name, then the most used."""
    if not (key := name_key(text)):
        return []
    tag_ids = tag_words.of(actor.collection).with_word_starting(key)
    if len(tag_ids) > MAX_RANKED:
        # Of so many, a walk down from the most used soon meets enough.
        fitting = offered(actor.collection).filter(OWN, Q(key__startswith=key) | Q(key__contains=f" {key}"))
        first = list(fitting.order_by("-photo_count", "key").values_list("id", flat=True)[:count])
        if len(first) == count:
            tag_ids = [*first, *actor.collection.tags.filter(key=key).values_list("id", flat=True)]
    rank = Case(
        When(OWN, key=key, then=0),
        When(OWN, then=1),
        When(key=key, then=2),
        When(key__startswith=key, then=3),
        default=4,
    )
    return list(_with_synonyms(actor, key, tag_ids).order_by(rank, "-photo_count", "key")[:count])


def most_used(actor: Actor, count: int) -> list[Tag]:
    return list(actor.collection.tags.filter(photo_count__gt=0).order_by("-photo_count", "key")[:count])


def branch(actor: Actor, parent: Tag | None, after: str, count: int) -> tuple[list[tuple[Tag, bool]], str]:
    """Return a page of the children that are in use or have such tags below, each with whether it has.

    Also the key that the next page is `after`, if there is one.
    """
    children = parent.children.all() if parent else actor.collection.tags.filter(parent=None)
    siblings = _own_or_parents(children)
    start = alphabetical(after)
    later = (key for key in siblings.values_list("key", flat=True) if alphabetical(key) > start)
    keys = heapq.nsmallest(count + 1, later, key=alphabetical)
    tags = sorted(siblings.filter(key__in=keys), key=lambda tag: alphabetical(tag.key))
    leading = _leading_to_own(tags[:count])
    shown = [(tag, tag.pk in leading) for tag in tags[:count] if tag.pk in leading or tag.is_own]
    return shown, tags[count - 1].key if len(tags) > count else ""


def _own_or_parents(tags: QuerySet[Tag]) -> QuerySet[Any]:
    below = Tag.objects.filter(parent=OuterRef("pk"))
    marked = tags.annotate(is_parent=Exists(below), has_own_child=Exists(below.filter(OWN)))
    return marked.filter(OWN | Q(is_parent=True))


def _leading_to_own(tags: list[Any]) -> set[int]:
    """Return the ids of those that have an own tag anywhere below them."""
    leading = {tag.pk for tag in tags if tag.has_own_child}
    for batch in batched(tag.pk for tag in tags if tag.is_parent and not tag.has_own_child):
        children = list(_own_or_parents(Tag.objects.filter(parent__in=batch)))
        further = _leading_to_own(children)
        leading.update(child.parent_id for child in children if child.pk in further)
    return leading
