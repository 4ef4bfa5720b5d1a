"""The recommendation report's tables, from the lists that the methods gave."""

from dataclasses import dataclass

import numpy as np

from annotation.engine.cooccurrence import tag_counts
from annotation.engine.reports import rankings
from annotation.engine.reports.controls import BASELINE
from annotation.engine.reports.findings import Chart, Column, Row, Table
from annotation.engine.reports.intervals import estimate
from annotation.engine.reports.questions import Questions
from annotation.engine.reports.study import FEWEST_PHOTOS, Study

COUNTS = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 40)
MOST_FREQUENT = 50

Lists = dict[str, np.ndarray]  # by method: (questions, places) columns


@dataclass(frozen=True)
class Concreteness:
    """By column: how well a photo predicts each tag (NaN if that is not known), and which are noise."""

    predictability: np.ndarray
    noise: np.ndarray


def methods(name: str, title: str, note: str, questions: Questions, lists: Lists, count: int) -> Table:
    relevant = questions.truth.sum(axis=1)
    commonest = questions.hits(lists[BASELINE], count).sum(axis=1)

    def row(method: str) -> Row:
        right = questions.hits(lists[method], count)
        correct = right.sum(axis=1)
        values = {
            "correct": correct,
            "precision": correct / count,
            "recall": correct / relevant,
            "papers_map": rankings.papers_average_precisions(right),
            "standard_map": rankings.standard_average_precisions(right, relevant),
            "gain": correct - commonest,
        }
        return {"method": method} | {
            k: v for key in values for k, v in questions.mean(key, values[key]).items()
        }

    return Table(
        name,
        title,
        f"{note} The paper's MAP averages the precision after every suggestion, and the standard one after"
        " the right ones.",
        [
            Column("method", "Method", "text"),
            Column("correct", f"Right of {count}", "amount"),
            Column("precision", "Precision"),
            Column("recall", "Recall"),
            Column("papers_map", "Paper's MAP"),
            Column("standard_map", "Standard MAP"),
            Column("gain", "Right, over frequency", "change"),
        ],
        list(map(row, lists)),
        Chart("bars", ["correct"], f"Right of {count} suggestions"),
        compared=["precision", "recall", "papers_map", "standard_map"],
    )


def by_count(questions: Questions, lists: Lists) -> Table:
    rows = []
    for count in COUNTS:
        which = np.flatnonzero(questions.truth.sum(axis=1) >= count)
        if len(np.unique(questions.rows[which])) < FEWEST_PHOTOS:
            break
        some, row = questions.take(which), {"count": count, "questions": len(which)}
        for method, columns in lists.items():
            row |= some.mean(method, rankings.papers_average_precisions(some.hits(columns[which], count)))
        rows.append(row)
    return Table(
        "by_count",
        "MAP against the number of suggestions, C",
        "The paper's Figures 11 and 13. A photo counts only if it has C tags to find, so the longer lists are"
        f" measured on fewer and better tagged photos. The curves end at {FEWEST_PHOTOS} photos.",
        [
            Column("count", "C", "count"),
            Column("questions", "Questions", "count"),
            *(Column(m, m) for m in lists),
        ],
        rows,
        Chart("lines", list(lists), "Paper's MAP"),
    )


def by_neighbours(questions: Questions, precisions: dict[int, dict[int, np.ndarray]]) -> Table:
    """`precisions` is by |N|, and then by C."""
    columns = [Column(f"c{count}", f"C = {count}") for count in next(iter(precisions.values()))]
    rows = [
        {"neighbours": size}
        | {k: v for count, values in by_c.items() for k, v in questions.mean(f"c{count}", values).items()}
        for size, by_c in precisions.items()
    ]
    return Table(
        "by_neighbours",
        "ncp's MAP against the number of neighbours, |N|",
        f"The paper's Figure 12, on the {len(questions):,} questions of"
        f" {len(np.unique(questions.starts))} start tags.",
        [Column("neighbours", "|N|", "count"), *columns],
        rows,
        Chart("log-lines", [column.key for column in columns], "Paper's MAP"),
    )


def overlap(questions: Questions, lists: Lists, count: int) -> Table:
    sco = lists["sco"][:, :count]

    def row(method: str) -> Row:
        right = questions.hits(lists[method], count)
        shared = rankings.overlap(lists[method][:, :count], sco)
        masks = {
            "shared": shared,
            "shared_correct": shared & right,
            "correct": right,
            "sco_correct": questions.hits(sco, count),
            "extra_correct": right & ~shared,
        }
        means = (estimate(key, mask.sum(axis=1), questions.shoots) for key, mask in masks.items())
        return {"method": method} | {key: value for mean in means for key, value in mean.items()}

    return Table(
        "overlap",
        "Overlap with sco",
        f"The paper's Table 1: tags a question, of {count}, as plain means over the questions.",
        [
            Column("method", "Method", "text"),
            Column("shared", "Suggested by both", "amount"),
            Column("shared_correct", "Right in both", "amount"),
            Column("correct", "Right", "amount"),
            Column("sco_correct", "Right in sco", "amount"),
            Column("extra_correct", "Right, and not in sco", "amount"),
        ],
        [row(method) for method in lists if method not in ("sco", BASELINE)],
        compared=["shared", "shared_correct", "extra_correct"],
    )


def frequent_tags(study: Study, concreteness: Concreteness) -> Table:
    counts = tag_counts(study.library.tags)
    columns = np.argsort(-counts, kind="stable")[: min(MOST_FREQUENT, np.count_nonzero(counts))]
    known = ~np.isnan(concreteness.predictability)
    kinds = np.select([concreteness.noise, known], ["noise", "concrete"], "too few to tell")
    return Table(
        "frequent_tags",
        "The most frequent tags",
        f"The paper's Figure 10. {np.count_nonzero(concreteness.noise[columns])} of these {len(columns)} are"
        " noise: a photo's pixels, time and folder fail to predict them. Predictability runs from 0, which is"
        " chance, to 1.",
        [
            Column("tag", "Tag", "tag"),
            Column("photos", "Photos", "count"),
            Column("kind", "Kind", "text"),
            Column("predictability", "Predictability", "amount"),
        ],
        [
            {
                "tag": study.vocabulary.names[column],
                "tag_id": int(study.vocabulary.ids[column]),
                "photos": int(counts[column]),
                "kind": str(kinds[column]),
                "predictability": float(concreteness.predictability[column]) if known[column] else None,
            }
            for column in columns
        ],
    )
