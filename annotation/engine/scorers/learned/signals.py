"""The combiner's input features for each shortlisted tag on each photo, each of shape (B, C).

The shipped weights record the signals' names. After any change here, run `python -m training`.
"""

from collections.abc import Iterator
from math import exp

import numpy as np

from annotation.engine.network import Sign, Signal
from annotation.engine.scorers.learned.neighbours import SHARPNESS, totals
from annotation.engine.scorers.learned.ridge import Ridge, RidgeScores
from annotation.engine.scorers.learned.shortlist import Shortlist, Votes
from annotation.engine.scorers.learned.spaces import Space, Sums
from annotation.engine.scorers.learned.tag_sums import EXEMPLARS
from annotation.engine.vector_table import Vectors

FOR, AGAINST, EITHER = Sign.FOR, Sign.AGAINST, Sign.EITHER
_TINY = 1e-30


def signals_of(shortlist: Shortlist, ridge: Ridge, spaces: dict[str, Space]) -> dict[str, Signal]:
    votes = Votes(shortlist)
    linear = RidgeScores(shortlist, votes, ridge)
    texts = _Texts(shortlist, linear)
    signals = [
        *_label_counts(shortlist, votes, linear),
        *_models(shortlist, linear, texts),
        *_similar_photos(votes),
        *_cooccurrence(shortlist, votes),
        *_context(votes),
        *_words(shortlist, texts),
        *_exemplars(shortlist, votes, texts, spaces),
    ]
    return {signal.name: signal for signal in signals}


class _Texts:
    """The products of the shortlisted tags' text vectors, each (B, C) unless stated."""

    def __init__(self, shortlist: Shortlist, linear: RidgeScores) -> None:
        vocabulary, (count, length) = shortlist.vocabulary, shortlist.columns.shape
        self.vectors = vocabulary.text_vectors[shortlist.wanted]  # (K, D)
        starts = Vectors.of(vocabulary.text_vectors).sums(shortlist.photos.tags)
        starts /= np.linalg.norm(starts, axis=1, keepdims=True) + 1e-6
        others = [linear.directions, shortlist.neighbours.local_mean, starts, shortlist.own_vectors]
        directions = np.hstack([np.stack(others, axis=1), shortlist.views], dtype=np.float32)
        products = np.empty((count, directions.shape[1], length), np.float32)
        self.each_other = np.empty((count, length, length), np.float32)  # (B, C, C)
        for row, places in enumerate(shortlist.places):  # One photo's vectors stay in the processor's cache.
            listed = self.vectors.take(places, axis=0)
            products[row], self.each_other[row] = directions[row] @ listed.T, listed @ listed.T
        self.whitened, self.neighbours, self.start_tags, self.own = products.swapaxes(0, 1)[: len(others)]
        self.views = products[:, len(others) :]  # (B, V, C)
        self.usual = (self.vectors @ linear.mean)[shortlist.places]


def _label_counts(shortlist: Shortlist, votes: Votes, linear: RidgeScores) -> Iterator[Signal]:
    """Yield how much is known of the tag and of the library, which tells the combiner what to trust."""
    neighbours, labels, everyone = shortlist.neighbours, shortlist.labels, votes.overall
    own_rows, own_annotated = neighbours.own.rows, neighbours.is_own * neighbours.own.annotated
    annotated = labels.annotated_count - own_annotated
    own_judged = labels.are_judged(own_rows, shortlist.columns) * neighbours.is_own
    judged = labels.judged_annotated_count - (labels.judged_set_rows[own_rows] >= 0) * own_annotated
    yield Signal("examples", EITHER, np.log1p(everyone.yes))
    yield Signal("has examples", EITHER, everyone.yes > 0)
    yield Signal("examples described", EITHER, votes.annotated.yes / (everyone.yes + _TINY))
    yield Signal("examples fitted", EITHER, linear.examples / (everyone.yes + _TINY))
    yield Signal("base rate", EITHER, np.log((votes.annotated.yes + 0.5) / (annotated + 1)))
    yield Signal("rejections", EITHER, np.log1p(everyone.rejected))
    yield Signal("hints", EITHER, np.log1p(everyone.evidence))
    yield Signal(
        "judged on it", EITHER, (labels.judged[shortlist.columns] - own_judged) / (everyone.labelled + 1)
    )
    yield Signal("described", EITHER, np.log1p(annotated))
    yield Signal("fitted", EITHER, np.log1p(linear.photos))
    yield Signal("judged", EITHER, judged / (annotated + 1))


