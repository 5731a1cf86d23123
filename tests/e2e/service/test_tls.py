"""TLS to gRPC, HTTP and the broker."""

import pytest

from harness import run
from sources import function
from team import make_certificate


@pytest.fixture
def certificate(dwarfcov):
    return make_certificate(dwarfcov.home)


@pytest.fixture
def stranger(dwarfcov):
    return make_certificate(dwarfcov.home, "stranger")


def start_tls_broker(team, certificate, *arguments):
    team.start_broker("--tls", "--tlscert", certificate[0], "--tlskey", certificate[1], *arguments)


def test_a_run_with_tls_on_every_link(dwarfcov, team, certificate, stranger):
    pem, key = certificate
    start_tls_broker(team, certificate, "--user", "team", "--pass", "open-sesame")
    team.broker.url = f"tls://team:open-sesame@localhost:{team.broker.port}"
    token = dwarfcov("token", "create", "--scope", "submit,worker", "--all-projects",
                     "--db", dwarfcov.home / "server.db").stdout.strip()
    dwarfcov.env["DWARFCOV_TOKEN"] = token
    server = team.start_server("--tls-cert", pem, "--tls-key", key, "--nats-ca", pem,
                               "--http", "127.0.0.1:0")
    worker = team.start_worker("--tls-ca", pem, "--nats-ca", pem)
    dwarfcov.write("a.c", function("f"))
    measure = ["measure", "a.c", "--variants", "stock", "--server", server.address]
    assert dwarfcov.json(*measure, "--tls-ca", pem)["state"] == "STATE_COMPLETE"
    for distrustful, hint in [([], "pass --tls"), (["--tls"], "--tls-ca"),
                              (["--tls-ca", stranger[0]], "needs a certificate")]:
        error = dwarfcov(*measure, *distrustful, code=3).stderr
        assert error.startswith("dwarfcov: cannot reach") and hint in error

    assert server.url.startswith("https://")
    curl = ["curl", "--silent", "--fail", "--header", f"Authorization: Bearer {token}"]
    url = server.url + "api/v1/ListProjects"
    assert '"project"' in run(*curl, "--cacert", pem, url).stdout
    run(*curl, "--cacert", stranger[0], url, code=60)
    assert run(*curl, url.replace("https", "http"), code=None).returncode != 0
    assert "open-sesame" not in server.log.read_text() + worker.log.read_text()


def test_a_broker_that_cannot_be_trusted_or_refuses_us_is_an_error(dwarfcov, team, certificate,
                                                                   stranger):
    def error_of(url, pem):
        return dwarfcov("serve", "--listen", "127.0.0.1:0", "--nats", url, "--nats-ca", pem,
                        code=2).stderr.lower()

    assert "--nats takes" in error_of("TLS://u:p@127.0.0.1:0", certificate[0])
    assert "secure" in error_of(team.broker.url, certificate[0])
    start_tls_broker(team, certificate, "--user", "team", "--pass", "right")
    place = f"localhost:{team.broker.port}"
    assert "certificate" in error_of(f"tls://team:right@{place}", stranger[0])
    error = error_of(f"tls://team:mistaken@{place}", certificate[0])
    assert "authorization" in error and place in error and "mistaken" not in error


def test_a_bad_certificate_or_key_is_named(dwarfcov, certificate, stranger):
    for options, message in [
            (["--tls-cert", certificate[0]], "go together"),
            (["--tls-cert", "typo.pem", "--tls-key", certificate[1]], "typo.pem: cannot read"),
            (["--tls-cert", certificate[0], "--tls-key", stranger[1]], "stranger.key: cannot")]:
        assert message in dwarfcov("serve", "--listen", "127.0.0.1:0", *options, code=2).stderr


def test_a_token_is_not_sent_in_the_clear_beyond_loopback(dwarfcov, server):
    # This reaches our own server, by a name that does not say so.
    error = dwarfcov("show", "--server", f"0.0.0.0:{server.port}", code=2,
                     env={"DWARFCOV_TOKEN": "dwc_" + "0" * 64}).stderr
    assert "unencrypted" in error
