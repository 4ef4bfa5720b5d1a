import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics as reference

from annotation.engine.metrics import as_mask
from annotation.engine.reports import annotation, comparison, selection
from annotation.engine.reports.answers import Answers
from annotation.engine.reports.exam import sit
from annotation.engine.reports.findings import Findings, TooLittleData
from annotation.engine.selection import STRATEGIES
from tests.engine.reports.made_up import NAMES, library, recommend, study

REPORTS = [selection.measure, annotation.measure, recommend]


@pytest.fixture(scope="module")
def exam():
    return sit(study(library()))


@pytest.fixture(scope="module")
def selected():
    return selection.measure(study(library()))


@pytest.fixture(scope="module")
def annotated():
    return annotation.measure(study(library()))


@pytest.fixture(scope="module")
def recommended():
    return recommend(study(library(120, taggers=np.arange(120) % 2)))


def test_the_selection_figures_are_scikit_learns(exam, selected):
    truth, scores = exam.trial.truth[exam.photos], exam.trial.scores[exam.photos]
    for strategy in STRATEGIES:
        row = selected.table("strategies").row(strategy)
        expected = reference.precision_recall_fscore_support(
            truth, as_mask(exam.selected(strategy=strategy), len(NAMES)), average="samples", zero_division=0
        )
        assert (row["precision"], row["recall"], row["mean_f"]) == pytest.approx(expected[:3])
    mean_average_precision = reference.label_ranking_average_precision_score(truth, scores)
    assert selected.figures["mean_average_precision"] == pytest.approx(mean_average_precision)


def test_the_annotation_figures_are_scikit_learns(exam, annotated):
    precision, recall, f, _ = reference.precision_recall_fscore_support(
        exam.trial.truth[exam.photos], as_mask(exam.served, len(NAMES)), zero_division=0
    )
    figures = annotated.figures
    assert (figures["precision"], figures["recall"]) == pytest.approx((precision.mean(), recall.mean()))
    assert figures["recalled"] == np.count_nonzero(recall)
    assert [annotated.table("tags").row(name)["f"] for name in NAMES] == pytest.approx(f)


def test_tags_that_show_in_photos_are_found_better_than_by_frequency(selected, annotated, recommended):
    for findings in (selected, annotated, recommended):
        assert "better than always suggesting your commonest tags" in findings.summary


def test_hiding_thresholds_makes_tags_novel(selected):
    assert selected.table("seen_and_novel").row("adaptive")["novel_f"] is None
    assert selected.table("half_hidden").row("adaptive")["novel_f"] > 0.3


def test_the_tag_that_does_not_show_is_the_weakest(annotated):
    assert annotated.table("weakest").rows[0]["tag"] == "nikon"


def test_accuracy_rises_with_the_number_of_tagged_photos(annotated):
    rows = annotated.table("learning_curve").rows
    assert rows[0]["photos"] == 0
    assert rows[-1]["mean_f"] > rows[1]["mean_f"]


def test_planted_mistakes_are_listed():
    photos = library()
    tags, by_look = photos.tags.toarray(), np.argsort(photos.embeddings[:, 0])
    tags[by_look[0], :2], tags[by_look[-1], :2] = 1, (0, 1)
    findings = annotation.measure(study(replace(photos, tags=sparse.csr_array(tags))))
    listed = {(row["photo"], row["tag"], row["doubt"]) for row in findings.table("mistakes").rows}
    assert {(by_look[0], "beach", "probably wrong"), (by_look[-1], "beach", "probably missing")} <= listed


def test_the_overlap_table_adds_up(recommended):
    for row in recommended.table("overlap").rows:
        assert row["shared_correct"] + row["extra_correct"] == pytest.approx(row["correct"])
        assert row["shared_correct"] <= min(row["shared"], row["sco_correct"])


def test_with_several_taggers_each_ones_photos_are_also_left_out(recommended):
    assert recommended.table("without_owner").row("own-axis")["gain"] > 0


def test_fewer_suggestions_are_asked_for_when_photos_have_too_few_tags():
    ambitious = study(library(80))
    findings = recommend(replace(ambitious, selector=replace(ambitious.selector, top_count=20)))
    assert 1 <= findings.figures["suggestions"] < 5
    assert "the collection's 20" in findings.measured_on[-1]


def test_one_long_shoot_is_measured_by_leave_one_out_alone_and_says_so():
    findings = recommend(study(library(80, taken_at=np.arange(80.0))))
    assert "without_shoot" not in [table.name for table in findings.tables]
    assert "shoots could not be left out" in findings.measured_on[-1]


@pytest.mark.parametrize("report", REPORTS)
@pytest.mark.parametrize("count", [0, 1, 12])
def test_too_few_photos_give_a_message_that_says_how_many_it_takes(report, count):
    with pytest.raises(TooLittleData, match="at least 30"):
        report(study(library().take(np.arange(count))))


def test_many_photos_of_one_shoot_are_too_little_to_hold_any_out():
    with pytest.raises(TooLittleData, match=r"5 or more shoots, and there are \d+ from 1\."):
        selection.measure(study(library(80, taken_at=np.arange(80.0))))


def test_a_seed_gives_the_same_findings_again_and_another_seed_others(selected):
    assert selection.measure(study(library())) == selected
    assert selection.measure(study(library(), seed=1)).table("half_hidden") != selected.table("half_hidden")


def test_photos_that_made_another_strategy_the_default_are_not_reported_on(exam):
    tunings = [replace(tuning, chosen="adaptive") for tuning in exam.answers.tunings]
    chosen = replace(exam, answers=replace(exam.answers, tunings=tunings))
    assert set(chosen.trial.parts[chosen.reportable().photos]) == {2}
    assert set(exam.trial.parts[exam.reportable().photos]) == {0, 1, 2}


def test_findings_are_the_same_after_json(selected, annotated, recommended):
    for findings in (selected, annotated, recommended):
        assert Findings.from_json(json.loads(json.dumps(asdict(findings), allow_nan=False))) == findings


def test_stored_answers_follow_a_vocabulary_that_lost_and_gained_a_tag(exam):
    arrays = exam.answers.to_arrays(exam.selector.vocabulary)
    trial = Answers.from_arrays(arrays, np.arange(1, len(NAMES) + 1)).trial
    assert np.array_equal(trial.scores[:, :-1], exam.trial.scores[:, 1:])
    assert np.array_equal(trial.truth[:, :-1], exam.trial.truth[:, 1:])
    assert not trial.judged[:, -1].any()


def test_a_comparison_gives_each_figures_change(selected):
    other = selection.measure(study(library(), "zero-shot"))
    row = comparison.compare(selected, other)[0].rows[0]
    assert (row["strategy"], row["measure"]) == ("as served", "mF")
    assert row["change"] == pytest.approx(other.figures["mean_f"] - selected.figures["mean_f"])
