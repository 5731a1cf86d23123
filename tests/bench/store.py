"""How queries and the database grow with a project's history.

usage: PYTHONPATH=build/python /usr/bin/python3 tests/bench/store.py [COMMITS]

The project has 200 units of 100 variables, and each commit changes two of them. The reports come
from one real compile; a changed unit is its report with another code digest and variable name.
"""

import hashlib
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import grpc
from dwarfcov.v1 import report_pb2, service_pb2 as api, service_pb2_grpc

from service import DWARFCOV

UNITS = 200
FUNCTION = """int unit_0000_{0}(int a, int b) {{
  int c = sink(a) + {0};
  int d = sink(b) * c;
  int e = sink(c + d);
  return sink(e) + a;
}}
"""


class History:
    def __init__(self, stub: service_pb2_grpc.DwarfcovStub) -> None:
        self.stub = stub
        request = api.SubmitRequest(variants=["stock"], wait=True)
        request.origin.project = request.origin.commit.id = "model"
        request.sources.files.add(path="unit_0000.c", text="int sink(int);\n" + "".join(
            FUNCTION.format(number) for number in range(20)))
        run = stub.Submit(request).run
        self.setup = run.setup
        chunks = stub.ExportRun(api.RunSelector(run_id=run.id))
        self.model = api.SavedRun.FromString(b"".join(chunk.data for chunk in chunks)).reports[0]
        self.digests = [""] * UNITS
        self.commits = 0
        self.random = random.Random(1)

    def changed_unit(self, unit: int) -> api.BlobChunk:
        report = report_pb2.ObjectReport()
        report.CopyFrom(self.model)
        report.code_digest = self.random.randbytes(16).hex()
        report.strings = report.strings.replace(b"unit_0000", b"unit_%04d" % unit).replace(
            b"\0e\0", b"\0e%d\0" % self.commits)
        data = report.SerializeToString()
        self.digests[unit] = hashlib.sha256(data).hexdigest()
        return api.BlobChunk(project="large", data=data, digest=self.digests[unit])

    def grow_to(self, commits: int) -> None:
        while self.commits < commits:
            changed = self.random.sample(range(UNITS), UNITS // 100 if self.commits else UNITS)
            self.stub.UploadBlobs(iter([self.changed_unit(unit) for unit in changed]))
            request = api.RecordRequest(setup=self.setup)
            origin = request.origin
            origin.project, origin.series, origin.branch = "large", "bench", "main"
            origin.commit.id, origin.commit.time = f"c{self.commits}", self.commits + 1
            origin.commit.parents.extend([f"c{self.commits - 1}"] if self.commits else [])
            for unit, digest in enumerate(self.digests):
                request.units.add(path=f"unit_{unit}.c", report_digest=digest)
            self.stub.Record(request)
            self.commits += 1

    def trend(self) -> None:
        self.stub.GetTrend(api.GetTrendRequest(project="large"))

    def compare(self) -> None:
        """Of two commits at random, so that the server's cache does not help."""
        base, head = (api.RunSelector(project="large", commit=f"c{number}")
                      for number in self.random.sample(range(self.commits), 2))
        self.stub.Compare(api.CompareRequest(base=base, head=head, max_drop=0))


def p95_ms(query: Callable[[], None]) -> float:
    times = []
    for _ in range(100):
        started = time.perf_counter()
        query()
        times.append(time.perf_counter() - started)
    return 1000 * sorted(times)[94]


def main(commits: int, database: Path) -> None:
    server = subprocess.Popen([DWARFCOV, "serve", "--db", database, "--listen", "127.0.0.1:0"],
                              stderr=subprocess.PIPE, text=True)
    try:
        stub = service_pb2_grpc.DwarfcovStub(
            grpc.insecure_channel(server.stderr.readline().split()[-1]))

        def size() -> int:
            return int(subprocess.check_output(
                ["sqlite3", database, "SELECT sum(pgsize - unused) FROM dbstat"]))

        history = History(stub)
        empty = size()
        history.grow_to(1)
        one_copy = size() - empty
        times = []
        for stage in (commits // 10, commits):
            history.grow_to(stage)
            times.append((p95_ms(history.trend), p95_ms(history.compare)))
            print(f"{stage:,} commits, 95th percentile: a trend takes {times[-1][0]:.1f} ms, "
                  f"a comparison {times[-1][1]:.1f} ms", flush=True)
    finally:
        server.terminate()
        server.wait()
    print("at ten times the commits: {:.2f} and {:.2f} times as long".format(
        *(large / small for small, large in zip(*times))))
    total = database.stat().st_size
    print(f"the database: {total / 1e6:.0f} MB, {total / (one_copy * commits):.1%} of {commits:,} "
          f"full copies of {one_copy / 1e3:.0f} kB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000, Path(directory) / "db")