def _models(shortlist: Shortlist, linear: RidgeScores, texts: _Texts) -> Iterator[Signal]:
    """Yield the predictions of the global and the local ridge model, and what follows from them."""
    neighbours, photos = shortlist.neighbours, shortlist.photos
    theirs = shortlist.labels.given[neighbours.closest.ravel()]
    carried = shortlist.indicators(theirs)  # (B, neighbours, C)
    local = (neighbours.local[:, None] @ carried)[:, 0]
    for name, prediction in (("linear", linear.prediction), ("local", local)):
        yield Signal(name, FOR, prediction)
        yield Signal(f"{name}, low end", FOR, np.arcsinh(20 * prediction))
    yield Signal("linear in the best region", FOR, np.arcsinh(10 * linear.in_best_region))
    yield Signal("support", EITHER, neighbours.local.sum(axis=1, keepdims=True))
    yield Signal("likeness", FOR, np.arcsinh(10 * linear.similarity))

    # Tags come in sets, so the neighbours whose whole set fits the first guess get another vote.
    guess = np.maximum((linear.prediction + local) / 2, shortlist.indicators(photos.tags)[:, 0])
    sizes = np.diff(theirs.indptr).reshape(neighbours.closest.shape) + (guess**2).sum(axis=1, keepdims=True)
    overlap = 2 * (carried @ guess[..., None])[..., 0] / (sizes + 1e-6)
    weights = np.exp(8 * overlap) * neighbours.affinity**4
    agreed = (weights[:, None] @ carried)[:, 0] / (weights.sum(axis=1, keepdims=True) + 1e-9)
    yield Signal("agreement", FOR, np.log((agreed + 0.01) / (1.01 - agreed)))

    similarity = np.exp(30 * (texts.each_other - 1)) * (1 - np.eye(guess.shape[1], dtype=np.float32))
    for_alike = (similarity @ guess[..., None])[..., 0]
    yield Signal("guess for words of like meaning", EITHER, np.log(for_alike.clip(0) + 1e-3))


def _similar_photos(votes: Votes) -> Iterator[Signal]:
    """Yield the votes of similar photos, each smoothed by an imagined photo at a fairly low cosine."""
    for name, (yes, labelled, rejected, evidence, with_evidence) in votes.alike.items():
        rate = SHARPNESS[name]
        at_cosine = {cosine: exp(rate * (cosine - 1)) for cosine in (0.4, 0.55, 0.75)}
        share = yes / (labelled + at_cosine[0.55])
        yield Signal(f"{name} share", FOR, np.log((share + 1e-3) / (1.01 - share)))
        yield Signal(f"{name} closeness", FOR, np.log(yes + at_cosine[0.4]) / rate)
        yield Signal(f"{name} crowding", AGAINST, np.log(labelled + at_cosine[0.4]) / rate)
        yield Signal(f"{name} refusals", AGAINST, np.sqrt(rejected / (labelled + at_cosine[0.55])))
        yield Signal(
            f"{name} share of hints", FOR, np.sqrt(evidence / (with_evidence + labelled + at_cosine[0.75]))
        )


def _cooccurrence(shortlist: Shortlist, votes: Votes) -> Iterator[Signal]:
    """Yield co-occurrence with the photo's own tags, over the library and among similar photos."""
    together = shortlist.cooccurrence.votes_at(shortlist.columns)
    by_chance = votes.overall.yes / (votes.overall.labelled + 1) * shortlist.cooccurrence.total
    alike = votes.alike_with_start_tags.yes / (totals(shortlist.cooccurrence.alike) + 1e-6)
    yield Signal("start tags", EITHER, np.log1p(np.diff(shortlist.photos.tags.indptr))[:, None])
    yield Signal("together", FOR, together)
    yield Signal("together, low end", FOR, np.log1p(100 * together))
    yield Signal("together, lift", FOR, np.log((together + 0.01) / (by_chance + 0.01)))
    yield Signal("together and alike", FOR, np.log1p(100 * alike))


