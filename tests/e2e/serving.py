"""A real server on a free port of loopback, and the API's messages."""

import re
import subprocess
import sys
import time

import grpc

from harness import BUILD, DWARFCOV, TIMEOUT

sys.path.insert(0, str(BUILD / "python"))
from dwarfcov.v1 import run_pb2, service_pb2 as api, service_pb2_grpc  # noqa: E402

Run = run_pb2.Run


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


class Server:
    def __init__(self, client, *arguments, port=0, env=None):
        self.db = client.home / "server.db"
        self.log = client.home / f"server-{time.monotonic_ns()}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [DWARFCOV, "serve", "--db", self.db, "--listen", f"127.0.0.1:{port}", *arguments],
                cwd=client.home, env={**client.env, **(env or {})}, stderr=log)
        self.address = wait_for(self._announced_address)
        self.port = int(self.address.split(":")[1])
        dashboard = re.search(r"^The dashboard is at (.*)", self.log.read_text(), re.M)
        self.url = dashboard and dashboard[1]
        self.channel = grpc.insecure_channel(self.address)
        self.stub = service_pb2_grpc.DwarfcovStub(self.channel)

    def _announced_address(self):
        assert self.process.poll() is None, self.log.read_text()
        match = re.search(r"^Serving .* on (127\.0\.0\.1:\d+)\n", self.log.read_text(), re.M)
        return match and match[1]

    def submit(self, files, **fields):
        return self.stub.Submit(inline_request(files, **fields), timeout=TIMEOUT).run

    def watch(self, run_id):
        return self.stub.WatchRun(api.RunRequest(run_id=run_id), timeout=TIMEOUT)

    def stop(self):
        self.channel.close()
        self.process.terminate()
        return self.process.wait(TIMEOUT)

    def kill(self):
        self.process.kill()
        self.process.wait(TIMEOUT)


def inline_request(files, *, project="demo", commit="c1", parents=(), branch="main", when=0,
                   flags=(), variants=("stock",), wait=True, **fields):
    request = api.SubmitRequest(variants=variants, wait=wait, **fields)
    request.origin.project = project
    request.origin.branch = branch
    request.origin.commit.id = commit
    request.origin.commit.time = when
    request.origin.commit.parents.extend(parents)
    request.sources.flags.extend(flags)
    for path, text in files.items():
        request.sources.files.add(path=path, text=text)
    return request


def refusal(call, *arguments, **options):
    """The status code's name and the message of a call that must fail."""
    try:
        result = call(*arguments, **options)
    except grpc.RpcError as error:
        return error.code().name, error.details()
    raise AssertionError(f"the call succeeded: {result}")
