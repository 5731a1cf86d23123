"""Seeded kills, a full disk and cut uploads: each run must end as an undisturbed one does."""

import hashlib
import random
import shutil
import socket
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from harness import Dwarfcov
from serving import Run, Server, api, inline_request, refusal, wait_for
from sources import function
from team import assert_sound, children, current, ended, units

FILES = units(24)
VARIANTS = ["backup"]


def results(server, finished):
    rows = api.ListRowsRequest(run={"run_id": finished.id, "variant": "backup"},
                               page={"size": 1000}, filter={"with_lines": True})
    return (finished.state, finished.progress, list(finished.variants),
            server.stub.ListVariables(rows))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    server = Server(Dwarfcov(tmp_path_factory.mktemp("undisturbed")))
    try:
        finished = server.submit(FILES, variants=VARIANTS)
        assert finished.state == Run.STATE_COMPLETE
        return results(server, finished)
    finally:
        server.stop()


def moments(seed, count):
    """After how many finished units to strike."""
    return sorted(random.Random(seed).sample(range(len(FILES) - 3), count))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_killing_the_server_a_worker_and_the_broker(team, undisturbed, seed):
    team.start_server()
    workers = [team.start_worker(), team.start_worker()]
    run_id = team.server.submit(FILES, variants=VARIANTS, wait=False).id
    victims = random.Random(seed).sample(["server", "worker", "broker"] * 2, 6)
    for moment, victim in zip(moments(seed, 6), victims):
        wait_for(lambda: current(team.server, run_id).progress.finished >= moment)
        if victim == "server":
            team.server.kill()
            team.start_server(port=team.server.port)
        elif victim == "broker":
            team.broker.kill()
            team.start_broker(port=team.broker.port)
        else:
            workers.pop(0).kill()
            workers.append(team.start_worker())
    assert results(team.server, ended(team.server, run_id)) == undisturbed
    assert_sound(team.server.db)


@pytest.mark.parametrize("seed", [4, 5])
def test_killing_a_server_that_compiles_by_itself(serve, undisturbed, seed):
    server = serve()
    run_id = server.submit(FILES, variants=VARIANTS, wait=False).id
    # Also at once, and as the run is being concluded.
    for moment in [0, *moments(seed, 3), len(FILES)]:
        wait_for(lambda: current(server, run_id).progress.finished >= moment)
        server.kill()
        server = serve()
    assert results(server, ended(server, run_id)) == undisturbed
    assert_sound(server.db)


@pytest.mark.parametrize("compiler", ["server", "worker"])
def test_a_full_disk_holds_a_run_up_until_there_is_room(dwarfcov, serve, team, undisturbed,
                                                        compiler):
    disk = dwarfcov.home / "disk"
    disk.mkdir()
    options = {"db": disk / "db", "env": {"TMPDIR": str(disk)},
               "wrapper": ["bwrap", "--dev-bind", "/", "/", "--die-with-parent",
                           "--size", str(16 << 20), "--tmpfs", disk]}
    server = serve("-j", "1", **options) if compiler == "server" else team.start_server(**options)
    if compiler == "worker":
        team.start_worker()
    inside = Path(f"/proc/{children(server.process.pid)[0]}/root{disk}")

    run_id = server.submit(FILES, variants=VARIANTS, wait=False).id
    wait_for(lambda: current(server, run_id).progress.finished >= 2)
    with open(inside / "filler", "wb", buffering=0) as filler:
        def fill():
            with suppress(OSError):
                filler.write(bytes(16 << 20))
            return current(server, run_id).hold_up
        hold_up = wait_for(fill)
    assert "full" in hold_up or "No space" in hold_up

    noise = f"// {random.Random(6).randbytes(1 << 20).hex()}\n"
    code, message = refusal(server.stub.Submit, inline_request({"a.c": noise}, commit="c2"))
    assert code == "RESOURCE_EXHAUSTED" and "full" in message
    assert current(server, run_id).state == Run.STATE_RUNNING

    (inside / "filler").unlink()
    assert results(server, ended(server, run_id)) == undisturbed
    assert len(server.stub.ListRuns(api.ListRunsRequest(project="demo")).runs) == 1
    for name in ("db", "db-wal"):
        shutil.copy(inside / name, disk)
    assert_sound(disk / "db")


class Cutter:
    """Forwards to a port, and cuts each of the first connections after so many bytes."""

    def __init__(self, port, budgets):
        self.port, self.budgets = port, budgets
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                near, _ = self.listener.accept()
                far = socket.create_connection(("127.0.0.1", self.port))
                budget = self.budgets.pop() if self.budgets else 1 << 40
                for way in [(near, far, budget), (far, near, 1 << 40)]:
                    threading.Thread(target=self.forward, args=way, daemon=True).start()

    @staticmethod
    def forward(source, sink, budget):
        with suppress(OSError):
            while budget and (data := source.recv(min(budget, 65536))):
                sink.sendall(data)
                budget -= len(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def test_a_cut_upload_is_resumed(dwarfcov, server):
    dice = random.Random(7)
    names = [dwarfcov.write(f"u{i}.c", f"// {dice.randbytes(100_000).hex()}\n" + function(f"f{i}"))
             for i in range(8)]
    cutter = Cutter(server.port, [dice.randrange(100_000, 500_000) for _ in range(3)])
    with cutter.listener:
        cut = dwarfcov.json("measure", *names, "--variants", "stock", "--server", cutter.address)
    assert cutter.budgets == []
    assert cut["variants"] == dwarfcov.json("measure", *names, "--variants", "stock")["variants"]
    assert_sound(server.db)


def test_half_a_blob_is_never_stored(server):
    whole, half = [hashlib.sha256(data).hexdigest() for data in (b"whole", b"ha")]
    chunks = [api.BlobChunk(project="demo", data=b"whole", digest=whole), api.BlobChunk(data=b"ha")]
    assert "ended inside a blob" in refusal(server.stub.UploadBlobs, iter(chunks))[1]
    wanted = api.FindMissingBlobsRequest(project="demo", digests=[whole, half])
    assert server.stub.FindMissingBlobs(wanted).digests == [half]
