"""Walking up a tree that is given as each word's parent, with -1 for none."""

from collections.abc import Iterator

import numpy as np

MAX_STEPS = 64


def steps_up(parents: np.ndarray, words: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each level above the `words`: the places of those that have an ancestor there, and those."""
    places = np.arange(len(words))
    for _ in range(MAX_STEPS):
        has_parent = parents[words] >= 0
        if not has_parent.any():
            return
        places, words = places[has_parent], parents[words[has_parent]]
        yield places, words


def ancestors(parents: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The ancestors of all the `words`, with repeats."""
    return np.concatenate([words[:0], *(level for _, level in steps_up(parents, words))])


def in_a_loop(parents: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Whether each of the `words` is its own ancestor."""
    found = np.zeros(len(words), bool)
    for places, level in steps_up(parents, words):
        found[places] |= level == words[places]
    return found


def raise_ancestors(values: np.ndarray, parents: np.ndarray, least: float) -> None:
    """Raises each word of (N, T) `values` to the highest value below it. Those under `least` raise none."""
    rows, words = np.nonzero(values >= least)
    raising = values[rows, words]
    for places, level in steps_up(parents, words):
        np.maximum.at(values, (rows[places], level), raising[places])
