"""`dwarfcov ci`: which commit it records, and which base it finds, in real clones."""

import json

import pytest

from harness import run
from sources import KEPT, LOST

CI = ["ci", "a.c", "--variants", "stock"]


class History:
    """       fork - tip    main, all measured
                  \\
                   one - two    topic, which loses a variable in `one`
    """

    def __init__(self, dwarfcov):
        self.dwarfcov = dwarfcov
        dwarfcov.write("a.c", KEPT)
        self.fork = dwarfcov.commit("Fork", 1)
        self.first_run = dwarfcov.json(*CI, code=4)
        self.tip = dwarfcov.commit("Tip", 2)
        self.second_run = dwarfcov.json(*CI)
        dwarfcov.git("checkout", "-q", "-b", "topic", self.fork)
        dwarfcov.write("a.c", LOST)
        self.one = dwarfcov.commit("One", 3)
        self.two = dwarfcov.commit("Two", 4)

    def merge(self):
        self.dwarfcov.git("checkout", "-q", "-B", "merge", self.tip)
        self.dwarfcov.git("merge", "-q", "--no-ff", "topic", "-m", "Merge", when=5)
        return self.dwarfcov.git("rev-parse", "HEAD")

    def clone(self, branch, depth=1):
        """Shallow and detached, as a CI service checks out."""
        path = self.dwarfcov.home / f"{branch}-{depth}" / "project"
        run("git", "clone", "-q", f"--depth={depth}", "--branch", branch,
            self.dwarfcov.cwd.as_uri(), path, env=self.dwarfcov.env)
        run("git", "checkout", "-q", "--detach", cwd=path, env=self.dwarfcov.env)
        return path

    def github(self, commit, event, **variables):
        path = self.dwarfcov.home / "event.json"
        path.write_text(json.dumps({"repository": {"default_branch": "main"}, **event}))
        return {"GITHUB_ACTIONS": "true", "GITHUB_REPOSITORY": "owner/project",
                "GITHUB_SHA": commit, "GITHUB_EVENT_PATH": str(path), **variables}

    def pull_request(self, merge, fork="owner", branch="topic"):
        return self.github(merge, {"pull_request": {
            "number": 12, "head": {"sha": self.two, "repo": {"full_name": f"{fork}/project"}},
            "base": {"sha": self.tip, "repo": {"full_name": "owner/project"}}}},
            GITHUB_REF="refs/pull/12/merge", GITHUB_HEAD_REF=branch, GITHUB_BASE_REF="main")


@pytest.fixture
def history(dwarfcov):
    return History(dwarfcov)


def test_main_is_compared_with_its_parent_and_a_topic_with_the_merge_base(dwarfcov, history):
    assert history.first_run["verdict"] == "VERDICT_NO_BASE"
    assert history.second_run["verdict"] == "VERDICT_PASSED"
    assert history.second_run["base_choice"] == \
        f"The base is {history.fork[:10]}, the first parent."
    for _ in range(2):  # A rerun must not take the first run for its base.
        printed = dwarfcov(*CI, code=1).stdout
        assert printed.startswith("REGRESSED")
        assert f"The base is {history.fork[:10]}, the merge base with main." in printed
    assert "on mian" in dwarfcov(*CI, "--base-branch", "mian", code=4).stdout
    assert dwarfcov.json("compare")["base"]["commit"] == history.fork
    dwarfcov.git("commit", "-q", "--amend", "--allow-empty", "-m", "Forced", when=9)
    assert dwarfcov.json(*CI, code=1)["base"]["commit"] == history.fork


def test_an_unmeasured_or_partial_base_gives_way_to_an_ancestor(dwarfcov, history):
    dwarfcov.git("checkout", "-q", "main")
    dwarfcov.commit("Never measured", 6)
    dwarfcov.write("b.c", "not C")
    partial = dwarfcov.commit("Broken", 7)
    assert dwarfcov.json(*CI, "b.c", "--advisory", code=3)["verdict"] == "VERDICT_PARTIAL"
    dwarfcov.commit("Head", 8)
    assert dwarfcov.json(*CI)["base_choice"] == (
        f"The base is {history.tip[:10]}, the nearest measured ancestor of {partial[:10]}, "
        "the first parent, which has no complete run.")
    comment = dwarfcov(*CI, "--series", "new", "--format", "markdown", code=4).stdout
    assert "Neither" in comment and "Totals" not in comment
    assert dwarfcov(*CI, "--series", "new", "--advisory").stdout.startswith("NO BASE (advisory)")


