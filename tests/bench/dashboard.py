"""How long each page takes to become usable, on the long history of history.py.

usage: PYTHONPATH=tests/e2e /usr/bin/python3 tests/bench/dashboard.py [COMMITS] [--keep FOLDER]

Each load is a new document, about a commit that the server has not cached. The time runs from the
start of the navigation until the page's main content has been painted. Since a busy machine
stretches that, the CPU time of the server and of the page's thread is printed too.
"""

import random
import statistics
from urllib.parse import urlencode

from browsing import Browser
from history import PROJECT, command_line, database_of, server_cpu_ms, serving
from serving import Server

LOADS = 5
# Each view, and what it must show to be usable.
VIEWS = {
    "": f"[aria-label='series of {PROJECT}']",
    "trend": "[aria-label=commits]",
    "gains": "h1",
    "commit": "[aria-label=functions]",
    "compare": "[aria-label=totals]",
    "function": ".timeline",
    "runs": "[aria-label=runs]",
}
PAINTED = """const [selector, done] = arguments;
const look = () => requestAnimationFrame(
    document.querySelector(selector) ? () => setTimeout(() => done(performance.now())) : look);
look();"""


def load_ms(server: Server, browser: Browser, place: str, selector: str) -> tuple[float, float]:
    """The wall time and the CPU time."""
    driver = browser.driver
    driver.get("about:blank")
    driver.execute_cdp_cmd("Performance.disable", {})
    driver.execute_cdp_cmd("Performance.enable", {"timeDomain": "threadTicks"})
    before = server_cpu_ms(server)
    driver.get(server.url + place)
    wall = driver.execute_async_script(PAINTED, selector)
    in_server = server_cpu_ms(server) - before
    metrics = driver.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    in_page, = (metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
    return wall, in_server + 1000 * in_page


def main(server: Server, browser: Browser, commits: int) -> None:
    chance = random.Random(1)
    for view, selector in VIEWS.items():
        times = []
        for number in chance.sample(range(1, commits), LOADS):
            query = {"project": PROJECT, "commit": f"c{number}"}
            if view == "function":
                query |= {"file": "unit_0007.c", "function": "unit_0007_3"}
            times.append(load_ms(server, browser, f"#/{view}?{urlencode(query)}", selector))
        wall, cpu = zip(*times)
        print(f"{view or 'projects':9} median {statistics.median(wall):4.0f} ms, slowest of "
              f"{LOADS} {max(wall):4.0f} ms; median CPU {statistics.median(cpu):4.0f} ms")


if __name__ == "__main__":
    with (command_line(__doc__) as (folder, count),
          serving(database_of(folder, count), "--http", "127.0.0.1:0") as running):
        chromium = Browser()
        try:
            main(running, chromium, count)
        finally:
            chromium.driver.quit()
