"""The grid's sidebar: the lists of photos, and the folder and tag trees as far as they are opened."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from annotation.models import Collection, Photo
from annotation.services.browsing import folder_tree, tag_outline
from annotation.services.browsing.search import Criteria, Search
from annotation.services.core.access import Actor
from annotation.services.index.search_index import SearchIndex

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
    collection, search = actor.collection, Search(actor, Criteria())
    index, visible = search.index, search.mask
    counts = {
        "all": search.count(),
        "untagged": int(np.count_nonzero(visible & ~index.column("tagged"))),
        "automatic": int(np.count_nonzero(visible & (index.column("machine_taggings") > 0))),
        "failed": collection.photos.filter(status=Photo.Status.FAILED, trashed_at=None).count(),
        "trash": int(np.count_nonzero(index.column("trashed"))),
    }
    pages = Counter(opened)
    folders = _folders(collection, index, visible, criteria).first_level("folders", pages, reveal)
    tags = _tags(collection, index, visible, criteria).first_level("tags", pages, reveal)
    return Sidebar(counts, folders, tags)


@dataclass(frozen=True)
class _Tree(Generic[Node]):
    """What showing a tree takes. None stands for the top."""

    children: Callable[[Node | None], list[Node]]  # in the order in which they are shown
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
        nodes, size = self.children(parent), pages[key] * PAGE_SIZE
        shown = nodes[:size] + [node for node in self.way_to_current if node in nodes[size:]]
        branches = [self._branch(node, pages) for node in shown]
        return Level(key, [branch for branch in branches if branch.count], len(nodes) > len(shown))

    def _branch(self, node: Node, pages: Counter[str]) -> Branch:
        query = self.query(node)
        below = self._level(node, query, pages) if self.children(node) else None
        return Branch(self.name(node), query, self.count(node), node in self.way_to_current[:1], below)


def _folders(
    collection: Collection, index: SearchIndex, visible: np.ndarray, criteria: Criteria
) -> _Tree[folder_tree.Node]:
    tree = folder_tree.of(collection)
    counts = np.bincount(index.column("folder")[visible], minlength=tree.last_id + 1)
    way = []
    current = tree.node(criteria.folder, criteria.up) if criteria.folder else None
    while current:
        way.append(current)
        current = current.parent
    return _Tree(
        children=lambda node: node.children if node else tree.roots,
        name=lambda node: node.name,
        query=lambda node: "folder={}&up={}".format(*node.address).removesuffix("&up=0"),
        count=lambda node: int(counts[node.folder_ids].sum()),
        way_to_current=way,
    )


def _tags(collection: Collection, index: SearchIndex, visible: np.ndarray, criteria: Criteria) -> _Tree[int]:
    outline = tag_outline.of(collection)
    return _Tree(
        children=lambda tag_id: outline.children.get(tag_id, []),
        name=lambda tag_id: outline.tags[tag_id].name,
        query=lambda tag_id: f"tag={tag_id}",
        count=lambda tag_id: int(np.count_nonzero(index.with_any_tag(outline.used_within[tag_id]) & visible)),
        way_to_current=tag_outline.way_up(outline.tags, next(iter(criteria.tag_ids), None)),
    )
