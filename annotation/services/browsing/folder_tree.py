"""A collection's folders as a tree. Only folders that hold photos have rows, and those above are implied."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePath

from django.db.models import Count, Max

from annotation.formats.alphabet import alphabetical
from annotation.models import Collection
from annotation.services.core.errors import NotFound
from annotation.services.index.collection_index import Part

# A folder's id, and how many levels above it. That names any folder without showing a path.
Address = tuple[int, int]
_Parts = tuple[str, ...]


@dataclass(eq=False)
class Node:
    name: str
    address: Address
    parent: "Node | None" = None
    children: list["Node"] = field(default_factory=list)  # those with children first
    folder_ids: list[int] = field(default_factory=list)  # its own, and all below it


@dataclass(frozen=True)
class FolderTree:
    folder_count: int
    last_id: int
    roots: list[Node]
    by_address: dict[Address, Node]

    def node(self, folder_id: int, up: int | None = None) -> Node:
        if found := self.by_address.get((folder_id, up or 0)):
            return found
        raise NotFound("There is no such folder.")


def _refresh(old: FolderTree | None, collection: Collection) -> FolderTree:
    totals = collection.folders.aggregate(count=Count("id"), last=Max("id", default=0))
    count, last_id = totals["count"], totals["last"]
    if old and (old.folder_count, old.last_id) == (count, last_id):
        return old
    addresses: defaultdict[_Parts, list[Address]] = defaultdict(list)
    folder_ids: dict[_Parts, int] = {}
    folders = collection.folders.filter(pk__lte=last_id).order_by("id")
    for folder_id, path, label in folders.values_list("id", "path", "label"):
        parts = PurePath(path).parts
        folder_ids[parts] = folder_id
        # The label starts at the indexed folder. What lies above that is not for members to see.
        for up in range(min(label.count("/") + 1, len(parts))):
            addresses[parts[: len(parts) - up]].append((folder_id, up))

    nodes = {
        parts: Node(parts[-1], min(named, key=lambda address: address[1]))
        for parts, named in addresses.items()
    }
    for parts in sorted(nodes, key=len, reverse=True):
        node = nodes[parts]
        if parts in folder_ids:
            node.folder_ids.append(folder_ids[parts])
        node.parent = nodes.get(parts[:-1])
        if node.parent:
            node.parent.children.append(node)
            node.parent.folder_ids += node.folder_ids
    by_address = {address: nodes[parts] for parts, named in addresses.items() for address in named}
    roots = [node for node in nodes.values() if not node.parent]
    for siblings in (roots, *(node.children for node in nodes.values())):
        siblings.sort(key=lambda node: (not node.children, alphabetical(node.name)))
    return FolderTree(count, last_id, roots, by_address)


of = Part(_refresh).of
