"""How near the converted model's photo vectors, and the tags that they give, are to the published model's.

python -m benchmarks.fidelity DATA_FOLDER --reference-python PYTHON_WITH_TRANSFORMERS

transformers gives no regions. So the reference is Tagsite's graph in fp32 with no token merged, and its first
vectors of each set are checked against those of transformers.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image

from annotation.engine import metrics, shipped
from annotation.engine.corpus import Photos, Vocabulary, tag_matrix
from annotation.engine.scorers.learned import Learned
from annotation.engine.scorers.zero_shot import ZeroShot
from annotation.engine.selection import expected_f
from annotation.image_model import checkpoint, convert, inputs, store, towers
from annotation.image_model.encoders import Tower
from annotation.image_model.transformer import Transformer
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
CHECKED_PHOTOS = 4
MIN_AGREEMENT = 0.9999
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


@cache
def _exact_tower() -> Tower:
    weights = hf_hub_download(checkpoint.REPOSITORY, checkpoint.WEIGHTS.name, revision=checkpoint.REVISION)
    model = Transformer(convert.reader(Path(weights), "vision"))
    return Tower(convert.graph(partial(towers.image_tower, merged_to={}), model))


def exact_views(name: str, files: list[Path]) -> np.ndarray:
    """The reference's vectors and regions. They are kept under `name`, beside the converted model."""
    cached = store.cache_folder() / f"fp32-regions-{checkpoint.REVISION[:7]}-{name}-{len(files)}.npy"
    if not cached.exists():
        photos = (inputs.patches(Image.open(file).convert("RGB")) for file in files)
        with ThreadPoolExecutor(datasets.THREADS) as pool:
            np.save(cached, list(pool.map(_exact_tower().embed_all, photos)))
    return np.load(cached)


def compared(
    measure: Measure, data_set: datasets.DataSet, exact: np.ndarray, vocabulary: Vocabulary | None = None
) -> np.ndarray:
    """Each photo's figure in fp32, and converted. With the set's own words, unless a vocabulary is given."""
    if vocabulary is None:
        vocabulary = libraries.vocabulary_of(sorted(set().union(*data_set.tags)), with_starter=False)
    both = (replace(data_set, views=exact), data_set)
    return np.array([measure(libraries.photos_of(one, vocabulary), vocabulary) for one in both])


def print_row(name: str, cosines: np.ndarray, *comparisons: np.ndarray) -> None:
    cells = [name, str(len(cosines)), f"{cosines.mean():.3f}"]
    for theirs, ours in comparisons:
        error = np.std(ours - theirs) / np.sqrt(len(ours))
        cells.append(f"{theirs.mean():.3f}: {np.mean(ours - theirs):+.4f} ± {error:.4f}")
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = reference.argument_parser("Compares the converted model with the published one.", PHOTOS)
    arguments = parser.parse_args()
    words = shipped.load().matcher.starter.new_collection()
    print("Each measure is fp32's figure, then the converted model's difference ± its standard error.\n")
    print("| set | photos | cosine | mF, cold start | mF, starter words | mF, learned | recommendation |")
    print("|---" * 7 + "|")
    rows = []
    with reference.baseline(arguments.reference_python) as baseline:
        for name, tables in SETS.items():
            judged, keyworded = (
                datasets.load(arguments.data, f"{name}/{table}", arguments.photos) for table in tables
            )
            assert judged.files == keyworded.files
            exact = exact_views(name, judged.files)
            _, published = baseline.embed(judged.files[:CHECKED_PHOTOS])
            assert np.vecdot(published, exact[:CHECKED_PHOTOS, 0]).min() > MIN_AGREEMENT
            labels = zip(judged.tags, keyworded.tags, strict=True)
            in_starter_words = [sorted({*some, *more}.intersection(words.names)) for some, more in labels]
            row = [
                np.vecdot(exact[:, 0], judged.embeddings),
                compared(cold_start, judged, exact),
                compared(starter_words, replace(judged, tags=in_starter_words), exact, words),
                compared(learned, judged, exact),
                compared(recommendation, keyworded, exact),
            ]
            print_row(name, *row)
            rows.append(row)
    print_row("all", *map(np.hstack, zip(*rows, strict=True)))


if __name__ == "__main__":
    main()
