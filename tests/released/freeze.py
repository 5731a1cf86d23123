"""Records a database of the present format, and what the commands answer from it.

usage: /usr/bin/python3 tests/released/freeze.py

Run it once after adding a migration. It never replaces the record of a format.
"""

import json
import sqlite3
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "e2e"))
import sources  # noqa: E402
from harness import Dwarfcov  # noqa: E402
from serving import Server  # noqa: E402

COMMANDS = ["trend --project demo", "show c2 --project demo --variant backup --variable *",
            "show c2 --project demo --audit explain", "compare c1 c2 --project demo",
            "token list"]

with tempfile.TemporaryDirectory() as folder:
    dwarfcov = Dwarfcov(Path(folder))
    server = Server(dwarfcov)
    try:
        server.submit({"a.c": sources.KEPT}, variants=["backup"], when=1)
        server.submit({"a.c": sources.LOST}, variants=["backup"], when=2, commit="c2",
                      parents=["c1"], audits=["explain"])
        waiting = server.submit({"b.c": sources.function("f")}, project="waiting", wait=False)
    finally:
        server.kill()
    assert sqlite3.connect(server.db).execute("SELECT 1 FROM jobs").fetchall(), "try again"
    token = dwarfcov("token", "create", "--scope", "submit", "--all-projects", "--db", server.db)
    frozen = {"token": token.stdout.strip(), "waiting_run": waiting.id,
              "answers": {command: dwarfcov.json(*command.split(), "--db", server.db)
                          for command in COMMANDS}}
    db = sqlite3.connect(server.db)
    header = {name: db.execute(f"PRAGMA {name}").fetchone()[0]
              for name in ("application_id", "user_version")}
    stem = HERE / f"format-{header['user_version']}"
    with stem.with_suffix(".sql").open("x") as dump:
        print(*(f"PRAGMA {name} = {value};" for name, value in header.items()), *db.iterdump(),
              sep="\n", file=dump)
    stem.with_suffix(".json").write_text(json.dumps(frozen) + "\n")
