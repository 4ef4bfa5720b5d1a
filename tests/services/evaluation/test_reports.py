import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics as reference

from annotation.engine import sampling
from annotation.engine.evaluation.cross_validation import CrossValidation, TagScores
from annotation.engine.metrics import as_mask
from annotation.engine.selection import STRATEGIES
from annotation.papers.reports import selection
from annotation.services.evaluation import annotation_report, results
from annotation.services.evaluation.protocol import TooLittleData, evaluate
from annotation.services.evaluation.results import ReportResult
from tests.made_up import NAMES, config_for, library, recommend

REPORTS = [selection.measure, annotation_report.measure, recommend]


@pytest.fixture(scope="module")
def evaluation():
    return evaluate(config_for(library()))


@pytest.fixture(scope="module")
def selected():
    return selection.measure(config_for(library()))


@pytest.fixture(scope="module")
def annotated():
    return annotation_report.measure(config_for(library()))


@pytest.fixture(scope="module")
def recommended():
    return recommend(config_for(library(120, taggers=np.arange(120) % 2)))


def test_the_selection_figures_are_scikit_learns(evaluation, selected):
    truth, scores = evaluation.holdout.truth[evaluation.photos], evaluation.holdout.scores[evaluation.photos]
    for strategy in STRATEGIES:
        row = selected.table("strategies").row(strategy)
        expected = reference.precision_recall_fscore_support(
            truth,
            as_mask(evaluation.select(strategy=strategy), len(NAMES)),
            average="samples",
            zero_division=0,
        )
        assert (row["precision"], row["recall"], row["mean_f"]) == pytest.approx(expected[:3])
    mean_average_precision = reference.label_ranking_average_precision_score(truth, scores)
    assert selected.figures["mean_average_precision"] == pytest.approx(mean_average_precision)


def test_the_annotation_figures_are_scikit_learns(evaluation, annotated):
    precision, recall, f, _ = reference.precision_recall_fscore_support(
        evaluation.holdout.truth[evaluation.photos], as_mask(evaluation.served, len(NAMES)), zero_division=0
    )
    figures = annotated.figures
    assert (figures["precision"], figures["recall"]) == pytest.approx((precision.mean(), recall.mean()))
    assert figures["recalled"] == np.count_nonzero(recall)
    assert [annotated.table("tags").row(name)["f"] for name in NAMES] == pytest.approx(f)


def test_tags_that_show_in_photos_are_found_better_than_by_frequency(selected, annotated, recommended):
    for result in (selected, annotated, recommended):
        assert "better than always suggesting your commonest tags" in result.summary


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
    result = annotation_report.measure(config_for(replace(photos, tags=sparse.csr_array(tags))))
    listed = {(row["photo"], row["tag"], row["doubt"]) for row in result.table("mistakes").rows}
    assert {(by_look[0], "beach", "probably wrong"), (by_look[-1], "beach", "probably missing")} <= listed


def test_the_overlap_table_adds_up(recommended):
    for row in recommended.table("overlap").rows:
        assert row["shared_correct"] + row["extra_correct"] == pytest.approx(row["correct"])
        assert row["shared_correct"] <= min(row["shared"], row["sco_correct"])


def test_with_several_taggers_each_ones_photos_are_also_left_out(recommended):
    assert recommended.table("without_owner").row("own-axis")["gain"] > 0


def test_fewer_suggestions_are_asked_for_when_photos_have_too_few_tags():
    ambitious = config_for(library(80))
    result = recommend(replace(ambitious, selector=replace(ambitious.selector, top_count=20)))
    assert 1 <= result.figures["suggestions"] < 5
    assert "the collection's 20" in result.measured_on[-1]


def test_one_long_shoot_is_measured_by_leave_one_out_alone_and_says_so():
    result = recommend(config_for(library(80, taken_at=np.arange(80.0))))
    assert "without_shoot" not in [table.name for table in result.tables]
    assert "shoots could not be left out" in result.measured_on[-1]


@pytest.mark.parametrize("report", REPORTS)
@pytest.mark.parametrize("count", [0, 1, 12])
def test_too_few_photos_give_a_message_that_says_how_many_it_takes(report, count):
    with pytest.raises(TooLittleData, match="at least 30"):
        report(config_for(library().take(np.arange(count))))


def test_many_photos_of_one_shoot_are_too_little_to_hold_any_out():
    with pytest.raises(TooLittleData, match=r"5 or more shoots, and there are \d+ from 1\."):
        selection.measure(config_for(library(80, taken_at=np.arange(80.0))))


def test_a_seed_gives_the_same_results_again_and_another_seed_others(selected):
    assert selection.measure(config_for(library())) == selected
    assert selection.measure(config_for(library(), seed=1)).table("half_hidden") != selected.table(
        "half_hidden"
    )


def test_photos_that_made_another_strategy_the_default_are_not_reported_on(evaluation):
    tunings = [replace(tuning, chosen="adaptive") for tuning in evaluation.cross_validation.tunings]
    chosen = replace(evaluation, cross_validation=replace(evaluation.cross_validation, tunings=tunings))
    assert set(chosen.holdout.parts[chosen.reportable().photos]) == {2}
    assert set(evaluation.holdout.parts[evaluation.reportable().photos]) == {0, 1, 2}


def test_results_are_the_same_after_json(selected, annotated, recommended):
    for result in (selected, annotated, recommended):
        assert ReportResult.from_json(json.loads(json.dumps(asdict(result), allow_nan=False))) == result


def test_a_large_librarys_learning_curve_ends_on_the_scores_that_the_report_has(monkeypatch):
    def curve():
        tables = annotation_report.measure(config_for(library())).tables
        return next(table.rows for table in tables if table.name == "learning_curve")

    fitted = curve()
    monkeypatch.setattr(sampling, "LARGE_LIBRARY", 100)
    reused = curve()
    assert reused[:-1] == fitted[:-1] and reused[-1]["photos"] == fitted[-1]["photos"]
    assert reused[-1]["mean_f"] == pytest.approx(fitted[-1]["mean_f"], abs=0.05)


def test_one_tags_stored_scores_are_its_column_of_them_all(evaluation):
    holdout = evaluation.holdout
    arrays = evaluation.cross_validation.to_arrays(evaluation.selector.vocabulary)
    for column in range(len(NAMES)):
        found, rows = TagScores.from_arrays(arrays, column), holdout.judged[:, column]
        assert np.array_equal(found.scores, holdout.scores[rows, column])
        assert np.array_equal(found.truth, holdout.truth[rows, column])
    assert not len(TagScores.from_arrays(arrays, len(NAMES)).photos)


def test_stored_scores_follow_a_vocabulary_that_lost_and_gained_a_tag(evaluation):
    arrays = evaluation.cross_validation.to_arrays(evaluation.selector.vocabulary)
    holdout = CrossValidation.from_arrays(arrays, np.arange(1, len(NAMES) + 1)).holdout
    assert np.array_equal(holdout.scores[:, :-1], evaluation.holdout.scores[:, 1:])
    assert np.array_equal(holdout.truth[:, :-1], evaluation.holdout.truth[:, 1:])
    assert not holdout.judged[:, -1].any()


def test_a_comparison_gives_each_figures_change(selected):
    other = selection.measure(config_for(library(), "zero-shot"))
    row = results.compare(selected, other)[0].rows[0]
    assert (row["strategy"], row["measure"]) == ("as served", "mF")
    assert row["change"] == pytest.approx(other.figures["mean_f"] - selected.figures["mean_f"])
