"""Which library photos count for each of the B photos to score, and how much, in several ways."""

import numpy as np

from annotation.engine.corpus import Photos
from annotation.engine.nearest import highest
from annotation.engine.scorers.learned.circle import Circle
from annotation.engine.scorers.learned.verdicts import Verdicts

# How fast a vote falls with the cosine: for scenes of a kind, for look-alikes, for all but the same photo.
SHARPNESS = {"broad": 16, "near": 40, "nearest": 100}
TIME_SCALES = {"minutes": 10 * 60, "hours": 6 * 3600}
# So many described photos vote one by one, and so many others. The rest all get their mean weight.
CLOSEST_IN_LOOK = 256
CLOSEST_IN_TIME = 256
# The local model: kernel ridge regression on a photo's closest described photos.
NEIGHBOURS = 48
LOCAL_PENALTY = 0.25
# Below this cosine, photos have nothing to do with each other.
UNRELATED = 0.35
_FAR_SAMPLE = 256


class Weights:
    def __init__(self, photos: Photos, library: Photos) -> None:
        self.vectors, verdicts = photos.embeddings[:], Verdicts.of(library)
        rows, found = verdicts.rows_of(photos.ids)
        # A photo is no evidence for itself, so its own row is taken out of every sum over the library.
        self.own, self.is_own = Circle(verdicts, rows[:, None]), found[:, None].astype(np.float32)
        own_rows = np.where(found, rows, -1)[:, None]
        cosines = self._by_look(verdicts, own_rows)
        self._fit_locally(photos, library, cosines * self.look.described)

        self.time = Circle(
            verdicts, verdicts.around(photos.taken_at, CLOSEST_IN_TIME if _dated(photos) else 1)
        )
        gaps = np.abs(library.taken_at[self.time.rows] - photos.taken_at[:, None]).astype(np.float32)
        self.times = {
            name: np.exp(-np.fmin(gaps / seconds, 50)) * (self.time.rows != own_rows)
            for name, seconds in TIME_SCALES.items()
        }

    def _by_look(self, verdicts: Verdicts, own_rows: np.ndarray) -> np.ndarray:
        """Finds the `look` circle and its cosines, and for each sharpness three weights.

        `alike` (B, M) is that of the circle. `far` (B, 2) is the mean of the other photos of each kind, and
        `above_far` (B, M) what the circle has beyond it.
        """
        circles, far = [], []
        for rows, search in zip(verdicts.kinds, verdicts.searches, strict=True):
            places, cosines = search.find(self.vectors, CLOSEST_IN_LOOK)
            circles.append((rows[places], cosines))
            if len(rows) > CLOSEST_IN_LOOK:
                sample = np.linspace(0, len(rows) - 1, _FAR_SAMPLE).astype(int)
                sampled = (search.vectors.select(sample) @ self.vectors.T).T
                far.append((sampled, sampled < cosines.min(axis=1, keepdims=True) - 1e-5))
            else:
                far.append((cosines, np.zeros(cosines.shape, bool)))
        rows, cosines = (np.hstack(parts) for parts in zip(*circles, strict=True))
        self.look, present = Circle(verdicts, rows), rows != own_rows
        self.alike, self.far, self.above_far = {}, {}, {}
        for name, rate in SHARPNESS.items():
            self.alike[name] = _vote(cosines, rate) * present
            means = [
                np.sum(_vote(c, rate) * is_far, axis=1) / is_far.sum(axis=1).clip(1) for c, is_far in far
            ]
            self.far[name] = mean = np.column_stack(means).astype(np.float32)
            level = np.where(self.look.described, mean[:, :1], mean[:, 1:])
            self.above_far[name] = (self.alike[name] - level).clip(0)
        return cosines * present

    def _fit_locally(self, photos: Photos, library: Photos, cosines: np.ndarray) -> None:
        """Finds each photo's `neighbours` (B, n), and their weights in its `local` model.

        Unlike a plain vote, the model counts a burst of near copies about once.
        """
        count = min(NEIGHBOURS, cosines.shape[1])
        places = highest(cosines, count)
        self.neighbours = np.take_along_axis(self.look.rows, places, axis=1)
        self.closeness = np.take_along_axis(cosines, places, axis=1)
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


def totals(values: np.ndarray) -> np.ndarray:
    """(B, 1) row sums."""
    return values.sum(axis=1, keepdims=True)


def _dated(photos: Photos) -> bool:
    return not np.isnan(photos.taken_at).all()


def _vote(cosines: np.ndarray, rate: float) -> np.ndarray:
    return np.exp(rate * (np.maximum(cosines, UNRELATED) - 1))


def _kernel(in_subject: np.ndarray, in_colour: np.ndarray) -> np.ndarray:
    """Colour and texture tell one series of photos from another of the same subject."""
    return np.exp(4 * (in_subject - 1) + 1.5 * (in_colour - 1))


def _palettes(cedd: np.ndarray) -> np.ndarray:
    """CEDD levels as unit vectors. Photos that have none are all alike."""
    levels = cedd + np.float32(1e-6)
    return np.sqrt(levels / levels.sum(axis=-1, keepdims=True))
