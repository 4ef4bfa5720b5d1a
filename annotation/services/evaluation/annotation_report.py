"""The annotation report: how well each tag is found, calibration, and the taggings that look wrong."""

from dataclasses import asdict, replace

import numpy as np

from annotation.engine import metrics
from annotation.engine.cooccurrence import tag_counts
from annotation.engine.evaluation.baselines import select_by_frequency
from annotation.engine.evaluation.cross_validation import Evaluation
from annotation.engine.evaluation.learning_curve import LearningCurve
from annotation.engine.sampling import is_large
from annotation.services.evaluation import wording
from annotation.services.evaluation.protocol import EvaluationConfig, evaluate
from annotation.services.evaluation.results import Chart, Column, ReportResult, Row, Table

TOP_FIVE = "best 5"
MIN_EXAMPLES = 5  # to call a tag weak, or its taggings mistaken
# A tagging is doubted only where the tag is otherwise found this well, and the score is this far off.
TRUSTED_F = 0.5
UNLIKELY, LIKELY = 0.03, 0.9
_LISTED = 15

_TAG_COLUMNS = [
    Column("tag", "Tag", "tag"),
    Column("examples", "Tagged photos", "count"),
    Column("held_out", "Held out", "count"),
    Column("precision", "Precision"),
    Column("recall", "Recall"),
    Column("f", "F"),
]


def measure(config: EvaluationConfig) -> ReportResult:
    evaluation = evaluate(config)
    config.progress("Measuring each tag", 0, 0)
    tables = [_labels(config, evaluation)]
    served = tables[0].row(wording.SERVED)
    tags = _tag_rows(config, evaluation)
    figures: Row = served | {"method": config.method, "photos": len(evaluation.photos), "tags": len(tags)}
    if config.scorer.calibrated:
        bands = evaluation.calibration_bands()
        # Nearly all tags are plainly absent from any photo, which would make every method look calibrated.
        figures["calibration_error"] = metrics.calibration_error([band for band in bands if band.low > 0])
        tables.append(_calibration(bands, figures["calibration_error"]))
    mistakes = _mistakes(config, evaluation)
    measured_on = wording.measured_on(config, evaluation)
    curve = LearningCurve.sample(evaluation, config.library, config.test, config.seed)
    del evaluation  # The curve's fits need the memory.
    tables += [
        _learning_curve(config, curve),
        _weakest(tags),
        mistakes,
        Table("tags", "Every tag", "As served, the commonest first.", _TAG_COLUMNS, tags),
    ]
    summary = (
        f"Averaged over {len(tags):,} tags, precision is {served['precision']:.0%} and recall is"
        f" {served['recall']:.0%} (F1 {served['f1']:.3f}), and {served['recalled']:,} of the tags are found"
        f" at least once. By photo, that is {wording.against_baseline(served)}."
    )
    return ReportResult(summary, measured_on, figures, tables)


def _labels(config: EvaluationConfig, evaluation: Evaluation) -> Table:
    in_use = (evaluation.served_by_tag.relevant > 0) | (tag_counts(config.library.tags) > 0)
    top_five = evaluation.select(
        in_use, strategy="top-k", top_count=5, eagerness=0, pins={}, noise=np.zeros_like(in_use)
    )
    baseline = select_by_frequency(evaluation, config.library)
    selections = {wording.SERVED: evaluation.served, TOP_FIVE: top_five, wording.BASELINE: baseline}
    rows = []
    for name, selection in selections.items():
        by_tag = asdict(evaluation.count_by_tag(selection).with_positives().macro_average())
        del by_tag["mean_f"]  # The table gives the mean over photos.
        rows.append({"selection": name} | evaluation.measure(selection, baseline) | by_tag)
    return Table(
        "labels",
        "Per-label figures",
        "Precision and recall are means over the tags, F1 is their harmonic mean, and N+ counts the tags that"
        f" were found. “{TOP_FIVE}” is the literature's protocol: five of the tags in use for every photo.",
        [
            Column("selection", "Selection", "text"),
            Column("precision", "Precision"),
            Column("recall", "Recall"),
            Column("f1", "F1"),
            Column("recalled", "N+", "count"),
            Column("mean_f", "mF by photo"),
            wording.GAIN,
        ],
        rows,
        compared=["precision", "recall", "f1", "recalled", "mean_f"],
    )


