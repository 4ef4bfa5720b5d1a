"""How well each strategy chooses a photo's tags: the tables of paper A (arXiv 1409.4995)."""

from dataclasses import replace

import numpy as np

from annotation.engine import metrics
from annotation.engine.cooccurrence import similarity_matrix
from annotation.engine.reports.controls import BASELINE
from annotation.engine.reports.exam import Exam, baseline, description, sit
from annotation.engine.reports.findings import Chart, Column, Findings, Row, Table
from annotation.engine.reports.intervals import against_baseline, estimate
from annotation.engine.reports.study import FEWEST_PHOTOS, Study
from annotation.engine.selection import STRATEGIES

SERVED = "as served"
MEASURES = [
    Column("mean_f", "mF"),
    Column("precision", "Precision"),
    Column("recall", "Recall"),
    Column("tags_per_photo", "Tags a photo", "amount"),
]
UNJUDGED = Column("unjudged_per_photo", "Of them unjudged", "amount")
_MOST_COUNTED = 12
_EXAMPLES = 3
_MOST_NAMED = 15

Selections = dict[str, np.ndarray]


def measure(study: Study) -> Findings:
    exam = sit(study)
    trial, commonest = exam.trial, baseline(study, exam).served
    selections = _by_strategy(study, exam, "Trying each strategy")
    rows = [
        {"strategy": name} | exam.measure(selected, against=commonest)
        for name, selected in ({SERVED: exam.served} | selections | {BASELINE: commonest}).items()
    ]
    precisions = metrics.average_precisions(trial.truth, np.where(trial.judged, trial.scores, -1))
    ranking = estimate("mean_average_precision", precisions, trial.shoots)
    strategies = Table(
        "strategies",
        "Strategies",
        "mF is the mean of the photos' F-scores. It does not see unjudged tags, so mind how many a strategy"
        f" gives. All strategies cut the same ranking, whose mAP is {precisions.mean():.3f}. “{BASELINE}”"
        " ignores the photo and gives the commonest tags.",
        [
            Column("strategy", "Strategy", "text"),
            *MEASURES,
            UNJUDGED,
            Column("gain", "mF over frequency", "change"),
        ],
        rows,
        Chart("bars", ["mean_f"], "mF"),
        compared=[column.key for column in MEASURES],
    )
    served, top = strategies.row(SERVED), strategies.row("top-k")
    summary = (
        f"With {exam.strategy}, {served['precision']:.0%} of a photo's selected tags are right, and they"
        f" cover {served['recall']:.0%} of its true ones: mF {served['mean_f']:.3f}, against"
        f" {top['mean_f']:.3f} for a fixed number of tags. That is {against_baseline(served)}."
    )
    if (unjudged := served[UNJUDGED.key]) >= 1:
        summary += f" A photo also gets {unjudged:.1f} tags that nobody has judged."
    tables = [
        strategies,
        _seen_and_novel(
            "seen_and_novel",
            "Seen and novel tags",
            "A seen tag has held-out examples to learn a threshold from, and a novel tag has none.",
            exam,
            selections,
        ),
        _half_hidden(study, exam),
        _counts(exam, selections),
        _examples(study, exam, selections),
    ]
    figures = (
        served | ranking | {"method": study.method, "strategy": exam.strategy, "photos": len(trial.rows)}
    )
    return Findings(summary, description(study, exam), figures, tables)


def _by_strategy(study: Study, exam: Exam, stage: str, among: np.ndarray | bool = True) -> Selections:
    selections = {}
    for done, name in enumerate(STRATEGIES):
        study.progress(stage, done, len(STRATEGIES))
        selections[name] = exam.selected(among, strategy=name)
    return selections


def _half_hidden(study: Study, exam: Exam) -> Table:
    hidden = np.random.default_rng(study.seed).permutation(len(study.vocabulary)) % 2 == 0
    tunings = [replace(t, thresholds=np.where(hidden, np.nan, t.thresholds)) for t in exam.answers.tunings]
    if study.test is not None:  # A stored tuning keeps only the similarities of its own novel tags.
        tunings = [replace(tunings[0], similarities=similarity_matrix(study.library.tags))]
    halved = Exam(replace(exam.answers, tunings=tunings), exam.selector)
    in_use = exam.trial.judged & exam.trial.truth.any(axis=0)
    return _seen_and_novel(
        "half_hidden",
        "With half of the tags made novel",
        "The paper's setting: the choice is among the tags that these photos have, and a random half of those"
        " lose their thresholds. The scores stay as they are.",
        halved,
        _by_strategy(study, halved, "Hiding half of the thresholds", in_use),
    )


