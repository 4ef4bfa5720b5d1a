import io
import tracemalloc

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from annotation.formats.tables.keyword_lists import Entry, KeywordList
from annotation.formats.tables.tag_tables import read_table
from annotation.models import Action, Photo, Role, Tag, Tagging
from annotation.services.core import history
from annotation.services.core.errors import Forbidden
from annotation.services.core.summaries import Summary
from annotation.services.exchange import table_imports, vocabulary_lists
from annotation.services.jobs import runner
from tests.factories import give, make_actor, make_photo, tags_of
from tests.library import add, jpeg, photo_at, put, remove, trash


def send(actor, *rows, **options):
    """Imports the rows as the site does, and returns the job."""
    job = table_imports.request_import(
        actor, ContentFile("\n".join(["file,tags", *rows]).encode(), "t.csv"), **options
    )
    runner.run(job.pk)
    job.refresh_from_db()
    return job


def problems(job):
    return dict(job.result["problems"])


@pytest.fixture
def library(owner, tmp_path):
    names = ["2023/a.jpg", "2024/a.jpg", "2024/Caf\u00e9.jpg"]
    paths = [put(tmp_path / "Pictures" / name, jpeg(number)) for number, name in enumerate(names)]
    add(owner, tmp_path / "Pictures")
    return [photo_at(owner, path) for path in paths]


def test_the_command_indexes_the_files_that_a_table_names(owner, tmp_path):
    put(tmp_path / "photos/a.jpg", jpeg(1))
    elsewhere = put(tmp_path / "elsewhere/b.jpg", jpeg(2))
    table = put(
        tmp_path / "lists/t.csv", f"file,tags\n..\\photos\\a.jpg,x|y\n{elsewhere},y\nc.jpg,z\n".encode()
    )

    summary = add(owner, table=table)

    assert {photo.name: tags_of(photo) for photo in Photo.objects.all()} == {
        "a.jpg": ["x", "y"],
        "b.jpg": ["y"],
    }
    assert [where for where, _ in summary.problems] == ["t.csv, line 4"]
    assert set(Tagging.objects.values_list("how", flat=True)) == {"imported"}


def test_a_row_finds_its_photo_by_path_by_the_end_of_it_or_by_a_unique_name(owner, library, tmp_path):
    job = send(
        owner, f"{tmp_path}/Pictures/2023/a.jpg,one", "D:\\Fotos\\2024\\A.JPG,two", "cafe\u0301.jpg,three"
    )
    assert ([tags_of(photo) for photo in library], problems(job)) == ([["one"], ["two"], ["three"]], {})
    assert default_storage.listdir(f"inbox/{owner.collection.pk}")[1] == []


def test_rows_that_name_no_one_photo_are_reported_by_line(owner, library):
    trash(owner, library[0])
    job = send(owner, "a.jpg,x", "none.jpg,x", "2023/a.jpg,x", "p/Café.jpg,x", "q/Café.jpg,x")
    reasons = ["2 photos have", "No photo", "trash", "another folder", "another folder"]
    assert all(reason in problems(job)[f"t.csv, line {line}"] for line, reason in enumerate(reasons, 2))
    assert not Tag.objects.exists()


def test_a_table_sent_to_the_site_never_makes_it_read_a_path(owner, tmp_path):
    job = send(owner, f"{put(tmp_path / 'secret.jpg', jpeg())},x", f"{tmp_path / 'absent.jpg'},x")
    assert not Photo.objects.exists()
    assert len({reason.partition(": ")[2] for reason in problems(job).values()}) == 1


def test_a_table_cannot_reach_another_collection(owner, library):
    assert len(problems(send(make_actor("other"), "Café.jpg,x"))) == 1
    assert not Tagging.objects.exists()


def test_a_folder_that_disagrees_is_no_match(owner, library):
    job = send(owner, "2019/wedding/Café.jpg,x")
    assert (tags_of(library[2]), dict(job.result["counts"])) == ([], {"rows not matched": 1})


def test_rows_from_several_folders_do_not_all_mean_the_one_upload(owner):
    photo = make_photo(owner)
    job = send(owner, f"2019/{photo.name},x", f"2024/{photo.name},y")
    assert (tags_of(photo), len(problems(job))) == ([], 2)


