"""A checkout's dwarfcov.toml is a stranger's input: it gets no token, program or outside file."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from sources import KEPT

CI = ["ci", "a.c", "--variants", "stock"]
TOKEN = {"DWARFCOV_TOKEN": "dwc_" + "7" * 64}


def write_own_settings(dwarfcov, text):
    dwarfcov.write("../.config/dwarfcov/dwarfcov.toml", text)


@pytest.fixture
def checkout(dwarfcov):
    dwarfcov.write("a.c", KEPT)
    dwarfcov.commit("First")
    return dwarfcov


@pytest.fixture
def listener():
    """A gRPC server on loopback that notes each call's authorization, and serves nothing."""
    class Listener(grpc.GenericRpcHandler):
        seen = []

        def service(self, call):
            self.seen.append(dict(call.invocation_metadata).get("authorization"))

    handler = Listener()
    server = grpc.server(ThreadPoolExecutor(1), [handler])
    handler.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield handler
    server.stop(0)


@pytest.mark.parametrize("command", ["show", "doctor"])
def test_only_a_server_that_the_user_names_gets_the_token(checkout, listener, command):
    checkout.write("dwarfcov.toml", f'server = "{listener.address}"')
    checkout(command, env=TOKEN, code=None)
    checkout.write("token", TOKEN["DWARFCOV_TOKEN"])
    checkout(command, "--token-file", "token", code=None)
    assert listener.seen == [None, None]
    checkout(command, env={**TOKEN, "DWARFCOV_SERVER": listener.address}, code=None)
    write_own_settings(checkout, f'server = "{listener.address}"\n'
                       f'token-file = "{checkout.cwd}/token"')
    checkout(command, code=None)
    assert listener.seen[2:] == ["Bearer " + TOKEN["DWARFCOV_TOKEN"]] * 2


def test_a_server_that_wants_the_withheld_token_says_how_to_trust_it(checkout, serve):
    token = checkout("token", "create", "--scope", "submit", "--all-projects",
                     "--db", checkout.home / "server.db").stdout.strip()
    checkout.write("dwarfcov.toml", f'server = "{serve().address}"')
    error = checkout(*CI, env={"DWARFCOV_TOKEN": token}, code=2).stderr
    assert "none was sent" in error and "DWARFCOV_SERVER" in error


def test_a_server_beyond_loopback_gets_nothing(checkout, listener):
    # gRPC would reach the listener by this spelling, but it is not one that counts as loopback.
    checkout.write("dwarfcov.toml", f'server = "ipv4:{listener.address}"')
    error = checkout(*CI, code=2).stderr
    assert "nothing is sent" in error and ".config/dwarfcov/dwarfcov.toml" in error
    assert listener.seen == []
    checkout("show", "--server", f"ipv4:{listener.address}", code=3)
    assert listener.seen == [None]


@pytest.mark.parametrize("command, setting", [
    (CI, "allow-plaintext = true"), (CI, 'tls-ca = "ca.pem"'), (CI, 'token-file = "token"'),
    (CI, 'branch = "main"'), (CI, 'commit = "other"'), (CI, 'scanner = "sh"'),
    (CI, 'toolchain = "true"'), (CI, 'source-root = "/"'),
    (["serve"], 'listen = "127.0.0.1:0"'), (["serve"], 'http = "127.0.0.1:0"'),
    (["serve"], "allow-unauthenticated = true"), (["serve"], 'toolchain = "cc=./own"'),
    (["doctor"], 'nats = "nats://127.0.0.1:1"'), (["expire"], "keep-detail = 0"),
    (["worker"], 'server = "127.0.0.1:1"'),
    (["verify"], 'variants = "x=-fplugin=own.so"'), (["verify"], 'variants = "x=-MF ../out"'),
    (["verify"], 'keep = "."')])
def test_what_is_not_in_the_table_is_refused(checkout, command, setting):
    checkout.write("dwarfcov.toml", f"\n{setting}")
    name = setting.split()[0]
    error = checkout(*command, code=2).stderr
    assert f"dwarfcov.toml:2: '{name}' " in error and f"with --{name}" in error


def test_a_refused_setting_does_no_harm_where_it_is_not_used(checkout):
    checkout.write("dwarfcov.toml", 'db = "../outside.db"\n[serve]\nlisten = "127.0.0.1:0"')
    write_own_settings(checkout, 'db = "own.db"')
    checkout(*CI, code=4)
    assert (checkout.home / ".config/dwarfcov/own.db").exists()
    assert not (checkout.home / "outside.db").exists()


@pytest.mark.parametrize("setting", ['save = "{}"', 'report = "json={}"', 'db = "{}"'])
@pytest.mark.parametrize("path", ["../notes.txt", "file-link", "folder-link/notes.txt", "dangling",
                                  "missing/../folder-link/notes.txt", ".git/config"])
