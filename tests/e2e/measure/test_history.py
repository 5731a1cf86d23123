"""Commits from git, and `trend`, `show` and `compare` over them."""

import random

from serving import api
from sources import KEPT, LOST, function


def measure(dwarfcov, *arguments):
    return dwarfcov.json("measure", "a.c", "--variants", "propagate,backup", *arguments)


def commits_of(trend):
    return [point["commit"] for point in trend["points"] if point["variant"] == "stock"]


def test_a_trend_follows_git_s_ancestry_not_uploads_or_clocks(dwarfcov, server):
    history = []
    for number, when in enumerate([500, 100, 400, 300, 200]):
        dwarfcov.write("a.c", "".join(function(f"f{i}") for i in range(number + 1)))
        history.append(dwarfcov.commit(f"Step {number}", when))
    where = ["--server", server.address]
    for number in (3, 0, 4, 1):
        dwarfcov.git("checkout", "-q", "-B", "main", history[number])
        measure(dwarfcov, *where)

    trend = dwarfcov.json("trend", *where)
    assert commits_of(trend) == [history[number] for number in (0, 1, 3, 4)]
    assert [(point["variant"], point["totals"]["variables"]) for point in trend["points"][:4]] == [
        ("propagate", "3"), ("backup", "3"), ("stock", "3"), ("propagate", "6")]
    assert (trend["branch"], trend["points"][0]["subject"]) == ("main", "Step 0")
    last = dwarfcov.json("trend", *where, "--variants", "stock", "--limit", 2)
    assert [point["commit"] for point in last["points"]] == history[3:] and last["truncated"]
    for name in (history[3], history[3][:8], f"{history[4]}~1"):
        assert dwarfcov.json("show", name, *where)["run"]["commit"] == history[3]
    assert "is not recorded" in dwarfcov("show", history[2], *where, code=2).stderr


def test_a_branch_s_trend_starts_with_its_base_and_stays_out_of_main_s(dwarfcov):
    dwarfcov.write("a.c", KEPT)
    base = dwarfcov.commit("Base")
    measure(dwarfcov)
    dwarfcov.git("checkout", "-q", "-b", "topic")
    topic = dwarfcov.commit("Topic", 10)
    measure(dwarfcov)
    assert commits_of(dwarfcov.json("trend")) == [base, topic]
    dwarfcov.git("checkout", "-q", "main")
    dwarfcov.git("merge", "-q", "--no-ff", "topic", "-m", "Merge", when=20)
    merge = measure(dwarfcov)["commit"]
    assert commits_of(dwarfcov.json("trend")) == [base, merge]


def test_any_order_of_upload_gives_the_same_trend(server):
    generator = random.Random(7)
    for project in ("a", "b", "c"):
        for number in generator.sample(range(12), 12):
            server.submit({"a.c": KEPT}, project=project, commit=f"c{number}",
                          parents=[f"c{number - 1}"] if number else [],
                          when=generator.randrange(1, 1000))
        trend = server.stub.GetTrend(api.GetTrendRequest(project=project))
        assert [point.commit for point in trend.points] == [f"c{number}" for number in range(12)]
        assert not any(point.placed_by_time for point in trend.points)


def test_commits_without_known_ancestry_are_placed_by_time_and_say_so(server):
    for commit, when in (("new", 30), ("old", 10)):
        server.submit({"a.c": KEPT}, commit=commit, when=when)
    trend = server.stub.GetTrend(api.GetTrendRequest(project="demo"))
    assert [(point.commit, point.placed_by_time) for point in trend.points] == [
        ("old", True), ("new", False)]


def test_parents_that_form_a_cycle_do_not_hang_a_trend(server):
    server.submit({"a.c": KEPT}, commit="a", parents=["b"])
    server.submit({"a.c": KEPT}, commit="b", parents=["a"])
    trend = server.stub.GetTrend(api.GetTrendRequest(project="demo"), timeout=60)
    assert sorted(point.commit for point in trend.points) == ["a", "b"]


def test_a_trend_marks_where_the_flags_change(dwarfcov):
    dwarfcov.write("a.c", KEPT)
    measure(dwarfcov, "--commit", "one")
    measure(dwarfcov, "--commit", "two", "--parent", "one", "--", "-O1")
    points = dwarfcov.json("trend", "--variants", "stock")["points"]
    assert [point["changes"] for point in points] == [[], ["flags"]]


