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
METHODS = ("learned", "zero-shot", "sco", "ncp", "ncp-embedding")


@pytest.fixture(autouse=True, scope="module")
def fewer_questions():
    """Paper B's methods take a millisecond or two for each."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(questions, "MOST_QUESTIONS", 100)
        patch.setattr(recommendation, "NEIGHBOURS", (5, 50))
        yield


def made_up(count, dimensions=32, seed=0):
    """(count, dimensions) vectors, and (count, tags) the truth."""
    random = np.random.default_rng(seed)
    truth = random.random((count, len(NAMES))) < np.linspace(0.45, 0.2, len(NAMES))
    vectors = np.zeros((count, dimensions))
    vectors[:, :32] = 0.35 * random.standard_normal((count, 32))
    vectors[:, : len(NAMES) - 1] += truth[:, :-1]
    vectors[:, 31] += 2
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32), truth


def library(count=150, seed=0, **known):
    vectors, truth = made_up(count, seed=seed)
    cedd = (vectors[:, :16].clip(0) * 12).astype(np.uint8).repeat(9, axis=1)
    return Photos.of(vectors, sparse.csr_array(truth, dtype=np.float32), cedd=cedd, **known)


def study(photos, method="learned", **settings):
    scorer = make_scorer(method)
    texts = 0.3 * np.eye(len(NAMES), 32, dtype=np.float32)
    selector = Selector.plain(Vocabulary.of(NAMES, texts), scorer.calibrated)
    return Study(photos, method, scorer, replace(selector, top_count=2), **settings)


def recommend(study, **others):
    unknown = Concreteness(np.full(len(NAMES), np.nan), np.zeros(len(NAMES), bool))
    return recommendation.measure(study, {name: make_scorer(name) for name in METHODS} | others, unknown)
