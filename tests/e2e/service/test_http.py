"""The HTTP routes: the same messages as gRPC, and nothing more than reading."""

import gzip
import json
import socket
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
from google.protobuf import json_format

from serving import api, fetch
from sources import function


@pytest.fixture
def server(serve):
    return serve("--http", "127.0.0.1:0")


def call(server, name, parameters=(), status=200):
    response = fetch(server, f"/api/v1/{name}", parameters)
    assert (response.status, response.headers["Content-Type"]) == (status, "application/json")
    return json.loads(response.body)


def test_routes_return_what_grpc_does(server):
    project = "a b&c=d+é"
    run = server.submit({"a.c": function("f")}, project=project, variants=["off", "backup"],
                        audits=["explain"])
    selector = api.RunSelector(run_id=run.id)
    rows = api.ListRowsRequest(run=selector, page={"size": 2}, filter={"with_lines": True})
    by_id = [("run.run_id", run.id)]
    rows_query = [*by_id, ("page.size", 2), ("filter.with_lines", "true")]
    for name, request, query in [
            ("ListProjects", api.ListProjectsRequest(), []),
            ("ListBranches", api.ListBranchesRequest(project=project), [("project", project)]),
            ("ListRuns", api.ListRunsRequest(project=project), [("project", project)]),
            ("GetReport", selector, [("run_id", run.id)]),
            ("ListUnits", api.ListUnitsRequest(run=selector), by_id),
            ("GetSource", api.GetSourceRequest(run=selector, path="a.c"),
             [*by_id, ("path", "a.c")]),
            ("ListFiles", rows, rows_query),
            ("ListFunctions", rows, rows_query),
            ("ListVariables", rows, rows_query),
            ("ListFindings", api.ListFindingsRequest(run=selector, audit="explain"),
             [*by_id, ("audit", "explain")]),
            ("Compare", api.CompareRequest(head=selector, base={"variant": "off"}, max_drop=0.5),
             [("head.run_id", run.id), ("base.variant", "off"), ("max_drop", 0.5)]),
            ("GetTrend", api.GetTrendRequest(project=project, variants=["off", "stock"]),
             [("project", project), ("variants", "off"), ("variants", "stock")])]:
        expected = getattr(server.stub, name)(request, timeout=60)
        assert expected.ByteSize() > 0, name
        assert json_format.ParseDict(call(server, name, query), type(expected)()) == expected

    badge = fetch(server, "/badge.svg", {"project": project, "variant": "off"})
    totals, = (variant.totals for variant in run.variants if variant.name == "off")
    assert badge.headers["Content-Type"] == "image/svg+xml"
    assert f"{totals.covered_bytes / totals.scope_bytes:.1%}" in "".join(
        ElementTree.fromstring(badge.body).itertext())


def test_source_lines_are_numbered_as_the_compiler_numbers_them(dwarfcov, server):
    dwarfcov.write("a.c", b"\xef\xbb\xbf// caf\xe9\r\n\n// mac\rint f(int x) { return x; }")
    run = dwarfcov.json("measure", "a.c", "--variants", "stock", "--server", server.address)
    request = {"run.run_id": run["id"], "path": "a.c"}
    assert call(server, "GetSource", request) == {
        "lines": ["// caf\ufffd", "", "// mac", "int f(int x) { return x; }"], "total_lines": 4}
    assert call(server, "ListFunctions", {"run.run_id": run["id"]})["functions"][0]["line"] == 4
    part = call(server, "GetSource", {**request, "first_line": 2, "line_count": 2})
    assert part["lines"] == ["", "// mac"]
    assert call(server, "GetSource", {**request, "first_line": 9})["lines"] == []
    assert "no text of 'b.c'" in call(server, "GetSource", {**request, "path": "b.c"},
                                      404)["message"]


def test_a_wrong_request_gets_its_status_and_a_plain_message(server):
    for name, parameters, status, message in [
            ("GetReport", {"project": "<b>"}, 404, "project '<b>'"),
            ("GetReport", {"run_id": "many"}, 400, "'run_id': 'many' is not a valid uint64"),
            ("GetReport", {"run_id": -1}, 400, "not a valid uint64"),
            ("GetReport", {"projekt": "x"}, 400, "RunSelector has run_id, project, series"),
            ("GetReport", {"project.name": "x"}, 400, "no such field"),
            ("GetReport", {"project": b"\xff"}, 400, "not UTF-8"),
            ("GetReport", {b"\xff": "x"}, 400, "no such field"),
            ("ListFiles", {"run": "1"}, 400, "no such field"),
            ("ListRuns", {}, 400, "the project is not named"),
            ("GetTrend", {"project": "x", "limit": 5000}, 429, "the limit is 1000"),
            ("Submit", {}, 404, "there is nothing at /api/v1/Submit"),
            ("CancelRun", {"run_id": 1}, 404, "there is nothing at")]:
        assert message in call(server, name, parameters, status)["message"]
    assert fetch(server, "/api/v1/ListProjects", method="POST").status == 405
    assert fetch(server, "/../server.db").status == 404


def test_a_loopback_server_answers_only_to_loopback_names(server):
    for host, status in [("localhost:8", 200), ("LOCALHOST", 200), ("[::1]", 200),
                         ("[::1]:8", 200), ("site.invalid", 403), ("", 403),
                         ("localhost.site.invalid:8", 403), ("127.0.0.1.site.invalid", 403)]:
        assert fetch(server, "/api/v1/ListProjects", Host=host).status == status, host

    # The body of a refused request is not served as a second one.
    inner = b"GET /api/v1/ListProjects HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port), timeout=60) as peer:
        peer.sendall(b"POST / HTTP/1.1\r\nHost: site.invalid\r\nContent-Length: %d\r\n\r\n%s" % (
            len(inner), inner))
        answer = peer.makefile("rb").read()
    assert answer.startswith(b"HTTP/1.1 403") and answer.count(b"HTTP/1.1") == 1


def test_files_come_whole_compressed_and_under_a_policy(server):
    plain = fetch(server, "/dashboard.js", Range="bytes=99999999-")
    packed = fetch(server, "/dashboard.js", **{"Accept-Encoding": "gzip, deflate, br"})
    assert plain.status == 200 and gzip.decompress(packed.body) == plain.body
    assert fetch(server, "/", method="HEAD").headers["Content-Security-Policy"].startswith(
        "default-src 'none'; script-src 'self';")


def test_the_address_is_checked_before_anything_listens(dwarfcov, server):
    def refusal(address):
        return dwarfcov("serve", "--listen", "127.0.0.1:0", "--http", address, code=2).stderr

    assert "--http takes HOST:PORT, not '8080'" in refusal("8080")
    assert "--allow-unauthenticated" in refusal("0.0.0.0:0")
    assert "the port is in use" in refusal(urlsplit(server.url).netloc)
    assert server.stop() == 0
