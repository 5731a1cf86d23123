"""How queries and the database grow with a project's history.

usage: PYTHONPATH=tests/e2e /usr/bin/python3 tests/bench/store.py [COMMITS] [--keep FOLDER]
"""

import random
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from history import PROJECT, command_line, database_of, record, server_cpu_ms, serving
from serving import Server, api


def cost_ms(server: Server, query: Callable[[], object]) -> tuple[float, float]:
    """The wall time's 95th percentile, and the server's mean CPU time."""
    times, cpu_before = [], server_cpu_ms(server)
    for _ in range(100):
        started = time.perf_counter()
        query()
        times.append(time.perf_counter() - started)
    return 1000 * sorted(times)[94], (server_cpu_ms(server) - cpu_before) / len(times)


def time_queries(database: Path, commits: int) -> dict[str, tuple[float, float]]:
    """Commits are drawn at random, so that the server's cache does not help."""
    chance = random.Random(1)

    def any_commit() -> api.RunSelector:
        return api.RunSelector(project=PROJECT, commit=f"c{chance.randrange(commits)}")

    with serving(database) as server:
        queries = {
            "trend": lambda: server.stub.GetTrend(api.GetTrendRequest(project=PROJECT)),
            "trend from any commit": lambda: server.stub.GetTrend(
                api.GetTrendRequest(project=PROJECT, commit=any_commit().commit)),
            "one function's trend": lambda: server.stub.GetTrend(api.GetTrendRequest(
                project=PROJECT, commit=any_commit().commit, filter={"function": "unit_0007_3"})),
            "comparison": lambda: server.stub.Compare(
                api.CompareRequest(base=any_commit(), head=any_commit(), max_drop=0)),
        }
        return {name: cost_ms(server, query) for name, query in queries.items()}


def time_search(folder: Path) -> None:
    """Searches a run of 500,000 variables. The first search also has to load it."""
    chance = random.Random(1)
    with serving(folder / "wide.sqlite") as server:
        record(server, range(1), units=5000)

        def search() -> object:
            words = f"UNIT_{chance.randrange(5000):04} d"
            return server.stub.ListVariables(api.ListRowsRequest(
                run={"project": PROJECT}, query={"search": words, "sort": "-name"}))

        started = time.perf_counter()
        search()
        first = 1000 * (time.perf_counter() - started)
        print(f"a search of 500,000 variables: {cost_ms(server, search)[0]:.0f} ms, "
              f"the first {first:.0f} ms")


def used_bytes(database: Path) -> int:
    return int(subprocess.check_output(
        ["sqlite3", database, "SELECT sum(pgsize - unused) FROM dbstat"]))


def main(folder: Path, commits: int) -> None:
    fewer = commits // 10
    empty, one, small, large = (database_of(folder, count) for count in (0, 1, fewer, commits))
    before, after = time_queries(small, fewer), time_queries(large, commits)
    for column, title in enumerate(["95th percentile", "mean CPU"]):
        print(f"{title:24}{fewer:9,}{commits:9,} commits")
        for query in before:
            short, long = before[query][column], after[query][column]
            print(f"  {query:22}{short:9.1f}{long:9.1f} ms, {long / short:.2f} times as long")
    one_copy, total = used_bytes(one) - used_bytes(empty), large.stat().st_size
    print(f"the database: {total / 1e6:.0f} MB, {total / (one_copy * commits):.1%} of {commits:,} "
          f"full copies of {one_copy / 1e3:.0f} kB")
    time_search(folder)


if __name__ == "__main__":
    with command_line(__doc__) as options:
        main(*options)
