"""Suggestions as a site with default settings serves them, for photos whose vectors are cached."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annotation.engine import metrics
from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.base import Assessment, Scorer
from annotation.engine.selector import Selector
from training import labelled_sets, libraries
from training.labelled_sets import LabelledSet

LISTED = 9
_PHOTOS_AT_ONCE = 96


class Served(NamedTuple):
    """(N, T) each."""

    confidence: np.ndarray
    habit: np.ndarray
    selected: np.ndarray
    listed: np.ndarray  # among the nine that `suggest --top 9` gives


def serve(scorer: Scorer, photos: Photos, library: Photos | None, vocabulary: Vocabulary) -> Served:
    """After a fit to the library. The photos' own tags are hidden."""
    library = photos.take(slice(0)) if library is None else library
    used = tag_counts(library.tags) > 0
    vocabulary = replace(vocabulary, used=used, new=vocabulary.new & ~used)
    state = scorer.fit(library, vocabulary) if len(library) else {}
    noise = scorer.noise_tags(state)
    selector = replace(
        Selector.plain(vocabulary), noise=np.isin(vocabulary.ids, [] if noise is None else noise)
    )

    photos, parts = libraries.untagged(photos), []
    for start in range(0, len(photos), _PHOTOS_AT_ONCE):
        parts.append(
            scorer.assess(photos.take(slice(start, start + _PHOTOS_AT_ONCE)), library, vocabulary, state)
        )
    confidence, habit, for_selection = map(np.vstack, zip(*parts, strict=True))
    selected, listed = np.zeros((2, *confidence.shape), bool)
    for row, scores in enumerate(confidence):
        offered = selector.offered(scores, np.zeros(0, int))
        selected[row, selector.selected(for_selection[row], offered)] = True
        listed[row, selector.listed(Assessment(scores, habit[row], for_selection[row]), offered, LISTED)] = (
            True
        )
    return Served(confidence, habit, selected, listed)


def worst_band(truth: np.ndarray, confidence: np.ndarray) -> float:
    """Accuracy less confidence, in the band of 0.2 where they differ most."""
    bands = metrics.calibration_bands(truth, confidence, bands=5)
    return max((band.accuracy - band.confidence for band in bands), key=abs)


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument("--validate", action="store_true", help="for tuning: ask of training photos only")
    return parser.parse_args()


def halves(arguments: argparse.Namespace, collection: str) -> tuple[LabelledSet, LabelledSet]:
    """The photos to learn from and those to ask of."""
    train = labelled_sets.load(arguments.data, collection, "train")
    if not arguments.validate:
        return train, labelled_sets.load(arguments.data, collection, "test")
    asked = np.arange(len(train.photos.files)) % 8 == 1
    return train.take(np.flatnonzero(~asked)), train.take(np.flatnonzero(asked))


def table(*headings: str) -> None:
    print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")


def row(*cells: object) -> None:
    print(
        f"| {' | '.join(f'{cell:.3f}' if isinstance(cell, float) else str(cell) for cell in cells)} |",
        flush=True,
    )
