"""A look at a file, an edit or another flag never replaces a commit's results."""

import json

import pytest

from harness import count, run
from serving import api, fetch
from sources import KEPT, LOST, function

STOCK = ["--variants", "stock"]
CI = ["ci", "a.c", "b.c", *STOCK]


@pytest.fixture
def main(dwarfcov):
    """Has one commit, of which two units are measured."""
    dwarfcov.write("a.c", KEPT)
    for name in "bcd":
        dwarfcov.write(f"{name}.c", function(name))
    dwarfcov.tip = dwarfcov.commit("First", 1)
    dwarfcov.first = dwarfcov.json(*CI, code=4)["head"]
    return dwarfcov


def assert_a_loss_is_caught(dwarfcov, base):
    dwarfcov.git("checkout", "-q", "-b", "topic")
    dwarfcov.write("a.c", LOST)
    dwarfcov.commit("Loss", 9)
    assert dwarfcov.json(*CI, code=1)["base"]["id"] == base["id"]


@pytest.mark.parametrize("look, code", [
    (["b.c"], 0), (["a.c", "b.c", "--", "-include", "missing.h"], 3),
    (["a.c", "b.c", "--", "-Dwork=1"], 3), (["a.c", "b.c", "--", "-Dwork=typo"], 0),
    (["b.c", "c.c"], 0), (["b.c", "c.c", "d.c"], 0)])
def test_a_lesser_run_stays_visible_and_displaces_nothing(main, serve, look, code):
    printed = main("measure", *STOCK, *look, code=code).stdout
    assert "This is run 2. Run 1 measured more" in printed
    assert main.json("show", "--run", 2, code=code)["run"]["outranked_by"] == "1"
    assert main.json("show")["run"]["id"] == main.json("compare", "main")["base"]["id"] == "1"
    assert [point["run_id"] for point in main.json("trend")["points"]] == ["1"]
    server = serve("--http", "127.0.0.1:0", db=main.home / "data/dwarfcov/dwarfcov.db")
    share = 100 * count(main.first, "stock", "covered_bytes") / count(main.first, "stock",
                                                                      "scope_bytes")
    assert f"{share:.1f}%" in fetch(server, "/badge.svg", {"project": "project"}).body.decode()
    main("expire", "--keep-detail", 0)
    assert_a_loss_is_caught(main, main.first)


def test_the_gate_s_own_run_with_other_flags_does_replace_the_results(main):
    again = main.json(*CI, "--", "-O1", code=4)["head"]
    assert main.json("show")["run"]["id"] == again["id"] != main.first["id"]
    assert_a_loss_is_caught(main, main.first)  # The base is the run with the head's flags.


@pytest.mark.parametrize("look, fewer", [(["b.c"], True), (["c.c", "d.c"], False)])
def test_a_look_at_an_unmeasured_commit_gives_way_to_its_ancestor(main, look, fewer):
    main.commit("Nobody measures this in full", 2)
    main("measure", *look, *STOCK)
    assert [point["fewer_units"] for point in main.json("trend")["points"]] == [False, fewer]
    main("expire", "--keep-detail", 0)
    assert_a_loss_is_caught(main, main.first)


def test_a_commit_that_drops_a_unit_is_the_next_one_s_base(main):
    (main.cwd / "b.c").unlink()
    dropped = main.commit("Drop b.c", 2)
    main("ci", "a.c", *STOCK)
    main.commit("Measure c.c too", 3)
    assert main.json("ci", "a.c", "c.c", *STOCK)["base"]["commit"] == dropped


def test_a_later_run_hides_no_audit(main):
    main("measure", "a.c", "b.c", *STOCK, "--explain")
    main("measure", "a.c", "b.c", *STOCK, "--lint")
    assert main.json("show", "--audit", "explain")["run"]["id"] == "2"
    point, = main.json("trend")["points"]
    assert {"explain", "lint"} <= {audit["name"] for audit in point["audits"]}