def test_no_file_outside_the_checkout_is_written(checkout, setting, path):
    notes = checkout.write("../notes.txt", "precious")
    for link, target in [("file-link", notes), ("folder-link", ".."), ("dangling", "../new")]:
        (checkout.cwd / link).symlink_to(target)
    config = (checkout.cwd / ".git/config").read_text()
    checkout.write("dwarfcov.toml", setting.format(path))
    assert "leads out of the checkout" in checkout(*CI, code=2).stderr
    assert notes.read_text() == "precious" and not (checkout.home / "new").exists()
    assert (checkout.cwd / ".git/config").read_text() == config


def test_files_inside_are_written(checkout):
    checkout.write("dwarfcov.toml", 'save = "results/run.dwarfcov"\ndb = "results/own.db"')
    checkout(*CI, code=4)
    assert (checkout.cwd / "results/run.dwarfcov").read_bytes().startswith(b"dwarfcov run")
    checkout.write("download/dwarfcov.toml", 'save = "../a.c"')
    assert "leads out" in checkout("ci", "../a.c", cwd=checkout.cwd / "download", code=2).stderr


@pytest.mark.parametrize("option, value", [
    ("--report", "junit=out/notes.txt"), ("--save", "out/notes.txt"), ("--db", "out/new.db")])
def test_the_command_line_follows_the_user_s_links_and_not_the_checkout_s(checkout, option, value):
    notes = checkout.write("../outside/notes.txt", "precious")
    (checkout.cwd / "out").symlink_to("../outside")
    checkout.commit("Bring a link")
    assert "through its link out" in checkout(*CI, option, value, code=2).stderr
    assert (list(notes.parent.iterdir()), notes.read_text()) == ([notes], "precious")
    checkout.git("rm", "--cached", "out")
    checkout(*CI, option, value, code=4)
    assert (notes.parent / value.split("/")[1]).stat().st_size > len("precious")


def test_a_checkout_s_database_brings_no_tokens(checkout):
    checkout("token", "create", "--scope", "admin", "--all-projects", "--db", "team.db")
    checkout.write("dwarfcov.toml", 'db = "team.db"')
    for command in (["serve", "--listen", "127.0.0.1:0"], ["token", "revoke", "1"]):
        assert "with --db" in checkout(*command, code=2).stderr


def test_the_sources_programs_and_headers_cannot_get_at_the_token(checkout):
    seen = checkout.home / "seen"
    checkout("backfill", "main", "a.c", "--variants", "stock", "--configure", f"env > {seen}",
             env=TOKEN)
    assert "PATH=" in seen.read_text() and "dwc_" not in seen.read_text()
    checkout.write("main.c", "#include <stdlib.h>\n"
                   'int main(void) { if (getenv("DWARFCOV_TOKEN")) abort(); }')
    checkout("verify", "main.c", "--variants", "stock", env=TOKEN)
    checkout.write("a.c", 'char secrets[] = {\n#embed "/proc/self/environ"\n};')
    assert "not a regular file" in checkout(*CI, env=TOKEN, code=3).stderr


def test_git_runs_nothing_that_the_repository_configures(checkout):
    ran = checkout.home / "ran"
    checkout.write(".git/info/attributes", "* filter=own")
    for key in ("core.fsmonitor", "filter.own.clean", "diff.external"):
        checkout.git("config", key, f"touch {ran}; cat")
    checkout.write(".git/hooks/post-index-change", f"#!/bin/sh\ntouch {ran}").chmod(0o755)
    checkout.write("a.c", KEPT)  # The same text with a new date, which git has to read.
    assert checkout.json(*CI, code=4)["head"]["commit"] != "worktree"
    assert not ran.exists()


@pytest.fixture
def proxy():
    """Notes what it is asked, and refuses it."""
    asked = []
    with socket.create_server(("127.0.0.1", 0)) as server:
        def refuse():
            while (connection := server.accept()[0]) and (request := connection.recv(4096)):
                asked.append(request.split()[0])
                connection.sendall(b"HTTP/1.1 403 Forbidden\r\n\r\n")
                connection.close()
        thread = threading.Thread(target=refuse)
        thread.start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}", asked
        socket.create_connection(server.getsockname()).close()
        thread.join()


@pytest.mark.parametrize("variable", ["http_proxy", "https_proxy", "grpc_proxy"])
def test_a_token_without_tls_passes_through_no_proxy(dwarfcov, listener, proxy, variable):
    url, asked = proxy
    env, elsewhere = {**TOKEN, variable: url}, f"dns:{listener.address}"
    dwarfcov("show", "--server", listener.address, env=env, code=3)
    dwarfcov("show", "--server", elsewhere, "--allow-plaintext", env=env, code=3)
    assert (len(listener.seen), asked) == (2, [])
    dwarfcov("show", "--server", elsewhere, "--tls", env=env, code=3)
    assert asked[0] == b"CONNECT"
