"""Backup, restore and retention."""

import sqlite3
from contextlib import closing

import pytest

from serving import Run, api, refusal, wait_for
from sources import function
from team import assert_sound, current, ended, query, units


def test_a_backup_taken_during_a_run_restores_and_resumes_it(dwarfcov, serve):
    server = serve("-j", "1")
    earlier = server.submit(units(2, "old"))
    run_id = server.submit(units(30), commit="c2", parents=["c1"], wait=False).id
    wait_for(lambda: current(server, run_id).progress.finished > 0)
    dwarfcov("backup", "nightly copy.db", "--db", server.db)
    original = ended(server, run_id)

    backup = dwarfcov.cwd / "nightly copy.db"
    assert backup.stat().st_mode & 0o777 == 0o600
    assert query(backup, "SELECT state FROM runs") == [("complete",), ("running",)]
    dwarfcov("restore", backup, "--db", "new/restored.db")
    restored = serve(db=dwarfcov.cwd / "new/restored.db")
    assert ended(restored, run_id).variants == original.variants
    assert current(restored, earlier.id) == earlier
    source = api.GetSourceRequest(run={"run_id": earlier.id}, path="old0.c")
    assert restored.stub.GetSource(source).lines == function("old0").splitlines()
    assert_sound(restored.db)
    # Or the two would share a queue.
    assert query(restored.db, "SELECT id FROM server") != query(server.db, "SELECT id FROM server")
    assert server.db.stat().st_mode & 0o777 == 0o600


def test_a_copy_never_overwrites_and_never_leaves_a_bad_file(dwarfcov, server):
    server.submit(units(3))
    dwarfcov("backup", "good", "--db", server.db)
    good = (dwarfcov.cwd / "good").read_bytes()
    dwarfcov.write("cut", good[:len(good) // 2])
    dwarfcov.write("text", "no database " * 100)
    dwarfcov.write("empty", "")
    for name in ("cut", "text", "empty", "missing"):
        assert name in dwarfcov("restore", name, "--db", "new.db", code=2).stderr
    assert "good exists" in dwarfcov("backup", "good", "--db", server.db, code=2).stderr
    assert "server.db exists" in dwarfcov("restore", "good", "--db", server.db, code=2).stderr
    assert "with --db" in dwarfcov("backup", "x", env={"DWARFCOV_SERVER": server.address},
                                   code=2).stderr
    assert {path.name for path in dwarfcov.cwd.iterdir()} == {"good", "cut", "text", "empty"}
    assert (dwarfcov.cwd / "good").read_bytes() == good


def files_at(number):
    return {"same.c": function("same"), "edited.c": function(f"version{number}")}


@pytest.fixture
def history(server):
    """Runs 1 to 4 ended 40, 20, 10 and 0 days ago."""
    for number in range(1, 5):
        server.submit(files_at(number), commit=f"c{number}", parents=[f"c{number - 1}"],
                      when=number)
    with closing(sqlite3.connect(server.db)) as db, db:
        for number, days in enumerate([40, 20, 10], 1):
            db.execute("UPDATE runs SET finished_time = finished_time - ? WHERE id = ?",
                       [days * 86400, number])
        db.execute("UPDATE uploads SET used_time = used_time - 40 * 86400")
    return server


def levels(server):
    runs = server.stub.ListRuns(api.ListRunsRequest(project="demo")).runs
    return [run.sources_expired + run.detail_expired for run in reversed(runs)]


def test_retention_expires_sources_then_detail_and_keeps_trends(dwarfcov, history):
    stub, where = history.stub, ["--db", history.db, "--project", "demo"]
    trend = dwarfcov.json("trend", *where)
    (blobs,), = query(history.db, "SELECT count(*) FROM blobs")
    done = dwarfcov.json("expire", "--keep-sources", "15", "--keep-detail", "30", *where)
    assert (done["runs_losing_sources"], done["runs_losing_detail"]) == ("2", "1")
    assert levels(history) == [2, 1, 0, 0]
    # Two versions of edited.c, and the report of one.
    assert query(history.db, "SELECT count(*) FROM blobs") == [(blobs - 3,)]
    assert dwarfcov.json("trend", *where) == trend and len(trend["points"]) == 4

    def source(run_id, path):
        return stub.GetSource(api.GetSourceRequest(run={"run_id": run_id}, path=path)).lines
    assert refusal(source, 2, "edited.c") == ("NOT_FOUND", "the sources of run 2 have expired")
    assert source(3, "same.c") == function("same").splitlines()
    assert stub.ListVariables(api.ListRowsRequest(run={"run_id": 2})).total == 6
    assert "has expired" in refusal(stub.ListVariables, api.ListRowsRequest(run={"run_id": 1}))[1]
    assert "has expired" in dwarfcov("compare", "c1", "c4", *where, code=4).stderr
    assert "expired" in dwarfcov("show", "c1", *where).stdout
    assert_sound(history.db)

    again = history.submit(files_at(1), commit="c1", when=1)
    assert again.variants == current(history, 1).variants
    assert source(again.id, "edited.c") == function("version1").splitlines()


def test_the_server_expires_by_itself_and_spares_the_next_base(history, serve):
    history.submit(files_at(5), commit="topic", branch="topic", parents=["c4"], when=5)
    history.stop()
    server = serve("--keep-detail", "0")
    wait_for(lambda: levels(server) == [2, 2, 2, 0, 2])
    request = api.CompareRequest(base={"run_id": 4},
                                 head={"run_id": server.submit(files_at(4), commit="c6").id})
    assert server.stub.Compare(request).comparison.matched_variables == 6


def test_main_and_named_branches_keep_their_base_however_busy_a_topic_is(dwarfcov, server):
    for number, branch in enumerate(["main", "release/1", "old", "topic", "topic"]):
        server.submit(files_at(number), commit=f"c{number}", branch=branch, when=number + 1)
    dwarfcov("expire", "--keep-detail", "0", "--keep-branch", "release/*", "--db", server.db)
    assert levels(server) == [0, 0, 2, 2, 0]


def test_expiry_leaves_a_running_run_its_files(dwarfcov, team):
    server = team.start_server()
    run_id = server.submit(units(2), wait=False).id
    dwarfcov("expire", "--keep-detail", "0", "--db", server.db)
    team.start_worker()
    assert ended(server, run_id).state == Run.STATE_COMPLETE


@pytest.mark.parametrize("options, message", [
    ([], "say for how many days"), (["--keep-detail", "99999"], "from 0 to"),
    (["--keep-detail", "nan"], "nan"),
    (["--keep-sources", "9", "--keep-detail", "3"], "longer than detail"),
    (["--keep-detail", "0", "--project", "typo"], "'typo' is not recorded")])
def test_bad_retention_expires_nothing(dwarfcov, history, options, message):
    assert message in dwarfcov("expire", *options, "--db", history.db, code=2).stderr
    assert levels(history) == [0, 0, 0, 0]
