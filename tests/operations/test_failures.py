"""Faults strike real processes. Nothing is done afterwards but to start what was killed."""

import errno
import subprocess

import pytest

from tests.library import put
from tests.operations import scenes
from tests.operations.scenes import FAULTS, LOGS, Gate, Taggers
from tests.resources import missing, program
from tests.running_site import Site, wait_until

EMBEDDED = {"DATABASE_URL": "", "CELERY_BROKER_URL": ""}


def test_killing_a_worker_or_the_whole_site_loses_nothing(site, tmp_path):
    folder = scenes.photos(tmp_path / "photos", range(14), gated=[13])
    put(folder / "crasher.jpg", scenes.crasher())
    site.environment |= FAULTS | LOGS
    site.make_administrator()
    gates = [Gate(site, "import"), Gate(site, "training")]
    site.start(folder)

    with Taggers(site, scenes.photo_ids(site, 15)) as taggers:
        for gate in gates:
            gate.catch().kill()
            gate.catch()
            taggers.wait_for_more()
            site.kill()
            gate.open()
            site.start()
        taggers.wait_for_more()
    scenes.settle(site)

    scenes.assert_nothing_was_lost(site, taggers, 14)
    set_aside = site.sql("SELECT name, error FROM annotation_photo WHERE status = 'failed'")
    assert set_aside == [("crasher.jpg", "It crashed the decoder 3 times (segmentation fault).")]
    assert site.stop() == 0


@pytest.mark.own_servers
def test_killing_the_broker_or_postgresql_loses_nothing(postgres, broker, tmp_path):
    folder = scenes.photos(tmp_path / "photos", range(8), gated=[7])
    servers = {"DATABASE_URL": postgres.url, "CELERY_BROKER_URL": broker.url}
    with Site(tmp_path / "site", **servers, **FAULTS, **LOGS) as site:
        site.make_administrator()
        gates = [Gate(site, "import"), Gate(site, "training")]
        site.start(folder)
        with Taggers(site, scenes.photo_ids(site, 8)) as taggers:
            for number, gate in enumerate(gates):
                gate.catch()
                broker.kill()
                postgres.kill()
                gate.open()
                taggers.wait_for_more(4, status=503)
                postgres.start()
                taggers.wait_for_more()  # with no broker
                scenes.upload(site, 100 + number)
                broker.start()
        scenes.settle(site)

        scenes.assert_nothing_was_lost(site, taggers, 10)
        assert set(taggers.statuses) == {200, 503}


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = [program("mount"), "-t", "tmpfs", "-o", "size=48m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        missing("needs the right to mount a small file system")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with (disk / "filler").open("ab", buffering=0) as filler, pytest.raises(OSError) as full:
        while True:
            filler.write(bytes(1 << 20))
    assert full.value.errno == errno.ENOSPC


@pytest.mark.own_servers
def test_a_full_disk_and_damaged_models_heal_by_themselves(small_disk, tmp_path):
    folder = scenes.photos(tmp_path / "photos", range(8), gated=[7])
    damaged = scenes.damaged_image_model(tmp_path / "models")
    with Site(tmp_path / "site", TAGSITE_HOME=str(small_disk), **EMBEDDED, **LOGS, **damaged) as site:
        site.home = small_disk
        site.make_administrator()
        gate = Gate(site, "import")
        site.start(folder)
        with Taggers(site, ids := scenes.photo_ids(site, 8), pause=0.1) as taggers:
            gate.catch()
            fill(small_disk)
            gate.open()
            wait_until(lambda: fill(small_disk) or taggers.statuses[503] > 3, "tags are refused")
            refused = site.api("POST", "photos/", files={"file": ("new.jpg", scenes.photo(100))})
            assert (refused.status_code, "disk is full" in refused.text) == (503, True)
            assert site.api("GET", f"photos/{ids[0]}/").status_code == 200
            wait_until(
                lambda: fill(small_disk) or "A task failed" in site.log.read_text(), "a worker meets it"
            )
            (small_disk / "filler").unlink()
            taggers.wait_for_more()
        scenes.settle(site)
        scenes.assert_nothing_was_lost(site, taggers, 8)
        assert set(taggers.statuses) == {200, 503}
        assert "image.onnx is damaged" in site.log.read_text()

        fitted = set(site.sql("SELECT arrays FROM annotation_fittedmodel"))
        for (name,) in fitted:
            (small_disk / "files" / name).write_bytes(b"PK\x03\x04 and no more")
        assert site.api("GET", f"photos/{ids[0]}/suggestions/").status_code == 200
        wait_until(
            lambda: set(site.sql("SELECT arrays FROM annotation_fittedmodel")) - fitted, "it is refitted"
        )


@pytest.mark.own_servers
def test_add_goes_on_past_a_photo_that_crashes_its_decoder_and_mends_a_damaged_model(tmp_path):
    folder = scenes.photos(tmp_path / "photos", range(3))
    put(folder / "1-crasher.jpg", scenes.crasher())
    site = Site(tmp_path / "site", **EMBEDDED, **scenes.damaged_image_model(tmp_path / "models"))

    said = site.run("add", folder).stderr

    assert "1-crasher.jpg: It crashed the decoder 3 times" in said
    assert "image.onnx is damaged" in said
    statuses = site.sql("SELECT status, count(*) FROM annotation_photo GROUP BY 1 ORDER BY 1")
    assert statuses == [("failed", 1), ("ready", 3)]
