"""Trains the network that `learned` ships with, on simulated libraries cut from the training splits.

python -m benchmarks.train_combiner DATA_FOLDER [--only corel5k|mirflickr] [--output FILE]

Run it again after any change to the signals, the zero-shot calibration or the image model.
"""

import argparse
from pathlib import Path

import numpy as np
from tqdm import trange

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.learned.combiner import NETWORK_FILE
from annotation.engine.scorers.learned.shortlist import Shortlist
from annotation.engine.scorers.learned.signals import signals_of, stacked
from annotation.engine.scorers.learned.tallies import Tallies
from annotation.engine.scorers.learned.trials import sampled
from benchmarks.datasets import load
from benchmarks.episodes import episode
from benchmarks.libraries import photos_of, vocabulary_of
from benchmarks.monotone_network import trained

# Each table, whether its labels are complete, how many of its photos are used, and in how many libraries.
TABLES = {
    "corel5k/train.csv": (True, 4500, 500),
    "mirflickr/train-concepts.csv": (True, 3000, 250),
    "mirflickr/train.csv": (False, 3000, 250),
}
# Words in the names of the signals that may only raise a tag, and of those that may only lower it.
FOR = {
    "linear",
    "likeness",
    "local",
    "agreement",
    "share",
    "closeness",
    "together",
    "lift",
    "excess",
    "text",
    "match",
}
AGAINST = {"crowding", "refusals"}

Examples = tuple[dict[str, int], np.ndarray, np.ndarray, np.ndarray]


def direction(name: str) -> int:
    words = set(name.replace(",", "").split())
    return bool(words & FOR) - bool(words & AGAINST)


def examples(
    source: Photos, vocabulary: Vocabulary, is_complete: bool, count: int, seed: int = 0
) -> Examples:
    """The inputs' directions, the inputs, the answers and the weights, from `count` libraries."""
    random = np.random.default_rng(seed)
    parts = []
    for _ in trange(count, disable=None):
        case = episode(source, vocabulary, is_complete, random)
        tags = Shortlist(case.asked, case.library, case.vocabulary)
        tallies = Tallies(tags)
        signals = signals_of(tags, tallies, case.ridge)
        truth, weights = sampled(tags, case.truth, random)
        kept = (weights > 0) & (tallies.experience > 0.05)
        parts.append((stacked(signals)[kept], truth[kept], weights[kept]))
    return {name: direction(name) for name in signals}, *map(np.concatenate, zip(*parts, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description="Trains the learned method's network.")
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--only", default="", help="one data set, to see how the network carries to the other"
    )
    parser.add_argument("--output", type=Path, default=NETWORK_FILE)
    arguments = parser.parse_args()
    parts = []
    for table, (is_complete, photos, count) in TABLES.items():
        if table.startswith(arguments.only):
            data_set = load(arguments.data, table, photos)
            vocabulary = vocabulary_of(
                sorted({name for tags in data_set.tags for name in tags}), with_starter=False
            )
            directions, *part = examples(photos_of(data_set, vocabulary), vocabulary, is_complete, count)
            parts.append(part)
    network = trained(directions, *map(np.concatenate, zip(*parts, strict=True)))
    np.savez(arguments.output, **vars(network))


if __name__ == "__main__":
    main()
