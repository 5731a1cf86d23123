"""A real nats-server, real workers, and a look at the database that they leave."""

import re
import sqlite3
import subprocess
import time
from contextlib import closing

import sources
from harness import DWARFCOV, TIMEOUT, run
from serving import Run, api, wait_for
from sources import function


class Process:
    def __init__(self, home, command, env=None):
        self.log = home / f"process-{time.monotonic_ns()}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, cwd=home, env=env, stderr=log)

    def wait_for_log(self, pattern):
        def search():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.log.read_text())
            assert match or not ended, self.log.read_text()
            return match
        return wait_for(search)

    def kill(self):
        self.process.kill()
        self.process.wait(TIMEOUT)


class Broker(Process):
    def __init__(self, home, *arguments, port=-1):
        super().__init__(home, ["/usr/sbin/nats-server", "-js", "-sd", home / "nats",
                                "-a", "127.0.0.1", "-p", str(port), *arguments])
        self.port = int(self.wait_for_log(r"client connections on 127\.0\.0\.1:(\d+)\n")[1])
        self.url = f"nats://127.0.0.1:{self.port}"


class Team:
    """Starts the processes, and ends those that are left."""

    def __init__(self, dwarfcov, serve):
        self.dwarfcov, self.serve, self.processes = dwarfcov, serve, []

    def start_broker(self, *arguments, **options):
        self.broker = Broker(self.dwarfcov.home, *arguments, **options)
        self.processes.append(self.broker)

    def start_server(self, *arguments, lease=3, **options):
        self.server = self.serve("--nats", self.broker.url, "--workers", "0", "--lease", str(lease),
                                 *arguments, **options)
        return self.server

    def start_worker(self, *arguments, slots=1, env=None, until="Working as"):
        worker = Process(self.dwarfcov.home,
                         [DWARFCOV, "worker", "--server", self.server.address, "--nats",
                          self.broker.url, "-j", str(slots), *arguments],
                         {**self.dwarfcov.env, **(env or {})})
        self.processes.append(worker)
        worker.wait_for_log(until)
        return worker

    def end(self):
        for process in reversed(self.processes):
            process.kill()


def units(count, prefix="u"):
    return {f"{prefix}{i}.c": function(f"{prefix}{i}") for i in range(count)}


def hang(server, **fields):
    """Returns once a worker is compiling a unit that takes minutes."""
    run = server.submit({"hang.cpp": sources.HANG}, flags=sources.HANG_FLAGS, wait=False, **fields)
    wait_for(lambda: server.load().running_jobs == 1)
    return run


def children(pid):
    return [int(child) for child in run("pgrep", "-P", pid, code=None).stdout.split()]


def current(server, run_id):
    return server.stub.GetReport(api.RunSelector(run_id=run_id), timeout=TIMEOUT)


def ended(server, run_id):
    wait_for(lambda: current(server, run_id).state != Run.STATE_RUNNING)
    return current(server, run_id)


def query(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        return db.execute(sql).fetchall()


def assert_sound(path):
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    assert query(path, "PRAGMA foreign_key_check") == []


def make_certificate(home, name="server"):
    """Self-signed, for localhost and 127.0.0.1."""
    certificate, key = home / f"{name}.pem", home / f"{name}.key"
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", f"/CN={name}", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1",
        "-days", "2", "-out", certificate, "-keyout", key)
    return certificate, key
