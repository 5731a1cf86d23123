"""Databases and saved runs of each released format open whole, and give the same answers."""

import base64
import json
import sqlite3
from contextlib import closing

import pytest

from harness import ROOT
from serving import Run, bearer, api, wait_for
from team import assert_sound, query

RELEASED = ROOT / "tests/released"
FORMATS = sorted(int(path.name[:3]) for path in (ROOT / "schema").glob("*.sql"))


def load(path, format):
    with closing(sqlite3.connect(path)) as db:
        db.executescript((RELEASED / f"format-{format}.sql").read_text())
    return json.loads((RELEASED / f"format-{format}.json").read_text())


def assert_contains(now, then):
    """Fields may have been added since."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert_contains(now[name], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_contains(*pair)
    else:
        assert now == then


def assert_answers(dwarfcov, path, answers):
    assert answers
    for command, answer in answers.items():
        assert_contains(dwarfcov.json(*command.split(), "--db", path), answer)
    assert query(path, "PRAGMA user_version") == [(FORMATS[-1],)]
    assert_sound(path)


@pytest.mark.parametrize("format", FORMATS)
def test_a_released_database_reads_as_it_did_and_takes_new_runs(dwarfcov, serve, format):
    path = dwarfcov.home / "server.db"
    frozen = load(path, format)
    assert_answers(dwarfcov, path, frozen["answers"])

    server = serve()
    new = server.submit({"a.c": "int f(int x) { return x; }"}, frozen["token"], commit="new")
    assert new.state == Run.STATE_COMPLETE
    waiting = api.RunSelector(run_id=frozen["waiting_run"])
    wait_for(lambda: server.stub.GetReport(waiting, metadata=bearer(frozen["token"])).finished_time)
    resumed = server.stub.GetReport(waiting, metadata=bearer(frozen["token"]))
    can_resume = (resumed.setup.toolchain.digest, resumed.setup.metric_version) == (
        new.setup.toolchain.digest, new.setup.metric_version)
    assert resumed.state == (Run.STATE_COMPLETE if can_resume else Run.STATE_FAILED)


def test_a_released_database_is_backed_up_as_it_is_and_restored_with_suspended_tokens(dwarfcov):
    answers = load(dwarfcov.cwd / "old.db", 2)["answers"]
    dwarfcov("backup", "copy.db", "--db", "old.db")
    assert query(dwarfcov.cwd / "copy.db", "PRAGMA user_version") == [(2,)]
    dwarfcov("restore", "copy.db", "--db", "new.db")
    assert_answers(dwarfcov, dwarfcov.cwd / "new.db", answers)
    assert dwarfcov.json("token", "list", "--db", "new.db")["tokens"][0]["suspended"]


def test_a_released_saved_run_compares_as_it_did(dwarfcov):
    frozen = json.loads((RELEASED / "saved-runs-1.json").read_text())
    for name, content in frozen["files"].items():
        dwarfcov.write(name, base64.b64decode(content))
    for command, answer in frozen["answers"].items():
        assert_contains(dwarfcov.json(*command.split(), code=None), answer)


def test_a_new_database_has_the_tables_of_a_migrated_one(dwarfcov, server):
    load(old := dwarfcov.cwd / "old.db", 2)
    dwarfcov("token", "list", "--db", old)
    columns = """SELECT schema.name, info.name, info."notnull", info.dflt_value, info.pk
                 FROM sqlite_schema AS schema LEFT JOIN pragma_table_info(schema.name) AS info
                 ORDER BY schema.name, cid"""
    assert query(server.db, columns) == query(old, columns) != []
