"""Completing the tag that is being typed at the end of a search."""

from dataclasses import dataclass

import numpy as np

from annotation.formats.search_words import words_of
from annotation.models import Tag
from annotation.services.browsing import query_parser
from annotation.services.core.access import Actor
from annotation.services.index import search_index, tag_words

SHOWN = 8


@dataclass(frozen=True)
class Completion:
    tag: Tag
    search: str  # the whole text, with the tag in place of what was begun


def of(actor: Actor, text: str) -> list[Completion]:
    """Offer the collection's tags, the most used first. Starter words that no photo has are left out."""
    before, begun = query_parser.split_last_term(text)
    if not (words := words_of(begun.replace("›", "|").rpartition("|")[2])):
        return []
    tags = tag_words.of(actor.collection)
    ids = np.array(tags.with_words(words, is_open=True), np.int64)
    counts = search_index.of(actor.collection).tagging_counts(ids)
    ranked = np.argsort(-counts, kind="stable").tolist()
    offered = [int(ids[row]) for row in ranked if counts[row] or int(ids[row]) not in tags.starter_ids]
    found = actor.collection.tags.in_bulk(offered[: 4 * SHOWN])  # Some may have been deleted.
    chosen = [found[pk] for pk in offered[: 4 * SHOWN] if pk in found][:SHOWN]
    keys = [tag.key for tag in chosen]
    names = ("|".join(tag.path) if keys.count(tag.key) > 1 else tag.name for tag in chosen)
    return [
        Completion(tag, before + query_parser.as_term(name)) for tag, name in zip(chosen, names, strict=True)
    ]
