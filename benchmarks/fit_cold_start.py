"""Fits the shipped zero-shot calibration, on training splits only.

python -m benchmarks.fit_cold_start DATA_FOLDER

starter_labels.csv holds model-labelled starter words for 480 of MIRFLICKR's training photos.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from annotation.engine import starter
from annotation.engine.corpus import Vocabulary, tag_matrix
from annotation.engine.prompts import prompts_for, tag_vector
from annotation.engine.scorers.calibration import SHIPPED_FILE, Calibration
from annotation.engine.scorers.text_match import TextMatch, TypicalPhotos
from benchmarks import datasets

AXES = 32
UNITS = 8
WEIGHT_DECAY = 1.0
CORRECTION_DECAY = 1.0
# The first 240 rows of MIRFLICKR's training table are crops of the 500 px test photos.
MIRFLICKR_ROWS = slice(240, 880)


@dataclass(frozen=True)
class Judged:
    """Photos with the right answer for every tag of a vocabulary."""

    embeddings: np.ndarray
    vocabulary: Vocabulary
    truth: np.ndarray
    weight: float = 1.0  # of a photo, in the fit

    def take(self, rows: np.ndarray | slice, weight: float = 1.0) -> "Judged":
        return Judged(self.embeddings[rows], self.vocabulary, self.truth[rows], weight)


def own_words(names: Sequence[str]) -> Vocabulary:
    vectors = [tag_vector(datasets.embed_texts(prompts_for(name))) for name in names]
    return Vocabulary.of(names, np.array(vectors))


def judged(embeddings: np.ndarray, tags: list[list[str]], vocabulary: Vocabulary) -> Judged:
    columns = {name: column for column, name in enumerate(vocabulary.names)}
    truth = tag_matrix(([columns[tag] for tag in row] for row in tags), len(vocabulary))
    if vocabulary.starter.all():
        truth = truth @ starter.lineage()
    return Judged(embeddings, vocabulary, truth.toarray() > 0)


def words_of(table: Path) -> Vocabulary:
    return own_words(sorted({tag for row in datasets.read_table(table)[1] for tag in row}))


def training_sets(data: Path) -> dict[str, Judged]:
    corel = datasets.load(data, "corel5k/train.csv")
    flickr = datasets.load(data, "mirflickr/train-concepts.csv", MIRFLICKR_ROWS.stop)
    concepts = judged(flickr.embeddings, flickr.tags, words_of(data / "mirflickr/train-concepts.csv"))
    files, tags = datasets.read_table(Path(__file__).with_name("starter_labels.csv"))
    rows = {file.name: row for row, file in enumerate(flickr.files)}
    labelled = flickr.embeddings[[rows[file.name] for file in files]]
    # Corel's photos come in series of near relatives, and its keywords are sparse, so it counts for less.
    keywords = judged(corel.embeddings, corel.tags, words_of(data / "corel5k/train.csv"))
    return {
        "corel": keywords.take(slice(0, None, 3), weight=0.4),
        "concepts": concepts.take(MIRFLICKR_ROWS),
        "starter": judged(labelled, tags, starter.vocabulary()).take(slice(None), weight=2),
    }


def typical_photos(sets: Sequence[Judged]) -> TypicalPhotos:
    embeddings = np.vstack([one.embeddings for one in sets])
    weights = np.concatenate([np.full(len(one.embeddings), one.weight) for one in sets])
    mean = np.average(embeddings, axis=0, weights=weights)
    variances, axes = np.linalg.eigh(np.cov(embeddings.T, aweights=weights))
    parts = mean, axes[:, ::-1][:, :AXES], np.sqrt(variances[::-1][:AXES])
    return TypicalPhotos(*(part.astype(np.float32) for part in parts))


class Pairs:
    """A set's (photo, tag) pairs: all right ones and likely mistakes, and a weighted sample of the rest."""

    def __init__(self, one: Judged, typical: TypicalPhotos) -> None:
        match = TextMatch(one.vocabulary, typical)
        measures = np.array([of_photo.T.copy() for of_photo in match.measures(one.embeddings)])
        rank = (-measures[..., 1]).argsort(axis=1).argsort(axis=1)
        chance = np.where(one.truth, 1, np.minimum(1, 16 * one.weight / (rank + 1) + 0.02))
        self.kept = (np.random.default_rng(0).random(chance.shape) < chance) & one.vocabulary.suggestible
        self.measures, self.truth = measures[self.kept], one.truth[self.kept]
        self.weights = (one.weight / chance[self.kept]).astype(np.float32)
        self.kind = int(one.vocabulary.starter.all())
        self.positions, self.tags = typical.position(one.embeddings), match.texts[:] - match.average_word


def fit(sets: Sequence[Judged]) -> Calibration:
    """Minimises the weighted log loss, with weight decay."""
    typical = typical_photos(sets)
    samples = [Pairs(one, typical) for one in sets]
    measures = np.vstack([pairs.measures for pairs in samples])
    centre, scale = measures.mean(axis=0), measures.std(axis=0)
    for pairs in samples:
        pairs.measures = (pairs.measures - centre) / scale
    # The last bias row is the starter words' difference from the rest, so it stays near 0 without them.
    shapes = [(len(centre), UNITS), (2, UNITS), (UNITS,), (AXES + 1, len(typical.mean))]
    sizes = [int(np.prod(shape)) for shape in shapes]
    decay = np.repeat([WEIGHT_DECAY * 4, WEIGHT_DECAY, WEIGHT_DECAY / 4, CORRECTION_DECAY], sizes)
    # The optimiser converges sooner when its variables have like curvature.
    units = np.repeat([0.1, 0.1, 0.2, 2.0], sizes)

    def unpack(flat: np.ndarray) -> list[np.ndarray]:
        parts = np.split(flat.astype(np.float32), np.cumsum(sizes)[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def loss(variables: np.ndarray) -> tuple[float, np.ndarray]:
        flat = variables * units
        hidden, bias, output, correction = unpack(flat)
        total, gradient = float(decay * flat @ flat / 2), decay * flat
        for pairs in samples:
            active = np.tanh(pairs.measures @ hidden + (bias[0] + pairs.kind * bias[1]))
            logits = active @ output + (pairs.positions @ (correction @ pairs.tags.T))[pairs.kept]
            total += float(pairs.weights @ (np.logaddexp(0, logits) - pairs.truth * logits).astype(float))
            errors = pairs.weights * (expit(logits) - pairs.truth)
            back = errors[:, None] * output * (1 - active**2)
            by_pair = np.zeros(pairs.kept.shape, np.float32)
            by_pair[pairs.kept] = errors
            slopes = [
                pairs.measures.T @ back,
                np.outer([1, pairs.kind], back.sum(axis=0)),
                errors @ active,
                pairs.positions.T @ by_pair @ pairs.tags,
            ]
            gradient += np.concatenate([slope.ravel() for slope in slopes])
        return total, gradient * units

    start = np.random.default_rng(0).normal(size=sum(sizes)) * np.repeat([1, 3, 3, 0], sizes)
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 150})
    hidden, bias, output, correction = unpack(best.x * units)
    hidden = hidden / scale[:, None]
    bias = bias.cumsum(axis=0) - centre @ hidden
    return Calibration(typical.mean, typical.axes, typical.spreads, hidden, bias, output, correction)


def main() -> None:
    parser = argparse.ArgumentParser(description="Fits the shipped zero-shot calibration.")
    parser.add_argument("data", type=Path)
    fit(list(training_sets(parser.parse_args().data).values())).save(SHIPPED_FILE)


if __name__ == "__main__":
    main()
