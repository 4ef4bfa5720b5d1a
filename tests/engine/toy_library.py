"""A small library whose tags can be told from its vectors, with noise."""

import numpy as np
from scipy import sparse

from annotation.engine.corpus import Photos, Vocabulary


def toy_library(count=200, width=6, seed=0, noise=0.35, **known):
    random = np.random.default_rng(seed)
    truth = random.random((count, width)) < 1.5 / width
    vectors = noise * random.standard_normal((count, width + 24))
    vectors[:, :width] += truth
    embeddings = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    return Photos.of(embeddings, sparse.csr_array(truth, dtype=np.float32), **known)


def toy_vocabulary(width=6, **known):
    return Vocabulary.of([f"tag{n}" for n in range(width)], np.zeros((width, 1), np.float32), **known)
