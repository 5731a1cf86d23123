"""Deleting and renaming what a team has stored."""

import random
import sqlite3
from contextlib import closing

import pytest

from serving import api
from sources import HANG, HANG_FLAGS, KEPT, LOST, function
from team import assert_sound, query


@pytest.fixture
def client(dwarfcov, server):
    """Works on the database of a server that is running."""
    dwarfcov.env |= {"DWARFCOV_DB": str(server.db), "DWARFCOV_PROJECT": "demo"}
    return dwarfcov


def blobs_of(server):
    with closing(sqlite3.connect(server.db)) as db:
        return {value for row in db.execute("SELECT * FROM blobs") for value in row
                if isinstance(value, bytes)}


def files_of(server):
    return b"".join(path.read_bytes() for path in server.db.parent.glob(f"{server.db.name}*"))


def runs_of(server, project="demo"):
    return [run.id for run in server.stub.ListRuns(api.ListRunsRequest(project=project)).runs]


@pytest.mark.parametrize("what", [["--run", "2"], ["--branch", "hushed"], ["--series", "hushed"]])
def test_nothing_of_a_deleted_run_stays_and_what_it_shared_is_whole(client, server, what):
    client.write("a.c", KEPT)
    client.commit("Public")
    client("measure", "a.c")
    before, shared = client.json("show", "main", "--variable", "*"), blobs_of(server)
    client.git("checkout", "-q", "-b", "hushed")
    client.write("hushed.h", f"// {random.Random(1).randbytes(9000).hex()}\n")
    client.write("hushed.c", '#include "hushed.h"\n' + function("hushed"))
    client.write("hushed-bad.c", "#error hushed\n")
    commit = client.commit("The hushed subject")
    client("measure", "a.c", "hushed.c", "hushed-bad.c", "--explain",
           *(what if what[0] == "--series" else []), code=3)
    client("trend", "--branch", "hushed", *(what if what[0] == "--series" else []))
    traces = [b"hushed", commit.encode(), *(blob[8:40] for blob in blobs_of(server) - shared)]
    assert len(traces) > 5 and all(trace in files_of(server) for trace in traces[:2])

    assert "This would delete 1 run" in client("delete", *what).stdout
    assert runs_of(server) == [2, 1]
    assert "Deleted 1 run" in client("delete", *what, "--yes").stdout
    assert [trace for trace in traces if trace in files_of(server)] == []
    assert_sound(server.db)
    assert client.json("show", "main", "--variable", "*") == before
    assert server.stub.GetSource(api.GetSourceRequest(run={"run_id": 1}, path="a.c")).lines[0] == (
        KEPT.splitlines()[0])

    client.write("hushed.c", function("another"))
    client.commit("Again")
    client("measure", "a.c", "hushed.c")
    assert "another" in client("show", "--function", "*").stdout


def test_a_deleted_project_leaves_the_others_whole(client, server):
    for project in ("demo", "other"):
        server.submit_history([{"a.c": KEPT}, {"a.c": LOST}], project=project)
    assert "name one thing to delete" in client("delete", "--yes", code=2).stderr
    assert "takes a name" in client("delete", "--project", "demo", "--branch", "", "--yes",
                                    code=2).stderr
    client("delete", "--project", "demo", "--yes")
    assert query(server.db, "SELECT name FROM projects") == [("other",)]
    assert_sound(server.db)
    client("compare", "c1", "c2", "--gate", "--project", "other", code=1)


def test_deleting_a_base_changes_the_verdict_of_its_child(client, server):
    server.submit_history([{"a.c": KEPT}, {"a.c": LOST}, {"a.c": LOST}])

    def tip():
        point = client.json("trend")["points"][-1]
        return point["verdict"], point["base_commit"]

    assert tip() == ("VERDICT_PASSED", "c2")
    client("delete", "--run", "2", "--yes")
    assert tip() == ("VERDICT_REGRESSED", "c1")


def test_a_refused_edit_changes_nothing(client, server):
    server.submit({"a.c": KEPT})
    server.submit({"a.c": KEPT}, commit="c2", branch="topic")
    server.submit({"a.c": KEPT}, project="taken")
    running = server.submit({"hang.cpp": HANG}, flags=HANG_FLAGS, wait=False, project="busy")
    before = query(server.db, "SELECT id, series, branch FROM runs")
    for command, message in [
            ("delete --run 9 --yes", "there is no run 9"),
            ("delete --run 1 --project taken --yes", "no run 1 in project 'taken'"),
            ("delete --branch nope --yes", "no branch 'nope'"),
            ("delete --project nope --yes", "'nope'"),
            ("delete --project busy --yes", f"run {running.id} of this project is still running"),
            ("rename project busy idle", "still running"),
            ("rename project demo taken", "there is a project 'taken' already"),
            ("rename branch topic main", "has a branch 'main' already"),
            ("rename series nope new", "no series 'nope'")]:
        result = client(*command.split(), code=None)
        assert result.returncode > 1 and message in result.stderr, command
    assert query(server.db, "SELECT id, series, branch FROM runs") == before


def test_a_renamed_project_keeps_its_history_and_tokens(client, server):
    series = server.submit_history([{"a.c": KEPT}, {"a.c": LOST}])[0].series
    server.submit({"a.c": KEPT}, commit="t", branch="topic", when=9)
    before = client.json("trend")["points"]
    admin, submit = ({"DWARFCOV_TOKEN": client("token", "create", "--scope", scope, "--project",
                                               "demo").stdout.strip()}
                     for scope in ("admin", "submit"))
    del client.env["DWARFCOV_DB"]
    client.env["DWARFCOV_SERVER"] = server.address
    for command in (["rename", "project", "demo", "new"], ["delete", "--run", "1", "--yes"]):
        assert "admin" in client(*command, env=submit, code=None).stderr
    assert client("rename", "project", "demo", "new", env=admin, code=None).returncode > 1
    client("rename", "series", series, "release", env=admin)
    client("rename", "branch", "main", "trunk", env=admin)
    client("rename", "project", "demo", "new", "--db", server.db)
    trend = client.json("trend", "--project", "new", env=submit)
    assert (trend["series"], trend["branch"], trend["points"]) == ("release", "trunk", before)
    assert client("trend", env=submit, code=None).returncode > 1
