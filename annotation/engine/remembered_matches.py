"""Keeps photos' text matches in memory during a fit, whose folds and measures all ask for the same ones."""

from dataclasses import replace

import numpy as np

from annotation.engine.corpus import Photos, Vocabulary, positions
from annotation.engine.text_match.matcher import UNLIKELY, TextMatcher

# Each takes 8 bytes. Past so many, further photos are matched whenever they are asked for.
MAX_MATCHES = 2_500_000


class RememberedMatches:
    """Stands in for a library's `PhotoStore`, for any part of one vocabulary. It matches each photo once."""

    def __init__(self, matcher: TextMatcher, library: Photos, vocabulary: Vocabulary) -> None:
        self._matcher, self._library, self._vocabulary = matcher, library, vocabulary
        self._by_key = np.argsort(library.keys)
        self._known: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # the columns that are not `UNLIKELY`
        self._count = 0

    def regions(self, keys: np.ndarray) -> np.ndarray:
        assert self._library.store
        return self._library.store.regions(keys)

    def text_logits(self, keys: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
        logits = np.full((len(keys), len(self._vocabulary)), UNLIKELY, np.float32)
        unknown = []
        for row, key in enumerate(keys.tolist()):
            if key in self._known:
                columns, values = self._known[key]
                logits[row, columns] = values
            else:
                unknown.append(row)
        if unknown:
            logits[unknown] = self._match(keys[unknown])
        return logits.take(positions(self._vocabulary.ids, vocabulary.ids), axis=1)

    def _match(self, keys: np.ndarray) -> np.ndarray:
        logits = self._matcher.logits(self._photos(keys), self._vocabulary)
        for key, row in zip(keys.tolist(), logits, strict=True):
            columns = np.flatnonzero(row != UNLIKELY).astype(np.int32)
            if self._count + len(columns) <= MAX_MATCHES:
                self._known[key] = columns, row[columns]
                self._count += len(columns)
        return logits

    def _photos(self, keys: np.ndarray) -> Photos:
        places = np.searchsorted(self._library.keys, keys, sorter=self._by_key)
        return self._library.take(self._by_key[places])


def with_remembered_matches(matcher: TextMatcher, library: Photos, vocabulary: Vocabulary) -> Photos:
    return replace(library, store=RememberedMatches(matcher, library, vocabulary))
