"""How near the converted model's photo vectors, and the tags that they give, are to the published model's.

python -m benchmarks.fidelity DATA_FOLDER --reference-python PYTHON_WITH_TRANSFORMERS
"""

import argparse
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from annotation.engine import metrics
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.scorers.zero_shot import ZeroShot
from annotation.engine.selection import expected_f
from annotation.engine.siglip import checkpoint, store
from benchmarks import datasets, libraries

# Each test table, and the table whose words are its closed vocabulary.
TABLES = {
    "mirflickr-500px/concepts.csv": "mirflickr-500px/concepts.csv",
    "corel5k/test.csv": "corel5k/train.csv",
}


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--reference-python", required=True, help="an interpreter with torch and transformers"
    )
    return parser.parse_args()


def run_quietly(*command: str | Path, env: dict[str, str] | None = None) -> None:
    result = subprocess.run(command, env=env, capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(result.stderr)


def run_baseline(python: str, files: Sequence[Path], output: Path) -> None:
    script = Path(__file__).with_name("transformers_baseline.py")
    run_quietly(python, script, checkpoint.REPOSITORY, checkpoint.REVISION, output, *files)


def reference_embeddings(python: str, table: str, files: Sequence[Path]) -> np.ndarray:
    cached = store.default_folder().with_name(f"fp32-{checkpoint.REVISION[:7]}-{table.replace('/', '-')}.npy")
    if not cached.exists():
        run_baseline(python, files, cached)
    return np.load(cached)


def f_scores(embeddings: np.ndarray, labelled: Photos, vocabulary: Vocabulary) -> np.ndarray:
    """Each photo's F-score from a cold start."""
    photos = Photos.of(embeddings, labelled.rejected)  # which is empty: no start tags
    probabilities = ZeroShot().score(photos, photos.take(slice(0)), vocabulary, {})
    selected = metrics.as_mask(map(expected_f.select, probabilities), len(vocabulary))
    return metrics.precision_recall_f(labelled.tags.toarray(), selected)[2]


def main() -> None:
    arguments = parse_arguments("Compares the converted model with the published one.")
    print("| photos | mean cosine | lowest | mF, fp32 | mF, int8 | difference ± standard error |")
    print("|---" * 6 + "|")
    for table, words_table in TABLES.items():
        data_set = datasets.load(arguments.data, table)
        reference = reference_embeddings(arguments.reference_python, table, data_set.files)
        cosines = (reference * data_set.embeddings).sum(axis=1)
        names = sorted(set().union(*datasets.read_table(arguments.data / words_table)[1]))
        vocabulary = libraries.vocabulary_of(names, with_starter=False)
        labelled = libraries.photos_of(data_set, vocabulary)
        exact, quick = (
            f_scores(vectors, labelled, vocabulary) for vectors in (reference, data_set.embeddings)
        )
        error = np.std(quick - exact) / np.sqrt(len(exact))
        print(
            f"| {table} | {cosines.mean():.4f} | {cosines.min():.3f} | {exact.mean():.4f} "
            f"| {quick.mean():.4f} | {np.mean(quick - exact):+.4f} ± {error:.4f} |"
        )


if __name__ == "__main__":
    main()
