"""Runs work and its peer at once, since the speed of a shared machine drifts by a fifth."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Work = TypeVar("Work")
Peer = TypeVar("Peer")


def run_beside(work: Callable[[], Work], peer: Callable[[], Peer]) -> tuple[Work, list[Peer]]:
    """Repeats `peer` until `work` has ended. A last run, which ends alone, does not count."""
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        peers = [peer()]
        while not running.done():
            peers.append(peer())
        return running.result(), peers[:-1] or peers
