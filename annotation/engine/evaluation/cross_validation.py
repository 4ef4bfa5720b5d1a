"""Held-out scores with their thresholds, and what a `Selector` achieves on them."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from annotation.engine import metrics
from annotation.engine.corpus import Vocabulary, positions
from annotation.engine.evaluation.holdout_scores import HoldoutScores, compact
from annotation.engine.holdout import PARTS, REPORTING_PART
from annotation.engine.metrics import ConfusionCounts
from annotation.engine.scorers.base import State
from annotation.engine.selection import Tuning
from annotation.engine.selector import Selector

Selection = list[np.ndarray]  # for each evaluated photo, the selected columns, best first

_MASKS = ("allowed", "judged", "truth")


@dataclass(frozen=True)
class CrossValidation:
    """Held-out scores, and for each of their parts a tuning that was fitted on the other parts."""

    holdout: HoldoutScores
    photo_ids: np.ndarray
    tunings: list[Tuning]
    ground_truth: str  # a `holdout.GroundTruth`, or "test" for photos from outside the library

    def take(self, photos: np.ndarray) -> CrossValidation:
        """Copy the given photos."""
        holdout = HoldoutScores(**{name: array[photos] for name, array in vars(self.holdout).items()})
        return replace(self, holdout=holdout, photo_ids=self.photo_ids[photos])

    def to_arrays(self, vocabulary: Vocabulary) -> State:
        """Return plain arrays to store with the fitted model."""
        arrays = vars(self.holdout) | {
            "photo_ids": self.photo_ids,
            "ground_truth": np.array(self.ground_truth),
            "tag_ids": vocabulary.ids,
            "suggestible": vocabulary.suggestible,
        }
        for name in _MASKS:
            arrays[name] = np.packbits(arrays[name], axis=1)
        for part, tuning in enumerate(self.tunings):
            arrays |= {f"{part}/{name}": array for name, array in tuning.to_arrays(vocabulary.ids).items()}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: State, tag_ids: np.ndarray) -> CrossValidation:
        """Read what `to_arrays` stored, for a vocabulary that may have changed. New tags are unjudged."""
        stored_ids = arrays["tag_ids"]
        holdout = {field.name: arrays[field.name] for field in fields(HoldoutScores)}
        # Or a tag that has become suggestible would be taken for a start tag.
        holdout["allowed"] = holdout["allowed"] | np.packbits(~arrays["suggestible"])
        for name in _MASKS:
            mask = np.unpackbits(holdout[name], axis=1, count=len(stored_ids)).view(bool)
            holdout[name] = compact(_reindexed(mask, stored_ids, tag_ids))
        holdout["scores"] = _reindexed(holdout["scores"], stored_ids, tag_ids)

        tunings = []
        for part in range(PARTS):
            prefix = f"{part}/"
            stored = {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
            tunings.append(Tuning.from_arrays(stored, tag_ids))
        return cls(HoldoutScores(**holdout), arrays["photo_ids"], tunings, arrays["ground_truth"].item())


@dataclass(frozen=True)
class TagScores:
    """One tag's scores on the held-out photos that were judged on it."""

    photos: np.ndarray  # their rows in the cross-validation
    photo_ids: np.ndarray
    scores: np.ndarray
    truth: np.ndarray
    ground_truth: str

    @classmethod
    def from_arrays(cls, arrays: State, tag_id: int) -> TagScores:
        """Read one tag from what `CrossValidation.to_arrays` stored. A newer tag has no photo."""
        [column] = positions(arrays["tag_ids"], [tag_id])
        byte, bit = divmod(int(column), 8)
        judged, truth = (
            np.unpackbits(arrays[name][:, [byte]], axis=1)[:, bit] for name in ("judged", "truth")
        )
        photos = np.flatnonzero(judged * (column >= 0))
        values = arrays["photo_ids"][photos], arrays["scores"][photos, column], truth[photos] > 0
        return cls(photos, *values, arrays["ground_truth"].item())