def _seen_and_novel(name: str, title: str, note: str, exam: Exam, selections: Selections) -> Table:
    trial = exam.trial
    seen = np.array([tuning.seen for tuning in exam.answers.tunings])[trial.parts]

    def within(kind: str, tags: np.ndarray, selected: np.ndarray) -> Row:
        rows = (trial.truth & tags).any(axis=1)
        mean_f = metrics.mean_f((trial.truth & tags)[rows], (selected & trial.judged & tags)[rows])
        return {
            f"{kind}_f": mean_f if rows.sum() >= FEWEST_PHOTOS else None,
            f"{kind}_per_photo": float((selected & tags).sum(axis=1).mean()),
        }

    return Table(
        name,
        title,
        f"{note} Each side's mF is over the photos that have such a tag, and needs {FEWEST_PHOTOS} of them.",
        [
            Column("strategy", "Strategy", "text"),
            Column("mean_f", "mF"),
            Column("seen_f", "mF, seen"),
            Column("novel_f", "mF, novel"),
            Column("seen_per_photo", "Seen a photo", "amount"),
            Column("novel_per_photo", "Novel a photo", "amount"),
        ],
        [
            {"strategy": strategy}
            | estimate("mean_f", exam.f_scores(selected), trial.shoots)
            | within("seen", seen, selected)
            | within("novel", ~seen, selected)
            for strategy, selected in selections.items()
        ],
        compared=["mean_f"],
    )


def _counts(exam: Exam, selections: Selections) -> Table:
    masks = {"people": exam.trial.truth} | {name: selections[name] for name in ("adaptive", "expected-f")}
    shares = {
        name: np.bincount(mask.sum(axis=1).clip(max=_MOST_COUNTED), minlength=_MOST_COUNTED + 1) / len(mask)
        for name, mask in masks.items()
    }
    return Table(
        "tag_counts",
        "The number of tags a photo",
        f"The share of the photos that get so many tags. {_MOST_COUNTED} stands for that many or more.",
        [Column("tags", "Tags", "count"), *(Column(name, name, "share") for name in shares)],
        [{"tags": n} | {name: float(shares[name][n]) for name in shares} for n in range(_MOST_COUNTED + 1)],
        Chart("lines", list(shares), "Share of photos"),
    )


def _examples(study: Study, exam: Exam, selections: Selections) -> Table:
    trial, shown = exam.trial, ("top-k", "adaptive", "expected-f")
    # Tenths of the way along, so that the examples are good and bad but no freaks.
    ranked = np.argsort(-exam.f_scores(selections["adaptive"]), kind="stable")
    good, bad = (ranked[place : place + _EXAMPLES] for place in (len(ranked) // 10, len(ranked) * 9 // 10))

    def names(row: int, mask: np.ndarray, most: int = _MOST_NAMED) -> list[str]:
        columns = exam.selector.best(trial.scores[row], mask[row], most)
        beyond = np.count_nonzero(mask[row]) - most
        return [study.vocabulary.names[c] for c in columns] + ([f"and {beyond:,} more"] if beyond > 0 else [])

    return Table(
        "examples",
        "Examples",
        "Photos from the best and the worst tenth by adaptive selection's F-score. Right tags are marked.",
        [
            Column("photo", "Photo", "photo"),
            Column("result", "Result", "text"),
            Column("truth", "People", "tags"),
            *(Column(name, name, "tags") for name in shown),
        ],
        [
            {
                "photo": int(exam.answers.photo_ids[row]),
                "result": result,
                "truth": names(row, trial.truth, len(study.vocabulary)),
            }
            | {name: names(row, selections[name]) for name in shown}
            for result, rows in (("good", good), ("bad", bad))
            for row in rows
        ],
    )
