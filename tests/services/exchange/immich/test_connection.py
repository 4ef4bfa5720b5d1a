import io
import ssl
from datetime import datetime
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from django.apps import apps

from annotation.models import Job
from annotation.models.immich import ImmichKey, ImmichServer
from annotation.services.core.errors import Refused
from annotation.services.exchange.immich import client, servers, transport
from annotation.services.jobs import runner
from annotation.services.site.backup import tables
from tests.factories import give
from tests.immich_server import StandIn, new_id


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        (" http://NAS:2283/api/ ", "http://nas:2283"),
        ("192.168.1.20:2283", "http://192.168.1.20:2283"),
        ("photos.example.org/photos?at=1", "https://photos.example.org"),
        ("http://[::1]:2283", "http://[::1]:2283"),
    ],
)
def test_an_address_is_taken_as_people_paste_it(typed, address):
    assert transport.clean_address(typed) == address


@pytest.mark.parametrize("typed", ["", "ftp://nas", "http://", "my nas", "nas:99999", "http://me:word@nas"])
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(Refused, match="address"):
        transport.clean_address(typed)


def test_a_wrong_key_a_missing_permission_and_an_old_server_are_named_and_nothing_is_stored(owner, immich):
    for key, cause in [("wrong", "refuses the API key"), ("two\nlines", "no API key")]:
        with pytest.raises(Refused, match=cause):
            servers.connect(owner, immich.address, key)
    immich.permissions = {"user.read"}
    with pytest.raises(Refused, match=r"the permission tag\.read"):
        servers.connect(owner, immich.address, immich.key)
    immich.version = (1, 110, 0)
    with pytest.raises(Refused, match=r"1\.110\.0.*1\.113\.0 or later"):
        servers.connect(owner, immich.address, immich.key)
    assert not ImmichServer.objects.exists()


def test_the_listed_permissions_are_enough(link, immich):
    immich.permissions = set(client.PERMISSIONS)
    asset = immich.add("a.jpg", ["sea"])
    link.sync()
    give(link.actor, [link.photo(asset)], "typed")
    assert not link.start_sending().problems and asset.tags == {"sea", "typed"}


def test_another_accounts_key_needs_a_disconnection_first(link, immich):
    immich.account_id = new_id()
    with pytest.raises(Refused, match="another account"):
        servers.connect(link.actor, immich.address, immich.key)
    servers.disconnect(link.actor)
    servers.connect(link.actor, immich.address, immich.key)
    assert link.server.account_id == immich.account_id


def test_a_request_waits_as_long_as_a_rate_limit_asks_but_not_for_ever(link, immich, monkeypatch):
    pauses = []
    monkeypatch.setattr(runner.stopping, "wait", pauses.append)
    immich.add("a.jpg", ["sea"])
    immich.requests.clear()
    immich.before = lambda request: (429, b"", {"Retry-After": "7"}) if len(immich.requests) % 2 else None
    link.sync()
    assert link.names() == ["a.jpg"] and pauses == [7] * (len(immich.requests) // 2)
    immich.before = lambda request: (429, b"", {})
    with pytest.raises(Refused, match="fewer requests"):
        link.sync()


def test_a_redirect_is_not_followed(link, immich):
    with StandIn() as other:
        moved = (307, b"", {"Location": f"{other.address}/api/tags"})
        immich.before = lambda request: moved if request == "GET tags" else None
        with pytest.raises(Refused, match=f"redirects to {other.address}"):
            link.sync()
    assert not other.requests


def test_a_server_on_the_own_network_is_reached_without_the_proxy(owner, immich, monkeypatch):
    with StandIn() as proxy:
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.address)
        transport.session.cache_clear()
        servers.connect(owner, immich.address, immich.key)
    assert not proxy.requests and not transport.is_local("photos.example.org")


def write_own_certificate(path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=NAS")
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, datetime(2020, 1, 1), datetime(2099, 1, 1)
    )
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    certificate = builder.add_extension(loopback, critical=False).sign(key, hashes.SHA256())
    private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    path.write_bytes(certificate.public_bytes(Encoding.PEM) + private)


def test_an_own_certificate_is_trusted_only_once_it_is_named(owner, tmp_path, monkeypatch):
    write_own_certificate(tmp_path / "own.pem")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "own.pem")
    with StandIn(tls) as immich:
        with pytest.raises(Refused, match="SSL_CERT_FILE"):
            servers.connect(owner, immich.address, immich.key)
        assert not immich.requests
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "own.pem"))
        transport.session.cache_clear()
        servers.connect(owner, immich.address, immich.key)
    assert servers.status(owner).is_connected


@pytest.mark.parametrize(("limit", "cause"), [("MAX_BYTES", "larger than"), ("MAX_SECONDS", "took more")])
def test_an_answer_has_limits_of_size_and_time(link, monkeypatch, limit, cause):
    monkeypatch.setattr(transport, limit, -1)
    with pytest.raises(Refused, match=cause):
        link.sync()


def test_the_key_is_in_no_backup_job_or_log_and_is_stored_encrypted(link, immich, caplog):
    caplog.set_level("DEBUG")
    immich.before = lambda request: (403, {"message": immich.key}, {}) if request == "GET tags" else None
    runner.run(servers.request_sync(link.actor).pk)
    assert Job.objects.get().error == "The API key lacks a permission."
    stored = ImmichKey.objects.get().encrypted
    written = b""
    for table in (*tables.backed_up(apps), Job):
        tables.write(table, output := io.BytesIO())
        written += output.getvalue()
    assert immich.key not in f"{written} {stored} {caplog.text}" and stored.encode() not in written
