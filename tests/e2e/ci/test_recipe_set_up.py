"""How the GitHub action and the GitLab job get dwarfcov, and do without a sandbox."""

import functools
import hashlib
import json
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import yaml

from harness import DWARFCOV, ROOT, run
from sources import KEPT, LOST

JOB = yaml.safe_load((ROOT / "deploy/gitlab/dwarfcov.yml").read_text())[".dwarfcov"]
# As its runner starts a job. The other tests of the template use plain sh.
GITLAB_SHELL = ["bash", "-eo", "pipefail", "-c"]


@pytest.fixture
def tarball(dwarfcov):
    """The URL and checksum of one whose command leaves a mark, and runs the built one."""
    site = dwarfcov.home / "site"
    dwarfcov.write("../site/top/bin/dwarfcov",
                   f'#!/bin/sh\ntouch "$HOME/ran"\nexec "{DWARFCOV}" "$@"').chmod(0o755)
    run("tar", "-czf", "top.tar.gz", "top", cwd=site)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield (f"http://127.0.0.1:{server.server_port}/top.tar.gz",
               hashlib.sha256((site / "top.tar.gz").read_bytes()).hexdigest())
        server.shutdown()


def github(dwarfcov, url, checksum, code, **env):
    result = run(ROOT / "deploy/github/step.sh", code=code, cwd=dwarfcov.cwd, env={
        **dwarfcov.env, "RUNNER_TEMP": dwarfcov.home, "INPUT_BUILD_DIR": ".", "INPUT_SERVER": "",
        "INPUT_COMMENT": "false", "INPUT_TARBALL": url, "INPUT_TARBALL_SHA256": checksum, **env})
    return result.stdout + result.stderr


def gitlab(dwarfcov, url, checksum, code, **env):
    result = run(*GITLAB_SHELL, "\n".join(JOB["script"]), code=code, cwd=dwarfcov.cwd, env={
        **dwarfcov.env, **JOB["variables"], "TMPDIR": dwarfcov.home, "DWARFCOV_BUILD_DIR": ".",
        "DWARFCOV_TARBALL": url, "DWARFCOV_TARBALL_SHA256": checksum, **env})
    return result.stdout + result.stderr


def commit(dwarfcov, text):
    dwarfcov.write("a.c", text)
    dwarfcov.write("compile_commands.json", json.dumps(
        [{"directory": ".", "file": "a.c", "command": "cc -O2 -g -c a.c"}]))
    dwarfcov.commit("A step")


def restrict_namespaces(dwarfcov):
    """As bubblewrap fails on Ubuntu 24.04."""
    dwarfcov.write("../tools/bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: Permission "
                                     "denied' >&2; exit 1").chmod(0o755)
    dwarfcov.env["PATH"] = f"{dwarfcov.home}/tools:{dwarfcov.env['PATH']}"


@pytest.mark.parametrize("recipe, without_base", [(github, 0), (gitlab, 4)])
def test_a_tarball_gates_on_a_runner_without_a_sandbox(dwarfcov, tarball, recipe, without_base):
    url, checksum = tarball
    restrict_namespaces(dwarfcov)
    commit(dwarfcov, KEPT)
    assert "NO BASE" in recipe(dwarfcov, url, checksum, without_base)
    commit(dwarfcov, LOST)
    assert "REGRESSED" in recipe(dwarfcov, url, f"{checksum.upper()}  top.tar.gz", 1)


@pytest.mark.parametrize("recipe", [github, gitlab])
@pytest.mark.parametrize("checksum", ["0" * 64, ""])
def test_nothing_of_a_tarball_runs_without_its_checksum(dwarfcov, tarball, recipe, checksum):
    commit(dwarfcov, KEPT)
    assert "sha256" in recipe(dwarfcov, tarball[0], checksum, 2).lower().replace("-", "")
    assert not (dwarfcov.home / "ran").exists()


def test_the_action_keeps_the_sandbox_where_it_works_or_the_sources_are_foreign(dwarfcov, tarball):
    commit(dwarfcov, KEPT)
    assert "no sandbox" not in github(dwarfcov, *tarball, 0)
    restrict_namespaces(dwarfcov)
    commit(dwarfcov, LOST)
    assert "there is no sandbox to compile in" in github(dwarfcov, *tarball, 3,
                                                         GITHUB_EVENT_NAME="pull_request_target")
