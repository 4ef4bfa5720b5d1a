"""Accuracy against the number of tagged photos: whether tagging more would still help."""

import numpy as np

from annotation.engine.corpus import Photos
from annotation.engine.reports.exam import Exam, untagged
from annotation.engine.reports.findings import Chart, Column, Table
from annotation.engine.reports.selection import MEASURES
from annotation.engine.reports.study import Study
from annotation.engine.selector import Selector
from annotation.engine.shoots import shoots_of

SIZES = (0, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000)
MOST_TEST_PHOTOS = 500


def measure(study: Study, exam: Exam) -> Table:
    columns = [Column("photos", "Tagged photos", "count"), *MEASURES]
    title = "Accuracy against the number of tagged photos"
    if "held_out" in study.state or study.scorer.needs_start_tag:
        note = "Not measured for methods that need a start tag, or that train a model for each tag."
        return Table("learning_curve", title, note, columns, [])

    library, vocabulary = study.library, study.vocabulary
    random = np.random.default_rng(study.seed)
    exam, photos, pool = _split(study, exam, random)
    plain = Selector.plain(vocabulary, study.scorer.calibrated)
    sizes = [size for size in SIZES if size < len(pool) / 1.5] + [len(pool)]
    rows = []
    for done, size in enumerate(sizes):
        study.progress("Learning from fewer photos", done, len(sizes))
        known = library.take(np.sort(pool[:size]))
        state = study.scorer.fit(known, vocabulary) if size else {}
        scores = study.watched("Learning from fewer photos").score(photos, known, vocabulary, state)
        step = exam.rescored(scores, plain)
        rows.append({"photos": size} | step.measure(step.selected(exam.trial.judged)))
    note = (
        f"The same {len(photos):,} photos each time, after learning from so many others drawn at random."
        f" The choice is among the judged tags, by {plain.strategy_name}."
    )
    return Table(
        "learning_curve", title, note, columns, rows, Chart("log-lines", ["mean_f"], "mF"), ["mean_f"]
    )


def _split(study: Study, exam: Exam, random: np.random.Generator) -> tuple[Exam, Photos, np.ndarray]:
    """A smaller exam, its photos, and in random order the library rows that share no shoot with them."""
    candidates = np.flatnonzero(exam.trial.parts == exam.trial.parts.max())
    exam = exam.take(np.sort(random.permutation(candidates)[:MOST_TEST_PHOTOS]))
    if study.test is not None:
        return exam, untagged(study.test.take(exam.trial.rows)), random.permutation(len(study.library))
    apart = np.flatnonzero(~np.isin(shoots_of(study.library), exam.trial.shoots))
    return exam, untagged(study.library.take(exam.trial.rows)), random.permutation(apart)
