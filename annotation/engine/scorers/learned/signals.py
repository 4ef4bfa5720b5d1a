"""The evidence for each tag on each photo, as the combiner's inputs.

Nearly every signal is a tally: library photos get weights, and a tag gets the weights of the photos that
carry it. Only a shortlist of C tags for each of the B photos is looked at so closely.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.special import expit

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.learned.ridge import Ridge
from annotation.engine.scorers.learned.verdicts import Verdicts, described_photos
from annotation.engine.scorers.learned.weights import SHARPNESS, UNRELATED, Weights, totals
from annotation.engine.scorers.zero_shot import zero_shot_logits

SHORTLIST = 64
EXEMPLARS = 24
_CELLS_AT_ONCE = 2_000_000
_TINY = 1e-30

Inputs = Iterator[tuple[str, np.ndarray]]


def signals_of(photos: Photos, library: Photos, vocabulary: Vocabulary, ridge: Ridge) -> Iterator[Signals]:
    described = described_photos(library)
    step = int(np.clip(_CELLS_AT_ONCE // (len(library) + len(vocabulary)), 1, 100))
    for start in range(0, len(photos), step):
        yield Signals(photos, slice(start, start + step), library, described, vocabulary, ridge)


class Signals:
    def __init__(
        self,
        photos: Photos,
        rows: slice,
        library: Photos,
        described: np.ndarray,
        vocabulary: Vocabulary,
        ridge: Ridge,
    ) -> None:
        self.rows, self._photos, self._library, self._ridge = rows, photos.take(rows), library, ridge
        self._vocabulary = vocabulary
        self._weights = weights = Weights(self._photos, library, described, ridge)
        self._has_hints = (np.diff(library.evidence.indptr) > 0).astype(np.float32)

        self.text = zero_shot_logits(self._photos.embeddings, vocabulary)  # (B, T)
        mentions = sum(m.T @ weights.present for m in (library.tags, library.rejected, library.evidence))
        self.unused = np.broadcast_to(vocabulary.starter & (mentions.T == 0), self.text.shape)
        self.promise = self._promise()  # (B, T) a rough score, which picks the shortlist
        length = min(SHORTLIST, len(vocabulary))
        self.columns = np.argpartition(-self.promise, length - 1, axis=1)[:, :length]  # (B, C)
        self._wanted, self._places = np.unique(self.columns, return_inverse=True)
        self._verdicts = Verdicts(library, described, self._wanted)

        self._examples, self._heard = self._tally(weights.present)
        self.familiarity = weights.closeness.max(axis=1)  # (B,) the cosine to the nearest described photo
        groups = (
            self._counts,
            self._linear,
            self._votes,
            self._local,
            self._company,
            self._context,
            self._words,
        )
        self.inputs = {name: values for group in groups for name, values in group()}

    def matrix(self) -> np.ndarray:
        """(B, C, inputs)"""
        return np.stack(np.broadcast_arrays(*self.inputs.values()), axis=-1, dtype=np.float32)

    def listed(self, values: np.ndarray) -> np.ndarray:
        """(B, T) values to the shortlist's (B, C)."""
        return np.take_along_axis(values, self.columns, axis=1)

    def _promise(self) -> np.ndarray:
        weights, library = self._weights, self._library
        described = weights.described.max(axis=1)
        votes = weights.linear / 2 + weights.company
        for kernel in (weights.alike["broad"], weights.alike["near"]):
            votes += kernel / (described @ kernel + 1e-9)
        for kernel in (weights.times["minutes"], weights.times["hours"], weights.groups["folder"] / 2):
            votes += kernel / (described @ kernel + 1)
        hints = library.evidence.T @ weights.alike["near"] / (self._has_hints @ weights.alike["near"] + 1e-9)
        promise = np.logaddexp(0, 100 * (library.tags.T @ votes + hints).T.clip(-0.05, 5)) / 100
        promise += 0.2 * expit(self.text)
        return np.where(self.unused | ~self._vocabulary.suggestible, 1e-6 * promise, promise)

    def _pick(self, values: np.ndarray) -> np.ndarray:
        """(K, B) values of the tags on any photo's shortlist to each photo's own (B, C)."""
        return np.take_along_axis(values.T, self._places, axis=1)

    def _given(self, weights: np.ndarray) -> np.ndarray:
        return self._pick(self._verdicts.given @ weights)

    def _tally(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weight of the photos that say yes, and of those that say either yes or no."""
        return self._given(weights), self._pick(self._verdicts.heard(weights))

    def _counts(self) -> Inputs:
        """How much is known, of the tag and of the library. These tell the combiner what to trust."""
        weights, verdicts, library = self._weights, self._verdicts, self._library
        described, in_descriptions = totals(weights.described)[:, None], self._given(weights.described)
        refusals, hints = (
            self._pick(verdicts.refused @ weights.present),
            self._pick(verdicts.hinted @ weights.present),
        )
        self._base_rate = (in_descriptions + 0.5) / (described + 1)
        # (B, C) how much there is to learn from; with nothing, the text match stands alone.
        self.experience = self._examples + refusals + hints + self._heard / 10
        yield "examples", np.log1p(self._examples)
        yield "has examples", self._examples > 0
        yield "examples described", in_descriptions / (self._examples + _TINY)
        yield "examples fitted", self._given(weights.fitted) / (self._examples + _TINY)
        yield "base rate", np.log(self._base_rate)
        yield "rejections", np.log1p(refusals)
        yield "hints", np.log1p(hints)
        yield "judged on it", self._pick(verdicts.judged(weights.present)) / (self._heard + 1)
        yield "described", np.log1p(described)
        yield "fitted", np.log1p(totals(weights.fitted))[:, None]
        yield "judged", ((library.judged >= 0) @ weights.described)[:, None] / (described + 1)
        taggings = np.diff(library.tags.indptr).astype(np.float32) @ weights.described
        yield "tags a photo", np.log((taggings[:, None] + 4) / (described + 1))

    def _linear(self) -> Inputs:
        weights = self._weights
        linear = self._given(weights.linear)
        yield "linear", linear
        yield "linear, low end", np.arcsinh(20 * linear)
        # Unlike the model itself, this also counts examples that it was not fitted on.
        own = np.sum(weights.directions * (self._photos.embeddings - self._ridge.mean), axis=1, keepdims=True)
        yield (
            "likeness",
            np.arcsinh(10 * self._given(weights.leverages) / (self._examples + _TINY) / (own + 1e-6)),
        )

    def _votes(self) -> Inputs:
        for name, kernel in self._weights.alike.items():
            rate = SHARPNESS[name]
            yes, either = self._tally(kernel)
            far, unrelated = float(np.exp(-0.45 * rate)), float(np.exp(-0.6 * rate))
            share = yes / (either + far)
            yield f"{name} share", np.log((share + 1e-3) / (1.01 - share))
            yield f"{name} closeness", np.log(yes + unrelated) / rate
            yield f"{name} crowding", np.log(either + unrelated) / rate
            yield f"{name} refusals", np.sqrt(self._pick(self._verdicts.refused @ kernel) / (either + far))
            hints, hinted = self._pick(self._verdicts.hinted @ kernel), (self._has_hints @ kernel)[:, None]
            yield f"{name} share of hints", np.sqrt(hints / (hinted + either + float(np.exp(-0.25 * rate))))

    def _local(self) -> Inputs:
        weights = self._weights
        count, width = weights.neighbours.shape
        tags = self._library.tags[weights.neighbours.ravel()]
        carried = tags[:, self._wanted].toarray().reshape(count, width, -1)
        carried = np.take_along_axis(carried, self._places[:, None], axis=2)  # (B, neighbours, C)
        local = (weights.local[:, None] @ carried)[:, 0]
        yield "local", local
        yield "local, low end", np.arcsinh(20 * local)
        yield "support", weights.local.sum(axis=1, keepdims=True)

        # Tags come in sets, so the neighbours whose whole set fits the first guess get another vote.
        guess = np.maximum(
            (local + self._given(weights.linear)) / 2, self.listed(self._photos.tags.toarray())
        )
        sizes = np.diff(tags.indptr).reshape(count, width)
        fit = (
            2 * (carried @ guess[..., None])[..., 0] / (sizes + (guess**2).sum(axis=1, keepdims=True) + 1e-6)
        )
        votes = np.exp(8 * fit + 15 * (weights.closeness - 1)) * (weights.closeness > UNRELATED)
        agreed = (votes[:, None] @ carried)[:, 0] / (votes.sum(axis=1, keepdims=True) + 1e-9)
        yield "agreement", np.log((agreed + 0.01) / (1.01 - agreed))
        self._guess = guess

    def _company(self) -> Inputs:
        """Co-occurrence with the photo's own tags, over the library and among photos like it."""
        company = self._weights.company
        together, alike = self._given(company), company * self._weights.alike["broad"]
        yield "start tags", np.log1p(np.diff(self._photos.tags.indptr))[:, None]
        yield "together", together
        yield "together, low end", np.log1p(100 * together)
        yield (
            "together, lift",
            np.log((together + 0.01) / (self._base_rate * totals(company)[:, None] + 0.01)),
        )
        yield "together and alike", np.log1p(100 * self._given(alike) / (totals(alike)[:, None] + 1e-6))

    def _context(self) -> Inputs:
        for name, kernel in self._weights.times.items():
            yes, either = self._tally(kernel)
            yield f"{name} share", yes / (either + 0.5)
            yield f"{name} verdicts", either / (either + 1)
        # Against what the whole library would give, so that having one folder or one tagger says nothing.
        for name, kernel in self._weights.groups.items():
            yes, either = self._tally(kernel)
            expected = either * self._examples / (self._heard + _TINY)
            yield f"{name} lift", np.log((yes + 0.5) / (expected + 0.5))
            yield f"{name} excess", (yes - expected) / (either + 1)

    def _words(self) -> Inputs:
        """The text match, and what a tag's latest photos say: do they match its text, and each other?"""
        photos, texts = self._photos, self._vocabulary.text_vectors[self._wanted]
        match, usual = self._pick(texts @ photos.embeddings.T), (texts @ self._ridge.mean)[self._places]
        yield "text", self.listed(self.text)
        yield "match", match
        yield "usual cosine", usual
        yield "whitened cosine", self._pick(texts @ self._weights.directions.T)
        yield "neighbours' cosine", self._pick(texts @ self._weights.surroundings.T)
        starts = photos.tags @ self._vocabulary.text_vectors
        yield (
            "start tags' match",
            self._pick(texts @ starts.T) / (np.linalg.norm(starts, axis=1, keepdims=True) + 1e-6),
        )
        kinship = np.exp(30 * (texts @ texts.T - 1))
        np.fill_diagonal(kinship, 0)
        guess = np.zeros((len(photos), len(texts)), np.float32)
        np.put_along_axis(guess, self._places, self._guess, axis=1)
        yield "kin", np.log(self._pick(kinship @ guess.T) + 1e-3)

        exemplars = _latest(self._verdicts.given, EXEMPLARS)
        sums, count = exemplars @ self._library.embeddings, self._pick(exemplars @ self._weights.present)
        own = np.diff(exemplars.indptr)[self._places] - count  # 1 where the photo itself is in the sum
        towards = self._pick(sums @ photos.embeddings.T)
        their_match = np.sum(sums * texts, axis=1)[self._places] - own * match
        square = np.sum(sums * sums, axis=1)[self._places] - own * (2 * towards - 1)
        yield "examples' fit to the word", their_match / np.maximum(count, 1)
        yield "examples' fit above the usual", (their_match - count * usual) / (count + 0.5)
        yield "examples' cohesion", (square - count + 0.7) / (count * (count - 1) + 1)
        yield "examples' closeness", (towards - own + 0.06) / (count + 0.1)


def _latest(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """The last `count` entries of each row."""
    lengths = np.diff(matrix.indptr)
    kept = np.arange(matrix.nnz) >= np.repeat(matrix.indptr[1:] - count, lengths)
    starts = np.append(0, np.cumsum(np.minimum(lengths, count)))
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), shape=matrix.shape)
