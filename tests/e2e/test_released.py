"""A database of each released format opens whole, and gives the answers that it gave."""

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


# Format 1 was never released.
@pytest.mark.parametrize("format", FORMATS[1:])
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


def test_a_database_is_migrated_from_the_first_format(dwarfcov):
    answers = load(dwarfcov.home / "2.db", 2)["answers"]
    del answers["token list"]
    with closing(sqlite3.connect(dwarfcov.home / "1.db")) as db:
        db.executescript((ROOT / "schema/001_initial.sql").read_text())
        db.executescript(f"PRAGMA application_id = {0x44436f76}; PRAGMA user_version = 1")
        db.execute("ATTACH ? AS later", [str(dwarfcov.home / "2.db")])
        for table, in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            columns = ", ".join(row[1] for row in db.execute(f"PRAGMA main.table_info({table})"))
            db.execute(f"INSERT INTO {table} SELECT {columns} FROM later.{table}")
        db.commit()
    assert_answers(dwarfcov, dwarfcov.home / "1.db", answers)
