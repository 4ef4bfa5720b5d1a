from tests.operations import scenes
from tests.operations.scenes import FAULTS, LOGS, Gate, Taggers
from tests.running_site import family, wait_until


def test_twenty_clients_tag_during_an_import_with_no_error_and_no_lost_write(site, tmp_path):
    folder = scenes.photos(tmp_path / "photos", range(24), gated=range(24))
    site.environment |= FAULTS | LOGS
    site.make_administrator()
    gate = Gate(site, "import")
    site.start(folder)

    with Taggers(site, scenes.photo_ids(site, 24), clients=20, pause=0) as taggers:
        gate.catch()
        taggers.wait_for_more(20)
        gate.open()
        wait_until(lambda: len(scenes.analysed_by(site)) == 24, "the import ends between the tags")
        taggers.wait_for_more(100)
    site.api("POST", "photos/1/tags/", json={"tags": ["a word for the text model"]}).raise_for_status()
    scenes.upload(site, 100)
    scenes.settle(site)

    assert set(taggers.statuses) == {200}
    assert "locked" not in site.log.read_text()
    scenes.assert_nothing_was_lost(site, taggers, 25)
    # By now each process has loaded all that it ever does.
    assert sum(process.memory_full_info().pss for process in family(site.process)) < 1.5e9


def test_no_queue_holds_up_another(site, tmp_path):
    folder = scenes.photos(tmp_path / "photos", range(4), gated=range(4))
    site.environment |= FAULTS
    site.make_administrator()
    importing, training = Gate(site, "import"), Gate(site, "training")
    site.start(folder)

    def upload_gets_suggestions(number):
        photo_id = scenes.upload(site, number)
        wait_until(
            lambda: site.api("GET", f"photos/{photo_id}/").json()["status"] == "ready", "it is analysed"
        )
        return site.api("GET", f"photos/{photo_id}/suggestions/?top=3").json()["tags"]

    importing.catch()
    assert upload_gets_suggestions(100)
    training.catch()  # It got this far while the import stood still.
    assert upload_gets_suggestions(101)
    importing.open()
    wait_until(lambda: len(site.sql("SELECT 1 FROM annotation_features")) == 6, "the import passes training")
