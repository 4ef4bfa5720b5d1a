"""How far each word's text match holds in a library.

A word's chance falls only on evidence about that word. A *miss* is a photo that the text clearly fits and
that lacks the word. It is evidence if the photo was judged completely, or if it came from a library that
gives such words where they fit. Tags that are typed or accepted here never make a miss count.
"""

import numpy as np

from annotation.engine.cooccurrence import tag_counts
from annotation.engine.corpus import Photos, Vocabulary, positions, raise_ancestors
from annotation.engine.scorers.base import State
from annotation.engine.scorers.learned.annotated import annotated_photos
from annotation.engine.scorers.learned.shortlist import batches
from annotation.engine.text_match.matcher import TextMatcher, to_probabilities
from annotation.engine.text_match.siblings import text_logits

SAMPLE, SAMPLE_BY_HAND = 1500, 300
CLEAR_FIT = 0.6
# Each pair is the range over which something goes from untrue to true.
# A word is given consistently: the share of the fitting photos that have it.
CONSISTENT = (0.1, 0.3)
# A library's tags name what its pictures show: the clearly fitting words that it gives a photo.
NAMES_CONTENT = (0.7, 1.2)
# It is more sparing than the text match: the share of the clear fits that it leaves out.
SPARING = (0.3, 0.55)
# A word that came later than the library's others shares their habits once it is on so many photos.
ESTABLISHED = 3
# So many misses halve the trust, and one more for each ten photos that have the word.
HALVING_MISSES = 3
HALVING_PHOTOS = 10
# A word whose photos have this mean text chance is one that a picture shows.
VISIBLE = 0.2
MIN_EXAMPLES = 3
# However sparing the library, a very clear match is still selected.
MIN_ODDS_OF_GIVING = 0.1


def measure_trust(matcher: TextMatcher, library: Photos, vocabulary: Vocabulary) -> State:
    """Measure each word's `text_trust`, how far it is `visual` and its `odds_of_giving`, from 0 to 1."""
    typed = library.tags.multiply(library.by_hand).tocsr()  # The other taggings were imported.
    has_imports = annotated_photos(library) & (np.diff(library.tags.indptr) > np.diff(typed.indptr))
    random, by_hand = np.random.default_rng(0), np.flatnonzero(np.diff(library.by_hand.indptr))
    rows = np.union1d(random.permutation(len(library))[:SAMPLE], random.permutation(by_hand)[:SAMPLE_BY_HAND])

    hits, misses, sure_misses, examples, examples_fit = np.zeros((5, len(vocabulary)))
    for batch in batches(len(rows), vocabulary):
        part = rows[batch]
        text = to_probabilities(text_logits(matcher, library.take(part), vocabulary))
        given = library.tags[part].toarray()
        theirs = given - typed[part].toarray()
        # What a starter word means is known, whatever it is accepted on.
        informative = np.where(vocabulary.starter_rows < 0, given, theirs)
        examples += informative.sum(axis=0)
        examples_fit += np.sum(text * informative, axis=0)
        raise_ancestors(given, vocabulary.implied, 1)  # A child implies its parent.
        lacking = (text >= CLEAR_FIT) & (given == 0)
        judged = library.judged_tags.table(part, slice(None))
        hits += np.sum((text >= CLEAR_FIT) * theirs * has_imports[part, None], axis=0)
        sure_misses += np.sum(lacking & judged, axis=0)
        misses += np.sum(lacking & ~judged & has_imports[part, None], axis=0)

    counts, fits = tag_counts(library.tags) - tag_counts(typed), hits + misses + sure_misses
    established = (counts >= ESTABLISHED) | (counts > 0) & _came_with_library(library, counts)
    annotated = np.count_nonzero(has_imports[rows])
    names_content = _ramp(hits.sum() / max(annotated, 1), NAMES_CONTENT)
    consistency = np.maximum(_ramp(hits / (fits + 1), CONSISTENT), names_content)
    against = sure_misses + misses * established * consistency
    trust = 1 / (1 + (against / (HALVING_MISSES + hits / 10)) ** 2)
    # A rare word has too few misses to tell, and is given as sparingly as the rest.
    sparing = _ramp(established @ (fits - hits) / (established @ fits + 1), SPARING)
    restraint = names_content * sparing * annotated / (annotated + HALVING_PHOTOS)
    trust *= 1 - established * restraint
    # The list's words that such a library has passed over so far fit as well as ever, but are seldom given.
    passed_over = vocabulary.listed & _came_with_library(library, counts) & (counts == 0)
    odds_of_giving = np.where(passed_over, max((1 - restraint) ** 3, MIN_ODDS_OF_GIVING), 1)

    mean_fit = examples_fit / np.maximum(examples, 1)
    visual = np.where(examples >= MIN_EXAMPLES, mean_fit / VISIBLE, 1).clip(0, 1)
    return {
        "trust_tags": vocabulary.ids,
        "text_trust": (trust * visual).astype(np.float32),
        "visual": visual.astype(np.float32),
        "odds_of_giving": odds_of_giving.astype(np.float32),
    }


def for_vocabulary(state: State, name: str, vocabulary: Vocabulary) -> np.ndarray:
    """Return one of the measured arrays as (T,), with 1 for a word that was not measured."""
    values = np.ones(len(vocabulary), np.float32)
    if name in state:
        columns = positions(vocabulary.ids, state["trust_tags"])
        values[columns[columns >= 0]] = state[name][columns >= 0]
    return values


def _came_with_library(library: Photos, counts: np.ndarray) -> np.ndarray:
    """Return the (T,) mask of the words that are no younger than the library's common ones."""
    if library.own_since is None:
        return np.ones(len(counts), bool)
    return library.own_since <= library.own_since[counts >= ESTABLISHED].max(initial=-1)


def _ramp(values: np.ndarray | float, bounds: tuple[float, float]) -> np.ndarray:
    return np.asarray(np.interp(values, bounds, (0, 1)))
