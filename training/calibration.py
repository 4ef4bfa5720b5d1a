"""Fits the text match: what photos are typically like, and the networks that give its log-odds."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from annotation.engine import starter
from annotation.engine.corpus import views_of
from annotation.engine.network import stacked
from annotation.engine.starter.arrays import StarterArrays
from annotation.engine.text_match.background import EverydayWords, TypicalPhotos, principal_axes
from annotation.engine.text_match.fine_grained import FineGrainedShares
from annotation.engine.text_match.matcher import TextMatcher
from annotation.engine.text_match.signals import WordFeatures, signals_of
from annotation.engine.vector_table import Vectors
from training import labelled_sets
from training.datasets import DataSet, embed_words
from training.labelled_sets import COLLECTIONS, COMPLETE, LabelledSet
from training.monotone_network import Examples, train

PHOTOS_PER_SET = 1500
AXES, MEANINGS = 32, 192
# What each vocabulary counts for. The starter words' labels are the only ones that aim to list all that fits.
ENGLISH, GERMAN, STARTER = 0.6, 0.4, 1.5
# Stored photos lack regions until the background work reaches them.
WITHOUT_REGIONS = 0.1
_PHOTOS_PER_BATCH = 100


def fit_matcher(data: Path, words: StarterArrays, collections: tuple[str, ...] = COLLECTIONS) -> TextMatcher:
    """Fit the text match on the training splits of those collections."""
    sets = {name: _sample(labelled_sets.load(data, name, "train", _limit(name))) for name in collections}
    everyday = EverydayWords(words)
    typical = _typical_photos(list(sets.values()), everyday)
    examples = partial(_examples, everyday, typical)

    parts = []
    for name, one in sets.items():
        for names, weight in ((one.english, ENGLISH), (one.german, GERMAN)):
            part = examples(one.photos.views, embed_words(names), one.truth, weight)
            parts.append(part._replace(is_complete=name in COMPLETE))
    judged = labelled_sets.model_labelled(data, "starter_labels.csv", collections)
    truth = _starter_truth(judged, words).toarray()
    keywords = np.flatnonzero((words.suggestible & _were_judged())[: words.everyday])
    parts.append(examples(judged.views, words.vectors[keywords], truth[:, keywords] > 0, STARTER))
    network = train(parts, units=(32, 12), steps=6000, decay=0.15)

    # The other two networks take this one's logits as a signal.
    matcher = TextMatcher(words, typical, network, network, network)
    fine_grained_labels = labelled_sets.model_labelled(data, "kind_labels.csv", collections)
    fine_grained, relatives = (
        train([_family_examples(photos, matcher, rows_of)], units=(12, 6), steps=6000, decay=0.02)
        for photos, rows_of in (
            (fine_grained_labels, FineGrainedShares.candidates),
            (judged, FineGrainedShares.relatives),
        )
    )
    return replace(matcher, fine_grained_calibration=fine_grained, relative_calibration=relatives)


def _starter_truth(judged: DataSet, words: StarterArrays) -> sparse.csr_array:
    """Return (N, S): the photos' labels with their ancestors."""
    return labelled_sets.truth_of(judged, [word.name for word in starter.words()]) @ words.lineage


def _were_judged() -> np.ndarray:
    """Return the (S,) mask of the words that photos were labelled from. Later everyday words are not."""
    return np.array([word.is_fine_grained or word.edition == 1 for word in starter.words()])


def _limit(collection: str) -> int | None:
    """Return how many photos to load. Corel's come in series, so its sample is spread over all of them."""
    return None if collection == "corel5k" else PHOTOS_PER_SET


def _sample(one: LabelledSet) -> LabelledSet:
    return one.take(np.arange(0, len(one.photos.files), len(one.photos.files) // PHOTOS_PER_SET))


def _typical_photos(sets: Sequence[LabelledSet], everyday: EverydayWords) -> TypicalPhotos:
    views = np.concatenate([one.photos.views for one in sets])
    batches = np.array_split(views[::3], len(views) // 300)
    families = np.concatenate([everyday.subjects(batch).families for batch in batches]).mean(axis=0)
    foreign = np.vstack([embed_words(one.german) - embed_words(one.english) for one in sets]).mean(axis=0)
    meanings, spreads = principal_axes(everyday.vectors, MEANINGS)
    return TypicalPhotos(
        views[:, 0].mean(axis=0),
        views[:, 1:].mean(axis=(0, 1)),
        *principal_axes(views[:, 0], AXES),
        families=families,
        foreign=foreign / np.linalg.norm(foreign),
        meanings=meanings * np.sqrt(spreads / spreads[0]),
    )


def _examples(
    everyday: EverydayWords,
    typical: TypicalPhotos,
    views: np.ndarray,
    vectors: np.ndarray,
    truth: np.ndarray,
    weight: float,
) -> Examples:
    """Return all positives and hard negatives, and a weighted sample of the rest."""
    words = WordFeatures.of(Vectors.of(vectors), everyday, typical)
    random, parts = np.random.default_rng(0), []
    for start in range(0, len(views), _PHOTOS_PER_BATCH):
        batch, right = views[start : start + _PHOTOS_PER_BATCH], truth[start : start + _PHOTOS_PER_BATCH]
        batch = views_of(batch[:, 0], batch[:, 1:] * (random.random((len(batch), 1, 1)) >= WITHOUT_REGIONS))
        signals = signals_of(batch, everyday.subjects(batch), words, typical)
        by_name = {signal.name: signal.values for signal in signals}
        rough_scores = by_name["best region's above the usual"] + by_name["near words' family"]
        rank = (-rough_scores).argsort(axis=1).argsort(axis=1)
        chance = np.where(right, 1, np.minimum(1, 30 / (rank + 1) + 0.03))
        kept = random.random(chance.shape) < chance
        parts.append((stacked(signals)[:, kept], right[kept], weight / len(views) / chance[kept]))
    return Examples.joined(signals, parts)


def _family_examples(
    judged: DataSet, matcher: TextMatcher, rows_of: Callable[[FineGrainedShares], np.ndarray]
) -> Examples:
    words = matcher.starter
    truth = _starter_truth(judged, words)
    random, parts = np.random.default_rng(0), []
    for start in range(0, len(judged.files), _PHOTOS_PER_BATCH):
        batch = slice(start, start + _PHOTOS_PER_BATCH)
        views = judged.views[batch]
        subjects = matcher.everyday.subjects(views)
        shares = matcher.fine_grained_shares(views, subjects)
        rows = rows_of(shares)
        signals = shares.signals(rows, matcher.everyday_logits(views, subjects))
        right = np.take_along_axis(truth[batch].toarray(), rows, axis=1).ravel() > 0
        is_close = shares.in_best_region(rows).ravel() > 0.002
        chance = np.where(right | is_close, 1, 0.05)
        kept = (random.random(len(chance)) < chance) & _were_judged()[rows].ravel()
        parts.append((stacked(signals).reshape(len(signals), -1)[:, kept], right[kept], 1 / chance[kept]))
    return Examples.joined(signals, parts)
