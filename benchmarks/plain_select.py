"""Adaptive tag selection as one would script it with NumPy alone. It checks nothing of its files.

python benchmarks/plain_select.py SCORES TRUTH
"""

import csv
import sys

import numpy as np

FALL_BACK = 5


def read_scores(path: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    with open(path) as file:  # noqa: PTH123
        header = file.readline().strip().split(",")
        if header != ["file", "tag", "score"]:
            table = np.loadtxt(file, [("file", "U32"), ("scores", float, len(header) - 1)], delimiter=",")
            return table["file"], np.array(header[1:]), table["scores"]
        table = np.loadtxt(file, [("file", "U16"), ("tag", "U12"), ("score", float)], delimiter=",")
    (photos, rows), (tags, columns) = (np.unique(table[name], return_inverse=True) for name in header[:2])
    scores = np.empty((len(photos), len(tags)))
    scores[rows, columns] = table["score"]
    return photos, tags, scores


def best_threshold(scores: np.ndarray, relevant: np.ndarray) -> float:
    order = np.argsort(-scores)
    ranked, hits = scores[order], np.cumsum(relevant[order])
    cuts = np.flatnonzero(ranked[1:] < ranked[:-1])
    last = cuts[np.argmax(hits[cuts] / (cuts + 1 + hits[-1]))]
    return (ranked[last] + ranked[last + 1]) / 2


def main(scores_file: str, truth_file: str) -> None:
    photos, tags, scores = read_scores(scores_file)
    with open(truth_file) as file:  # noqa: PTH123
        given = {row["file"]: row["tags"].split("|") for row in csv.DictReader(file)}
    rows = np.flatnonzero(np.isin(photos, list(given)))
    truth = np.array([np.isin(tags, given[photo]) for photo in photos[rows]])
    seen, novel = np.flatnonzero(truth.any(axis=0)), np.flatnonzero(~truth.any(axis=0))
    thresholds = np.array([best_threshold(scores[rows, tag], truth[:, tag]) for tag in seen])
    output = csv.writer(sys.stdout)
    output.writerow(["file", "tags"])
    for photo, values in zip(photos, scores, strict=True):
        accepted = seen[values[seen] > thresholds]
        others = novel if len(accepted) else np.arange(len(tags))
        count = int(len(novel) * len(accepted) / len(seen) + 0.5) if len(accepted) else FALL_BACK
        chosen = np.sort(np.append(accepted, others[np.argsort(-values[others], kind="stable")[:count]]))
        output.writerow([photo, "|".join(tags[chosen[np.argsort(-values[chosen], kind="stable")]])])


if __name__ == "__main__":
    main(*sys.argv[1:])
