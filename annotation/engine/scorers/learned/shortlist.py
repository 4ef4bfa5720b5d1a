"""Picks the C tags worth a close look for each of B photos, by a rough vote and by their text."""

import numpy as np
from scipy import sparse

from annotation.engine.by_photo import gather, highest_in_rows, paired_products
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.revised_library import Library
from annotation.engine.scorers.learned.context_votes import CooccurrenceVotes, GroupVotes
from annotation.engine.scorers.learned.label_index import LabelIndex, VoteSums
from annotation.engine.scorers.learned.neighbours import Neighbours, totals
from annotation.engine.text_match.matcher import MIN_LOGIT, to_probabilities

LENGTH = 64
_PHOTOS_PER_BATCH, _CELLS_PER_BATCH = 64, 2_000_000
# How much the text counts in a rough score, beside votes that are up to 1 each.
_TEXT_WEIGHT = 0.2


def batches(count: int, vocabulary: Vocabulary) -> list[slice]:
    """Split `count` photos into slices short enough that (photos, vocabulary) arrays stay small."""
    step = int(np.clip(_CELLS_PER_BATCH // max(len(vocabulary), 1), 1, _PHOTOS_PER_BATCH))
    return [slice(start, start + step) for start in range(0, count, step)]


class Shortlist:
    """The C candidate tags of each of B photos, with all that their signals are computed from."""

    def __init__(self, photos: Photos, library: Library, vocabulary: Vocabulary, text: np.ndarray) -> None:
        """`text` has the (B, T) logits of the text match."""
        self.photos, self.labels, self.vocabulary = photos, library.derived(LabelIndex), vocabulary
        self.neighbours = Neighbours(photos, self.labels)
        self.cooccurrence = CooccurrenceVotes(photos, self.labels, self.neighbours)
        self.groups = {
            name: GroupVotes(f"{name}s", photos, self.labels, self.neighbours)
            for name in ("folder", "tagger")
        }
        self.views = photos.views()
        self.own_vectors = self.labels.vectors[self.neighbours.own.rows[:, 0]]
        self.supported = self._supported()  # (B, T) tags that another photo has, or has evidence for
        self.rough_scores = self._rough_scores(text)  # (B, T)
        self.columns = highest_in_rows(self.rough_scores, min(LENGTH, len(vocabulary)))  # (B, C)
        self.text = np.maximum(self.gather(text), MIN_LOGIT)  # so that stored and fresh matches agree
        # (B, T) each listed tag's place on its photo's list, and C for the others
        self.slots = np.full(text.shape, self.columns.shape[1], np.uint8)
        np.put_along_axis(self.slots, self.columns, np.arange(self.columns.shape[1])[None], axis=1)
        # The K columns on any photo's list, and where each photo's own are among them.
        self.wanted, self.places = np.unique(self.columns, return_inverse=True)
        self.sums, self.exemplar_sums = self.labels.tag_sums(self.wanted)

    def gather(self, values: np.ndarray) -> np.ndarray:
        """Take the shortlisted (B, C) out of (B, T) values."""
        return gather(values, self.columns)

    def scatter(self, listed: np.ndarray) -> np.ndarray:
        """Put (B, C) probabilities into (B, T). Other tags rank below them, by their rough scores."""
        listed = listed * self.gather(self.supported)
        cut = self.gather(self.rough_scores).min(axis=1, keepdims=True)
        spread = self.rough_scores * (listed.min(axis=1, keepdims=True) / (cut + 1e-30))
        np.put_along_axis(spread, self.columns, listed, axis=1)
        return spread

    def products(self, vectors: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Multiply each photo's (V, D) directions with its share of the `wanted` tags' vectors: (B, V, C)."""
        return paired_products(vectors, self.places, directions)

    def indicators(self, matrix: sparse.csr_array) -> np.ndarray:
        """Take the shortlisted (B, n, C) out of a sparse (B·n, T) matrix of ones."""
        count, length = self.columns.shape
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        slots = self.slots.take(rows // (matrix.shape[0] // count) * matrix.shape[1] + matrix.indices)
        indicators = np.zeros((matrix.shape[0], length + 1), np.float32)
        indicators[rows, slots] = 1
        return indicators[:, :-1].reshape(count, -1, length)

    def _supported(self) -> np.ndarray:
        support, own = self.labels.support, self.neighbours.own
        supported = np.tile(support > 0, (len(self.photos), 1))
        cells = np.concatenate([own.cells(self.neighbours.is_own, m) for m in (own.given, own.evidence)])
        cells, counts = np.unique(cells, return_counts=True)
        supported.put(cells, support[cells % len(support)] > counts)
        return supported

    def _rough_scores(self, text: np.ndarray) -> np.ndarray:
        least = _TEXT_WEIGHT * to_probabilities(np.array([MIN_LOGIT], np.float32))
        scores = np.full(text.shape, least)
        matched = np.flatnonzero(text > MIN_LOGIT)
        scores.put(matched, _TEXT_WEIGHT * to_probabilities(text.take(matched)))
        self._add_votes(scores)
        scores *= np.where(self.vocabulary.suggestible, 1, np.float32(1e-6)) * (self.labels.support > 0)
        own = self.neighbours.own
        for matrix in (own.given, own.evidence):
            cells = own.cells(self.neighbours.is_own, matrix)
            scores.put(cells, scores.take(cells) * self.supported.take(cells))
        return scores

    def _add_votes(self, votes: np.ndarray) -> None:
        neighbours, visual = self.neighbours, self.neighbours.visual
        # One vote is among annotated photos alone, so that no review of a tag crowds the others out.
        broad, near = neighbours.visual_weights["broad"] * visual.annotated, neighbours.visual_weights["near"]
        near = near / (totals(near) + 1e-9)
        visual.add_votes(votes, near + broad / (totals(broad) + 1e-9), visual.given)
        visual.add_votes(votes, near, visual.evidence)
        kernels = neighbours.time_weights.values()
        in_time = np.sum([kernel / (totals(kernel) + 1) for kernel in kernels], axis=0)
        neighbours.time.add_votes(votes, in_time, neighbours.time.given)
        self.cooccurrence.add_votes(votes)
        self.groups["folder"].add_votes(votes)


class Votes:
    """The `VoteSums` of the shortlisted tags under each weighting, as (B, C), without the photo itself."""

    def __init__(self, shortlist: Shortlist) -> None:
        neighbours = shortlist.neighbours
        visual, in_time, in_own = (
            group.sum_function(shortlist.slots, shortlist.columns)
            for group in (neighbours.visual, neighbours.time, neighbours.own)
        )
        own = in_own(neighbours.is_own)
        self.own = VoteSums(*own)  # what the photo's own row adds to sums over the library
        annotated = shortlist.labels.among_annotated.at(shortlist.columns)
        self.annotated = VoteSums(*(annotated - own * neighbours.own.annotated).clip(0))
        others = shortlist.labels.among_others.at(shortlist.columns)
        self.overall = VoteSums(*(annotated + others - own).clip(0))
        self.alike = {name: VoteSums(*visual(kernel)) for name, kernel in neighbours.visual_weights.items()}
        self.alike_with_start_tags = VoteSums(*visual(shortlist.cooccurrence.alike))
        self.in_time = {name: VoteSums(*in_time(kernel)) for name, kernel in neighbours.time_weights.items()}
        self.in_group = {
            name: VoteSums(*(groups.sums_at(shortlist.columns) - own * groups.holds_own).clip(0))
            for name, groups in shortlist.groups.items()
        }
