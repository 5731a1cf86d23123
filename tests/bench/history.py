"""A long history of a large project, in a database that later benchmarks can use again.

The project has 200 units of 100 variables, and each commit changes two of them. The reports come
from one real compile; a changed unit is its report with another code digest and variable name.
"""

import argparse
import hashlib
import os
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Dwarfcov
from serving import Server, api
from dwarfcov.v1 import report_pb2

PROJECT = "large"
UNITS = 200
FUNCTION = """int unit_0000_{0}(int a, int b) {{
  int c = sink(a) + {0};
  int d = sink(b) * c;
  int e = sink(c + d);
  return sink(e) + a;
}}
"""


@contextmanager
def serving(database: Path, *arguments: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as home:
        (Path(home) / "server.db").symlink_to(database.resolve())
        server = Server(Dwarfcov(Path(home)), *arguments)
        try:
            yield server
        finally:
            server.stop()


def server_cpu_ms(server: Server) -> float:
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().split()
    return 1000 * (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def changed_report(model: report_pb2.ObjectReport, unit: int, commit: int) -> api.BlobChunk:
    report = report_pb2.ObjectReport()
    report.CopyFrom(model)
    report.code_digest = random.Random(commit * UNITS + unit).randbytes(16).hex()
    report.strings = report.strings.replace(b"unit_0000", b"unit_%04d" % unit).replace(
        b"\0e\0", b"\0e%d\0" % commit)
    data = report.SerializeToString()
    return api.BlobChunk(project=PROJECT, data=data, digest=hashlib.sha256(data).hexdigest())


def record(server: Server, commits: range, units: int = UNITS) -> None:
    source = "int sink(int);\n" + "".join(FUNCTION.format(number) for number in range(20))
    run = server.submit({"unit_0000.c": source}, project="model")
    chunks = server.stub.ExportRun(api.RunSelector(run_id=run.id))
    model = api.SavedRun.FromString(b"".join(chunk.data for chunk in chunks)).reports[0]

    request = api.RecordRequest(
        setup=run.setup, origin={"project": PROJECT, "series": "bench", "branch": "main"},
        units=[{"path": f"unit_{unit}.c"} for unit in range(units)])
    unsent = {}
    for commit in range(commits.stop):
        for unit in random.Random(commit).sample(range(units), units // 100 if commit else units):
            unsent[unit] = changed_report(model, unit, commit)
            request.units[unit].report_digest = unsent[unit].digest
        if commit not in commits:
            continue
        server.stub.UploadBlobs(iter(unsent.values()))
        unsent = {}
        request.origin.commit.id, request.origin.commit.time = f"c{commit}", commit + 1
        request.origin.commit.parents[:] = [f"c{commit - 1}"] if commit else []
        server.stub.Record(request)
        if (commit + 1) % 100 == 0:
            # Real commits come slowly enough for the server to keep up with their verdicts.
            server.stub.GetTrend(api.GetTrendRequest(project=PROJECT))
        if (commit + 1) % 500 == 0:
            print(f"recorded {commit + 1:,} commits", file=sys.stderr)


def database_of(folder: Path, commits: int) -> Path:
    """Grows a copy of the longest history in `folder` that is shorter, unless it is there."""
    database, unfinished = folder / f"{commits}.db", folder / "unfinished"
    if not database.exists():
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        shorter = [int(kept.stem) for kept in folder.glob("*.db") if int(kept.stem) < commits]
        if shorter:
            shutil.copy(folder / f"{max(shorter)}.db", unfinished / "db")
        with serving(unfinished / "db") as server:
            record(server, range(max(shorter, default=0), commits))
        (unfinished / "db").rename(database)
        shutil.rmtree(unfinished)
    return database


@contextmanager
def command_line(description: str) -> Iterator[tuple[Path, int]]:
    """The folder of the databases, and the number of commits."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("commits", type=int, nargs="?", default=10_000)
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="keep the databases here, and use those that it has")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        yield arguments.keep or Path(scratch), arguments.commits
