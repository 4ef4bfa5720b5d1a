"""The tree of the tags that are on photos, and of those above them, as the sidebar shows it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from annotation.formats.alphabet import alphabetical
from annotation.models import Collection, FurtherParent
from annotation.services.index import search_index, tag_words
from annotation.services.index.collection_index import Part
from annotation.services.index.tag_words import TagNames


@dataclass(frozen=True)
class TagOutline:
    tags: Mapping[int, TagNames]
    used: list[int]
    used_within: Mapping[int, list[int]]  # for each tag, those of the used ones that a search for it finds
    children: Mapping[int | None, list[int]]  # None stands for the top.


def way_up(tags: Mapping[int, TagNames], tag_id: int | None) -> list[int]:
    """Return the tag and those above it, from the tag up."""
    way = []
    while tag_id is not None and tag_id in tags:
        way.append(tag_id)
        tag_id = tags[tag_id].parent_id
    return way


def _refresh(old: TagOutline | None, collection: Collection) -> TagOutline:
    tags = tag_words.of(collection).tags
    tag_ids = np.fromiter(tags, np.int64)
    used = tag_ids[search_index.of(collection).tagging_counts(tag_ids) > 0].tolist()
    if old and old.tags is tags and old.used == used:
        return old
    further_parents: defaultdict[int, list[Any]] = defaultdict(list)
    for tag_id, parent_id in FurtherParent.objects.filter(tag__collection=collection).values_list(
        "tag", "parent"
    ):
        further_parents[tag_id].append(parent_id)

    used_within = defaultdict(list)
    for tag_id in used:
        for broader_id in _with_broader(tag_id, tags, further_parents):
            used_within[broader_id].append(tag_id)
    children = defaultdict(list)
    for tag_id in used_within:
        children[tags[tag_id].parent_id].append(tag_id)
    for siblings in children.values():
        # Branches come first, or they would be lost among hundreds of single keywords.
        siblings.sort(key=lambda tag_id: (tag_id not in children, alphabetical(tags[tag_id].name)))
    return TagOutline(tags, used, dict(used_within), dict(children))


def _with_broader(tag_id: int, tags: Mapping[int, TagNames], further: Mapping[int, list[int]]) -> set[int]:
    """A tag is listed under its parent alone, but counts for its further parents too, as in a search."""
    found, starts = set[int](), [tag_id]
    while starts:
        above = set(way_up(tags, starts.pop())) - found
        found |= above
        starts += [parent_id for each in above for parent_id in further.get(each, ())]
    return found


of = Part(_refresh).of
