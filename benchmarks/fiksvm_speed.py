"""`fiksvm` on Corel5k: compressed tables against the ensembles that they replace.

python -m benchmarks.fiksvm_speed DATA_FOLDER [--every N]
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

from annotation.engine import metrics
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.holdout import REPORTING_PART
from annotation.papers.engine.fiksvm import bootstrap, examples, platt, svm, tables
from annotation.papers.engine.fiksvm.scorer import FikSvm
from benchmarks import visual_words

ROUNDS = (1, 5, 10)


def timed(work: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    """The result, and the CPU time that it takes; quick work is repeated for half a second."""
    start, runs = time.process_time(), 0
    while not runs or time.process_time() - start < 0.5:
        result, runs = work(), runs + 1
    return result, (time.process_time() - start) / runs


def compare(train: Photos, test: Photos, vocabulary: Vocabulary, every: int) -> None:
    plan = FikSvm().plan(train, vocabulary)
    held = train.take(plan["held_out"][plan["held_out_parts"] != REPORTING_PART])
    chosen = np.argsort(-plan["shares"], kind="stable")[every // 2 :: every]
    tags, shares = plan["tags"][chosen], plan["shares"][chosen]
    features, asked = (
        train.extra_features,
        sparse.vstack([test.extra_features, held.extra_features], format="csr"),
    )
    truth, held_truth = (photos.tags[:, tags].toarray() for photos in (test, held))
    exact, seconds = np.zeros((max(ROUNDS), asked.shape[0], len(tags))), np.zeros(max(ROUNDS))
    compressed: dict[int, list] = {count: [] for count in ROUNDS}
    for column, tag in enumerate(tags):
        positives, pool = features[examples.positives(plan, tag)[-1]], examples.negatives(plan, tag)
        random = np.random.default_rng(tag)
        rounds = bootstrap.negative_bootstrap(positives, features, pool, random, max(ROUNDS), FikSvm.cost)
        for index, (member, table) in enumerate(rounds):
            start = time.process_time()
            exact[index, :, column] = member.decision_function(asked)
            seconds[index] += time.process_time() - start
            if index + 1 in ROUNDS:
                compressed[index + 1].append((*table.pack(), table.bias))

    print(f"{len(tags)} tags, {len(test)} photos; exact, then compressed")
    for count in ROUNDS:
        packed, steps, biases = (np.stack(part, axis=-1) for part in zip(*compressed[count], strict=True))
        quick, quick_seconds = timed(partial(tables.packed_decisions, asked, packed, steps))
        slow, fast = (1e3 * total / asked.shape[0] for total in (seconds[:count].sum(), quick_seconds))
        print(f"  {count} rounds: {slow:.1f} and {fast:.3f} ms a photo, {slow / fast:.0f} times faster")
        for decisions in (exact[:count].mean(axis=0), quick + biases):
            raw = decisions[: len(test)]
            slopes, offsets = platt.calibrate(decisions[len(test) :].T, held_truth.T, shares)
            print(
                f"    mAP by photo {metrics.mean_average_precision(truth, raw * slopes + offsets):.4f}",
                f"(uncalibrated {metrics.mean_average_precision(truth, raw):.4f}),",
                f"by tag {metrics.mean_average_precision(truth.T, raw.T):.4f}",
            )
    shared = 1e3 * timed(partial(svm.kernel, asked[:200], features))[1] / 200
    print(f"  exact, with one kernel row shared by all SVMs: at least {shared:.2f} ms a photo")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=26, help="compare on every Nth tag, by frequency")
    arguments = parser.parse_args()
    compare(*visual_words.split(arguments.data, "corel5k"), arguments.every)


if __name__ == "__main__":
    main()
