"""Where a starter word lands in the owner's tree when it comes into use.

Unused starter words have a tree of their own, which nobody sees. A word leaves it for the owner's nearest
broader tag, or else for the top level, so that a catalogue never gains a level that its owner did not make.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence, Sized

from django.db.models import Q, QuerySet

from annotation.engine.starter import ENGLISH
from annotation.formats.keywords import MAX_DEPTH, TagPath, name_key
from annotation.models import Collection, Tag
from annotation.models.tags import OWN
from annotation.services.core import access, sql, tag_tree
from annotation.services.core.edits import Edit, editing
from annotation.services.core.sql import batched
from annotation.services.tags import former_paths, meanings

# Nobody would make these roots. Files have them only because earlier versions wrote them.
INVENTED_ROOTS = ("people and life", "built things", "parts of vehicles", "art and documents")
# The owner's `Places` is for countries and towns, and not for "kitchen".
_TAKES_NO_WORDS = {"places", *INVENTED_ROOTS}
_MAX_PARENT_DEPTH = MAX_DEPTH - 8  # A word brings the unused words below it along.


def paths(tags: Sequence[Tag]) -> dict[int, TagPath]:
    """Return each tag's path by its id. For an unused starter word, that is the path that it would get."""
    found = {tag.pk: tuple(tag.path) for tag in tags}
    for words in batched((tag for tag in tags if tag.is_starter and not tag.is_own), 100):
        parents = _new_parents(words)
        for word in words:
            if word.pk in parents:
                parent = parents[word.pk]
                found[word.pk] = (*(parent.path if parent else ()), word.name)
    return found


def show_future_paths(tags: Sequence[Tag]) -> None:
    """Give unused starter words the paths that they would get, to show them. Nothing is saved."""
    future = paths(tags)
    for tag in tags:
        tag.path = list(future[tag.pk])


def used_words_below(collection: Collection, name: str) -> list[int]:
    """Return the ids of the starter words in use that are kinds of this, wherever they landed."""
    named = meanings.named_by(name_key(name), collection.starter_language)
    words = {word for word in named if meanings.is_keyword(word)}
    used = _starter_words(collection.tags.filter(photo_count__gt=0)) if words else {}
    return [pk for pk, word in used.items() if words.intersection(meanings.broader(word))]


def with_landed_words(collection: Collection, tag_ids: Sequence[int]) -> list[int]:
    """Return the ids with those of the starter words that were below these tags until they came into use."""
    words = set(_starter_words(collection.tags.filter(pk__in=tag_ids)).values())
    used = _starter_words(collection.tags.filter(OWN)) if words else {}
    return [*tag_ids, *(pk for pk, word in used.items() if words.intersection(meanings.above(word)))]


def _starter_words(tags: QuerySet[Tag]) -> dict[int, str]:
    """Return the word of each starter word among the tags, by its id."""
    keys = tags.filter(is_starter=True).values_list("id", "key", "language")
    meant = {pk: meanings.of([key], language or ENGLISH, is_starter=True) for pk, key, language in keys}
    return {pk: word for pk, word in meant.items() if word}


def land_new_words(edit: Edit) -> None:
    """Move the starter words that came into use in this edit. Undoing the edit puts them back."""
    for batch in batched(edit.new_own_tags):
        for word in Tag.objects.filter(OWN, pk__in=sql.among(batch), is_starter=True):
            # Words that arrive together do not take each other, so each lands where the page said.
            land(edit, word, passing_over=edit.new_own_tags)


def land(edit: Edit, word: Tag, passing_over: Container[int] = ()) -> None:
    """Move a starter word to its place in the owner's tree. Any other tag stays where it is."""
    word.refresh_from_db()  # It may have moved along with a broader word.
    parents = _new_parents([word], passing_over) if word.is_starter else {}
    if word.pk in parents:
        _move(edit, word, parents[word.pk])


def land_words_in_use() -> None:
    """Move the tags that earlier versions left in the starter words' tree. Their old paths lead to them."""
    is_stranded = OWN & Q(parent__is_starter=True, parent__photo_count=0, parent__listed=False)
    for collection in Collection.objects.filter(pk__in=Tag.objects.filter(is_stranded).values("collection")):
        with editing(access.operator(collection)) as edit:
            for tag in sorted(collection.tags.filter(is_stranded), key=lambda tag: len(tag.path)):
                tag.refresh_from_db()
                parents = _new_parents([tag]) if tag.is_starter or tag.path[0] in INVENTED_ROOTS else {}
                if tag.pk in parents and parents[tag.pk] != tag.parent:
                    former_paths.remember(edit, sorted(tag_tree.in_use([tag.pk])))
                    _move(edit, tag, parents[tag.pk])


def _move(edit: Edit, word: Tag, parent: Tag | None) -> None:
    if word.parent_id != (parent_id := parent.pk if parent else None):
        edit.rearrange(Tag.objects.filter(pk=word.pk), parent_id=parent_id)
        word.refresh_from_db()


