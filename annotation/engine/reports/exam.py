"""Held-out photos with their scores and their truth, and what would be selected for them."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from annotation.engine import holdout, metrics
from annotation.engine.corpus import Photos, Vocabulary
from annotation.engine.reports import controls
from annotation.engine.reports.findings import Row
from annotation.engine.reports.intervals import estimate
from annotation.engine.reports.study import FEWEST_PHOTOS, Study, Watched, require_photos
from annotation.engine.scorers.base import State
from annotation.engine.selection import Tuning
from annotation.engine.selection.trial import Trial
from annotation.engine.selection.tuning import Tuned, tune
from annotation.engine.selector import Selector
from annotation.engine.shoots import shoots_of

_MASKS = ("allowed", "judged", "truth")


@dataclass(frozen=True)
class Answers:
    """A scorer's trial, with the tuning for each of its parts that the other parts taught."""

    trial: Trial
    photo_ids: np.ndarray
    tunings: list[Tuning]
    ground_truth: str  # a `holdout.GroundTruth`, or "test" for photos from outside the library

    @classmethod
    def of(cls, tuned: Tuned, library: Photos) -> Answers | None:
        if tuned.trial is None:
            return None
        tunings = [replace(tuning, chosen=tuned.tuning.chosen) for tuning in tuned.tunings]
        return cls(tuned.trial, library.ids[tuned.trial.rows], tunings, str(tuned.report.ground_truth))

    def take(self, photos: np.ndarray) -> Answers:
        return replace(self, trial=self.trial.take(photos), photo_ids=self.photo_ids[photos])

    def to_arrays(self, vocabulary: Vocabulary) -> State:
        tag_ids = vocabulary.ids
        arrays = {"photo_ids": self.photo_ids, "ground_truth": np.array(self.ground_truth)}
        arrays |= {"tag_ids": tag_ids, "suggestible": vocabulary.suggestible}
        for part, tuning in enumerate(self.tunings):
            arrays |= {f"{part}/{name}": array for name, array in tuning.to_arrays(tag_ids).items()}
        return (
            arrays | vars(self.trial) | {name: np.packbits(getattr(self.trial, name), 1) for name in _MASKS}
        )

    @classmethod
    def from_arrays(cls, arrays: State, tag_ids: np.ndarray) -> Answers:
        """For a vocabulary that may since have changed. Nothing is known of its new tags."""
        _, old, new = np.intersect1d(arrays["tag_ids"], tag_ids, return_indices=True)
        trial = {field.name: arrays[field.name] for field in fields(Trial)}
        for name in ("scores", *_MASKS):
            stored = np.unpackbits(arrays[name], 1).view(bool) if name in _MASKS else arrays[name]
            trial[name] = np.zeros((len(stored), len(tag_ids)), stored.dtype)
            trial[name][:, new] = stored[:, old]
        trial["allowed"][:, new] |= ~arrays["suggestible"][old]  # so that none is taken for a start tag
        tunings = [
            Tuning.from_arrays({k[2:]: v for k, v in arrays.items() if k.startswith(f"{part}/")}, tag_ids)
            for part in range(holdout.PARTS)
        ]
        return cls(Trial(**trial), arrays["photo_ids"], tunings, arrays["ground_truth"].item())


@dataclass(frozen=True)
class Exam:
    answers: Answers
    selector: Selector

    @property
    def trial(self) -> Trial:
        return self.answers.trial

    @cached_property
    def offered(self) -> np.ndarray:
        """(n, T) bool."""
        rows = zip(self.trial.scores, self._given, strict=True)
        offered = [self.selector.offered(scores, np.flatnonzero(tags)) for scores, tags in rows]
        return np.array(offered, bool).reshape(self._given.shape)

    @cached_property
    def _given(self) -> np.ndarray:
        """(n, T) the start tags: they were scored, and could be suggested, yet are not allowed."""
        return self.selector.vocabulary.suggestible & ~self.trial.allowed & (self.trial.scores > 0)

    @cached_property
    def served(self) -> np.ndarray:
        """(n, T) bool: what the collection's settings select."""
        return self.selected()

    def selected(self, among: np.ndarray | bool = True, **settings: Any) -> np.ndarray:
        """The same with other `settings` of the selector, or a choice only `among` some tags."""
        selectors = [replace(self.selector, tuning=tuning, **settings) for tuning in self.answers.tunings]
        photos = zip(
            self.trial.parts,
            self.trial.scores,
            self.offered & among,
            self._given.sum(axis=1) > 0,
            strict=True,
        )
        columns = (selectors[part].selected(*photo) for part, *photo in photos)
        return metrics.as_mask(columns, self.trial.scores.shape[1])

    def f_scores(self, selected: np.ndarray) -> np.ndarray:
        return metrics.precision_recall_f(self.trial.truth, selected & self.trial.judged)[2]

    def measure(self, selected: np.ndarray, against: np.ndarray | None = None) -> Row:
        """Means over the photos. `gain` is in mF, over the selection that it is held `against`."""
        precision, recall, f = metrics.precision_recall_f(self.trial.truth, selected & self.trial.judged)
        gain = {} if against is None else estimate("gain", f - self.f_scores(against), self.trial.shoots)
        means = {"precision": precision, "recall": recall, "tags_per_photo": selected.sum(axis=1)}
        means["unjudged_per_photo"] = (selected & ~self.trial.judged).sum(axis=1)
        return (
            estimate("mean_f", f, self.trial.shoots) | gain | {k: float(v.mean()) for k, v in means.items()}
        )

    @property
    def strategy(self) -> str:
        return replace(self.selector, tuning=self.answers.tunings[0]).strategy_name

    @property
    def chose_strategy(self) -> bool:
        """Whether some of these photos made another strategy the default, and so would flatter it."""
        usual = replace(self.selector, tuning=replace(self.answers.tunings[0], chosen="")).strategy_name
        return self.answers.ground_truth != "test" and self.strategy != usual

    def reportable(self) -> np.ndarray:
        """(n,) bool: the photos that have a tag to find, and had no say in the strategy."""
        impartial = self.trial.parts == holdout.REPORTING_PART if self.chose_strategy else True
        return (self.trial.truth.sum(axis=1) > 0) & impartial

    def take(self, photos: np.ndarray) -> Exam:
        return Exam(self.answers.take(photos), self.selector)

    def rescored(self, scores: np.ndarray, selector: Selector) -> Exam:
        """The same photos with other scores, to which this exam's tunings do not apply."""
        tunings = [selector.tuning] * holdout.PARTS
        return Exam(
            replace(self.answers, trial=replace(self.trial, scores=scores), tunings=tunings), selector
        )


