"""Matches photos with words, as calibrated log-odds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from annotation.engine.corpus import Photos, Vocabulary, raise_ancestors
from annotation.engine.network import Network, Signal, stacked
from annotation.engine.starter.arrays import StarterArrays
from annotation.engine.text_match.background import TEMPERATURE, EverydayMatches, EverydayWords, TypicalPhotos
from annotation.engine.text_match.candidates import candidates
from annotation.engine.text_match.fine_grained import USUAL_MATCH_REMOVED, FineGrainedShares
from annotation.engine.text_match.signals import WordFeatures, signals_of
from annotation.engine.vector_table import Embeddings, Vectors, VectorTable

# Matches under this one, which is half a percent, are not worth storing, and all count as `UNLIKELY`.
MIN_LOGIT = -5.3
UNLIKELY = -7.0
# The logit of a tag that has no text vector: finite, so that other models can take it as an input.
NO_TEXT = -20.0
# Among more words than this, only each photo's `candidates` are matched. The others count as `UNLIKELY`.
MAX_ALL_MATCHED = 2048
_PHOTOS_PER_BATCH, _LACKING_PER_BATCH = 32, 64


@dataclass(frozen=True, eq=False)
class TextMatcher:
    """Gives float32 log-odds that words fit photos. Views are (N, V, D), as `Photos.views` gives them."""

    starter: StarterArrays
    typical: TypicalPhotos
    calibration: Network
    fine_grained_calibration: Network
    relative_calibration: Network

    @cached_property
    def everyday(self) -> EverydayWords:
        return EverydayWords(self.starter)

    def logits(self, photos: Photos, vocabulary: Vocabulary) -> np.ndarray:
        """Return (N, T) log-odds for any vocabulary, computing only those that the photos' store lacks."""
        shape = len(photos), len(vocabulary)
        logits = photos.store.text_logits(photos.keys, vocabulary) if photos.store else np.full(shape, np.nan)
        logits = logits.astype(np.float32, copy=False)
        rows = vocabulary.starter_rows
        has_no_text = (rows < 0) & ~vocabulary.has_text
        if has_no_text.any():
            np.copyto(logits, NO_TEXT, where=has_no_text)
        lacking = np.flatnonzero(np.isnan(logits.max(axis=1, initial=0)))
        for start in range(0, len(lacking), _LACKING_PER_BATCH):
            batch = lacking[start : start + _LACKING_PER_BATCH]
            logits[batch] = self._completed(logits[batch], photos.take(batch).views(), vocabulary)
        return logits

    def starter_logits(self, views: np.ndarray, subjects: EverydayMatches | None = None) -> np.ndarray:
        """Return (N, S) log-odds of the starter words. No word is less likely than one below it.

        Give the photos' `subjects` if they are known.
        """
        starter = self.starter
        logits = np.full((len(views), len(starter.vectors)), UNLIKELY, np.float32)
        for batch, theirs in self._batches(views, subjects):
            everyday, part = self.everyday_logits(views[batch], theirs), logits[batch]
            shares = self.fine_grained_shares(views[batch], theirs)
            part[:, : starter.everyday] = everyday
            for rows, network in (
                (shares.candidates(), self.fine_grained_calibration),
                (shares.relatives(), self.relative_calibration),
            ):
                np.put_along_axis(part, rows, _calibrated(network, shares.signals(rows, everyday)), axis=1)
        logits[:, ~starter.suggestible] = UNLIKELY
        raise_ancestors(logits, starter.parents, MIN_LOGIT)
        return logits

    def everyday_logits(self, views: np.ndarray, subjects: EverydayMatches) -> np.ndarray:
        """Return (N, E) log-odds of the everyday words, each on its own."""
        signals = signals_of(views, subjects, self._everyday_features, self.typical, are_everyday=True)
        return _calibrated(self.calibration, signals)

    def fine_grained_shares(self, views: np.ndarray, subjects: EverydayMatches) -> FineGrainedShares:
        vectors, everyday = self.starter.vectors, self.starter.everyday
        flat, usual = TEMPERATURE * views.reshape(-1, views.shape[-1]), self._usual_part
        matches = np.empty((len(vectors), len(flat)), np.float32)
        np.matmul(vectors[everyday:], (flat - usual).T, out=matches[everyday:])
        # The everyday words have been matched already, but from another origin.
        matches[:everyday] = subjects.matches.reshape(len(flat), -1).T + flat @ self.everyday.average
        matches[:everyday] -= (vectors[:everyday] @ usual)[:, None]
        return FineGrainedShares(matches.reshape(-1, *views.shape[:2]), self.starter)

    def word_logits(
        self, views: np.ndarray, vectors: Embeddings, subjects: EverydayMatches | None = None
    ) -> np.ndarray:
        """Return (N, T) log-odds of words with any text vectors."""
        logits = np.full((len(views), len(vectors)), UNLIKELY, np.float32)
        if not logits.size:
            return logits
        words, rows = self.word_features(Vectors.of(vectors)), None
        if len(vectors) > MAX_ALL_MATCHED:
            subjects = subjects or self.everyday.subjects(views)
            rows = candidates(views, subjects, words, self.typical)
        for batch, theirs in self._batches(views, subjects):
            matched = words if rows is None else words.for_each_photo(rows[batch])
            found = _calibrated(self.calibration, signals_of(views[batch], theirs, matched, self.typical))
            if rows is None:
                logits[batch] = found
            else:
                np.put_along_axis(logits[batch], rows[batch], found, axis=1)
        return logits

    def word_features(self, vectors: Vectors) -> WordFeatures:
        return WordFeatures.of(vectors, self.everyday, self.typical)

    def remember_word_features(self, table: VectorTable, features: np.ndarray) -> None:
        """Spare `word_features` the table's rows, given the `WordFeatures.table` that it made of them."""
        table.remember((self.everyday, self.typical), features)

    def _completed(self, logits: np.ndarray, views: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
        """Fill in the NaNs of (N, T) `logits`, and return it."""
        rows, subjects = vocabulary.starter_rows, self.everyday.subjects(views)
        missing = np.isnan(logits)
        lacks_starter = missing & (rows >= 0)
        if lacks_starter.any():
            np.copyto(logits, self.starter_logits(views, subjects).take(rows, axis=1), where=lacks_starter)
        # Photos that lack other words are matched apart, as the candidates depend on the words.
        missing &= rows < 0
        kinds = np.count_nonzero(missing, axis=1)
        for kind in np.unique(kinds[kinds > 0]):
            photos = np.flatnonzero(kinds == kind)
            columns = np.flatnonzero(missing[photos].any(axis=0))
            vectors = Vectors.of(vocabulary.text_vectors).select(columns)
            logits[np.ix_(photos, columns)] = self.word_logits(views[photos], vectors, subjects.take(photos))
        return logits

    def _batches(
        self, views: np.ndarray, subjects: EverydayMatches | None
    ) -> Iterator[tuple[slice, EverydayMatches]]:
        for start in range(0, len(views), _PHOTOS_PER_BATCH):
            batch = slice(start, start + _PHOTOS_PER_BATCH)
            yield batch, subjects.take(batch) if subjects else self.everyday.subjects(views[batch])

    @cached_property
    def _everyday_features(self) -> WordFeatures:
        return self.word_features(Vectors.of(self.starter.vectors[: self.starter.everyday]))

    @cached_property
    def _usual_part(self) -> np.ndarray:
        return TEMPERATURE * USUAL_MATCH_REMOVED * self.typical.mean


def _calibrated(network: Network, signals: list[Signal]) -> np.ndarray:
    return np.maximum(network.logits(stacked(signals)), NO_TEXT + 1)


def to_probabilities(logits: np.ndarray) -> np.ndarray:
    # SciPy's `expit` takes one value at a time, and there is one for every photo and tag.
    return (logits > NO_TEXT) / (1 + np.exp(-logits))
