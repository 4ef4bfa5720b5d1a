"""The paths that tags had before they were renamed, moved or merged, which files and people still use."""

from collections.abc import Iterable, Sequence

from annotation.formats.keywords import name_key, path_key
from annotation.models import Collection, FormerPath, Tag
from annotation.services import sql
from annotation.services.batches import batched
from annotation.services.edits import Edit


def remember(edit: Edit, tag_ids: Iterable[int]) -> None:
    """Call this before the tags' paths change."""
    for batch in batched(tag_ids):
        tags = Tag.objects.filter(pk__in=sql.among(batch)).values_list("id", "key", "path")
        rows = [{"tag_id": pk, "key": key, "path": path} for pk, key, path in tags]
        edit.insert(FormerPath, [row | {"collection_id": edit.collection.pk} for row in rows])


def of(tag: Tag) -> list[list[str]]:
    """Newest first."""
    paths = {path_key(row.path): row.path for row in tag.former_paths.order_by("-id")}
    return [path for key, path in paths.items() if key != path_key(tag.path)]


def tag_at(collection: Collection, path: Sequence[str]) -> Tag | None:
    """The tag that last had this path."""
    wanted = path_key(path)
    rows = _named(collection, path[-1])
    return next((row.tag for row in rows if row.tag and path_key(row.path) == wanted), None)


def tags_named(collection: Collection, name: str) -> list[Tag]:
    """The tags that once had this name. Of those that had it in the same place, the last."""
    by_path = {path_key(row.path): row.tag for row in reversed(_named(collection, name)) if row.tag}
    return list(dict.fromkeys(by_path.values()))


def was_never_exported(collection: Collection, path: Sequence[str]) -> bool:
    """Whether a tag that was marked so had this path, or this bare name, when it was deleted."""
    deleted = [path_key(row.path) for row in _named(collection, path[-1]) if not row.tag]
    return bool(deleted) if len(path) == 1 else path_key(path) in deleted


def _named(collection: Collection, name: str) -> list[FormerPath]:
    return list(collection.former_paths.filter(key=name_key(name)).select_related("tag").order_by("-id"))
