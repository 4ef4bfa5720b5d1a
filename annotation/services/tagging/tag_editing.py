"""Changing the vocabulary: rename, move, merge, synonyms, guidance for the model, delete."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from annotation.formats.keywords import Keyword, clean_name, name_key
from annotation.models import Action, Offer, Rejection, Role, Synonym, Tag, Tagging
from annotation.models.evidence import Evidence
from annotation.services.access import Actor
from annotation.services.batches import batched
from annotation.services.edits import Edit, editing
from annotation.services.errors import Refused
from annotation.services.tagging import scopes, tag_tree, taggings
from annotation.services.tagging.naming import Namer

MAX_SYNONYMS = 100


def teach(actor: Actor, keyword: Keyword, example_ids: Sequence[int] = ()) -> Tag:
    """Has a word suggested, with any photos that show it. An owner may add to a closed vocabulary."""
    with editing(actor) as edit:
        namer = Namer(edit)
        tag = (
            namer.imported(keyword)
            if actor.is_owner and edit.collection.closed_vocabulary
            else namer.typed(keyword)
        )
        edit.update(_row(tag).filter(listed=False), listed=True)
        for batch in batched(example_ids):
            examples = edit.collection.photos.filter(pk__in=batch).values_list("id", flat=True)
            taggings.add(edit, ((pk, tag.pk) for pk in examples), Tagging.How.TYPED, whole_photo=False)
        edit.summary = f"Taught the tag “{tag.name}”"
    return tag


def change(actor: Actor, tag_id: int, **values: Any) -> Action | None:
    """Sets any of: name, parent (a `Keyword` or None), synonyms, and the tag's plain fields."""
    with editing(actor, Role.OWNER) as edit:
        tag = actor.tag(tag_id)
        synonyms = values.pop("synonyms", None)
        if "parent" in values:
            keyword = values.pop("parent")
            values["parent_id"] = Namer(edit).imported(keyword).pk if keyword else None
            tag.refresh_from_db()  # Making the parent may have moved it.
        if "name" in values:
            values["name"] = clean_name(values["name"])
            values["key"] = name_key(values["name"])
        changed = {name: value for name, value in values.items() if getattr(tag, name) != value}
        if changed.keys() & {"name", "parent_id"}:
            _make_room(edit, tag, changed.get("key", tag.key), changed.get("parent_id", tag.parent_id))
            changed["is_starter"] = False
            if not tag.is_own and not edit.collection.closed_vocabulary:
                changed["listed"] = True  # or it would now be neither a starter word nor an own one
        if changed:
            edit.update(_row(tag), **changed)
        if synonyms is not None:
            _set_synonyms(edit, actor.tag(tag_id), synonyms)
        edit.summary = (
            f"Renamed “{tag.name}” to “{changed['name']}”"
            if "name" in changed
            else f"Changed the tag “{tag.name}”"
        )
    return edit.action


def merge(actor: Actor, source_id: int, target_id: int) -> Action | None:
    """The source's photos, children and names become the target's."""
    with editing(actor, Role.OWNER) as edit:
        source, target = actor.tag(source_id), actor.tag(target_id)
        if target.pk in tag_tree.with_descendants([source.pk]):
            raise Refused("A tag cannot be merged into itself or into a tag below it.")
        _merge(edit, source, target)
        edit.summary = f"Merged “{source.name}” into “{target.name}”"
    return edit.action


def delete(actor: Actor, tag_id: int) -> Action | None:
    """Takes the tag off every photo. Its children move up."""
    with editing(actor, Role.OWNER) as edit:
        tag = actor.tag(tag_id)
        _move_children(edit, tag, tag.parent)
        _delete(edit, tag)
        edit.summary = f"Deleted the tag “{tag.name}”"
    return edit.action


def _row(tag: Tag) -> QuerySet[Tag]:
    return Tag.objects.filter(pk=tag.pk)


def _make_room(edit: Edit, tag: Tag, key: str, parent_id: int | None) -> None:
    if parent_id in tag_tree.with_descendants([tag.pk]):
        raise Refused("A tag cannot be moved under itself.")
    rival = edit.collection.tags.filter(parent_id=parent_id, key=key).exclude(pk=tag.pk).first()
    if rival and (rival.is_own or tag.pk in tag_tree.with_descendants([rival.pk])):
        raise Refused(f"There is already a tag “{rival}”. Merge the two instead.")
    if rival:  # a starter word or a leftover that nobody uses
        _merge(edit, rival, tag)


def _set_synonyms(edit: Edit, tag: Tag, names: Sequence[str]) -> None:
    wanted = {name_key(name): name for name in map(clean_name, names) if name_key(name) != tag.key}
    if len(wanted) > MAX_SYNONYMS:
        raise Refused(f"A tag can have at most {MAX_SYNONYMS} synonyms.")
    edit.delete(tag.synonyms.exclude(key__in=wanted))
    kept = set(tag.synonyms.values_list("key", flat=True))
    edit.create([Synonym(tag=tag, name=name, key=key) for key, name in wanted.items() if key not in kept])


def _merge(edit: Edit, source: Tag, target: Tag) -> None:
    _move_children(edit, source, target)
    scopes.pass_on(edit, source, target)
    photo_ids = source.taggings.values_list("photo_id").union(source.rejections.values_list("photo_id"))
    edit.depend_on(Tagging, ({"photo_id": pk, "tag_id": target.pk} for (pk,) in photo_ids))
    on_target = target.taggings.filter(photo=OuterRef("photo"))
    same_how = on_target.filter(how=OuterRef("how"))
    edit.delete(source.taggings.filter(Exists(same_how.filter(user=OuterRef("user")))))
    edit.delete(source.taggings.filter(Exists(same_how.filter(user=None)), user=None))
    edit.update(source.taggings.all(), tag_id=target.pk)
    edit.update(source.rejections.exclude(photo__in=target.rejections.values("photo")), tag_id=target.pk)
    taggings.settle_conflicts(edit, tag=target)
    edit.update(source.evidence.all(), tag_id=target.pk)

    taken = {target.key, *target.synonyms.values_list("key", flat=True)}
    edit.update(source.synonyms.exclude(key__in=taken), tag_id=target.pk)
    if source.key not in taken and source.is_own:
        edit.create([Synonym(tag=target, name=source.name, key=source.key)])
    elif source.is_own:
        edit.update(target.synonyms.filter(key=source.key, is_starter=True), is_starter=False)
    if source.listed:
        edit.update(_row(target).filter(listed=False), listed=True)
    _delete(edit, source)


def _move_children(edit: Edit, tag: Tag, parent: Tag | None) -> None:
    for child in tag.children.all():
        twin = edit.collection.tags.filter(parent=parent, key=child.key).first()
        if twin and twin != tag:
            _merge(edit, child, twin)
        else:
            if twin:  # The child takes the place of the namesake that it was under, which is about to go.
                edit.update(_row(tag), key=f"\x01{tag.pk}")
            edit.update(_row(child), parent_id=parent.pk if parent else None)


def _delete(edit: Edit, tag: Tag) -> None:
    for model in (Tagging, Rejection, Synonym, Offer, Evidence):
        edit.delete(model._default_manager.filter(tag=tag))
    edit.delete(_row(tag))
