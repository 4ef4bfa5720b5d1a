"""The selection report: how well each strategy chooses a photo's tags, as in paper A's tables."""

from dataclasses import replace

import numpy as np

from annotation.engine.evaluation.baselines import select_by_frequency
from annotation.engine.evaluation.cross_validation import Evaluation, Selection
from annotation.engine.evaluation.tuning import library_similarities
from annotation.engine.metrics import mean_with_interval
from annotation.engine.selection import STRATEGIES
from annotation.services.evaluation import wording
from annotation.services.evaluation.protocol import MIN_PHOTOS, EvaluationConfig, evaluate
from annotation.services.evaluation.results import Chart, Column, ReportResult, Row, Table

_MAX_TAG_COUNT = 12
_EXAMPLES = 3
_MAX_NAMES = 15

Selections = dict[str, Selection]  # by strategy


def measure(config: EvaluationConfig) -> ReportResult:
    evaluation = evaluate(config)
    selections = _by_strategy(config, evaluation, "Trying each strategy")
    ranking = mean_with_interval("mean_average_precision", evaluation.average_precisions(), evaluation.shoots)
    strategies = _strategies(config, evaluation, selections, ranking["mean_average_precision"])
    tables = [
        strategies,
        _seen_and_novel(
            "seen_and_novel",
            "Seen and novel tags",
            "A seen tag has held-out examples to learn a threshold from, and a novel tag has none.",
            evaluation,
            selections,
        ),
        _half_hidden(config, evaluation),
        _tag_counts(evaluation, selections),
        _examples(config, evaluation, selections),
    ]
    served, top_k = strategies.row(wording.SERVED), strategies.row("top-k")
    summary = (
        f"With {evaluation.strategy}, {served['precision']:.0%} of a photo's selected tags are right, and"
        f" they cover {served['recall']:.0%} of its true ones: mF {served['mean_f']:.3f}, against"
        f" {top_k['mean_f']:.3f} for a fixed number of tags. That is {wording.against_baseline(served)}."
    )
    if served["unjudged_per_photo"] >= 1:
        summary += f" A photo also gets {served['unjudged_per_photo']:.1f} tags that nobody has judged."
    facts = {"method": config.method, "strategy": evaluation.strategy, "photos": len(evaluation.photos)}
    return ReportResult(summary, wording.measured_on(config, evaluation), served | ranking | facts, tables)


def _by_strategy(
    config: EvaluationConfig, evaluation: Evaluation, stage: str, among: np.ndarray | None = None
) -> Selections:
    selections = {}
    for done, name in enumerate(STRATEGIES):
        config.progress(stage, done, len(STRATEGIES))
        selections[name] = evaluation.select(among, strategy=name)
    return selections


def _strategies(
    config: EvaluationConfig, evaluation: Evaluation, selections: Selections, mean_average_precision: float
) -> Table:
    baseline = select_by_frequency(evaluation, config.library)
    selections = {wording.SERVED: evaluation.served, **selections, wording.BASELINE: baseline}
    return Table(
        "strategies",
        "Strategies",
        "mF is the mean of the photos' F-scores. It does not see unjudged tags, so mind how many a strategy"
        f" gives. All strategies cut the same ranking, whose mAP is {mean_average_precision:.3f}."
        f" “{wording.BASELINE}” ignores the photo and gives the commonest tags.",
        [Column("strategy", "Strategy", "text"), *wording.MEASURES, wording.UNJUDGED, wording.GAIN],
        [{"strategy": name} | evaluation.measure(selections[name], baseline) for name in selections],
        Chart("bars", ["mean_f"], "mF"),
        compared=[column.key for column in wording.MEASURES],
    )


def _half_hidden(config: EvaluationConfig, evaluation: Evaluation) -> Table:
    hidden = np.random.default_rng(config.seed).permutation(len(config.vocabulary)) % 2 == 0
    tunings = [
        replace(tuning, thresholds=np.where(hidden, np.nan, tuning.thresholds))
        for tuning in evaluation.cross_validation.tunings
    ]
    if config.test is not None:  # A stored tuning keeps only the similarities of its own novel tags.
        tunings = [replace(tunings[0], similarities=library_similarities(config.library))]
    halved = evaluation.with_tunings(tunings)
    return _seen_and_novel(
        "half_hidden",
        "With half of the tags made novel",
        "The paper's setting: the choice is among the tags that these photos have, and a random half of those"
        " lose their thresholds. The scores stay as they are.",
        halved,
        _by_strategy(config, halved, "Hiding half of the thresholds", evaluation.served_by_tag.relevant > 0),
    )


