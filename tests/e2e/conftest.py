"""Fixtures that every end-to-end test can use."""

from pathlib import Path

import pytest

from binaries import Workshop
from harness import Dwarfcov, run
from serving import Server
from team import Team


@pytest.fixture
def dwarfcov(tmp_path):
    """Runs the real command in an empty folder, with a database and a cache of its own."""
    return Dwarfcov(tmp_path)


@pytest.fixture
def shop(dwarfcov):
    """Builds binaries in that folder, and analyzes them."""
    return Workshop(dwarfcov)


@pytest.fixture
def serve(dwarfcov):
    """Starts servers, all on one database, and stops them after the test."""
    started = []

    def start(*arguments, **options):
        started.append(Server(dwarfcov, *arguments, **options))
        return started[-1]

    yield start
    for running in started:
        running.stop()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def team(dwarfcov, serve):
    """Has a broker running, and starts a server and workers for it."""
    team = Team(dwarfcov, serve)
    team.start_broker()
    yield team
    team.end()


@pytest.fixture(scope="session")
def zlib(tmp_path_factory):
    """zlib's sources, from Debian's binutils-source. Copy them before building."""
    folder = tmp_path_factory.mktemp("zlib")
    tarball, = Path("/usr/src/binutils").glob("binutils-*.tar.xz")
    run("tar", "-xf", tarball, "--strip-components=1", "--wildcards", "--no-wildcards-match-slash",
        "*/zlib", cwd=folder)
    return folder / "zlib"
