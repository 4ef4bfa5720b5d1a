"""Lets fine-grained siblings in a collection's own tree compete, as those among the starter words do."""

import numpy as np
from scipy.special import logit

from annotation.engine.by_photo import cells_where
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.text_match.background import TEMPERATURE
from annotation.engine.text_match.matcher import NO_TEXT, TextMatcher, to_probabilities
from annotation.engine.vector_table import Vectors

# A sibling under this logit, which is 5%, is no rival.
MIN_RIVAL = -3.0


def text_logits(matcher: TextMatcher, photos: Photos, vocabulary: Vocabulary) -> np.ndarray:
    """Return the (N, T) text match. Rival siblings share their probability, and their parent gets it."""
    logits = matcher.logits(photos, vocabulary)
    in_own_tree = ~vocabulary.new & (vocabulary.parents >= 0)
    if not in_own_tree.any():
        return logits
    rows, columns = cells_where(logits >= MIN_RIVAL)
    specific = in_own_tree[columns]
    specific[specific] = _are_specific(matcher, vocabulary, columns[specific])
    rows, columns = rows[specific], columns[specific]
    groups = rows * len(vocabulary) + vocabulary.parents[columns]
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    contested = sizes[group_of] > 1
    # The starter words have competed already, with more rivals than these. Only their parent gains.
    asked = np.unique(rows[contested & (vocabulary.starter_rows[columns] < 0)])
    views = dict(zip(asked.tolist(), photos.take(asked).views(), strict=True)) if len(asked) else {}
    order = np.argsort(group_of, kind="stable")
    for end, size in zip(np.cumsum(sizes)[sizes > 1].tolist(), sizes[sizes > 1].tolist(), strict=True):
        row, rivals = int(rows[order[end - 1]]), columns[order[end - size : end]]
        shared, are_own = to_probabilities(logits[row, rivals]), vocabulary.starter_rows[rivals] < 0
        if are_own.any():
            shared *= np.where(are_own, _shares(views[row], vocabulary.text_vectors[rivals]), 1)
            logits[row, rivals] = logit(shared).clip(NO_TEXT + 1, logits[row, rivals])
        parent = vocabulary.parents[rivals[0]]
        logits[row, parent] = max(logits[row, parent], logit(min(shared.sum(), 0.95)))
    return logits


def _are_specific(matcher: TextMatcher, vocabulary: Vocabulary, columns: np.ndarray) -> np.ndarray:
    """Whether each word names a species, a dish or the like, as the everyday word closest to it does."""
    specific, unknown = vocabulary.alternatives[columns], vocabulary.starter_rows[columns] < 0
    if unknown.any():
        near, _ = matcher.everyday.nearest(Vectors.of(vocabulary.text_vectors).select(columns[unknown]))
        starter = matcher.starter
        has_fine_grained_children = np.isin(near[:, 0], starter.parents[starter.everyday :])
        specific[unknown] = starter.alternatives[near[:, 0]] | has_fine_grained_children
    return specific


def _shares(views: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return each word's softmax share in the view that it matches best, so two subjects can both score."""
    matches = TEMPERATURE * views @ vectors.T
    at_best = matches[matches.argmax(axis=0)]
    return 1 / np.exp(at_best - at_best.diagonal()[:, None]).sum(axis=1)
