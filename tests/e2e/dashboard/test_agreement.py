"""The pages, the badge and the command tell one history, which the server decides."""

import json
from xml.etree import ElementTree

import pytest

from browsing import coverage, number
from harness import variants_of
from serving import fetch
from sources import KEPT, LOST, function

TYPO = "int broken(\n"


def badge(server, **parameters):
    body = fetch(server, "/badge.svg", {"project": "demo", **parameters}).body
    return "".join(ElementTree.fromstring(body).itertext()).split()[-1]


def test_all_agree_after_a_backfill_a_topic_branch_and_a_partial_run(browser, dwarfcov, web):
    commits = []
    for work, other in [(KEPT, ""), (KEPT, function("f")), (LOST, function("f") + TYPO),
                        (LOST, function("f"))]:
        dwarfcov.write("work.c", work)
        dwarfcov.write("other.c", other or "int none;\n")
        # The dates run backwards, so only ancestry finds the tip.
        commits.append(dwarfcov.commit(f"Step {len(commits)}", when=-len(commits)))
    dwarfcov("backfill", "HEAD", "work.c", "other.c", code=None)
    gate = dwarfcov.json("ci", "work.c", "other.c", code=1)
    dwarfcov.git("checkout", "-q", "-b", "topic")
    dwarfcov.write("work.c", "int work(int count) { return count; }\n")
    dwarfcov.commit("Topic", when=9)
    topic = coverage(variants_of(dwarfcov.json("measure", "work.c", "other.c"))["stock"])

    tip = coverage(variants_of(dwarfcov.json("show", commits[-1])["run"])["stock"])
    assert abs(tip - topic) > 1
    same = pytest.approx(tip, abs=0.051)
    assert number(badge(web)) == same
    assert number(badge(web, branch="topic")) == pytest.approx(topic, abs=0.051)
    trend = dwarfcov.json("trend", "--variants", "stock", cwd=dwarfcov.home)
    assert [point["commit"] for point in trend["points"]] == commits
    assert coverage(trend["points"][-1]) == tip
    verdicts = [point["verdict"].removeprefix("VERDICT_") for point in trend["points"]]
    assert (verdicts[:2], verdicts[3]) == (["NOT_COMPARED", "PASSED"], "REGRESSED")
    assert trend["points"][3]["base_commit"] == gate["base"]["commit"] == commits[1]

    browser.open(web)
    row, = browser.rows("series of demo")
    assert row["Latest run"].startswith(f"{commits[-1][:8]} on main")
    assert number(row["Byte coverage"]) == same
    browser.follow("demo", within="main")
    assert browser.place()[1]["branch"] == "main"
    assert browser.column("commits", "Gate") == [
        verdict.lower().replace("_", " ") for verdict in verdicts[::-1]]
    assert number(browser.column("commits", "stock")[0]) == same
    for view, table, column in [("commit", "variants", "Byte coverage"),
                                ("gains", f"ladder of {trend['series']}", "Total")]:
        browser.open(web, view, project="demo")
        assert browser.place()[1]["commit"] == commits[-1]
        row, = (row for row in browser.rows(table) if row["Variant"] == "stock")
        assert number(row[column]) == same


def test_a_verdict_stays_when_zooming_and_paging(browser, web):
    web.submit_history([{"a.c": KEPT}] * 34 + [{"a.c": LOST}] * 6)
    browser.open(web, "trend", project="demo", limit=30, **{"from": "c35", "to": "c38"})
    assert browser.column("regressions", "Commit") == ["c35"]
    assert browser.column("commits", "Commit") == ["c38", "c37", "c36", "c35"]
    browser.follow("Older commits")
    assert browser.column("commits", "Commit")[0] == "c34"
    assert browser.texts("[role=status]") == ["No regression in 30 commits."]
    browser.open(web, "trend", project="demo", variant="best")
    assert browser.texts("[role=status]") == ["40 commits not compared."]


def test_a_run_that_fails_wholly_is_marked_and_leads_to_its_message(browser, web):
    bad = {"a.c": "#error the cause\n"}
    web.submit(bad, project="first")
    web.submit_history([{"a.c": KEPT}, bad], project="newest")
    for files in ({"a.c": KEPT}, bad):
        web.submit(files, project="rerun")
    assert badge(web, project="first") == badge(web, project="newest") == "failed"
    for project, mark in [("first", "failed"), ("newest", "newer run failed"),
                          ("rerun", "newer run failed")]:
        browser.open(web)
        browser.follow(mark, within=f"[aria-label='series of {project}']")
        assert "error: the cause" in browser.rows("failed units")[0]["Message"]
    browser.open(web, "gains", project="first")
    assert browser.texts(".notice") == ["The run of c1 failed. See its message."]


def test_a_commit_shows_the_variants_of_all_its_runs(browser, dwarfcov, web):
    dwarfcov.write("a.c", function("f"))
    dwarfcov.commit("One")
    dwarfcov("measure", "a.c")
    dwarfcov("measure", "a.c", "--variants", "small=-Os")
    browser.open(web, "commit", project="demo")
    assert {"backup", "small"} < set(browser.column("variants", "Variant"))
    browser.follow("Gains")
    assert browser.texts(".figure strong")[0].endswith("points")
    browser.open(web, "compare", project="demo", base_variant="backup", variant="small")
    assert browser.texts(".figure strong")[-1] == "3"


