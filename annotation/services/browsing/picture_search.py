"""Ranking photos by what they show: closest to a text or to a photo, or matching a text."""

import numpy as np
from scipy.special import logit

from annotation.engine import shipped
from annotation.engine.corpus import views_of
from annotation.engine.nearest import best_matches
from annotation.engine.vector_table import Vectors
from annotation.models import Collection
from annotation.services.core.errors import NotFound
from annotation.services.index import embedding_index
from annotation.services.index.photo_store import best_with_regions, regions_of
from annotation.services.suggestions import query_photos

# A picture matches a text from this confidence on. `benchmarks.picture_search` chose it on training photos.
MIN_CONFIDENCE = 0.3
# Only so many of the closest photos are judged, so that the time does not grow with the collection.
CANDIDATES = 400


def closest(collection: Collection, among: np.ndarray, text: str, like: int | None, count: int) -> list[int]:
    """Return the `count` photos that are closest to the text, to the photo or to both, however far."""
    index = embedding_index.of(collection)
    target = query_photos.text_vector(text) if text else np.zeros(index.vectors.shape[1], np.float32)
    if like:
        if not index.holds(np.array([like]))[0]:
            raise NotFound("That photo is not analysed yet, or is not in this collection.")
        target = target + index.vectors_of(np.array([like]))[0] * (0.2 if text else 1)
    ids, vectors = _analysed(collection, among)
    if text:  # The words may name a small part of a photo.
        return ids[best_with_regions(ids, vectors, target, count)].tolist()
    return ids[best_matches(vectors, target, count)[0]].tolist()


def matching(collection: Collection, among: np.ndarray, text: str, patience: float) -> list[int]:
    """Return the photos that likely show what the text says, best first."""
    target = query_photos.text_vector(text, patience=patience)
    ids, vectors = _analysed(collection, among)
    if not len(ids):
        return []
    rows = np.sort(best_matches(vectors, target, CANDIDATES)[0])
    views = views_of(vectors[rows], regions_of(ids[rows]))
    logits = shipped.load().matcher.word_logits(views, target[None])[:, 0]
    best_first = np.argsort(-logits, kind="stable")
    return ids[rows[best_first[logits[best_first] >= logit(MIN_CONFIDENCE)]]].tolist()


def _analysed(collection: Collection, photo_ids: np.ndarray) -> tuple[np.ndarray, Vectors]:
    index = embedding_index.of(collection)
    if np.array_equal(index.ids, photo_ids):
        return index.ids, index.vectors
    wanted = np.isin(index.ids, photo_ids)
    return index.ids[wanted], index.vectors.select(wanted)
