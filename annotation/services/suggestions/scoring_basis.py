"""Decides whether a collection has changed so much that every photo must be scored again."""

import hashlib
from dataclasses import astuple, dataclass, replace
from typing import Any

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


@dataclass(frozen=True)
class Basis:
    """What the stored suggestions were made with. `Collection.scored_with` holds it as text."""

    label_count: int
    word_count: int
    last_tag_id: int
    digest: str  # of the settings and the tags' settings

    def __str__(self) -> str:
        return " ".join(map(str, astuple(self)))

    @classmethod
    def parse(cls, text: str) -> "Basis | None":
        match text.split():
            case [label_count, word_count, last_tag_id, digest]:
                return cls(int(label_count), int(word_count), int(last_tag_id), digest)
        return None


def read_tag_settings(collection: Collection) -> TagSettings:
    is_plain = ExpressionWrapper(_PLAIN, BooleanField())
    # While a thesaurus fills in, photos are scored again as the words grow in number, and not for each slice.
    ignored = "vector__made_from" if tag_vectors.backlog(collection) else None
    names = [name for name in _TAG_SETTINGS if name != ignored]
    return list(collection.tags.order_by("id").values_list("id", is_plain, *names))


def compare(suggester: Suggester, tag_settings: TagSettings) -> tuple[bool, Basis]:
    """Return whether the untouched photos' suggestions still hold, and the basis to record afterwards."""
    collection, library, vocabulary = suggester.actor.collection, suggester.library, suggester.vocabulary
    # As of the fit, or the rescoring that comes before a refit would pass for the one after it.
    model = fitted_models.in_use(collection, collection.method)
    label_count = model.summary["verdicts"] if model else library.label_count
    word_count = int((vocabulary.has_text & vocabulary.suggestible & ~vocabulary.new).sum())
    settings = [model is None, *_settings(suggester)]
    last_tag_id = tag_settings[-1][0] if tag_settings else 0
    now = Basis(label_count, word_count, last_tag_id, _digest(settings, tag_settings, last_tag_id))

    old = Basis.parse(collection.scored_with)
    if (
        old
        and old.digest == _digest(settings, tag_settings, old.last_tag_id)
        and _are_near(LABEL_OFFSET + old.label_count, LABEL_OFFSET + label_count)
        and _are_near(old.word_count, word_count)
    ):
        return True, replace(now, label_count=old.label_count, word_count=old.word_count)
    return False, now


def _settings(suggester: Suggester) -> list[object]:
    collection = suggester.actor.collection
    synonyms = Synonym.objects.filter(tag__collection=collection, is_starter=False)
    return [
        *(collection.method, collection.strategy, collection.held_model_id),
        *(collection.closed_vocabulary, collection.uses_starter_words),
        *(collection.top_count, collection.adaptive_weight, collection.eagerness),
        *(suggester.scorer.settings, suggester.selector.strategy_name, shipped.load().digest),
        list(synonyms.order_by("id").values_list("tag_id", "key")),  # They displace starter words.
    ]


def _digest(settings: list[object], tag_settings: TagSettings, last_tag_id: int) -> str:
    """Hash the settings. Plain tags after that id are left out, so typing a new tag changes nothing."""
    counted = [(pk, values) for pk, is_plain, *values in tag_settings if pk <= last_tag_id or not is_plain]
    return hashlib.sha256(repr([settings, counted]).encode()).hexdigest()[:24]


def _are_near(one: int, other: int) -> bool:
    return max(one, other) <= GROWTH * min(one, other)