INDEXES = {
    "plain": [], "sparse": ["sparse-checkout", "set", "--sparse-index", "src"],
    "split": ["update-index", "--split-index"], "version 4": ["update-index", "--index-version=4"],
    "assumed unchanged": ["update-index", "--assume-unchanged", "a.c"],
    "skipped": ["update-index", "--skip-worktree", "a.c"]}


@pytest.mark.parametrize("index", INDEXES)
def test_an_edit_is_recorded_apart_under_any_index(main, index):
    main.write("doc/x", "")
    head = main.commit("Add a folder for a sparse checkout to leave out", 2)
    main.git(*INDEXES[index] or ["status"])
    assert main.json(*CI)["head"]["commit"] == head
    main.write("a.c", LOST)
    assert main.json(*CI, code=1)["head"]["commit"] == "worktree"


@pytest.mark.parametrize("command", [
    ["measure"], ["measure", "--commit", "HEAD"], ["measure", "--source-root", ".."],
    ["explain", "--record"], ["check-codegen", "--record"]])
def test_no_command_records_an_edit_as_head(main, command):
    main.write("a.c", LOST)
    assert "recorded as the commit 'worktree'" in main(*command, "a.c", "b.c").stderr
    assert main.json("show", "main")["run"]["id"] == main.first["id"]


def test_compare_judges_the_edit_that_was_just_measured(main):
    main.write("a.c", LOST)
    main("measure", "a.c", "b.c", *STOCK)
    assert main.json("compare", "--max-drop", 0, code=1)["base"]["commit"] == main.tip
    main.write("a.c", LOST + "// Another edit")
    assert "are not measured" in main("compare", "main").stderr
    main.git("checkout", "a.c")
    assert main.json("compare", "main")["head"]["commit"] == main.tip


def test_a_removed_header_or_a_changed_link_is_an_uncommitted_change(main):
    for folder in (".", "one", "two"):
        main.write(f"{folder}/config.h", "")
    (main.cwd / "link").symlink_to("one")
    main.write("a.c", '#include "config.h"\n' + KEPT)
    head = main.commit("Hide one header by another", 2)
    measure = ["measure", "a.c", *STOCK, "--", "-Ilink"]
    assert main.json(*measure)["commit"] == head
    (main.cwd / "config.h").unlink()
    assert main.json(*measure)["commit"] == "worktree"
    main.commit("Remove the first", 3)
    (main.cwd / "link").unlink()
    (main.cwd / "link").symlink_to("two")
    assert main.json(*measure)["commit"] == "worktree"


@pytest.mark.parametrize("committed_inside", [False, True])
def test_an_edit_in_a_submodule_is_recorded_apart(main, committed_inside):
    main.write("lib/kept.h", KEPT)
    main.write("a.c", '#include "lib/kept.h"\n')
    inside = ["-C", "lib"]
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Inside"]):
        main.git(*inside, *words)
    head = main.commit("Use a submodule", 2)
    assert main.json("measure", "a.c", *STOCK)["commit"] == head
    main.write("lib/kept.h", LOST)
    if committed_inside:
        main.git(*inside, "commit", "-qam", "Loss")
    assert main.json("measure", "a.c", *STOCK)["commit"] == "worktree"


def test_which_changes_count(main):
    main.write("Makefile", "")
    main.write("a.c", '#include "config.h"\n' + KEPT)
    head = main.commit("Use a generated header", 2)
    main.write("out/config.h", "")
    main.write("out/compile_commands.json", json.dumps(
        [{"directory": str(main.cwd / "out"), "file": "../a.c", "command": "cc -I. -c ../a.c"}]))
    run("clang-22", "-O2", "-g", "-Iout", "-c", "a.c", "-o", "out/a.o", cwd=main.cwd)

    def commits():
        return [main.json(*words)["commit"] == head for words in (
            ["measure", "b.c", *STOCK], ["measure", "-p", "out", *STOCK],
            ["analyze", "out/a.o", "--record"])]

    assert commits() == [True, True, True]
    main.write("config.h", "// Untracked, and found before the build's own.")
    assert commits() == [True, False, True]
    (main.cwd / "config.h").unlink()
    main.write("Makefile", "CFLAGS = -O0")
    assert commits() == [True, False, False]


