"""Cross-validates the method on a library's own shoots, to adapt the network's last layer to that library."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from annotation.engine.corpus import Photos, Vocabulary, keep_taggings
from annotation.engine.holdout import without_labels
from annotation.engine.network import stacked
from annotation.engine.sampling import is_large
from annotation.engine.scorers.base import State
from annotation.engine.scorers.learned.ridge import Moments
from annotation.engine.scorers.learned.shortlist import Shortlist, batches
from annotation.engine.scorers.learned.signals import signals_of
from annotation.engine.scorers.learned.spaces import spaces_of
from annotation.engine.shipped import Weights
from annotation.engine.shoots import folds_of
from annotation.engine.text_match.siblings import text_logits

FOLDS = 4
HELD_OUT_PHOTOS = 760
# Of a large library's folds, one has photos enough.
FOLDS_IF_LARGE = 20
# However long a shoot is, it weighs no more than this many unrelated photos would.
MAX_SHOOT_WEIGHT = 4
# The L2 penalty that pulls a library's last layer toward the shipped one.
L2_PENALTY = 100.0
# Completeness is read from this share of the taggings: the surest, of which nearly all fit.
SUREST_SHARE, SUREST_FIT = 0.3, 0.95
# It starts from so many right answers, and is never taken to be lower than this.
PRIOR_ANSWERS, MIN_COMPLETENESS = 15, 0.4


class Examples(NamedTuple):
    """Pairs of a held-out photo and a tag."""

    units: np.ndarray  # (n, H) the network's
    truth: np.ndarray
    weights: np.ndarray
    tag_ids: np.ndarray


def held_out_examples(
    weights: Weights,
    state: State,
    library: Photos,
    vocabulary: Vocabulary,
    moments: Moments,
    shoots: np.ndarray,
) -> Examples:
    """Score the annotated photos as new ones would be, fold by fold. `moments` are the sums over them."""
    no_units = np.zeros((0, len(weights.combiner.last)), np.float32)
    parts = [Examples(no_units, np.zeros(0, bool), np.zeros(0, np.float32), np.zeros(0, int))]
    spaces = spaces_of(weights.matcher.typical, state)
    random = np.random.default_rng(0)
    annotated = np.flatnonzero(np.isin(library.ids, moments.photo_ids))
    fold_count, used = (FOLDS_IF_LARGE, 1) if is_large(len(annotated)) else (FOLDS, FOLDS)
    folds = folds_of(shoots[annotated], fold_count)
    for fold in np.unique(folds)[-used:]:  # The first has the largest shoot.
        rows = annotated[folds == fold]
        rest = without_labels(library, np.isin(shoots, shoots[rows]))
        ridge = (moments - Moments.of(library, rows)).solve()
        tried = random.permutation(rows)[: HELD_OUT_PHOTOS // used]
        sample_weights = np.minimum(
            MAX_SHOOT_WEIGHT / np.bincount(shoots[tried])[shoots[tried]], 1, dtype=np.float32
        )
        held_out = library.take(tried)
        asked = replace(held_out, tags=start_tags(held_out.tags, random), ids=-1 - np.arange(len(tried)))
        for batch in batches(len(asked), vocabulary):
            photos = asked.take(batch)
            shortlist = Shortlist(photos, rest, vocabulary, text_logits(weights.matcher, photos, vocabulary))
            signals = signals_of(shortlist, ridge, spaces)
            truth, chances = sample_examples(shortlist, held_out.tags[batch].toarray() > 0, random)
            # Described photos are no fair test of a tag that people mostly gave in other ways.
            fair = (chances > 0) & (signals["examples described"].values > 0.5)
            units = weights.combiner.hidden(stacked(list(signals.values()))[:, fair])
            tag_ids = vocabulary.ids[shortlist.columns[fair]]
            parts.append(Examples(units, truth[fair], (chances * sample_weights[batch, None])[fair], tag_ids))
            del shortlist  # or it would be held while the next is made
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def adapt_last_layer(prior: np.ndarray, examples: Examples) -> np.ndarray:
    """Refit the last layer by logistic regression, shrunk toward the `prior`. No weight goes below 0."""
    from scipy.optimize import minimize  # slow to import, and only workers fit

    units, truth, sample_weights, _ = examples
    if not len(truth):
        return prior
    # The optimiser sees each weight in units of its own uncertainty, and so needs far fewer steps.
    chances = expit(units @ prior)
    scale = np.sqrt((sample_weights * chances * (1 - chances)) @ units**2 + L2_PENALTY, dtype=float)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights = scaled / scale
        logits = units @ weights.astype(np.float32)
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        misfit = np.sum(sample_weights * (softplus - truth * logits), dtype=float)
        gradient = (sample_weights * (expit(logits) - truth)) @ units + L2_PENALTY * (weights - prior)
        return misfit + L2_PENALTY / 2 * np.sum((weights - prior) ** 2), gradient / scale

    bounds = [(0, None)] * (len(prior) - 1) + [(None, None)]  # the last is the bias
    found = minimize(loss, prior * scale, jac=True, bounds=bounds, method="L-BFGS-B", options={"maxiter": 40})
    return (found.x / scale).astype(np.float32)


def estimate_completeness(examples: Examples, last_layer: np.ndarray, tag_ids: np.ndarray) -> float:
    """Estimate how often people give one of those tags where it fits (Elkan and Noto)."""
    units, truth, sample_weights, _ = (field[np.isin(examples.tag_ids, tag_ids)] for field in examples)
    order = np.argsort(-(units @ last_layer), kind="stable")
    surest = order[np.cumsum(sample_weights[order]) <= SUREST_SHARE * (sample_weights @ truth)]
    given = (sample_weights[surest] @ truth[surest] + PRIOR_ANSWERS) / (
        sample_weights[surest].sum() + PRIOR_ANSWERS
    )
    return float(np.clip(given / SUREST_FIT, MIN_COMPLETENESS, 1))


def sample_examples(
    shortlist: Shortlist, truth: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (B, C) labels and their sample weights: 0 for a start tag, and for most easy negatives.

    A sample of the easy negatives, weighted up, teaches as much as all of them.
    """
    answers = shortlist.gather(truth)
    chance = np.where(answers, 1, np.minimum(0.1 + 2 * shortlist.gather(shortlist.rough_scores), 1))
    kept = (random.random(chance.shape) < chance) & (shortlist.indicators(shortlist.photos.tags)[:, 0] == 0)
    return answers, (kept & shortlist.gather(shortlist.supported)) / chance


def start_tags(tags: sparse.csr_array, random: np.random.Generator) -> sparse.csr_array:
    """Keep a random part of the tags of every third photo, as if someone had begun to tag it."""
    begun = np.repeat(np.arange(tags.shape[0]) % 3 == 2, np.diff(tags.indptr))
    return keep_taggings(tags, begun & (random.random(tags.nnz) < 0.35))
