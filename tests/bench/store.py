"""How queries and the database grow with a project's history.

usage: PYTHONPATH=tests/e2e /usr/bin/python3 tests/bench/store.py [COMMITS] [--keep FOLDER]
"""

import random
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from history import PROJECT, command_line, database_of, serving
from serving import api


def p95_ms(query: Callable[[], object]) -> float:
    times = []
    for _ in range(100):
        started = time.perf_counter()
        query()
        times.append(time.perf_counter() - started)
    return 1000 * sorted(times)[94]


def time_queries(database: Path, commits: int) -> dict[str, float]:
    """Commits are drawn at random, so that the server's cache does not help."""
    chance = random.Random(1)

    def any_commit() -> api.RunSelector:
        return api.RunSelector(project=PROJECT, commit=f"c{chance.randrange(commits)}")

    with serving(database) as server:
        return {
            "trend": p95_ms(lambda: server.stub.GetTrend(api.GetTrendRequest(project=PROJECT))),
            "trend from any commit": p95_ms(lambda: server.stub.GetTrend(
                api.GetTrendRequest(project=PROJECT, commit=any_commit().commit))),
            "comparison": p95_ms(lambda: server.stub.Compare(
                api.CompareRequest(base=any_commit(), head=any_commit(), max_drop=0))),
        }


def used_bytes(database: Path) -> int:
    return int(subprocess.check_output(
        ["sqlite3", database, "SELECT sum(pgsize - unused) FROM dbstat"]))


def main(folder: Path, commits: int) -> None:
    fewer = commits // 10
    empty, one, small, large = (database_of(folder, count) for count in (0, 1, fewer, commits))
    before, after = time_queries(small, fewer), time_queries(large, commits)
    print(f"{'95th percentile':22}{fewer:9,}{commits:9,} commits")
    for query in before:
        print(f"{query:22}{before[query]:9.1f}{after[query]:9.1f} ms, "
              f"{after[query] / before[query]:.2f} times as long")
    one_copy, total = used_bytes(one) - used_bytes(empty), large.stat().st_size
    print(f"the database: {total / 1e6:.0f} MB, {total / (one_copy * commits):.1%} of {commits:,} "
          f"full copies of {one_copy / 1e3:.0f} kB")


if __name__ == "__main__":
    with command_line(__doc__) as options:
        main(*options)
