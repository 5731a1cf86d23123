"""The gRPC API, from a client generated for another language."""

import hashlib
import random
import re
import shutil
import sys

import sources
from harness import BUILD, OLD_CLANG, ROOT, TIMEOUT, count, run as run_program
from serving import Run, api, inline_request, refusal
from sources import function

HANGING = {"files": {"hang.cpp": sources.HANG}, "flags": sources.HANG_FLAGS}


def test_the_python_example_agrees_with_the_command(dwarfcov, server):
    shutil.copytree(ROOT / "examples/ledger", dwarfcov.cwd, dirs_exist_ok=True)
    printed = run_program(sys.executable, ROOT / "examples/submit.py", server.address,
                          *dwarfcov.cwd.iterdir(), env={"PYTHONPATH": BUILD / "python"}).stdout
    result = dwarfcov.json("measure", *dwarfcov.cwd.glob("*.c"), "--variants", "propagate,backup")
    assert printed.splitlines() == [
        f"{name}: {count(result, name, 'covered_bytes')} of {count(result, name, 'scope_bytes')}"
        for name in ("propagate", "backup", "stock")]


def test_the_snippet_in_the_docs_runs(server):
    page = (ROOT / "docs/reference/api.md").read_text()
    snippet = re.search(r"```python\n(.*?)```", page, re.S)[1]
    printed = run_program(sys.executable, "-c", snippet.replace("127.0.0.1:50051", server.address),
                          env={"PYTHONPATH": BUILD / "python"}).stdout
    assert re.fullmatch(r"backup \d+ of \d+\nstock \d+ of \d+\n", printed)


