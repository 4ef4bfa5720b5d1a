"""Why a tag is suggested, in terms that a person can check."""

from dataclasses import dataclass

import numpy as np

from annotation.engine.corpus import Photos, positions
from annotation.engine.revised_library import Library
from annotation.engine.scorers.learned.label_index import LabelIndex

SHOWN_PHOTOS = 3
# A photo is only called similar if it is among this many closest, and at least this alike.
CLOSEST = 50
MIN_COSINE = 0.7


@dataclass(frozen=True)
class Reason:
    """The evidence for one suggestion. Both fields are empty for a tag that rests on its text alone."""

    similar_photo_ids: list[int]  # photos that have the tag, most similar first
    goes_with_column: int | None  # the photo's own tag that most often comes with this one


def reasons_for(photo: Photos, columns: np.ndarray, library: Library) -> list[Reason]:
    if not len(library):
        return [Reason([], None) for _ in columns]
    columns, labels = np.asarray(columns, int), library.derived(LabelIndex)
    [rows], [cosines] = labels.closest(photo.embeddings[:1], CLOSEST + 1)
    alike = np.flatnonzero((labels.ids[rows] != photo.ids[0]) & (cosines >= MIN_COSINE))
    closest = rows[alike[np.argsort(-cosines[alike])[:CLOSEST]]]
    carried = labels.given[closest][:, columns].toarray().T > 0
    return [
        Reason(labels.ids[closest[has_tag]][:SHOWN_PHOTOS].tolist(), companion)
        for has_tag, companion in zip(carried, _companions(photo, columns, labels), strict=True)
    ]


def _companions(photo: Photos, columns: np.ndarray, labels: LabelIndex) -> list[int | None]:
    """Return for each column the start tag that makes it likeliest on other photos, if one clearly does."""
    starts, (rows, found) = photo.tags.indices, labels.rows_of(photo.ids[:1])
    is_counted = int(found[0] and labels.annotated[rows[0]])
    others = labels.annotated_count - is_counted
    if not (len(starts) and others):
        return [None] * len(columns)
    own = labels.given[rows].toarray()[0] * is_counted
    both = -np.outer(own[starts], own[columns])
    for row, start in zip(both, starts.tolist(), strict=True):
        partners, counts = labels.together(start)
        places = positions(partners, columns)
        row[places >= 0] += counts[places[places >= 0]]
    having = labels.among_annotated.yes - own
    chances = both / np.maximum(having[starts], 1)[:, None]
    telling = (both >= 2) & (chances >= 1.25 * having[columns] / others) & (starts[:, None] != columns)
    best = (chances * telling).argmax(axis=0)
    return [int(starts[row]) if found else None for row, found in zip(best, telling.any(axis=0), strict=True)]