def test_a_pipeline_records_what_its_steps_have_patched(main):
    main.write("a.c", LOST)
    result = main.json("measure", "a.c", "b.c", *STOCK,
                       env={"GITLAB_CI": "true", "CI_COMMIT_SHA": main.tip})
    assert result["commit"] == main.tip and "uncommitted changes" in result["notes"][0]


@pytest.mark.parametrize("settings, env, records", [
    ('db = "t.db"\nproject = "p"\nrecord = true', {}, False),
    ("", {"DWARFCOV_DB": "t.db", "DWARFCOV_SERIES": "s"}, False),
    ('db = "t.db"\n[analyze]\nrecord = true', {}, True), ('[analyze]\ndb = "t.db"', {}, True)])
def test_analyze_records_only_if_it_is_asked_itself(dwarfcov, settings, env, records):
    run("gcc", "-O2", "-g", "-c", dwarfcov.write("a.c", KEPT), cwd=dwarfcov.cwd)
    dwarfcov.write("dwarfcov.toml", settings)
    dwarfcov("analyze", "a.o", env=env)
    assert bool(list(dwarfcov.home.rglob("*.db"))) == records


def test_expiry_spares_the_tip_by_ancestry_and_not_the_work_tree(main):
    main.commit("Dated in the future", 300_000_000)
    main(*CI)
    main.commit("The tip", 2)
    tip = main.json(*CI)["head"]
    main.write("a.c", KEPT + "\n")
    main(*CI)
    assert main.json("expire", "--keep-detail", 0)["runs_losing_detail"] == "3"
    assert_a_loss_is_caught(main, tip)


def tip_of(server, branch="main"):
    return server.stub.GetReport(api.RunSelector(project="demo", commit=branch)).commit


@pytest.mark.parametrize("stray", [{}, {"parents": ["unknown"]}, {"when": 1_700_000_000_000}])
def test_recording_a_stray_commit_on_its_own_branch_undoes_it(server, stray):
    server.submit({"a.c": KEPT}, commit="c1", when=1)
    server.submit({"a.c": KEPT}, commit="c2", parents=["c1"], when=2)
    server.submit({"a.c": KEPT}, commit="stray", **stray)
    server.submit({"a.c": KEPT}, commit="stray", branch="trash")
    server.submit({"a.c": KEPT}, commit="c2", branch="release")
    assert [tip_of(server, name) for name in ("main", "trash", "release")] == ["c2", "stray", "c2"]
    trend = server.stub.GetTrend(api.GetTrendRequest(project="demo", branch="main"))
    assert [point.commit for point in trend.points] == ["c1", "c2"]


@pytest.mark.parametrize("stray", [{}, {"when": 1_700_000_000_000, "parents": ["c1"]}])
def test_the_branch_s_next_commit_takes_the_lead_from_a_stray_one(server, stray):
    server.submit({"a.c": KEPT}, commit="c1", when=1)
    server.submit({"a.c": KEPT}, commit="c2", parents=["c1"], when=2)
    server.submit({"a.c": KEPT}, commit="stray", **stray)
    server.submit({"a.c": KEPT}, commit="c3", parents=["c2"], when=3)
    assert tip_of(server) == "c3"


def test_a_topic_s_commit_that_was_put_on_main_can_be_taken_back(main):
    main.git("checkout", "-q", "-b", "topic")
    main(*CI, code=4)  # Main's tip on a second branch is no mistake.
    topic = main.commit("Topic", 2)

    def tip_of_main():
        return main.json("show", "main", "--project", "project", cwd=main.home)["run"]["commit"]

    main(*CI, "--branch", "main")
    assert tip_of_main() == topic
    main(*CI)
    assert tip_of_main() == main.tip


def test_a_commit_that_git_moved_off_main_leaves_its_trend_when_recorded_again(main):
    main.commit("Meant for a topic", 2)
    main(*CI)
    main.git("checkout", "-q", "-b", "topic")
    main.git("branch", "-f", "main", main.tip)
    main(*CI)
    assert [point["commit"] for point in main.json("trend", "--branch", "main")["points"]] == [
        main.tip]