def test_trying_an_edit_out_leaves_the_commit_s_run(dwarfcov, history):
    dwarfcov.git("checkout", "-q", "main")
    dwarfcov.write("a.c", LOST)
    result = dwarfcov.json(*CI, code=1)
    assert (result["base"]["commit"], result["head"]["commit"]) == (history.tip, "worktree")
    assert dwarfcov.json("show")["run"]["id"] == history.second_run["head"]["id"]


def test_the_server_finds_what_a_shallow_clone_cannot(dwarfcov, history):
    clone = history.clone("topic", depth=2)
    assert dwarfcov.json(*CI, "--branch", "topic", cwd=clone, code=1)["base"]["commit"] == \
        history.fork
    dwarfcov.git("checkout", "-q", "main")
    measured, history.tip = history.tip, dwarfcov.commit("Still being measured", 6)
    env = history.pull_request(history.merge())
    clone = history.clone("merge")
    assert dwarfcov.json(*CI, cwd=clone, env=env, code=1)["base"]["commit"] == measured
    assert run("git", "rev-list", "--count", "--all", cwd=clone).stdout == "1\n"
    run("git", "remote", "remove", "origin", cwd=clone)
    assert dwarfcov.json(*CI, cwd=clone, env=env, code=1)["base"]["commit"] == history.fork


def test_github_s_merge_commit_in_a_shallow_clone(dwarfcov, history):
    merge = history.merge()
    clone, summary = history.clone("merge"), dwarfcov.home / "summary.md"
    summary.write_text("Earlier text\n")
    env = {**history.pull_request(merge), "GITHUB_STEP_SUMMARY": str(summary)}
    result = dwarfcov.json(*CI, cwd=clone, env=env, code=1)
    assert (result["base"]["commit"], result["head"]["commit"]) == (history.tip, merge)
    assert (result["head"]["branch"], result["pull_request"]) == ("topic", "12")
    assert summary.read_text().startswith("Earlier text\n<!-- dwarfcov ")

    env = history.pull_request(merge, fork="stranger", branch="main")
    assert dwarfcov.json(*CI, cwd=clone, env=env, code=1)["head"]["branch"] == "pull/12"
    assert merge not in dwarfcov("trend", "--branch", "main", "--format", "json").stdout


def test_a_pull_request_s_own_commit_in_a_shallow_clone(dwarfcov, history):
    env = history.pull_request("0" * 40)
    clone = history.clone("topic")
    assert dwarfcov.json(*CI, cwd=clone, env=env, code=1)["base"]["commit"] == history.fork
    run("git", "remote", "remove", "origin", cwd=clone)
    result = dwarfcov.json(*CI, cwd=clone, env=env, code=1)
    assert result["base"]["commit"] == history.tip and "too shallow" in result["base_choice"]
    result = dwarfcov.json(*CI, cwd=history.clone("topic", depth=2), env=env, code=1)
    assert result["base"]["commit"] == history.fork


def test_a_push_of_several_commits_to_a_shallow_clone(dwarfcov, history):
    dwarfcov.git("checkout", "-q", "main")
    *_, head = [dwarfcov.commit("More", when) for when in (6, 7, 8)]
    clone = history.clone("main")
    env = history.github(head, {"before": history.fork, "forced": True},
                         GITHUB_REF="refs/heads/main")
    assert dwarfcov.json(*CI, cwd=clone, env=env)["base"]["commit"] == history.tip
    run("git", "remote", "remove", "origin", cwd=clone)
    for forced, code in ((True, 4), (False, 0)):
        env = history.github(head, {"before": history.tip, "forced": forced},
                             GITHUB_REF="refs/heads/main")
        result = dwarfcov.json(*CI, cwd=clone, env=env, code=code)
        assert result["has_history"] == forced == ("clone more deeply" in result["base_choice"])
    assert (result["base"]["commit"], result["head"]["branch"]) == (history.tip, "main")


def test_gitlab_s_two_kinds_of_merge_request_pipeline(dwarfcov, history):
    env = {"GITLAB_CI": "true", "CI_PROJECT_NAME": "project", "CI_COMMIT_SHA": history.two,
           "CI_MERGE_REQUEST_IID": "7", "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "topic",
           "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
           "CI_MERGE_REQUEST_DIFF_BASE_SHA": history.fork}
    result = dwarfcov.json(*CI, cwd=history.clone("topic"), env=env, code=1)
    assert (result["base"]["commit"], result["head"]["branch"], result["pull_request"]) == \
        (history.fork, "topic", "7")
    env |= {"CI_COMMIT_SHA": history.merge(), "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": history.two}
    result = dwarfcov.json(*CI, cwd=history.clone("merge"), env=env, code=1)
    assert result["base"]["commit"] == history.tip