@dataclass(frozen=True)
class Evaluation:
    """Selects tags for held-out photos as `selector` would serve them, and counts how many are right.

    Each photo is selected for with its part's tuning, in place of the selector's own.
    """

    cross_validation: CrossValidation
    selector: Selector
    photos: np.ndarray  # the rows of `holdout` that are evaluated

    @classmethod
    def of(cls, cross_validation: CrossValidation, selector: Selector) -> Evaluation:
        return cls(cross_validation, selector, np.arange(len(cross_validation.photo_ids)))

    @property
    def holdout(self) -> HoldoutScores:
        return self.cross_validation.holdout

    @property
    def shoots(self) -> np.ndarray:
        return self.holdout.shoots[self.photos]

    @property
    def parts(self) -> np.ndarray:
        return self.holdout.parts[self.photos]

    @property
    def photo_ids(self) -> np.ndarray:
        return self.cross_validation.photo_ids[self.photos]

    @property
    def strategy(self) -> str:
        return replace(self.selector, tuning=self.cross_validation.tunings[0]).strategy_name

    @property
    def chose_strategy(self) -> bool:
        """Whether some of these photos made another strategy the default, and so would flatter it."""
        if self.cross_validation.ground_truth == "test":
            return False
        without_choice = replace(self.cross_validation.tunings[0], chosen="")
        return self.strategy != replace(self.selector, tuning=without_choice).strategy_name

    def take(self, photos: np.ndarray) -> Evaluation:
        return replace(self, photos=self.photos[photos])

    def with_positives(self) -> Evaluation:
        """Keep the photos that have a tag to find."""
        return self.take(np.any(self.holdout.truth, axis=1)[self.photos])

    def reporting_part(self) -> Evaluation:
        """Keep the photos that never have a say in the choice of strategy."""
        return self.take(self.parts == REPORTING_PART)

    def reportable(self) -> Evaluation:
        """Keep the photos that have a tag to find, and did not choose the strategy."""
        return (self.reporting_part() if self.chose_strategy else self).with_positives()

    def with_tunings(self, tunings: list[Tuning]) -> Evaluation:
        return replace(self, cross_validation=replace(self.cross_validation, tunings=tunings))

    def with_scores(self, scores: np.ndarray, selector: Selector) -> Evaluation:
        """Evaluate other scores for all of `holdout`, with another selector and its own tuning."""
        holdout = replace(self.holdout, scores=scores)
        rescored = replace(self.cross_validation, holdout=holdout, tunings=[selector.tuning] * PARTS)
        return Evaluation(rescored, selector, self.photos)

    @cached_property
    def served(self) -> Selection:
        """The selection under the selector's own settings."""
        return self.select()

    def select(self, among: np.ndarray | None = None, **settings: Any) -> Selection:
        """Select with other `settings` of the selector, or only among the judged tags of a (T,) mask."""
        holdout, tunings = self.holdout, self.cross_validation.tunings
        selectors = [replace(self.selector, tuning=tuning, **settings) for tuning in tunings]
        selection = []
        for photo, (packed, start_tags) in zip(self.photos, self._offers, strict=True):
            offered = np.unpackbits(packed, count=holdout.scores.shape[1]).view(bool)
            if among is not None:
                offered &= among & holdout.judged[photo]
            selector = selectors[holdout.parts[photo]]
            columns = selector.selected(holdout.scores[photo], offered, len(start_tags) > 0, start_tags)
            selection.append(columns.astype(np.int32))
        return selection

    def measure(self, selection: Selection, baseline: Selection | None = None) -> dict[str, float]:
        """Return a selection's means over the photos. `gain` is its mean F-score less the `baseline`'s."""
        counts = self.count_by_photo(selection)
        figures = metrics.mean_with_interval("mean_f", counts.f, self.shoots)
        if baseline is not None:
            gains = counts.f - self.count_by_photo(baseline).f
            figures |= metrics.mean_with_interval("gain", gains, self.shoots)
        return figures | {
            "precision": float(counts.precision.mean()),
            "recall": float(counts.recall.mean()),
            "tags_per_photo": float(counts.selected.mean()),
            "unjudged_per_photo": float(counts.unjudged.mean()),
        }

    def count_by_photo(self, selection: Selection, tags_by_part: np.ndarray | None = None) -> ConfusionCounts:
        """Count each photo's tags. With a (parts, T) mask `tags_by_part`, only those tags count."""
        counts = []
        for photo, columns in zip(self.photos, selection, strict=True):
            truth, judged = self.holdout.truth[photo], self.holdout.judged[photo][columns]
            if tags_by_part is not None:
                counted = tags_by_part[self.holdout.parts[photo]]
                truth, judged = truth & counted, judged[counted[columns]]
            counts.append([np.count_nonzero(mask) for mask in (truth, truth[columns], judged, ~judged)])
        return ConfusionCounts(*np.array(counts, int).reshape(-1, 4).T)

    def count_by_tag(self, selection: Selection) -> ConfusionCounts:
        """Count each tag's photos."""
        relevant, hits, proposed, unjudged = np.zeros((4, self.holdout.truth.shape[1]), int)
        for photo, columns in zip(self.photos, selection, strict=True):
            truth, judged = self.holdout.truth[photo], self.holdout.judged[photo][columns]
            relevant[truth] += 1
            hits[columns] += truth[columns]
            proposed[columns] += judged
            unjudged[columns] += ~judged
        return ConfusionCounts(relevant, hits, proposed, unjudged)

    @cached_property
    def served_by_tag(self) -> ConfusionCounts:
        return self.count_by_tag(self.served)

    def average_precisions(self) -> np.ndarray:
        """Return the average precision of each photo's ranking of the judged tags."""
        return metrics.average_precisions(self._judged(self.holdout.truth), self._judged(self.holdout.scores))

    def calibration_bands(self) -> list[metrics.CalibrationBand]:
        return metrics.calibration_bands(self._judged(self.holdout.truth), self._judged(self.holdout.scores))

    def _judged(self, matrix: np.ndarray) -> metrics.Rows:
        return (matrix[photo][self.holdout.judged[photo]] for photo in self.photos)

    @cached_property
    def _offers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each photo, the offered tags as packed bits, and the columns of its start tags."""
        offers = []
        for photo in self.photos:
            scores, allowed = self.holdout.scores[photo], self.holdout.allowed[photo]
            # Start tags were scored, and could be suggested, yet are not allowed.
            start_tags = np.flatnonzero(self.selector.vocabulary.suggestible & ~allowed & (scores > 0))
            offers.append((np.packbits(self.selector.offered(scores, start_tags)), start_tags))
        return offers


def _reindexed(matrix: np.ndarray, old_ids: np.ndarray, new_ids: np.ndarray) -> np.ndarray:
    """Move a matrix's columns from one list of tag ids to another. Added columns are zero."""
    if np.array_equal(old_ids, new_ids):
        return matrix
    _, old, new = np.intersect1d(old_ids, new_ids, return_indices=True)
    moved = np.zeros((len(matrix), len(new_ids)), matrix.dtype)
    for moved_row, row in zip(moved, matrix, strict=True):  # All at once would take a third copy.
        moved_row[new] = row[old]
    return moved
