"""Table 1 of "Adaptive Tag Selection for Image Annotation" on three photo sets, with `expected-f` added.

python -m benchmarks.selection DATA_FOLDER [--runs SET:METHOD:SETTING ...] [--splits N]

1,000 random training photos are ground truth for the seen words, and the test photos are judged on all words.
The other training photos have weak tags: their users' in MIRFLICKR, and simulated noise in the other sets.

random   as large a share of the words is seen as in the paper; each split draws them anew
common   as many are seen, but they are the commonest, as the paper's seen words are the everyday ones

`fiksvm-raw` is `fiksvm` without the fitted sigmoids, of which the paper says nothing.
"""

import argparse
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy import sparse

from annotation.engine import metrics
from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos, Vocabulary, keep_taggings, tag_matrix
from annotation.engine.evaluation.tuning import tune
from annotation.engine.scorers.base import Scorer, State
from annotation.engine.scorers.learned import Learned
from annotation.engine.selection import STRATEGIES, select
from annotation.papers.engine.fiksvm import platt
from annotation.papers.engine.fiksvm import scorer as fiksvm
from benchmarks import visual_words
from benchmarks.serving import row, table
from training import datasets, labelled_sets, libraries

JUDGED_PHOTOS = 1000
SEEN_SHARE = 107 / 207
DROPPED = 0.3
ADDED_PER_PHOTO = 1.0
MAX_K = 20
# The users' tags that stand for a concept of MIRFLICKR, beside its name. They are model-chosen.
USERS_WORDS = {
    "animals": ["animal"],
    "female": ["woman", "women", "girl"],
    "indoor": ["interior"],
    "male": ["man", "men", "boy"],
    "plant life": ["plant", "plants"],
    "structures": ["structure", "architecture", "building", "buildings"],
    "transport": ["car", "train", "bus", "boat", "bike", "bicycle", "airplane"],
}
METHODS = ("fiksvm-raw", "fiksvm", "learned")
SETTINGS = ("random", "common")
RUNS = [":".join(run) for run in product(labelled_sets.COLLECTIONS, METHODS, SETTINGS)]


@dataclass(frozen=True)
class Task:
    scorer: Scorer
    train: Photos  # with their true tags
    weak: Photos  # the same photos, with their weak tags
    test: Photos
    vocabulary: Vocabulary


class SvmsTrainedOnce(fiksvm.FikSvm):
    """As in the paper, the SVMs never see a judged photo. So every split can use the same ones."""

    def __init__(self) -> None:
        super().__init__()
        self.trained: dict[int, State] = {}

    def plan(self, library: Photos, vocabulary: Vocabulary) -> State:
        with patch.object(fiksvm, "HELD_OUT_SHARE", 0.5):  # A site holds out at most a quarter.
            plan = super().plan(library, vocabulary)
        assert len(plan["held_out"]) == JUDGED_PHOTOS
        return plan

    def train_tag(self, plan: State, tag_id: int, library: Photos) -> State:
        if tag_id not in self.trained:
            self.trained[tag_id] = super().train_tag(plan, tag_id, library)
        return self.trained[tag_id]


@lru_cache(maxsize=1)
def svm_task(data: Path, name: str) -> Task:
    train, test, vocabulary = visual_words.split(data, name, concepts=name == "mirflickr")
    return Task(SvmsTrainedOnce(), train, weakly_tagged(data, name, train, vocabulary), test, vocabulary)


@lru_cache(maxsize=1)
def learned_task(data: Path, name: str) -> Task:
    train_set, test_set = (labelled_sets.load(data, name, part) for part in visual_words.SPLITS)
    vocabulary = libraries.vocabulary_of(train_set.english, with_starter=False)
    train, test = (
        libraries.with_text_matches(libraries.photos_of(photos, vocabulary, first_id), vocabulary)
        for photos, first_id in ((train_set.photos, 0), (test_set.photos, len(train_set.photos.files)))
    )
    return Task(Learned(), train, weakly_tagged(data, name, train, vocabulary), test, vocabulary)


def weakly_tagged(data: Path, name: str, train: Photos, vocabulary: Vocabulary) -> Photos:
    if name != "mirflickr":
        tags = noisy(train.tags, np.random.default_rng(1))
        return replace(train, tags=tags, keyworded=np.diff(tags.indptr) > 0)
    _, users_tags = datasets.read_table(data / "mirflickr/train.csv")
    words = [{concept, *USERS_WORDS.get(concept, ())} for concept in vocabulary.names]
    columns = ([column for column, some in enumerate(words) if some & set(tags)] for tags in users_tags)
    keyworded = np.array([bool(tags) for tags in users_tags])
    return replace(train, tags=tag_matrix(columns, len(words)), keyworded=keyworded)


