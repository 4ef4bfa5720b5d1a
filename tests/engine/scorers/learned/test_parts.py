"""The exact claims that the learned method rests on, each against a plain calculation."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import Ridge

from annotation.engine.corpus import Photos, tag_matrix
from annotation.engine.scorers.learned.annotated import annotated_photos
from annotation.engine.scorers.learned.cross_validation import (
    Examples,
    adapt_last_layer,
    estimate_completeness,
)
from annotation.engine.scorers.learned.label_index import LabelIndex
from annotation.engine.scorers.learned.neighbours import NeighbourVotes
from annotation.engine.scorers.learned.ridge import PENALTY, Moments, RidgeScores
from annotation.engine.scorers.learned.shortlist import Shortlist, Votes
from tests.engine.scorers import world

LIBRARY = world.library(each=10)
ROWS = np.arange(len(LIBRARY))
some_tags = st.sets(st.integers(0, 3))


def linear_scores(photos, ridge):
    tags = Shortlist(photos, LIBRARY, world.vocabulary(), np.zeros(photos.tags.shape, np.float32))
    return RidgeScores(tags, Votes(tags), ridge).prediction


def reference_scores(photos, rows):
    model = Ridge(alpha=PENALTY).fit(LIBRARY.embeddings[rows], LIBRARY.tags[rows].toarray())
    return pytest.approx(model.predict(photos.embeddings), abs=1e-3)


def test_the_dual_weights_give_ridge_regressions_predictions():
    photos = world.photos("coast", 3, seed=1)
    assert linear_scores(photos, Moments.of(LIBRARY, ROWS).solve()) == reference_scores(photos, ROWS)


def test_a_fitted_photo_is_scored_by_the_model_fitted_without_it():
    photo = LIBRARY.take([0])
    assert linear_scores(photo, Moments.of(LIBRARY, ROWS).solve()) == reference_scores(photo, ROWS[1:])


def test_taking_a_fold_away_equals_fitting_on_the_rest():
    ridge = (Moments.of(LIBRARY, ROWS) - Moments.of(LIBRARY, ROWS[:5])).solve()
    assert linear_scores(LIBRARY.take(ROWS[:5]), ridge) == reference_scores(LIBRARY.take(ROWS[:5]), ROWS[5:])


@pytest.mark.parametrize(("count", "expected"), [(0, 3), (50_000, -1)])
def test_the_last_layer_moves_from_its_prior_as_far_as_the_evidence_goes(count, expected):
    random = np.random.default_rng(0)
    units = random.standard_normal((count, 1), np.float32)
    truth = (random.random(count) < expit(-units[:, 0])).astype(np.float32)
    examples = Examples(units, truth, np.ones_like(truth), np.zeros(count))
    assert adapt_last_layer(np.float32([3]), examples) == pytest.approx([expected], abs=0.1)


@pytest.mark.parametrize("given", [1, 0.7, 0.5])
def test_completeness_is_the_share_of_the_fitting_tags_that_people_gave(given):
    random = np.random.default_rng(0)
    logits = random.normal(-1, 3, (20_000, 1)).astype(np.float32)
    truth = random.random(len(logits)) < given * expit(logits[:, 0])
    examples = Examples(logits, truth, np.ones(len(truth)), np.zeros(len(truth)))
    assert estimate_completeness(examples, np.ones(1), [0]) == pytest.approx(given, abs=0.07)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.tuples(some_tags, some_tags, st.booleans(), st.integers(-1, 1)), min_size=1),
    some_tags,
    some_tags,
)
def test_a_photo_is_heard_once_on_each_tag_that_it_speaks_of(rows, first_set, second_set):
    tags, rejected, keyworded, judged = zip(*rows, strict=True)
    library = replace(
        Photos.of(np.zeros((len(rows), 2)), tag_matrix(tags, 4)),
        rejected=tag_matrix(rejected, 4),
        keyworded=np.array(keyworded),
        judged=np.array(judged),
        judged_sets=tag_matrix([first_set, second_set], 4),
    )
    described, sets = annotated_photos(library), [first_set, second_set, set()]
    expected = [
        [described[row] or tag in tags[row] | rejected[row] | sets[judged[row]] for row in range(len(rows))]
        for tag in range(4)
    ]
    labels = LabelIndex(library)
    assert (labels.among_annotated.labelled + labels.among_others.labelled == np.sum(expected, axis=1)).all()
    circle = NeighbourVotes(labels, np.arange(len(rows))[None])
    tally = circle.sum_function(np.arange(4)[None], np.arange(4)[None])
    assert (expected == np.vstack([tally(one[None])[1] for one in np.eye(len(rows))]).T).all()
