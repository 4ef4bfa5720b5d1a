"""Concrete tags against noise tags: how well a photo's pixels, time and folder predict each one.

Predictability is twice the area under the ROC curve, less one: 0 is chance and 1 is perfect.
"""

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.base import State
from annotation.engine.scorers.learned.ridge import Ridge
from annotation.engine.shoots import folds_of

# A tag is measured once this many shoots have it, and as many lack it.
FEWEST_SHOOTS = 20
NOISE_BELOW = 0.5
_FOLDS = 3
_BACKGROUND = 300
_TAGS_AT_ONCE = 1000


def measure_tags(library: Photos, vocabulary: Vocabulary, ridge: Ridge, shoots: np.ndarray) -> State:
    tagged = np.flatnonzero(np.diff(library.tags.indptr))
    # One photo of a shoot stands for it, so that a long burst is one example.
    entries = library.tags.tocoo()
    _, first = np.unique(
        shoots[entries.row].astype(np.int64) * len(vocabulary) + entries.col, return_index=True
    )
    examples = sparse.csc_array(
        (entries.data[first], (entries.row[first], entries.col[first])), shape=entries.shape
    )
    counts = np.diff(examples.indptr)
    lacking = len(np.unique(shoots[tagged])) - counts
    columns = np.flatnonzero(np.minimum(counts, lacking) >= FEWEST_SHOOTS)

    values = np.zeros(len(columns))
    folds = folds_of(shoots, _FOLDS)
    for start in range(0, len(columns), _TAGS_AT_ONCE):
        part = columns[start : start + _TAGS_AT_ONCE]
        values[start : start + len(part)] = np.maximum.reduce(
            [
                _from_pixels(
                    library, examples[:, part], vocabulary.text_vectors[part], part, ridge, folds, tagged
                ),
                _from_context(library.tags[:, part], _in_time_order(library, tagged)),
                _from_context(library.tags[:, part], _in_folder_order(library, tagged)),
            ]
        )
    doubt = np.sqrt(1 / (3 * counts[columns]) + 1 / (3 * lacking[columns]))  # its standard error, for chance
    return {
        "measured_tags": vocabulary.ids[columns],
        "predictability": values.clip(0, 1).astype(np.float32),
        "noise_tags": vocabulary.ids[columns[values + doubt < NOISE_BELOW]],
    }


def _from_pixels(
    library: Photos,
    examples: sparse.csc_array,
    texts: np.ndarray,
    columns: np.ndarray,
    ridge: Ridge,
    folds: np.ndarray,
    tagged: np.ndarray,
) -> np.ndarray:
    """The better of two rankings of held-out shoots: by a linear model of the others, and by the tag's text."""
    inside = [examples.T.multiply(folds == fold).tocsr() for fold in range(_FOLDS)]
    for part in inside:
        part.eliminate_zeros()
    sums = [
        part @ library.embeddings - np.outer(np.diff(part.indptr), ridge.mean).astype(np.float32)
        for part in inside
    ]
    wins = np.zeros((2, len(columns)))
    random = np.random.default_rng(0)
    for fold, positives in enumerate(inside):
        models = np.array([(sum(sums) - sums[fold]) @ ridge.inverse, texts])
        background = random.permutation(tagged[folds[tagged] == fold])[:_BACKGROUND]
        lacks = library.tags[background][:, columns].toarray().T == 0
        rivals = models @ library.embeddings[background].T
        for tag, rows in enumerate(np.split(positives.indices, positives.indptr[1:-1])):
            scores = models[:, tag] @ library.embeddings[rows[:: len(rows) // _BACKGROUND + 1]].T
            signs = np.sign(scores[:, :, None] - rivals[:, tag].compress(lacks[tag], axis=1)[:, None])
            wins[:, tag] += len(rows) * signs.sum(axis=(1, 2)) / max(signs[0].size, 1)
    return wins.max(axis=0) / np.diff(examples.indptr)


def _in_time_order(library: Photos, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = rows[np.argsort(library.taken_at[rows])]
    same_day = np.diff(library.taken_at[order]) < 24 * 3600
    return order[:-1][same_day], order[1:][same_day]


def _in_folder_order(library: Photos, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    shuffled = np.random.default_rng(0).permutation(rows[library.folders[rows] >= 0])
    order = shuffled[np.argsort(library.folders[shuffled], kind="stable")]
    same_folder = np.diff(library.folders[order]) == 0
    return order[:-1][same_folder], order[1:][same_folder]


def _from_context(tags: sparse.csr_array, pairs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """How well the guess "it has the tags of the photo beside it" does."""
    beside, photos = tags[pairs[0]], tags[pairs[1]]
    right, positives = beside.multiply(photos).sum(axis=0), photos.sum(axis=0)
    wrong = beside.sum(axis=0) - right
    return right / (positives + 2) - wrong / (len(pairs[0]) - positives + 1)