def test_a_copied_url_opens_the_same_view_later(browser, web):
    web.submit_history([{"a.c": KEPT}, {"a.c": LOST}])
    copied = {}
    for view in ("compare", "commit"):
        browser.open(web, view, project="demo")
        copied[browser.driver.current_url] = browser.texts("h1, .figure")
    web.submit({"a.c": function("f")}, commit="c2", parents=["c1"], when=2)
    web.submit_history([{"a.c": function("g")}], first=3)
    for url, shown in copied.items():
        browser.driver.get(url)
        browser.reload()
        assert browser.texts("h1, .figure") == shown


def test_two_compilers_compare(browser, dwarfcov, web):
    dwarfcov.write("a.c", function("f"))
    dwarfcov.commit("One")
    clang, gcc = (dwarfcov.json("measure", "a.c", "--variants", "stock", *more)["series"]
                  for more in ([], ["--toolchain", "gcc"]))
    browser.open(web, "compare", project="demo", series=clang, base_series=gcc)
    assert browser.texts("[role=alert]") == []
    assert browser.texts(".figure strong")[-1] == "3"
    web.submit({"a.c": KEPT}, commit="other")
    browser.open(web, "gains", project="demo", series=gcc, commit="other")
    browser.choose("Series", clang)
    assert browser.texts("h1") == ["Gains at other"]


def test_a_comparison_tells_one_story(browser, web):
    def grower(calls):
        return "void grow(void) {\nint a = sink(0);\nsink(a);\n" + "sink(1);\n" * calls + "}\n"

    web.submit_history([{"a.c": LOST + grower(1)}, {"a.c": KEPT + grower(26)}])
    browser.open(web, "compare", project="demo")
    points = number(browser.texts(".figure strong")[0].removesuffix(" points"))
    before, _, after = browser.texts(".figure > :last-child")[0].split()[:3]
    assert number(after) - number(before) == pytest.approx(points, abs=0.11) and points > 0
    assert browser.column("variable gains", "Variable") == ["seen"]
    assert "Variables that lose" not in browser.texts("h2")


def test_comments_change_no_variable(browser, web):
    commented = KEPT.replace("sink(1);", "sink(1); // one").replace("sink(3);", "sink(3); /* 3 */")
    base, _ = web.submit_history([{"a.c": KEPT}, {"a.c": commented}])
    browser.open(web, "function", project="demo", file="a.c", function="work", base_run=base.id,
                 base_variant="stock")
    assert len(browser.texts(".track [aria-pressed]")) == 2
    assert browser.texts(".track .gain, .track .loss, .chip.gained, .chip.lost") == []


def test_the_trend_follows_one_function_and_a_branch_without_a_name(browser, web):
    web.submit_history([{"a.c": text, "b.c": function("f")} for text in (KEPT, LOST)])
    web.submit({"a.c": KEPT}, commit="loose", branch="", when=9)
    browser.open(web, "function", project="demo", file="b.c", function="f")
    browser.follow("Its history")
    assert len(set(browser.column("commits", "stock"))) == 1
    browser.open(web, "trend", project="demo", function="work")
    newer, older = map(number, browser.column("commits", "stock"))
    assert newer < older
    browser.choose("Branch", "")
    assert browser.column("commits", "Commit") == ["loose"]


def test_all_go_by_the_builds_own_code_as_the_gate_does(browser, dwarfcov, web):
    dwarfcov.write("a.c", function("f"))
    for flags in ("", "-fno-var-tracking-assignments"):
        dwarfcov.write("compile_commands.json", json.dumps([{
            "directory": str(dwarfcov.cwd), "file": "a.c",
            "command": f"gcc -O2 -g {flags} -c a.c"}]))
        dwarfcov.commit("Change")
        gate = dwarfcov.json("ci", "-p", ".", code=None)
    assert gate["verdict"] == "VERDICT_REGRESSED"
    assert dwarfcov.json("compare", "--gate", code=1)["comparison"] == gate["comparison"]
    built = pytest.approx(coverage(variants_of(gate["head"])["build"]), abs=0.051)
    assert number(badge(web)) == built != number(badge(web, variant="stock"))
    browser.open(web)
    assert number(browser.rows("series of demo")[0]["Byte coverage"]) == built
    browser.open(web, "compare", project="demo")
    assert len(browser.rows("variable losses")) == int(gate["comparison"]["loss_count"])


def test_a_body_that_moves_into_a_helper_loses_nothing(browser, web):
    wrapped = KEPT.replace("int work(int count) {", "int helper(int);\nint work(int count) {\n"
                           "  return helper(count) + 1;\n}\n"
                           "__attribute__((noinline)) int helper(int count) {")
    web.submit_history([{"a.c": KEPT}, {"a.c": wrapped}])
    browser.open(web, "compare", project="demo")
    assert browser.texts(".figure > :last-child")[-1].endswith("1 removed")
    assert "variable lost" not in browser.texts("td")
