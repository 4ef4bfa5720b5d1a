"""The evidence for each shortlisted tag on each photo: the combiner's inputs, each of shape (B, C).

A name also tells the network's trainer which way a signal may push. Train it again after any change here.
"""

from collections.abc import Iterator
from math import exp

import numpy as np
from scipy import sparse

from annotation.engine.scorers.learned.shortlist import Shortlist
from annotation.engine.scorers.learned.weights import SHARPNESS, totals

EXEMPLARS = 24
_TINY = 1e-30

Named = Iterator[tuple[str, np.ndarray]]


def signals_of(shortlist: Shortlist) -> dict[str, np.ndarray]:
    groups = (_amounts, _models, _votes, _company, _context, _words, _exemplars)
    return {name: values for group in groups for name, values in group(shortlist)}


def stacked(signals: dict[str, np.ndarray]) -> np.ndarray:
    """(B, C, signals)"""
    return np.stack(np.broadcast_arrays(*signals.values()), axis=-1, dtype=np.float32)


def _amounts(tags: Shortlist) -> Named:
    """How much is known, of the tag and of the library. These tell the combiner what to trust."""
    weights, library = tags.weights, tags.library
    described, in_descriptions = totals(weights.described)[:, None], tags.given(weights.described)
    yield "examples", np.log1p(tags.examples)
    yield "has examples", tags.examples > 0
    yield "examples described", in_descriptions / (tags.examples + _TINY)
    yield "examples fitted", tags.given(weights.fitted) / (tags.examples + _TINY)
    yield "base rate", np.log((in_descriptions + 0.5) / (described + 1))
    yield "rejections", np.log1p(tags.refusals)
    yield "hints", np.log1p(tags.hints)
    yield "judged on it", tags.pick(tags.verdicts.judged(weights.present)) / (tags.heard + 1)
    yield "described", np.log1p(described)
    yield "fitted", np.log1p(totals(weights.fitted))[:, None]
    yield "judged", ((library.judged >= 0) @ weights.described)[:, None] / (described + 1)
    taggings = np.diff(library.tags.indptr).astype(np.float32) @ weights.described
    yield "tags a photo", np.log((taggings[:, None] + 4) / (described + 1))


def _models(tags: Shortlist) -> Named:
    """The linear model of the whole library, the local model of the neighbours, and what follows."""
    weights, photos = tags.weights, tags.photos
    count, width = weights.neighbours.shape
    theirs = tags.library.tags[weights.neighbours.ravel()]
    carried = theirs[:, tags.wanted].toarray().reshape(count, width, -1)
    carried = np.take_along_axis(carried, tags.places[:, None], axis=2)  # (B, neighbours, C)
    linear, local = tags.given(weights.linear), (weights.local[:, None] @ carried)[:, 0]
    for name, prediction in (("linear", linear), ("local", local)):
        yield name, prediction
        yield f"{name}, low end", np.arcsinh(20 * prediction)
    yield "support", weights.local.sum(axis=1, keepdims=True)

    # Unlike the linear model itself, this also counts the examples that it was not fitted on.
    own = np.sum(weights.directions * (photos.embeddings - tags.ridge.mean), axis=1, keepdims=True)
    yield "likeness", np.arcsinh(10 * tags.given(weights.leverages) / (tags.examples + _TINY) / (own + 1e-6))

    # Tags come in sets, so the neighbours whose whole set fits the first guess get another vote.
    guess = np.maximum((linear + local) / 2, tags.listed(photos.tags.toarray()))
    sizes = np.diff(theirs.indptr).reshape(count, width) + (guess**2).sum(axis=1, keepdims=True)
    overlap = 2 * (carried @ guess[..., None])[..., 0] / (sizes + 1e-6)
    votes = np.exp(8 * overlap) * weights.affinity**4
    agreed = (votes[:, None] @ carried)[:, 0] / (votes.sum(axis=1, keepdims=True) + 1e-9)
    yield "agreement", np.log((agreed + 0.01) / (1.01 - agreed))

    # The guess for tags of like meaning, which is all that a library can say of a tag it has never used.
    texts = tags.vocabulary.text_vectors[tags.wanted]
    kinship = np.exp(30 * (texts @ texts.T - 1))
    np.fill_diagonal(kinship, 0)
    guesses = np.zeros((count, len(texts)), np.float32)
    np.put_along_axis(guesses, tags.places, guess, axis=1)
    yield "kin", np.log(tags.pick(kinship @ guesses.T) + 1e-3)


