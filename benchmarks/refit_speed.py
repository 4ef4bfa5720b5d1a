"""The speed of `learned`: a refit beside scikit-learn on Corel5k, then a large made-up library.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python -m benchmarks.refit_speed DATA_FOLDER
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

from annotation.engine.corpus import Photos, Vocabulary, tag_matrix
from annotation.engine.scorers.base import State
from annotation.engine.scorers.learned import Learned
from benchmarks.libraries import complete, split


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median CPU time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def beside_scikit_learn(library: Photos, vocabulary: Vocabulary) -> None:
    labels = library.tags[:, np.unique(library.tags.indices)].toarray()
    ours = seconds(lambda: Learned().fit(library, vocabulary), 3)
    print(f"learned: {ours:.2f} s")
    # C = 1 is scikit-learn's default, but far too strong a penalty for unit vectors.
    for cost in (1, 100):
        model = OneVsRestClassifier(LogisticRegression(C=cost, max_iter=1000))
        theirs = seconds(lambda model=model: model.fit(library.embeddings, labels))
        print(f"one-vs-rest logistic regression, C = {cost}: {theirs:.2f} s, {theirs / ours:.1f}× as long")


def large(
    seed: Photos, words: Vocabulary, count: int = 100_000, width: int = 20_000
) -> tuple[Photos, Vocabulary]:
    """Blends of real vectors in shoots of 20, with up to 8 tags each: a few common ones, and many rare."""
    random = np.random.default_rng(0)

    def blends(vectors: np.ndarray, size: int) -> np.ndarray:
        mixed = random.choice(vectors, size)
        mixed += 0.7 * random.choice(vectors, size)
        return mixed / np.linalg.norm(mixed, axis=1, keepdims=True)

    rows = np.arange(count)
    library = Photos.of(
        blends(seed.embeddings, count),
        tag_matrix((width ** random.random((count, 8))).astype(int).tolist(), width),
        cedd=random.choice(seed.cedd, count),
        taken_at=rows * 60.0 + rows // 20 * 86_400,
        folders=rows // 200,
        taggers=rows // 20 % 3,
    )
    return library, Vocabulary.of([f"tag {n}" for n in range(width)], blends(words.text_vectors, width))


def at_scale(library: Photos, vocabulary: Vocabulary) -> None:
    scorer, state = Learned(), State()
    photo = replace(library.take([7]), ids=np.array([-1]))
    jobs = {
        "fit": (lambda: state.update(scorer.fit(library, vocabulary)), 1),
        "score one photo": (lambda: scorer.score(photo, library, vocabulary, state), 15),
        "score 200 photos": (lambda: scorer.score(library.take(slice(200)), library, vocabulary, state), 1),
    }
    print(f"\n{len(library):,} photos, {len(vocabulary):,} tags, {library.tags.nnz:,} taggings")
    for name, (job, repeats) in jobs.items():
        duration = seconds(job, repeats)
        tracemalloc.start()
        job()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(f"{name}: {duration:.3f} s, {peak / 1e6:.0f} MB beyond the library", flush=True)
    print(f"state: {sum(array.nbytes for array in state.values()) / 1e6:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the learned method.")
    parser.add_argument("data", type=Path)
    train, _, vocabulary = split(parser.parse_args().data, "corel5k/train.csv", "corel5k/test.csv")
    beside_scikit_learn(complete(train), vocabulary)
    at_scale(*large(train, vocabulary))


if __name__ == "__main__":
    main()
