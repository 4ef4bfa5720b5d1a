"""Choosing tags from another system's scores in files. It needs no database."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from scipy import sparse

from annotation.engine import cooccurrence
from annotation.engine.corpus import tag_matrix
from annotation.engine.selection import Tuning, score_matrices
from annotation.formats.errors import FormatError, quoted, reading
from annotation.formats.keywords import name_key
from annotation.formats.path_matching import NoMatch, PathIndex
from annotation.formats.tables.spreadsheets import Problem
from annotation.formats.tables.tag_sets import read_tag_sets
from annotation.papers.formats import imageclef_files, score_tables
from annotation.papers.formats.imageclef_files import Sample
from annotation.papers.formats.matrices import Matrix, check_size
from annotation.papers.formats.truth_tables import read_truth
from annotation.services.core.errors import Refused

Read = TypeVar("Read")


@dataclass(frozen=True)
class Scores:
    matrix: Matrix  # its columns are in the order of their names, which breaks ties
    samples: list[Sample] | None  # for an ImageCLEF run


@dataclass(frozen=True)
class Training:
    scores: Matrix
    truth: Matrix  # with the same rows
    unmatched: int = 0  # photos of the ground truth that have no scores


@dataclass(frozen=True)
class Settings:
    strategy: str
    similarities: sparse.csr_array | None
    weight: float | None  # None: tuned
    k: int


@dataclass(frozen=True)
class Selections:
    scores: Scores
    selected: np.ndarray  # shaped like the scores
    summary: str

    def lines(self, form: str) -> Iterator[str]:
        matrix, samples = self.scores.matrix, self.scores.samples
        if form == "imageclef" and samples:
            return imageclef_files.write_run(samples, matrix, self.selected)
        if form == "jsonl":
            return score_tables.write_jsonl(self._selections())
        for tag in matrix.tags:
            if "|" in tag:
                raise Refused(
                    f"The tag {quoted(tag)} has the '|' that joins tags in CSV. Use --format jsonl."
                )
        return score_tables.write_csv(self._selections())

    def _selections(self) -> Iterator[score_tables.Selection]:
        matrix = self.scores.matrix
        for photo, values, selected in zip(matrix.photos, matrix.values, self.selected, strict=True):
            columns = np.flatnonzero(selected)
            best_first = columns[np.argsort(-values[columns], kind="stable")].tolist()
            yield photo, {matrix.tags[column]: values.item(column) for column in best_first}


def read_scores(path: Path, concept_lists: Path | None = None, encoding: str = "") -> Scores:
    """Read scores, with the tags sorted by name. With concept lists, the file is an ImageCLEF run."""
    samples = None
    if concept_lists:
        samples = _read(concept_lists, imageclef_files.read_concept_lists, encoding)
        matrix = _read(path, partial(imageclef_files.read_run, samples=samples), encoding)
    else:
        matrix = _read(path, score_tables.read_scores, encoding)
    tags = sorted(matrix.tags, key=name_key)
    return Scores(replace(matrix, tags=tags, values=_columns(matrix, tags)), samples)


def read_training(scores: Scores, truth_path: Path, encoding: str = "") -> Training:
    """Read ground truth, and keep the photos that have both scores and ground truth."""
    matrix = scores.matrix
    if scores.samples:
        reader = partial(imageclef_files.read_ground_truth, samples=scores.samples)
        return Training(matrix, _read(truth_path, reader, encoding))
    truth = _read(truth_path, read_truth, encoding)
    pairs: dict[int, int] = {}  # from a row of the scores to its row of the ground truth
    for own, row in enumerate(_rows_named(truth.photos, matrix.photos)):
        if row is not None and pairs.setdefault(row, own) != own:
            both = " and ".join(quoted(truth.photos[at]) for at in (pairs[row], own))
            raise Refused(f"{truth_path}: {both} both mean {quoted(matrix.photos[row])}. Keep one.")
    if not pairs:
        example = f"It has {quoted(''.join(truth.photos[:1]))}, and they have {quoted(matrix.photos[0])}."
        raise Refused(f"{truth_path} names none of the photos of the training scores. {example}")
    rows = sorted(pairs)
    photos = [matrix.photos[row] for row in rows]
    return Training(
        replace(matrix, photos=photos, values=matrix.values[rows]),
        replace(truth, photos=photos, values=truth.values[[pairs[row] for row in rows]]),
        len(truth.photos) - len(pairs),
    )


def similarities_from_tag_sets(path: Path, tags: Sequence[str], encoding: str = "") -> sparse.csr_array:
    """Compute Flickr Context Similarity, from how often the tags stand in one set."""
    columns = {name_key(tag): column for column, tag in enumerate(tags)}
    sets = []
    with reading(path) as file:
        for entry in read_tag_sets(file, encoding).entries:
            if isinstance(entry, Problem):
                raise FormatError(f"Line {entry.line}: {entry.message}")
            sets.append([columns[key] for key in entry if key in columns])
    return cooccurrence.similarity_matrix(tag_matrix(sets, len(tags)))


def read_similarities(path: Path, tags: Sequence[str], encoding: str = "") -> sparse.csr_array:
    """Read the similarities among `tags`. A pair that is given one way round holds both ways."""
    table = _read(path, score_tables.read_similarities, encoding)
    columns = {name_key(tag): column for column, tag in enumerate(tags)}
    rows = np.array([columns.get(name_key(name), -1) for name in table.photos])
    others = np.array([columns.get(name_key(name), -1) for name in table.tags])
    first, second = np.nonzero(~np.isnan(table.values) & (rows >= 0)[:, None] & (others >= 0))
    values, first, second = table.values[first, second], rows[first], others[second]
    # Eq. 3 reads a seen tag's row, so the pairs as given come second: their first tag is the novel one.
    places = np.concatenate([second * len(tags) + first, first * len(tags) + second])
    places, kept = np.unique(places, return_index=True)
    return sparse.csr_array((np.tile(values, 2)[kept], np.divmod(places, len(tags))), (len(tags), len(tags)))


def choose(scores: Scores, training: Training | None, settings: Settings) -> Selections:
    """Fit thresholds on the training photos, if any, and select tags for all the scores."""
    tags, values = scores.matrix.tags, scores.matrix.values
    train_values, truth = np.full((2, 1, len(tags)), np.nan)
    if training:
        train_values, truth = _columns(training.scores, tags), _columns(training.truth, tags)
        if not ((truth == 1) & ~np.isnan(train_values)).any():
            raise Refused("The ground truth gives no photo a tag for which it has a score. Check the names.")
    try:
        tuning = score_matrices.fit(train_values, truth, settings.similarities, settings.weight, settings.k)
    except ValueError as error:
        raise Refused(str(error)) from error
    untrained = np.isnan(tuning.means)
    tuning.means[untrained], tuning.deviations[untrained] = score_matrices.moments(values[:, untrained])
    selected = score_matrices.select(settings.strategy, values, tuning)
    return Selections(scores, selected, _summary(selected, training, settings, tuning))


def _read(path: Path, reader: Callable[..., Read], encoding: str) -> Read:
    with reading(path) as file:
        return reader(file, encoding=encoding)


def _columns(matrix: Matrix, tags: Sequence[str]) -> np.ndarray:
    """The matrix's values for those tags, with NaN for one that it lacks. They may be the matrix's own."""
    if matrix.tags == tags:
        return matrix.values
    check_size(len(matrix.photos), len(tags))
    known = {name_key(tag): column for column, tag in enumerate(matrix.tags)}
    columns = np.array([known.get(name_key(tag), -1) for tag in tags])
    if (columns < 0).all():
        return np.full((len(matrix.photos), len(tags)), np.nan)
    values = matrix.values.take(columns, axis=1)
    values[:, columns < 0] = np.nan
    return values


def _rows_named(names: Sequence[str], photos: Sequence[str]) -> list[int | None]:
    """For each name of the ground truth, its row among the photos with scores."""
    known, matches = PathIndex(with_stems=True), {}
    for row, photo in enumerate(photos):
        known.add(photo, row)
    for name in names:
        try:
            matches[name] = known.find(name)
        except NoMatch:
            continue
        except FormatError as error:
            raise Refused(f"{quoted(name)} in the ground truth: {error}") from error
    return [matches[name].target if name in matches else None for name in names]


def _summary(selected: np.ndarray, training: Training | None, settings: Settings, tuning: Tuning) -> str:
    seen, similarities = tuning.seen, tuning.similarities
    facts = [
        f"{settings.strategy}: {selected.sum() / len(selected):.1f} tags each for {len(selected):,} photos",
        f"{seen.sum():,} seen and {(~seen).sum():,} novel tags",
        f"learned on {len(training.truth.photos):,} photos" if training else "no ground truth",
    ]
    if training and training.unmatched:
        facts.append(f"{training.unmatched:,} more in the ground truth have no scores")
    if settings.similarities is not None:
        similar = np.count_nonzero(abs(similarities[seen][:, ~seen]).sum(axis=0))
        facts.append(f"{similar:,} novel tags are similar to a seen one; w = {tuning.weight:g}")
    return "; ".join(facts) + "."
