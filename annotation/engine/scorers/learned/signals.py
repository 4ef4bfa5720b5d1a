"""The evidence for each shortlisted tag on each photo: the combiner's inputs, each of shape (B, C).

A name also tells the network's trainer which way a signal may push. Train it again after any change here.
"""

from collections.abc import Iterator
from itertools import chain
from math import exp

import numpy as np

from annotation.engine.scorers.learned.linear import Linear
from annotation.engine.scorers.learned.ridge import Ridge
from annotation.engine.scorers.learned.shortlist import Shortlist
from annotation.engine.scorers.learned.tag_sums import EXEMPLARS
from annotation.engine.scorers.learned.tallies import Tallies
from annotation.engine.scorers.learned.weights import SHARPNESS, totals
from annotation.engine.vector_table import Vectors

_TINY = 1e-30

Named = Iterator[tuple[str, np.ndarray]]


def signals_of(tags: Shortlist, tallies: Tallies, ridge: Ridge) -> dict[str, np.ndarray]:
    linear = Linear(tags, tallies, ridge)
    return dict(
        chain(
            _amounts(tags, tallies, linear),
            _models(tags, linear),
            _votes(tallies),
            _company(tags, tallies),
            _context(tallies),
            _words(tags, linear),
            _exemplars(tags, tallies, linear),
        )
    )


def stacked(signals: dict[str, np.ndarray]) -> np.ndarray:
    """(B, C, signals)"""
    return np.stack(np.broadcast_arrays(*signals.values()), axis=-1, dtype=np.float32)


def _amounts(tags: Shortlist, tallies: Tallies, linear: Linear) -> Named:
    """How much is known, of the tag and of the library. These tell the combiner what to trust."""
    weights, verdicts, everyone = tags.weights, tags.verdicts, tallies.overall
    own_scope, own_description = tags.library.judged[weights.own.rows], weights.is_own * weights.own.described
    described = verdicts.descriptions - own_description
    own_judged = verdicts.judged_tags.pairs(weights.own.rows, tags.columns) * weights.is_own
    taggings = verdicts.in_descriptions - verdicts.taggings[weights.own.rows] * own_description
    yield "examples", np.log1p(everyone.yes)
    yield "has examples", everyone.yes > 0
    yield "examples described", tallies.described.yes / (everyone.yes + _TINY)
    yield "examples fitted", linear.examples / (everyone.yes + _TINY)
    yield "base rate", np.log((tallies.described.yes + 0.5) / (described + 1))
    yield "rejections", np.log1p(everyone.refused)
    yield "hints", np.log1p(everyone.hinted)
    yield "judged on it", (verdicts.judged[tags.columns] - own_judged) / (everyone.either + 1)
    yield "described", np.log1p(described)
    yield "fitted", np.log1p(linear.photos)
    yield "judged", (verdicts.judged_descriptions - (own_scope >= 0) * own_description) / (described + 1)
    yield "tags a photo", np.log((taggings + 4) / (described + 1))


def _models(tags: Shortlist, linear: Linear) -> Named:
    """The linear model of the whole library, the local model of the neighbours, and what follows."""
    weights, photos = tags.weights, tags.photos
    theirs = tags.library.tags[weights.neighbours.ravel()]
    carried = tags.marks(theirs)  # (B, neighbours, C)
    local = (weights.local[:, None] @ carried)[:, 0]
    for name, prediction in (("linear", linear.prediction), ("local", local)):
        yield name, prediction
        yield f"{name}, low end", np.arcsinh(20 * prediction)
    yield "support", weights.local.sum(axis=1, keepdims=True)

    yield "likeness", np.arcsinh(10 * linear.likeness)

    # Tags come in sets, so the neighbours whose whole set fits the first guess get another vote.
    guess = np.maximum((linear.prediction + local) / 2, tags.marks(photos.tags)[:, 0])
    sizes = np.diff(theirs.indptr).reshape(weights.neighbours.shape) + (guess**2).sum(axis=1, keepdims=True)
    overlap = 2 * (carried @ guess[..., None])[..., 0] / (sizes + 1e-6)
    votes = np.exp(8 * overlap) * weights.affinity**4
    agreed = (votes[:, None] @ carried)[:, 0] / (votes.sum(axis=1, keepdims=True) + 1e-9)
    yield "agreement", np.log((agreed + 0.01) / (1.01 - agreed))

    # The guess for tags of like meaning, which is all that a library can say of a tag it has never used.
    texts = tags.texts[tags.places]
    kinship = np.exp(30 * (texts @ texts.mT - 1)) * (1 - np.eye(texts.shape[1], dtype=np.float32))
    yield "kin", np.log((kinship @ guess[..., None])[..., 0] + 1e-3)


