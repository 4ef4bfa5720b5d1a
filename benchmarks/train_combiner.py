"""Trains the network that `learned` ships with, on simulated libraries cut from the training splits.

python -m benchmarks.train_combiner DATA_FOLDER

Run it again after any change to the signals, the zero-shot calibration or the image model.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier
from tqdm import trange

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.learned.combiner import NETWORK_FILE, Network
from annotation.engine.scorers.learned.signals import signals_of
from benchmarks.datasets import load
from benchmarks.episodes import episode
from benchmarks.libraries import photos_of, vocabulary_of

# Each table, whether its labels are complete, and its share of the libraries.
TABLES = {
    "corel5k/train.csv": (True, 0.5),
    "mirflickr/train-concepts.csv": (True, 0.25),
    "mirflickr/train.csv": (False, 0.25),
}
UNITS = (64, 24)

Examples = tuple[list[str], np.ndarray, np.ndarray, np.ndarray]


def examples(
    source: Photos, vocabulary: Vocabulary, is_complete: bool, count: int, seed: int = 0
) -> Examples:
    """The inputs' names, the inputs, the answers and the weights, from `count` libraries."""
    random = np.random.default_rng(seed)
    parts = []
    for _ in trange(count, disable=None):
        case = episode(source, vocabulary, is_complete, random)
        for signals in signals_of(case.asked, case.library, case.vocabulary, case.ridge):
            truth, given, unused, promise = (
                np.take_along_axis(values, signals.columns, axis=1)
                for values in (
                    case.truth[signals.rows],
                    case.asked.tags[signals.rows].toarray(),
                    signals.unused,
                    signals.promise,
                )
            )
            # Most tags are plainly wrong for a photo. A sample of those, weighted up, teaches as much.
            chance = np.where(truth, 1, np.minimum(0.08 + 2 * promise, 1))
            kept = (
                (random.random(chance.shape) < chance) & (given == 0) & ~unused & (signals.experience > 0.05)
            )
            parts.append((signals.matrix()[kept], truth[kept], 1 / chance[kept]))
    return list(signals.inputs), *map(np.concatenate, zip(*parts, strict=True))


def trained(
    names: list[str], inputs: np.ndarray, truth: np.ndarray, weights: np.ndarray, epochs: int = 12
) -> Network:
    low, high = np.quantile(inputs[::7], [0.0001, 0.9999], axis=0).astype(np.float32)
    centre, scale = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), (high - low) / 10 + 1e-6)
    scaled = (inputs.clip(low, high) - centre) / scale
    model = MLPClassifier(UNITS, alpha=0.02, batch_size=512, random_state=np.random.RandomState(0))
    for rate in np.geomspace(4e-3, 1e-4, epochs):
        model.set_params(learning_rate_init=rate, max_iter=1, warm_start=True).fit(scaled, truth, weights)
    first = model.coefs_[0] / scale[:, None]
    first, second, last = (
        np.vstack(layer, dtype=np.float32)
        for layer in zip(
            [first, *model.coefs_[1:]],
            [model.intercepts_[0] - centre @ first, *model.intercepts_[1:]],
            strict=True,
        )
    )
    return Network(np.array(names), low, high, first, second, last.ravel())