def _tag_rows(config: EvaluationConfig, evaluation: Evaluation) -> list[Row]:
    """Return a row for each tag that is on a held-out photo, the commonest first."""
    examples, counts = tag_counts(config.library.tags), evaluation.served_by_tag
    arrays = {
        "precision": counts.precision,
        "recall": counts.recall,
        "f": counts.f,
        "examples": examples,
        "held_out": counts.relevant,
        "tag_id": config.vocabulary.ids,
    }
    return [
        {"tag": config.vocabulary.names[column]} | {key: arrays[key][column].item() for key in arrays}
        for column in np.argsort(-examples, kind="stable")
        if counts.relevant[column]
    ]


def _weakest(tags: list[Row]) -> Table:
    rows = sorted((row for row in tags if row["held_out"] >= MIN_EXAMPLES), key=lambda row: row["f"])
    note = (
        f"Of those on {MIN_EXAMPLES} or more held-out photos. More examples, or a description of what the tag"
        " looks like, help most here."
    )
    return Table("weakest", "The weakest tags", note, _TAG_COLUMNS, rows[:_LISTED])


def _calibration(bands: list[metrics.CalibrationBand], error: float) -> Table:
    return Table(
        "calibration",
        "Calibration",
        "Suggestions in bands of confidence, and how many of each were right. From 10% up, the two are"
        f" {100 * error:.1f} points apart on average.",
        [
            Column("confidence", "Confidence", "share"),
            Column("accuracy", "Right", "share"),
            Column("ideal", "If calibrated", "share"),
            Column("count", "Suggestions", "count"),
        ],
        [asdict(band) | {"ideal": band.confidence} for band in bands],
        Chart("lines", ["accuracy", "ideal"], "Share that is right"),
    )


def _learning_curve(config: EvaluationConfig, curve: LearningCurve) -> Table:
    columns = [Column("photos", "Tagged photos", "count"), *wording.MEASURES]
    title = "Accuracy against the number of tagged photos"
    if config.scorer.needs_fit or config.scorer.needs_start_tag:
        note = "Not measured for methods that need a start tag, or that train a model for each tag."
        return Table("learning_curve", title, note, columns, [])

    # A large library's last point needs no fit of its own: the report's scores come from one such.
    last = [{"photos": curve.sizes[-1]} | curve.as_scored()] if is_large(len(config.library)) else []
    rows, sizes = [], curve.sizes[:-1] if last else curve.sizes
    for done, size in enumerate(sizes):
        on_step = config.on_step("Learning from fewer photos", done, len(sizes))
        rows.append({"photos": size} | curve.measure(config.scorer, size, on_step))
    rows += last
    note = (
        f"The same {len(curve.photos):,} photos each time, after learning from so many others drawn at"
        f" random. The choice is among the judged tags, by {curve.evaluation.selector.strategy_name}."
    )
    chart = Chart("log-lines", ["mean_f"], "mF")
    return Table("learning_curve", title, note, columns, rows, chart, compared=["mean_f"])


def _mistakes(config: EvaluationConfig, evaluation: Evaluation) -> Table:
    # Under settings that select next to nothing, no tag would seem well known.
    neutral = replace(evaluation, selector=replace(evaluation.selector, strategy=None, eagerness=0, pins={}))
    counts = neutral.served_by_tag
    trusted = np.flatnonzero((counts.f >= TRUSTED_F) & (counts.relevant >= MIN_EXAMPLES))
    holdout, cells = evaluation.holdout, np.ix_(evaluation.photos, trusted)
    scores, judged, truth = holdout.scores[cells], holdout.judged[cells], holdout.truth[cells]
    doubts = {
        "probably wrong": (truth & (scores < UNLIKELY), scores),
        "probably missing": (judged & ~truth & (scores > LIKELY), -scores),
    }
    rows = []
    for doubt, (mask, order) in doubts.items():
        surest_first = np.argwhere(mask)[np.argsort(order[mask], kind="stable")]
        rows += [
            {
                "photo": int(evaluation.photo_ids[row]),
                "tag": config.vocabulary.names[trusted[tag]],
                "tag_id": int(config.vocabulary.ids[trusted[tag]]),
                "doubt": doubt,
                "confidence": float(scores[row, tag]),
            }
            for row, tag in surest_first[:_LISTED]
        ]
    return Table(
        "mistakes",
        "Taggings that are probably mistakes",
        "Among the held-out photos, where a model that is usually right about the tag firmly disagrees."
        " Open a photo to put it right.",
        [
            Column("photo", "Photo", "photo"),
            Column("tag", "Tag", "tag"),
            Column("doubt", "It is", "text"),
            Column("confidence", "Confidence", "share"),
        ],
        rows,
    )