def test_a_tagger_s_table_cannot_pass_a_closed_vocabulary(owner, library):
    give(owner, library[:1], "unlisted")
    vocabulary_lists.import_list(owner, KeywordList([Entry(("sea",))]), "list", lambda *_: None, only=True)
    job = send(make_actor("tagger", owner.collection, Role.TAGGER), "Café.jpg,sea|new|unlisted")
    assert (tags_of(library[2]), Tag.objects.filter(name="new").exists()) == (["sea"], False)
    assert dict(job.result["counts"])["tags not added"] == 2
    assert "closed vocabulary" in problems(job)["t.csv, line 2"]


def test_rows_for_no_photo_are_counted_with_progress_and_are_not_held(owner):
    rows = "".join(f"folder {number}/{number}.jpg,word {number % 50}\n" for number in range(20_000))
    table, summary, reports = read_table(io.BytesIO(f"file,tags\n{rows}".encode())), Summary(), []
    tracemalloc.start()
    table_imports.import_table(owner, table, "t.csv", summary, lambda *report: reports.append(report))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (summary.counts["rows not matched"], len(summary.problems)) == (20_000, 201)
    assert peak < 2**20
    assert ("Matching the table's rows", 15_000, 0) in reports


def test_the_site_reads_a_table_in_the_encoding_that_is_named(owner, library):
    file = ContentFile("file,tags\nCafé.jpg,żółw".encode("cp1250"), "t.csv")
    runner.run(table_imports.request_import(owner, file, encoding="windows-1250").pk)
    assert tags_of(library[2]) == ["żółw"]


def test_a_viewer_cannot_import(owner):
    with pytest.raises(Forbidden):
        send(make_actor("viewer", owner.collection, Role.VIEWER))


def test_a_name_that_fits_several_tags_is_reported_with_them(owner, library):
    give(owner, library[:1], "Places|Paris")
    give(owner, [make_photo(owner)], "People|Paris")
    job = send(owner, "2023/a.jpg,Paris", "2024/a.jpg,Paris|city")
    assert problems(job) == {"t.csv, line 3": "“Paris” fits several tags: Places › Paris; People › Paris."}
    assert tags_of(library[1]) == ["city"]


def test_a_tag_removed_here_stays_removed_and_is_reported(owner, library):
    send(owner, "Café.jpg,x")
    remove(owner, library[2], "x")
    assert "stays removed" in problems(send(owner, "Café.jpg,x"))["t.csv, line 2"]
    assert tags_of(library[2]) == []


def test_complete_judges_every_row_on_every_tag_of_the_table(owner, library):
    send(owner, "2023/a.jpg,x|y", "2024/a.jpg,", complete=True)
    judged = [photo.judged_tags and photo.judged_tags.tag_ids for photo in Photo.objects.order_by("id")]
    assert judged.count(sorted(Tag.objects.values_list("id", flat=True))) == 2
    assert Photo.objects.get(pk=library[2].pk).judged_tags is None


def test_an_import_is_undone_part_by_part(owner, library, monkeypatch):
    monkeypatch.setattr(table_imports, "TAGS_PER_EDIT", 2)
    send(owner, "2023/a.jpg,x|y", "2024/a.jpg,x", complete=True)
    assert [history.undo(owner).summary for _ in range(2)] == [
        f"Imported t.csv (part {n} of 2)" for n in (2, 1)
    ]
    assert (Tagging.objects.count(), Photo.objects.exclude(judged_tags=None).count()) == (0, 0)


def test_a_tag_that_several_rows_give_one_photo_counts_once_in_any_part(owner, library, monkeypatch):
    monkeypatch.setattr(table_imports, "TAGS_PER_EDIT", 2)
    job = send(owner, "2023/a.jpg,x|y", "2024/a.jpg,x", "2023/a.jpg,y|z|x")
    assert dict(job.result["counts"]) == {"rows matched": 3, "tags added": 4}
    assert Action.objects.count() == 2


def test_importing_twice_changes_nothing(owner, library):
    send(owner, "Café.jpg,x", complete=True)
    job = send(owner, "Café.jpg,x", complete=True)
    assert (dict(job.result["counts"]), Action.objects.count()) == (
        {"rows matched": 1, "tags already there": 1},
        1,
    )


def test_an_unreadable_table_fails_its_job_with_the_reason_and_is_not_kept(owner):
    job = table_imports.request_import(owner, ContentFile(b"just some words\n", "t.csv"))
    runner.run(job.pk)
    job.refresh_from_db()
    assert (job.state, "header" in job.error) == ("failed", True)
    assert default_storage.listdir(f"inbox/{owner.collection.pk}")[1] == []
