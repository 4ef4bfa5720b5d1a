"""Keeping the starter words that nobody uses out of changes to the tags above them."""

from collections import defaultdict

from annotation.formats.keywords import name_key
from annotation.models import Collection, Tag
from annotation.services.tagging import tag_tree


def other_parents(collection: Collection, tag: Tag) -> dict[int | None, list[Tag]]:
    """The unused starter words just under the tag, by the id of the parent that they can have instead.

    That is the nearest word above them in the starter list which is still a starter word here.
    """
    children = list(tag.children.filter(is_starter=True))
    in_use = tag_tree.in_use(child.pk for child in children)
    if not (unused := [child for child in children if child.pk not in in_use]):
        return {}
    from annotation.engine import starter  # brings NumPy, which most commands never need

    parent_keys = {name_key(word.name): word.parent and name_key(word.parent) for word in starter.words()}
    leaving = tag_tree.with_descendants([tag.pk])
    homes: dict[str | None, int | None] = {None: None}

    def home_at(key: str | None) -> int | None:
        if key and key not in homes:
            named = collection.tags.filter(key=key, is_starter=True).values_list("id", flat=True)
            homes[key] = next((pk for pk in named if pk not in leaving), None) or home_at(
                parent_keys.get(key)
            )
        return homes[key]

    by_parent = defaultdict(list)
    for child in unused:
        by_parent[home_at(parent_keys.get(child.key))].append(child)
    return by_parent
