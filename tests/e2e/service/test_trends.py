"""Following a part of a project through its history, and the tip's gauges."""

import json
import re

import pytest

from harness import ROOT
from serving import admin_api, api, refusal
from sources import KEPT, LOST, function

DAY = 86400


@pytest.fixture
def client(dwarfcov, server):
    dwarfcov.env |= {"DWARFCOV_SERVER": server.address, "DWARFCOV_PROJECT": "demo"}
    for day, work in enumerate([KEPT, KEPT, LOST, LOST]):
        server.submit({"core/a.c": work, "b.c": function(f"f{day}")}, commit=f"c{day}",
                      parents=[f"c{day - 1}"] * (day > 0), when=day * DAY + 1)
    return dwarfcov


@pytest.mark.parametrize("narrowing", [["--function", "work"], ["--path", "core"]])
def test_a_part_is_followed_to_the_commit_at_which_it_fell(client, narrowing):
    fallen = [line for line in client("trend", *narrowing).stdout.splitlines() if "fell" in line]
    assert [line.split()[0] for line in fallen] == ["c2"]
    for point in client.json("trend", *narrowing)["points"]:
        shown, = client.json("show", point["commit"], "--function", "work")["functions"]
        for field in ("scope_bytes", "covered_bytes", "scope_lines", "available_lines"):
            assert point["totals"][field] == shown["totals"][field]


def test_since_cuts_the_history_and_keeps_the_verdict(client):
    points = client.json("trend", "--since", "1970-01-03")["points"]
    assert [(point["commit"], point["verdict"]) for point in points] == [
        ("c2", "VERDICT_REGRESSED"), ("c3", "VERDICT_PASSED")]
    assert "takes a date" in client("trend", "--since", "1970-02-30", code=2).stderr
    assert "nope" in client("trend", "--function", "nope", code=2).stderr


def test_a_verdict_has_the_limits_of_the_gate(dwarfcov, server):
    dwarfcov.env["DWARFCOV_SERVER"] = server.address
    for text in (KEPT, LOST):
        dwarfcov.write("a.c", text)
        dwarfcov.commit("Change")
        dwarfcov("ci", "a.c", "--max-drop", "90", code=None)
    assert "passed" in dwarfcov("trend").stdout
    dwarfcov("ci", "a.c", code=1)
    assert "REGRESSED" in dwarfcov("trend").stdout


def test_rows_are_sorted_before_they_are_paged(client, server):
    def names(sort, **page):
        listed = server.stub.ListVariables(api.ListRowsRequest(
            run={"project": "demo"}, query={"sort": sort}, page=page))
        return [row.name for row in listed.variables], listed.next_page_token

    first, token = names("-name", size=2)
    assert first + names("-name", token=token)[0] == ["sum", "seen", "second", "first", "count"]
    code, message = refusal(names, "colour")
    assert code == "INVALID_ARGUMENT" and "colour" in message and "name" in message


def test_metrics_follow_the_tip_of_the_default_branch(client, server):
    def gauge(name):
        text = server.admin.GetMetrics(admin_api.GetStatusRequest()).text
        value, = re.findall(rf'^dwarfcov_{name}{{branch="main",project="demo".*}} (.*)', text, re.M)
        return float(value)

    assert gauge("tip_regressed") == 0
    _, tip = server.submit_history([{"a.c": KEPT}, {"a.c": LOST}], first=4)
    server.submit({"a.c": KEPT}, commit="topic", parents=["c5"], branch="topic", when=9 * DAY)
    totals = tip.variants[0].totals
    assert gauge("coverage_ratio") == pytest.approx(totals.covered_bytes / totals.scope_bytes)
    assert gauge("tip_regressed") == 1

    served = server.admin.GetMetrics(admin_api.GetStatusRequest()).text
    panels = json.loads((ROOT / "deploy/grafana/dwarfcov.json").read_text())["panels"]
    asked = {name for panel in panels for target in panel["targets"]
             for name in re.findall(r"dwarfcov_\w+", target["expr"])}
    assert asked and [name for name in asked if name not in served] == []


def test_expire_names_the_runs_that_it_spared(client, server):
    spared = client.json("expire", "--keep-detail", "0", "--db", server.db)["spared_runs"]
    assert [run["commit"] for run in spared] == ["c3"]


def test_expiry_keeps_the_verdicts_that_nobody_has_asked_for(dwarfcov):
    for text in (KEPT, KEPT, LOST, LOST):
        dwarfcov.write("a.c", text)
        dwarfcov.commit("Change")
        dwarfcov("measure", "a.c", "--variants", "stock")
    dwarfcov("expire", "--keep-detail", "0")
    assert [point["verdict"] for point in dwarfcov.json("trend")["points"]][1:] == [
        "VERDICT_PASSED", "VERDICT_REGRESSED", "VERDICT_PASSED"]
