"""Simulated libraries, cut from a labelled set, in the states that real ones pass through.

The combiner's network is trained on these. The photos and labels are real; who tagged what and when, the
folders, the times and the outside evidence are made up.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.learned.ridge import Moments, Ridge
from annotation.engine.scorers.learned.scorer import start_tags
from annotation.engine.scorers.learned.verdicts import described_photos
from benchmarks.libraries import complete, vocabulary_of

ASKED = 150
NAMES = "Rex,Luna,Oma,Tom,Priya,Holiday 2019,Anna and Ben,Client work,Zermatt,Album 7,Mila,Project K".split(
    ","
)


@dataclass(frozen=True)
class Episode:
    library: Photos
    vocabulary: Vocabulary
    ridge: Ridge
    asked: Photos
    truth: np.ndarray  # (asked, T) bool


def episode(
    source: Photos, vocabulary: Vocabulary, is_complete: bool, random: np.random.Generator
) -> Episode:
    def chance(probability: float) -> bool:
        return random.random() < probability

    truth = source.tags.toarray() > 0
    if chance(0.4):
        vocabulary = _with_names(vocabulary, np.flatnonzero(truth.any(axis=0)), random)
    if chance(0.25):
        source, vocabulary = _with_context(source, vocabulary, truth, random)
    if is_complete and chance(0.15):
        is_complete = False
        truth &= random.random(truth.shape, np.float32) < random.uniform(0.4, 0.9)
    is_complete = is_complete and chance(0.7)

    # Neighbours in a table are often of one series, so runs of them stand in for a shoot not seen before.
    run = 25 if chance(0.2) else 1
    order = np.argsort(random.random(len(source))[np.arange(len(source)) // run], kind="stable")
    order = order[is_complete | truth[order].any(axis=1)]
    asked, pool = order[:ASKED], random.permutation(order[ASKED:])
    size = int(np.exp(random.uniform(0, 4) if chance(0.2) else random.uniform(4, 9)))
    described, spare = pool[: size - 1], pool[size - 1 :]

    tags = np.zeros_like(truth)
    tags[described] = truth[described]
    if is_complete and chance(0.3):
        tags[:, random.random(len(vocabulary)) < random.uniform(0.2, 0.7)] = False
    keyworded = tags.any(axis=1)
    rejected = np.zeros_like(truth)
    if len(spare) > 50 and (size < 3 or chance(0.3)):
        _review_by_tag(source, truth, tags, rejected, spare, random)
    hints = _hints(truth, spare, random) if chance(0.12) else sparse.csr_array(truth.shape, dtype=np.float32)

    library = replace(
        source, tags=_sparse(tags), rejected=_sparse(rejected), keyworded=keyworded, search_relevance=hints
    )
    if is_complete:
        scope = complete(library.take(described)).scopes
        library = replace(
            library, scopes=scope, judged=np.where(np.isin(np.arange(len(source)), described), 0, -1)
        )
    spoken_of = tags.any(axis=1) | rejected.any(axis=1) | (library.judged >= 0) | (np.diff(hints.indptr) > 0)
    library = library.take(np.flatnonzero(spoken_of))

    fitted = np.flatnonzero(described_photos(library))
    if chance(0.12):
        fitted = fitted[random.random(len(fitted)) < random.choice([0, 0.5, 0.9])]
    ridge = Moments.of(library, fitted).solve() if len(fitted) else Ridge.unfitted(source.embeddings.shape[1])
    questions = replace(source.take(asked), tags=start_tags(_sparse(truth[asked]), random))
    return Episode(library, vocabulary, ridge, questions, truth[asked])


def _with_names(vocabulary: Vocabulary, columns: np.ndarray, random: np.random.Generator) -> Vocabulary:
    """Some tags get a name that says nothing of their looks, as a pet's does, or no text vector yet."""
    names = vocabulary_of(NAMES, with_starter=False).text_vectors
    names[0] = 0
    renamed = columns[random.random(len(columns)) < 0.2]
    vectors = vocabulary.text_vectors.copy()
    vectors[renamed] = random.choice(names, len(renamed))
    return replace(vocabulary, text_vectors=vectors)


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
    truth[:, occasions] = (occasion_of[:, None] == np.arange(len(occasions))) & (
        random.random((count, 1)) < 0.93
    )
    truth &= (random.random((3, truth.shape[1])) < 0.8)[taggers]
    vectors = vocabulary.text_vectors.copy()
    vectors[occasions] = random.choice(vocabulary_of(NAMES, with_starter=False).text_vectors, len(occasions))

    context = {"taken_at": np.cumsum(pauses), "folders": folders, "taggers": taggers}
    known = {name: values for name, values in context.items() if random.random() < 0.8}
    return replace(source, **known), replace(vocabulary, text_vectors=vectors)


def _review_by_tag(
    source: Photos,
    truth: np.ndarray,
    tags: np.ndarray,
    rejected: np.ndarray,
    spare: np.ndarray,
    random: np.random.Generator,
) -> None:
    """Some tags are accepted on photos with no other tag, and perhaps rejected on look-alikes."""
    counts = truth[spare].sum(axis=0)
    for column in random.permutation(np.flatnonzero(counts >= 5))[: random.choice([8, 60])]:
        if random.random() < 0.6:
            tags[:, column] = False
        accepted = random.permutation(spare[truth[spare, column]])[: int(np.exp(random.uniform(0, 5)))]
        tags[accepted, column] = True
        if random.random() < 0.5:
            likeness = source.embeddings @ source.embeddings[accepted].mean(axis=0)
            shown = spare[np.argsort(-likeness[spare])[: 2 * len(accepted) + 3]]
            rejected[shown, column] = ~truth[shown, column]


def _hints(truth: np.ndarray, rows: np.ndarray, random: np.random.Generator) -> sparse.csr_array:
    """Outside evidence on `rows`: some of their true tags, and some of other photos'."""
    hints = np.zeros(truth.shape, np.float32)
    shape = (len(rows), truth.shape[1])
    right = truth[rows] & (random.random(shape, np.float32) < random.uniform(0.3, 0.9))
    wrong = truth[random.permutation(rows)] & (random.random(shape, np.float32) < random.uniform(0.1, 0.6))
    hints[rows] = (right | wrong) * (1 - random.random(shape, np.float32)) ** random.choice([0, 1, 2])
    return sparse.csr_array(hints)


def _sparse(mask: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array(mask, dtype=np.float32)
