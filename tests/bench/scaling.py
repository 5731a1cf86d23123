"""How far workers and one server scale, on loopback.

usage: /usr/bin/python3 tests/bench/scaling.py [workers] [throughput] [clients]

workers:    zlib, by the server's own threads and by one-core workers. Each figure is the median
            of three rounds.
throughput: 10,000 jobs that a stand-in answers without compiling, in runs of 500 from four
            submitters, and the server's memory.
clients:    the same, while 64 clients query.
"""

import os
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
from harness import BUILD, Dwarfcov
from service import prepare
from serving import Run, Server, api, inline_request, service_pb2_grpc, wait_for
from sources import function
from team import Process, Team

RUNS, UNITS, HEADERS = 20, 500, 20
# 120 variables, in all seven variants. The stand-in replaces the Xs for each unit.
MODEL = "".join(function(f"XXXXXXXX_{number}") for number in range(40))


@contextmanager
def new_team():
    with tempfile.TemporaryDirectory() as folder:
        dwarfcov, servers = Dwarfcov(Path(folder)), []

        def serve(*arguments):
            servers.append(Server(dwarfcov, *arguments))
            return servers[-1]
        team = Team(dwarfcov, serve)
        try:
            team.start_broker()
            yield team
        finally:
            team.end()
            for server in servers:
                server.stop()


def seconds_for(build, cores, with_broker):
    with new_team() as team:
        server = team.start_server(lease=30) if with_broker else team.serve("-j", str(cores))
        for core in sorted(os.sched_getaffinity(0))[:cores * with_broker]:
            for thread in os.listdir(f"/proc/{team.start_worker().process.pid}/task"):
                os.sched_setaffinity(int(thread), {core})
        started = time.monotonic()
        team.dwarfcov("measure", "-p", build, "--server", server.address,
                      env={"XDG_CACHE_HOME": str(build)})
        return time.monotonic() - started


def bench_workers():
    with tempfile.TemporaryDirectory() as folder:
        build = Path(folder) / "build"
        prepare("zlib", build)
        seconds_for(build, 2, False)  # Lists the headers, which later runs find cached.
        rounds = [[seconds_for(build, *setup) for setup in [(1, True), (2, True), (2, False)]]
                  for _ in range(3)]
    one, two, own = map(statistics.median, zip(*rounds))
    print(f"one worker {one:.1f} s, two workers {two:.1f} s, two threads of the server {own:.1f} s")
    print(f"  two workers are {one / two:.2f} times as fast as one")
    print(f"  the broker adds {two / own - 1:.1%}")


def peak_mib(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def synced_writes_per_second(folder):
    """What the disk alone allows a program that syncs after each result."""
    with open(folder / "probe", "wb", buffering=0) as probe:
        started = time.monotonic()
        for _ in range(1000):
            probe.write(bytes(16384))
            os.fdatasync(probe.fileno())
    return 1000 / (time.monotonic() - started)


def query_until(stop, server, outcomes):
    channel = grpc.insecure_channel(server.address, [("grpc.use_local_subchannel_pool", 1)])
    stub, latest = service_pb2_grpc.DwarfcovStub(channel), {"project": "demo"}
    while not stop.is_set():
        for call, request in [
                (stub.GetTrend, api.GetTrendRequest(project="demo")),
                (stub.ListRuns, api.ListRunsRequest(project="demo")),
                (stub.ListFunctions, api.ListRowsRequest(run=latest)),
                (stub.Compare, api.CompareRequest(base={"variant": "backup"} | latest,
                                                  head=latest))]:
            try:
                call(request, timeout=120)
                outcomes.append("OK")
            except grpc.RpcError as error:
                outcomes.append(error.code().name)
            stop.wait(1)


def request_for(commit):
    """Every unit is new, and reads all the headers."""
    files = {f"h{number}.h": f"// {number}\n" for number in range(HEADERS)}
    files |= {f"u{number}.c": f"// {commit} {number}\n" for number in range(UNITS)}
    request = inline_request(files, variants=[], commit=str(commit), parents=[str(commit - 1)])
    for number in range(UNITS):
        request.sources.units.add(path=f"u{number}.c", files=[*range(HEADERS), HEADERS + number])
    return request


def bench_jobs(clients):
    with new_team() as team:
        home, server = team.dwarfcov.home, team.start_server(lease=30)
        # It looks for the plugin beside itself.
        tools = shutil.copytree(BUILD / "lib/dwarfcov", home / "tools")
        stand_in = shutil.copy(BUILD / "tests/stand-in-worker", tools)
        team.processes.append(Process(home, [stand_in, server.address, team.broker.url, "64"]))
        wait_for(lambda: server.load().workers)
        server.submit({"XXXXXXXX.c": MODEL}, variants=[], commit="0")

        stop, outcomes = threading.Event(), []
        threads = [threading.Thread(target=query_until, args=(stop, server, outcomes), daemon=True)
                   for _ in range(clients)]
        for thread in threads:
            thread.start()

        def submit(request):
            run = server.stub.Submit(request).run
            assert run.state == Run.STATE_COMPLETE and run.progress.reused == 0
            return peak_mib(server)
        requests = [request_for(number + 1) for number in range(RUNS)]
        started, cpu = time.monotonic(), cpu_seconds(server.process)
        with ThreadPoolExecutor(4) as pool:
            peaks = sorted(pool.map(submit, requests))
        rate = RUNS * UNITS / (time.monotonic() - started)
        cpu = cpu_seconds(server.process) - cpu
        stop.set()
        for thread in threads:
            thread.join()

        print(f"{RUNS * UNITS} jobs with {clients} clients: {rate:.0f} results a second, "
              f"{rate / synced_writes_per_second(home):.2f} of the disk's rate of synced writes")
        print(f"  for each result, {cpu / RUNS / UNITS * 1000:.2f} ms of the server's CPU and "
              f"{server.load().database_bytes / RUNS / UNITS / 1024:.1f} KiB stored")
        print("  peak MiB after each quarter:", *(f"{peak:.0f}" for peak in peaks[4::5]))
        if clients:
            print("  queries:", dict(Counter(outcomes)))


if __name__ == "__main__":
    parts = {"workers": bench_workers, "throughput": lambda: bench_jobs(0),
             "clients": lambda: bench_jobs(64)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    for part in sys.argv[1:] or parts:
        parts[part]()