def _seen_and_novel(
    name: str, title: str, note: str, evaluation: Evaluation, selections: Selections
) -> Table:
    seen = np.array([tuning.seen for tuning in evaluation.cross_validation.tunings])
    rows = []
    for strategy, selection in selections.items():
        row: Row = {"strategy": strategy}
        row |= mean_with_interval("mean_f", evaluation.count_by_photo(selection).f, evaluation.shoots)
        for side, tags in (("seen", seen), ("novel", ~seen)):
            counts = evaluation.count_by_photo(selection, tags)
            f_scores = counts.with_positives().f
            row[f"{side}_f"] = float(f_scores.mean()) if len(f_scores) >= MIN_PHOTOS else None
            row[f"{side}_per_photo"] = float(counts.selected.mean())
        rows.append(row)
    return Table(
        name,
        title,
        f"{note} Each side's mF is over the photos that have such a tag, and needs {MIN_PHOTOS} of them.",
        [
            Column("strategy", "Strategy", "text"),
            Column("mean_f", "mF"),
            Column("seen_f", "mF, seen"),
            Column("novel_f", "mF, novel"),
            Column("seen_per_photo", "Seen a photo", "amount"),
            Column("novel_per_photo", "Novel a photo", "amount"),
        ],
        rows,
        compared=["mean_f"],
    )


def _tag_counts(evaluation: Evaluation, selections: Selections) -> Table:
    counts = {"people": evaluation.count_by_photo(evaluation.served).relevant}
    for name in ("adaptive", "expected-f"):
        counts[name] = evaluation.count_by_photo(selections[name]).selected
    rows: list[Row] = []
    for number in range(_MAX_TAG_COUNT + 1):
        shares = {name: float(np.mean(counts[name].clip(max=_MAX_TAG_COUNT) == number)) for name in counts}
        rows.append({"tags": number} | shares)
    return Table(
        "tag_counts",
        "The number of tags a photo",
        f"The share of the photos that get so many tags. {_MAX_TAG_COUNT} stands for that many or more.",
        [Column("tags", "Tags", "count"), *(Column(name, name, "share") for name in counts)],
        rows,
        Chart("lines", list(counts), "Share of photos"),
    )


def _examples(config: EvaluationConfig, evaluation: Evaluation, selections: Selections) -> Table:
    holdout, strategies = evaluation.holdout, ("top-k", "adaptive", "expected-f")

    def names(columns: np.ndarray, limit: int | None = None) -> list[str]:
        listed = [config.vocabulary.names[column] for column in columns[:limit]]
        left_out = len(columns) - len(listed)
        return [*listed, f"and {left_out:,} more"] if left_out else listed

    ranked = np.argsort(-evaluation.count_by_photo(selections["adaptive"]).f, kind="stable")
    rows = []
    # A tenth of the way from either end, so that the examples are good and bad but no freaks.
    for result, start in (("good", len(ranked) // 10), ("bad", len(ranked) * 9 // 10)):
        for index in ranked[start : start + _EXAMPLES]:
            photo = evaluation.photos[index]
            truth = config.selector.best(holdout.scores[photo], holdout.truth[photo], len(config.vocabulary))
            row = {"photo": int(evaluation.photo_ids[index]), "result": result, "truth": names(truth)}
            rows.append(row | {name: names(selections[name][index], _MAX_NAMES) for name in strategies})
    return Table(
        "examples",
        "Examples",
        "Photos from the best and the worst tenth by adaptive selection's F-score. Right tags are marked.",
        [
            Column("photo", "Photo", "photo"),
            Column("result", "Result", "text"),
            Column("truth", "People", "tags"),
            *(Column(name, name, "tags") for name in strategies),
        ],
        rows,
    )