def _new_parents(words: Sequence[Tag], passing_over: Container[int] = ()) -> dict[int, Tag | None]:
    """Return each word's parent by its id; None is the top level. A word that must stay is left out."""
    language = words[0].language or ENGLISH
    lines = {word.pk: _broader_words(word) for word in words}
    above = {name for line in lines.values() for name in line}
    own_keys = {word.key for word in words}
    keys = {key for word in above for key in meanings.spellings(word, language)}
    synonyms = _synonyms_among(keys)
    tags = _with_contents(words[0].collection_id, keys | own_keys, synonyms)
    named = [tag for tag in tags if (tag.key in keys or tag.pk in synonyms) and tag.pk not in passing_over]
    branches = _owners_tags(named, synonyms, above, language)
    namesakes = [tag for tag in tags if tag.key in own_keys]
    taken = {(tag.parent_id, tag.key): tag.pk for tag in namesakes}
    # The owner's files or edits have put tags below these, so their paths are the owner's already.
    settled = {tag.pk for tag in namesakes if vars(tag)["is_branch"] and tag.path[0] not in INVENTED_ROOTS}
    parents: dict[int, Tag | None] = {}
    for word in (word for word in words if word.pk not in settled):
        choices = (branches[name] for name in lines[word.pk] if name in branches)
        outside = [tag for tag in choices if tag.path[: len(word.path)] != word.path]
        for parent in (*outside, None):
            if taken.get((parent.pk if parent else None, word.key), word.pk) == word.pk:
                parents[word.pk] = parent
                break
    return parents


def _broader_words(tag: Tag) -> list[str]:
    word = meanings.of(tag.path, tag.language or ENGLISH, is_starter=True)
    return [name for name in meanings.broader(word) if name not in _TAKES_NO_WORDS] if word else []


def _synonyms_among(keys: set[str]) -> dict[int, list[str]]:
    """Return those of the keys that people made synonyms, by their tags' ids, in all collections."""
    statement = f"SELECT tag_id, key FROM annotation_synonym WHERE key IN ({_placeholders(keys)})"
    synonyms = defaultdict(list)
    for tag_id, key in sql.run(f"{statement} AND NOT is_starter", list(keys)):
        synonyms[tag_id].append(key)
    return dict(synonyms)


def _owners_tags(
    tags: Iterable[Tag], synonyms: Mapping[int, list[str]], words: set[str], language: str
) -> dict[str, Tag]:
    """Return the owner's tag for each of the words for which exactly one is sure."""
    candidates = defaultdict(list)
    for tag in tags:
        keys = (tag.key, *synonyms.get(tag.pk, ()))
        for word in words.intersection(word for key in keys for word in meanings.named_by(key, language)):
            if _takes(tag, word, language):
                candidates[word].append(tag)
    sure = {}
    for word, found in candidates.items():
        found = [tag for tag in found if meanings.is_confirmed(tag.path, word, language)] or found
        found = [tag for tag in found if vars(tag)["is_branch"]] or found
        key = name_key(meanings.name_in(language, word))
        found = [tag for tag in found if tag.key == key] or found  # "flower", if there is also "flowers"
        if len(found) == 1:
            sure[word] = found[0]
    return sure


def _takes(tag: Tag, word: str, language: str) -> bool:
    """Whether the tag, which has one of the word's names, is a place for the words below that one."""
    if tag.path[0] in INVENTED_ROOTS or len(tag.path) > _MAX_PARENT_DEPTH:
        return False
    is_heading = vars(tag)["is_branch"] or tag.is_category or (tag.listed and not tag.is_starter)
    # On a photo, "light" or "nature" is a keyword like any other, and no heading.
    is_used = is_heading or (tag.is_own and meanings.is_keyword(word))
    return is_used and (tag.is_starter or meanings.fits(tag.path, word, language))


def _with_contents(collection_id: int, keys: set[str], tag_ids: Iterable[int]) -> list[Tag]:
    """Return the collection's tags that have one of the keys or ids.

    Each has `is_branch`: whether the owner has put tags of their own one or two levels below it.
    """
    # Not EXISTS, for which PostgreSQL may read all tags; nor OR, for which SQLite would.
    made = "SELECT 1 FROM annotation_tag made {} AND NOT made.is_starter LIMIT 1"
    child = made.format("WHERE made.parent_id = tag.id")
    grandchild = made.format("JOIN annotation_tag up ON up.id = made.parent_id WHERE up.parent_id = tag.id")
    select = (
        f"SELECT tag.*, coalesce(({child}), ({grandchild}), 0) AS is_branch"
        f" FROM annotation_tag tag WHERE collection_id = {collection_id:d}"
    )
    by_key = f"{select} AND key IN ({_placeholders(keys)})"
    by_id = f"{select} AND id IN ({sql.join_ids(tag_ids)})"
    return list(dict.fromkeys(Tag.objects.raw(f"{by_key} UNION ALL {by_id}", list(keys))))


def _placeholders(values: Sized) -> str:
    return ", ".join(["%s"] * len(values)) or "NULL"
