"""The table of all tags' thresholds, with how each does on held-out photos."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan
from typing import Any, overload

import numpy as np
from django.db.models import Count, Q

from annotation.engine.metrics import ConfusionCounts
from annotation.formats.alphabet import alphabetical
from annotation.models import Offer, Role, Tag
from annotation.services.core.access import Actor
from annotation.services.evaluation.stored_scores import StoredScores
from annotation.services.evaluation.usage_report import acceptance_rate
from annotation.services.index.tag_index import TagIndex


@dataclass(frozen=True)
class TagThreshold:
    """A tag's threshold and figures. A figure is None where there is nothing to base it on."""

    tag: Tag
    seen: bool  # it has held-out examples, and so a threshold of its own
    examples: int
    threshold: float | None  # the pinned one, or else the one with the best F-score
    pinned: bool
    held_out: int  # photos that have the tag
    precision: float | None
    recall: float | None
    f: float | None
    shown: int
    acceptance: float | None


@dataclass(frozen=True)
class ThresholdTable(Sequence[TagThreshold]):
    """Some tags in some order. It makes a `TagThreshold` only for the rows that are read."""

    tags: TagIndex
    figures: dict[str, np.ndarray]  # (T,) for each figure of a `TagThreshold`, with NaN for None
    columns: np.ndarray  # the rows' columns in `tags`

    def __len__(self) -> int:
        return len(self.columns)

    @overload
    def __getitem__(self, rows: int) -> TagThreshold: ...

    @overload
    def __getitem__(self, rows: slice) -> list[TagThreshold]: ...

    def __getitem__(self, rows: int | slice) -> TagThreshold | list[TagThreshold]:
        columns = self.columns[rows].tolist()
        return list(map(self._row, columns)) if isinstance(rows, slice) else self._row(columns)

    @property
    def tag_ids(self) -> np.ndarray:
        return self.tags.vocabulary.ids[self.columns]

    def matching(self, part_of_key: str) -> ThresholdTable:
        keys = self.tags.entries["key"][self.columns]
        return replace(self, columns=self.columns[np.array([part_of_key in key for key in keys], bool)])

    def sorted_by(self, field: str, descending: bool) -> ThresholdTable:
        """Sort by a field, and then by name. Rows that lack the figure come last, either way."""
        names = self.tags.vocabulary.names
        columns = np.array(sorted(self.columns.tolist(), key=lambda column: alphabetical(names[column])), int)
        values = np.arange(len(columns)) if field == "tag" else self.figures[field][columns].astype(float)
        return replace(self, columns=columns[np.argsort(-values if descending else values, kind="stable")])

    def _row(self, column: int) -> TagThreshold:
        figures = {name: values.item(column) for name, values in self.figures.items()}
        known: dict[str, Any] = {name: None if isnan(value) else value for name, value in figures.items()}
        return TagThreshold(self.tags.tag(column), **known)


def of(actor: Actor) -> ThresholdTable:
    """List the collection's own tags, and the starter words that were pinned or shown, by id."""
    actor.require(Role.OWNER)
    stored = StoredScores(actor.collection)
    tags, tuning, served = stored.tags, stored.selector.tuning, stored.served()
    counts = served.by_tag if served else ConfusionCounts(*np.zeros((4, len(tags)), int))
    pins = tags.entries["pinned_threshold"]
    learned = np.where(tuning.seen, stored.scale.probabilities(tuning.thresholds), np.nan)
    figures = {
        "seen": tuning.seen,
        "examples": _photo_counts(actor, tags),
        "threshold": np.where(np.isnan(pins), learned, pins),
        "pinned": ~np.isnan(pins),
        "held_out": counts.relevant,
    }
    for name in ("precision", "recall", "f"):
        figures[name] = np.where(counts.relevant, getattr(counts, name), np.nan)
    figures["shown"], figures["acceptance"] = _usage(actor, tags)
    is_listed = ~tags.vocabulary.new | (figures["shown"] > 0) | figures["pinned"]
    return ThresholdTable(tags, figures, np.flatnonzero(is_listed & tags.vocabulary.suggestible))


def _photo_counts(actor: Actor, tags: TagIndex) -> np.ndarray:
    rows = actor.collection.tags.filter(photo_count__gt=0).values_list("id", "photo_count")
    tag_ids, counts = np.array(rows, np.int64).reshape(-1, 2).T
    return tags.matrix(np.zeros(len(tag_ids)), tag_ids, 1, counts).toarray()[0].astype(int)


def _usage(actor: Actor, tags: TagIndex) -> tuple[np.ndarray, np.ndarray]:
    """Return how often each tag was shown, and the share of those times that it was accepted."""
    offers = Offer.objects.filter(tag__collection=actor.collection).values_list("tag")
    rows = list(offers.annotate(Count("id"), accepted=Count("id", filter=Q(outcome=Offer.Outcome.ACCEPTED))))
    shown, acceptance = np.zeros(len(tags), int), np.full(len(tags), np.nan)
    for column, (_, count, accepted) in zip(tags.columns([row[0] for row in rows]), rows, strict=True):
        if column >= 0:
            shown[column], acceptance[column] = count, acceptance_rate(accepted, count)
    return shown, acceptance
