"""Limits, metrics, logs, readiness, shutdown and doctor."""

import hashlib
import json
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import sources
from harness import BUILD, DWARFCOV, OLD_CLANG, TIMEOUT, run
from prometheus_client.parser import text_string_to_metric_families
from serving import Run, api, bearer, fetch, refusal, wait_for
from team import Process, current, ended, query, units


def test_a_full_queue_refuses_new_work_and_keeps_the_old(dwarfcov, team):
    server = team.start_server("--queue-limit", "5")
    accepted = server.submit(units(4), wait=False)
    assert refusal(server.submit, units(2, "v"), commit="c2") == (
        "RESOURCE_EXHAUSTED",
        "the queue has 4 jobs, and 2 more would pass its limit of 5; try again later")
    assert refusal(server.submit, units(6, "v"), commit="c2") == (
        "RESOURCE_EXHAUSTED", "6 units to compile, and the limit is 5")
    assert server.submit(units(4), wait=False).id == accepted.id
    assert query(server.db, "SELECT count(*) FROM runs") == [(1,)]
    team.start_worker()
    ended(server, accepted.id)
    assert server.submit(units(2, "v"), commit="c2").state == Run.STATE_COMPLETE


def test_an_endless_upload_is_refused(serve):
    def chunks():
        data = bytes(1 << 19)
        while True:
            yield api.BlobChunk(project="p", data=data, digest=hashlib.sha256(data).hexdigest())
    code, message = refusal(serve("--upload-limit", "2").stub.UploadBlobs, chunks(), timeout=60)
    assert code == "RESOURCE_EXHAUSTED" and "the limit is 2097152" in message


def test_one_callers_rate_does_not_cost_another(dwarfcov, serve):
    greedy, modest = [
        {"Authorization": "Bearer " + dwarfcov("token", "create", "--scope", "read", "--project",
                                               "p", "--db", "../server.db").stdout.strip()}
        for _ in range(2)]
    server = serve("--rate-limit", "2", "--http", "127.0.0.1:0")

    def status(headers):
        return fetch(server, "/api/v1/ListProjects", **headers).status
    for headers in (greedy, {"Authorization": "Bearer guess"}):
        wait_for(lambda: status(headers) == 429)
        assert status(modest) == 200
    assert fetch(server, "/readyz").status == 200
    wait_for(lambda: status(greedy) == 200)


def test_the_command_waits_out_a_busy_server(dwarfcov, team):
    server = team.start_server("--queue-limit", "1")
    server.submit(units(1), wait=False)
    dwarfcov.write("a.c", sources.KEPT)
    client = Process(dwarfcov.cwd, [DWARFCOV, "measure", "a.c", "--server", server.address],
                     dwarfcov.env)
    team.processes.append(client)
    client.wait_for_log("Waiting up to a minute: the queue has 1 jobs")
    team.start_worker()
    assert client.process.wait(TIMEOUT) == 0


def test_units_without_lists_of_their_files_have_a_limit(server):
    code, message = refusal(server.submit, {f"u{number}.c": "" for number in range(1001)})
    assert code == "RESOURCE_EXHAUSTED" and "Unit.files" in message


def test_anonymous_watches_cannot_crowd_out_others(dwarfcov, team):
    server = team.start_server()
    request = api.RunRequest(run_id=server.submit(units(1), wait=False).id)
    token = dwarfcov("token", "create", "--scope", "read", "--all-projects", "--db", server.db)
    dwarfcov("visibility", "demo", "public", "--db", server.db)
    watches = [server.stub.WatchRun(request) for _ in range(50)]
    assert {next(watch).state for watch in watches} == {Run.STATE_RUNNING}
    assert refusal(next, server.stub.WatchRun(request))[0] == "RESOURCE_EXHAUSTED"
    assert next(server.stub.WatchRun(request, metadata=bearer(token.stdout.strip()))).id == 1


def test_64_clients_query_during_a_run(server):
    first = server.submit(units(2, "old"))
    run_id = server.submit(units(20), commit="c2", wait=False).id

    def totals(_):
        rows = api.ListRowsRequest(run={"run_id": first.id})
        return {server.stub.ListVariables(rows).total for _ in range(10)}
    with ThreadPoolExecutor(64) as pool:
        assert list(pool.map(totals, range(64))) == [{6}] * 64
    assert ended(server, run_id).state == Run.STATE_COMPLETE


def test_metrics_count_what_happened(serve):
    server = serve("--http", "127.0.0.1:0", "-j", "3")
    server.submit({**units(2), "bad.c": "not C"})
    refusal(server.stub.GetTrend, api.GetTrendRequest(project="typo"))
    wait_for(lambda: server.metric('dwarfcov_runs_total{state="partial"}'))
    samples = {(sample.name, *sample.labels.values()): sample.value
               for family in text_string_to_metric_families(fetch(server, "/metrics").body.decode())
               for sample in family.samples}
    assert samples.items() >= {
        ("dwarfcov_jobs_total", "compiled"): 2, ("dwarfcov_jobs_total", "failed"): 1,
        ("dwarfcov_runs_total", "partial"): 1, ("dwarfcov_calls_total", "NOT_FOUND", "GetTrend"): 1,
        ("dwarfcov_call_seconds_count", "Submit"): 1, ("dwarfcov_slots",): 3,
        ("dwarfcov_waiting_jobs",): 0}.items()


