"""Damage to the database is noticed and mended, and a failed write leaves the old file."""

import os
import sqlite3
from contextlib import closing

import grpc
import pytest

from harness import DWARFCOV, run
from serving import api, refusal
from sources import KEPT, function
from team import query

STOCK = ["--variants", "stock"]
STORED = {"report": ("blobs", "packed", "id IN (SELECT report FROM unit_reports)"),
          "source": ("blobs", "packed", "id IN (SELECT content FROM unit_sources)"),
          "totals": ("run_variants", "result", "run = 1"), "setup": ("runs", "setup", "id = 1")}


def read_stored(path, part):
    table, column, where = STORED[part]
    return query(path, f"SELECT {column} FROM {table} WHERE {where}")[0][0]


def store_flipped(path, part, good, position):
    table, column, where = STORED[part]
    flipped = good[:position] + bytes([good[position] ^ 4]) + good[position + 1:]
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(f"UPDATE {table} SET {column} = ? WHERE {where}", [flipped])


@pytest.mark.parametrize("part", STORED)
def test_no_flipped_bit_gives_a_wrong_answer(server, part):
    server.submit({"a.c": KEPT})

    def export():
        return [chunk.data for chunk in server.stub.ExportRun(api.RunSelector(run_id=1))]

    good, right, refused = read_stored(server.db, part), export(), 0
    for position in range(len(good)):
        store_flipped(server.db, part, good, position)
        try:
            assert export() == right
        except grpc.RpcError as error:
            assert "damaged" in error.details()
            refused += 1
    assert refused > len(good) * 0.9


@pytest.mark.parametrize("part, mending_commit", [
    *((part, "one") for part in STORED), ("report", "three"), ("source", "three")])
def test_damage_is_named_and_measuring_again_mends_it(dwarfcov, part, mending_commit):
    dwarfcov.env["DWARFCOV_DB"] = str(path := dwarfcov.cwd / "t.db")
    dwarfcov.write("a.c", KEPT)
    for commit in ("one", "two"):
        dwarfcov("measure", "a.c", *STOCK, "--commit", commit)
    right = dwarfcov("show", "one", "--format", "csv").stdout
    good = read_stored(path, part)
    store_flipped(path, part, good, len(good) // 2)

    hit = "run 1 (project at one)"
    if part in ("report", "source"):
        hit = "run 2 (project at two), " + hit
    assert f"results, of {hit};" in dwarfcov("doctor", code=1).stdout
    assert hit in dwarfcov("backup", "copy.db", code=3).stderr
    kept, = dwarfcov.cwd.glob("copy.db*")
    assert kept.name.startswith("copy.db.damaged-")

    dwarfcov("measure", "a.c", *STOCK, "--commit", mending_commit)
    for commit in ("one", "two"):
        assert dwarfcov("show", commit, "--format", "csv").stdout == right
    dwarfcov("backup", "copy.db")


def test_a_damaged_plan_fails_its_run(team, serve):
    server = team.start_server()
    run_id = server.submit({"a.c": KEPT}, wait=False).id
    server.stop()
    query(server.db, "UPDATE plans SET plan = CAST(replace(plan, 'a.c', 'b.c') AS BLOB)")
    assert "plan is damaged" in serve().stub.GetReport(api.RunSelector(run_id=run_id)).notes[0]


def test_a_damaged_source_is_not_taken_for_a_changed_function(server):
    server.submit({"a.c": KEPT})
    store_flipped(server.db, "source", read_stored(server.db, "source"), 20)
    request = api.CompareRequest(base={"run_id": 1}, head={"run_id": 1},
                                 changed_functions_only=True)
    assert "damaged" in refusal(server.stub.Compare, request)[1]


@pytest.mark.parametrize("words", [
    ["ci", "a.c", *STOCK, "--save", "disk/old"], ["save", "disk/old"],
    ["compare", "worktree", "--report", "html=disk/old"], ["backup", "disk/new"],
    ["verify", "--programs", "1", *STOCK, "--readings", "disk/old"]])
def test_a_full_disk_leaves_the_old_file_and_exits_3(dwarfcov, words):
    dwarfcov.write("a.c", function("f"))
    dwarfcov("measure", "a.c", *STOCK)
    (dwarfcov.cwd / "disk").mkdir()
    # A user namespace of our own lets anybody mount a small disk.
    script = ('mount -t tmpfs -o size=16k small disk && echo earlier > disk/old; '
              'cat /dev/zero > disk/rest; "$@" > /dev/null; echo $? $(ls -A disk) $(cat disk/old)')
    namespaces = ["--mount"] if os.geteuid() == 0 else ["--mount", "--map-root-user"]
    result = run("unshare", *namespaces, "sh", "-c", script, "sh", DWARFCOV, *words,
                 cwd=dwarfcov.cwd, env=dwarfcov.env)
    assert result.stdout == "3 old rest earlier\n", result.stderr
    assert "dwarfcov: cannot " in result.stderr


def test_a_report_keeps_its_file_s_permissions_and_may_go_to_a_stream(dwarfcov):
    dwarfcov.write("a.c", function("f"))
    dwarfcov("measure", "a.c", *STOCK)
    dwarfcov.write("private.xml", "").chmod(0o600)
    printed = dwarfcov("compare", "worktree", "--report", "junit=private.xml",
                       "--report", "badge=/dev/stdout").stdout
    assert printed.endswith("</svg>\n")
    assert (dwarfcov.cwd / "private.xml").stat().st_mode & 0o777 == 0o600
    dwarfcov("compare", "worktree", "--report", "junit=a.c/below-a-file", code=3)
