"""Decides whether a collection has changed so much that every photo must be scored again."""

import hashlib
from dataclasses import astuple, dataclass, fields, replace
from typing import Any, NamedTuple

from django.db.models import BooleanField, ExpressionWrapper, Q

from annotation.engine import shipped
from annotation.models import Collection, Synonym
from annotation.services.index import tag_vectors
from annotation.services.suggestions import fitted_models
from annotation.services.suggestions.suggester import Suggester

# Every photo is scored again when the taggings or the words have grown or shrunk by this factor.
GROWTH = 1.1
# Taggings are counted from here, or each of a collection's first clicks would be such a growth.
LABEL_OFFSET = 50

# What a tag means to the scorer, and what people have said of how it is to be suggested.
_TAG_SETTINGS = (
    *("key", "description", "vector__made_from", "parent_id"),
    *("listed", "never_suggest", "is_noise", "pinned_threshold"),
)
# A tag that was only typed on a photo, and that nobody has said more about.
_PLAIN = Q(listed=False, description="", never_suggest=False, is_noise=None, pinned_threshold=None)

# For each tag by ascending id: the id, whether it is plain, and its `_TAG_SETTINGS`.
TagSettings = list[tuple[Any, ...]]


class Tags(NamedTuple):
    settings: TagSettings
    synonyms: list[tuple[int, str]]  # They displace starter words.
    lack_vectors: bool  # and then `settings` leaves the vectors out


@dataclass(frozen=True)
class Basis:
    """What the stored suggestions were made with, and which are still to be made.

    `Collection.scored_with` holds it as 64 characters at most.
    """

    label_count: int
    word_count: int
    last_tag_id: int
    tags_digest: int  # of the tags' settings and synonyms
    settings_digest: int
    tags_may_differ: int = 0  # 1: they may have changed since their digest, but before `scored_revision`
    automatic_digest: int = 0  # of the setting that all automatic tags are in line with; 0 for none
    # A pass by ascending id is under way. It has yet to score the photos from this id and this revision on.
    next_photo_id: int = 0  # 0: there is no pass
    from_revision: int = 0

    def __str__(self) -> str:
        return " ".join(f"{number:x}" for number in astuple(self))

    @classmethod
    def parse(cls, text: str) -> "Basis | None":
        numbers = text.split()
        return cls(*(int(number, 16) for number in numbers)) if len(numbers) == len(fields(cls)) else None

    def with_pass(self, next_photo_id: int, from_revision: int) -> "Basis":
        return replace(self, next_photo_id=next_photo_id, from_revision=from_revision)


def is_passing(collection: Collection) -> bool:
    """Whether a pass over many photos has begun and not ended."""
    basis = Basis.parse(collection.scored_with)
    return bool(basis and basis.next_photo_id)


def is_current(collection: Collection) -> bool:
    """Whether a rescoring has dealt with every change to the labels, the tags and the settings."""
    basis = Basis.parse(collection.scored_with)
    last_change = max(collection.labels_revision, collection.vocabulary_revision)
    return bool(basis and not basis.tags_may_differ and last_change <= collection.scored_revision)


def is_scored(collection: Collection, photo_id: int, revision: int) -> bool:
    """Whether the photo's suggestions were stored since it got that revision."""
    basis = Basis.parse(collection.scored_with)
    is_waiting = basis and 0 < basis.next_photo_id <= photo_id and revision >= basis.from_revision
    return revision <= collection.scored_revision and not is_waiting


def digest_of(values: object) -> int:
    return 1 + int(hashlib.sha256(repr(values).encode()).hexdigest(), 16) % (2**28 - 1)


def read_tag_settings(collection: Collection) -> TagSettings:
    is_plain = ExpressionWrapper(_PLAIN, BooleanField())
    # While a thesaurus fills in, photos are scored again as the words grow in number, and not for each slice.
    ignored = "vector__made_from" if tag_vectors.backlog(collection) else None
    names = [name for name in _TAG_SETTINGS if name != ignored]
    return list(collection.tags.order_by("id").values_list("id", is_plain, *names))


def read_tags_if_changed(collection: Collection) -> Tags | None:
    """Read the tags, unless they are known to be as the recorded basis has them."""
    old = Basis.parse(collection.scored_with)
    if old and not old.tags_may_differ and collection.vocabulary_revision <= collection.scored_revision:
        return None
    synonyms = Synonym.objects.filter(tag__collection=collection, is_starter=False).order_by("id")
    lack_vectors = bool(tag_vectors.backlog(collection))
    return Tags(read_tag_settings(collection), list(synonyms.values_list("tag_id", "key")), lack_vectors)


def compare(suggester: Suggester, tags: Tags | None) -> tuple[bool, Basis]:
    """Return whether the untouched photos' suggestions still hold, and the basis to record."""
    collection, library, vocabulary = suggester.actor.collection, suggester.library, suggester.vocabulary
    # As of the fit, or the rescoring that comes before a refit would pass for the one after it.
    model = fitted_models.in_use(collection, collection.method)
    label_count = model.summary["verdicts"] if model else library.label_count
    word_count = int((vocabulary.has_text & vocabulary.suggestible & ~vocabulary.new).sum())
    settings = digest_of([model is None, *_settings(suggester)])

    old = Basis.parse(collection.scored_with)
    if tags is None:
        assert old, "tags are read when there is no basis"
        last_tag_id, tags_digest, have_same_tags = old.last_tag_id, old.tags_digest, True
    else:
        last_tag_id = tags.settings[-1][0] if tags.settings else 0
        tags_digest = _tags_digest(tags, last_tag_id)
        have_same_tags = bool(old and old.tags_digest == _tags_digest(tags, old.last_tag_id))
    may_differ = int(bool(tags and tags.lack_vectors))
    if (
        old
        and have_same_tags
        and old.settings_digest == settings
        and _are_near(LABEL_OFFSET + old.label_count, LABEL_OFFSET + label_count)
        and _are_near(old.word_count, word_count)
    ):
        return True, replace(
            old, last_tag_id=last_tag_id, tags_digest=tags_digest, tags_may_differ=may_differ
        )
    return False, Basis(label_count, word_count, last_tag_id, tags_digest, settings, may_differ)


def _settings(suggester: Suggester) -> list[object]:
    collection = suggester.actor.collection
    return [
        *(collection.method, collection.strategy, collection.held_model_id),
        *(collection.closed_vocabulary, collection.uses_starter_words),
        *(collection.top_count, collection.adaptive_weight, collection.eagerness),
        *(suggester.scorer.settings, suggester.selector.strategy_name, shipped.load().digest),
    ]


def _tags_digest(tags: Tags, last_tag_id: int) -> int:
    """Hash the settings. Plain tags after that id are left out, so typing a new tag changes nothing."""
    counted = [(pk, values) for pk, is_plain, *values in tags.settings if pk <= last_tag_id or not is_plain]
    return digest_of([tags.synonyms, counted])


def _are_near(one: int, other: int) -> bool:
    return max(one, other) <= GROWTH * min(one, other)
