"""Why a tag is suggested, in terms that a person can check."""

from dataclasses import dataclass

import numpy as np

from annotation.engine.corpus import Photos

SHOWN_PHOTOS = 3
# A photo is only called similar if it is among this many closest, and at least this alike.
CLOSEST = 50
LEAST_COSINE = 0.7


@dataclass(frozen=True)
class Reason:
    """Both are empty for a tag that rests on its text alone."""

    similar_photo_ids: list[int]  # photos that carry the tag, most similar first
    goes_with_column: int | None  # the photo's own tag that most often comes with this one


def reasons_for(photo: Photos, columns: np.ndarray, library: Photos) -> list[Reason]:
    columns = np.asarray(columns, int)
    others = library.ids != photo.ids[0]
    cosines = library.embeddings @ photo.embeddings[0]
    alike = np.flatnonzero(others & (cosines >= LEAST_COSINE))
    closest = alike[np.argsort(-cosines[alike])[:CLOSEST]]
    carried = library.tags[closest][:, columns].toarray().T > 0
    companions = _companions(photo.tags.indices, columns, library, np.flatnonzero(others))
    return [
        Reason(library.ids[closest[carriers]][:SHOWN_PHOTOS].tolist(), companion)
        for carriers, companion in zip(carried, companions, strict=True)
    ]


def _companions(
    starts: np.ndarray, columns: np.ndarray, library: Photos, rows: np.ndarray
) -> list[int | None]:
    """For each column, the start tag that makes it likeliest, if one makes it clearly likelier than usual."""
    if not (len(starts) and len(rows)):
        return [None] * len(columns)
    with_start, with_tag = library.tags[:, starts][rows], library.tags[:, columns][rows]
    both = (with_start.T @ with_tag).toarray()
    chances = both / np.maximum(with_start.sum(axis=0), 1)[:, None]
    telling = (
        (both >= 2) & (chances >= 1.25 * with_tag.sum(axis=0) / len(rows)) & (starts[:, None] != columns)
    )
    best = (chances * telling).argmax(axis=0)
    return [int(starts[row]) if found else None for row, found in zip(best, telling.any(axis=0), strict=True)]
