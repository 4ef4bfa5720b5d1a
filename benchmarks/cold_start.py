"""Tags with no tagged photo: on sets that the calibration never saw, and for specific names.

python -m benchmarks.cold_start DATA_FOLDER [--validate]
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import softmax

from annotation.engine import metrics, shipped, starter
from annotation.engine.corpus import Photos, RegionsInMemory, Vocabulary, tag_matrix
from annotation.engine.scorers.zero_shot import ZeroShot
from annotation.engine.selector import min_confidence
from benchmarks.serving import halves, parse_arguments, row, serve, table, worst_band
from training import datasets
from training.calibration import fit_matcher
from training.datasets import DataSet
from training.labelled_sets import COLLECTIONS, LabelledSet
from training.libraries import vocabulary_of

AUTOMATIC_PRECISION = 0.8


def photos_for(data_set: DataSet, vocabulary: Vocabulary) -> Photos:
    no_tags = tag_matrix([()] * len(data_set.files), len(vocabulary))
    return Photos.of(data_set.embeddings, no_tags, store=RegionsInMemory(data_set.views[:, 1:]))


def librephotos(data_set: DataSet, names: list[str]) -> np.ndarray:
    """Up to 10 tags with softmax(100 × cosine) of 0.02 or more."""
    vectors = datasets.embed_texts([f"a photo of {name}." for name in names])
    shares = softmax(100 * data_set.embeddings @ vectors.T, axis=1)
    return (shares >= 0.02) & ((-shares).argsort(axis=1).argsort(axis=1) < 10)


def left_out(name: str, test: LabelledSet, scorer: ZeroShot) -> None:
    truth = test.truth
    rule = metrics.mean_f(truth, librephotos(test.photos, test.english))
    for language, names in (("English", test.english), ("German", test.german)):
        vocabulary = vocabulary_of(names, with_starter=False)
        served = serve(scorer, photos_for(test.photos, vocabulary), None, vocabulary)
        ours = metrics.mean_f(truth, served.selected)
        applied = served.selected & (served.confidence >= min_confidence(AUTOMATIC_PRECISION))
        automatic = f"{truth[applied].mean():.0%} right, {truth[applied].sum() / truth.sum():.0%} found"
        against = f"{rule:.3f}; {ours / rule - 1:+.0%}" if language == "English" else ""
        row(name, language, ours, against, f"{worst_band(truth, served.confidence):+.2f}", automatic)


def right_names(animals: DataSet, with_synonyms: bool = False) -> np.ndarray:
    """(photos, starter words) whether the word's name is one of the photo's."""
    spellings = ((word.name, *word.synonyms * with_synonyms) for word in starter.words())
    names = [{name.casefold() for name in some} for some in spellings]
    wanted = [{name.casefold() for name in tags} for tags in animals.tags]
    return np.array([[not ours.isdisjoint(theirs) for ours in names] for theirs in wanted])


def specific_names(data: Path) -> None:
    animals, words = datasets.load(data, "animals/names.csv"), starter.words()
    arrays = shipped.load().matcher.starter
    vocabulary = arrays.new_collection()
    served = serve(ZeroShot(), photos_for(animals, vocabulary), None, vocabulary)
    is_animal = arrays.roots == vocabulary.names.index("animal")
    # A word with kinds below it, such as "dog", is not a specific name unless it is the right one.
    is_leaf = is_animal & ~np.isin(np.arange(len(words)), arrays.parents)
    table("a name is right", "among nine", "highlighted", "of the highlighted specific names")
    for label, with_synonyms in (("as it stands", False), ("also by a synonym", True)):
        right = right_names(animals, with_synonyms)
        specific = served.selected & (right | is_leaf & arrays.alternatives)
        shares = [(right & shown).any(axis=1).mean() for shown in (served.listed, served.selected)]
        row(label, *(f"{share:.0%}" for share in shares), f"{right[specific].mean():.0%} of {specific.sum()}")


def main() -> None:
    arguments = parse_arguments("Measures tagging with no tagged photo.")
    weights = shipped.load()
    table("set left out", "words", "mF", "LibrePhotos' rule", "worst band", "automatic at 0.8")
    for name in COLLECTIONS:
        others = tuple(other for other in COLLECTIONS if other != name)
        matcher = fit_matcher(arguments.data, weights.matcher.starter, others)
        left_out(name, halves(arguments, name)[1], ZeroShot(replace(weights, matcher=matcher)))
    if not arguments.validate:
        specific_names(arguments.data)


if __name__ == "__main__":
    main()