def test_health_and_reflection(server):
    # Encoded by hand, as Debian has no Python stubs for these two.
    name = b"dwarfcov.v1.Dwarfcov"
    check = server.channel.unary_unary("/grpc.health.v1.Health/Check")
    for request in (b"", b"\x0a" + bytes([len(name)]) + name):
        assert check(request, timeout=TIMEOUT) == b"\x08\x01"  # SERVING
    reflect = server.channel.stream_stream(
        "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
    list_services, file_of_symbol = b"\x3a\x00", b"\x22" + bytes([len(name)]) + name
    services, descriptor = reflect(iter([list_services, file_of_symbol]), timeout=TIMEOUT)
    assert name in services and b"GetTrend" in descriptor


def test_a_repeated_request_gives_the_same_run(server):
    def submit(text, **fields):
        response = server.stub.Submit(inline_request({"a.c": text}, **fields), timeout=TIMEOUT)
        return response.run.id, response.repeated

    assert [submit(function("f")), submit(function("f"))] == [(1, False), (1, True)]
    assert submit(function("g"), request_id="job-7") == (2, False)
    assert submit(function("f")) == (3, False)
    assert submit(function("g"), request_id="job-7") == (2, True)
    assert refusal(submit, function("h"), request_id="job-7")[0] == "ALREADY_EXISTS"


def chunks(content, project="demo", digest=None):
    size = 1 << 20
    for start in range(0, len(content), size):
        chunk = api.BlobChunk(project=project, data=content[start:start + size])
        if start + size >= len(content):
            chunk.digest = hashlib.sha256(content).hexdigest() if digest is None else digest
        yield chunk


def test_a_file_past_four_mebibytes_goes_in_chunks(server):
    content = f"// {random.Random(1).randbytes(3 << 20).hex()}\n{function('f')}".encode()
    digest = hashlib.sha256(content).hexdigest()
    assert refusal(server.submit, {"a.c": content.decode()})[0] == "RESOURCE_EXHAUSTED"

    def missing(project):
        request = api.FindMissingBlobsRequest(project=project, digests=[digest])
        return list(server.stub.FindMissingBlobs(request).digests)

    def submit(project):
        request = inline_request({}, project=project)
        request.sources.files.add(path="a.c", digest=digest)
        return server.stub.Submit(request, timeout=TIMEOUT).run

    upload = server.stub.UploadBlobs
    assert "ended inside a blob" in refusal(upload, chunks(content, digest=""))[1]
    assert "has the digest" in refusal(upload, chunks(content[1:], digest=digest))[1]
    assert missing("demo") == [digest]
    assert upload(chunks(content)).blobs == 1
    assert missing("demo") == []
    assert submit("demo").variants[0].totals.variables == 3
    # Knowing a digest gives another project nothing.
    assert missing("other") == [digest]
    assert refusal(submit, "other")[0] == "FAILED_PRECONDITION"


def test_the_command_uploads_only_what_the_server_lacks(dwarfcov, server):
    dwarfcov.write("large.h", f"// {random.Random(1).randbytes(3 << 20).hex()}\n")
    measure = ["measure", "a.c", "--server", server.address, "--variants", "stock"]
    dwarfcov.write("a.c", '#include "large.h"\n' + function("f"))
    assert "Uploading: 2/2 files" in dwarfcov(*measure).stderr
    dwarfcov.write("a.c", '#include "large.h"\n' + function("g"))
    assert "Uploading: 1/1 files" in dwarfcov(*measure).stderr
    assert "Uploading" not in dwarfcov(*measure, "--commit", "other").stderr


def test_watching_shows_progress_and_results_appear_all_at_once(serve):
    server = serve("--workers", "1")
    run = server.submit({f"u{i}.c": function(f"f{i}") for i in range(6)}, wait=False)
    *running, last = server.watch(run.id)
    for update in running:
        assert update.state == Run.STATE_RUNNING and not update.variants
    finished = [update.progress.finished for update in running]
    assert finished == sorted(set(finished))
    assert (last.state, last.progress.finished) == (Run.STATE_COMPLETE, 6)
    assert last.variants[0].totals.variables == 18


def test_a_run_outlives_its_deadline_and_cancelling_frees_the_worker(serve):
    server = serve("--workers", "1")
    run = server.submit(**HANGING, wait=False, request_id="once")
    again = inline_request(**HANGING, request_id="once")
    assert refusal(server.stub.Submit, again, timeout=0.3)[0] == "DEADLINE_EXCEEDED"
    selector = api.RunSelector(run_id=run.id)
    assert server.stub.GetReport(selector).state == Run.STATE_RUNNING
    assert refusal(server.stub.ListFiles, api.ListRowsRequest(run=selector))[0] == \
        "FAILED_PRECONDITION"
    for _ in range(2):
        assert server.stub.CancelRun(api.RunRequest(run_id=run.id)).state == Run.STATE_CANCELLED
    done = server.submit({"a.c": function("f")})
    assert server.stub.CancelRun(api.RunRequest(run_id=done.id)).state == Run.STATE_COMPLETE


def pages(call, request, field, size):
    request.page.size = size
    while True:
        response = call(request)
        assert len(getattr(response, field)) <= size
        yield from getattr(response, field)
        if not response.next_page_token:
            return
        request.page.token = response.next_page_token


def test_pages_list_every_row_once_and_stay_with_their_run(server):
    files = {f"u{i}.c": function(f"f{i}") + function(f"g{i}") for i in range(4)}
    run = server.submit(files)
    stub, latest = server.stub, api.RunSelector(project="demo")
    variables = pages(stub.ListVariables, api.ListRowsRequest(run=latest), "variables", 5)
    rows = [next(variables)]
    server.submit({"other.c": function("other")}, commit="c2")
    rows += variables
    assert len({(row.function, row.name) for row in rows}) == len(rows) == 24
    uncovered = [row.totals.scope_bytes - row.totals.covered_bytes for row in rows]
    assert uncovered == sorted(uncovered, reverse=True)

    first = api.RunSelector(project="demo", commit="c1")
    for call, field, size in ((stub.ListFiles, "files", 4), (stub.ListFunctions, "functions", 8)):
        rows = list(pages(call, api.ListRowsRequest(run=first), field, 3))
        assert len(rows) == size
        assert sum(row.totals.covered_bytes for row in rows) == run.variants[0].totals.covered_bytes
    units = pages(stub.ListUnits, api.ListUnitsRequest(run=first), "units", 3)
    assert [unit.path for unit in units] == sorted(files)
    runs = pages(stub.ListRuns, api.ListRunsRequest(project="demo"), "runs", 1)
    assert [run.commit for run in runs] == ["c2", "c1"]
    server.submit(files, project="another")
    projects = pages(stub.ListProjects, api.ListProjectsRequest(), "projects", 1)
    assert [project.name for project in projects] == ["another", "demo"]


def test_wrong_requests_get_the_standard_codes(server):
    files = {"a.c": function("f")}
    server.submit(files)
    for fields, code, message in [
        ({"project": ""}, "INVALID_ARGUMENT", "the project is not named"),
        ({"commit": "a\nb"}, "INVALID_ARGUMENT", "control character"),
        ({"project": "p" * 256}, "RESOURCE_EXHAUSTED", "the limit is 255"),
        ({"parents": ["c1"]}, "INVALID_ARGUMENT", "its own parent"),
        ({"variants": ["nope"]}, "INVALID_ARGUMENT", "unknown variant 'nope'"),
        ({"target": "nope"}, "INVALID_ARGUMENT", "unknown target 'nope'"),
        ({"toolchain": "gcc"}, "INVALID_ARGUMENT", "this server has clang-22"),
        ({"flags": ["-g0"]}, "INVALID_ARGUMENT", "-g0"),
        ({"flags": ["-DX"] * 10001}, "RESOURCE_EXHAUSTED", "the limit is 10000"),
    ]:
        status = refusal(server.submit, files, **fields)
        assert status[0] == code and message in status[1]
    assert "no C or C++ source" in refusal(server.submit, {"a.h": ""})[1]
    assert "given as a file" in refusal(server.submit, {**files, "a.c/b.h": ""})[1]

    for selector in ({"run_id": 99}, {"project": "nope"}, {"project": "demo", "commit": "nope"},
                     {"project": "demo", "series": "nope"}, {"project": "demo", "variant": "nope"}):
        request = api.ListRowsRequest(run=api.RunSelector(**selector))
        assert refusal(server.stub.ListFiles, request)[0] == "NOT_FOUND"
    request = api.ListRunsRequest(project="demo", page=api.Page(token="nope"))
    assert refusal(server.stub.ListRuns, request)[0] == "INVALID_ARGUMENT"
    assert refusal(list, server.watch(99))[0] == "NOT_FOUND"


def test_a_server_offers_the_toolchains_that_it_is_given(dwarfcov, serve):
    server = serve("--toolchain", f"old={OLD_CLANG}")
    run = server.submit({"a.c": "#include <stdio.h>\n" + function("f")}, toolchain="old")
    assert (run.state, run.series) == (Run.STATE_COMPLETE, "old/x86_64-linux-gnu")
    dwarfcov.write("a.c", "#include <stdio.h>\n" + function("f"))
    result = dwarfcov.json("measure", "a.c", "--server", server.address, "--toolchain", "old")
    assert result["variants"][0]["code_digest"] == run.variants[0].code_digest