def sit(study: Study) -> Exam:
    """The exam that a report is on."""
    exam = Exam(answers_of(study, study.watched("Scoring held-out photos")), study.selector)
    exam = exam.take(exam.reportable())
    require_photos(exam.trial.shoots, "tagged photos that can be held out")
    return exam


def answers_of(study: Study, scorer: Watched) -> Answers:
    library = study.library
    if study.test is not None:
        return _on_test_photos(study, study.test, scorer)
    tagged = holdout.ground_truth(library)[1] & (np.diff(library.tags.indptr) > 0)
    shoots = shoots_of(library) if len(library) else np.zeros(0, int)
    require_photos(shoots[tagged], "tagged photos")
    tuned = tune(scorer, library, study.vocabulary, study.similarities, study.state, seed=study.seed)
    answers = Answers.of(tuned, library)
    if answers is None:
        require_photos(shoots[:0], "photos with a tag that may be suggested")
    assert answers
    return answers


def baseline(study: Study, exam: Exam) -> Exam:
    """The same photos, scored by how common each tag is."""
    shares = np.broadcast_to(controls.Frequency(study.library).shares, exam.trial.scores.shape)
    return exam.rescored(shares, replace(Selector.plain(study.vocabulary), strategy="expected-f"))


def description(study: Study, exam: Exam) -> list[str]:
    """What the exam was measured on, in sentences."""
    photos, shoots = len(exam.trial.rows), len(np.unique(exam.trial.shoots))
    sentences = [
        f"The {study.method} method, in a collection with {len(study.library):,} photos to learn from."
    ]
    if study.test is not None:
        return [
            *sentences,
            f"{photos:,} test photos with tags. Any tag that their table does not give is wrong.",
        ]
    sentences.append(
        f"{photos:,} of them were held out, from {shoots:,} shoots, with seed {study.seed}. Each was scored"
        " by a model, and cut by thresholds, that had seen nothing of its shoot."
    )
    if exam.chose_strategy:
        sentences.append(f"Other photos chose the strategy, {exam.strategy}.")
    if study.scorer.needs_start_tag:
        sentences.append("Each photo was given one of its tags to start from.")
    sentences.append(truth_caveat(exam.answers.ground_truth))
    if (exam.served & ~exam.trial.judged).any():
        sentences.append(
            "Tags that nobody judged, such as unused starter words, count as neither right nor wrong."
        )
    if photos < 3 * FEWEST_PHOTOS:
        sentences.append("With so few photos, take the figures as a rough guide.")
    return sentences


def truth_caveat(ground_truth: str) -> str:
    if ground_truth == "judged":
        return "The truth is the photos that are marked as completely tagged."
    return "The truth is the tags that people gave. They leave tags out, so precision is a lower bound."


def untagged(photos: Photos) -> Photos:
    return replace(photos, tags=sparse.csr_array(photos.tags.shape, dtype=np.float32))


def _on_test_photos(study: Study, test: Photos, scorer: Watched) -> Answers:
    scores = scorer.score(untagged(test), study.library, study.vocabulary, study.state)
    everything, rows = np.ones(scores.shape, bool), np.arange(len(test))
    shoots = shoots_of(test) if len(test) else rows
    allowed = everything & study.vocabulary.suggestible
    trial = Trial(rows, np.zeros_like(rows), shoots, scores, allowed, everything, test.tags.toarray() > 0)
    return Answers(trial, test.ids, [study.selector.tuning], "test")
