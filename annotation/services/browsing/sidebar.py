"""The grid's sidebar: the lists of photos, and the folder and tag trees as far as they are opened."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import numpy as np

from annotation.formats.alphabet import alphabetical
from annotation.models import Collection, Photo
from annotation.models.tags import FurtherParent
from annotation.services.browsing import folder_tree
from annotation.services.browsing.search import Criteria, Search
from annotation.services.core.access import Actor
from annotation.services.index import search_index
from annotation.services.index.collection_index import Part

PAGE_SIZE = 60  # of one level of a tree

Node = TypeVar("Node")


@dataclass(frozen=True)
class Level:
    key: str  # Each time that it is named as open, one more page of it is shown.
    branches: list["Branch"] = field(default_factory=list)
    has_more: bool = False


@dataclass(frozen=True)
class Branch:
    name: str
    query: str  # the search for its photos
    count: int  # with all below it, each photo once
    is_current: bool
    below: Level | None  # None for a leaf, and without branches while it is closed


@dataclass(frozen=True)
class Sidebar:
    counts: dict[str, int]  # by the value of `Criteria.show`, with "all" for none
    folders: Level
    tags: Level


def sidebar(actor: Actor, criteria: Criteria, opened: Iterable[str], *, reveal: bool = True) -> Sidebar:
    """Return it with the `opened` levels. With `reveal`, the way to the search's folder and tag opens too."""
    collection = actor.collection
    index = search_index.of(collection)
    photos = Search(actor, Criteria()).matching_photos()
    counts = {
        "all": len(photos),
        "untagged": int(np.count_nonzero(~photos["tagged"])),
        "automatic": int(np.count_nonzero(photos["machine_taggings"])),
        "failed": collection.photos.filter(status=Photo.Status.FAILED, trashed_at=None).count(),
        "trash": int(np.count_nonzero(index.photos["trashed"])),
    }
    pages = Counter(opened)
    folders = _folders(collection, photos, criteria).first_level("folders", pages, reveal)
    tags = _tags(collection, index, index.among(photos["id"]), criteria).first_level("tags", pages, reveal)
    return Sidebar(counts, folders, tags)


@dataclass(frozen=True)
class _Tree(Generic[Node]):
    """What showing a tree takes. None stands for the top."""

    children: Callable[[Node | None], list[Node]]
    name: Callable[[Node], str]
    query: Callable[[Node], str]
    count: Callable[[Node], int]
    way_to_current: list[Node]  # from the search's own node up

    def first_level(self, key: str, pages: Counter[str], reveal: bool) -> Level:
        pages = pages + Counter([key])
        if reveal:
            pages |= Counter(map(self.query, [*self.way_to_current, *self._only_children()]))
        return self._level(None, key, pages)

    def _only_children(self) -> Iterator[Node]:
        """Yield the nodes that leave no choice on the way down, such as one indexed folder."""
        node = None
        while len(children := self.children(node)) == 1:
            yield (node := children[0])

    def _level(self, parent: Node | None, key: str, pages: Counter[str]) -> Level:
        if not pages[key]:
            return Level(key)
        nodes = sorted(self.children(parent), key=self._order)
        size = pages[key] * PAGE_SIZE
        shown = nodes[:size] + [node for node in nodes[size:] if node in self.way_to_current]
        branches = [self._branch(node, pages) for node in shown]
        return Level(key, [branch for branch in branches if branch.count], len(nodes) > len(shown))

    def _order(self, node: Node) -> tuple[bool, tuple[str, str]]:
        """Put branches first, or they would be lost among hundreds of single keywords."""
        return not self.children(node), alphabetical(self.name(node))

    def _branch(self, node: Node, pages: Counter[str]) -> Branch:
        query = self.query(node)
        below = self._level(node, query, pages) if self.children(node) else None
        return Branch(self.name(node), query, self.count(node), node in self.way_to_current[:1], below)


def _folders(collection: Collection, photos: np.ndarray, criteria: Criteria) -> _Tree[folder_tree.Node]:
    tree = folder_tree.of(collection)
    folder_ids, counts = np.unique(photos["folder"], return_counts=True)
    count_of = dict(zip(folder_ids.tolist(), counts.tolist(), strict=True))
    way = []
    current = tree.node(criteria.folder, criteria.up) if criteria.folder else None
    while current:
        way.append(current)
        current = current.parent
    return _Tree(
        children=lambda node: node.children if node else tree.roots,
        name=lambda node: node.name,
        query=lambda node: "folder={}&up={}".format(*node.address).removesuffix("&up=0"),
        count=lambda node: sum(count_of.get(folder_id, 0) for folder_id in node.folder_ids),
        way_to_current=way,
    )


def _tags(
    collection: Collection, index: search_index.SearchIndex, visible: np.ndarray, criteria: Criteria
) -> _Tree[int]:
    """Return the tree of the tags that are on photos, and of those above them."""
    _, tags = _tags_of(collection)

    def way_up(tag_id: int | None) -> Iterator[int]:
        while tag_id in tags:
            yield tag_id
            tag_id = tags[tag_id][0]

    further_parents: defaultdict[int, list[Any]] = defaultdict(list)
    for tag_id, parent_id in FurtherParent.objects.filter(tag__collection=collection).values_list(
        "tag", "parent"
    ):
        further_parents[tag_id].append(parent_id)

    def with_broader(tag_id: int) -> set[int]:
        """A tag is listed under its parent alone, but counts for its further parents too, as in a search."""
        found, starts = set[int](), [tag_id]
        while starts:
            above = set(way_up(starts.pop())) - found
            found |= above
            starts += [parent_id for each in above for parent_id in further_parents.get(each, ())]
        return found

    used_within: defaultdict[int, list[int]] = defaultdict(list)
    tag_ids = np.fromiter(tags, np.int64)
    for used in tag_ids[index.tagging_counts(tag_ids) > 0].tolist():
        for tag_id in with_broader(used):
            used_within[tag_id].append(used)
    children: defaultdict[int | None, list[int]] = defaultdict(list)
    for tag_id in used_within:
        children[tags[tag_id][0]].append(tag_id)
    return _Tree(
        children=children.__getitem__,
        name=lambda tag_id: tags[tag_id][1],
        query=lambda tag_id: f"tag={tag_id}",
        count=lambda tag_id: int(np.count_nonzero(index.with_any_tag(used_within[tag_id]) & visible)),
        way_to_current=list(way_up(next(iter(criteria.tag_ids), None))),
    )


# The newest revision among the tags, and each tag's parent and name. A deleted tag stays, but is on no photo.
_Tags = tuple[int, dict[int, tuple[int | None, str]]]


def _refresh_tags(old: _Tags | None, collection: Collection) -> _Tags:
    revision, tags = old or (-1, {})
    rows = list(collection.tags.filter(revision__gt=revision).values_list("revision", "id", "parent", "name"))
    if not rows:
        return revision, tags
    return max(row[0] for row in rows), tags | {pk: (parent, name) for _, pk, parent, name in rows}


_tags_of = Part(_refresh_tags).of
