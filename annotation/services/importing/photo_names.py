"""Finding the photos that a table's rows name, without touching the server's disks."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from annotation.models.files import PhotoFile
from annotation.services.access import Actor
from annotation.services.errors import NotFound, Refused

Parts = tuple[str, ...]  # of a path, from the file's name upwards


class PhotoNames:
    """A row means the photo whose path ends most like its own. Only paths that the actor may see count."""

    def __init__(self, actor: Actor, rows: Iterable[str]) -> None:
        self._exact: dict[str, int] = {}
        self._by_ending: dict[Parts, set[int]] = defaultdict(set)
        self._uploads: dict[Parts, set[int]] = defaultdict(set)
        spellings: dict[str, set[Parts]] = defaultdict(set)
        for parts in filter(None, map(_parts, rows)):
            spellings[parts[0]].add(parts)
        self._shared_names = {name for name, paths in spellings.items() if len(paths) > 1}
        collection = actor.collection
        if actor.sees_originals:
            files = collection.files.exclude(state=PhotoFile.State.REPLACED)
            self._exact = dict(files.values_list("path", "photo_id"))
        known = list(self._exact.items())
        with_files = set(self._exact.values())
        for photo_id, name, label in collection.photos.values_list("id", "name", "folder__label"):
            if label is None:
                self._uploads[_parts(name)].add(photo_id)
            if photo_id not in with_files:
                known.append((f"{label or ''}/{name}", photo_id))
        for path, photo_id in known:
            if (parts := _parts(path)) and parts[0] in spellings:
                for depth in range(1, len(parts) + 1):
                    self._by_ending[parts[:depth]].add(photo_id)

    def find(self, row: str) -> int:
        if row in self._exact:
            return self._exact[row]
        parts = _parts(row)
        depth = 0
        while depth < len(parts) and parts[: depth + 1] in self._by_ending:
            depth += 1
        # Where the table itself has one name in several folders, the name alone decides nothing.
        if not depth or (depth == 1 < len(parts) and parts[0] in self._shared_names):
            raise NotFound("No photo in the collection has this path or name.")
        candidates = self._uploads.get(parts) or self._by_ending[parts[:depth]]
        if len(candidates) > 1:
            raise Refused(f"{len(candidates)} photos have this name. Give more of its path.")
        return next(iter(candidates))


def _parts(path: str) -> Parts:
    names = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").split("/")
    return tuple(name for name in reversed(names) if name not in ("", ".", ".."))
