"""How well `learned` tags the test splits, from libraries of several sizes and states of care.

python -m benchmarks.learning DATA_FOLDER

The vocabulary is the set's words beside the starter words, and tags are selected by `expected-f`.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from annotation.engine import metrics
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.learned import Learned
from annotation.engine.selection import expected_f
from benchmarks.libraries import complete, keeping, keyworded, scored, split, untagged

SEEDS = 3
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


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures the learned method on the test splits.")
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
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


if __name__ == "__main__":
    main()