def test_compare_names_the_lost_variable_and_gates(dwarfcov):
    for text in (KEPT, LOST):
        dwarfcov.write("a.c", text)
        dwarfcov.commit("A step")
        measure(dwarfcov)
    result = dwarfcov.json("compare", "HEAD~1", "HEAD", "--max-drop", 1, code=1)
    assert result["verdict"] == "VERDICT_REGRESSED"
    assert result["comparison"]["basis"] == "BASIS_LINES"
    assert [loss["variable"]["name"] for loss in result["comparison"]["losses"]] == ["seen"]
    assert "a.c:3" in dwarfcov("compare", "HEAD~1", "HEAD").stdout
    dwarfcov("compare", "HEAD~1", "HEAD", "--max-drop", 100)
    dwarfcov("compare", "HEAD", "HEAD~1", "--max-drop", 0)
    assert "'older' is not recorded" in dwarfcov("compare", "older", "HEAD", code=4).stderr
    assert "'newer' is not recorded" in dwarfcov("compare", "HEAD", "newer", code=2).stderr

    gain = dwarfcov.json("compare", "HEAD", "HEAD", "--base-variant", "propagate",
                         "--variant", "backup")["comparison"]
    assert gain["same_code"] and gain["basis"] == "BASIS_BYTES"
    assert "count" in [change["variable"]["name"] for change in gain["gains"]]


def test_uncommitted_changes_are_pointed_out(dwarfcov):
    dwarfcov.write("a.c", KEPT)
    head = dwarfcov.commit("Base")
    assert measure(dwarfcov)["notes"] == []
    dwarfcov.write("a.c", LOST)
    assert measure(dwarfcov, "--commit", "worktree")["notes"] == []
    assert commits_of(dwarfcov.json("trend")) == [head, "worktree"]
    dwarfcov.write("a.c", LOST + "\n")
    assert "uncommitted changes to 1 file, such as a.c" in measure(dwarfcov)["notes"][0]


def test_names_stay_text(dwarfcov):
    dwarfcov.write("a.c", '#line 1 "<b>|\\033[2J.c"\n' + KEPT)
    project = ["--project", "'; DROP TABLE runs; -- <i>"]
    measure(dwarfcov, *project)
    assert "<b>|\\x1b[2J.c" in dwarfcov("show", *project).stdout
    markdown = dwarfcov("show", *project, "--format", "markdown").stdout
    assert "\\<b\\>\\|" in markdown and "DROP TABLE runs; -- \\<i\\>" in markdown


def test_a_trend_reaches_a_head_that_was_measured_on_another_branch(dwarfcov):
    dwarfcov.write("a.c", KEPT)
    base = dwarfcov.commit("Base")
    measure(dwarfcov)
    tip = dwarfcov.commit("Tip", 10)
    measure(dwarfcov, "--branch", "topic")
    assert commits_of(dwarfcov.json("trend")) == [base, tip]
    dwarfcov.git("checkout", "-q", "-b", "new", base)
    assert commits_of(dwarfcov.json("trend")) == [base]


def test_sources_that_are_not_the_commit_s_are_pointed_out(dwarfcov):
    dwarfcov.commit("Empty")
    dwarfcov.write("a.c", KEPT)
    assert "uncommitted changes to 1 file" in measure(dwarfcov)["notes"][0]
    dwarfcov.write("a.c", LOST)
    dwarfcov.commit("Second")
    assert "the checkout was at" in measure(dwarfcov, "--commit", "HEAD~1")["notes"][0]
    assert "does not know" in dwarfcov("measure", "a.c", "--commit", "HEAD~9", code=2).stderr


def test_a_failed_run_is_not_hidden_by_an_earlier_one(dwarfcov):
    dwarfcov.write("a.c", KEPT)
    measure(dwarfcov)
    dwarfcov.write("a.c", "not C")
    dwarfcov("measure", "a.c", code=3)
    assert "FAILED" in dwarfcov("show", code=3).stdout
    assert "has no results" in dwarfcov("compare", "worktree", "worktree", code=3).stderr
