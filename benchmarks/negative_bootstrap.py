"""What each part of `fiksvm` adds, on MIRFLICKR: learned from users' tags, judged on the annotated concepts.

python -m benchmarks.negative_bootstrap DATA_FOLDER [--methods fiksvm fiksvm-embedding] [--seeds N]

No public set here has search ranks or clicks, so the fusion rows use logs simulated from the concepts.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from annotation.engine import metrics
from annotation.engine.corpus import Photos, Vocabulary, tag_matrix
from annotation.papers.engine.fiksvm import bootstrap, examples, relevance
from annotation.papers.engine.fiksvm.scorer import FikSvm, FikSvmEmbedding
from benchmarks import visual_words
from training import datasets, libraries

SCORERS = {"fiksvm": FikSvm(), "fiksvm-embedding": FikSvmEmbedding()}
# The share of a simulated log's photos that really show the query, and the photos it has for a query.
SEARCH_PRECISION, CLICK_PRECISION, LOG_LENGTH = 0.5, 0.8, 60
JUDGED_PHOTOS = 1000


def concepts_of(data: Path, part: str, names: list[str]) -> np.ndarray:
    _, tag_sets = datasets.read_table(data / "mirflickr" / f"{part}-concepts.csv")
    return np.array([[name in tags for name in names] for tags in tag_sets])


def compare_examples(
    scorer: FikSvm, train: Photos, test: Photos, vocabulary: Vocabulary, truth: np.ndarray, seeds: int
) -> None:
    """No tag here has 1,000 photos, so the choice of positives is tried on half of each tag's."""
    plan = examples.choose(train, vocabulary)
    features, asked = scorer.features(train), scorer.features(test)
    precisions = defaultdict(list)
    for tag, relevant in zip(plan["tags"], truth.T, strict=True):
        ranked, pool = examples.positives(plan, tag)[-1], examples.negatives(plan, tag)
        half = len(ranked) // 2
        for seed in range(seeds):
            random = np.random.default_rng([tag, seed])
            variants = {
                "all positives, Negative Bootstrap": (ranked, bootstrap.CANDIDATES_PER_NEGATIVE),
                "all positives, random negatives": (ranked, 1),
                "half by semantic field": (ranked[:half], bootstrap.CANDIDATES_PER_NEGATIVE),
                "half at random": (random.permutation(ranked)[:half], bootstrap.CANDIDATES_PER_NEGATIVE),
            }
            for label, (rows, candidates) in variants.items():
                *_, (_, table) = bootstrap.negative_bootstrap(
                    features[rows], features, pool, random, scorer.rounds, scorer.cost, candidates
                )
                precisions[label].append(
                    metrics.average_precisions(relevant[None], table.decision_function(asked)[None])[0]
                )

    by_tag = {label: np.reshape(values, (-1, seeds)).mean(axis=1) for label, values in precisions.items()}
    labels = list(by_tag)
    for ours, theirs in zip(labels[::2], labels[1::2], strict=True):
        gains = by_tag[ours] - by_tag[theirs]
        print(f"  {ours}: mAP {by_tag[ours].mean():.3f}; {theirs}: {by_tag[theirs].mean():.3f}", end="; ")
        error = gains.std(ddof=1) / np.sqrt(len(gains))
        print(
            f"gain {gains.mean():+.3f} ± {error:.3f}, ahead on {(gains > 0).sum()} of {len(gains)}",
            flush=True,
        )


def simulated_logs(truth: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> list[sparse.csr_array]:
    """Search and click relevance, through the product's own formulas."""
    random = np.random.default_rng(0)

    def log(precision: float) -> list[tuple[int, str, int]]:
        entries = []
        for column, shown in zip(columns, truth.T, strict=True):
            chances = np.where(shown, precision / shown.sum(), (1 - precision) / (~shown).sum())
            photos = random.choice(len(shown), LOG_LENGTH, replace=False, p=chances)
            entries += [(photo, str(column), number) for number, photo in enumerate(photos, 1)]
        return entries

    searches = relevance.from_ranks((*entry, "google") for entry in log(SEARCH_PRECISION))
    return [
        sparse.csr_array((list(values.values()), np.array(list(values), int).T), shape, dtype=np.float32)
        for values in (searches, relevance.from_clicks(log(CLICK_PRECISION)))
    ]


def compare_fusion(
    scorer: FikSvm, train: Photos, test: Photos, vocabulary: Vocabulary, truths: list[np.ndarray]
) -> None:
    columns = np.flatnonzero(vocabulary.suggestible)
    judged = np.random.default_rng(0).permutation(len(train)) < JUDGED_PHOTOS
    tags = train.tags.toarray()
    tags[np.ix_(judged, columns)] = truths[0][judged]
    search, clicks = simulated_logs(truths[0], columns, tags.shape)
    library = replace(
        train,
        tags=sparse.csr_array(tags),
        judged=np.where(judged, 0, -1),
        judged_sets=tag_matrix([columns], len(vocabulary)),
        search_relevance=search,
        click_relevance=clicks,
    )
    plan = scorer.plan(library, vocabulary)
    trained = {tag: scorer.train_tag(plan, tag, library) for tag in plan["tags"]}

    def measure(label: str, source: str = "", plan: dict = plan) -> np.ndarray:
        kept = {
            tag: {k: v for k, v in arrays.items() if k.startswith(source)} for tag, arrays in trained.items()
        }
        state = scorer.finish(plan, kept.__getitem__, library, vocabulary)
        scores = scorer.score(libraries.untagged(test), library, vocabulary, state)[:, columns]
        print(f"  {label}: mAP {metrics.mean_average_precision(truths[1].T, scores.T):.3f}", flush=True)
        return state["fusion_weights"]

    for source in examples.SOURCES:
        measure(f"{source} alone{'' if source == 'tags' else ' (simulated)'}", source)
    measure("equal weights (simulated)", plan=plan | {"held_out": plan["held_out"][:0]})
    print(f"  with weights {measure('coordinate ascent (simulated)').round(2)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--methods", nargs="+", choices=list(SCORERS), default=list(SCORERS))
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()

    train, test, vocabulary = visual_words.split(arguments.data, "mirflickr")
    _, concept_sets = datasets.read_table(arguments.data / "mirflickr" / "train-concepts.csv")
    names = sorted(set(vocabulary.names) & set().union(*concept_sets))
    vocabulary = replace(vocabulary, suggestible=np.isin(vocabulary.names, names))
    truths = [concepts_of(arguments.data, part, names) for part in visual_words.SPLITS]
    counts = train.tags.sum(axis=0)[vocabulary.suggestible]
    print(f"{len(names)} concepts are tags, on {counts.min():.0f} to {counts.max():.0f} training photos each")
    print(f"chance: mAP {truths[1].mean():.3f}")
    for method in arguments.methods:
        print(method, flush=True)
        if method == "fiksvm-embedding":
            train = replace(train, embeddings=datasets.load(arguments.data, "mirflickr/train.csv").embeddings)
            test = replace(test, embeddings=datasets.load(arguments.data, "mirflickr/test.csv").embeddings)
        compare_examples(SCORERS[method], train, test, vocabulary, truths[1], arguments.seeds)
        compare_fusion(SCORERS[method], train, test, vocabulary, truths)


if __name__ == "__main__":
    main()
