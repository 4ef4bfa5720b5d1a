"""Tags with no tagged photo, beside LibrePhotos' rule on the same model.

python -m benchmarks.cold_start DATA_FOLDER [--held-out] [--starter FIRST LAST]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from annotation.engine import metrics, starter
from annotation.engine.corpus import Vocabulary
from annotation.engine.scorers.calibration import Calibration
from annotation.engine.scorers.zero_shot import zero_shot_logits
from annotation.engine.selector import Selector
from benchmarks import datasets
from benchmarks.fit_cold_start import Judged, fit, judged, own_words, training_sets, words_of

# Each test table, the table with its vocabulary, and the training sets that hold none of its collection.
TESTS = [
    ("corel5k/test.csv", "corel5k/train.csv", ["concepts", "starter"]),
    ("mirflickr-500px/concepts.csv", "mirflickr/train-concepts.csv", ["corel"]),
]
TRANSLATIONS = {
    "English": "animals|car|clouds|flower|night|people|sky|sunset|tree|water",
    "German": "Tiere|Auto|Wolken|Blume|Nacht|Menschen|Himmel|Sonnenuntergang|Baum|Wasser",
    "Spanish": "animales|coche|nubes|flor|noche|gente|cielo|atardecer|árbol|agua",
    "Russian": "животные|машина|облака|цветок|ночь|люди|небо|закат|дерево|вода",
    "Japanese": "動物|車|雲|花|夜|人々|空|夕焼け|木|水",
}


def selections(probabilities: np.ndarray, vocabulary: Vocabulary) -> list[np.ndarray]:
    selector, none = Selector.plain(vocabulary), np.empty(0, int)
    return [selector.selected(row, selector.offered(row, none)) for row in probabilities]


def librephotos(test: Judged) -> np.ndarray:
    vectors = datasets.embed_texts([f"a photo of {name}." for name in test.vocabulary.names])
    shares = softmax(100 * test.embeddings @ vectors.T, axis=1)
    return (shares >= 0.02) & ((-shares).argsort(axis=1).argsort(axis=1) < 10)


def report(label: str, test: Judged, calibration: Calibration | None = None) -> None:
    probabilities = expit(zero_shot_logits(test.embeddings, test.vocabulary, calibration))
    selected = metrics.as_mask(selections(probabilities, test.vocabulary), len(test.vocabulary))
    print(
        f"  {label}: mF {metrics.mean_f(test.truth, selected):.3f}, {selected.sum(axis=1).mean():.1f} tags, "
        f"confidence {probabilities[selected].mean():.2f}, precision {test.truth[selected].mean():.2f}"
    )


def compare(data: Path, held_out: bool) -> None:
    for table, words, others in TESTS:
        photos = datasets.load(data, table)
        test = judged(photos.embeddings, photos.tags, words_of(data / words))
        print(f"{table}\n  LibrePhotos' rule: mF {metrics.mean_f(test.truth, librephotos(test)):.3f}")
        report("shipped calibration", test)
        if held_out:
            training = training_sets(data)
            report(f"fitted on {' and '.join(others)}", test, fit([training[name] for name in others]))


def languages(data: Path) -> None:
    photos = datasets.load(data, "mirflickr-500px/concepts.csv")
    truth = np.array([[name in tags for name in TRANSLATIONS["English"].split("|")] for tags in photos.tags])
    rows = truth.any(axis=1)
    print(f"Ten concepts, on the {rows.sum()} photos that have one")
    for language, names in TRANSLATIONS.items():
        report(language, Judged(photos.embeddings[rows], own_words(names.split("|")), truth[rows]))


def speed(data: Path) -> None:
    embeddings = datasets.load(data, "mirflickr-500px/concepts.csv").embeddings[:100]
    for count in (2_000, 20_000):
        vocabulary = Vocabulary.of([""] * count, np.resize(starter.text_vectors(), (count, 768)))
        start = time.process_time()
        zero_shot_logits(embeddings, vocabulary)
        print(f"{count} tags: {(time.process_time() - start) * 1000 / len(embeddings):.1f} ms of CPU a photo")


def list_starter_tags(data: Path, first: int, last: int) -> None:
    """Prints what is selected for these rows of the 500 px photos, to be judged by eye."""
    photos, vocabulary = datasets.load(data, "mirflickr-500px/concepts.csv"), starter.vocabulary()
    probabilities = expit(zero_shot_logits(photos.embeddings[first - 1 : last], vocabulary))
    rows = zip(
        photos.files[first - 1 : last], probabilities, selections(probabilities, vocabulary), strict=True
    )
    for file, row, columns in rows:
        print(file.name, ", ".join(f"{vocabulary.names[column]} {row[column]:.2f}" for column in columns))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures tagging with no tagged photo.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--held-out", action="store_true", help="also refit without each test collection")
    parser.add_argument("--starter", nargs=2, type=int, metavar=("FIRST", "LAST"), help="list starter tags")
    arguments = parser.parse_args()
    if arguments.starter:
        list_starter_tags(arguments.data, *arguments.starter)
        return
    compare(arguments.data, arguments.held_out)
    languages(arguments.data)
    speed(arguments.data)


if __name__ == "__main__":
    main()
