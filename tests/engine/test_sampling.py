"""A large library is fitted once, and measured on samples. Here 300 photos count as large."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from annotation.engine import holdout, sampling
from annotation.engine.evaluation.holdout_scores import score_holdout
from annotation.engine.scorers.learned import Learned
from tests.engine.scorers import world

VOCABULARY = world.vocabulary()


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(sampling, "LARGE_LIBRARY", 300)
    monkeypatch.setattr(sampling, "MAX_PHOTOS", 200)
    monkeypatch.setattr(holdout, "MAX_PHOTOS", 40)


@pytest.fixture
def library():
    """Shoots of four photos. "nikon" is on every other shoot, whatever it shows."""
    photos, shoots = world.library(each=120), np.arange(480) // 4
    tags = photos.tags.toarray()
    tags[:, world.columns("nikon")[0]] = np.random.default_rng(0).integers(2, size=120)[shoots]
    return replace(photos, tags=sparse.csr_array(tags), taken_at=shoots * 10.0**6)


def test_a_small_library_is_not_sampled(library):
    assert sampling.sample_rows(library.take(slice(300))).tolist() == list(range(300))


def test_a_sample_is_bounded_and_keeps_neighbours_in_time(library, monkeypatch):
    rows = sampling.sample_rows(library)
    assert len(rows) == 200 and set(np.bincount(rows // sampling.RUN_LENGTH)) == {0, sampling.RUN_LENGTH}
    monkeypatch.setattr(sampling, "MAX_TAGGINGS", 100)
    assert 97 <= library.tags[sampling.sample_rows(library)].nnz <= 100


def test_the_one_fit_is_measured_on_shoots_whose_labels_it_never_saw(library, monkeypatch):
    state = Learned().fit(library, VOCABULARY)
    assert len(state["photo_ids"]) == len(library)
    held = np.isin(library.ids, state["held_out"])
    tags = library.tags.toarray()
    tags[held] = tags[held, ::-1]
    relabelled = replace(library, tags=sparse.csr_array(tags))
    other_state = Learned().fit(relabelled, VOCABULARY)
    assert all(np.array_equal(state[name], other_state[name]) for name in state)

    monkeypatch.delattr(Learned, "_measure_collection")  # It cannot fit again.
    scored = score_holdout(Learned(), library, VOCABULARY, state)
    assert np.array_equal(scored.rows, np.flatnonzero(held)) and held.sum() == 40
    assert scored.scores == pytest.approx(score_holdout(Learned(), relabelled, VOCABULARY, state).scores)
    assert ((scored.scores > 0.5) == scored.truth)[:, :8].mean() > 0.99


def test_a_library_that_cannot_spare_the_photos_holds_none_out(library, monkeypatch):
    monkeypatch.setattr(holdout, "MAX_PHOTOS", 200)
    assert "held_out" not in Learned().fit(library, VOCABULARY)