def test_logs_are_json_lines(serve):
    server = serve("--log-format", "json")
    name = 'a "quoted", {odd} name'
    run_id = server.submit(units(1), project=name).id
    server.stop()
    entries = {entry["event"]: entry for entry in map(json.loads, server.log.open())}
    assert list(entries) == ["started", "run_accepted", "run_ended", "stopping"]
    assert (entries["run_accepted"]["project"], entries["run_ended"]["run"]) == (name, run_id)
    assert entries["started"].keys() >= {"time", "level", "message"}


def test_a_stopping_server_is_not_ready_and_finishes_the_unit_in_hand(serve):
    server = serve("--http", "127.0.0.1:0", "--grace", "600", "--time-limit", "4", "-j", "1")
    assert fetch(server, "/readyz").status == 200
    in_hand = server.submit({"hang.cpp": sources.HANG}, flags=sources.HANG_FLAGS, wait=False)
    wait_for(lambda: server.load().running_jobs == 1)
    queued = server.submit(units(1), commit="c2", wait=False)
    server.process.terminate()
    wait_for(lambda: fetch(server, "/readyz").status == 503)
    assert fetch(server, "/healthz").status == 200
    assert refusal(server.submit, units(1), commit="c3")[0] == "UNAVAILABLE"
    assert server.process.wait(TIMEOUT) == 0
    assert query(server.db, "SELECT state FROM runs") == [("failed",), ("running",)]

    server = serve()
    assert "time limit of 4 s" in current(server, in_hand.id).failures[0].message
    assert ended(server, queued.id).state == Run.STATE_COMPLETE


def failed_checks(dwarfcov, *arguments, **options):
    checks = dwarfcov.json("doctor", *arguments, code=1, **options)["checks"]
    return {check["subject"]: f"{check['finding']} | {check['advice']}"
            for check in checks if not check["passed"]}


def test_doctor_passes_a_working_team(dwarfcov, team):
    team.start_server()
    where = ["--server", team.server.address, "--nats", team.broker.url, "--toolchain", "gcc"]
    assert "dwarfcov worker" in failed_checks(dwarfcov, *where).pop("workers")
    team.start_worker()
    wait_for(lambda: team.server.load().workers)
    assert [check["subject"] for check in dwarfcov.json("doctor", *where)["checks"]] == [
        "installation", "toolchain", "sandbox", "plugin in clang-22", "toolchain",
        "compiling with gcc", "server", "server's work", "workers", "broker"]


def test_doctor_says_how_to_fix_each_fault(dwarfcov, serve):
    assert "--toolchain NAME=PROGRAM" in failed_checks(dwarfcov, "--toolchain", "nope")["toolchain"]
    dwarfcov.write("text.db", "no database " * 100)
    assert "restore" in failed_checks(dwarfcov, "--db", "text.db")["database"]

    dwarfcov.write("tools/bwrap", "#!/bin/sh\necho 'no user namespaces' >&2; exit 1").chmod(0o755)
    failed = failed_checks(dwarfcov, env={"PATH": f"{dwarfcov.cwd}/tools:{dwarfcov.env['PATH']}"})
    assert list(failed) == ["sandbox"] and "no user namespaces" in failed["sandbox"]

    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        failed = failed_checks(dwarfcov, "--server", address, "--nats", address)
    assert "dwarfcov serve" in failed["server"] and "nats-server -js" in failed["broker"]

    dwarfcov("token", "create", "--scope", "read", "--all-projects", "--db", "../server.db")
    assert "token create" in failed_checks(dwarfcov, "--server", serve().address)["token"]


def test_the_default_toolchain_is_the_best_compiler_that_the_machine_has(dwarfcov):
    dwarfcov.write("a.c", sources.KEPT)
    tools = dwarfcov.home / "tools"
    tools.mkdir()
    env = {"PATH": str(tools)}
    assert list(failed_checks(dwarfcov, env=env)) == ["toolchain", "sandbox"]

    for program in ("as", "bwrap", "ldd"):
        (tools / program).symlink_to(shutil.which(program))
    for name, program, variants in (("gcc", "gcc", 1), (OLD_CLANG, OLD_CLANG, 1),
                                    ("clang", "clang-22", 7), ("clang-22", "clang-22", 7)):
        (tools / name).symlink_to(shutil.which(program))
        result = dwarfcov.json("measure", "a.c", env=env)
        assert (result["series"], len(result["variants"])) == (f"{name}/x86_64-linux-gnu", variants)
        missing = re.findall(r"^(\S+) +missing$", dwarfcov("doctor", env=env).stdout, re.M)
        assert {"git", "gdb"} < set(missing) and ("plugin" in missing) == (variants == 1)


def test_doctor_finds_a_missing_or_broken_plugin(dwarfcov):
    for folder in ("bin", "lib"):
        shutil.copytree(BUILD / folder, dwarfcov.home / folder)
    plugin = dwarfcov.home / "lib/dwarfcov/passes-llvm-22.1.so"

    def diagnosis():
        return run(dwarfcov.home / "bin/dwarfcov", "doctor", env=dwarfcov.env, code=1).stdout
    shutil.copy("/usr/lib/x86_64-linux-gnu/libz.so.1", plugin)
    assert "Build dwarfcov against the LLVM of this clang" in diagnosis()
    plugin.unlink()
    assert f"missing: {plugin}" in diagnosis()
