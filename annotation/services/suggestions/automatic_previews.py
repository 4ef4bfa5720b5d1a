"""How many automatic tags each precision would give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from annotation.models import Collection, Role
from annotation.services.core import sql
from annotation.services.core.access import Actor
from annotation.services.index import search_index
from annotation.services.suggestions.automatic import DEFAULT_PRECISION, Counts, Rule, percent

PRECISIONS = (DEFAULT_PRECISION, 0.9, 0.95, 0.99)
# Counting takes seconds for a million photos. In a collection with more than this, a sample is counted.
MAX_COUNTED = 30_000
SAMPLE_SIZE = 10_000


@dataclass(frozen=True)
class Preview(Counts):
    """The automatic tags that there would be at a precision."""

    precision: float
    threshold: float | None  # None: no score of the method reaches the precision
    is_estimate: bool

    @property
    def times_in_100(self) -> str:
        return percent(self.precision).removesuffix("%")


def of(actor: Actor) -> list[Preview]:
    """Count the automatic tags that the usual precisions would give, and the collection's own."""
    actor.require(Role.OWNER)
    collection, rule = actor.collection, Rule.of(actor.collection)
    precisions = sorted({*PRECISIONS, collection.automatic_precision or DEFAULT_PRECISION})
    thresholds = {precision: rule.threshold(precision) for precision in precisions}
    reached = [threshold for threshold in thresholds.values() if not math.isinf(threshold)]
    photo_ids = search_index.of(collection).ids
    is_estimate = len(photo_ids) > MAX_COUNTED
    counts = _estimated(photo_ids, reached) if is_estimate else _counted(_in(collection), reached)
    return [
        Preview(
            *counts.get(threshold, (0, 0)), precision, threshold if threshold in counts else None, is_estimate
        )
        for precision, threshold in thresholds.items()
    ]


def _in(collection: Collection) -> str:
    return f"tag_id IN (SELECT id FROM annotation_tag WHERE collection_id = {collection.pk:d})"


def _estimated(photo_ids: np.ndarray, thresholds: Sequence[float]) -> dict[float, tuple[int, int]]:
    # One photo from each stretch, so that every part of the library has its share. The seed keeps it steady.
    bounds = np.arange(SAMPLE_SIZE + 1) * len(photo_ids) // SAMPLE_SIZE
    sample = photo_ids[np.random.default_rng(0).integers(bounds[:-1], bounds[1:])]
    counts = _counted(f"photo_id IN ({sql.join_ids(sample.tolist())})", thresholds)
    scale = len(photo_ids) / SAMPLE_SIZE
    return {key: (round(tags * scale), round(photos * scale)) for key, (tags, photos) in counts.items()}


def _counted(condition: str, thresholds: Sequence[float]) -> dict[float, tuple[int, int]]:
    """Return, for each threshold, how many of those stored suggestions reach it, and on how many photos."""
    if not thresholds:
        return {}
    names = [f"reaching{place}" for place in range(len(thresholds))]
    of_photo = ", ".join(f"count(*) FILTER (WHERE confidence >= %s) AS {name}" for name in names)
    of_all = ", ".join(f"coalesce(sum({name}), 0), count(nullif({name}, 0))" for name in names)
    [sums] = sql.run(
        f"SELECT {of_all} FROM (SELECT {of_photo} FROM annotation_storedsuggestion"
        f" WHERE {condition} AND confidence >= %s GROUP BY photo_id) photos",
        [*map(float, thresholds), float(min(thresholds))],
    )
    return dict(zip(thresholds, zip(map(int, sums[::2]), sums[1::2], strict=True), strict=True))
