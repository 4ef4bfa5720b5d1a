"""Journals go by column, and say which photo and tag each row is about."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.apps.registry import Apps
from django.db import migrations

Row = dict[str, Any]

PAIR = ("photo_id", "tag_id")
SUBJECTS = {
    "annotation.tagging": (*PAIR, "how", "user_id"),
    "annotation.rejection": PAIR,
    "annotation.offer": PAIR,
    "annotation.evidence": PAIR,
    "annotation.synonym": ("tag_id", "key"),
}
# Actions that may have found some of their photos or tags already as they wanted them, and did not note it.
IN_BULK = re.compile(r"\d photos\b|^(Imported|Reviewed|Taught) ")


def each_action(apps: Apps) -> Iterator[Any]:
    actions = apps.get_model("annotation", "Action").objects
    for pk in list(actions.order_by("id").values_list("id", flat=True)):
        yield actions.get(pk=pk)


def old_rows(entry: Row) -> list[Row]:
    return json.loads(entry["rows"]) if isinstance(entry["rows"], str) else entry["rows"]


def packed(change: str, model: str, rows: list[Row], fields: Sequence[str] = ()) -> Row:
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    same = {name: values[0] for name, values in columns.items() if values.count(values[0]) == len(rows)}
    varying = {name: values for name, values in columns.items() if name not in same}
    text = json.dumps([len(rows), same, varying], separators=(",", ":"))
    entry: Row = {"change": change, "model": model, "rows": text}
    return entry | {"fields": list(fields)} if fields else entry


class Subjects:
    """Finds what a row was about just after an action, though it may have been merged or deleted since."""

    def __init__(self, apps: Apps) -> None:
        self.apps = apps
        self.deleted: dict[str, Any] = defaultdict(dict)  # by model and id
        # By model and id: the id of each merge, with the row's tag id before it.
        self.merged: dict[str, Any] = defaultdict(lambda: defaultdict(list))

    def learn_from(self, action: Any) -> None:
        for entry in action.journal:
            model = entry["model"]
            for row in old_rows(entry) if model in SUBJECTS and entry["change"] != "create" else ():
                if entry["change"] == "delete":
                    self.deleted[model][row["id"]] = tuple(row[name] for name in SUBJECTS[model])
                elif "tag_id" in row and not action.undone_at:
                    self.merged[model][row["id"]].append((action.pk, row["tag_id"]))

    def after(self, action: Any, model: str, ids: list[int]) -> dict[int, Row]:
        """By id, for the rows that still exist or that an undo may bring back."""
        columns = SUBJECTS[model]
        found = {pk: self.deleted[model][pk] for pk in ids if pk in self.deleted[model]}
        for start in range(0, len(ids), 2000):
            existing = self.apps.get_model(model).objects.filter(pk__in=ids[start : start + 2000])
            found |= {row[0]: row[1:] for row in existing.values_list("id", *columns)}
        subjects = {pk: dict(zip(columns, values, strict=True)) for pk, values in found.items()}
        for pk, subject in subjects.items():
            earlier_tags = (tag_id for merge_id, tag_id in self.merged[model].get(pk, ()) if merge_id > action.pk)
            subject["tag_id"] = next(earlier_tags, subject["tag_id"])
        return subjects


def by_column(apps: Apps, schema_editor: object) -> None:
    subjects = Subjects(apps)
    for action in each_action(apps):
        subjects.learn_from(action)
    for action in each_action(apps):
        action.journal = list(converted(action, subjects))
        action.save(update_fields=["journal"])


def converted(action: Any, known: Subjects) -> Iterator[Row]:
    judged_tags, targets, photo_ids = set[int](), set[int](), set[int]()
    set_fields = set()
    for entry in action.journal:
        change, model, rows = entry["change"], entry["model"], old_rows(entry)
        fields = tuple(name for name in rows[0] if name != "id") if rows and change == "update" else ()
        if model in SUBJECTS and change != "delete":
            subjects = known.after(action, model, [row["id"] for row in rows])
            if "tag_id" in fields or (action.summary.startswith("Merged ") and change == "create"):
                targets.update(subject["tag_id"] for subject in subjects.values())
            rows = [subjects[row["id"]] | row for row in rows if row["id"] in subjects]
        if not rows:
            continue
        yield packed(change, model, rows, fields)
        if model in ("annotation.tagging", "annotation.rejection"):
            photo_ids.update(row["photo_id"] for row in rows)
            judged_tags.update(row["tag_id"] for row in rows if change == "create")
        elif model in ("annotation.photo", "annotation.tag") and fields:
            set_fields.add((model, fields))

    if merged := [{"photo_id": photo, "tag_id": tag} for photo in photo_ids for tag in targets]:
        yield packed("depend", "annotation.tagging", merged)
    if IN_BULK.search(action.summary):
        if judged_tags:
            yield packed("depend", "annotation.tagging", [{"photo_id": None, "tag_id": pk} for pk in judged_tags])
        for model, fields in sorted(set_fields):
            yield packed("depend", model, [{"id": None}], fields)


def by_row(apps: Apps, schema_editor: object) -> None:
    for action in each_action(apps):
        entries = []
        for entry in action.journal:
            if entry["change"] in ("create", "delete", "update"):
                count, same, columns = json.loads(entry["rows"])
                rows = [same | {name: values[i] for name, values in columns.items()} for i in range(count)]
                if entry["change"] != "delete":
                    rows = [{name: row[name] for name in ("id", *entry.get("fields", ()))} for row in rows]
                entries.append({"change": entry["change"], "model": entry["model"], "rows": json.dumps(rows)})
        action.journal = entries
        action.save(update_fields=["journal"])


class Migration(migrations.Migration):
    dependencies = [("annotation", "0005_invitation_makers")]

    operations = [migrations.RunPython(by_column, by_row)]
