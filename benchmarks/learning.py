"""How well `learned` tags the test splits, from libraries of several sizes and states of care.

python -m benchmarks.learning DATA_FOLDER

The vocabulary is the set's words beside the starter words, and tags are selected by `expected-f`.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from annotation.engine import metrics
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.learned import Learned, combiner
from annotation.engine.selection import expected_f
from benchmarks.libraries import complete, keeping, keyworded, scored, split, untagged, vocabulary_of

SEEDS = 3
ANIMALS = ("tiger", "horses", "polar", "fox", "zebra")
Cut = Callable[[Photos, np.random.Generator], Photos]


def sample(size: int) -> Cut:
    return lambda train, random: complete(train.take(np.sort(random.permutation(len(train))[:size])))


def half_hidden(train: Photos, random: np.random.Generator) -> Photos:
    return keyworded(train, keeping(train.tags, random.random(train.tags.nnz) < 0.5))


def partly_novel(train: Photos, random: np.random.Generator) -> Photos:
    """Paper A's setting: 1,000 photos judged on 134 of the words."""
    seen = random.permutation(np.unique(train.tags.indices))[:134]
    library = sample(1000)(train, random)
    tags = keeping(library.tags, np.isin(library.tags.indices, seen))
    return complete(replace(library, tags=tags, keyworded=np.diff(tags.indptr) > 0))


# Each library's name, how it is cut from the training split, and how many random cuts are averaged.
WHOLE: dict[str, tuple[Cut, int]] = {
    "all, judged completely": (lambda train, _: complete(train), 1),
    "all, only keyworded": (lambda train, _: keyworded(train, train.tags), 1),
    "half of the taggings hidden": (half_hidden, SEEDS),
    "1,000 photos": (sample(1000), SEEDS),
    "100 photos": (sample(100), SEEDS),
    "10 photos": (sample(10), SEEDS),
    "no photos": (sample(0), 1),
}
SETS = {
    ("corel5k/train.csv", "corel5k/test.csv"): WHOLE
    | {"1,000 photos, 134 of the words": (partly_novel, SEEDS)},
    ("mirflickr/train-concepts.csv", "mirflickr/test-concepts.csv"): WHOLE,
}


def measure(library: Photos, test: Photos, vocabulary: Vocabulary) -> tuple[list[float], list[metrics.Band]]:
    """mF, per-label F1 at 5 tags, mAP, the number of noise tags and the worst band's gap; and the bands."""
    scorer = Learned()
    state = scorer.fit(library, vocabulary)
    scores = scored(scorer, untagged(test), library, vocabulary, state)
    truth, own = test.tags.toarray() > 0, ~vocabulary.starter
    noise = np.isin(vocabulary.ids, scorer.noise_tags(state))
    selected = metrics.as_mask((expected_f.select(row) for row in scores * ~noise), len(vocabulary))
    best = metrics.as_mask((expected_f.best_columns(row, 5) for row in scores), len(vocabulary))
    bands = metrics.calibration_bands(truth[:, own], scores[:, own], bands=5)
    figures = [
        metrics.mean_f(truth, selected),
        metrics.label_scores(truth[:, own], best[:, own]).f1,
        metrics.mean_average_precision(truth, scores),
        noise.sum(),
        max(abs(band.confidence - band.accuracy) for band in bands),
    ]
    return figures, bands


def named_things(train: Photos, test: Photos, vocabulary: Vocabulary) -> None:
    """Each animal in turn is known only as "Rex", from a few accepts, beside photos of other things."""
    truth = test.tags.toarray() > 0
    print("\n| examples of the name | other photos | precision | recall |\n" + "|---" * 4 + "|")
    for count, others in product((1, 3, 10), (0, 300)):
        found = []
        for animal in ANIMALS:
            column, random = vocabulary.names.index(animal), np.random.default_rng(0)
            shows_it = train.tags[:, [column]].toarray().ravel() > 0
            rows = [random.permutation(np.flatnonzero(mask)) for mask in (shows_it, ~shows_it)]
            library = train.take(np.append(rows[0][:count], rows[1][:others]))
            is_other = np.repeat(np.arange(len(library)) >= count, np.diff(library.tags.indptr))
            library = replace(
                library, tags=keeping(library.tags, is_other | (library.tags.indices == column))
            )
            vectors = vocabulary.text_vectors.copy()
            vectors[column] = vocabulary_of(["Rex"], with_starter=False).text_vectors[0]
            words = replace(vocabulary, text_vectors=vectors)
            scores = scored(Learned(), untagged(test), library, words, Learned().fit(library, words))
            found.append((truth[:, column], [column in expected_f.select(row) for row in scores]))
        precision, recall, _ = metrics.precision_recall_f(*np.concatenate(found, axis=1))
        print(f"| {count} | {others} | {precision:.2f} | {recall:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the learned method on the test splits.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--network", type=Path, default=combiner.NETWORK_FILE, help="another network to try")
    arguments = parser.parse_args()
    data, combiner.NETWORK_FILE = arguments.data, arguments.network
    for tables, libraries in SETS.items():
        train, test, vocabulary = split(data, *tables)
        print(f"\n{tables[1]}\n")
        print(
            "| library | mF (by seed) | per-label F1 at 5 | mAP | noise tags | worst band |\n"
            + "|---" * 6
            + "|"
        )
        all_bands = []
        for name, (cut, seeds) in libraries.items():
            runs = [
                measure(cut(train, np.random.default_rng(seed)), test, vocabulary) for seed in range(seeds)
            ]
            mf, f1, precision, noise, gap = np.mean([figures for figures, _ in runs], axis=0)
            by_seed = f" ({', '.join(f'{figures[0]:.3f}' for figures, _ in runs)})" if seeds > 1 else ""
            print(
                f"| {name} | {mf:.3f}{by_seed} | {f1:.3f} | {precision:.3f} | {noise:.0f} | {gap:.3f} |",
                flush=True,
            )
            all_bands.append(runs[0][1])
        print("\n| band | pairs | mean confidence | right |\n" + "|---" * 4 + "|")
        for band in all_bands[0]:
            span = f"{band.low:.1f}–{band.high:.1f}"
            print(f"| {span} | {band.count} | {band.confidence:.3f} | {band.accuracy:.3f} |")
    named_things(*split(data, "corel5k/train.csv", "corel5k/test.csv"))


if __name__ == "__main__":
    main()