def noisy(tags: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
    """Drops each tag by chance, and adds a Poisson number of tags drawn by their frequency."""
    kept = keep_taggings(tags, random.random(tags.nnz) >= DROPPED)
    added = (random.choice(tags.indices, count) for count in random.poisson(ADDED_PER_PHOTO, tags.shape[0]))
    return kept.maximum(tag_matrix(added, tags.shape[1]))


def library_for(task: Task, setting: str, seed: int) -> Photos:
    train = task.train
    judged = np.random.default_rng(0).permutation(len(train)) < JUDGED_PHOTOS
    counts = tag_counts(train.tags)
    words = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    if setting == "random":
        words = np.random.default_rng(seed).permutation(np.sort(words))
    seen = words[: round(SEEN_SHARE * len(words))]

    truth = keep_taggings(train.tags, np.isin(train.tags.indices, seen))
    is_weak = ~judged & task.weak.keyworded
    tags = sparse.csr_array(truth * judged[:, None] + task.weak.tags * is_weak[:, None], dtype=np.float32)
    tags.eliminate_zeros()
    library = replace(
        train,
        tags=tags,
        keyworded=is_weak | (np.diff(tags.indptr) > 0),
        judged=np.where(judged, 0, -1),
        # As with `add --complete`, the photos are judged on the words that their table uses.
        judged_sets=tag_matrix([truth[judged].indices], len(counts)),
    )
    return library.take(np.flatnonzero(judged | is_weak))


def best_k(scores: np.ndarray, truth: np.ndarray) -> int:
    order = np.argsort(-scores, axis=1, kind="stable")[:, :MAX_K]
    masks = (metrics.as_mask(order[:, :k], scores.shape[1]) for k in range(1, MAX_K + 1))
    return 1 + int(np.argmax([metrics.mean_f(truth, mask) for mask in masks]))


def measure(task: Task, library: Photos) -> dict[str, metrics.ConfusionCounts]:
    """Tune on the library, and count what each strategy selects for the test photos."""
    scorer, vocabulary = task.scorer, task.vocabulary
    started = time.process_time()
    state = scorer.fit(library, vocabulary)
    seconds = time.process_time() - started
    tuned = tune(scorer, library, vocabulary, state=state)
    assert tuned.cross_validation
    tuning, holdout = tuned.tuning, tuned.cross_validation.holdout
    # In this baseline's favour, k is chosen with the truth of the novel words too.
    k = best_k(holdout.scores * holdout.allowed, task.train.tags[library.ids[holdout.rows]].toarray() > 0)

    scores = scorer.assess(libraries.untagged(task.test), library, vocabulary, state).for_selection
    truth = task.test.tags.toarray() > 0
    seen_share = truth[:, tuning.seen].sum() / truth.sum()
    print(
        f"{tuning.seen.sum()} seen words with {seen_share:.0%} of the true tags;",
        f"k {k}, w {tuning.weight}, default {tuning.default};",
        f"mAP {metrics.mean_average_precision(truth, scores):.3f}; the fit took {seconds:.0f} s",
    )
    variants = {name: (name, tuning) for name in STRATEGIES}
    variants["top-k, tuned k"] = ("top-k", replace(tuning, k=k))
    variants["adaptive, w = 1"] = ("adaptive", replace(tuning, weight=1))
    variants["adaptive, w = 0.5"] = ("adaptive", replace(tuning, weight=0.5))
    counts = {}
    for label, (strategy, tuned_as) in variants.items():
        columns = (select(strategy, photo, tuned_as, vocabulary.suggestible) for photo in scores)
        counts[label] = metrics.ConfusionCounts.of(truth, metrics.as_mask(columns, len(vocabulary)))
    return counts


def commonest_words(task: Task) -> tuple[int, float]:
    """A control that never looks at the picture: how many of the commonest words to give, and their mF."""
    counts, truth = tag_counts(task.train.tags), task.test.tags.toarray() > 0
    k = best_k(np.broadcast_to(counts, task.train.tags.shape), task.train.tags.toarray() > 0)
    words = np.argsort(-counts, kind="stable")[:k]
    return k, metrics.mean_f(truth, metrics.as_mask([words] * len(truth), len(counts)))


def with_error(values: np.ndarray, sign: str = "") -> str:
    """The mean of (splits, photos) values, with its standard error over both."""
    variance = sum(means.var(ddof=1) / len(means) for means in map(values.mean, (0, 1)) if len(means) > 1)
    return f"{values.mean():{sign}.3f} ± {np.sqrt(variance):.3f}"


def run(data: Path, name: str, method: str, setting: str, splits: int) -> None:
    task = learned_task(data, name) if method == "learned" else svm_task(data, name)
    sizes = np.diff(task.test.tags.indptr)
    print(f"\n# {name}, {method}, {setting}")
    print(f"{len(sizes)} test photos have {sizes.mean():.1f} of {len(task.vocabulary)} words,", end=" ")
    print(f"deviation {sizes.std():.1f}; photos by their number of words: {np.bincount(sizes).tolist()}")
    print("the {} commonest words give mF {:.3f}".format(*commonest_words(task)))

    def without_sigmoids(decisions: np.ndarray, *_: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.ones(len(decisions)), np.zeros(len(decisions))

    results = defaultdict(list)
    with patch.object(platt, "calibrate", without_sigmoids if method == "fiksvm-raw" else platt.calibrate):
        for seed in range(splits if setting == "random" else 1):
            for label, counts in measure(task, library_for(task, setting, seed)).items():
                results[label].append(counts)

    f_scores = {label: np.array([counts.f for counts in by_split]) for label, by_split in results.items()}
    table("strategy", "mF", "against top-5", "against the tuned k", "tags a photo")
    for label, values in f_scores.items():
        gains = (with_error(values - f_scores[other], "+") for other in ("top-k", "top-k, tuned k"))
        selected = np.mean([counts.selected for counts in results[label]])
        row(label, with_error(values), *gains, f"{selected:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--runs", nargs="+", default=RUNS, choices=RUNS, metavar="SET:METHOD:SETTING")
    parser.add_argument("--splits", type=int, default=5)
    arguments = parser.parse_args()
    for name, method, setting in (each.split(":") for each in arguments.runs):
        run(arguments.data, name, method, setting, arguments.splits)


if __name__ == "__main__":
    main()
