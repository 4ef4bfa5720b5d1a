"""What `learned` loses when neighbours are searched only in the nearest clusters, on training photos.

    python -m benchmarks.neighbours DATA_FOLDER --validate

No real set is large enough to be searched that way. So the search is made to read as few clusters as it does
among 100,000 photos (18) and among a million (6).
"""

from dataclasses import replace
from math import isqrt
from unittest.mock import patch

import numpy as np

from annotation.engine import nearest
from annotation.engine.vector_table import Vectors, VectorTable
from benchmarks.learning import measure, prepared
from benchmarks.serving import halves, parse_arguments, row, table
from training.libraries import keyworded

CLUSTERS_READ = (18, 6)
CLOSEST = 10


def main() -> None:
    arguments = parse_arguments("Measures the search for neighbours in clusters.")
    table("set", "clusters read", f"found, of the {CLOSEST} nearest", "mF", "mAP")
    for collection in ("corel5k", "mirflickr"):
        train, asked, vocabulary = prepared(*halves(arguments, collection))
        vector_table = VectorTable.packed(train.embeddings.shape[1])
        library = keyworded(
            replace(train, embeddings=Vectors(vector_table, vector_table.add(train.embeddings[:]))),
            train.tags,
        )
        search, queries = nearest.NearestNeighbours(Vectors.of(library.embeddings)), asked.embeddings[:]
        exact, _ = search.find(queries, CLOSEST)
        for read in (None, *CLUSTERS_READ):
            limits = (
                {"MAX_EXACT": 0, "CANDIDATES": read * isqrt(len(library))}
                if read
                else {"MAX_EXACT": len(library)}
            )
            with patch.multiple(nearest, **limits):
                found, _ = search.find(queries, CLOSEST)
                mean_f, _, mean_average_precision, _ = measure(replace(library), asked, vocabulary)
            recall = float(np.mean((found[:, :, None] == exact[:, None]).any(axis=1)))
            row(collection, read or "all", recall, mean_f, mean_average_precision)


if __name__ == "__main__":
    main()
