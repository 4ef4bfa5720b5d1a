"""Walking the tree of tags."""

import json
from collections.abc import Iterable
from typing import Any

from django.db.models import Exists, OuterRef, Q

from annotation.formats.keywords import MAX_DEPTH
from annotation.models import Collection, Tag, Tagging
from annotation.models.tags import OWN
from annotation.services.core import sql
from annotation.services.core.errors import Refused
from annotation.services.core.sql import batched

_CHILDREN = "SELECT id FROM annotation_tag"
_FURTHER_CHILDREN = "SELECT tag_id FROM annotation_furtherparent"


def with_descendants(tag_ids: Iterable[int]) -> set[int]:
    """The tags and all below them in the tree."""
    return _walk_down(tag_ids, _CHILDREN)


def with_narrower(tag_ids: Iterable[int]) -> set[int]:
    """The tags and all below them, also by way of further parents. A search for a tag finds these."""
    return _walk_down(tag_ids, _CHILDREN, _FURTHER_CHILDREN)


def _walk_down(tag_ids: Iterable[int], *links: str) -> set[int]:
    found = level = set(tag_ids)
    while level:
        children = set[int]()
        for batch in batched(level):
            queries = (f"{link} WHERE parent_id IN ({sql.join_ids(batch)})" for link in links)
            children.update(pk for (pk,) in sql.run(" UNION ALL ".join(queries)))
        level = children - found
        found = found | level
    return found


def in_open_branches(collection: Collection) -> set[int]:
    """The tags below which a closed vocabulary takes new words."""
    return with_descendants(collection.tags.filter(is_open=True).values_list("id", flat=True))


def with_ancestors(tag_id: int | None) -> list[int]:
    """The tag and those above it, from the tag up."""
    line: list[int] = []
    while tag_id:
        line.append(tag_id)
        tag_id = Tag.objects.filter(pk=tag_id).values_list("parent_id", flat=True).first()
    return line


def subtree_leaves_first(tag_ids: Iterable[int]) -> list[tuple[int, int | None]]:
    """The tags and all below them, each with its parent's id. A child comes before its parent."""
    rows: list[tuple[int, int | None, list[str]]] = []
    for batch in batched(with_descendants(tag_ids)):
        rows += Tag.objects.filter(pk__in=sql.among(batch)).values_list("id", "parent_id", "path")
    rows.sort(key=lambda row: -len(row[2]))
    return [(tag_id, parent_id) for tag_id, parent_id, _ in rows]


def in_use(tag_ids: Iterable[int]) -> set[int]:
    """Of the tags and all below them, those that people gave, listed or marked, and those above them."""
    subtree, used = subtree_leaves_first(tag_ids), set[int]()
    given = Exists(Tagging.objects.by_people().filter(tag=OuterRef("pk")))  # also to photos in the trash
    is_used = OWN | given | Q(never_export=True)
    for batch in batched(tag_id for tag_id, _ in subtree):
        used.update(Tag.objects.filter(is_used, pk__in=sql.among(batch)).values_list("id", flat=True))
    return with_ancestors_in(used, subtree)


def with_ancestors_in(tag_ids: set[int], subtree: list[tuple[int, int | None]]) -> set[int]:
    """The tags with their ancestors within a subtree, as `subtree_leaves_first` gives one."""
    found = set(tag_ids)
    for tag_id, parent_id in subtree:
        if parent_id and tag_id in found:
            found.add(parent_id)
    return found.intersection(tag_id for tag_id, _ in subtree)


def refresh_paths(tag_ids: Iterable[int]) -> list[int]:
    """Rewrites the stored path of tags that were renamed or moved, and of all below them. Returns those."""
    tags: dict[int, Any] = {}
    for batch in batched(with_descendants(tag_ids)):
        rows = Tag.objects.filter(pk__in=sql.among(batch))
        tags |= {tag["id"]: tag for tag in rows.values("id", "name", "path", "parent_id", "parent__path")}

    def path_of(tag_id: int, depth: int = 1) -> list[str]:
        if depth > MAX_DEPTH:  # A loop ends here too.
            raise Refused(f"A tag cannot be under itself, nor more than {MAX_DEPTH} levels deep.")
        tag = tags[tag_id]
        parent_id = tag["parent_id"]
        if parent_id is None:
            return [tag["name"]]
        above = path_of(parent_id, depth + 1) if parent_id in tags else tag["parent__path"]
        if len(above) >= MAX_DEPTH:
            raise Refused(f"A tag cannot be more than {MAX_DEPTH} levels deep.")
        return [*above, tag["name"]]

    paths = {tag_id: path_of(tag_id) for tag_id in tags}
    paths = {tag_id: path for tag_id, path in paths.items() if path != tags[tag_id]["path"]}
    if paths:
        sql.update_each(Tag, [{"id": tag_id, "path": json.dumps(path)} for tag_id, path in paths.items()])
    return list(paths)
