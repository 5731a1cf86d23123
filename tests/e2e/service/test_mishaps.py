"""What goes wrong in running a team: each must be named, and cost no run once it is mended."""

import os
import shutil
import signal

import pytest

from harness import BUILD, OLD_CLANG, run as run_program
from serving import Run, wait_for
from team import Broker, assert_sound, children, current, ended, hang, query, units


def hold_up(server, run, text):
    wait_for(lambda: text in current(server, run.id).hold_up)


def test_a_second_server_or_a_forgotten_toolchain_costs_no_run(dwarfcov, team, serve):
    server = team.start_server("--toolchain", f"gcc,old={OLD_CLANG}")
    run = server.submit(units(2), toolchain="gcc", wait=False)
    error = dwarfcov("serve", "--db", server.db, "--listen", "127.0.0.1:0", code=2).stderr
    assert f"another server is using {server.db}" in error
    server.stop()
    server = serve()
    hold_up(server, run, "unknown toolchain 'gcc'")
    server.stop()
    assert ended(serve("--toolchain", "gcc"), run.id).state == Run.STATE_COMPLETE


def test_a_worker_that_cannot_write_gives_jobs_back_without_failing_them(dwarfcov, team):
    server = team.start_server()
    scratch = dwarfcov.home / "scratch"
    scratch.mkdir()
    broken = team.start_worker(env={"TMPDIR": str(scratch)})
    scratch.rmdir()
    run = server.submit(units(1), wait=False)
    assert str(scratch) in wait_for(lambda: current(server, run.id).hold_up)
    broken.kill()
    team.start_worker()
    assert ended(server, run.id).state == Run.STATE_COMPLETE


def test_a_worker_whose_sandbox_breaks_fails_no_unit(dwarfcov, team):
    server = team.start_server()
    bwrap = dwarfcov.write("tools/bwrap", '#!/bin/sh\nexec /usr/bin/bwrap "$@"')
    bwrap.chmod(0o755)
    team.start_worker(env={"PATH": f"{bwrap.parent}:{dwarfcov.env['PATH']}"})
    bwrap.write_text("#!/bin/sh\necho 'no namespaces left' >&2; exit 1")
    run = server.submit(units(3), wait=False)
    hold_up(server, run, "no namespaces left")
    team.start_worker()
    assert ended(server, run.id).state == Run.STATE_COMPLETE


def test_a_compiler_that_is_killed_gets_another_try(serve):
    server = serve("--time-limit", "5")
    run = hang(server)

    def compiler():
        for pid in (family := children(server.process.pid)):
            family += children(pid)
            if run_program("ps", "-o", "comm=", pid, code=None).stdout.startswith("clang"):
                return pid
    os.kill(wait_for(compiler), signal.SIGKILL)
    assert "time limit" in ended(server, run.id).failures[0].message


def test_the_brokers_password_is_wrong_for_a_while(team):
    def restart(password):
        team.broker.kill()
        team.start_broker("--user", "u", "--pass", password, port=team.broker.port)
        team.broker.url = team.broker.url.replace("//", "//u:right@")
    restart("right")
    server, worker = team.start_server(), team.start_worker()
    restart("wrong")
    run = server.submit(units(2), wait=False)
    hold_up(server, run, "Authorization")
    worker.wait_for_log("Authorization")
    restart("right")
    assert ended(server, run.id).state == Run.STATE_COMPLETE


def test_a_worker_on_another_broker_is_named(dwarfcov, team):
    server = team.start_server()
    right, team.broker = team.broker, Broker(dwarfcov.home)
    team.processes.append(team.broker)
    team.start_worker()
    run = server.submit(units(3), wait=False)
    hold_up(server, run, "do both have the same --nats?")
    team.broker = right
    team.start_worker()
    assert ended(server, run.id).state == Run.STATE_COMPLETE
    assert "lacks the server's queue" in server.load().problems[0]


@pytest.mark.parametrize("restart", [False, True])
def test_an_upgrade_starts_a_run_over_and_mixes_no_builds(dwarfcov, serve, restart):
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, dwarfcov.home / folder)
    plugin = dwarfcov.home / "lib/dwarfcov/passes-llvm-22.1.so"
    run_program("objcopy", "--remove-section=.note.gnu.build-id", plugin, dwarfcov.home / "new.so")
    options = {"program": dwarfcov.home / "bin/dwarfcov"}
    server = serve("-j", "1", **options)
    before = server.submit(units(30), wait=False)
    wait_for(lambda: current(server, before.id).progress.finished > 0)
    if restart:
        server.kill()
    (dwarfcov.home / "new.so").replace(plugin)
    if restart:
        server = serve(**options)
    after = ended(server, before.id)
    assert (after.state, after.progress.finished) == (Run.STATE_COMPLETE, 30)
    assert after.setup.plugin_version != before.setup.plugin_version
    assert query(server.db, "SELECT min(unit) > 1, count(*) FROM run_units") == [(1, 30)]
    assert_sound(server.db)


def test_a_run_fails_in_so_many_words_if_its_compiler_is_replaced(team, serve):
    server = team.start_server("--toolchain", "cc=gcc")
    run = server.submit(units(1), toolchain="cc", wait=False)
    server.stop()
    run = ended(serve("--toolchain", f"cc={OLD_CLANG}"), run.id)
    assert run.state == Run.STATE_FAILED and "compiler was replaced" in run.notes[0]
