"""Projections of the embeddings, in which a photo is compared with a tag's few examples.

Plain cosines are ruled by what all photos share. Each space leaves that out, in a way of its own.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annotation.engine.scorers.base import State
from annotation.engine.text_match.background import TypicalPhotos, principal_axes

# Added to each axis's variance, in units of the mean variance, so that whitening blows up no noise.
DAMPING = 5.0
# A smaller collection is taken to be spread as typical photos are.
MIN_PHOTOS = 50
_FIELDS = ("mean", "axes", "spreads")


class Sums(NamedTuple):
    """K sums of photos' vectors, of which each of B photos is compared with C."""

    vectors: np.ndarray  # (K, D)
    counts: np.ndarray  # (K,) of the photos in each
    places: np.ndarray  # (B, C)


class Products(NamedTuple):
    """Dot products in a space, of `Sums` and of V vectors for each photo."""

    between: np.ndarray  # (B, V, C)
    of_sums: np.ndarray  # (K,) each with itself
    of_vectors: np.ndarray  # (B, V) each with itself
    with_first: np.ndarray  # (B, V) each vector with the photo's first


@dataclass(frozen=True, eq=False)
class Space(ABC):
    mean: np.ndarray  # (D,) its origin
    axes: np.ndarray  # (D, K)

    @abstractmethod
    def products(self, sums: Sums, vectors: np.ndarray, plain: np.ndarray) -> Products:
        """Multiply the sums and (B, V, D) vectors in this space. `plain` has their products outside it."""

    def _along(self, axes: np.ndarray, sums: Sums, vectors: np.ndarray) -> Products:
        """Return the products of the projections on (D, K) axes."""
        origin = self.mean @ axes
        theirs = sums.vectors @ axes - sums.counts[:, None] * origin
        ours = (vectors.reshape(-1, len(axes)) @ axes - origin).reshape(*vectors.shape[:2], -1)
        between = ours @ theirs.take(sums.places, axis=0).mT
        return Products(
            between, np.vecdot(theirs, theirs), np.vecdot(ours, ours), np.vecdot(ours, ours[:, :1])
        )


class TextSpace(Space):
    """The span of the directions in which words differ, where the subject counts and the style does not."""

    def products(self, sums: Sums, vectors: np.ndarray, plain: np.ndarray) -> Products:
        return self._along(self.axes, sums, vectors)


@dataclass(frozen=True, eq=False)
class WhitenedSpace(Space):
    """The space with a collection's main axes shortened, so that what is rare there counts most."""

    spreads: np.ndarray

    def products(self, sums: Sums, vectors: np.ndarray, plain: np.ndarray) -> Products:
        # Unit vectors have a total variance of one less their mean's squared length.
        variances = self.spreads**2 * len(self.mean) / max(1 - self.mean @ self.mean, 1e-6)
        # An axis keeps the share DAMPING / (variance + DAMPING) of a product. The rest is taken off.
        removed = self._along(self.axes * np.sqrt(variances / (variances + DAMPING)), sums, vectors)
        return Products(*map(np.subtract, self._centred(sums, vectors, plain), removed))

    def _centred(self, sums: Sums, vectors: np.ndarray, plain: np.ndarray) -> Products:
        """Return the plain products, as they are from the origin."""
        ours, theirs, counts = vectors - self.mean, sums.vectors @ self.mean, sums.counts
        between = plain - theirs[sums.places][:, None]
        between -= counts[sums.places][:, None] * (ours @ self.mean)[..., None]
        of_sums = np.vecdot(sums.vectors, sums.vectors) - counts * (
            2 * theirs - counts * (self.mean @ self.mean)
        )
        return Products(between, of_sums, np.vecdot(ours, ours), np.vecdot(ours, ours[:, :1]))


def measure_collection(background: np.ndarray | None) -> State:
    if background is None or len(background) < MIN_PHOTOS:
        return {}
    values = background.mean(axis=0), *principal_axes(background, 32)
    return {f"collection_{name}": value for name, value in zip(_FIELDS, values, strict=True)}


def spaces_of(typical: TypicalPhotos, state: State) -> dict[str, Space]:
    spread = (state.get(f"collection_{name}", getattr(typical, name)) for name in _FIELDS)
    return {"meanings": TextSpace(typical.mean, typical.meanings), "the collection": WhitenedSpace(*spread)}
