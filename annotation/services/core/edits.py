"""The one way to change a collection's photos, tags and taggings.

An edit holds the collection's lock, keeps the counts exact, stamps what it touched with a new revision,
and writes the journal that undoes it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Model, QuerySet

from annotation.models import (
    Action,
    Collection,
    FurtherParent,
    Member,
    Photo,
    Rejection,
    Role,
    StoredSuggestion,
    Synonym,
    Tag,
    Tagging,
)
from annotation.services.core import sql, tag_counts, tag_tree
from annotation.services.core.access import Actor
from annotation.services.core.errors import Refused
from annotation.services.core.journal import Change, Entry, Journal, subject_columns
from annotation.services.core.sql import batched

Row = TypeVar("Row", bound=Model)

_DECISIONS = (Tagging, Rejection)

# Called with each edit as it ends, inside its transaction. `apps.py` says which they are.
last_steps: list[Callable[["Edit"], None]] = []  # They may still change rows, as a part of the edit.
listeners: list[Callable[["Edit"], None]] = []


class Edit:
    """The changes of one transaction to one collection. Get one from `editing`."""

    def __init__(self, actor: Actor, revision: int) -> None:
        self.actor = actor
        self.collection = actor.collection
        self.revision = revision
        self.first_starter_language = actor.collection.starter_language  # from before the edit
        self.summary = ""  # Set it, and the edit enters the history and can be undone.
        self.action: Action | None = None
        self.access_changed = False  # who is a member, or what members may see
        self.labels_changed = False
        self.vocabulary_changed = False
        self.new_own_tags: set[int] = set()  # by id; complete once the edit ends
        self.journal = Journal()
        self._touched = tag_counts.TouchedPhotos()
        self._wrote_decisions = False

    def create(self, rows: Sequence[Row]) -> None:
        """Save new instances, which get their ids. `insert` is quicker."""
        if not rows:
            return
        model = type(rows[0])
        self._before_change(model, [vars(row) for row in rows])
        model._default_manager.bulk_create(rows, batch_size=sql.BATCH_SIZE)
        self._after_creation(model, [row.pk for row in rows], [vars(row) for row in rows])

    def insert(self, model: type[Model], rows: Sequence[dict[str, Any]]) -> list[int]:
        """Insert rows that all name the same columns, as in `tag_id`, and return their ids.

        Other columns take their defaults.
        """
        if not rows:
            return []
        self._before_change(model, rows)
        ids = sql.insert_named(model, rows)
        self._after_creation(model, ids, rows)
        return ids

    def delete(self, rows: QuerySet[Row]) -> int:
        """Delete the rows, and return how many there were.

        Rows that refer to these are not in the journal: delete those that matter first.
        """
        if rows.model is Tag:
            self._update_counts()  # while the tags are still there to be counted down
        return self.delete_ids(rows.model, list(rows.values_list("id", flat=True)))

    def delete_ids(self, model: type[Model], ids: Sequence[int]) -> int:
        """Delete those of the rows that are there. For tags, use `delete`."""
        count = 0
        for batch in batched(ids):  # Whole rows take twenty times the memory of their ids.
            rows = model._default_manager.filter(pk__in=sql.among(batch))
            deleted = list(rows.values())
            if model is Photo and deleted:
                self.delete(Tagging.objects.filter(photo_id__in=sql.among(batch)))
                self._update_counts()
                Collection.objects.filter(pk=self.collection.pk).update(purge_revision=self.revision)
            self._before_change(model, deleted)
            rows.delete()
            self.journal.add(Entry(Change.DELETE, model, deleted))
            count += len(deleted)
        return count

    def update(self, rows: QuerySet[Row], **values: Any) -> int:
        """Set fields of the rows, and return how many changed. Give foreign keys as ids: `tag_id=…`."""
        model, fields = rows.model, tuple(values)
        columns, changed_ids = list(dict.fromkeys(("id", *subject_columns(model), *fields))), []
        for batch in batched(rows.values_list(*columns)):
            named = [dict(zip(columns, row, strict=True)) for row in batch]
            changed_ids += self._update_batch(model, named, values)
        self._wrote_decisions |= model in _DECISIONS
        if model is Collection:
            self.collection.refresh_from_db()
        elif model is Tag and values.keys() & {"name", "parent_id"}:
            self.refresh_paths(changed_ids)
        elif model is Tag and values.keys() & {"never_export", "is_category"}:
            self._touch_photos_of(tag_tree.with_descendants(changed_ids))
        return len(changed_ids)

    def update_tags(self, rows: Sequence[dict[str, Any]], change: Change = Change.UPDATE) -> None:
        """Give each tag its own values, in order. The rows have an `id`, and all name the same columns.

        Call `refresh_paths` once all tags are in their places.
        """
        for batch in batched(rows):
            tag_ids, fields = [row["id"] for row in batch], tuple(name for name in batch[0] if name != "id")
            stored = Tag.objects.filter(pk__in=sql.among(tag_ids)).values("id", *fields)
            old = {row["id"]: row for row in stored}
            sql.update_each(Tag, batch)
            self._touch_photos_of(tag_ids)
            self.touch_tags(tag_ids)
            # An undo goes through an entry's rows from the first, and must retrace the steps.
            self.journal.add(Entry(change, Tag, [old[pk] for pk in reversed(tag_ids)], fields))

    def rearrange(self, starter_words: QuerySet[Tag], **values: Any) -> None:
        """Moves or respells starter words that nobody uses. An undo leaves those that are in use by then."""
        old = list(starter_words.values(*dict.fromkeys(("id", "parent_id", *values))))
        tag_ids = [row["id"] for row in old]
        for batch in batched(tag_ids):
            Tag.objects.filter(pk__in=batch).update(**values)
        self.touch_tags(tag_ids)
        self.journal.add(Entry(Change.REARRANGE, Tag, old, tuple(values)))
        self.refresh_paths(tag_ids)

    def keep(self, model: type[Model], rows: Iterable[Mapping[str, Any]], *fields: str) -> None:
        """Notes rows, or fields of them, that were already as this edit wants them."""
        for batch in batched(map(dict, rows)):
            self.journal.add(Entry(Change.KEEP, model, batch, fields))

    def depend_on(self, model: type[Model], rows: Iterable[Mapping[str, Any]], *fields: str) -> None:
        """Notes rows, or fields of them, whose changes can only be undone from the latest back."""
        for batch in batched(map(dict, rows)):
            self.journal.add(Entry(Change.DEPEND, model, batch, fields))

    def touch_photos(self, photo_ids: Iterable[int]) -> None:
        """Mark photos as changed. Call it before changing them, or their rows, by other means."""
        self._touched.add(photo_ids)

    def touch_tags(self, tag_ids: Iterable[int]) -> None:
        """Mark tags as changed. Call it when they, or their rows, are changed by other means."""
        for batch in batched(tag_ids):
            Tag.objects.filter(pk__in=sql.among(batch)).update(revision=self.revision)
            self.vocabulary_changed = True

    def refresh_paths(self, tag_ids: Iterable[int]) -> None:
        """Rewrite the stored paths of tags that were renamed or moved by other means."""
        rewritten = tag_tree.refresh_paths(tag_ids)
        self.touch_tags(rewritten)
        self._touch_photos_of(rewritten)

    def require_an_owner(self) -> None:
        """Refuse the edit if it has left the collection without an owner."""
        if not self.collection.members.filter(role=Role.OWNER).exists():
            raise Refused("A collection needs an owner. Make someone else an owner first.")

    def vocabulary_revision(self) -> int:
        """The revision that last changed the vocabulary, which may be this one."""
        self._update_counts()
        return self.revision if self.vocabulary_changed else self.collection.vocabulary_revision

    def _update_batch(
        self, model: type[Model], rows: list[dict[str, Any]], values: dict[str, Any]
    ) -> list[int]:
        """Set the values in the rows that lack them, and return those rows' ids."""
        old: list[dict[str, Any]] = []
        same: list[dict[str, Any]] = []
        for row in rows:
            if all(row[name] == value for name, value in values.items()):
                same.append(row)
            else:
                old.append(row)
        self.keep(model, same, *values)
        ids = [row["id"] for row in old]
        if old:
            # One changed row is enough to tell which photo or tag the rows move to.
            self._before_change(model, [*old, old[0] | values])
            model._default_manager.filter(pk__in=sql.among(ids)).update(**values)
            self.journal.add(Entry(Change.UPDATE, model, old, tuple(values)))
        return ids

    def _touch_photos_of(self, tag_ids: Iterable[int]) -> None:
        # Their tags are now written differently, which their sidecars must follow.
        for batch in batched(tag_ids):
            Photo.objects.filter(taggings__tag_id__in=batch).update(revision=self.revision)

    def _before_change(self, model: type[Model], rows: Sequence[dict[str, Any]]) -> None:
        if not rows:
            return
        self.access_changed |= model in (Member, Collection)
        if model is Photo:
            self.touch_photos(row["id"] for row in rows if row["id"])
            self.labels_changed |= any(
                row.keys() & {"judged_tags_id", "trashed_at"} for row in rows if row["id"]
            )
        elif model is Tag:
            self.touch_tags(row["id"] for row in rows if row.get("id"))
        elif model is Collection:  # But for a pause, its settings decide what is suggested, and how.
            if rows[0].keys() != {"id", "analysis_paused"}:
                self.vocabulary_changed = self.labels_changed = True
        elif model in (Synonym, FurtherParent):
            self.touch_tags({row["tag_id"] for row in rows})
        elif "photo_id" in rows[0]:
            self.touch_photos(row["photo_id"] for row in rows)
            if "tag_id" in rows[0]:
                self.labels_changed |= any(row.get("how") != Tagging.How.MACHINE for row in rows)

    def _after_creation(self, model: type[Model], ids: list[int], rows: Sequence[dict[str, Any]]) -> None:
        columns = subject_columns(model)
        for batch in batched(zip(ids, rows, strict=True)):
            made = [{"id": pk} | {name: row.get(name) for name in columns} for pk, row in batch]
            self.journal.add(Entry(Change.CREATE, model, made))
        self._wrote_decisions |= model in _DECISIONS
        if model is Tag:
            self.touch_tags(ids)

    def _update_counts(self) -> None:
        touched, self._touched = self._touched, tag_counts.TouchedPhotos()
        self.touch_tags(touched.recount(self.revision))
        if self.vocabulary_changed:
            self.new_own_tags |= tag_counts.note_own_tags(self.collection, self.revision)
        if self._wrote_decisions:
            for batch in batched(touched.tag_counts):
                StoredSuggestion.objects.filter(photo_id__in=sql.among(batch)).judged().delete()

    def _finish(self, role: Role) -> None:
        self._update_counts()
        for step in last_steps:
            step(self)
        collection = self.collection
        if self.summary and self.journal.has_changes:
            self.action = Action.objects.create(
                collection=collection,
                user=self.actor.user,
                role=role,
                summary=self.summary,
                journal=self.journal.stored(),
            )
        if self.vocabulary_changed:
            collection.vocabulary_revision = self.revision
        if self.labels_changed:
            collection.labels_revision = self.revision
        if self.vocabulary_changed or self.labels_changed:
            sql.run(
                "UPDATE annotation_collection SET vocabulary_revision = %s, labels_revision = %s"
                " WHERE id = %s",
                [collection.vocabulary_revision, collection.labels_revision, collection.pk],
            )
        for listener in listeners:
            listener(self)


@contextmanager
def editing(actor: Actor, role: Role = Role.TAGGER) -> Iterator[Edit]:
    """Open an edit: one transaction, which the collection's other writers wait for.

    Keep slow work outside it.
    """
    actor.require(role)
    collection = actor.collection
    committed = collection.revision
    try:
        with transaction.atomic():
            # The row lock makes revisions commit in order, and lets no two edits count one photo at once.
            sql.run("UPDATE annotation_collection SET revision = revision + 1 WHERE id = %s", [collection.pk])
            collection.refresh_from_db()
            edit = Edit(actor, collection.revision)
            yield edit
            edit._finish(role)
    except BaseException:
        collection.revision = committed  # Or what is read next would pass for the next edit's result.
        raise
