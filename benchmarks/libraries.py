"""Labelled photo sets in the engine's terms, as `tagsite add --tags` leaves them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import sparse

from annotation.engine import cedd, starter
from annotation.engine.corpus import Photos, Vocabulary, tag_matrix
from annotation.engine.prompts import prompts_for, tag_vector
from annotation.engine.scorers.base import Scorer, State
from benchmarks.datasets import DataSet, embed_texts, load


def split(data: Path, train: str, test: str, with_starter: bool = True) -> tuple[Photos, Photos, Vocabulary]:
    """A library, test photos with their true tags, and the vocabulary of both."""
    library, held_out = load(data, train), load(data, test)
    names = sorted({name for tags in library.tags + held_out.tags for name in tags})
    vocabulary = vocabulary_of(names, with_starter)
    return photos_of(library, vocabulary), photos_of(held_out, vocabulary, len(library.files)), vocabulary


def vocabulary_of(names: Sequence[str], with_starter: bool = True) -> Vocabulary:
    """The named tags, then the starter words that are not among them."""
    vectors = np.array([tag_vector(embed_texts(prompts_for(name))) for name in names])
    words = starter.words()
    extra = [
        row for row, word in enumerate(words) if with_starter and word.suggestible and word.name not in names
    ]
    return Vocabulary.of(
        [*names, *(words[row].name for row in extra)],
        np.vstack([vectors, starter.text_vectors()[extra]], dtype=np.float32),
        starter=np.arange(len(names) + len(extra)) >= len(names),
    )


def photos_of(data_set: DataSet, vocabulary: Vocabulary, first_id: int = 0) -> Photos:
    column = {name: index for index, name in enumerate(vocabulary.names)}
    tags = tag_matrix(([column[name] for name in names] for names in data_set.tags), len(vocabulary))
    descriptors = np.array([_cedd_of(file) for file in data_set.files])
    return Photos.of(data_set.embeddings, tags, cedd=descriptors, ids=first_id + np.arange(len(descriptors)))


@cache
def _cedd_of(file: Path) -> np.ndarray:
    with Image.open(file) as image:
        return cedd.describe(np.asarray(image.convert("RGB")))


def complete(library: Photos) -> Photos:
    """Every photo judged on every tag that the library uses."""
    scope = tag_matrix([library.tags.indices], library.tags.shape[1])
    return replace(library, scopes=scope, judged=np.zeros(len(library), int))


def keeping(tags: sparse.csr_array, entries: np.ndarray) -> sparse.csr_array:
    """Only the taggings in the mask `entries`."""
    kept = tags.copy()
    kept.data *= entries
    kept.eliminate_zeros()
    return kept


def keyworded(photos: Photos, tags: sparse.csr_array) -> Photos:
    """The library of those photos that have any of `tags`, none of them judged completely."""
    has_tags = np.diff(tags.indptr) > 0
    return replace(photos, tags=tags, keyworded=has_tags).take(np.flatnonzero(has_tags))


def untagged(photos: Photos) -> Photos:
    return replace(photos, tags=sparse.csr_array(photos.tags.shape, dtype=np.float32))


def scored(
    scorer: Scorer, photos: Photos, library: Photos, vocabulary: Vocabulary, state: State
) -> np.ndarray:
    batches = (photos.take(slice(start, start + 256)) for start in range(0, len(photos), 256))
    return np.vstack([scorer.score(batch, library, vocabulary, state) for batch in batches])