def _votes(tallies: Tallies) -> Named:
    """Votes of similar photos. Each is set against an imagined photo at a fixed, fairly low cosine."""
    for name, (yes, either, refused, hinted, with_hints) in tallies.alike.items():
        rate = SHARPNESS[name]
        at_cosine = {cosine: exp(rate * (cosine - 1)) for cosine in (0.4, 0.55, 0.75)}
        share = yes / (either + at_cosine[0.55])
        yield f"{name} share", np.log((share + 1e-3) / (1.01 - share))
        yield f"{name} closeness", np.log(yes + at_cosine[0.4]) / rate
        yield f"{name} crowding", np.log(either + at_cosine[0.4]) / rate
        yield f"{name} refusals", np.sqrt(refused / (either + at_cosine[0.55]))
        yield f"{name} share of hints", np.sqrt(hinted / (with_hints + either + at_cosine[0.75]))


def _company(tags: Shortlist, tallies: Tallies) -> Named:
    """Co-occurrence with the photo's own tags, over the library and among photos like it."""
    company, together = tags.company, tags.listed(tags.company.votes)
    by_chance = tallies.overall.yes / (tallies.overall.either + 1) * company.total
    alike = tallies.alike_in_company.yes / (totals(company.alike) + 1e-6)
    yield "start tags", np.log1p(np.diff(tags.photos.tags.indptr))[:, None]
    yield "together", together
    yield "together, low end", np.log1p(100 * together)
    yield "together, lift", np.log((together + 0.01) / (by_chance + 0.01))
    yield "together and alike", np.log1p(100 * alike)


def _context(tallies: Tallies) -> Named:
    for name, (yes, either, *_) in tallies.in_time.items():
        yield f"{name} share", yes / (either + 0.5)
        yield f"{name} verdicts", either / (either + 1)
    # Against what the whole library would give, so that having one folder or one tagger says nothing.
    for name, (yes, either, *_) in tallies.in_group.items():
        expected = either * tallies.overall.yes / (tallies.overall.either + _TINY)
        yield f"{name} lift", np.log((yes + 0.5) / (expected + 0.5))
        yield f"{name} excess", (yes - expected) / (either + 1)


def _words(tags: Shortlist, linear: Linear) -> Named:
    """The tag's text against the photo, the library, the photo's neighbours and the photo's own tags."""
    texts = tags.texts
    yield "text", tags.listed(tags.text)
    yield "match", tags.pick(texts @ tags.weights.vectors.T)
    yield "usual cosine", (texts @ linear.mean)[tags.places]
    yield "whitened cosine", tags.pick(texts @ linear.directions.T)
    yield "neighbours' cosine", tags.pick(texts @ tags.weights.surroundings.T)
    starts = Vectors.of(tags.vocabulary.text_vectors).sums(tags.photos.tags)
    starts /= np.linalg.norm(starts, axis=1, keepdims=True) + 1e-6
    yield "start tags' match", tags.pick(texts @ starts.T)


def _exemplars(tags: Shortlist, tallies: Tallies, linear: Linear) -> Named:
    """Do the tag's latest photos match its text, and each other? A pet's name does only the second."""
    vectors, texts, sums, by_tag = tags.weights.vectors, tags.texts, tags.exemplar_sums, tags.verdicts.sums
    own = tallies.own.yes * (
        tags.weights.own.rows >= by_tag.first_exemplars(tags.columns)
    )  # 1 where it is in the sum
    count = np.minimum(by_tag.counts[tags.columns], EXEMPLARS).astype(np.float32) - own
    towards = tags.pick(sums @ vectors.T)
    fit = np.sum(sums * texts, axis=1)[tags.places] - own * tags.pick(texts @ vectors.T)
    square = np.sum(sums * sums, axis=1)[tags.places] - own * (2 * towards - 1)
    yield "examples' fit to the word", fit / np.maximum(count, 1)
    yield (
        "examples' fit above the usual",
        (fit - count * (texts @ linear.mean)[tags.places]) / (count + 0.5),
    )
    # Mean cosines, which start from ordinary values while there are too few examples to have one.
    yield "examples' cohesion", (square - count + 0.7) / (count * (count - 1) + 1)
    yield "examples' closeness", (towards - own + 0.06) / (count + 0.1)
