"""Measures source files on a dwarfcov server, in one request.

usage: PYTHONPATH=build/python /usr/bin/python3 examples/submit.py HOST:PORT FILE...
"""

import sys
from pathlib import Path

import grpc
from dwarfcov.v1 import run_pb2, service_pb2, service_pb2_grpc


def main(server: str, paths: list[str]) -> int:
    request = service_pb2.SubmitRequest(variants=["propagate", "backup"], wait=True)
    request.origin.project = "example"
    request.origin.commit.id = "inline"
    for path in map(Path, paths):
        request.sources.files.add(path=path.name, content=path.read_bytes())

    with grpc.insecure_channel(server) as channel:
        run = service_pb2_grpc.DwarfcovStub(channel).Submit(request, timeout=600).run

    for unit in run.failures:
        print(f"{unit.path}: {unit.message}", file=sys.stderr)
    for variant in run.variants:
        print(f"{variant.name}: {variant.totals.covered_bytes} of {variant.totals.scope_bytes}")
    return 0 if run.state == run_pb2.Run.STATE_COMPLETE else 3


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], sys.argv[2:]))
