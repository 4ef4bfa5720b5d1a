"""Tries the method on a library's own photos, a few shoots at a time, to learn how far to trust it there."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.learned.combiner import Network, adjusted
from annotation.engine.scorers.learned.ridge import Moments
from annotation.engine.scorers.learned.shortlist import Shortlist, batches
from annotation.engine.scorers.learned.signals import signals_of, stacked
from annotation.engine.scorers.learned.tallies import Tallies
from annotation.engine.shoots import folds_of
from annotation.engine.vector_table import Vectors

FOLDS = 4
TRIAL_PHOTOS = 760
# However long a shoot is, it teaches no more than this many unrelated photos would.
SHOOT_WORTH = 4
_SAID = ("tags", "rejected", "search_relevance", "click_relevance")


def last_layer(
    network: Network, library: Photos, vocabulary: Vocabulary, moments: Moments, shoots: np.ndarray
) -> np.ndarray:
    """The network's last layer, adjusted to the described photos, of which `moments` are the sums."""
    trials = list(_trials(network, *_without_unused_words(library, vocabulary), moments, shoots))
    if not trials:
        return network.last
    return adjusted(network.last, *map(np.concatenate, zip(*trials, strict=True)))


def _trials(
    network: Network, library: Photos, vocabulary: Vocabulary, moments: Moments, shoots: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The network's units, the right answers and their weights, for photos scored as new ones would be."""
    random = np.random.default_rng(0)
    described = np.flatnonzero(np.isin(library.ids, moments.photo_ids))
    folds = folds_of(shoots[described], FOLDS)
    for fold in np.unique(folds):
        rows = described[folds == fold]
        rest = _silenced(library, np.isin(shoots, shoots[rows]))
        ridge = (moments - Moments.of(library, rows)).solve()
        tried = random.permutation(rows)[: TRIAL_PHOTOS // FOLDS]
        worth = np.minimum(SHOOT_WORTH / np.bincount(shoots[tried])[shoots[tried]], 1, dtype=np.float32)
        held_out = library.take(tried)
        asked = replace(held_out, tags=start_tags(held_out.tags, random), ids=-1 - np.arange(len(tried)))
        for batch in batches(len(asked), vocabulary):
            tags = Shortlist(asked.take(batch), rest, vocabulary)
            signals = signals_of(tags, Tallies(tags), ridge)
            truth, weights = sampled(tags, held_out.tags[batch].toarray() > 0, random)
            # Described photos are no fair test of a tag that people mostly gave in other ways.
            fair = (weights > 0) & (signals["examples described"] > 0.5)
            yield network.hidden(stacked(signals)[fair]), truth[fair], (weights * worth[batch, None])[fair]
            del tags  # or it would be held while the next is made


def sampled(tags: Shortlist, truth: np.ndarray, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The (B, C) answers and their weights as examples: 0 for a start tag, and for most plainly wrong tags.

    A sample of those, weighted up, teaches as much as all of them.
    """
    answers = tags.listed(truth)
    chance = np.where(answers, 1, np.minimum(0.1 + 2 * tags.listed(tags.promise), 1))
    kept = (random.random(chance.shape) < chance) & (tags.marks(tags.photos.tags)[:, 0] == 0)
    return answers, kept / chance


def _without_unused_words(library: Photos, vocabulary: Vocabulary) -> tuple[Photos, Vocabulary]:
    """Unused starter words are most of a vocabulary, and no trial is about them."""
    kept = np.flatnonzero(~vocabulary.starter | (tag_counts(library.tags) > 0))
    flags = {name: getattr(vocabulary, name)[kept] for name in ("ids", "suggestible", "starter")}
    names = [vocabulary.names[column] for column in kept.tolist()]
    texts = Vectors.of(vocabulary.text_vectors).select(kept)
    return library.with_columns(kept), Vocabulary.of(names, texts, **flags)


def _silenced(library: Photos, rows: np.ndarray) -> Photos:
    """The library with nothing said of the photos in the `rows` mask. Its vectors are not copied."""
    keep = sparse.diags_array(~rows, dtype=np.float32, format="csr")
    matrices = {name: keep @ getattr(library, name) for name in _SAID}
    return replace(
        library, keyworded=library.keyworded & ~rows, judged=np.where(rows, -1, library.judged), **matrices
    )


def start_tags(tags: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
    """A random part of the tags of every third photo, as if someone had begun to tag it."""
    begun = np.repeat(np.arange(tags.shape[0]) % 3 == 2, np.diff(tags.indptr))
    starts = tags.copy()
    starts.data *= begun & (random.random(tags.nnz) < 0.35)
    starts.eliminate_zeros()
    return starts