def _context(votes: Votes) -> Iterator[Signal]:
    for name, (yes, labelled, *_) in votes.in_time.items():
        yield Signal(f"{name} share", FOR, yes / (labelled + 0.5))
        yield Signal(f"{name} labels", EITHER, labelled / (labelled + 1))
    # Against what the whole library would give, so that having one folder or one tagger says nothing.
    for name, (yes, labelled, *_) in votes.in_group.items():
        expected = labelled * votes.overall.yes / (votes.overall.labelled + _TINY)
        yield Signal(f"{name} lift", FOR, np.log((yes + 0.5) / (expected + 0.5)))
        yield Signal(f"{name} excess", FOR, (yes - expected) / (labelled + 1))


def _words(shortlist: Shortlist, texts: _Texts) -> Iterator[Signal]:
    """Yield how the tag's text matches the photo, the library, the photo's neighbours and its own tags."""
    yield Signal("text", FOR, shortlist.text)
    yield Signal("match", FOR, texts.views[:, 0])
    yield Signal("best region's match", FOR, texts.views[:, 1:].max(axis=1))
    yield Signal("usual cosine", EITHER, texts.usual)
    yield Signal("whitened cosine", EITHER, texts.whitened)
    yield Signal("neighbours' cosine", EITHER, texts.neighbours)
    yield Signal("start tags' match", FOR, texts.start_tags)


def _exemplars(
    shortlist: Shortlist, votes: Votes, texts: _Texts, spaces: dict[str, Space]
) -> Iterator[Signal]:
    """Yield how the tag's latest photos match its text, each other, and this photo.

    All is linear in their sum, so the photo's own share is taken off the products, not off the vectors.
    """
    by_tag, sums, places = shortlist.labels.sums, shortlist.exemplar_sums, shortlist.places
    exemplars = shortlist.labels.exemplars(shortlist.wanted)[places]
    is_exemplar = votes.own.yes * (exemplars == shortlist.neighbours.own.rows[..., None]).any(axis=-1)
    whole = np.minimum(by_tag.counts[shortlist.wanted], EXEMPLARS).astype(np.float32)
    count = whole[places] - is_exemplar

    def without_own(
        products: np.ndarray, among: np.ndarray, squares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the (B, V, C) products with the views and the (B, C) squared lengths, less the own row.

        `products` are the sums' with the own row and the views, and `among` are the own row's with the same.
        """
        squares = squares[places] - is_exemplar * (2 * products[:, 0] - among[:, :1])
        with_views = products[:, 1:] - is_exemplar[:, None] * among[:, 1:, None]
        return with_views * (count > 0)[:, None], squares.clip(0) * (count > 0)

    vectors = np.hstack([shortlist.own_vectors[:, None], shortlist.views], dtype=np.float32)
    plain = shortlist.products(sums, vectors)
    to_views, square = without_own(plain, np.vecdot(vectors, vectors[:, :1]), np.vecdot(sums, sums))
    fit = np.vecdot(sums, texts.vectors)[places] - is_exemplar * texts.own
    yield Signal("examples' fit to the word", EITHER, fit / np.maximum(count, 1))
    yield Signal("examples' fit above the usual", EITHER, (fit - count * texts.usual) / (count + 0.5))
    # Mean cosines, which start from ordinary values while there are too few examples to have one.
    yield Signal("examples' cohesion", EITHER, (square - count + 0.7) / (count * (count - 1) + 1))
    yield Signal("examples' closeness", FOR, (to_views[:, 0] + 0.06) / (count + 0.1))
    for name, space in spaces.items():
        found = space.products(Sums(sums, whole, places), vectors, plain)
        to_views, square = without_own(found.between, found.with_first, found.of_sums)
        lengths = np.sqrt(square) / np.maximum(count, 1)
        to_views /= np.sqrt(found.of_vectors[:, 1:, None].clip(0)) + 1e-6
        cosines = to_views / (np.maximum(count, 1) * (lengths + 1e-6))[:, None]
        yield Signal(f"examples' distinctness in {name}", EITHER, lengths)
        yield Signal(f"examples' closeness in {name}", FOR, cosines[:, 0])
        yield Signal(f"best region's closeness in {name}", FOR, cosines[:, 1:].max(axis=1))
