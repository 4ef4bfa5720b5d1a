import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.models import Job, Role
from annotation.models.evidence import Evidence, EvidenceLog
from tests.factories import make_actor, make_photo
from tests.views.test_exchange import Visitor


@pytest.fixture
def site(client, owner):
    make_photo(owner, name="a.jpg", tags=["dog"])
    return Visitor(client, owner)


def upload(site, content=b"a\tdog\t3\n<i>z\tdog\t1\n", **fields):
    file = SimpleUploadedFile("<b>may.tsv", content)
    return site.post("evidence-change", **{"file": file, "source": "clicks"} | fields)


def test_a_log_is_imported_summarised_as_text_and_removed(site):
    upload(site)
    text = site.get("evidence").text
    assert "Pairs of photo and tag stored <b>1</b>" in text
    assert "&lt;b&gt;may.tsv, line 2</dt><dd>&#x27;&lt;i&gt;z" in text
    site.post("evidence-change", remove=EvidenceLog.objects.get().pk)
    assert (Evidence.objects.count(), "No ranks or clicks" in site.get("evidence-state").text) == (0, True)


def test_the_options_reach_the_import(site):
    upload(site)
    upload(site, b"a\towl\t1\n", replace="on", new_tags_from="1")
    assert Evidence.objects.get().tag.name == "owl"


def test_a_file_of_the_wrong_kind_fails_with_what_is_needed(site):
    upload(site, source="search")
    assert "Ranks need a header row" in site.get("evidence").text


def test_the_page_is_polled_only_while_a_job_is_open(site, client):
    assert "hx-get" not in site.get("evidence-state").text
    file = SimpleUploadedFile("log", b"a\tdog\t3\n")
    client.post(reverse("evidence-change", args=[site.collection.pk]), {"file": file, "source": "clicks"})
    assert site.get("evidence-state").text.count("hx-get") == 1


@pytest.mark.parametrize(("role", "status"), [(Role.TAGGER, 403), (Role.VIEWER, 403), (None, 404)])
def test_only_an_owner_sees_or_changes_evidence(site, client, owner, role, status):
    upload(site)
    jobs = Job.objects.exclude(user=None).count()
    other = make_actor("other", owner.collection, role) if role else make_actor("other")
    client.force_login(other.user)
    assert [site.get(name).status_code for name in ("evidence", "evidence-state")] == [status] * 2
    upload(site, b"a\tdog\t9\n", replace="on")
    site.post("evidence-change", remove="clicks")
    assert (Evidence.objects.get().relevance, Job.objects.exclude(user=None).count()) == (3, jobs)


def test_another_collections_log_cannot_be_removed_by_its_number(site, client):
    upload(site)
    Visitor(client, make_actor("other")).post("evidence-change", remove=EvidenceLog.objects.get().pk)
    assert Evidence.objects.exists()


def test_a_stranger_is_sent_to_sign_in(site, client):
    client.logout()
    for response in (site.get("evidence"), site.get("evidence-state"), upload(site)):
        assert response.url.startswith(reverse("login"))
