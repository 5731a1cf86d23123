"""Restarts, crashes, interrupts, and databases that are not what they should be."""

import signal
import socket
import subprocess

import pytest

import sources
from harness import DWARFCOV, TIMEOUT
from serving import Run, api, wait_for
from sources import function
from team import query


def test_results_read_the_same_after_a_restart_and_from_the_file(dwarfcov, serve):
    server = serve()
    dwarfcov.write("a.c", function("f"))
    dwarfcov("measure", "a.c", "--server", server.address, "--variants", "backup")

    def read(*where):
        return [dwarfcov(*command, *where).stdout
                for command in (["show"], ["trend"], ["compare", "worktree", "worktree"])]

    before = read("--server", server.address)
    assert server.stop() == 0
    assert read("--server", serve().address) == before == read("--db", server.db)
    assert query(server.db, "PRAGMA journal_mode") == [("wal",)]


def test_a_killed_server_resumes_the_run_where_it_was(serve):
    server = serve("--workers", "1")
    blocker = server.submit({"a.c": function("f"), "hang.cpp": sources.HANG},
                            flags=sources.HANG_FLAGS, project="blocker", wait=False)
    next(update for update in server.watch(blocker.id) if update.progress.finished == 1)
    files = {f"u{i}.c": function(f"f{i}") for i in range(3)}
    queued = server.submit(files, variants=["backup"], wait=False)
    server.kill()

    server = serve("--workers", "3")
    *_, resumed = server.watch(queued.id)
    assert resumed.state == Run.STATE_COMPLETE
    assert server.stub.GetReport(api.RunSelector(run_id=blocker.id)).progress.finished == 1
    assert query(server.db, "PRAGMA integrity_check") == [("ok",)]
    server.stop()

    server.db.unlink()
    assert serve().submit(files, variants=["backup"]).variants == resumed.variants


def test_an_unchanged_unit_is_not_stored_again(server):
    files = {"a.c": function("f"), "b.c": function("g")}
    sizes = "SELECT (SELECT count(*) FROM units), count(*) FROM blobs"
    server.submit(files, variants=["backup"])
    before = query(server.db, sizes)
    assert server.submit(files, variants=["backup"], commit="c2").progress.reused == 2
    assert query(server.db, sizes) == before


def start_measuring(dwarfcov, *arguments):
    return subprocess.Popen([DWARFCOV, "measure", *arguments], cwd=dwarfcov.cwd, env=dwarfcov.env,
                            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def start_hanging(dwarfcov, server):
    dwarfcov.write("hang.cpp", sources.HANG)
    client = start_measuring(dwarfcov, "hang.cpp", "--server", server.address,
                             "--", *sources.HANG_FLAGS)
    next(line for line in client.stderr if line.startswith("Compiling"))
    return client


def test_an_interrupt_cancels_the_run(dwarfcov, server):
    client = start_hanging(dwarfcov, server)
    client.send_signal(signal.SIGINT)
    assert "CANCELLED" in client.communicate(timeout=TIMEOUT)[0]
    assert client.returncode == 3
    assert server.stub.GetReport(api.RunSelector(run_id=1)).state == Run.STATE_CANCELLED


@pytest.mark.parametrize("order", [1, -1])
def test_a_run_is_cancelled_only_with_the_last_job_that_waits_for_it(dwarfcov, server, order):
    one, other = [start_hanging(dwarfcov, server), start_hanging(dwarfcov, server)][::order]
    one.terminate()
    assert "is not cancelled" in one.communicate(timeout=TIMEOUT)[1]
    assert server.stub.GetReport(api.RunSelector(run_id=1)).state == Run.STATE_RUNNING
    other.terminate()
    assert "CANCELLED" in other.communicate(timeout=TIMEOUT)[0]


def test_the_command_waits_out_a_restart(dwarfcov, serve):
    server = serve()
    client = start_hanging(dwarfcov, server)
    server.kill()
    serve("--time-limit", "1", port=server.port)
    assert "time limit of 1 s" in client.communicate(timeout=TIMEOUT)[1]


def test_local_runs_share_a_database(dwarfcov):
    dwarfcov.write("a.c", function("f"))
    clients = [start_measuring(dwarfcov, "a.c", "--variants", "stock", "--commit", f"c{i}")
               for i in range(4)]
    for client in clients:
        error = client.communicate(timeout=TIMEOUT)[1]
        assert client.returncode == 0, error
    assert len(dwarfcov.json("trend")["points"]) == 4


def test_a_local_run_that_was_killed_shows_nothing(dwarfcov):
    dwarfcov.write("a.c", function("f"))
    dwarfcov.write("hang.cpp", sources.HANG)
    client = start_measuring(dwarfcov, "a.c", "hang.cpp", "--db", "x.db", "--", *sources.HANG_FLAGS)
    next(line for line in client.stderr if line.startswith("Compiling"))
    wait_for(lambda: query(dwarfcov.cwd / "x.db", "SELECT 1 FROM run_units"))
    client.kill()
    client.communicate(timeout=TIMEOUT)
    assert "no run with results" in dwarfcov("show", "--db", "x.db", code=2).stderr


@pytest.mark.parametrize("command", [["show"], ["measure", "a.c"], ["serve"]])
def test_a_newer_or_foreign_database_is_refused_and_left_alone(dwarfcov, command):
    dwarfcov.write("a.c", function("f"))
    dwarfcov("measure", "a.c", "--variants", "stock", "--db", "newer.db")
    query(dwarfcov.cwd / "newer.db", "PRAGMA user_version = 1000")
    query(dwarfcov.cwd / "foreign.db", "CREATE TABLE recipes (name)")
    dwarfcov.write("text.db", "This is no database. " * 50)
    for name, message in [("newer.db", "format 1000, from a newer dwarfcov"),
                          ("foreign.db", "another program's"), ("text.db", "not a database")]:
        before = (dwarfcov.cwd / name).read_bytes()
        error = dwarfcov(*command, "--db", name, code=2).stderr
        assert name in error and message in error
        assert (dwarfcov.cwd / name).read_bytes() == before


def test_reading_creates_no_database(dwarfcov):
    assert "typo.db: no such database" in dwarfcov("trend", "--db", "typo.db", code=2).stderr
    assert not (dwarfcov.cwd / "typo.db").exists()


def test_an_unreachable_server_is_named(dwarfcov):
    dwarfcov.write("a.c", function("f"))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        for command in (["measure", "a.c"], ["show"], ["trend"], ["compare", "a", "b"]):
            error = dwarfcov(*command, "--server", address, code=3).stderr
            assert f"cannot reach a dwarfcov server at {address}" in error


def test_a_taken_port_is_an_error(dwarfcov, server):
    assert "cannot listen on" in dwarfcov("serve", "--listen", server.address, code=2).stderr
