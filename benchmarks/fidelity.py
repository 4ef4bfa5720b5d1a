"""How near the converted model's photo vectors, and the tags that they give, are to the published model's.

python -m benchmarks.fidelity DATA_FOLDER --reference-python PYTHON_WITH_TRANSFORMERS
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from annotation.engine import metrics, shipped
from annotation.engine.corpus import Photos, Vocabulary, tag_matrix
from annotation.engine.scorers.learned import Learned
from annotation.engine.scorers.zero_shot import ZeroShot
from annotation.engine.selection import expected_f
from benchmarks import reference
from benchmarks.recommendation import SUGGESTIONS
from benchmarks.serving import serve
from training import datasets, libraries

# Each set's table of complete judgements, and its table of people's keywords for the same photos.
SETS = {
    "corel5k": ("test.csv", "test.csv"),
    "mirflickr": ("test-concepts.csv", "test.csv"),
    "mirflickr-500px": ("concepts.csv", "tags.csv"),
}
PHOTOS = 700  # of a set, at most: fp32 takes about half a second of CPU for each
FOLDS = 5
START_TAGS = 3  # draws for each photo

Measure = Callable[[Photos, Vocabulary], np.ndarray]  # a figure for each photo


def cold_start(photos: Photos, vocabulary: Vocabulary) -> np.ndarray:
    return _f_scores(photos.tags.toarray(), _zero_shot(photos, vocabulary))


def learned(photos: Photos, vocabulary: Vocabulary) -> np.ndarray:
    (scores,) = _held_out(photos, [libraries.untagged(photos)], vocabulary, libraries.complete)
    return _f_scores(photos.tags.toarray(), scores)


def recommendation(photos: Photos, vocabulary: Vocabulary) -> np.ndarray:
    """Given one of a photo's tags, how many suggestions are right, as a share of the most that could be."""
    truth, random = photos.tags.toarray() > 0, np.random.default_rng(0)
    draws = [[random.permutation(np.flatnonzero(row))[:1] for row in truth] for _ in range(START_TAGS)]
    questions = [replace(photos, tags=tag_matrix(starts, len(vocabulary))) for starts in draws]
    answers = _held_out(photos, questions, vocabulary, lambda some: libraries.keyworded(some, some.tags))
    right = []
    for asked, scores in zip(questions, answers, strict=True):
        best = np.argsort(asked.tags.toarray() * 2 - scores, axis=1, kind="stable")[:, :SUGGESTIONS]
        right.append(np.take_along_axis(truth, best, axis=1).sum(axis=1))
    possible = np.minimum(truth.sum(axis=1) - 1, SUGGESTIONS)
    return np.mean(right, axis=0)[possible > 0] / possible[possible > 0]


def starter_words(photos: Photos, vocabulary: Vocabulary) -> np.ndarray:
    """As a newcomer sees them. Most fitting words are in no label, so only the difference tells."""
    chosen = serve(ZeroShot(), photos, None, vocabulary).selected
    return metrics.precision_recall_f(photos.tags.toarray(), chosen)[2]


def _zero_shot(photos: Photos, vocabulary: Vocabulary) -> np.ndarray:
    return libraries.scored(ZeroShot(), photos, photos.take(slice(0)), vocabulary, {})


def _held_out(
    photos: Photos, questions: list[Photos], vocabulary: Vocabulary, as_library: Callable[[Photos], Photos]
) -> np.ndarray:
    """(questions, photos, tags) scores, each from a library of the other folds."""
    scores = np.zeros((len(questions), len(photos), len(vocabulary)), np.float32)
    for fold in range(FOLDS):
        inside = np.arange(len(photos)) % FOLDS == fold
        library = as_library(photos.take(np.flatnonzero(~inside)))
        state = Learned().fit(library, vocabulary)
        for answers, asked in zip(scores, questions, strict=True):
            fold_photos = asked.take(np.flatnonzero(inside))
            answers[inside] = libraries.scored(Learned(), fold_photos, library, vocabulary, state)
    return scores


def _f_scores(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    selected = metrics.as_mask(map(expected_f.select, scores), scores.shape[1])
    return metrics.precision_recall_f(truth, selected)[2]


def compared(
    measure: Measure, data_set: datasets.DataSet, exact: np.ndarray, vocabulary: Vocabulary | None = None
) -> str:
    """With the set's own words, unless a vocabulary is given."""
    if vocabulary is None:
        vocabulary = libraries.vocabulary_of(sorted(set().union(*data_set.tags)), with_starter=False)
    photos = replace(libraries.photos_of(data_set, vocabulary), store=None)  # The reference has no regions.
    theirs, ours = measure(replace(photos, embeddings=exact), vocabulary), measure(photos, vocabulary)
    error = np.std(ours - theirs) / np.sqrt(len(ours))
    return f"{theirs.mean():.3f}: {np.mean(ours - theirs):+.4f} ± {error:.4f}"


def main() -> None:
    arguments = reference.parse_arguments("Compares the converted model with the published one.")
    words = shipped.load().matcher.starter.new_collection()
    print("Each measure is fp32's figure, then the converted model's difference ± its standard error.\n")
    print("| set | photos | cosine | mF, cold start | mF, starter words | mF, learned | recommendation |")
    print("|---" * 7 + "|")
    for name, tables in SETS.items():
        judged, keyworded = (datasets.load(arguments.data, f"{name}/{table}", PHOTOS) for table in tables)
        assert judged.files == keyworded.files
        exact = reference.embeddings(arguments.reference_python, name, judged.files)
        labels = zip(judged.tags, keyworded.tags, strict=True)
        in_starter_words = [sorted({*some, *more}.intersection(words.names)) for some, more in labels]
        cells = [
            f"{name} | {len(exact)} | {(exact * judged.embeddings).sum(axis=1).mean():.3f}",
            compared(cold_start, judged, exact),
            compared(starter_words, replace(judged, tags=in_starter_words), exact, words),
            compared(learned, judged, exact),
            compared(recommendation, keyworded, exact),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