def _votes(tags: Shortlist) -> Named:
    """Votes of similar photos. Each is set against an imagined photo at a fixed, fairly low cosine."""
    has_hints = (np.diff(tags.library.evidence.indptr) > 0).astype(np.float32)
    for name, kernel in tags.weights.alike.items():
        rate = SHARPNESS[name]
        at_cosine = {cosine: exp(rate * (cosine - 1)) for cosine in (0.4, 0.55, 0.75)}
        yes, either = tags.tally(kernel)
        share = yes / (either + at_cosine[0.55])
        yield f"{name} share", np.log((share + 1e-3) / (1.01 - share))
        yield f"{name} closeness", np.log(yes + at_cosine[0.4]) / rate
        yield f"{name} crowding", np.log(either + at_cosine[0.4]) / rate
        yield (
            f"{name} refusals",
            np.sqrt(tags.pick(tags.verdicts.refused @ kernel) / (either + at_cosine[0.55])),
        )
        rivals = (has_hints @ kernel)[:, None] + either + at_cosine[0.75]
        yield f"{name} share of hints", np.sqrt(tags.pick(tags.verdicts.hinted @ kernel) / rivals)


def _company(tags: Shortlist) -> Named:
    """Co-occurrence with the photo's own tags, over the library and among photos like it."""
    company = tags.weights.company
    together, alike = tags.given(company), company * tags.weights.alike["broad"]
    by_chance = tags.examples / (tags.heard + 1) * totals(company)[:, None]
    yield "start tags", np.log1p(np.diff(tags.photos.tags.indptr))[:, None]
    yield "together", together
    yield "together, low end", np.log1p(100 * together)
    yield "together, lift", np.log((together + 0.01) / (by_chance + 0.01))
    yield "together and alike", np.log1p(100 * tags.given(alike) / (totals(alike)[:, None] + 1e-6))


def _context(tags: Shortlist) -> Named:
    for name, kernel in tags.weights.times.items():
        yes, either = tags.tally(kernel)
        yield f"{name} share", yes / (either + 0.5)
        yield f"{name} verdicts", either / (either + 1)
    # Against what the whole library would give, so that having one folder or one tagger says nothing.
    for name, kernel in tags.weights.groups.items():
        yes, either = tags.tally(kernel)
        expected = either * tags.examples / (tags.heard + _TINY)
        yield f"{name} lift", np.log((yes + 0.5) / (expected + 0.5))
        yield f"{name} excess", (yes - expected) / (either + 1)


def _words(tags: Shortlist) -> Named:
    """The tag's text against the photo, the library, the photo's neighbours and the photo's own tags."""
    photos, texts = tags.photos, tags.vocabulary.text_vectors[tags.wanted]
    yield "text", tags.listed(tags.text)
    yield "match", tags.pick(texts @ photos.embeddings.T)
    yield "usual cosine", (texts @ tags.ridge.mean)[tags.places]
    yield "whitened cosine", tags.pick(texts @ tags.weights.directions.T)
    yield "neighbours' cosine", tags.pick(texts @ tags.weights.surroundings.T)
    starts = photos.tags @ tags.vocabulary.text_vectors
    starts /= np.linalg.norm(starts, axis=1, keepdims=True) + 1e-6
    yield "start tags' match", tags.pick(texts @ starts.T)


def _exemplars(tags: Shortlist) -> Named:
    """Do the tag's latest photos match its text, and each other? A pet's name does only the second."""
    vectors, texts = tags.photos.embeddings, tags.vocabulary.text_vectors[tags.wanted]
    exemplars = _latest(tags.verdicts.given, EXEMPLARS)
    sums, count = exemplars @ tags.library.embeddings, tags.pick(exemplars @ tags.weights.present)
    own = np.diff(exemplars.indptr)[tags.places] - count  # 1 where the photo itself is in the sum
    towards = tags.pick(sums @ vectors.T)
    fit = np.sum(sums * texts, axis=1)[tags.places] - own * tags.pick(texts @ vectors.T)
    square = np.sum(sums * sums, axis=1)[tags.places] - own * (2 * towards - 1)
    yield "examples' fit to the word", fit / np.maximum(count, 1)
    yield (
        "examples' fit above the usual",
        (fit - count * (texts @ tags.ridge.mean)[tags.places]) / (count + 0.5),
    )
    # Mean cosines, which start from ordinary values while there are too few examples to have one.
    yield "examples' cohesion", (square - count + 0.7) / (count * (count - 1) + 1)
    yield "examples' closeness", (towards - own + 0.06) / (count + 0.1)


def _latest(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    """The last `count` entries of each row."""
    lengths = np.diff(matrix.indptr)
    kept = np.arange(matrix.nnz) >= np.repeat(matrix.indptr[1:] - count, lengths)
    starts = np.append(0, np.cumsum(np.minimum(lengths, count)))
    return sparse.csr_array((matrix.data[kept], matrix.indices[kept], starts), shape=matrix.shape)
