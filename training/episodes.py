"""Simulated libraries, cut from a labelled set, in the states that real ones pass through.

The combiner's network is trained on these. The photos and labels are real; who tagged what and when, the
folders, the times and the outside evidence are made up.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos, RegionsInMemory, Vocabulary
from annotation.engine.scorers.learned.annotated import annotated_photos
from annotation.engine.scorers.learned.cross_validation import start_tags
from annotation.engine.scorers.learned.ridge import Moments, Ridge
from training.datasets import embed_words
from training.libraries import untagged

QUERIES = 100
# Names that say nothing of a photo's looks.
NAMES = ["Rex", "Luna", "Oma", "Tom", "Priya", "Mila", "Anna and Ben"]
NAMES += ["Holiday 2019", "Client work", "Zermatt", "Blorvik", "zq-17", "favourites"]
NO_NAME = ""  # of a tag with no text vector


@dataclass(frozen=True)
class Episode:
    library: Photos
    vocabulary: Vocabulary
    ridge: Ridge
    queries: Photos
    source_keys: np.ndarray  # of the asked photos
    truth: np.ndarray  # (asked, T) bool


def episode(
    source: Photos, vocabulary: Vocabulary, is_complete: bool, random: np.random.Generator
) -> Episode:
    def chance(probability: float) -> bool:
        return random.random() < probability

    # How many photos are annotated: none, a first few, or a keyworded archive.
    size = int(np.exp(random.uniform(*random.choice([(-1, 0), (0, 4), (4, 9)], p=[0.15, 0.22, 0.63]))))
    is_reviewed = size == 0 or chance(0.5 if size < 50 else 0.25)
    if 5 < size < 500 and chance(0.2):
        source = _one_subject(source, random)
    sharp = source
    if size > 20 and chance(0.2):
        source = _blurred(source, random)
    if chance(0.1):
        source = replace(source, cedd=np.zeros_like(source.cedd))
    truth = source.tags.toarray() > 0
    if chance(0.8 if is_reviewed else 0.3):
        vocabulary = _renamed(vocabulary, _nameable(source, random), random)
    if chance(0.25):
        source, vocabulary = _with_context(source, vocabulary, truth, random)
    if is_complete and not is_reviewed and chance(0.15):
        is_complete = False
        truth &= random.random(truth.shape, np.float32) < random.uniform(0.4, 0.9)
    is_complete = is_complete and chance(0.7)

    # Neighbours in a table are often of one series, so runs of them stand in for a shoot not seen before.
    run = 25 if chance(0.2) else 1
    order = np.argsort(random.random(len(source))[np.arange(len(source)) // run], kind="stable")
    order = order[is_complete | truth[order].any(axis=1)]
    queries, pool = order[:QUERIES], random.permutation(order[QUERIES:])
    annotated, spare = pool[:size], pool[size:]

    tags, rejected = np.zeros_like(truth), np.zeros_like(truth)
    tags[annotated] = truth[annotated]
    # Words that came into the vocabulary after the photos were annotated.
    late_share = random.uniform(0.2, 0.7) if is_complete and chance(0.35) else 0.05 * (size > 300)
    late = random.random(len(vocabulary)) < late_share
    tags[:, late] = False
    judged_set = ~late if chance(0.3) else tags.any(axis=0)
    keyworded = tags.any(axis=1)
    if is_reviewed:
        _review_by_tag(source, vocabulary, truth, tags, rejected, spare, random)
    library = replace(source, tags=_sparse(tags), rejected=_sparse(rejected), keyworded=keyworded)
    if chance(0.15):
        searched = spare[: random.choice([200, 3000])]
        library = replace(library, search_relevance=_evidence(truth, searched, random))
    if is_complete:
        judged = np.where(np.isin(np.arange(len(source)), annotated), 0, -1)
        library = replace(library, judged_sets=_sparse(judged_set[None]), judged=judged)
    mentions = (library.tags + library.rejected + library.search_relevance).sum(axis=1)
    kept = (mentions > 0) | (library.judged >= 0) | (library.ids == library.ids[pool[0]])
    library = library.take(np.flatnonzero(kept))

    fitted = np.flatnonzero(annotated_photos(library))
    if chance(0.12):
        fitted = fitted[random.random(len(fitted)) < random.choice([0, 0.5, 0.9])]
    query_photos = replace(source.take(queries), tags=start_tags(_sparse(truth[queries]), random))
    # Regions move as their photos did. Some photos have none yet.
    shifts = query_photos.embeddings - sharp.embeddings[queries]
    regions = sharp.take(queries).views()[:, 1:] + shifts[:, None]
    regions *= chance(0.9) / np.linalg.norm(regions, axis=-1, keepdims=True)
    query_photos = replace(query_photos, keys=np.arange(len(queries)), store=RegionsInMemory(regions))
    ridge = Moments.of(library, fitted).solve()
    return Episode(library, vocabulary, ridge, query_photos, source.keys[queries], truth[queries])


def few_shot_episode(source: Photos, vocabulary: Vocabulary, random: np.random.Generator) -> Episode:
    """Simulate a library with a few examples of some tags, most of which have a name of their own."""
    truth, order = source.tags.toarray() > 0, random.permutation(len(source))
    queries, spare = order[: 2 * QUERIES], order[2 * QUERIES :]
    counts = truth[spare].sum(axis=0)
    # People teach what they have many photos of, and not what is on all of them.
    appeal = counts * (counts >= 10) * (counts < len(spare) / 3)
    taught = random.choice(len(counts), min(24, np.count_nonzero(appeal)), False, appeal / appeal.sum())
    tags = np.zeros_like(truth)
    for column in taught:
        tags[random.permutation(spare[truth[spare, column]])[: random.integers(1, 11)], column] = True
    library = replace(source, tags=_sparse(tags), keyworded=np.zeros(len(source), bool))
    library = library.take(np.flatnonzero(tags.any(axis=1)))
    vocabulary = _renamed(vocabulary, taught[random.random(len(taught)) < 0.75], random)
    ridge = Ridge.unfitted(source.embeddings.shape[1])
    return Episode(
        library, vocabulary, ridge, untagged(source.take(queries)), source.keys[queries], truth[queries]
    )


def _one_subject(source: Photos, random: np.random.Generator) -> Photos:
    """Keep photos that all look rather alike, as a specialist's do."""
    similarity = source.embeddings @ random.choice(source.embeddings)
    return source.take(np.sort(np.argsort(-similarity)[: max(len(source) // 5, 3 * QUERIES)]))


def _blurred(source: Photos, random: np.random.Generator) -> Photos:
    """Draw all photos together or apart, as a set from another camera, size or age would be."""
    vectors = source.embeddings + float(random.uniform(-0.2, 0.3)) * source.embeddings.mean(axis=0)
    return replace(source, embeddings=vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _nameable(source: Photos, random: np.random.Generator) -> np.ndarray:
    """Pick random tags, mostly those whose photos look alike, as one pet's or one place's do."""
    sums = source.tags.T @ source.embeddings
    counts = source.tags.sum(axis=0)
    cohesion = ((sums**2).sum(axis=1) - counts) / (counts * (counts - 1) + 1)
    chances = np.where(cohesion > np.quantile(cohesion, 0.6), 0.6, 0.3)
    return np.flatnonzero(random.random(len(counts)) < chances)


def _renamed(vocabulary: Vocabulary, columns: np.ndarray, random: np.random.Generator) -> Vocabulary:
    """Gives tags a pet's or an occasion's name, or no text vector at all."""
    choices = random.integers(len(NAMES) + 1, size=len(columns))
    vectors, names = vocabulary.text_vectors.copy(), np.array(vocabulary.names, object)
    vectors[columns] = np.pad(embed_words(NAMES), [(0, 1), (0, 0)])[choices]
    names[columns] = np.array([*NAMES, NO_NAME], object)[choices]
    return replace(vocabulary, names=names.tolist(), text_vectors=vectors)


def _with_context(
    source: Photos, vocabulary: Vocabulary, truth: np.ndarray, random: np.random.Generator
) -> tuple[Photos, Vocabulary]:
    """Adds times, folders and taggers, and rewrites `truth` with tags of occasions and taggers' habits."""
    count = len(source)
    shoots = np.cumsum(random.random(count) < 1 / random.choice([5, 20, 60]))
    folders = shoots // random.choice([1, 3, 20])
    pauses = random.exponential(random.choice([20, 120, 600]), count)
    pauses += np.diff(shoots, prepend=0) * np.exp(random.uniform(8, 14, count))
    taggers = random.integers(3, size=count)[shoots] * random.integers(2)

    in_use = np.flatnonzero(truth.any(axis=0))
    occasions = random.choice(in_use, min(60, len(in_use) // 4), replace=False)
    groups = shoots if random.random() < 0.5 else folders
    occasion_of = random.integers(max(len(occasions), groups[-1] // 2), size=count)[groups]
    occasion_of_tag = np.arange(len(occasions)) // random.integers(1, 4)
    truth[:, occasions] = (occasion_of[:, None] == occasion_of_tag) & (random.random((count, 1)) < 0.93)
    truth &= (random.random((3, truth.shape[1])) < random.uniform(0.5, 0.9))[taggers]

    context = {"taken_at": np.cumsum(pauses), "folders": folders, "taggers": taggers}
    known = {name: values for name, values in context.items() if random.random() < 0.65}
    return replace(source, **known), _renamed(vocabulary, occasions, random)


def _review_by_tag(
    source: Photos,
    vocabulary: Vocabulary,
    truth: np.ndarray,
    tags: np.ndarray,
    rejected: np.ndarray,
    spare: np.ndarray,
    random: np.random.Generator,
) -> None:
    """Writes into `tags` and `rejected` what people leave who look for one tag at a time among `spare`."""
    vectors = source.embeddings[spare]
    common = random.permutation(np.flatnonzero(truth[spare].sum(axis=0) >= 3))
    for column in common[: random.choice([8, 60, 150])]:
        if random.random() < 0.6:
            tags[:, column] = False
        positives = random.permutation(np.flatnonzero(truth[spare, column]))
        count = int(np.exp(random.uniform(0, 5.5) * random.random()))
        # They pick examples by hand, or go down a list of look-alikes or of text matches.
        way = random.choice(3, p=[0.6, 0.25, 0.15])
        lead = vocabulary.text_vectors[column] if way == 2 else vectors[positives[:count]].mean(axis=0)
        shown = spare[np.argsort(vectors @ -lead)[: 2 * count + 2]]
        accepted = shown[truth[shown, column]] if way else spare[positives[:count]]
        tags[accepted, column] = True
        if way or random.random() < 0.2:
            rejected[shown, column] = ~truth[shown, column]


def _evidence(truth: np.ndarray, rows: np.ndarray, random: np.random.Generator) -> sparse.csr_array:
    """Simulate outside evidence on `rows`: some of their true tags, and some of other photos'."""
    evidence = np.zeros(truth.shape, np.float32)
    shape = (len(rows), truth.shape[1])
    right = truth[rows] & (random.random(shape, np.float32) < random.uniform(0.3, 0.9))
    wrong = truth[random.permutation(rows)] & (random.random(shape, np.float32) < random.uniform(0.1, 0.6))
    searched = random.random(truth.shape[1]) < random.choice([0.2, 1])
    strengths = (1 - random.random(shape, np.float32)) ** random.choice([0, 1, 2])
    evidence[rows] = (right | wrong) * searched * strengths
    return sparse.csr_array(evidence)


def _sparse(mask: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array(mask, dtype=np.float32)
