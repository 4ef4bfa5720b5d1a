"""How much each of the N library photos counts for each of the B photos to score, in several ways.

Every array is (N, B) float32, or (N, 1) where all the columns would be equal.
"""

import numpy as np

from annotation.engine.corpus import Photos
from annotation.engine.scorers.learned.ridge import Ridge

# How fast a vote falls with the cosine: for scenes of a kind, for look-alikes, for all but the same photo.
SHARPNESS = {"broad": 16, "near": 40, "nearest": 100}
TIME_SCALES = {"minutes": 10 * 60, "hours": 6 * 3600}
# The local model: kernel ridge regression on a photo's closest described photos.
NEIGHBOURS = 48
LOCAL_PENALTY = 0.25
# Below this cosine, photos have nothing to do with each other.
UNRELATED = 0.35


class Weights:
    def __init__(self, photos: Photos, library: Photos, described: np.ndarray, ridge: Ridge) -> None:
        is_self = library.ids[:, None] == photos.ids
        self.present = (~is_self if is_self.any() else np.ones((len(library), 1))).astype(np.float32)
        self.described = described[:, None] * self.present
        self.fitted = np.isin(library.ids, ridge.photo_ids)[:, None] * self.described

        self.directions = ridge.directions(photos.embeddings)
        cosines, self.leverages = _products(library.embeddings, photos.embeddings, self.directions)
        self.leverages -= self.directions @ ridge.mean
        self.leverages *= self.present
        self.linear = (self.leverages + 1 / max(len(ridge.photo_ids), 1)) * self.fitted
        # The weights of all the fitted photos add up to 1. Scaling the rest back up to that is exactly
        # the model that would have been fitted without the photo itself.
        self.linear /= totals(self.linear).clip(0.2, 2)

        distances = np.maximum(cosines, UNRELATED) - 1
        self.alike = {name: np.exp(rate * distances) * self.present for name, rate in SHARPNESS.items()}
        self._fit_locally(photos, library, (cosines * self.described).T)

        start_tags = photos.tags.toarray().T
        self.company = np.zeros((len(library), 1), np.float32)
        if start_tags.any():
            # Each start tag has one vote, shared among the described photos that carry it.
            carriers = library.tags.T @ self.described
            self.company = library.tags @ (start_tags / (carriers + 2)) * self.described
            self.company /= np.maximum(start_tags.sum(axis=0), 1)

        self.times = {name: self._within(scale, photos, library) for name, scale in TIME_SCALES.items()}
        self.groups = {
            "folder": self._same(photos.folders, library.folders),
            "tagger": self._same(photos.taggers, library.taggers),
        }

    def _fit_locally(self, photos: Photos, library: Photos, cosines: np.ndarray) -> None:
        """Finds each photo's `neighbours` (B, n), and their weights in its `local` model.

        Unlike a plain vote, the model counts a burst of near copies about once.
        """
        count = min(NEIGHBOURS, len(library))
        self.neighbours = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
        self.closeness = np.take_along_axis(cosines, self.neighbours, axis=1)
        related = self.closeness > UNRELATED
        vectors, palettes = library.embeddings[self.neighbours], _palettes(library.cedd[self.neighbours])
        alike_in_colour = (palettes @ _palettes(photos.cedd)[..., None])[..., 0]

        self.affinity = _kernel(self.closeness, alike_in_colour) * related
        among = _kernel(vectors @ vectors.mT, palettes @ palettes.mT) * related[:, :, None] * related[:, None]
        penalty = LOCAL_PENALTY * np.eye(count, dtype=np.float32)
        self.local = np.linalg.solve(among + penalty, self.affinity[..., None])[..., 0]
        # (B, D) the mean of the closest few: the photo's subject, with less of what is peculiar to it.
        pull = self.affinity**5
        self.surroundings = (pull[:, None] @ vectors)[:, 0] / (pull.sum(axis=1, keepdims=True) + 1e-12)

    def _within(self, seconds: float, photos: Photos, library: Photos) -> np.ndarray:
        if np.isnan(photos.taken_at).all():
            return np.zeros((len(library), 1), np.float32)
        gaps = np.abs(library.taken_at[:, None] - photos.taken_at).astype(np.float32)
        return np.exp(-np.fmin(gaps / seconds, 50)) * self.present

    def _same(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        if (ours == ours[0]).all():
            ours = ours[:1]
        return ((theirs[:, None] == ours) & (ours >= 0)) * self.present


def totals(weights: np.ndarray) -> np.ndarray:
    """(B,) column sums, by a product: NumPy is slow at summing a narrow array downwards."""
    return np.ones(len(weights), np.float32) @ weights


def _kernel(in_subject: np.ndarray, in_colour: np.ndarray) -> np.ndarray:
    """Colour and texture tell one series of photos from another of the same subject."""
    return np.exp(4 * (in_subject - 1) + 1.5 * (in_colour - 1))


def _palettes(cedd: np.ndarray) -> np.ndarray:
    """CEDD levels as unit vectors. Photos that have none are all alike."""
    levels = cedd + np.float32(1e-6)
    return np.sqrt(levels / levels.sum(axis=-1, keepdims=True))


def _products(embeddings: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(2, N, B). The library is larger than any cache, so both products are taken a block at a time."""
    products = np.empty((2, len(embeddings), len(first)), np.float32)
    step = 128 if len(first) == 1 else 2048
    for start in range(0, len(embeddings), step):
        rows = slice(start, start + step)
        np.matmul(embeddings[rows], first.T, out=products[0, rows])
        np.matmul(embeddings[rows], second.T, out=products[1, rows])
    return products
