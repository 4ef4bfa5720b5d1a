"""A library in which some tags show in a photo's vector, unsurely, and the last does not."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.reports import questions, recommendation
from annotation.engine.reports.recommendation_tables import Concreteness
from annotation.engine.reports.study import Study
from annotation.engine.scorers import make_scorer
from annotation.engine.selector import Selector

NAMES = ["beach", "sea", "sky", "dog", "tree", "car", "food", "snow", "boat", "nikon"]
WIDTH = 40
METHODS = ("learned", "zero-shot", "sco", "ncp", "ncp-embedding")


@pytest.fixture(autouse=True, scope="module")
def fewer_questions():
    """Paper B's methods take a millisecond or two for each."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(questions, "MOST_QUESTIONS", 100)
        patch.setattr(recommendation, "NEIGHBOURS", (5, 50))
        yield


def made_up(count, dimensions=WIDTH, seed=0):
    """(count, dimensions) vectors, about as far apart as the image model's, and (count, tags) the truth."""
    random = np.random.default_rng(seed)
    truth = random.random((count, len(NAMES))) < np.linspace(0.45, 0.2, len(NAMES))
    vectors = np.zeros((count, dimensions), np.float32)
    vectors[:, : WIDTH - 1] = 0.075 * random.standard_normal((count, WIDTH - 1))
    vectors[:, : len(NAMES) - 1] += 0.28 * truth[:, :-1]
    vectors[:, WIDTH - 2] = 0.8
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True), truth


def text_vectors(dimensions=WIDTH):
    vectors = 0.25 * np.eye(len(NAMES), dimensions, dtype=np.float32)
    vectors[:, WIDTH - 2 : WIDTH] = 0.06, 0.966
    return vectors


def library(count=150, seed=0, **known):
    vectors, truth = made_up(count, seed=seed)
    cedd = (vectors[:, :16].clip(0) * 14).astype(np.uint8).repeat(9, axis=1)
    return Photos.of(vectors, sparse.csr_array(truth, dtype=np.float32), cedd=cedd, **known)


def study(photos, method="learned", **settings):
    scorer = make_scorer(method)
    selector = Selector.plain(Vocabulary.of(NAMES, text_vectors()), scorer.calibrated)
    return Study(photos, method, scorer, replace(selector, top_count=2), **settings)


def recommend(study, **others):
    unknown = Concreteness(np.full(len(NAMES), np.nan), np.zeros(len(NAMES), bool))
    return recommendation.measure(study, {name: make_scorer(name) for name in METHODS} | others, unknown)