def test_without_git_the_pipeline_names_the_commit(dwarfcov):
    dwarfcov.write("a.c", KEPT)
    result = dwarfcov.json("measure", "a.c", "--variants", "stock", env={
        "GITLAB_CI": "true", "CI_PROJECT_NAME": "named", "CI_COMMIT_SHA": "abc123",
        "CI_COMMIT_BRANCH": "release"})
    assert (result["project"], result["commit"], result["branch"]) == ("named", "abc123", "release")


def test_github_s_merge_queue_and_tags(dwarfcov, history):
    dwarfcov.git("rebase", "-q", "--keep-empty", "main")
    head = dwarfcov.git("rev-parse", "HEAD")
    env = history.github(
        head, {"merge_group": {"base_sha": history.tip, "base_ref": "refs/heads/main"}},
        GITHUB_REF=f"refs/heads/gh-readonly-queue/main/pr-7-{history.tip}")
    result = dwarfcov.json(*CI, cwd=history.clone("topic"), env=env, code=1)
    assert (result["base"]["commit"], result["head"]["branch"]) == (history.tip, "pull/7")

    env = history.github(history.tip, {"created": True}, GITHUB_REF="refs/tags/v1")
    assert dwarfcov.json(*CI, cwd=history.clone("main"), env=env)["base"]["commit"] == history.fork


def test_pull_request_target_is_the_request_s_only_if_that_is_checked_out(dwarfcov, history):
    merge = history.merge()
    env = {**history.pull_request(history.tip, fork="stranger"), "GITHUB_REF": "refs/heads/main"}
    for branch, code, expected in [("main", 0, ("", "main", history.tip)),
                                   ("merge", 1, ("12", "pull/12", merge))]:
        result = dwarfcov.json(*CI, cwd=history.clone(branch), env=env, code=code)
        assert (result["pull_request"], result["head"]["branch"],
                result["head"]["commit"]) == expected


def test_a_fast_forward_train_is_compared_with_the_target_s_tip(dwarfcov, history):
    dwarfcov.git("rebase", "-q", "--keep-empty", "main")
    env = {"GITLAB_CI": "true", "CI_COMMIT_SHA": dwarfcov.git("rev-parse", "HEAD"),
           "CI_MERGE_REQUEST_IID": "7", "CI_MERGE_REQUEST_EVENT_TYPE": "merge_train",
           "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "topic",
           "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
           "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": history.two,
           "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": history.tip,
           "CI_MERGE_REQUEST_DIFF_BASE_SHA": history.fork}
    result = dwarfcov.json(*CI, cwd=history.clone("topic"), env=env, code=1)
    assert result["base"]["commit"] == history.tip


@pytest.mark.parametrize("setting", ["--object-format=sha256", "feature.manyFiles"])
def test_repositories_of_other_formats(dwarfcov, setting):
    dwarfcov.git("init", "-q", "-b", "main", *[setting] * setting.startswith("--"))
    dwarfcov.git("config", "feature.manyFiles", str(setting == "feature.manyFiles"))
    commits = []
    for text in (KEPT, LOST):
        dwarfcov.write("a.c", text)
        commits.append(dwarfcov.commit("A step", len(commits)))
    dwarfcov("backfill", "HEAD~1", "a.c", "--variants", "stock")
    result = dwarfcov.json(*CI, code=1)
    assert [result["base"]["commit"], result["head"]["commit"]] == commits


@pytest.mark.parametrize("option, count", [("--filter=blob:none", 4), ("--depth=2", 3)])
def test_backfill_in_a_partial_or_shallow_clone(dwarfcov, option, count):
    for number in range(4):
        dwarfcov.write("a.c", f"{KEPT}int step{number};")
        dwarfcov.commit("A step", number)
    dwarfcov.git("config", "uploadpack.allowFilter", "true")
    dwarfcov.git("branch", "topic", "HEAD~1")
    clone = dwarfcov.home / "clone"
    run("git", "clone", "-q", option, "--no-single-branch", "-b", "topic", dwarfcov.cwd.as_uri(),
        clone, env=dwarfcov.env)
    trend = dwarfcov.json("backfill", "origin/main", "a.c", "--variants", "stock", cwd=clone)
    assert len(trend["points"]) == count
