"""A real server on a free port of loopback, and the API's messages."""

import http.client
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import urlencode, urlsplit

import grpc

from harness import BUILD, DWARFCOV, TIMEOUT

sys.path.insert(0, str(BUILD / "python"))
from dwarfcov.v1 import (  # noqa: E402
    admin_pb2 as admin_api, admin_pb2_grpc, job_pb2, run_pb2, service_pb2 as api, service_pb2_grpc,
    worker_pb2 as worker_api, worker_pb2_grpc)

Run = run_pb2.Run


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


class Server:
    def __init__(self, client, *arguments, port=0, env=None, db=None, wrapper=(),
                 program=DWARFCOV):
        self.db = db or client.home / "server.db"
        self.log = client.home / f"server-{time.monotonic_ns()}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [*wrapper, program, "serve", "--db", self.db, "--listen", f"127.0.0.1:{port}",
                 *arguments], cwd=client.home, stderr=log,
                env={**client.env, "DWARFCOV_GRACE": "0", **(env or {})})
        self.address = wait_for(self._announced_address)
        self.port = int(self.address.split(":")[1])
        dashboard = re.search(r"The dashboard is at (http.*/)", self.log.read_text())
        self.url = dashboard and dashboard[1]
        # A pool of its own, or a restarted server would inherit the old channel's back-off.
        self.channel = grpc.insecure_channel(self.address, [("grpc.use_local_subchannel_pool", 1)])
        self.stub = service_pb2_grpc.DwarfcovStub(self.channel)
        self.admin = admin_pb2_grpc.AdminStub(self.channel)
        self.workers = worker_pb2_grpc.WorkersStub(self.channel)

    def _announced_address(self):
        assert self.process.poll() is None, self.log.read_text()
        match = re.search(r"Serving .* on (127\.0\.0\.1:\d+)\D", self.log.read_text())
        return match and match[1]

    def submit(self, files, token=None, **fields):
        request = inline_request(files, **fields)
        return self.stub.Submit(request, timeout=TIMEOUT, metadata=bearer(token)).run

    def submit_history(self, versions, first=1, **fields):
        """Submits commits c1, c2 and so on, each the child of the last, and returns their runs."""
        return [self.submit(files, commit=f"c{number}", when=number,
                            parents=[f"c{number - 1}"] * (number > 1), **fields)
                for number, files in enumerate(versions, first)]

    def load(self):
        return self.admin.GetStatus(admin_api.GetStatusRequest()).load

    def metric(self, name):
        lines = self.admin.GetMetrics(admin_api.GetStatusRequest()).text.splitlines()
        return float(dict(line.rsplit(" ", 1) for line in lines).get(name, 0))

    def ticket(self, run_id):
        """For a running run's first unit, as the broker would deliver it."""
        with closing(sqlite3.connect(self.db)) as db:
            (plan,), = db.execute("SELECT plan FROM plans WHERE run = ?", [run_id])
        return worker_api.JobTicket(run=run_id, key=job_pb2.Plan.FromString(plan).units[0].key)

    def watch(self, run_id):
        return self.stub.WatchRun(api.RunRequest(run_id=run_id), timeout=TIMEOUT)

    def stop(self):
        self.channel.close()
        self.process.terminate()
        return self.process.wait(TIMEOUT)

    def kill(self):
        self.process.kill()
        self.process.wait(TIMEOUT)


def bearer(token):
    return [("authorization", f"Bearer {token}")] if token else []


def fetch(server, path, parameters=(), method="GET", **headers):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=60)
    connection.request(method, f"{path}?{urlencode(parameters)}", headers=headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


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
