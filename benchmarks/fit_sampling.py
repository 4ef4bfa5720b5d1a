"""What a large library's fit loses by its samples, with the limits scaled down to Corel5k's training photos.

python -m benchmarks.fit_sampling DATA_FOLDER
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from annotation.engine import holdout, metrics, sampling
from annotation.engine.corpus import Photos, RegionsInMemory, tag_matrix
from annotation.engine.scorers.learned import Learned
from annotation.engine.selector import Selector
from annotation.engine.shoots import folds_of, shoots_of
from training.datasets import load
from training.libraries import untagged, vocabulary_of, with_text_matches

SAMPLED_SHARE = sampling.MAX_PHOTOS / 700_000


def main(data: str) -> None:
    source = load(Path(data), "corel5k/train.csv")
    names = sorted({name for tags in source.tags for name in tags})
    vocabulary = vocabulary_of(names, with_starter=False)
    tags = tag_matrix((map(names.index, tags) for tags in source.tags), len(names))
    photos = Photos.of(source.embeddings, tags, store=RegionsInMemory(source.views[:, 1:]))
    photos = with_text_matches(photos, vocabulary)
    is_asked = folds_of(shoots_of(photos), 5) == 1
    library, asked = photos.take(np.flatnonzero(~is_asked)), photos.take(np.flatnonzero(is_asked))

    def measure(label: str) -> None:
        state = Learned().fit(library, vocabulary)
        noise = np.isin(vocabulary.ids, Learned().noise_tags(state))
        selector = replace(Selector.plain(vocabulary), noise=noise)
        scores = Learned().assess(untagged(asked), library, vocabulary, state).for_selection
        columns = (selector.selected(row, selector.offered(row, np.zeros(0, int))) for row in scores)
        mean_f = metrics.mean_f(asked.tags.toarray() > 0, metrics.as_mask(columns, len(names)))
        print(f"{label}: mF {mean_f:.3f} on {len(asked)} photos, from {len(library):,}")

    measure("whole")
    sampling.LARGE_LIBRARY, sampling.MAX_PHOTOS = 0, round(SAMPLED_SHARE * len(library))
    holdout.MAX_PHOTOS = len(library) // 20
    measure("sampled")


if __name__ == "__main__":
    main(*sys.argv[1:])
