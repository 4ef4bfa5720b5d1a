"""The signals for fine-grained words, such as species. One bird is of one species, so they compete.

They also correct the everyday words among them: where all the likely species are cats, no "bird" is shown.
"""

import numpy as np

from annotation.engine.by_photo import highest_in_rows
from annotation.engine.network import Sign, Signal
from annotation.engine.starter.arrays import StarterArrays

CANDIDATES = 48
# A name that the model hardly knows matches every photo a little. This much of that match is taken off.
USUAL_MATCH_REMOVED = 0.3


class FineGrainedShares:
    """A softmax over all starter words for each view of B photos. A word's share includes those below it."""

    def __init__(self, matches: np.ndarray, starter: StarterArrays) -> None:
        """`matches` has the (S, B, V) cosines times the temperature, and is overwritten."""
        self._starter = starter
        self._matches = matches[..., 0].T.copy()
        self._matches -= self._matches.mean(axis=1, keepdims=True)
        shares = matches.reshape(len(matches), -1)
        shares -= shares.max(axis=0)
        np.exp(shares, out=shares)
        # Few of them are read, so they are divided by their totals only then.
        self._families = (starter.lineage.T @ shares).reshape(matches.shape)
        self._scales = 1 / (np.ones(len(shares), np.float32) @ shares).reshape(matches.shape[1:])

    def candidates(self) -> np.ndarray:
        """Return the (B, CANDIDATES) rows of the likeliest fine-grained words."""
        everyday, weights = self._starter.everyday, self._scales.copy()
        weights[:, 1:] /= weights.shape[1] - 1
        pooled = self._families[everyday:].swapaxes(0, 1) @ weights[..., None]
        return everyday + highest_in_rows(pooled[..., 0], CANDIDATES)

    def relatives(self) -> np.ndarray:
        """Return the (B, C) rows of the everyday words that are siblings of fine-grained ones."""
        rows = np.flatnonzero(self._starter.alternatives[: self._starter.everyday])
        return np.broadcast_to(rows, (len(self._matches), len(rows)))

    def in_best_region(self, rows: np.ndarray) -> np.ndarray:
        """Return the shares of the words at (B, C) `rows`, each in the region where it is greatest."""
        return self._shares(rows)[1:].max(axis=0)

    def signals(self, rows: np.ndarray, everyday_logits: np.ndarray) -> list[Signal]:
        """Return the signals of the words at (B, C) `rows`."""
        starter = self._starter
        roots, parents = starter.roots[rows], starter.parents[rows]
        above = rows  # It climbs to the nearest everyday word.
        while (is_fine_grained := above >= starter.everyday).any():
            above = np.where(is_fine_grained, starter.parents[above], above)

        shares, of_roots, of_parents = map(self._shares, (rows, roots, parents))

        def at(values: np.ndarray, columns: np.ndarray) -> np.ndarray:
            return np.take_along_axis(values, columns, axis=1)

        def in_regions(shares: np.ndarray) -> np.ndarray:
            # Only the regions that show a bird give birds a share, so those decide which bird it is.
            return shares[1:].mean(axis=0)

        def lead(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
            share = (part / whole).clip(1e-4, 0.999)
            return np.log(share / (1 - share))

        pooled, parents_pooled = (one[0] + in_regions(one) for one in (shares, of_parents))
        return [
            Signal("share", Sign.FOR, np.log(shares[0])),
            Signal("share in regions", Sign.FOR, np.log(in_regions(shares))),
            Signal("share in the best region", Sign.FOR, np.log(shares[1:].max(axis=0))),
            Signal("match", Sign.FOR, at(self._matches, rows)),
            Signal("lead in its family", Sign.FOR, lead(shares[0], of_roots[0])),
            Signal(
                "lead in its family, in regions", Sign.FOR, lead(in_regions(shares), in_regions(of_roots))
            ),
            Signal("lead among its siblings", Sign.FOR, lead(pooled, parents_pooled)),
            Signal("the nearest everyday word", Sign.FOR, at(everyday_logits, above)),
            Signal("its family", Sign.FOR, at(everyday_logits, roots)),
        ]

    def _shares(self, rows: np.ndarray) -> np.ndarray:
        """Return the (V, B, C) shares of the words at (B, C) `rows`."""
        count, view_count = self._scales.shape
        found = self._families.reshape(-1, view_count).take(rows * count + np.arange(count)[:, None], axis=0)
        return np.moveaxis(found, -1, 0).copy() * self._scales.T[..., None] + 1e-9
