"""Walking the tree of tags."""

from collections.abc import Iterable

from annotation.formats.keywords import MAX_DEPTH
from annotation.models import Tag
from annotation.services.batches import batched
from annotation.services.errors import Refused


def with_descendants(tag_ids: Iterable[int]) -> set[int]:
    found = level = set(tag_ids)
    while level:
        children = (
            Tag.objects.filter(parent_id__in=batch).values_list("id", flat=True) for batch in batched(level)
        )
        level = {child for batch in children for child in batch} - found
        found = found | level
    return found


def refresh_paths(tag_ids: Iterable[int]) -> list[int]:
    """Rewrites the stored path of tags that were renamed or moved, and of all below them. Returns those."""
    tags = Tag.objects.select_related("parent").in_bulk(with_descendants(tag_ids))

    def path_of(tag: Tag, depth: int = 1) -> list[str]:
        if depth > MAX_DEPTH:  # A loop ends here too.
            raise Refused(f"A tag cannot be under itself, nor more than {MAX_DEPTH} levels deep.")
        if tag.parent is None:
            return [tag.name]
        above = path_of(tags[tag.parent.pk], depth + 1) if tag.parent.pk in tags else tag.parent.path
        if len(above) >= MAX_DEPTH:
            raise Refused(f"A tag cannot be more than {MAX_DEPTH} levels deep.")
        return [*above, tag.name]

    paths = {tag.pk: path for tag in tags.values() if (path := path_of(tag)) != tag.path}
    for tag_id, path in paths.items():
        Tag.objects.filter(pk=tag_id).update(path=path)
    return list(paths)
