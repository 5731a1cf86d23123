"""A restored server lets nobody in by itself, and gives nobody another's verdict."""

import shutil
import signal
import subprocess

import pytest

from harness import DWARFCOV, TIMEOUT
from serving import api, bearer, refusal, wait_for
from sources import KEPT, LOST


def test_no_old_token_or_public_project_is_in_force_until_an_admin_says_so(dwarfcov, server, serve):
    server.submit({"a.c": KEPT})
    where = ["--db", server.db]
    kept, revoked = (dwarfcov("token", "create", "--scope", "admin", "--all-projects",
                              *where).stdout.strip() for _ in range(2))
    dwarfcov("visibility", "demo", "public", *where)
    dwarfcov("backup", "nightly.db", *where)
    dwarfcov("token", "revoke", 2, *where)
    advice = dwarfcov("restore", "nightly.db", "--db", "new.db").stderr
    assert "dwarfcov token confirm NUMBER --db new.db" in advice and "public': demo" in advice

    def read(server, token):
        return server.stub.GetReport(api.RunSelector(project="demo"), metadata=bearer(token)).id

    for name in ("nightly.db", "new.db"):
        restored = serve(db=dwarfcov.cwd / name)
        for token in (kept, revoked, None):
            assert refusal(read, restored, token)[0] == "UNAUTHENTICATED"
    assert dwarfcov("token", "list", "--db", "new.db").stdout.count("suspended") == 2
    dwarfcov("token", "confirm", 1, "--db", "new.db")
    assert read(restored, kept) == 1
    assert "token confirm 2" in refusal(read, restored, revoked)[1]

    as_admin = {"env": {"DWARFCOV_SERVER": restored.address, "DWARFCOV_TOKEN": kept}}
    dwarfcov("token", "revoke", 2, **as_admin)
    assert "was revoked" in dwarfcov("token", "confirm", 2, **as_admin, code=2).stderr
    assert dwarfcov.json("token", "confirm", "all", **as_admin)["tokens"] == []
    assert "was revoked" in refusal(read, restored, revoked)[1]


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_waiting_client_gets_its_own_verdict(dwarfcov, team, serve, by_hand):
    dwarfcov.write("a.c", KEPT)
    dwarfcov.commit("Base")
    ci = ["ci", "a.c", "--variants", "stock", "--project", "demo"]
    dwarfcov(*ci, "--db", dwarfcov.home / "server.db", code=4)
    if by_hand:
        shutil.copy(dwarfcov.home / "server.db", dwarfcov.cwd / "new.db")
    else:
        dwarfcov("restore", dwarfcov.home / "server.db", "--db", "new.db")
    dwarfcov.write("a.c", LOST)

    server = team.start_server()  # It has no worker, so the run waits.
    client = subprocess.Popen([DWARFCOV, *ci, "--server", server.address], cwd=dwarfcov.cwd,
                              env=dwarfcov.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        wait_for(lambda: b"Waiting" in client.stderr.readline())
        client.send_signal(signal.SIGSTOP)
        server.kill()
        other = serve(db=dwarfcov.cwd / "new.db", port=server.port).submit({"a.c": KEPT})
        assert (other.id == 2) == by_hand
    finally:
        client.send_signal(signal.SIGCONT)
    assert client.communicate(timeout=TIMEOUT)[0].startswith(b"REGRESSED")
