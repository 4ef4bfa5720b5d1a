"""Taking back the changes in a journal, from the last to the first."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from django.db.models import Exists, Model, OuterRef, Q

from annotation.models import Rejection, Tag, Tagging
from annotation.models.evidence import Evidence
from annotation.services.core import journal, sql, tag_tree, taggings
from annotation.services.core.edits import Edit
from annotation.services.core.errors import Refused
from annotation.services.core.journal import Change, Entry, Row
from annotation.services.core.sql import batched


class PlaceTaken(Refused):
    """A tag cannot go back to where it was, because of where these are now."""

    def __init__(self, message: str, tag_ids: Sequence[int]) -> None:
        super().__init__(message)
        self.tag_ids = tag_ids


def revert(edit: Edit, stored: journal.Stored) -> None:
    made_tags, restored_to = set[int](), set[int]()
    rearranged: list[Entry] = []
    for entry in journal.read(reversed(stored)):
        match entry.change:
            case Change.CREATE if entry.model is Tag:
                made_tags |= entry.ids_of(Tag)
            case Change.CREATE:
                edit.delete_ids(entry.model, _ids(entry.rows))
            case Change.DELETE:
                _restore(edit, entry.model, entry.rows)
                restored_to.update(row["photo_id"] for row in entry.rows if "photo_id" in row)
            case Change.UPDATE:
                _restore_values(edit, entry)
            case Change.REARRANGE:
                rearranged.append(entry)
    for batch in batched(restored_to):
        taggings.resolve_conflicts(edit, photo_id__in=sql.among(batch))
    if made_tags or rearranged:
        _tidy_tags(edit, made_tags, rearranged)


def _ids(rows: list[Row]) -> list[int]:
    return [row["id"] for row in rows]


def _restore(edit: Edit, model: type[Model], rows: list[Row]) -> None:
    if model in journal.PAIR_MODELS:  # A scan, the machine or a page may have made the same row since.
        identity = journal.subject_columns(model)
        pairs = [(row["photo_id"], row["tag_id"]) for row in rows]
        there = set(taggings.matching(model, pairs).values_list(*identity))
        rows = [row for row in rows if tuple(row[name] for name in identity) not in there]
    if model is Tag:
        for row in rows:
            _check_place(edit, row["id"], row["parent_id"], row["key"])
    edit.insert(model, rows)
    if model is Tag:  # Its parent may have been renamed since.
        edit.refresh_paths(_ids(rows))


def _by_old_values(entry: Entry, *more: str) -> Iterator[tuple[Row, list[int]]]:
    """Each set of old values, with the ids of the rows that had it."""
    names = (*entry.fields, *more)
    ids_by_values: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for row in entry.rows:
        ids_by_values[tuple(row[name] for name in names)].append(row["id"])
    return ((dict(zip(names, values, strict=True)), ids) for values, ids in ids_by_values.items())


def _restore_values(edit: Edit, entry: Entry) -> None:
    set_to = [name for name in entry.rows[0] if name.startswith(journal.SET_TO)]
    for values, ids in _by_old_values(entry, *set_to):
        unchanged = {name.removeprefix(journal.SET_TO): values.pop(name) for name in set_to}
        rows = entry.model._default_manager.filter(pk__in=sql.among(ids), **unchanged)
        if entry.model is Tag and values.keys() & {"key", "parent_id"}:
            for tag in rows.values("id", "parent_id", "key"):
                restored = tag | values
                _check_place(edit, tag["id"], restored["parent_id"], restored["key"])
        edit.update(rows, **values)


def _check_place(edit: Edit, tag_id: int, parent_id: int | None, key: str) -> None:
    rival = edit.collection.tags.filter(parent_id=parent_id, key=key).exclude(pk=tag_id).first()
    if rival:
        raise PlaceTaken(f"Another tag is now called “{rival}”. Rename that one first.", [rival.pk])
    above = tag_tree.with_ancestors(parent_id)
    if tag_id in above:
        raise PlaceTaken("The tag would be under itself.", above[: above.index(tag_id)])


def _tidy_tags(edit: Edit, made: set[int], rearranged: list[Entry]) -> None:
    """Deletes the tags that the action made, and puts its starter words back, unless they are in use."""
    starter_words = {pk for entry in rearranged for pk in entry.ids_of(Tag)}
    in_use = _in_use(made, starter_words)
    staying, put_back = starter_words & in_use, []
    for entry in rearranged:
        for values, ids in _by_old_values(entry, "parent_id"):
            if entry.leaves_behind and values["parent_id"] in staying:
                continue  # The word that left them stays in its new place.
            put_back += _put_back(edit, [pk for pk in ids if pk not in in_use], values)
    edit.touch_tags(put_back)
    edit.refresh_paths(put_back)

    paths: list[tuple[int, list[str]]] = []
    for batch in batched(made - in_use):
        paths += Tag.objects.filter(pk__in=sql.among(batch)).values_list("id", "path")
    deepest_first = sorted(((len(path), pk) for pk, path in paths), reverse=True)
    for _, level in groupby(deepest_first, lambda tag: tag[0]):
        for batch in batched(pk for _, pk in level):
            childless = Tag.objects.filter(pk__in=sql.among(batch), children=None)
            edit.delete(Tagging.objects.filter(tag__in=childless))  # the machine's
            edit.delete(childless)


def _in_use(made: set[int], starter_words: set[int]) -> set[int]:
    """Those of the tags that people or files have used since, or that are above such a tag."""

    def has(rows: Any) -> Q:
        return Q(Exists(rows.filter(tag=OuterRef("pk"))))

    subtree = tag_tree.subtree_leaves_first(made | starter_words)
    used: set[int] = set()
    for batch in batched(pk for pk, _ in subtree):
        tags = Tag.objects.filter(pk__in=sql.among(batch))
        given = Q(listed=True) | has(Tagging.objects.by_people())
        mentioned = Q(pk__in=sql.among(made.intersection(batch))) & (
            has(Rejection.objects) | has(Evidence.objects)
        )
        ours = [pk for pk in batch if pk in made or pk in starter_words]
        made_since = Q(is_starter=False) & ~Q(pk__in=sql.among([0, *ours]))
        used.update(tags.filter(given | mentioned | made_since).values_list("id", flat=True))
    return tag_tree.with_ancestors_in(used, subtree)


def _put_back(edit: Edit, starter_ids: list[int], values: Row) -> list[int]:
    """Move starter words to their old place, if it is still there and free. Returns those that moved."""
    tags, parent_id = edit.collection.tags, values["parent_id"]
    if not starter_ids or (parent_id and not tags.filter(pk=parent_id).exists()):
        return []
    namesake = tags.filter(parent_id=parent_id, key=OuterRef("key")).exclude(pk=OuterRef("pk"))
    free = Tag.objects.filter(~Exists(namesake), pk__in=sql.among(starter_ids))
    ids = list(free.values_list("id", flat=True))
    Tag.objects.filter(pk__in=sql.among(ids)).update(**values)
    return ids
