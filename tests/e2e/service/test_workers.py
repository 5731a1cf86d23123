"""Workers, on a real nats-server."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest

import sources
from harness import OLD_CLANG, TIMEOUT, run as run_program
from serving import Run, api, job_pb2, refusal, wait_for, worker_api
from sources import function
from team import assert_sound, children, current, ended, hang, query, units


def test_workers_give_the_results_of_a_local_run(dwarfcov, team, zlib):
    server = team.start_server()
    workers = [team.start_worker("--log-level", "debug", "--cache", cache) for cache in "01"]
    files = ["adler32.c", "compress.c", "uncompr.c", "zutil.c", "gzclose.c", "inffast.c"]
    shared, local = [dwarfcov.json("measure", *files, *where, cwd=zlib)
                     for where in (["--server", server.address], [])]
    assert shared["variants"] == local["variants"] and len(shared["variants"]) == 7

    def jobs_done():
        return [worker.log.read_text().count("debug: finished") for worker in workers]
    wait_for(lambda: sum(jobs_done()) == 6)
    assert min(jobs_done()) > 0


def test_a_run_waits_for_a_worker_with_its_toolchain(team):
    server = team.start_server("--toolchain", "gcc")
    team.start_worker()
    for_gcc = server.submit(units(1), toolchain="gcc", wait=False)
    assert server.submit(units(2)).state == Run.STATE_COMPLETE
    assert current(server, for_gcc.id).hold_up == "no worker with the toolchain gcc is running"

    # A name proves nothing.
    impostor = team.start_worker("--toolchain", f"gcc={OLD_CLANG}")
    assert (f"the server has no toolchain like gcc ({OLD_CLANG.replace('-', ' ')}"
            in impostor.log.read_text())
    assert server.submit(units(2, "v")).state == Run.STATE_COMPLETE
    assert current(server, for_gcc.id).progress.finished == 0

    team.start_worker("--toolchain", "other-name=gcc")
    assert ended(server, for_gcc.id).state == Run.STATE_COMPLETE


def test_a_lease_is_renewed_for_as_long_as_the_job_takes(team):
    server = team.start_server(lease=2)
    team.start_worker("--time-limit", "6", slots=2)
    assert "time limit of 6 s" in ended(server, hang(server).id).failures[0].message
    assert server.metric('dwarfcov_job_retries_total{cause="worker_lost"}') == 0
    assert server.metric('dwarfcov_calls_total{code="OK",method="FinishJob"}') == 1


def test_sigterm_finishes_the_job_in_hand_and_takes_no_other(team):
    server = team.start_server()
    worker = team.start_worker("--time-limit", "3")
    first = hang(server)
    worker.process.terminate()
    worker.wait_for_log("Stopping")
    second = server.submit(units(1), wait=False)
    assert worker.process.wait(TIMEOUT) == 0
    assert "time limit" in ended(server, first.id).failures[0].message
    assert current(server, second.id).progress.finished == 0


def test_past_its_grace_a_worker_gives_the_job_back(team):
    server = team.start_server(lease=600)
    worker = team.start_worker("--grace", "0")
    run = hang(server)
    worker.process.terminate()
    assert worker.process.wait(TIMEOUT) == 0
    team.start_worker("--time-limit", "1")
    assert "time limit of 1 s" in ended(server, run.id).failures[0].message


def test_cancelling_frees_the_worker(team):
    server = team.start_server()
    team.start_worker()
    server.stub.CancelRun(api.RunRequest(run_id=hang(server).id))
    assert ended(server, server.submit(units(1), wait=False).id).state == Run.STATE_COMPLETE


def test_a_job_that_is_finished_twice_counts_once(team):
    server = team.start_server()
    run = server.submit(units(2), wait=False)
    ticket = server.ticket(run.id)
    for error in ("the first", "the second"):
        data = job_pb2.JobOutput(error=error).SerializeToString()
        server.workers.FinishJob(iter([worker_api.JobResult(job=ticket, data=data, last=True)]))
    again = server.workers.TakeJob(worker_api.JobRequest(worker="w", job=ticket))
    assert again.outcome == again.OUTCOME_DONE
    team.start_worker()
    run = ended(server, run.id)
    assert (run.progress.finished, [unit.message for unit in run.failures]) == (2, ["the first"])


def test_a_ticket_is_acknowledged_only_once_its_result_is_committed(team):
    team.start_broker("-m", "-1")
    monitor = team.broker.wait_for_log(r"http monitor on (127\.0\.0\.1:\d+)")[1]
    server = team.start_server(lease=30)

    def tickets():
        return json.loads(run_program("curl", "-s", f"http://{monitor}/jsz").stdout)["messages"]
    worker = team.start_worker("--time-limit", "2")
    run = hang(server)
    with closing(sqlite3.connect(server.db, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        wait_for(lambda: not children(worker.process.pid))
        # Long enough for the result to have reached the server.
        beats = 'dwarfcov_calls_total{code="OK",method="Heartbeat"}'
        later = server.metric(beats) + 2
        wait_for(lambda: server.metric(beats) >= later)
        assert tickets() == 1 - current(server, run.id).progress.finished
    ended(server, run.id)
    wait_for(lambda: tickets() == 0)


def test_a_worker_that_wakes_after_its_lease_changes_nothing(team):
    server = team.start_server(lease=2)
    sleeper = team.start_worker("--time-limit", "4")
    run = hang(server)
    sleeper.process.send_signal(signal.SIGSTOP)
    other = team.start_worker("--time-limit", "1")
    first = ended(server, run.id)
    other.kill()
    sleeper.process.send_signal(signal.SIGCONT)
    # Its one slot is free again only after it has dealt with the old job.
    assert server.submit(units(1), commit="c2").state == Run.STATE_COMPLETE
    assert current(server, run.id) == first
    assert (first.progress.finished, first.progress.failed) == (1, 1)


def test_a_job_that_keeps_killing_workers_fails_with_a_reason(team):
    server = team.start_server(lease=2)
    run = server.submit({"a.c": function("f"), "hang.cpp": sources.HANG}, flags=sources.HANG_FLAGS,
                        wait=False)
    for deaths in range(1, 4):
        worker = team.start_worker()
        wait_for(lambda: current(server, run.id).progress.finished == 1
                 and server.load().running_jobs == 1)
        worker.kill()
        wait_for(lambda: server.metric('dwarfcov_job_retries_total{cause="worker_lost"}') == deaths)
    run = ended(server, run.id)
    assert run.state == Run.STATE_PARTIAL
    assert [unit.path for unit in run.failures] == ["hang.cpp"]
    assert "was killed 3 times" in run.failures[0].message
    assert_sound(server.db)


def test_jobs_that_the_broker_lost_are_published_again(team):
    server = team.start_server()
    team.start_worker()
    blocker = hang(server)
    run = server.submit(units(3), commit="c2", wait=False)
    # Offers go out at once, so several heartbeats later they are with the broker.
    beats = 'dwarfcov_calls_total{code="OK",method="Heartbeat"}'
    later = server.metric(beats) + 2
    wait_for(lambda: server.metric(beats) >= later)
    team.broker.kill()
    wait_for(lambda: "cannot be reached" in current(server, run.id).hold_up)
    team.start_broker(port=team.broker.port)
    server.stub.CancelRun(api.RunRequest(run_id=blocker.id))
    assert ended(server, run.id).state == Run.STATE_COMPLETE
    assert server.metric('dwarfcov_job_retries_total{cause="broker_lost"}') > 0


def test_a_large_run_does_not_starve_a_small_one(team):
    server = team.start_server()
    large = server.submit(units(200), project="large", wait=False)
    team.start_worker()
    wait_for(lambda: current(server, large.id).progress.finished > 0)
    small = server.submit(units(2), project="small", wait=False)
    before = current(server, large.id).progress.finished
    ended(server, small.id)
    # Units get their ids in the order of their results.
    (ahead,), = query(
        server.db, f"SELECT count(*) FROM run_units WHERE run = {large.id} AND"
        f" unit < (SELECT max(unit) FROM run_units WHERE run = {small.id})")
    assert ahead - before <= 6


def test_a_worker_may_start_before_the_server_and_both_before_the_broker(team):
    port = team.start_server().port
    team.server.stop()
    team.broker.kill()
    team.start_worker(until="waiting for the server")
    run = team.start_server(port=port).submit(units(2), wait=False)
    team.start_broker(port=team.broker.port)
    assert ended(team.server, run.id).state == Run.STATE_COMPLETE


def test_a_server_with_threads_of_its_own_outlives_the_broker(team, serve):
    team.broker.kill()
    assert serve("--nats", team.broker.url).submit(units(2)).state == Run.STATE_COMPLETE


def test_a_result_that_was_cut_or_is_no_result_does_not_count(team):
    server = team.start_server()
    run = server.submit(units(1), wait=False)
    ticket = server.ticket(run.id)
    for chunk, message in [({"data": b"\x12\x01x"}, "before its last chunk"),
                           ({"data": b"", "last": True}, "lacks a report")]:
        code, details = refusal(server.workers.FinishJob,
                                iter([worker_api.JobResult(job=ticket, **chunk)]))
        assert code == "INVALID_ARGUMENT" and message in details
    assert current(server, run.id).progress.finished == 0


@pytest.mark.parametrize("arguments, message", [
    (["serve", "--workers", "0"], "nothing would compile"),
    (["serve", "--nats", "http://127.0.0.1:1/x"], "--nats takes nats://HOST:PORT"),
    (["worker"], "needs --server and --nats"),
])
def test_bad_usage(dwarfcov, arguments, message):
    assert message in dwarfcov(*arguments, code=2).stderr


def test_a_server_without_a_broker_turns_workers_away(dwarfcov, team, server):
    error = dwarfcov("worker", "--server", server.address, "--nats", team.broker.url, code=2).stderr
    assert "start it with --nats" in error
